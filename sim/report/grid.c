#include "report/grid.h"

void grid_text(struct grid *grid, const char *text)
{
    APPEND(grid->cells, grid->count, grid->capacity,
           (struct grid_cell){.text = arena_text(&grid->arena, text ? text : "")});
}

void grid_texts(struct grid *grid, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        grid_text(grid, texts[i]);
}

void grid_column(struct grid *grid, const char *heading, enum alignment alignment)
{
    grid_text(grid, heading);
    grid->cells[grid->columns++].alignment = alignment;
}

void grid_columns(struct grid *grid, const struct grid_cell *headings)
{
    for (; headings->text; headings++)
        grid_column(grid, headings->text, headings->alignment);
}

void grid_format(struct grid *grid, const char *format, ...)
{
    SCOPED(buffer) text = {0};
    BUFFER_FORMAT_REST(&text, format);
    grid_text(grid, text.text);
}

void grid_tone(struct grid *grid, enum tone tone)
{
    grid->cells[grid->count - 1].tone = tone;
}

size_t grid_rows(const struct grid *grid)
{
    return grid->columns ? grid->count / grid->columns - 1 : 0;
}

void grid_release(struct grid *grid)
{
    free(grid->cells);
    arena_release(&grid->arena);
    *grid = (struct grid){0};
}

void grid_keep_rows(struct grid *grid, size_t rows, size_t total)
{
    if (total <= rows)
        return;
    grid->count = (rows + 1) * grid->columns;
    grid->rows_left_out = total - rows;
}

size_t grid_first_row(const struct grid *grid)
{
    for (size_t column = 0; column < grid->columns; column++)
        if (grid->cells[column].text[0])
            return 0;
    return 1;
}
