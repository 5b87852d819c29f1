/* The fastest device that is free for the job, by the mix's speeds, and then best fit. */
#include "index/search.h"
#include "mix/mix.h"
#include "policy/common/scoring.h"

/* Best fit's score takes the low bits, and the speed those above them. */
enum { FIT_BITS = 14 };

struct fastest {
    struct score_scale *scale;
    struct ps_speeds speeds;
};

static bool fastest_prepare(const struct ps_policy_setup *setup, void **state,
                            struct ps_error *error)
{
    void *scale = NULL;
    if (!ps_scale_prepare(setup, &scale, error))
        return false;
    *state = ps_clone(&(struct fastest){scale, setup->mix->speeds}, 1, sizeof(struct fastest));
    return true;
}

static void fastest_release(void *state)
{
    PS_FREE_ALL(((struct fastest *)state)->scale, state);
}

/* The bits of a positive float rise with it. Those that are kept tell apart steps of 0.2%. */
static int32_t level_of(const struct fastest *fastest, const struct ps_request *request,
                        uint32_t kind, uint32_t profile)
{
    if (!fastest->speeds.of || !request->gpus)
        return 0;
    float speed = (float)fastest->speeds.of(fastest->speeds.context, request, kind, profile);
    int32_t bits = 0;
    memcpy(&bits, &speed, sizeof bits);
    return bits >> FIT_BITS;
}

static int32_t speed_level(const struct fastest *fastest, const struct ps_offer *offer,
                           const struct ps_option *option)
{
    return level_of(fastest, offer->request, offer->node->type->device_kinds[option->device],
                    option->profile);
}

static int64_t fastest_then_fullest(const void *state, const struct ps_offer *offer,
                                    const struct ps_option *option)
{
    return ((int64_t)speed_level(state, offer, option) << 32) -
           offer->node->device_free[option->device];
}

static int32_t fastest_score(const void *state, struct ps_offer *offer)
{
    const struct fastest *fastest = state;
    int32_t slowest = 0;
    ps_offer_pick_by(offer, fastest_then_fullest, fastest);
    if (offer->pick_count)
        slowest = speed_level(fastest, offer, &offer->options[offer->picks[offer->pick_count - 1]]);
    return (slowest << FIT_BITS) + ps_best_fit_score(fastest->scale, offer);
}

static int32_t key(const void *state, const struct ps_node *node)
{
    return ps_best_fit_key(((const struct fastest *)state)->scale, node);
}

/* With its small instances taken, a fixed layout hands out a larger one. */
static int32_t top_level(const struct fastest *fastest, const struct ps_request *request,
                         const struct kind *kind)
{
    struct ps_option options[PS_MAX_MIG_SLICES];
    if (!device_offer(kind, &(struct device){0}, request, options))
        return 0;
    int32_t top = level_of(fastest, request, kind->info.id, options[0].profile);
    for (uint32_t n = 0; n < kind->instance_count; n++) {
        int32_t level = level_of(fastest, request, kind->info.id, kind->instances[n].profile);
        top = MAX(top, level);
    }
    return top;
}

static int64_t ceiling(const void *state, const struct pool_query *query)
{
    const struct fastest *fastest = state;
    const struct ps_fleet *fleet = query->fleet;
    const struct node_pool *pool = &fleet->pools[query->pool];
    struct ps_request asked = as_asked(fleet, query->request);
    int64_t top = 0;
    for (uint32_t t = 0; fastest->speeds.of && asked.gpus && t < pool->tally_count; t++) {
        int32_t level =
            top_level(fastest, &asked, &fleet->kinds[fleet->tally_kinds[pool->first_tally + t]]);
        top = MAX(top, level);
    }
    return (top << (FIT_BITS + BEST_FIT_SHIFT)) + ps_best_fit_ceiling(fastest->scale, query);
}

static const struct ps_ranking ranking = {.key = key,
                                          .most_key = BEST_FIT_MOST_KEY,
                                          .most_key_per_gpu = BEST_FIT_MOST_KEY / 8,
                                          .ceiling = ceiling,
                                          .shift = BEST_FIT_SHIFT};

const struct ps_policy ps_policy_fastest = {
    .abi = PS_POLICY_ABI,
    .name = "fastest",
    .summary = "the GPU model that --speeds makes fastest for the job, and then best fit",
    .prepare = fastest_prepare,
    .release = fastest_release,
    .score = fastest_score,
    .shortcut = &(const struct ps_shortcut){.ranking = &ranking, .traits = PS_POLICY_WEIGHS_SPEED},
};
