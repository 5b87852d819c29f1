/* The scheduling cycle that every discipline shares: a pass of its backfill, and another after each
 * preemption. Scheduling takes no time, so the cycle goes on until it changes nothing. */
#include "replay/queues/common/scheduler.h"

#include "replay/queues/keyed/standings.h"

uint32_t scheduler_leaf(const struct scheduler *scheduler, uint32_t job)
{
    const struct queue_tree *tree = run_inputs(scheduler->run)->queues;
    if (!scheduler->tells_leaves_apart)
        return QUEUE_ROOT;
    if (!tree || !tree->count)
        return run_job(scheduler->run, job)->queue;
    /* One more leaf holds the jobs in place that belong to none of the tree's. */
    uint32_t leaf = run_leaf(scheduler->run, job);
    return leaf == QUEUE_ROOT ? (uint32_t)tree->count : leaf;
}

uint64_t scheduler_rank(const struct scheduler *scheduler, uint32_t job)
{
    const struct run *run = scheduler->run;
    if (scheduler->standings)
        return rank_of(standings_key(scheduler->standings, job), job);
    uint64_t key = ordering_key(scheduler->discipline->ordering, run, job, run_now(run));
    if (scheduler->growth && scheduler->discipline->backfill->indexes_growth)
        key += stage_of(run, job);
    return rank_of(key, job);
}

void scheduler_index(struct scheduler *scheduler, uint32_t job, bool tried)
{
    const struct discipline *discipline = scheduler->discipline;
    struct pending_job pending = {.rank = scheduler_rank(scheduler, job),
                                  .leaf = scheduler_leaf(scheduler, job)};
    pending.lane = discipline->ordering->by_fair_share ? pending.leaf : 0;
    if (scheduler->shares && is_preemptible(scheduler->run, job))
        pending.tags |= TAG_PREEMPTIBLE;
    if (discipline->preemption && discipline->preemption->must_rest &&
        discipline->preemption->must_rest(scheduler->preemption, job))
        pending.tags |= TAG_RESTING;
    if (discipline->backfill->needs == INDEX_ROOM_AND_TIME)
        pending.time = pending_time_code(run_expected_ms(scheduler->run, job));

    bool held_back = false;
    if (tried && scheduler->tells_leaves_apart)
        scheduler_admits_any(scheduler,
                             &(struct probe){.gang = run_gang(scheduler->run, job),
                                             .job = pending,
                                             .held_back = &held_back},
                             true);
    bool fresh = !tried || discipline->preemption;
    scheduler->has_fresh |= fresh;
    scheduler->indexed++;
    lanes_count(&scheduler->lanes, pending.lane, 1);
    pending_add(scheduler->index, pending, fresh, held_back);
    if (run_is_growing(scheduler->run, job))
        growth_set_indexed(scheduler->growth, job, true);
    if (scheduler->takes_turns)
        waiting_charges_add(&scheduler->waiting, pending.leaf,
                            (struct ranked_charge){pending.rank, scheduler_charge(scheduler, job)});
}

void scheduler_unindex(struct scheduler *scheduler, uint32_t job, bool grows)
{
    uint32_t lane =
        scheduler->discipline->ordering->by_fair_share ? scheduler_leaf(scheduler, job) : 0;
    uint64_t rank = pending_remove(scheduler->index, lane, job, grows);
    if (scheduler->takes_turns)
        waiting_charges_remove(&scheduler->waiting, lane, rank);
    scheduler->indexed--;
    lanes_count(&scheduler->lanes, lane, -1);
    if (grows)
        growth_set_indexed(scheduler->growth, job, false);
}

void scheduler_reorder(struct scheduler *scheduler)
{
    walk_begin(scheduler, (struct pending_test){.purpose = PURPOSE_HEAD}, NULL);
    for (uint32_t job; (job = walk_next(scheduler)) != JOB_NONE;) {
        APPEND(scheduler->arrivals, scheduler->arrival_count, scheduler->arrival_capacity, job);
        walk_settle(scheduler, true);
    }
    scheduler->reordered = true;
}

bool scheduler_rejects(struct scheduler *scheduler, uint32_t job)
{
    const struct run *run = scheduler->run;
    bool hopeless = !scheduler_admits(scheduler, job, true);
    if (!hopeless && run_job(run, job)->flags & JOB_IN_PLACE) {
        struct ps_gang gang = run_gang(run, job);
        hopeless = ps_cluster_check(run_cluster(run), &gang) != PS_FITS;
    }
    return hopeless && scheduler_try(scheduler, job);
}

uint64_t scheduler_index_arrivals(struct scheduler *scheduler)
{
    uint64_t lowest = UINT64_MAX;
    growth_follow(scheduler);
    for (size_t i = 0; i < scheduler->arrival_count; i++) {
        uint32_t job = scheduler->arrivals[i];
        if (scheduler_rejects(scheduler, job))
            continue;
        uint64_t rank = scheduler_rank(scheduler, job);
        lowest = MIN(rank, lowest);
        scheduler_index(scheduler, job, false);
    }
    if (scheduler->shares)
        share_accounts_divide(scheduler);
    return lowest;
}

void scheduler_record_nofits(struct scheduler *scheduler)
{
    struct run *run = scheduler->run;
    for (size_t i = 0; i < scheduler->arrival_count; i++) {
        uint32_t job = scheduler->arrivals[i];
        struct ps_booking *booking = NULL;
        if (run_is_queued(run, job) && !run_has_nofit(run, job) &&
            scheduler_book(scheduler, job, &booking) == ATTEMPT_FITS)
            ps_release(run_cluster(run), booking);
    }
}

