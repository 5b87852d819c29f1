/* The sets of options that commands take. */
#pragma once

#include "model/option.h"

/* Options that several commands share; see shared_options.c. */
enum option_group {
    /* cluster, workload, running, catalogue, system, system-option, sharing, seed, and how to
     * read tables */
    OPTIONS_INPUT = 1 << 0,
    OPTIONS_SIMULATION = 1 << 1, /* mode, policy, queue, load, queues, events, faults, ... */
    OPTIONS_SEEDS = 1 << 2,      /* seeds, threads */
    OPTIONS_FOLDER = 1 << 3,     /* out, no-plots */
    OPTIONS_PRINT = 1 << 4       /* json, quiet */
};

#define OPTION_MANY (OPTION_REPEATED | OPTION_COMMAS | OPTION_PAIRS)

/* The options of these groups, then NULL. The common ones come first, and the rest by `topic`. */
const struct option_spec *shared_option_at(unsigned groups, size_t index, const char **topic);

/* The options of one command. */
struct option_set {
    const char *name; /* of the command, and of its section in a scenario */
    bool takes_scenario;
    unsigned groups;               /* enum option_group */
    const struct option_spec *own; /* or NULL; each replaces a shared option of its name */
};

/* Its own options, then the shared ones, then NULL. */
const struct option_spec *option_set_at(struct option_set set, size_t index);
const struct option_spec *option_set_find(struct option_set set, const char *name); /* or NULL */

/* Registries, as an option's `choice`. */
const char *policy_name_at(size_t index);
const char *queue_name_at(size_t index);
const char *system_name_at(size_t index);
