/* Trackable resources: what a job counts as, for limits, priority and usage. */
#pragma once

#include "replay/queues/slurm/accounts/site.h"
#include "replay/queues/slurm/nodes/node_demand.h"

struct tres {
    int64_t of[MAX_TRES]; /* by enum slurm_tres, up to the configuration's count */
    double billing;       /* before it is rounded down */
};

/* A typed GPU counts only if the job asks for that type, as in Slurm. */
void tres_requested(struct tres *tres, const struct site *site, uint32_t profile, uint32_t job,
                    const struct node_demand *demand);

/* An exclusive job counts as all the CPUs and GPUs of its nodes. */
void tres_allocated(struct tres *tres, const struct site *site, uint32_t profile, uint32_t job,
                    const struct ps_booking *booking);

/* What these nodes have, or with NULL all nodes. Unlimited CPU or memory adds nothing. */
void tres_of_nodes(struct tres *tres, const struct site *site, const uint64_t *nodes);
