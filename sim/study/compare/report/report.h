/* All that `compare` prints and writes. */
#pragma once

#include "report/charts/chart.h"
#include "study/compare/comparison.h"

/* It shows only the measures that rank or were asked for. */
void comparison_report(const struct comparison *comparison, struct report *report);
void comparison_json(const struct comparison *comparison, struct buffer *out);

/* Drafts every file of the result folder, which the caller commits. */
bool comparison_files(const struct comparison *comparison, unsigned threads,
                      struct report_target *target, struct error *err);

/* ---- Their parts ---- */

/* Paragraphs, on one line each. */
void comparison_answer(const struct comparison *comparison, struct buffer *out);
void comparison_method(const struct comparison *comparison, struct buffer *out);

/* With the measures from `first` up to `end`. */
void case_grid(const struct comparison *comparison, const struct comparison_case *one_case,
               size_t first, size_t end, struct grid *grid);
void overview_grid(const struct comparison *comparison, struct grid *grid); /* over the cases */

struct display_unit {
    double size; /* in the metric's own unit */
    const char *symbol, *name;
};

/* What suits a value of this size; for a ratio, points. */
struct display_unit display_unit_for(double value, enum metric_unit unit);

struct column_format {
    enum metric_unit unit;
    struct display_unit shown;
    bool difference;
};

/* One unit for a measure's values, or its differences, so that the variants compare at a glance. */
struct column_format column_format_of(const struct comparison_case *one_case, size_t variants,
                                      size_t measure, bool difference);

/* "95.23% ± 0.08"; or as a difference, "+1.20 ± 0.10 pt". */
void estimate_text(struct estimate estimate, struct column_format format, struct buffer *out);

bool write_runs_csv(const struct comparison *comparison, unsigned threads, struct folder *folder,
                    struct error *err);
bool write_curves_csv(const struct comparison *comparison, struct folder *folder,
                      struct error *err);
bool write_cdf_csv(const struct comparison *comparison, struct folder *folder, struct error *err);

/* Drafts trends.csv and its plots, if the sweep varies some number. */
bool add_trends(const struct comparison *comparison, struct report_target *target,
                struct error *err);
bool draw_case(const struct comparison *comparison, const struct comparison_case *one_case,
               struct report_target *target, struct error *err);
