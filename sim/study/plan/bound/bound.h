/* What any purchase that meets the targets must cost, under any policy. docs/commands/plan.md gives
 * the arguments. */
#pragma once

#include "study/plan/offers.h"
#include "study/plan/problem.h"

enum { MAX_CUTS = 32 };

enum bound_method {
    BOUND_NONE,
    BOUND_LARGEST_JOB,
    BOUND_CONFIGURATION,
    BOUND_WORK,
    BOUND_TRAFFIC,
    BOUND_DOMAIN
};

/* A valid inequality. A node's worth is the most that it can hold at the LP's dual prices, and a
 * purchase can meet the targets only if the worth of its units adds up to `need`. */
struct cut {
    double need;
    double worth[MAX_OFFERS];
    double cost; /* the least at which it does, with fractions of nodes allowed */
};

struct bound {
    double cost; /* in millionths; HUGE_VAL if the supply cannot meet the targets */
    enum bound_method method;
    struct cut cuts[MAX_CUTS];
    size_t cut_count;

    /* Not bounds, only places for a search to begin. */
    struct node_counts relaxed; /* the LP's own mix, rounded up */
    struct node_counts
        ample; /* of each offer alone, about enough for all that it fits at the peak */
    struct node_counts by_shape; /* each shape of the peak on the offer that holds it for least */
    /* What the peak's shapes would then cost, shared among the offers that do nearly as well. */
    double promise[MAX_OFFERS];
};

/* The settings' mode must not be MODE_AUTOMATIC. */
bool bound_find(const struct plan_problem *problem, const struct offers *offers,
                struct bound *bound, struct error *err);

/* Sets the cost of a cut that has its need and worth. True if it raises the bound. */
bool bound_add_cut(struct bound *bound, const struct offers *offers, struct cut *cut,
                   enum bound_method method);

bool bound_allows(const struct bound *bound, const struct offers *offers,
                  const struct node_counts *counts);
