/* Sets of nodes as bitmaps, in which Slurm's passes do most of their work. */
#pragma once

#include "base/base.h"

#define NO_NODE UINT32_MAX

/* There is always a bit past the last node, so a run of set bits ends inside the bitmap. */
static inline uint32_t bitmap_words(uint32_t nodes)
{
    return nodes / 64 + 1;
}

static inline bool bitmap_has(const uint64_t *bitmap, uint32_t node)
{
    return bitmap[node / 64] >> node % 64 & 1;
}

static inline void bitmap_put(uint64_t *bitmap, uint32_t node, bool member)
{
    bitmap[node / 64] = (bitmap[node / 64] & ~(UINT64_C(1) << node % 64)) | (uint64_t)member
                                                                                << node % 64;
}

/* The first member from `from` on, or NO_NODE. */
static inline uint32_t bitmap_next(const uint64_t *bitmap, uint32_t words, uint32_t from)
{
    uint32_t word = from / 64;
    uint64_t bits = bitmap[word] & UINT64_MAX << from % 64;
    while (!bits && ++word < words)
        bits = bitmap[word];
    return bits ? word * 64 + (uint32_t)__builtin_ctzll(bits) : NO_NODE;
}

/* The first node after `first` that is not a member, or is in `edges`. */
static inline uint32_t bitmap_run_end(const uint64_t *bitmap, const uint64_t *edges, uint32_t first)
{
    uint32_t word = (first + 1) / 64;
    uint64_t bits = (edges[word] | ~bitmap[word]) & UINT64_MAX << (first + 1) % 64;
    while (!bits) {
        word++;
        bits = edges[word] | ~bitmap[word];
    }
    return word * 64 + (uint32_t)__builtin_ctzll(bits);
}
