/* What the scores of one decision have in common: the job's stay, and today's prices. */
#pragma once

#include "policy/lifetime/census.h"
#include "policy/lifetime/durations.h"

/* The job's stay is cut into steps of equal weight, which grow longer. */
#define LT_STEPS 16

/* The parts of the score that the policy's argument can leave out. */
enum lt_term { LT_LATER, LT_SHARING, LT_ROOM, LT_SCARCITY, LT_PACKING, LT_TERM_COUNT };

struct lt_terms {
    bool is_fill; /* nothing leaves, and only `set_prices` is set */
    bool ignores_estimates;
    double duration_ms, typical_ms;
    double step_ms[LT_STEPS]; /* from now to the middle of each step */
    double whole_stay;        /* in logarithmic time, as a device counts it */

    /* Weights, in GPUs. */
    double waste, later, overhang, slack, packing;
    double class_prices[LT_MOST]; /* of a node's room for one such job, throughout the stay */
    double set_prices[LT_MOST];   /* of one GPU */
};

/* `counts` is 0 for the term that is left out, and 1 for the others. */
void ps_lt_terms_set(struct lt_terms *terms, const double counts[LT_TERM_COUNT],
                     const struct lt_wants *wants, const struct lt_history *history,
                     const struct ps_moment *moment);

/* How much longer a tenant is taken to stay. */
double ps_lt_time_left_ms(const struct lt_terms *terms, const struct ps_tenant *tenant,
                          int64_t now_ms);

/* The cost of sharing a device whose last tenant stays for `busy_ms`. */
double ps_lt_sharing_cost(const struct lt_terms *terms, double busy_ms);
