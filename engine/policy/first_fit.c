#include "policy/common/scoring.h"

int32_t ps_first_fit_score(const void *state UNUSED, struct ps_offer *offer)
{
    ps_offer_pick_first(offer);
    return 0;
}

int32_t ps_first_fit_top_score(const void *state UNUSED, const struct ps_request *request UNUSED,
                               int64_t share UNUSED)
{
    return 0;
}

const struct ps_policy ps_policy_first_fit = {
    .abi = PS_POLICY_ABI,
    .name = "first-fit",
    .summary = "the first node and device that fit",
    .score = ps_first_fit_score,
    .shortcut = &(const struct ps_shortcut){.top_score = ps_first_fit_top_score},
};
