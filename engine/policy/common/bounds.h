/* What a built-in policy tells the branch and bound search about its scores. Each node is a point,
 * or one for each of its devices, and the policy bounds the scores over any box of such points. */
#pragma once

#include "fleet/fleet.h"

enum state_axis {
    AXIS_FREE, /* the free share of the device; for a whole node, the most that one can give */
    AXIS_IDLE, /* the node's idle devices */
    AXIS_CPU,  /* free, like the memory */
    AXIS_MEMORY,
    AXIS_ORDINAL,
    AXIS_KEY, /* of the node under the policy's ranking, or of the device */
    AXIS_OWN, /* the first of those that the policy defines */
    AXES = 12
};

/* The policy's own axes are taken to span this many bits. */
enum { OWN_AXIS_BITS = 20 };

/* The weight of an axis that follows from the others. */
enum { NEVER_SPLIT = -40 };

struct point {
    int32_t at[AXES];
};

/* The least and the most on each axis. */
struct box {
    struct point low, high;
};

/* A request, as it bears on one pool. */
struct pool_query {
    const struct ps_fleet *fleet;
    const struct ps_request *request;
    uint32_t pool;
    int64_t most_share; /* that it could block on a node, over all its devices */

    /* These are not set for a ranking's ceiling. */
    uint32_t picks;      /* as in an offer */
    int32_t least_share; /* of each device that it would take */
    void *memo;          /* room for what ps_bounds.begin works out */
};

struct ps_bounds {
    /* A node has a point for each different free share of its devices, rather than one in all. */
    bool by_device;

    /* Optional. Sets the policy's own axes. */
    void (*locate)(const void *state, const struct ps_node *node, struct point *point);

    /* Optional, by device and with no ranking. Devices with different keys get different points. */
    int32_t (*device_key)(const void *state, const struct ps_node *node, uint32_t device,
                          const struct point *point);

    /* Optional, before the search of a pool. False if the policy has no useful bound there. */
    bool (*begin)(const void *state, struct pool_query *query);
    size_t memo_size;

    /* No node that fits scores more, if its point is from `low` to `high`. By device, that is the
     * point of the fullest device that it would give, or any if it gives none. The search is exact
     * however loose this is, but it skips the nodes that tie only where it is exact. */
    int32_t (*bound)(const void *state, const struct pool_query *query, const struct point *low,
                     const struct point *high);

    /* How much each axis matters: one more, and boxes are half as wide on it. */
    int8_t weights[AXES];

    /* Optional. Sets the weights that depend on the fleet or the workload. */
    void (*weigh)(const void *state, const struct ps_fleet *fleet, int8_t *weights);
};
