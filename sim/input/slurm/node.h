/* One Slurm node, as scontrol or sinfo describes it. */
#ifndef SIM_INPUT_SLURM_NODE_H
#define SIM_INPUT_SLURM_NODE_H

#include "base/error.h"
#include "model/catalogue.h"
#include "model/cluster.h"

/* NULL and 0 mean not given. */
struct slurm_node {
    const char *gres, *state, *features, *partitions;
    int64_t cpu_milli, memory_mib;
    struct origin origin;
};

/* A name that the cluster has already only adds the partitions to that node. */
bool slurm_add_node(struct cluster *cluster, const struct catalogue *catalogue, const char *name,
                    const struct slurm_node *node, struct error *err);

bool is_slurm_state(const char *text);

#endif
