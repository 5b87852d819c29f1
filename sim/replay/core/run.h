/* The state of one simulation, shared by the files of replay/. Disciplines see only queue.h. */
#ifndef SIM_REPLAY_CORE_RUN_H
#define SIM_REPLAY_CORE_RUN_H

#include "replay/core/arrivals.h"
#include "replay/core/event_queue.h"
#include "replay/models/node_lifecycle.h"
#include "replay/models/slowdown.h"
#include "replay/queue.h"
#include "replay/stats/fragmentation.h"
#include "replay/stats/tally.h"
#include "replay/stats/timeline.h"
#include "replay/stats/usage.h"

enum job_mark {
    MARK_NOFIT = 1 << 0,
    MARK_STARTED = 1 << 1, /* at some time */
    MARK_PREEMPTED = 1 << 2,
    MARK_EXPOSED = 1 << 3 /* to overcommit */
};

enum eviction { EVICTED_BY_PREEMPTION, EVICTED_BY_MOVE, EVICTED_BY_FAULT };
#define EVICTION_KINDS 3

/* All that a departure needs, so that it does not go back to the workload. */
struct slot {
    struct running
        running;    /* a free running id has no booking, and the next free running id as its job */
    int64_t end_ms; /* or TIME_ENDLESS */
    int64_t arrival_ms;
    uint32_t bucket;
    uint32_t overcommits_before; /* usage.overcommits at its start */
    uint32_t first_placement;
    bool sm_sharing;
};

/* The slots with a member on one node. */
struct node_jobs {
    uint32_t *slots;
    size_t count, capacity;
};

/* Of a job that has been evicted. */
struct job_progress {
    int64_t saved_ms;
    uint32_t fruitless_faults; /* since it last saved any work */
};

struct run {
    const struct prepared_inputs *prepared;
    const struct job *jobs;
    const struct settings *settings;
    const struct observer *observer;
    struct result *result;
    struct error *err;
    bool halted, failed;

    struct arrivals arrivals;
    uint32_t *tie_order;
    struct ps_cluster *cluster;
    const struct ps_totals *totals;
    const struct discipline *discipline; /* NULL in a fill */
    void *queue;

    int64_t now_ms;
    double elapsed_ms;       /* since the first arrival */
    int64_t next_arrival_ms; /* or TIME_ENDLESS */
    int64_t wake_ms;         /* or TIME_ENDLESS */
    int64_t latest_ms;       /* that any job so far was due to end */
    uint32_t arrived, waiting, running;
    uint32_t ending;  /* running jobs that have an end */
    uint64_t changes; /* to bookings or nodes */
    uint64_t queue_steps;
    uint8_t *marks;                /* of each job */
    struct job_progress *setbacks; /* of each job; NULL until the first eviction */

    bool needs_slots;
    struct slot *slots;
    size_t id_count, id_capacity;
    uint32_t free_slot;
    size_t placement_capacity;
    struct node_jobs *node_jobs; /* of each node; NULL unless faults or slowdown need them */
    uint32_t *freed;
    uint32_t freed_count;
    bool *is_freed;
    int64_t *queue_used; /* of each queue of the tree; NULL without one */

    struct node_lifecycle outages;
    struct slowdown slowdown;
    struct tally tally;
    struct usage usage;
    struct timeline timeline;
    struct fragmentation fragmentation;
    struct departures departures;
};

static inline const struct job *job_at(const struct run *run, uint32_t job)
{
    return &run->jobs[arrivals_index(&run->arrivals, job)];
}

/* The work still to do after its last checkpoint, or TIME_ENDLESS. */
static inline int64_t work_left_ms(const struct run *run, uint32_t job)
{
    int64_t duration_ms = job_at(run, job)->duration_ms;
    if (!run->arrivals.timed || duration_ms == TIME_ENDLESS)
        return TIME_ENDLESS;
    return run->setbacks ? duration_ms - run->setbacks[job].saved_ms : duration_ms;
}

/* simulate.c. As simulate, under a discipline that need not be in the registry. */
struct simulation {
    const struct prepared_inputs *prepared;
    const struct settings *settings;
    const struct observer *observer;
    const struct discipline *discipline;
};
bool simulate_with(const struct simulation *simulation, struct result *result, struct error *err);

/* run.c. The result's settings must be settled. Release the run even after a failure. */
bool run_init(struct run *run, const struct prepared_inputs *prepared, struct result *result,
              struct error *err);
void run_release(struct run *run);
void run_mark_freed(struct run *run, uint32_t node);
void run_report_progress(struct run *run);
void run_fail_illegal_choice(struct run *run);

/* admission.c. The next job arrives. True if it now waits, and false if it was rejected or, being
 * in place, has started. */
bool run_admit_next(struct run *run);

/* limits.c. Adds `sign` times a running job's charge to its queues. */
void limits_charge(struct run *run, uint32_t running_id, int sign);
int64_t limits_ceiling(const struct run *run, uint32_t queue); /* the headroom of an idle tree */

/* jobs.c */
void run_set_end(struct run *run, uint32_t running_id, int64_t end_ms);
void run_finish(struct run *run, uint32_t running_id);
void run_evict_node(struct run *run, uint32_t node);
int64_t run_setup_ms(const struct run *run, const struct ps_booking *booking);

/* record.c: the outcomes and placements that the settings ask to keep. Outcomes must be kept for
 * record_arrival. */
struct outcome *record_outcome(const struct run *run, uint32_t job); /* NULL if none are kept */
void record_arrival(struct run *run, uint32_t job);
void record_start(struct run *run, struct slot *running_id);
void record_stop(struct run *run, const struct slot *running_id, bool finished);
void record_sort_placements(struct run *run);

static inline void run_count_arrival(struct run *run, uint32_t job)
{
    tally_bucket(&run->tally, job_at(run, job))->jobs++;
    if (run->result->outcomes)
        record_arrival(run, job);
}

/* loop.c and stats/summary.c */
void run_replay(struct run *run);
void run_fill(struct run *run);
void run_summarise(struct run *run);

#endif
