/* Each variant's mean curve with its band, as a table and as plots. */
#include "study/compare/report/report.h"

#include "report/csv_writer.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CURVES = 8, MOST_BARS = 30, MOST_PLOTTED_TIMES = 64 };
enum quantity { QUANTITY_ALLOCATED, QUANTITY_WAITING };

static const struct run_record *records_of(const struct comparison *comparison, size_t cell)
{
    return &comparison->records->runs[cell * comparison->sweep->seed_count];
}

static double end_of(const struct run_record *run)
{
    return run->point_count ? run->points[run->point_count - 1].x : -1;
}

/* Seeds end at different times. The one that ends first lends the curve its points. */
static const struct run_record *shortest_run(const struct comparison *comparison, size_t cell)
{
    const struct run_record *runs = records_of(comparison, cell);
    const struct run_record *shortest = runs;
    for (size_t i = 1; i < comparison->sweep->seed_count; i++)
        if (end_of(&runs[i]) < end_of(shortest))
            shortest = &runs[i];
    return shortest;
}

static double quantity_of(struct curve_point point, enum quantity quantity)
{
    return quantity == QUANTITY_ALLOCATED ? point.allocated : point.waiting;
}

/* Between the samples on either side. */
static double value_at(const struct run_record *run, double x, enum quantity quantity)
{
    size_t low = 0;
    size_t high = run->point_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (run->points[middle].x <= x)
            low = middle;
        else
            high = middle;
    }
    struct curve_point before = run->points[low];
    double y = quantity_of(before, quantity);
    if (high == run->point_count || x <= before.x)
        return y;
    struct curve_point after = run->points[high];
    return y + (quantity_of(after, quantity) - y) * (x - before.x) / (after.x - before.x);
}

/* Over the seeds, of each one's mean at `count` of the shortest run's points. */
static struct estimate point_estimate(const struct comparison *comparison, size_t cell,
                                      const struct curve_point *points, size_t count,
                                      enum quantity quantity)
{
    const struct run_record *runs = records_of(comparison, cell);
    double *values = allocate(comparison->sweep->seed_count, sizeof *values);
    for (size_t i = 0; i < comparison->sweep->seed_count; i++)
        for (size_t at = 0; at < count; at++)
            values[i] += value_at(&runs[i], points[at].x, quantity) / (double)count;
    struct estimate estimate = estimate_of(&comparison->estimator, values);
    free(values);
    return estimate;
}

/* The points were kept as floats, whose later digits mean nothing. */
static void add_rounded(struct csv_writer *csv, double value, double steps_per_unit)
{
    csv_number(csv, round(value * steps_per_unit) / steps_per_unit);
}

static void add_points(struct csv_writer *csv, const struct comparison *comparison,
                       const struct standing *standing)
{
    const struct run_record *shortest = shortest_run(comparison, standing->cell);
    bool fill = standing->contest->fill;
    for (size_t at = 0; at < shortest->point_count; at++) {
        double x = shortest->points[at].x;
        csv_text(csv, standing->contest->title);
        csv_text(csv, standing->name);
        add_rounded(csv, fill ? (double)NAN : x, 1e3);
        add_rounded(csv, fill ? x : (double)NAN, 1e6);
        for (enum quantity y = QUANTITY_ALLOCATED; y <= QUANTITY_WAITING; y++) {
            struct estimate estimate =
                point_estimate(comparison, standing->cell, &shortest->points[at], 1, y);
            add_rounded(csv, estimate.mean, 1e6);
            add_rounded(csv, estimate.margin, 1e6);
        }
        csv_end_row(csv);
    }
}

bool write_curves_csv(const struct comparison *comparison, struct folder *folder, struct error *err)
{
    struct csv_writer csv = {.file = folder_begin(folder, "curves.csv", err)};
    if (!csv.file)
        return false;
    csv_headings(&csv, "case,variant,time_s,arrived,allocated,allocated_margin,waiting,"
                       "waiting_margin");
    for (size_t c = 0; c < comparison->contest_count; c++)
        for (size_t i = 0; i < comparison->variant_count; i++)
            add_points(&csv, comparison, &comparison->contests[c].standings[i]);
    csv_finish(&csv);
    return folder_end(folder, err);
}

struct drawing {
    const struct comparison *comparison;
    const struct contest *contest;
    struct easel *easel;
    struct arena arena;
};

static bool draw(struct drawing *drawing, struct chart *chart, struct error *err)
{
    const struct comparison *comparison = drawing->comparison;
    if (comparison->contest_count > 1)
        chart->name = arena_format(&drawing->arena, "%s-%td", chart->name,
                                   drawing->contest - comparison->contests + 1);
    size_t shown = chart->curve_count + chart->bar_count;
    chart->subtitle = arena_format(&drawing->arena, "%s%s%s", drawing->contest->title,
                                   comparison->seeds_matter ? "; means with 95% intervals" : "",
                                   shown < comparison->variant_count
                                       ? arena_format(&drawing->arena, "; best %zu", shown)
                                       : "");
    return chart_draw(drawing->easel, chart, err);
}

