/* A job's starts and stops. */
#include "replay/core/gangs/parts.h"

static uint32_t take_running_id(struct run *run)
{
    uint32_t id = run->free_id;
    if (id != JOB_NONE) {
        run->free_id = run->running[id].job;
        return id;
    }
    if (run->id_count == run->id_capacity)
        run->running =
            grow_array(run->running, &run->id_capacity, run->id_count + 1, sizeof *run->running);
    return (uint32_t)run->id_count++;
}

/* Frees the running id and its booking. */
__attribute__((always_inline)) static inline void stop(struct run *run, struct job_change *change)
{
    struct running_job *running = &run->running[change->running_id];
    ensure(running->booking && !run->announcing);
    change->running = running;
    change->holds = ps_booking_holds(running->booking, &change->hold_count);
    if (run->queue_used)
        run_charge_queues(run, running, -1, run->queue_used);
    if (run->node_jobs)
        nodes_remove_job(run, change);
    run->announcing = true;
    NOTIFY(run, stopped, change);
    run->announcing = false;

    /* A job of no length leaves the cluster as it found it. */
    if (room_is_wanted(run) &&
        (running->start_ms < run->view.now_ms || change->cause != STOP_FINISHED ||
         run_work_left_ms(run, running->job)))
        for (size_t i = 0; i < change->hold_count; i++)
            nodes_mark_freed(run, change->holds[i].node);
    if (run->view.prepared->has_pod_rules &&
        ps_fleet_stop_unblocks(run_fleet(run), &run_job(run, running->job)->request))
        nodes_mark_unblocked(run, change->holds[0].node);
    pace_cancel_end(run, running);
    ps_release(run->cluster, running->booking);
    running->booking = NULL;
    running->job = run->free_id;
    run->free_id = change->running_id;
    run->view.running -= !change->partial;
    run->view.revision++;
    run->wants_schedule = true;
}

void run_finish(struct run *run, uint32_t running_id)
{
    uint32_t job = run->running[running_id].job;
    if (run_row(run, job))
        row_finish(run, run_main_part(run, job));
    else
        stop(run, &(struct job_change){.running_id = running_id, .cause = STOP_FINISHED});
}

__attribute__((always_inline)) static inline void set_running(const struct run *run,
                                                              struct running_job *running,
                                                              uint32_t job,
                                                              struct ps_booking *booking)
{
    const struct run_view *view = &run->view;
    const struct job *spec = run_job(run, job);
    uint64_t gpus = (uint64_t)spec->request.gpus * spec->replicas;
    int64_t arrival_ms = run_arrival_ms(run, job);
    if (job < view->jobs.hold_count && view->settings->waits_for_hardware)
        arrival_ms = MIN(arrival_ms + job_table_held_ms(&view->jobs, job), view->now_ms);
    *running = (struct running_job){.booking = booking,
                                    .arrival_ms = arrival_ms,
                                    .start_ms = view->now_ms,
                                    .end_ms = TIME_ENDLESS,
                                    .job = job,
                                    .queue = spec->queue,
                                    .gpus = gpus < UINT32_MAX ? (uint32_t)gpus : UINT32_MAX,
                                    .ask = spec->request.ask,
                                    .flags = spec->request.flags};
}

uint32_t jobs_begin_running(struct run *run, uint32_t job, struct ps_booking *booking)
{
    uint32_t id = take_running_id(run);
    set_running(run, &run->running[id], job, booking);
    return id;
}

__attribute__((always_inline)) static inline struct job_change
leave_queue(struct run *run, uint32_t job, uint32_t running_id)
{
    struct run_view *view = &run->view;
    uint8_t marks = view->jobs.marks[job];
    ensure(view->waiting && !run->announcing);
    view->jobs.marks[job] = (uint8_t)((marks | MARK_STARTED) & ~MARK_QUEUED);
    view->waiting--;
    view->running++;
    if (job < view->arrivals.in_place_count && view->now_ms == view->arrivals.first_ms &&
        !(marks & MARK_NOFIT))
        view->jobs.marks[job] |= MARK_IN_PLACE;
    return (struct job_change){.running_id = running_id,
                               .first = !(marks & MARK_STARTED),
                               .was_queued = marks & MARK_QUEUED};
}

__attribute__((always_inline)) static inline void
announce(struct run *run, const struct running_job *running, struct job_change *start)
{
    const struct ps_request *request = &run_job(run, running->job)->request;
    start->running = running;
    start->holds = ps_booking_holds(running->booking, &start->hold_count);
    run->view.revision++;
    if (request->extra && ps_fleet_start_unblocks(run_fleet(run), request))
        nodes_mark_unblocked(run, start->holds->node);
    if (run->queue_used)
        run_charge_queues(run, running, 1, run->queue_used);
    if (run->node_jobs && start->running_id != JOB_NONE)
        nodes_add_job(run, start);
    run->announcing = true;
    NOTIFY(run, started, start);
    run->announcing = false;
}

