#include "report/charts/chart.h"

#include "report/charts/gnuplot.h"
#include "report/charts/scale.h"
#include "report/escape.h"

/* In pixels, or in letters. */
enum {
    WIDTH = 680,
    HEIGHT = 380,
    KEY_ROW = 21,
    KEY_LETTERS = 76,
    KEY_SAMPLE_LETTERS = 6,
    BAR_ROW = 30,
    BAR_FRAME = 130,
    MAP_LABELS = 20, /* a map with more of them is drawn taller */
    MAP_ROW = 14,
    MAP_FRAME = 120,
    LINE_LETTERS = 96,
    LABEL_LETTERS = 36,
    LARGEST_OUTLINED_MAP = 2048
};

struct extent {
    double least, most;
};

struct drawing {
    const struct chart *chart;
    struct gnuplot plot;
    struct arena arena;
    struct extent x, y;
};

static bool is_shown(const struct axis *axis, double value)
{
    return isfinite(value) && (!axis->log || value > 0);
}

static void extend(struct extent *extent, const struct axis *axis, double value)
{
    if (is_shown(axis, value))
        *extent = (struct extent){fmin(extent->least, value), fmax(extent->most, value)};
}

static void set_number_at(struct drawing *drawing, const char *array, size_t index, double value)
{
    gnuplot_number(&drawing->plot, gnuplot_element(&drawing->arena, array, index), value);
}

static void set_text_at(struct drawing *drawing, const char *array, size_t index, const char *text)
{
    gnuplot_text(&drawing->plot, gnuplot_element(&drawing->arena, array, index), text,
                 LABEL_LETTERS);
}

static void set_scale(struct drawing *drawing, char letter, const struct scale *scale)
{
    struct arena *arena = &drawing->arena;
    struct gnuplot *plot = &drawing->plot;
    const char *places = arena_format(arena, "%c_tic", letter);
    const char *labels = arena_format(arena, "%c_tic_text", letter);
    gnuplot_number(plot, arena_format(arena, "%c_min", letter), scale->min);
    gnuplot_number(plot, arena_format(arena, "%c_max", letter), scale->max);
    gnuplot_number(plot, arena_format(arena, "%c_tics", letter), (double)scale->tic_count);
    gnuplot_array(plot, places, scale->tic_count);
    gnuplot_array(plot, labels, scale->tic_count);
    for (size_t i = 0; i < scale->tic_count; i++) {
        set_number_at(drawing, places, i, scale->tics[i]);
        set_text_at(drawing, labels, i, scale->labels[i].text);
    }
}

static void fit_axis(struct drawing *drawing, char letter, const struct axis *axis,
                     struct extent extent)
{
    struct scale scale = scale_fit(axis, extent.least, extent.most);
    set_scale(drawing, letter, &scale);
}

/* Rows of x, y, low and high. Returns how many points it has. */
static size_t add_curve(struct drawing *drawing, const struct curve *curve, size_t number)
{
    const struct chart *chart = drawing->chart;
    size_t points = 0;
    gnuplot_begin_data(&drawing->plot, "curve", number);
    for (size_t i = 0; i < curve->count; i++) {
        if (!is_shown(&chart->x, curve->x[i]) || !is_shown(&chart->y, curve->y[i]))
            continue;
        double row[4] = {curve->x[i], curve->y[i], curve->y[i], curve->y[i]};
        if (curve->style == CURVE_AREA)
            row[2] = 0;
        if (curve->low && is_shown(&chart->y, curve->low[i]))
            row[2] = curve->low[i];
        if (curve->high && is_shown(&chart->y, curve->high[i]))
            row[3] = curve->high[i];
        extend(&drawing->x, &chart->x, row[0]);
        for (size_t column = 1; column < COUNT_OF(row); column++)
            extend(&drawing->y, &chart->y, row[column]);
        gnuplot_row(&drawing->plot, row, COUNT_OF(row));
        points++;
    }
    gnuplot_end_data(&drawing->plot);
    return points;
}

static void lay_out_key(struct drawing *drawing)
{
    size_t entries = 0, widest = 0;
    for (size_t i = 0; i < drawing->chart->curve_count; i++) {
        size_t width = text_width(drawing->chart->curves[i].label);
        entries += width > 0;
        widest = MAX(width, widest);
    }
    widest = MIN(widest, KEY_LETTERS - 2 * KEY_SAMPLE_LETTERS);
    size_t columns = KEY_LETTERS / (widest + KEY_SAMPLE_LETTERS);
    size_t rows = (entries + columns - 1) / columns;
    gnuplot_number(&drawing->plot, "key_rows", (double)rows);
    gnuplot_number(&drawing->plot, "height", (double)(HEIGHT + KEY_ROW * (rows ? rows : 1)));
}

