#include "report/grid.h"

#include "base/unicode.h"
#include "report/escape.h"

#include <stdlib.h>
#include <string.h>

enum { GAP = 2, NARROWEST_WRAPPED = 20 };

struct grid_cell {
    const char *text;
    enum tone tone;
    enum alignment alignment; /* of the column, in its heading */
};

void grid_text(struct grid *grid, const char *text)
{
    APPEND(grid->cells, grid->count, grid->capacity,
           (struct grid_cell){.text = arena_text(&grid->arena, text ? text : "")});
}

void grid_column(struct grid *grid, const char *heading, enum alignment alignment)
{
    grid_text(grid, heading);
    grid->cells[grid->columns++].alignment = alignment;
}

void grid_format(struct grid *grid, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    grid_text(grid, text.text);
    buffer_release(&text);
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

static const struct grid_cell *cell_at(const struct grid *grid, size_t row, size_t column)
{
    return &grid->cells[row * grid->columns + column];
}

static bool is_right(const struct grid *grid, size_t column)
{
    return grid->cells[column].alignment == ALIGN_RIGHT;
}

static size_t first_row(const struct grid *grid)
{
    for (size_t column = 0; column < grid->columns; column++)
        if (grid->cells[column].text[0])
            return 0;
    return 1;
}

static size_t *column_widths(const struct grid *grid)
{
    size_t *widths = allocate(grid->columns, sizeof *widths);
    size_t total = grid->indent;
    for (size_t column = 0; column < grid->columns; column++) {
        for (size_t row = 0; row <= grid_rows(grid); row++) {
            size_t width = text_width(cell_at(grid, row, column)->text);
            widths[column] = width > widths[column] ? width : widths[column];
        }
        total += widths[column] + (column ? GAP : 0);
    }
    for (; grid->width && total > grid->width; total--) {
        size_t *widest = NULL;
        for (size_t column = 0; column < grid->columns; column++)
            if (!is_right(grid, column) && widths[column] > (widest ? *widest : NARROWEST_WRAPPED))
                widest = &widths[column];
        if (!widest)
            break;
        --*widest;
    }
    return widths;
}

/* Moves as much of `*rest` as fits the width into `piece`, breaking at a space if there is one. */
static void take_piece(const char **rest, size_t width, struct buffer *piece)
{
    const char *text = *rest;
    size_t length = 0, space = 0, used = 0;
    struct character character;
    for (const char *next = text; next_character(&next, &character);
         length = (size_t)(next - text)) {
        if (character.code == ' ')
            space = length;
        used += character_width(character.code);
        if (used > width && length > 0) {
            length = space ? space : length;
            break;
        }
    }
    buffer_clear(piece);
    buffer_add_n(piece, text, length);
    *rest = text + length + strspn(text + length, " ");
}

static void terminal_row(const struct grid *grid, size_t row, const size_t *widths, bool colour,
                         struct buffer *out)
{
    struct buffer piece = {0};
    const char **rests = allocate(grid->columns, sizeof *rests);
    for (size_t column = 0; column < grid->columns; column++)
        rests[column] = cell_at(grid, row, column)->text;

    for (bool more = true; more;) {
        more = false;
        size_t spaces = grid->indent; /* held back, so that no line ends in them */
        for (size_t column = 0; column < grid->columns; column++) {
            take_piece(&rests[column], widths[column], &piece);
            more = more || *rests[column];
            size_t spare = widths[column] - text_width(piece.text);
            spaces += is_right(grid, column) ? spare : 0;
            if (piece.length) {
                enum tone tone = row ? cell_at(grid, row, column)->tone : TONE_FAINT;
                bool toned = colour && tone != TONE_PLAIN;
                buffer_format(out, "%*s%s", (int)spaces, "", tone_code(tone, toned));
                escape_terminal(out, piece.text);
                buffer_add(out, tone_code(TONE_PLAIN, toned));
                spaces = 0;
            }
            spaces += GAP + (is_right(grid, column) ? 0 : spare);
        }
        buffer_add(out, "\n");
    }
    free((void *)rests);
    buffer_release(&piece);
}

void grid_terminal(const struct grid *grid, bool colour, struct buffer *out)
{
    size_t *widths = column_widths(grid);
    for (size_t row = first_row(grid); row <= grid_rows(grid); row++)
        terminal_row(grid, row, widths, colour, out);
    free(widths);
}

static bool is_bold(const struct grid_cell *cell)
{
    return (cell->tone == TONE_STRONG || cell->tone == TONE_BAD) && cell->text[0];
}

void grid_markdown(const struct grid *grid, struct buffer *out)
{
    for (size_t row = 0; row <= grid_rows(grid); row++) {
        for (size_t column = 0; column < grid->columns; column++) {
            const struct grid_cell *cell = cell_at(grid, row, column);
            buffer_add(out, is_bold(cell) ? "| **" : "| ");
            escape_markdown(out, cell->text);
            buffer_add(out, is_bold(cell) ? "** " : " ");
        }
        buffer_add(out, "|\n");
        if (row > 0)
            continue;
        for (size_t column = 0; column < grid->columns; column++)
            buffer_add(out, is_right(grid, column) ? "|---:" : "|:---");
        buffer_add(out, "|\n");
    }
}

void grid_latex(const struct grid *grid, struct buffer *out)
{
    buffer_add(out, "\\begin{tabular}{");
    for (size_t column = 0; column < grid->columns; column++)
        buffer_add(out, is_right(grid, column) ? "r" : "l");
    buffer_add(out, "}\n\\hline\n");
    for (size_t row = 0; row <= grid_rows(grid); row++) {
        for (size_t column = 0; column < grid->columns; column++) {
            const struct grid_cell *cell = cell_at(grid, row, column);
            buffer_format(out, "%s%s", column ? " & " : "", is_bold(cell) ? "\\textbf{" : "");
            escape_latex(out, cell->text);
            buffer_add(out, is_bold(cell) ? "}" : "");
        }
        buffer_add(out, row ? " \\\\\n" : " \\\\\n\\hline\n");
    }
    buffer_add(out, "\\hline\n\\end{tabular}\n");
}

void grid_html(const struct grid *grid, struct buffer *out)
{
    static const char *const classes[] = {
        [TONE_PLAIN] = "",     [TONE_STRONG] = " strong",   [TONE_FAINT] = " faint",
        [TONE_GOOD] = " good", [TONE_WARNING] = " warning", [TONE_BAD] = " bad",
    };
    buffer_add(out, "<table>\n");
    for (size_t row = first_row(grid); row <= grid_rows(grid); row++) {
        const char *tag = row ? "td" : "th";
        buffer_add(out, row ? "<tr>" : "<thead><tr>");
        for (size_t column = 0; column < grid->columns; column++) {
            const struct grid_cell *cell = cell_at(grid, row, column);
            const char *side = is_right(grid, column)                        ? "right"
                               : text_width(cell->text) <= NARROWEST_WRAPPED ? "left short"
                                                                             : "left";
            buffer_format(out, "<%s class=\"%s%s\">", tag, side, classes[cell->tone]);
            escape_xml(out, cell->text);
            buffer_format(out, "</%s>", tag);
        }
        buffer_add(out, row ? "</tr>\n" : "</tr></thead>\n");
    }
    buffer_add(out, "</table>\n");
}
