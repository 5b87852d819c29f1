/* A two-level index: entries in a grid of buckets. A bucket's summary is an upper bound on its
 * entries, so the same SIMD filter picks first the buckets and then the entries. */
#pragma once

#include "index/simd_filter.h"
#include "util/support.h"

enum { BUCKET_GRID_COLUMNS = 32, MAX_BUCKET_GRID_ROWS = 128, IDLE_CLASSES = 8 };

struct bucket {
    struct room_entry *entries;
    uint32_t count, capacity;
    bool summary_is_loose; /* an entry has left since its summary was exact */
};

struct bucket_grid {
    struct bucket *buckets; /* [row][column], like the summaries */
    struct room_entry *summaries;
    uint32_t *filled; /* by row: a bit for each column that has entries */
    uint32_t rows;
    /* By column: a bit for each row that has entries there or further right. */
    uint64_t rows_from[BUCKET_GRID_COLUMNS][MAX_BUCKET_GRID_ROWS / 64];
};

/* Where an item's entry is. */
struct bucket_ref {
    struct bucket_grid *bucket_grid; /* NULL: it has none */
    uint32_t bucket, position;
};

void ps_bucket_grid_init(struct bucket_grid *bucket_grid, uint32_t rows);
void ps_bucket_grid_release(struct bucket_grid *bucket_grid);

/* `refs` is indexed by item. */
void ps_bucket_grid_add(struct bucket_grid *bucket_grid, uint32_t bucket, struct room_entry entry,
                        struct bucket_ref *refs);
void ps_bucket_grid_remove(struct bucket_ref *refs, uint32_t item);

/* Recomputes a summary that passed the filter when none of its entries did. */
void ps_bucket_grid_tighten(struct bucket_grid *bucket_grid, uint32_t bucket,
                            const struct vectors *vectors);

/* The column for a largest free share: `partial` of them below a whole device, then one for each
 * number of idle devices. */
static inline uint32_t free_class(int32_t largest_free, uint32_t partial)
{
    if (largest_free >= PS_GPU)
        return partial + (uint32_t)MIN(largest_free - PS_GPU, IDLE_CLASSES - 1);
    return largest_free ? 1 + (uint32_t)largest_free / (uint32_t)(PS_GPU / (partial - 1) + 1) : 0;
}

static inline int32_t class_min_free(uint32_t class, uint32_t partial)
{
    if (class >= partial)
        return (int32_t)(PS_GPU + class - partial);
    return class ? (int32_t)((class - 1) * (PS_GPU / (partial - 1) + 1)) : 0;
}
