#include "model/columns/kept_cells.h"

const struct kept_cell *kept_cell(struct kept_cells cells, const char *column)
{
    for (size_t i = 0; i < cells.count; i++)
        if (same_text(cells.items[i].column->name, column))
            return &cells.items[i];
    return NULL;
}

struct kept_cells kept_cells_merge(struct arena *arena, struct kept_cells old,
                                   struct kept_cells fresh)
{
    if (!old.count && !fresh.count)
        return old;
    struct kept_cell *items = arena_allocate(arena, old.count + fresh.count, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < old.count + fresh.count; i++) {
        struct kept_cell cell = i < fresh.count ? fresh.items[i] : old.items[i - fresh.count];
        if (i >= fresh.count && kept_cell(fresh, cell.column->name))
            continue;
        cell.text = arena_text(arena, cell.text);
        items[count++] = cell;
    }
    return (struct kept_cells){items, count};
}
