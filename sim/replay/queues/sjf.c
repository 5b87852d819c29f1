#include "replay/queue.h"

const struct discipline queue_sjf = {
    .name = "sjf",
    .summary = "as fifo, but the shortest job is first in line",
    .ordering = &order_by_duration,
    .admission = &admit_all,
    .backfill = &backfill_none,
};
