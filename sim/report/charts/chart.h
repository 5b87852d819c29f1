/* Plots, described as data. Each is written as NAME.svg and shown on the page. */
#pragma once

#include "report/files/folder.h"
#include "report/report.h"

enum curve_style {
    CURVE_LINE,
    CURVE_MARKED, /* a line with a mark at each point */
    CURVE_POINTS,
    CURVE_STEPS, /* each value holds until the next */
    CURVE_RULE,  /* thin, dashed and grey: a target or a bound */
    CURVE_AREA   /* filled from `low` (or 0) up to `y` */
};

/* A point with a NaN is left out. Curves differ in dash and mark, and areas in lightness. */
struct curve {
    const char *label; /* NULL: not in the key */
    enum curve_style style;
    size_t count;
    const double *x, *y;
    const double *low, *high; /* optional: a band around the line */
};

/* Bars lie on their side, the first on top, with their values along the x axis. */
struct bar {
    const char *label;
    const char *text; /* written at its end; may be NULL */
    double value;
    double low, high; /* an interval, drawn if low < high */
    bool muted;
};

struct axis {
    const char *label; /* with the unit */
    double min, max;   /* used if min < max; otherwise the data decide */
    bool from_zero;    /* when the data decide */
    bool percent;      /* values from 0 to 1, shown as 0% to 100% */
    bool whole;        /* tics only at whole numbers */
    bool few_tics;
    bool log;
    bool months;   /* values in months since the year 0 began, shown as "Jan 2027" */
    bool duration; /* values in seconds, shown as "10 min"; best with `log` */
};

/* Rows of cells from 0 to 1, the first row on top; NaN is no cell. */
struct heat_map {
    size_t rows, columns;
    const double *cells;
    const char *const *row_labels; /* each may be NULL */
    const char *scale_label;
    bool no_column_tics;
};

/* A labelled box in a row. Boxes of one group have one colour. */
struct tile {
    size_t row, group;
    double from, to; /* along the x axis, on which column i is from i to i + 1 */
    const char *label;
};

struct tile_map {
    size_t rows, count;
    const char *const *row_labels;
    const size_t *row_columns; /* what no tile covers of these is shown as empty */
    const struct tile *tiles;
};

/* Give curves, bars, a map or tiles. */
struct chart {
    const char *name; /* "waits" */
    const char *title, *subtitle;
    const char *if_empty; /* said in place of a plot with nothing to show; may be NULL */
    struct axis x, y;
    bool file_only;  /* it is left off the page */
    bool error_bars; /* in place of bands, which cannot be told apart in grey where they overlap */
    bool pale;       /* lighter areas, for lines to be seen on */
    const struct curve *curves;
    size_t curve_count;
    const struct bar *bars;
    size_t bar_count;
    const struct heat_map *map;
    const struct tile_map *tiles;
};

/* A result folder and its page, which charts are added to. */
struct report_target {
    struct folder *folder;
    struct report page;
    bool no_plots;     /* draw nothing */
    const char *title; /* for the page, such as the scenario's; or NULL */
    char problem[320]; /* why plots are missing, and what to do: print it as a warning. Or "" */
};

/* Drafts the page as report.html, and releases it. Pass `fine` as false only to release it. */
bool target_write_page(struct report_target *target, bool fine, struct error *err);

/* False only if a file could not be written. If gnuplot is missing or fails, `problem` is set,
 * the page says so, and the rest of the result is unaffected. */
bool chart_draw(struct report_target *target, const struct chart *chart, struct error *err);
