/* When generated jobs arrive. Gaps are drawn on an even clock, which a cycle then bends. */
#pragma once

#include "base/base.h"
#include "base/random.h"

/* Deals the numbers below `count` in random order, and all of them before any comes again. */
struct deck {
    uint32_t *cards;
    uint32_t count, dealt;
};

void deck_init(struct deck *deck, uint32_t count);
uint32_t deck_deal(struct deck *deck, struct random *random);
void deck_release(struct deck *deck);

/* A rate that repeats, constant within each bin. No bins: the rate is even. */
struct cycle {
    double *even_ms; /* the even clock at the start of each bin, and at the end of the last */
    size_t bins;
    double bin_ms;
};

/* `rates` are relative, and at least one is above 0. */
void cycle_init(struct cycle *cycle, const double *rates, size_t bins, double bin_ms);
double cycle_to_even(const struct cycle *cycle, double time_ms);

enum arrival_pattern {
    ARRIVE_POISSON,
    ARRIVE_BURSTY,
    ARRIVE_EVENLY,
    ARRIVE_AT_ONCE,
    ARRIVE_AS_RECORDED
};

struct arrival_distribution {
    enum arrival_pattern pattern;
    double mean_gap_ms;
    double burst_size, burst_gap_ms; /* both are means */
    double *gaps_ms;                 /* as recorded, on the even clock */
    size_t gap_count;
    double scale; /* on the rate */
    struct cycle cycle;
};

void arrival_distribution_release(struct arrival_distribution *distribution);

struct arrival_clock {
    const struct arrival_distribution *distribution;
    struct random random;
    double even_ms;
    struct deck blocks; /* of recorded gaps */
    size_t block_length, gap, block_end;
};

void arrival_clock_init(struct arrival_clock *clock,
                        const struct arrival_distribution *distribution, uint64_t seed);
double
arrival_clock_next(struct arrival_clock *clock); /* in milliseconds; never earlier than the last */
void arrival_clock_release(struct arrival_clock *clock);
