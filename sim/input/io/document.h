/* JSON and YAML as one tree of text. */
#pragma once

#include "input/io/stream.h"

enum value_kind { VALUE_NULL, VALUE_TEXT, VALUE_LIST, VALUE_MAP };

struct value {
    enum value_kind kind;
    uint32_t line;
    const char *key;           /* in a map; else NULL */
    const char *text;          /* numbers and booleans as written; NULL unless VALUE_TEXT */
    const struct value *first; /* child of a list or map */
    const struct value *next;  /* sibling */
};

/* Reads one whole document into `arena`. A repeated key, a second document and an empty input are
 * errors. */
bool document_read(struct stream *stream, struct arena *arena, const struct value **root,
                   struct error *err);

/* Streams a large input, visiting each element of a top-level list or "items", or else each
 * document. An item is valid only during its visit. */
bool document_each_item(struct stream *stream,
                        bool (*visit)(void *context, const struct value *item, struct error *err),
                        void *context, struct error *err);

/* These take NULL, and give NULL for whatever is missing or of another kind. */
const struct value *value_get(const struct value *map, const char *key);
const char *value_text(const struct value *map, const char *key);
const struct value *value_first(const struct value *list_or_map);
