#include "policy/common/placer.h"

static int32_t random_score(const void *state UNUSED, struct ps_offer *offer UNUSED)
{
    return 0;
}

static size_t random_choose(const void *state UNUSED, const struct ps_candidate *candidates UNUSED,
                            size_t count, uint64_t draw)
{
    return (size_t)(draw % count);
}

/* By device alone, so that one with many free MIG starts is no likelier than another. */
static int64_t lot(const void *draw, const struct ps_offer *offer UNUSED,
                   const struct ps_option *option)
{
    return (int64_t)(ps_redraw(*(const uint64_t *)draw + option->device) >> 1);
}

static void random_settle(const void *state UNUSED, struct ps_offer *offer, uint64_t draw)
{
    ps_offer_pick_by(offer, lot, &draw);
}

const struct ps_policy ps_policy_random = {
    .abi = PS_POLICY_ABI,
    .name = "random",
    .summary = "a uniform choice among the nodes that fit, then among their devices",
    .score = random_score,
    .choose = random_choose,
    .settle = random_settle,
    .shortcut = &(const struct ps_shortcut){.uniform = true, .traits = PS_POLICY_RANDOM},
};
