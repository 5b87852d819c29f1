/* A SIMD filter for the fast search. An entry holds upper bounds on a node's free resources, so a
 * node that the filter drops cannot fit. */
#pragma once

#include "util/support.h"

enum { FILTER_BATCH = 256, FILTER_OVERREAD = 7, PEAK_GRAIN = 128 };

struct room_entry {
    /* The largest share that one device can give; from PS_GPU up, one less than PS_GPU plus the
     * number of idle devices. -1: the entry is dead. */
    int32_t largest_free;
    int32_t cpu_milli;
    int32_t memory_mib;
    int32_t order; /* the item that it stands for, inverted, so that here too more is better */
};

#define ANY_ORDER INT32_MIN

static inline int32_t item_order(uint32_t item)
{
    return -1 - (int32_t)item;
}

static inline uint32_t entry_item(const struct room_entry *entry)
{
    return (uint32_t)(-1 - entry->order);
}

static inline struct room_entry best_of(struct room_entry a, struct room_entry b)
{
    return (struct room_entry){.largest_free = MAX(a.largest_free, b.largest_free),
                               .cpu_milli = MAX(a.cpu_milli, b.cpu_milli),
                               .memory_mib = MAX(a.memory_mib, b.memory_mib),
                               .order = MAX(a.order, b.order)};
}

/* The loops that have a version for each instruction set. */
struct vectors {
    /* Writes the index of each entry that has at least `need` of all four, in order, and returns
     * how many. `count` is at most FILTER_BATCH, and `kept` has room for FILTER_BATCH. It may read,
     * and ignore, up to FILTER_OVERREAD entries past the last. */
    uint32_t (*filter)(const struct room_entry *entries, uint32_t count,
                       const struct room_entry *need, uint32_t *kept);

    /* The most of each number, over at least one entry. */
    struct room_entry (*summarise)(const struct room_entry *entries, uint32_t count);

    /* The index of the first of the highest marks. `count` is 1 to 255 times PEAK_GRAIN. */
    uint32_t (*peak)(const uint8_t *marks, uint32_t count);
};

enum vector_set { VECTORS_PORTABLE, VECTORS_AVX2 };

const struct vectors *ps_vectors(enum vector_set set); /* NULL if this processor cannot run it */
const struct vectors *ps_fastest_vectors(void);
