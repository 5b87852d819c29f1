/* A job's multifactor priority at one moment, for priorities.csv. */
#pragma once

#include "base/base.h"

/* In the order of sprio's columns. */
enum priority_factor {
    FACTOR_AGE,
    FACTOR_ASSOCIATION,
    FACTOR_FAIR_SHARE,
    FACTOR_SIZE,
    FACTOR_PARTITION,
    FACTOR_QOS,
    FACTOR_TRES,
    PRIORITY_FACTORS
};

struct priority_record {
    int64_t time_ms;
    uint32_t job;       /* index into the workload */
    uint32_t partition; /* its place among those that the job names */
    uint32_t priority;
    uint32_t factors[PRIORITY_FACTORS]; /* each times its weight, rounded */
    bool started;                       /* else it has just become eligible */
};
