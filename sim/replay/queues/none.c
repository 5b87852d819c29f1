#include "replay/queue.h"

const struct discipline queue_none = {
    .name = "none",
    .summary = "a job that does not fit when it arrives is rejected",
    .ordering = &order_by_arrival,
    .admission = &admit_now_or_never,
    .backfill = &backfill_greedy,
};
