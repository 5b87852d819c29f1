/* Going through a workload on a system's behalf: reading each job's system fields, changing its
 * request, and telling the user once of whatever happened to many jobs. */
#pragma once

#include "model/field.h"
#include "model/workload.h"

/* Something to say of some jobs. Each is a constant, known by its address. */
struct remark {
    const char *code;
    const char *text;
    enum ps_reason reason; /* other than PS_FITS: the job is refused, under `code` */
};

/* The job being visited. */
struct visit {
    struct workload *workload;
    struct job *job;
    struct fields fields; /* its system fields, and its place in its file */
    struct visit_memory *memory;
};

/* Ends with one notice for each remark made. */
bool visit_jobs(struct workload *workload,
                bool (*adapt)(void *context, struct visit *visit, struct error *err), void *context,
                struct error *err);

const char *job_field(const struct visit *visit, const char *name); /* or NULL */
bool job_flag(const struct visit *visit, const char *name, bool *value, struct error *err);

/* A job that is already running is never refused. */
void job_remark(struct visit *visit, const struct remark *remark);
void job_choose(struct visit *visit, const char *choice); /* sets job_detail.system_choice */

/* Replaces `models`, `vendor` and `min_accel_version` where they are given, and adds to the
 * selector (one requirement) and the tolerations. */
void job_constrain(struct visit *visit, const struct ps_constraint *more);
const struct ps_constraint *job_constraint(const struct visit *visit);

bool is_partial(const struct ps_request *request); /* a fraction or an amount of memory */

/* Steps through "a|b": puts the next item in `item`, and is false when there is none. */
bool next_item(const char **list, struct buffer *item);

/* The GPU memory that a served model needs, by the formula in docs/methods/systems.md.
 */
#define MODEL_SIZE_FIELDS                                                                          \
    "parameters|precision|context|sequences|layers|kv_heads|head_dim|kv_precision|vision"

/* Turns a job that has `parameters` into a memory request on each of its GPUs. */
bool size_job(struct visit *visit, struct error *err);