/* Each of these three returns its script, or NULL if there is nothing to show. */
static const char *describe_curves(struct drawing *drawing)
{
    const struct chart *chart = drawing->chart;
    static const char *const arrays[] = {"style", "points", "banded", "name"};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        gnuplot_array(&drawing->plot, arrays[i], chart->curve_count);
    gnuplot_number(&drawing->plot, "curves", (double)chart->curve_count);
    gnuplot_number(&drawing->plot, "error_bars", chart->error_bars);
    gnuplot_number(&drawing->plot, "pale", chart->pale);
    for (size_t i = 0; i < chart->curve_count; i++) {
        const struct curve *curve = &chart->curves[i];
        set_number_at(drawing, "points", i, (double)add_curve(drawing, curve, i + 1));
        set_number_at(drawing, "style", i, curve->style);
        set_number_at(drawing, "banded", i, curve->low && curve->high);
        gnuplot_text(&drawing->plot, gnuplot_element(&drawing->arena, "name", i), curve->label,
                     KEY_LETTERS - 2 * KEY_SAMPLE_LETTERS);
    }
    if (drawing->x.least > drawing->x.most)
        return NULL;
    fit_axis(drawing, 'x', &chart->x, drawing->x);
    fit_axis(drawing, 'y', &chart->y, drawing->y);
    lay_out_key(drawing);
    return "plots/curves.gp";
}

static const char *describe_bars(struct drawing *drawing)
{
    const struct chart *chart = drawing->chart;
    struct gnuplot *plot = &drawing->plot;
    gnuplot_begin_data(plot, "bars", 1);
    for (size_t i = 0; i < chart->bar_count; i++) {
        const struct bar *bar = &chart->bars[i];
        bool interval = bar->low < bar->high;
        double row[] = {(double)i + 1, bar->value, interval ? bar->low : bar->value,
                        interval ? bar->high : bar->value, bar->muted};
        for (size_t column = 1; column <= 3; column++)
            extend(&drawing->x, &chart->x, row[column]);
        gnuplot_row(plot, row, COUNT_OF(row));
    }
    gnuplot_end_data(plot);
    if (drawing->x.least > drawing->x.most)
        return NULL;

    gnuplot_number(plot, "bars", (double)chart->bar_count);
    gnuplot_array(plot, "name", chart->bar_count);
    gnuplot_array(plot, "text", chart->bar_count);
    for (size_t i = 0; i < chart->bar_count; i++) {
        set_text_at(drawing, "name", i, chart->bars[i].label);
        set_text_at(drawing, "text", i, chart->bars[i].text);
    }
    struct axis axis = chart->x;
    axis.from_zero = true;
    axis.few_tics = true;
    fit_axis(drawing, 'x', &axis, drawing->x);
    gnuplot_number(plot, "height", fmax(HEIGHT, BAR_FRAME + BAR_ROW * (double)chart->bar_count));
    return "plots/bars.gp";
}

static const char *describe_map(struct drawing *drawing)
{
    const struct heat_map *map = drawing->chart->map;
    struct gnuplot *plot = &drawing->plot;
    size_t first = 0;
    while (first < map->rows * map->columns && !isfinite(map->cells[first]))
        first++;
    if (first == map->rows * map->columns)
        return NULL;
    bool outlined =
        map->rows * map->columns <= LARGEST_OUTLINED_MAP || map->rows == 1 || map->columns == 1;
    gnuplot_begin_data(plot, "map", 1);
    for (size_t row = 0; row < map->rows; row++) {
        const double *cells = &map->cells[row * map->columns];
        for (size_t column = 0; outlined && column < map->columns; column++)
            if (isfinite(cells[column]))
                gnuplot_row(plot, (double[]){(double)column, (double)row, cells[column]}, 3);
        if (!outlined)
            gnuplot_row(plot, cells, map->columns);
    }
    gnuplot_end_data(plot);

    gnuplot_number(plot, "outlined", outlined);
    gnuplot_number(plot, "rows", (double)map->rows);
    gnuplot_array(plot, "name", map->rows);
    for (size_t row = 0; row < map->rows; row++)
        set_text_at(drawing, "name", row, map->row_labels ? map->row_labels[row] : NULL);
    gnuplot_text(plot, "scale_label", map->scale_label, LABEL_LETTERS);
    struct axis columns = {.min = -0.5, .max = (double)map->columns - 0.5, .whole = true};
    fit_axis(drawing, 'x', &columns, drawing->x);
    gnuplot_number(plot, "column_tics", !map->no_column_tics);
    size_t labels = 0;
    for (size_t row = 0; map->row_labels && row < map->rows; row++)
        labels += map->row_labels[row] != NULL;
    gnuplot_number(plot, "height",
                   labels > MAP_LABELS ? MAP_FRAME + MAP_ROW * (double)map->rows
                                       : HEIGHT + KEY_ROW);
    return "plots/map.gp";
}

