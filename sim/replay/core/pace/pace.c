/* How much work a job has done and when it will end, under set-up delays and changes of speed. */
#include "replay/core/gangs/parts.h"
#include "replay/speed/job_speeds.h"

/* Some 70 million years: sums of a few such times stay far from overflow. */
#define LATEST_END_MS (INT64_C(1) << 61)

int64_t run_work_left_ms(const struct run *run, uint32_t job)
{
    const struct job_table *jobs = &run->view.jobs;
    int64_t duration_ms = job_table_at(jobs, job)->duration_ms;
    if (!run->view.arrivals.timed || duration_ms == TIME_ENDLESS)
        return TIME_ENDLESS;
    return job < jobs->saved_count ? duration_ms - jobs->saved_ms[job] : duration_ms;
}

/* Most jobs do all their work in their last run and at its pace, which spares a cache miss. */
int64_t run_duration_ms(const struct run *run, const struct running_job *running)
{
    if (run->has_paces || running->job < run->view.jobs.saved_count || run->view.prepared->rows)
        return run_job(run, running->job)->duration_ms;
    return run->view.now_ms - running->start_ms;
}

int64_t run_setup_ms(const struct run *run, uint32_t running_id)
{
    return run->has_paces ? run->paces[running_id].setup_ms : 0;
}

void pace_cancel_end(struct run *run, struct running_job *running)
{
    if (running->end_event)
        events_cancel(&run->events, running->end_event);
    run->ending -= running->end_ms != TIME_ENDLESS;
    running->end_event = 0;
}

static void set_end(struct run *run, uint32_t running_id, int64_t end_ms)
{
    struct running_job *running = &run->running[running_id];
    if (end_ms > LATEST_END_MS) {
        (void)fail(run_fail(run), "the run would last for millions of years; check the units of "
                                  "the workload's durations");
        return;
    }
    pace_cancel_end(run, running);
    run->ending++;
    running->end_ms = end_ms;
    running->end_event = push_event(run, end_ms, EVENT_END, running_id);
    run->view.latest_ms = MAX(run->view.latest_ms, end_ms);
}

bool pace_begin(struct run *run, uint32_t running_id)
{
    struct running_job *running = &run->running[running_id];
    int64_t now_ms = run->view.now_ms, work_ms = run_work_left_ms(run, running->job);
    double stretch = run->has_paces ? run_stretch_on(run, running->job, running->booking) : 1;
    int64_t expected_ms =
        run->has_paces || run->view.prepared->has_time_limits || run_settings(run)->estimates.source
            ? run_expected_at_ms(run, running->job, stretch)
            : work_ms;
    running->expected_end_ms = expected_ms == TIME_ENDLESS ? TIME_ENDLESS : now_ms + expected_ms;
    int64_t setup_ms = 0;
    if (run->has_paces) {
        setup_ms = estimate_setup_ms(run, running->job, running->booking);
        run->paces = grow_array(run->paces, &run->pace_capacity, run->id_count, sizeof *run->paces);
        run->paces[running_id] = (struct pace){.setup_ms = setup_ms,
                                               .since_ms = now_ms + setup_ms,
                                               .stretch = stretch,
                                               .stretch_alone = stretch};
        work_ms = stretched_ms(work_ms, stretch);
    }
    if (work_ms != TIME_ENDLESS && setup_ms + work_ms > 0)
        set_end(run, running_id, now_ms + setup_ms + work_ms);
    return work_ms || setup_ms;
}

static double done_by(const struct pace *pace, int64_t time_ms)
{
    return pace->done_ms + fmax((double)(time_ms - pace->since_ms), 0) / pace->stretch;
}

static int64_t checkpoint_interval_ms(const struct run *run, uint32_t running_id)
{
    const struct job *job = run_job(run, run->running[running_id].job);
    const struct gang_row *row = run_row(run, run->running[running_id].job);
    int64_t every_ms =
        row ? row->checkpoint_ms : job_detail(run->view.jobs.workload, job)->checkpoint_ms;
    return every_ms ? every_ms : run->view.settings->checkpoint_ms;
}

/* Under --speeds a job saves by the clock, from when it began to work. Before its first checkpoint
 * this is that moment. */
static int64_t last_checkpoint_ms(const struct run *run, uint32_t running_id)
{
    int64_t began_ms = run->running[running_id].start_ms + run->paces[running_id].setup_ms;
    int64_t every_ms = checkpoint_interval_ms(run, running_id);
    int64_t ran_ms = MAX(run->view.now_ms - began_ms, 0);
    return began_ms + (every_ms ? ran_ms - ran_ms % every_ms : 0);
}

static double saved_by_the_clock(const struct run *run, uint32_t running_id)
{
    const struct pace *pace = &run->paces[running_id];
    int64_t last_ms = last_checkpoint_ms(run, running_id);
    return last_ms >= pace->since_ms ? done_by(pace, last_ms) : pace->saved_ms;
}

