/* Text in any encoding, turned into UTF-8 by iconv. */
#pragma once

#include "base/base.h"

#include <iconv.h>

enum { LONGEST_CHARACTER_BYTES = 16 }; /* with any shift sequence before it */

struct encoding {
    const char *name;      /* for iconv */
    bool given;            /* by the user, so that a byte which it lacks is an error */
    bool not_utf8;         /* some byte was read as Windows-1252, or as the given encoding */
    iconv_t converters[2]; /* from `name` and from Windows-1252; NULL until they are needed */
};

bool encoding_is_known(const char *name);

/* A byte-order mark outranks `given`, which may be NULL. Returns the mark's length. */
size_t encoding_choose(struct encoding *encoding, const char *given, const char *bytes,
                       size_t length);

/* Says whether the bytes are UTF-8 as they stand. Every block must pass here, for `not_utf8`. */
bool encoding_leaves(struct encoding *encoding, const char *bytes, size_t length);

/* Appends the whole characters from `*in` on, and moves past them. False where it cannot go on. */
bool encoding_convert(struct encoding *encoding, char **in, const char *end, bool last,
                      struct buffer *out);
void encoding_release(struct encoding *encoding);
