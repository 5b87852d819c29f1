/* One simulation, as its models, statistics and scheduler see it.
 *
 * A job is known by its place in the order of arrival, so a lower number arrived earlier. A running
 * job also has a running id, which another job may get once it has stopped. */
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

/* What anyone may read. Only the core writes it. */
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

/* ---- Looking ----------------------------------------------------------------------------- */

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

/* ---- Gangs of several rows, and elastic jobs (gangs/) ---------------------------------------
 *
 * Each row of a gang is a job. They have consecutive numbers, and the first, the leader, stands for
 * all in the queue: only it is `queued`, and run_gang, run_book, run_start, run_reject and
 * run_expected_ms of the leader are those of the whole gang. Listeners hear of every row's arrival,
 * refusal, rejection, start and stop. All rows have the same queue, priority and preemptibility.
 *
 * An elastic job waits and starts at its minimum. While it run_is_growing, run_gang, run_book and
 * run_start of the job are those of its next step, which the scheduler may give it when it likes.
 *
 * Each part of a running gang has its own running id and booking: see enum part_role. */

/* In a gang's key: it is a step of the job in the low bits. The trials then keep to that job's make
 * and levels; to choose the nodes, use run_trial_within. */
#define KEY_GROWS (UINT64_C(1) << 31)

/* In the low bits: it is no job in particular, or a replica that has no number yet. */
#define KEY_NO_JOB (KEY_GROWS - 1)

static inline uint32_t job_of_key(uint64_t key)
{
    return (uint32_t)(key & (KEY_GROWS - 1));
}

/* NULL where every job of the run is rigid and alone, and for a job that a model has submitted. */
static inline const struct gang_row *run_row(const struct run *run, uint32_t job)
{
    const struct run_view *view = run_view(run);
    return view->prepared->rows && view->jobs.sources[job] < view->jobs.workload->count
               ? &view->prepared->rows[view->jobs.sources[job]]
               : NULL;
}

static inline uint32_t run_leader(const struct run *run, uint32_t job)
{
    return run_row(run, job) ? job - run_row(run, job)->position : job;
}

static inline bool run_is_elastic(const struct run *run, uint32_t job)
{
    return run_row(run, job) && run_row(run, job)->least;
}

static inline bool run_is_growing(const struct run *run, uint32_t job)
{
    return run_view(run)->jobs.marks[job] & MARK_GROWING;
}

/* The rows from the leader on that have not ended; 1 for any other job. */
uint32_t run_row_count(const struct run *run, uint32_t job);

/* A leader's has the other rows in its layout, so a booking of it has their members too, row by
 * row. That of another row is the row alone. */
struct ps_gang run_gang_to_start(const struct run *run, uint32_t job);
struct ps_gang run_gang_to_grow(const struct run *run, uint32_t job);

/* What the job waits for. */
static inline struct ps_gang run_gang(const struct run *run, uint32_t job)
{
    if (run_view(run)->prepared->rows)
        return run_is_growing(run, job) ? run_gang_to_grow(run, job) : run_gang_to_start(run, job);
    struct ps_gang gang = prepared_gang(run_view(run)->prepared, run_job(run, job));
    gang.key |= job;
    return gang;
}

/* The members that one running id holds, with no layout. */
struct ps_gang run_part_gang(const struct run *run, const struct running_job *running);

/* What its job's numbering adds to the `member` of the part's holds. */
uint32_t run_first_member(const struct run *run, uint32_t running_id);

/* The running ids of the job's whole gang, less one that is stopping; none if it has no run_row.
 * The pointer holds until the next start or stop. */
const uint32_t *run_parts(const struct run *run, uint32_t job, size_t *count);

/* A copy of the holds of all those parts, or with a `row` of that job's alone. Each member has a
 * number of its own, and a row's are in their order. The caller frees it. */
struct ps_hold *run_gang_holds(const struct run *run, uint32_t job, uint32_t row, size_t *count);

/* Of a job with a run_row: how many of its members run, and if some do, its main part. */
uint32_t run_members(const struct run *run, uint32_t job);
uint32_t run_main_part(const struct run *run, uint32_t job);

/* Stops this part alone, whose booking may be lifted, if its job keeps its minimum without it. An
 * extra part then takes the role of one that was needed. Says whether it did. */
bool run_shrink(struct run *run, uint32_t running_id);

/* For a move, of parts that are lifted. `places` is by running id, and NULL for a part that has
 * none. An extra part is booked beside its job's main part, or that one's place. Any other part
 * stands for all of its gang but the extra parts, which get places together or not at all. */
bool run_book_elsewhere(struct run *run, uint32_t running_id, struct ps_booking **places);

/* run_move onto those places, which it clears. An extra part moves alone. Any other takes its gang
 * along, which first shrinks by the extra parts that have no place. */
void run_move_parts(struct run *run, uint32_t running_id, struct ps_booking **places);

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

/* ---- Work (pace/) ------------------------------------------------------------------------ */

/* How long a scheduler would expect the job to run if it started now: by --estimates, which is
 * by default its time limit, else the work that it has left; or TIME_ENDLESS. Any set-up is
 * included. Under --speeds either is stretched, as little as on any device, or by `stretch`. */
