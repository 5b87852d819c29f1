/* Which types of node are scarce, and for which large jobs. */
#pragma once

#include "policy/least_waste/kinds.h"

/* A shape's pressure is its part of the demand over the part of the fleet that can take it. */

/* Similar jobs of several devices. */
struct lw_large_job {
    uint32_t gpus;
    int32_t cpu_milli;
    int32_t memory_mib;
    double pressure;
};

struct lw_type {
    double pressure; /* of all the shapes that it can take, above that of the least wanted type */
    struct lw_large_job *large_jobs; /* by device count */
    size_t large_job_count;
    struct lw_value idle[LW_MAX_IDLE + 1]; /* the mean of its devices' lw_kind.idle */
    uint32_t first_alike; /* the first type with the same pressure and large jobs */
};

/* One for each type of the fleet. */
struct lw_type *lw_types_new(const struct lw_demand *demand, const struct lw_kind *kinds);
void lw_types_free(struct lw_type *types, size_t count);
