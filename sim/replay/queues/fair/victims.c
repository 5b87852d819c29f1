#include "replay/queues/fair/victims.h"

#include <stdlib.h>
#include <string.h>

void victims_init(struct victims *victims, uint32_t leaves, uint32_t nodes)
{
    *victims = (struct victims){.by_leaf = allocate(leaves, sizeof(struct victim_line)),
                                .by_node = allocate(nodes, sizeof(struct slot_list)),
                                .leaves = leaves,
                                .nodes = nodes};
}

void victims_release(struct victims *victims)
{
    for (uint32_t i = 0; i < victims->leaves; i++)
        free(victims->by_leaf[i].items);
    for (uint32_t i = 0; i < victims->nodes; i++)
        free(victims->by_node[i].slots);
    free(victims->by_slot);
    free(victims->by_leaf);
    free(victims->by_node);
}

static size_t place_of(const struct victim_line *line, uint64_t rank)
{
    size_t low = 0, high = line->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (line->items[middle].rank < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A stopped job leaves a gap, so an insertion shifts entries only as far as the next one. */
static void join_line(struct victim_line *line, struct ranked_slot item)
{
    size_t at = place_of(line, item.rank), gap = at;
    while (gap < line->count && line->items[gap].slot != JOB_NONE)
        gap++;
    if (gap == line->count)
        APPEND(line->items, line->count, line->capacity, item);
    else
        line->stopped--;
    memmove(line->items + at + 1, line->items + at, (gap - at) * sizeof item);
    line->items[at] = item;
}

static void leave_line(struct victim_line *line, uint64_t rank)
{
    line->items[place_of(line, rank)].slot = JOB_NONE;
    line->stopped++;
    for (; line->count && line->items[line->count - 1].slot == JOB_NONE; line->count--)
        line->stopped--;
    if (3 * line->stopped <= line->count)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < line->count; i++)
        if (line->items[i].slot != JOB_NONE)
            line->items[kept++] = line->items[i];
    line->count = kept;
    line->stopped = 0;
}

void victims_add(struct victims *victims, struct run *run, uint32_t slot, uint32_t leaf,
                 int64_t charge)
{
    const struct running *running = run_running(run, slot);
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(running->booking, &count);
    struct victim victim = {.rank = run_rank(run, running->job),
                            .charge = charge,
                            .start_ms = running->start_ms,
                            .leaf = leaf,
                            .node = holds[0].node};

    for (size_t i = 0; i < count; i++) {
        struct slot_list *here = &victims->by_node[holds[i].node];
        if (!here->count || here->slots[here->count - 1] != slot)
            APPEND(here->slots, here->count, here->capacity, slot);
        victim.more_nodes |= holds[i].node != victim.node;
        victim.share += holds[i].node == victim.node ? most_freed(&holds[i]) : 0;
    }
    while (victims->slot_count <= slot)
        APPEND(victims->by_slot, victims->slot_count, victims->slot_capacity, (struct victim){0});
    victims->by_slot[slot] = victim;
    join_line(&victims->by_leaf[leaf], (struct ranked_slot){victim.rank, slot});
}

void victims_remove(struct victims *victims, struct run *run, uint32_t slot)
{
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(run_running(run, slot)->booking, &count);

    for (size_t i = 0; i < count; i++) {
        struct slot_list *here = &victims->by_node[holds[i].node];
        size_t at = 0;
        while (at < here->count && here->slots[at] != slot)
            at++;
        if (at < here->count)
            here->slots[at] = here->slots[--here->count];
    }
    leave_line(&victims->by_leaf[victims->by_slot[slot].leaf], victims->by_slot[slot].rank);
}

int64_t victims_share_on(const struct victims *victims, struct run *run, uint32_t slot,
                         uint32_t node)
{
    const struct victim *victim = &victims->by_slot[slot];
    if (node == victim->node)
        return victim->share;
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(run_running(run, slot)->booking, &count);
    int64_t share = 0;
    for (size_t i = 0; i < count; i++)
        share += holds[i].node == node ? most_freed(&holds[i]) : 0;
    return share;
}