int64_t run_expected_ms(const struct run *run, uint32_t job);
int64_t run_expected_at_ms(const struct run *run, uint32_t job, double stretch);

/* For a scheduler that by default plans by time limits alone: is run_expected_ms of use to it? */
bool run_has_estimate(const struct run *run, uint32_t job);

/* What is left of that estimate at full size, without set-up. It is the same just before and after
 * run_suspend, wherever the job runs. `running_id` is its main part, or JOB_NONE if it waits. */
int64_t run_expected_left_ms(const struct run *run, uint32_t leader, uint32_t running_id);

/* The job as a plug-in sees it, with so long expected to be left. */
struct ps_job run_describe(const struct run *run, uint32_t job, int64_t expected_ms);

/* Run time over work, by --speeds: anywhere, and on this booking with no neighbour. */
struct stretches run_stretches(const struct run *run, uint32_t job);
double run_stretch_on(const struct run *run, uint32_t job, const struct ps_booking *booking);

uint32_t run_span(const struct run *run,
                  uint32_t running_id); /* of its gang; only under --speeds */

int64_t run_work_left_ms(const struct run *run, uint32_t job); /* after its last checkpoint */
/* The duration that the workload gives a job that has just finished. */
int64_t run_duration_ms(const struct run *run, const struct running_job *running);
/* How long a job that is ending would have run with no neighbour, at the sizes that it had. */
int64_t run_alone_ms(const struct run *run, uint32_t running_id);
int64_t run_setup_ms(const struct run *run, uint32_t running_id);

/* Asks the listeners for the job's stretch again, and moves its end to match. */
void run_retime(struct run *run, uint32_t running_id);

/* ---- Nodes (nodes.c) --------------------------------------------------------------------- */

/* Each model keeps its own state for a node, at first NODE_UP, and the node is in the worst of
 * them. Going down evicts its jobs. The first call is for a state that the run begins in. */
void run_begin_node(struct run *run, uint32_t node, enum node_state state);
void run_change_node(struct run *run, uint32_t node, enum node_state from, enum node_state to);
enum node_state run_node_state(const struct run *run, uint32_t node);

/* A node that is absent is down, and is no part of the capacity either. It is absent while any
 * model says so. Before the first job, this sets the state that the run begins in. */
void run_set_absent(struct run *run, uint32_t node, bool absent);
bool run_node_is_absent(const struct run *run, uint32_t node);
enum node_state run_node_state_if_present(const struct run *run, uint32_t node);

/* The table is borrowed. Without a supplier, the next two are false. */
void run_set_supplier(struct run *run, const struct supplier *supplier, void *state);
bool run_supply_job(struct run *run, uint32_t job);
bool run_supply_line(struct run *run, const struct waiting_line *line);

/* A model that takes nodes down or calls run_node_jobs must first call this as it begins. */
void run_track_node_jobs(struct run *run);

/* The running ids of the jobs with a member on the node. A job that is stopping is not listed. */
const uint32_t *run_node_jobs(const struct run *run, uint32_t node, size_t *count);

/* The nodes that a job has left, or that have opened, since the last `schedule`. Changes while
 * no job waited are left out. */
const uint32_t *run_freed_nodes(const struct run *run, uint32_t *count);

/* Lists the node there, as room on it may now be had by eviction. */
void run_revisit_node(struct run *run, uint32_t node);

/* May a rule between pods have let the member onto other nodes than those? Some node is then
 * listed. */
bool run_is_unblocked(const struct run *run, const struct ps_request *member);

/* ---- Limits of queues (limits.c) --------------------------------------------------------- */

/* The job's leaf of run_inputs()->queues. QUEUE_ROOT without a tree, and for a job in place whose
 * queue is not a leaf; any other such job is rejected before it is queued. */
uint32_t run_leaf(const struct run *run, uint32_t job);

/* What the gang costs its queue, with all its rows: its demand, rounded as the scheduler's rules
 * say. */
struct quantities run_charge(const struct run *run, const struct ps_gang *gang);

/* What a running job costs, which is less where KAI has put a memory request on a larger card. */
struct quantities run_held_charge(const struct run *run, const struct running_job *running);

/* Adds `sign` times that to `used`, for each of the job's queues. */
void run_charge_queues(const struct run *run, const struct running_job *running, int sign,
                       struct quantities *used);

/* What the queues would be charged for all that the open nodes have. */
struct quantities run_open_charge(struct run *run);

/* The charges of the jobs running in this queue of the tree and below it. */
struct quantities run_queue_used(const struct run *run, uint32_t queue);

/* The largest charge that keeps the queue and its ancestors within their limits. It is
 * AMOUNT_UNLIMITED where none has one, for QUEUE_ROOT, and without a tree. */
struct quantities run_headroom(const struct run *run, uint32_t queue);

static inline bool run_within_limits(const struct run *run, uint32_t queue,
                                     struct quantities charge)
{
    return quantities_fit(charge, run_headroom(run, queue));
}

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
