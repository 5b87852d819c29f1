/* What a model, a statistic or a scheduler can hear of a run. Every function is optional, and gets
 * the state that was given to run_listen. */
#pragma once

#include "packsim.h"

/* An elastic job runs as several parts, of one member or one segment each. Any other job, and each
 * other row of a gang, is one main part. */
enum part_role {
    PART_MAIN,   /* stands for the job, and has its end */
    PART_NEEDED, /* makes up its minimum */
    PART_EXTRA
};

/* It holds all that a stop needs, which spares a cache miss on the workload. */
struct running_job {
    struct ps_booking *booking;
    int64_t arrival_ms;      /* under settings.waits_for_hardware, later by its holds */
    int64_t start_ms;        /* the latest */
    int64_t end_ms;          /* as things stand; or TIME_ENDLESS */
    int64_t expected_end_ms; /* by run_expected_ms, so perhaps past; or TIME_ENDLESS */
    uint64_t end_event;
    uint32_t job;
    uint32_t queue;     /* of the workload */
    uint32_t gpus;      /* that all its members ask for, whole or in part */
    uint8_t ask, flags; /* of its request */
    uint8_t role;       /* enum part_role */
};

enum stop_cause {
    STOP_FINISHED,
    STOP_PREEMPTED,
    STOP_MOVED,
    STOP_NODE_DOWN,
    STOP_SHRUNK,
    STOP_CAUSES
};

/* Why a job waited although no hardware could have started it. */
enum hold_cause {
    HOLD_NOT_ELIGIBLE, /* a dependency, a time to begin, or its gang's last row */
    HOLD_LIMIT,        /* of its user, account, QOS or array */
    HOLD_CAUSES
};

/* A start or a stop. The job's booking is in the cluster during both. */
struct job_change {
    const struct running_job *running;
    uint32_t running_id;
    const struct ps_hold *holds;
    size_t hold_count;

    /* Some members of an elastic job, whose start or stop as a job its main part tells, or which
     * runs on. Count the holds, and not the job. */
    bool partial;
    bool grows;    /* such a start, of members that the job did not have */
    uint32_t heir; /* STOP_SHRUNK: the extra part that has taken this one's role; or JOB_NONE */

    bool first;      /* a start: the job has had no other */
    bool was_queued; /* a start: not that of a job in place, nor of one that moves */

    enum stop_cause cause;
    /* An eviction: its work since it started, before and after the last checkpoint. Under --speeds
     * what is lost is the time that it ran since then. */
    int64_t saved_ms, lost_ms;
    bool suspends; /* it saves all its work as it stops: see run_suspend */
};

struct listener {
    void (*arrived)(void *state, uint32_t job);
    /* It waits for the scheduler, after its arrival or an eviction. */
    void (*queued)(void *state, uint32_t job);
    /* It is about to be tried, for the first time or again. */
    void (*trying)(void *state, uint32_t job);
    /* Its first failed try. The cluster is as the job found it. */
    void (*refused)(void *state, uint32_t job, struct ps_nofit nofit);
    void (*rejected)(void *state, uint32_t job, const char *code); /* the code may be NULL */

    /* These may not start or stop a job; set a timer for the present instant to do so. A job of no
     * length stops before run_start returns. */
    void (*started)(void *state, const struct job_change *start);
    void (*stopped)(void *state, const struct job_change *stop);
    void (*prefetch)(void *state, const struct ps_hold *hold); /* that of a job soon to end */

    void (*node_changed)(void *state, uint32_t node);
    /* The node, which is empty, has come to be part of the cluster or has ceased to be. */
    void (*presence_changed)(void *state, uint32_t node);

    /* Last at an instant at which jobs wait, if one arrived or stopped, a node changed, or
     * run_wake_at asked for it. */
    void (*schedule)(void *state);
    /* The run stays as it is from now until that time. */
    void (*advancing)(void *state, int64_t until_ms);
    /* In a fill, the job has started or been rejected. */
    void (*filled)(void *state, uint32_t job);

    /* How long the job holds this booking before it begins to work; with NULL, how long a scheduler
     * would expect. The answers of all listeners add up. */
    int64_t (*setup_ms)(void *state, uint32_t job, const struct ps_booking *booking);
    /* Its run time as things stand, over that by run_stretch_on. The answers multiply. It is asked
     * after the job's start has been heard, and at run_retime. */
    double (*stretch)(void *state, uint32_t running_id);

    /* It never uses a running id. If no listener does, a fill need not keep its running jobs. */
    bool ignores_running_ids;
};

/* The waiting jobs, as their scheduler treats them. */
struct waiting_line {
    const void *scheduler;
    uint64_t (*rank)(const void *scheduler, uint32_t job); /* the lowest goes first */
    /* The largest charge that the job's quota allows now, or AMOUNT_UNLIMITED. */
    struct quantities (*quota_room)(const void *scheduler, uint32_t job);
    bool holds_back; /* a job that fits may wait for one ahead of it */
    bool strict;     /* and always does */
    /* The fewest nodes that the scheduler would give the job; NULL where members may share one. */
    uint32_t (*least_nodes)(const void *scheduler, uint32_t job);
};

/* A model that adds nodes when jobs need them. A run has at most one, and it needs every part. */
struct supplier {
    /* A booking in the run's cluster that it prefers to the policy's free choice, or NULL. The job
     * is JOB_NONE in a trial. */
    struct ps_booking *(*place)(void *state, const struct ps_gang *gang, uint32_t job);
    /* True to keep a first failed try off the record for now, as a node may come at once. */
    bool (*defers_nofit)(void *state, uint32_t job, struct ps_nofit nofit);
    /* For a job that may not wait for room. True if room is coming; in a fill, if it is there. */
    bool (*supply_job)(void *state, uint32_t job);
    /* The scheduler can start no more. True if nodes have opened, and it should try again. */
    bool (*supply_line)(void *state, const struct waiting_line *line);
    void (*settle)(void *state); /* last at every instant */
};
