/* A queue discipline decides which waiting jobs start. It is made of four parts, and each file of
 * queues/ names them in one `const struct discipline queue_NAME`, which the build registers.
 *
 *   ordering    who is first in line
 *   admission   who may start at all
 *   backfill    who may pass a job that does not fit
 *   preemption  which running jobs give way
 *
 * Any parts go together, except where a comment below says otherwise. */
#pragma once

#include "replay/model.h"

struct probe;
struct scheduler; /* what the parts of one run share: queues/common/scheduler.h */

/* ---- Ordering ---------------------------------------------------------------------------- */

/* Keys that follow a job's progress, for its place in line and as a victim: queues/keyed/. */
struct keying;

struct ordering {
    /* The lowest goes first, and among equals the first to arrive. It is asked when the job is
     * queued. Keys from MAX_ORDER_KEY up are equal. */
    uint64_t (*key)(const struct job *job, int64_t now_ms);
    /* Queues take turns by their fair shares, and the key orders the jobs within each. */
    bool by_fair_share;
    /* Optional. It takes the place of `key`, which is then only what other layers take it to be. */
    const struct keying *keying;
    bool reads_estimates; /* its keying does */
};

#define MAX_ORDER_KEY ((UINT64_MAX >> JOB_BITS) - 1)

uint64_t same_key(const struct job *job, int64_t now_ms); /* for every job */

/* An ordering sees the true duration unless --estimates is given; under --speeds, as the job's run
 * time on its fastest device. */
static inline uint64_t ordering_key(const struct ordering *ordering, const struct run *run,
                                    uint32_t job, int64_t now_ms)
{
    bool estimated = run_settings(run)->estimates.source != ESTIMATES_DEFAULT;
    if (!estimated && !run_view(run)->prepared->speeds)
        return ordering->key(run_job(run, job), now_ms);
    struct job seen = *run_job(run, job);
    seen.duration_ms = estimated ? run_expected_ms(run, job)
                                 : stretched_ms(seen.duration_ms, run_stretches(run, job).least);
    return ordering->key(&seen, now_ms);
}

extern const struct ordering order_by_arrival, order_by_duration, order_by_priority;
extern const struct ordering order_by_fair_share; /* and within a queue by priority */

/* ---- Admission --------------------------------------------------------------------------- */

/* The limits of the queue tree bind under every admission. */
struct admission {
    /* Optional. The largest charge that it allows a job of this leaf, now or were nothing running.
     * It may use the scheduler's fair shares. */
    struct quantities (*room)(const struct scheduler *scheduler, uint32_t leaf, bool preemptible,
                              bool when_idle);
    const char *refusal;  /* the code of a job that `room` could never allow */
    bool rejects_misfits; /* nobody waits; only with backfill_greedy */
};

extern const struct admission admit_all, admit_now_or_never;
extern const struct admission admit_within_quota; /* which binds jobs that cannot be preempted */

/* ---- Backfill ---------------------------------------------------------------------------- */

enum index_needs { INDEX_RANK_ONLY, INDEX_ROOM, INDEX_ROOM_AND_TIME };

struct backfill {
    void *(*create)(struct scheduler *scheduler); /* with run_state */
    /* Starts what should start, and indexes the scheduler's arrivals that do not. */
    void (*pass)(void *state);
    enum index_needs needs;
    /* Optional. After a pass an elastic job has booked its next step. Returns that booking; or
     * releases it, and returns one that keeps no waiting job from its turn, or NULL. */
    struct ps_booking *(*allow_growth)(void *state, uint32_t job, struct ps_booking *booking);
    bool indexes_growth;      /* the steps wait in the index instead, and the pass serves them */
    bool holds_back;          /* a job that fits may wait for one ahead of it */
    bool tries_every_arrival; /* at the instant at which it arrives */
};

extern const struct backfill backfill_none; /* a job that does not fit blocks all behind it */
extern const struct backfill backfill_easy; /* a job passes if it cannot delay the first */

/* Both start any job that fits. The first is the quicker, but cannot serve queues by fair share. */
extern const struct backfill backfill_greedy, backfill_allocate;

/* Any job that fits starts, and one that does not has room made for it before the next is tried. It
 * needs a preemption with `evict_for`. */
extern const struct backfill backfill_in_turn;

/* ---- Preemption -------------------------------------------------------------------------- */

/* It ranks victims by their key, so it needs order_by_priority or order_by_fair_share; or if it
 * `suspends`, an ordering with a keying. */
struct preemption {
    void *(*create)(struct scheduler *scheduler);
    /* Called before the passes of an instant. May a job that failed before succeed now, though
     * no node has been freed? */
    bool (*must_retry)(void *state);
    /* Optional. Has the job, which is being indexed, lost its right to evict others for now? */
    bool (*must_rest)(void *state, uint32_t job);
    /* Starts one waiting job at the cost of running ones, and says so. Another pass follows. */
    bool (*make_room)(void *state);

    /* For backfill_in_turn, in place of must_retry and make_room. The first is a test of the index
     * on whether there are victims enough, which may say yes in vain. The second starts the job. */
    bool (*may_evict_for)(void *state, const struct probe *probe);
    bool (*evict_for)(void *state, uint32_t job);
    bool meets_limits; /* those two also serve a job whose queue is at its limit */

    bool suspends; /* its victims keep all their work */
};

extern const struct preemption preempt_as_kai;        /* consolidate, reclaim, then preempt */
extern const struct preemption preempt_as_kubernetes; /* pods of lower priority, on one node */
extern const struct preemption preempt_by_key;        /* any job with a higher key */

/* ---- Disciplines ------------------------------------------------------------------------- */

struct discipline {
    const char *name;
    const char *summary;
    const struct ordering *ordering;
    const struct admission *admission;
    const struct backfill *backfill;
    const struct preemption *preemption; /* or NULL */
    const char *alias;                   /* another name that --queue takes; or NULL */

    /* For a scheduler with a cycle of its own, in place of the last three parts. The ordering is
     * then only what other layers take its order to be. */
    const struct model *scheduler;
    const struct queue_traits *traits;
};

/* Makes the discipline the run's scheduler. */
void scheduler_listen(struct run *run, const struct discipline *discipline);

/* A rank is a key and a job's number, so that ranks order jobs and no two are equal. */
static inline uint64_t rank_of(uint64_t key, uint32_t job)
{
    return (key < MAX_ORDER_KEY ? key : MAX_ORDER_KEY) << JOB_BITS | job;
}

static inline uint32_t job_of_rank(uint64_t rank)
{
    return (uint32_t)rank & ((1U << JOB_BITS) - 1);
}

/* Among jobs of one priority, those that do not run go first. It is the low bits of their key. */
enum stage { STAGE_WAITING, STAGE_AT_MINIMUM, STAGE_ABOVE_MINIMUM };
enum { STAGE_BITS = 2 };

static inline enum stage stage_of(const struct run *run, uint32_t job)
{
    return !run_is_growing(run, job)                           ? STAGE_WAITING
           : run_members(run, job) == run_row(run, job)->least ? STAGE_AT_MINIMUM
                                                               : STAGE_ABOVE_MINIMUM;
}

uint64_t priority_rank(const struct run *run, uint32_t job); /* at STAGE_WAITING */
