/* Seeded streams for shuffles and samples (SplitMix64). A stream is keyed by seed and purpose,
 * never by thread or policy. Distributions come from GSL, seeded from such a stream. */
#pragma once

#include <stdint.h>

struct random {
    uint64_t state;
};

static inline uint64_t scramble(uint64_t x)
{
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

static inline uint64_t random_next(struct random *random)
{
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    return scramble(random->state);
}

static inline struct random random_stream(uint64_t seed, const char *purpose)
{
    struct random random = {.state = seed};
    for (; *purpose; purpose++)
        random.state = random_next(&random) ^ (unsigned char)*purpose;
    return random;
}

/* From 0 to bound - 1. */
static inline uint32_t random_below(struct random *random, uint32_t bound)
{
    uint64_t draw = random_next(random);
    return (uint32_t)(((draw >> 32) * bound + (((draw & UINT32_MAX) * bound) >> 32)) >> 32);
}

/* At least 0 and below 1. */
static inline double random_unit(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

static inline void random_shuffle(struct random *random, uint32_t *items, uint32_t count)
{
    for (uint32_t left = count; left > 1; left--) {
        uint32_t pick = random_below(random, left), item = items[pick];
        items[pick] = items[left - 1];
        items[left - 1] = item;
    }
}
