/* A node as Key=Value pairs, which slurm.conf and `scontrol show nodes` have in common. */
#pragma once

#include "input/slurm/nodes/node.h"

enum node_key {
    NODE_KEY_NAME,
    NODE_KEY_GRES,
    NODE_KEY_STATE,
    NODE_KEY_FEATURES,
    NODE_KEY_PARTITIONS,
    NODE_KEY_TRES,
    NODE_KEY_CPU_SPEC_LIST,
    NODE_KEY_WEIGHT,
    NODE_KEY_EFFECTIVE_CPUS, /* from here on they are numbers */
    NODE_KEY_CPUS,
    NODE_KEY_BOARDS,
    NODE_KEY_SOCKETS,
    NODE_KEY_SOCKETS_PER_BOARD,
    NODE_KEY_CORES,
    NODE_KEY_THREADS,
    NODE_KEY_CORE_SPEC_COUNT,
    NODE_KEY_MEMORY,
    NODE_KEY_MEM_SPEC_LIMIT,
    NODE_KEYS
};

struct keyed_node {
    const char *values[NODE_KEYS]; /* NULL if not given */
    struct origin origin;
    bool configured; /* it is of slurm.conf, where a key that is left out has a default */
};

enum node_key node_key_of(const char *name, size_t length); /* NODE_KEYS if it is none of these */

bool add_keyed_node(struct slurm_cluster *into, const struct keyed_node *record, struct error *err);
