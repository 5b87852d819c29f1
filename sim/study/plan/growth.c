#include "study/plan/growth.h"

#include "base/random.h"

enum { MAX_HEADROOM_JOBS = 4000000 };

static void start_from(struct workload *workload, const struct workload *from)
{
    workload_init(workload);
    workload->has_times = from->has_times;
    workload->dated = from->dated;
    workload->source = from->source;
    notices_add_all(&workload->notices, &from->notices);
}

static bool *choose_jobs(size_t count, size_t chosen, uint64_t seed)
{
    struct random random = random_stream(seed, "growth");
    FREED uint32_t *order = allocate(count, sizeof *order);
    bool *is_chosen = allocate(count, sizeof *is_chosen);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    for (size_t i = 0; i < chosen; i++) {
        size_t pick = i + random_below(&random, (uint32_t)(count - i));
        is_chosen[order[pick]] = true;
        order[pick] = order[i];
    }
    return is_chosen;
}

static bool add_copy(struct workload *workload, struct job job, const char *name, size_t number)
{
    SCOPED(buffer) copy = {0};
    buffer_format(&copy, "%s#%zu", name, number);
    if (job.flags & JOB_IN_PLACE)
        job.flags &= ~(uint32_t)JOB_IN_PLACE;
    return workload_add(workload, &job, copy.text);
}

/* `growth` times as many jobs, at least 1. Each further job is a copy that arrives with its
 * original; no job is copied twice before all are copied once, and the seed decides which come
 * first. Initialises `grown`, which the caller releases. */
static bool workload_grow(struct workload *grown, const struct workload *from, double growth,
                          uint64_t seed, struct error *err)
{
    start_from(grown, from);
    double total = round((double)from->count * growth);
    bool ok = total <= MAX_JOBS;
    if (ok && from->count > 0) {
        size_t each = (size_t)total / from->count;
        FREED bool *once_more = choose_jobs(from->count, (size_t)total % from->count, seed);
        for (size_t j = 0; ok && j < from->count; j++) {
            const char *name = job_name(from, &from->jobs[j]);
            struct job job = workload_import(grown, from, &from->jobs[j]);
            ok = workload_add(grown, &job, name);
            for (size_t copy = 2; ok && copy <= each + once_more[j]; copy++)
                ok = add_copy(grown, job, name, copy);
        }
    }
    return ok ||
           fail(err, "--growth: %g times the workload is over the limit of %d jobs; give less",
                growth, MAX_JOBS);
}

bool workload_at_load(struct workload *fixed, const struct workload *from,
                      const struct run_inputs *inputs, const struct settings *settings,
                      struct error *err)
{
    struct settings keeping = *settings;
    SCOPED(result) result = {0};
    keeping.keep = KEEP_OUTCOMES;
    start_from(fixed, from);
    struct prepared_inputs *prepared = prepare_inputs(inputs, &keeping, err);
    bool ok = prepared && simulate(prepared, &keeping, NULL, &result, err);
    for (size_t i = 0; ok && i < result.outcome_count; i++) {
        const struct outcome *outcome = &result.outcomes[i];
        const char *name = job_name(from, &from->jobs[outcome->job]);
        struct job job = workload_import(fixed, from, &from->jobs[outcome->job]);
        job.arrival_ms = outcome->arrival_ms;
        ok = (outcome->redrawn ? add_copy(fixed, job, name, i) : workload_add(fixed, &job, name)) ||
             fail(err, "--load: the jobs' names are too long to keep; give a lower load");
    }
    prepared_free(prepared);
    return ok;
}

bool cases_grow(struct grown_cases *grown, const struct plan_problem *problem, double growth,
                struct error *err)
{
    *grown = (struct grown_cases){
        .cases = duplicate(problem->cases, problem->case_count, sizeof *grown->cases),
        .workloads = allocate(problem->case_count, sizeof *grown->workloads)};
    for (size_t i = 0; i < problem->case_count && growth != 1; i++) {
        const struct plan_case *given = &problem->cases[i];
        if (i > 0 && given->workload == problem->cases[0].workload && growth == floor(growth)) {
            grown->cases[i].workload = grown->cases[0].workload;
            continue;
        }
        struct workload *workload = &grown->workloads[grown->workload_count++];
        grown->cases[i].workload = workload;
        if (!workload_grow(workload, given->workload, growth, given->seed, err))
            return false;
    }
    return true;
}

void cases_release(struct grown_cases *grown)
{
    for (size_t i = 0; i < grown->workload_count; i++)
        workload_release(&grown->workloads[i]);
    FREE_ALL(grown->workloads, grown->cases);
}

static bool try_growth(const struct plan_problem *problem, double growth, struct headroom *headroom,
                       struct error *err)
{
    struct grown_cases grown;
    struct plan_problem larger = *problem;
    struct growth_point point = {.growth = growth};
    bool ok = cases_grow(&grown, problem, growth, err);
    larger.cases = grown.cases;
    ok = ok && plan_evaluate(&larger, problem->inputs.cluster,
                             (struct evaluation_options){.threads = problem->threads},
                             &point.verdict, err);
    cases_release(&grown);

    size_t at = headroom->count++;
    for (; at > 0 && headroom->points[at - 1].growth > growth; at--)
        headroom->points[at] = headroom->points[at - 1];
    headroom->points[at] = point;
    *(point.verdict.met ? &headroom->holds_to : &headroom->misses_at) = growth;
    return ok;
}

bool headroom_find(const struct plan_problem *problem, struct headroom *headroom, struct error *err)
{
    static const double steps[] = {1, 1.1, 1.25, 1.5, 2, 3, 4, 6, 10};
    double jobs = (double)problem->cases[0].workload->count;
    *headroom = (struct headroom){.holds_to = NAN, .misses_at = NAN};
    for (size_t i = 0; i < COUNT_OF(steps) && isnan(headroom->misses_at); i++)
        if ((i == 0 || jobs * steps[i] <= MAX_HEADROOM_JOBS) &&
            !try_growth(problem, steps[i], headroom, err))
            return false;
    while (headroom->misses_at - headroom->holds_to > 0.0101 * headroom->holds_to) {
        double middle = round(50 * (headroom->holds_to + headroom->misses_at)) / 100;
        if (!try_growth(problem, middle, headroom, err))
            return false;
    }
    return true;
}
