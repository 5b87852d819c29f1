/* A run's set-up, and the questions that a discipline may ask of it. */
#include "replay/core/run.h"

#include <stdlib.h>

bool run_init(struct run *run, const struct prepared_inputs *prepared, struct result *result,
              struct error *err)
{
    run->prepared = prepared;
    run->jobs = prepared->inputs.workload->jobs;
    run->settings = &result->settings;
    run->result = result;
    run->err = err;
    run->wake_ms = TIME_ENDLESS;
    run->free_slot = JOB_NONE;
    if (!arrivals_arrange(&run->arrivals, prepared, run->settings, err))
        return false;
    run->now_ms = run->latest_ms = run->arrivals.first_ms;
    run->tie_order = tie_order(prepared, run->settings);
    run->cluster = run_new_cluster(run);
    run->totals = ps_cluster_totals(run->cluster);
    run->marks = allocate(run->arrivals.count, sizeof *run->marks);
    run->freed = reallocate(NULL, prepared->size->nodes, sizeof *run->freed);
    run->is_freed = allocate(prepared->size->nodes, sizeof *run->is_freed);
    if (prepared->leaf)
        run->queue_used = allocate(prepared->inputs.queues->count, sizeof *run->queue_used);
    if (run->settings->keep & KEEP_OUTCOMES) {
        result->outcome_count = run->arrivals.count;
        result->outcomes = allocate(result->outcome_count, sizeof *result->outcomes);
    }
    run->needs_slots = run->arrivals.timed || prepared->can_overcommit || prepared->leaf ||
                       run->settings->keep & (KEEP_OUTCOMES | KEEP_PLACEMENTS);
    tally_init(run);
    usage_init(run);
    slowdown_init(run);
    if (!outages_init(run) || !timeline_init(run))
        return false;
    if (run->slowdown.demand || run->outages.can_evict)
        run->node_jobs = allocate(prepared->size->nodes, sizeof *run->node_jobs);
    return true;
}

void run_release(struct run *run)
{
    if (run->queue)
        run->discipline->destroy(run->queue);
    if (run->cluster)
        ps_cluster_free(run->cluster);
    for (uint32_t node = 0; run->node_jobs && node < run->prepared->size->nodes; node++)
        free(run->node_jobs[node].slots);
    free(run->node_jobs);
    free(run->tie_order);
    free(run->marks);
    free(run->setbacks);
    free(run->slots);
    free(run->freed);
    free(run->is_freed);
    free(run->queue_used);
    arrivals_discard(&run->arrivals);
    outages_release(&run->outages);
    slowdown_release(&run->slowdown);
    tally_release(&run->tally);
    usage_release(&run->usage);
    fragmentation_release(&run->fragmentation);
    departures_release(&run->departures);
}

void run_mark_freed(struct run *run, uint32_t node)
{
    if (run->waiting && !run->is_freed[node]) {
        run->is_freed[node] = true;
        run->freed[run->freed_count++] = node;
    }
}

void run_report_progress(struct run *run)
{
    const struct observer *observer = run->observer;
    double done = (double)(run->arrived - run->waiting) / run->arrivals.count;
    if (observer && observer->on_progress && !observer->on_progress(observer->context, done))
        run->halted = true;
}

void run_fail_illegal_choice(struct run *run)
{
    run->halted = run->failed = true;
    (void)fail(run->err,
               "--policy: %s made an illegal choice, of a node or devices that it was not offered; "
               "each pick must be an index into the offer's options, on a device of its own",
               run->settings->policy->name);
}

int64_t run_now(const struct run *run)
{
    return run->now_ms;
}

const struct settings *run_settings(const struct run *run)
{
    return run->settings;
}

const struct run_inputs *run_inputs(const struct run *run)
{
    return &run->prepared->inputs;
}

const struct ps_fleet *run_fleet(const struct run *run)
{
    return run->prepared->fleet;
}

const struct ps_placer *run_placer(const struct run *run)
{
    return run->prepared->placer;
}

struct notices *run_notices(struct run *run)
{
    return &run->result->notices;
}

struct ps_cluster *run_cluster(struct run *run)
{
    return run->cluster;
}

struct ps_cluster *run_new_cluster(const struct run *run)
{
    return ps_cluster_new(&(struct ps_cluster_setup){.placer = run->prepared->placer,
                                                     .search = run->settings->search,
                                                     .node_order = run->tie_order,
                                                     .seed = run->settings->seed});
}

bool run_halted(const struct run *run)
{
    return run->halted;
}

uint32_t run_job_count(const struct run *run)
{
    return run->arrivals.count;
}

const struct job *run_job(const struct run *run, uint32_t job)
{
    return job_at(run, job);
}

struct ps_gang run_gang(const struct run *run, uint32_t job)
{
    struct ps_gang gang = prepared_gang(run->prepared, job_at(run, job));
    gang.key = job;
    return gang;
}

uint64_t run_rank(const struct run *run, uint32_t job)
{
    return (uint64_t)((int64_t)INT32_MAX - job_at(run, job)->priority) << 32 | job;
}

int64_t run_expected_ms(const struct run *run, uint32_t job)
{
    const struct job *spec = job_at(run, job);
    int64_t limit_ms = run->prepared->has_time_limits
                           ? job_detail(run->prepared->inputs.workload, spec)->time_limit_ms
                           : 0;
    int64_t expected_ms = limit_ms ? limit_ms : work_left_ms(run, job);
    if (expected_ms != TIME_ENDLESS && run->prepared->has_on_demand_mig && spec->request.gpus)
        expected_ms += run->settings->mig_setup_ms;
    return expected_ms;
}

const uint32_t *run_freed_nodes(const struct run *run, uint32_t *count)
{
    *count = run->freed_count;
    return run->freed;
}

uint64_t run_node_changes(const struct run *run)
{
    return run->outages.changes;
}

const struct running *run_running(const struct run *run, uint32_t running_id)
{
    return run->slots[running_id].running.booking ? &run->slots[running_id].running : NULL;
}

uint32_t run_running_id_count(const struct run *run)
{
    return (uint32_t)run->id_count;
}

bool run_has_nofit(const struct run *run, uint32_t job)
{
    return run->marks[job] & MARK_NOFIT;
}

void run_wake_at(struct run *run, int64_t time_ms)
{
    if (time_ms > run->now_ms && time_ms < run->wake_ms)
        run->wake_ms = time_ms;
}

void run_count_steps(struct run *run, uint64_t steps)
{
    run->queue_steps += steps;
}
