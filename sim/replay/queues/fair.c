/* KAI Scheduler's cycle: allocate, consolidate, reclaim, preempt. Scheduling takes no time, so
 * after each eviction the cycle begins again, until it changes nothing. */
#include "replay/queues/common/pending_index.h"
#include "replay/queues/fair/eviction.h"
#include "replay/queues/fair/queue_tournament.h"

#include <stdlib.h>

enum tag {
    TAG_GUARANTEED = 1 << 0,
    /* It evicted others and was evicted in turn, with no arrival or end between. It may not evict
     * again before the next, so there are no more evicting starts than jobs, and reclaim ends. */
    TAG_RESTING = 1 << 1
};

struct fair {
    struct run *run;
    struct shares shares;
    struct victims victims;
    struct evictor *evictor;
    struct pending_index *index;
    uint32_t *waiting; /* by queue */
    struct queue_tournament tournament;
    uint32_t first_extra;
    bool consolidates;

    uint32_t *arrived; /* or evicted; not yet in the index */
    size_t arrived_count, arrived_capacity;
    uint32_t indexed;
    bool *waits;            /* by job */
    uint32_t *preempted_in; /* by job: the epoch of its last start by eviction */
    uint32_t epoch, resting_epoch;

    enum action action;
    bool evicting;
    bool dirty;      /* a job has started or stopped, or a share changed, since the last schedule */
    bool everything; /* what failed before may succeed now, though no node was freed */
    uint64_t node_changes;
    int64_t open_gpus;
};

static void *create(struct run *run)
{
    const struct queue_tree *tree = run_inputs(run)->queues;
    struct fair *fair = allocate(1, sizeof *fair);

    *fair = (struct fair){.run = run,
                          .first_extra = tree ? (uint32_t)tree->count : 0,
                          .consolidates = !run_settings(run)->rules.no_consolidation,
                          .waits = allocate(run_job_count(run), sizeof(bool)),
                          .preempted_in = allocate(run_job_count(run), sizeof(uint32_t)),
                          .epoch = 1,
                          .node_changes = UINT64_MAX};
    /* With a tree, one extra queue holds the jobs in place that belong to none. */
    shares_init(&fair->shares, tree,
                fair->first_extra ? 1 : (uint32_t)run_inputs(run)->workload->queues.count);
    victims_init(&fair->victims, fair->shares.root, ps_fleet_size(run_fleet(run))->nodes);
    fair->evictor = evictor_new(run, &fair->shares, &fair->victims);
    fair->index = pending_new(run, fair->shares.root, false);
    fair->waiting = allocate(fair->shares.count, sizeof *fair->waiting);
    tournament_init(&fair->tournament, &fair->shares);
    return fair;
}

static void destroy(void *state)
{
    struct fair *fair = state;
    evictor_free(fair->evictor);
    victims_release(&fair->victims);
    shares_release(&fair->shares);
    pending_free(fair->index);
    free(fair->waiting);
    tournament_release(&fair->tournament);
    free(fair->arrived);
    free(fair->waits);
    free(fair->preempted_in);
    free(fair);
}

static struct candidate candidate_of(const struct fair *fair, uint32_t job)
{
    struct ps_gang gang = run_gang(fair->run, job);
    uint32_t leaf = fair->first_extra ? run_leaf(fair->run, job) : run_job(fair->run, job)->queue;
    return (struct candidate){job, leaf == QUEUE_ROOT ? fair->first_extra : leaf,
                              run_charge(fair->run, &gang)};
}

static bool is_guaranteed(const struct fair *fair, uint32_t job)
{
    return !(run_job(fair->run, job)->flags & JOB_PREEMPTIBLE);
}

