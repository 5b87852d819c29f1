/* The sentences that lead a report. */
#include "model/extension/extension.h"
#include "model/gangs/gang_terms.h"
#include "replay/simulate.h"
#include "session/redraw/redraw.h"
#include "study/run/report/parts.h"

#include "report/glossary.h"
#include "report/money.h"

double run_value(const struct result *result, const char *dotted)
{
    return metrics_value(&result->metrics, dotted);
}

struct human run_figure(const struct result *result, const char *dotted)
{
    const struct metric *metric = metrics_find(&result->metrics, dotted);
    if (metric && metric->unit == UNIT_MONEY)
        return human_price(metric->value, result->settings.currency);
    return metric ? human_metric(metric->value, metric->unit) : human_number((double)NAN);
}

struct human run_gpus(const struct result *result)
{
    return run_figure(result, run_capacity_varies(result) ? "cluster.mean_gpus" : "cluster.gpus");
}

bool run_capacity_varies(const struct result *result)
{
    const struct cluster *cluster = result->inputs.cluster;
    for (size_t i = 0; i < cluster->count; i++)
        if (cluster->facts[i].per_use ||
            (cluster->facts[i].retires && cluster->facts[i].retires_ms <= result->last_event_ms))
            return true;
    return false;
}

bool run_is_fill(const struct result *result)
{
    return result->settings.mode == MODE_FILL;
}

bool run_has_waits(const struct result *result)
{
    return !run_is_fill(result) && queue_traits_of(&result->settings).keeps_jobs &&
           isfinite(run_value(result, "wait_s.max")) &&
           !(result->inputs.workload->jobs[0].flags & JOB_TEMPLATE);
}

void run_subject(const struct result *result, struct buffer *out)
{
    const char *workload = result->inputs.workload->source.path;
    const char *cluster = result->inputs.cluster->source.path;
    buffer_add(out, workload ? base_name(workload) : "the workload");
    if (cluster && !same_text(workload, cluster))
        buffer_format(out, " on %s", base_name(cluster));
}

void run_method(const struct result *result, struct buffer *out)
{
    const struct settings *settings = &result->settings;
    buffer_add(out, run_is_fill(result) ? "fill" : "replay");
    if (settings->system)
        buffer_format(out, " as %s", settings->system);
    if (settings->load > 0)
        buffer_format(out, " at load %g", settings->load);
    else if (settings->gap_scale > 0)
        buffer_format(out, " with gaps x%g", settings->gap_scale);
    if (settings->steady_ms)
        buffer_format(out, ", steady for %s",
                      human_duration((double)settings->steady_ms / 1000).text);
    if (settings->vary)
        buffer_format(out, ", varying %s", vary_text(settings->vary));
    buffer_format(out, ", policy %s", settings->policy->name);
    if (settings->policy_argument)
        buffer_format(out, ":%s", settings->policy_argument);
    if (!run_is_fill(result))
        buffer_format(out, ", queue %s", settings_queue(settings));
    if (!run_is_fill(result) && settings->queue_argument)
        buffer_format(out, ":%s", settings->queue_argument);
    if (settings->sharing)
        buffer_format(out, ", sharing %s", settings->sharing);
    if (settings->topology.use)
        buffer_format(out, ", locality %s", locality_use_name(settings->topology.use));
    if (settings->warmup_ms > 0)
        buffer_format(out, ", warm-up %s", human_duration((double)settings->warmup_ms / 1000).text);
    buffer_format(out, ", seed%c%llu", GRID_GLUE, (unsigned long long)settings->seed);
}

/* The mean leaves out the draining tail, which misleads if that is much of the run. */
static void say_mean_and_peak(const struct result *result, const char *verb, struct buffer *out)
{
    double arrivals_s = run_value(result, "run_s.arrivals");
    buffer_format(out, " %s %s allocated on average", verb,
                  run_figure(result, "utilization.allocated").text);
    if (arrivals_s > 0 && arrivals_s < 0.75 * run_value(result, "run_s.total"))
        buffer_format(out, " while jobs arrived (%s of %s)", human_duration(arrivals_s).text,
                      run_figure(result, "run_s.total").text);
    buffer_format(out, ", and %s at the peak.", run_figure(result, "utilization.peak").text);
}

