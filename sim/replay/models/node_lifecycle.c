/* Nodes that go down, drain, return, join and retire: as given, or by seeded failure and repair. */
#include "replay/models/node_lifecycle/lifecycle.h"

/* A job that faults stop this often between two checkpoints would keep the run going for ever. */
enum { MAX_FRUITLESS_FAULTS = 1000 };

struct lifecycle_model {
    struct node_lifecycle lifecycle;
    struct given_changes given;
    struct seeded_faults seeded;
    uint16_t *fruitless_faults; /* by job, since it last saved any work */
    size_t fruitless_count, fruitless_capacity;
    uint32_t abandoned;
};

static void abandon_if_hopeless(void *state, const struct job_change *stop)
{
    struct lifecycle_model *model = state;
    uint32_t job = stop->running->job;
    if (stop->cause == STOP_FINISHED || stop->running->end_ms == TIME_ENDLESS)
        return;
    EXTEND_TO(model->fruitless_faults, model->fruitless_count, model->fruitless_capacity, job);
    uint16_t *faults = &model->fruitless_faults[job];
    *faults = stop->saved_ms ? 0 : (uint16_t)(*faults + (stop->cause == STOP_NODE_DOWN));
    if (*faults == MAX_FRUITLESS_FAULTS) {
        run_abandon(model->lifecycle.run, job);
        model->abandoned++;
    }
}

static bool begin(void *state, struct run *run, struct error *err)
{
    static const struct listener listener = {.stopped = abandon_if_hopeless};
    struct lifecycle_model *model = state;
    struct node_lifecycle *lifecycle = &model->lifecycle;
    const struct node_events *events = run_inputs(run)->events;
    lifecycle->run = run;
    lifecycle->nodes = allocate(run_inputs(run)->cluster->count, sizeof *lifecycle->nodes);
    bool has_events = events && events->count && run_has_clock_for(run, "the events");
    given_changes_init(&model->given, lifecycle);
    bool seeded = run_settings(run)->mean_up_ms > 0 && run_has_clock_for(run, "seeded faults");
    if (has_events || seeded)
        run_track_node_jobs(run);
    if (has_events && !given_changes_add_events(&model->given, err))
        return false;
    given_changes_set_timers(&model->given);
    if (seeded || run_view(run)->prepared->has_spot)
        run_listen(run, &listener, model);
    return !seeded || seeded_faults_begin(&model->seeded, lifecycle, err);
}

/* A node is paid for from when it joins until it retires, whether or not it is up. */
static void bill_owned_nodes(const struct node_lifecycle *lifecycle, struct run *run)
{
    const struct cluster *cluster = run_inputs(run)->cluster;
    struct node_cost *costs = run_result(run)->node_costs;
    double end_ms = run_view(run)->elapsed_ms;
    for (size_t id = 0; costs && id < cluster->count; id++) {
        const struct node_status *node = &lifecycle->nodes[id];
        double until_ms = node->retired ? node->retired_ms : node->absent ? 0 : end_ms;
        if (!cluster->facts[id].per_use)
            costs[id].billed_hours =
                end_ms == 0 ? !node->absent : (until_ms - node->joined_ms) / MS_PER_HOUR;
    }
}

static void summarise(void *state, struct run *run)
{
    const struct lifecycle_model *model = state;
    const struct node_lifecycle *lifecycle = &model->lifecycle;
    struct notices *notices = &run_result(run)->notices;
    double down_ms = gauge_area(&lifecycle->nodes_down, run_view(run)->elapsed_ms);
    bill_owned_nodes(lifecycle, run);
    run_add_metric(run, "faults.count", (double)lifecycle->faults);
    run_add_metric(run, "faults.node_days_down", down_ms / (24 * MS_PER_HOUR));
    run_add_metric(run, "faults.abandoned_jobs", model->abandoned);
    given_changes_notices(&model->given, notices);
    NOTICE_COUNT(notices, "JobsAbandoned", model->abandoned,
                 "%u of the jobs were stopped by faults or interruptions time after time before "
                 "saving any work, and are left waiting; give them checkpoints");
}

static void release(void *state)
{
    struct lifecycle_model *model = state;
    given_changes_release(&model->given);
    seeded_faults_release(&model->seeded);
    FREE_ALL(model->lifecycle.nodes, model->fruitless_faults);
}

const struct model model_node_lifecycle = {.state_size = sizeof(struct lifecycle_model),
                                           .begin = begin,
                                           .summarise = summarise,
                                           .release = release};
