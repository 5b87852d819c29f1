/* A bound on least-waste's score over a box of devices: the sum of the least that each term of the
 * loss can be. It tends to the score as the box shrinks. */
#include "policy/least_waste/score.h"

#include <float.h>

/* AXIS_KEY is the device's state, or from STATES up the number of idle devices beside an idle one.
 * The lack of a resource is the node's expected need of it, less what it has. */
enum {
    AXIS_TYPE = AXIS_OWN,
    AXIS_USABLE,
    AXIS_LACK,
    AXIS_VARIANCE = AXIS_LACK + LW_RESOURCES,
    STATES = LW_MAX_STATES - 1,
    MOST_IDLE = 64
};

/* A real coordinate is in these steps, and at either limit it stands for anything beyond. */
#define STEP 0x1p-20
#define LIMIT 0x1p10
#define BEYOND (10 * PLENTY)
#define ROUNDING_ERROR 1e-9

/* What placing the request does to a node's sums, over some states of the device. */
struct change_range {
    struct lw_value least;
    double most_usable;
};

/* The ranges of aligned runs of states, laid out as a binary heap: a state's own is at STATES more
 * than it. Those of idle devices follow in the same way. */
struct change_ranges {
    const struct lw_kind *kind;
    struct change_range partial[2 * STATES], idle[2 * MOST_IDLE];
};

static const struct change_range no_change = {0};
static const struct change_range impossible = {{BEYOND, {BEYOND, BEYOND}, {BEYOND, BEYOND}},
                                               -BEYOND};

static int32_t coordinate_of(double value)
{
    return (int32_t)((MIN(MAX(value, -LIMIT), LIMIT - STEP) + LIMIT) / STEP);
}

static double least_at(int32_t coordinate)
{
    return coordinate > 0 ? coordinate * STEP - LIMIT : -BEYOND;
}

static double most_at(int32_t coordinate)
{
    return coordinate < INT32_MAX ? (coordinate + 1) * STEP - LIMIT : BEYOND;
}

static void locate(const void *state, const struct ps_node *node, struct point *point)
{
    const struct tables *tables = state;
    const struct lw_type *type = &tables->types[node->type->id];
    const double amounts[LW_RESOURCES] = {node->free_cpu_milli, node->free_memory_mib};
    struct summary summary = summarise(tables, node);
    struct lw_value need = summary.devices;
    add_value(&need, summary.idle, &type->idle[MIN(summary.idle, LW_MAX_IDLE)]);

    point->at[AXIS_IDLE] = (int32_t)summary.idle;
    point->at[AXIS_TYPE] = (int32_t)type->first_alike;
    point->at[AXIS_USABLE] = coordinate_of(need.usable);
    for (int r = 0; r < LW_RESOURCES; r++) {
        double have = amounts[r] * tables->host.scale[r];
        point->at[AXIS_LACK + r] = coordinate_of(need.mean[r] - MIN(have, PLENTY));
        point->at[AXIS_VARIANCE + r] = coordinate_of(need.variance[r]);
    }
}

