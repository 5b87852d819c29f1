/* The files of scenarios/ and plots/, compiled in so that the program needs no checkout. */
#pragma once

#include <stddef.h>

struct asset {
    const char *path; /* "plots/curves.gp" */
    const char *text; /* NUL-terminated */
    size_t length;
};

extern const struct asset assets[]; /* by path; the last has a NULL path */

const struct asset *asset_find(const char *path); /* NULL if there is none */
