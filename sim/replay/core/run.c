/* A run's set-up, its listeners and its end. */
#include "replay/core/gangs/parts.h"
#include "replay/core/loop.h"

struct run *run_new(const struct prepared_inputs *prepared, struct result *result,
                    struct error *err)
{
    struct run *run = allocate(1, sizeof *run);
    struct run_view *view = &run->view;
    view->prepared = prepared;
    view->settings = &result->settings;
    run->result = result;
    run->err = err;
    if (!arrivals_arrange(&view->arrivals, prepared, view->settings, err)) {
        run_free(run);
        return NULL;
    }
    view->now_ms = view->latest_ms = view->arrivals.first_ms;
    view->jobs = (struct job_table){
        .workload = prepared->inputs.workload,
        .sources = reallocate(NULL, view->arrivals.count, sizeof *view->jobs.sources),
        .marks = reallocate(NULL, view->arrivals.count, sizeof *view->jobs.marks),
        .capacity = view->arrivals.count};
    run->tie_order = tie_order(prepared, view->settings);
    run->cluster = run_new_cluster(run);
    view->totals = ps_cluster_totals(run->cluster);
    run->nodes = allocate(prepared->size->nodes, sizeof *run->nodes);
    run->freed = reallocate(NULL, prepared->size->nodes, sizeof *run->freed);
    if (prepared->leaf)
        run->queue_used = allocate(prepared->inputs.queues->count, sizeof *run->queue_used);
    run->keeps_running_jobs = view->arrivals.timed || prepared->leaf || prepared->rows;
    run->has_paces = view->arrivals.timed && (prepared->speeds || prepared->rows);
    run->free_id = run->free_timer = JOB_NONE;
    if ((run->sees_time = ps_policy_sees_time(view->settings->policy)))
        moment_listen(run);
    run->thorough = ensure_thoroughly();
    return run;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    while (run->owned_count) {
        struct owned_state owned = run->owned[--run->owned_count];
        if (owned.release)
            owned.release(owned.state);
        free(owned.state);
    }
    if (run->cluster)
        ps_cluster_free(run->cluster);
    for (uint32_t node = 0; run->node_jobs && node < run->view.prepared->size->nodes; node++)
        free(run->node_jobs[node].running_ids);
    for (size_t job = 0; job < run->row_count; job++)
        free(run->rows[job].parts.items);
    struct job_table *jobs = &run->view.jobs;
    FREE_ALL(run->running_of, run->rows, run->first_members, run->owned, run->node_jobs, run->nodes,
             run->freed, run->tie_order, run->queue_used, run->running, run->paces, run->timers,
             jobs->sources, jobs->marks, jobs->submitted, jobs->saved_ms, jobs->holds,
             run->limit_used_ms);
    arrivals_discard(&run->view.arrivals);
    events_release(&run->events);
    buffer_release(&run->unused_in_fill);
    free(run);
}

void *run_state(struct run *run, size_t size, void (*release)(void *state))
{
    void *state = allocate(1, size);
    APPEND(run->owned, run->owned_count, run->owned_capacity, (struct owned_state){state, release});
    return state;
}

void run_listen(struct run *run, const struct listener *listener, void *state)
{
    void (*hooks[HOOKS])(void);
    memcpy((void *)hooks, listener, sizeof hooks);
    for (size_t hook = 0; hook < HOOKS; hook++) {
        size_t count = 0;
        while (run->listeners[hook][count].to)
            count++;
        ensure(count < MAX_LISTENERS && !run->view.jobs.count);
        if (hooks[hook])
            run->listeners[hook][count] = (struct listening){listener, state};
    }
    run->keeps_running_jobs |= !listener->ignores_running_ids;
    run->has_paces |= run->view.arrivals.timed && (listener->setup_ms || listener->stretch);
}

struct result *run_result(struct run *run)
{
    return run->result;
}

void run_halt(struct run *run)
{
    run->view.halted = true;
}

struct error *run_fail(struct run *run)
{
    run->view.halted = run->failed = true;
    return run->err;
}

bool run_has_clock_for(struct run *run, const char *what)
{
    if (!run->view.arrivals.timed)
        buffer_format(&run->unused_in_fill, "%s%s", run->unused_in_fill.length ? ", " : "", what);
    return run->view.arrivals.timed;
}

uint64_t run_revise(struct run *run)
{
    return ++run->view.revision;
}

void run_count_steps(struct run *run, uint64_t steps)
{
    run->view.queue_steps += steps;
}

const struct running_job *run_running(const struct run *run, uint32_t running_id)
{
    return run->running[running_id].booking ? &run->running[running_id] : NULL;
}

uint32_t run_running_id_count(const struct run *run)
{
    return (uint32_t)run->id_count;
}

struct ps_cluster *run_cluster(const struct run *run)
{
    return run->cluster;
}

struct ps_cluster *run_new_cluster(const struct run *run)
{
    struct ps_cluster *cluster =
        ps_cluster_new(&(struct ps_cluster_setup){.placer = run->view.prepared->placer,
                                                  .search = run->view.settings->search,
                                                  .node_order = run->tie_order,
                                                  .seed = run->view.settings->seed});
    if (run->cluster)
        ps_cluster_follow(cluster, run->cluster);
    return cluster;
}