/* Each of the last two is -1, 0 or 1: how the job changes what waits, and what runs. */
static void account(struct fair *fair, struct candidate candidate, int waiting, int running)
{
    struct share *queues = fair->shares.queues;
    bool guaranteed = is_guaranteed(fair, candidate.job);
    if (waiting)
        fair->waits[candidate.job] = waiting > 0;
    for (uint32_t id = candidate.leaf; id != QUEUE_ROOT; id = queues[id].parent) {
        queues[id].requested += (waiting + running) * candidate.charge;
        queues[id].allocated += running * candidate.charge;
        queues[id].guaranteed += guaranteed ? running * candidate.charge : 0;
    }
    fair->dirty |= running != 0;
}

static void enqueue(void *state, uint32_t job)
{
    struct fair *fair = state;
    fair->epoch += !fair->evicting;
    account(fair, candidate_of(fair, job), 1, 0);
    APPEND(fair->arrived, fair->arrived_count, fair->arrived_capacity, job);
}

static void started(void *state, uint32_t running_id)
{
    struct fair *fair = state;
    struct candidate candidate = candidate_of(fair, run_running(fair->run, running_id)->job);
    if (fair->waits[candidate.job])
        account(fair, candidate, -1, 0);
    candidate.charge = run_held_charge(fair->run, run_running(fair->run, running_id));
    account(fair, candidate, 0, 1);
    evictor_touch(fair->evictor, running_id);
    if (!is_guaranteed(fair, candidate.job))
        victims_add(&fair->victims, fair->run, running_id, candidate.leaf, candidate.charge);
}

static void stopped(void *state, uint32_t running_id)
{
    struct fair *fair = state;
    struct candidate candidate = candidate_of(fair, run_running(fair->run, running_id)->job);
    fair->epoch += !fair->evicting;
    candidate.charge = run_held_charge(fair->run, run_running(fair->run, running_id));
    account(fair, candidate, 0, -1);
    evictor_touch(fair->evictor, running_id);
    if (!is_guaranteed(fair, candidate.job))
        victims_remove(&fair->victims, fair->run, running_id);
}

/* ---- One job ----------------------------------------------------------------------------- */

static bool within_quota(const struct fair *fair, struct candidate candidate, bool when_idle)
{
    return !is_guaranteed(fair, candidate.job) ||
           candidate.charge <= shares_quota_room(&fair->shares, candidate.leaf, when_idle);
}

/* Says whether the job has stopped waiting. */
static bool allocate_job(struct fair *fair, struct candidate candidate)
{
    enum attempt attempt = ATTEMPT_WAITS;
    if (within_quota(fair, candidate, false)) {
        attempt = run_try(fair->run, candidate.job);
    } else if (within_quota(fair, candidate, true)) {
        run_note_nofit(fair->run, candidate.job, (struct ps_nofit){PS_QUOTA_EXCEEDED, PS_FULL});
    } else {
        run_note_nofit(fair->run, candidate.job, (struct ps_nofit){PS_QUOTA_EXCEEDED, PS_NEVER});
        run_reject(fair->run, candidate.job, "NonPreemptibleOverQuota");
        attempt = ATTEMPT_REJECTED;
    }
    if (attempt == ATTEMPT_REJECTED)
        account(fair, candidate, -1, 0);
    return attempt != ATTEMPT_WAITS;
}

static bool within_fair_share(const struct fair *fair, uint32_t leaf, int64_t charge)
{
    const struct share *queue = &fair->shares.queues[leaf];
    return charge > 0 && queue->allocated + charge <= queue->fair;
}

static bool evict_for(struct fair *fair, struct candidate candidate)
{
    struct preemptor preemptor = {fair->action, run_gang(fair->run, candidate.job),
                                  run_rank(fair->run, candidate.job), candidate.leaf,
                                  candidate.charge};
    if (!within_quota(fair, candidate, false) ||
        (fair->action == RECLAIM && !within_fair_share(fair, candidate.leaf, candidate.charge)))
        return false;
    fair->evicting = true;
    bool done = evictor_make_room(fair->evictor, &preemptor, candidate.job);
    fair->evicting = false;
    if (done)
        fair->preempted_in[candidate.job] = fair->epoch;
    return done;
}

