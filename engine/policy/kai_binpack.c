/* KAI Scheduler's binpack. Its node term, 9 (1 - (free - min) / (max - min)), only falls as `free`
 * rises, and its bonuses exceed 9, so ordering by bonus and then by `free` picks the same node
 * without knowing the other candidates. */
#include "policy/common/scoring.h"

extern const struct ps_policy ps_policy_kai_spread;

enum { BONUS = 1 << 30 };
enum { AXIS_CPU_SCORE = AXIS_OWN, AXIS_SHARED_FREE };

static bool may_share(const struct ps_request *request)
{
    return request->ask != PS_ASK_WHOLE || request->flags & PS_MODE_SHARED;
}

static bool shared_device_has_room(const struct ps_offer *offer)
{
    for (uint32_t i = 0; i < offer->option_count; i++)
        if (offer->node->device_free[offer->options[i].device] < PS_GPU)
            return true;
    return false;
}

static bool spreads_by_cpu(const struct ps_request *request)
{
    return (request->flags & (PS_HINT_NODE_SPREAD | PS_HINT_NODE_PACK)) == PS_HINT_NODE_SPREAD;
}

/* For a request with no GPU. */
static int32_t cpu_score(const struct ps_node *node)
{
    return (node->device_count ? 0 : BONUS) + (BONUS - 1 - MIN(node->free_cpu_milli, BONUS - 1));
}

static int32_t score(const void *state, struct ps_offer *offer)
{
    const struct ps_node *node = offer->node;
    const struct ps_request *request = offer->request;

    if (request->gpus == 0)
        return spreads_by_cpu(request) ? ps_policy_kai_spread.score(state, offer) : cpu_score(node);
    /* A MIG node advertises no whole GPUs, which is what KAI counts. */
    if (request->ask == PS_ASK_PROFILE)
        return 0;
    return (may_share(request) && shared_device_has_room(offer) ? BONUS : 0) +
           (PS_MAX_NODE_DEVICES - (int32_t)node->idle_devices);
}

static int32_t key(const void *state UNUSED, const struct ps_node *node)
{
    return (int32_t)node->idle_devices;
}

static int64_t ceiling(const void *state UNUSED, const struct pool_query *query)
{
    if (query->request->gpus == 0)
        return INT32_MAX;
    return (may_share(query->request) ? BONUS : 0) + PS_MAX_NODE_DEVICES;
}

static const struct ps_ranking ranking = {.key = key, .most_key_per_gpu = 1, .ceiling = ceiling};

static void locate(const void *state UNUSED, const struct ps_node *node, struct point *point)
{
    point->at[AXIS_CPU_SCORE] = cpu_score(node);
    for (uint32_t i = 0; i < node->device_count; i++)
        if (node->device_free[i] < PS_GPU)
            point->at[AXIS_SHARED_FREE] = MAX(point->at[AXIS_SHARED_FREE], node->device_free[i]);
}

static int32_t bound(const void *state UNUSED, const struct pool_query *query,
                     const struct point *low, const struct point *high)
{
    if (query->request->gpus == 0)
        return spreads_by_cpu(query->request) ? INT32_MAX : high->at[AXIS_CPU_SCORE];
    if (query->request->ask == PS_ASK_PROFILE)
        return 0;
    return (high->at[AXIS_SHARED_FREE] >= query->least_share ? BONUS : 0) +
           (PS_MAX_NODE_DEVICES - low->at[AXIS_IDLE]);
}

static const struct ps_bounds bounds = {
    .locate = locate,
    .bound = bound,
    .weights = {[AXIS_KEY] = 12, [AXIS_CPU_SCORE] = NEVER_SPLIT, [AXIS_SHARED_FREE] = -6}};

const struct ps_policy ps_policy_kai_binpack = {
    .abi = PS_POLICY_ABI,
    .name = "kai-binpack",
    .summary = "KAI: a GPU that is already shared, else the node with the fewest idle GPUs",
    .score = score,
    .shortcut = &(const struct ps_shortcut){.ranking = &ranking, .bounds = &bounds},
};
