#include "replay/queue.h"

const struct discipline queue_fair = {
    .name = "fair",
    .summary =
        "KAI's queue tree: quotas and fair shares, with reclaim, preemption and consolidation",
    .ordering = &order_by_fair_share,
    .admission = &admit_within_quota,
    .backfill = &backfill_allocate,
    .preemption = &preempt_as_kai,
};
