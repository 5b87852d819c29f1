/* A feature that makes its own jobs, and that the layers below it need not know. They reach it only
 * through this table, and only where `run_inputs.extension` is set. sim/serving/ defines it. */
#pragma once

#include "model/option.h"
#include "model/result.h"

struct json;
struct model;
struct report;
struct report_target;
struct session;

struct extension {
    /* Of every command that simulates, ending with a zeroed one. The first turns it on, and may
     * stand in place of a workload. */
    const struct option_spec *options;

    /* Sets the session's `inputs.extension`, if it is on. It is closed even after a failure. */
    bool (*open)(struct session *session, struct error *err);
    void (*close)(void *loaded);
    /* Its part of run_inputs.others. */
    struct fields (*recorded)(const void *loaded);

    /* Initialises `workload` as a copy of the inputs' with JOB_TEMPLATE jobs after the last, unless
     * that has them already. It sets `prepared`, which is discarded even after a failure. Threads
     * may call it at once. */
    bool (*prepare)(const struct run_inputs *inputs, const struct settings *settings,
                    struct workload *workload, void **prepared, struct error *err);
    void (*discard)(void *prepared);

    /* It begins after the scheduler, and may set result.extension. */
    const struct model *model;

    /* The metrics that `compare` shows unless it is told which, the main one first. */
    const char *measures[4];
    /* Adds what can be said only of all the clusters of a comparison together. */
    void (*note_clusters)(const void *loaded, const struct cluster *const *clusters, size_t count,
                          struct notices *notices);

    /* Each adds to the report of a run. */
    void (*answer)(const struct result *result, struct buffer *out); /* the first sentences */
    void (*tables)(const struct result *result, struct report *report);
    void (*keys)(const struct result *result, struct json *summary);
    bool (*page)(const struct result *result, struct report_target *target, struct error *err);
    bool (*files)(const struct result *result, struct report_target *target, struct error *err);
};

extern const struct extension extension;
