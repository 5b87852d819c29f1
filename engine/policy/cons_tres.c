/* Slurm's select/cons_tres weighs whole runs of nodes, which no score of one node can express. So
 * Slurm's queue picks the nodes, and this picks the devices. Under another queue it is first-fit.
 */
#include "policy/common/scoring.h"

const struct ps_policy ps_policy_cons_tres = {
    .abi = PS_POLICY_ABI,
    .name = "cons-tres",
    .summary = "Slurm's shortest run of neighbours under --queue slurm; else as first-fit",
    .score = ps_first_fit_score,
    .shortcut = &(const struct ps_shortcut){.top_score = ps_first_fit_top_score,
                                            .traits = PS_POLICY_CONSECUTIVE},
};
