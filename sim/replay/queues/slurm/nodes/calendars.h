/* The reservations of one backfill cycle. As in Slurm, a reservation takes whole nodes. */
#pragma once

#include "replay/queues/slurm/nodes/occupancy.h"

struct interval {
    int64_t begin_ms, end_ms;
};

struct calendars {
    const struct occupancy *occupancy;
    /* Lists in order of beginning, each closed by an interval that never begins. A list never
     * changes, so nodes can share it. */
    struct interval *intervals;
    size_t count, capacity;
    uint32_t *lists; /* where each node's list begins */
    uint64_t *edges; /* nodes whose list or occupancy may differ from that of the one before */
};

/* Rounds down, before 1970 too. */
static inline int64_t floor_to(int64_t time_ms, int64_t step_ms)
{
    return time_ms - (time_ms % step_ms + step_ms) % step_ms;
}

void calendars_init(struct calendars *calendars, const struct occupancy *occupancy);
void calendars_release(struct calendars *calendars);
void calendars_clear(struct calendars *calendars);
void calendars_reserve(struct calendars *calendars, const struct node_spans *nodes,
                       struct interval interval);

/* To be called after a job has started or stopped. */
void calendars_follow_occupancy(struct calendars *calendars);

static inline const struct interval *calendars_of(const struct calendars *calendars, uint32_t node)
{
    return &calendars->intervals[calendars->lists[node]];
}

/* When the node's first reservation begins; or TIME_ENDLESS. */
static inline int64_t calendars_first_ms(const struct calendars *calendars, uint32_t node)
{
    return calendars_of(calendars, node)->begin_ms;
}

/* The first moment from `from_ms` on at which a job of this length touches no reservation. */
static inline int64_t calendar_gap_ms(const struct interval *list, int64_t from_ms,
                                      int64_t length_ms)
{
    for (; list->begin_ms <= from_ms + length_ms; list++)
        from_ms = MAX(from_ms, list->end_ms);
    return from_ms;
}
