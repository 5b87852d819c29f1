/* Choosing a node under the rules between pods. The searches know nothing of these: what they
 * remember of a node follows from that node alone, and a rule looks at others too. */
#include "index/search.h"
#include "pods/state.h"

/* Lists in the state's `nodes` the ordinals that the rules and the cluster's subset leave. */
static uint32_t list_allowed(struct ps_cluster *cluster, const struct node_verdict *verdicts)
{
    const struct node_subset *subset = cluster->subset;
    uint32_t count = 0;
    for (uint32_t i = 0; i < (subset ? subset->count : cluster->fleet->size.nodes); i++) {
        uint32_t ordinal = subset ? subset->ordinals[i] : i;
        if (!verdicts || verdicts[cluster->ids[ordinal]].room)
            cluster->pods->nodes[count++] = ordinal;
    }
    return count;
}

static enum ps_status choose_by_profile(struct ps_cluster *cluster,
                                        const struct ps_request *request,
                                        const struct node_verdict *verdicts, uint32_t *ordinal)
{
    uint32_t *nodes = cluster->pods->nodes, count = 0;
    for (uint32_t i = 0, allowed = list_allowed(cluster, verdicts); i < allowed; i++)
        if (search_check(cluster, nodes[i], request) == PS_FITS)
            nodes[count++] = cluster->ids[nodes[i]];
    if (!count)
        return PS_NO_FIT;
    cluster->work.scores += count;
    uint32_t chosen =
        cluster->placer->policy->shortcut->choose_by_profile(cluster, request, nodes, count);
    *ordinal = cluster->ordinals[nodes[chosen]];
    return PS_PLACED;
}

enum ps_status ps_pods_choose(struct ps_cluster *cluster, const struct ps_request *request,
                              uint64_t draw, uint32_t *ordinal, policy_chooser_t *choose)
{
    const struct ps_policy *policy = cluster->placer->policy;
    const struct node_verdict *verdicts = ps_pod_verdicts(cluster, request);
    if (cluster->fleet->pod_rules->scores && policy->shortcut &&
        policy->shortcut->choose_by_profile)
        return choose_by_profile(cluster, request, verdicts, ordinal);
    /* The best node of all is also the best of those allowed, if it is among them. */
    if (!verdicts || !policy->choose) {
        enum ps_status status = choose(cluster, request, draw, ordinal);
        if (!verdicts || status != PS_PLACED || verdicts[cluster->ids[*ordinal]].room)
            return status;
    }
    const struct search *search = cluster->search;
    const struct node_subset *subset = cluster->subset;
    struct node_subset allowed = {cluster->pods->nodes, list_allowed(cluster, verdicts), search};
    cluster->search = &ps_scan_search;
    cluster->subset = &allowed;
    enum ps_status status = choose(cluster, request, draw, ordinal);
    cluster->search = search;
    cluster->subset = subset;
    return status;
}

enum ps_reason ps_pods_reason(struct ps_cluster *cluster, const struct ps_request *request)
{
    bool is_bound = cluster->fleet->pod_rules->pods[request->extra].is_bound;
    for (uint32_t ordinal = 0; is_bound && ordinal < cluster->fleet->size.nodes; ordinal++)
        if (search_check(cluster, ordinal, request) == PS_FITS)
            return PS_INSUFFICIENT_RESOURCE;
    return ps_scan_search.reason(cluster, request);
}
