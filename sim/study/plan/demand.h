/* What a workload must hold at once, whatever the policy, if its jobs are to start in time. Every
 * simplification here lowers the demand, so that a bound drawn from it stays valid. */
#ifndef SIM_STUDY_PLAN_DEMAND_H
#define SIM_STUDY_PLAN_DEMAND_H

#include "model/workload.h"

#define SHAPE_NONE UINT32_MAX

struct demand_job {
    int64_t arrival_ms, duration_ms;
    double members;
    uint32_t shape; /* or SHAPE_NONE */
    bool stays_put; /* once started, it runs to its end */
};

struct demand {
    struct ps_request *shapes;
    size_t shape_count;
    double *members; /* of each shape, in the whole workload */
    struct demand_job *jobs;
    size_t job_count;
    double *scratch;
};

struct demand_rules {
    size_t most_shapes;
    uint32_t smallest_node_gpus; /* a multi-node job with more may be split */
    bool fill;
    bool preempts, evicts;
};

void demand_init(struct demand *demand, const struct workload *workload,
                 const struct demand_rules *rules);
void demand_release(struct demand *demand);

/* All jobs but `excused` of them start within `wait_ms`, or with TIME_ENDLESS just start. */
struct promise {
    int64_t wait_ms;
    size_t excused;
};

/* A stretch of time under a promise. */
struct window {
    struct promise promise;
    int64_t from_ms, to_ms;
};

/* With a weight on each shape: the least that the running jobs can weigh, on average over the
 * window. `mean` is optional, and gets the members of each shape that make up that weight. */
double window_weight(const struct demand *demand, const struct window *window,
                     const double *weights, double *mean);

/* The heaviest of the instants and of a family of longer windows. */
struct window heaviest_window(const struct demand *demand, struct promise promise,
                              const double *weights);

#endif
