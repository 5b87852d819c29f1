#include "policy/common/placer.h"

/* The mean free share of its devices. */
static int32_t free_part(const struct ps_node *node)
{
    return node->device_count ? (int32_t)(node->free_share / node->device_count) : 0;
}

static int32_t spread_score(const void *state UNUSED, struct ps_offer *offer)
{
    ps_offer_pick_emptiest(offer);
    return free_part(offer->node);
}

static int32_t spread_key(const void *state UNUSED, const struct ps_node *node)
{
    return (int32_t)PS_GPU - free_part(node);
}

static int64_t spread_ceiling(const void *state UNUSED, const struct pool_query *query UNUSED)
{
    return PS_GPU;
}

static const struct ps_ranking ranking = {
    .key = spread_key,
    .most_key = PS_GPU,
    .ceiling = spread_ceiling,
};

/* The ranking is bound enough. */
static const struct ps_bounds bounds = {.weights[AXIS_KEY] = 12};

const struct ps_policy ps_policy_spread = {
    .abi = PS_POLICY_ABI,
    .name = "spread",
    .summary = "the node with the largest free part of its GPUs, then its emptiest device",
    .score = spread_score,
    .shortcut = &(const struct ps_shortcut){.ranking = &ranking,
                                            .bounds = &bounds,
                                            .traits = PS_POLICY_SPREADS},
};
