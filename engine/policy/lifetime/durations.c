#include "policy/lifetime/durations.h"

/* A size is taken to have had this many further jobs, of the mean duration of all. */
#define PRIOR_JOBS 2

/* Where users leave a default time limit in place, the oldest tenants seem about to go, though they
 * are the likeliest to stay. Estimates are ignored while over one in MISLEADING_ONE_IN of the
 * finished jobs had one of over FAR_TOO_LONG times its duration. The count begins with PRIOR_GOOD
 * good estimates, so that a few early failures do not decide. */
#define FAR_TOO_LONG 30
#define MISLEADING_ONE_IN 3
#define PRIOR_GOOD 30

void lt_history_init(struct lt_history *history)
{
    *history = (struct lt_history){0};
    for (int size = 0; size < LT_SIZES; size++)
        history->estimated.stay[size] = history->observed.stay[size] = 1;
}

static void compare_sizes(struct lt_durations *durations, const struct lt_wants *wants)
{
    double total_ms = 0, count = 0, demand = 0, work = 0;
    for (int size = 0; size < LT_SIZES; size++) {
        total_ms += durations->total_ms[size];
        count += durations->count[size];
    }
    for (int size = 0; size < LT_SIZES; size++) {
        durations->stay[size] = (durations->total_ms[size] + PRIOR_JOBS * total_ms / count) /
                                (durations->count[size] + PRIOR_JOBS);
        demand += wants->size_demand[size];
        work += wants->size_demand[size] * durations->stay[size];
    }
    for (int size = 0; work > 0 && size < LT_SIZES; size++)
        durations->stay[size] *= demand / work;
}

static void note(struct lt_durations *durations, const struct lt_wants *wants, uint32_t size,
                 int64_t duration_ms, int64_t now_ms)
{
    /* A job counts for no longer than the run has lasted, so that one with a limit of years does
     * not set the scale for all. */
    double counted_ms = (double)MAX(MIN(duration_ms, now_ms), 1);
    durations->total_ms[size] += counted_ms;
    durations->count[size]++;
    durations->weight += counted_ms;
    durations->weighted_log += counted_ms * log((double)MAX(duration_ms, 1));
    durations->typical_ms = exp(durations->weighted_log / durations->weight);
    compare_sizes(durations, wants);
}

void lt_history_started(struct lt_history *history, const struct lt_wants *wants, uint32_t size,
                        const struct ps_moment *moment)
{
    if (lt_is_finite(moment->job->duration_ms))
        note(&history->estimated, wants, size, moment->job->duration_ms, moment->now_ms);
}

void lt_history_finished(struct lt_history *history, const struct lt_wants *wants, uint32_t size,
                         const struct stay *stay, int64_t now_ms)
{
    int64_t duration_ms = now_ms - stay->start_ms;
    note(&history->observed, wants, size, duration_ms, now_ms);
    history->finished++;
    history->overestimated +=
        lt_is_finite(stay->end_ms) && (stay->end_ms - stay->start_ms) / FAR_TOO_LONG > duration_ms;
}

bool lt_estimates_mislead(const struct lt_history *history)
{
    return history->overestimated * MISLEADING_ONE_IN > history->finished + PRIOR_GOOD;
}
