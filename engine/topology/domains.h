/* A fleet's topology as a tree of domains. The nodes are sorted so that each domain is a range. */
#pragma once

#include "fleet/fleet.h"

struct domain {
    uint32_t level;
    uint32_t first, count; /* in domain_tree.nodes */
};

struct domain_tree {
    struct ps_topology spec;
    uint32_t *nodes;        /* ids; those in no domain come last */
    uint32_t *positions;    /* of each node, in `nodes` */
    struct domain *domains; /* level after level */
    uint32_t domain_count;
    uint32_t *of_position; /* [position][level - 1]: an index into `domains` */
    struct domain root;    /* the nodes that are in some domain */
    struct domain fleet;   /* all of them */
};

/* The node at this position must be in some domain, unless the level is 0. */
static inline const struct domain *domain_at(const struct domain_tree *tree, uint32_t position,
                                             uint32_t level)
{
    size_t levels = tree->spec.level_count;
    return level ? &tree->domains[tree->of_position[position * levels + level - 1]] : &tree->root;
}

static inline const struct ps_layout *layout_of(const struct ps_fleet *fleet,
                                                const struct ps_gang *gang)
{
    return fleet->topology && gang->key >> 32 ? &fleet->topology->spec.layouts[gang->key >> 32]
                                              : NULL;
}

static inline bool names_a_level(struct ps_locality locality)
{
    return locality.within || locality.prefer;
}

/* A row with segments shares out its locality: a preference for a level outside the required one
 * is for all of its members, and the rest binds each segment. */
static inline struct ps_locality over_segments(struct ps_locality row)
{
    return (struct ps_locality){.prefer = row.prefer < row.within ? row.prefer : 0};
}

static inline struct ps_locality of_each_segment(struct ps_locality row)
{
    return (struct ps_locality){row.within, row.prefer < row.within ? 0 : row.prefer};
}

static inline uint32_t member_count(const struct ps_gang *gang)
{
    return (uint32_t)MIN((uint64_t)gang->count + gang->rest_count, UINT32_MAX);
}

void ps_domain_tree_free(struct domain_tree *tree);

/* ps_fleet_check, for a gang with a layout. */
enum ps_reason ps_layout_check(const struct ps_fleet *fleet, const struct ps_gang *gang);

struct empty_cluster;
void ps_empty_cluster_free(struct empty_cluster *empty);
