/* Users' text, made safe for each place that it goes. Each call appends to `out`, and all but
 * escape_csv turn bytes that are not UTF-8 into U+FFFD. NULL counts as empty. */
#pragma once

#include "base/base.h"

void escape_terminal(struct buffer *out, const char *text); /* controls become spaces */
void escape_json(struct buffer *out, const char *text);     /* adds the quotes too */
void escape_xml(struct buffer *out, const char *text);      /* also HTML, and attribute values */
void escape_markdown(struct buffer *out, const char *text); /* one line, fit for a table cell */
void escape_latex(struct buffer *out, const char *text);

/* A text cell, quoted if need be. If, after any apostrophes, it begins with = + - @, a tab or a
 * carriage return, it gets one more apostrophe in front, so that a spreadsheet does not take it for
 * a formula. A reader undoes that by dropping the first apostrophe of such a cell. */
void escape_csv(struct buffer *out, const char *text);

size_t text_width(const char *text); /* in terminal columns */

/* As escape_terminal, in at most `width` columns: the middle of a longer text becomes "...". */
void text_shorten(struct buffer *out, const char *text, size_t width);

/* As escape_terminal, broken at spaces to end by column `width`. It continues the line that `out`
 * ends with, indents further lines, and adds the last line break. */
void text_wrap(struct buffer *out, const char *text, size_t indent, size_t width);
