/* Recorded against simulated waits: the verdict, the tables and the plot. */
#include "model/metrics/backtest.h"
#include "study/run/report/parts.h"

enum { MAX_ROWS = 30, PERIODS = 40, JOBS_PER_PERIOD = 10 };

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

/* Along time, since a stretch in which the two part shows an outage or a reservation. */
bool plot_backtest(struct run_plots *plots)
{
    const struct result *result = plots->result;
    const struct workload *workload = result->inputs.workload;
    double compared = run_value(result, "backtest.jobs");
    double span_ms = (double)(result->last_arrival_ms - result->first_arrival_ms);
    if (!(compared > 0))
        return true;
    size_t periods = span_ms > 0 ? (size_t)fmin(ceil(compared / JOBS_PER_PERIOD), PERIODS) : 1;
    double x[PERIODS], jobs[PERIODS] = {0}, recorded[PERIODS] = {0}, simulated[PERIODS] = {0};
    for (size_t i = 0; i < MIN(result->outcome_count, workload->count); i++) {
        const struct outcome *outcome = &result->outcomes[i];
        const struct job *job = &workload->jobs[outcome->job];
        const struct job_detail *detail = job_detail(workload, job);
        if (!detail->has_recorded_wait || outcome->start_ms == TIME_NONE ||
            job->flags & JOB_IN_PLACE)
            continue;
        double part = (double)(outcome->arrival_ms - result->first_arrival_ms) / (span_ms + 1);
        size_t period = MIN((size_t)(part * (double)periods), periods - 1);
        jobs[period]++;
        recorded[period] += (double)detail->recorded_wait_ms;
        simulated[period] += (double)(outcome->start_ms - outcome->arrival_ms);
    }
    double longest_ms = 0;
    for (size_t i = 0; i < periods; i++)
        longest_ms =
            jobs[i] > 0 ? fmax(longest_ms, fmax(recorded[i], simulated[i]) / jobs[i]) : longest_ms;
    struct time_unit across = time_unit_for(span_ms), up = time_unit_for(longest_ms);
    for (size_t i = 0; i < periods; i++) {
        x[i] = ((double)i + 0.5) * span_ms / (double)periods / across.ms;
        recorded[i] = jobs[i] > 0 ? recorded[i] / jobs[i] / up.ms : (double)NAN;
        simulated[i] = jobs[i] > 0 ? simulated[i] / jobs[i] / up.ms : (double)NAN;
    }
    const struct curve curves[] = {
        {.label = "simulated", .style = CURVE_MARKED, .count = periods, .x = x, .y = simulated},
        {.label = "recorded in the trace",
         .style = CURVE_MARKED,
         .count = periods,
         .x = x,
         .y = recorded}};
    struct chart chart = {
        .name = "backtest",
        .title = "Recorded against simulated waits",
        .subtitle = arena_format(&plots->arena, "%s job%s, by time of arrival",
                                 human_count(compared).text, plural(compared)),
        .x = {.label =
                  arena_format(&plots->arena, "Time since the first arrival (%s)", across.name),
              .from_zero = true},
        .y = {.label = arena_format(&plots->arena, "Mean wait (%s)", up.name), .from_zero = true},
        .curves = curves,
        .curve_count = COUNT_OF(curves)};
    return chart_draw(plots->target, &chart, plots->err);
}
