/* Sorting and selecting by radix: linear time, whatever the values. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

/* The indices of `keys` in rising order, equal keys by index; NULL if that is 0, 1, 2, ...
 * It overwrites the keys. The caller frees the result. */
uint32_t *sorted_order(int64_t *keys, size_t count);

/* Percentiles are by nearest rank. All but the count are NaN if there are no values. */
struct spread {
    size_t count;
    double mean, p50, p95, p99, max;
};

/* Of `count` values, none negative, and `zeros` more that are 0. It reorders the values. */
struct spread spread_of(int64_t *values, size_t count, size_t zeros);

/* Values that are not negative, in four bytes each where they fit. A zeroed list is empty. */
struct packed_values {
    uint32_t *small;
    int64_t *large;
    size_t small_count, small_capacity, large_count, large_capacity;
    double sum;
};

static inline void packed_values_add(struct packed_values *values, int64_t value)
{
    values->sum += (double)value;
    if (value <= UINT32_MAX)
        APPEND(values->small, values->small_count, values->small_capacity, (uint32_t)value);
    else
        APPEND(values->large, values->large_count, values->large_capacity, value);
}

/* By nearest rank; NaN if there are no values. It reorders them. */
double packed_values_percentile(struct packed_values *values, size_t percent);
void packed_values_release(struct packed_values *values);
