/* The cells of columns that no reader knows by name, kept with their node or job. */
#pragma once

#include "model/columns/columns.h"

#define CELL_WORD INT64_MIN /* the value of a cell that holds one of its column's `words` */

struct kept_cell {
    const struct column *column;
    int64_t value;    /* in the unit of the column's kind, or CELL_WORD */
    const char *text; /* as it was typed */
};

/* Zeroed, there are none. */
struct kept_cells {
    const struct kept_cell *items;
    size_t count;
};

/* NULL if the cell was blank, or the file lacked the column. */
const struct kept_cell *kept_cell(struct kept_cells cells, const char *column);

/* Copies into the arena all of `fresh`, and those of `old` that are of other columns. */
struct kept_cells kept_cells_merge(struct arena *arena, struct kept_cells old,
                                   struct kept_cells fresh);
