/* KAI Scheduler's queue tree: what each queue is entitled to, and which is served next.
 * All amounts are GPUs in shares. */
#pragma once

#include "model/queue_tree.h"

#define AMOUNT_UNLIMITED INT64_MAX

struct share {
    int64_t quota, limit; /* or AMOUNT_UNLIMITED */
    int64_t weight;
    int32_t priority;
    uint32_t parent;                 /* the root's is QUEUE_ROOT */
    uint32_t *children, child_count; /* by priority, then the oldest first */
    uint32_t depth;

    int64_t requested;  /* by the jobs below it, running or waiting */
    int64_t allocated;  /* by those running */
    int64_t guaranteed; /* by those that cannot be preempted */
    int64_t fair;
    int64_t taken; /* of `allocated`, while evictions are being weighed */
};

/* The queues of the file keep their numbers. After them come `extra` queues of unlimited quota,
 * and last a root above all. */
struct shares {
    struct share *queues;
    uint32_t count, root;
    uint32_t *order; /* every queue after its parent */
    struct claim *claims;
};

void shares_init(struct shares *shares, const struct queue_tree *tree, uint32_t extra);
void shares_release(struct shares *shares);

/* Sets every `fair` from the requests and the cluster's `total`. Says whether any changed. */
bool shares_divide(struct shares *shares, int64_t total);

/* The most that a queue may hold without being reclaimed from. */
int64_t share_entitlement(const struct share *queue);

/* Does queue `a` come before its sibling `b`? Each is weighed with an amount. */
typedef bool queue_order(const struct shares *shares, uint32_t a, int64_t a_amount, uint32_t b,
                         int64_t b_amount);

/* To be served, where the amount is what its next job would cost. KAI counts a queue as over its
 * fair share only if it is so in CPU and memory too, so the second has no such test. It leaves out
 * what is `taken`. */
queue_order shares_before, shares_before_in_kai;

/* To give a victim, in KAI, where the amount is that of its victims so far and of the next. */
queue_order shares_yield_before;

/* The largest charge that the limits, or for a job that cannot be preempted the quotas, allow. */
int64_t shares_limit_room(const struct shares *shares, uint32_t leaf); /* less what is `taken` */
int64_t shares_quota_room(const struct shares *shares, uint32_t leaf, bool when_idle);

/* How much more `victim`, another leaf, holds than is safe from a job of `leaf` that costs
 * `charge`. While that is above 0, one more job may be taken. */
int64_t shares_reclaimable(const struct shares *shares, uint32_t leaf, int64_t charge,
                           uint32_t victim);

/* May a reclaim in KAI disturb the jobs of `victim`, if they start again elsewhere? */
bool shares_may_move(const struct shares *shares, uint32_t leaf, int64_t charge, uint32_t victim);

static inline bool shares_may_reclaim(const struct shares *shares, uint32_t leaf, int64_t charge,
                                      uint32_t victim)
{
    return shares_reclaimable(shares, leaf, charge, victim) > 0;
}

/* With all that is `taken` gone: does no queue above the job end both over its fair share and
 * further over than a sibling that it took from? */
bool shares_stay_ordered(const struct shares *shares, uint32_t leaf, int64_t charge);
