/* Fragmentation gradient descent (Weng et al., USENIX ATC '23):
 * score = trunc(100 / (1 + exp(change in fragmentation))). */
#include "mix/mix.h"
#include "scoring.h"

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
        chunk.option_count = LEAST(offer->option_count - first, CHUNK);
        ps_mix_changes(mix, &chunk, changes);
        for (uint32_t i = 0; i < chunk.option_count; i++)
            best = consider(mix, offer, first + i, changes[i], best);
    }
    return best;
}

static int32_t fgd_score(const void *state, struct ps_offer *offer)
{
    const struct ps_mix *mix = state;
    int32_t share = offer->option_count ? offer->options[0].share : 0;
    struct plain_node node;
    ps_plain_node(mix, node_of(offer->node), &node);
    if (!is_plain(&node, offer->request, share))
        return general_score(mix, offer);

    struct plain_change plain = plain_change(mix, &node, offer->request, share);
    if (offer->pick_count != 1)
        return fgd_score_of(mix, plain.common);
    int32_t best = -1;
    for (uint32_t i = 0; i < (share == PS_GPU ? 1 : offer->option_count); i++) {
        int32_t free_share = offer->node->device_free[offer->options[i].device];
        best = consider(mix, offer, i,
                        plain.common + plain_device_change(&plain, free_share,
                                                           ladder_level(plain.shares, free_share)),
                        best);
    }
    return best;
}

static void fgd_digest(const void *state, const struct node *node, void *digest)
{
    ps_plain_node(state, node, digest);
}

static int32_t fgd_estimate(const void *state, const void *digest, const struct ps_request *request,
                            int32_t share)
{
    const struct plain_node *node = digest;
    if (!is_plain(node, request, share))
        return NO_ESTIMATE;
    struct plain_change plain = plain_change(state, node, request, share);
    if (request->gpus != 1)
        return fgd_score_of(state, plain.common);

    int64_t least =
        plain_device_change(&plain, PS_GPU, plain.shares->count) + (node->idle ? 0 : INT64_MAX / 4);
    for (uint32_t i = 0; node->parts[i] >= share; i++) {
        int64_t change = plain_device_change(&plain, node->parts[i], node->part_levels[i]);
        least = LEAST(least, change);
    }
    return fgd_score_of(state, plain.common + least);
}

/* At best, none of what the job takes was of any use. A device's free share may fall by one unit
 * more than the job's rounded share. */
static int32_t fgd_top_score(const void *state, const struct ps_request *request, int64_t share)
{
    const struct ps_mix *mix = state;
    int64_t most = LEAST(share + MOST(request->gpus, 1), PS_MAX_NODE_DEVICES * PS_GPU);
    return fgd_score_of(mix, -most * mix->total_weight);
}

const struct ps_policy ps_policy_fgd = {
    .abi = PS_POLICY_ABI,
    .name = "fgd",
    .summary = "the least rise in fragmentation for the workload's typical shapes",
    .prepare = fgd_prepare,
    .score = fgd_score,
    .shortcut = &(const struct ps_shortcut){.top_score = fgd_top_score,
                                            .digest_bytes = sizeof(struct plain_node),
                                            .digest = fgd_digest,
                                            .estimate = fgd_estimate,
                                            .by_fragmentation = true},
};
