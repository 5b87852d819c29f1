#include "replay/queue.h"

#include "replay/queues/slurm/controller.h"

const struct discipline queue_slurm = {
    .name = "slurm",
    .summary = "Slurm's priorities, limits, main scheduler and backfill; see --system slurm",
    .ordering = &order_by_arrival,
    .scheduler = &slurm_controller,
    .traits =
        &(const struct queue_traits){.keeps_jobs = true, .holds_jobs = true, .preempts = true},
};
