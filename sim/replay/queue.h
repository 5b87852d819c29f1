/* What a queue discipline is, and what it may ask of the run. Each file of queues/ defines one
 * `const struct discipline queue_NAME`.
 *
 * A job is known here by its place in the order of arrival, so a lower number arrived earlier.
 * A running job also has a running id, which another job may get once it has stopped. */
#ifndef SIM_REPLAY_QUEUE_H
#define SIM_REPLAY_QUEUE_H

#include "base/error.h"
#include "model/result.h"

#define JOB_NONE UINT32_MAX

struct run;

struct discipline {
    const char *name;
    const char *summary;
    /* It tries every job at the instant of arrival. For other disciplines the run first rejects
     * the jobs that could never start, which costs a check for each. */
    bool tries_every_arrival;

    void *(*create)(struct run *run);
    void (*destroy)(void *state);
    /* The job arrived, or was evicted by a fault or from inside run_preempt. Start nothing here. */
    void (*enqueue)(void *state, uint32_t job);
    /* Starts what should start. Called last at each instant at which some job waits. */
    void (*schedule)(void *state);
    /* Optional. Every start and stop, whatever the cause, jobs in place and moves included. The
     * running id can be read during both. A job of no length stops before run_start returns. */
    void (*started)(void *state, uint32_t running_id);
    void (*stopped)(void *state, uint32_t running_id);
};

const struct discipline *discipline_find(const char *name, struct error *err); /* or NULL */

/* ---- Looking ----------------------------------------------------------------------------- */

int64_t run_now(const struct run *run);
const struct settings *run_settings(const struct run *run);
const struct run_inputs *run_inputs(const struct run *run);
const struct ps_fleet *run_fleet(const struct run *run);
const struct ps_placer *run_placer(const struct run *run);
struct notices *run_notices(struct run *run);

/* For trials. By the end of `schedule` it must hold exactly the running jobs' bookings again. */
struct ps_cluster *run_cluster(struct run *run);

/* Another cluster, empty and all open, that chooses as the run's does. The caller frees it. */
struct ps_cluster *run_new_cluster(const struct run *run);

/* An error or the observer has ended the run. Nothing starts any more; return soon. */
bool run_halted(const struct run *run);

uint32_t run_job_count(const struct run *run);
const struct job *run_job(const struct run *run, uint32_t job);
struct ps_gang run_gang(const struct run *run, uint32_t job);

/* Orders jobs by priority, then arrival: the lowest goes first. Its low half is the job. */
uint64_t run_rank(const struct run *run, uint32_t job);

/* How long a scheduler would expect the job to run if it started now: its time limit, else the
 * work that it has left, or TIME_ENDLESS. Any MIG set-up delay is included. */
int64_t run_expected_ms(const struct run *run, uint32_t job);

/* The nodes that a job has left, or that have opened, since the last `schedule`. Changes while
 * no job waited are left out. */
const uint32_t *run_freed_nodes(const struct run *run, uint32_t *count);

/* Rises whenever a node opens or closes. */
uint64_t run_node_changes(const struct run *run);

struct running {
    struct ps_booking *booking;
    int64_t start_ms;        /* the latest */
    int64_t expected_end_ms; /* by run_expected_ms, so perhaps past; or TIME_ENDLESS */
    uint32_t job;
};

/* NULL for a free running id. The pointer holds until the next start. */
const struct running *run_running(const struct run *run, uint32_t running_id);
uint32_t run_running_id_count(const struct run *run);

/* The work that evicting it now would lose. */
int64_t run_unsaved_ms(const struct run *run, uint32_t running_id);

/* ---- Limits ------------------------------------------------------------------------------ */

/* The job's leaf of run_inputs()->queues. QUEUE_ROOT without a tree, and for a job in place whose
 * queue is not a leaf; any other such job is rejected before a discipline sees it. */
uint32_t run_leaf(const struct run *run, uint32_t job);

/* What the gang costs its queue, in shares: its demand, rounded as the scheduler's rules say. */
int64_t run_charge(const struct run *run, const struct ps_gang *gang);

/* The same once it runs, which is less where KAI has put a memory request on a larger card. */
int64_t run_held_charge(const struct run *run, const struct running *running);

/* The charges of the jobs running in this queue of the tree and below it. */
int64_t run_queue_used(const struct run *run, uint32_t queue);

/* The largest charge that keeps the queue and its ancestors within their limits; INT64_MAX if
 * none has one, or for QUEUE_ROOT. */
int64_t run_headroom(const struct run *run, uint32_t queue);

/* ---- Acting ------------------------------------------------------------------------------ */

enum attempt {
    ATTEMPT_FITS,
    ATTEMPT_WAITS,
    ATTEMPT_REJECTED /* it could never start; forget it */
};

/* Checks the limits and books the job, without starting it. A first failure is recorded as the
 * job's no-fit. After ATTEMPT_FITS, pass the booking to run_start or ps_release. */
enum attempt run_book(struct run *run, uint32_t job, struct ps_booking **booking);

/* ps_place for a what-if, on any cluster: checks no limit and records nothing. NULL if the gang
 * does not fit, or the policy's choice was illegal, which halts the run. */
struct ps_booking *run_trial(struct run *run, struct ps_cluster *cluster,
                             const struct ps_gang *gang);

/* Starts a waiting job on a booking of the run's cluster, and takes the booking over. */
void run_start(struct run *run, uint32_t job, struct ps_booking *booking);

/* run_book, then run_start if it fits. */
enum attempt run_try(struct run *run, uint32_t job);

/* Records a failed try that the discipline itself decided, unless the job has had one. */
void run_note_nofit(struct run *run, uint32_t job, struct ps_nofit nofit);
bool run_has_nofit(const struct run *run, uint32_t job);

/* Gives up on a waiting job. `code`, if not NULL, counts it under refusals.CODE. */
void run_reject(struct run *run, uint32_t job, const char *code);

/* Stops a running job, whose booking may be lifted, and enqueues it again. It loses its work
 * since its last checkpoint. */
void run_preempt(struct run *run, uint32_t running_id);

/* As run_preempt, but the job starts again at once on `booking`, perhaps in another running id. */
void run_move(struct run *run, uint32_t running_id, struct ps_booking *booking);

/* Asks for a `schedule` at a later time, if jobs then wait. Only the earliest request is kept. */
void run_wake_at(struct run *run, int64_t time_ms);

/* Adds to work.queue_steps: the entries of its own that a discipline has looked at. */
void run_count_steps(struct run *run, uint64_t steps);

#endif
