#include "policy/common/scoring.h"

#include <stdlib.h>

static int32_t dot_product_score(const void *state, struct ps_offer *offer)
{
    const struct yardstick *yardstick = state;
    const struct ps_node *node = offer->node;
    double cpu = cpu_part(yardstick, node, node->free_cpu_milli) *
                 cpu_part(yardstick, node, offer->request->cpu_milli);
    double gpu = (double)node->free_share * yardstick->per_share * (double)ps_offer_share(offer) *
                 yardstick->per_share;
    return truncated(yardstick, 1 - (cpu + gpu) / 2);
}

const struct ps_policy ps_policy_dot_product = {
    .abi = PS_POLICY_ABI,
    .name = "dot-product",
    .summary = "the least dot product of the node's free resources and the job's",
    .prepare = ps_yardstick_prepare,
    .release = free,
    .score = dot_product_score,
};