/* ---- Many jobs at once ------------------------------------------------------------------- */

static bool may_evict(struct fair *fair, struct probe *probe, int64_t charge, bool anywhere)
{
    uint32_t leaf = probe->job.lane;
    struct preemptor preemptor = {fair->action, probe->gang, probe->job.rank, leaf, charge};

    if (probe->job.tag & TAG_RESTING && fair->resting_epoch == fair->epoch)
        return false;
    if (fair->action == CONSOLIDATE)
        return !(probe->job.tag & TAG_GUARANTEED) &&
               evictor_may_consolidate(fair->evictor, probe) &&
               evictor_make_room(fair->evictor, &preemptor, JOB_NONE);
    if (fair->action == RECLAIM &&
        (!probe->gang.member.gpus || !within_fair_share(fair, leaf, charge ? charge : 1)))
        return false;
    if (!evictor_has_victims(fair->evictor, &preemptor) ||
        (fair->action == PREEMPT && !anywhere &&
         !evictor_may_preempt_freed(fair->evictor, &preemptor)))
        return false;
    /* A search is dear, so it serves as a test only once a job of this kind has failed one. */
    return !probe->last_try_failed || evictor_make_room(fair->evictor, &preemptor, JOB_NONE);
}

static bool may_start(void *context, struct probe *probe)
{
    struct fair *fair = context;
    uint32_t leaf = probe->job.lane;
    int64_t charge = run_charge(fair->run, &probe->gang);
    bool anywhere = probe->fresh || fair->everything || *probe->held;

    if (fair->evicting)
        return false;
    if (probe->job.tag & TAG_GUARANTEED && charge > shares_quota_room(&fair->shares, leaf, false)) {
        *probe->held = true;
        return false;
    }
    bool over_limit = charge > shares_limit_room(&fair->shares, leaf);
    *probe->held |= over_limit;
    if (fair->action != ALLOCATE)
        return may_evict(fair, probe, charge, anywhere || over_limit);
    uint32_t count = 0;
    const uint32_t *freed = run_freed_nodes(fair->run, &count);
    return !over_limit && (anywhere || probe_fits_on(fair->run, probe, freed, count)) &&
           probe_fits(fair->run, probe);
}

static void take_next_candidate(struct fair *fair, uint32_t leaf)
{
    uint32_t job = pending_next(fair->index, leaf);
    fair->tournament.candidates[leaf] =
        job == JOB_NONE ? (struct candidate){.job = JOB_NONE} : candidate_of(fair, job);
}

static bool is_worth_a_look(struct fair *fair, uint32_t leaf)
{
    struct preemptor highest = {.action = fair->action, .leaf = leaf};
    if (fair->waiting[leaf] == 0 || fair->action == ALLOCATE)
        return fair->waiting[leaf] > 0;
    return (fair->action != RECLAIM || within_fair_share(fair, leaf, 1)) &&
           evictor_has_victims(fair->evictor, &highest);
}

static void gather_candidates(struct fair *fair)
{
    struct pending_test test = {may_start, fair, fair->action, !fair->dirty && !fair->everything};
    for (uint32_t leaf = 0; leaf < fair->shares.root; leaf++) {
        fair->tournament.candidates[leaf].job = JOB_NONE;
        if (is_worth_a_look(fair, leaf)) {
            pending_begin(fair->index, leaf, test);
            take_next_candidate(fair, leaf);
        }
    }
    tournament_play_all(&fair->tournament);
}

/* Serves the queues in their order. An action that evicts stops at its first success, and says so.
 */
