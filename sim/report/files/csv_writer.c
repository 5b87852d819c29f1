#include "report/files/csv_writer.h"

#include "base/number.h"
#include "report/escape.h"

enum { PENDING_BYTES = 1 << 16 };

static struct buffer *next_cell(struct csv_writer *csv)
{
    if (csv->in_row)
        buffer_add_n(&csv->pending, ",", 1);
    csv->in_row = true;
    return &csv->pending;
}

void csv_word(struct csv_writer *csv, const char *word)
{
    buffer_add(next_cell(csv), word);
}

void csv_headings(struct csv_writer *csv, const char *names)
{
    csv_word(csv, names);
}

void csv_text(struct csv_writer *csv, const char *text)
{
    escape_csv(next_cell(csv), text);
}

void csv_number(struct csv_writer *csv, double value)
{
    number_exact(next_cell(csv), value);
}

void csv_integer(struct csv_writer *csv, int64_t value)
{
    number_integer(next_cell(csv), value);
}

void csv_seconds(struct csv_writer *csv, int64_t time_ms)
{
    number_seconds(next_cell(csv), time_ms);
}

static void write_pending(struct csv_writer *csv)
{
    if (!ferror(csv->file))
        fwrite(buffer_text(&csv->pending), 1, csv->pending.length, csv->file);
    buffer_clear(&csv->pending);
}

void csv_end_row(struct csv_writer *csv)
{
    buffer_add_n(&csv->pending, "\n", 1);
    csv->in_row = false;
    if (csv->file && csv->pending.length >= PENDING_BYTES)
        write_pending(csv);
}

void csv_finish(struct csv_writer *csv)
{
    write_pending(csv);
    buffer_release(&csv->pending);
}
