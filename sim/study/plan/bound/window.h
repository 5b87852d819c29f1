/* A lower bound on the time-weighted demand of the running jobs, if they start by a deadline. The
 * jobs of every instant fit the cluster, so any weighted mean of them does too. */
#pragma once

#include "study/plan/bound/demand.h"

enum { MAX_WINDOW_STEPS = 2048 };

/* All jobs but `excused` of them start within `wait_ms`, or with TIME_ENDLESS just start. */
struct deadline {
    int64_t wait_ms;
    size_t excused;
};

/* Equal steps of time, each with its part in the mean. */
struct window {
    struct deadline deadline;
    int64_t from_ms;
    double step_ms;
    size_t steps;
    double before[MAX_WINDOW_STEPS + 1]; /* the part of all earlier steps: from 0 up to 1 */
};

/* `weights` has one for each shape. `mean` is optional, and gets the members of each shape that
 * make up the result. */
double window_weight(const struct plan_demand *demand, const struct window *window,
                     const double *weights, double *mean);

/* Looks for the window of the greatest weight. Any window gives a valid bound. */
void window_find(struct window *window, const struct plan_demand *demand, struct deadline deadline,
                 const double *weights);
