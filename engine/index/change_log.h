/* The nodes worth asking, in the order that they last changed. The indexes read it from where they
 * left off, so a change costs nothing until one of them is used.
 *
 * Closed nodes are not on it. Nor are empty nodes, bar the earliest of each type, its delegate:
 * the others would score the same and lose the tie. */
#ifndef ENGINE_INDEX_CHANGE_LOG_H
#define ENGINE_INDEX_CHANGE_LOG_H

#include "index/search.h"
#include "index/simd_filter.h"

/* Each type's nodes have adjoining seats, by rank. */
struct bench {
    uint32_t first_seat, end_seat;
    uint32_t empty_count;
    uint32_t delegate_seat; /* or PS_NONE */
};

struct listing {
    uint64_t stamp;    /* when its entry was made; 0: it has none */
    uint32_t position; /* of that entry */
    uint32_t seat;
};

struct roster {
    struct entry *entries;
    uint32_t count, live_count;
    uint64_t clock; /* the next entry's stamp */

    /* Dead entries are squeezed out when it is full. Later ones have consecutive stamps. */
    uint64_t *squeezed_stamps;
    uint32_t squeezed_count;

    struct listing *listings; /* by rank */
    struct bench *benches;    /* by type */
    uint32_t *seat_ranks;
    uint64_t *empty_seats; /* bits */
};

void ps_roster_init(struct roster *roster, const struct ps_cluster *cluster);
void ps_roster_release(struct roster *roster);

/* Returns the rank of another node that left the roster because of it, or PS_NONE. */
uint32_t ps_roster_update(struct roster *roster, const struct ps_cluster *cluster, uint32_t rank);

uint32_t ps_roster_find_squeezed(const struct roster *roster, uint64_t stamp);

/* The position of the first entry made at or after `stamp`. */
static inline uint32_t roster_since(const struct roster *roster, uint64_t stamp)
{
    if (roster->clock - stamp <= roster->count - roster->squeezed_count)
        return roster->count - (uint32_t)(roster->clock - stamp);
    return ps_roster_find_squeezed(roster, stamp);
}

/* The first empty seat from `seat` on and below `end`, or PS_NONE. */
uint32_t ps_roster_next_empty(const struct roster *roster, uint32_t seat, uint32_t end);

static inline bool is_empty_and_open(const struct node *node)
{
    return node->view.members == 0 && node->view.open;
}

#endif
