#include "base/containers/order.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

enum { SORT_BITS = 11, SORT_DIGITS = 1 << SORT_BITS, SELECT_DIGITS = 256 };

struct radix_column {
    int64_t *keys;
    uint32_t *ids;
};

static void sort_by_digit(struct radix_column from, struct radix_column to, size_t count, int shift)
{
    uint32_t starts[SORT_DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from.keys[i] >> shift) % SORT_DIGITS + 1]++;
    for (size_t digit = 1; digit < SORT_DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++) {
        uint32_t at = starts[(from.keys[i] >> shift) % SORT_DIGITS]++;
        to.keys[at] = from.keys[i];
        to.ids[at] = from.ids[i];
    }
}

uint32_t *sorted_order(int64_t *keys, size_t count)
{
    bool sorted = true;
    int64_t least = count ? keys[0] : 0, most = least;
    for (size_t i = 1; i < count; i++) {
        sorted &= keys[i - 1] <= keys[i];
        least = MIN(keys[i], least);
        most = MAX(keys[i], most);
    }
    if (sorted)
        return NULL;

    FREED int64_t *spare_keys = allocate(count, sizeof *keys);
    struct radix_column from = {keys, allocate(count, sizeof *from.ids)};
    struct radix_column to = {spare_keys, allocate(count, sizeof *to.ids)};
    for (size_t i = 0; i < count; i++) {
        keys[i] -= least;
        from.ids[i] = (uint32_t)i;
    }
    for (int shift = 0; shift < 64 && (most - least) >> shift; shift += SORT_BITS) {
        sort_by_digit(from, to, count, shift);
        struct radix_column filled = to;
        to = from;
        from = filled;
    }
    free(to.ids);
    return from.ids;
}

/* The value at `index` in rising order. Each round moves the values that share its next digit to
 * the front and goes on with those. */
static int64_t select_value(int64_t *values, size_t count, size_t index, int64_t most)
{
    int shift = 0;
    while (most >> shift >= SELECT_DIGITS)
        shift += 8;
    for (; shift >= 0 && count > 1; shift -= 8) {
        uint32_t counts[SELECT_DIGITS] = {0};
        for (size_t i = 0; i < count; i++)
            counts[(values[i] >> shift) & (SELECT_DIGITS - 1)]++;
        int64_t digit = 0;
        for (; index >= counts[digit]; digit++)
            index -= counts[digit];
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            int64_t value = values[i];
            if (((value >> shift) & (SELECT_DIGITS - 1)) == digit) {
                values[i] = values[kept];
                values[kept++] = value;
            }
        }
        count = kept;
    }
    return values[0];
}

/* The same without moving any: each round counts the next digit of those that begin as it does. */
static uint32_t select_small(const uint32_t *values, size_t count, size_t index)
{
    uint64_t least = 0;
    for (int shift = 2 * SORT_BITS; shift >= 0; shift -= SORT_BITS) {
        uint32_t counts[SORT_DIGITS] = {0};
        for (size_t i = 0; i < count; i++) {
            uint64_t digit = (values[i] - least) >> shift;
            if (digit < SORT_DIGITS)
                counts[digit]++;
        }
        uint64_t digit = 0;
        for (; index >= counts[digit]; digit++)
            index -= counts[digit];
        least += digit << shift;
    }
    return (uint32_t)least;
}

static size_t nearest_rank(size_t percent, size_t count)
{
    return (percent * count + 99) / 100;
}

double packed_values_percentile(struct packed_values *values, size_t percent)
{
    size_t small = values->small_count, rank = nearest_rank(percent, small + values->large_count);
    if (!rank)
        return NAN;
    if (rank <= small)
        return select_small(values->small, small, rank - 1);
    return (double)select_value(values->large, values->large_count, rank - small - 1, INT64_MAX);
}

void packed_values_release(struct packed_values *values)
{
    FREE_ALL(values->small, values->large);
    *values = (struct packed_values){0};
}

struct spread spread_of(int64_t *values, size_t count, size_t zeros)
{
    size_t all = count + zeros;
    if (!all)
        return (struct spread){.mean = NAN, .p50 = NAN, .p95 = NAN, .p99 = NAN, .max = NAN};
    double sum = 0;
    int64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (double)values[i];
        most = MAX(values[i], most);
    }
    static const size_t percents[] = {50, 95, 99};
    double at[COUNT_OF(percents)] = {0};
    for (size_t i = 0; i < COUNT_OF(percents); i++) {
        size_t rank = nearest_rank(percents[i], all);
        if (rank > zeros)
            at[i] = (double)select_value(values, count, rank - zeros - 1, most);
    }
    return (struct spread){.count = all,
                           .mean = sum / (double)all,
                           .p50 = at[0],
                           .p95 = at[1],
                           .p99 = at[2],
                           .max = (double)most};
}
