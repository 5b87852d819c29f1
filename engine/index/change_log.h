/* A change log of the candidate nodes, which the indexes read from where they left off. So a change
 * costs nothing until an index is used. Closed nodes are left out. So are empty nodes, bar the
 * earliest of each type, its representative: the others would score the same and lose the tie. */
#pragma once

#include "index/search.h"
#include "index/simd_filter.h"

/* Each type's nodes have adjoining offsets, by ordinal. */
struct type_range {
    uint32_t first_offset, end_offset;
    uint32_t empty_count;
    uint32_t representative_offset; /* or PS_NONE */
};

struct log_record {
    uint64_t stamp;    /* when its entry was made; 0: it has none */
    uint32_t position; /* of that entry */
    uint32_t offset;
};

struct change_log {
    struct room_entry *entries;
    uint32_t count, live_count;
    uint64_t clock; /* the next entry's stamp */

    /* Dead entries are compacted away when it is full. Later ones have consecutive stamps. */
    uint64_t *compacted_stamps;
    uint32_t compacted_count;

    struct log_record *records;     /* by ordinal */
    struct type_range *type_ranges; /* by type */
    uint32_t *offset_ordinals;
    uint64_t *empty_offsets; /* bits */
};

void ps_change_log_init(struct change_log *change_log, const struct ps_cluster *cluster);
void ps_change_log_release(struct change_log *change_log);

/* Returns the ordinal of another node that left the change log because of it, or PS_NONE. */
uint32_t ps_change_log_update(struct change_log *change_log, const struct ps_cluster *cluster,
                              uint32_t ordinal);

uint32_t ps_change_log_find_compacted(const struct change_log *change_log, uint64_t stamp);

/* The position of the first entry made at or after `stamp`. */
static inline uint32_t change_log_since(const struct change_log *change_log, uint64_t stamp)
{
    if (change_log->clock - stamp <= change_log->count - change_log->compacted_count)
        return change_log->count - (uint32_t)(change_log->clock - stamp);
    return ps_change_log_find_compacted(change_log, stamp);
}

/* The first empty offset from `offset` on and below `end`, or PS_NONE. */
uint32_t ps_change_log_next_empty(const struct change_log *change_log, uint32_t offset,
                                  uint32_t end);

static inline bool is_empty_and_open(const struct node *node)
{
    return node->view.members == 0 && node->view.open;
}
