/* Plug-ins of the packsim program that decide when jobs run and which are moved. A policy, in
 * packsim.h, decides where.
 *
 *   packsim run ... --queue ./mine.so:ARGUMENT
 *   packsim run ... --defragment 10m --rescheduler ./mine.so:ARGUMENT
 *
 * Runs may go on in several threads at once, so keep what changes in the state that `begin` makes.
 * Times count from the first arrival. A gang of several rows is one job. Whatever a function is
 * passed lasts for that call, but for the setup's fleet, cluster and argument. An illegal answer
 * ends the run with a message that names the plug-in. */
#ifndef PACKSIM_QUEUE_H
#define PACKSIM_QUEUE_H

#include "packsim.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Of both tables. These structures never change; a later interface gets a later number. */
#define PS_QUEUE_ABI 1

struct ps_run_setup {
    const struct ps_fleet *fleet;
    const struct ps_cluster *cluster; /* as the run changes it, and in its what-ifs too */
    const char *argument;             /* the text after the colon, or NULL */
    uint64_t seed;
    int64_t preempt_cost_ms, move_cost_ms;
};

/* ---- Queues ------------------------------------------------------------------------------ */

struct ps_progress {
    /* Its duration_ms is what is left of the estimate, at full size. Under --estimates none that is
     * PS_UNKNOWN_MS, which is negative. */
    struct ps_job job;
    double gpus;        /* that it asks for, with all its members */
    int64_t held_ms;    /* for how long it has run, over all its starts */
    double attained_ms; /* that, times the GPUs that it held; none count as one */
};

/* Who may start ahead of a job that does not fit. */
enum ps_backfill {
    PS_BACKFILL_ANY,  /* any job that fits */
    PS_BACKFILL_EASY, /* one that is not expected to delay the first in line */
    PS_BACKFILL_NONE
};

struct ps_queue {
    uint32_t abi; /* PS_QUEUE_ABI */
    const char *name;
    uint32_t backfill; /* enum ps_backfill */
    /* A job that does not fit suspends jobs with higher keys, which later resume with all their
     * work. It needs PS_BACKFILL_ANY. */
    bool preempts;

    /* Optional. Makes the state of one run. False, with a message, ends the program. */
    bool (*begin)(const struct ps_run_setup *setup, void **state, struct ps_error *error);
    void (*end)(void *state);

    /* The lowest goes first, and among equals the first to arrive. Keys are compared to 8 digits,
     * and NaN is illegal. A waiting job is asked as it begins to wait, and at each round. A running
     * job may be asked at any time; a lower key then counts at once, and a higher one from the next
     * round. The replicas of services are first in line, and are never shown. */
    double (*key)(void *state, int64_t now_ms, const struct ps_progress *job);

    /* Optional. The time between rounds, or 0 for none. It is asked once, after `begin`. */
    int64_t (*round_ms)(const void *state);

    /* Optional. A job that moves stops and starts again. `finished` is false for an eviction. */
    void (*started)(void *state, int64_t now_ms, const struct ps_progress *job);
    void (*stopped)(void *state, int64_t now_ms, const struct ps_progress *job, bool finished);
};

/* A queue plug-in defines this symbol. */
extern const struct ps_queue packsim_queue;

/* ---- Reschedulers ------------------------------------------------------------------------ */

struct ps_round_job {
    struct ps_job job;
    struct ps_request member;    /* what its first member asks for */
    const struct ps_hold *holds; /* none while it waits */
    size_t hold_count;
    bool movable;
};

struct ps_round {
    int64_t now_ms;
    const struct ps_round_job *running; /* in order of arrival */
    size_t running_count;
    const struct ps_round_job *waiting; /* in the queue's order */
    size_t waiting_count;

    /* Moves running[index] now, with all its work, to the policy's choice among `nodes`, or among
     * all if that is NULL. Its entry then has its new holds, and is no longer movable. False if it
     * has no place there, or only the one that it has. It is illegal to name a job that is not
     * movable, or a node that does not exist. Waiting jobs start once the round is over. */
    bool (*move)(const struct ps_round *round, size_t index, const struct ps_node_set *nodes);
};

struct ps_rescheduler {
    uint32_t abi; /* PS_QUEUE_ABI */
    const char *name;

    /* Optional, as a queue's. */
    bool (*begin)(const struct ps_run_setup *setup, void **state, struct ps_error *error);
    void (*end)(void *state);

    /* Called at each multiple of --defragment at which a job runs, once the queue has done. */
    void (*reschedule)(void *state, const struct ps_round *round);
};

/* A rescheduler plug-in defines this symbol. One library may define several kinds of plug-in. */
extern const struct ps_rescheduler packsim_rescheduler;

#ifdef __cplusplus
}
#endif

#endif