static void say_how_full(const struct result *result, struct buffer *out)
{
    double gpus = run_value(result, "cluster.gpus");
    if (!(gpus > 0)) {
        buffer_add(out, "The cluster has no GPUs.");
        return;
    }
    if (run_capacity_varies(result) && !(run_value(result, "cluster.mean_gpus") > 0)) {
        buffer_add(out, "No GPU was there while jobs arrived.");
        return;
    }
    if (run_capacity_varies(result))
        buffer_format(out, "The GPU%s that %s there (%s%s)", plural(gpus),
                      gpus == 1 ? "was" : "were", run_is_fill(result) ? "" : "a mean of ",
                      run_gpus(result).text);
    else if (gpus == 1)
        buffer_add(out, "The one GPU");
    else
        buffer_format(out, "The %s GPUs", human_count(gpus).text);
    if (run_is_fill(result) || !isfinite(run_value(result, "utilization.allocated")))
        buffer_format(out, " ended %s allocated.", run_figure(result, "utilization.final").text);
    else
        say_mean_and_peak(result, gpus == 1 ? "was" : "were", out);
}

static void say_how_long(const struct result *result, struct buffer *out)
{
    double never = run_value(result, "jobs.rejected") + run_value(result, "jobs.waiting");
    const char *which = never > 0 ? " that started" : "";
    if (!run_has_waits(result))
        return;
    if (run_value(result, "wait_s.max") == 0)
        buffer_format(out, " No job%s had to wait%s.", which,
                      run_value(result, "evictions.mean_wait_s") > 0 ? " for its first start" : "");
    else if (run_value(result, "jobs.waited") == 0)
        buffer_format(out, " No job%s waited for more than the scheduler's next pass.", which);
    else if (run_value(result, "wait_s.p95") == 0)
        buffer_format(out, " At least 95%% of jobs%s did not wait; the longest wait was %s.", which,
                      run_figure(result, "wait_s.max").text);
    else
        buffer_format(out, " Jobs%s waited %s on average, and 95%% at most %s.", which,
                      run_figure(result, "wait_s.mean").text,
                      run_figure(result, "wait_s.p95").text);
}

static void say_holds(const struct result *result, struct buffer *out)
{
    if (run_value(result, "held_s.jobs") > 0)
        buffer_format(
            out,
            " Of the mean wait, %s was for hardware, and %s was holds that no purchase removes.",
            run_figure(result, "hardware_wait_s.mean").text,
            run_figure(result, "held_s.mean").text);
}

static double refused_for(const struct result *result, enum ps_reason reason)
{
    return run_value(result, human_format("nofit.by_reason.%s", ps_reason_name(reason)).text);
}

/* NULL unless the jobs all require the same one. */
static const char *required_level(const struct workload *workload)
{
    const char *level = NULL;
    for (uint32_t number = 0; number < workload->gang_terms.count; number++) {
        struct gang_terms terms = gang_terms_at(workload, number);
        const char *named[] = {terms.within, terms.gang_within};
        for (size_t i = 0; i < COUNT_OF(named); i++) {
            if (*named[i] && level && !same_text(level, named[i]))
                return NULL;
            level = *named[i] ? named[i] : level;
        }
    }
    return level;
}

/* Where most of the jobs share a reason that says more exactly what binds, it is the words. */
static const char *binding_in_words(const struct result *result, struct arena *arena)
{
    double most = run_value(result, "nofit.count") / 2;
    const char *level = required_level(result->inputs.workload);
    if (result->binding.kind == BINDING_TOPOLOGY && level)
        return arena_format(arena,
                            run_value(result, "nofit.by_cause.never") > most
                                ? "no %s would hold such a job, even when idle"
                                : "there was room, but not within one %s",
                            level);
    if (result->binding.kind == BINDING_CONSTRAINT)
        for (enum ps_reason gate = PS_SELECTOR_MISMATCH; gate <= PS_ACCEL_VERSION_UNMET; gate++)
            if (refused_for(result, gate) > most)
                return reason_meaning(gate);
    if (result->binding.kind == BINDING_CONSTRAINT && result->settings.rules.slurm)
        return "their partitions or constraints ruled out nodes that had room";
    if (result->binding.kind != BINDING_GPUS)
        return binding_meaning(result->binding.kind);
    if (refused_for(result, PS_SHARING_NOT_CONFIGURED) > most)
        return reason_meaning(PS_SHARING_NOT_CONFIGURED);
    /* More of the same would not help. */
    if (run_value(result, "nofit.by_cause.never") > most)
        return "the nodes' GPUs were too few or too small, even when idle";
    return binding_meaning(BINDING_GPUS);
}

static void say_doubts(const struct binding_verdict *binding, struct buffer *out)
{
    if (binding->is_close)
        buffer_format(out, " It is a close call: nearly as often, %s.",
                      binding_meaning(binding->rival));
    if (binding->is_joint)
        buffer_add(out, " Mending that alone would do little, as the same nodes run short of more "
                        "than one thing.");
}

