/* Entries filed in rows of cells. Each cell has a summary that is at least as good as any of its
 * entries, so the same sieve first picks the cells and then the entries. */
#ifndef ENGINE_INDEX_BUCKET_GRID_H
#define ENGINE_INDEX_BUCKET_GRID_H

#include "index/simd_filter.h"
#include "util/support.h"

enum { SHEET_COLUMNS = 32, MOST_SHEET_ROWS = 128, IDLE_CLASSES = 8 };

struct cell {
    struct entry *entries;
    uint32_t count, capacity;
    bool flattered; /* an entry has left since its summary was exact */
};

struct sheet {
    struct cell *cells; /* [row][column], like the summaries */
    struct entry *summaries;
    uint32_t *filled; /* by row: a bit for each column that has entries */
    uint32_t rows;
    /* By column: a bit for each row that has entries there or further right. */
    uint64_t rows_from[SHEET_COLUMNS][MOST_SHEET_ROWS / 64];
};

/* Where an item's entry is. */
struct pin {
    struct sheet *sheet; /* NULL: it has none */
    uint32_t cell, slot;
};

void ps_sheet_init(struct sheet *sheet, uint32_t rows);
void ps_sheet_release(struct sheet *sheet);

/* `pins` is indexed by item. */
void ps_sheet_add(struct sheet *sheet, uint32_t cell, struct entry entry, struct pin *pins);
void ps_sheet_remove(struct pin *pins, uint32_t item);

/* For a cell whose summary promised what no entry had. */
void ps_sheet_tighten(struct sheet *sheet, uint32_t cell, const struct vectors *vectors);

/* Sorts reaches into `partial` classes below a whole device, and one for each idle count. */
static inline uint32_t reach_class(int32_t reach, uint32_t partial)
{
    if (reach >= PS_GPU)
        return partial + (uint32_t)LEAST(reach - PS_GPU, IDLE_CLASSES - 1);
    return reach ? 1 + (uint32_t)reach / (uint32_t)(PS_GPU / (partial - 1) + 1) : 0;
}

static inline int32_t class_least_reach(uint32_t class, uint32_t partial)
{
    if (class >= partial)
        return (int32_t)(PS_GPU + class - partial);
    return class ? (int32_t)((class - 1) * (PS_GPU / (partial - 1) + 1)) : 0;
}

#endif
