/* The weighted sum of the plug-ins, and those that look only at what a node is: TaintToleration,
 * NodeAffinity and ImageLocality. */
#include "policy/kube_default/plugins.h"

#include "fleet/constraint.h"

#define LEAST_IMAGE_BYTES (23 * MIB_BYTES)
#define MOST_IMAGE_BYTES (1000 * MIB_BYTES) /* for each container */

static void scale_to_highest(const struct scoring_cycle *cycle, int64_t *scores)
{
    int64_t highest = 0;
    for (uint32_t i = 0; i < cycle->count; i++)
        highest = MAX(highest, scores[i]);
    for (uint32_t i = 0; highest && i < cycle->count; i++)
        scores[i] = MAX_NODE_SCORE * scores[i] / highest;
}

static void score_taints(const struct scoring_cycle *cycle, int64_t *scores)
{
    const char *tolerations =
        cycle->tables
            ->tolerations[cycle->request->constraint % cycle->cluster->fleet->constraint_count];
    for (uint32_t i = 0; i < cycle->count; i++) {
        const struct scored_node *node = &cycle->tables->nodes[cycle->nodes[i]];
        if (node->spec->taints)
            scores[i] = ps_soft_taints_untolerated(node->spec->taints, tolerations);
    }
    scale_to_highest(cycle, scores);
    for (uint32_t i = 0; i < cycle->count; i++)
        scores[i] = MAX_NODE_SCORE - scores[i];
}

static void score_node_affinity(const struct scoring_cycle *cycle, int64_t *scores)
{
    const struct ps_pod_scoring *pod = cycle->pod->spec->scoring;
    if (!pod || !pod->preference_count)
        return;
    for (uint32_t i = 0; i < cycle->count; i++) {
        const struct ps_node_spec *node = cycle->tables->nodes[cycle->nodes[i]].spec;
        for (size_t p = 0; p < pod->preference_count; p++)
            if (ps_selector_holds(pod->preferences[p].selector, node->name, node->labels))
                scores[i] += pod->preferences[p].weight;
    }
    scale_to_highest(cycle, scores);
}

/* An image counts by the share of the nodes that have it, lest its pods all go to a few. */
static void score_images(const struct scoring_cycle *cycle, int64_t *scores)
{
    const struct ps_pod_scoring *pod = cycle->pod->spec->scoring;
    const struct score_tables *tables = cycle->tables;
    uint32_t nodes = cycle->cluster->fleet->size.nodes;
    int64_t *bytes = cycle->cluster->pods->sums;
    if (!pod || !pod->image_count)
        return;
    memset(bytes, 0, nodes * sizeof *bytes);
    int64_t most = MOST_IMAGE_BYTES * (int64_t)pod->image_count;
    for (size_t c = 0; c < pod->image_count; c++) {
        const struct image_nodes *image =
            &tables->images[tables->pod_images[tables->first_images[cycle->request->extra] + c]];
        int64_t scaled = (int64_t)((double)image->bytes * ((double)image->count / nodes));
        for (uint32_t i = 0; i < image->count; i++)
            bytes[image->nodes[i]] = MIN(bytes[image->nodes[i]] + scaled, most);
    }
    for (uint32_t i = 0; i < cycle->count; i++)
        if (bytes[cycle->nodes[i]] > LEAST_IMAGE_BYTES)
            scores[i] = MAX_NODE_SCORE * (bytes[cycle->nodes[i]] - LEAST_IMAGE_BYTES) /
                        (most - LEAST_IMAGE_BYTES);
}

uint32_t ps_kube_choose(struct ps_cluster *cluster, const struct ps_request *request,
                        const uint32_t *nodes, uint32_t count)
{
    static void (*const plugins[PS_SCORE_PLUGINS])(const struct scoring_cycle *, int64_t *) = {
        [PS_SCORE_FIT] = ps_score_fit,       [PS_SCORE_BALANCE] = ps_score_balance,
        [PS_SCORE_TAINTS] = score_taints,    [PS_SCORE_NODE_AFFINITY] = score_node_affinity,
        [PS_SCORE_SPREAD] = ps_score_spread, [PS_SCORE_POD_AFFINITY] = ps_score_pod_affinity,
        [PS_SCORE_IMAGES] = score_images};
    const struct pod_rules *rules = cluster->fleet->pod_rules;
    const struct compiled_pod *pod = &rules->pods[request->extra];
    struct scoring_cycle cycle = {
        cluster, request, pod, rules->scores, &rules->scores->profiles[pod->spec->profile],
        nodes,   count};
    int64_t *scores = cluster->pods->scores, *totals = cluster->pods->totals;

    memset(totals, 0, count * sizeof *totals);
    for (size_t plugin = 0; count > 1 && plugin < PS_SCORE_PLUGINS; plugin++) {
        if (!cycle.profile->weights[plugin])
            continue;
        memset(scores, 0, count * sizeof *scores);
        plugins[plugin](&cycle, scores);
        for (uint32_t i = 0; i < count; i++)
            totals[i] += cycle.profile->weights[plugin] * scores[i];
    }
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++)
        best = totals[i] > totals[best] ? i : best;
    return best;
}
