/* Which jobs a run meets, in what order and when. */
#pragma once

#include "replay/prepare/prepared_inputs.h"

struct arrivals {
    const uint32_t *order; /* indices into the workload, jobs in place first; NULL: 0, 1, 2, ... */
    uint32_t *own_order;
    uint32_t count;
    uint32_t first_redrawn; /* under inflation; else the count */
    uint32_t in_place_count;
    bool timed, inflated;
    int64_t first_ms, last_ms;
    double gap_scale; /* 0: the trace's own gaps */
};

/* The settings' mode and gap scale must be settled. Release the arrivals even after a failure. */
bool arrivals_arrange(struct arrivals *arrivals, const struct prepared_inputs *prepared,
                      const struct settings *settings, struct error *err);
void arrivals_discard(struct arrivals *arrivals);

static inline uint32_t arrivals_index(const struct arrivals *arrivals, uint32_t job)
{
    return arrivals->order ? arrivals->order[job] : job;
}

static inline int64_t arrivals_time(const struct arrivals *arrivals, const struct job *job)
{
    if (!arrivals->timed || job->flags & JOB_IN_PLACE)
        return arrivals->first_ms;
    if (arrivals->gap_scale == 0)
        return job->arrival_ms;
    double gap_ms = (double)(job->arrival_ms - arrivals->first_ms) * arrivals->gap_scale;
    return arrivals->first_ms + (int64_t)(gap_ms + 0.5);
}
