/* NodeResourcesFit and NodeResourcesBalancedAllocation. */
#include "policy/kube_default/plugins.h"

/* What the pod asks of each resource that a plug-in scores. */
struct asked {
    const struct ps_scored_resources *resources;
    const uint32_t *columns;
    int64_t amounts[PS_MAX_SCORED_RESOURCES];
    int64_t share; /* of devices */
    bool any;
};

/* With the pod on the node. A resource with no capacity is left out. */
struct usage {
    int64_t used, capacity;
};

static struct asked asked_of(const struct scoring_cycle *cycle,
                             const struct ps_scored_resources *resources, const uint32_t *columns)
{
    const struct ps_fleet *fleet = cycle->cluster->fleet;
    const struct ps_pod_scoring *pod = cycle->pod->spec->scoring;
    struct asked asked = {.resources = resources,
                          .columns = columns,
                          .share = ps_fleet_demand(fleet, cycle->request)};
    for (size_t r = 0; r < resources->count; r++) {
        asked.amounts[r] = ps_scored_request(fleet, cycle->request, columns[r]);
        if (pod && columns[r] == COLUMN_PADDED_CPU)
            asked.amounts[r] = MAX(asked.amounts[r] - pod->pod_level_cpu_milli, 0);
        if (pod && columns[r] == COLUMN_PADDED_MEMORY)
            asked.amounts[r] = MAX(asked.amounts[r] - pod->pod_level_memory_bytes, 0);
        asked.any |= asked.amounts[r] || (resources->items[r].is_gpu && asked.share && !pod);
    }
    return asked;
}

/* Kubernetes scores an extended resource only for the pods that ask for it. */
static struct usage usage_of(const struct scoring_cycle *cycle, const struct asked *asked, size_t r,
                             uint32_t node)
{
    const struct ps_scored_resource *resource = &asked->resources->items[r];
    bool is_pod = cycle->pod->spec->scoring != NULL;
    if (asked->columns[r] >= NAMED_COLUMNS && !asked->amounts[r] &&
        (is_pod || !resource->is_gpu || !asked->share) &&
        strcmp(resource->name, "ephemeral-storage") != 0)
        return (struct usage){0};
    if (resource->is_gpu && !(is_pod && cycle->tables->nodes[node].lists_resources)) {
        const struct ps_node *view = ps_cluster_node(cycle->cluster, node);
        int64_t capacity = view->device_count * PS_GPU;
        return (struct usage){MIN(capacity - view->free_share + asked->share, capacity), capacity};
    }
    size_t at = (size_t)node * cycle->tables->columns + asked->columns[r];
    int64_t capacity = cycle->tables->allocatable[at];
    return (struct usage){MIN(cycle->cluster->pods->used[at] + asked->amounts[r], capacity),
                          capacity};
}

static int64_t resource_score(const struct ps_score_profile *profile, struct usage usage)
{
    if (profile->strategy == PS_LEAST_ALLOCATED)
        return (usage.capacity - usage.used) * MAX_NODE_SCORE / usage.capacity;
    int64_t percent = usage.used * MAX_NODE_SCORE / usage.capacity;
    return profile->strategy == PS_MOST_ALLOCATED ? percent : profile->ratio_scores[percent];
}

void ps_score_fit(const struct scoring_cycle *cycle, int64_t *scores)
{
    const struct ps_score_profile *profile = cycle->profile;
    struct asked asked = asked_of(cycle, &profile->fit,
                                  cycle->tables->profile_columns[cycle->pod->spec->profile].fit);
    /* RequestedToCapacityRatio alone rounds its mean, and leaves scores of 0 out of it. */
    bool by_ratio = profile->strategy == PS_CAPACITY_RATIO;
    for (uint32_t i = 0; i < cycle->count; i++) {
        int64_t sum = 0, weights = 0;
        for (size_t r = 0; r < profile->fit.count; r++) {
            struct usage usage = usage_of(cycle, &asked, r, cycle->nodes[i]);
            int64_t score = usage.capacity ? resource_score(profile, usage) : 0;
            sum += score * profile->fit.items[r].weight;
            weights += usage.capacity && (score || !by_ratio) ? profile->fit.items[r].weight : 0;
        }
        if (weights)
            scores[i] = by_ratio ? (2 * sum + weights) / (2 * weights) : sum / weights;
    }
}

static double deviation(const double *fractions, size_t count)
{
    if (count <= 2)
        return count == 2 ? fabs((fractions[0] - fractions[1]) / 2) : 0;
    double total = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        total += fractions[i];
    double mean = total / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (fractions[i] - mean) * (fractions[i] - mean);
    return sqrt(squares / (double)count);
}

void ps_score_balance(const struct scoring_cycle *cycle, int64_t *scores)
{
    const struct ps_scored_resources *resources = &cycle->profile->balance;
    struct asked asked = asked_of(
        cycle, resources, cycle->tables->profile_columns[cycle->pod->spec->profile].balance);
    for (uint32_t i = 0; asked.any && i < cycle->count; i++) {
        double fractions[PS_MAX_SCORED_RESOURCES];
        size_t count = 0;
        for (size_t r = 0; r < resources->count; r++) {
            struct usage usage = usage_of(cycle, &asked, r, cycle->nodes[i]);
            if (usage.capacity)
                fractions[count++] = (double)usage.used / (double)usage.capacity;
        }
        scores[i] = (int64_t)((1 - deviation(fractions, count)) * MAX_NODE_SCORE);
    }
}
