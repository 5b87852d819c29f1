/* What a device of each kind is worth in each of its states. */
#pragma once

#include "policy/least_waste/demand.h"

/* Nodes with this many idle devices or more are not told apart by which jobs they can take. */
#define LW_MAX_IDLE 16

/* Devices add up in these. */
struct lw_value {
    double usable; /* GPUs */
    double mean[LW_RESOURCES];
    double variance[LW_RESOURCES];
};

struct lw_kind {
    double worth; /* the demand that one GPU of this kind serves, relative to the fleet's mean */
    /* Where compute is a budget too, the memory that partial jobs take beside a millionth of it, in
     * GPUs; else 0. */
    double memory_per_compute;
    unsigned cells;
    const struct ps_profile *profiles; /* if the states are masks of free MIG slices; else NULL */
    struct lw_value states[LW_MAX_STATES]; /* the idle state has no host need here */
    /* The host need of an idle device, by how many its node has: that limits the jobs to come. */
    struct lw_value idle[LW_MAX_IDLE + 1];
};

/* One for each kind of the fleet, for free(). Expected waste counts `waste_weight` times. */
struct lw_kind *lw_kinds_new(const struct lw_demand *demand, double waste_weight);
