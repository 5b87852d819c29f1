/* The inside of a run, for the files of this folder alone. */
#pragma once

#include "replay/core/run.h"

/* A listener begins with its functions, so each has a number. */
#define HOOK(name) (offsetof(struct listener, name) / sizeof(void (*)(void)))

enum { MAX_LISTENERS = 24, HOOKS = HOOK(stretch) + 1 };

struct listening {
    const struct listener *to;
    void *state;
};

struct owned_state {
    void *state;
    void (*release)(void *state);
};

/* How far a running job has come, where it can be delayed or slowed. */
struct pace {
    int64_t setup_ms;
    int64_t since_ms; /* in the future during the set-up */
    double done_ms;   /* by since_ms */
    double stretch;
    double stretch_alone; /* what the listeners' answers multiply */
    double gang_alone;    /* of a row: the stretch of its gang with no neighbour */
    double alone_ms;      /* and the time that done_ms would have taken so */
    double saved_ms;      /* under --speeds: the work done by the last checkpoint before since_ms */
};

struct set_timer {
    struct timer timer; /* a free entry has the next free one as its value */
    event_id event;     /* 0 in a free entry */
};

struct node_jobs {
    uint32_t *running_ids;
    size_t count, capacity;
};

struct node_record {
    uint8_t
        models[NODE_DOWN + 1]; /* how many hold it in each state; that of NODE_UP means nothing */
    uint8_t absences;          /* how many of those that hold it down say that it is absent */
    bool is_freed;
};

struct run {
    struct run_view view;
    struct result *result;
    struct error *err;
    bool failed;
    bool tries_every_arrival, screens_all, keeps_running_jobs, has_paces;
    bool wants_schedule;
    bool sees_time;  /* its policy does */
    bool announcing; /* a start or a stop */
    bool suspending;
    int64_t *limit_used_ms; /* by job: its work in suspended runs since it was last queued anew */
    size_t limit_used_count, limit_used_capacity;
    struct ps_cluster *cluster;
    uint32_t *tie_order;
    struct quantities *queue_used; /* of each queue of the tree; NULL without one */

    struct running_job *running; /* by running id; a free one has the next free id as its job */
    size_t id_count, id_capacity;
    uint32_t free_id;
    uint32_t ending;    /* running jobs that have an end */
    struct pace *paces; /* by running id, if has_paces */
    size_t pace_capacity;
    struct row_state *rows; /* by job, if the prepared inputs have rows */
    size_t row_count, row_capacity;
    uint32_t *first_members; /* by running id; likewise */
    size_t first_member_capacity;

    uint32_t *running_of; /* by job, if sees_time: one more than its main running id; or 0 */
    size_t running_of_count, running_of_capacity;

    struct node_record *nodes;
    struct node_jobs *node_jobs; /* by node; NULL unless a model asks for them */
    uint32_t *freed;
    uint32_t freed_count;
    bool unblocked;
    const struct supplier *supplier; /* or NULL */
    void *supplier_state;
    struct ps_booking *(*prefer)(void *state, uint32_t job);
    void *prefer_state;

    struct set_timer *timers;
    size_t timer_count, timer_capacity;
    uint32_t free_timer;
    event_id wake; /* or 0 */
    int64_t wake_ms;

    struct listening listeners[HOOKS][MAX_LISTENERS + 1]; /* each list ends with a zeroed one */
    struct owned_state *owned;
    size_t owned_count, owned_capacity;
    struct buffer unused_in_fill;
    bool thorough;
    uint64_t unverified_steps;
    struct event_queue events;
    uint32_t ends_played; /* counts off the batches that are prefetched */
};

/* Inside it, `each` is the listener. */
#define EACH_LISTENER(run, hook)                                                                   \
    for (const struct listening *each = (run)->listeners[HOOK(hook)]; each->to; each++)

#define NOTIFY(run, hook, ...) EACH_LISTENER(run, hook) each->to->hook(each->state, __VA_ARGS__)

static inline event_id push_event(struct run *run, int64_t time_ms, enum event_kind kind,
                                  uint32_t subject)
{
    return events_push(&run->events, (uint64_t)(time_ms - run->view.arrivals.first_ms), kind,
                       subject);
}

