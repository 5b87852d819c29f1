#include "study/check/seeds.h"

#include "base/parallel.h"

#include <stdatomic.h>

void check_run_release(struct check_run *run)
{
    result_release(&run->result);
    prepared_free(run->prepared);
    workload_release(&run->drawn);
    *run = (struct check_run){0};
}

static bool seeds_are_given(const struct arguments *arguments, const struct baseline *before)
{
    const struct argument *many = argument_at(arguments, "seeds", 0);
    /* In release 1.0.0, the seeds at a scenario's top were those of `compare` and `plan` alone. */
    bool for_others = argument_is_shared(arguments, "seeds") && !before->seed_count &&
                      !argument_given(arguments, "vary") && !argument_given(arguments, "steady");
    return many && many->source >= argument_at(arguments, "seed", 0)->source && !for_others;
}

unsigned check_session_flags(const struct arguments *arguments, const struct baseline *before)
{
    const char *varied = baseline_fact(before, "inputs.other.vary");
    if (varied)
        return (strstr(varied, vary_text(VARY_TIES)) ? SESSION_VARY_TIES : 0) |
               (strstr(varied, vary_text(VARY_ARRIVALS)) ? SESSION_VARY_ARRIVALS : 0);
    return !before->seed_count && seeds_are_given(arguments, before) ? SESSION_VARY_TRACE : 0;
}

bool check_choose_seeds(struct check_request *request, const struct baseline *before,
                        struct error *err)
{
    const struct arguments *arguments = request->session->arguments;
    const struct settings *settings = &request->session->settings;
    const struct argument *one = argument_at(arguments, "seed", 0);
    const struct argument *many = argument_at(arguments, "seeds", 0);
    struct seeds *seeds = &request->seeds;
    request->seeded = seeds_are_given(arguments, before);
    if (request->seeded)
        return arguments_seeds(arguments, seeds, err) &&
               (seeds->count <= MAX_CHECK_SEEDS ||
                fail_argument(err, many, "a check takes at most %d seeds; give fewer",
                              MAX_CHECK_SEEDS));
    request->seeded = before->seed_count && one->source != FROM_COMMAND_LINE;
    seeds->count = request->seeded ? before->seed_count : 1;
    seeds->values = allocate(seeds->count, sizeof *seeds->values);
    for (size_t i = 0; i < seeds->count; i++)
        seeds->values[i] = request->seeded ? before->seeds[i].seed : settings->seed;
    return true;
}

struct seed_work {
    const struct check_request *request;
    struct check *check;
    struct notices *notices; /* of each seed */
    struct error *errors;
    atomic_size_t done;
};

/* A seed that the baseline lacks takes the rate of its first. */
static const struct seed_run *stored_rate(const struct baseline *before, uint64_t seed)
{
    const struct seed_run *twin = baseline_find_seed(before, seed);
    return twin ? twin : baseline_run(before, 0);
}

static bool simulate_seed(const struct check_request *request, const struct check *check,
                          struct settings settings, const struct observer *observer,
                          struct check_run *run, struct error *err)
{
    const struct session *session = request->session;
    struct run_inputs inputs = session->inputs;
    if (check->load == LOAD_HELD) {
        settings.gap_scale = stored_rate(&check->before, settings.seed)->gap_scale;
        settings.steady_jobs = stored_rate(&check->before, settings.seed)->steady_jobs;
    } else if (settings.load > 0 && settings.seed != session->settings.seed) {
        settings.steady_jobs = 0;
    }
    bool is_drawn_already = settings.seed == session->settings.seed &&
                            settings.steady_jobs == session->settings.steady_jobs;
    if ((session->generator || session->redraw) && !is_drawn_already) {
        inputs.workload = &run->drawn;
        if (!session_workload(session, &settings, &run->drawn, err) ||
            !system_adapt_workload(session->system, &session->system_context, inputs.cluster,
                                   &run->drawn, err))
            return false;
    }
    run->prepared = prepare_inputs(&inputs, &settings, err);
    return run->prepared && simulate(run->prepared, &settings, observer, &run->result, err);
}

static bool limits_need_fragmentation(const struct check *check)
{
    for (size_t i = 0; i < check->limit_count; i++)
        if (metric_kind_of(check->limits[i].target.metric)->traits & NEEDS_FRAGMENTATION)
            return true;
    return false;
}

static bool run_later_seed(void *context, size_t task)
{
    struct seed_work *work = context;
    const struct check_request *request = work->request;
    size_t index = task + 1;
    struct settings settings = request->session->settings;
    settings.seed = request->seeds.values[index];
    settings.keep = 0;
    settings.skip_binding = true; /* it is a word, and no figure */
    settings.skip_fragmentation = !request->stored && !limits_need_fragmentation(work->check);
    SCOPED(check_run) run = {0};
    if (!simulate_seed(request, work->check, settings, NULL, &run, &work->errors[index]))
        return false;
    work->check->after.seeds[index] = seed_run_of(&run.result);
    notices_add_all(&work->notices[index], &run.result.notices);
    double done = (double)(atomic_fetch_add(&work->done, 1) + 2) / (double)request->seeds.count;
    return request->progress.on_progress(request->progress.context, done);
}

