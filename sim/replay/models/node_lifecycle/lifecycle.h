/* What the parts of the model of nodes' lives share. */
#pragma once

#include "base/random.h"
#include "model/clocks/clocks.h"
#include "replay/model.h"
#include "replay/stats/gauge.h"

struct node_status {
    uint32_t faults; /* of a fault trace, begun and not ended */
    bool down, failed, drained, absent, retired;
    double joined_ms, retired_ms; /* since the first arrival */
};

enum status_event {
    GO_DOWN,
    COME_UP,
    DRAIN,
    EVICT,
    JOIN,
    RETIRE,
    BEGIN_FAULT,
    END_FAULT,
    FAIL,
    REPAIR
};

struct status_change {
    int64_t time_ms;
    uint32_t node;
    enum status_event kind;
};

struct node_lifecycle {
    struct run *run;
    struct node_status *nodes;
    uint64_t faults;
    struct gauge nodes_down;
};

/* ---- The status of each node (status.c) -------------------------------------------------- */

/* Sets the status that the run begins in. */
void lifecycle_begin_node(struct node_lifecycle *lifecycle, uint32_t node,
                          struct node_status status);
void lifecycle_apply(struct node_lifecycle *lifecycle, struct status_change change);

/* ---- Changes that the inputs give (given_changes.c) -------------------------------------- */

struct given_changes {
    struct node_lifecycle *lifecycle;
    struct job_period period;
    int64_t first_date_ms; /* of those that are off the jobs' clock, or TIME_NONE */
    struct status_change *items;
    size_t count, capacity;
    size_t closed_at_first, early_events;
    bool nodes_drawn;
};

/* Sets the nodes' first states, and lists their joins and retirements. */
void given_changes_init(struct given_changes *given, struct node_lifecycle *lifecycle);
bool given_changes_add_events(struct given_changes *given, struct error *err);
void given_changes_set_timers(struct given_changes *given);
void given_changes_notices(const struct given_changes *given, struct notices *notices);
void given_changes_release(struct given_changes *given);

/* ---- Seeded faults (seeded_faults.c) ----------------------------------------------------- */

struct seeded_faults {
    struct node_lifecycle *lifecycle;
    struct random *streams; /* of each node, so that every policy meets the same faults */
    /* Of each node, under --fault-domain. A domain's first node draws for all. */
    uint32_t *next_in_domain;
    uint32_t *missed; /* the nodes that were due to fail while the run waited only for repairs */
    size_t missed_count, missed_capacity;
};

bool seeded_faults_begin(struct seeded_faults *seeded, struct node_lifecycle *lifecycle,
                         struct error *err);
void seeded_faults_release(struct seeded_faults *seeded);
