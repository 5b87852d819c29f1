#include "policy/least_waste/changes.h"

static const struct change_range impossible = {{BEYOND, {BEYOND, BEYOND}, {BEYOND, BEYOND}},
                                               -BEYOND};

int32_t lw_device_key(const void *state, const struct ps_node *node, uint32_t device,
                      const struct point *point)
{
    const struct tables *tables = state;
    if (node->device_free[device] == PS_GPU)
        return (STATES + point->at[AXIS_IDLE] - 1) << CELL_PART_BITS;
    const struct lw_kind *kind = &tables->kinds[node->type->device_kinds[device]];
    unsigned own = MIN(state_of(kind, node, device), STATES - 1);
    int64_t rest = kind->profiles ? 0 : (int64_t)node->device_free[device] * kind->cells % PS_GPU;
    return (int32_t)(own << CELL_PART_BITS | (rest << CELL_PART_BITS) / PS_GPU);
}

ALWAYS_INLINE struct change_range joined(struct change_range a, const struct change_range *b)
{
    a.least.usable = MIN(a.least.usable, b->least.usable);
    a.most_usable = MAX(a.most_usable, b->most_usable);
    for (int r = 0; r < LW_RESOURCES; r++) {
        a.least.mean[r] = MIN(a.least.mean[r], b->least.mean[r]);
        a.least.variance[r] = MIN(a.least.variance[r], b->least.variance[r]);
    }
    return a;
}

ALWAYS_INLINE struct change_range change_between(const struct lw_kind *kind, unsigned before,
                                                 unsigned after)
{
    struct change_range one = {kind->states[after], 0};
    add_value(&one.least, -1, &kind->states[before]);
    one.most_usable = one.least.usable;
    return one;
}

ALWAYS_INLINE void include(struct change_range *range, const struct lw_kind *kind, unsigned before,
                           unsigned after)
{
    struct change_range one = change_between(kind, before, after);
    *range = joined(*range, &one);
}

/* A share that is not a whole number of cells takes the next number below or above it. */
static void list_by_cells(const struct lw_kind *kind, int32_t share, struct change_range *ranges)
{
    unsigned cells = (unsigned)((int64_t)share * kind->cells / PS_GPU);
    bool is_exact = (int64_t)share * kind->cells % PS_GPU == 0;
    for (unsigned before = cells; before <= kind->cells; before++) {
        struct change_range *range = &ranges[MIN(before, STATES - 1)];
        include(range, kind, before, before - cells);
        if (!is_exact && before > cells)
            include(range, kind, before, before - cells - 1);
    }
}

static void include_start(struct change_range *range, const struct lw_kind *kind, unsigned before,
                          unsigned span)
{
    if ((before & span) == span)
        include(range, kind, before, before - span);
}

static void include_starts(struct change_range *range, const struct lw_kind *kind, unsigned before,
                           const struct ps_profile *profile)
{
    for (uint32_t starts = profile->starts; starts; starts &= starts - 1)
        include_start(range, kind, before, mig_span(profile, __builtin_ctz(starts)));
}

/* The node's other idle devices then expect other jobs, as it has fewer. */
static struct change_range with_idle_needs(struct change_range each, const struct lw_kind *kind,
                                           uint32_t idle, uint32_t picks)
{
    struct change_range range = {.most_usable = picks * each.most_usable};
    add_value(&range.least, picks, &each.least);
    add_value(&range.least, idle - picks, &kind->idle[MIN(idle - picks, LW_MAX_IDLE)]);
    add_value(&range.least, -(double)idle, &kind->idle[MIN(idle, LW_MAX_IDLE)]);
    return range;
}

static void join_upwards(struct change_range *ranges, size_t leaves)
{
    for (size_t i = leaves - 1; i > 0; i--)
        ranges[i] = joined(ranges[2 * i], &ranges[2 * i + 1]);
}

