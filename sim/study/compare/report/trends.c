/* A metric against the load or another parameter, with its interval over the seeds. A trend is one
 * parameter for one workload, at one load unless that is the parameter. It has a series for each
 * combination of all else that varies. */
#include "report/files/csv_writer.h"
#include "study/compare/parameters.h"
#include "study/compare/report/plots.h"

enum { MAX_TRENDS_DRAWN = 24 };

struct trend_point {
    uint32_t series;
    size_t cell;
    double x; /* NaN in a series that does not have the parameter */
};

struct trend {
    const struct comparison *comparison;
    const struct parameter *parameter;
    const struct comparison_case *one_case; /* whose measures it shows */
    const char *title;
    struct keys series;
    struct trend_point *points; /* by series, then by x */
    size_t count;
    struct arena arena;
};

static void trend_release(struct trend *trend)
{
    keys_release(&trend->series);
    arena_release(&trend->arena);
}

static void add_point(struct trend *trend, size_t cell)
{
    const struct sweep *sweep = trend->comparison->sweep;
    const struct parameter *parameter = trend->parameter;
    size_t index = sweep_position(sweep, cell, parameter->axis);
    SCOPED(buffer) name = {0};
    for (enum sweep_axis axis = AXIS_CLUSTER; axis < AXIS_LOAD; axis++) {
        const char *label =
            axis == parameter->axis ? parameter->rests[index] : sweep_label(sweep, cell, axis);
        if (sweep->sizes[axis] > 1 && !same_text(label, "*"))
            add_to_name(&name, axis, label);
    }
    const char *series = name.length ? name.text : sweep_label(sweep, cell, AXIS_POLICY);
    trend->points[trend->count++] =
        (struct trend_point){keys_add_text(&trend->series, series), cell, parameter->values[index]};
}

static int by_series(const void *left, const void *right)
{
    const struct trend_point *a = left, *b = right;
    return THEN(ORDER(a->series, b->series), THEN(ORDER(a->x, b->x), ORDER(a->cell, b->cell)));
}

static size_t cases_in_trend(const struct comparison *comparison, const struct parameter *parameter)
{
    return parameter->axis == AXIS_LOAD
               ? comparison->case_count / comparison->sweep->sizes[AXIS_WORKLOAD]
               : 1;
}

/* Where jobs are evicted at any load, turnaround is the measure at all. */
static void trend_init(struct trend *trend, const struct comparison *comparison,
                       const struct parameter *parameter, const struct comparison_case *cases)
{
    size_t case_count = cases_in_trend(comparison, parameter);
    *trend = (struct trend){.comparison = comparison, .parameter = parameter, .one_case = cases};
    trend->title = parameter->axis == AXIS_LOAD
                       ? sweep_label(comparison->sweep, cases->baseline->cell, AXIS_WORKLOAD)
                       : cases->title;
    trend->points = arena_allocate(&trend->arena, case_count * comparison->variant_count,
                                   sizeof *trend->points);
    FREED size_t *cells = allocate(comparison->variant_count, sizeof *cells);
    for (const struct comparison_case *each = cases; each < cases + case_count; each++) {
        if (each->evicts && !trend->one_case->evicts)
            trend->one_case = each;
        for (size_t i = 0; i < comparison->variant_count; i++)
            cells[each->variants[i].index] = each->variants[i].cell;
        for (size_t i = 0; i < comparison->variant_count; i++)
            add_point(trend, cells[i]);
    }
    qsort(trend->points, trend->count, sizeof *trend->points, by_series);
}

static struct estimate value_at(const struct trend *trend, const struct trend_point *point,
                                size_t measure)
{
    return comparison_figure(trend->comparison, &trend->one_case->measures[measure], point->cell,
                             point->cell)
        .value;
}

static void add_rows(const struct trend *trend, struct csv_writer *csv)
{
    for (size_t measure = 0; measure < trend->one_case->measure_count; measure++) {
        for (const struct trend_point *at = trend->points; at < trend->points + trend->count;
             at++) {
            struct estimate value = value_at(trend, at, measure);
            csv_text(csv, trend->title);
            csv_text(csv, trend->one_case->measures[measure].name);
            csv_text(csv, trend->series.items[at->series]);
            csv_text(csv, trend->parameter->name);
            csv_number(csv, at->x);
            csv_number(csv, value.mean);
            csv_number(csv, value.mean - value.margin);
            csv_number(csv, value.mean + value.margin);
            csv_end_row(csv);
        }
    }
}

