/* Fragmentation gradient descent (Weng et al., USENIX ATC '23):
 * score = trunc(100 / (1 + exp(change in fragmentation))). */
#include "policy/common/scoring.h"
#include "policy/fgd/index.h"
#include "policy/fgd/least_loss.h"

enum { CHUNK = 64 };

static bool fgd_prepare(const struct ps_policy_setup *setup, void **state, struct ps_error *error)
{
    *state = (void *)setup->mix;
    return ps_refuse_argument(setup, error);
}

/* Keeps the option if it scores higher than the best so far, which is returned. */
static int32_t consider(const struct ps_mix *mix, struct ps_offer *offer, uint32_t option,
                        int64_t change, int32_t best)
{
    if (change > mix->scale.most_change[best + 1])
        return best;
    offer->picks[0] = option;
    return fgd_score_of(mix, change);
}

static int32_t general_score(const struct ps_mix *mix, struct ps_offer *offer)
{
    if (offer->pick_count != 1)
        return fgd_score_of(mix, ps_mix_change(mix, offer));
    int32_t best = -1;
    struct ps_offer chunk = *offer;
    for (uint32_t first = 0; first < offer->option_count; first += CHUNK) {
        int64_t changes[CHUNK];
        chunk.options = offer->options + first;
        chunk.option_count = MIN(offer->option_count - first, CHUNK);
        ps_mix_changes(mix, &chunk, changes);
        for (uint32_t i = 0; i < chunk.option_count; i++)
            best = consider(mix, offer, first + i, changes[i], best);
    }
    return best;
}

static int32_t fgd_score(const void *state, struct ps_offer *offer)
{
    const struct ps_mix *mix = state;
    const struct node *node = node_of(offer->node);
    struct plain_ask ask = plain_ask(mix, type_of(node)->pool, offer->request,
                                     offer->option_count ? offer->options[0].share : 0);
    struct plain_node digest;
    ps_plain_node(mix, node, &digest);
    if (!ask.fit_weights || !digest.is_plain)
        return general_score(mix, offer);
    return plain_pick(mix, &digest, &ask, plain_estimate(mix, &digest, &ask, ask.need), offer);
}

/* At best, none of what the job takes was of any use. A device's free share may fall by one unit
 * more than the job's rounded share. */
static int32_t fgd_top_score(const void *state, const struct ps_request *request, int64_t share)
{
    const struct ps_mix *mix = state;
    int64_t most = MIN(share + MAX(request->gpus, 1), PS_MAX_NODE_DEVICES * PS_GPU);
    return fgd_score_of(mix, -most * mix->total_weight);
}

/* ---- For the policies that build on FGD. It is itself quicker with its own index. ---- */

/* A tenant that takes no share leaves a device that looks idle. */
static void locate(const void *state UNUSED, const struct ps_node *node, struct point *point)
{
    uint32_t wholly_free = 0;
    for (uint32_t i = 0; i < node->device_count; i++)
        wholly_free += node->device_free[i] == PS_GPU;
    point->at[AXIS_ODD] = node_of(node)->constraining_holds || wholly_free != node->idle_devices;
}

/* A small pool is searched whole at little cost. */
static bool begin(const void *state, struct pool_query *query)
{
    enum { FEW_NODES = 16 };
    return query->picks == 0 || has_least_loss(state, query->pool, query->request) ||
           query->fleet->pools[query->pool].node_count < FEW_NODES;
}

/* A corner of a box, but with room for the request. */
static struct room_entry room_at(const struct point *corner, const struct pool_query *query)
{
    int32_t free = MAX(corner->at[AXIS_FREE], query->least_share);
    int32_t idle = MAX(corner->at[AXIS_IDLE], (int32_t)query->picks);
    return (struct room_entry){.largest_free = free < PS_GPU ? free : free + idle - 1,
                               .cpu_milli = MAX(corner->at[AXIS_CPU], query->request->cpu_milli)};
}

static int32_t bound(const void *state, const struct pool_query *query, const struct point *low,
                     const struct point *high)
{
    const struct ps_mix *mix = state;
    const struct ps_request *request = query->request;
    if (high->at[AXIS_ODD] || !has_least_loss(mix, query->pool, request))
        return fgd_top_score(mix, request, query->most_share);
    struct loss_terms terms = {mix, &mix->pools[query->pool], request, query->least_share};
    struct room_entry least = room_at(low, query), most = room_at(high, query);
    int64_t loss =
        least_loss(&terms, &least, &most, weight_at(&terms, least.largest_free, least.cpu_milli));
    return fgd_score_of(mix, loss - (query->most_share + request->gpus) * mix->total_weight);
}

const struct ps_bounds ps_fgd_bounds = {
    .by_device = true, .locate = locate, .begin = begin, .bound = bound};

const struct ps_policy ps_policy_fgd = {
    .abi = PS_POLICY_ABI,
    .name = "fgd",
    .summary = "the least rise in fragmentation for the workload's typical shapes",
    .prepare = fgd_prepare,
    .score = fgd_score,
    .shortcut = &(const struct ps_shortcut){.top_score = fgd_top_score, .index = &ps_fgd_index},
};
