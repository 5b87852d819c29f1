/* An option of the command line, which is also a key of a scenario. */
#pragma once

#include "base/base.h"

enum option_trait {
    OPTION_PATH = 1 << 0,     /* names a file; in a scenario, relative to the scenario */
    OPTION_INLINE = 1 << 1,   /* a scenario may hold rows or a map in place of text */
    OPTION_REPEATED = 1 << 2, /* a list in a scenario, where the key may also take a plural "s" */
    OPTION_COMMAS = 1 << 3,   /* repeated, and "a,b" is two values */
    /* Never a scenario's key. Whatever names a place to write, or overwrites, must have this. */
    OPTION_COMMAND_LINE_ONLY = 1 << 4,
    OPTION_SCENARIO_ONLY = 1 << 5,
    /* Repeated NAME=VALUE, or a map in a scenario. The command line overrides name by name. */
    OPTION_PAIRS = 1 << 6,
    /* Also takes the words after its value that have its extension, as a shell's *.csv gives. */
    OPTION_GREEDY = 1 << 7,
    OPTION_DURATION = 1 << 8 /* of a model: its value is a time */
};

/* A table of these ends with a zeroed one. */
struct option_spec {
    const char *name;     /* "system-option"; a scenario may also spell it with "_" */
    const char *value;    /* "FILE", for help; "a|b" allows only those words; NULL for a flag */
    const char *help;     /* a phrase in lower case, with no full stop */
    const char *fallback; /* the default, which is both used and shown; or NULL */
    unsigned traits;      /* enum option_trait */
    /* Optional, for help and completion: the known values, then NULL. */
    const char *(*choice)(size_t index);
};
