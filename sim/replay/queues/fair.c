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
    struct sieve *sieve;
    uint32_t *waiting; /* by queue */
    struct turns turns;
    uint32_t first_extra;
    bool consolidates;

    uint32_t *arrived; /* or evicted; not yet in the sieve */
    size_t arrived_count, arrived_capacity;
    uint32_t sieved;
    bool *waits;          /* by job */
    uint32_t *claimed_in; /* by job: the era of its last start by eviction */
    uint32_t era, resting_era;

    enum action action;
    bool evicting;
    bool stirred;    /* a job has started or stopped, or a share changed, since the last schedule */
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
                          .claimed_in = allocate(run_job_count(run), sizeof(uint32_t)),
                          .era = 1,
                          .node_changes = UINT64_MAX};
    /* With a tree, one extra queue holds the jobs in place that belong to none. */
    shares_init(&fair->shares, tree,
                fair->first_extra ? 1 : (uint32_t)run_inputs(run)->workload->queues.count);
    victims_init(&fair->victims, fair->shares.root, ps_fleet_size(run_fleet(run))->nodes);
    fair->evictor = evictor_new(run, &fair->shares, &fair->victims);
    fair->sieve = sieve_new(run, fair->shares.root, false);
    fair->waiting = allocate(fair->shares.count, sizeof *fair->waiting);
    turns_init(&fair->turns, &fair->shares);
    return fair;
}

static void destroy(void *state)
{
    struct fair *fair = state;
    evictor_free(fair->evictor);
    victims_release(&fair->victims);
    shares_release(&fair->shares);
    sieve_free(fair->sieve);
    free(fair->waiting);
    turns_release(&fair->turns);
    free(fair->arrived);
    free(fair->waits);
    free(fair->claimed_in);
    free(fair);
}

static struct offer offer_of(const struct fair *fair, uint32_t job)
{
    struct ps_gang gang = run_gang(fair->run, job);
    uint32_t leaf = fair->first_extra ? run_leaf(fair->run, job) : run_job(fair->run, job)->queue;
    return (struct offer){job, leaf == QUEUE_ROOT ? fair->first_extra : leaf,
                          run_charge(fair->run, &gang)};
}

static bool is_guaranteed(const struct fair *fair, uint32_t job)
{
    return !(run_job(fair->run, job)->flags & JOB_PREEMPTIBLE);
}

/* Each of the last two is -1, 0 or 1: how the job changes what waits, and what runs. */
static void account(struct fair *fair, struct offer offer, int waiting, int running)
{
    struct share *queues = fair->shares.queues;
    bool guaranteed = is_guaranteed(fair, offer.job);
    if (waiting)
        fair->waits[offer.job] = waiting > 0;
    for (uint32_t id = offer.leaf; id != QUEUE_ROOT; id = queues[id].parent) {
        queues[id].requested += (waiting + running) * offer.charge;
        queues[id].allocated += running * offer.charge;
        queues[id].guaranteed += guaranteed ? running * offer.charge : 0;
    }
    fair->stirred |= running != 0;
}

static void enqueue(void *state, uint32_t job)
{
    struct fair *fair = state;
    fair->era += !fair->evicting;
    account(fair, offer_of(fair, job), 1, 0);
    APPEND(fair->arrived, fair->arrived_count, fair->arrived_capacity, job);
}

static void started(void *state, uint32_t slot)
{
    struct fair *fair = state;
    struct offer offer = offer_of(fair, run_running(fair->run, slot)->job);
    if (fair->waits[offer.job])
        account(fair, offer, -1, 0);
    offer.charge = run_held_charge(fair->run, run_running(fair->run, slot));
    account(fair, offer, 0, 1);
    evictor_touch(fair->evictor, slot);
    if (!is_guaranteed(fair, offer.job))
        victims_add(&fair->victims, fair->run, slot, offer.leaf, offer.charge);
}

