/* What a workload asks for, whatever becomes of it. */
#pragma once

#include "model/workload.h"

enum request_kind {
    ASKS_WHOLE,
    ASKS_FRACTION,
    ASKS_MEMORY,
    ASKS_PROFILE,
    ASKS_NO_GPU,
    REQUEST_KINDS
};

/* A memory request counts as its share of the mean device. With no cluster to measure it by, it and
 * a profile count as a whole GPU. NaN: the figure does not exist. */
struct workload_demand {
    size_t jobs, endless, gangs, refused;
    size_t unmeasured; /* jobs counted as whole GPUs for want of a cluster */
    size_t by_kind[REQUEST_KINDS];
    double gpus;      /* of all the jobs together */
    double gpu_hours; /* of those that end */
    double peak_gpus; /* if no job waited */
    double largest_gpus;
    int64_t first_arrival_ms, last_arrival_ms, peak_ms; /* TIME_NONE with no times */
};

/* Of the first `count` jobs. `fleet` may be NULL. */
struct workload_demand demand_of(const struct workload *workload, size_t count,
                                 const struct ps_fleet *fleet);

/* Writes the indices of the first jobs of the commonest GPU shapes among the first `count` jobs,
 * and returns how many, at most `most`. Running jobs do not count. */
size_t commonest_shapes(const struct workload *workload, size_t count, size_t *jobs, size_t most);

/* As --shape takes it: "gpus=1,gpu_fraction=0.5,cpu=4". Appends. */
void describe_shape(const struct workload *workload, const struct job *job, struct buffer *out);
