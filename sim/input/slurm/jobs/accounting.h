/* The columns of `sacct`, and the demand that a row records. */
#pragma once

#include "input/slurm/jobs/shares.h"
#include "input/table/table.h"

enum sacct_column {
    SACCT_JOB,
    SACCT_SUBMIT,
    SACCT_START,
    SACCT_END,
    SACCT_ELAPSED,
    SACCT_LIMIT,
    SACCT_LIMIT_MINUTES,
    SACCT_STATE,
    SACCT_QUEUE,
    SACCT_CLUSTER,
    SACCT_HOSTS,
    SACCT_NODES,
    SACCT_CPUS,
    SACCT_MEMORY,
    SACCT_ALLOC_TRES,
    SACCT_REQ_TRES,
    SACCT_ALLOC_GRES,
    SACCT_REQ_GRES,
    SACCT_ELIGIBLE,
    SACCT_ACCOUNT,
    SACCT_USER,
    SACCT_QOS,
    SACCT_SUBMIT_LINE,
    SACCT_EXCLUSIVE,
    SACCT_ARRAY_LIMIT,
    SACCT_COLUMNS
};

/* A job's totals, as asked for or as given. Zero means not listed. */
struct tres_counts {
    int64_t nodes, gpus, cpu_milli;
};

/* Fill the first two members, zero the rest, and finish it. */
struct sacct_demands {
    struct workload *workload;
    const struct read_options *options;
    struct keys types; /* as "A|B" */
    uint32_t *constraints;
    size_t constraint_capacity;
    struct gpu_shares shares;
    struct buffer measured_on;       /* of the latest row; empty if it names no type */
    struct tres_counts asked, given; /* of the latest row */
    size_t gpu_jobs, typed_jobs;
};

/* A job's equal members: one for each node. Where the GPUs do not divide so, the next count that
 * divides them, as members no larger than the job's mean node fit wherever it ran. */
int64_t even_members(int64_t nodes, int64_t gpus);

/* Sets the job's request, replicas and multi-node mark. */
bool sacct_read_demand(struct sacct_demands *demands, const struct row *row, struct job *job,
                       struct error *err);
void sacct_demands_finish(struct sacct_demands *demands); /* adds its notices, and releases it */
