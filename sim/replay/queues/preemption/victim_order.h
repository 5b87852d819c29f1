/* Which running jobs an action of KAI Scheduler may take for a waiting one, and in what order. */
#pragma once

#include "base/containers/heap.h"
#include "replay/queues/fair/queue_tournament.h"
#include "replay/queues/preemption/victims.h"

enum action { CONSOLIDATE, RECLAIM, PREEMPT };

struct preemptor {
    enum action action;
    struct ps_gang gang;
    uint64_t rank;
    uint32_t leaf;
    struct quantities charge;
    bool may_move; /* a reclaim may also disturb jobs that it cannot evict, if they can move */
};

struct leaf_list {
    uint32_t *leaves;
    size_t count;
};

/* The leaves with victims below a queue that is over its entitlement; those below one that is over
 * that or its quota; and all leaves. */
enum donors { OVER_ENTITLEMENT, OVER_QUOTA, ANY_DONOR, DONOR_LISTS };

struct victim_order {
    struct run *run;
    const struct shares *shares;
    const struct victims *victims;
    struct leaf_list donors[DONOR_LISTS];
    bool donors_known; /* clear it when jobs start or stop, or fair shares change */
    struct cursor *cursors;
    size_t cursor_count;
    bool lined_up; /* they are in the heap, or in the tournament */
    struct heap by_excess;
    bool as_kai;                        /* the queues give victims in KAI's order */
    struct queue_tournament tournament; /* that keeps it. An offer's `job` is a cursor's number */
    leaf_set leaves;                    /* that have a cursor */
    int64_t min_runtime_ends_ms; /* the first minimum runtime to run out, of those that mattered */
};

void victim_order_init(struct victim_order *order, struct run *run, const struct shares *shares,
                       const struct victims *victims);
void victim_order_release(struct victim_order *order);

/* Has any queue a victim for the preemptor? */
bool victim_order_any(struct victim_order *order, const struct preemptor *preemptor);

/* Begins a list of the preemptor's victims. */
void victim_order_begin(struct victim_order *order, const struct preemptor *preemptor);

/* The running id of the lowest-ranking job of the queue that is furthest above its fair share, or
 * that KAI would serve last, were the earlier victims gone. JOB_NONE at the end. */
uint32_t victim_order_next(struct victim_order *order, const struct preemptor *preemptor);

/* An upper bound on the share that a reclaim could free on the node, after victim_order_begin. */
double victim_order_yield(const struct victim_order *order, const struct preemptor *preemptor,
                          uint32_t node);

/* Has some victim's minimum runtime ended since the last call? */
bool victim_order_min_runtime_ended(struct victim_order *order);
