/* Runs policies on the suite's cases, and scores them. */
#pragma once

#include "study/benchmark/measure.h"
#include "study/benchmark/suite.h"
#include "study/compare/estimate.h"

/* What one policy's runs took. Only `elapsed_s` differs from one time to the next. */
struct decision_cost {
    double decisions, node_checks, scores;
    double elapsed_s;
};

/* One policy on one case. */
struct case_result {
    double *values; /* of each seed */
    struct decision_cost *costs;
    double value;
    struct estimate gap_closed;
    struct estimate counted; /* towards the score */
    /* Each seed's part in that, to first order: their mean is `counted`, and they vary as it would
     * over other seeds. */
    double *by_seed;
};

struct entrant {
    const char *label;
    struct policy_choice choice;
    struct case_result *results;         /* of each case */
    struct estimate scores[SPLIT_COUNT]; /* NaN unless the split was run whole */
    struct estimate ranked;              /* over the cases that rank */
    struct estimate behind_best;         /* on the same, paired by seed */
    struct decision_cost cost;           /* over the cases that need no download */
};

struct case_reference {
    double value;
    bool pinned; /* the baseline's value is the suite's, and so this is too */
};

/* It points into itself, so it must not be moved. */
struct suite_run {
    struct suite_selection selection;
    struct entrant baseline;
    struct entrant *entrants; /* as they were given */
    size_t entrant_count;
    struct case_reference *references; /* of each case */

    const char *suite;           /* its name, which says if a case was not as pinned */
    enum suite_split ranked_by;  /* the first that was run whole, else the first with any case */
    size_t ranked_cases;         /* of that split, that were run */
    const struct entrant **rank; /* the best first */
    struct notices notices;
    struct arena arena;
};

/* Release it even after a failure. */
bool suite_run_open(struct suite_run *benchmark, const struct arguments *arguments,
                    struct error *err);
void suite_run_release(struct suite_run *benchmark);

/* Fills the values, costs and references. Of `observer`, only on_progress is called. */
bool benchmark_run(struct suite_run *benchmark, unsigned threads, const struct observer *observer,
                   struct error *err);

/* Fills the rest. */
void benchmark_score(struct suite_run *benchmark);

static inline bool is_baseline(const struct suite_run *benchmark, const struct entrant *entrant)
{
    return entrant->choice.policy == benchmark->baseline.choice.policy && !entrant->choice.argument;
}

static inline const struct case_metric *benchmark_metric(const struct suite_run *benchmark,
                                                         size_t index)
{
    return case_metric_of(&benchmark->selection.cases[index].session.settings);
}
