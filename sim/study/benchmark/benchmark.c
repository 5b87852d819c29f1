#include "study/benchmark/benchmark.h"

#include "base/parallel.h"
#include "base/progress/clock.h"
#include "study/compare/grid.h"
#include "study/compare/labels.h"

#include <pthread.h>

/* The pins have nine digits, and one job placed otherwise moves a value by far more. */
#define PIN_TOLERANCE 2e-8

static bool enter(struct suite_run *benchmark, struct entrant *entrant,
                  const struct arguments *arguments, const struct argument *policy,
                  struct error *err)
{
    const struct suite_selection *selection = &benchmark->selection;
    struct arena *arena = &benchmark->arena;
    entrant->results = arena_allocate(arena, selection->count, sizeof *entrant->results);
    for (size_t i = 0; i < selection->count; i++) {
        size_t seeds = selection->cases[i].seeds.count;
        entrant->results[i] = (struct case_result){
            .values = arena_allocate(arena, seeds, sizeof(double)),
            .by_seed = arena_allocate(arena, seeds, sizeof(double)),
            .costs = arena_allocate(arena, seeds, sizeof(struct decision_cost))};
    }
    bool chosen = policy_choose(&entrant->choice, arguments, policy, err);
    entrant->label = entrant->choice.plugin.library ? plugin_label(policy->text) : policy->text;
    return chosen;
}

bool suite_run_open(struct suite_run *benchmark, const struct arguments *arguments,
                    struct error *err)
{
    *benchmark = (struct suite_run){0};
    struct argument_list policies;
    if (!grid_expand(arguments, "policy", policy_name_at, &policies, &benchmark->arena, err))
        return false;
    size_t count = benchmark->entrant_count = policies.count;
    benchmark->entrants = arena_allocate(&benchmark->arena, count, sizeof *benchmark->entrants);
    if (!suite_select(&benchmark->selection, arguments, &benchmark->notices, err) ||
        !enter(benchmark, &benchmark->baseline, arguments,
               &(struct argument){.text = SUITE_BASELINE}, err))
        return false;
    FREED struct file_label *labels = allocate(count, sizeof *labels);
    for (size_t i = 0; i < count; i++) {
        const struct argument *policy = policies.items[i];
        if (!enter(benchmark, &benchmark->entrants[i], arguments, policy, err))
            return false;
        labels[i] = (struct file_label){policy->text, benchmark->entrants[i].label};
    }
    labels_tell_apart(labels, count, &benchmark->arena);
    for (size_t i = 0; i < count; i++)
        benchmark->entrants[i].label = labels[i].label;
    return true;
}

void suite_run_release(struct suite_run *benchmark)
{
    suite_selection_release(&benchmark->selection);
    policy_choice_release(&benchmark->baseline.choice);
    for (size_t i = 0; i < benchmark->entrant_count; i++)
        policy_choice_release(&benchmark->entrants[i].choice);
    notices_release(&benchmark->notices);
    arena_release(&benchmark->arena);
}

/* One seed of one case. Every policy gets the same jobs. */
struct case_draw {
    size_t case_index, seed_index;
    struct settings settings;
    struct workload workload;
};

static bool draw_jobs(const struct suite_run *benchmark, struct case_draw *draw, struct error *err)
{
    const struct open_case *opened = &benchmark->selection.cases[draw->case_index];
    const struct session *session = &opened->session;
    draw->settings = session->settings;
    draw->settings.seed = opened->seeds.values[draw->seed_index];
    return session_workload(session, &draw->settings, &draw->workload, err) &&
           system_adapt_workload(NULL, &session->system_context, &session->cluster, &draw->workload,
                                 err);
}

/* With `bound` the run is a repeat: it adds the draw's bound to that, and keeps the first's cost.
 */
static bool run_entrant(const struct suite_run *benchmark, const struct entrant *entrant,
                        const struct case_draw *draw, double *bound, struct error *err)
{
    const struct open_case *opened = &benchmark->selection.cases[draw->case_index];
    struct run_inputs inputs = opened->session.inputs;
    inputs.workload = &draw->workload;
    struct settings settings = draw->settings;
    settings.policy = entrant->choice.policy;
    settings.policy_argument = entrant->choice.argument;
    settings.plugin_traits = entrant->choice.traits;
    settings.keep = KEEP_OUTCOMES;
    settings.skip_fragmentation = true;

    const struct case_result *kept = &entrant->results[draw->case_index];
    double began_s = monotonic_s();
    struct result result = {0};
    struct error cause;
    struct prepared_inputs *prepared = prepare_inputs(&inputs, &settings, &cause);
    bool done = prepared && simulate(prepared, &settings, NULL, &result, &cause) &&
                measure_value(prepared, &result, &kept->values[draw->seed_index], &cause);
    if (!bound)
        kept->costs[draw->seed_index] =
            (struct decision_cost){.decisions = metrics_value(&result.work, "work.decisions"),
                                   .node_checks = metrics_value(&result.work, "work.node_checks"),
                                   .scores = metrics_value(&result.work, "work.scores"),
                                   .elapsed_s = monotonic_s() - began_s};
    if (done && bound)
        *bound += measure_bound(prepared, &result);
    result_release(&result);
    prepared_free(prepared);
    return done || fail(err, "benchmark/%s, seed %" PRIu64 ": %s", opened->name, settings.seed,
                        cause.message);
}

