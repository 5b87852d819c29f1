/* The plain search: ask every node, every time. The fast one is tested against it. */
#include "index/change_log.h"

static void keep_nothing(struct ps_cluster *cluster UNUSED)
{
}

static void ignore_change(struct ps_cluster *cluster UNUSED, uint32_t ordinal UNUSED)
{
}

static uint32_t nodes_to_scan(const struct ps_cluster *cluster)
{
    return cluster->subset ? cluster->subset->count : cluster->fleet->size.nodes;
}

static uint32_t ordinal_at(const struct ps_cluster *cluster, uint32_t index)
{
    return cluster->subset ? cluster->subset->ordinals[index] : index;
}

/* The fast search has a subset scanned too, but for the empty nodes that would lose a tie. */
static uint32_t scan_best(struct ps_cluster *cluster, const struct ps_request *request)
{
    bool skips_twins = cluster->subset && cluster->subset->whole == &ps_fast_search;
    const struct ps_node_type *empty_type = NULL;
    packed_score_t best = 0;
    for (uint32_t i = 0, nodes = nodes_to_scan(cluster); i < nodes; i++) {
        uint32_t ordinal = ordinal_at(cluster, i);
        if (skips_twins && is_empty_and_open(&cluster->nodes[ordinal])) {
            if (cluster->nodes[ordinal].view.type == empty_type)
                continue;
            empty_type = cluster->nodes[ordinal].view.type;
        }
        packed_score_t packed = search_packed_score(cluster, ordinal, request);
        best = MAX(best, packed);
    }
    return packed_ordinal(best);
}

static size_t scan_list(struct ps_cluster *cluster, const struct ps_request *request)
{
    size_t count = 0;
    for (uint32_t i = 0, nodes = nodes_to_scan(cluster); i < nodes; i++) {
        uint32_t ordinal = ordinal_at(cluster, i);
        packed_score_t packed = search_packed_score(cluster, ordinal, request);
        if (packed)
            cluster->candidates[count++] =
                (struct ps_candidate){.node = cluster->ids[ordinal], .score = unpack_score(packed)};
    }
    return count;
}

static enum ps_reason scan_reason(struct ps_cluster *cluster, const struct ps_request *request)
{
    enum ps_reason latest = PS_FITS;
    for (uint32_t ordinal = 0; ordinal < cluster->fleet->size.nodes; ordinal++) {
        if (left_out(type_of(&cluster->nodes[ordinal]), request))
            continue;
        enum ps_reason reason = search_check(cluster, ordinal, request);
        latest = MAX(latest, reason);
    }
    return reason_or_default(latest, request);
}

static uint32_t scan_any(struct ps_cluster *cluster, const struct ps_request *least)
{
    for (uint32_t ordinal = 0; ordinal < cluster->fleet->size.nodes; ordinal++)
        if (search_may_fit(cluster, ordinal, least))
            return cluster->ids[ordinal];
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
