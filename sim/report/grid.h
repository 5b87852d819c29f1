/* A table for people, built once and rendered for any medium. Cells are plain text, and are
 * escaped when rendered. A zeroed grid is empty: add the columns, then the cells row by row. */
#ifndef SIM_REPORT_GRID_H
#define SIM_REPORT_GRID_H

#include "base/memory.h"
#include "report/terminal.h"

#define GRID_GLUE '\x1f' /* shown as a space, at which a cell is never wrapped */

enum alignment { ALIGN_LEFT, ALIGN_RIGHT };

struct grid {
    struct grid_cell *cells; /* the headings are the first row */
    size_t count, capacity;
    size_t columns;
    size_t indent; /* on a terminal */
    size_t width;  /* on a terminal, wrap left-aligned cells to fit this if possible; 0: never */
    struct arena arena;
};

/* If every heading is "", the terminal and HTML show no row of headings. */
void grid_column(struct grid *grid, const char *heading, enum alignment alignment);
void grid_text(struct grid *grid, const char *text); /* copied; NULL is empty */
void grid_format(struct grid *grid, const char *format, ...) __attribute__((format(printf, 2, 3)));
void grid_tone(struct grid *grid, enum tone tone); /* of the last cell */
size_t grid_rows(const struct grid *grid);         /* complete ones, without the headings */
void grid_release(struct grid *grid);

/* Each appends whole lines. */
void grid_terminal(const struct grid *grid, bool colour, struct buffer *out);
void grid_markdown(const struct grid *grid, struct buffer *out);
void grid_latex(const struct grid *grid, struct buffer *out); /* a tabular; it needs no package */
void grid_html(const struct grid *grid, struct buffer *out);

#endif
