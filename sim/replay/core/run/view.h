/* What anyone may read of a run. */
#pragma once

#include "replay/core/arrivals.h"
#include "replay/core/event_queue.h"
#include "replay/core/in_place.h"
#include "replay/core/job_table.h"
#include "replay/core/listener.h"

struct run;

/* Whether a timer that has yet to fire keeps the run from ending. */
enum timer_hold { HOLDS_ALWAYS, HOLDS_WHILE_JOBS_WAIT, HOLDS_NEVER, TIMER_HOLDS };

/* How many jobs something befell, and the first of them as an index into the workload. */
struct job_count {
    uint32_t count, first;
};

/* Only the core writes it. */
struct run_view {
    const struct prepared_inputs *prepared;
    const struct settings *settings;
    const struct ps_totals *totals;
    struct arrivals arrivals;
    struct job_table jobs;
    int64_t now_ms;
    double elapsed_ms;            /* since the first arrival */
    int64_t latest_ms;            /* of any end, or any timer that always holds the run, so far */
    uint32_t arrived;             /* of `arrivals` */
    uint32_t waiting, running;    /* each row of a gang is a job, and an elastic job is one */
    uint32_t following;           /* the waiting rows that a leader stands for */
    uint32_t growing;             /* running jobs below their full size */
    uint32_t timers[TIMER_HOLDS]; /* that have yet to fire */
    uint64_t revision;            /* rises at each start, stop and node change, and at run_revise */
    uint64_t node_changes;        /* rises whenever a node opens or closes */
    uint64_t unblockings;         /* rises at each change that run_is_unblocked tells of */
    uint64_t queue_steps;
    struct job_count displaced; /* running when the run began, but not put back in place */
    struct job_count misplaced; /* put in place, but not on the node that they name */
    struct excesses excesses;
    struct job_count queueless;                   /* whose queue is not a leaf of the tree */
    struct job_count over_bound[QUEUE_RESOURCES]; /* rejected for a quota or a limit of that */
    enum queue_resource short_of; /* while listeners hear of a refusal for a quota or a limit */
    bool halted;                  /* nothing starts any more; return soon */
};

/* The view is a run's first member. */
static inline const struct run_view *run_view(const struct run *run)
{
    return (const struct run_view *)(const void *)run;
}

static inline int64_t run_now(const struct run *run)
{
    return run_view(run)->now_ms;
}

static inline bool run_halted(const struct run *run)
{
    return run_view(run)->halted;
}

static inline const struct settings *run_settings(const struct run *run)
{
    return run_view(run)->settings;
}

static inline const struct run_inputs *run_inputs(const struct run *run)
{
    return &run_view(run)->prepared->inputs;
}

static inline const struct ps_fleet *run_fleet(const struct run *run)
{
    return run_view(run)->prepared->fleet;
}

/* The pointer holds until the next run_submit. */
static inline const struct job *run_job(const struct run *run, uint32_t job)
{
    return job_table_at(&run_view(run)->jobs, job);
}

static inline bool run_is_queued(const struct run *run, uint32_t job)
{
    return run_view(run)->jobs.marks[job] & MARK_QUEUED;
}

/* At some time, though it may be waiting again. */
static inline bool run_has_started(const struct run *run, uint32_t job)
{
    return run_view(run)->jobs.marks[job] & MARK_STARTED;
}

static inline bool run_has_nofit(const struct run *run, uint32_t job)
{
    return run_view(run)->jobs.marks[job] & MARK_NOFIT;
}

static inline bool run_is_withdrawn(const struct run *run, uint32_t job)
{
    return run_view(run)->jobs.marks[job] & MARK_WITHDRAWN;
}

/* Has it run since the run began, beside others that arrive? It would dilute a mean over jobs,
 * as would a replica. */
static inline bool run_is_background(const struct run *run, const struct running_job *running)
{
    const struct run_view *view = run_view(run);
    /* Most runs have neither, and by a job's end its marks have left the cache. */
    if (!view->jobs.submitted_count && !view->arrivals.in_place_count)
        return false;
    uint8_t marks = view->jobs.marks[running->job];
    return marks & MARK_REPLICA ||
           (marks & MARK_IN_PLACE && running->start_ms == running->arrival_ms &&
            view->arrivals.in_place_count < view->arrivals.count);
}

/* After --load. */
static inline int64_t run_arrival_ms(const struct run *run, uint32_t job)
{
    const struct job_table *jobs = &run_view(run)->jobs;
    const struct job *spec = job_table_at(jobs, job);
    return jobs->sources[job] < jobs->workload->count
               ? arrivals_time(&run_view(run)->arrivals, spec)
               : spec->arrival_ms;
}

/* NULL for a free running id. The pointer holds until the next start. */
const struct running_job *run_running(const struct run *run, uint32_t running_id);
uint32_t run_running_id_count(const struct run *run);

/* For trials. By the end of an instant it must hold exactly the running jobs' bookings again. */
struct ps_cluster *run_cluster(const struct run *run);

/* Another cluster, empty and all open, that chooses as the run's does. The caller frees it. */
struct ps_cluster *run_new_cluster(const struct run *run);
