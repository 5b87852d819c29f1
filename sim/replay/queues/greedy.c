#include "replay/queue.h"

const struct discipline queue_greedy = {
    .name = "greedy",
    .summary = "any waiting job that fits starts, by priority and then arrival",
    .ordering = &order_by_priority,
    .admission = &admit_all,
    .backfill = &backfill_greedy,
};
