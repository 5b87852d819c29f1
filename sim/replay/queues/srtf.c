#include "replay/queues/keyed/standings.h"

static uint64_t time_left(void *run, const struct standing *standing)
{
    return (uint64_t)run_expected_left_ms(run, standing->job, standing->running_id);
}

static const struct keying by_time_left = {.key = time_left, .weighs_cost = true};

const struct discipline queue_srtf = {
    .name = "srtf",
    .summary = "shortest remaining time first: a job suspends those expected to take longer",
    .ordering =
        &(const struct ordering){.key = same_key, .keying = &by_time_left, .reads_estimates = true},
    .admission = &admit_all,
    .backfill = &backfill_in_turn,
    .preemption = &preempt_by_key,
};
