/* Who submitted a job, and to where. Jobs that agree in all of it share one number. */
#pragma once

#include "model/workload.h"

/* What was not given is "". */
struct submitter {
    const char *account, *user, *qos;
    const char *partitions; /* "a,b": any one of them */
};

/* For job_detail.submitter. NULL counts as "", and number 0 has nothing given. */
uint32_t workload_submitter(struct workload *workload, const struct submitter *submitter);

/* The text lasts as long as the workload. */
struct submitter submitter_at(const struct workload *workload, uint32_t number);
