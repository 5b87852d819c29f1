/* Nodes that go down, drain, return and join: as given, or by seeded failure and repair. */
#ifndef SIM_REPLAY_MODELS_NODE_LIFECYCLE_H
#define SIM_REPLAY_MODELS_NODE_LIFECYCLE_H

#include "base/heap.h"
#include "replay/stats/gauge.h"

#include <stdbool.h>

struct run;

struct node_lifecycle {
    struct node_status *nodes;   /* NULL if every node is up throughout */
    struct status_change *given; /* in order of time */
    size_t given_count, given_capacity, given_next;
    struct heap failures, repairs; /* keyed by the time since the first arrival */
    bool can_evict;
    uint64_t changes; /* nodes opened or closed */
    uint64_t faults;
    struct gauge nodes_down;
};

/* Also closes the nodes that are not open when the run begins. */
bool outages_init(struct run *run);
void outages_release(struct node_lifecycle *outages);

/* It has joined and is not down, though it may be draining. */
bool outages_node_runs(const struct node_lifecycle *outages, uint32_t node);

/* The time of the last change given; INT64_MIN if there is none. */
int64_t outages_last_given_ms(const struct node_lifecycle *outages);

/* The next change, or TIME_ENDLESS. Seeded faults alone do not keep a run going: unless it is
 * `busy` with other events, only repairs count, and only while jobs wait. */
int64_t outages_next_ms(const struct run *run, bool busy);
void outages_apply(struct run *run); /* all that are due */

#endif
