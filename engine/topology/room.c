/* How much of a gang each domain could take, and which domain it should get. */
#include "pods/state.h"
#include "topology/layout.h"
#include "topology/sums.h"

/* Counting further would only tell apart domains that are all far larger than the gang. */
enum { MOST_COUNTED = 256 };

static bool is_usable(const struct ps_cluster *cluster, uint32_t ordinal)
{
    return cluster->nodes[ordinal].view.open &&
           (!cluster->subset || ps_subset_has(cluster->subset, ordinal));
}

static bool plainly_lacks_room(const struct node *node, const struct ps_request *request)
{
    return needs_idle_devices(request) && node->view.idle_devices < request->gpus;
}

uint32_t ps_most_room(const struct ps_cluster *cluster, uint32_t node,
                      const struct ps_request *request, uint32_t limit)
{
    const struct node *own = &cluster->nodes[cluster->ordinals[node]];
    struct ps_offer offer;
    if (plainly_lacks_room(own, request) || !is_usable(cluster, cluster->ordinals[node]) ||
        ps_node_offer(own, request, &cluster->workspace, &offer) != PS_FITS)
        return 0;
    if (limit == 1)
        return 1;
    /* Three halves of two cards each fit on three cards only if they take the emptiest. */
    struct node clone = ps_node_clone(own);
    enum ps_reason stop = PS_FITS;
    uint32_t members =
        ps_node_fill(&clone, request, limit,
                     request->gpus > 1 ? ps_offer_pick_emptiest : ps_offer_pick_fullest, &stop);
    ps_node_release_clone(&clone);
    return members;
}

uint32_t ps_most_by_rules(const struct ps_cluster *cluster, uint32_t node,
                          const struct ps_request *request, bool alone)
{
    if (!cluster->pods)
        return UINT32_MAX;
    const struct ps_pod *pod = cluster->fleet->pod_rules->pods[request->extra].spec;
    for (size_t i = 0; i < pod->term_count; i++)
        if (!(pod->terms[i].flags & PS_TERM_PREFERRED) &&
            (pod->terms[i].rule == PS_TOPOLOGY_SPREAD ||
             (!alone && pod->terms[i].rule == PS_POD_AFFINITY)))
            return UINT32_MAX;
    return room_by_rules(cluster, node, request);
}

/* Counting the room for one row's members. One row of several is not ranked by its room, so it is
 * counted only until there is enough. */
struct room_count {
    const struct ps_cluster *cluster;
    const struct ps_gang *gang;
    bool alone;
    uint32_t limit;

    /* Empty nodes, which are most of those with room for a large member, are asked once a type. */
    const struct ps_node_type *empty_type;
    uint32_t empty_room;
};

static uint32_t node_room(struct room_count *count, const struct node *node)
{
    const struct ps_cluster *cluster = count->cluster;
    if (!node->view.members && node->view.type == count->empty_type)
        return count->empty_room;
    uint32_t room = ps_most_room(cluster, cluster->ids[node - cluster->nodes], &count->gang->member,
                                 count->limit);
    if (!node->view.members) {
        count->empty_type = node->view.type;
        count->empty_room = room;
    }
    return room;
}

/* Are the sum's empty nodes the only ones that could take the member? */
static bool tells_all(const struct domain_sum *sum, const struct domain *domain,
                      const struct ps_request *member)
{
    return sum->empty_count == domain->count ||
           (needs_idle_devices(member) && sum->others_most_idle < member->gpus);
}

static uint64_t domain_room(struct room_count *count, const struct domain *domain)
{
    const struct ps_cluster *cluster = count->cluster;
    const struct domain_tree *tree = cluster->fleet->topology;
    const struct ps_request *member = &count->gang->member;
    bool uses_sums = cluster->domain_sums && !cluster->subset && !cluster->pods;
    if (uses_sums) {
        struct domain_sum sum = domain_sum_of(cluster, domain);
        if (tells_all(&sum, domain, member))
            return sum.empty_count ? (uint64_t)sum.empty_count * node_room(count, sum.first_empty)
                                   : 0;
    }
    uint64_t total = 0;
    for (uint32_t at = domain->first;
         at < domain->first + domain->count && (count->alone || total < count->limit);) {
        if (uses_sums && has_summed_children(cluster, domain)) {
            const struct domain *child = domain_at(tree, at, domain->level + 1);
            total += domain_room(count, child);
            at += child->count;
            continue;
        }
        uint32_t id = tree->nodes[at++];
        const struct node *node = &cluster->nodes[cluster->ordinals[id]];
        if (plainly_lacks_room(node, member) || !is_usable(cluster, cluster->ordinals[id]))
            continue;
        uint32_t room = node_room(count, node);
        uint32_t allowed = room ? ps_most_by_rules(cluster, id, member, count->alone) : 0;
        total += MIN(room, allowed);
    }
    return total;
}

