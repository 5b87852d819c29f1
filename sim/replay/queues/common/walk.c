/* Going through the indexed jobs in a discipline's order. Under a fair-share ordering each leaf of
 * the queue tree offers its next job, and a tournament picks among the offers. */
#include "replay/queues/common/scheduler.h"

#define LANE_NONE UINT32_MAX

void walk_prepare(struct scheduler *scheduler)
{
    lanes_init(&scheduler->lanes, scheduler->shares->root);
    scheduler->takes_turns = run_settings(scheduler->run)->rules.orders_as_kai;
    if (scheduler->takes_turns) {
        waiting_charges_init(&scheduler->waiting, scheduler->shares->root);
        turns_init(&scheduler->turns, scheduler->shares, &scheduler->waiting);
    } else {
        tournament_init(&scheduler->tournament, scheduler->shares, shares_before);
    }
}

static void choose_next(struct scheduler *scheduler, uint32_t leaf)
{
    uint32_t job = pending_next(scheduler->index, leaf, UINT64_MAX);
    struct ranked_charge next = {.rank = NO_RANK};
    if (job != JOB_NONE)
        next = (struct ranked_charge){pending_found_rank(scheduler->index, leaf),
                                      scheduler_charge(scheduler, job)};
    turns_choose(&scheduler->turns, leaf, next);
}

static struct candidate next_offer(struct scheduler *scheduler, uint32_t leaf)
{
    struct candidate candidate = {.job = pending_next(scheduler->index, leaf, UINT64_MAX),
                                  .leaf = leaf};
    if (candidate.job != JOB_NONE)
        candidate.charge = scheduler_charge(scheduler, candidate.job);
    return candidate;
}

void walk_begin(struct scheduler *scheduler, struct pending_test test,
                const struct lane_filter *filter)
{
    if (!scheduler->discipline->ordering->by_fair_share) {
        pending_begin(scheduler->index, 0, test);
        return;
    }
    scheduler->walk_lane = LANE_NONE;
    struct lanes *lanes = &scheduler->lanes;
    struct lane_filter answers = filter ? *filter : (struct lane_filter){0};
    if (filter)
        lanes_update(scheduler);
    if (scheduler->takes_turns)
        turns_begin(&scheduler->turns);
    else
        tournament_clear(&scheduler->tournament);
    EACH_MEMBER (leaf, filter ? lanes->admitted : lanes->waiting, 0, lanes->count) {
        if ((test.fresh_only && !pending_has_fresh(scheduler->index, leaf)) ||
            !lanes_pass(lanes, leaf, &answers))
            continue;
        pending_begin(scheduler->index, leaf, test);
        if (scheduler->takes_turns)
            choose_next(scheduler, leaf);
        else
            tournament_enter(&scheduler->tournament, next_offer(scheduler, leaf));
    }
    if (!scheduler->takes_turns)
        tournament_play_all(&scheduler->tournament);
}

uint32_t walk_next(struct scheduler *scheduler)
{
    if (!scheduler->discipline->ordering->by_fair_share)
        return pending_next(scheduler->index, 0, UINT64_MAX);
    if (scheduler->walk_lane != LANE_NONE && scheduler->takes_turns) {
        choose_next(scheduler, scheduler->walk_lane);
    } else if (scheduler->walk_lane != LANE_NONE) {
        tournament_replay(&scheduler->tournament, next_offer(scheduler, scheduler->walk_lane));
    }
    struct candidate winner = scheduler->takes_turns ? turns_next(&scheduler->turns)
                                                     : tournament_next(&scheduler->tournament);
    scheduler->walk_lane = winner.job == JOB_NONE ? LANE_NONE : winner.leaf;
    return winner.job;
}

/* A lane's offer was tested before the jobs of other lanes started. They may since have used up the
 * limit or the quota of a parent. */
static bool offer_is_held_back(const struct scheduler *scheduler)
{
    uint32_t job = job_of_rank(pending_found_rank(scheduler->index, scheduler->walk_lane));
    return scheduler->shares->queues[scheduler->walk_lane].depth > 1 &&
           (!scheduler_admits(scheduler, job, false) ||
            !run_within_limits(scheduler->run, scheduler->walk_lane,
                               scheduler_charge(scheduler, job)));
}

void walk_settle(struct scheduler *scheduler, bool left)
{
    if (!left && scheduler->discipline->ordering->by_fair_share && offer_is_held_back(scheduler))
        pending_hold_back(scheduler->index, scheduler->walk_lane);
    if (left && scheduler->takes_turns)
        waiting_charges_remove(&scheduler->waiting, scheduler->walk_lane,
                               pending_found_rank(scheduler->index, scheduler->walk_lane));
    if (left && scheduler->growth)
        growth_set_indexed(scheduler->growth,
                           job_of_rank(pending_found_rank(scheduler->index, scheduler->walk_lane)),
                           false);
    scheduler->indexed -= left;
    if (left)
        lanes_count(&scheduler->lanes, scheduler->walk_lane, -1);
    pending_settle(scheduler->index, scheduler->walk_lane, left);
}

bool walk_heads(struct scheduler *scheduler, struct queue_head *head,
                bool (*start)(void *context, uint32_t job), void *context)
{
    uint32_t freed = 0, started = JOB_NONE;
    run_freed_nodes(scheduler->run, &freed);
    bool head_stands = scheduler_index_arrivals(scheduler) > head->rank && head->job != JOB_NONE &&
                       run_is_queued(scheduler->run, head->job) &&
                       !scheduler->discipline->ordering->by_fair_share && !scheduler->reordered;
    scheduler->reordered = false;
    if (head_stands) {
        if (!freed || !start(context, head->job))
            return false;
        started = head->job;
    }
    walk_begin(scheduler, (struct pending_test){.purpose = PURPOSE_HEAD}, NULL);
    while ((head->job = walk_next(scheduler)) != JOB_NONE &&
           (head->job == started || start(context, head->job)))
        walk_settle(scheduler, true);
    head->rank =
        head->job == JOB_NONE ? 0 : pending_found_rank(scheduler->index, scheduler->walk_lane);
    return true;
}
