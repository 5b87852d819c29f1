/* A table of a report. Cells are plain text, and are
 * escaped when rendered. A zeroed grid is empty: add the columns, then the cells row by row. */
#pragma once

#include "base/base.h"

#define GRID_GLUE '\x1f' /* shown as a space, at which a cell is never wrapped */

enum { GRID_NARROWEST_WRAPPED = 20 }; /* columns; a narrower cell is never wrapped */

/* Emphasis. Words carry the meaning; colour only repeats it. */
enum tone { TONE_PLAIN, TONE_STRONG, TONE_FAINT, TONE_GOOD, TONE_WARNING, TONE_BAD };

enum alignment { ALIGN_LEFT, ALIGN_RIGHT };

struct grid_cell {
    const char *text;
    enum alignment alignment; /* of the column, in its heading */
    enum tone tone;
};

struct grid {
    struct grid_cell *cells; /* the headings are the first row */
    size_t count, capacity;
    size_t columns;
    size_t indent; /* on a terminal */
    bool wraps;    /* on a terminal, left-aligned cells are wrapped to fit its width if possible */
    size_t rows_left_out;
    struct arena arena;
};

/* If every heading is "", the terminal and HTML show no row of headings. */
void grid_column(struct grid *grid, const char *heading, enum alignment alignment);

/* Several at once, each as LEFT("Heading") or RIGHT("Heading"). */
#define LEFT(heading) ((struct grid_cell){heading, ALIGN_LEFT, TONE_PLAIN})
#define RIGHT(heading) ((struct grid_cell){heading, ALIGN_RIGHT, TONE_PLAIN})
#define GRID_COLUMNS(grid, ...) grid_columns(grid, (struct grid_cell[]){__VA_ARGS__, {0}})
void grid_columns(struct grid *grid, const struct grid_cell *headings);

void grid_text(struct grid *grid, const char *text); /* copied; NULL is empty */
#define GRID_TEXTS(grid, ...)                                                                      \
    grid_texts(grid, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))
void grid_texts(struct grid *grid, const char *const *texts, size_t count);
void grid_format(struct grid *grid, const char *format, ...) __attribute__((format(printf, 2, 3)));
void grid_tone(struct grid *grid, enum tone tone); /* of the last cell */
size_t grid_rows(const struct grid *grid);         /* complete ones, without the headings */
void grid_release(struct grid *grid);

/* Of a list of `total` rows, keeps the first few, and says how many more there are. */
void grid_keep_rows(struct grid *grid, size_t rows, size_t total);

/* For back ends. Row 0 is the headings, and grid_first_row is 1 if they are all empty. */
size_t grid_first_row(const struct grid *grid);

static inline const struct grid_cell *grid_cell(const struct grid *grid, size_t row, size_t column)
{
    return &grid->cells[row * grid->columns + column];
}

static inline bool grid_is_right(const struct grid *grid, size_t column)
{
    return grid->cells[column].alignment == ALIGN_RIGHT;
}

static inline bool grid_cell_is_bold(const struct grid_cell *cell)
{
    return (cell->tone == TONE_STRONG || cell->tone == TONE_BAD) && cell->text[0];
}
