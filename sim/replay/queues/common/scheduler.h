/* What the parts of a discipline share in one run: its waiting jobs, and the walk through them. */
#pragma once

#include "replay/queues/common/pending_index.h"
#include "replay/queues/fair/lanes.h"
#include "replay/queues/fair/turns.h"

/* Jobs with different tags are never tested together. */
enum job_tag { TAG_PREEMPTIBLE = 1 << 0, TAG_RESTING = 1 << 1 };

struct scheduler {
    struct run *run;
    const struct discipline *discipline;
    void *backfill, *preemption; /* their states */

    uint32_t *arrivals; /* the jobs queued since the last pass */
    size_t arrival_count, arrival_capacity;
    struct pending_index *index; /* the other waiting jobs */
    uint32_t indexed;
    bool has_fresh;
    struct standings *standings; /* NULL unless the ordering has a keying */
    struct growth *growth;       /* NULL unless some job is elastic */

    /* Its leaves are those of the queue tree or, without one, the workload's queues. */
    bool tells_leaves_apart;            /* as there are limits or fair shares */
    struct shares *shares;              /* NULL unless a part needs them */
    struct lanes lanes;                 /* under a fair-share ordering */
    struct queue_tournament tournament; /* among their offers */
    /* Under such an ordering and KAI's own rules, these take the tournament's place. */
    bool takes_turns;
    struct waiting_charges waiting;
    struct turns turns;
    uint64_t share_changes, counted_node_changes;
    struct quantities open_share; /* what the queues divide */

    bool changed;   /* since the last schedule a job started or stopped, or a share changed */
    bool retry_all; /* what failed before may succeed now, though no node was freed */
    bool reordered; /* the waiting jobs have new keys, so the first in line may be another */
    uint32_t walk_lane;
    struct freed_nodes freed; /* set before each pass */
};

static inline bool is_preemptible(const struct run *run, uint32_t job)
{
    return run_job(run, job)->flags & JOB_PREEMPTIBLE;
}

static inline struct quantities scheduler_charge(const struct scheduler *scheduler, uint32_t job)
{
    struct ps_gang gang = run_gang(scheduler->run, job);
    return run_charge(scheduler->run, &gang);
}

/* QUEUE_ROOT unless it tells leaves apart. */
uint32_t scheduler_leaf(const struct scheduler *scheduler, uint32_t job);
uint64_t scheduler_rank(const struct scheduler *scheduler, uint32_t job);

/* Adds a job to the index. One just `tried` in vain does not count as fresh. */
void scheduler_index(struct scheduler *scheduler, uint32_t job, bool tried);

void scheduler_unindex(struct scheduler *scheduler, uint32_t job, bool grows);

/* Empties the index into the arrivals, so that the jobs may be given new keys. */
void scheduler_reorder(struct scheduler *scheduler);

/* Rejects a job that could never be admitted, or that was in place where it could never start
 * again. It must come before the job is indexed. */
bool scheduler_rejects(struct scheduler *scheduler, uint32_t job);

/* Indexes the arrivals, but rejects those that could never be admitted. Returns the lowest rank
 * among them, or UINT64_MAX. They stay listed until the pass ends. */
uint64_t scheduler_index_arrivals(struct scheduler *scheduler);

/* The index passes over jobs without a try, but each that does not fit must be counted once. */
void scheduler_record_nofits(struct scheduler *scheduler);

/* Another cycle at this instant, after jobs have been moved. */
void scheduler_pass(struct scheduler *scheduler);

/* ---- admission.c ------------------------------------------------------------------------- */

bool scheduler_admits(const struct scheduler *scheduler, uint32_t job, bool when_idle);

/* As a test of the index: would the admission, and if asked the limits, allow any of these jobs? */
bool scheduler_admits_any(const struct scheduler *scheduler, struct probe *probe, bool with_limits);

/* May the running job be suspended or migrated? It must be able to start again afterwards. */
bool can_resume(struct run *run, uint32_t leader);
bool may_be_stopped(const struct run *run, uint32_t leader); /* the same, by its sort alone */

/* run_book, for a job that the admission allows. */
enum attempt scheduler_book(struct scheduler *scheduler, uint32_t job, struct ps_booking **booking);

/* Starts the job if it can. Says whether it has stopped waiting, as it started or was rejected. */
bool scheduler_try(struct scheduler *scheduler, uint32_t job);

/* ---- walk.c ------------------------------------------------------------------------------ */

/* Sets up what a fair-share ordering needs, once there are `shares`. */
void walk_prepare(struct scheduler *scheduler);

/* Begins a walk through the indexed jobs that pass a test, in the discipline's order. With a
 * `filter`, the test must fail every job that the admission holds back, and a fair-share ordering
 * searches only the lanes that have others and pass the filter. */
void walk_begin(struct scheduler *scheduler, struct pending_test test,
                const struct lane_filter *filter);

/* The next job, or JOB_NONE. walk_settle must come before the next call. */
uint32_t walk_next(struct scheduler *scheduler);
void walk_settle(struct scheduler *scheduler, bool left);

/* The first in line, while it is known not to fit. */
struct queue_head {
    uint32_t job; /* JOB_NONE if no job is indexed */
    uint64_t rank;
};

/* Indexes the arrivals, then starts jobs from the front until `start` says no of one. Says whether
 * it had to look for a head. */
bool walk_heads(struct scheduler *scheduler, struct queue_head *head,
                bool (*start)(void *context, uint32_t job), void *context);

/* ---- growth.c ---------------------------------------------------------------------------- */

void growth_begin(struct scheduler *scheduler);

/* Brings the steps in the index, and what the queues ask for, up to date. It ends searches. */
void growth_follow(struct scheduler *scheduler);
bool growth_has_changed(const struct growth *growth);
void growth_set_indexed(struct growth *growth, uint32_t job, bool indexed);
uint32_t growth_indexed(const struct growth *growth);

/* After the passes: grows the jobs whose steps are not indexed. */
void growth_serve(struct scheduler *scheduler);

/* ---- rescheduling/rounds.c --------------------------------------------------------------- */

/* It must listen after the scheduler. */
void rescheduling_begin(struct scheduler *scheduler);

/* ---- fair/share_accounts.c --------------------------------------------------------------- */

/* Makes the scheduler's `shares`, and keeps them up to date with every job. */
void share_accounts_begin(struct scheduler *scheduler);

/* The job's queue asks for this charge so many times more. */
void share_accounts_ask(struct scheduler *scheduler, uint32_t job, struct quantities charge,
                        int times);

/* Divides what the open nodes have among the queues, by what they now ask for. */
void share_accounts_divide(struct scheduler *scheduler);
