/* Minimum fragmentation increment (arXiv 2511.18906): the MIG device and start whose fragmentation
 * rises least. Devices that do not make instances on demand are left to best-fit. */
#include "policy/common/scoring.h"

/* For each profile that the free slices could hold, its memory slices for every legal start that
 * is free itself but has a taken slice in its span. */
static int32_t fragmentation(const struct kind *kind, uint32_t taken, int32_t free_compute)
{
    int32_t free_memory = kind->info.slices - __builtin_popcount(taken);
    int32_t sum = 0;
    for (uint32_t i = 0; i < kind->profile_count; i++) {
        const struct ps_profile *profile = &kind->profiles[i];
        if (profile->memory_slices > free_memory || profile->compute_slices > free_compute)
            continue;
        uint32_t blocked = 0;
        for (int32_t slice = 1; slice < profile->memory_slices; slice++)
            blocked |= taken >> slice;
        sum += profile->memory_slices * __builtin_popcount(profile->starts & blocked & ~taken);
    }
    return sum;
}

static int32_t free_compute_of(const struct kind *kind, const struct device *device)
{
    int32_t free_compute = kind->compute_slices;
    for (uint32_t i = 0; i < kind->profile_count; i++)
        free_compute -= mig_instances_made(device, i) * kind->profiles[i].compute_slices;
    return free_compute;
}

static int32_t rise_by(const struct ps_offer *offer, const struct ps_option *option)
{
    const struct kind *kind = run_of(node_of(offer->node), option->device)->kind;
    const struct device *device = &node_of(offer->node)->devices[option->device];
    if (kind->info.strategy != PS_MIG)
        return 0;

    int32_t free_compute = free_compute_of(kind, device);
    const struct ps_profile *made = &kind->profiles[option->profile];
    return fragmentation(kind, device->slices | mig_span(made, option->slot),
                         free_compute - made->compute_slices) -
           fragmentation(kind, device->slices, free_compute);
}

static bool is_on_demand(const struct ps_offer *offer, const struct ps_option *option)
{
    return run_of(node_of(offer->node), option->device)->kind->info.strategy == PS_MIG;
}

static int64_t rank(const void *context UNUSED, const struct ps_offer *offer,
                    const struct ps_option *option)
{
    return is_on_demand(offer, option) ? -rise_by(offer, option) * 2 * PS_GPU
                                       : -offer->node->device_free[option->device];
}

/* A rise of 0 ranks with best-fit's full score, and each further slice outweighs all its range. */
static int32_t score_of_rise(const struct score_scale *scale, int64_t rise)
{
    int64_t full = (int64_t)scale->points;
    return (int32_t)MIN(MAX(full - rise * (full + 1), -INT32_MAX), INT32_MAX);
}

static int32_t mfi_score(const void *state, struct ps_offer *offer)
{
    int32_t rise = 0;
    bool on_demand = false;

    ps_offer_pick_by(offer, rank, NULL);
    for (uint32_t i = 0; i < offer->pick_count; i++) {
        rise += rise_by(offer, &offer->options[offer->picks[i]]);
        on_demand |= is_on_demand(offer, &offer->options[offer->picks[i]]);
    }
    return on_demand ? score_of_rise(state, rise) : ps_best_fit_score(state, offer);
}

/* The kind of the pool's devices that makes instances on demand, or NULL. */
static const struct kind *on_demand_kind(const struct pool_query *query)
{
    const struct ps_fleet *fleet = query->fleet;
    const struct node_pool *pool = &fleet->pools[query->pool];
    for (uint32_t t = 0; query->request->gpus && t < pool->tally_count; t++) {
        const struct kind *kind = &fleet->kinds[fleet->tally_kinds[pool->first_tally + t]];
        if (kind->info.strategy == PS_MIG)
            return kind;
    }
    return NULL;
}

static int64_t ceiling(const void *state, const struct pool_query *query)
{
    return on_demand_kind(query) ? INT64_MAX : ps_best_fit_ceiling(state, query);
}

static const struct ps_ranking ranking = {.key = ps_best_fit_key,
                                          .most_key = BEST_FIT_MOST_KEY,
                                          .most_key_per_gpu = BEST_FIT_MOST_KEY / 8,
                                          .ceiling = ceiling,
                                          .shift = BEST_FIT_SHIFT};

/* A node's least rise for each profile is an axis. The last profiles share one. */
static int axis_of(uint32_t profile)
{
    return AXIS_OWN + (int)MIN(profile, AXES - AXIS_OWN - 1);
}

static void note_rises(const struct kind *kind, const struct device *device, struct point *point)
{
    int32_t free_compute = free_compute_of(kind, device);
    int32_t before = fragmentation(kind, device->slices, free_compute);
    for (uint32_t i = 0; i < kind->profile_count; i++) {
        const struct ps_profile *made = &kind->profiles[i];
        for (uint32_t starts = made->starts; starts; starts &= starts - 1) {
            uint32_t span = mig_span(made, __builtin_ctz(starts));
            if (device->slices & span)
                continue;
            int32_t rise =
                fragmentation(kind, device->slices | span, free_compute - made->compute_slices) -
                before;
            point->at[axis_of(i)] = MIN(point->at[axis_of(i)], rise);
        }
    }
}

static void locate(const void *state UNUSED, const struct ps_node *view, struct point *point)
{
    const struct node *node = node_of(view);
    for (int axis = AXIS_OWN; axis < AXES; axis++)
        point->at[axis] = INT16_MAX;
    for (uint32_t i = 0; i < view->device_count; i++) {
        const struct kind *kind = run_of(node, i)->kind;
        if (kind->info.strategy == PS_MIG && view->device_free[i] > 0 &&
            !(i > 0 && same_state(&node->devices[i], &node->devices[i - 1])))
            note_rises(kind, &node->devices[i], point);
    }
}

/* The memo is the axis of the request's profile, or 0 where best-fit's ranking is the bound. */
static bool begin(const void *state UNUSED, struct pool_query *query)
{
    const struct kind *kind = on_demand_kind(query);
    struct ps_option options[PS_MAX_MIG_SLICES];
    bool is_bounded = kind && query->fleet->pools[query->pool].tally_count == 1 &&
                      !is_arranged(query->fleet->pools[query->pool].type, query->request) &&
                      device_offer(kind, &(struct device){0}, query->request, options);
    *(int *)query->memo = is_bounded ? axis_of(options[0].profile) : 0;
    return is_bounded || !kind;
}

static int32_t bound(const void *state, const struct pool_query *query, const struct point *low,
                     const struct point *high UNUSED)
{
    int axis = *(const int *)query->memo;
    return axis ? score_of_rise(state, (int64_t)query->picks * low->at[axis]) : INT32_MAX;
}

static const struct ps_bounds bounds = {
    .locate = locate,
    .begin = begin,
    .memo_size = sizeof(int),
    .bound = bound,
    .weights = {[AXIS_KEY] = 0, [AXIS_OWN] = 18, 18, 18, 18, 18, 18}};

const struct ps_policy ps_policy_mfi = {
    .abi = PS_POLICY_ABI,
    .name = "mfi",
    .summary = "the MIG device and start that block the fewest other starts; else best-fit",
    .prepare = ps_scale_prepare,
    .release = free,
    .score = mfi_score,
    .shortcut = &(const struct ps_shortcut){.ranking = &ranking, .bounds = &bounds},
};
