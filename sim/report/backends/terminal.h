/* What a terminal can show. Help and notices use this too. */
#pragma once

#include "report/report.h"

enum { TERMINAL_WIDTH = 80 };

/* True on a terminal, unless NO_COLOR is set or TERM is "dumb". */
bool terminal_has_colour(FILE *stream);

/* The code that starts a tone, or with TONE_PLAIN ends it; "" without colour. */
const char *tone_code(enum tone tone, bool colour);
