/* What every kind of plan is asked, and one simulation of a cluster against it. */
#pragma once

#include "replay/simulate.h"
#include "study/plan/extension.h"
#include "study/target.h"
#include "system/system.h"

enum {
    MAX_TARGETS = 16,
    MANY_CHOICES = 16,      /* past this, more of them do not lengthen a side question */
    RUN_OVERHEAD_JOBS = 100 /* what setting up a run costs, in jobs */
};

enum growth_mode { GROWTH_CLONE, GROWTH_INDEPENDENT };

struct plan_case {
    uint64_t seed;
    const struct workload *workload;
    double growth; /* of an extension's demand; the workload has grown already */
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
    const char *spare_level;             /* whose whole domains they are; NULL for nodes */
    const struct critical_set *critical; /* nodes whose loss some cluster failed on; or NULL */
    enum growth_mode growth_mode;
    double budget;        /* for the purchase; 0: none */
    bool best_for_budget; /* the aim is the best figures, not the least cost that meets the targets
                           */
    size_t max_trials;    /* clusters that a search may simulate; 0: by the size of the problem */
    const struct plan_extension *extension; /* or NULL */
    size_t extension_jobs;                  /* what it adds to the cost of a run */
    bool
        has_choices; /* a run makes them for the extension, so a miss does not rule a cluster out */
    unsigned threads;
    const char *stage; /* what the trials are for, if not the answer itself */
};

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
    void *extension;
};

struct run_choice {
    size_t plan_case;
    const uint32_t *down; /* nodes that are down from the start */
    size_t down_count;
    bool targets_only; /* other metrics may be left out */
    bool with_holds;   /* in the waits, as `run` has them; else waits are those for hardware */
    bool backtest;
    unsigned keep; /* enum run_keep */
};

bool plan_run(const struct plan_problem *problem, const struct cluster *cluster,
              struct run_choice choice, struct plan_run *run, struct error *err);
void plan_run_release(struct plan_run *run);

/* How many of `jobs` may never start: none, unless a target says how many. */
double jobs_allowed_to_drop(const struct plan_problem *problem, double jobs);

bool target_is_floor(const struct target *target);

/* The largest whole number that meets the target once divided by `scale`; or -1 if the target
 * sets no upper limit. */
double target_most(const struct target *target, double scale);

/* `max_trials`, or a number that keeps a search among `choices` options to seconds. */
size_t plan_budget(const struct plan_problem *problem, size_t choices);

/* The same for a search that draws its moves, however many the options are. */
size_t plan_drawn_budget(const struct plan_problem *problem);

/* The same for one of the many small searches that begin near an answer. */
size_t plan_side_budget(const struct plan_problem *problem, size_t choices);

/* There are over MANY_CHOICES, and the trials that each needs would take many seconds. */
bool plan_has_too_many(const struct plan_problem *problem, size_t choices);

/* Runs are so quick that side questions can be answered as fully as the main one. */
bool plan_is_small(const struct plan_problem *problem);

/* The hours from the first arrival to the last end, if no job waited; 0 if none ends. */
double workload_hours(const struct workload *workload);
