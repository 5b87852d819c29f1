/* Counts the jobs that ever shared an overcommitted device. Only a start can overcommit a device,
 * so a job was exposed if such a start, its own included, came on one of its devices while it ran.
 * That needs no list of each device's tenants. */
#include "replay/model.h"

struct overcommit {
    struct run *run;
    uint32_t starts;      /* that left some device overcommitted */
    uint32_t *last_start; /* by device: that count, at the last such start on it */
    uint32_t *before;     /* by running id: that count, before the job started */
    size_t before_count, before_capacity;
    bool *exposed; /* by job */
    size_t exposed_count, exposed_capacity;
    uint32_t exposed_jobs;
};

static void started(void *state, const struct job_change *start)
{
    struct overcommit *overcommit = state;
    const struct run_view *view = run_view(overcommit->run);
    EXTEND_TO(overcommit->before, overcommit->before_count, overcommit->before_capacity,
              start->running_id);
    overcommit->before[start->running_id] = overcommit->starts;
    if (!view->totals->overcommitted_devices)
        return;
    overcommit->starts++;
    for (const struct ps_hold *hold = start->holds; hold < start->holds + start->hold_count;
         hold++) {
        const struct ps_node *node = ps_cluster_node(run_cluster(overcommit->run), hold->node);
        if (holds_device(hold) && ps_node_device(node, (uint32_t)hold->device).overcommitted)
            overcommit->last_start[prepared_device(view->prepared, hold)] = overcommit->starts;
    }
}

static void count_if_exposed(struct overcommit *overcommit, uint32_t running_id)
{
    const struct running_job *running = run_running(overcommit->run, running_id);
    const struct prepared_inputs *prepared = run_view(overcommit->run)->prepared;
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(running->booking, &count);
    for (const struct ps_hold *hold = holds; hold < holds + count; hold++) {
        if (!holds_device(hold) || overcommit->last_start[prepared_device(prepared, hold)] <=
                                       overcommit->before[running_id])
            continue;
        EXTEND_TO(overcommit->exposed, overcommit->exposed_count, overcommit->exposed_capacity,
                  running->job);
        overcommit->exposed_jobs += !overcommit->exposed[running->job];
        overcommit->exposed[running->job] = true;
    }
}

static void stopped(void *state, const struct job_change *stop)
{
    struct overcommit *overcommit = state;
    if (overcommit->starts > overcommit->before[stop->running_id])
        count_if_exposed(overcommit, stop->running_id);
}

static bool begin(void *state, struct run *run, struct error *err UNUSED)
{
    static const struct listener listener = {.started = started, .stopped = stopped};
    struct overcommit *overcommit = state;
    const struct prepared_inputs *prepared = run_view(run)->prepared;
    if (!prepared->can_overcommit)
        return true;
    overcommit->run = run;
    overcommit->last_start = allocate(prepared->size->devices, sizeof *overcommit->last_start);
    run_listen(run, &listener, overcommit);
    return true;
}

static void summarise(void *state, struct run *run)
{
    struct overcommit *overcommit = state;
    for (uint32_t id = 0; overcommit->starts && id < run_running_id_count(run); id++)
        if (run_running(run, id))
            count_if_exposed(overcommit, id);
    run_add_metric(run, "sharing.overcommit_jobs", overcommit->exposed_jobs);
}

static void release(void *state)
{
    struct overcommit *overcommit = state;
    FREE_ALL(overcommit->last_start, overcommit->before, overcommit->exposed);
}

const struct model statistic_overcommit = {.state_size = sizeof(struct overcommit),
                                           .begin = begin,
                                           .summarise = summarise,
                                           .release = release};
