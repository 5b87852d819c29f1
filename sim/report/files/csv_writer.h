/* Writes CSV rows quickly: `struct csv_writer csv = {.file = file};`, cells and csv_end_row, then
 * csv_finish. Whoever closes the file learns of a failed write. */
#pragma once

#include "base/base.h"

struct csv_writer {
    FILE *file; /* or NULL, to keep every row in `pending` */
    struct buffer pending;
    bool in_row;
};

void csv_headings(struct csv_writer *csv, const char *names); /* our own, as "a,b,c" */
void csv_word(struct csv_writer *csv, const char *word);      /* our own, which needs no escape */
void csv_text(struct csv_writer *csv, const char *text);      /* see escape_csv; NULL is empty */
void csv_number(struct csv_writer *csv, double value);        /* exact; empty unless finite */
void csv_integer(struct csv_writer *csv, int64_t value);
void csv_seconds(struct csv_writer *csv, int64_t time_ms); /* empty for TIME_NONE */
void csv_end_row(struct csv_writer *csv);
void csv_finish(struct csv_writer *csv); /* writes what is pending; the file stays open */