static void stopped(void *state, uint32_t slot)
{
    struct fair *fair = state;
    struct offer offer = offer_of(fair, run_running(fair->run, slot)->job);
    fair->era += !fair->evicting;
    offer.charge = run_held_charge(fair->run, run_running(fair->run, slot));
    account(fair, offer, 0, -1);
    evictor_touch(fair->evictor, slot);
    if (!is_guaranteed(fair, offer.job))
        victims_remove(&fair->victims, fair->run, slot);
}

/* ---- One job ----------------------------------------------------------------------------- */

static bool within_quota(const struct fair *fair, struct offer offer, bool when_idle)
{
    return !is_guaranteed(fair, offer.job) ||
           offer.charge <= shares_quota_room(&fair->shares, offer.leaf, when_idle);
}

/* Says whether the job has stopped waiting. */
static bool allocate_job(struct fair *fair, struct offer offer)
{
    enum attempt attempt = ATTEMPT_WAITS;
    if (within_quota(fair, offer, false)) {
        attempt = run_try(fair->run, offer.job);
    } else if (within_quota(fair, offer, true)) {
        run_note_nofit(fair->run, offer.job, (struct ps_nofit){PS_QUOTA_EXCEEDED, PS_FULL});
    } else {
        run_note_nofit(fair->run, offer.job, (struct ps_nofit){PS_QUOTA_EXCEEDED, PS_NEVER});
        run_reject(fair->run, offer.job, "NonPreemptibleOverQuota");
        attempt = ATTEMPT_REJECTED;
    }
    if (attempt == ATTEMPT_REJECTED)
        account(fair, offer, -1, 0);
    return attempt != ATTEMPT_WAITS;
}

static bool within_fair_share(const struct fair *fair, uint32_t leaf, int64_t charge)
{
    const struct share *queue = &fair->shares.queues[leaf];
    return charge > 0 && queue->allocated + charge <= queue->fair;
}

static bool evict_for(struct fair *fair, struct offer offer)
{
    struct claimant claimant = {fair->action, run_gang(fair->run, offer.job),
                                run_rank(fair->run, offer.job), offer.leaf, offer.charge};
    if (!within_quota(fair, offer, false) ||
        (fair->action == RECLAIM && !within_fair_share(fair, offer.leaf, offer.charge)))
        return false;
    fair->evicting = true;
    bool done = evictor_make_room(fair->evictor, &claimant, offer.job);
    fair->evicting = false;
    if (done)
        fair->claimed_in[offer.job] = fair->era;
    return done;
}

/* ---- Many jobs at once ------------------------------------------------------------------- */

