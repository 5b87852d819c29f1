/* The search for a request that is pinned to one node. It keeps no index. */
#include "index/search.h"

static uint32_t pinned_ordinal(const struct ps_cluster *cluster, const struct ps_request *request)
{
    return cluster->ordinals[pinned_node(cluster->fleet, request)];
}

static uint32_t pinned_best(struct ps_cluster *cluster, const struct ps_request *request)
{
    return packed_ordinal(search_packed_score(cluster, pinned_ordinal(cluster, request), request));
}

static size_t pinned_list(struct ps_cluster *cluster, const struct ps_request *request)
{
    packed_score_t packed = search_packed_score(cluster, pinned_ordinal(cluster, request), request);
    cluster->candidates[0] = (struct ps_candidate){.node = pinned_node(cluster->fleet, request),
                                                   .score = unpack_score(packed)};
    return packed != 0;
}

/* Every other node stops at the selector, if it is checked at all. */
static enum ps_reason pinned_reason(struct ps_cluster *cluster, const struct ps_request *request)
{
    uint32_t ordinal = pinned_ordinal(cluster, request);
    enum ps_reason reason = search_check(cluster, ordinal, request);
    return reason != PS_FITS && !left_out(type_of(&cluster->nodes[ordinal]), request)
               ? reason
               : ps_scan_search.reason(cluster, request);
}

static uint32_t pinned_any(struct ps_cluster *cluster, const struct ps_request *least)
{
    return search_may_fit(cluster, pinned_ordinal(cluster, least), least)
               ? pinned_node(cluster->fleet, least)
               : PS_NONE;
}

const struct search ps_pinned_search = {
    .best = pinned_best,
    .list = pinned_list,
    .reason = pinned_reason,
    .any = pinned_any,
};
