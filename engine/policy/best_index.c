/* Best-fit, with MIG instances at the preferred starts of Turkkan et al. (arXiv 2409.06646). */
#include "policy/common/scoring.h"

/* Each profile's published order is this one, less the starts that it does not have. It keeps the
 * lower half free, as the 4g profile can start nowhere else. */
static const int8_t start_order[PS_MAX_MIG_SLICES] = {6, 7, 4, 5, 0, 1, 2, 3};

/* The fullest device, and on it the preferred start. */
static int64_t rank(const void *context UNUSED, const struct ps_offer *offer,
                    const struct ps_option *option)
{
    int64_t device =
        (int64_t)offer->node->device_free[option->device] * PS_MAX_NODE_DEVICES + option->device;
    int place = 0;
    while (option->slot >= 0 && start_order[place] != option->slot)
        place++;
    return -(device * PS_MAX_MIG_SLICES + place);
}

static void best_index_settle(const void *state UNUSED, struct ps_offer *offer,
                              uint64_t draw UNUSED)
{
    ps_offer_pick_by(offer, rank, NULL);
}

const struct ps_policy ps_policy_best_index = {
    .abi = PS_POLICY_ABI,
    .name = "best-index",
    .summary = "best-fit, with each MIG instance at the start that leaves most room for others",
    .prepare = ps_scale_prepare,
    .release = free,
    .score = ps_best_fit_score,
    .settle = best_index_settle,
    .shortcut = &ps_best_fit_shortcut,
};
