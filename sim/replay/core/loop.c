/* The two modes: a replay goes from instant to instant, and a fill from job to job. */
#include "base/prefetch.h"
#include "replay/core/run.h"

enum {
    STEPS_PER_PROGRESS = 1 << 14,
    ARRIVALS_AHEAD = 8,
    SLOTS_AHEAD = 9,
    BOOKINGS_AHEAD = 6,
    NODES_AHEAD = 3,
    BOOKING_BYTES = 112,
    MIN_TO_FORESEE = 2048
};

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline void look_ahead(struct run *run)
{
    uint32_t left = run->arrivals.count - run->arrived;
    run->next_arrival_ms =
        left ? arrivals_time(&run->arrivals, job_at(run, run->arrived)) : TIME_ENDLESS;
    if (left > ARRIVALS_AHEAD)
        prefetch(job_at(run, run->arrived + ARRIVALS_AHEAD), sizeof(struct job));
}

/* The running id of a job that ends first, if that is by `limit_ms`; else JOB_NONE. An eviction or
 * a change of speed leaves a stale entry behind, and those are dropped here. */
static inline uint32_t first_departure(struct run *run, int64_t limit_ms)
{
    uint64_t origin = (uint64_t)run->arrivals.first_ms, limit = (uint64_t)limit_ms - origin;
    while (run->ending) {
        uint64_t time = departures_earliest(&run->departures);
        if (time > limit)
            break;
        uint32_t id = departures_first(&run->departures);
        const struct slot *running_id = &run->slots[id];
        if (running_id->running.booking && (uint64_t)running_id->end_ms - origin == time)
            return id;
        departures_drop(&run->departures);
    }
    return JOB_NONE;
}

/* A departure reads its running id, then its booking, then its node. Each is asked for a few
 * departures ahead of the next, so that none has to be waited for. */
static void foresee_departures(struct run *run)
{
    const uint32_t *coming = departures_coming(&run->departures, SLOTS_AHEAD);
    if (coming)
        prefetch(&run->slots[*coming], sizeof *run->slots);
    coming = departures_coming(&run->departures, BOOKINGS_AHEAD);
    if (coming && run->slots[*coming].running.booking)
        prefetch(run->slots[*coming].running.booking, BOOKING_BYTES);
    coming = departures_coming(&run->departures, NODES_AHEAD);
    const struct ps_booking *booking = coming ? run->slots[*coming].running.booking : NULL;
    size_t holds = 0;
    const struct ps_hold *hold = booking ? ps_booking_holds(booking, &holds) : NULL;
    if (hold && holds_device(hold)) {
        prefetch(&run->usage.tenants[prepared_device(run->prepared, hold)], 1);
        ps_prefetch(run->cluster, booking);
    }
}

static void admit_next(struct run *run)
{
    if (run_admit_next(run))
        run->discipline->enqueue(run->queue, run->arrived - 1);
    look_ahead(run);
}

/* `running_id` is the first departure that is due, or JOB_NONE. */
static void play_instant(struct run *run, uint32_t running_id)
{
    for (; running_id != JOB_NONE; running_id = first_departure(run, run->now_ms)) {
        run->departures.foresees = run->running >= MIN_TO_FORESEE;
        if (run->departures.foresees)
            foresee_departures(run);
        departures_drop(&run->departures);
        run_finish(run, running_id);
    }
    if (run->outages.nodes)
        outages_apply(run);
    while (!run->halted && run->next_arrival_ms <= run->now_ms)
        admit_next(run);
    if (run->wake_ms <= run->now_ms)
        run->wake_ms = TIME_ENDLESS;
    if (run->waiting && !run->halted)
        run->discipline->schedule(run->queue);
    while (run->freed_count)
        run->is_freed[run->freed[--run->freed_count]] = false;
}

/* Also gives the first departure at that instant. */
static int64_t next_instant_ms(struct run *run, uint32_t *running_id)
{
    int64_t next_ms = run->next_arrival_ms;
    if (run->waiting)
        next_ms = earlier(next_ms, run->wake_ms);
    if (run->outages.nodes)
        next_ms = earlier(next_ms, outages_next_ms(run, run->ending || next_ms != TIME_ENDLESS));
    *running_id = first_departure(run, next_ms);
    return *running_id == JOB_NONE ? next_ms : run->slots[*running_id].end_ms;
}

void run_replay(struct run *run)
{

    run->queue = run->discipline->create(run);
    look_ahead(run);
    /* Jobs in place are there before anything happens, a fault at the first instant included. */
    while (!run->halted && run->arrived < run->arrivals.in_place_count)
        admit_next(run);
    uint32_t running_id = JOB_NONE;
    for (uint64_t step = 1;; step++) {
        play_instant(run, running_id);
        if (step % STEPS_PER_PROGRESS == 0)
            run_report_progress(run);
        int64_t next_ms = run->halted ? TIME_ENDLESS : next_instant_ms(run, &running_id);
        if (next_ms == TIME_ENDLESS)
            return;
        timeline_advance(run, next_ms);
        run->now_ms = next_ms;
        run->elapsed_ms = (double)(next_ms - run->arrivals.first_ms);
    }
}

void run_fill(struct run *run)
{
    while (!run->halted && run->arrived < run->arrivals.count) {
        uint32_t job = run->arrived;
        if (run->arrivals.count - job > ARRIVALS_AHEAD) {
            uint32_t index = arrivals_index(&run->arrivals, job + ARRIVALS_AHEAD);
            prefetch(&run->jobs[index], sizeof *run->jobs);
            prefetch(&run->prepared->demand[index], 1);
        }
        if (run_admit_next(run) && run_try(run, job) == ATTEMPT_WAITS)
            run_reject(run, job, NULL);
        run->timeline.demand += (double)run->prepared->demand[arrivals_index(&run->arrivals, job)];
        if (run->timeline.demand >= run->timeline.next_demand)
            timeline_pass_level(run);
        if (run->arrived % STEPS_PER_PROGRESS == 0)
            run_report_progress(run);
    }
}