/* Does any job wait, or lack members? */
static inline bool room_is_wanted(const struct run *run)
{
    return run->view.waiting || run->view.growing;
}

/* Adds a job to the table, and returns its number. */
static inline uint32_t admission_enter(struct run *run, uint32_t source, uint8_t marks)
{
    struct job_table *jobs = &run->view.jobs;
    uint32_t job = (uint32_t)jobs->count++;
    if (job == jobs->capacity) {
        jobs->sources = grow_array(jobs->sources, &jobs->capacity, job + 1, sizeof *jobs->sources);
        jobs->marks = reallocate(jobs->marks, jobs->capacity, sizeof *jobs->marks);
    }
    jobs->sources[job] = source;
    jobs->marks[job] = marks;
    NOTIFY(run, arrived, job);
    return job;
}

static inline void admission_queue(struct run *run, uint32_t job)
{
    run->view.jobs.marks[job] |= MARK_QUEUED;
    NOTIFY(run, queued, job);
}

/* admission.c. Rejects a job that could never start, and starts one that is in place. Says whether
 * it did neither. */
bool admission_screen(struct run *run, uint32_t job);

/* Says whether the job, which has just been entered, now waits. */
static inline bool admission_admit(struct run *run, uint32_t job)
{
    run->view.waiting++;
    run->wants_schedule = true;
    return (!run->screens_all && job >= run->view.arrivals.in_place_count) ||
           admission_screen(run, job);
}

bool admission_placed(struct run *run, enum ps_status status); /* fails the run if it is illegal */

/* With `nodes` NULL, anywhere. */
struct ps_booking *admission_place_beside(struct run *run, const struct ps_gang *gang,
                                          const struct ps_booking *beside,
                                          const struct ps_node_set *nodes);

/* The node that a job in place names, or KEY_NONE if that is unknown or down; and one member there.
 */
uint32_t admission_named_node(const struct run *run, uint32_t job);
struct ps_booking *admission_book_in_place(struct run *run, uint32_t job, struct ps_request member);

/* jobs.c. The steps of a start and of a stop, for gangs/. */
uint32_t jobs_begin_running(struct run *run, uint32_t job, struct ps_booking *booking);
struct job_change jobs_leave_queue(struct run *run, uint32_t job, uint32_t running_id);
void jobs_announce_start(struct run *run, struct job_change *start);
void jobs_stop(struct run *run, struct job_change *change);
void jobs_save_work(struct run *run, uint32_t job, int64_t saved_ms);
void jobs_evict_from(struct run *run, uint32_t node);

/* limits.c. The headroom of an idle tree. */
struct quantities limits_ceiling(const struct run *run, uint32_t queue);

/* nodes.c */
void nodes_add_job(struct run *run, const struct job_change *start);
void nodes_remove_job(struct run *run, const struct job_change *stop);
void nodes_mark_unblocked(struct run *run, uint32_t node); /* see run_is_unblocked */
void nodes_mark_freed(struct run *run, uint32_t node);

/* estimate.c. Of one row: what the listeners' setup_ms add up to; its work left, by --estimates. */
int64_t estimate_setup_ms(const struct run *run, uint32_t job, const struct ps_booking *booking);
int64_t estimate_work_ms(const struct run *run, uint32_t job);

/* pace.c. pace_begin sets the ends of a job that starts, and says whether it has any length. */
bool pace_begin(struct run *run, uint32_t running_id);
int64_t pace_done_ms(const struct run *run, uint32_t running_id); /* since its latest start */
void pace_cancel_end(struct run *run, struct running_job *running);
void pace_count_eviction(const struct run *run, struct job_change *stop); /* saved_ms and lost_ms */

/* policy/moment.c. For a policy that sees time: tells it of starts and stops; and of the job that
 * it is about to place. */
void moment_listen(struct run *run);
void moment_set(struct run *run, uint32_t job);

static inline void announce_placing(struct run *run, uint32_t job)
{
    if (run->sees_time)
        moment_set(run, job);
}

/* timers.c */
void timers_fire(struct run *run, event_id event);

/* verify.c. The thorough tier of invariants. Unless it is the `last`, a call may do nothing, so
 * that the cost stays in proportion to the run's. */
void run_verify(struct run *run, bool last);
