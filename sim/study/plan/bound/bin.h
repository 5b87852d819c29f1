/* A type of node as a bin of the configuration LP. Its rules are a relaxation: every real filling
 * of the node obeys them, though not all that obeys them is a real filling. */
#pragma once

#include "study/plan/bound/demand.h"

enum { MAX_HOST_LIMITS = 24 };

struct bin {
    double price;  /* 0 for a node that is already there */
    double supply; /* nodes; HUGE_VAL if there is no limit */
    size_t shape_count;
    const struct ps_request *shapes;
    double *most;     /* of each shape alone; 0 if it does not fit */
    bool *deviceless; /* the shape takes no measurable part of a device */

    /* For each limit, a weight on each shape; the members' weights add up to at most 1. */
    double *limits[MAX_HOST_LIMITS];
    size_t limit_count;

    struct bin_devices *groups;
    size_t group_count;
};

struct bin_source {
    const struct ps_fleet *fleet;
    const struct ps_cluster *empty;
    const struct cluster *cluster;
    const struct workload *workload;
    const struct plan_demand *demand;
    bool plain; /* leave out the limits that only sharpen others */
};

void bin_init(struct bin *bin, const struct bin_source *source, uint32_t node);
void bin_release(struct bin *bin);

/* The filling of the node's devices with the greatest profit, which is returned. Shapes that take
 * no device, and the limits, play no part. `members` gets its count of each shape, and may be
 * fractional. */
double bin_best_filling(const struct bin *bin, const double *profits, double *members);

/* The configuration LP, by column generation: the cheapest fillings of nodes that hold a demand.
 *
 * Only its prices are used, never its objective. Whatever the solver did, no node of a bin can
 * hold more at those prices than the bin's worth, so a bound drawn from them is valid. The caller
 * provides the arrays. */
struct lp_prices {
    double *shapes; /* never negative */
    double *worth;  /* of each bin */
    double *nodes;  /* of each bin, in the LP's own solution: a hint */
};

/* `mean` holds the members of each shape. There is at least one bin and one shape. */
void configuration_lp(const struct bin *bins, size_t bin_count, const double *mean,
                      const struct lp_prices *prices);
