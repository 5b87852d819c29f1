/* Who submitted a job and with which options, as far as Slurm's accounting shows or implies it. */
#pragma once

#include "input/slurm/jobs/accounting.h"

/* Zero it, and finish it. */
struct sacct_submissions {
    struct keys forms; /* a form's number here indexes `least_split` */
    /* The fewest GPUs for each node asked for with which a job of the form was split. */
    int64_t *least_split;
    int64_t most_on_a_node; /* GPUs, of any job */
    struct unsplit_job {
        uint32_t detail, form, nodes;
    } * unsplit;
    size_t form_capacity, unsplit_count, unsplit_capacity, split_jobs, exclusive_jobs;
    size_t first_job;
    bool begun, has_throttles;
    struct buffer array, form;
};

/* After sacct_read_demand, and just before the detail is added to the workload. */
void sacct_read_submission(struct sacct_submissions *submissions,
                           const struct sacct_demands *demands, const struct row *row,
                           struct job *job, struct job_detail *detail);

/* Fills in what only other rows tell of a job, adds its notices, and releases it. */
void sacct_submissions_finish(struct sacct_submissions *submissions, struct workload *workload);
