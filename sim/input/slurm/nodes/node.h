/* One Slurm node, as slurm.conf, scontrol or sinfo describes it. */
#pragma once

#include "model/catalogue.h"
#include "model/cluster.h"

/* NULL and 0 mean not given. */
struct slurm_node {
    const char *gres, *state, *features, *partitions, *weight;
    int64_t cpu_milli, memory_mib;
    struct origin origin;
    bool configured;  /* it is of slurm.conf, which no export has cut short */
    bool listed_once; /* the format does not repeat a node for each of its partitions */
};

/* Set the first two, zero the rest, and release it. */
struct slurm_cluster {
    struct cluster *cluster;
    const struct catalogue *catalogue;
    size_t listed; /* nodes, each time that one is named */
    size_t label_bytes;
    int64_t *listed_gpus; /* of each node, as its first listing counts them */
    size_t capacity;
};

/* A name that the cluster has already only adds the partitions to that node. */
bool slurm_add_nodes(struct slurm_cluster *into, const struct keys *names,
                     const struct slurm_node *node, struct error *err);

/* The cluster has all of these names. */
bool slurm_join_partition(struct slurm_cluster *into, const struct keys *names,
                          const char *partition, struct origin origin, struct error *err);

/* Bounds the work that host ranges can ask for. */
bool slurm_count_listings(struct slurm_cluster *into, size_t count, struct origin origin,
                          struct error *err);
void slurm_cluster_release(struct slurm_cluster *into);

bool is_slurm_state(const char *text);
enum node_state slurm_state_of(const char *text); /* NULL is up */