/* When so much work, from the job's latest start, will be done at this stretch. */
static int64_t time_of_work(const struct pace *pace, int64_t work_ms, double stretch,
                            int64_t now_ms)
{
    double left_ms = ((double)work_ms - done_by(pace, now_ms)) * stretch;
    return MAX(pace->since_ms, now_ms) + (int64_t)fmin(fmax(ceil(left_ms - SLACK_MS), 1), 0x1p62);
}

static void count_work_done(struct run *run, uint32_t running_id)
{
    struct pace *pace = &run->paces[running_id];
    if (run->view.prepared->speeds)
        pace->saved_ms = saved_by_the_clock(run, running_id);
    double done_ms = done_by(pace, run->view.now_ms);
    pace->alone_ms += (done_ms - pace->done_ms) * pace->gang_alone;
    pace->done_ms = done_ms;
    pace->since_ms = MAX(pace->since_ms, run->view.now_ms);
}

static void set_stretch(struct run *run, uint32_t running_id, double stretch)
{
    const struct running_job *running = &run->running[running_id];
    struct pace *pace = &run->paces[running_id];
    ensure(stretch > 0);
    if (stretch == pace->stretch || running->end_ms == run->view.now_ms)
        return;
    count_work_done(run, running_id);
    pace->stretch = stretch;
    if (running->end_ms != TIME_ENDLESS)
        set_end(run, running_id,
                time_of_work(pace, run_work_left_ms(run, running->job), stretch, run->view.now_ms));
}

static double stretch_among_others(const struct run *run, uint32_t running_id)
{
    double stretch = run->paces[running_id].stretch_alone;
    EACH_LISTENER(run, stretch) stretch *= each->to->stretch(each->state, running_id);
    return stretch;
}

/* That of its slowest member with a GPU, and longer by as much as it lacks of its size. */
static double gang_stretch(const struct run *run, uint32_t job, bool alone)
{
    const struct id_list *ids = parts_of(run, job);
    bool may_differ = run->view.prepared->speeds || (!alone && run->listeners[HOOK(stretch)]->to);
    double slowest = 0;
    for (size_t i = 0; may_differ && i < ids->count; i++)
        if (run->running[ids->items[i]].gpus)
            slowest = fmax(slowest, alone ? run->paces[ids->items[i]].stretch_alone
                                          : stretch_among_others(run, ids->items[i]));
    return (slowest > 0 ? slowest : 1) * elastic_stretch(run, job);
}

void run_retime(struct run *run, uint32_t running_id)
{
    uint32_t job = run->running[running_id].job;
    if (!run->has_paces)
        return;
    if (!run_row(run, job)) {
        if (run->running[running_id].end_ms != run->view.now_ms)
            set_stretch(run, running_id, stretch_among_others(run, running_id));
        return;
    }
    double stretch = gang_stretch(run, job, false);
    uint32_t leader = run_leader(run, job);
    for (uint32_t row = leader; row < leader + run_row_count(run, leader); row++)
        if (run_members(run, row))
            set_stretch(run, run_main_part(run, row), stretch);
}

int64_t run_alone_ms(const struct run *run, uint32_t running_id)
{
    const struct running_job *running = &run->running[running_id];
    int64_t work_ms = run_work_left_ms(run, running->job);
    if (!run_row(run, running->job) || !run->has_paces || !work_ms || work_ms == TIME_ENDLESS)
        return stretched_ms(work_ms, run_stretch_on(run, running->job, running->booking));
    const struct pace *pace = &run->paces[running_id];
    return (int64_t)ceil(pace->alone_ms + ((double)work_ms - pace->done_ms) * pace->gang_alone -
                         SLACK_MS);
}

/* ---- Gangs ------------------------------------------------------------------------------- */

void pace_begin_part(struct run *run, uint32_t running_id)
{
    struct running_job *running = &run->running[running_id];
    running->expected_end_ms = TIME_ENDLESS;
    if (!run->has_paces)
        return;
    run->paces = grow_array(run->paces, &run->pace_capacity, run->id_count, sizeof *run->paces);
    run->paces[running_id] = (struct pace){.stretch = 1, .stretch_alone = 1};
}

uint32_t run_span(const struct run *run, uint32_t running_id)
{
    const struct running_job *running = &run->running[running_id];
    if (run_row(run, running->job))
        return run->rows[run_leader(run, running->job)].span;
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(running->booking, &count);
    return span_of_holds(run->view.prepared->speeds, holds, count);
}

