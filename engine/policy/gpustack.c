/* In GPUStack, Kueue picks the node by a ranking that is not published: here, the least free GPU.
 * The fullest device of that node that fits then wins, and the lowest position among equals. */
#include "policy/common/scoring.h"

static int32_t free_ppm(const void *state UNUSED, const struct ps_node *node)
{
    return (int32_t)(node->free_share / (PS_GPU / PS_PPM));
}

static int32_t score(const void *state, struct ps_offer *offer)
{
    return -free_ppm(state, offer->node);
}

static int64_t ceiling(const void *state UNUSED, const struct pool_query *query UNUSED)
{
    return 0;
}

static const struct ps_ranking ranking = {
    .key = free_ppm, .most_key_per_gpu = PS_PPM, .ceiling = ceiling};

const struct ps_policy ps_policy_gpustack = {
    .abi = PS_POLICY_ABI,
    .name = "gpustack",
    .summary = "GPUStack: the node with the least free GPU, then its fullest device that fits",
    .score = score,
    .shortcut = &(const struct ps_shortcut){.ranking = &ranking},
};
