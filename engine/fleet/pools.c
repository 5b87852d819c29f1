/* Matches constraints with node types, and puts the types that they treat alike in one pool. */
#include "fleet/constraint.h"
#include "fleet/pins.h"

enum { MAX_GATES = 1 << 28 };

struct pooling {
    struct ps_fleet *fleet;
    const struct ps_constraint *constraints;
    uint32_t *general; /* the constraints that several nodes may pass */
    uint32_t general_count;
    bool name_matters; /* to one of those */
    bool *alone;       /* of each type: it shares its pool with no other */
    uint8_t *gates;    /* of the type at hand, for the general constraints */
    struct ps_register pools;
    uint32_t tally_capacity, gate_capacity;
};

static enum ps_reason gate(const struct type *type, const struct ps_constraint *constraints,
                           uint32_t c)
{
    const struct ps_constraint *constraint = &constraints[c];
    const struct ps_node_spec *node = type->info.spec;
    if (!ps_selector_holds(constraint->selector, node->name, type->labels) ||
        !ps_taints_tolerated(node->taints, constraint->tolerations))
        return PS_SELECTOR_MISMATCH;

    static const struct ps_device_spec no_device;
    enum ps_reason reason = PS_VENDOR_MISMATCH;
    for (uint32_t i = 0; i < MAX(type->run_count, 1); i++) {
        const struct ps_device_spec *device =
            type->run_count ? &type->runs[i].kind->info.spec : &no_device;
        if (!ps_vendor_allowed(constraint, device))
            continue;
        if (!ps_model_allowed(constraint, device))
            reason = PS_MODEL_MISMATCH;
        else if (type->run_count && !kind_allowed(type->fleet, type->runs[i].kind->info.id,
                                                  &(struct ps_request){.constraint = c}))
            reason = PS_SELECTOR_MISMATCH;
        else
            return ps_version_allowed(constraint, node->accel_version) ? PS_FITS
                                                                       : PS_ACCEL_VERSION_UNMET;
    }
    return reason;
}

/* The type's different kinds by first appearance; each run's `tally` becomes its kind's place. */
static uint32_t list_kinds(struct type *type, uint32_t *kinds)
{
    uint32_t count = 0;
    for (struct device_run *run = type->runs; run && run < type->runs + type->run_count; run++) {
        run->tally = 0;
        while (run->tally < count && kinds[run->tally] != run->kind->info.id)
            run->tally++;
        kinds[run->tally] = run->kind->info.id;
        count = MAX(count, run->tally + 1);
    }
    return count;
}

static bool too_many(const struct ps_fleet *fleet, struct ps_error *error)
{
    return ps_fail(error,
                   "%u different constraints on %u different nodes are too many to check; "
                   "drop the selectors that name single nodes",
                   fleet->constraint_count, fleet->size.types);
}

/* PS_NONE if it would be one pool too many. A new pool bars all but the general constraints. */
static uint32_t find_pool(struct pooling *pooling, const struct type *type, const uint32_t *kinds,
                          uint32_t kind_count)
{
    struct ps_fleet *fleet = pooling->fleet;
    for (uint32_t i = 0; i < pooling->general_count; i++)
        pooling->gates[i] = (uint8_t)gate(type, pooling->constraints, pooling->general[i]);
    uint32_t own = pooling->alone[type->info.id] ? type->info.id : PS_NONE;
    ps_register_write(&pooling->pools, &own, sizeof own);
    ps_register_write(&pooling->pools, pooling->gates, pooling->general_count);
    ps_register_write(&pooling->pools, kinds, kind_count * sizeof *kinds);
    uint32_t pool = ps_register_add(&pooling->pools);
    if (pool < fleet->pool_count)
        return pool;

    size_t count = fleet->constraint_count;
    if (++fleet->pool_count > MAX_GATES / count)
        return PS_NONE;
    fleet->pools[pool] = (struct node_pool){
        .type = type, .first_tally = fleet->tally_count, .tally_count = kind_count};
    for (uint32_t k = 0; k < kind_count; k++)
        PS_APPEND(fleet->tally_kinds, fleet->tally_count, pooling->tally_capacity, kinds[k]);
    fleet->gates = ps_grow(fleet->gates, &pooling->gate_capacity, fleet->pool_count * count, 1);
    uint8_t *gates = memset(fleet->gates + pool * count, PS_SELECTOR_MISMATCH, count);
    for (uint32_t i = 0; i < pooling->general_count; i++)
        gates[pooling->general[i]] = pooling->gates[i];
    return pool;
}

/* All that decides the type's pool. */
static void describe(const struct pooling *pooling, const struct type *type,
                     struct ps_register *known)
{
    const struct ps_node_spec *node = type->info.spec;
    uint32_t own = pooling->alone[type->info.id] ? type->info.id : PS_NONE;
    ps_register_write(known, &own, sizeof own);
    ps_register_write_text(known, type->labels);
    ps_register_write_text(known, node->taints);
    ps_register_write_text(known, node->accel_version);
    ps_register_write_text(known, pooling->name_matters ? node->name : NULL);
    for (uint32_t r = 0; r < type->run_count; r++)
        ps_register_write(known, &type->runs[r].kind->info.id, sizeof(uint32_t));
}

