#include "study/benchmark/measure.h"

#include "study/benchmark/excess.h"

static const struct case_metric served = {"demand_served", UNIT_RATIO};
static const struct case_metric waited = {"wait_s.gpu_weighted_mean", UNIT_SECONDS};

const struct case_metric *case_metric_of(const struct settings *settings)
{
    bool waits = settings->mode != MODE_FILL && queue_traits_of(settings).keeps_jobs;
    return waits ? &waited : &served;
}

/* The part that is measured of the time that the job would run, were it to start on arrival. The
 * demand served is a time mean as those of a run are, and a fill is one instant. */
static struct job_span span_of(const struct prepared_inputs *prepared, const struct result *result,
                               size_t index)
{
    const struct outcome *outcome = &result->outcomes[index];
    struct job_span span = {
        .job = outcome->job, .gpus = (double)prepared->demand[outcome->job] / PS_GPU, .to_ms = 1};
    if (result->settings.mode == MODE_FILL)
        return span;
    span.from_ms = outcome->arrival_ms;
    span.to_ms = span.from_ms + prepared->inputs.workload->jobs[outcome->job].duration_ms;
    if (case_metric_of(&result->settings) == &served) {
        span.from_ms = MAX(span.from_ms, result->first_arrival_ms + result->settings.warmup_ms);
        span.to_ms = MAX(span.from_ms, MIN(span.to_ms, result->last_arrival_ms));
    }
    return span;
}

static double gpu_ms_of(struct job_span span)
{
    return span.gpus * (double)(span.to_ms - span.from_ms);
}

static double capacity_gpu_ms(const struct prepared_inputs *prepared, const struct result *result)
{
    int64_t measured_ms =
        result->last_arrival_ms - result->first_arrival_ms - result->settings.warmup_ms;
    return prepared->size->devices * (result->settings.mode == MODE_FILL ? 1 : (double)measured_ms);
}

bool measure_value(const struct prepared_inputs *prepared, const struct result *result,
                   double *value, struct error *err)
{
    double gpus = 0, served_ms = 0, waited_ms = 0;
    size_t started = 0;
    for (size_t i = 0; i < result->outcome_count; i++) {
        const struct outcome *outcome = &result->outcomes[i];
        if (outcome->status != STATUS_STARTED)
            continue;
        struct job_span span = span_of(prepared, result, i);
        started++;
        gpus += span.gpus;
        served_ms += gpu_ms_of(span);
        waited_ms += span.gpus * (double)(outcome->start_ms - outcome->arrival_ms);
    }
    bool waits = case_metric_of(&result->settings) == &waited;
    *value = waits ? waited_ms / gpus / 1000 : served_ms / capacity_gpu_ms(prepared, result);
    return !waits || started == result->outcome_count ||
           fail(err, "%zu of the jobs never started, so there is no mean wait",
                result->outcome_count - started);
}

double measure_bound(const struct prepared_inputs *prepared, const struct result *result)
{
    FREED struct job_span *spans = allocate(result->outcome_count, sizeof *spans);
    double gpus = 0, asked_ms = 0;
    for (size_t i = 0; i < result->outcome_count; i++) {
        spans[i] = span_of(prepared, result, i);
        gpus += spans[i].gpus;
        asked_ms += gpu_ms_of(spans[i]);
    }
    double excess_ms = least_excess(prepared, spans, result->outcome_count);
    return case_metric_of(&result->settings) == &waited
               ? excess_ms / gpus / 1000
               : (asked_ms - excess_ms) / capacity_gpu_ms(prepared, result);
}
