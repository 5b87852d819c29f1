/* Keeps what each queue asks for and holds, for the parts of a discipline that use fair shares. */
#include "replay/queues/common/scheduler.h"

/* The job asks for its charge so many times more, and holds it so many times more. */
static inline void add_to_queues(struct scheduler *scheduler, uint32_t job,
                                 struct quantities charge, int requests, int holds)
{
    struct share *queues = scheduler->shares->queues;
    bool guaranteed = !is_preemptible(scheduler->run, job);
    uint32_t leaf = scheduler_leaf(scheduler, job);
    for (int r = 0; r < scheduler->shares->resources; r++) {
        for (uint32_t id = leaf; id != QUEUE_ROOT; id = queues[id].parent) {
            struct resource_share *share = &queues[id].of[r];
            share->requested += requests * charge.of[r];
            share->allocated += holds * charge.of[r];
            share->guaranteed += guaranteed ? holds * charge.of[r] : 0;
        }
    }
    shares_touch(scheduler->shares, leaf);
    if (guaranteed && holds)
        lanes_note_quota_change(&scheduler->lanes);
}

void share_accounts_ask(struct scheduler *scheduler, uint32_t job, struct quantities charge,
                        int times)
{
    add_to_queues(scheduler, job, charge, times, 0);
}

static void queued(void *state, uint32_t job)
{
    add_to_queues(state, job, scheduler_charge(state, job), 1, 0);
}

static void rejected(void *state, uint32_t job, const char *code UNUSED)
{
    if (run_is_queued(((struct scheduler *)state)->run, job))
        add_to_queues(state, job, scheduler_charge(state, job), -1, 0);
}

static void started(void *state, const struct job_change *start)
{
    struct scheduler *scheduler = state;
    uint32_t job = start->running->job;
    if (start->was_queued)
        add_to_queues(scheduler, job, scheduler_charge(scheduler, job), -1, 0);
    add_to_queues(scheduler, job, run_held_charge(scheduler->run, start->running), 1, 1);
    scheduler->changed = true;
}

static void stopped(void *state, const struct job_change *stop)
{
    struct scheduler *scheduler = state;
    add_to_queues(scheduler, stop->running->job, run_held_charge(scheduler->run, stop->running), -1,
                  -1);
    scheduler->changed = true;
}

static void release(void *state)
{
    shares_release(state);
}

void share_accounts_begin(struct scheduler *scheduler)
{
    static const struct listener listener = {
        .queued = queued, .rejected = rejected, .started = started, .stopped = stopped};
    const struct run_inputs *inputs = run_inputs(scheduler->run);
    bool has_tree = inputs->queues && inputs->queues->count;
    scheduler->shares = run_state(scheduler->run, sizeof *scheduler->shares, release);
    shares_init(scheduler->shares, inputs->queues,
                has_tree ? 1 : (uint32_t)inputs->workload->queues.count);
    scheduler->tells_leaves_apart = true;
    scheduler->counted_node_changes = UINT64_MAX;
    run_listen(scheduler->run, &listener, scheduler);
}

void share_accounts_divide(struct scheduler *scheduler)
{
    const struct run_view *view = run_view(scheduler->run);
    if (scheduler->counted_node_changes != view->node_changes) {
        scheduler->counted_node_changes = view->node_changes;
        scheduler->changed = true;
        scheduler->open_share = run_open_charge(scheduler->run);
    }
    if (shares_divide(scheduler->shares, scheduler->open_share)) {
        scheduler->changed = true;
        scheduler->share_changes++;
    }
}
