#include "report/report.h"

#include "base/number.h"

void report_title(struct report *report, const char *title, const char *subtitle)
{
    report->title = arena_text(&report->arena, title);
    report->subtitle = arena_text(&report->arena, subtitle);
}

void report_release(struct report *report)
{
    for (size_t i = 0; i < report->count; i++)
        grid_release(&report->blocks[i].grid);
    free(report->blocks);
    arena_release(&report->arena);
    *report = (struct report){0};
}

static void add(struct report *report, struct report_block block)
{
    if (block.kind != BLOCK_TABLE && (!block.text || !*block.text))
        return;
    block.text = arena_text(&report->arena, block.text);
    block.value = arena_text(&report->arena, block.value);
    block.detail = arena_text(&report->arena, block.detail);
    APPEND(report->blocks, report->count, report->capacity, block);
}

void report_answer(struct report *report, enum tone tone, const char *text)
{
    add(report, (struct report_block){BLOCK_ANSWER, tone, .text = text});
}

void report_heading(struct report *report, const char *text)
{
    add(report, (struct report_block){BLOCK_HEADING, TONE_STRONG, .text = text});
}

void report_paragraph(struct report *report, enum tone tone, const char *text)
{
    add(report, (struct report_block){BLOCK_PARAGRAPH, tone, .text = text});
}

void report_item(struct report *report, const char *text)
{
    add(report, (struct report_block){BLOCK_ITEM, .text = text});
}

void report_tile(struct report *report, const char *label, const char *value, const char *detail)
{
    add(report, (struct report_block){BLOCK_TILE, .text = label, .value = value, .detail = detail});
}

void report_table(struct report *report, const char *caption, struct grid *grid)
{
    if (!grid_rows(grid)) {
        grid_release(grid);
        return;
    }
    const char *more = grid->rows_left_out
                           ? arena_format(&grid->arena, "and %s more",
                                          human_count((double)grid->rows_left_out).text)
                           : NULL;
    add(report, (struct report_block){BLOCK_TABLE, .text = caption, .detail = more, .grid = *grid});
    *grid = (struct grid){0};
}

void report_chart(struct report *report, const char *title, const char *file, const char *svg)
{
    add(report, (struct report_block){BLOCK_CHART, .text = title, .value = file, .detail = svg});
}

void report_tile_text(const struct report_block *tile, struct buffer *out)
{
    buffer_format(out, "%s: %s", tile->text, tile->value);
    if (tile->detail)
        buffer_format(out, " (%s)", tile->detail);
}
