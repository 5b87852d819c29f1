/* The one document that every command builds for people: a list of blocks of plain text, which a
 * back end escapes and lays out. A zeroed report is empty. Every text is copied. */
#pragma once

#include "report/grid.h"

enum block_kind {
    BLOCK_ANSWER, /* the sentence or two that lead the report */
    BLOCK_HEADING,
    BLOCK_PARAGRAPH, /* with TONE_FAINT, small print */
    BLOCK_ITEM,      /* of a bulleted list */
    BLOCK_TILE,      /* a headline figure */
    BLOCK_TABLE,
    BLOCK_CHART
};

struct report_block {
    enum block_kind kind;
    enum tone tone;
    const char *text;   /* a tile's label; a table's caption, or NULL; a chart's title */
    const char *value;  /* a tile's figure; a chart's file name */
    const char *detail; /* or NULL: what stands below a tile or a table; a chart's SVG */
    struct grid grid;
};

struct report {
    const char *title, *subtitle; /* each may be NULL */
    struct report_block *blocks;
    size_t count, capacity;
    struct arena arena;
};

void report_title(struct report *report, const char *title, const char *subtitle);
void report_release(struct report *report);

/* Each of these four leaves out a text that is empty. */
void report_answer(struct report *report, enum tone tone, const char *text);
void report_heading(struct report *report, const char *text);
void report_paragraph(struct report *report, enum tone tone, const char *text);
void report_item(struct report *report, const char *text);

void report_tile(struct report *report, const char *label, const char *value, const char *detail);

/* Takes the grid over, and leaves it zeroed. One with no rows is left out. */
void report_table(struct report *report, const char *caption, struct grid *grid);

/* For chart_draw. */
void report_chart(struct report *report, const char *title, const char *file, const char *svg);

/* ---- Back ends. Each appends the whole report. ------------------------------------------- */

/* A tile as one line, for a medium that has no tiles. */
void report_tile_text(const struct report_block *tile, struct buffer *out);

/* It shows no title and no charts. */
void report_as_text(const struct report *report, bool colour, struct buffer *out);
void report_as_markdown(const struct report *report, struct buffer *out);

/* For \input into a paper: tables are floats that need no package, and the rest is comments. */
void report_as_latex(const struct report *report, struct buffer *out);

/* One self-contained page: no script, and nothing fetched. */
void report_as_html(const struct report *report, struct buffer *out);
