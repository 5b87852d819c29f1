/* Fragmentation gradient descent (Weng et al., USENIX ATC '23):
 * score = trunc(100 / (1 + exp(change in fragmentation))). */
#include "mix/mix.h"
#include "scoring.h"

#include <math.h>
#include <stdlib.h>

/* Scores change at least 0.04 GPUs apart, and only within 5 GPUs of no change. */
enum { TOP_SCORE = 99, STEPS_PER_GPU = 32, STEPS = 10 * STEPS_PER_GPU, CHUNK = 64 };

struct fgd {
    const struct ps_mix *mix;
    int64_t most_change[TOP_SCORE + 2]; /* that still earns each score */
    uint8_t least_score[STEPS + 1];
    double steps_per_unit;
};

static bool fgd_prepare(const struct ps_policy_setup *setup, void **state, struct ps_error *error)
{
    if (!ps_refuse_argument(setup, error))
        return false;
    struct fgd *fgd = ps_alloc(1, sizeof *fgd);
    double unit = (double)(setup->mix->total_weight * PS_GPU);
    fgd->mix = setup->mix;
    fgd->steps_per_unit = STEPS_PER_GPU / unit;
    fgd->most_change[0] = INT64_MAX;
    fgd->most_change[TOP_SCORE + 1] = INT64_MIN;
    for (int score = 1; score <= TOP_SCORE; score++)
        fgd->most_change[score] = (int64_t)floor(log((100.0 - score) / score) * unit);

    uint8_t score = TOP_SCORE;
    for (int step = 0; step <= STEPS; step++) {
        double beyond = (step - STEPS / 2.0 + 1.1) / fgd->steps_per_unit;
        while ((double)fgd->most_change[score] < beyond)
            score--;
        fgd->least_score[step] = score;
    }
    *state = fgd;
    return true;
}

static int32_t score_of(const struct fgd *fgd, int64_t change)
{
    double step = (double)change * fgd->steps_per_unit + STEPS / 2.0;
    int32_t score = fgd->least_score[(int)LEAST(MOST(step, 0), STEPS)];
    return score + (change <= fgd->most_change[score + 1]);
}

static int32_t fgd_score(const void *state, struct ps_offer *offer)
{
    const struct fgd *fgd = state;
    if (offer->pick_count != 1)
        return score_of(fgd, ps_mix_change(fgd->mix, offer));

    int32_t best = -1;
    struct ps_offer chunk = *offer;
    for (uint32_t first = 0; first < offer->option_count; first += CHUNK) {
        int64_t changes[CHUNK];
        chunk.options = offer->options + first;
        chunk.option_count = LEAST(offer->option_count - first, CHUNK);
        ps_mix_changes(fgd->mix, &chunk, changes);
        for (uint32_t i = 0; i < chunk.option_count; i++) {
            if (changes[i] <= fgd->most_change[best + 1]) {
                best = score_of(fgd, changes[i]);
                offer->picks[0] = first + i;
            }
        }
    }
    return best;
}

const struct ps_policy ps_policy_fgd = {
    .abi = PS_POLICY_ABI,
    .name = "fgd",
    .summary = "the least rise in fragmentation for the workload's typical shapes",
    .prepare = fgd_prepare,
    .release = free,
    .score = fgd_score,
};
