/* The cheapest nodes to add, and what a planner needs beside that answer. */
#pragma once

#include "study/plan/search/trials.h"

enum { MAX_ALTERNATIVES = 4, MAX_CURVE_POINTS = 12, MAX_BLAMED = 50 };

enum job_result {
    JOB_RESULT_NEVER_FITS,
    JOB_RESULT_NEVER_STARTS,
    JOB_RESULT_WAITS,
    JOB_RESULT_STARTS
};

enum job_result job_result_of(const struct outcome *outcome);

/* The jobs that never start, or if there are none, those that wait. */
struct blame {
    size_t count; /* the first MAX_BLAMED are listed, in order of result */
    struct cluster cluster;
    struct plan_run run; /* that they come from */
    struct outcome jobs[MAX_BLAMED];
};

/* It must not be moved. Every trial here has been simulated in full. */
struct purchase {
    struct bound bound;
    struct trials trials;
    const struct trial *plan;       /* NULL if none was found */
    bool proved;                    /* that the plan is the cheapest, or that there is none */
    const struct trial *today;      /* nothing added */
    const struct trial *oversupply; /* without a plan: the run that `blame` comes from */
    struct blame blame;

    const struct trial *one_fewer[MAX_OFFERS]; /* by offer; NULL for those not in the plan */
    const struct trial *alternatives[MAX_ALTERNATIVES]; /* other mixes that meet the targets */
    size_t alternative_count;
    const struct trial *curve[MAX_CURVE_POINTS]; /* the plan's mix, scaled; the cheapest first */
    size_t curve_count;
};

/* Release the purchase even after a failure. */
bool purchase_find(const struct plan_problem *problem, const struct offers *offers,
                   struct purchase *purchase, struct error *err);
void purchase_release(struct purchase *purchase);
