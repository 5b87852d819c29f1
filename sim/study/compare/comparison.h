/* A finished sweep, judged. A case ranks the variants that met the same workload at the same
 * load; where nothing but the load varies, the loads are the variants. */
#pragma once

#include "study/compare/estimate.h"
#include "study/compare/runner/run_log.h"
#include "study/compare/sweep.h"

#define NEVER_STARTED "jobs.never_started" /* jobs.rejected + jobs.waiting */

/* Variants are ranked by their means of the measures, in order. */
enum { MEASURE_NEVER_STARTED, MEASURE_MAIN };

struct measure {
    const char *name;
    const char *heading, *phrase; /* over a column, and in a sentence */
    enum metric_unit unit;
    bool higher_is_better;
    uint32_t column; /* of the records */
};

enum paired_verdict { VERDICT_UNKNOWN, VERDICT_SAME, VERDICT_NOISE, VERDICT_BETTER, VERDICT_WORSE };

struct variant_figure {
    struct estimate value;
    struct estimate difference;  /* from the baseline, seed by seed */
    enum paired_verdict verdict; /* on the difference; with one seed, only on its sign */
};

struct variant {
    const struct comparison_case *one_case;
    size_t cell;
    size_t index; /* in the order given; 0 is the baseline */
    size_t rank;  /* from 1; equals share one */
    const char *name;
    struct variant_figure *figures; /* for each measure */
};

struct comparison_case {
    const char *title;
    bool fill;
    struct measure *measures;
    size_t measure_count;
    struct variant *variants; /* the best first */
    const struct variant *baseline;
};

struct comparison_request {
    const char *main; /* "wait_s.p95", perhaps with ":min" or ":max"; NULL: as suits the mode */
    const char *const *others; /* none: as suits the mode */
    size_t other_count;
    struct fields options; /* for the record: what was set besides the axes and the seeds */
};

struct comparison {
    const struct sweep *sweep;
    const struct run_log *records;
    struct estimator estimator;
    struct comparison_case *cases;
    size_t case_count, variant_count;
    struct fields options;
    bool others_requested;
    bool seeds_matter; /* some measure differs between the seeds of a variant */
    struct notices notices;
    struct arena arena;
};

/* Fails on a metric that no run has. Release it either way. */
bool comparison_init(struct comparison *comparison, const struct sweep *sweep,
                     const struct run_log *records, const struct comparison_request *request,
                     struct error *err);
void comparison_release(struct comparison *comparison);

/* As sweep_label, but a fill, in which nothing waits, has the queue "none" unless one was given. */
const char *comparison_label(const struct comparison *comparison, size_t cell,
                             enum sweep_axis axis);

/* One variant's figure, with its difference from any other variant of the case. */
struct variant_figure comparison_figure(const struct comparison *comparison,
                                        const struct measure *measure, size_t cell,
                                        size_t against_cell);

/* Which metrics a case shows, and which way each is better. `run` is the case's first. */
bool choose_measures(struct comparison *comparison, struct comparison_case *one_case, size_t run,
                     const struct comparison_request *request, struct error *err);

/* Catches a misspelt metric after one run rather than all. Those that go by users' names, such as
 * by_queue.NAME, may still turn up in a later run, and pass. */
bool check_measures_early(const struct comparison_request *request, const struct run_log *records,
                          struct error *err);
