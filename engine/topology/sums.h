/* What the nodes of each domain have left, whatever the request. The fast search keeps these, so
 * that a gang is measured against domains and not against all of their nodes. */
#pragma once

#include "cluster/cluster.h"
#include "topology/domains.h"

enum { LEFT_GPUS, LEFT_CPU, LEFT_MEMORY, AMOUNTS };

struct domain_sum {
    int64_t left[AMOUNTS]; /* on the open nodes */
    /* The empty and open nodes of one type, and the first of them, or NULL. */
    const struct node *first_empty;
    uint32_t empty_count;
    uint32_t others_most_idle; /* the most idle devices on one of the other nodes */
    bool is_current;
};

struct domain_sum *ps_domain_sums_new(const struct ps_fleet *fleet); /* for free(), or NULL */
void ps_domain_sums_changed(struct ps_cluster *cluster, uint32_t ordinal);

/* From the domain's nodes, or from the kept sums of the domains just inside it. */
struct domain_sum ps_add_up_domain(const struct ps_cluster *cluster, const struct domain *domain);

/* The domain's level is not 0. */
static inline struct domain_sum domain_sum_of(const struct ps_cluster *cluster,
                                              const struct domain *domain)
{
    if (!cluster->domain_sums)
        return ps_add_up_domain(cluster, domain);
    struct domain_sum *kept = &cluster->domain_sums[domain - cluster->fleet->topology->domains];
    if (!kept->is_current)
        *kept = ps_add_up_domain(cluster, domain);
    return *kept;
}

/* Is it quicker to go through the domains just inside it than through its nodes? */
static inline bool has_summed_children(const struct ps_cluster *cluster,
                                       const struct domain *domain)
{
    return cluster->domain_sums && domain->level < cluster->fleet->topology->spec.level_count;
}
