#include "replay/queues/common/strict_queue.h"

static void join_by_duration(void *state, uint32_t job)
{
    struct strict_queue *line = state;
    uint64_t duration_ms = (uint64_t)run_job(line->run, job)->duration_ms;
    heap_push(&line->jobs, (struct heap_item){.key = duration_ms, .id = job});
}

const struct discipline queue_sjf = {
    .name = "sjf",
    .summary = "as fifo, but the shortest job is first in line",
    .create = line_create,
    .destroy = line_destroy,
    .enqueue = join_by_duration,
    .schedule = line_schedule,
};
