/* What --steady draws from: the trace's submissions, and the work of each on the cluster. */
#include "base/containers/order.h"
#include "model/clocks/clocks.h"
#include "model/gangs/gangs.h"
#include "replay/prepare/prepared_inputs.h"
#include "session/redraw/parts.h"

/* Below this part of the load, the measured period is said not to be steady. */
static const double NEARLY_STEADY = 0.98;

struct trace_survey {
    size_t endless, fixed, tasks, delayed, recorded, unfit;
    int64_t longest_ms;
    double work_ms, measured_work_ms;
};

static void survey_rows(const struct workload *trace, struct trace_survey *survey)
{
    for (size_t i = 0; i < trace->count; i++) {
        const struct job *job = &trace->jobs[i];
        const struct job_detail *detail = job_detail(trace, job);
        if (stays_as_read(job)) {
            survey->fixed += job->request.gpus > 0;
            continue;
        }
        survey->endless += job->duration_ms == TIME_ENDLESS;
        survey->tasks += detail->array != NULL;
        survey->delayed += detail->eligible_after_ms > 0;
        survey->recorded += detail->has_recorded_wait;
    }
}

static void group_rows(struct redraw *redraw)
{
    const struct workload *trace = redraw->trace;
    SCOPED(keys) arrays = {0};
    SCOPED(buffer) key = {0};
    FREED uint32_t *array_firsts = allocate(trace->count, sizeof *array_firsts);
    FREED int64_t *firsts = allocate(trace->count, sizeof *firsts);
    for (uint32_t row = 0; row < trace->count; row++) {
        uint32_t first = first_of_gang(redraw->gangs, row);
        const char *array = job_detail(trace, &trace->jobs[first])->array;
        if (array) {
            buffer_clear(&key);
            buffer_format(&key, "%" PRId64 " %s", trace->jobs[first].arrival_ms, array);
            size_t known = arrays.count;
            uint32_t number = keys_add_text(&arrays, key.text);
            first = array_firsts[number] = number == known ? first : array_firsts[number];
        }
        firsts[row] = first;
    }
    FREED int64_t *keys = duplicate(firsts, trace->count, sizeof *keys);
    FREED uint32_t *order = sorted_order(keys, trace->count);
    redraw->rows = allocate(trace->count, sizeof *redraw->rows);
    redraw->submissions = allocate(trace->count, sizeof *redraw->submissions);
    for (uint32_t i = 0, kept = 0; i < trace->count; i++) {
        uint32_t row = order ? order[i] : i;
        if (stays_as_read(&trace->jobs[row]))
            continue;
        if (!kept || firsts[row] != firsts[redraw->rows[kept - 1]])
            redraw->submissions[redraw->submission_count++] =
                (struct steady_submission){.first = kept, .arrival_ms = INT64_MAX};
        struct steady_submission *last = &redraw->submissions[redraw->submission_count - 1];
        last->count++;
        last->arrival_ms = MIN(last->arrival_ms, trace->jobs[row].arrival_ms);
        redraw->rows[kept++] = row;
    }
}

static bool could_start(const struct prepared_inputs *prepared, struct ps_cluster *empty,
                        uint32_t job)
{
    const struct workload *workload = prepared->inputs.workload;
    uint32_t leader = prepared->rows ? prepared->rows[job].leader : job;
    for (uint32_t row = leader; row != ROW_NONE;
         row = prepared->rows ? prepared->rows[row].next : ROW_NONE)
        if (job_detail(workload, &workload->jobs[row])->refusal)
            return false;
    struct ps_gang gang = prepared->rows ? prepared_gang_to_start(prepared, leader)
                                         : prepared_gang(prepared, &workload->jobs[job]);
    return ps_cluster_check(empty, &gang) == PS_FITS;
}

/* A run begins empty. At time t, jobs of length d that never wait hold min(t, d) / d of their share
 * of the load. This is the mean of that over the measured period. */
static double part_present(double length_ms, const struct settings *settings)
{
    double from = (double)settings->warmup_ms, to = (double)settings->steady_ms;
    if (length_ms <= from || to <= from)
        return 1;
    double full = fmin(length_ms, to);
    return ((full * full - from * from) / (2 * length_ms) + to - full) / (to - from);
}

/* `names` has the offset of each row's name, by which it is known after a system has dropped some.
 */
static void weigh(struct redraw *redraw, const struct prepared_inputs *prepared,
                  const uint32_t *names, const struct settings *settings,
                  struct trace_survey *survey)
{
    const struct workload *adapted = prepared->inputs.workload;
    struct ps_cluster *empty =
        ps_cluster_new(&(struct ps_cluster_setup){.placer = prepared->placer});
    FREED double *work_ms = allocate(redraw->trace->count, sizeof *work_ms);
    for (uint32_t job = 0, row = 0; job < adapted->count; job++) {
        while (names[row] != adapted->jobs[job].name)
            row++;
        if (stays_as_read(&adapted->jobs[job]))
            continue;
        if (!could_start(prepared, empty, job)) {
            survey->unfit++;
            continue;
        }
        int64_t length_ms = prepared_usual_ms(prepared, job);
        work_ms[row] = (double)prepared->demand[job] * (double)length_ms;
        survey->work_ms += work_ms[row];
        survey->measured_work_ms += work_ms[row] * part_present((double)length_ms, settings);
        survey->longest_ms = MAX(survey->longest_ms, work_ms[row] > 0 ? length_ms : 0);
    }
    ps_cluster_free(empty);
    for (size_t i = 0; i < redraw->submission_count; i++) {
        struct steady_submission *each = &redraw->submissions[i];
        for (uint32_t at = each->first; at < each->first + each->count; at++)
            each->work_ms += work_ms[redraw->rows[at]];
        redraw->largest_work_ms = fmax(redraw->largest_work_ms, each->work_ms);
    }
    redraw->mean_work_ms = survey->work_ms / (double)redraw->submission_count;
    redraw->capacity = (double)prepared_load_capacity(prepared);
}

