#include "replay/queues/slurm/nodes/calendars.h"

void calendars_init(struct calendars *calendars, const struct occupancy *occupancy)
{
    *calendars = (struct calendars){.occupancy = occupancy,
                                    .lists = allocate(occupancy->node_count, sizeof(uint32_t)),
                                    .edges = allocate(occupancy->words, sizeof(uint64_t))};
}

void calendars_release(struct calendars *calendars)
{
    FREE_ALL(calendars->intervals, calendars->lists, calendars->edges);
}

static void append(struct calendars *calendars, struct interval interval)
{
    APPEND(calendars->intervals, calendars->count, calendars->capacity, interval);
}

void calendars_clear(struct calendars *calendars)
{
    const struct occupancy *occupancy = calendars->occupancy;
    if (calendars->count > 1)
        memset(calendars->lists, 0, occupancy->node_count * sizeof *calendars->lists);
    calendars->count = 0;
    append(calendars, (struct interval){TIME_ENDLESS, TIME_ENDLESS});
    memcpy(calendars->edges, occupancy->unlike, occupancy->words * sizeof *calendars->edges);
}

void calendars_follow_occupancy(struct calendars *calendars)
{
    for (uint32_t word = 0; word < calendars->occupancy->words; word++)
        calendars->edges[word] |= calendars->occupancy->unlike[word];
}

static uint32_t list_with(struct calendars *calendars, uint32_t list, struct interval interval)
{
    uint32_t copy = (uint32_t)calendars->count;
    while (calendars->intervals[list].begin_ms <= interval.begin_ms)
        append(calendars, calendars->intervals[list++]);
    append(calendars, interval);
    do
        append(calendars, calendars->intervals[list]);
    while (calendars->intervals[list++].begin_ms != TIME_ENDLESS);
    return copy;
}

/* The nodes of a span are alike, so they have the same reservations. */
void calendars_reserve(struct calendars *calendars, const struct node_spans *nodes,
                       struct interval interval)
{
    for (const struct node_span *span = nodes->items; span < nodes->items + nodes->count; span++) {
        uint32_t list = list_with(calendars, calendars->lists[span->first], interval);
        for (uint32_t node = span->first; node < span->first + span->count; node++)
            calendars->lists[node] = list;
        bitmap_put(calendars->edges, span->first, true);
        bitmap_put(calendars->edges, span->first + span->count, true);
    }
}
