/* Splits lines into cells: as CSV, through libcsv, or by a format's own rule. */
#pragma once

#include "input/table/lines.h"

/* A zeroed list is empty. */
struct cells {
    struct buffer bytes; /* each cell, then a NUL */
    size_t *starts;
    size_t count, capacity;
};

void cells_add(struct cells *cells, const char *text, size_t length);
void cells_add_trimmed(struct cells *cells, const char *text, size_t length);
void cells_join(struct cells *cells, size_t index, char glue); /* with the cell after it */
void cells_clear(struct cells *cells);
void cells_release(struct cells *cells);

static inline char *cell_at(const struct cells *cells, size_t index)
{
    return cells->bytes.text + cells->starts[index];
}

/* For what is not CSV. `split` adds the cells of a record's text. If it returns false, the record
 * goes on: it is called again with the next line added. */
struct splitter {
    bool (*split)(void *context, const char *text, struct cells *cells);
    void *context;
    char delimiter; /* if it has one: a hint of how numbers are written */
};

struct records {
    struct cells cells;   /* of the current record */
    struct origin origin; /* of its first line */
    bool comment;         /* it begins with # or a code fence, and is one line */
    bool failed;

    struct lines lines;
    struct splitter splitter;
    struct csv_parser *parser;
    struct buffer text;
    bool complete, oversized;
};

/* Takes over `lines`. The delimiter is used if there is no `split`. */
void records_init(struct records *records, struct lines lines, char delimiter,
                  struct splitter splitter);
/* Passes over blank lines. False at the end, or with `failed`; it may then be called again. */
bool records_next(struct records *records, struct error *err);
void records_release(struct records *records);
