/* GPUStack takes the fullest device that fits, and the lowest position among equals. How Kueue
 * ranks nodes is not published: here the node of the fullest device wins, then the fullest node. */
#include "packsim.h"

enum {
    DEVICE_STEPS = 100000,
    NODE_STEPS_PER_GPU = 16,
    NODE_STEPS = NODE_STEPS_PER_GPU * PS_MAX_NODE_DEVICES + 1
};

static int32_t score(const void *state, struct ps_offer *offer)
{
    (void)state;
    const struct ps_node *node = offer->node;
    int64_t device_free = 0;
    for (uint32_t i = 0; i < offer->pick_count; i++)
        device_free += node->device_free[offer->options[offer->picks[i]].device];
    if (offer->pick_count)
        device_free = device_free * DEVICE_STEPS / (PS_GPU * offer->pick_count);
    return (int32_t) - (device_free * NODE_STEPS + node->free_share * NODE_STEPS_PER_GPU / PS_GPU);
}

const struct ps_policy ps_policy_gpustack = {
    .abi = PS_POLICY_ABI,
    .name = "gpustack",
    .summary = "GPUStack: the fullest device that fits, then the fullest node",
    .score = score,
};
