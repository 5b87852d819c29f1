#include "policy/common/scoring.h"

enum { KEY_SHIFT = 16 };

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
    return part_of_full_score * scale->points * (1 << KEY_SHIFT);
}

static int32_t best_fit_key(const void *state, const struct ps_node *node)
{
    const struct score_scale *scale = state;
    double cpu = cpu_part(scale, node, node->free_cpu_milli);
    return (int32_t)in_key_units(scale, (cpu + (double)node->free_share * scale->per_share) / 2);
}

static int64_t best_fit_ceiling(const void *state, const struct ps_request *request, int64_t share)
{
    const struct score_scale *scale = state;
    double asked = request->cpu_milli * scale->per_cpu_milli + (double)share * scale->per_share;
    return (int64_t)in_key_units(scale, 1 + MIN(asked, 2) / 2) + 1;
}

static const struct ps_ranking ranking = {
    .key = best_fit_key,
    .most_key = 100 << KEY_SHIFT,
    .most_key_per_gpu = (100 << KEY_SHIFT) / 8,
    .ceiling = best_fit_ceiling,
    .shift = KEY_SHIFT,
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
