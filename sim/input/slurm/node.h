/* One Slurm node, as scontrol or sinfo describes it. */
#pragma once

#include "model/catalogue.h"
#include "model/cluster.h"

/* NULL and 0 mean not given. */
struct slurm_node {
    const char *gres, *state, *features, *partitions;
    int64_t cpu_milli, memory_mib;
    struct origin origin;
};

/* Set the first two, and zero the rest. */
struct slurm_cluster {
    struct cluster *cluster;
    const struct catalogue *catalogue;
    size_t listed; /* nodes, each time that one is named */
    size_t label_bytes;
};

/* A name that the cluster has already only adds the partitions to that node. */
bool slurm_add_nodes(struct slurm_cluster *into, const struct keys *names,
                     const struct slurm_node *node, struct error *err);

bool is_slurm_state(const char *text);
