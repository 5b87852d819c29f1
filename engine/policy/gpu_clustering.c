#include "policy/common/scoring.h"

static int32_t gpu_clustering_score(const void *state, struct ps_offer *offer)
{
    const struct score_scale *scale = state;
    const struct node *node = node_of(offer->node);
    if (offer->request->gpus == 0)
        return 0;

    /* The kinds of job are each whole count, and 0 for every share. */
    uint32_t kind = wants_whole(offer->request) ? offer->request->gpus : 0;
    bool alike = false, others = false;
    for (uint32_t i = 0; i < node->view.device_count; i++) {
        alike |= node->devices[i].tenants && node->devices[i].whole_count == kind;
        others |= node->devices[i].tenants && node->devices[i].whole_count != kind;
    }
    int64_t largest = scale->gpus * PS_GPU;
    return 50 * alike + 25 * !others + (int32_t)(25 * (largest - node->view.free_share) / largest);
}

const struct ps_policy ps_policy_gpu_clustering = {
    .abi = PS_POLICY_ABI,
    .name = "gpu-clustering",
    .summary = "a node that hosts the same kind of GPU request",
    .prepare = ps_scale_prepare,
    .release = free,
    .score = gpu_clustering_score,
};
