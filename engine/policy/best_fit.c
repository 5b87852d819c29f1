#include "policy/common/scoring.h"

int32_t ps_best_fit_score(const void *state, struct ps_offer *offer)
{
    const struct score_scale *scale = state;
    const struct ps_node *node = offer->node;
    double cpu = cpu_part(scale, node, node->free_cpu_milli - offer->request->cpu_milli);
    double gpu = (double)(node->free_share - ps_offer_share(offer)) * scale->per_share;
    return truncated(scale, 1 - (cpu + gpu) / 2);
}

static double in_key_units(const struct score_scale *scale, double part_of_full_score)
{
    return part_of_full_score * scale->points * (1 << BEST_FIT_SHIFT);
}

int32_t ps_best_fit_key(const void *state, const struct ps_node *node)
{
    const struct score_scale *scale = state;
    double cpu = cpu_part(scale, node, node->free_cpu_milli);
    return (int32_t)in_key_units(scale, (cpu + (double)node->free_share * scale->per_share) / 2);
}

int64_t ps_best_fit_ceiling(const void *state, const struct pool_query *query)
{
    const struct score_scale *scale = state;
    double asked = query->request->cpu_milli * scale->per_cpu_milli +
                   (double)query->most_share * scale->per_share;
    return (int64_t)in_key_units(scale, 1 + MIN(asked, 2) / 2) + 1;
}

static const struct ps_ranking ranking = {
    .key = ps_best_fit_key,
    .most_key = BEST_FIT_MOST_KEY,
    .most_key_per_gpu = BEST_FIT_MOST_KEY / 8,
    .ceiling = ps_best_fit_ceiling,
    .shift = BEST_FIT_SHIFT,
};

const struct ps_shortcut ps_best_fit_shortcut = {.ranking = &ranking};

const struct ps_policy ps_policy_best_fit = {
    .abi = PS_POLICY_ABI,
    .name = "best-fit",
    .summary = "the node left with the least free GPU and CPU",
    .prepare = ps_scale_prepare,
    .release = free,
    .score = ps_best_fit_score,
    .shortcut = &ps_best_fit_shortcut,
};