static void add_demand(const struct ps_fleet *fleet, const struct ps_request *member,
                       uint32_t count, double demand[AMOUNTS])
{
    demand[LEFT_GPUS] += count ? (double)ps_fleet_demand(fleet, member) * count : 0;
    demand[LEFT_CPU] += (double)member->cpu_milli * count;
    demand[LEFT_MEMORY] += (double)member->memory_mib * count;
}

static double largest_share(const struct domain_sum *sum, const double demand[AMOUNTS])
{
    double share = 0;
    for (int amount = 0; amount < AMOUNTS; amount++)
        share = MAX(share, demand[amount] / (double)MAX(sum->left[amount], 1));
    return share;
}

struct domain_survey {
    const struct ps_cluster *cluster;
    struct member_group group;
    double demand[AMOUNTS];
    bool as_kai;
};

static struct domain_survey survey_of(const struct ps_cluster *cluster, struct member_group group)
{
    struct domain_survey survey = {
        cluster, group, .as_kai = cluster->fleet->topology->spec.rule == PS_DOMAIN_AS_KAI};
    for (uint32_t row = 0; row < group.row_count; row++) {
        const struct ps_gang *gang = &group.rows[row].gang;
        add_demand(cluster->fleet, &gang->member, gang->count, survey.demand);
        add_demand(cluster->fleet, &gang->rest, gang->rest_count, survey.demand);
    }
    return survey;
}

/* A count of idle devices, which rules out most domains of a busy cluster without filling a node.
 */
static bool lacks_idle_devices(const struct ps_cluster *cluster, const struct domain *domain,
                               const struct domain_sum *sum, const struct ps_request *member,
                               uint32_t members)
{
    if (!needs_idle_devices(member))
        return false;
    uint64_t on_empty_nodes =
        sum->empty_count
            ? (uint64_t)sum->empty_count * (sum->first_empty->view.idle_devices / member->gpus)
            : 0;
    if (cluster->domain_sums && (on_empty_nodes >= members || tells_all(sum, domain, member)))
        return on_empty_nodes < members;
    const uint32_t *nodes = cluster->fleet->topology->nodes;
    uint64_t most = 0;
    for (uint32_t at = domain->first; at < domain->first + domain->count && most < members; at++)
        most += cluster->nodes[cluster->ordinals[nodes[at]]].view.idle_devices / member->gpus;
    return most < members;
}

/* Unlike members have no one measure of room, and are ranked by their share. */
static bool measure(const struct domain_survey *survey, const struct domain *domain, bool in_part,
                    struct room_count *count, struct ranked_domain *ranked)
{
    struct member_group group = survey->group;
    struct domain_sum sum = domain_sum_of(survey->cluster, domain);
    uint64_t room = 0;
    /* Rows of whole devices come first: they are the quickest to count, and the likeliest to fail.
     */
    for (uint32_t turn = 0; turn < 2 * group.row_count; turn++) {
        const struct ps_gang *gang =
            &group.rows[turn < group.row_count ? turn : turn - group.row_count].gang;
        if (needs_idle_devices(&gang->member) != (turn < group.row_count))
            continue;
        if (!in_part &&
            lacks_idle_devices(survey->cluster, domain, &sum, &gang->member, gang->count))
            return false;
        if (count->gang != gang) {
            bool alone = group.row_count == 1;
            *count =
                (struct room_count){survey->cluster, gang, alone,
                                    .limit = MAX(member_count(gang), alone ? MOST_COUNTED : 1)};
        }
        room = domain_room(count, domain);
        if (room < (in_part ? 1 : gang->count))
            return false;
    }
    *ranked = (struct ranked_domain){.domain = domain,
                                     .room = group.row_count == 1 ? room : 0,
                                     .share = largest_share(&sum, survey->demand)};
    return true;
}

