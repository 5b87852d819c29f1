/* The statistics that every run has: its jobs' fates, its use of devices, and its timeline. */
#include "replay/stats/summary/summary.h"

#include "base/prefetch.h"

enum { DEMANDS_AHEAD = 8 };

static bool is_in_place(const struct summary *summary, uint32_t job)
{
    return summary->view->jobs.marks[job] & MARK_IN_PLACE;
}

static void arrived(void *state, uint32_t job)
{
    struct summary *summary = state;
    tally_bucket(&summary->tally, run_job(summary->run, job))->jobs++;
}

static void refused(void *state, uint32_t job, struct ps_nofit nofit)
{
    struct summary *summary = state;
    tally_bucket(&summary->tally, run_job(summary->run, job))->nofits++;
    summary->tally.by_reason[nofit.reason]++;
    summary->tally.by_cause[nofit.cause]++;
    summary->tally.in_place_nofits += is_in_place(summary, job);
}

static void rejected(void *state, uint32_t job, const char *code)
{
    struct summary *summary = state;
    struct job_bucket *bucket = tally_bucket(&summary->tally, run_job(summary->run, job));
    if (!run_is_withdrawn(summary->run, job))
        bucket->rejected++;
    else if (run_has_started(summary->run, job))
        bucket->started++; /* it was evicted, and is no longer left waiting */
    else
        bucket->withdrawn++;
    if (code)
        tally_refusal(&summary->tally, code);
}

static void started(void *state, const struct job_change *start)
{
    struct summary *summary = state;
    uint32_t bucket = bucket_of_running(start->running);
    if (!start->partial)
        tally_start(&summary->tally, bucket, start, summary->view->jobs.marks[start->running->job]);
    usage_start(summary, start, bucket);
}

static void stopped(void *state, const struct job_change *stop)
{
    struct summary *summary = state;
    uint32_t bucket = bucket_of_running(stop->running);
    if (stop->cause != STOP_FINISHED) {
        tally_eviction(&summary->tally, bucket, stop);
    } else if (!stop->partial && !run_is_background(summary->run, stop->running)) {
        turnarounds_add(
            &summary->tally.turnarounds, summary->view->now_ms - stop->running->arrival_ms,
            run_duration_ms(summary->run, stop->running), summary->result->distributions);
    }
    /* An extra part that moves alone is a move too. */
    summary->tally.stops[stop->cause] +=
        !stop->partial ||
        (stop->cause == STOP_MOVED && run_members(summary->run, stop->running->job));
    usage_stop(summary, stop, bucket);
}

static void prefetch_tenants(void *state, const struct ps_hold *hold)
{
    struct summary *summary = state;
    if (holds_device(hold))
        prefetch(&summary->usage.tenants[prepared_device(summary->prepared, hold)], 1);
}

static void advancing(void *state, int64_t until_ms)
{
    timeline_advance(state, until_ms);
}

static void filled(void *state, uint32_t job)
{
    struct summary *summary = state;
    const struct arrivals *arrivals = &summary->view->arrivals;
    const int64_t *demand = summary->prepared->demand;
    if (arrivals->count - job > DEMANDS_AHEAD)
        prefetch(&demand[arrivals_index(arrivals, job + DEMANDS_AHEAD)], 1);
    summary->timeline.demand += (double)demand[arrivals_index(arrivals, job)];
    if (summary->timeline.demand >= summary->timeline.next_demand)
        timeline_pass_level(summary);
}

static bool begin(void *state, struct run *run, struct error *err)
{
    static const struct listener listener = {.arrived = arrived,
                                             .refused = refused,
                                             .rejected = rejected,
                                             .started = started,
                                             .stopped = stopped,
                                             .prefetch = prefetch_tenants,
                                             .presence_changed = absence_count_node,
                                             .advancing = advancing,
                                             .filled = filled,
                                             .ignores_running_ids = true};
    struct summary *summary = state;
    const struct run_view *view = run_view(run);
    *summary = (struct summary){.run = run,
                                .view = view,
                                .prepared = view->prepared,
                                .settings = view->settings,
                                .totals = view->totals,
                                .cluster = run_cluster(run),
                                .result = run_result(run)};
    if (view->settings->keep & KEEP_CURVE && view->arrivals.timed)
        summary->result->distributions =
            arena_allocate(&summary->result->arena, DISTRIBUTIONS, sizeof(struct histogram));
    tally_init(&summary->tally, run_inputs(run)->workload);
    usage_init(summary);
    absence_init(summary);
    run_listen(run, &listener, summary);
    return timeline_init(summary, err);
}

static void summarise(void *state, struct run *run UNUSED)
{
    timeline_finish(state);
    add_summary(state);
}

static void release(void *state)
{
    struct summary *summary = state;
    tally_release(&summary->tally);
    usage_release(&summary->usage);
    fragmentation_release(&summary->fragmentation);
    free(summary->absence.devices);
}

const struct model statistic_summary = {.state_size = sizeof(struct summary),
                                        .begin = begin,
                                        .summarise = summarise,
                                        .release = release};
