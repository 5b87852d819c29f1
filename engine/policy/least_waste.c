/* Takes the placement that least lowers what its node can still be expected to serve.
 * docs/methods/least-waste.md gives the method, and what each term contributes. */

#include "policy/common/placer.h"
#include "policy/least_waste/score.h"

static const struct {
    const char *left_out_by; /* the policy's argument, for ablation studies */
    double weight;           /* against one usable GPU */
} terms[TERM_COUNT] = {
    [FILLING] = {"no-filling", 1},          [SHORTFALL] = {"no-shortfall", 0.4},
    [LOCKOUT] = {"no-lockout", 0.1},        [SCARCITY] = {"no-scarcity", 0.35},
    [LARGE_JOBS] = {"no-large-jobs", 0.05},
};

struct cost {
    double shortfall, rest;
};

/* One call of `score`. */
struct appraisal {
    const struct tables *tables;
    const struct lw_type *type;
    const struct ps_offer *offer;
    struct lw_node booked; /* the node with the request's CPU and memory, but no device, taken */
    struct cost before;
};

/* A device's states before and after one option. */
struct waste_change {
    const struct lw_kind *kind;
    const struct lw_value *before;
    const struct lw_value *after;
};

static bool prepare(const struct ps_policy_setup *setup, void **state, struct ps_error *error)
{
    int left_out = setup->argument ? 0 : -1;
    while (setup->argument && strcmp(setup->argument, terms[left_out].left_out_by) != 0)
        if (++left_out == TERM_COUNT)
            return ps_fail(error,
                           "least-waste does not know '%.80s'; drop it, or leave out a term with "
                           "no-filling, no-shortfall, no-lockout, no-scarcity or no-large-jobs",
                           setup->argument);

    struct tables *tables = ps_alloc(1, sizeof *tables);
    struct lw_demand demand;
    for (int term = 0; term < TERM_COUNT; term++)
        tables->weights[term] = term == left_out ? 0 : terms[term].weight;
    lw_demand_init(&demand, setup);
    tables->host = demand.host;
    tables->kinds = lw_kinds_new(&demand, tables->weights[FILLING]);
    tables->types = lw_types_new(&demand, tables->kinds);
    tables->type_count = ps_fleet_size(setup->fleet)->types;
    lw_demand_release(&demand);
    *state = tables;
    return true;
}

static void release(void *state)
{
    struct tables *tables = state;
    lw_types_free(tables->types, tables->type_count);
    PS_FREE_ALL(tables->kinds, tables);
}

ALWAYS_INLINE struct waste_change change_by(const struct tables *tables, const struct ps_node *node,
                                            const struct ps_option *option)
{
    const struct lw_kind *kind = &tables->kinds[node->type->device_kinds[option->device]];
    int32_t left = node->device_free[option->device] - option->share;
    unsigned before = state_of(kind, node, option->device);
    unsigned after = cells_in(kind, left);

    if (kind->profiles && left > 0)
        after = before - mig_span(&kind->profiles[option->profile], option->slot);
    return (struct waste_change){kind, &kind->states[before], &kind->states[after]};
}

/* max(lack, 0), rounded off to allow for the variance of the need. */
ALWAYS_INLINE double smooth_excess(double lack, double variance)
{
    return (lack + sqrt(lack * lack + SMOOTHING * SMOOTHING * MAX(variance, 0))) / 2;
}

ALWAYS_INLINE struct cost cost_of(const struct appraisal *appraisal, const struct lw_node *node)
{
    const struct lw_host *host = &appraisal->tables->host;
    const double *weights = appraisal->tables->weights;
    const double amounts[LW_RESOURCES] = {node->cpu_milli, node->memory_mib};
    struct lw_value need = node->devices;
    double shortfall = 0, locked_out = 0;

    add_value(&need, node->idle, &appraisal->type->idle[MIN(node->idle, LW_MAX_IDLE)]);

#pragma GCC unroll 2
    for (int r = 0; r < LW_RESOURCES; r++) {
        double have = amounts[r] * host->scale[r];
        double lack = need.mean[r] - MIN(have, PLENTY);
        double smoothed = smooth_excess(lack, need.variance[r]);
        shortfall = MAX(shortfall, smoothed);
        locked_out = MAX(locked_out, host->too_large[r][lw_host_bin(have)]);
    }
    return (struct cost){.shortfall = weights[SHORTFALL] * shortfall,
                         .rest = weights[LOCKOUT] * locked_out * need.usable -
                                 weights[LARGE_JOBS] * node->idle *
                                     large_job_pressure(appraisal->type, node)};
}

