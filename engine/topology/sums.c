#include "topology/sums.h"

struct domain_sum *ps_domain_sums_new(const struct ps_fleet *fleet)
{
    const struct domain_tree *tree = fleet->topology;
    return tree && tree->domain_count ? ps_alloc(tree->domain_count, sizeof(struct domain_sum))
                                      : NULL;
}

/* A sum is current only if those inside it are. */
void ps_domain_sums_changed(struct ps_cluster *cluster, uint32_t ordinal)
{
    const struct domain_tree *tree = cluster->fleet->topology;
    uint32_t position = tree->positions[cluster->ids[ordinal]];
    for (uint32_t level = tree->spec.level_count; position < tree->root.count && level > 0;
         level--) {
        struct domain_sum *sum =
            &cluster->domain_sums[domain_at(tree, position, level) - tree->domains];
        if (!sum->is_current)
            return;
        sum->is_current = false;
    }
}

static struct domain_sum sum_of_node(const struct node *node)
{
    const struct ps_node *view = &node->view;
    if (!view->open)
        return (struct domain_sum){.others_most_idle = view->idle_devices};
    bool is_empty = view->members == 0;
    return (struct domain_sum){
        .left = {view->free_share, view->free_cpu_milli, view->free_memory_mib},
        .first_empty = is_empty ? node : NULL,
        .empty_count = is_empty,
        .others_most_idle = is_empty ? 0 : view->idle_devices};
}

static void add(struct domain_sum *sum, struct domain_sum part)
{
    for (int amount = 0; amount < AMOUNTS; amount++)
        sum->left[amount] += part.left[amount];
    sum->others_most_idle = MAX(sum->others_most_idle, part.others_most_idle);
    if (!part.first_empty)
        return;
    sum->first_empty = sum->first_empty ? sum->first_empty : part.first_empty;
    if (part.first_empty->view.type == sum->first_empty->view.type)
        sum->empty_count += part.empty_count;
    else
        sum->others_most_idle = MAX(sum->others_most_idle, part.first_empty->view.idle_devices);
}

struct domain_sum ps_add_up_domain(const struct ps_cluster *cluster, const struct domain *domain)
{
    const struct domain_tree *tree = cluster->fleet->topology;
    struct domain_sum sum = {.is_current = true};
    for (uint32_t at = domain->first; at < domain->first + domain->count;) {
        if (has_summed_children(cluster, domain)) {
            const struct domain *child = domain_at(tree, at, domain->level + 1);
            add(&sum, domain_sum_of(cluster, child));
            at += child->count;
        } else {
            add(&sum, sum_of_node(&cluster->nodes[cluster->ordinals[tree->nodes[at++]]]));
        }
    }
    return sum;
}
