/* Emphasis in a report. Words carry the meaning; colour only repeats it. */
#ifndef SIM_REPORT_TERMINAL_H
#define SIM_REPORT_TERMINAL_H

#include "base/text.h"

#include <stdio.h>

enum { TERMINAL_WIDTH = 80 };

enum tone { TONE_PLAIN, TONE_STRONG, TONE_FAINT, TONE_GOOD, TONE_WARNING, TONE_BAD };

/* True on a terminal, unless NO_COLOR is set or TERM is "dumb". */
bool terminal_has_colour(FILE *stream);

/* The code that starts a tone, or with TONE_PLAIN ends it; "" without colour. */
const char *tone_code(enum tone tone, bool colour);

/* Appends the text, wrapped to the terminal's width, and a line break. */
void terminal_paragraph(struct buffer *out, const char *text, enum tone tone, bool colour);

#endif
