/* KAI Scheduler's actions after allocate: consolidate, reclaim and preempt.
 *
 * An epoch lasts from one arrival or end to the next. A job that evicts others and is itself
 * evicted or shrunk rests until the next epoch, so an epoch has no more evicting starts than
 * members, and reclaim ends. */
#include "replay/queues/common/scheduler.h"
#include "replay/queues/preemption/eviction.h"

enum { PURPOSE_WAKE = PURPOSE_EVICT + PREEMPT + 1 };

struct kai_actions {
    struct scheduler *scheduler;
    struct run *run;
    struct victims victims;
    struct evictor *evictor;
    uint64_t share_changes; /* that the evictor has heard of */

    struct job_epochs {
        uint32_t evicted_others; /* of its last start or step by eviction */
        uint32_t rests;          /* it then lost members itself */
    } * jobs;
    size_t job_count, job_capacity;
    bool *has_cpu_jobs; /* by leaf: has a job with no GPU ever waited there? */
    uint32_t epoch;
    uint32_t resting_epoch; /* the last in which a job had to rest, until they have all retried */

    enum action action;
    bool evicting;
};

static void queued(void *state, uint32_t job)
{
    struct kai_actions *kai = state;
    kai->epoch += !kai->evicting;
    EXTEND_TO(kai->jobs, kai->job_count, kai->job_capacity, job);
    if (!run_job(kai->run, job)->request.gpus)
        kai->has_cpu_jobs[scheduler_leaf(kai->scheduler, job)] = true;
}

static void started(void *state, const struct job_change *start)
{
    struct kai_actions *kai = state;
    uint32_t job = start->running->job;
    evictor_touch(kai->evictor, start->running_id);
    EXTEND_TO(kai->jobs, kai->job_count, kai->job_capacity, job);
    if (run_is_elastic(kai->run, job) && !start->running->gpus)
        kai->has_cpu_jobs[scheduler_leaf(kai->scheduler, job)] = true;
    if (is_preemptible(kai->run, job))
        victims_started(&kai->victims, start, scheduler_leaf(kai->scheduler, job));
}

static void stopped(void *state, const struct job_change *stop)
{
    struct kai_actions *kai = state;
    kai->epoch += !kai->evicting;
    evictor_touch(kai->evictor, stop->running_id);
    uint32_t job = stop->running->job;
    if (kai->jobs[job].evicted_others == kai->epoch)
        kai->jobs[job].rests = kai->epoch;
    if (is_preemptible(kai->run, job))
        victims_stopped(&kai->victims, stop, scheduler_leaf(kai->scheduler, job));
}

static void release(void *state)
{
    struct kai_actions *kai = state;
    evictor_free(kai->evictor);
    victims_release(&kai->victims);
    FREE_ALL(kai->jobs, kai->has_cpu_jobs);
}

static void *create(struct scheduler *scheduler)
{
    static const struct listener listener = {
        .queued = queued, .started = started, .stopped = stopped};
    struct run *run = scheduler->run;
    struct kai_actions *kai = run_state(run, sizeof *kai, release);
    *kai = (struct kai_actions){.scheduler = scheduler, .run = run, .epoch = 1};
    victims_init(&kai->victims, run, scheduler->shares->root);
    kai->has_cpu_jobs = allocate(scheduler->shares->root, sizeof(bool));
    kai->evictor = evictor_new(run, scheduler->shares, &kai->victims,
                               scheduler->takes_turns ? &scheduler->waiting : NULL);
    run_listen(run, &listener, kai);
    return kai;
}

static bool is_resting(void *context UNUSED, struct probe *probe)
{
    return probe->job.tags & TAG_RESTING;
}

/* They are indexed anew, as their tag would hold them back again whenever another job rests. */
static void wake_resting_jobs(struct scheduler *scheduler)
{
    FREED uint32_t *jobs = NULL;
    size_t count = 0, capacity = 0;
    walk_begin(scheduler, (struct pending_test){.passes = is_resting, .purpose = PURPOSE_WAKE},
               NULL);
    for (uint32_t job; (job = walk_next(scheduler)) != JOB_NONE;) {
        APPEND(jobs, count, capacity, job);
        walk_settle(scheduler, true);
    }
    for (size_t i = 0; i < count; i++)
        scheduler_index(scheduler, jobs[i], false);
}

static bool must_retry(void *state)
{
    struct kai_actions *kai = state;
    bool rested = kai->resting_epoch && kai->resting_epoch != kai->epoch;
    if (rested) {
        kai->resting_epoch = 0;
        wake_resting_jobs(kai->scheduler);
    }
    return evictor_min_runtime_ended(kai->evictor) || rested;
}

static bool must_rest(void *state, uint32_t job)
{
    struct kai_actions *kai = state;
    bool rests = kai->jobs[job].rests == kai->epoch;
    kai->resting_epoch = rests ? kai->epoch : kai->resting_epoch;
    return rests;
}

/* A job that takes any part of a GPU needs some share to be left, however little it is charged. */
static bool within_fair_share(const struct kai_actions *kai, uint32_t leaf,
                              struct quantities charge, bool takes_gpus)
{
    const struct shares *shares = kai->scheduler->shares;
    const struct resource_share *own = shares->queues[leaf].of;
    for (int r = QUEUE_CPU; r < shares->resources; r++)
        if (own[r].allocated + charge.of[r] > own[r].fair)
            return false;
    return own[QUEUE_GPUS].allocated + MAX(charge.of[QUEUE_GPUS], (int64_t)takes_gpus) <=
           own[QUEUE_GPUS].fair;
}

