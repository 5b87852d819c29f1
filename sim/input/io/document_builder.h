/* Turns a parser's events into the values of document.h. Only the parsers include this. */
#pragma once

#include "input/io/document.h"

/* A parser that has read this much without an event is inside a value that is too long, however
 * it is escaped. Stopping there keeps its buffer small. */
#define MAX_TOKEN_BYTES (8 * (size_t)MAX_FIELD_BYTES)

#define VALUE_BYTES 64 /* about what a token costs in memory, besides its text */

enum token_kind {
    TOKEN_NULL,
    TOKEN_TEXT,
    TOKEN_MERGE, /* YAML's plain "<<" */
    TOKEN_LIST,
    TOKEN_MAP,
    TOKEN_END
};

/* Where a map expects a key, any scalar is one. */
struct token {
    enum token_kind kind;
    uint32_t line;
    const char *text; /* need not end in a NUL */
    size_t length;
};

struct builder;

bool builder_take(struct builder *builder, struct token token, struct error *err);
bool refuse_long_value(struct origin origin, struct error *err); /* always false */

bool json_begins(const char *head, size_t length); /* could this be the start of JSON? */
bool json_parse(struct stream *stream, struct builder *builder, struct error *err);
bool yaml_parse(struct stream *stream, struct builder *builder, struct error *err);
