/* The plain search: ask every node, every time. The fast one is tested against it. */
#include "index/search.h"

static void keep_nothing(struct ps_cluster *cluster)
{
    (void)cluster;
}

static void ignore_change(struct ps_cluster *cluster, uint32_t rank)
{
    (void)cluster;
    (void)rank;
}

static uint32_t scan_best(struct ps_cluster *cluster, const struct ps_request *request)
{
    merit_t best = 0;
    for (uint32_t rank = 0; rank < cluster->fleet->size.nodes; rank++) {
        merit_t merit = search_merit(cluster, rank, request);
        best = MOST(best, merit);
    }
    return merit_rank(best);
}

static size_t scan_list(struct ps_cluster *cluster, const struct ps_request *request)
{
    size_t count = 0;
    for (uint32_t rank = 0; rank < cluster->fleet->size.nodes; rank++) {
        merit_t merit = search_merit(cluster, rank, request);
        if (merit)
            cluster->candidates[count++] =
                (struct ps_candidate){.node = cluster->ids[rank], .score = merit_score(merit)};
    }
    return count;
}

static enum ps_reason scan_reason(struct ps_cluster *cluster, const struct ps_request *request)
{
    enum ps_reason latest = PS_FITS;
    for (uint32_t rank = 0; rank < cluster->fleet->size.nodes; rank++) {
        if (left_out(type_of(&cluster->nodes[rank]), request))
            continue;
        enum ps_reason reason = search_check(cluster, rank, request);
        latest = MOST(latest, reason);
    }
    return reason_or_default(latest, request);
}

static uint32_t scan_any(struct ps_cluster *cluster, const struct ps_request *least)
{
    for (uint32_t rank = 0; rank < cluster->fleet->size.nodes; rank++)
        if (search_may_fit(cluster, rank, least))
            return cluster->ids[rank];
    return PS_NONE;
}

const struct search ps_scan_search = {
    .start = keep_nothing,
    .finish = keep_nothing,
    .changed = ignore_change,
    .best = scan_best,
    .list = scan_list,
    .reason = scan_reason,
    .any = scan_any,
};