static const char *describe_tiles(struct drawing *drawing)
{
    enum { ROW_HEIGHT = 28, LETTERS_ACROSS = 88 };
    const struct tile_map *map = drawing->chart->tiles;
    struct gnuplot *plot = &drawing->plot;
    size_t columns = 0;
    if (!map->count)
        return NULL;
    gnuplot_begin_data(plot, "cells", 1);
    for (size_t row = 0; row < map->rows; row++) {
        columns = MAX(columns, map->row_columns[row]);
        for (size_t column = 0; column < map->row_columns[row]; column++)
            gnuplot_row(plot, (double[]){(double)column, (double)row}, 2);
    }
    gnuplot_end_data(plot);
    gnuplot_begin_data(plot, "tiles", 1);
    for (const struct tile *tile = map->tiles; tile < map->tiles + map->count; tile++)
        gnuplot_row(
            plot,
            (double[]){tile->from - 0.5, tile->to - 0.5, (double)tile->row, (double)tile->group},
            4);
    gnuplot_end_data(plot);

    gnuplot_array(plot, "text", map->count);
    for (size_t i = 0; i < map->count; i++) {
        const struct tile *tile = &map->tiles[i];
        size_t letters = (size_t)((tile->to - tile->from) * LETTERS_ACROSS / (double)columns);
        gnuplot_text(plot, gnuplot_element(&drawing->arena, "text", i),
                     letters < 4 ? "" : tile->label, MAX(letters, 4));
    }
    gnuplot_number(plot, "rows", (double)map->rows);
    gnuplot_array(plot, "name", map->rows);
    for (size_t row = 0; row < map->rows; row++)
        set_text_at(drawing, "name", row, map->row_labels[row]);
    struct axis axis = {.min = -0.5, .max = (double)columns - 0.5, .whole = true};
    fit_axis(drawing, 'x', &axis, drawing->x);
    gnuplot_number(plot, "height", BAR_FRAME + ROW_HEIGHT * (double)MAX(map->rows, 2));
    return "plots/tiles.gp";
}

static const char *describe(struct drawing *drawing)
{
    const struct chart *chart = drawing->chart;
    struct gnuplot *plot = &drawing->plot;
    gnuplot_number(plot, "width", WIDTH);
    gnuplot_text(plot, "heading", chart->title, LINE_LETTERS);
    gnuplot_text(plot, "subheading", chart->subtitle, LINE_LETTERS);
    gnuplot_text(plot, "x_label", chart->x.label, LINE_LETTERS);
    gnuplot_text(plot, "y_label", chart->y.label, LINE_LETTERS / 2);
    gnuplot_number(plot, "x_log", chart->x.log);
    gnuplot_number(plot, "y_log", chart->y.log);
    const char *script = chart->map         ? describe_map(drawing)
                         : chart->tiles     ? describe_tiles(drawing)
                         : chart->bar_count ? describe_bars(drawing)
                                            : describe_curves(drawing);
    if (script)
        return script;
    gnuplot_number(plot, "height", HEIGHT);
    gnuplot_text(plot, "message", chart->if_empty ? chart->if_empty : "Nothing to show",
                 LINE_LETTERS);
    return "plots/empty.gp";
}

static void note_problem(struct report_target *target, const struct chart *chart, const char *said)
{
    if (target->problem[0])
        return;
    if (said)
        snprintf(target->problem, sizeof target->problem,
                 "gnuplot could not draw %.40s.svg (%.160s); the numbers are complete, and the "
                 "plots need gnuplot 5.4 or later",
                 chart->name, said);
    else
        snprintf(target->problem, sizeof target->problem,
                 "no plots, as gnuplot was not found; install it with `sudo apt install "
                 "gnuplot-nox` or `brew install gnuplot`");
    report_paragraph(&target->page, TONE_FAINT, target->problem);
}

bool chart_draw(struct report_target *target, const struct chart *chart, struct error *err)
{
    if (target->no_plots)
        return true;
    const struct extent none = {(double)INFINITY, -(double)INFINITY};
    struct drawing drawing = {.chart = chart, .x = none, .y = none};
    SCOPED(buffer) svg = {0};
    struct error why = {0};
    const char *file = arena_format(&drawing.arena, "%s.svg", chart->name);
    bool written = true;
    switch (gnuplot_run(&drawing.plot, describe(&drawing), target->folder, &svg, &why)) {
    case GNUPLOT_DREW:
        written = folder_write(target->folder, file, &svg, err);
        if (!chart->file_only)
            report_chart(&target->page, chart->title, file, svg.text);
        break;
    case GNUPLOT_MISSING:
        note_problem(target, chart, NULL);
        target->no_plots = true;
        break;
    case GNUPLOT_FAILED:
        note_problem(target, chart, why.message);
        break;
    case GNUPLOT_UNWRITABLE:
        *err = why;
        written = false;
    }
    gnuplot_release(&drawing.plot);
    arena_release(&drawing.arena);
    return written;
}

bool target_write_page(struct report_target *target, bool fine, struct error *err)
{
    SCOPED(buffer) html = {0};
    report_as_html(&target->page, &html);
    report_release(&target->page);
    fine = fine && folder_write(target->folder, "report.html", &html, err);
    return fine;
}