static bool draw_differences(struct drawing *drawing, struct error *err)
{
    const struct contest *contest = drawing->contest;
    const struct measure *main = &contest->measures[MEASURE_MAIN];
    size_t count = drawing->comparison->variant_count;
    count = count < MOST_BARS ? count : MOST_BARS;
    struct column_format format = column_format_of(contest, count, MEASURE_MAIN, true);
    struct display_unit unit = format.shown;

    struct bar bars[MOST_BARS];
    for (size_t i = 0; i < count; i++) {
        const struct standing *standing = &contest->standings[i];
        const struct figure *figure = &standing->figures[MEASURE_MAIN];
        struct buffer text = {0};
        estimate_text(figure->difference, format, &text);
        double mean = isnan(figure->difference.mean) ? 0 : figure->difference.mean / unit.size;
        double margin = fmax(figure->difference.margin, 0) / unit.size;
        bars[i] = (struct bar){.label = standing->name,
                               .text = standing->variant ? arena_text(&drawing->arena, text.text)
                                                         : "baseline",
                               .value = mean,
                               .low = mean - margin,
                               .high = mean + margin,
                               .muted = figure->verdict < VERDICT_BETTER};
        buffer_release(&text);
    }
    struct chart chart = {
        .name = "differences",
        .title = arena_format(&drawing->arena, "%s: difference from the baseline", main->heading),
        .x.label = arena_format(&drawing->arena, "Paired difference (%s; %s is better)", unit.name,
                                main->higher_is_better ? "higher" : "lower"),
        .bars = bars,
        .bar_count = count};
    return draw(drawing, &chart, err);
}

static double last_x(const struct drawing *drawing)
{
    return end_of(shortest_run(drawing->comparison, drawing->contest->standings->cell));
}

static struct curve make_curve(struct drawing *drawing, const struct standing *standing,
                               enum quantity quantity, double x_unit)
{
    const struct comparison *comparison = drawing->comparison;
    const struct run_record *shortest = shortest_run(comparison, standing->cell);
    size_t count = shortest->point_count;
    double *x = arena_allocate(&drawing->arena, 4 * count + 1, sizeof *x);
    double *y = x + count;
    double *low = y + count;
    double *high = low + count;

    /* Until a cluster is nearly full, every variant places everything. */
    double first_x = drawing->contest->fill && last_x(drawing) >= 0.95 ? 0.745 : 0;
    size_t kept = 0;
    /* Single moments of a replay jump too much to tell the variants apart. */
    size_t pooled = drawing->contest->fill ? 1 : count / MOST_PLOTTED_TIMES + 1;
    for (size_t at = 0; at + pooled <= count; at += pooled) {
        const struct curve_point *points = &shortest->points[at];
        struct estimate estimate =
            point_estimate(comparison, standing->cell, points, pooled, quantity);
        x[kept] = ((double)points[0].x + (double)points[pooled - 1].x) / 2 / x_unit;
        y[kept] = estimate.mean;
        low[kept] = fmax(estimate.mean - estimate.margin, 0);
        high[kept] = fmin(estimate.mean + estimate.margin,
                          quantity == QUANTITY_ALLOCATED ? 1 : (double)INFINITY);
        kept += x[kept] >= first_x;
    }
    bool banded = comparison->seeds_matter;
    return (struct curve){.label = standing->name,
                          .count = kept,
                          .x = x,
                          .y = y,
                          .low = banded ? low : NULL,
                          .high = banded ? high : NULL};
}

static bool draw_curves(struct drawing *drawing, enum quantity quantity, struct error *err)
{
    bool fill = drawing->contest->fill;
    struct display_unit unit = display_unit_for(last_x(drawing), fill ? UNIT_NUMBER : UNIT_SECONDS);
    struct curve curves[MOST_CURVES];
    size_t count = 0;
    const struct standing *standings = drawing->contest->standings;
    size_t variants = drawing->comparison->variant_count;
    /* In the order given, so that a variant keeps its colour from case to case. */
    for (size_t variant = 0; variant < variants; variant++)
        for (size_t i = 0; i < variants && i < MOST_CURVES; i++)
            if (standings[i].variant == variant)
                curves[count++] = make_curve(drawing, &standings[i], quantity, unit.size);

    struct chart chart = {
        .name = "allocated",
        .title = fill ? "GPUs allocated as demand arrives" : "GPUs allocated over time",
        .x = {.label = fill ? "Arrived GPU demand (% of capacity)"
                            : arena_format(&drawing->arena, "Time since the first arrival (%s)",
                                           unit.name),
              .percent = fill},
        .y = {.label = "Allocated (% of capacity)", .percent = true, .from_zero = !fill},
        .curves = curves,
        .curve_count = count};
    if (quantity == QUANTITY_WAITING) {
        chart.name = "waiting";
        chart.title = "Jobs waiting over time";
        chart.y = (struct axis){.label = "Jobs waiting", .from_zero = true};
    }
    return draw(drawing, &chart, err);
}

bool draw_contest(const struct comparison *comparison, const struct contest *contest,
                  struct easel *easel, struct error *err)
{
    if (easel->no_plots)
        return true;
    struct drawing drawing = {.comparison = comparison, .contest = contest, .easel = easel};
    bool drawn = (comparison->variant_count == 1 || draw_differences(&drawing, err)) &&
                 draw_curves(&drawing, QUANTITY_ALLOCATED, err) &&
                 (contest->fill || draw_curves(&drawing, QUANTITY_WAITING, err));
    arena_release(&drawing.arena);
    return drawn;
}
