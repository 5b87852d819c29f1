/* KAI Scheduler's allocate action: any waiting job that fits starts. Arrivals go through the index
 * like the rest, so that it works under any ordering. */
#include "replay/queues/common/scheduler.h"

static void *create(struct scheduler *scheduler)
{
    return scheduler;
}

static bool may_start(void *context, struct probe *probe)
{
    struct scheduler *scheduler = context;
    bool anywhere = probe->fresh || scheduler->retry_all || *probe->held_back;
    return scheduler_admits_any(scheduler, probe, true) &&
           (anywhere || probe_fits_on(scheduler->run, probe, &scheduler->freed)) &&
           probe_fits(scheduler->run, probe);
}

static bool sort_may_start(void *run, struct probe *probe)
{
    return probe_fits_anywhere(run, probe) &&
           (is_one_member(&probe->gang) || !probe->monotone || probe_fits(run, probe));
}

static void pass(void *state)
{
    struct scheduler *scheduler = state;
    uint32_t freed = 0;
    run_freed_nodes(scheduler->run, &freed);
    scheduler_index_arrivals(scheduler);
    growth_follow(scheduler);
    bool fresh_only = !freed && !scheduler->changed && !scheduler->retry_all;
    struct pending_test test = {may_start, scheduler, PURPOSE_START, .fresh_only = fresh_only};
    struct lane_filter filter = {.sort_passes = sort_may_start, .context = scheduler->run};
    walk_begin(scheduler, test, &filter);
    for (uint32_t job; (job = walk_next(scheduler)) != JOB_NONE;) {
        walk_settle(scheduler, scheduler_try(scheduler, job));
        /* An elastic job goes back in line for its next step. */
        if (growth_has_changed(scheduler->growth)) {
            growth_follow(scheduler);
            walk_begin(scheduler, test, &filter);
        }
    }
    scheduler_record_nofits(scheduler);
}

const struct backfill backfill_allocate = {
    .create = create, .pass = pass, .needs = INDEX_ROOM, .indexes_growth = true};