struct trend_range {
    double least, most;
};

static void extend(struct trend_range *range, double value)
{
    *range = (struct trend_range){fmin(range->least, value), fmax(range->most, value)};
}

/* On a linear axis, all but the largest values would lie on top of each other. */
static bool wants_log(struct trend_range range)
{
    return range.least > 0 && range.most >= 50 * range.least;
}

/* So many hundredths of the axis further along. */
static double nudged(double x, double hundredths, struct trend_range xs)
{
    return wants_log(xs) ? x * pow(xs.most / xs.least, hundredths / 100)
                         : x + (xs.most - xs.least) * hundredths / 100;
}

/* A series that does not have the parameter is a level line, to hold the others against.
 * Series stand a little apart, or their intervals would hide each other. */
static struct curve make_curve(struct trend *trend, const struct trend_point *first, size_t count,
                               size_t measure, struct trend_range xs, double x_size, double y_size)
{
    bool level = isnan(first->x);
    bool banded = trend->comparison->seeds_matter;
    double middle = (double)(MIN(trend->series.count, MAX_CURVES) - 1) / 2;
    double apart = banded ? 0.7 * (first->series - middle) : 0;
    count = level ? 2 : count;
    double *x = arena_allocate(&trend->arena, 4 * count, sizeof *x);
    double *y = x + count, *low = y + count, *high = low + count;
    bool is_share = trend->one_case->measures[measure].unit == UNIT_RATIO;
    for (size_t i = 0; i < count; i++) {
        struct estimate value = value_at(trend, level ? first : &first[i], measure);
        x[i] = nudged(!level ? first[i].x : i ? xs.most : xs.least, apart, xs) / x_size;
        y[i] = value.mean / y_size;
        low[i] = (value.mean - value.margin) / y_size;
        low[i] = value.mean >= 0 ? fmax(low[i], 0) : low[i];
        high[i] = (value.mean + value.margin) / y_size;
        high[i] = is_share && value.mean <= 1 ? fmin(high[i], 1) : high[i];
    }
    return (struct curve){.label = trend->series.items[first->series],
                          .style = level ? CURVE_LINE : CURVE_MARKED,
                          .count = count,
                          .x = x,
                          .y = y,
                          .low = banded ? low : NULL,
                          .high = banded ? high : NULL};
}

static bool is_argument(const struct parameter *parameter)
{
    return parameter->axis >= AXIS_SHARING && parameter->axis <= AXIS_ESTIMATES;
}

static struct axis x_axis(struct trend *trend, struct trend_range xs, struct display_unit unit)
{
    const struct parameter *parameter = trend->parameter;
    bool whole = true;
    for (size_t i = 0; i < trend->count; i++)
        whole &= !(fmod(fabs(trend->points[i].x) / unit.size, 1) > 0);
    const char *label = parameter->axis == AXIS_LOAD ? "Load (GPU demand / capacity)"
                        : parameter->is_time
                            ? arena_format(&trend->arena, "%s (%s)", parameter->name, unit.name)
                        : is_argument(parameter)
                            ? arena_format(&trend->arena, "%s (the * in the key)", parameter->name)
                            : parameter->name;
    return (struct axis){.label = label,
                         .min = nudged(xs.least, -5, xs) / unit.size,
                         .max = nudged(xs.most, 5, xs) / unit.size,
                         .log = wants_log(xs),
                         .whole = whole};
}

static bool draw_measure(struct trend *trend, size_t index, size_t number,
                         struct report_target *target, struct error *err)
{
    const struct measure *measure = &trend->one_case->measures[index];
    struct arena *arena = &trend->arena;
    struct trend_range xs = {NAN, NAN}, ys = xs, lows = xs;
    size_t shown = 0;
    for (; shown < trend->count && trend->points[shown].series < MAX_CURVES; shown++) {
        struct estimate value = value_at(trend, &trend->points[shown], index);
        extend(&xs, trend->points[shown].x);
        extend(&ys, value.mean);
        extend(&lows, value.mean - fmax(value.margin, 0));
    }
    if (isnan(xs.most) || (index == MEASURE_NEVER_STARTED && !(ys.most > ys.least)))
        return true;

