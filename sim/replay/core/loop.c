/* The two modes: a replay goes from instant to instant, and a fill from job to job. */
#include "replay/core/loop.h"

#include "base/prefetch.h"
#include "replay/core/gangs/parts.h"

enum {
    ARRIVALS_AHEAD = 8,
    ENDS_IN_BATCH = 8,
    BOOKING_BYTES = 128,
    MIN_TO_FORESEE = 2048 /* running jobs; fewer stay in the cache */
};

static inline uint32_t enter_row(struct run *run)
{
    const struct arrivals *arrivals = &run->view.arrivals;
    uint32_t next = run->view.arrived++;
    if (arrivals->count - next > ARRIVALS_AHEAD)
        prefetch(&run->view.jobs.workload->jobs[arrivals_index(arrivals, next + ARRIVALS_AHEAD)],
                 sizeof(struct job));
    return admission_enter(run, arrivals_index(arrivals, next), 0);
}

/* With the other rows of its gang, which come next in the order. */
static inline uint32_t enter_next(struct run *run)
{
    uint32_t job = enter_row(run);
    if (run->view.prepared->rows) {
        for (uint32_t row = 1; row < run_row(run, job)->row_count; row++)
            enter_row(run);
        gang_admit(run, job);
    }
    return job;
}

static inline int64_t next_arrival_ms(const struct run *run)
{
    const struct run_view *view = &run->view;
    if (view->arrived == view->arrivals.count)
        return TIME_ENDLESS;
    uint32_t index = arrivals_index(&view->arrivals, view->arrived);
    const struct job *job = &view->jobs.workload->jobs[index];
    if (view->prepared->rows)
        return arrivals_time(
            &view->arrivals,
            &(struct job){.arrival_ms = view->prepared->rows[index].ready_ms, .flags = job->flags});
    return arrivals_time(&view->arrivals, job);
}

/* One event stands for all the workload's arrivals at an instant, and pushes the next. */
static void admit_arrivals(struct run *run, uint32_t until)
{
    int64_t next_ms = next_arrival_ms(run);
    while (!run->view.halted && next_ms <= run->view.now_ms && run->view.arrived < until) {
        uint32_t job = enter_next(run);
        if (admission_admit(run, job))
            admission_queue(run, job);
        next_ms = next_arrival_ms(run);
    }
    if (next_ms != TIME_ENDLESS)
        push_event(run, next_ms, EVENT_ARRIVAL, 0);
}

static inline const struct ps_booking *coming_booking(const struct run *run, uint32_t ahead)
{
    event_id coming = events_coming_end(&run->events, ahead);
    return coming ? run->running[event_subject(coming)].booking : NULL;
}

/* An end reads its running job, then its booking, then its node. Each is prefetched a batch of ends
 * ahead of the next. A prefetch holds the processor up until its page is found, and those of a
 * batch look for theirs at the same time. */
static void prefetch_ends(struct run *run)
{
    for (uint32_t i = 0; i < ENDS_IN_BATCH; i++) {
        event_id coming = events_coming_end(&run->events, 2 * ENDS_IN_BATCH + i);
        if (coming)
            prefetch(&run->running[event_subject(coming)], sizeof *run->running);
        const struct ps_booking *booking = coming_booking(run, ENDS_IN_BATCH + i);
        if (booking)
            prefetch(booking, BOOKING_BYTES);
    }
    for (uint32_t i = 0; i < ENDS_IN_BATCH; i++) {
        const struct ps_booking *booking = coming_booking(run, i);
        if (booking) {
            const struct ps_hold *hold = ps_booking_holds(booking, &(size_t){0});
            ps_prefetch(run->cluster, booking);
            prefetch(&run->nodes[hold->node], 1);
            NOTIFY(run, prefetch, hold);
        }
    }
}

static inline void play_event(struct run *run, event_id event)
{
    switch (event_kind_of(event)) {
    case EVENT_IN_PLACE:
        admit_arrivals(run, run->view.arrivals.in_place_count);
        break;
    case EVENT_ARRIVAL:
        admit_arrivals(run, run->view.arrivals.count);
        break;
    case EVENT_END:
        ensure(run->running[event_subject(event)].end_event == event);
        run->running[event_subject(event)].end_event = 0;
        if (run->view.running >= MIN_TO_FORESEE && ++run->ends_played % ENDS_IN_BATCH == 0)
            prefetch_ends(run);
        run_finish(run, event_subject(event));
        break;
    default:
        timers_fire(run, event);
    }
}

static void schedule(struct run *run)
{
    if (run->wants_schedule && room_is_wanted(run) && !run->view.halted)
        EACH_LISTENER(run, schedule) each->to->schedule(each->state);
    run->wants_schedule = run->unblocked = false;
    while (run->freed_count)
        run->nodes[run->freed[--run->freed_count]].is_freed = false;
}

bool run_is_busy(const struct run *run)
{
    const struct run_view *view = &run->view;
    return view->arrived < view->arrivals.count || run->ending || view->timers[HOLDS_ALWAYS] ||
           (room_is_wanted(run) && run->wake);
}

static inline bool replay_instant(struct run *run)
{
    struct run_view *view = &run->view;
    if (!run_is_busy(run) && !(view->waiting && view->timers[HOLDS_WHILE_JOBS_WAIT]))
        return false;
    event_id event = events_take(&run->events);
    int64_t time_ms = view->arrivals.first_ms + (int64_t)run->events.now;
    if (time_ms > view->now_ms) {
        NOTIFY(run, advancing, time_ms);
        view->now_ms = time_ms;
        view->elapsed_ms = (double)run->events.now;
    }
    do
        play_event(run, event);
    while (!view->halted && run->events.due.count && (event = events_take_due(&run->events)));
    schedule(run);
    if (run->supplier)
        run->supplier->settle(run->supplier_state);
    return true;
}

static inline bool fill_job(struct run *run)
{
    if (run->view.arrived == run->view.arrivals.count)
        return false;
    uint32_t job = enter_next(run);
    if (admission_admit(run, job) && run_try(run, job) == ATTEMPT_WAITS &&
        (!run_supply_job(run, job) || run_try(run, job) == ATTEMPT_WAITS))
        run_reject(run, job, NULL);
    if (run->view.growing)
        elastic_grow_at_once(run, job);
    for (; job < run->view.jobs.count; job++)
        NOTIFY(run, filled, job);
    return true;
}

void run_begin(struct run *run, bool tries_every_arrival)
{
    run->tries_every_arrival = tries_every_arrival;
    run->screens_all = !tries_every_arrival || run->queue_used || run->view.prepared->has_refusals;
    if (run->view.arrivals.timed)
        push_event(run, run->view.now_ms, EVENT_IN_PLACE, 0);
    else if (run->unused_in_fill.length)
        notices_add(&run->result->notices, "UnusedInFill",
                    "a fill has no clock, so it leaves out %s; use --mode replay",
                    run->unused_in_fill.text);
}

bool run_step(struct run *run)
{
    if (run->view.halted)
        return false;
    if (run->thorough)
        run_verify(run, false);
    return run->view.arrivals.timed ? replay_instant(run) : fill_job(run);
}

bool run_end(struct run *run)
{
    if (!run->failed && ps_policy_failure(run->cluster))
        (void)admission_placed(run, PS_ILLEGAL_CHOICE);
    if (run->failed)
        return false;
    if (run->thorough)
        run_verify(run, true);
    for (uint32_t next = run->view.arrived; next < run->view.arrivals.count; next++)
        admission_enter(run, arrivals_index(&run->view.arrivals, next), 0);
    return true;
}