static int compare_shares(const void *left, const void *right)
{
    const struct ranked_domain *a = left, *b = right;
    if (a->share != b->share)
        return a->share > b->share ? -1 : 1;
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    return (a->domain->first > b->domain->first) - (a->domain->first < b->domain->first);
}

static int compare_rooms(const void *left, const void *right)
{
    const struct ranked_domain *a = left, *b = right;
    return a->room != b->room ? (a->room < b->room ? -1 : 1) : compare_shares(a, b);
}

static int compare_rooms_falling(const void *left, const void *right)
{
    const struct ranked_domain *a = left, *b = right;
    return a->room != b->room ? (a->room > b->room ? -1 : 1) : compare_shares(a, b);
}

static int compare_shares_rising(const void *left, const void *right)
{
    return compare_shares(right, left);
}

static int compare_parents_and_shares(const void *left, const void *right)
{
    const struct ranked_domain *a = left, *b = right;
    return a->parent != b->parent ? (a->parent < b->parent ? -1 : 1) : compare_shares(a, b);
}

static int compare_parents_and_rooms(const void *left, const void *right)
{
    const struct ranked_domain *a = left, *b = right;
    return a->parent != b->parent ? (a->parent < b->parent ? -1 : 1) : compare_rooms(a, b);
}

static void sort_domains(struct ranked_domains *list, int (*compare)(const void *, const void *))
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare);
}

/* The domains just inside each of the parents. */
static struct ranked_domains children(const struct domain_survey *survey,
                                      const struct ranked_domain *parents, uint32_t parent_count,
                                      bool in_part)
{
    const struct domain_tree *tree = survey->cluster->fleet->topology;
    struct ranked_domains list = {0};
    struct room_count count = {0};
    for (uint32_t parent = 0; parent < parent_count; parent++) {
        const struct domain *scope = parents[parent].domain;
        uint32_t end = MIN(scope->first + scope->count, tree->root.count);
        for (uint32_t at = scope->first; at < end;) {
            const struct domain *child = domain_at(tree, at, scope->level + 1);
            struct ranked_domain ranked;
            if (measure(survey, child, in_part, &count, &ranked)) {
                ranked.parent = parent;
                PS_APPEND(list.items, list.count, list.capacity, ranked);
            }
            at += child->count;
        }
    }
    return list;
}

struct ranked_domains ps_domains_holding(const struct ps_cluster *cluster,
                                         struct member_group group, const struct domain *scope,
                                         uint32_t level)
{
    struct domain_survey survey = survey_of(cluster, group);
    struct ranked_domains list = {0};
    PS_APPEND(list.items, list.count, list.capacity, (struct ranked_domain){.domain = scope});
    for (uint32_t reached = scope->level; reached < level; reached++) {
        struct ranked_domains parents = list;
        sort_domains(&parents,
                     survey.as_kai ? compare_parents_and_shares : compare_parents_and_rooms);
        list = children(&survey, parents.items, parents.count, false);
        free(parents.items);
    }
    return list;
}

const struct domain *ps_next_best_domain(const struct ps_fleet *fleet, struct ranked_domains *list,
                                         uint32_t taken)
{
    int (*compare)(const void *, const void *) =
        fleet->topology->spec.rule == PS_DOMAIN_AS_KAI ? compare_parents_and_shares : compare_rooms;
    if (taken == 1)
        sort_domains(list, compare);
    const struct ranked_domain *best = &list->items[taken];
    for (uint32_t i = 1; taken == 0 && i < list->count; i++)
        best = compare(&list->items[i], best) < 0 ? &list->items[i] : best;
    return best->domain;
}

struct ranked_domains ps_domains_with_room(const struct ps_cluster *cluster,
                                           const struct ps_row *row, const struct domain *scope)
{
    struct domain_survey survey = survey_of(cluster, (struct member_group){row, 1});
    struct ranked_domains list =
        children(&survey, &(struct ranked_domain){.domain = scope}, 1, true);
    sort_domains(&list, survey.as_kai ? compare_shares_rising : compare_rooms_falling);
    return list;
}
