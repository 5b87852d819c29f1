#include "policy/common/scoring.h"

enum { AXIS_SHARE = AXIS_OWN };

static int32_t score_of(const struct score_scale *scale, int32_t free_milli, int32_t asked_milli,
                        int64_t free_share, int64_t asked_share)
{
    double cpu = free_milli == INT32_MAX
                     ? 0
                     : (free_milli * scale->per_cpu_milli) * (asked_milli * scale->per_cpu_milli);
    double gpu = (double)free_share * scale->per_share * (double)asked_share * scale->per_share;
    return truncated(scale, 1 - (cpu + gpu) / 2);
}

static int32_t dot_product_score(const void *state, struct ps_offer *offer)
{
    return score_of(state, offer->node->free_cpu_milli, offer->request->cpu_milli,
                    offer->node->free_share, ps_offer_share(offer));
}

static void locate(const void *state UNUSED, const struct ps_node *node, struct point *point)
{
    point->at[AXIS_SHARE] = share_coordinate(node->free_share);
}

static int32_t bound(const void *state, const struct pool_query *query, const struct point *low,
                     const struct point *high)
{
    int32_t milli = query->request->cpu_milli;
    int64_t share = (int64_t)query->least_share * query->picks;
    return score_of(state,
                    high->at[AXIS_CPU] == INT32_MAX ? INT32_MAX : MAX(low->at[AXIS_CPU], milli),
                    milli, MAX(coordinate_share(low->at[AXIS_SHARE]), share), share);
}

static const struct ps_bounds bounds = {
    .locate = locate, .bound = bound, .weights = {[AXIS_MEMORY] = -3, [AXIS_ORDINAL] = 2}};

const struct ps_policy ps_policy_dot_product = {
    .abi = PS_POLICY_ABI,
    .name = "dot-product",
    .summary = "the least dot product of the node's free resources and the job's",
    .prepare = ps_scale_prepare,
    .release = free,
    .score = dot_product_score,
    .shortcut = &(const struct ps_shortcut){.bounds = &bounds},
};
