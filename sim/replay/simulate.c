/* Puts a run together from its models, statistics and scheduler, and steps it to its end. */
#include "model/extension/extension.h"
#include "replay/core/loop.h"
#include "replay/nofit_watch.h"
#include "replay/registry.h"

enum { STEPS_PER_PROGRESS = 1 << 14 };

static void gather_notices(const struct prepared_inputs *prepared, struct notices *notices)
{
    const struct run_inputs *inputs = &prepared->inputs;
    notices_add_all(notices, &inputs->cluster->notices);
    notices_add_all(notices, &inputs->workload->notices);
    if (inputs->queues)
        notices_add_all(notices, &inputs->queues->notices);
    if (inputs->events)
        notices_add_all(notices, &inputs->events->notices);
    notices_add_all(notices, &prepared->notices);
}

/* Replaces what was left to a default by what it came to. */
static bool settle(const struct prepared_inputs *prepared, struct result *result, struct error *err)
{
    struct settings *settings = &result->settings;
    if (!(settings->load >= 0) || !isfinite(settings->load))
        return fail(err, "--load: must be above 0; 1 offers as much as the cluster has");
    if (settings->mode == MODE_AUTOMATIC) {
        settings->mode = prepared->inputs.workload->has_times ? MODE_REPLAY : MODE_FILL;
        if (settings->mode == MODE_FILL)
            notices_add(&result->notices, "DefaultMode",
                        "the workload has no times, so the mode is fill: jobs never leave and "
                        "never wait");
    }
    if (settings->mode == MODE_FILL && prepared->extension)
        return fail(err, "--%s: needs a clock, which a fill does not have; use --mode replay",
                    extension.options->name);
    if (settings->mode == MODE_FILL) {
        settings->queue = FILL_QUEUE;
        settings->queue_plugin = NULL;
        settings->gap_scale = 0;
        return true;
    }
    /* KAI does not consolidate what it has spread. */
    if (settings_policy_traits(settings) & PS_POLICY_SPREADS)
        settings->rules.no_consolidation = true;
    return settings->gap_scale > 0 || settings->load == 0 || settings->steady_ms ||
           prepared_gap_scale(prepared, settings->load, &settings->gap_scale, err);
}

static void play(struct run *run, const struct observer *observer)
{
    const struct run_view *view = run_view(run);
    for (uint64_t step = 1; run_step(run); step++) {
        if (step % STEPS_PER_PROGRESS || !observer || !observer->on_progress)
            continue;
        double done = fmax((double)view->arrived - view->waiting, 0) / view->arrivals.count;
        if (!observer->on_progress(observer->context, done))
            run_halt(run);
    }
}

static void add_work(struct run *run)
{
    const struct ps_work *work = ps_cluster_work(run_cluster(run));
    struct metrics *metrics = &run_result(run)->work;
    metrics_put(metrics, "work.decisions", NULL, (double)work->decisions);
    metrics_put(metrics, "work.node_checks", NULL, (double)work->node_checks);
    metrics_put(metrics, "work.scores", NULL, (double)work->scores);
    metrics_put(metrics, "work.index_steps", NULL, (double)work->index_steps);
    metrics_put(metrics, "work.queue_steps", NULL, (double)run_view(run)->queue_steps);
}

struct begun_model {
    const struct model *model;
    void *state;
};

struct begun_models {
    struct begun_model *items;
    size_t count, capacity;
    struct nofit_watch *watch; /* or NULL */
};

static bool begin_model(struct run *run, const struct model *model, struct begun_models *begun,
                        struct error *err)
{
    void *state = run_state(run, model->state_size, model->release);
    APPEND(begun->items, begun->count, begun->capacity, (struct begun_model){model, state});
    return model->begin(state, run, err);
}

static bool begin(struct run *run, const struct simulation *simulation, struct begun_models *begun,
                  struct error *err)
{
    const struct discipline *discipline = simulation->discipline;
    bool timed = run_view(run)->arrivals.timed;
    bool plain = !discipline || (!discipline->scheduler && !discipline->preemption &&
                                 discipline->backfill->tries_every_arrival);
    if (run_settings(run)->rescheduling.every_ms && run_has_clock_for(run, "--defragment") &&
        discipline && discipline->scheduler)
        return fail(
            err,
            "--defragment: the %s queue plans for the nodes that jobs hold, and cannot have "
            "them moved; leave it out, or use --queue easy",
            discipline->name);
    if (!plain || simulation->settings->queue_plugin)
        run_has_clock_for(run, "the queue");
    if (run_settings(run)->warmup_ms > 0)
        run_has_clock_for(run, "the warm-up");
    if (simulation->settings->gap_scale > 0 && simulation->settings->load == 0)
        run_has_clock_for(run, "--gap-scale");
    for (const struct model *const *model = registered_models; *model; model++)
        if (!begin_model(run, *model, begun, err))
            return false;
    if (timed && discipline && !discipline->scheduler)
        scheduler_listen(run, discipline);
    else if (timed && discipline && !begin_model(run, discipline->scheduler, begun, err))
        return false;
    if (run_inputs(run)->extension && !begin_model(run, extension.model, begun, err))
        return false;
    if (simulation->extra && !begin_model(run, simulation->extra, begun, err))
        return false;
    if (simulation->observer && simulation->observer->on_nofit)
        begun->watch = nofit_watch_begin(run, simulation->observer, discipline);
    run_begin(run, !timed || plain);
    return true;
}

static void summarise(struct run *run, const struct begun_models *begun)
{
    struct result *result = run_result(run);
    result->first_arrival_ms = run_view(run)->arrivals.first_ms;
    result->last_arrival_ms = run_view(run)->arrivals.last_ms;
    result->last_event_ms = run_now(run);
    add_work(run);
    for (size_t i = 0; i < begun->count; i++)
        if (begun->items[i].model->summarise)
            begun->items[i].model->summarise(begun->items[i].state, run);
}

bool simulate_with(const struct simulation *simulation, struct result *result, struct error *err)
{
    const struct prepared_inputs *prepared = simulation->prepared;
    *result = (struct result){.inputs = prepared->inputs,
                              .settings = *simulation->settings,
                              .fleet = prepared->fleet,
                              .domains = &prepared->domains};
    if (simulation->discipline && simulation->discipline->name)
        result->settings.queue = simulation->discipline->name;
    gather_notices(prepared, &result->notices);

    struct begun_models begun = {0};
    struct run *run = settle(prepared, result, err) ? run_new(prepared, result, err) : NULL;
    bool fine = run && begin(run, simulation, &begun, err);
    if (fine)
        play(run, simulation->observer);
    if (fine && begun.watch)
        nofit_watch_end(begun.watch);
    fine = fine && run_end(run);
    if (fine)
        summarise(run, &begun);
    run_free(run);
    free(begun.items);
    return fine;
}

bool simulate(const struct prepared_inputs *prepared, const struct settings *settings,
              const struct observer *observer, struct result *result, struct error *err)
{
    struct simulation simulation = {.prepared = prepared,
                                    .settings = settings,
                                    .observer = observer,
                                    .discipline = discipline_of(settings, err)};
    *result = (struct result){0};
    return simulation.discipline && simulate_with(&simulation, result, err);
}
