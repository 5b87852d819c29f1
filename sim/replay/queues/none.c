#include "replay/queues/common/strict_queue.h"

static void start_or_reject(void *state)
{
    struct strict_queue *line = state;
    while (line->jobs.count && !run_halted(line->run)) {
        uint32_t job = heap_pop(&line->jobs).id;
        if (run_try(line->run, job) == ATTEMPT_WAITS)
            run_reject(line->run, job, NULL);
    }
}

const struct discipline queue_none = {
    .name = "none",
    .summary = "a job that does not fit when it arrives is rejected",
    .tries_every_arrival = true,
    .create = line_create,
    .destroy = line_destroy,
    .enqueue = line_join,
    .schedule = start_or_reject,
};
