/* Finding the node for one member. The two searches must give the same answers. */
#ifndef ENGINE_INDEX_SEARCH_H
#define ENGINE_INDEX_SEARCH_H

#include "cluster.h"

struct search {
    void (*start)(struct ps_cluster *cluster);
    void (*finish)(struct ps_cluster *cluster);
    void (*changed)(struct ps_cluster *cluster, uint32_t rank);

    /* The rank of the node that fits with the highest score, the lowest among equals; or PS_NONE.
     */
    uint32_t (*best)(struct ps_cluster *cluster, const struct ps_request *request);

    /* Fills the cluster's candidates with every node that fits, by rank, and returns how many. */
    size_t (*list)(struct ps_cluster *cluster, const struct ps_request *request);

    /* For a request that fits nowhere: the latest check at which a node stops. */
    enum ps_reason (*reason)(struct ps_cluster *cluster, const struct ps_request *request);
};

extern const struct search ps_scan_search, ps_fast_search;

/* A score and a rank as one number, the higher the better. 0 is no fit. */
typedef uint64_t merit_t;

static inline merit_t merit_of(int32_t score, uint32_t rank)
{
    return (merit_t)((uint32_t)score ^ 0x80000000U) << 32 | ~rank;
}

static inline uint32_t merit_rank(merit_t merit)
{
    return ~(uint32_t)merit; /* PS_NONE for no fit */
}

static inline int32_t merit_score(merit_t merit)
{
    return (int32_t)((uint32_t)(merit >> 32) ^ 0x80000000U);
}

static inline enum ps_reason search_check(struct ps_cluster *cluster, uint32_t rank,
                                          const struct ps_request *request, struct ps_offer *offer)
{
    cluster->work.node_checks++;
    return ps_open_node_offer(&cluster->nodes[rank], request, &cluster->workspace, offer);
}

static inline merit_t search_merit(struct ps_cluster *cluster, uint32_t rank,
                                   const struct ps_request *request)
{
    struct ps_offer offer;
    if (search_check(cluster, rank, request, &offer) != PS_FITS)
        return 0;
    cluster->work.scores++;
    ps_offer_pick_fullest(&offer);
    return merit_of(cluster->placer->policy->score(cluster->placer->state, &offer), rank);
}

#endif
