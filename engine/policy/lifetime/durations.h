/* What a run has shown so far of how long its jobs stay. */
#pragma once

#include "cluster/cluster.h"
#include "policy/lifetime/wants.h"

struct lt_durations {
    double total_ms[LT_SIZES], count[LT_SIZES];
    double weight, weighted_log;

    /* The geometric mean duration of the jobs that are running at a typical moment: the unit of
     * time. 0 until a job is known to end. */
    double typical_ms;
    /* What turns each size's part of the GPUs asked for into its part of the GPU time. */
    double stay[LT_SIZES];
};

struct lt_correlation {
    double count, mean_x, mean_y;
    double xx, xy, yy; /* sums of products of the deviations from the means */
};

struct lt_history {
    struct lt_durations estimated;  /* of the jobs that have started */
    struct lt_durations observed;   /* of those that have finished */
    struct lt_correlation accuracy; /* of their estimates, x, with their durations, y */
};

static inline bool lt_is_finite(int64_t ms)
{
    return ms != PS_UNKNOWN_MS && ms != PS_ENDLESS_MS;
}

void ps_lt_history_init(struct lt_history *history);
void ps_lt_history_started(struct lt_history *history, const struct lt_wants *wants, uint32_t size,
                           const struct ps_moment *moment);
void ps_lt_history_finished(struct lt_history *history, const struct lt_wants *wants, uint32_t size,
                            const struct stay *stay, int64_t now_ms);

/* Have estimates said so little of durations that the policy does better without them? */
bool ps_lt_estimates_mislead(const struct lt_history *history);
