#include "study/compare/sweep_setup.h"

#include "base/number.h"
#include "base/parallel.h"
#include "input/generator/generator.h"
#include "model/daemons.h"
#include "model/extension/extension.h"
#include "session/load.h"
#include "session/run_settings.h"
#include "study/compare/labels.h"
#include "study/compare/option_axis.h"

/* NULL if the axis has no value but the default. */
static const struct argument *given(const struct sweep_setup *setup, enum sweep_axis axis,
                                    size_t index)
{
    const struct argument_list *list = &setup->given[axis];
    return index < list->count && list->items[index]->source != FROM_DEFAULT ? list->items[index]
                                                                             : NULL;
}

/* A file's name, or a choice from a few words, is never a grid. */
static bool list_values(struct sweep_setup *setup, const struct arguments *arguments,
                        enum sweep_axis axis, struct error *err)
{
    const char *option = sweep_axis_name(axis);
    struct argument_list *list = &setup->given[axis];
    if (axis >= AXIS_SHARING && axis != AXIS_LOCALITY && !axis_is_time(axis))
        return grid_expand(arguments, option,
                           option_set_find(arguments_options(arguments), option)->choice, list,
                           &setup->arena, err);
    list->count = argument_count(arguments, option);
    list->items = (const struct argument **)arena_allocate(&setup->arena, list->count + 1,
                                                           sizeof *list->items);
    for (size_t i = 0; i < list->count; i++)
        list->items[i] = argument_at(arguments, option, i);
    return true;
}

static bool size_axes(struct sweep_setup *setup, const struct arguments *arguments,
                      struct error *err)
{
    struct sweep *sweep = &setup->sweep;
    if (!arguments_seeds(arguments, &setup->seeds, err))
        return false;
    sweep->seeds = setup->seeds.values;
    sweep->seed_count = setup->seeds.count;
    double runs = (double)sweep->seed_count;
    if (!option_axis_fill(sweep, argument_pairs(arguments, "system-option", &setup->arena),
                          &setup->arena, err))
        return false;
    runs *= (double)sweep->sizes[AXIS_OPTIONS];
    for (enum sweep_axis axis = 0; axis < AXIS_COUNT; axis++) {
        if (axis == AXIS_OPTIONS)
            continue;
        if (!list_values(setup, arguments, axis, err))
            return false;
        sweep->sizes[axis] = MAX(setup->given[axis].count, 1);
        sweep->values[axis] =
            arena_allocate(&setup->arena, sweep->sizes[axis], sizeof(struct sweep_value));
        runs *= (double)sweep->sizes[axis];
    }
    setup->queues = allocate(sweep->sizes[AXIS_QUEUE], sizeof *setup->queues);
    setup->clusters = allocate(sweep->sizes[AXIS_CLUSTER], sizeof *setup->clusters);
    setup->workloads = allocate(sweep->sizes[AXIS_WORKLOAD], sizeof *setup->workloads);
    setup->generators = allocate(sweep->sizes[AXIS_WORKLOAD], sizeof *setup->generators);
    setup->redraws = allocate(sweep->sizes[AXIS_WORKLOAD], sizeof *setup->redraws);

    if (runs > MAX_SWEEP_RUNS)
        return fail(err, "that is %s runs, more than the limit of %s; split the sweep",
                    human_count(runs).text, human_count(MAX_SWEEP_RUNS).text);
    size_t schedulers = sweep_scheduler_count(sweep);
    sweep->schedulers = arena_allocate(&setup->arena, schedulers, sizeof *sweep->schedulers);
    setup->policies = allocate(sweep->sizes[AXIS_POLICY] + schedulers, sizeof *setup->policies);
    if (!argument_count(arguments, "cluster"))
        return fail(err, NO_CLUSTER_GIVEN);
    return argument_count(arguments, "workload") || argument_count(arguments, "running") ||
           argument_count(arguments, extension.options->name) || fail(err, NO_WORKLOAD_GIVEN);
}

static const struct policy_choice *add_policy(struct sweep_setup *setup,
                                              const struct argument *value, struct error *err)
{
    struct policy_choice *choice = &setup->policies[setup->policy_count++];
    return policy_choose(choice, setup->session.arguments, value, err) ? choice : NULL;
}

