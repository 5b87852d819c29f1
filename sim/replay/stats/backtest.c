/* The simulated waits against those that the trace records, over the jobs that have both. */
#include "model/metrics/backtest.h"
#include "model/slurm/submitters.h"
#include "replay/stats/summary/summary.h"

#define UNNAMED "(none)"

enum grouping { BY_PARTITION, BY_ACCOUNT, BY_GPUS, GROUPINGS };

struct wait_pair {
    int64_t recorded_ms, simulated_ms;
    uint32_t job; /* of the workload */
};

struct backtest {
    const struct run *run; /* NULL if it is off */
    struct wait_pair *pairs;
    size_t count, capacity;
};

static void started(void *state, const struct job_change *start)
{
    struct backtest *backtest = state;
    const struct job_table *jobs = &run_view(backtest->run)->jobs;
    const struct running_job *running = start->running;
    uint32_t index = jobs->sources[running->job];
    if (!start->first || index >= jobs->workload->count)
        return;
    const struct job *job = &jobs->workload->jobs[index];
    const struct job_detail *detail = job_detail(jobs->workload, job);
    if (detail->has_recorded_wait && !(job->flags & JOB_IN_PLACE))
        APPEND(backtest->pairs, backtest->count, backtest->capacity,
               (struct wait_pair){detail->recorded_wait_ms, running->start_ms - running->arrival_ms,
                                  index});
}

/* With other arrivals or durations, the run is no longer of what the trace recorded. */
static bool begin(void *state, struct run *run, struct error *err UNUSED)
{
    static const struct listener listener = {.started = started, .ignores_running_ids = true};
    const struct run_view *view = run_view(run);
    if (view->prepared->recorded_waits.count && view->arrivals.timed &&
        view->settings->backtest != BACKTEST_OFF && !settings_redraw_arrivals(view->settings) &&
        !view->settings->cap_duration_ms &&
        (view->arrivals.gap_scale == 0 || view->arrivals.gap_scale == 1)) {
        ((struct backtest *)state)->run = run;
        run_listen(run, &listener, state);
    }
    return true;
}

static double error_of(double simulated, double recorded)
{
    return simulated == recorded ? 0 : part_of(simulated, recorded) - 1;
}

/* `member` stands for a "*" in the section, or is NULL. */
static void add_comparison(struct metrics *metrics, const char *section, const char *member,
                           const struct wait_pair *pairs, size_t count)
{
    FREED int64_t *waits = allocate(count, sizeof *waits);
    for (size_t i = 0; i < count; i++)
        waits[i] = pairs[i].recorded_ms;
    struct spread recorded = spread_of(waits, count, 0);
    for (size_t i = 0; i < count; i++)
        waits[i] = pairs[i].simulated_ms;
    struct spread simulated = spread_of(waits, count, 0);
    const struct figure figures[] = {{"jobs", (double)count},
                                     {"recorded_mean_s", recorded.mean / 1000},
                                     {"simulated_mean_s", simulated.mean / 1000},
                                     {"mean_error", error_of(simulated.mean, recorded.mean)},
                                     {"recorded_p95_s", recorded.p95 / 1000},
                                     {"simulated_p95_s", simulated.p95 / 1000},
                                     {"p95_error", error_of(simulated.p95, recorded.p95)}};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        metrics_put(metrics, human_format("%s.%s", section, figures[i].name).text, member,
                    figures[i].value);
}

/* A trace with no partitions may have queues, which play their part. */
static const char *group_name(const struct workload *workload, const struct job *job,
                              enum grouping grouping)
{
    if (grouping == BY_GPUS)
        return size_class_name(
            bucket_of(0, (uint64_t)job->request.gpus * job->replicas, job->request.ask));
    struct submitter submitter = submitter_at(workload, job_detail(workload, job)->submitter);
    const char *name = grouping == BY_ACCOUNT ? submitter.account : submitter.partitions;
    if (!*name && grouping == BY_PARTITION && job->queue)
        return workload->queues.items[job->queue];
    return *name ? name : UNNAMED;
}

static void add_groups(const struct backtest *backtest, enum grouping grouping,
                       struct metrics *metrics)
{
    static const char *const sections[] = {"backtest_by_partition.*", "backtest_by_account.*",
                                           "backtest_by_size.*"};
    const struct workload *workload = run_inputs(backtest->run)->workload;
    SCOPED(keys) names = {0};
    for (uint32_t size = 0; grouping == BY_GPUS && size < SIZE_CLASSES; size++)
        keys_add_text(&names, size_class_name(size));
    FREED uint32_t *groups = allocate(backtest->count, sizeof *groups);
    for (size_t i = 0; i < backtest->count; i++)
        groups[i] = keys_add_text(
            &names, group_name(workload, &workload->jobs[backtest->pairs[i].job], grouping));
    if (names.count == 1 && same_text(names.items[0], UNNAMED))
        return;

    FREED size_t *ends = allocate(names.count + 1, sizeof *ends);
    FREED struct wait_pair *sorted = allocate(backtest->count, sizeof *sorted);
    for (size_t i = 0; i < backtest->count; i++)
        ends[groups[i] + 1]++;
    for (size_t group = 1; group < names.count; group++)
        ends[group] += ends[group - 1];
    for (size_t i = 0; i < backtest->count; i++)
        sorted[ends[groups[i]]++] = backtest->pairs[i];
    for (size_t group = 0, first = 0; group < names.count; first = ends[group++])
        if (ends[group] > first)
            add_comparison(metrics, sections[grouping], names.items[group], sorted + first,
                           ends[group] - first);
}

static void summarise(void *state, struct run *run)
{
    const struct backtest *backtest = state;
    struct result *result = run_result(run);
    if (!backtest->run || run_halted(run))
        return;
    add_comparison(&result->metrics, "backtest", NULL, backtest->pairs, backtest->count);
    run_add_metric(run, "backtest.not_started",
                   (double)(run_view(run)->prepared->recorded_waits.count - backtest->count));
    if (run_settings(run)->backtest != BACKTEST_JUDGED)
        return;
    for (enum grouping grouping = 0; grouping < GROUPINGS; grouping++)
        add_groups(backtest, grouping, &result->metrics);
    if (!backtest_differs(&result->metrics))
        return;
    SCOPED(buffer) words = {0};
    backtest_words(&result->metrics, &words);
    notices_add(&result->notices, RECORDED_WAITS_DIFFER,
                "%s; if this is the cluster that ran the trace, the model lacks some of its "
                "scheduler's rules, limits, reservations or outages: see --system, --queue and "
                "--events",
                words.text);
}

static void release(void *state)
{
    free(((struct backtest *)state)->pairs);
}

const struct model statistic_backtest = {.state_size = sizeof(struct backtest),
                                         .begin = begin,
                                         .summarise = summarise,
                                         .release = release};
