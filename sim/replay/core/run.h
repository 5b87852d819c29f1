/* One simulation, as its models, statistics and scheduler see it. The headers of run/ are parts
 * of this one.
 *
 * A job is known by its place in the order of arrival, so a lower number arrived earlier. A running
 * job also has a running id, which another job may get once it has stopped. */
#pragma once

#include "replay/core/run/gangs.h"
#include "replay/core/run/limits.h"
#include "replay/core/run/nodes.h"
#include "replay/core/run/view.h"
#include "replay/core/run/work.h"

/* ---- Taking part ------------------------------------------------------------------------- */

/* Zeroed memory that lasts as long as the run. `release`, if not NULL, then frees what it holds. */
void *run_state(struct run *run, size_t size, void (*release)(void *state));

/* Listeners hear in the order in which they joined. The table is borrowed. */
void run_listen(struct run *run, const struct listener *listener, void *state);

struct result *run_result(struct run *run);

/* Ends the run early. For a failure, first fill the error that run_fail returns. */
void run_halt(struct run *run);
struct error *run_fail(struct run *run);

/* Says whether the run has a clock. If not, the user is told that a fill leaves out `what`. */
bool run_has_clock_for(struct run *run, const char *what);

/* For a model that has changed something which the core does not count. Returns the revision. */
uint64_t run_revise(struct run *run);

/* Adds to work.queue_steps: the entries of its own that a scheduler has looked at. */
void run_count_steps(struct run *run, uint64_t steps);

/* ---- Time (timers.c) --------------------------------------------------------------------- */

struct timer {
    void (*fire)(void *state, uint32_t value);
    void *state;
    uint32_t value;
    enum event_kind kind; /* EVENT_INITIAL_STATE, EVENT_NODE or EVENT_TIMER */
    enum timer_hold holds;
};

/* The time may be the present. Cancelling a timer that has fired, or 0, does nothing. */
event_id run_set_timer(struct run *run, int64_t time_ms, struct timer timer);
void run_cancel_timer(struct run *run, event_id timer);

/* Asks for a `schedule` at a later time, if jobs then wait. Only the earliest request is kept. */
void run_wake_at(struct run *run, int64_t time_ms);

/* From a timer: asks for a `schedule` at the end of this instant. */
void run_ask_for_schedule(struct run *run);

/* Would the run go on without the timers that hold it only while jobs wait, or never? */
bool run_is_busy(const struct run *run);

/* ---- Admitting (admission.c) ------------------------------------------------------------- */

/* A copy of a job of the workload arrives now, with this duration. Call it from a timer. Returns
 * its number, or JOB_NONE if there are too many jobs, which fails the run. */
uint32_t run_submit(struct run *run, uint32_t copy_of, int64_t duration_ms);

/* The same for a copy that is in place on this booking, which it takes over, and never ends. */
uint32_t run_submit_in_place(struct run *run, uint32_t copy_of, struct ps_booking *booking);

/* From a timer: takes a queued job back. Listeners hear of it as `rejected`. */
void run_withdraw(struct run *run, uint32_t job);

/* `prefer` is asked first wherever run_book would let the policy choose for a replica. It gives a
 * booking in the run's cluster, or NULL. */
void run_set_preference(struct run *run, struct ps_booking *(*prefer)(void *state, uint32_t job),
                        void *state);

enum attempt {
    ATTEMPT_FITS,
    ATTEMPT_WAITS,
    ATTEMPT_REJECTED /* it could never start; forget it */
};

/* Checks the limits and books the job, without starting it. A first failure is recorded as the
 * job's no-fit. After ATTEMPT_FITS, pass the booking to run_start or ps_release. */
enum attempt run_book(struct run *run, uint32_t job, struct ps_booking **booking);

/* run_book, then run_start if it fits. */
enum attempt run_try(struct run *run, uint32_t job);

/* Places a gang for a what-if, on any cluster: checks no limit and records nothing. NULL if it
 * does not fit, or the policy's choice was illegal, which fails the run. */
struct ps_booking *run_trial(struct run *run, struct ps_cluster *cluster,
                             const struct ps_gang *gang);
struct ps_booking *run_trial_within(struct run *run, const struct ps_gang *gang,
                                    const struct ps_node_set *nodes);
/* Member i on nodes[i]. */
struct ps_booking *run_trial_on(struct run *run, const struct ps_gang *gang, const uint32_t *nodes);

/* ps_place_copy for a job that is to start, and so must also keep the rules between pods. */
struct ps_booking *run_book_copy(struct run *run, const struct ps_booking *original);

/* Records a failed try that the scheduler itself decided, unless the job has had one. */
void run_note_nofit(struct run *run, uint32_t job, struct ps_nofit nofit);

/* The same, where a quota or a limit of the job's queue is `short_of` a resource. */
void run_note_over_bound(struct run *run, uint32_t job, enum queue_resource short_of,
                         enum ps_cause cause);

/* So much of the job's wait is a hold. Call it before the job's first start. */
void run_note_hold(struct run *run, uint32_t job, enum hold_cause cause, int64_t ms);

void run_count_job(const struct run *run, struct job_count *jobs, uint32_t job);

/* Gives up on a waiting job. `code`, if not NULL, counts it under refusals.CODE. */
void run_reject(struct run *run, uint32_t job, const char *code);

/* ---- Starting and stopping (jobs.c) ------------------------------------------------------ */

/* Starts a waiting job on a booking of the run's cluster, and takes the booking over. */
void run_start(struct run *run, uint32_t job, struct ps_booking *booking);

/* Ends a running job now, as finished. */
void run_finish(struct run *run, uint32_t running_id);

/* Stops a running job, whose booking may be lifted, and queues it again. It loses its work since
 * its last checkpoint. Every other part of its gang goes too, so their running ids become free. */
void run_preempt(struct run *run, uint32_t running_id);

/* As run_preempt, but the job keeps all its work. */
void run_suspend(struct run *run, uint32_t running_id);

struct migration {
    uint32_t running_id;        /* of a job that has no extra part; its bookings are lifted */
    struct ps_booking *booking; /* of its run_gang_to_start */
};

/* Moves jobs, which keep all their work. All stop before any starts, so they may change places. */
void run_migrate(struct run *run, const struct migration *moves, size_t count);

/* Evicts the node's jobs, but for its daemons, as a fault would. Needs run_track_node_jobs. */
void run_drain_jobs(struct run *run, uint32_t node);

/* As run_preempt, but the job starts again at once on `booking`, perhaps under another id. It must
 * have no run_row. */
void run_move(struct run *run, uint32_t running_id, struct ps_booking *booking);

/* From `stopped`: the evicted job is not queued again, and counts as waiting for good. */
void run_abandon(struct run *run, uint32_t job);
