/* Finding the node for one member. The two searches must give the same answers. */
#pragma once

#include "time/timing.h"

struct search {
    void (*start)(struct ps_cluster *cluster);
    void (*finish)(struct ps_cluster *cluster);
    void (*changed)(struct ps_cluster *cluster, uint32_t ordinal);

    /* Optional. The node will soon change. */
    void (*prefetch)(const struct ps_cluster *cluster, uint32_t ordinal);

    /* The ordinal of the fitting node with the best score, the lowest among equals; or PS_NONE. */
    uint32_t (*best)(struct ps_cluster *cluster, const struct ps_request *request);

    /* Fills the cluster's candidates with the nodes that fit, by ordinal, and counts them. */
    size_t (*list)(struct ps_cluster *cluster, const struct ps_request *request);

    /* For the request that just fitted nowhere: the latest check at which a node stops. */
    enum ps_reason (*reason)(struct ps_cluster *cluster, const struct ps_request *request);

    /* The id of some node that passes ps_node_may_fit, or PS_NONE. */
    uint32_t (*any)(struct ps_cluster *cluster, const struct ps_request *least);
};

extern const struct search ps_scan_search, ps_fast_search, ps_pinned_search;

/* Whom to ask about the request. The fast search goes by pools, so it gets no pinned one. */
static inline const struct search *search_for(const struct ps_cluster *cluster,
                                              const struct ps_request *request)
{
    bool pinned = pinned_node(cluster->fleet, request) != PS_NONE;
    return pinned && cluster->search == &ps_fast_search ? &ps_pinned_search : cluster->search;
}

/* A score and an ordinal as one number, the higher the better. 0 is no fit. */
typedef uint64_t packed_score_t;

static inline packed_score_t pack_score(int32_t score, uint32_t ordinal)
{
    return (packed_score_t)((uint32_t)score ^ 0x80000000U) << 32 | ~ordinal;
}

static inline uint32_t packed_ordinal(packed_score_t packed)
{
    return ~(uint32_t)packed; /* PS_NONE for no fit */
}

static inline int32_t unpack_score(packed_score_t packed)
{
    return (int32_t)((uint32_t)(packed >> 32) ^ 0x80000000U);
}

static inline enum ps_reason search_check(struct ps_cluster *cluster, uint32_t ordinal,
                                          const struct ps_request *request)
{
    cluster->work.node_checks++;
    cluster->scored_ordinal = PS_NONE;
    return ps_open_node_offer(&cluster->nodes[ordinal], request, &cluster->workspace,
                              &cluster->offer);
}

static inline bool search_may_fit(struct ps_cluster *cluster, uint32_t ordinal,
                                  const struct ps_request *least)
{
    cluster->work.node_checks++;
    return ps_node_may_fit(cluster, cluster->ids[ordinal], least);
}

/* The request as the caller made it, before it was kept to one make. */
static inline struct ps_request as_asked(const struct ps_fleet *fleet,
                                         const struct ps_request *request)
{
    struct ps_request asked = *request;
    asked.constraint %= fleet->constraint_count;
    return asked;
}

/* A copy for the policy, of which only the picks may come back changed. It shows the request as
 * the caller made it, for which `asked` is room. */
static inline struct ps_offer lent_offer(const struct ps_cluster *cluster, struct ps_request *asked)
{
    struct ps_offer lent = cluster->offer;
    if (is_narrowed(cluster->fleet, lent.request)) {
        *asked = as_asked(cluster->fleet, lent.request);
        lent.request = asked;
    }
    return lent;
}

/* Scores the cluster's offer, which sets its picks. */
static inline int32_t search_score(struct ps_cluster *cluster)
{
    ps_offer_pick_fullest(&cluster->offer);
    struct ps_request asked;
    struct ps_offer lent = lent_offer(cluster, &asked);
    cluster->work.scores++;
    if (cluster->timing)
        return cluster->placer->timed->score(cluster->timing->line->state, &cluster->timing->moment,
                                             &lent);
    return cluster->placer->policy->score(cluster->placer->state, &lent);
}

static inline packed_score_t search_packed_score(struct ps_cluster *cluster, uint32_t ordinal,
                                                 const struct ps_request *request)
{
    if (search_check(cluster, ordinal, request) != PS_FITS)
        return 0;
    cluster->scored_ordinal = ordinal;
    return pack_score(search_score(cluster), ordinal);
}