static bool may_evict(struct fair *fair, struct probe *probe, int64_t charge, bool anywhere)
{
    uint32_t leaf = probe->job.lane;
    struct claimant claimant = {fair->action, probe->gang, probe->job.rank, leaf, charge};

    if (probe->job.tag & TAG_RESTING && fair->resting_era == fair->era)
        return false;
    if (fair->action == CONSOLIDATE)
        return !(probe->job.tag & TAG_GUARANTEED) &&
               evictor_may_consolidate(fair->evictor, probe) &&
               evictor_make_room(fair->evictor, &claimant, JOB_NONE);
    if (fair->action == RECLAIM &&
        (!probe->gang.member.gpus || !within_fair_share(fair, leaf, charge ? charge : 1)))
        return false;
    if (!evictor_has_victims(fair->evictor, &claimant) ||
        (fair->action == PREEMPT && !anywhere &&
         !evictor_may_preempt_freed(fair->evictor, &claimant)))
        return false;
    /* A search is dear, so it serves as a test only once a job of this kind has failed one. */
    return !probe->doubted || evictor_make_room(fair->evictor, &claimant, JOB_NONE);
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

static void take_next_offer(struct fair *fair, uint32_t leaf)
{
    uint32_t job = sieve_next(fair->sieve, leaf);
    fair->turns.offers[leaf] =
        job == JOB_NONE ? (struct offer){.job = JOB_NONE} : offer_of(fair, job);
}

static bool is_worth_a_look(struct fair *fair, uint32_t leaf)
{
    struct claimant highest = {.action = fair->action, .leaf = leaf};
    if (fair->waiting[leaf] == 0 || fair->action == ALLOCATE)
        return fair->waiting[leaf] > 0;
    return (fair->action != RECLAIM || within_fair_share(fair, leaf, 1)) &&
           evictor_has_victims(fair->evictor, &highest);
}

static void gather_offers(struct fair *fair)
{
    struct sieve_test test = {may_start, fair, fair->action, !fair->stirred && !fair->everything};
    for (uint32_t leaf = 0; leaf < fair->shares.root; leaf++) {
        fair->turns.offers[leaf].job = JOB_NONE;
        if (is_worth_a_look(fair, leaf)) {
            sieve_begin(fair->sieve, leaf, test);
            take_next_offer(fair, leaf);
        }
    }
    turns_play_all(&fair->turns);
}

/* Serves the queues in their order. An action that evicts stops at its first success, and says so.
 */
static bool act(struct fair *fair, enum action action)
{
    fair->action = action;
    gather_offers(fair);
    for (struct offer offer; (offer = turns_next(&fair->turns)).job != JOB_NONE;) {
        bool left = action == ALLOCATE ? allocate_job(fair, offer) : evict_for(fair, offer);
        fair->evicting = left && action != ALLOCATE; /* the search is over, so test nothing more */
        fair->waiting[offer.leaf] -= left;
        fair->sieved -= left;
        sieve_settle(fair->sieve, offer.leaf, left);
        if (fair->evicting) {
            fair->evicting = false;
            return true;
        }
        take_next_offer(fair, offer.leaf);
        turns_play_from(&fair->turns, offer.leaf);
    }
    return false;
}

static void sieve_arrivals(struct fair *fair)
{
    for (size_t i = 0; i < fair->arrived_count; i++) {
        struct offer offer = offer_of(fair, fair->arrived[i]);
        bool resting = fair->claimed_in[offer.job] == fair->era;
        if (!within_quota(fair, offer, true) && allocate_job(fair, offer))
            continue;
        fair->resting_era = resting ? fair->era : fair->resting_era;
        fair->waiting[offer.leaf]++;
        fair->sieved++;
        sieve_add(fair->sieve,
                  (struct sieve_job){.rank = run_rank(fair->run, offer.job),
                                     .lane = offer.leaf,
                                     .tag = (is_guaranteed(fair, offer.job) ? TAG_GUARANTEED : 0U) |
                                            (resting ? TAG_RESTING : 0U)});
    }
}

/* The sieve passes over jobs without a try, but each that does not fit must be counted once. */
static void record_nofits(struct fair *fair)
{
    for (size_t i = 0; i < fair->arrived_count; i++) {
        uint32_t job = fair->arrived[i];
        struct ps_booking *booking = NULL;
        if (!fair->waits[job] || run_has_nofit(fair->run, job))
            continue;
        if (!within_quota(fair, offer_of(fair, job), false))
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
        fair->stirred = true;
        fair->open_gpus = 0;
        for (uint32_t id = 0; id < fair->victims.nodes; id++) {
            const struct ps_node *node = ps_cluster_node(run_cluster(fair->run), id);
            fair->open_gpus += node->open ? node->device_count : 0;
        }
    }
    if (shares_divide(&fair->shares, fair->open_gpus * PS_GPU)) {
        fair->stirred = true;
        evictor_forget(fair->evictor);
    }
}

static void schedule(void *state)
{
    struct fair *fair = state;
    if (fair->sieved == 0 && fair->arrived_count == 1 &&
        allocate_job(fair, offer_of(fair, fair->arrived[0]))) {
        fair->arrived_count = 0;
        return;
    }
    sieve_age(fair->sieve);
    fair->everything = evictor_shield_ended(fair->evictor);
    if (fair->resting_era && fair->resting_era != fair->era) {
        fair->resting_era = 0;
        fair->everything = true;
    }
    do {
        sieve_arrivals(fair);
        divide_shares(fair);
        act(fair, ALLOCATE);
        record_nofits(fair);
    } while (fair->sieved && ((fair->consolidates && act(fair, CONSOLIDATE)) ||
                              act(fair, RECLAIM) || act(fair, PREEMPT)));
    fair->stirred = false;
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
