/* A job's starts and stops. */
#include "replay/core/run.h"

/* A job that faults stop this often between two checkpoints would keep the run going for ever. */
enum { MAX_FRUITLESS_FAULTS = 1000 };

/* Some 70 million years: sums of a few such times stay far from overflow. */
#define LATEST_END_MS (INT64_C(1) << 61)

static uint32_t take_slot(struct run *run)
{
    uint32_t running_id = run->free_slot;
    if (running_id != JOB_NONE) {
        run->free_slot = run->slots[running_id].running.job;
        return running_id;
    }
    if (run->id_count == run->id_capacity)
        run->slots =
            grow_array(run->slots, &run->id_capacity, run->id_count + 1, sizeof *run->slots);
    return (uint32_t)run->id_count++;
}

static void move_in(struct run *run, uint32_t running_id, const struct ps_hold *holds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct node_jobs *here = &run->node_jobs[holds[i].node];
        if (!here->count || here->slots[here->count - 1] != running_id)
            APPEND(here->slots, here->count, here->capacity, running_id);
    }
}

static void move_out(struct run *run, uint32_t running_id, const struct ps_hold *holds,
                     size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct node_jobs *here = &run->node_jobs[holds[i].node];
        for (size_t at = here->count; at-- > 0;) {
            if (here->slots[at] == running_id) {
                here->slots[at] = here->slots[--here->count];
                break;
            }
        }
    }
}

int64_t run_setup_ms(const struct run *run, const struct ps_booking *booking)
{
    if (!run->settings->mig_setup_ms || !run->arrivals.timed)
        return 0;
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(booking, &count);
    for (size_t i = 0; i < count; i++)
        if (holds_device(&holds[i]) &&
            ps_fleet_kind(run->prepared->fleet, holds[i].kind)->strategy == PS_MIG)
            return run->settings->mig_setup_ms;
    return 0;
}

void run_set_end(struct run *run, uint32_t running_id, int64_t end_ms)
{
    if (end_ms > LATEST_END_MS) {
        run->halted = run->failed = true;
        (void)fail(run->err, "the run would last for millions of years; check the units of the "
                             "workload's durations");
        return;
    }
    run->slots[running_id].end_ms = end_ms;
    run->latest_ms = end_ms > run->latest_ms ? end_ms : run->latest_ms;
    departures_push(&run->departures, (uint64_t)(end_ms - run->arrivals.first_ms), running_id);
}

/* Frees the running id and its booking. */
static void stop(struct run *run, uint32_t id, bool finished)
{
    struct slot *running_id = &run->slots[id];
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(running_id->running.booking, &count);
    if (run->queue_used)
        limits_charge(run, id, -1);
    if (run->discipline->stopped)
        run->discipline->stopped(run->queue, id);
    usage_stop(run, running_id, holds, count);
    if (run->settings->keep & (KEEP_OUTCOMES | KEEP_PLACEMENTS))
        record_stop(run, running_id, finished);
    if (run->node_jobs)
        move_out(run, id, holds, count);
    if (run->slowdown.demand)
        slowdown_stop(run, id);
    /* A job of no length leaves the cluster as it found it. */
    if (run->waiting && (!finished || running_id->running.start_ms < run->now_ms))
        for (size_t i = 0; i < count; i++)
            run_mark_freed(run, holds[i].node);
    ps_release(run->cluster, running_id->running.booking);

    run->running--;
    run->ending -= running_id->end_ms != TIME_ENDLESS;
    run->changes++;
    running_id->running = (struct running){.job = run->free_slot};
    run->free_slot = id;
}

void run_finish(struct run *run, uint32_t running_id)
{
    run->tally.finished++;
    run->tally.turnaround_ms += (double)(run->now_ms - run->slots[running_id].arrival_ms);
    if (run->slowdown.demand)
        slowdown_finish(run, running_id);
    stop(run, running_id, true);
}

/* In a fill nothing leaves, so a job needs no running id unless something looks back at it. */
static void start_for_good(struct run *run, uint32_t job, struct ps_booking *booking)
{
    const struct job *spec = job_at(run, job);
    struct slot running_id = {.running = {.booking = booking, .job = job},
                              .bucket = bucket_of(spec),
                              .sm_sharing = spec->request.flags & PS_SM_SHARING};
    run->waiting--;
    run->running++;
    run->changes++;
    run->marks[job] |= MARK_STARTED;
    tally_start(&run->tally, running_id.bucket, true, 0);
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(booking, &count);
    usage_start(run, &running_id, holds, count, true);
    ps_keep(run->cluster, booking);
}

