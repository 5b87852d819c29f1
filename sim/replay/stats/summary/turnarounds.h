/* The time from arrival to end, and the bounded slowdown, of the jobs that finished. */
#pragma once

#include "base/containers/order.h"
#include "model/metrics/distribution.h"

/* A zeroed one is ready. */
struct turnarounds {
    struct packed_values ms;
    double slowdown_sum;
};

/* `distributions` may be NULL. */
static inline void turnarounds_add(struct turnarounds *turnarounds, int64_t ms, int64_t duration_ms,
                                   struct histogram *distributions)
{
    double bounded_ms = (double)MAX(duration_ms, SLOWDOWN_BOUND_MS);
    double slowed_ms = MAX((double)ms, bounded_ms);
    packed_values_add(&turnarounds->ms, ms);
    turnarounds->slowdown_sum += slowed_ms / bounded_ms;
    if (distributions) {
        distribution_add(&distributions[OF_TURNAROUND], ms);
        distribution_add(&distributions[OF_SLOWDOWN], (int64_t)ceil(1000 * slowed_ms / bounded_ms));
    }
}
