/* Slurm's select/cons_tres weighs whole runs of nodes, which no score of one node can express. So
 * Slurm's queue picks the nodes, and this picks the devices. Under another queue it is first-fit.
 */
#include "policy/common/placer.h"

static int32_t cons_tres_score(const void *state UNUSED, struct ps_offer *offer)
{
    ps_offer_pick_first(offer);
    return 0;
}

static int32_t cons_tres_top_score(const void *state UNUSED,
                                   const struct ps_request *request UNUSED, int64_t share UNUSED)
{
    return 0;
}

const struct ps_policy ps_policy_cons_tres = {
    .abi = PS_POLICY_ABI,
    .name = "cons-tres",
    .summary = "Slurm's shortest run of neighbours under --queue slurm; else as first-fit",
    .score = cons_tres_score,
    .shortcut = &(const struct ps_shortcut){.top_score = cons_tres_top_score,
                                            .traits = PS_POLICY_CONSECUTIVE},
};
