/* Recorded against simulated waits: the verdict, the tables and the plot. */
#include "model/metrics/backtest.h"
#include "base/containers/order.h"
#include "study/run/report/parts.h"

enum { MAX_ROWS = 30, MAX_BATCHES = 40, JOBS_PER_BATCH = 5 };

void say_backtest(const struct result *result, struct buffer *out)
{
    const struct metrics *metrics = &result->metrics;
    if (!has_backtest(metrics))
        return;
    buffer_add(out, backtest_differs(metrics) ? " This does not reproduce the trace's waits: "
                    : fabs(run_value(result, "backtest.mean_error")) <= MOST_BACKTEST_ERROR
                        ? " This is close to the trace's waits: "
                        : " This is within a minute of the trace's waits: ");
    backtest_words(metrics, out);
    buffer_add(out, ".");
}

/* The figures of one comparison stand together, in this order, with the count of jobs first. */
enum { COMPARISON_FIGURES = 7 };

static void add_row(struct grid *grid, const char *name, const struct metric *figures)
{
    grid_text(grid, name);
    for (const struct metric *at = figures; at < figures + COMPARISON_FIGURES; at++)
        grid_text(grid, at->unit == UNIT_RATIO ? human_error(at->value).text
                                               : human_metric(at->value, at->unit).text);
}

static int most_jobs_first(const void *left, const void *right)
{
    const struct metric *a = *(const struct metric *const *)left;
    const struct metric *b = *(const struct metric *const *)right;
    return THEN(ORDER(b->value, a->value), ORDER(a, b));
}

static void add_table(const struct metrics *metrics, const char *group, const char *heading,
                      struct report *page)
{
    FREED const struct metric **rows = allocate(metrics->count, sizeof(const struct metric *));
    size_t count = 0;
    for (const struct metric *at = metrics->items; at < metrics->items + metrics->count; at++)
        if (same_text(at->path[0], group) && same_text(at->path[2], "jobs"))
            rows[count++] = at;
    bool by_size = same_text(group, "backtest_by_size");
    if (count < 2 && !by_size)
        return;
    if (!by_size)
        qsort((void *)rows, count, sizeof(const struct metric *), most_jobs_first);
    struct grid grid = {0};
    GRID_COLUMNS(&grid, LEFT(heading), RIGHT("Jobs"), RIGHT("Recorded mean"),
                 RIGHT("Simulated mean"), RIGHT("Error"), RIGHT("Recorded p95"),
                 RIGHT("Simulated p95"), RIGHT("Error"));
    if (by_size)
        add_row(&grid, "All jobs", metrics_find(metrics, "backtest.jobs"));
    for (size_t row = 0; row < MIN(count, MAX_ROWS) && count > 1; row++)
        add_row(&grid, rows[row]->path[1], rows[row]);
    report_table(page, NULL, &grid);
    if (count > MAX_ROWS)
        report_paragraph(
            page, TONE_FAINT,
            arena_format(&page->arena,
                         "The %d with the most jobs, of %s; summary.json has them all.", MAX_ROWS,
                         human_count((double)count).text));
}

void add_backtest_tables(const struct result *result, struct report *page)
{
    if (!(run_value(result, "backtest.jobs") > 0))
        return;
    report_heading(page, "Recorded against simulated waits");
    add_table(&result->metrics, "backtest_by_size", "GPUs asked for", page);
    add_table(&result->metrics, "backtest_by_partition", "Partition", page);
    add_table(&result->metrics, "backtest_by_account", "Account", page);
}

/* The means of some jobs that arrived one after another. */
struct batches {
    size_t count;
    double arrival[MAX_BATCHES], recorded[MAX_BATCHES], simulated[MAX_BATCHES];
};

/* Each batch has as many jobs, so that a few early ones cannot set the plot's scale. */
static void batch_waits(const struct result *result, struct batches *batches)
{
    const struct workload *workload = result->inputs.workload;
    FREED uint32_t *jobs = allocate(workload->count, sizeof *jobs);
    FREED int64_t *arrivals = allocate(workload->count, sizeof *arrivals);
    size_t count = 0;
    for (uint32_t i = 0; i < workload->count; i++) {
        const struct job *job = &workload->jobs[i];
        if (job_detail(workload, job)->has_recorded_wait && !(job->flags & JOB_IN_PLACE) &&
            result->outcomes[i].start_ms != TIME_NONE) {
            jobs[count] = i;
            arrivals[count++] = job->arrival_ms;
        }
    }
    FREED uint32_t *order = sorted_order(arrivals, count);
    batches->count = MIN((count + JOBS_PER_BATCH - 1) / JOBS_PER_BATCH, MAX_BATCHES);
    for (size_t batch = 0, at = 0; batch < batches->count; batch++) {
        size_t end = (batch + 1) * count / batches->count;
        for (double size = (double)(end - at); at < end; at++) {
            uint32_t job = jobs[order ? order[at] : at];
            const struct outcome *outcome = &result->outcomes[job];
            batches->arrival[batch] +=
                (double)(outcome->arrival_ms - result->first_arrival_ms) / size;
            batches->recorded[batch] +=
                (double)job_detail(workload, &workload->jobs[job])->recorded_wait_ms / size;
            batches->simulated[batch] += (double)(outcome->start_ms - outcome->arrival_ms) / size;
        }
    }
}

/* Along time, since a stretch in which the two part shows an outage or a reservation. */
bool plot_backtest(struct run_plots *plots)
{
    const struct result *result = plots->result;
    double compared = run_value(result, "backtest.jobs"), longest_ms = 0;
    if (!(compared > 0))
        return true;
    struct batches batches = {0};
    batch_waits(result, &batches);
    for (size_t i = 0; i < batches.count; i++)
        longest_ms = fmax(longest_ms, fmax(batches.recorded[i], batches.simulated[i]));
    struct time_unit up = time_unit_for(longest_ms);
    struct time_unit across =
        time_unit_for((double)(result->last_arrival_ms - result->first_arrival_ms));
    for (size_t i = 0; i < batches.count; i++) {
        batches.arrival[i] /= across.ms;
        batches.recorded[i] /= up.ms;
        batches.simulated[i] /= up.ms;
    }
    const struct curve curves[] = {
        {"simulated", CURVE_MARKED, batches.count, batches.arrival, .y = batches.simulated},
        {"recorded in the trace", CURVE_MARKED, batches.count, batches.arrival,
         .y = batches.recorded}};
    struct chart chart = {
        .name = "backtest",
        .title = "Recorded against simulated waits",
        .subtitle = arena_format(&plots->arena,
                                 "%s job%s, in order of arrival; a point is the mean of about %s",
                                 human_count(compared).text, plural(compared),
                                 human_count(round(compared / (double)batches.count)).text),
        .x = {.label =
                  arena_format(&plots->arena, "Time since the first arrival (%s)", across.name),
              .from_zero = true},
        .y = {.label = arena_format(&plots->arena, "Mean wait (%s)", up.name), .from_zero = true},
        .curves = curves,
        .curve_count = COUNT_OF(curves)};
    return chart_draw(plots->target, &chart, plots->err);
}
