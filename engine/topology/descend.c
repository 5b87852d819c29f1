/* From a gang to its rows and their segments, each into the best domain inside the one before. */
#include "topology/layout.h"

enum { SEARCH_STEPS = 20000 }; /* for each level at which a gang's domains are tried */

static struct ps_gang some_members(const struct ps_gang *gang, uint32_t first, uint32_t count)
{
    struct ps_gang some = *gang;
    some.count = first < gang->count ? MIN(count, gang->count - first) : 0;
    some.rest_count = count - some.count;
    some.key ^= (uint32_t)ps_scramble(first);
    if (!some.count)
        some = (struct ps_gang){.member = gang->rest, .count = count, .key = some.key};
    return some;
}

static enum ps_status place_by_policy(struct ps_cluster *cluster, const struct ps_gang *gang,
                                      const struct domain *domain, struct ps_booking **booking)
{
    const struct domain_tree *tree = cluster->fleet->topology;
    if (domain->count == tree->fleet.count)
        return ps_place(cluster, gang, booking, NULL);
    struct ps_node_set nodes = {&tree->nodes[domain->first], domain->count, false};
    return ps_place_within(cluster, gang, &nodes, booking);
}

/* Adds the result of placing some of the gang's members to `*booking`, or else releases that. */
static enum ps_status gather(struct ps_cluster *cluster, const struct ps_gang *gang,
                             enum ps_status status, struct ps_booking *some,
                             struct ps_booking **booking)
{
    if (status == PS_PLACED) {
        *booking = ps_booking_append(cluster, *booking, gang, some);
    } else {
        ps_release(cluster, *booking);
        *booking = NULL;
    }
    return status;
}

/* Spreads the members over as few domains as will hold them, level by level down to `level`: the
 * roomiest first, and the last that is needed as tight as can be. KAI goes on with the roomiest. */
static enum ps_status spread(struct ps_cluster *cluster, const struct ps_gang *gang,
                             const struct domain *domain, uint32_t level,
                             struct ps_booking **booking)
{
    if (domain->level >= level)
        return place_by_policy(cluster, gang, domain, booking);
    bool fits_last = cluster->fleet->topology->spec.rule != PS_DOMAIN_AS_KAI;
    struct ranked_domains list =
        ps_domains_with_room(cluster, &(struct ps_row){.gang = *gang}, domain);
    uint32_t members = member_count(gang), placed = 0;
    uint64_t room = 0;
    for (uint32_t i = 0; i < list.count; i++)
        room += list.items[i].room;
    enum ps_status status = room >= members ? PS_PLACED : PS_NO_FIT;
    *booking = NULL;
    for (uint32_t i = 0; status == PS_PLACED && placed < members; i++) {
        for (uint32_t j = i + 1; fits_last && j < list.count; j++)
            if (list.items[j].room >= members - placed && list.items[j].room < list.items[i].room)
                i = j;
        uint32_t count = (uint32_t)MIN(list.items[i].room, members - placed);
        struct ps_gang some = some_members(gang, placed, count);
        struct ps_booking *part = NULL;
        status = spread(cluster, &some, list.items[i].domain, level, &part);
        status = gather(cluster, gang, status, part, booking);
        placed += count;
    }
    free(list.items);
    /* Room is only an estimate for a split job's remainder, and under rules between pods. */
    bool may_fit = status == PS_NO_FIT && room >= gang->count;
    return may_fit || !members ? place_by_policy(cluster, gang, domain, booking) : status;
}

struct descent {
    struct ps_cluster *cluster;
    struct member_group group;
    struct ps_locality locality;
    /* Places the group inside the domain, with a booking for each of its rows. */
    enum ps_status (*fill)(struct descent *descent, const struct domain *domain,
                           struct ps_booking **rows);
    uint32_t spread_to; /* the level that the group prefers, or else that the one around it does */
    uint32_t budget;
};

/* Tries each domain of the preferred level, then of the next level out, as far as is allowed. */
static enum ps_status descend(struct descent *descent, const struct domain *scope,
                              struct ps_booking **rows)
{
    const struct domain_tree *tree = descent->cluster->fleet->topology;
    if (scope == &tree->fleet && names_a_level(descent->locality))
        scope = &tree->root;
    uint32_t outermost = MAX(descent->locality.within, scope->level);
    enum ps_status status = PS_NO_FIT;
    for (uint32_t level = MAX(descent->locality.prefer, outermost) + 1;
         status == PS_NO_FIT && level-- > outermost;) {
        struct ranked_domains list =
            ps_domains_holding(descent->cluster, descent->group, scope, level);
        descent->budget = SEARCH_STEPS;
        for (uint32_t i = 0; status == PS_NO_FIT && i < list.count; i++)
            status = descent->fill(descent, ps_next_best_domain(descent->cluster->fleet, &list, i),
                                   rows);
        free(list.items);
    }
    return status;
}

/* Identical members that take whole devices fit however the policy picks. */
static bool picks_matter(const struct ps_gang *gang)
{
    return gang->rest_count ||
           (gang->count > 1 && gang->member.gpus && !wants_whole(&gang->member));
}

static enum ps_status fill_members(struct descent *descent, const struct domain *domain,
                                   struct ps_booking **booking)
{
    const struct ps_gang *gang = &descent->group.rows->gang;
    enum ps_status status = spread(descent->cluster, gang, domain, descent->spread_to, booking);
    struct ps_row row = {.gang = *gang};
    if (status == PS_NO_FIT && picks_matter(gang) &&
        ps_arrange(descent->cluster, (struct member_group){&row, 1}, domain, &descent->budget,
                   booking))
        return PS_PLACED;
    return status;
}

