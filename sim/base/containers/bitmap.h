/* Sets of small numbers as bitmaps. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

#define BITMAP_END UINT32_MAX

/* There is always a bit past the last number, so a run of set bits ends inside the bitmap. */
static inline uint32_t bitmap_words(uint32_t count)
{
    return count / 64 + 1;
}

/* An empty set of the numbers below `count`, for the caller to free. */
static inline uint64_t *bitmap_new(uint32_t count)
{
    return allocate(bitmap_words(count), sizeof(uint64_t));
}

static inline bool bitmap_has(const uint64_t *bitmap, uint32_t id)
{
    return bitmap[id / 64] >> id % 64 & 1;
}

static inline void bitmap_put(uint64_t *bitmap, uint32_t id, bool member)
{
    bitmap[id / 64] = (bitmap[id / 64] & ~(UINT64_C(1) << id % 64)) | (uint64_t)member << id % 64;
}

/* The first member from `from` on, or BITMAP_END. */
static inline uint32_t bitmap_next(const uint64_t *bitmap, uint32_t words, uint32_t from)
{
    uint32_t word = from / 64;
    uint64_t bits = bitmap[word] & UINT64_MAX << from % 64;
    while (!bits && ++word < words)
        bits = bitmap[word];
    return bits ? word * 64 + (uint32_t)__builtin_ctzll(bits) : BITMAP_END;
}

/* A loop over the members from `first` to below `end`, which sees changes ahead of it. */
#define EACH_MEMBER(id, bitmap, first, end)                                                        \
    for (uint32_t id = (first); ((id) = bitmap_next(bitmap, bitmap_words(end), id)) < (end); (id)++)