static bool set_scheduler(struct sweep_setup *setup, size_t index, struct error *err)
{
    const struct sweep *sweep = &setup->sweep;
    struct sweep_scheduler *scheduler = &sweep->schedulers[index];
    struct settings *settings = &scheduler->settings;
    size_t variants = sweep->sizes[AXIS_OPTIONS];
    scheduler->context = setup->session.system_context;
    scheduler->context.options = sweep->values[AXIS_OPTIONS][index % variants].options;
    scheduler->context.shared_options = sweep->sizes[AXIS_SYSTEM] > 1;
    struct system_defaults defaults;
    if (!choose_system(given(setup, AXIS_SYSTEM, index / variants), &scheduler->system, err) ||
        !system_defaults(scheduler->system, &scheduler->context, &defaults, err) ||
        !run_settings_read(settings, setup->session.arguments, scheduler->system, &defaults, err))
        return false;
    load_into_settings(&setup->session, settings);
    settings->system_context = &scheduler->context;
    /* A rescheduler needs only some variant to call it. */
    for (size_t i = 1; !settings->rescheduling.every_ms && i < sweep->sizes[AXIS_DEFRAGMENT]; i++)
        if (!argument_duration(given(setup, AXIS_DEFRAGMENT, i), &settings->rescheduling.every_ms,
                               err))
            return false;
    if (index)
        settings->rescheduling = sweep->schedulers->settings.rescheduling;
    else if (!rescheduler_choose(&setup->session.rescheduler, setup->session.arguments,
                                 &settings->rescheduling, err))
        return false;
    const struct policy_choice *choice =
        add_policy(setup, &(struct argument){.label = "--system", .text = defaults.policy}, err);
    if (!choice)
        return false;
    settings->policy = choice->policy;
    settings->policy_argument = choice->argument;
    scheduler->policy_label = defaults.policy;
    return true;
}

static bool set_policy(struct sweep_setup *setup, const struct argument *name,
                       struct sweep_value *value, struct error *err)
{
    const struct policy_choice *choice = add_policy(setup, name, err);
    if (!choice)
        return false;
    value->policy = choice->policy;
    value->text = choice->argument;
    value->plugin_traits = choice->traits;
    if (choice->plugin.library)
        value->label = plugin_label(name->text);
    return true;
}

static bool set_queue(struct sweep_setup *setup, const struct argument *name, size_t index,
                      struct error *err)
{
    struct queue_choice *choice = &setup->queues[index];
    struct sweep_value *value = &setup->sweep.values[AXIS_QUEUE][index];
    if (!queue_choose(choice, setup->session.arguments, name, err))
        return false;
    value->queue = choice;
    setup->has_queue_plugin |= choice->queue != NULL;
    if (choice->queue)
        value->label = plugin_label(name->text);
    return true;
}

static bool set_load(struct sweep_setup *setup, const struct argument *load,
                     struct sweep_value *value, struct error *err)
{
    /* --gap-scale or --steady-jobs on the command line overrides a scenario's loads. */
    if (setup->sweep.schedulers[0].settings.load == 0) {
        setup->sweep.sizes[AXIS_LOAD] = 1;
        value->label = NULL;
        return true;
    }
    if (!argument_positive(load, &value->load, err))
        return false;
    SCOPED(buffer) text = {0};
    number_exact(&text, value->load);
    if (ends_with(load->text, "%") || load->text[0] == '+')
        value->label = arena_text(&setup->arena, buffer_text(&text));
    return true;
}

static bool set_value(struct sweep_setup *setup, enum sweep_axis axis, size_t index,
                      struct error *err)
{
    const struct argument *argument = given(setup, axis, index);
    struct sweep_value *value = &setup->sweep.values[axis][index];
    value->label = argument ? argument->text : NULL;
    if (!argument)
        return true;
    if (axis == AXIS_ESTIMATES)
        return read_estimates(argument, &value->estimates, err);
    if (axis_is_time(axis))
        return argument_duration(argument, &value->time_ms, err);
    if (axis == AXIS_SHARING)
        value->text = same_text(argument->text, SHARING_AS_IS) ? NULL : argument->text;
    return axis == AXIS_POLICY  ? set_policy(setup, argument, value, err)
           : axis == AXIS_QUEUE ? set_queue(setup, argument, index, err)
           : axis == AXIS_LOAD  ? set_load(setup, argument, value, err)
                                : true;
}

