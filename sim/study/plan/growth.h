/* Workloads made from the user's: grown, or with --load worked in. */
#pragma once

#include "study/plan/problem.h"

#define MAX_GROWTH 1000

/* The jobs of `from` as they arrive in a run with these settings' `load` or `gap_scale`, so that
 * other clusters meet the same demand. The inputs hold the same jobs, as a system books them.
 * Initialises `fixed`, which the caller releases. */
bool workload_at_load(struct workload *fixed, const struct workload *from,
                      const struct run_inputs *inputs, const struct settings *settings,
                      struct error *err);

/* A problem's cases at some growth. Cases that can share a workload do. */
struct grown_cases {
    struct plan_case *cases;
    struct workload *workloads;
    size_t workload_count;
};

/* Release them even after a failure. */
bool cases_grow(struct grown_cases *grown, const struct plan_problem *problem, double growth,
                struct error *err);
void cases_release(struct grown_cases *grown);

enum { MAX_HEADROOM_POINTS = 24 };

struct headroom {
    double holds_to;  /* the greatest growth found to meet the targets; NaN if 1 does not */
    double misses_at; /* the least found to miss them; NaN if none that was tried does */
    size_t count;
    struct growth_point {
        double growth;
        struct verdict verdict;
    } points[MAX_HEADROOM_POINTS]; /* in order of growth */
};

/* Steps up from the problem's own workload to the first miss of today's cluster, and narrows that
 * step to one part in a hundred. */
bool headroom_find(const struct plan_problem *problem, struct headroom *headroom,
                   struct error *err);