/* Equal segments may take any domains that hold them, and a smaller last one goes last. */
static enum ps_status fill_segments(struct descent *descent, const struct domain *domain,
                                    struct ps_booking **booking)
{
    const struct ps_row *row = descent->group.rows;
    struct ps_locality each = of_each_segment(row->locality);
    enum ps_status status = PS_PLACED;
    *booking = NULL;
    for (uint32_t placed = 0, members = member_count(&row->gang);
         status == PS_PLACED && placed < members;) {
        uint32_t count = MIN(row->segment, members - placed);
        struct ps_row segment = {.gang = some_members(&row->gang, placed, count)};
        struct descent inner = {
            descent->cluster, {&segment, 1}, each, fill_members, .spread_to = each.prefer};
        struct ps_booking *part = NULL;
        status = descend(&inner, domain, &part);
        status = gather(descent->cluster, &row->gang, status, part, booking);
        placed += count;
    }
    return status;
}

struct row_placing {
    const struct ps_row *row;
    const struct domain *scope;
    uint32_t spread_to;
};

static enum ps_status place_row_freely(struct ps_cluster *cluster, const struct ps_gang *gang,
                                       const void *context, struct ps_booking **booking)
{
    const struct row_placing *placing = context;
    struct ps_row row = {*gang, placing->row->locality, placing->row->segment};
    struct ps_locality own = row.locality;
    struct descent descent = {cluster,
                              {&row, 1},
                              own,
                              fill_members,
                              .spread_to = own.prefer ? own.prefer : placing->spread_to};
    if (row.segment && row.segment < member_count(gang)) {
        descent.fill = fill_segments;
        descent.locality = over_segments(own);
    }
    *booking = NULL;
    return descend(&descent, placing->scope, booking);
}

static enum ps_status place_row(struct ps_cluster *cluster, const struct row_placing *placing,
                                struct ps_booking **booking)
{
    const struct ps_gang *gang = &placing->row->gang;
    enum ps_status status = place_row_freely(cluster, gang, placing, booking);
    return status == PS_PLACED && may_mix(cluster->fleet, gang)
               ? ps_keep_to_one_make(cluster, gang, place_row_freely, placing, booking)
               : status;
}

/* Where the gang prefers a level but has no one domain of it, a row still joins the one before. */
static enum ps_status place_row_near(struct ps_cluster *cluster, struct row_placing placing,
                                     const struct ps_booking *last, struct ps_booking **booking)
{
    const struct domain_tree *tree = cluster->fleet->topology;
    const struct domain *scope = placing.scope;
    enum ps_status status = PS_NO_FIT;
    for (uint32_t level = last && last->hold_count ? placing.spread_to : 0;
         status == PS_NO_FIT && level > scope->level; level--) {
        placing.scope =
            domain_at(tree, tree->positions[last->holds[last->hold_count - 1].node], level);
        status = place_row(cluster, &placing, booking);
    }
    placing.scope = scope;
    return status == PS_NO_FIT ? place_row(cluster, &placing, booking) : status;
}

/* A row that fails is tried again after the others, as it may have an affinity to one of them. */
static enum ps_status place_in_turn(const struct descent *descent, const struct domain *domain,
                                    struct ps_booking **rows)
{
    struct ps_cluster *cluster = descent->cluster;
    uint32_t *order = ps_rows_by_size(cluster->fleet, descent->group);
    uint32_t left = descent->group.row_count, before = left + 1;
    const struct ps_booking *last = NULL;
    enum ps_status status = PS_PLACED;
    while (left && left < before &&
           (status == PS_PLACED || (status == PS_NO_FIT && cluster->pods))) {
        before = left;
        left = 0;
        for (uint32_t i = 0; i < before; i++) {
            struct row_placing placing = {&descent->group.rows[order[i]], domain,
                                          descent->spread_to};
            bool goes_on = !left || (status != PS_ILLEGAL_CHOICE && cluster->pods);
            if (!goes_on ||
                (status = place_row_near(cluster, placing, last, &rows[order[i]])) != PS_PLACED)
                order[left++] = order[i];
            else
                last = rows[order[i]];
        }
    }
    free(order);
    return status == PS_ILLEGAL_CHOICE ? status : left ? PS_NO_FIT : PS_PLACED;
}

static enum ps_status fill_rows(struct descent *descent, const struct domain *domain,
                                struct ps_booking **rows)
{
    struct member_group group = descent->group;
    enum ps_status status = place_in_turn(descent, domain, rows);
    /* If the first row failed by itself, no arrangement will do. */
    bool rows_met = descent->cluster->pods != NULL;
    for (uint32_t row = 0; status != PS_PLACED && row < group.row_count; row++) {
        rows_met |= rows[row] || group.rows[row].segment;
        ps_release(descent->cluster, rows[row]);
        rows[row] = NULL;
    }
    bool order_matters = (group.row_count > 1 && rows_met) ||
                         (group.rows->segment && picks_matter(&group.rows->gang));
    if (status == PS_NO_FIT && order_matters &&
        ps_arrange(descent->cluster, group, domain, &descent->budget, rows))
        return PS_PLACED;
    return status;
}

enum ps_status ps_place_rows(struct ps_cluster *cluster, struct member_group group,
                             struct ps_locality locality, const struct domain *scope,
                             struct ps_booking **rows)
{
    struct descent descent = {cluster, group, locality, fill_rows, .spread_to = locality.prefer};
    return descend(&descent, scope, rows);
}
