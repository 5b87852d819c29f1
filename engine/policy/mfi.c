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

static int32_t rise_by(const struct ps_offer *offer, const struct ps_option *option)
{
    const struct kind *kind = run_of(node_of(offer->node), option->device)->kind;
    const struct device *device = &node_of(offer->node)->devices[option->device];
    if (kind->info.strategy != PS_MIG)
        return 0;

    int32_t free_compute = kind->compute_slices;
    for (uint32_t i = 0; i < kind->profile_count; i++)
        free_compute -= mig_instances_made(device, i) * kind->profiles[i].compute_slices;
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
static int32_t mfi_score(const void *state, struct ps_offer *offer)
{
    const struct score_scale *scale = state;
    int32_t rise = 0;
    bool on_demand = false;

    ps_offer_pick_by(offer, rank, NULL);
    for (uint32_t i = 0; i < offer->pick_count; i++) {
        rise += rise_by(offer, &offer->options[offer->picks[i]]);
        on_demand |= is_on_demand(offer, &offer->options[offer->picks[i]]);
    }
    if (!on_demand)
        return ps_best_fit_score(state, offer);
    int64_t full = (int64_t)scale->points;
    return (int32_t)MIN(MAX(full - rise * (full + 1), -INT32_MAX), INT32_MAX);
}

const struct ps_policy ps_policy_mfi = {
    .abi = PS_POLICY_ABI,
    .name = "mfi",
    .summary = "the MIG device and start that block the fewest other starts; else best-fit",
    .prepare = ps_scale_prepare,
    .release = free,
    .score = mfi_score,
};
