/* Sets of nodes as bitmaps, in which Slurm's passes do most of their work. */
#pragma once

#include "base/base.h"
#include "base/containers/bitmap.h"

#define NO_NODE BITMAP_END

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