static int32_t device_key(const void *state, const struct ps_node *node, uint32_t device,
                          const struct point *point)
{
    const struct tables *tables = state;
    if (node->device_free[device] == PS_GPU)
        return STATES + point->at[AXIS_IDLE] - 1;
    unsigned own = state_of(&tables->kinds[node->type->device_kinds[device]], node, device);
    return (int32_t)MIN(own, STATES - 1);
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

ALWAYS_INLINE void include(struct change_range *range, const struct lw_kind *kind, unsigned before,
                           unsigned after)
{
    struct change_range one = {kind->states[after], 0};
    add_value(&one.least, -1, &kind->states[before]);
    one.most_usable = one.least.usable;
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

static void include_starts(struct change_range *range, const struct lw_kind *kind, unsigned before,
                           const struct ps_profile *profile)
{
    for (uint32_t starts = profile->starts; starts; starts &= starts - 1) {
        unsigned span = mig_span(profile, __builtin_ctz(starts));
        if ((before & span) == span)
            include(range, kind, before, before - span);
    }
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

static void list_changes(struct change_ranges *ranges, const struct pool_query *query,
                         const struct ps_option *option)
{
    const struct lw_kind *kind = ranges->kind;
    const struct ps_profile *profile = kind->profiles ? &kind->profiles[option->profile] : NULL;
    struct change_range opening = impossible;
    if (profile)
        include_starts(&opening, kind, (1U << kind->cells) - 1, profile);
    else
        include(&opening, kind, kind->cells, cells_in(kind, (int32_t)PS_GPU - option->share));
    for (uint32_t idle = 1; idle <= MOST_IDLE; idle++)
        ranges->idle[MOST_IDLE + idle - 1] =
            idle < query->picks || idle > query->fleet->size.most_devices
                ? impossible
                : with_idle_needs(opening, kind, idle, query->picks);
    join_upwards(ranges->idle, MOST_IDLE);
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
static bool begin(const void *state, struct pool_query *query)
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
    device_offer(kind, &(struct device){0}, query->request, options);
    list_changes(ranges, query, options);
    return true;
}

/* Of the smallest aligned run that holds both states. */
static const struct change_range *run_of_states(const struct change_range *ranges, uint32_t leaves,
                                                uint32_t first, uint32_t last)
{
    return &ranges[(leaves + first) >> (first == last ? 0 : 32 - __builtin_clz(first ^ last))];
}

static struct change_range change_over(const struct pool_query *query, const struct point *low,
                                       const struct point *high)
{
    const struct change_ranges *ranges = query->memo;
    const struct lw_kind *kind = ranges->kind;
    uint32_t first = (uint32_t)low->at[AXIS_KEY], last = (uint32_t)high->at[AXIS_KEY];
    if (query->picks == 0)
        return no_change;
    if (last >= STATES) {
        struct change_range range =
            *run_of_states(ranges->idle, MOST_IDLE, MAX(first, STATES) - STATES, last - STATES);
        return first >= STATES || query->least_share == PS_GPU ? range
                                                               : joined(range, &ranges->partial[1]);
    }
    if (!kind->profiles && low->at[AXIS_FREE] == high->at[AXIS_FREE]) {
        struct change_range range = impossible;
        include(&range, kind, cells_in(kind, low->at[AXIS_FREE]),
                cells_in(kind, low->at[AXIS_FREE] - query->least_share));
        return range;
    }
    return *run_of_states(ranges->partial, STATES, first, last);
}

static double least_product(double a_least, double a_most, double b_least, double b_most)
{
    return MIN(MIN(a_least * b_least, a_least * b_most), MIN(a_most * b_least, a_most * b_most));
}

/* smooth_excess, by the smoothed deviation of the need. */
static double excess(double lack, double spread)
{
    return (lack + sqrt(lack * lack + spread * spread)) / 2;
}

static double spread_of(double variance)
{
    return SMOOTHING * sqrt(MAX(variance, 0));
}

/* One resource over a box. */
struct lack_range {
    double least, most, least_variance, most_spread;
    double most_excess;
};

static struct lack_range lack_over(const struct point *low, const struct point *high, int resource)
{
    struct lack_range lack = {.least = least_at(low->at[AXIS_LACK + resource]),
                              .most = most_at(high->at[AXIS_LACK + resource]),
                              .least_variance = least_at(low->at[AXIS_VARIANCE + resource]),
                              .most_spread =
                                  spread_of(most_at(high->at[AXIS_VARIANCE + resource]))};
    lack.most_excess = excess(lack.most, lack.most_spread);
    return lack;
}

/* With the spread no wider after than before, the rise has one minimum over the lack. */
static double least_rise(const struct lack_range *lack, double more, double more_variance)
{
    double before = lack->most_spread, after = spread_of(lack->least_variance + more_variance);
    after = MIN(after, before);
    double at = -more * before / (before - after + DBL_MIN);
    at = MIN(MAX(at, lack->least), lack->most);
    return excess(at + more, after) - excess(at, before);
}

/* The shortfall is the larger of the resources' two, so it rises at least as much as the one that
 * was the larger. `more` is the least rise in each lack. */
static double least_shortfall_rise(const struct point *low, const struct point *high,
                                   const double *more, const double *more_variance)
{
    const struct lack_range lacks[LW_RESOURCES] = {lack_over(low, high, LW_CPU),
                                                   lack_over(low, high, LW_MEMORY)};
    int first = lacks[LW_MEMORY].most_excess > lacks[LW_CPU].most_excess, other = !first;
    double rise = least_rise(&lacks[first], more[first], more_variance[first]);
    if (lacks[other].most_excess >=
        excess(lacks[first].least, spread_of(lacks[first].least_variance))) {
        double others = least_rise(&lacks[other], more[other], more_variance[other]);
        rise = MIN(rise, others);
    }
    /* It also rises to at least what the other becomes. */
    double others_after = excess(lacks[other].least + more[other],
                                 spread_of(lacks[other].least_variance + more_variance[other]));
    return MAX(rise, others_after - lacks[first].most_excess);
}

/* Its CPU and memory at a corner of the box, less the request's if that is given. */
static struct summary host_at(const struct point *corner, const struct ps_request *less)
{
    struct summary node = {.idle = (uint32_t)corner->at[AXIS_IDLE],
                           .cpu_milli = corner->at[AXIS_CPU],
                           .memory_mib = corner->at[AXIS_MEMORY]};
    if (less)
        take_host(&node, less);
    return node;
}

static double lockout_of(const struct lw_host *host, struct summary node)
{
    double cpu = host->too_large[LW_CPU][lw_host_bin(MAX(node.cpu_milli, 0) * host->scale[LW_CPU])];
    double memory =
        host->too_large[LW_MEMORY][lw_host_bin(MAX(node.memory_mib, 0) * host->scale[LW_MEMORY])];
    return MAX(cpu, memory);
}

/* The part of the requests that are locked out can only rise. */
static double least_lockout_rise(const struct lw_host *host, const struct ps_request *request,
                                 const struct point *low, const struct point *high,
                                 const struct change_range *change)
{
    double least_before = lockout_of(host, host_at(high, NULL));
    double most_before = lockout_of(host, host_at(low, NULL));
    double least_more = lockout_of(host, host_at(high, request)) - most_before;
    double usable = least_at(low->at[AXIS_USABLE]) + change->least.usable;
    return (usable < 0 ? usable : usable * MAX(least_more, 0)) +
           least_product(least_before, most_before, change->least.usable, change->most_usable);
}

static double least_large_job_fall(const struct lw_type *type, const struct pool_query *query,
                                   const struct point *low, const struct point *high)
{
    struct summary before = host_at(low, NULL), after = host_at(high, query->request);
    if (before.idle < 2)
        return 0;
    after.idle -= low->at[AXIS_KEY] >= STATES ? query->picks : 0;
    double fall = before.idle * large_job_pressure(type, &before) -
                  after.idle * large_job_pressure(type, &after);
    return MAX(fall, 0);
}

static int32_t bound(const void *state, const struct pool_query *query, const struct point *low,
                     const struct point *high)
{
    const struct tables *tables = state;
    const double *weights = tables->weights;
    if (low->at[AXIS_TYPE] != high->at[AXIS_TYPE])
        return INT32_MAX;
    const struct lw_type *type = &tables->types[low->at[AXIS_TYPE]];
    struct change_range change = change_over(query, low, high);
    if (change.least.usable > change.most_usable)
        return INT32_MIN; /* no device has room */

    const int32_t asked[LW_RESOURCES] = {query->request->cpu_milli, query->request->memory_mib};
    double more[LW_RESOURCES];
    for (int r = 0; r < LW_RESOURCES; r++) {
        int32_t most = high->at[AXIS_CPU + r];
        bool may_be_plenty = most == INT32_MAX || most * tables->host.scale[r] > PLENTY;
        more[r] = change.least.mean[r] + (may_be_plenty ? 0 : asked[r] * tables->host.scale[r]);
    }
    double shortfall = least_shortfall_rise(low, high, more, change.least.variance);
    if (low->at[AXIS_KEY] >= STATES && query->picks && query->least_share < PS_GPU)
        shortfall = MAX(shortfall, shortfall * OPENING_CREDIT);

    const struct change_ranges *ranges = query->memo;
    double worth = query->picks ? ranges->kind->worth + weights[SCARCITY] * type->pressure : 0;
    return points_for(
        -worth * change.most_usable + weights[SHORTFALL] * shortfall +
        weights[LOCKOUT] * least_lockout_rise(&tables->host, query->request, low, high, &change) +
        weights[LARGE_JOBS] * least_large_job_fall(type, query, low, high) - ROUNDING_ERROR);
}

/* A resource of which the fleet has clearly more to spare seldom makes the shortfall. */
static void weigh(const void *state, const struct ps_fleet *fleet, int8_t *weights)
{
    const struct lw_host *host = &((const struct tables *)state)->host;
    const double supply[LW_RESOURCES] = {(double)fleet->size.cpu_milli * host->scale[LW_CPU],
                                         (double)fleet->size.memory_mib * host->scale[LW_MEMORY]};
    for (int r = 0; r < LW_RESOURCES; r++) {
        int lower = supply[!r] > 0 && supply[r] > 1.2 * supply[!r] ? 8 : 0;
        weights[AXIS_CPU + r] = (int8_t)(2 - lower);
        weights[AXIS_LACK + r] = (int8_t)(-3 - lower);
        weights[AXIS_VARIANCE + r] = (int8_t)(-5 - lower);
    }
}

const struct ps_bounds lw_bounds = {
    .weigh = weigh,
    .device_key = device_key,
    .by_device = true,
    .locate = locate,
    .begin = begin,
    .memo_size = sizeof(struct change_ranges),
    .bound = bound,
    .weights = {[AXIS_FREE] = NEVER_SPLIT,
                [AXIS_IDLE] = -4,
                [AXIS_ORDINAL] = -10,
                [AXIS_KEY] = -1,
                [AXIS_TYPE] = 40,
                [AXIS_USABLE] = -8},
};
