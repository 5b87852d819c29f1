/* How many jobs had a wait, a turnaround or a bounded slowdown of each size. Every run counts at
 * the same steps, so that the CDFs of seeds can be averaged, and each is exact at those steps. */
#pragma once

#include "base/base.h"

/* A job counts as at least this long in its bounded slowdown, as is usual in the literature. */
enum { SLOWDOWN_BOUND_MS = 10000 };

enum histogram_kind { OF_WAIT, OF_TURNAROUND, OF_SLOWDOWN, DISTRIBUTIONS };

enum { STEPS_PER_DECADE = 24, DISTRIBUTION_STEPS = 2 + 17 * STEPS_PER_DECADE };

struct histogram {
    uint32_t jobs[DISTRIBUTION_STEPS]; /* above the step before, and at most at this one */
};

/* The value is in thousandths: of a second, or of a slowdown of 1. */
void distribution_add(struct histogram *distribution, int64_t thousandths);

/* In seconds, or as a slowdown: 0, 0.01, 0.011, ... 1, 1.1, ... 60, 66, ... */
double distribution_step(size_t step);
