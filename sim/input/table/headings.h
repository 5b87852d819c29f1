/* Which column a heading names, and in what unit. Case, spaces and punctuation do not matter. */
#pragma once

#include "model/columns/columns.h"

enum { HEADING_KEY_BYTES = 96, NO_COLUMN = -1 };

/* What a bare number is in: `size` bytes or ms (0: not said), times 10^`shift`. */
struct unit {
    int64_t size;
    int shift;
};

struct heading {
    int column; /* or NO_COLUMN */
    int rank;   /* 0 for the column's own name, then its synonyms in order */
    struct unit unit;
};

/* "# of GPUs" becomes "numofgpus". A text too long for a heading becomes "?". */
void heading_key(const char *text, char key[HEADING_KEY_BYTES]);
bool same_heading(const char *a, const char *b);

struct heading heading_match(const struct schema *schema, const char *text);
bool unit_for(enum cell_kind kind, const char *key, struct unit *unit);
const char *resource_in_heading(const char *text); /* NAME of "res:NAME", else NULL */
const char *nearest_column(const struct schema *schema, const char *text); /* or NULL */
