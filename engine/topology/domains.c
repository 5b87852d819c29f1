#include "topology/domains.h"

struct sorted_node {
    const uint32_t *path;
    uint32_t levels, id;
};

static int compare_paths(const void *left, const void *right)
{
    const struct sorted_node *a = left, *b = right;
    for (uint32_t level = 0; level < a->levels; level++)
        if (a->path[level] != b->path[level])
            return a->path[level] < b->path[level] ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void sort_nodes(struct domain_tree *tree, uint32_t count)
{
    uint32_t levels = tree->spec.level_count;
    struct sorted_node *sorted = ps_alloc(count, sizeof *sorted);
    for (uint32_t id = 0; id < count; id++) {
        const uint32_t *path = levels ? &tree->spec.domains[(size_t)id * levels] : NULL;
        sorted[id] = (struct sorted_node){path, levels, id};
        tree->root.count += !path || *path != PS_NO_DOMAIN;
    }
    qsort(sorted, count, sizeof *sorted, compare_paths);
    for (uint32_t position = 0; position < count; position++) {
        tree->nodes[position] = sorted[position].id;
        tree->positions[sorted[position].id] = position;
    }
    free(sorted);
}

static void find_ranges(struct domain_tree *tree)
{
    size_t levels = tree->spec.level_count;
    uint32_t count = 0, capacity = 0;
    for (uint32_t level = 1; level <= levels; level++) {
        uint32_t last = PS_NO_DOMAIN;
        for (uint32_t position = 0; position < tree->root.count; position++) {
            uint32_t own = tree->spec.domains[tree->nodes[position] * levels + level - 1];
            if (own != last)
                PS_APPEND(tree->domains, count, capacity, (struct domain){level, position, 0});
            PS_ENSURE(own != PS_NO_DOMAIN &&
                      (own != last || domain_at(tree, position, level - 1)->first != position));
            tree->domains[count - 1].count++;
            tree->of_position[position * levels + level - 1] = count - 1;
            last = own;
        }
    }
    tree->domain_count = count;
}

void ps_fleet_set_topology(struct ps_fleet *fleet, const struct ps_topology *topology)
{
    PS_ENSURE(!fleet->topology);
    uint32_t count = fleet->size.nodes;
    struct domain_tree *tree = fleet->topology = ps_alloc(1, sizeof *tree);
    *tree = (struct domain_tree){
        .spec = *topology,
        .nodes = ps_alloc(count, sizeof *tree->nodes),
        .positions = ps_alloc(count, sizeof *tree->positions),
        .of_position = ps_alloc((size_t)count * topology->level_count, sizeof *tree->of_position),
        .fleet = {.count = count}};
    sort_nodes(tree, count);
    find_ranges(tree);
    tree->spec.domains = NULL;
}

void ps_domain_tree_free(struct domain_tree *tree)
{
    if (tree)
        PS_FREE_ALL(tree->nodes, tree->positions, tree->domains, tree->of_position, tree);
}

const struct ps_layout *ps_gang_layout(const struct ps_fleet *fleet, const struct ps_gang *gang)
{
    return layout_of(fleet, gang);
}
