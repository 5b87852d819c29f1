#include "replay/core/run.h"

#include <math.h>
#include <stdlib.h>

#define ENTRY(name) extern const struct discipline queue_##name;
#include "queues.inc"
#undef ENTRY

static const struct discipline *const disciplines[] = {
#define ENTRY(name) &queue_##name,
#include "queues.inc"
#undef ENTRY
};

size_t queue_discipline_count(void)
{
    return COUNT_OF(disciplines);
}

const char *queue_discipline_name(size_t index)
{
    return disciplines[index]->name;
}

const char *queue_discipline_summary(size_t index)
{
    return disciplines[index]->summary;
}

const struct discipline *discipline_find(const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(disciplines); i++)
        if (same_text(disciplines[i]->name, name))
            return disciplines[i];
    struct buffer known = {0};
    for (size_t i = 0; i < COUNT_OF(disciplines); i++)
        buffer_format(&known, "%s%s", i ? ", " : "", disciplines[i]->name);
    (void)fail(err, "--queue: there is no queue \"%s\"; use one of %s", name, known.text);
    buffer_release(&known);
    return NULL;
}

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

static void note_unused_in_fill(const struct prepared_inputs *prepared, struct result *result)
{
    const struct settings *settings = &result->settings;
    bool joins = false;
    for (size_t i = 0; i < prepared->inputs.cluster->count; i++)
        joins |= prepared->inputs.cluster->facts[i].joins_later;
    const struct {
        bool given;
        const char *name;
    } parts[] = {
        {!same_text(settings->queue, "none") && !same_text(settings->queue, "greedy"), "the queue"},
        {settings->warmup_ms > 0, "the warm-up"},
        {prepared->inputs.events && prepared->inputs.events->count, "the events"},
        {joins, "the dates at which nodes join"},
        {settings->mean_up_ms > 0, "seeded faults"},
        {settings->slowdown, "the slowdown model"},
        {settings->mig_setup_ms > 0, "the MIG set-up delay"},
    };
    struct buffer unused = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].given)
            buffer_format(&unused, "%s%s", unused.length ? ", " : "", parts[i].name);
    if (unused.length)
        notices_add(&result->notices, "UnusedInFill",
                    "a fill has no clock, so it leaves out %s; use --mode replay", unused.text);
    buffer_release(&unused);
}

static void note_models(struct result *result)
{
    const struct settings *settings = &result->settings;
    if (settings->slowdown)
        notices_add(&result->notices, "Model",
                    "the slowdown model is on: tenants share their device's compute, each asking "
                    "for its gpu_compute, or for all of it; MIG instances and partitions do not "
                    "slow one another");
    if (settings->mig_setup_ms)
        notices_add(&result->notices, "Model",
                    "the MIG set-up delay is on: an instance created on demand is held for %g s "
                    "before its job begins to work",
                    (double)settings->mig_setup_ms / 1000);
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
    if (settings->mode == MODE_FILL) {
        note_unused_in_fill(prepared, result);
        settings->queue = "none";
        settings->gap_scale = 0;
        return true;
    }
    note_models(result);
    /* KAI does not consolidate what it has spread. */
    settings->rules.no_consolidation |= ends_with(settings->policy->name, "spread");
    return settings->gap_scale > 0 || settings->load == 0 ||
           prepared_gap_scale(prepared, settings->load, &settings->gap_scale, err);
}

bool simulate_with(const struct simulation *simulation, struct result *result, struct error *err)
{
    const struct prepared_inputs *prepared = simulation->prepared;
    *result = (struct result){
        .inputs = prepared->inputs, .settings = *simulation->settings, .fleet = prepared->fleet};
    result->settings.queue = simulation->discipline->name;
    gather_notices(prepared, &result->notices);
    if (!settle(prepared, result, err))
        return false;

    struct run *run = allocate(1, sizeof *run);
    run->observer = simulation->observer;
    bool fine = run_init(run, prepared, result, err);
    if (fine && result->settings.mode == MODE_FILL) {
        run_fill(run);
    } else if (fine) {
        run->discipline = simulation->discipline;
        run_replay(run);
    }
    fine = fine && !run->failed;
    if (fine)
        run_summarise(run);
    run_release(run);
    free(run);
    return fine;
}

bool simulate(const struct prepared_inputs *prepared, const struct settings *settings,
              const struct observer *observer, struct result *result, struct error *err)
{
    struct simulation simulation = {
        .prepared = prepared,
        .settings = settings,
        .observer = observer,
        .discipline = discipline_find(settings->queue ? settings->queue : "greedy", err)};
    *result = (struct result){0};
    return simulation.discipline && simulate_with(&simulation, result, err);
}
