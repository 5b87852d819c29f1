/* Any waiting job that fits starts. After a pass none fits, so the next need try only the arrivals,
 * and the jobs that the index says may fit a node freed since. The two are merged by rank. */
#include "replay/queues/common/scheduler.h"

struct greedy {
    struct scheduler *scheduler;
    struct heap untried;
};

static void release(void *state)
{
    heap_release(&((struct greedy *)state)->untried);
}

static void *create(struct scheduler *scheduler)
{
    struct greedy *greedy = run_state(scheduler->run, sizeof *greedy, release);
    greedy->scheduler = scheduler;
    return greedy;
}

/* It may say yes in vain, but never no. */
static bool may_start(void *context, struct probe *probe)
{
    const struct greedy *greedy = context;
    struct run *run = greedy->scheduler->run;
    if (!scheduler_admits_any(greedy->scheduler, probe, true))
        return false;
    /* A job that only a limit held back may fit on any node, freed or not. */
    if (*probe->held_back ? !probe_fits_anywhere(run, probe)
                          : !probe_fits_on(run, probe, &greedy->scheduler->freed))
        return false;
    /* A trial of a gang is slow, so it waits until one of its class has been tried in vain. */
    return is_one_member(&probe->gang) || !probe->monotone || !probe->last_try_failed ||
           probe_fits(run, probe);
}

static void pass(void *state)
{
    struct greedy *greedy = state;
    struct scheduler *scheduler = greedy->scheduler;
    for (size_t i = 0; i < scheduler->arrival_count; i++)
        heap_push(&greedy->untried,
                  (struct heap_item){.key = scheduler_rank(scheduler, scheduler->arrivals[i])});
    uint32_t freed = 0;
    run_freed_nodes(scheduler->run, &freed);
    bool searches = freed && scheduler->indexed;
    if (searches)
        walk_begin(scheduler,
                   (struct pending_test){may_start, greedy, PURPOSE_START, .exact = true}, NULL);

    /* Adding to the index would end the search, so the arrivals that fail are listed till then. */
    size_t failed = 0;
    while (!run_halted(scheduler->run)) {
        uint64_t untried = greedy->untried.count ? greedy->untried.items[0].key : UINT64_MAX;
        uint32_t job = searches ? pending_next(scheduler->index, 0, untried) : JOB_NONE;
        if (job != JOB_NONE) {
            walk_settle(scheduler, scheduler_try(scheduler, job));
        } else if (greedy->untried.count) {
            job = job_of_rank(heap_pop(&greedy->untried).key);
            if (!scheduler_try(scheduler, job))
                scheduler->arrivals[failed++] = job;
        } else {
            break;
        }
    }
    for (size_t i = 0; i < failed; i++)
        scheduler_index(scheduler, scheduler->arrivals[i], true);
    if (scheduler->shares)
        share_accounts_divide(scheduler);
}

const struct backfill backfill_greedy = {
    .create = create, .pass = pass, .needs = INDEX_ROOM, .tries_every_arrival = true};
