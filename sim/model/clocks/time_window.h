/* A part of a trace, with the cluster at its start as the trace has it. */
#pragma once

#include "model/workload.h"

#define SKIPPED_OUTSIDE_WINDOW "outside_window"

/* On the workload's clock. A job that arrives at `to_ms` is outside. */
struct time_window {
    int64_t from_ms, to_ms; /* INT64_MIN and INT64_MAX leave an end open */
};

/* Keeps the jobs that arrive in the window, and ahead of them those that run or wait at its start,
 * unless `snapshot` has a job of that name. False, with nothing changed, if no job arrives or waits
 * in it. */
bool workload_cut(struct workload *workload, struct time_window window,
                  const struct workload *snapshot);
