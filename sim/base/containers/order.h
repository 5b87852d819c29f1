/* Sorting and selecting by radix: linear time, whatever the values. */
#pragma once

#include <stddef.h>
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
