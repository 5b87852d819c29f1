#include "session/session.h"

#include "input/generator/generator.h"
#include "model/clocks/clocks.h"
#include "model/extension/extension.h"
#include "session/load.h"
#include "session/run_settings.h"

static bool read_settings(struct session *session, struct error *err)
{
    const struct arguments *arguments = session->arguments;
    struct system_defaults defaults;
    if (!choose_system(argument_at(arguments, "system", 0), &session->system, err) ||
        !system_defaults(session->system, &session->system_context, &defaults, err) ||
        !run_settings_read(&session->settings, arguments, session->system, &defaults, err))
        return false;

    load_into_settings(session, &session->settings);
    session->settings.system_context = &session->system_context;
    struct argument policy = {.label = "--system", .text = defaults.policy};
    if (argument_given(arguments, "policy"))
        policy = *argument_at(arguments, "policy", 0);
    if (!policy_choose(&session->policy, arguments, &policy, err))
        return false;
    session->settings.policy = session->policy.policy;
    session->settings.policy_argument = session->policy.argument;
    session->settings.plugin_traits = session->policy.traits;
    if (argument_given(arguments, "queue")) {
        if (!queue_choose(&session->queue, arguments, argument_at(arguments, "queue", 0), err))
            return false;
        queue_choice_apply(&session->queue, &session->settings);
    }
    return rescheduler_choose(&session->rescheduler, arguments, &session->settings.rescheduling,
                              err);
}

static bool read_first_workload(struct session *session, struct error *err)
{
    const struct argument *argument = argument_at(session->arguments, "workload", 0);
    if (!load_running(session, err) ||
        !load_workload(session, argument, &session->workload, &session->generator, err))
        return false;
    if (!session->generator)
        return true;
    workload_release(&session->workload);
    return load_draw(session, session->generator, session->settings.seed, &session->workload, err);
}

bool session_begin_draws(struct session *session, struct error *err)
{
    if (session->generator || session->redraw || !settings_redraw_arrivals(&session->settings))
        return true;
    workload_copy(&session->trace, &session->workload);
    struct run_inputs inputs = session->inputs;
    inputs.workload = &session->trace;
    session->redraw = redraw_new(&inputs, session->system, &session->settings, err);
    return session->redraw != NULL;
}

static bool redraw_workload(struct session *session, struct error *err)
{
    if (!session->redraw)
        return true;
    workload_release(&session->workload);
    return redraw_jobs(session->redraw, &session->settings, &session->workload, err);
}

static bool adapt(struct session *session, unsigned flags, struct error *err)
{
    const struct system_context *context = &session->system_context;
    forget_row_order(&session->settings, &session->cluster);
    if (session->has_cluster && !(flags & SESSION_CLUSTER_UNADAPTED) &&
        !system_adapt_cluster(session->system, context, &session->cluster, err))
        return false;
    session->settings.rules.topology = system_topology(session->system, context, &session->cluster);
    if (!argument_count(session->arguments, "add") && !session_begin_draws(session, err))
        return false;
    return flags & SESSION_WORKLOAD_UNADAPTED ||
           (redraw_workload(session, err) &&
            (!session->has_workload ||
             system_adapt_workload(session->system, context, &session->cluster, &session->workload,
                                   err)));
}

static unsigned vary_by_default(const struct session *session, unsigned flags)
{
    const struct settings *settings = &session->settings;
    bool fill = settings->mode == MODE_FILL;
    bool drawn = session->generator || settings->steady_ms || (fill && settings->load > 0);
    bool trace = flags & SESSION_VARY_TRACE && session->has_workload && !drawn;
    bool ties = (flags & SESSION_VARY_TIES || trace) && !argument_given(session->arguments, "ties");
    bool arrivals = flags & SESSION_VARY_ARRIVALS || (trace && !fill);
    return (ties ? VARY_TIES : 0) | (arrivals ? VARY_ARRIVALS : 0);
}

bool session_open(struct session *session, const struct arguments *arguments, unsigned flags,
                  struct error *err)
{
    if (!load_shared(session, arguments, err) || !read_settings(session, err))
        return false;
    session->takes_pending_pods = flags & SESSION_PENDING_PODS;
    session->keeps_pending_apart = flags & SESSION_PENDING_APART;
    const struct argument *cluster = argument_at(arguments, "cluster", 0);
    session->has_workload =
        argument_count(arguments, "workload") || argument_count(arguments, "running");
    if (!cluster && !(flags & SESSION_CLUSTER_OPTIONAL))
        return fail(err, NO_CLUSTER_GIVEN);
    if (!session->has_workload && !session->inputs.extension &&
        !(flags & SESSION_WORKLOAD_OPTIONAL))
        return fail(err, NO_WORKLOAD_GIVEN);

    if (cluster && !load_cluster(session, cluster, &session->cluster, err))
        return false;
    session->has_cluster = cluster != NULL;
    if (session->has_workload && !read_first_workload(session, err))
        return false;
    if (!argument_given(arguments, "vary"))
        session->settings.vary = vary_by_default(session, flags);
    session->inputs.others = other_inputs(session);
    return adapt(session, flags, err) &&
           (argument_count(arguments, "add") || session_settle_levels(session, NULL, err));
}

struct input_paths session_paths(struct session *session)
{
    struct input_paths given = arguments_inputs(session->arguments), named = session->named_files;
    size_t count = given.count + named.count;
    const char **all = (const char **)arena_allocate(&session->arena, count, sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = i < given.count ? given.items[i] : named.items[i - given.count];
    return (struct input_paths){all, count};
}

void session_gather_notices(struct session *session)
{
    struct notices *notices = &session->workload.notices;
    if (session->has_workload && has_node_times(&session->cluster, &session->events))
        note_clocks(job_period_of(&session->workload), &session->cluster, &session->events,
                    notices);
    notices_add_all(notices, &session->events.notices);
    notices_add_all(notices, &session->queues.notices);
}

void session_close(struct session *session)
{
    if (session->inputs.extension)
        extension.close(session->inputs.extension);
    generator_free(session->generator);
    redraw_free(session->redraw);
    workload_release(&session->trace);
    workload_release(&session->workload);
    workload_release(&session->running);
    workload_release(&session->pending);
    cluster_release(&session->cluster);
    queue_tree_release(&session->queues);
    node_events_release(&session->events);
    speed_table_release(&session->speeds);
    network_release(&session->network);
    catalogue_release(&session->catalogue);
    policy_choice_release(&session->policy);
    plugin_close(&session->queue.plugin);
    plugin_close(&session->rescheduler);
    arena_release(&session->arena);
}

bool session_read_cluster(struct session *session, const struct argument *argument,
                          struct cluster *cluster, struct error *err)
{
    struct system_context context = session->system_context;
    context.owned = &session->cluster;
    return load_cluster(session, argument, cluster, err) &&
           system_adapt_cluster(session->system, &context, cluster, err);
}

bool session_workload(const struct session *session, struct settings *settings,
                      struct workload *workload, struct error *err)
{
    if (session->generator)
        return load_draw(session, session->generator, settings->seed, workload, err);
    if (session->redraw)
        return redraw_jobs(session->redraw, settings, workload, err);
    workload_copy(workload, &session->workload);
    return true;
}
