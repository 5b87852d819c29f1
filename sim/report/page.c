#include "report/page.h"

#include "base/assets.h"
#include "packsim.h"
#include "report/escape.h"

#include <string.h>

static void enter_group(struct page *page, enum page_group group)
{
    static const char *const tags[][2] = {
        [GROUP_NONE] = {"", ""},
        [GROUP_TILES] = {"<div class=\"tiles\">\n", "</div>\n"},
        [GROUP_FIGURES] = {"<div class=\"figures\">\n", "</div>\n"},
        [GROUP_LIST] = {"<ul>\n", "</ul>\n"},
    };
    if (page->group != group)
        buffer_format(&page->html, "%s%s", tags[page->group][1], tags[group][0]);
    page->group = group;
}

/* `tag` may carry attributes. NULL text adds nothing. */
static void add_element(struct page *page, const char *tag, const char *text)
{
    if (!text)
        return;
    buffer_format(&page->html, "<%s>", tag);
    escape_xml(&page->html, text);
    buffer_format(&page->html, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

static void add_block(struct page *page, const char *tag, const char *text)
{
    enter_group(page, GROUP_NONE);
    add_element(page, tag, text);
}

void page_init(struct page *page, const char *title, const char *subtitle)
{
    *page = (struct page){0};
    buffer_add(&page->html,
               "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
               "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
               "<meta http-equiv=\"Content-Security-Policy\" "
               "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n");
    add_element(page, "title", title);
    buffer_format(&page->html, "<style>\n%s</style>\n</head>\n<body>\n<main>\n",
                  asset_find("plots/page.css")->text);
    add_element(page, "h1", title);
    add_element(page, "p class=\"subtitle\"", subtitle);
}

void page_release(struct page *page)
{
    buffer_release(&page->html);
}

void page_answer(struct page *page, const char *text)
{
    add_block(page, "p class=\"answer\"", text);
}

void page_tile(struct page *page, const char *label, const char *value, const char *detail)
{
    enter_group(page, GROUP_TILES);
    buffer_add(&page->html, "<div>\n");
    add_element(page, "span", label);
    add_element(page, "b", value);
    add_element(page, "small", detail);
    buffer_add(&page->html, "</div>\n");
}

void page_heading(struct page *page, const char *text)
{
    add_block(page, "h2", text);
}

void page_text(struct page *page, const char *text)
{
    add_block(page, "p", text);
}

void page_note(struct page *page, const char *text)
{
    add_block(page, "p class=\"note\"", text);
}

void page_item(struct page *page, const char *text)
{
    enter_group(page, GROUP_LIST);
    add_element(page, "li", text);
}

void page_code(struct page *page, const char *text)
{
    add_block(page, "pre", text);
}

void page_table(struct page *page, const char *caption, const struct grid *grid)
{
    add_block(page, "h3", caption);
    buffer_add(&page->html, "<div class=\"table\">\n");
    grid_html(grid, &page->html);
    buffer_add(&page->html, "</div>\n");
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
static void add_svg(struct page *page, const char *svg)
{
    const char *copied = svg;
    bool in_tag = false;
    for (const char *at = svg; *at; at++) {
        in_tag = *at == '<' || (in_tag && *at != '>');
        size_t lead = in_tag ? before_id(at) : 0;
        if (!lead)
            continue;
        buffer_add_n(&page->html, copied, (size_t)(at - copied) + lead);
        buffer_format(&page->html, "f%u-", page->figures);
        copied = at + lead;
    }
    buffer_add(&page->html, copied);
}

void page_figure(struct page *page, const char *description, const char *svg)
{
    const char *root = strstr(svg, "<svg");
    enter_group(page, GROUP_FIGURES);
    page->figures++;
    buffer_add(&page->html, "<figure role=\"img\" aria-label=\"");
    escape_xml(&page->html, description);
    buffer_add(&page->html, "\">\n");
    add_svg(page, root ? root : "");
    buffer_add(&page->html, "</figure>\n");
}

bool page_write(struct page *page, struct folder *folder, struct error *err)
{
    add_block(page, "footer", "Simulated with packsim " PS_VERSION);
    buffer_add(&page->html, "</main>\n</body>\n</html>\n");
    return folder_write(folder, "report.html", &page->html, err);
}
