#pragma once

#include "session/redraw/redraw.h"

/* Rows that are drawn as one: a job, a gang, or the tasks of an array that arrive together. */
struct steady_submission {
    uint32_t first, count; /* in redraw.rows */
    int64_t arrival_ms;    /* of its earliest row */
    double work_ms;        /* demand x duration, of the rows that could ever start */
};

struct redraw {
    const struct workload *trace;
    uint32_t *gangs;           /* see workload_gangs */
    int64_t first_ms, last_ms; /* of the arrivals that are drawn */
    struct notices notices;    /* for every draw */

    /* Under --steady. */
    struct steady_submission *submissions;
    size_t submission_count;
    uint32_t *rows;
    double capacity;                      /* in shares */
    double mean_work_ms, largest_work_ms; /* of a submission */
};

/* Such a job is part of the cluster's state, and is there once, as it was read. */
static inline bool stays_as_read(const struct job *job)
{
    return job->flags & (JOB_IN_PLACE | JOB_DAEMON);
}

bool steady_measure(struct redraw *redraw, const struct run_inputs *inputs,
                    const struct system *system, const struct settings *settings,
                    struct error *err);

/* Adds the jobs to a workload that has none. */
bool steady_draw(const struct redraw *redraw, struct settings *settings, struct workload *drawn,
                 struct error *err);

/* Moves the arrivals of a copy of the trace. */
void shuffle_arrivals(const struct redraw *redraw, const struct settings *settings,
                      struct workload *drawn);
