#include "index/bucket_grid.h"

#include <stdlib.h>

static const struct entry nothing = {.reach = -1, .order = ANY_ORDER};

void ps_sheet_init(struct sheet *sheet, uint32_t rows)
{
    size_t cells = (size_t)rows * SHEET_COLUMNS;
    *sheet = (struct sheet){.cells = ps_alloc(cells, sizeof *sheet->cells),
                            .summaries = ps_alloc(cells + SIEVE_OVERREAD, sizeof *sheet->summaries),
                            .filled = ps_alloc(rows, sizeof *sheet->filled),
                            .rows = rows};
    for (size_t i = 0; i < cells; i++)
        sheet->summaries[i] = nothing;
}

void ps_sheet_release(struct sheet *sheet)
{
    for (size_t i = 0; i < (size_t)sheet->rows * SHEET_COLUMNS; i++)
        free(sheet->cells[i].entries);
    free(sheet->cells);
    free(sheet->summaries);
    free(sheet->filled);
}

static uint32_t columns_spanned(uint32_t filled)
{
    return 63U - (uint32_t)__builtin_clzll((uint64_t)filled << 1 | 1);
}

/* For a cell that gains its first entry, or loses its last. */
static void toggle_filled(struct sheet *sheet, uint32_t cell)
{
    uint32_t row = cell / SHEET_COLUMNS;
    uint32_t before = columns_spanned(sheet->filled[row]);
    uint32_t after = columns_spanned(sheet->filled[row] ^= 1U << cell % SHEET_COLUMNS);
    for (uint32_t column = LEAST(before, after); column < MOST(before, after); column++)
        sheet->rows_from[column][row / 64] ^= UINT64_C(1) << row % 64;
}

void ps_sheet_add(struct sheet *sheet, uint32_t cell, struct entry entry, struct pin *pins)
{
    struct cell *into = &sheet->cells[cell];
    pins[entry_item(&entry)] = (struct pin){.sheet = sheet, .cell = cell, .slot = into->count};
    if (into->count == 0)
        toggle_filled(sheet, cell);
    sheet->summaries[cell] = best_of(sheet->summaries[cell], entry);
    if (into->count + SIEVE_OVERREAD >= into->capacity)
        into->entries =
            ps_grow(into->entries, &into->capacity, into->count + 1 + SIEVE_OVERREAD, sizeof entry);
    into->entries[into->count++] = entry;
}

void ps_sheet_remove(struct pin *pins, uint32_t item)
{
    struct pin pin = pins[item];
    if (!pin.sheet)
        return;
    struct cell *cell = &pin.sheet->cells[pin.cell];
    struct entry last = cell->entries[--cell->count];
    cell->entries[pin.slot] = last;
    cell->flattered = true;
    pins[entry_item(&last)].slot = pin.slot;
    pins[item].sheet = NULL;
    if (cell->count == 0) {
        toggle_filled(pin.sheet, pin.cell);
        pin.sheet->summaries[pin.cell] = nothing;
    }
}

void ps_sheet_tighten(struct sheet *sheet, uint32_t cell, const struct vectors *vectors)
{
    struct cell *tightened = &sheet->cells[cell];
    if (tightened->flattered && tightened->count)
        sheet->summaries[cell] = vectors->summarise(tightened->entries, tightened->count);
    tightened->flattered = false;
}