__attribute__((noinline)) static void start_in_slot(struct run *run, uint32_t job,
                                                    struct ps_booking *booking)
{
    const struct job *spec = job_at(run, job);
    int64_t now_ms = run->now_ms, work_ms = work_left_ms(run, job);
    int64_t setup_ms = run->settings->mig_setup_ms ? run_setup_ms(run, booking) : 0;
    int64_t expected_ms = run->prepared->has_time_limits || run->settings->mig_setup_ms
                              ? run_expected_ms(run, job)
                              : work_ms;
    uint32_t id = take_slot(run);
    struct slot *running_id = &run->slots[id];
    *running_id = (struct slot){.running = {.booking = booking,
                                            .start_ms = now_ms,
                                            .expected_end_ms = expected_ms == TIME_ENDLESS
                                                                   ? expected_ms
                                                                   : now_ms + expected_ms,
                                            .job = job},
                                .end_ms = TIME_ENDLESS,
                                .arrival_ms = arrivals_time(&run->arrivals, spec),
                                .bucket = bucket_of(spec),
                                .sm_sharing = spec->request.flags & PS_SM_SHARING};
    bool no_length = work_ms == 0 && setup_ms == 0;
    if (work_ms != TIME_ENDLESS && !no_length)
        run_set_end(run, id, now_ms + setup_ms + work_ms);
    run->ending += running_id->end_ms != TIME_ENDLESS;
    run->waiting--;
    run->running++;
    run->changes++;

    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(booking, &count);
    bool first = !(run->marks[job] & MARK_STARTED);
    run->marks[job] |= MARK_STARTED;
    tally_start(&run->tally, running_id->bucket, first, now_ms - running_id->arrival_ms);
    usage_start(run, running_id, holds, count, first);
    if (run->settings->keep & (KEEP_OUTCOMES | KEEP_PLACEMENTS))
        record_start(run, running_id);
    if (run->queue_used)
        limits_charge(run, id, 1);
    if (run->node_jobs)
        move_in(run, id, holds, count);
    if (run->slowdown.demand)
        slowdown_start(run, id, setup_ms);
    if (run->discipline && run->discipline->started)
        run->discipline->started(run->queue, id);
    if (no_length)
        run_finish(run, id);
}

void run_start(struct run *run, uint32_t job, struct ps_booking *booking)
{
    if (run->needs_slots)
        start_in_slot(run, job, booking);
    else
        start_for_good(run, job, booking);
}

/* The work done since it last started. */
static int64_t done_ms(const struct run *run, uint32_t running_id)
{
    const struct running *running = &run->slots[running_id].running;
    if (run->slowdown.demand)
        return slowdown_done_ms(run, running_id);
    int64_t worked_ms = run->now_ms - running->start_ms - run_setup_ms(run, running->booking);
    return worked_ms > 0 ? worked_ms : 0;
}

int64_t run_unsaved_ms(const struct run *run, uint32_t running_id)
{
    const struct job *job = job_at(run, run->slots[running_id].running.job);
    int64_t every_ms = job_detail(run->prepared->inputs.workload, job)->checkpoint_ms;
    every_ms = every_ms ? every_ms : run->settings->checkpoint_ms;
    return every_ms ? done_ms(run, running_id) % every_ms : done_ms(run, running_id);
}

/* Leaves the job waiting, but in no queue. */
static void evict(struct run *run, uint32_t id, enum eviction why)
{
    const struct slot *running_id = &run->slots[id];
    uint32_t job = running_id->running.job;
    int64_t unsaved_ms = run_unsaved_ms(run, id), saved_ms = done_ms(run, id) - unsaved_ms;
    if (!run->setbacks)
        run->setbacks = allocate(run->arrivals.count, sizeof *run->setbacks);
    struct job_progress *setback = &run->setbacks[job];
    setback->saved_ms += saved_ms;
    setback->fruitless_faults =
        saved_ms ? 0 : setback->fruitless_faults + (why == EVICTED_BY_FAULT);

    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(running_id->running.booking, &count);
    for (size_t i = 0; i < count; i++)
        run->tally.lost_ms += (double)holds[i].allocated * (double)unsaved_ms;
    struct job_bucket *bucket = &run->tally.buckets[running_id->bucket];
    bucket->started--;
    if (why == EVICTED_BY_PREEMPTION && !(run->marks[job] & MARK_PREEMPTED)) {
        run->marks[job] |= MARK_PREEMPTED;
        bucket->preempted++;
    }
    run->tally.evictions[why]++;
    run->waiting++;
    stop(run, id, false);
}

void run_preempt(struct run *run, uint32_t running_id)
{
    uint32_t job = run->slots[running_id].running.job;
    evict(run, running_id, EVICTED_BY_PREEMPTION);
    run->discipline->enqueue(run->queue, job);
}

void run_move(struct run *run, uint32_t running_id, struct ps_booking *booking)
{
    uint32_t job = run->slots[running_id].running.job;
    evict(run, running_id, EVICTED_BY_MOVE);
    run_start(run, job, booking);
}

void run_evict_node(struct run *run, uint32_t node)
{
    const struct node_jobs *here = &run->node_jobs[node];
    while (here->count) {
        uint32_t running_id = here->slots[here->count - 1],
                 job = run->slots[running_id].running.job;
        bool has_end = run->slots[running_id].end_ms != TIME_ENDLESS;
        evict(run, running_id, EVICTED_BY_FAULT);
        if (has_end && run->settings->mean_up_ms &&
            run->setbacks[job].fruitless_faults >= MAX_FRUITLESS_FAULTS) {
            run->waiting--;
            run->tally.abandoned++;
        } else {
            run->discipline->enqueue(run->queue, job);
        }
    }
}
