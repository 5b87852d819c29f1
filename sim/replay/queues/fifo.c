#include "replay/queue.h"

const struct discipline queue_fifo = {
    .name = "fifo",
    .summary = "jobs start in order of arrival; one that does not fit blocks all behind it",
    .ordering = &order_by_arrival,
    .admission = &admit_all,
    .backfill = &backfill_none,
};
