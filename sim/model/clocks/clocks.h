/* Whether the times of different inputs are on one clock. A time either counts from 0, or is a
 * date. Dates are often written as seconds since 1970, so only its size tells which it is. */
#pragma once

#include "model/cluster.h"
#include "model/node_events.h"
#include "model/workload.h"

#define CLOCKS_DIFFER "ClocksDiffer"

/* From 1990 on. */
static inline bool is_calendar_time(int64_t time_ms)
{
    return time_ms >= INT64_C(631152000000);
}

/* The time in which the jobs would run if none waited. */
struct job_period {
    int64_t first_ms, last_ms;
    bool is_snapshot; /* the jobs have no times of their own */
};

struct job_period job_period_of(const struct workload *workload);

/* The first of the events and joins that is a date while the jobs count from 0, or TIME_NONE.
 * `events` may be NULL. */
int64_t first_off_clock(struct job_period period, const struct cluster *cluster,
                        const struct node_events *events);

/* Says which of the events and joins are on another clock than the jobs, or far from them. */
void note_clocks(struct job_period period, const struct cluster *cluster,
                 const struct node_events *events, struct notices *notices);

/* Says so if some jobs arrive on dates and others count from 0. */
void note_mixed_arrivals(struct workload *workload);

/* Says so if one input's dates have a zone, and another's were taken to be in UTC. */
void note_zones(struct workload *workload, const struct cluster *cluster,
                const struct node_events *events);

/* Is there any time to compare? A fault trace has none, as it begins with the run. */
bool has_node_times(const struct cluster *cluster, const struct node_events *events);
