/* Which input a cluster, workload or other table came from. */
#pragma once

#include "base/base.h"

struct source {
    const char *path;   /* as given, for errors; results show only its base name */
    const char *format; /* the reader's name */
    uint64_t digest;    /* of the bytes read, after decompression, so that a change shows */
};

/* The paths of the files that a command read, borrowed. NULL, "-" and missing ones are ignored. */
struct input_paths {
    const char *const *items;
    size_t count;
};