/* Under --speeds each part's own depends on how far apart all the gang's GPUs are. */
static double time_gang_alone(struct run *run, uint32_t leader)
{
    const struct job_speeds *speeds = run->view.prepared->speeds;
    const struct id_list *ids = parts_of(run, leader);
    size_t count = 0;
    FREED struct ps_hold *holds = speeds ? run_gang_holds(run, leader, JOB_NONE, &count) : NULL;
    uint32_t span = run->rows[leader].span = speeds ? span_of_holds(speeds, holds, count) : 0;
    for (size_t i = 0; speeds && i < ids->count; i++) {
        const struct running_job *part = &run->running[ids->items[i]];
        const struct ps_hold *own = ps_booking_holds(part->booking, &count);
        double stretch = stretch_of_holds(speeds, run_job(run, part->job), own, count, span);
        run->paces[ids->items[i]].stretch_alone = stretch > 0 ? stretch : 1;
    }
    return gang_stretch(run, leader, true);
}

void pace_begin_gang(struct run *run, uint32_t leader)
{
    if (!run->has_paces)
        return;
    const struct id_list *ids = parts_of(run, leader);
    int64_t setup_ms = 0, now_ms = run->view.now_ms;
    for (size_t i = 0; i < ids->count; i++) {
        const struct running_job *part = &run->running[ids->items[i]];
        setup_ms = MAX(setup_ms, estimate_setup_ms(run, part->job, part->booking));
    }
    double stretch = time_gang_alone(run, leader);
    for (uint32_t row = leader; row < leader + run_row_count(run, leader); row++) {
        struct pace *pace = &run->paces[run_main_part(run, row)];
        int64_t work_ms = stretched_ms(run_work_left_ms(run, row), stretch);
        pace->setup_ms = setup_ms;
        pace->since_ms = now_ms + setup_ms;
        pace->stretch = stretch;
        if (work_ms != TIME_ENDLESS && setup_ms + work_ms > 0)
            set_end(run, run_main_part(run, row), now_ms + setup_ms + work_ms);
    }
    pace_resize(run, leader);
}

void pace_resize(struct run *run, uint32_t job)
{
    if (!run->has_paces)
        return;
    uint32_t leader = run_leader(run, job);
    double alone = time_gang_alone(run, leader);
    for (uint32_t row = leader; row < leader + run_row_count(run, leader); row++) {
        if (!run_members(run, row))
            continue;
        uint32_t id = run_main_part(run, row);
        struct pace *pace = &run->paces[id];
        int64_t work_ms = estimate_work_ms(run, row);
        if (pace->gang_alone == alone)
            continue;
        count_work_done(run, id);
        pace->gang_alone = alone;
        if (work_ms != TIME_ENDLESS)
            run->running[id].expected_end_ms =
                work_ms ? time_of_work(pace, work_ms, alone, run->view.now_ms) : pace->since_ms;
    }
    const struct id_list *ids = parts_of(run, job);
    for (size_t i = 0; i < ids->count; i++) {
        struct running_job *part = &run->running[ids->items[i]];
        part->expected_end_ms = run->running[run_main_part(run, part->job)].expected_end_ms;
    }
}

void pace_hand_over(struct run *run, uint32_t from, uint32_t to)
{
    struct running_job *old = &run->running[from];
    int64_t end_ms = old->end_ms;
    run->running[to].start_ms = old->start_ms;
    run->running[to].arrival_ms = old->arrival_ms;
    if (!run->has_paces)
        return;
    run->paces[to] = run->paces[from];
    pace_cancel_end(run, old);
    old->end_ms = TIME_ENDLESS;
    if (end_ms != TIME_ENDLESS)
        set_end(run, to, end_ms);
}

static int64_t whole_work_ms(const struct run *run, uint32_t running_id, double done_ms)
{
    int64_t work_ms = run_work_left_ms(run, run->running[running_id].job);
    return MIN((int64_t)fmin(done_ms + SLACK_MS, 0x1p62), work_ms);
}

int64_t pace_done_ms(const struct run *run, uint32_t running_id)
{
    int64_t now_ms = run->view.now_ms;
    return run->has_paces ? whole_work_ms(run, running_id, done_by(&run->paces[running_id], now_ms))
                          : now_ms - run->running[running_id].start_ms;
}

void pace_count_eviction(const struct run *run, struct job_change *stop)
{
    uint32_t id = stop->running_id;
    int64_t now_ms = run->view.now_ms;
    if (run->suspending) {
        stop->suspends = true;
        stop->saved_ms = pace_done_ms(run, id);
        return;
    }
    if (run->has_paces && run->view.prepared->speeds) {
        stop->saved_ms = whole_work_ms(run, id, saved_by_the_clock(run, id));
        stop->lost_ms = MAX(now_ms - last_checkpoint_ms(run, id), 0);
        return;
    }
    int64_t every_ms = checkpoint_interval_ms(run, id);
    int64_t done_ms = pace_done_ms(run, id);
    stop->lost_ms = every_ms ? done_ms % every_ms : done_ms;
    stop->saved_ms = done_ms - stop->lost_ms;
}
