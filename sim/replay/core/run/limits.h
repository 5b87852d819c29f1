/* What jobs cost their queues, and the limits on that; see ../limits.c. */
#pragma once

#include "replay/core/run/view.h"

/* The job's leaf of run_inputs()->queues. QUEUE_ROOT without a tree, and for a job in place whose
 * queue is not a leaf; any other such job is rejected before it is queued. */
uint32_t run_leaf(const struct run *run, uint32_t job);

/* What the gang costs its queue, with all its rows: its demand, rounded as the scheduler's rules
 * say. */
struct quantities run_charge(const struct run *run, const struct ps_gang *gang);

/* What a running job costs, which is less where KAI has put a memory request on a larger card. */
struct quantities run_held_charge(const struct run *run, const struct running_job *running);

/* Adds `sign` times that to `used`, for each of the job's queues. */
void run_charge_queues(const struct run *run, const struct running_job *running, int sign,
                       struct quantities *used);

/* What the queues would be charged for all that the open nodes have. */
struct quantities run_open_charge(struct run *run);

/* The charges of the jobs running in this queue of the tree and below it. */
struct quantities run_queue_used(const struct run *run, uint32_t queue);

/* The largest charge that keeps the queue and its ancestors within their limits. It is
 * AMOUNT_UNLIMITED where none has one, for QUEUE_ROOT, and without a tree. */
struct quantities run_headroom(const struct run *run, uint32_t queue);

static inline bool run_within_limits(const struct run *run, uint32_t queue,
                                     struct quantities charge)
{
    return quantities_fit(charge, run_headroom(run, queue));
}