struct job_change jobs_leave_queue(struct run *run, uint32_t job, uint32_t running_id)
{
    return leave_queue(run, job, running_id);
}

void jobs_stop(struct run *run, struct job_change *change)
{
    stop(run, change);
}

void jobs_announce_start(struct run *run, struct job_change *start)
{
    announce(run, &run->running[start->running_id], start);
}

void run_start(struct run *run, uint32_t job, struct ps_booking *booking)
{
    if (run_row(run, job)) {
        (run_is_growing(run, job) ? elastic_grow : gang_start)(run, job, booking);
        return;
    }
    if (!run->keeps_running_jobs) {
        struct running_job unkept;
        set_running(run, &unkept, job, booking);
        struct job_change start = leave_queue(run, job, JOB_NONE);
        announce(run, &unkept, &start);
        ps_keep(run->cluster, booking);
        return;
    }
    uint32_t id = take_running_id(run);
    set_running(run, &run->running[id], job, booking);
    struct job_change start = leave_queue(run, job, id);
    bool has_length = pace_begin(run, id);
    announce(run, &run->running[id], &start);
    if (!has_length)
        run_finish(run, id);
    else if (run->has_paces)
        run_retime(run, id);
}

void jobs_save_work(struct run *run, uint32_t job, int64_t saved_ms)
{
    struct job_table *jobs = &run->view.jobs;
    if (saved_ms) {
        EXTEND_TO(jobs->saved_ms, jobs->saved_count, jobs->saved_capacity, job);
        jobs->saved_ms[job] += saved_ms;
    }
    if (run->suspending) {
        EXTEND_TO(run->limit_used_ms, run->limit_used_count, run->limit_used_capacity, job);
        run->limit_used_ms[job] += saved_ms;
    } else if (job < run->limit_used_count) {
        run->limit_used_ms[job] = 0;
    }
}

/* Leaves the job waiting, but in no queue, and returns its number. */
static uint32_t evict(struct run *run, uint32_t running_id, enum stop_cause cause)
{
    uint32_t job = run->running[running_id].job;
    if (run_row(run, job))
        return gang_evict(run, running_id, cause);
    struct job_change change = {.running_id = running_id, .cause = cause};
    pace_count_eviction(run, &change);
    run->view.waiting++;
    stop(run, &change);
    jobs_save_work(run, job, change.saved_ms);
    return job;
}

static void queue_again(struct run *run, uint32_t job)
{
    if (run->view.jobs.marks[job] & MARK_ABANDONED)
        gang_withdraw(run, job);
    else
        admission_queue(run, job);
}

void run_preempt(struct run *run, uint32_t running_id)
{
    queue_again(run, evict(run, running_id, STOP_PREEMPTED));
}

void run_move(struct run *run, uint32_t running_id, struct ps_booking *booking)
{
    run_start(run, evict(run, running_id, STOP_MOVED), booking);
}

static uint32_t suspend(struct run *run, uint32_t running_id, enum stop_cause cause)
{
    run->suspending = true;
    uint32_t job = evict(run, running_id, cause);
    run->suspending = false;
    return job;
}

void run_suspend(struct run *run, uint32_t running_id)
{
    queue_again(run, suspend(run, running_id, STOP_PREEMPTED));
}

void run_migrate(struct run *run, const struct migration *moves, size_t count)
{
    FREED uint32_t *jobs = allocate(count, sizeof *jobs);
    for (size_t i = 0; i < count; i++)
        jobs[i] = suspend(run, moves[i].running_id, STOP_MOVED);
    for (size_t i = 0; i < count; i++)
        run_start(run, jobs[i], moves[i].booking);
}

void run_abandon(struct run *run, uint32_t job)
{
    ensure(run->announcing);
    run->view.jobs.marks[run_leader(run, job)] |= MARK_ABANDONED;
}

static void leave_node(struct run *run, uint32_t running_id, uint32_t node)
{
    if (!elastic_leave_node(run, running_id, node))
        queue_again(run, evict(run, running_id, STOP_NODE_DOWN));
}

void jobs_evict_from(struct run *run, uint32_t node)
{
    size_t count = 0;
    for (const uint32_t *ids; (ids = run_node_jobs(run, node, &count)) && count;)
        leave_node(run, ids[count - 1], node);
}

/* An eviction fills the job's place in the list with the last one, which has been passed. */
void run_drain_jobs(struct run *run, uint32_t node)
{
    size_t count = 0;
    const uint32_t *ids = run_node_jobs(run, node, &count);
    for (size_t at = count; at-- > 0; ids = run_node_jobs(run, node, &count))
        if (at < count && !(run_job(run, run->running[ids[at]].job)->flags & JOB_DAEMON))
            leave_node(run, ids[at], node);
}
