/* What a run has shown so far of how long its jobs stay. */
#pragma once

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

void lt_durations_init(struct lt_durations *durations);
void lt_durations_note(struct lt_durations *durations, const struct lt_wants *wants, uint32_t size,
                       int64_t duration_ms, int64_t now_ms);
