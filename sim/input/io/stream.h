/* The bytes of one input, decompressed, as UTF-8 with no byte-order mark. */
#pragma once

#include "base/base.h"

struct stream;

/* "-" is standard input; "builtin:PATH" is a compiled-in asset. NULL on failure. The text never
 * holds a NUL: a binary file is an error. `encoding` is that of --encoding, or NULL. */
struct stream *stream_open(const char *path, const char *encoding, struct error *err);
struct stream *stream_from_memory(const char *name, const void *bytes, size_t length,
                                  struct error *err); /* borrows both */
void stream_close(struct stream *stream);
const char *stream_name(const struct stream *stream);

/* The first STREAM_HEAD_BYTES at most, NUL-terminated. Reading still begins at the start. */
const char *stream_head(const struct stream *stream, size_t *length);

/* The next piece, valid until the next call. Its length is 0 at a clean end. */
bool stream_next(struct stream *stream, const char **bytes, size_t *length, struct error *err);

uint64_t stream_digest(const struct stream *stream);            /* of what has been read */
const char *stream_other_encoding(const struct stream *stream); /* NULL if all of that was UTF-8 */
