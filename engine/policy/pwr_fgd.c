/* Power-aware FGD (arXiv 2412.17484): a x PWR + (1 - a) x FGD, where PWR is minus the rise in the
 * node's power, scaled from 0 to 100 over the nodes that fit. */
#include "policy/common/scoring.h"

#define DEFAULT_WEIGHT 0.1

/* A node's score carries both terms to `choose`: watts x FGD_RANGE + FGD's score. */
enum { FGD_RANGE = 128, MAX_WATTS = INT32_MAX / FGD_RANGE - 1, FULL_SCORE = 100 };

struct pwr_fgd {
    void *fgd;
    int64_t weight_ppm;
};

static bool pwr_fgd_prepare(const struct ps_policy_setup *setup, void **state,
                            struct ps_error *error)
{
    double weight = DEFAULT_WEIGHT;
    if (setup->argument) {
        char *end;
        weight = strtod(setup->argument, &end);
        if (end == setup->argument || *end || !(weight >= 0 && weight <= 1))
            return ps_fail(error,
                           "pwr-fgd cannot use the weight '%.80s'; give a number from 0 to 1, "
                           "as in pwr-fgd:0.2",
                           setup->argument);
    }
    struct pwr_fgd policy = {.weight_ppm = (int64_t)(weight * PS_PPM + 0.5)};
    struct ps_policy_setup plain = *setup;
    plain.argument = NULL;
    bool prepared = ps_policy_fgd.prepare(&plain, &policy.fgd, error);
    if (prepared)
        *state = ps_clone(&policy, 1, sizeof policy);
    return prepared;
}

static int64_t added_watts(const struct ps_offer *offer)
{
    int64_t watts = ps_node_cpu_watts(offer->node, offer->request->cpu_milli) -
                    ps_node_cpu_watts(offer->node, 0);
    for (uint32_t i = 0; i < offer->pick_count; i++) {
        struct ps_device_state device =
            ps_node_device(offer->node, offer->options[offer->picks[i]].device);
        const struct ps_model *model = device.kind->spec.model;
        if (model && device.tenants == 0)
            watts += (int64_t)model->busy_watts - model->idle_watts;
    }
    return MIN(MAX(watts, 0), MAX_WATTS);
}

static int32_t pwr_fgd_score(const void *state, struct ps_offer *offer)
{
    const struct pwr_fgd *policy = state;
    int32_t fgd = ps_policy_fgd.score(policy->fgd, offer);
    return (int32_t)added_watts(offer) * FGD_RANGE + fgd;
}

static size_t pwr_fgd_choose(const void *state, const struct ps_candidate *candidates, size_t count,
                             uint64_t draw UNUSED)
{
    const struct pwr_fgd *policy = state;
    int32_t least = MAX_WATTS;
    int32_t most = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, candidates[i].score / FGD_RANGE);
        most = MAX(most, candidates[i].score / FGD_RANGE);
    }

    size_t winner = 0;
    int64_t best = -1;
    for (size_t i = 0; i < count; i++) {
        int32_t saved = most - candidates[i].score / FGD_RANGE;
        int32_t power = most == least ? FULL_SCORE : saved * FULL_SCORE / (most - least);
        int64_t total = policy->weight_ppm * power +
                        (PS_PPM - policy->weight_ppm) * (candidates[i].score % FGD_RANGE);
        if (total > best) {
            best = total;
            winner = i;
        }
    }
    return winner;
}

const struct ps_policy ps_policy_pwr_fgd = {
    .abi = PS_POLICY_ABI,
    .name = "pwr-fgd",
    .summary = "fgd, weighed against the rise in power; pwr-fgd:0.1 gives power's weight",
    .prepare = pwr_fgd_prepare,
    .release = free,
    .score = pwr_fgd_score,
    .choose = pwr_fgd_choose,
};
