/* Jobs from Slurm's accounting records, whether they came as text or as JSON. */
#pragma once

#include "input/slurm/jobs/submissions.h"

extern const struct schema sacct_schema;

/* Begin `demands`, zero the rest, and finish it. */
struct sacct_jobs {
    struct sacct_demands demands;
    struct sacct_submissions submissions;
    struct keys runs; /* a run's number here indexes `run_jobs` */
    struct keys ids;
    uint32_t *run_jobs, *id_runs;
    size_t run_capacity, id_capacity, rows, steps, running, pending, requeued, endless, tasks;
    struct buffer text;
};

bool sacct_read_row(struct sacct_jobs *sacct, const struct row *row, struct error *err);
void sacct_jobs_finish(struct sacct_jobs *sacct); /* adds its notices, and releases it */

/* `sacct --json` and `--yaml`. */
bool is_sacct_document(const struct stream *stream);
bool read_sacct_document(struct stream *stream, struct sacct_jobs *sacct, struct error *err);