static void queued(void *state, uint32_t job)
{
    struct scheduler *scheduler = state;
    APPEND(scheduler->arrivals, scheduler->arrival_count, scheduler->arrival_capacity, job);
}

static void rejected(void *state, uint32_t job, const char *code UNUSED)
{
    struct scheduler *scheduler = state;
    if (!run_is_withdrawn(scheduler->run, job))
        return;
    scheduler->changed = true;
    size_t kept = 0;
    for (size_t i = 0; i < scheduler->arrival_count; i++)
        if (scheduler->arrivals[i] != job)
            scheduler->arrivals[kept++] = scheduler->arrivals[i];
    if (kept == scheduler->arrival_count)
        scheduler_unindex(scheduler, job, false);
    scheduler->arrival_count = kept;
}

static uint64_t rank_in_line(const void *scheduler, uint32_t job)
{
    return scheduler_rank(scheduler, job);
}

static struct quantities quota_room(const void *state, uint32_t job)
{
    const struct scheduler *scheduler = state;
    const struct admission *admission = scheduler->discipline->admission;
    return admission->room ? admission->room(scheduler, scheduler_leaf(scheduler, job),
                                             is_preemptible(scheduler->run, job), false)
                           : quantities_all(AMOUNT_UNLIMITED);
}

static bool nodes_were_supplied(struct scheduler *scheduler)
{
    const struct backfill *backfill = scheduler->discipline->backfill;
    return scheduler->indexed &&
           run_supply_line(scheduler->run,
                           &(struct waiting_line){scheduler, rank_in_line, quota_room,
                                                  backfill->holds_back, backfill == &backfill_none,
                                                  NULL});
}

/* By a rule between pods, a new member may let a waiting job start. */
static bool growth_unblocks(struct scheduler *scheduler)
{
    uint64_t unblockings = run_view(scheduler->run)->unblockings;
    growth_serve(scheduler);
    return unblockings != run_view(scheduler->run)->unblockings && scheduler->indexed;
}

static void schedule(void *state)
{
    struct scheduler *scheduler = state;
    const struct preemption *preemption = scheduler->discipline->preemption;
    /* A job that is alone and fits starts under every discipline, and this is the usual case. */
    if (!scheduler->indexed && scheduler->arrival_count == 1 && !scheduler->growth &&
        scheduler_try(scheduler, scheduler->arrivals[0])) {
        scheduler->arrival_count = 0;
        return;
    }
    if (scheduler->has_fresh)
        pending_age(scheduler->index);
    scheduler->has_fresh = false;
    growth_follow(scheduler);
    bool between_passes = preemption && preemption->make_room;
    scheduler->retry_all = between_passes && preemption->must_retry(scheduler->preemption);
    uint64_t unblockings;
    do {
        unblockings = run_view(scheduler->run)->unblockings;
        freed_nodes_set(&scheduler->freed, scheduler->run);
        scheduler->discipline->backfill->pass(scheduler->backfill);
        scheduler->arrival_count = 0;
    } while (
        (unblockings != run_view(scheduler->run)->unblockings && scheduler->indexed) ||
        (between_passes && scheduler->indexed && preemption->make_room(scheduler->preemption)) ||
        nodes_were_supplied(scheduler) || growth_unblocks(scheduler));
    scheduler->changed = false;
    const struct run_view *view = run_view(scheduler->run);
    ensure(view->halted || scheduler->indexed - growth_indexed(scheduler->growth) ==
                               view->waiting - view->following);
}

void scheduler_pass(struct scheduler *scheduler)
{
    schedule(scheduler);
}

static void release(void *state)
{
    struct scheduler *scheduler = state;
    pending_free(scheduler->index);
    tournament_release(&scheduler->tournament);
    turns_release(&scheduler->turns);
    waiting_charges_release(&scheduler->waiting);
    lanes_release(&scheduler->lanes);
    FREE_ALL(scheduler->arrivals, scheduler->freed.items);
}

void scheduler_listen(struct run *run, const struct discipline *discipline)
{
    static const struct listener listener = {
        .queued = queued, .rejected = rejected, .schedule = schedule};
    const struct ordering *ordering = discipline->ordering;
    const struct backfill *backfill = discipline->backfill;
    ensure(!ordering->by_fair_share || !backfill->tries_every_arrival);
    ensure(!discipline->admission->rejects_misfits || backfill->tries_every_arrival);
    ensure(!discipline->preemption ||
           (discipline->preemption->suspends ? ordering->keying != NULL
                                             : ordering->key == order_by_priority.key));

    struct scheduler *scheduler = run_state(run, sizeof *scheduler, release);
    *scheduler = (struct scheduler){.run = run, .discipline = discipline};
    scheduler->tells_leaves_apart = queue_tree_has_limits(run_inputs(run)->queues);
    if (ordering->by_fair_share || discipline->admission->room ||
        (discipline->preemption && discipline->preemption->make_room))
        share_accounts_begin(scheduler);
    if (ordering->by_fair_share)
        walk_prepare(scheduler);

    uint32_t lanes = ordering->by_fair_share ? scheduler->shares->root : 1;
    bool tests_room = backfill->needs == INDEX_RANK_ONLY && discipline->preemption;
    scheduler->index = pending_new(run, lanes, tests_room ? INDEX_ROOM : backfill->needs);
    if (ordering->keying)
        scheduler->standings = standings_new(scheduler);
    if (run_view(run)->prepared->elastic_count)
        growth_begin(scheduler);
    scheduler->backfill = backfill->create(scheduler);
    if (discipline->preemption)
        scheduler->preemption = discipline->preemption->create(scheduler);
    run_listen(run, &listener, scheduler);
    if (run_settings(run)->rescheduling.every_ms)
        rescheduling_begin(scheduler);
}