    struct display_unit x_unit =
        display_unit_for(xs.most, trend->parameter->is_time ? UNIT_SECONDS : UNIT_NUMBER);
    struct display_unit y_unit =
        display_unit_for(ys.most, measure->unit == UNIT_RATIO ? UNIT_NUMBER : measure->unit);
    struct curve curves[MAX_CURVES];
    size_t count = 0;
    for (size_t first = 0, end = 0; first < shown; first = end) {
        while (end < shown && trend->points[end].series == trend->points[first].series)
            end++;
        curves[count++] = make_curve(trend, &trend->points[first], end - first, index, xs,
                                     x_unit.size, y_unit.size);
    }
    bool has_unit = measure->unit == UNIT_SECONDS || measure->unit == UNIT_GPU_HOURS;
    struct chart chart = {
        .name = arena_format(arena, "trend-%zu", number),
        .title = arena_format(arena, "%s against %s%s", measure->heading,
                              is_argument(trend->parameter) && !strchr(trend->parameter->name, ' ')
                                  ? "the argument of "
                                  : "",
                              trend->parameter->name),
        .subtitle = arena_format(
            arena, "%s%s%s", trend->title,
            trend->comparison->seeds_matter ? "; means with 95% intervals, drawn a little apart"
                                            : "",
            count < trend->series.count
                ? arena_format(arena, "; first %zu of %zu series", count, trend->series.count)
                : ""),
        .x = x_axis(trend, xs, x_unit),
        .y = {.label = has_unit ? arena_format(arena, "%s (%s)", measure->heading, y_unit.name)
                                : measure->heading,
              .percent = measure->unit == UNIT_RATIO,
              .from_zero = measure->unit != UNIT_RATIO && measure->unit != UNIT_NUMBER,
              .log = measure->unit != UNIT_RATIO && lows.least > 0 && wants_log(ys)},
        .error_bars = true,
        .curves = curves,
        .curve_count = count};
    if (chart.y.log)
        chart.y.label = arena_format(arena, "%s, logarithmic", chart.y.label);
    if (index != MEASURE_MAIN)
        chart.name = arena_format(arena, "%s-%zu", chart.name, index + !index);
    return chart_draw(target, &chart, err);
}

/* The main measure; the jobs never started, if they differ; and those that were asked for. */
static bool draw_trend(struct trend *trend, size_t number, struct report_target *target,
                       struct error *err)
{
    size_t end =
        trend->comparison->others_requested ? trend->one_case->measure_count : MEASURE_MAIN + 1;
    for (size_t i = 0; i < end; i++)
        if (!draw_measure(trend, i <= MEASURE_MAIN ? MEASURE_MAIN - i : i, number, target, err))
            return false;
    return true;
}

bool add_trends(const struct comparison *comparison, struct report_target *target,
                struct error *err)
{
    SCOPED(parameters) parameters = {0};
    parameters_find(comparison->sweep, &parameters);
    if (!parameters.count)
        return true;
    if (!target->no_plots && comparison->case_count > 1)
        report_heading(&target->page, "Against what was varied");
    struct csv_writer csv = {0};
    csv_headings(&csv, "case,metric,series,parameter,value,mean,low,high");
    csv_end_row(&csv);
    size_t number = 0;
    bool fine = true;
    for (const struct parameter *each = parameters.items;
         each < parameters.items + parameters.count; each++) {
        for (size_t i = 0; fine && i < comparison->case_count;
             i += cases_in_trend(comparison, each)) {
            SCOPED(trend) trend;
            trend_init(&trend, comparison, each, &comparison->cases[i]);
            add_rows(&trend, &csv);
            fine = ++number > MAX_TRENDS_DRAWN || draw_trend(&trend, number, target, err);
        }
    }
    if (number > MAX_TRENDS_DRAWN && !target->no_plots)
        report_paragraph(&target->page, TONE_FAINT, "There are more; trends.csv has their data.");
    fine = fine && folder_write(target->folder, "trends.csv", &csv.pending, err);
    buffer_release(&csv.pending);
    return fine;
}
