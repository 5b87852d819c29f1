/* A node over one job's stay, as its tenants leave and if no others come. */
#pragma once

#include "node/node.h"
#include "policy/lifetime/terms.h"

struct lt_future {
    /* By device: how long its last tenant stays, and the first step in which it is idle. */
    double busy_ms[PS_MAX_NODE_DEVICES];
    uint8_t idle_from[PS_MAX_NODE_DEVICES];

    /* The price of the room that the job denies to others: through its CPU and memory, and through
     * its devices, by the step from which they would have been idle. */
    double host_cost, device_cost[LT_STEPS + 1];

    /* The node late in the job's stay, if anyone has left by then. */
    bool changes;
    struct node later;
    struct device devices[PS_MAX_NODE_DEVICES];
    int32_t device_free[PS_MAX_NODE_DEVICES];
};

void ps_lt_future_of(struct lt_future *future, const struct lt_wants *wants,
                     const struct lt_terms *terms, const struct ps_moment *moment,
                     const struct ps_offer *offer);