static void tell_apart(struct sweep_setup *setup, enum sweep_axis axis)
{
    struct sweep_value *values = setup->sweep.values[axis];
    size_t count = setup->sweep.sizes[axis];
    if (count == 1)
        return;
    FREED struct file_label *files = allocate(count, sizeof *files);
    for (size_t i = 0; i < count; i++)
        files[i] = (struct file_label){given(setup, axis, i)->text, values[i].label};
    labels_tell_apart(files, count, &setup->arena);
    for (size_t i = 0; i < count; i++)
        values[i].label = files[i].label;
}

static void name_inputs(struct sweep_setup *setup, enum sweep_axis axis)
{
    const struct arguments *arguments = setup->session.arguments;
    for (size_t i = 0; i < setup->sweep.sizes[axis]; i++) {
        const struct argument *argument = given(setup, axis, i);
        argument = argument ? argument : argument_at(arguments, "running", 0);
        const char *name =
            load_name(argument ? argument : argument_at(arguments, extension.options->name, 0));
        setup->sweep.values[axis][i].label = name ? name : base_name(arguments_scenario(arguments));
    }
    tell_apart(setup, axis);
}

struct sweep_reading {
    struct sweep_setup *setup;
    struct error *errors; /* for each workload, then each cluster after the first */
};

static bool read_input(void *context, size_t task)
{
    struct sweep_reading *reading = context;
    struct sweep_setup *setup = reading->setup;
    struct sweep *sweep = &setup->sweep;
    struct error *err = &reading->errors[task];
    if (task >= sweep->sizes[AXIS_WORKLOAD]) {
        size_t index = task - sweep->sizes[AXIS_WORKLOAD] + 1;
        sweep->values[AXIS_CLUSTER][index].cluster = &setup->clusters[index];
        return load_cluster(&setup->session, given(setup, AXIS_CLUSTER, index),
                            &setup->clusters[index], err);
    }
    struct sweep_value *value = &sweep->values[AXIS_WORKLOAD][task];
    workload_init(&setup->workloads[task]);
    if (!load_workload(&setup->session, given(setup, AXIS_WORKLOAD, task), &setup->workloads[task],
                       &setup->generators[task], err))
        return false;
    value->generator = setup->generators[task];
    value->workload = value->generator ? NULL : &setup->workloads[task];
    return true;
}

static bool read_inputs(struct sweep_setup *setup, unsigned threads, struct error *err)
{
    struct session *session = &setup->session;
    struct sweep *sweep = &setup->sweep;
    sweep->values[AXIS_CLUSTER][0].cluster = &session->cluster;
    if (!load_cluster(session, given(setup, AXIS_CLUSTER, 0), &session->cluster, err))
        return false;
    session->has_cluster = true;
    if (!load_running(session, err))
        return false;

    size_t count = sweep->sizes[AXIS_WORKLOAD] + sweep->sizes[AXIS_CLUSTER] - 1;
    struct sweep_reading reading = {setup, allocate(count, sizeof(struct error))};
    bool read = parallel_for(count, threads, read_input, &reading);
    for (size_t i = count; i-- > 0;)
        if (reading.errors[i].kind != ERROR_NONE)
            *err = reading.errors[i];
    free(reading.errors);
    for (size_t i = 0; read && i < sweep->sizes[AXIS_CLUSTER]; i++)
        forget_row_order(&sweep->schedulers[0].settings,
                         i ? &setup->clusters[i] : &session->cluster);
    return read;
}

/* The first variant measures --load, so that all see the same arrivals. */
static bool begin_draws(struct sweep_setup *setup, struct error *err)
{
    struct sweep *sweep = &setup->sweep;
    const struct sweep_scheduler *first = sweep->schedulers;
    struct settings settings = sweep_settings(sweep, 0);
    if (!settings_redraw_arrivals(&settings))
        return true;
    SCOPED(cluster) cluster = {0};
    cluster_copy(&cluster, &setup->session.cluster);
    struct run_inputs inputs = sweep->shared;
    inputs.cluster = &cluster;
    bool begun = system_adapt_cluster(first->system, &first->context, &cluster, err);
    for (size_t i = 0; begun && i < sweep->sizes[AXIS_WORKLOAD]; i++) {
        struct sweep_value *value = &sweep->values[AXIS_WORKLOAD][i];
        inputs.workload = value->workload;
        if (!value->generator)
            value->redraw = setup->redraws[i] = redraw_new(&inputs, first->system, &settings, err);
        begun = sweep_draws_jobs(value);
    }
    return begun;
}

