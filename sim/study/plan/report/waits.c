/* What a reader must know of the waits that a plan rests on. */
#include "model/metrics/backtest.h"
#include "study/plan/report/words.h"

const char *mismatch_words(const struct plan *plan, struct arena *arena)
{
    if (!backtest_differs(&plan->backtest))
        return "";
    SCOPED(buffer) text = {0};
    buffer_add(&text, "This plan does not reproduce today, so treat it with care: on today's "
                      "cluster ");
    backtest_words(&plan->backtest, &text);
    buffer_add(&text, ". ");
    return arena_text(arena, text.text);
}

/* Only a queue that holds jobs knows of dependencies and times to begin. */
static const char *eligibility_words(const struct result *result)
{
    if (!queue_traits_of(&result->settings).holds_jobs)
        return "the late arrival of a gang's last row";
    return notices_find(&result->notices, "GangRowsDiffer")
               ? "a dependency, a time to begin or a gang's last row"
               : "a dependency or a time to begin";
}

const char *held_words(const struct plan *plan, struct arena *arena)
{
    const struct metrics *metrics = &plan->verified.result.metrics;
    double held = metrics_value(metrics, "held_s.jobs");
    if (!(held > 0))
        return "";
    bool late = metrics_value(metrics, "held_s.by_cause.not_eligible") > 0;
    bool limited = metrics_value(metrics, "held_s.by_cause.limit") > 0;
    return arena_format(arena,
                        "Waits here are waits for hardware. %s job%s also held by %s%s%s, for up "
                        "to %s; no purchase "
                        "removes that. With it, the mean wait is %s and the p95 %s.",
                        human_count(held).text, held == 1 ? " is" : "s are",
                        late ? eligibility_words(&plan->verified.result) : "",
                        late && limited ? ", or by " : "",
                        limited ? "the limit of an array, a user, an account or a QOS" : "",
                        human_duration(metrics_value(metrics, "held_s.max")).text,
                        human_duration(metrics_value(metrics, "wait_s.mean")).text,
                        human_duration(metrics_value(metrics, "wait_s.p95")).text);
}

bool judges_evictions(const struct plan *plan)
{
    bool judges = false;
    for (size_t t = 0; t < plan->problem.target_count; t++) {
        const char *metric = plan->problem.targets[t].metric;
        judges |= starts_with(metric, "turnaround") || starts_with(metric, "bounded_slowdown") ||
                  same_text(metric, "evictions.mean_wait_s");
    }
    return judges;
}

/* A queue that suspends starts every job soon on almost any cluster. */
const char *suspended_words(const struct plan *plan, struct arena *arena)
{
    const struct result *result = &plan->verified.result;
    double wait_s = metrics_value(&result->metrics, "evictions.mean_wait_s");
    if (!queue_traits_of(&result->settings).suspends || !(wait_s > 0) || judges_evictions(plan) ||
        (plan->problem.best_for_budget && !plan->problem.target_count))
        return "";
    return arena_format(arena,
                        "This plan may be far too small: a wait ends at a job's first start, and "
                        "this queue then suspends jobs, for %s a job on average. Add a target on "
                        "turnaround_s.mean or evictions.mean_wait_s. ",
                        human_duration(wait_s).text);
}
