/* One self-contained HTML page: no script, and nothing fetched. All text is escaped here. */
#ifndef SIM_REPORT_PAGE_H
#define SIM_REPORT_PAGE_H

#include "report/folder.h"
#include "report/grid.h"

enum page_group { GROUP_NONE, GROUP_TILES, GROUP_FIGURES, GROUP_LIST };

struct page {
    struct buffer html;
    enum page_group group; /* neighbours of one kind are laid out together */
    unsigned figures;
};

void page_init(struct page *page, const char *title, const char *subtitle); /* which may be NULL */
void page_release(struct page *page);

void page_answer(struct page *page, const char *text); /* the sentence or two that lead the page */
void page_tile(struct page *page, const char *label, const char *value, const char *detail);
void page_heading(struct page *page, const char *text);
void page_text(struct page *page, const char *text);
void page_note(struct page *page, const char *text); /* small print */
void page_item(struct page *page, const char *text); /* of a bulleted list */
void page_code(struct page *page, const char *text); /* a command or a file */
void page_table(struct page *page, const char *caption, const struct grid *grid); /* NULL: none */
void page_figure(struct page *page, const char *description, const char *svg);    /* see chart.h */

/* Ends the page and drafts it as report.html. */
bool page_write(struct page *page, struct folder *folder, struct error *err);

#endif
