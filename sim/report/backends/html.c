/* A report as a page, styled by plots/page.css. */
#include "base/assets.h"
#include "packsim.h"
#include "report/escape.h"
#include "report/report.h"

/* `tag` may carry attributes. NULL text adds nothing. */
static void add_element(struct buffer *out, const char *tag, const char *text)
{
    if (!text)
        return;
    buffer_format(out, "<%s>", tag);
    escape_xml(out, text);
    buffer_format(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

static void add_table(const struct grid *grid, struct buffer *out)
{
    static const char *const classes[] = {
        [TONE_PLAIN] = "",     [TONE_STRONG] = " strong",   [TONE_FAINT] = " faint",
        [TONE_GOOD] = " good", [TONE_WARNING] = " warning", [TONE_BAD] = " bad",
    };
    buffer_add(out, "<table>\n");
    for (size_t row = grid_first_row(grid); row <= grid_rows(grid); row++) {
        const char *tag = row ? "td" : "th";
        buffer_add(out, row ? "<tr>" : "<thead><tr>");
        for (size_t column = 0; column < grid->columns; column++) {
            const struct grid_cell *cell = grid_cell(grid, row, column);
            const char *side = grid_is_right(grid, column)                        ? "right"
                               : text_width(cell->text) <= GRID_NARROWEST_WRAPPED ? "left short"
                                                                                  : "left";
            buffer_format(out, "<%s class=\"%s%s\">", tag, side, classes[cell->tone]);
            escape_xml(out, cell->text);
            buffer_format(out, "</%s>", tag);
        }
        buffer_add(out, row ? "</tr>\n" : "</tr></thead>\n");
    }
    buffer_add(out, "</table>\n");
}

/* How much of a tag's text from `at` leads up to the name of an id; 0 if none follows. */
static size_t before_id(const char *at)
{
    static const char *const leads[] = {" id=\"", " id='", "href=\"#", "href='#", "url(#"};
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (*at == leads[i][0] && starts_with(at, leads[i]))
            return strlen(leads[i]);
    return 0;
}

/* Every plot uses the same ids, which must differ within a page. Text is left as it is. */
static void add_svg(struct buffer *out, const char *svg, size_t number)
{
    const char *copied = svg;
    bool in_tag = false;
    for (const char *at = svg; *at; at++) {
        in_tag = *at == '<' || (in_tag && *at != '>');
        size_t lead = in_tag ? before_id(at) : 0;
        if (!lead)
            continue;
        buffer_add_n(out, copied, (size_t)(at - copied) + lead);
        buffer_format(out, "f%zu-", number);
        copied = at + lead;
    }
    buffer_add(out, copied);
}

static void add_block(const struct report_block *block, size_t number, struct buffer *out)
{
    static const char *const tags[] = {[BLOCK_ANSWER] = "p class=\"answer\"",
                                       [BLOCK_HEADING] = "h2",
                                       [BLOCK_PARAGRAPH] = "p",
                                       [BLOCK_ITEM] = "li"};
    if (block->kind == BLOCK_TILE) {
        buffer_add(out, "<div>\n");
        add_element(out, "span", block->text);
        add_element(out, "b", block->value);
        add_element(out, "small", block->detail);
        buffer_add(out, "</div>\n");
    } else if (block->kind == BLOCK_TABLE) {
        add_element(out, "h3", block->text);
        buffer_add(out, "<div class=\"table\">\n");
        add_table(&block->grid, out);
        buffer_add(out, "</div>\n");
        add_element(out, "p class=\"note\"", block->detail);
    } else if (block->kind == BLOCK_CHART) {
        const char *root = strstr(block->detail, "<svg");
        buffer_add(out, "<figure role=\"img\" aria-label=\"");
        escape_xml(out, block->text);
        buffer_add(out, "\">\n");
        add_svg(out, root ? root : "", number);
        buffer_add(out, "</figure>\n");
    } else {
        add_element(out, block->tone == TONE_FAINT ? "p class=\"note\"" : tags[block->kind],
                    block->text);
    }
}

void report_as_html(const struct report *report, struct buffer *out)
{
    /* Neighbours of these kinds are laid out together. */
    static const char *const groups[][2] = {
        [BLOCK_ITEM] = {"<ul>\n", "</ul>\n"},
        [BLOCK_TILE] = {"<div class=\"tiles\">\n", "</div>\n"},
        [BLOCK_CHART] = {"<div class=\"figures\">\n", "</div>\n"}};
    buffer_add(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                    "<meta http-equiv=\"Content-Security-Policy\" "
                    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n");
    add_element(out, "title", report->title);
    buffer_format(out, "<style>\n%s</style>\n</head>\n<body>\n<main>\n",
                  asset_find("plots/page.css")->text);
    add_element(out, "h1", report->title);
    add_element(out, "p class=\"subtitle\"", report->subtitle);
    size_t charts = 0;
    for (size_t i = 0; i < report->count; i++) {
        const struct report_block *block = &report->blocks[i];
        const char *const *group = groups[block->kind];
        if (group[0] && (i == 0 || block[-1].kind != block->kind))
            buffer_add(out, group[0]);
        add_block(block, charts += block->kind == BLOCK_CHART, out);
        if (group[1] && (i + 1 == report->count || block[1].kind != block->kind))
            buffer_add(out, group[1]);
    }
    add_element(out, "footer", "Simulated with packsim " PS_VERSION);
    buffer_add(out, "</main>\n</body>\n</html>\n");
}
