/* What one request does to a device in each state, for the bound on least-waste's score. */
#pragma once

#include "policy/least_waste/score.h"

/* A device's key is its state. An idle one's is from STATES up, by the idle devices of its node.
 * Low bits follow for the part of a cell that is free too, which decides the state after a share.
 */
enum { STATES = LW_MAX_STATES - 1, MOST_IDLE = 64, CELL_PART_BITS = 4 };

static inline uint32_t state_at(const struct point *point)
{
    return (uint32_t)point->at[AXIS_KEY] >> CELL_PART_BITS;
}

#define BEYOND (10 * PLENTY) /* more than any sum */

/* What placing the request does to a node's sums, over some states of the device. If none has
 * room, the least usable is above the most. */
struct change_range {
    struct lw_value least;
    double most_usable;
};

/* The ranges of aligned runs of states, laid out as a binary heap: a state's own is at STATES more
 * than it. Those of idle devices follow in the same way. It is the memo of a pool_query. */
struct change_ranges {
    const struct lw_kind *kind;
    const struct ps_profile *profile; /* under MIG, the request's; else NULL */
    uint32_t idle_states;             /* a power of two */
    struct change_range partial[2 * STATES], idle[2 * MOST_IDLE];
};

/* These two are for ps_bounds. */
int32_t lw_device_key(const void *state, const struct ps_node *node, uint32_t device,
                      const struct point *point);
bool lw_list_changes(const void *state, struct pool_query *query);

struct change_range lw_change_over(const struct pool_query *query, const struct point *low,
                                   const struct point *high);
struct change_range lw_change_at_start(const struct pool_query *query, uint32_t key, int start);