static void fill_ranges(struct change_ranges *ranges, const struct pool_query *query,
                        const struct ps_option *option)
{
    const struct lw_kind *kind = ranges->kind;
    const struct ps_profile *profile = ranges->profile =
        kind->profiles ? &kind->profiles[option->profile] : NULL;
    struct change_range opening = impossible;
    if (profile)
        include_starts(&opening, kind, (1U << kind->cells) - 1, profile);
    else
        include(&opening, kind, kind->cells, cells_in(kind, (int32_t)PS_GPU - option->share));
    for (uint32_t idle = 1; idle <= ranges->idle_states; idle++)
        ranges->idle[ranges->idle_states + idle - 1] =
            idle < query->picks ? impossible : with_idle_needs(opening, kind, idle, query->picks);
    join_upwards(ranges->idle, ranges->idle_states);
    if (option->share == PS_GPU)
        return;

    for (unsigned state = 0; state < STATES; state++)
        ranges->partial[STATES + state] = impossible;
    for (unsigned state = 0; profile && state < 1U << kind->cells; state++)
        include_starts(&ranges->partial[STATES + state], kind, state, profile);
    if (!profile)
        list_by_cells(kind, option->share, ranges->partial + STATES);
    join_upwards(ranges->partial, STATES);
}

/* The bound is for one kind of device whose state is all that counts, and for a request that takes
 * part of one or several whole. */
bool lw_list_changes(const void *state, struct pool_query *query)
{
    const struct tables *tables = state;
    const struct ps_fleet *fleet = query->fleet;
    const struct node_pool *pool = &fleet->pools[query->pool];
    if (query->picks == 0)
        return true;
    const struct kind *kind = &fleet->kinds[fleet->tally_kinds[pool->first_tally]];
    struct change_ranges *ranges = query->memo;
    struct ps_option options[PS_MAX_MIG_SLICES];
    ranges->kind = &tables->kinds[kind->info.id];
    if (pool->tally_count > 1 || kind->instance_count || ranges->kind->memory_per_compute > 0 ||
        fleet->size.most_devices > MOST_IDLE || query->least_share == 0 ||
        (query->picks > 1 && query->least_share < PS_GPU))
        return false;
    for (ranges->idle_states = 1; ranges->idle_states < fleet->size.most_devices;)
        ranges->idle_states *= 2;
    device_offer(kind, &(struct device){0}, query->request, options);
    fill_ranges(ranges, query, options);
    return true;
}

/* Of the smallest aligned run that holds both states. */
static const struct change_range *run_of_states(const struct change_range *ranges, uint32_t leaves,
                                                uint32_t first, uint32_t last)
{
    return &ranges[(leaves + first) >> (first == last ? 0 : 32 - __builtin_clz(first ^ last))];
}

struct change_range lw_change_over(const struct pool_query *query, const struct point *low,
                                   const struct point *high)
{
    const struct change_ranges *ranges = query->memo;
    const struct lw_kind *kind = ranges->kind;
    uint32_t first = state_at(low), last = state_at(high);
    if (query->picks == 0)
        return (struct change_range){0};
    if (last >= STATES) {
        struct change_range range = *run_of_states(ranges->idle, ranges->idle_states,
                                                   MAX(first, STATES) - STATES, last - STATES);
        return first >= STATES || query->least_share == PS_GPU ? range
                                                               : joined(range, &ranges->partial[1]);
    }
    int32_t least = MAX(low->at[AXIS_FREE], query->least_share), most = high->at[AXIS_FREE];
    unsigned before = cells_in(kind, least), after = cells_in(kind, least - query->least_share);
    if (!kind->profiles && before == cells_in(kind, most) &&
        after == cells_in(kind, most - query->least_share))
        return change_between(kind, before, after);
    return *run_of_states(ranges->partial, STATES, first, last);
}

struct change_range lw_change_at_start(const struct pool_query *query, uint32_t key, int start)
{
    const struct change_ranges *ranges = query->memo;
    const struct lw_kind *kind = ranges->kind;
    struct change_range change = impossible;
    include_start(&change, kind, key < STATES ? key : (1U << kind->cells) - 1,
                  mig_span(ranges->profile, start));
    return key < STATES ? change : with_idle_needs(change, kind, key - STATES + 1, query->picks);
}
