/* What a sweep keeps of its runs. A run travels as one string of bytes, whether it comes from a
 * thread, a journal or another rank, so where it came from cannot show in the results. */
#pragma once

#include "model/result.h"

struct curve_point {
    float x; /* seconds since the first arrival; in a fill, arrived demand over capacity */
    float allocated;
    float waiting;
};

/* A step of a distribution that some job is at. */
struct step_count {
    uint16_t kind, step;
    uint32_t jobs;
};

struct run_record {
    const double *values; /* NULL until the run is in */
    const struct curve_point *points;
    const struct step_count *steps; /* by kind, then by step */
    uint32_t point_count, step_count;
    uint32_t layout;  /* number in records.layouts */
    uint32_t notices; /* number in records.notice_lists */
    bool fill;
};

struct run_log {
    struct run_record *runs;
    size_t count, done;
    struct keys layouts, notice_lists; /* each is a list of strings, ended by an empty one */

    /* Set by run_log_finish: the metrics of all the runs, in the order of first appearance. */
    struct keys columns;
    uint32_t **positions; /* [layout][column]: an index into a run's values, or KEY_NONE */
    struct arena arena;
};

/* Replaces the content of `packed`. */
void record_pack(struct buffer *packed, size_t run, const struct result *result);

/* A walk through one distribution of a run. */
struct run_counts {
    const struct step_count *next, *end;
    double so_far, all; /* jobs */
};

struct run_counts run_record_counts(const struct run_record *record, enum histogram_kind kind);

void run_log_init(struct run_log *records, size_t count);
void run_log_release(struct run_log *records);

/* False, with nothing changed, if the bytes are not a run of this sweep that is still missing. */
bool run_log_add(struct run_log *records, const char *packed, size_t length);

/* Does any run so far have the metric `wanted->typed`? If not, it suggests one. */
bool run_log_has_metric(const struct run_log *records, struct suggestion *wanted);

/* Call it once every run is in. The rest need it. */
void run_log_finish(struct run_log *records);

/* NaN if the run has no such figure, or `column` is KEY_NONE. */
double run_log_value(const struct run_log *records, size_t run, uint32_t column);

/* Adds the run's notices, or only those of a code not yet there. The codes live in `records`. */
void run_log_notices(const struct run_log *records, size_t run, bool new_codes_only,
                     struct notices *notices);
