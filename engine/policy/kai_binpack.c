/* KAI Scheduler's binpack. Its node term, 9 (1 - (free - min) / (max - min)), only falls as `free`
 * rises, and its bonuses exceed 9, so ordering by bonus and then by `free` picks the same node
 * without knowing the other candidates. */
#include "policy/common/scoring.h"

extern const struct ps_policy ps_policy_kai_spread;

enum { BONUS = 1 << 30 };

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

static int32_t score(const void *state, struct ps_offer *offer)
{
    const struct ps_node *node = offer->node;
    const struct ps_request *request = offer->request;

    if (request->gpus == 0) {
        if ((request->flags & (PS_HINT_NODE_SPREAD | PS_HINT_NODE_PACK)) == PS_HINT_NODE_SPREAD)
            return ps_policy_kai_spread.score(state, offer);
        int32_t free_cpu = node->free_cpu_milli < BONUS ? node->free_cpu_milli : BONUS - 1;
        return (node->device_count ? 0 : BONUS) + (BONUS - 1 - free_cpu);
    }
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

static int64_t ceiling(const void *state UNUSED, const struct ps_request *request,
                       int64_t share UNUSED)
{
    if (request->gpus == 0)
        return INT32_MAX;
    return (may_share(request) ? BONUS : 0) + PS_MAX_NODE_DEVICES;
}

static const struct ps_ranking ranking = {.key = key, .most_key_per_gpu = 1, .ceiling = ceiling};

const struct ps_policy ps_policy_kai_binpack = {
    .abi = PS_POLICY_ABI,
    .name = "kai-binpack",
    .summary = "KAI: a GPU that is already shared, else the node with the fewest idle GPUs",
    .score = score,
    .shortcut = &(const struct ps_shortcut){.ranking = &ranking},
};
