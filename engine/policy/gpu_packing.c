#include "policy/common/placer.h"

static int32_t gpu_packing_score(const void *state UNUSED, struct ps_offer *offer)
{
    const struct ps_node *node = offer->node;
    if (offer->request->gpus == 0)
        return 0;
    if (node->idle_devices == node->device_count)
        return 33 - (int32_t)node->device_count;

    int32_t opened = 0;
    int64_t free_share = 0;
    for (uint32_t i = 0; i < offer->pick_count; i++) {
        int32_t device_free = node->device_free[offer->options[offer->picks[i]].device];
        opened += device_free == PS_GPU;
        free_share += device_free;
    }
    if (opened > 0)
        return 50 - opened;
    return 100 - (int32_t)(10 * free_share / (PS_GPU * MAX(offer->pick_count, 1)));
}

static int32_t bound(const void *state UNUSED, const struct pool_query *query,
                     const struct point *low, const struct point *high UNUSED)
{
    int64_t fullest = MAX(low->at[AXIS_FREE], query->least_share);
    if (query->request->gpus == 0)
        return 0;
    return fullest == PS_GPU ? 50 - (int32_t)query->picks : 100 - (int32_t)(10 * fullest / PS_GPU);
}

static const struct ps_bounds bounds = {
    .by_device = true,
    .bound = bound,
    .weights = {[AXIS_FREE] = 3, [AXIS_CPU] = -3, [AXIS_MEMORY] = -3}};

const struct ps_policy ps_policy_gpu_packing = {
    .abi = PS_POLICY_ABI,
    .name = "gpu-packing",
    .summary = "a device already shared, then a node already used, then the smallest idle node",
    .score = gpu_packing_score,
    .shortcut = &(const struct ps_shortcut){.bounds = &bounds},
};
