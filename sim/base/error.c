#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *err, enum error_kind kind, struct origin origin, const char *field,
               const char *format, ...)
{
    SCOPED(buffer) text = {0};
    if (origin.file && origin.line)
        buffer_format(&text, "%s:%u: ", origin.file, origin.line);
    else if (origin.file)
        buffer_format(&text, "%s: ", origin.file);
    if (field)
        buffer_format(&text, "%.80s: ", field);

    BUFFER_FORMAT_REST(&text, format);

    /* Messages quote users' text, which must not steer the terminal or break the line. */
    blank_controls(text.text);
    err->kind = kind;
    snprintf(err->message, sizeof err->message, "%s", text.text);
}
