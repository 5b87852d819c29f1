#include "policy/lifetime/census.h"

#include "index/search.h"
#include "policy/lifetime/shortlist.h"

/* An idle device counts in full with two thirds of the workload's mean CPU beside it. */
#define CPU_STRETCH 1.5

/* What one node adds to the supply. */
struct node_supply {
    uint64_t classes;
    int64_t idle, free;
    bool stale;
};

struct lt_census {
    const struct lt_wants *wants;
    const struct ps_cluster *cluster;
    const struct search *inner; /* the cluster's own */
    struct search search;       /* which this one stands in for */
    struct lt_shortlist *shortlist;
    struct lt_supply supply, within;
    struct node_supply *nodes; /* by ordinal */
    uint32_t *stale, stale_count;
};

static struct node_supply supply_of(const struct lt_wants *wants, const struct ps_node *node)
{
    if (!node->open)
        return (struct node_supply){0};
    double idle = node->idle_devices;
    if (wants->gpus_per_cpu_milli > 0)
        idle = MIN(idle, CPU_STRETCH * wants->gpus_per_cpu_milli * MAX(node->free_cpu_milli, 0));
    return (struct node_supply){
        .classes = wants->types[node->type->id].classes & wants->by_idle[node->idle_devices] &
                   lt_host_classes(wants, node->free_cpu_milli, node->free_memory_mib),
        .idle = (int64_t)(idle * (double)PS_GPU),
        .free = node->free_share};
}

static void exchange(struct lt_supply *supply, uint64_t sets, struct node_supply was,
                     struct node_supply is)
{
    supply->all_free += is.free - was.free;
    FOR_EACH_BIT (id, was.classes ^ is.classes)
        supply->class_nodes[id] += is.classes >> id & 1 ? 1 : -1;
    FOR_EACH_BIT (set, sets) {
        supply->set_idle[set] += is.idle - was.idle;
        supply->set_free[set] += is.free - was.free;
    }
}

static uint64_t sets_of(const struct lt_census *census, uint32_t ordinal)
{
    return census->wants->types[census->cluster->nodes[ordinal].view.type->id].sets;
}

static void recount(struct lt_census *census, uint32_t ordinal)
{
    struct node_supply is = supply_of(census->wants, &census->cluster->nodes[ordinal].view);
    exchange(&census->supply, sets_of(census, ordinal), census->nodes[ordinal], is);
    census->nodes[ordinal] = is;
    ps_lt_shortlist_update(census->shortlist, ordinal);
}

const struct lt_supply *ps_lt_census_supply(const struct ps_cluster *cluster)
{
    struct lt_census *census = cluster->timing->policy_index;
    const struct node_subset *subset = cluster->subset;
    while (census->stale_count > 0)
        recount(census, census->stale[--census->stale_count]);
    if (!subset)
        return &census->supply;

    census->within = (struct lt_supply){0};
    for (uint32_t i = 0; i < subset->count; i++)
        exchange(&census->within, sets_of(census, subset->ordinals[i]), (struct node_supply){0},
                 census->nodes[subset->ordinals[i]]);
    return &census->within;
}

static void changed(struct ps_cluster *cluster, uint32_t ordinal)
{
    struct lt_census *census = cluster->timing->policy_index;
    if (!census->nodes[ordinal].stale)
        census->stale[census->stale_count++] = ordinal;
    census->nodes[ordinal].stale = true;
    census->inner->changed(cluster, ordinal);
}

/* A shortlist can miss the few nodes that fit, so only the full search says that none does. */
static uint32_t best(struct ps_cluster *cluster, const struct ps_request *request)
{
    struct lt_census *census = cluster->timing->policy_index;
    uint32_t ordinal = ps_lt_shortlist_best(census->shortlist, request);
    return ordinal != PS_NONE ? ordinal : census->inner->best(cluster, request);
}

static void finish(struct ps_cluster *cluster)
{
    struct lt_census *census = cluster->timing->policy_index;
    census->inner->finish(cluster);
    ps_lt_shortlist_free(census->shortlist);
    PS_FREE_ALL(census->nodes, census->stale, census);
}

void ps_lt_census_start(struct ps_cluster *cluster, const struct lt_wants *wants)
{
    uint32_t count = cluster->fleet->size.nodes;
    struct lt_census *census = cluster->timing->policy_index = ps_alloc(1, sizeof *census);
    *census = (struct lt_census){.search = *cluster->search,
                                 .wants = wants,
                                 .cluster = cluster,
                                 .inner = cluster->search,
                                 .shortlist = ps_lt_shortlist_new(cluster, wants),
                                 .nodes = ps_alloc(count, sizeof *census->nodes),
                                 .stale = ps_alloc(count, sizeof *census->stale)};
    census->search.changed = changed;
    census->search.best = best;
    census->search.finish = finish;
    cluster->search = &census->search;
    for (uint32_t ordinal = 0; ordinal < count; ordinal++)
        recount(census, ordinal);
}
