#include "policy/common/scoring.h"

static int32_t dot_product_score(const void *state, struct ps_offer *offer)
{
    const struct score_scale *scale = state;
    const struct ps_node *node = offer->node;
    double cpu = cpu_part(scale, node, node->free_cpu_milli) *
                 cpu_part(scale, node, offer->request->cpu_milli);
    double gpu = (double)node->free_share * scale->per_share * (double)ps_offer_share(offer) *
                 scale->per_share;
    return truncated(scale, 1 - (cpu + gpu) / 2);
}

const struct ps_policy ps_policy_dot_product = {
    .abi = PS_POLICY_ABI,
    .name = "dot-product",
    .summary = "the least dot product of the node's free resources and the job's",
    .prepare = ps_scale_prepare,
    .release = free,
    .score = dot_product_score,
};
