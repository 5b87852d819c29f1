/* A finished sweep, judged. A case ranks the variants that met the same workload at the same
 * load; where nothing but the load varies, the loads are the variants. */
#pragma once

#include "study/compare/estimate.h"
#include "study/compare/runner/run_log.h"
#include "study/compare/sweep.h"

#define NEVER_STARTED "jobs.never_started" /* jobs.rejected + jobs.waiting */

/* Variants are ranked by their means of the measures, in the order of case_ranking_measure. */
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
    bool repeats; /* its seeds differ at most in the sampling of fragmentation */
    const char *name;
    struct variant_figure *figures; /* for each measure */
};

static inline double never_started(const struct variant *variant)
{
    return variant->figures[MEASURE_NEVER_STARTED].value.mean;
}

struct comparison_case {
    const char *title;
    bool fill;
    struct measure *measures;
    size_t measure_count;
    size_t leading_count; /* of the measures, those that even a short table shows */
    bool main_first;      /* --rank-by named it, so it outranks the jobs that never started */
    bool evicts;          /* some run evicted a job, which waits do not show */
    bool seeds_matter;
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
    bool seeds_matter;    /* in some case, by more than the sampling of fragmentation */
    unsigned assumptions; /* enum assumption, of any run */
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

/* The index of the measure that ranks at this place, from 0. */
static inline size_t case_ranking_measure(const struct comparison_case *one_case, size_t place)
{
    return one_case->main_first && place <= MEASURE_MAIN ? MEASURE_MAIN - place : place;
}

/* A case's cells are `first` and each `stride` after it, one for each variant. */
struct case_cells {
    size_t first, stride;
};

/* The largest value of a metric over all of a case's runs; NaN if none has it. */
double case_most(const struct comparison *comparison, struct case_cells cells, const char *metric);

/* caveats.c. Did the cell's seeds give the same run, bar the sampling of fragmentation? */
bool seeds_repeat(const struct comparison *comparison, size_t cell);
void add_case_caveats(struct comparison *comparison, const struct comparison_case *one_case);
void add_sweep_caveats(struct comparison *comparison);

/* Which metrics a case shows, and which way each is better. */
bool choose_measures(struct comparison *comparison, struct comparison_case *one_case,
                     struct case_cells cells, const struct comparison_request *request,
                     struct error *err);

/* Catches a misspelt metric after one run rather than all. Those of the table, and those that go by
 * users' names, such as by_queue.NAME, may still turn up in a later run, and pass. */
bool check_measures_early(const struct comparison_request *request, const struct run_log *records,
                          struct error *err);
