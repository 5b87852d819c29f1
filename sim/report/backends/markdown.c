/* A report as GitHub's Markdown, with headings small enough for a comment on a pull request. */
#include "report/escape.h"
#include "report/report.h"

static void add_table(const struct grid *grid, struct buffer *out)
{
    for (size_t row = 0; row <= grid_rows(grid); row++) {
        for (size_t column = 0; column < grid->columns; column++) {
            const struct grid_cell *cell = grid_cell(grid, row, column);
            buffer_add(out, grid_cell_is_bold(cell) ? "| **" : "| ");
            escape_markdown(out, cell->text);
            buffer_add(out, grid_cell_is_bold(cell) ? "** " : " ");
        }
        buffer_add(out, "|\n");
        if (row > 0)
            continue;
        for (size_t column = 0; column < grid->columns; column++)
            buffer_add(out, grid_is_right(grid, column) ? "|---:" : "|:---");
        buffer_add(out, "|\n");
    }
}

static void add_line(struct buffer *out, const char *before, const char *text, const char *after)
{
    if (!text)
        return;
    buffer_add(out, before);
    escape_markdown(out, text);
    buffer_add(out, after);
}

static void add_block(const struct report_block *block, struct buffer *out)
{
    SCOPED(buffer) tile = {0};
    bool bold = block->tone == TONE_GOOD || block->tone == TONE_WARNING || block->tone == TONE_BAD;
    switch (block->kind) {
    case BLOCK_ANSWER:
    case BLOCK_PARAGRAPH:
        add_line(out, bold ? "**" : "", block->text, bold ? "**\n" : "\n");
        break;
    case BLOCK_HEADING:
        add_line(out, "### ", block->text, "\n");
        break;
    case BLOCK_ITEM:
        add_line(out, "- ", block->text, "\n");
        break;
    case BLOCK_TILE:
        report_tile_text(block, &tile);
        add_line(out, "- ", tile.text, "\n");
        break;
    case BLOCK_TABLE:
        add_line(out, "#### ", block->text, "\n\n");
        add_table(&block->grid, out);
        add_line(out, "\n", block->detail, "\n");
        break;
    case BLOCK_CHART:
        add_line(out, "![", block->text, "](");
        add_line(out, "", block->value, ")\n");
        break;
    }
}

void report_as_markdown(const struct report *report, struct buffer *out)
{
    add_line(out, "### ", report->title, "\n");
    add_line(out, "\n", report->subtitle, "\n");
    for (size_t i = 0; i < report->count; i++) {
        const struct report_block *block = &report->blocks[i];
        bool lists = block->kind == BLOCK_ITEM || block->kind == BLOCK_TILE;
        if (i ? !lists || block->kind != block[-1].kind : report->title != NULL)
            buffer_add(out, "\n");
        add_block(block, out);
    }
}
