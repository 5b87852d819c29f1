/* Each variant's mean curve with its band, as a table and as plots. */
#include "report/files/csv_writer.h"
#include "study/compare/report/plots.h"

enum { MAX_BARS = 30, MAX_PLOTTED_TIMES = 64 };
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
    FREED double *values = allocate(comparison->sweep->seed_count, sizeof *values);
    for (size_t i = 0; i < comparison->sweep->seed_count; i++)
        for (size_t at = 0; at < count; at++)
            values[i] += value_at(&runs[i], points[at].x, quantity) / (double)count;
    return estimate_of(&comparison->estimator, values);
}

/* The points were kept as floats, whose later digits mean nothing. */
static void add_rounded(struct csv_writer *csv, double value, double steps_per_unit)
{
    csv_number(csv, round(value * steps_per_unit) / steps_per_unit);
}

static void add_points(struct csv_writer *csv, const struct comparison *comparison,
                       const struct variant *variant)
{
    const struct run_record *shortest = shortest_run(comparison, variant->cell);
    bool fill = variant->one_case->fill;
    for (size_t at = 0; at < shortest->point_count; at++) {
        double x = shortest->points[at].x;
        csv_text(csv, variant->one_case->title);
        csv_text(csv, variant->name);
        add_rounded(csv, fill ? (double)NAN : x, 1e3);
        add_rounded(csv, fill ? x : (double)NAN, 1e6);
        for (enum quantity y = QUANTITY_ALLOCATED; y <= QUANTITY_WAITING; y++) {
            struct estimate estimate =
                point_estimate(comparison, variant->cell, &shortest->points[at], 1, y);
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
    csv_end_row(&csv);
    for (size_t c = 0; c < comparison->case_count; c++)
        for (size_t i = 0; i < comparison->variant_count; i++)
            add_points(&csv, comparison, &comparison->cases[c].variants[i]);
    csv_finish(&csv);
    return folder_end(folder, err);
}

/* A plot cuts a long label short in the middle, where the value that tells it apart may be. So
 * where options vary, labels have only the values, and the subtitle has the names. */
const char *plot_label(struct case_plots *drawing, const struct variant *variant, bool names)
{
    const struct sweep *sweep = drawing->comparison->sweep;
    const struct fields *varied = &sweep_value(sweep, variant->cell, AXIS_OPTIONS)->varied;
    bool has_names = varied->count;
    for (enum sweep_axis axis = 0; axis < AXIS_COUNT; axis++)
        has_names |= axis_is_setting(axis) && sweep->sizes[axis] > 1;
    if (!has_names)
        return names ? NULL : variant->name;
    SCOPED(buffer) label = {0};
    for (enum sweep_axis axis = AXIS_CLUSTER; axis < AXIS_LOAD; axis++) {
        for (size_t i = 0; axis == AXIS_OPTIONS && i < varied->count; i++)
            buffer_format(&label, " / %s", names ? varied->items[i].name : varied->items[i].value);
        if (axis != AXIS_OPTIONS && sweep->sizes[axis] > 1)
            buffer_format(&label, " / %s",
                          names ? sweep_axis_name(axis) : sweep_label(sweep, variant->cell, axis));
    }
    return arena_text(&drawing->arena, label.text + strlen(" / "));
}

bool draw_for_case(struct case_plots *drawing, struct chart *chart, struct error *err)
{
    const struct comparison *comparison = drawing->comparison;
    if (comparison->case_count > 1)
        chart->name = arena_format(&drawing->arena, "%s-%td", chart->name,
                                   drawing->one_case - comparison->cases + 1);
    size_t shown = chart->curve_count + chart->bar_count;
    chart->subtitle = arena_format(
        &drawing->arena, "%s%s%s", drawing->one_case->title,
        drawing->one_case->seeds_matter ? "; means with 95% intervals" : "",
        shown < comparison->variant_count ? arena_format(&drawing->arena, "; best %zu", shown)
                                          : "");
    const char *names = plot_label(drawing, drawing->one_case->variants, true);
    if (names)
        chart->subtitle = arena_format(&drawing->arena, "%s; by %s", chart->subtitle, names);
    return chart_draw(drawing->target, chart, err);
}

static bool draw_differences(struct case_plots *drawing, struct error *err)
{
    const struct comparison_case *one_case = drawing->one_case;
    const struct measure *main = &one_case->measures[MEASURE_MAIN];
    size_t count = drawing->comparison->variant_count;
    count = MIN(count, MAX_BARS);
    struct column_format format = column_format_of(one_case, count, MEASURE_MAIN, true);
    struct display_unit unit = format.shown;

    struct bar bars[MAX_BARS];
    for (size_t i = 0; i < count; i++) {
        const struct variant *variant = &one_case->variants[i];
        const struct variant_figure *figure = &variant->figures[MEASURE_MAIN];
        SCOPED(buffer) text = {0};
        estimate_text(figure->difference, format, &text);
        double mean = isnan(figure->difference.mean) ? 0 : figure->difference.mean / unit.size;
        double margin = fmax(figure->difference.margin, 0) / unit.size;
        bars[i] = (struct bar){.label = plot_label(drawing, variant, false),
                               .text = variant->index ? arena_text(&drawing->arena, text.text)
                                                      : "baseline",
                               .value = mean,
                               .low = mean - margin,
                               .high = mean + margin,
                               .muted = figure->verdict < VERDICT_BETTER};
    }
    struct chart chart = {
        .name = "differences",
        .title = arena_format(&drawing->arena, "%s: difference from the baseline", main->heading),
        .x.label = arena_format(&drawing->arena, "Paired difference (%s; %s is better)", unit.name,
                                main->higher_is_better ? "higher" : "lower"),
        .bars = bars,
        .bar_count = count};
    return draw_for_case(drawing, &chart, err);
}

static double last_x(const struct case_plots *drawing)
{
    return end_of(shortest_run(drawing->comparison, drawing->one_case->variants->cell));
}

static struct curve make_curve(struct case_plots *drawing, const struct variant *variant,
                               enum quantity quantity, double x_unit)
{
    const struct comparison *comparison = drawing->comparison;
    const struct run_record *shortest = shortest_run(comparison, variant->cell);
    size_t count = shortest->point_count;
    double *x = arena_allocate(&drawing->arena, 4 * count + 1, sizeof *x);
    double *y = x + count;
    double *low = y + count;
    double *high = low + count;

    /* Until a cluster is nearly full, every variant places everything. */
    double first_x = drawing->one_case->fill && last_x(drawing) >= 0.95 ? 0.745 : 0;
    size_t kept = 0;
    /* Single moments of a replay jump too much to tell the variants apart. */
    size_t pooled = drawing->one_case->fill ? 1 : count / MAX_PLOTTED_TIMES + 1;
    for (size_t at = 0; at + pooled <= count; at += pooled) {
        const struct curve_point *points = &shortest->points[at];
        struct estimate estimate =
            point_estimate(comparison, variant->cell, points, pooled, quantity);
        x[kept] = ((double)points[0].x + (double)points[pooled - 1].x) / 2 / x_unit;
        y[kept] = estimate.mean;
        low[kept] = fmax(estimate.mean - estimate.margin, 0);
        high[kept] = fmin(estimate.mean + estimate.margin,
                          quantity == QUANTITY_ALLOCATED ? 1 : (double)INFINITY);
        kept += x[kept] >= first_x;
    }
    bool banded = drawing->one_case->seeds_matter;
    return (struct curve){.label = plot_label(drawing, variant, false),
                          .count = kept,
                          .x = x,
                          .y = y,
                          .low = banded ? low : NULL,
                          .high = banded ? high : NULL};
}

size_t plotted_variants(const struct case_plots *drawing,
                        const struct variant *variants[MAX_CURVES])
{
    size_t count = 0, variant_count = drawing->comparison->variant_count;
    for (size_t index = 0; index < variant_count; index++)
        for (size_t i = 0; i < variant_count && i < MAX_CURVES; i++)
            if (drawing->one_case->variants[i].index == index)
                variants[count++] = &drawing->one_case->variants[i];
    return count;
}

static bool draw_curves(struct case_plots *drawing, enum quantity quantity, struct error *err)
{
    bool fill = drawing->one_case->fill;
    struct display_unit unit = display_unit_for(last_x(drawing), fill ? UNIT_NUMBER : UNIT_SECONDS);
    struct curve curves[MAX_CURVES];
    const struct variant *variants[MAX_CURVES];
    size_t count = plotted_variants(drawing, variants);
    for (size_t i = 0; i < count; i++)
        curves[i] = make_curve(drawing, variants[i], quantity, unit.size);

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
    return draw_for_case(drawing, &chart, err);
}

bool draw_case(const struct comparison *comparison, const struct comparison_case *one_case,
               struct report_target *target, struct error *err)
{
    if (target->no_plots)
        return true;
    struct case_plots drawing = {.comparison = comparison, .one_case = one_case, .target = target};
    bool drawn = (comparison->variant_count == 1 || draw_differences(&drawing, err)) &&
                 draw_curves(&drawing, QUANTITY_ALLOCATED, err) &&
                 (one_case->fill ||
                  (draw_curves(&drawing, QUANTITY_WAITING, err) && draw_cdfs(&drawing, err)));
    arena_release(&drawing.arena);
    return drawn;
}
