/* A named piece of text: a cell under its heading, or a key of a scenario. */
#pragma once

#include "base/base.h"

struct field {
    const char *name;
    const char *value;
};

/* Borrowed fields that belong together. */
struct fields {
    const struct field *items;
    size_t count;
    struct origin origin;
};
