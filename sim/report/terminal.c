#include "report/terminal.h"

#include "report/escape.h"

#include <stdlib.h>
#include <unistd.h>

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

void terminal_paragraph(struct buffer *out, const char *text, enum tone tone, bool colour)
{
    colour = colour && tone != TONE_PLAIN;
    buffer_add(out, tone_code(tone, colour));
    text_wrap(out, text, 0, TERMINAL_WIDTH);
    out->length--; /* the tone ends before the line does */
    buffer_format(out, "%s\n", tone_code(TONE_PLAIN, colour));
}
