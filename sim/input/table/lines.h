/* The lines of a stream, or of a piece of text, whichever way they end. */
#pragma once

#include "input/io/stream.h"

struct lines {
    /* The current line. It is not NUL-terminated: text[length] is '\n' or '\r'. */
    const char *text;
    size_t length;
    struct origin origin;
    bool failed;

    struct stream *stream; /* NULL once nothing more will come */
    const char *at, *end;
    bool has_returns, after_return;
    struct buffer joined; /* a line that spans pieces */
};

void lines_init(struct lines *lines, struct stream *stream);
void lines_init_head(struct lines *lines, const struct stream *stream); /* its whole lines only */
bool lines_next(struct lines *lines, struct error *err); /* false at the end, or with `failed` */
void lines_release(struct lines *lines);
