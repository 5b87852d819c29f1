#include "report/backends/terminal.h"

#include "base/unicode.h"
#include "report/escape.h"

#include <unistd.h>

enum { GAP = 2 };

bool terminal_has_colour(FILE *stream)
{
    const char *refused = getenv("NO_COLOR");
    return isatty(fileno(stream)) && !(refused && *refused) && !same_text(getenv("TERM"), "dumb");
}

const char *tone_code(enum tone tone, bool colour)
{
    static const char *const codes[] = {
        [TONE_PLAIN] = "\033[0m", [TONE_STRONG] = "\033[1m",   [TONE_FAINT] = "\033[2m",
        [TONE_GOOD] = "\033[32m", [TONE_WARNING] = "\033[33m", [TONE_BAD] = "\033[1;31m",
    };
    return colour ? codes[tone] : "";
}

static void add_paragraph(struct buffer *out, const char *text, enum tone tone, bool colour)
{
    colour = colour && tone != TONE_PLAIN;
    buffer_add(out, tone_code(tone, colour));
    text_wrap(out, text, 0, TERMINAL_WIDTH);
    out->length--; /* the tone ends before the line does */
    buffer_format(out, "%s\n", tone_code(TONE_PLAIN, colour));
}

static size_t *column_widths(const struct grid *grid)
{
    size_t *widths = allocate(grid->columns, sizeof *widths);
    size_t total = grid->indent;
    for (size_t column = 0; column < grid->columns; column++) {
        for (size_t row = 0; row <= grid_rows(grid); row++) {
            size_t width = text_width(grid_cell(grid, row, column)->text);
            widths[column] = MAX(width, widths[column]);
        }
        total += widths[column] + (column ? GAP : 0);
    }
    for (; grid->wraps && total > TERMINAL_WIDTH; total--) {
        size_t *widest = NULL;
        for (size_t column = 0; column < grid->columns; column++)
            if (!grid_is_right(grid, column) &&
                widths[column] > (widest ? *widest : GRID_NARROWEST_WRAPPED))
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

static void add_row(const struct grid *grid, size_t row, const size_t *widths, bool colour,
                    struct buffer *out)
{
    SCOPED(buffer) piece = {0};
    FREED const char **rests = allocate(grid->columns, sizeof *rests);
    for (size_t column = 0; column < grid->columns; column++)
        rests[column] = grid_cell(grid, row, column)->text;

    for (bool more = true; more;) {
        more = false;
        size_t spaces = grid->indent; /* held back, so that no line ends in them */
        for (size_t column = 0; column < grid->columns; column++) {
            take_piece(&rests[column], widths[column], &piece);
            more = more || *rests[column];
            size_t spare = widths[column] - text_width(piece.text);
            spaces += grid_is_right(grid, column) ? spare : 0;
            if (piece.length) {
                enum tone tone = row ? grid_cell(grid, row, column)->tone : TONE_FAINT;
                bool toned = colour && tone != TONE_PLAIN;
                buffer_format(out, "%*s%s", (int)spaces, "", tone_code(tone, toned));
                escape_terminal(out, piece.text);
                buffer_add(out, tone_code(TONE_PLAIN, toned));
                spaces = 0;
            }
            spaces += GAP + (grid_is_right(grid, column) ? 0 : spare);
        }
        buffer_add(out, "\n");
    }
}

static void add_table(const struct grid *grid, bool colour, struct buffer *out)
{
    size_t *widths = column_widths(grid);
    for (size_t row = grid_first_row(grid); row <= grid_rows(grid); row++)
        add_row(grid, row, widths, colour, out);
    free(widths);
}

static void add_block(const struct report_block *block, bool colour, struct buffer *out)
{
    if (block->kind == BLOCK_ITEM) {
        buffer_add(out, "  - ");
        text_wrap(out, block->text, 4, TERMINAL_WIDTH);
    } else if (block->kind == BLOCK_TILE) {
        SCOPED(buffer) line = {0};
        report_tile_text(block, &line);
        add_paragraph(out, line.text, TONE_PLAIN, colour);
    } else if (block->kind == BLOCK_TABLE) {
        if (block->text)
            add_paragraph(out, block->text, TONE_STRONG, colour);
        add_table(&block->grid, colour, out);
        if (block->detail)
            buffer_format(out, "%*s%s\n", (int)block->grid.indent, "", block->detail);
    } else {
        add_paragraph(out, block->text, block->tone, colour);
    }
}

void report_as_text(const struct report *report, bool colour, struct buffer *out)
{
    const struct report_block *last = NULL;
    for (size_t i = 0; i < report->count; i++) {
        const struct report_block *block = &report->blocks[i];
        if (block->kind == BLOCK_CHART)
            continue;
        bool lists = block->kind == BLOCK_ITEM || block->kind == BLOCK_TILE;
        bool joins = last && (last->kind == BLOCK_HEADING ? block->kind != BLOCK_HEADING
                                                          : lists && block->kind == last->kind);
        if (last && !joins)
            buffer_add(out, "\n");
        add_block(block, colour, out);
        last = block;
    }
}