/* The plain model changes a workload alike for any cluster, so that need be done only once. */
static bool adapt_once(struct sweep_setup *setup, struct error *err)
{
    struct sweep *sweep = &setup->sweep;
    const struct system_context *context = &sweep->schedulers[0].context;
    struct cluster *first = &setup->session.cluster;
    sweep->adapted = sweep_scheduler_count(sweep) == 1 && !sweep->schedulers[0].system;
    /* Which daemons run depends on the cluster. */
    for (size_t i = 0; sweep->sizes[AXIS_CLUSTER] > 1 && i < sweep->sizes[AXIS_WORKLOAD]; i++)
        sweep->adapted &= !workload_has_daemons(&setup->workloads[i]);
    for (size_t i = 0; sweep->adapted && i < sweep->sizes[AXIS_CLUSTER]; i++)
        if (!system_adapt_cluster(NULL, context, i ? &setup->clusters[i] : first, err))
            return false;
    for (size_t i = 0; sweep->adapted && i < sweep->sizes[AXIS_WORKLOAD]; i++)
        if (!sweep_draws_jobs(&sweep->values[AXIS_WORKLOAD][i]) &&
            !system_adapt_workload(NULL, context, first, &setup->workloads[i], err))
            return false;
    return true;
}

static bool draw(const void *session, const struct generator *generator, uint64_t seed,
                 struct workload *workload, struct error *err)
{
    return load_draw(session, generator, seed, workload, err);
}

bool sweep_setup_open(struct sweep_setup *setup, const struct arguments *arguments,
                      unsigned threads, struct error *err)
{
    *setup = (struct sweep_setup){.sweep = {.curves = argument_given(arguments, "out"),
                                            .draw = draw,
                                            .draw_context = &setup->session}};
    if (!size_axes(setup, arguments, err) || !load_shared(&setup->session, arguments, err))
        return false;
    for (size_t i = 0; i < sweep_scheduler_count(&setup->sweep); i++)
        if (!set_scheduler(setup, i, err))
            return false;
    for (enum sweep_axis axis = AXIS_SYSTEM; axis < AXIS_COUNT; axis++)
        for (size_t i = 0; axis != AXIS_OPTIONS && i < setup->sweep.sizes[axis]; i++)
            if (!set_value(setup, axis, i, err))
                return false;
    tell_apart(setup, AXIS_POLICY);
    if (setup->has_queue_plugin)
        tell_apart(setup, AXIS_QUEUE);
    name_inputs(setup, AXIS_WORKLOAD);
    name_inputs(setup, AXIS_CLUSTER);
    if (!read_inputs(setup, threads, err))
        return false;
    setup->sweep.shared = setup->session.inputs;
    return begin_draws(setup, err) && adapt_once(setup, err);
}

void sweep_setup_close(struct sweep_setup *setup)
{
    for (size_t i = 0; setup->workloads && i < setup->sweep.sizes[AXIS_WORKLOAD]; i++) {
        workload_release(&setup->workloads[i]);
        generator_free(setup->generators[i]);
        redraw_free(setup->redraws[i]);
    }
    for (size_t i = 0; setup->clusters && i < setup->sweep.sizes[AXIS_CLUSTER]; i++)
        cluster_release(&setup->clusters[i]);
    for (size_t i = 0; i < setup->policy_count; i++)
        policy_choice_release(&setup->policies[i]);
    for (size_t i = 0; setup->queues && i < setup->sweep.sizes[AXIS_QUEUE]; i++)
        plugin_close(&setup->queues[i].plugin);
    session_close(&setup->session);
    FREE_ALL(setup->workloads, setup->generators, setup->redraws, setup->clusters, setup->policies,
             setup->queues, setup->seeds.values);
    arena_release(&setup->arena);
}
