/* Each association's decayed usage. It moves once a PriorityCalcPeriod, as Slurm's does. */
#pragma once

#include "replay/queues/slurm/accounts/site.h"

struct association_usage {
    double raw;   /* billing-seconds, as of the last period's end */
    double ended; /* what jobs that have ended since then have added */
    double rate;  /* the billing of the jobs that have run since then */
};

/* A job that has started since the last period's end. */
struct recent_job {
    uint32_t running_id, association;
    double billing;
    int64_t start_ms;
};

struct raw_usage {
    const struct site *site;
    struct association_usage *of;
    struct recent_job *recent;
    size_t recent_count, recent_capacity;
    uint32_t *places; /* by running id: where in `recent` the job would be */
    size_t place_count, place_capacity;
    int64_t period_end_ms; /* the last */
    double decay;          /* in one second */
};

void raw_usage_init(struct raw_usage *usage, const struct site *site);
void raw_usage_release(struct raw_usage *usage);

/* Closes the periods that have ended by now. Call it before either of the next two. */
void raw_usage_advance(struct raw_usage *usage);

/* `billing` includes the QOS's usage factor. */
void raw_usage_start(struct raw_usage *usage, uint32_t running_id, uint32_t association,
                     double billing);
void raw_usage_stop(struct raw_usage *usage, uint32_t running_id, uint32_t association,
                    double billing);