/* Compute is to one device what CPU is to a node. */
static double compute_shortfall(const struct lw_kind *kind, double usable, int32_t used_ppm)
{
    return smooth_excess(usable - MAX(PS_PPM - used_ppm, 0) * kind->memory_per_compute, usable);
}

ALWAYS_INLINE double device_loss(const struct appraisal *appraisal, const struct ps_option *option,
                                 struct waste_change change)
{
    const double *weights = appraisal->tables->weights;
    const struct lw_kind *kind = change.kind;
    double loss = change.before->usable - change.after->usable;

    if (kind->memory_per_compute > 0) {
        const struct ps_offer *offer = appraisal->offer;
        int32_t used = node_of(offer->node)->devices[option->device].compute_ppm;
        double rise =
            compute_shortfall(kind, change.after->usable, used + offer->request->compute_ppm) -
            compute_shortfall(kind, change.before->usable, used);
        loss += weights[SHORTFALL] * rise;
    }
    return (kind->worth + weights[SCARCITY] * appraisal->type->pressure) * loss;
}

/* What the node loses, in GPUs, if the request takes these options. */
ALWAYS_INLINE double loss_by(const struct appraisal *appraisal, const uint32_t *picks,
                             uint32_t count)
{
    const struct ps_offer *offer = appraisal->offer;
    struct lw_node node = appraisal->booked;
    bool opens = false;
    double loss = 0;

    for (uint32_t i = 0; i < count; i++) {
        const struct ps_option *option = &offer->options[picks[i]];
        struct waste_change change = change_by(appraisal->tables, offer->node, option);
        add_value(&node.devices, -1, change.before);
        add_value(&node.devices, 1, change.after);
        loss += device_loss(appraisal, option, change);
        if (offer->node->device_free[option->device] == PS_GPU && option->share > 0) {
            node.idle--;
            opens |= option->share < PS_GPU;
        }
    }
    struct cost after = cost_of(appraisal, &node);
    double shortfall = after.shortfall - appraisal->before.shortfall;
    shortfall = opens ? MAX(shortfall, shortfall * OPENING_CREDIT) : shortfall;
    return loss + shortfall + (after.rest - appraisal->before.rest);
}

/* Does this option do to its device what the one before it does? */
static bool repeats(const struct ps_offer *offer, uint32_t index)
{
    const struct ps_node *node = offer->node;
    const struct ps_option *option = &offer->options[index];
    const struct ps_option *previous = option - 1;
    const struct device *devices = node_of(node)->devices;
    return node->device_free[option->device] == node->device_free[previous->device] &&
           devices[option->device].compute_ppm == devices[previous->device].compute_ppm &&
           option->slot < 0 && option->share == previous->share &&
           node->type->device_kinds[option->device] == node->type->device_kinds[previous->device];
}

static int32_t pick_one(const struct appraisal *appraisal, struct ps_offer *offer)
{
    int32_t best = INT32_MIN;
    for (uint32_t i = 0; i < offer->option_count; i++) {
        if (i > 0 && repeats(offer, i))
            continue;
        int32_t points = points_for(loss_by(appraisal, &i, 1));
        if (points > best) {
            best = points;
            offer->picks[0] = i;
        }
    }
    return best;
}

static int64_t rank_by_device(const void *context, const struct ps_offer *offer,
                              const struct ps_option *option)
{
    const struct appraisal *appraisal = context;
    return points_for(
        device_loss(appraisal, option, change_by(appraisal->tables, offer->node, option)));
}

static int32_t score(const void *state, struct ps_offer *offer)
{
    const struct tables *tables = state;
    struct appraisal appraisal = {.tables = tables,
                                  .type = &tables->types[offer->node->type->id],
                                  .offer = offer,
                                  .booked = summarise(tables, offer->node)};

    appraisal.before = cost_of(&appraisal, &appraisal.booked);
    take_host(&appraisal.booked, offer->request);

    if (offer->pick_count == 1)
        return pick_one(&appraisal, offer);
    if (offer->pick_count > 1 && offer->option_count > offer->pick_count)
        ps_offer_pick_by(offer, rank_by_device, &appraisal);
    return points_for(loss_by(&appraisal, offer->picks, offer->pick_count));
}

const struct ps_policy ps_policy_least_waste = {
    .abi = PS_POLICY_ABI,
    .name = "least-waste",
    .summary = "lose the least of what a node can still serve, given the workload's mix",
    .prepare = prepare,
    .release = release,
    .score = score,
    .shortcut = &(const struct ps_shortcut){.bounds = &lw_bounds},
};
