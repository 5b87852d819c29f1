#include "study/plan/bound/bin.h"

#include "model/pods/link.h"

enum {
    GRID = 2000,    /* steps of a device; shares round down to them */
    MIN_STEPS = 40, /* a smaller share would lose too much by that, and counts as a fluid */
    SHARPEST = 4
};

struct bin_devices {
    const struct ps_kind *kind;
    uint32_t devices;
    int64_t *shares; /* of each shape, or -1 */
    uint32_t stride; /* the steps of every shape in the knapsack are a multiple of it */
};

static uint32_t steps_of(int64_t share)
{
    return share < 0 ? 0 : (uint32_t)(share * GRID / PS_GPU);
}

static double part_of_device(int64_t share)
{
    return (double)share / PS_GPU;
}

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
    while (b > 0) {
        uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void add_device(struct bin *bin, const struct ps_fleet *fleet, const struct ps_kind *kind)
{
    for (size_t g = 0; g < bin->group_count; g++) {
        if (bin->groups[g].kind == kind) {
            bin->groups[g].devices++;
            return;
        }
    }
    struct bin_devices *group = &bin->groups[bin->group_count++];
    *group = (struct bin_devices){kind, 1, allocate(bin->shape_count, sizeof(int64_t)), GRID};
    for (size_t s = 0; s < bin->shape_count; s++) {
        struct ps_request request = bin->shapes[s];
        if (kind->strategy == PS_SLICED || kind->strategy == PS_ANY)
            request.compute_ppm = 0; /* a budget of its own */
        bool on_device = bin->most[s] > 0 && request.gpus > 0;
        group->shares[s] = on_device ? ps_fleet_share(fleet, kind->id, &request) : -1;
        bin->deviceless[s] |= group->shares[s] == 0;
        if (steps_of(group->shares[s]) >= MIN_STEPS)
            group->stride = common_divisor(group->stride, steps_of(group->shares[s]));
    }
}

static double most_on_devices(const struct bin *bin, size_t shape)
{
    int64_t pieces = 0;
    for (size_t g = 0; g < bin->group_count; g++)
        if (bin->groups[g].shares[shape] > 0)
            pieces += bin->groups[g].devices * (PS_GPU / bin->groups[g].shares[shape]);
    return floor((double)pieces / bin->shapes[shape].gpus);
}

/* Takes over `weights`. */
static void add_limit(struct bin *bin, double *weights)
{
    bool binds = false;
    for (size_t s = 0; s < bin->shape_count; s++) {
        if (bin->most[s] > 0 && weights[s] > 0) {
            bin->most[s] = fmin(bin->most[s], floor(1 / weights[s] + 1e-9));
            binds = true;
        }
    }
    if (binds && bin->limit_count < MAX_HOST_LIMITS)
        bin->limits[bin->limit_count++] = weights;
    else
        free(weights);
}

struct budget {
    const int64_t *amounts; /* of each shape */
    int64_t capacity;
    uint32_t devices; /* if each device has such a budget; 0 if the node has one */
};

/* At sharpness k, Fekete and Schepers' dual feasible function: as at most k amounts above
 * 1/(k + 1) of a budget fit it, each may count as 1/k. */
static void add_budget(struct bin *bin, struct budget budget, int64_t sharpness)
{
    double *weights = allocate(bin->shape_count, sizeof *weights);
    bool sharper = sharpness == 0;
    for (size_t s = 0; s < bin->shape_count; s++) {
        if (bin->most[s] == 0 || budget.amounts[s] > INT64_MAX / (SHARPEST + 1))
            continue;
        int64_t scaled = (sharpness + 1) * budget.amounts[s];
        int64_t whole_parts = scaled / budget.capacity;
        double plain = (double)budget.amounts[s] / (double)budget.capacity;
        bool rounds = sharpness > 0 && scaled % budget.capacity != 0;
        weights[s] = rounds ? (double)whole_parts / (double)sharpness : plain;
        sharper |= weights[s] > plain;
        if (budget.devices > 0)
            weights[s] *= (double)bin->shapes[s].gpus / budget.devices;
    }
    if (sharper)
        add_limit(bin, weights);
    else
        free(weights);
}

static int64_t resource_milli(const struct ps_extra *extra, const char *name)
{
    for (size_t i = 0; i < extra->resource_count; i++)
        if (same_text(extra->resources[i].name, name))
            return extra->resources[i].amount_milli;
    return 0;
}

static void add_budgets(struct bin *bin, const struct bin_source *source,
                        const struct ps_node_spec *node, int64_t sharpness)
{
    FREED int64_t *amounts = allocate(bin->shape_count, sizeof *amounts);
    bool unified = false;
    for (size_t g = 0; g < bin->group_count; g++)
        unified |= bin->groups[g].kind->hardware_class == PS_UNIFIED_MEMORY;

    for (size_t s = 0; s < bin->shape_count; s++)
        amounts[s] = bin->shapes[s].cpu_milli;
    if (node->cpu_milli > 0)
        add_budget(bin, (struct budget){amounts, node->cpu_milli, 0}, sharpness);

    for (size_t s = 0; s < bin->shape_count; s++)
        amounts[s] = bin->shapes[s].memory_mib - has_odd_bytes(source->workload, &bin->shapes[s]);
    if (node->memory_mib > 0 && !unified)
        add_budget(bin, (struct budget){amounts, node->memory_mib, 0}, sharpness);

    for (size_t s = 0; s < bin->shape_count; s++)
        amounts[s] = bin->shapes[s].compute_ppm;
    if (bin->group_count == 1 && bin->groups[0].kind->strategy == PS_SLICED &&
        !bin->groups[0].kind->spec.quirks.compute_oversold)
        add_budget(bin, (struct budget){amounts, PS_PPM, bin->groups[0].devices}, sharpness);

    for (size_t r = 0; r < node->resource_count; r++) {
        const struct ps_resource *resource = &node->resources[r];
        for (size_t s = 0; s < bin->shape_count; s++)
            amounts[s] =
                resource_milli(&source->workload->extras[bin->shapes[s].extra], resource->name);
        if (resource->amount_milli > 0)
            add_budget(bin, (struct budget){amounts, resource->amount_milli, 0}, sharpness);
    }
}

static void add_group_caps(struct bin *bin, const struct workload *workload)
{
    for (size_t s = 0; s < bin->shape_count; s++) {
        const struct ps_extra *extra = &workload->extras[bin->shapes[s].extra];
        if (extra->group > 0 && extra->max_per_node > 0) {
            double *weights = allocate(bin->shape_count, sizeof *weights);
            weights[s] = 1.0 / extra->max_per_node;
            add_limit(bin, weights);
        }
    }
}

/* Not where a job is split by its GPUs, as it then counts for more members than it has. */
static void add_pod_cap(struct bin *bin, const struct bin_source *source, uint32_t node)
{
    int32_t most = node_max_pods(&source->cluster->facts[node]);
    if (most <= 0 || source->demand->splits_jobs)
        return;
    double *weights = allocate(bin->shape_count, sizeof *weights);
    for (size_t s = 0; s < bin->shape_count; s++)
        weights[s] = 1.0 / most;
    add_limit(bin, weights);
}

/* How many tenants of at least this share the node's MIG devices can have; 0 if not known. */
static uint32_t mig_tenants(const struct bin *bin, const struct bin_source *source, uint32_t node,
                            int64_t share)
{
    const struct ps_kind *kind = bin->groups[0].kind;
    if (kind->strategy == PS_MIG_FIXED) {
        int64_t ppm = share * PS_PPM / PS_GPU - 1;
        struct ps_request probe = {.gpus = 1, .ask = PS_ASK_FRACTION, .amount = (int32_t)ppm};
        return ppm > 0 ? ps_node_room(source->empty, node, &probe, UINT32_MAX) : 0;
    }
    if (kind->strategy != PS_MIG)
        return 0;
    uint32_t starts = 0, count = 0; /* no two instances begin at one slice */
    for (size_t p = 0; p < kind->spec.model->profile_count; p++)
        if (kind->spec.model->profiles[p].memory_slices * PS_GPU >= share * kind->slices)
            starts |= kind->spec.model->profiles[p].starts;
    for (; starts > 0; starts >>= 1)
        count += starts & 1;
    return count * bin->groups[0].devices;
}

/* The shapes that compete with `shape` for the same instances. */
static bool competes(const struct bin *bin, size_t shape, size_t other, bool by_name)
{
    const int64_t *shares = bin->groups[0].shares;
    if (!by_name)
        return shares[other] >= shares[shape];
    return bin->shapes[other].ask == PS_ASK_PROFILE &&
           bin->shapes[other].amount == bin->shapes[shape].amount;
}

static void add_mig_caps(struct bin *bin, const struct bin_source *source, uint32_t node,
                         bool by_name)
{
    const int64_t *shares = bin->groups[0].shares;
    for (size_t shape = 0; shape < bin->shape_count; shape++) {
        bool is_new = shares[shape] > 0 && competes(bin, shape, shape, by_name);
        for (size_t s = 0; s < shape && is_new; s++)
            is_new = shares[s] != shares[shape] || !competes(bin, shape, s, by_name);
        if (!is_new)
            continue;
        struct ps_request named = {
            .gpus = 1, .ask = PS_ASK_PROFILE, .amount = bin->shapes[shape].amount};
        uint32_t tenants = by_name ? ps_node_room(source->empty, node, &named, UINT32_MAX)
                                   : mig_tenants(bin, source, node, shares[shape]);
        double *weights = allocate(bin->shape_count, sizeof *weights);
        for (size_t s = 0; s < bin->shape_count && tenants > 0; s++)
            if (competes(bin, shape, s, by_name))
                weights[s] = (double)bin->shapes[s].gpus / tenants;
        add_limit(bin, weights);
    }
}

void bin_init(struct bin *bin, const struct bin_source *source, uint32_t node)
{
    const struct plan_demand *demand = source->demand;
    const struct ps_node_type *type =
        ps_fleet_type(source->fleet, ps_fleet_type_of(source->fleet, node));
    *bin = (struct bin){.shape_count = demand->shape_count,
                        .shapes = demand->shapes,
                        .most = allocate(demand->shape_count, sizeof *bin->most),
                        .deviceless = allocate(demand->shape_count, sizeof *bin->deviceless),
                        .groups = allocate(type->device_count, sizeof *bin->groups)};
    for (size_t s = 0; s < bin->shape_count; s++) {
        bool fits = ps_type_check(source->fleet, type->id, &bin->shapes[s]) == PS_FITS;
        bin->most[s] = fits ? HUGE_VAL : 0;
        bin->deviceless[s] = bin->shapes[s].gpus == 0;
    }
    for (uint32_t d = 0; d < type->device_count; d++)
        add_device(bin, source->fleet, ps_fleet_kind(source->fleet, type->device_kinds[d]));
    for (size_t s = 0; s < bin->shape_count; s++)
        if (bin->most[s] > 0)
            bin->most[s] = bin->deviceless[s] ? demand->members[s] : most_on_devices(bin, s);

    add_budgets(bin, source, type->spec, 0);
    if (bin->group_count == 1)
        add_mig_caps(bin, source, node, false);
    if (bin->group_count == 1 && bin->groups[0].kind->strategy == PS_MIG_FIXED)
        add_mig_caps(bin, source, node, true);
    for (int64_t sharpness = 1; sharpness <= SHARPEST && !source->plain; sharpness++)
        add_budgets(bin, source, type->spec, sharpness);
    add_group_caps(bin, source->workload);
    add_pod_cap(bin, source, node);
}

void bin_release(struct bin *bin)
{
    for (size_t g = 0; g < bin->group_count; g++)
        free(bin->groups[g].shares);
    for (size_t i = 0; i < bin->limit_count; i++)
        free(bin->limits[i]);
    FREE_ALL(bin->groups, bin->most, bin->deviceless);
}

/* An exact knapsack in which any item may be taken again and again. */
struct knapsack {
    uint32_t capacity;
    struct {
        double item_profit; /* of the best item of exactly this size */
        double best;        /* within this size */
        uint32_t item;
        uint32_t last; /* the size of an item of the best choice; 0 if it is empty */
    } at[GRID + 1];
};

_Static_assert(PS_MAX_NODE_DEVICES <= GRID, "a knapsack also counts a node's devices");

static void knapsack_init(struct knapsack *sack, uint32_t capacity)
{
    sack->capacity = capacity;
    memset(sack->at, 0, (capacity + 1) * sizeof sack->at[0]);
}

static void knapsack_offer(struct knapsack *sack, uint32_t size, double profit, size_t item)
{
    if (size <= sack->capacity && profit > sack->at[size].item_profit) {
        sack->at[size].item_profit = profit;
        sack->at[size].item = (uint32_t)item;
    }
}

static void knapsack_solve(struct knapsack *sack)
{
    for (uint32_t size = 1; size <= sack->capacity; size++) {
        double profit = sack->at[size].item_profit;
        if (profit <= sack->at[size].best)
            continue; /* smaller items do as well in its place */
        for (uint32_t room = size; room <= sack->capacity; room++) {
            if (sack->at[room - size].best + profit > sack->at[room].best) {
                sack->at[room].best = sack->at[room - size].best + profit;
                sack->at[room].last = size;
            }
        }
    }
}

/* Its devices are taken together; any other shape is cut into a piece for each device. */
static bool takes_devices_whole(const struct bin *bin, size_t shape)
{
    return bin->group_count == 1 && bin->shapes[shape].gpus > 1 &&
           bin->groups[0].shares[shape] == PS_GPU;
}

/* Adds `copies` of one device's best filling to `members`, and returns the profit of one. */
static double fill_device(const struct bin *bin, const struct bin_devices *group,
                          const double *profits, double copies, double *members)
{
    struct knapsack sack;
    knapsack_init(&sack, GRID / group->stride);
    double density = 0;
    size_t poured = 0;
    for (size_t s = 0; s < bin->shape_count; s++) {
        if (group->shares[s] < 0 || bin->deviceless[s] || takes_devices_whole(bin, s))
            continue;
        double profit = profits[s] / bin->shapes[s].gpus;
        if (steps_of(group->shares[s]) >= MIN_STEPS) {
            knapsack_offer(&sack, steps_of(group->shares[s]) / group->stride, profit, s);
        } else if (profit / part_of_device(group->shares[s]) > density) {
            density = profit / part_of_device(group->shares[s]);
            poured = s;
        }
    }
    knapsack_solve(&sack);

    uint32_t packed = 0;
    double best = density;
    for (uint32_t size = 1; size <= sack.capacity; size++) {
        double profit = sack.at[size].best + density * (sack.capacity - size) / sack.capacity;
        if (profit > best) {
            best = profit;
            packed = size;
        }
    }
    if (density > 0)
        members[poured] += copies * (best - sack.at[packed].best) / profits[poured];
    for (uint32_t room = packed; sack.at[room].last > 0; room -= sack.at[room].last) {
        uint32_t shape = sack.at[sack.at[room].last].item;
        members[shape] += copies / bin->shapes[shape].gpus;
    }
    return best;
}

static double fill_alike_devices(const struct bin *bin, const double *profits, double *members)
{
    const struct bin_devices *group = &bin->groups[0];
    struct knapsack sack;
    knapsack_init(&sack, group->devices);
    knapsack_offer(&sack, 1, fill_device(bin, group, profits, 1, members), 0);
    for (size_t s = 0; s < bin->shape_count; s++)
        if (takes_devices_whole(bin, s))
            knapsack_offer(&sack, bin->shapes[s].gpus, profits[s], s);
    knapsack_solve(&sack);

    double singles = 0;
    for (uint32_t room = group->devices; sack.at[room].last > 0; room -= sack.at[room].last)
        singles += sack.at[room].last == 1;
    for (size_t s = 0; s < bin->shape_count; s++)
        members[s] *= singles;
    for (uint32_t room = group->devices; sack.at[room].last > 0; room -= sack.at[room].last)
        if (sack.at[room].last > 1)
            members[sack.at[sack.at[room].last].item]++;
    return sack.at[group->devices].best;
}

double bin_best_filling(const struct bin *bin, const double *profits, double *members)
{
    memset(members, 0, bin->shape_count * sizeof *members);
    if (bin->group_count == 1)
        return fill_alike_devices(bin, profits, members);
    double profit = 0;
    for (size_t g = 0; g < bin->group_count; g++) {
        const struct bin_devices *group = &bin->groups[g];
        profit += group->devices * fill_device(bin, group, profits, group->devices, members);
    }
    return profit;
}
