/* Least attained service in levels, as in Tiresias: a job is demoted each time that the GPU time it
 * has had passes a threshold. */
#include "replay/queues/keyed/standings.h"

enum { FIRST_THRESHOLD_MS = 60 * 1000, DEFAULT_THRESHOLDS = 10 };

/* INFINITY for the last level. The default ones rise fourfold, to half a year on one GPU. */
static double threshold_ms(const struct run *run, size_t level)
{
    const struct las_thresholds *given = &run_settings(run)->las_thresholds;
    if (level == (given->count ? given->count : DEFAULT_THRESHOLDS))
        return INFINITY;
    return (double)(given->count ? given->ms[level] : (int64_t)FIRST_THRESHOLD_MS << 2 * level);
}

static uint64_t level_of(void *run, const struct standing *standing)
{
    size_t level = 0;
    while (standing->attained_ms >= threshold_ms(run, level))
        level++;
    return level;
}

static double next_threshold_ms(void *run, const struct standing *standing)
{
    return threshold_ms(run, level_of(run, standing));
}

static void *create(struct run *run, const struct standings *standings UNUSED,
                    int64_t *round_ms UNUSED)
{
    if (run_view(run)->arrivals.in_place_count)
        notices_add(&run_result(run)->notices, "NoServiceYet",
                    "las takes the jobs that were already running to have had no GPU time, so at "
                    "first it suspends them less readily than it would");
    return run;
}

static const struct keying by_level = {
    .create = create, .key = level_of, .rises_at = next_threshold_ms};

const struct discipline queue_las = {
    .name = "las",
    .summary = "least attained service: a job suspends those that have had more GPU time; "
               "las:1h:10h sets its thresholds",
    .ordering = &(const struct ordering){.key = same_key, .keying = &by_level},
    .admission = &admit_all,
    .backfill = &backfill_in_turn,
    .preemption = &preempt_by_key,
};
