/* What one cluster has free for the workload now. It follows from the nodes' present state alone,
 * so what-ifs leave no trace in it, and both searches see the same. */
#pragma once

#include "policy/lifetime/wants.h"

struct lt_supply {
    int64_t class_nodes[LT_MOST]; /* the open nodes where it fits */
    int64_t set_idle[LT_MOST];    /* shares: idle devices that have CPU beside them */
    int64_t set_free[LT_MOST];    /* shares: all that is free */
    int64_t all_free;
};

/* Puts the census in front of the new cluster's search. From then on a decision among all its nodes
 * scores a shortlist. */
void ps_lt_census_start(struct ps_cluster *cluster, const struct lt_wants *wants);

/* Of the nodes that the present decision may use. */
const struct lt_supply *ps_lt_census_supply(const struct ps_cluster *cluster);
