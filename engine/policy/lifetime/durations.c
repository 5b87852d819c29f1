#include "policy/lifetime/durations.h"

/* A size is taken to have had this many further jobs, of the mean duration of all. */
#define PRIOR_JOBS 2

void lt_durations_init(struct lt_durations *durations)
{
    *durations = (struct lt_durations){0};
    for (int size = 0; size < LT_SIZES; size++)
        durations->stay[size] = 1;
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

void lt_durations_note(struct lt_durations *durations, const struct lt_wants *wants, uint32_t size,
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