/* "Too few GPUs" reads as advice to buy, so name any large part of today's that did no work. */
static void say_idle_capacity(const struct result *result, struct buffer *out)
{
    double offline =
        run_value(result, "gpu_hours.offline") / run_value(result, "gpu_hours.capacity");
    if (offline >= 0.1)
        buffer_format(out, " But %.0f%% of the GPU-hours were offline.", 100 * offline);
    if (run_value(result, "utilization.requested") <
        0.75 * run_value(result, "utilization.allocated"))
        buffer_format(out, " Jobs asked for only %s of the GPUs, so try finer sharing first.",
                      run_figure(result, "utilization.requested").text);
}

static void say_why_not(const struct result *result, struct buffer *out)
{
    double nofits = run_value(result, "nofit.count");
    double total = run_value(result, nofits > 0 ? "nofit.out_of" : "jobs.total");
    if (!(nofits > 0)) {
        buffer_add(out, total > 0 ? " Every job fitted at its first try." : " There were no jobs.");
        return;
    }
    SCOPED(arena) arena = {0};
    double rejected = run_value(result, "jobs.rejected");
    double waiting = run_value(result, "jobs.waiting");
    buffer_format(out, " Of %s %sjob%s, %s did not fit%s, %sbecause %s", human_count(total).text,
                  total < run_value(result, "jobs.total") ? "arriving " : "", plural(total),
                  human_count(nofits).text, nofits > rejected ? " at first" : "",
                  nofits > 1 ? "mainly " : "", binding_in_words(result, &arena));
    if (rejected > 0 && rejected < nofits)
        buffer_format(out, "; %s %s rejected", human_count(rejected).text,
                      rejected == 1 ? "was" : "were");
    if (rejected < nofits && rejected > 0 &&
        rejected == run_value(result, "topology.too_large_jobs")) {
        const char *level = required_level(result->inputs.workload);
        buffer_format(out, " as too large for any %s", level ? level : "domain");
    }
    if (waiting > 0)
        buffer_format(out, "; %s %s still waiting at the end", human_count(waiting).text,
                      waiting == 1 ? "was" : "were");
    buffer_add(out, ".");
    if (result->binding.kind == BINDING_TOPOLOGY)
        buffer_add(
            out,
            " Before you buy more, try a segment, the next level out, or --locality preferred.");
    say_doubts(&result->binding, out);
    if (result->binding.kind == BINDING_GPUS &&
        2 * run_value(result, "nofit.by_cause.never") <= nofits)
        say_idle_capacity(result, out);
}

static void say_evictions(const struct result *result, struct buffer *out)
{
    double evictions = evictions_in(&result->metrics);
    if (!(evictions > 0))
        return;
    buffer_format(out, " Waits leave out the time lost to %s eviction%s",
                  human_count(evictions).text, plural(evictions));
    if (run_value(result, "evictions.mean_wait_s") > 0)
        buffer_format(out, ", which adds %s to the mean",
                      run_figure(result, "evictions.mean_wait_s").text);
    if (isfinite(run_value(result, "turnaround_s.mean")))
        buffer_format(out, "; from arrival to end, jobs took %s on average",
                      run_figure(result, "turnaround_s.mean").text);
    buffer_add(out, ".");
}

static void say_elastic(const struct result *result, struct buffer *out)
{
    double waiting = run_value(result, "elastic.members_waiting");
    if (waiting > 0)
        buffer_format(out, " Elastic jobs ended the run %s member%s short of their full size.",
                      human_count(waiting).text, plural(waiting));
    else if (run_value(result, "elastic.mean_size") < 1)
        buffer_format(out, " Elastic jobs ran at %s of their full size on average.",
                      run_figure(result, "elastic.mean_size").text);
}

static void say_cost(const struct result *result, struct buffer *out)
{
    if (!isfinite(run_value(result, "cost.per_hour")))
        return;
    if (!isfinite(run_value(result, "cost.total"))) {
        buffer_format(out, " The nodes cost %s an hour.", run_figure(result, "cost.per_hour").text);
        return;
    }
    buffer_format(out, " The run cost %s over %s", run_figure(result, "cost.total").text,
                  run_figure(result, "run_s.total").text);
    if (run_value(result, "cost.rented") > 0)
        buffer_format(out, ", of which %s was rent", run_figure(result, "cost.rented").text);
    buffer_add(out, ".");
}

void run_answer(const struct result *result, struct buffer *out)
{
    if (result->extension)
        extension.answer(result, out);
    say_how_full(result, out);
    if (notices_find(&result->notices, "LoadNotReached"))
        buffer_format(out, " The load of %g was not reached.", result->settings.load);
    else if (run_is_fill(result) && result->settings.load > 1)
        buffer_format(out, " Demand came to %g%% of capacity.", 100 * result->settings.load);
    say_how_long(result, out);
    say_holds(result, out);
    say_backtest(result, out);
    say_evictions(result, out);
    say_why_not(result, out);
    say_elastic(result, out);
    say_cost(result, out);
}
