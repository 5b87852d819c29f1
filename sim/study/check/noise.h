/* A limit over several seeds. It is missed only if the whole confidence interval is past it. */
#pragma once

#include "study/check/baseline.h"
#include "study/target.h"

/* The chance that noise puts some limit's true figure outside its interval, over all limits. */
#define FALSE_ALARMS 0.05

enum { MOST_SEEDS_ADVISED = 1000000 };

/* Which seeds of two results are compared. */
struct seed_pairing {
    bool paired;   /* seed by seed; else as two independent samples */
    size_t common; /* seeds that both have */
};

struct seed_pairing pair_seeds(const struct baseline *before, const struct baseline *after);

struct limit {
    struct target target;
    enum metric_unit unit;
    double before, after, bound; /* means over the seeds that count; NaN for null */
    enum target_verdict verdict;

    size_t seeds;          /* of the run, that count */
    size_t left_out, lost; /* have no figure, as in the baseline; or although it had one */
    size_t freedom;        /* degrees of it; with none, there is no interval */
    double deviation;      /* of one seed's distance from the limit */
    double standard_error; /* of the mean distance */
    bool unchanged;        /* every seed has the baseline's figure */

    double margin;       /* half the interval around `after`; NaN if there is none */
    bool certain;        /* the interval lies on one side of the limit */
    double seeds_needed; /* to narrow the margin to the limit's size, if it is wider; else 0 */
};

/* Fills in the figures from the target, and then the verdict at this chance of a false alarm. */
void limit_measure(struct limit *limit, const struct baseline *before,
                   const struct baseline *after);
void limit_judge(struct limit *limit, double false_alarms);

/* How far a relative limit lets the figure move; for an absolute one, how far the figure is from
 * it.
 */
double limit_size(const struct limit *limit);

/* As a later check would judge it, after a change that does no harm but shares no luck. */
struct limit limit_foreseen(const struct target *target, const struct baseline *baseline);
