#include "input/table/lines.h"

enum { LONGEST_LINE_MIB = 16 * (MAX_FIELD_BYTES >> 20) };

void lines_init(struct lines *lines, struct stream *stream)
{
    *lines = (struct lines){.stream = stream, .origin.file = stream_name(stream)};
}

void lines_init_head(struct lines *lines, const struct stream *stream)
{
    size_t length = 0;
    const char *head = stream_head(stream, &length);
    if (length == STREAM_HEAD_BYTES)
        while (length && head[length - 1] != '\n' && head[length - 1] != '\r')
            length--;
    *lines = (struct lines){
        .origin.file = stream_name(stream), .at = head, .end = head + length, .has_returns = true};
}

static bool refill(struct lines *lines, struct error *err)
{
    size_t length = 0;
    lines->failed = lines->stream && !stream_next(lines->stream, &lines->at, &length, err);
    if (lines->failed || !length) {
        lines->stream = NULL;
        lines->end = lines->at;
        return false;
    }
    lines->end = lines->at + length;
    lines->has_returns = memchr(lines->at, '\r', length) != NULL;
    return true;
}

static const char *line_end(const struct lines *lines)
{
    if (!lines->has_returns)
        return memchr(lines->at, '\n', (size_t)(lines->end - lines->at));
    for (const char *at = lines->at; at < lines->end; at++)
        if ((unsigned char)*at <= '\r' && (*at == '\n' || *at == '\r'))
            return at;
    return NULL;
}

static bool deliver(struct lines *lines, const char *text, size_t length)
{
    if (lines->joined.length) {
        buffer_add_n(&lines->joined, text, length + 1);
        text = lines->joined.text;
        length = lines->joined.length - 1;
    }
    lines->text = text;
    lines->length = length;
    lines->origin.line += lines->origin.line < UINT32_MAX;
    return true;
}

bool lines_next(struct lines *lines, struct error *err)
{
    lines->joined.length = 0;
    while (lines->at != lines->end || refill(lines, err)) {
        const char *start = lines->at += lines->after_return && *lines->at == '\n';
        const char *stop = line_end(lines);
        lines->after_return = stop && *stop == '\r';
        lines->at = stop ? stop + 1 : lines->end;
        if (stop)
            return deliver(lines, start, (size_t)(stop - start));
        buffer_add_n(&lines->joined, start, (size_t)(lines->end - start));
        if (lines->joined.length >> 20 >= LONGEST_LINE_MIB) {
            lines->failed = true;
            lines->origin.line++;
            return fail_at(err, lines->origin, NULL,
                           "the line is longer than %d MiB; check that this is the right file",
                           LONGEST_LINE_MIB);
        }
    }
    return !lines->failed && lines->joined.length && deliver(lines, "\n", 0);
}

void lines_release(struct lines *lines)
{
    buffer_release(&lines->joined);
}
