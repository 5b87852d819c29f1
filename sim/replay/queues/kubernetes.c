#include "replay/queue.h"

const struct discipline queue_kubernetes = {
    .name = "kubernetes",
    .summary =
        "kube-scheduler's: as greedy, but a job that fits nowhere evicts some of lower priority",
    .ordering = &order_by_priority,
    .admission = &admit_all,
    .backfill = &backfill_in_turn,
    .preemption = &preempt_as_kubernetes,
};
