/* What a policy that sees time is told of the run. */
#include "replay/core/gangs/parts.h"

static uint32_t members_to_start(const struct run *run, uint32_t job)
{
    uint32_t members = 0, leader = run_leader(run, job);
    for (uint32_t row = leader; row < leader + run_row_count(run, leader); row++) {
        struct ps_gang gang = run_row(run, row) ? run_gang_to_start(run, row) : run_gang(run, row);
        members += gang.count + gang.rest_count;
    }
    return members;
}

/* The policy's clock begins at the first arrival, whatever the dates of the trace. */
static int64_t clock_ms(const struct run *run, int64_t time_ms)
{
    return run->view.arrivals.timed ? time_ms - run->view.arrivals.first_ms : 0;
}

struct ps_job run_describe(const struct run *run, uint32_t job, int64_t expected_ms)
{
    const struct workload *workload = run->view.jobs.workload;
    const struct job *spec = run_job(run, job);
    bool timed = run->view.arrivals.timed;
    return (struct ps_job){.id = job,
                           .members = members_to_start(run, job),
                           .priority = spec->priority,
                           .name = job_name(workload, spec),
                           .queue = workload->queues.items[spec->queue],
                           .arrival_ms = clock_ms(run, run_arrival_ms(run, job)),
                           .duration_ms = !timed ? PS_ENDLESS_MS
                                          : run_settings(run)->estimates.source == ESTIMATES_NONE
                                              ? PS_UNKNOWN_MS
                                              : expected_ms};
}

static void set_moment(struct run *run, uint32_t job, int64_t expected_ms)
{
    struct ps_job described = run_describe(run, job, expected_ms);
    ps_set_moment(run->cluster, clock_ms(run, run_now(run)), &described);
}

static int64_t expected_left_ms(const struct run *run, const struct running_job *running)
{
    return running->expected_end_ms == TIME_ENDLESS
               ? TIME_ENDLESS
               : MAX(running->expected_end_ms - run_now(run), 0);
}

void moment_set(struct run *run, uint32_t job)
{
    if (job == KEY_NO_JOB) {
        int64_t now_ms = clock_ms(run, run_now(run));
        ps_set_moment(run->cluster, now_ms,
                      &(struct ps_job){.id = UINT32_MAX,
                                       .members = 1,
                                       .arrival_ms = now_ms,
                                       .duration_ms = PS_ENDLESS_MS});
        return;
    }
    /* A job that runs is tried for a move or for growth, and then has less of its work left. */
    uint32_t running_id = job < run->running_of_count ? run->running_of[job] - 1 : JOB_NONE;
    set_moment(run, job,
               running_id == JOB_NONE ? run_expected_ms(run, job)
                                      : expected_left_ms(run, &run->running[running_id]));
}

static void started(void *state, const struct job_change *start)
{
    struct run *run = state;
    uint32_t job = start->running->job;
    EXTEND_TO(run->running_of, run->running_of_count, run->running_of_capacity, job);
    if (!start->partial)
        run->running_of[job] = start->running_id + 1;
    set_moment(run, job, expected_left_ms(run, start->running));
    ps_job_started(run->cluster, start->running->booking);
}

static void stopped(void *state, const struct job_change *stop)
{
    struct run *run = state;
    uint32_t job = stop->running->job;
    if (!stop->partial)
        run->running_of[job] = 0;
    else if (run->running_of[job] == stop->running_id + 1)
        run->running_of[job] = stop->heir + 1;
    set_moment(run, job, expected_left_ms(run, stop->running));
    ps_job_leaving(run->cluster, stop->running->booking, stop->cause == STOP_FINISHED);
}

void moment_listen(struct run *run)
{
    static const struct listener listener = {.started = started, .stopped = stopped};
    run_listen(run, &listener, run);
}
