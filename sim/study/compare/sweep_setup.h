/* From the arguments of `compare` to a sweep, with each input read once. */
#pragma once

#include "session/session.h"
#include "study/compare/grid.h"
#include "study/compare/sweep.h"

/* It points into itself, so it must not be moved. */
struct sweep_setup {
    struct sweep sweep;

    struct session session; /* what all runs share; its cluster is the first */
    struct seeds seeds;
    struct argument_list given[AXIS_COUNT];
    struct cluster *clusters; /* the rest, from index 1 */
    struct workload *workloads;
    struct generator **generators;
    struct redraw **redraws;
    struct policy_choice *policies; /* of each scheduler, then of --policy */
    size_t policy_count;
    struct queue_choice *queues; /* of --queue */
    bool has_queue_plugin;
    struct arena arena;
};

/* Close it even after a failure. */
bool sweep_setup_open(struct sweep_setup *setup, const struct arguments *arguments,
                      unsigned threads, struct error *err);
void sweep_setup_close(struct sweep_setup *setup);

/* Changes with anything that could change a run's figures. False if some input cannot be checked,
 * such as a catalogue from a pipe. */
bool sweep_fingerprint(const struct sweep_setup *setup, uint64_t *fingerprint);

/* The options that were given and bear on the runs, other than the axes; files by base name. */
struct fields sweep_options(const struct arguments *arguments, struct arena *arena);