static bool act(struct fair *fair, enum action action)
{
    fair->action = action;
    gather_candidates(fair);
    for (struct candidate candidate;
         (candidate = tournament_next(&fair->tournament)).job != JOB_NONE;) {
        bool left = action == ALLOCATE ? allocate_job(fair, candidate) : evict_for(fair, candidate);
        fair->evicting = left && action != ALLOCATE; /* the search is over, so test nothing more */
        fair->waiting[candidate.leaf] -= left;
        fair->indexed -= left;
        pending_settle(fair->index, candidate.leaf, left);
        if (fair->evicting) {
            fair->evicting = false;
            return true;
        }
        take_next_candidate(fair, candidate.leaf);
        tournament_play_from(&fair->tournament, candidate.leaf);
    }
    return false;
}

static void index_arrivals(struct fair *fair)
{
    for (size_t i = 0; i < fair->arrived_count; i++) {
        struct candidate candidate = candidate_of(fair, fair->arrived[i]);
        bool resting = fair->preempted_in[candidate.job] == fair->epoch;
        if (!within_quota(fair, candidate, true) && allocate_job(fair, candidate))
            continue;
        fair->resting_epoch = resting ? fair->epoch : fair->resting_epoch;
        fair->waiting[candidate.leaf]++;
        fair->indexed++;
        pending_add(
            fair->index,
            (struct pending_job){.rank = run_rank(fair->run, candidate.job),
                                 .lane = candidate.leaf,
                                 .tag = (is_guaranteed(fair, candidate.job) ? TAG_GUARANTEED : 0U) |
                                        (resting ? TAG_RESTING : 0U)});
    }
}

/* The index passes over jobs without a try, but each that does not fit must be counted once. */
static void record_nofits(struct fair *fair)
{
    for (size_t i = 0; i < fair->arrived_count; i++) {
        uint32_t job = fair->arrived[i];
        struct ps_booking *booking = NULL;
        if (!fair->waits[job] || run_has_nofit(fair->run, job))
            continue;
        if (!within_quota(fair, candidate_of(fair, job), false))
            run_note_nofit(fair->run, job, (struct ps_nofit){PS_QUOTA_EXCEEDED, PS_FULL});
        else if (run_book(fair->run, job, &booking) == ATTEMPT_FITS)
            ps_release(run_cluster(fair->run), booking);
    }
    fair->arrived_count = 0;
}

static void divide_shares(struct fair *fair)
{
    if (fair->node_changes != run_node_changes(fair->run)) {
        fair->node_changes = run_node_changes(fair->run);
        fair->dirty = true;
        fair->open_gpus = 0;
        for (uint32_t id = 0; id < fair->victims.nodes; id++) {
            const struct ps_node *node = ps_cluster_node(run_cluster(fair->run), id);
            fair->open_gpus += node->open ? node->device_count : 0;
        }
    }
    if (shares_divide(&fair->shares, fair->open_gpus * PS_GPU)) {
        fair->dirty = true;
        evictor_forget(fair->evictor);
    }
}

static void schedule(void *state)
{
    struct fair *fair = state;
    if (fair->indexed == 0 && fair->arrived_count == 1 &&
        allocate_job(fair, candidate_of(fair, fair->arrived[0]))) {
        fair->arrived_count = 0;
        return;
    }
    pending_age(fair->index);
    fair->everything = evictor_min_runtime_ended(fair->evictor);
    if (fair->resting_epoch && fair->resting_epoch != fair->epoch) {
        fair->resting_epoch = 0;
        fair->everything = true;
    }
    do {
        index_arrivals(fair);
        divide_shares(fair);
        act(fair, ALLOCATE);
        record_nofits(fair);
    } while (fair->indexed && ((fair->consolidates && act(fair, CONSOLIDATE)) ||
                               act(fair, RECLAIM) || act(fair, PREEMPT)));
    fair->dirty = false;
}

const struct discipline queue_fair = {
    .name = "fair",
    .summary =
        "KAI's queue tree: quotas and fair shares, with reclaim, preemption and consolidation",
    .create = create,
    .destroy = destroy,
    .enqueue = enqueue,
    .schedule = schedule,
    .started = started,
    .stopped = stopped,
};
