/* An example queue: backfill, with the job that asks for most GPUs first in line. */
#include "replay/queue.h"

static uint64_t most_gpus_first(const struct job *job, int64_t now_ms)
{
    (void)now_ms;
    return MAX_ORDER_KEY - (uint64_t)job->request.gpus * job->replicas;
}

const struct discipline queue_largest = {
    .name = "largest",
    .summary = "as easy, but the largest job is first in line",
    .ordering = &(const struct ordering){.key = most_gpus_first},
    .admission = &admit_all,
    .backfill = &backfill_easy,
};
