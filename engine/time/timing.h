/* What a cluster keeps for a policy that sees time. */
#pragma once

#include "cluster/cluster.h"

/* One run's clock and policy, which the clusters of its what-ifs share. */
struct run_clock {
    struct ps_job job;
    struct stay stay; /* of that job, were it to start now */
    void *state;
    const struct ps_cluster *cluster;
    bool begun, failed;
    struct ps_error failure;
};

struct tenancy {
    struct ps_tenant *items;
    uint32_t count, capacity;
};

struct timing {
    struct run_clock own, *line;
    struct ps_moment moment; /* of the decision that is being made */
    struct tenancy *tenants; /* by ordinal */
    void *policy_index;      /* what a built-in policy's `attach` keeps of this cluster */

    /* For `decide`: the offers, and the options and picks that they point into. */
    struct ps_offer *offers;
    struct ps_option *options;
    uint32_t *picks;
    uint32_t offer_capacity, option_capacity, pick_capacity;
};

/* ---- timeline.c ---- */

void ps_timing_start(struct ps_cluster *cluster);
void ps_timing_finish(struct ps_cluster *cluster);

/* Begins the policy's run if need be, and sets the cluster's moment. False if the policy failed. */
bool ps_policy_ready(struct ps_cluster *cluster);

/* ---- tenants.c ---- */

/* Lists (sign 1) or strikes (sign -1) the holds from `first` up to `end`. */
void ps_note_tenants(struct ps_cluster *cluster, const struct ps_booking *booking, uint32_t first,
                     uint32_t end, int sign);

static inline void note_tenants(struct ps_cluster *cluster, const struct ps_booking *booking,
                                uint32_t first, uint32_t end, int sign)
{
    if (cluster->timing)
        ps_note_tenants(cluster, booking, first, end, sign);
}

void ps_set_stay(struct ps_cluster *cluster, struct ps_booking *booking, struct stay stay);

/* ---- decide.c ---- */

enum ps_status ps_choose_in_time(struct ps_cluster *cluster, const struct ps_request *request,
                                 uint32_t *ordinal);

/* Has the policy set the picks of the cluster's offer. False if it failed. */
bool ps_pick_in_time(struct ps_cluster *cluster);
