/* What a system consists of. The build registers each `system_NAME` of system/NAME/system.c. */
#pragma once

#include "system/system.h"

struct system {
    const char *name;
    const char *summary;
    struct system_defaults defaults;
    const struct system_option *options; /* the last has no name */
    const char *adding_options; /* those whose values add up when repeated, as "a|b"; or NULL */
    const char *job_fields;     /* the system fields that it reads, as "a|b"; or NULL */
    bool sizes_by_cluster;
    bool counts_every_pod; /* even one that requests nothing */

    /* Optional: the option for a name beyond `options`, such as a key of the system's own files,
     * whose case does not matter. Else NULL, after offering its names to `nearest`, if given. */
    const struct system_option *(*setting)(const char *name, struct suggestion *nearest);

    /* Each is optional. Option names, and values with fixed choices, have been checked. */
    bool (*adapt_defaults)(const struct system_context *context, struct system_defaults *defaults,
                           struct error *err);
    bool (*adapt_cluster)(const struct system_context *context, struct cluster *cluster,
                          struct error *err);
    bool (*adapt_workload)(const struct system_context *context, const struct cluster *cluster,
                           struct workload *workload, struct error *err);
    const char *(*topology)(const struct system_context *context, const struct cluster *cluster);
    /* Where this system was not chosen: adds a notice if the inputs seem to be meant for it. */
    void (*note_unchosen)(const struct cluster *cluster, struct workload *workload);
};

/* options.c. The first fails on an option that cannot be used; the second tells of those that
 * have no effect. */
bool check_options(const struct system *system, const struct system_context *context,
                   struct error *err);
void note_ignored_options(const struct system *system, const struct fields *options,
                          struct notices *notices);

bool same_option(const char *a, const char *b);

/* The last value given, or NULL. */
const char *option_text(const struct system_context *context, const char *name);
bool option_says(const struct system_context *context, const char *name, const char *choice);
/* False, with the error, if `problem` is set: what a function of input/values/units.h said of the
 * value. */
bool option_ok(const struct system_context *context, const char *name, const char *problem,
               struct error *err);

/* Is `word` one of "a|b|c", in any case? */
bool one_of(const char *word, const char *choices);
