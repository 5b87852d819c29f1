/* KAI Scheduler's queue tree: what each queue is entitled to, and which is served next. */
#pragma once

#include "base/containers/bitmap.h"
#include "model/queue_tree.h"

__extension__ typedef __int128 wide;

struct resource_share {
    int64_t quota, limit; /* or AMOUNT_UNLIMITED */
    int64_t weight;

    int64_t requested;  /* by the jobs below the queue, running or waiting */
    int64_t allocated;  /* by those running */
    int64_t guaranteed; /* by those that cannot be preempted */
    int64_t fair;
    int64_t taken; /* of `allocated`, while evictions are being weighed */
};

struct share {
    int32_t priority;
    uint32_t parent;                 /* the root's is QUEUE_ROOT */
    uint32_t *children, child_count; /* by priority, then the oldest first */
    uint32_t depth, place;           /* in `order` */
    struct resource_share of[QUEUE_RESOURCES];
};

/* The queues of the file keep their numbers. After them come `extra` queues of unlimited quota,
 * and last a root above all. */
struct shares {
    struct share *queues;
    uint32_t count, root;
    int resources;   /* as queue_tree_resources */
    uint32_t *order; /* every queue after its parent, and siblings side by side */
    struct division *division;
};

void shares_init(struct shares *shares, const struct queue_tree *tree, uint32_t extra);
void shares_release(struct shares *shares);

/* The most that a queue may hold without being reclaimed from. */
static inline int64_t share_entitlement(const struct resource_share *share)
{
    return MIN(share->limit, MAX(share->quota, share->fair));
}

/* Would the queue, with this charge, be within its quota of every resource? */
static inline bool shares_within_quota(const struct shares *shares, const struct share *queue,
                                       const struct quantities *charge)
{
    for (int r = 0; r < shares->resources; r++)
        if (queue->of[r].allocated + charge->of[r] > queue->of[r].quota)
            return false;
    return true;
}

/* ---- division.c -------------------------------------------------------------------------- */

struct division *division_new(const struct shares *shares);
void division_free(struct division *division);

/* Must follow a change in what a leaf, and so each queue above it, has `requested`. */
void shares_touch(struct shares *shares, uint32_t leaf);

/* Sets every `fair` from the requests and the cluster's `total`. Says whether any changed. */
bool shares_divide(struct shares *shares, struct quantities total);

/* ---- queue_order.c ----------------------------------------------------------------------- */

/* Does queue `a` come before its sibling `b`? Each is weighed with an amount. */
typedef bool queue_order(const struct shares *shares, uint32_t a, const struct quantities *a_amount,
                         uint32_t b, const struct quantities *b_amount);

/* To be served, where the amount is what its next job would cost. For the first, a queue is over
 * its fair share if it is so in any resource; for KAI, only if in all three. The second leaves out
 * what is `taken`. */
queue_order shares_before, shares_before_in_kai;

/* To give a victim, in KAI, where the amount is that of its victims so far and of the next. */
queue_order shares_yield_before;

/* ---- share_bounds.c ---------------------------------------------------------------------- */

/* The largest charge that the limits allow, less what is `taken`; or that the quotas allow a job
 * that cannot be preempted. */
struct quantities shares_limit_room(const struct shares *shares, uint32_t leaf);
struct quantities shares_quota_room(const struct shares *shares, uint32_t leaf, bool when_idle);

/* How many more GPUs `victim`, another leaf, holds than are safe from a job of `leaf` that costs
 * `charge`; AMOUNT_UNLIMITED if it holds more CPU or memory than is. While that is above 0, one
 * more job may be taken. */
int64_t shares_reclaimable(const struct shares *shares, uint32_t leaf,
                           const struct quantities *charge, uint32_t victim);

/* May a reclaim in KAI disturb the jobs of `victim`, if they start again elsewhere? */
bool shares_may_move(const struct shares *shares, uint32_t leaf, const struct quantities *charge,
                     uint32_t victim);

static inline bool shares_may_reclaim(const struct shares *shares, uint32_t leaf,
                                      const struct quantities *charge, uint32_t victim)
{
    return shares_reclaimable(shares, leaf, charge, victim) > 0;
}

/* With all that is `taken` gone: does no queue above the job end both over its fair share of a
 * resource and further over than a sibling that it took from? */
bool shares_stay_ordered(const struct shares *shares, uint32_t leaf,
                         const struct quantities *charge);