static bool weigh_on_cluster(struct redraw *redraw, const struct run_inputs *inputs,
                             const struct system *system, const struct settings *settings,
                             struct trace_survey *survey, struct error *err)
{
    SCOPED(workload) adapted = {0};
    workload_copy(&adapted, redraw->trace);
    FREED uint32_t *names = allocate(adapted.count, sizeof *names);
    for (size_t i = 0; i < adapted.count; i++)
        names[i] = adapted.jobs[i].name;
    if (!system_adapt_workload(system, settings->system_context, inputs->cluster, &adapted, err))
        return false;
    struct settings plain = {.policy = ps_policy_find("best-fit"),
                             .sharing = settings->sharing,
                             .topology = settings->topology};
    struct prepared_inputs *prepared = prepare_inputs(
        &(struct run_inputs){
            .cluster = inputs->cluster, .workload = &adapted, .speeds = inputs->speeds},
        &plain, err);
    if (prepared)
        weigh(redraw, prepared, names, settings, survey);
    prepared_free(prepared);
    return prepared != NULL;
}

static void add_notices(struct notices *notices, const struct trace_survey *survey,
                        const struct run_inputs *inputs, const struct settings *settings)
{
    NOTICE_COUNT(notices, "Steady", survey->unfit,
                 "%zu of the trace's jobs could never start on this cluster; they are drawn like "
                 "the rest, but are no part of the load");
    NOTICE_COUNT(
        notices, "Steady", survey->fixed,
        "%zu jobs with GPUs are in place or are daemons; each is there once, on top of the "
        "load");
    NOTICE_COUNT(
        notices, "Steady", survey->tasks,
        "%zu of the trace's jobs are tasks of arrays; those that arrive together are drawn "
        "together, under a throttle of their own");
    NOTICE_COUNT(notices, "Steady", survey->delayed,
                 "%zu of the trace's jobs were held by a dependency or a begin time; each draw of "
                 "one is held as long, whatever other jobs do");
    NOTICE_COUNT(notices, "Steady", survey->recorded,
                 "the recorded waits of %zu jobs are left out, as they are of other arrivals");
    struct human span = human_duration((double)settings->steady_ms / 1000);
    if (has_node_times(inputs->cluster, inputs->events))
        notices_add(notices, "Steady",
                    "events and the nodes' dates keep their times, so only those within %s of the "
                    "trace's first arrival meet the steady load",
                    span.text);
    double present = survey->measured_work_ms / survey->work_ms;
    if (present < NEARLY_STEADY)
        notices_add(
            notices, "NotSteady",
            "the run begins empty and jobs last up to %s, so on average the measured period "
            "has only %.0f%% of the load; %s",
            human_duration((double)survey->longest_ms / 1000).text, floor(100 * present),
            survey->longest_ms < settings->steady_ms / 2
                ? "give that long a --warmup"
                : "give --cap-duration with as long a --warmup, or a longer --steady");
}

bool steady_measure(struct redraw *redraw, const struct run_inputs *inputs,
                    const struct system *system, const struct settings *settings, struct error *err)
{
    struct trace_survey survey = {0};
    survey_rows(redraw->trace, &survey);
    if (redraw->first_ms > redraw->last_ms)
        return fail(err, "--steady: there is no job to draw, as jobs in place and services are not "
                         "drawn; give a --workload of jobs that arrive");
    if (survey.endless)
        return fail(err,
                    "--steady: %zu of the jobs never end, so no load of them is steady; give "
                    "--cap-duration, or every job a duration",
                    survey.endless);
    if (!inputs->cluster->gpus)
        return fail(err, "--steady: there are no GPUs to measure a load against; give a --cluster "
                         "that has some");
    if (redraw->first_ms + settings->steady_ms > MAX_TIME_MS)
        return fail(err, "--steady: would end past the limit of 1,000 years; shorten it");
    group_rows(redraw);
    if (!weigh_on_cluster(redraw, inputs, system, settings, &survey, err))
        return false;
    if (survey.work_ms == 0 && !settings->steady_jobs)
        return fail(err,
                    "--steady: %s, so no number of jobs makes a load; see what `packsim run` says "
                    "without it",
                    survey.unfit ? "no job that asks for GPU time could ever start"
                                 : "the workload asks for no GPU time");
    add_notices(&redraw->notices, &survey, inputs, settings);
    return true;
}
