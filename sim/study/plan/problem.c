#include "study/plan/problem.h"

#include "input/values/units.h"
#include "model/daemons.h"

enum {
    JOBS_PER_SEARCH = 2000000, /* simulated, over all its trials */
    MIN_TRIALS = 120,
    SMALL_TRIALS = 1000,
    TRIALS_PER_CHOICE = 40,
    DRAWN_TRIALS = 220,
    SLOW_SEARCH = 8, /* times JOBS_PER_SEARCH; short of that, the time saved is not worth a risk */
    SIDE_PART = 16   /* of the least of those, for a side question */
};

static bool needs_fragmentation(const struct plan_problem *problem)
{
    for (size_t i = 0; i < problem->target_count; i++)
        if (metric_kind_of(problem->targets[i].metric)->traits & NEEDS_FRAGMENTATION)
            return true;
    return false;
}

bool plan_adapt(const struct plan_problem *problem, const struct workload *workload,
                const struct cluster *cluster, struct workload *adapted, struct error *err)
{
    workload_copy(adapted, workload);
    return !problem->system ||
           system_adapt_workload(problem->system, problem->system_context, cluster, adapted, err);
}

bool plan_run(const struct plan_problem *problem, const struct cluster *cluster,
              struct run_choice choice, struct plan_run *run, struct error *err)
{
    *run = (struct plan_run){0};
    struct run_inputs inputs = problem->inputs;
    inputs.cluster = cluster;
    inputs.workload = problem->cases[choice.plan_case].workload;
    if (problem->extension)
        inputs.extension = run->extension =
            problem->extension->grown(problem, problem->cases[choice.plan_case].growth);
    if (choice.down_count) {
        cluster_copy(&run->reduced, cluster);
        for (size_t i = 0; i < choice.down_count; i++)
            run->reduced.facts[choice.down[i]].state = NODE_DOWN;
        inputs.cluster = &run->reduced;
    }
    if (problem->system || some_daemon_lacks_node(inputs.workload, inputs.cluster)) {
        if (!plan_adapt(problem, inputs.workload, cluster, &run->adapted, err))
            return false;
        drop_daemons_without_node(&run->adapted, inputs.cluster);
        inputs.workload = &run->adapted;
    }
    struct settings settings = problem->settings;
    settings.seed = problem->cases[choice.plan_case].seed;
    settings.rules.topology = system_topology(problem->system, problem->system_context, cluster);
    settings.keep = choice.keep;
    settings.waits_for_hardware = !choice.with_holds;
    settings.backtest = choice.backtest ? BACKTEST_JUDGED : BACKTEST_OFF;
    settings.skip_fragmentation = choice.targets_only && !needs_fragmentation(problem);
    run->prepared = prepare_inputs(&inputs, &settings, err);
    return run->prepared && simulate(run->prepared, &settings, NULL, &run->result, err);
}

void plan_run_release(struct plan_run *run)
{
    result_release(&run->result);
    prepared_free(run->prepared);
    cluster_release(&run->reduced);
    workload_release(&run->adapted);
    free(run->extension);
    *run = (struct plan_run){0};
}

bool target_is_floor(const struct target *target)
{
    return target->test == TEST_AT_LEAST || target->test == TEST_ABOVE;
}

double target_most(const struct target *target, double scale)
{
    if (target_is_floor(target))
        return -1;
    double most = floor(target->amount * scale * (1 + 1e-12));
    bool at_limit = target_judge(target, most / scale, NAN) != TARGET_MET;
    return target->test == TEST_BELOW && at_limit ? fmax(most - 1, 0) : most;
}

double jobs_allowed_to_drop(const struct plan_problem *problem, double jobs)
{
    double allowed = HUGE_VAL;
    for (size_t i = 0; i < problem->target_count; i++) {
        const struct target *target = &problem->targets[i];
        double most = -1;
        if (same_text(target->metric, "jobs.rejected") || same_text(target->metric, "nofit.count"))
            most = target_most(target, 1);
        else if (same_text(target->metric, "nofit.rate"))
            most = target_most(target, jobs);
        if (most >= 0)
            allowed = fmin(allowed, most);
    }
    return isinf(allowed) ? 0 : allowed;
}

static size_t trials_in_time(const struct plan_problem *problem)
{
    /* Pods that hold no GPU are many and seldom matter, so they must not cut the search short. */
    const struct workload *workload = problem->cases[0].workload;
    size_t size = problem->inputs.cluster->count + RUN_OVERHEAD_JOBS + problem->extension_jobs;
    for (size_t j = 0; j < workload->count; j++)
        size += !runs_without_gpu(&workload->jobs[j]);
    return JOBS_PER_SEARCH / size / problem->case_count / (problem->spare ? 2 : 1);
}

size_t plan_budget(const struct plan_problem *problem, size_t choices)
{
    if (problem->max_trials > 0)
        return problem->max_trials;
    choices = problem->extension ? choices / 2 : choices; /* its first guess is a near one */
    return MAX(trials_in_time(problem), MAX(choices * TRIALS_PER_CHOICE, MIN_TRIALS));
}

size_t plan_drawn_budget(const struct plan_problem *problem)
{
    return problem->max_trials ? problem->max_trials : MAX(trials_in_time(problem), DRAWN_TRIALS);
}

bool plan_has_too_many(const struct plan_problem *problem, size_t choices)
{
    return choices > MANY_CHOICES &&
           choices * TRIALS_PER_CHOICE > SLOW_SEARCH * trials_in_time(problem);
}

size_t plan_side_budget(const struct plan_problem *problem, size_t choices)
{
    size_t trials = MAX(trials_in_time(problem), problem->max_trials);
    return MAX(trials / 4,
               (MIN_TRIALS + MIN(choices, MANY_CHOICES) * TRIALS_PER_CHOICE) / SIDE_PART);
}

bool plan_is_small(const struct plan_problem *problem)
{
    return MAX(trials_in_time(problem), problem->max_trials) >= SMALL_TRIALS;
}

double workload_hours(const struct workload *workload)
{
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (size_t j = 0; j < workload->count; j++) {
        const struct job *job = &workload->jobs[j];
        first = MIN(first, job->arrival_ms);
        last =
            MAX(last, job->arrival_ms + (job->duration_ms == TIME_ENDLESS ? 0 : job->duration_ms));
    }
    return last > first ? (double)(last - first) / HOUR_MS : 0;
}
