#include "replay/queue.h"

const struct discipline queue_easy = {
    .name = "easy",
    .summary = "as fifo, but later jobs start if they cannot delay the first",
    .ordering = &order_by_arrival,
    .admission = &admit_all,
    .backfill = &backfill_easy,
};
