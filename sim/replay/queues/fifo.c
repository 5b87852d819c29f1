#include "replay/queues/common/strict_queue.h"

const struct discipline queue_fifo = {
    .name = "fifo",
    .summary = "jobs start in order of arrival; one that does not fit blocks all behind it",
    .create = line_create,
    .destroy = line_destroy,
    .enqueue = line_join,
    .schedule = line_schedule,
};