/* Types that differ only in size or name are matched with the constraints once. */
static bool pool_types(struct pooling *pooling)
{
    struct ps_fleet *fleet = pooling->fleet;
    struct ps_register descriptions = {0};
    uint32_t *pools = ps_alloc(fleet->size.types, sizeof *pools); /* by description */
    uint32_t kinds[PS_MAX_NODE_DEVICES], pooled = 0;
    for (; pooled < fleet->size.types; pooled++) {
        struct type *type = &fleet->types[pooled];
        uint32_t kind_count = list_kinds(type, kinds), known = descriptions.count;
        describe(pooling, type, &descriptions);
        uint32_t description = ps_register_add(&descriptions);
        if (description == known)
            pools[description] = find_pool(pooling, type, kinds, kind_count);
        if ((type->pool = pools[description]) == PS_NONE)
            break;
        fleet->pools[type->pool].node_count += type->info.node_count;
        for (uint32_t r = 0; r < type->run_count; r++)
            type->runs[r].tally += fleet->pools[type->pool].first_tally;
    }
    ps_register_release(&descriptions);
    free(pools);
    return pooled == fleet->size.types;
}

/* A pool's tallies and FGD's tables say what a request for GPUs can use of the whole pool, so a
 * node that such a request is pinned to needs a pool of its own. */
static void sort_constraints(struct pooling *pooling, const bool *asks_no_gpu)
{
    struct ps_fleet *fleet = pooling->fleet;
    struct sole_holders holders = {0};
    for (uint32_t c = 0; c < fleet->constraint_count; c++) {
        const char *selector = pooling->constraints[c].selector;
        uint32_t node = PS_NONE;
        if (!ps_selector_pins(&holders, fleet, selector, &node)) {
            pooling->general[pooling->general_count++] = c;
            pooling->name_matters |= selector && strstr(selector, NODE_NAME_KEY);
        } else if (node != PS_NONE) {
            size_t bytes = fleet->constraint_count * sizeof *fleet->pins;
            fleet->pins = fleet->pins ? fleet->pins : memset(ps_alloc(bytes, 1), 0xff, bytes);
            fleet->pins[c] = node;
            pooling->alone[fleet->node_types[node]] |= !asks_no_gpu || !asks_no_gpu[c];
        }
    }
    ps_sole_holders_release(&holders);
}

static void link_types(struct ps_fleet *fleet)
{
    fleet->next_in_pool = ps_alloc(fleet->size.types, sizeof *fleet->next_in_pool);
    for (uint32_t t = 0; t < fleet->size.types; t++) {
        uint32_t first = fleet->pools[fleet->types[t].pool].type->info.id;
        fleet->next_in_pool[t] = t == first ? PS_NONE : fleet->next_in_pool[first];
        if (t != first)
            fleet->next_in_pool[first] = t;
    }
}

static void admit_pinned(struct ps_fleet *fleet, const struct ps_constraint *constraints)
{
    for (uint32_t c = 0; fleet->pins && c < fleet->constraint_count; c++) {
        if (fleet->pins[c] == PS_NONE)
            continue;
        const struct type *type = &fleet->types[fleet->node_types[fleet->pins[c]]];
        fleet->gates[(size_t)type->pool * fleet->constraint_count + c] =
            (uint8_t)gate(type, constraints, c);
    }
}

static bool match_kinds(struct ps_fleet *fleet, const struct ps_constraint *constraints,
                        struct ps_error *error)
{
    size_t count = fleet->constraint_count;
    fleet->allowed = ps_alloc(fleet->size.kinds, count);
    for (size_t c = 0; c < count; c++) {
        if (!ps_constraint_check(&constraints[c], error))
            return false;
        for (uint32_t k = 0; k < fleet->size.kinds; k++)
            fleet->allowed[k * count + c] =
                ps_vendor_allowed(&constraints[c], &fleet->kinds[k].info.spec) &&
                ps_model_allowed(&constraints[c], &fleet->kinds[k].info.spec) &&
                ps_device_requirements_hold(&fleet->device_requirements, constraints[c].selector,
                                            fleet->kinds[k].verdicts);
    }
    return true;
}

bool ps_fleet_form_pools(struct ps_fleet *fleet, const struct ps_fleet_spec *spec,
                         const bool *asks_no_gpu, struct ps_error *error)
{
    static const struct ps_constraint none;
    const struct ps_constraint *constraints = spec->constraint_count ? spec->constraints : &none;
    size_t count = MAX(spec->constraint_count, 1);
    fleet->constraint_count = (uint32_t)MIN(count, UINT32_MAX);
    if (count > MAX_GATES / MAX(fleet->size.kinds, 1))
        return too_many(fleet, error);
    if (!match_kinds(fleet, constraints, error))
        return false;

    struct pooling pooling = {.fleet = fleet,
                              .constraints = constraints,
                              .general = ps_alloc(count, sizeof *pooling.general),
                              .alone = ps_alloc(fleet->size.types, sizeof *pooling.alone),
                              .gates = ps_alloc(count, sizeof *pooling.gates)};
    fleet->pools = ps_alloc(fleet->size.types, sizeof *fleet->pools);
    sort_constraints(&pooling, asks_no_gpu);
    bool pooled = pool_types(&pooling);
    ps_register_release(&pooling.pools);
    PS_FREE_ALL(pooling.general, pooling.alone, pooling.gates);
    if (!pooled)
        return too_many(fleet, error);
    link_types(fleet);
    admit_pinned(fleet, constraints);
    ps_fleet_find_makes(fleet);
    return true;
}
