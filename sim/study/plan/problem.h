/* What every kind of plan is asked, and how a cluster is judged against it. */
#pragma once

#include "replay/simulate.h"
#include "study/target.h"
#include "system/system.h"

enum { MAX_TARGETS = 16 };

struct plan_case {
    uint64_t seed;
    const struct workload *workload;
};

/* It borrows everything. */
struct plan_problem {
    struct run_inputs inputs;    /* today's cluster, which may be empty, and the first case on it */
    struct settings settings;    /* with no `load` or `sharing`: those are already in the inputs */
    const struct system *system; /* or NULL; it adapts a case anew to each cluster */
    const struct system_context *system_context;
    const struct plan_case *cases;
    size_t case_count;
    const struct target *targets;
    size_t target_count;
    uint32_t spare;
    size_t max_trials; /* clusters that a search may simulate; 0: by the size of the problem */
    unsigned threads;
    void (*on_trial)(void *context, size_t done, size_t most); /* optional */
    void *context;
};

/* Each figure is the worst over the seeds, with all nodes up and with the spare ones down. */
struct verdict {
    bool met;
    bool enough;     /* nothing is missed that more hardware would mend */
    bool cut_short;  /* it is not enough, and the figures cover only some of the runs */
    unsigned misses; /* targets, and the rule that jobs must start */
    double values[MAX_TARGETS];
    double never_started, nofits, wait_mean_s, wait_p95_s;
    /* From the first seed with all nodes up. */
    double gpus, allocated, requested;
};

struct evaluation_options {
    unsigned threads;
    bool stop_early; /* stop at the first run in which the cluster is not enough */
    bool *used;      /* optional, for each node: set if it held a job or was a spare */
};

bool plan_evaluate(const struct plan_problem *problem, const struct cluster *cluster,
                   struct evaluation_options options, struct verdict *verdict, struct error *err);

/* The jobs as the problem's system books them on this cluster. Initialises `adapted`, which the
 * caller releases. */
bool plan_adapt(const struct plan_problem *problem, const struct workload *workload,
                const struct cluster *cluster, struct workload *adapted, struct error *err);

/* One simulation of a cluster. It must not be moved; release it even after a failure. */
struct plan_run {
    struct prepared_inputs *prepared;
    struct result result;
    struct cluster reduced;
    struct workload adapted;
};

struct run_choice {
    size_t plan_case;
    bool spare_down;
    bool targets_only; /* other metrics may be left out */
    unsigned keep;     /* enum run_keep */
};

/* The runs that judge a cluster: each case with all nodes up, then each with the spare down. */
size_t plan_run_count(const struct plan_problem *problem);
struct run_choice plan_run_at(const struct plan_problem *problem, size_t index);

bool plan_run(const struct plan_problem *problem, const struct cluster *cluster,
              struct run_choice choice, struct plan_run *run, struct error *err);
void plan_run_release(struct plan_run *run);

/* Marks as down the `count` largest nodes that are not: by GPUs, then GPU memory, then CPU. */
void take_largest_down(struct cluster *cluster, uint32_t count);

/* How many of `jobs` may never start: none, unless a target says how many. */
double jobs_allowed_to_drop(const struct plan_problem *problem, double jobs);

/* The largest whole number that meets the target once divided by `scale`; or -1 if the target
 * sets no upper limit. */
double target_most(const struct target *target, double scale);

/* `max_trials`, or a number that keeps a search among `choices` options to seconds. */
size_t plan_budget(const struct plan_problem *problem, size_t choices);
