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

static int32_t fgd_score(const void *state, struct ps_offer *offer)
{
    const struct ps_mix *mix = state;
    struct plain_change plain;
    int32_t share = offer->option_count ? offer->options[0].share : 0;
    bool is_plain = ps_plain_change(mix, node_of(offer->node), offer->request, share, &plain);
    if (offer->pick_count != 1)
        return fgd_score_of(mix, is_plain ? plain.common : ps_mix_change(mix, offer));

    int32_t best = -1;
    struct ps_offer chunk = *offer;
    for (uint32_t first = 0; first < offer->option_count; first += CHUNK) {
        int64_t changes[CHUNK];
        chunk.options = offer->options + first;
        chunk.option_count = LEAST(offer->option_count - first, CHUNK);
        if (!is_plain)
            ps_mix_changes(mix, &chunk, changes);
        for (uint32_t i = 0; i < chunk.option_count; i++) {
            int32_t free_share = offer->node->device_free[chunk.options[i].device];
            int64_t change =
                is_plain ? plain.common + plain_device_change(&plain, free_share) : changes[i];
            if (change <= mix->scale.most_change[best + 1]) {
                best = fgd_score_of(mix, change);
                offer->picks[0] = first + i;
            }
        }
    }
    return best;
}

static int32_t fgd_estimate(const void *state, const struct node *node,
                            const struct ps_request *request, int32_t share)
{
    struct plain_change plain;
    if (!ps_plain_change(state, node, request, share, &plain))
        return NO_ESTIMATE;
    if (request->gpus != 1)
        return fgd_score_of(state, plain.common);

    /* Idle devices are alike, and most of the others are too full; list the rest without a branch.
     */
    int32_t roomy[PS_MAX_NODE_DEVICES + 1];
    uint32_t count = 0;
    for (uint32_t i = 0; share < PS_GPU && i < node->view.device_count; i++) {
        roomy[count] = node->view.device_free[i];
        count += (uint32_t)(roomy[count] - share) < (uint32_t)(PS_GPU - share);
    }
    int64_t least = node->view.idle_devices ? plain_device_change(&plain, PS_GPU) : INT64_MAX / 2;
    for (uint32_t i = 0; i < count; i++) {
        int64_t change = plain_device_change(&plain, roomy[i]);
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
                                            .estimate = fgd_estimate,
                                            .by_fragmentation = true},
};
