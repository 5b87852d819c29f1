/* Keeps what each queue asks for and holds, for the parts of a discipline that use fair shares. */
#include "replay/queues/common/scheduler.h"

static void add_to_queues(struct scheduler *scheduler, uint32_t job, int64_t requested,
                          int64_t allocated)
{
    struct share *queues = scheduler->shares->queues;
    bool guaranteed = !is_preemptible(scheduler->run, job);
    for (uint32_t id = scheduler_leaf(scheduler, job); id != QUEUE_ROOT; id = queues[id].parent) {
        queues[id].requested += requested;
        queues[id].allocated += allocated;
        queues[id].guaranteed += guaranteed ? allocated : 0;
    }
}

static void queued(void *state, uint32_t job)
{
    add_to_queues(state, job, scheduler_charge(state, job), 0);
}

static void rejected(void *state, uint32_t job, const char *code UNUSED)
{
    if (run_is_queued(((struct scheduler *)state)->run, job))
        add_to_queues(state, job, -scheduler_charge(state, job), 0);
}

static void started(void *state, const struct job_change *start)
{
    struct scheduler *scheduler = state;
    uint32_t job = start->running->job;
    int64_t held = run_held_charge(scheduler->run, start->running);
    add_to_queues(scheduler, job, held - (start->was_queued ? scheduler_charge(scheduler, job) : 0),
                  held);
    scheduler->changed = true;
}

static void stopped(void *state, const struct job_change *stop)
{
    struct scheduler *scheduler = state;
    int64_t held = run_held_charge(scheduler->run, stop->running);
    add_to_queues(scheduler, stop->running->job, -held, -held);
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
