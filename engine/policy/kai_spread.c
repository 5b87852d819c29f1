/* KAI Scheduler's spread: the node with the largest free part, then its emptiest device. */
#include "policy/common/placer.h"

extern const struct ps_policy ps_policy_kai_binpack;

enum { ALL_FREE = 1 << 29, CPU_ONLY_BONUS = 1 << 30 };
enum { AXIS_CPU_SCORE = AXIS_OWN };

static int32_t free_part(int64_t free, int64_t total)
{
    return total > 0 ? (int32_t)(free * ALL_FREE / total) : 0;
}

/* For a request with no GPU. */
static int32_t cpu_score(const struct ps_node *node)
{
    int32_t total = node->type->spec->cpu_milli;
    return (node->device_count ? 0 : CPU_ONLY_BONUS) +
           (total == PS_UNLIMITED ? ALL_FREE : free_part(node->free_cpu_milli, total));
}

static int32_t score(const void *state, struct ps_offer *offer)
{
    const struct ps_node *node = offer->node;
    const struct ps_request *request = offer->request;

    if (request->gpus == 0)
        return request->flags & PS_HINT_NODE_PACK ? ps_policy_kai_binpack.score(state, offer)
                                                  : cpu_score(node);
    ps_offer_pick_emptiest(offer);
    /* A MIG node advertises no whole GPUs, which is what KAI counts. */
    return request->ask == PS_ASK_PROFILE ? 0 : free_part(node->idle_devices, node->device_count);
}

static int32_t key(const void *state UNUSED, const struct ps_node *node)
{
    return node->device_count ? ALL_FREE - free_part(node->idle_devices, node->device_count) : 0;
}

static int64_t ceiling(const void *state UNUSED, const struct pool_query *query)
{
    return query->request->gpus ? ALL_FREE : INT32_MAX;
}

static const struct ps_ranking ranking = {.key = key, .most_key = ALL_FREE, .ceiling = ceiling};

static void locate(const void *state UNUSED, const struct ps_node *node, struct point *point)
{
    point->at[AXIS_CPU_SCORE] = cpu_score(node);
}

static int32_t bound(const void *state UNUSED, const struct pool_query *query,
                     const struct point *low UNUSED, const struct point *high)
{
    const struct ps_request *request = query->request;
    if (request->gpus == 0 && !(request->flags & PS_HINT_NODE_PACK))
        return high->at[AXIS_CPU_SCORE];
    return request->gpus && request->ask == PS_ASK_PROFILE ? 0 : INT32_MAX;
}

static const struct ps_bounds bounds = {
    .locate = locate, .bound = bound, .weights = {[AXIS_KEY] = 12, [AXIS_CPU_SCORE] = NEVER_SPLIT}};

const struct ps_policy ps_policy_kai_spread = {
    .abi = PS_POLICY_ABI,
    .name = "kai-spread",
    .summary = "KAI: the node with the largest part of its GPUs idle, then its emptiest GPU",
    .score = score,
    .shortcut = &(const struct ps_shortcut){.ranking = &ranking,
                                            .bounds = &bounds,
                                            .traits = PS_POLICY_SPREADS},
};
