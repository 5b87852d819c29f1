#include "replay/core/run.h"

#include <math.h>
#include <stdlib.h>

/* Keeps rounding error from adding a millisecond to an exact end. */
#define SLACK_MS 1e-4

struct pace {
    int64_t since_ms; /* in the future during a MIG set-up */
    int64_t work_ms;  /* at its start */
    double done_ms;   /* by since_ms */
    int64_t load_ppm; /* the demand on its busiest domain, and at least PS_PPM */
    uint64_t tuned;   /* run->changes when it was last looked at */
};

void slowdown_init(struct run *run)
{
    if (run->settings->slowdown && run->arrivals.timed)
        run->slowdown.demand = allocate(run->prepared->domain_count, sizeof *run->slowdown.demand);
}

void slowdown_release(struct slowdown *slowdown)
{
    free(slowdown->demand);
    free(slowdown->paces);
    *slowdown = (struct slowdown){0};
}

static double done_by(const struct pace *pace, int64_t time_ms)
{
    if (time_ms <= pace->since_ms)
        return pace->done_ms;
    return pace->done_ms + (double)(time_ms - pace->since_ms) * (PS_PPM / (double)pace->load_ppm);
}

int64_t slowdown_done_ms(const struct run *run, uint32_t running_id)
{
    const struct pace *pace = &run->slowdown.paces[running_id];
    int64_t done_ms = (int64_t)(done_by(pace, run->now_ms) + SLACK_MS);
    return done_ms < pace->work_ms ? done_ms : pace->work_ms;
}

static void retune(struct run *run, uint32_t id)
{
    const struct slot *running_id = &run->slots[id];
    struct pace *pace = &run->slowdown.paces[id];
    if (pace->tuned == run->changes || running_id->end_ms == run->now_ms)
        return;
    pace->tuned = run->changes;
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(running_id->running.booking, &count);
    int64_t load_ppm = PS_PPM;
    for (size_t i = 0; i < count; i++) {
        uint32_t domain = prepared_domain(run->prepared, &holds[i]);
        if (domain != DOMAIN_NONE && run->slowdown.demand[domain] > load_ppm)
            load_ppm = run->slowdown.demand[domain];
    }
    if (load_ppm == pace->load_ppm)
        return;
    pace->done_ms = done_by(pace, run->now_ms);
    pace->since_ms = pace->since_ms > run->now_ms ? pace->since_ms : run->now_ms;
    pace->load_ppm = load_ppm;
    if (running_id->end_ms == TIME_ENDLESS)
        return;
    double left_ms = ((double)pace->work_ms - pace->done_ms) * ((double)load_ppm / PS_PPM);
    left_ms = fmin(fmax(ceil(left_ms - SLACK_MS), 1), 0x1p62);
    run_set_end(run, id, pace->since_ms + (int64_t)left_ms);
}

static int32_t demand_ppm(const struct run *run, const struct job *job, const struct ps_hold *hold)
{
    const struct ps_request *request = &job->request;
    if (hold->part)
        request = &run->prepared->inputs.workload->extras[request->extra].parts[hold->part - 1];
    return request->compute_ppm ? request->compute_ppm : PS_PPM;
}

static void change_demand(struct run *run, uint32_t running_id, int sign)
{
    const struct running *running = &run->slots[running_id].running;
    const struct job *job = job_at(run, running->job);
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(running->booking, &count);
    for (size_t i = 0; i < count; i++) {
        uint32_t domain = prepared_domain(run->prepared, &holds[i]);
        if (domain != DOMAIN_NONE)
            run->slowdown.demand[domain] += sign * demand_ppm(run, job, &holds[i]);
    }
    run->changes++;
    for (size_t i = 0; i < count; i++) {
        const struct node_jobs *here = &run->node_jobs[holds[i].node];
        if (prepared_domain(run->prepared, &holds[i]) != DOMAIN_NONE)
            for (size_t at = 0; at < here->count; at++)
                retune(run, here->slots[at]);
    }
}

void slowdown_start(struct run *run, uint32_t running_id, int64_t setup_ms)
{
    struct slowdown *slowdown = &run->slowdown;
    slowdown->paces = grow_array(slowdown->paces, &slowdown->pace_capacity, (size_t)running_id + 1,
                                 sizeof *slowdown->paces);
    slowdown->paces[running_id] =
        (struct pace){.since_ms = run->now_ms + setup_ms,
                      .work_ms = work_left_ms(run, run->slots[running_id].running.job),
                      .load_ppm = PS_PPM};
    change_demand(run, running_id, 1);
}

void slowdown_stop(struct run *run, uint32_t running_id)
{
    change_demand(run, running_id, -1);
}

void slowdown_finish(struct run *run, uint32_t running_id)
{
    const struct running *running = &run->slots[running_id].running;
    int64_t work_ms = run->slowdown.paces[running_id].work_ms;
    int64_t ran_ms = run->now_ms - running->start_ms - run_setup_ms(run, running->booking);
    if (work_ms) {
        run->slowdown.stretch_sum += (double)ran_ms / (double)work_ms;
        run->slowdown.stretch_count++;
    }
}
