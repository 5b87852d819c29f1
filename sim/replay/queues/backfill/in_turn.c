/* kube-scheduler's cycle: each waiting job in turn starts, or has room made for it, or stays. */
#include "replay/queues/common/scheduler.h"

static void *create(struct scheduler *scheduler)
{
    return scheduler;
}

/* It may say yes in vain, but never no. */
static bool may_start(void *context, struct probe *probe)
{
    struct scheduler *scheduler = context;
    struct run *run = scheduler->run;
    const struct preemption *preemption = scheduler->discipline->preemption;
    /* Its needs are not lowered, as victims might make room for a smaller job. */
    struct probe own = *probe;
    if (!scheduler_admits_any(scheduler, preemption->meets_limits ? &own : probe, true))
        return preemption->meets_limits && preemption->may_evict_for(scheduler->preemption, probe);
    if (preemption->may_evict_for(scheduler->preemption, probe))
        return true;
    return probe->fresh || *probe->held_back ? probe_fits_anywhere(run, &own)
                                             : probe_fits_on(run, &own, &scheduler->freed);
}

/* Ends early, and says so, once a job has evicted others: they wait too, and nodes are freed. */
static bool walk_until_eviction(struct scheduler *scheduler)
{
    const struct preemption *preemption = scheduler->discipline->preemption;
    uint32_t freed = 0;
    bool evicted = false;
    run_freed_nodes(scheduler->run, &freed);
    freed_nodes_set(&scheduler->freed, scheduler->run);
    walk_begin(scheduler,
               (struct pending_test){may_start, scheduler, PURPOSE_START, .fresh_only = !freed,
                                     .exact = true},
               NULL);
    for (uint32_t job; !evicted && (job = walk_next(scheduler)) != JOB_NONE;) {
        bool left = scheduler_try(scheduler, job);
        evicted = !left && !run_halted(scheduler->run) &&
                  preemption->evict_for(scheduler->preemption, job);
        walk_settle(scheduler, left || evicted);
    }
    return evicted;
}

static void pass(void *state)
{
    struct scheduler *scheduler = state;
    size_t seen = 0;
    do {
        for (; seen < scheduler->arrival_count; seen++)
            if (!scheduler_rejects(scheduler, scheduler->arrivals[seen]))
                scheduler_index(scheduler, scheduler->arrivals[seen], false);
    } while (walk_until_eviction(scheduler));
    scheduler_record_nofits(scheduler);
}

const struct backfill backfill_in_turn = {.create = create, .pass = pass, .needs = INDEX_ROOM};
