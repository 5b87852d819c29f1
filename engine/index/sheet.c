#include "index/sheet.h"

#include <stdlib.h>

static const struct entry nothing = {.reach = -1, .order = ANY_ORDER};

static struct entry best_of(struct entry a, struct entry b)
{
    return (struct entry){.reach = MOST(a.reach, b.reach),
                          .cpu_milli = MOST(a.cpu_milli, b.cpu_milli),
                          .memory_mib = MOST(a.memory_mib, b.memory_mib),
                          .order = MOST(a.order, b.order)};
}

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

void ps_sheet_add(struct sheet *sheet, uint32_t cell, struct entry entry, struct pin *pins)
{
    struct cell *into = &sheet->cells[cell];
    pins[entry_item(&entry)] = (struct pin){.sheet = sheet, .cell = cell, .slot = into->count};
    sheet->filled[cell / SHEET_COLUMNS] |= 1U << cell % SHEET_COLUMNS;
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
        pin.sheet->filled[pin.cell / SHEET_COLUMNS] ^= 1U << pin.cell % SHEET_COLUMNS;
        pin.sheet->summaries[pin.cell] = nothing;
    }
}

void ps_sheet_tighten(struct sheet *sheet, uint32_t cell)
{
    struct cell *tightened = &sheet->cells[cell];
    if (!tightened->flattered)
        return;
    struct entry summary = nothing;
    for (uint32_t i = 0; i < tightened->count; i++)
        summary = best_of(summary, tightened->entries[i]);
    sheet->summaries[cell] = summary;
    tightened->flattered = false;
}
