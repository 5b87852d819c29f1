#include "policy/common/scoring.h"

enum { AXIS_SHARE = AXIS_OWN, AXIS_KINDS, LAST_KIND_BIT = 30 };

/* The kinds of job are each whole count, and 0 for every share. */
static uint32_t kind_of(const struct ps_request *request)
{
    return wants_whole(request) ? request->gpus : 0;
}

static int32_t score_of(const struct score_scale *scale, bool alike, bool others,
                        int64_t free_share)
{
    int64_t largest = scale->gpus * PS_GPU;
    return 50 * alike + 25 * !others + (int32_t)(25 * (largest - free_share) / largest);
}

static int32_t gpu_clustering_score(const void *state, struct ps_offer *offer)
{
    const struct node *node = node_of(offer->node);
    if (offer->request->gpus == 0)
        return 0;

    uint32_t kind = kind_of(offer->request);
    bool alike = false, others = false;
    for (uint32_t i = 0; i < node->view.device_count; i++) {
        alike |= node->devices[i].tenants && node->devices[i].whole_count == kind;
        others |= node->devices[i].tenants && node->devices[i].whole_count != kind;
    }
    return score_of(state, alike, others, node->view.free_share);
}

static uint32_t kind_bit(uint32_t kind)
{
    return 1U << MIN(kind, LAST_KIND_BIT);
}

static void locate(const void *state UNUSED, const struct ps_node *node, struct point *point)
{
    const struct device *devices = node_of(node)->devices;
    point->at[AXIS_SHARE] = share_coordinate(node->free_share);
    for (uint32_t i = 0; i < node->device_count; i++)
        point->at[AXIS_KINDS] |= devices[i].tenants ? (int32_t)kind_bit(devices[i].whole_count) : 0;
}

/* The box's sets of kinds agree above the highest bit in which its two ends differ. */
static int32_t bound(const void *state, const struct pool_query *query, const struct point *low,
                     const struct point *high)
{
    if (query->request->gpus == 0)
        return 0;
    uint32_t kinds = (uint32_t)low->at[AXIS_KINDS];
    uint32_t differing = kinds ^ (uint32_t)high->at[AXIS_KINDS];
    uint32_t unknown = differing ? UINT32_MAX >> __builtin_clz(differing) : 0;
    uint32_t own = kind_bit(kind_of(query->request));
    return score_of(
        state, (kinds | unknown) & own, kinds & ~unknown & ~own,
        MAX(coordinate_share(low->at[AXIS_SHARE]), (int64_t)query->least_share * query->picks));
}

static const struct ps_bounds bounds = {
    .locate = locate,
    .bound = bound,
    .weights = {[AXIS_MEMORY] = -3, [AXIS_ORDINAL] = -3, [AXIS_SHARE] = 2, [AXIS_KINDS] = 30}};

const struct ps_policy ps_policy_gpu_clustering = {
    .abi = PS_POLICY_ABI,
    .name = "gpu-clustering",
    .summary = "a node that hosts the same kind of GPU request",
    .prepare = ps_scale_prepare,
    .release = free,
    .score = gpu_clustering_score,
    .shortcut = &(const struct ps_shortcut){.bounds = &bounds},
};
