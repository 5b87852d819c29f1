/* The outcomes and placements that a result keeps. */
#include "replay/core/run.h"

#include <stdlib.h>

static uint32_t outcome_index(const struct run *run, uint32_t job)
{
    return run->arrivals.inflated ? job : arrivals_index(&run->arrivals, job);
}

struct outcome *record_outcome(const struct run *run, uint32_t job)
{
    return run->result->outcomes ? &run->result->outcomes[outcome_index(run, job)] : NULL;
}

void record_arrival(struct run *run, uint32_t job)
{
    *record_outcome(run, job) =
        (struct outcome){.arrival_ms = arrivals_time(&run->arrivals, job_at(run, job)),
                         .start_ms = TIME_NONE,
                         .end_ms = TIME_NONE,
                         .job = arrivals_index(&run->arrivals, job),
                         .redrawn = job >= run->arrivals.first_redrawn};
}

void record_start(struct run *run, struct slot *running_id)
{
    struct result *result = run->result;
    struct outcome *outcome = record_outcome(run, running_id->running.job);
    if (outcome) {
        outcome->status = STATUS_STARTED;
        if (outcome->start_ms == TIME_NONE)
            outcome->start_ms = run->now_ms;
    }
    if (!(run->settings->keep & KEEP_PLACEMENTS))
        return;
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(running_id->running.booking, &count);
    running_id->first_placement = (uint32_t)result->placement_count;
    for (size_t i = 0; i < count; i++)
        APPEND(result->placements, result->placement_count, run->placement_capacity,
               (struct placement){.outcome = outcome_index(run, running_id->running.job),
                                  .hold = holds[i],
                                  .start_ms = run->now_ms,
                                  .end_ms = TIME_NONE});
}

void record_stop(struct run *run, const struct slot *running_id, bool finished)
{
    struct outcome *outcome = record_outcome(run, running_id->running.job);
    if (outcome && finished)
        outcome->end_ms = run->now_ms;
    else if (outcome)
        outcome->status = STATUS_WAITING;
    size_t count = 0;
    if (run->settings->keep & KEEP_PLACEMENTS)
        ps_booking_holds(running_id->running.booking, &count);
    for (size_t i = 0; i < count; i++)
        run->result->placements[running_id->first_placement + i].end_ms = run->now_ms;
}

void record_sort_placements(struct run *run)
{
    struct placement *placements = run->result->placements;
    size_t count = run->result->placement_count;
    int64_t *keys = reallocate(NULL, count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = placements[i].outcome;
    uint32_t *order = sorted_order(keys, count);
    free(keys);
    /* Cycle by cycle, as a second copy could be the largest thing in memory. */
    for (uint32_t first = 0; order && first < count; first++) {
        struct placement displaced = placements[first];
        for (uint32_t at = first, from = order[at]; from != at; at = from, from = order[at]) {
            placements[at] = from == first ? displaced : placements[from];
            order[at] = at;
        }
    }
    free(order);
}
