#include "policy/lifetime/durations.h"

/* A size is taken to have had this many further jobs, of the mean duration of all. */
#define PRIOR_JOBS 2

/* Where users leave a default time limit in place, the oldest tenants seem about to go, though they
 * are the likeliest to stay. So once ENOUGH_JOBS have finished, estimates are ignored while they
 * explain less than this part of the variance of the logarithms of durations. */
#define LEAST_EXPLAINED 0.2
#define ENOUGH_JOBS 50

void ps_lt_history_init(struct lt_history *history)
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

static double log_ms(int64_t ms)
{
    return log((double)MAX(ms, 1));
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
    durations->weighted_log += counted_ms * log_ms(duration_ms);
    durations->typical_ms = exp(durations->weighted_log / durations->weight);
    compare_sizes(durations, wants);
}

void ps_lt_history_started(struct lt_history *history, const struct lt_wants *wants, uint32_t size,
                           const struct ps_moment *moment)
{
    if (lt_is_finite(moment->job->duration_ms))
        note(&history->estimated, wants, size, moment->job->duration_ms, moment->now_ms);
}

/* Welford's update, under which equal values have a variance of exactly 0. */
static void correlate(struct lt_correlation *pairs, double x, double y)
{
    double dx = x - pairs->mean_x, dy = y - pairs->mean_y;
    pairs->count++;
    pairs->mean_x += dx / pairs->count;
    pairs->mean_y += dy / pairs->count;
    pairs->xx += dx * (x - pairs->mean_x);
    pairs->xy += dx * (y - pairs->mean_y);
    pairs->yy += dy * (y - pairs->mean_y);
}

void ps_lt_history_finished(struct lt_history *history, const struct lt_wants *wants, uint32_t size,
                            const struct stay *stay, int64_t now_ms)
{
    int64_t duration_ms = now_ms - stay->start_ms;
    note(&history->observed, wants, size, duration_ms, now_ms);
    if (lt_is_finite(stay->end_ms))
        correlate(&history->accuracy, log_ms(stay->end_ms - stay->start_ms), log_ms(duration_ms));
}

bool ps_lt_estimates_mislead(const struct lt_history *history)
{
    const struct lt_correlation *pairs = &history->accuracy;
    double explained = pairs->xy > 0 ? pairs->xy * pairs->xy / pairs->xx : 0;
    return pairs->count >= ENOUGH_JOBS && explained < LEAST_EXPLAINED * pairs->yy;
}
