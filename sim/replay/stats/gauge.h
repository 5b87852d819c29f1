/* A level and its integral over time. Each change counts from its own time on, so the integral is
 * the level times the time, less the sum of the changes times theirs. Times are milliseconds since
 * the first arrival, which keeps those terms small. */
#pragma once

#include "base/base.h"

/* A zeroed gauge has always stood at 0. */
struct gauge {
    int64_t level;
    double moment;
    double window; /* the area within the window of the means, once that has closed */
};

static inline double gauge_area(const struct gauge *gauge, double elapsed_ms)
{
    return (double)gauge->level * elapsed_ms - gauge->moment;
}

static inline void gauge_add(struct gauge *gauge, double elapsed_ms, int64_t change)
{
    gauge->level += change;
    gauge->moment += (double)change * elapsed_ms;
}

enum window_edge { WINDOW_OPENS = -1, WINDOW_CLOSES = 1 };

static inline void gauge_mark(struct gauge *gauge, double elapsed_ms, enum window_edge edge)
{
    gauge->window += (int)edge * gauge_area(gauge, elapsed_ms);
}
