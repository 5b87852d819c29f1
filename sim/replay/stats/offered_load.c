/* Says when --load was not reached. The gaps are scaled by all of the jobs' work, and the work of
 * long jobs may lie mostly after the last arrival, where no mean looks. */
#include "replay/model.h"

static const double ENOUGH = 0.8;

/* Of the jobs' work, were each to start on arrival, the part that lies between the two times. */
static double part_offered_within(const struct run_view *view, int64_t from_ms, int64_t to_ms)
{
    const struct prepared_inputs *prepared = view->prepared;
    double outside_ms = 0;
    for (uint32_t i = view->arrivals.count; i-- > view->arrivals.in_place_count;) {
        uint32_t index = arrivals_index(&view->arrivals, i);
        const struct job *job = &view->jobs.workload->jobs[index];
        int64_t start_ms = arrivals_time(&view->arrivals, job);
        if (from_ms == view->arrivals.first_ms && start_ms + prepared->longest_ms <= to_ms)
            break;
        if (job->duration_ms == TIME_ENDLESS)
            continue;
        int64_t length_ms = prepared_usual_ms(prepared, index);
        int64_t inside_ms = MIN(start_ms + length_ms, to_ms) - MAX(start_ms, from_ms);
        outside_ms += (double)prepared->demand[index] * (double)(length_ms - MAX(inside_ms, 0));
    }
    return fmax(1 - outside_ms / prepared->offered_ms, 0);
}

static void judge_replay(const struct run_view *view, struct notices *notices)
{
    const struct arrivals *arrivals = &view->arrivals;
    double load = view->settings->load;
    int64_t from_ms = arrivals->first_ms + view->settings->warmup_ms;
    /* As a part of the load, since `compare` gives every cluster the gaps of its first. */
    double reached = arrivals->last_ms <= from_ms
                         ? 0
                         : part_offered_within(view, from_ms, arrivals->last_ms) *
                               (double)(arrivals->last_ms - arrivals->first_ms) /
                               (double)(arrivals->last_ms - from_ms);
    if (reached < ENOUGH)
        notices_add(notices, "LoadNotReached",
                    "--load %g offered a load of only %.2g in the period that is measured, as the "
                    "rest of the work lies %safter the last arrival; the figures are not those "
                    "of a cluster at %g. Use a longer %s",
                    load, load * reached, view->settings->warmup_ms ? "in the warm-up or " : "",
                    load,
                    view->settings->steady_ms ? "--steady, or --cap-duration"
                                              : "trace, or leave out the longest jobs");
}

static void judge_fill(const struct run_view *view, struct notices *notices)
{
    double demand = 0, load = view->settings->load;
    for (uint32_t i = 0; i < view->arrivals.count; i++)
        demand += (double)view->prepared->demand[arrivals_index(&view->arrivals, i)];
    double reached = demand / (double)prepared_load_capacity(view->prepared);
    if (reached < ENOUGH * load)
        notices_add(notices, "LoadNotReached",
                    "--load %g offered a load of only %.2g, as the next job would have passed it; "
                    "the jobs are large for this cluster, so try other seeds",
                    load, reached);
}

static bool begin(void *state UNUSED, struct run *run, struct error *err UNUSED)
{
    const struct run_view *view = run_view(run);
    if (view->settings->load > 0)
        (view->arrivals.timed ? judge_replay : judge_fill)(view, &run_result(run)->notices);
    return true;
}

const struct model statistic_offered_load = {.state_size = 1, .begin = begin};