static bool may_move(const struct kai_actions *kai)
{
    return kai->action == RECLAIM && kai->scheduler->takes_turns;
}

/* Could the action serve a job of the best rank and the least charge that the lane has? */
static bool lane_may_evict(void *context, uint32_t leaf)
{
    struct kai_actions *kai = context;
    const struct lane_outline *outline = &kai->scheduler->lanes.outlines[leaf];
    if (kai->action == RECLAIM &&
        !within_fair_share(kai, leaf, outline->charge, !kai->has_cpu_jobs[leaf]))
        return false;
    struct preemptor best = {
        .action = kai->action, .rank = outline->rank, .leaf = leaf, .may_move = may_move(kai)};
    return evictor_has_victims(kai->evictor, &best);
}

/* Whatever its queue. */
static bool may_consolidate(void *context, struct probe *probe)
{
    struct kai_actions *kai = context;
    return probe->job.tags & TAG_PREEMPTIBLE &&
           evictor_has_victims(kai->evictor, &(struct preemptor){.action = CONSOLIDATE}) &&
           evictor_may_consolidate(kai->evictor, probe);
}

static bool may_evict(void *context, struct probe *probe)
{
    struct kai_actions *kai = context;
    const struct scheduler *scheduler = kai->scheduler;
    bool anywhere = probe->fresh || scheduler->retry_all || *probe->held_back;
    if (kai->evicting || !scheduler_admits_any(scheduler, probe, false))
        return false;
    uint32_t leaf = probe->job.leaf;
    struct quantities charge = run_charge(kai->run, &probe->gang);
    struct preemptor preemptor = {kai->action, probe->gang, probe->job.rank,
                                  leaf,        charge,      may_move(kai)};
    if (!run_within_limits(kai->run, leaf, charge))
        anywhere = *probe->held_back = true;

    if (probe->job.tags & TAG_RESTING)
        return false;
    if (kai->action == CONSOLIDATE)
        return may_consolidate(kai, probe) && evictor_make_room(kai->evictor, &preemptor, JOB_NONE);
    if (kai->action == RECLAIM &&
        !within_fair_share(kai, leaf, charge, probe->gang.member.gpus > 0))
        return false;
    if (!evictor_has_victims(kai->evictor, &preemptor) ||
        (kai->action == PREEMPT && !anywhere &&
         !evictor_may_preempt_freed(kai->evictor, &preemptor)))
        return false;
    /* A search for victims is slow, so it filters a class of jobs only after one of them has failed
     * it. */
    return !probe->last_try_failed || evictor_make_room(kai->evictor, &preemptor, JOB_NONE);
}

static bool evict_for(struct kai_actions *kai, uint32_t job)
{
    struct preemptor preemptor = {kai->action,
                                  run_gang(kai->run, job),
                                  scheduler_rank(kai->scheduler, job),
                                  scheduler_leaf(kai->scheduler, job),
                                  {{0}},
                                  may_move(kai)};
    preemptor.charge = run_charge(kai->run, &preemptor.gang);
    if (!scheduler_admits(kai->scheduler, job, false) ||
        (kai->action == RECLAIM &&
         !within_fair_share(kai, preemptor.leaf, preemptor.charge, preemptor.gang.member.gpus > 0)))
        return false;
    kai->evicting = true;
    kai->evicting = evictor_make_room(kai->evictor, &preemptor, job);
    if (kai->evicting)
        kai->jobs[job].evicted_others = kai->epoch;
    return kai->evicting;
}

/* Serves the queues in their order, up to the first success. */
static bool act(struct kai_actions *kai, enum action action)
{
    struct scheduler *scheduler = kai->scheduler;
    bool evicted = false;
    bool overtaken = action == RECLAIM && evictor_was_overtaken(kai->evictor);
    struct lane_filter filter = {.lane_passes = action == CONSOLIDATE ? NULL : lane_may_evict,
                                 .sort_passes = action == CONSOLIDATE ? may_consolidate : NULL,
                                 .context = kai};
    kai->action = action;
    walk_begin(scheduler,
               (struct pending_test){may_evict, kai, PURPOSE_EVICT + action,
                                     .fresh_only = !scheduler->changed && !scheduler->retry_all &&
                                                   !overtaken},
               &filter);
    for (uint32_t job; !evicted && (job = walk_next(scheduler)) != JOB_NONE;) {
        evicted = evict_for(kai, job);
        walk_settle(scheduler, evicted);
    }
    kai->evicting = false;
    return evicted;
}

static bool make_room(void *state)
{
    struct kai_actions *kai = state;
    if (kai->share_changes != kai->scheduler->share_changes)
        evictor_forget(kai->evictor);
    kai->share_changes = kai->scheduler->share_changes;
    return (!run_settings(kai->run)->rules.no_consolidation && act(kai, CONSOLIDATE)) ||
           act(kai, RECLAIM) || act(kai, PREEMPT);
}

const struct preemption preempt_as_kai = {
    .create = create, .must_retry = must_retry, .must_rest = must_rest, .make_room = make_room};