static bool run_entrants(const struct suite_run *benchmark, const struct case_draw *draw,
                         struct error *err)
{
    const struct case_result *baseline = &benchmark->baseline.results[draw->case_index];
    if (!run_entrant(benchmark, &benchmark->baseline, draw, NULL, err))
        return false;
    for (size_t i = 0; i < benchmark->entrant_count; i++) {
        const struct entrant *entrant = &benchmark->entrants[i];
        const struct case_result *kept = &entrant->results[draw->case_index];
        if (is_baseline(benchmark, entrant)) {
            kept->values[draw->seed_index] = baseline->values[draw->seed_index];
            kept->costs[draw->seed_index] = baseline->costs[draw->seed_index];
        } else if (!run_entrant(benchmark, entrant, draw, NULL, err)) {
            return false;
        }
    }
    return true;
}

struct benchmark_pass {
    const struct suite_run *benchmark;
    const struct observer *observer;
    size_t total;
    pthread_mutex_t lock; /* of the rest */
    size_t done, failed_task;
    struct error *err;
};

static bool run_draw(void *context, size_t task)
{
    struct benchmark_pass *pass = context;
    const struct suite_run *benchmark = pass->benchmark;
    struct case_draw draw = {.seed_index = task};
    while (draw.seed_index >= benchmark->selection.cases[draw.case_index].seeds.count)
        draw.seed_index -= benchmark->selection.cases[draw.case_index++].seeds.count;
    struct error err;
    bool done = draw_jobs(benchmark, &draw, &err) && run_entrants(benchmark, &draw, &err);
    workload_release(&draw.workload);

    pthread_mutex_lock(&pass->lock);
    if (!done && task < pass->failed_task) {
        pass->failed_task = task;
        *pass->err = err;
    }
    pass->observer->on_progress(pass->observer->context,
                                (double)++pass->done / (double)pass->total);
    pthread_mutex_unlock(&pass->lock);
    return done;
}

/* The stored bound holds only for the jobs that it was proved on, so any others get their own. */
static bool find_reference(struct suite_run *benchmark, size_t index,
                           const struct observer *observer, struct error *err)
{
    const struct open_case *opened = &benchmark->selection.cases[index];
    struct estimator estimator = estimator_for(opened->seeds.count);
    double baseline = estimate_of(&estimator, benchmark->baseline.results[index].values).mean;
    struct case_reference *reference = &benchmark->references[index];
    reference->pinned = benchmark->selection.own_seeds &&
                        fabs(baseline - opened->listed->baseline) <= PIN_TOLERANCE * baseline;
    reference->value = opened->listed->reference;
    if (reference->pinned)
        return true;

    double sum = 0;
    bool done = true;
    for (size_t seed = 0; done && seed < opened->seeds.count; seed++) {
        struct case_draw draw = {.case_index = index, .seed_index = seed};
        done = draw_jobs(benchmark, &draw, err) &&
               run_entrant(benchmark, &benchmark->baseline, &draw, &sum, err);
        workload_release(&draw.workload);
        observer->on_progress(observer->context, -1); /* how long this takes is not known */
    }
    reference->value = sum / (double)opened->seeds.count;
    return done;
}

bool benchmark_run(struct suite_run *benchmark, unsigned threads, const struct observer *observer,
                   struct error *err)
{
    const struct suite_selection *selection = &benchmark->selection;
    struct benchmark_pass pass = {
        .benchmark = benchmark, .observer = observer, .failed_task = SIZE_MAX, .err = err};
    for (size_t i = 0; i < selection->count; i++)
        pass.total += selection->cases[i].seeds.count;
    pthread_mutex_init(&pass.lock, NULL);
    bool done = parallel_for(pass.total, threads, run_draw, &pass);
    pthread_mutex_destroy(&pass.lock);

    benchmark->references =
        arena_allocate(&benchmark->arena, selection->count, sizeof *benchmark->references);
    for (size_t i = 0; done && i < selection->count; i++)
        done = find_reference(benchmark, i, observer, err);
    return done;
}