/* Seeds mostly repeat one another's notices with other counts, so the first with a code speaks. */
static void add_new_codes(struct notices *notices, const struct notices *more)
{
    for (size_t i = 0; i < more->count; i++)
        if (!notices_find(notices, more->items[i].code))
            notices_add(notices, more->items[i].code, "%s", more->items[i].message);
}

static bool run_later_seeds(const struct check_request *request, struct check *check,
                            const struct result *first, struct error *err)
{
    size_t count = request->seeds.count;
    FREED struct notices *notices = allocate(count, sizeof *notices);
    FREED struct error *errors = allocate(count, sizeof *errors);
    struct seed_work work = {request, check, notices, errors, 0};
    check->after.seeds = allocate(count, sizeof *check->after.seeds);
    check->after.seed_count = count;
    check->after.seeds[0] = seed_run_of(first);
    bool done = parallel_for(count - 1, request->threads, run_later_seed, &work);
    for (size_t i = 0; i < count; i++) {
        add_new_codes(&check->notices, &notices[i]);
        notices_release(&notices[i]);
    }
    for (size_t i = count; i-- > 0;)
        if (errors[i].kind != ERROR_NONE)
            *err = errors[i];
    return done;
}

static bool same_fact(const struct check *check, const char *name)
{
    return same_text(baseline_fact(&check->before, name), baseline_fact(&check->after, name));
}

/* Is the workload read, cut and scaled to a load as the baseline's was? */
static bool is_scaled_alike(const struct check *check)
{
    static const char *const facts[] = {
        "inputs.workload.format",    "inputs.other.columns", "inputs.other.mapping",
        "inputs.other.from",         "inputs.other.to",      "inputs.other.steady",
        "inputs.other.cap-duration", "settings.mode",        "settings.load"};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (!same_fact(check, facts[i]))
            return false;
    return true;
}

/* A comment or another order of rows changes a trace's digest, but not its jobs' number or work.
 * The gaps that a load comes to are that work over the GPUs. */
static bool offers_same_work(const struct seed_run *was, const struct seed_run *now)
{
    double before = was->gap_scale * metrics_value(&was->metrics, "cluster.gpus");
    double after = now->gap_scale * metrics_value(&now->metrics, "cluster.gpus");
    return fabs(after - before) < 1e-6 * before &&
           metrics_value(&was->metrics, "jobs.total") == metrics_value(&now->metrics, "jobs.total");
}

/* --load is of the cluster's own size, so it would thin the arrivals for a cluster that lost nodes.
 * Release 1.0.0 did so, and a check of one plain run still does. */
static enum load_use use_of_load(const struct check_request *request, const struct check *check)
{
    const struct baseline *before = &check->before, *after = &check->after;
    const struct settings *settings = &request->session->settings;
    const struct seed_run *now = baseline_run(after, 0), *was = stored_rate(before, now->seed);
    if (check->is_first || settings->load == 0 || !baseline_fact(before, "settings.load"))
        return LOAD_ALIKE;
    bool same_file = same_fact(check, "inputs.workload.digest");
    bool same_demand = is_scaled_alike(check) && (same_file || offers_same_work(was, now));
    bool rescaled = metrics_value(&before->metrics, "cluster.gpus") !=
                        metrics_value(&after->metrics, "cluster.gpus") ||
                    (same_demand && same_file && was->seed == now->seed &&
                     (was->gap_scale != now->gap_scale || was->steady_jobs != now->steady_jobs));
    if (!rescaled)
        return LOAD_ALIKE;
    bool can_hold =
        settings->steady_ms ? was->steady_jobs > 0 : request->seeded && was->gap_scale > 0;
    return same_demand && can_hold && !request->accepts ? LOAD_HELD : LOAD_RESCALED;
}

static bool run_first_seed(const struct check_request *request, struct check *check,
                           struct check_run *run, struct error *err)
{
    struct settings settings = request->session->settings;
    settings.seed = request->seeds.values[0];
    const struct observer *observer = request->seeds.count == 1 ? &request->progress : NULL;
    check_run_release(run);
    baseline_release(&check->after);
    return simulate_seed(request, check, settings, observer, run, err) &&
           baseline_of(&run->result, &check->after, err);
}

bool check_simulate(const struct check_request *request, struct check *check,
                    struct check_run *first, struct error *err)
{
    bool done = run_first_seed(request, check, first, err);
    check->load = done ? use_of_load(request, check) : LOAD_ALIKE;
    if (check->load == LOAD_HELD)
        done = run_first_seed(request, check, first, err);
    notices_add_all(&check->notices, &first->result.notices);
    return done && (!request->seeded || run_later_seeds(request, check, &first->result, err));
}
