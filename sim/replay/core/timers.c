/* Timers: events that call a function of a model or a scheduler. */
#include "replay/core/state.h"

event_id run_set_timer(struct run *run, int64_t time_ms, struct timer timer)
{
    ensure(run->view.arrivals.timed && time_ms >= run->view.now_ms);
    ensure(timer.kind == EVENT_INITIAL_STATE || timer.kind == EVENT_NODE ||
           timer.kind == EVENT_TIMER);
    uint32_t entry = run->free_timer;
    if (entry == JOB_NONE) {
        entry = (uint32_t)run->timer_count;
        APPEND(run->timers, run->timer_count, run->timer_capacity, (struct set_timer){0});
    } else {
        run->free_timer = run->timers[entry].timer.value;
    }
    run->timers[entry] = (struct set_timer){timer, push_event(run, time_ms, timer.kind, entry)};
    run->view.timers[timer.holds]++;
    if (timer.holds == HOLDS_ALWAYS && time_ms > run->view.latest_ms)
        run->view.latest_ms = time_ms;
    return run->timers[entry].event;
}

static struct timer take_timer(struct run *run, uint32_t entry)
{
    struct timer timer = run->timers[entry].timer;
    run->timers[entry] = (struct set_timer){.timer.value = run->free_timer};
    run->free_timer = entry;
    run->view.timers[timer.holds]--;
    return timer;
}

void run_cancel_timer(struct run *run, event_id timer)
{
    if (!timer || run->timers[event_subject(timer)].event != timer)
        return;
    events_cancel(&run->events, timer);
    take_timer(run, event_subject(timer));
}

void timers_fire(struct run *run, event_id event)
{
    ensure(run->timers[event_subject(event)].event == event);
    struct timer timer = take_timer(run, event_subject(event));
    timer.fire(timer.state, timer.value);
}

void run_ask_for_schedule(struct run *run)
{
    run->wants_schedule = true;
}

static void wake(void *state, uint32_t unused UNUSED)
{
    struct run *run = state;
    run->wake = 0;
    run->wants_schedule = true;
}

void run_wake_at(struct run *run, int64_t time_ms)
{
    if (time_ms <= run->view.now_ms || time_ms >= (run->wake ? run->wake_ms : TIME_ENDLESS))
        return;
    run_cancel_timer(run, run->wake);
    run->wake_ms = time_ms;
    run->wake = run_set_timer(run, time_ms,
                              (struct timer){wake, run, 0, EVENT_TIMER, HOLDS_WHILE_JOBS_WAIT});
}
