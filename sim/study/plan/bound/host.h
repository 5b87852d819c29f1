/* What one node of a type can hold, over-estimated: every real filling of the node obeys these
 * rules, though not everything that obeys them is a real filling. */
#pragma once

#include "study/plan/bound/demand.h"

enum { MAX_HOST_LIMITS = 24 };

struct host {
    double price;  /* 0 for a node that is already there */
    double supply; /* nodes; HUGE_VAL if there is no limit */
    size_t shape_count;
    const struct ps_request *shapes;
    double *most; /* of each shape alone; 0 if it does not fit */
    bool *loose;  /* the shape takes no measurable part of a device */

    /* For each limit, a weight on each shape; the members' weights add up to at most 1. */
    double *limits[MAX_HOST_LIMITS];
    size_t limit_count;

    struct host_devices *groups;
    size_t group_count;
};

struct host_source {
    const struct ps_fleet *fleet;
    const struct ps_cluster *empty;
    const struct workload *workload;
    const struct plan_demand *demand;
    bool plain; /* leave out the limits that only sharpen others */
};

void host_init(struct host *host, const struct host_source *source, uint32_t node);
void host_release(struct host *host);

/* The filling of the node's devices with the greatest profit, which is returned. Loose shapes and
 * the limits play no part. `members` gets its count of each shape, and may be fractional. */
double host_best_filling(const struct host *host, const double *profits, double *members);
