/* The time limit that Slurm gives a job, and the end that it puts to one that outlives it. */
#pragma once

#include "input/slurm/config/site.h"
#include "system/common/jobs.h"

struct time_limits {
    int64_t default_ms, most_ms; /* 0 for none */
    int64_t over_time_ms;
};

/* Each index may be SLURM_NONE. */
struct time_limits find_time_limits(const struct slurm_site *site, uint32_t partition, uint32_t qos,
                                    uint32_t association);

/* Returns the job's limit, and cuts a duration that is past it. */
int64_t limit_time(const struct slurm_config *config, struct visit *visit,
                   const struct time_limits *limits);
