/* A bound on least-waste's score over a box of devices: the sum of the least that each term of the
 * loss can be. It tends to the score as the box shrinks. */
#include "policy/least_waste/changes.h"

/* The lack of a resource is the node's expected need of it, less what it has. The spread is the
 * part of that need's standard deviation over which the shortfall is smoothed. */
enum { AXIS_TYPE = AXIS_OWN, AXIS_USABLE, AXIS_LACK, AXIS_SPREAD = AXIS_LACK + LW_RESOURCES };

/* A real coordinate is in these steps, and at either limit it stands for anything beyond. */
#define STEP 0x1p-20
#define LIMIT 0x1p10
#define ROUNDING_ERROR 1e-9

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
    struct lw_node summary = summarise(tables, node);
    struct lw_value need = summary.devices;
    add_value(&need, summary.idle, &type->idle[MIN(summary.idle, LW_MAX_IDLE)]);

    point->at[AXIS_IDLE] = (int32_t)summary.idle;
    point->at[AXIS_TYPE] = (int32_t)type->first_alike;
    point->at[AXIS_USABLE] = coordinate_of(need.usable);
    for (int r = 0; r < LW_RESOURCES; r++) {
        double have = amounts[r] * tables->host.scale[r];
        point->at[AXIS_LACK + r] = coordinate_of(need.mean[r] - MIN(have, PLENTY));
        point->at[AXIS_SPREAD + r] = coordinate_of(SMOOTHING * sqrt(MAX(need.variance[r], 0)));
    }
}

static double least_product(double a_least, double a_most, double b_least, double b_most)
{
    return MIN(MIN(a_least * b_least, a_least * b_most), MIN(a_most * b_least, a_most * b_most));
}

/* smooth_excess, by the spread. */
static inline double excess(double lack, double spread)
{
    return (lack + sqrt(lack * lack + spread * spread)) / 2;
}

/* One resource over a box. */
struct lack_range {
    double least, most, least_spread, most_spread, most_excess;
};

ALWAYS_INLINE struct lack_range lack_over(const struct point *low, const struct point *high,
                                          int resource)
{
    struct lack_range lack = {.least = least_at(low->at[AXIS_LACK + resource]),
                              .most = most_at(high->at[AXIS_LACK + resource]),
                              .least_spread = least_at(low->at[AXIS_SPREAD + resource]),
                              .most_spread = most_at(high->at[AXIS_SPREAD + resource])};
    lack.most_excess = excess(lack.most, lack.most_spread);
    return lack;
}

/* Where the request raises lack^2 + spread^2, a wider spread lessens the rise. Elsewhere the rise
 * is lower still, and least at the narrowest spread whose variance the request cannot take below 0.
 */
ALWAYS_INLINE double spread_of_least_rise(const struct lack_range *lack, double more,
                                          double more_square)
{
    double growth = 2 * MIN(lack->least * more, lack->most * more) + more * more + more_square;
    double narrowest = MAX(lack->least_spread, sqrt(MAX(-more_square, 0)));
    return growth >= 0 ? lack->most_spread : MIN(narrowest, lack->most_spread);
}

/* The rise has one turning point over the lack: a minimum if the spread narrows, else a maximum. */
ALWAYS_INLINE double least_rise(const struct lack_range *lack, double more, double more_variance)
{
    double more_square = SMOOTHING * SMOOTHING * more_variance;
    double before = spread_of_least_rise(lack, more, more_square);
    double after = sqrt(MAX(before * before + more_square, 0));
    if (after >= before) {
        double at_least = excess(lack->least + more, after) - excess(lack->least, before);
        double at_most = excess(lack->most + more, after) - excess(lack->most, before);
        return MIN(at_least, at_most);
    }
    double at = -more * before / (before - after);
    at = MIN(MAX(at, lack->least), lack->most);
    return excess(at + more, after) - excess(at, before);
}

ALWAYS_INLINE double least_excess_after(const struct lack_range *lack, double more,
                                        double more_variance)
{
    double square = lack->least_spread * lack->least_spread + SMOOTHING * SMOOTHING * more_variance;
    double after = lack->least + more;
    return (after + sqrt(after * after + MAX(square, 0))) / 2;
}

/* The shortfall is the larger of the resources' two. So it rises at least as much as the one that
 * was the larger, and to at least the other's. `more` is the least rise in each lack. */
static double least_shortfall_rise(const struct point *low, const struct point *high,
                                   const double *more, const double *more_variance)
{
    const struct lack_range lacks[LW_RESOURCES] = {lack_over(low, high, LW_CPU),
                                                   lack_over(low, high, LW_MEMORY)};
    int first = lacks[LW_MEMORY].most_excess > lacks[LW_CPU].most_excess, other = !first;
    double rise = least_rise(&lacks[first], more[first], more_variance[first]);
    if (lacks[other].most_excess >= excess(lacks[first].least, lacks[first].least_spread)) {
        double others = least_rise(&lacks[other], more[other], more_variance[other]);
        rise = MIN(rise, others);
    }
    double others_after = least_excess_after(&lacks[other], more[other], more_variance[other]);
    return MAX(rise, others_after - lacks[first].most_excess);
}

/* Its CPU and memory at a corner of the box, less the request's if that is given. */
static struct lw_node host_at(const struct point *corner, const struct ps_request *less)
{
    struct lw_node node = {.idle = (uint32_t)corner->at[AXIS_IDLE],
                           .cpu_milli = corner->at[AXIS_CPU],
                           .memory_mib = corner->at[AXIS_MEMORY]};
    if (less)
        take_host(&node, less);
    return node;
}

ALWAYS_INLINE double lockout_of(const struct lw_host *host, struct lw_node node)
{
    double cpu = host->too_large[LW_CPU][lw_host_bin(MAX(node.cpu_milli, 0) * host->scale[LW_CPU])];
    double memory =
        host->too_large[LW_MEMORY][lw_host_bin(MAX(node.memory_mib, 0) * host->scale[LW_MEMORY])];
    return MAX(cpu, memory);
}

/* The part of the requests that are locked out can only rise. That is a gain where less than
 * nothing is usable, as on a device whose expected waste is more than it has free. */
static double least_lockout_rise(const struct lw_host *host, const struct ps_request *request,
                                 const struct point *low, const struct point *high,
                                 const struct change_range *change)
{
    double least_before = lockout_of(host, host_at(high, NULL));
    double most_before = lockout_of(host, host_at(low, NULL));
    double usable = least_at(low->at[AXIS_USABLE]) + change->least.usable;
    double more = usable < 0 ? lockout_of(host, host_at(low, request)) - least_before
                             : lockout_of(host, host_at(high, request)) - most_before;
    return usable * MAX(more, 0) +
           least_product(least_before, most_before, change->least.usable, change->most_usable);
}

static double least_large_job_fall(const struct lw_type *type, const struct pool_query *query,
                                   const struct point *low, const struct point *high)
{
    struct lw_node before = host_at(low, NULL), after = host_at(high, query->request);
    if (before.idle < 2)
        return 0;
    after.idle -= state_at(low) >= STATES ? query->picks : 0;
    double fall = before.idle * large_job_pressure(type, &before) -
                  after.idle * large_job_pressure(type, &after);
    return MAX(fall, 0);
}

static int32_t bound_by(const struct tables *tables, const struct pool_query *query,
                        const struct point *low, const struct point *high,
                        struct change_range change)
{
    const double *weights = tables->weights;
    const struct lw_type *type = &tables->types[low->at[AXIS_TYPE]];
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
    if (state_at(low) >= STATES && query->picks && query->least_share < PS_GPU)
        shortfall = MAX(shortfall, shortfall * OPENING_CREDIT);

    const struct change_ranges *ranges = query->memo;
    double worth = query->picks ? ranges->kind->worth + weights[SCARCITY] * type->pressure : 0;
    return points_for(
        -worth * change.most_usable + weights[SHORTFALL] * shortfall +
        weights[LOCKOUT] * least_lockout_rise(&tables->host, query->request, low, high, &change) +
        weights[LARGE_JOBS] * least_large_job_fall(type, query, low, high) - ROUNDING_ERROR);
}

/* A MIG device's starts differ too much to be bounded together, once its state is known. */
static int32_t bound(const void *state, const struct pool_query *query, const struct point *low,
                     const struct point *high)
{
    const struct change_ranges *ranges = query->memo;
    uint32_t key = state_at(low);
    if (low->at[AXIS_TYPE] != high->at[AXIS_TYPE])
        return INT32_MAX;
    if (!query->picks || !ranges->profile || key != state_at(high))
        return bound_by(state, query, low, high, lw_change_over(query, low, high));

    int32_t best = INT32_MIN;
    for (uint32_t starts = ranges->profile->starts; starts; starts &= starts - 1) {
        struct change_range change = lw_change_at_start(query, key, __builtin_ctz(starts));
        int32_t points = bound_by(state, query, low, high, change);
        best = MAX(best, points);
    }
    return best;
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
        weights[AXIS_LACK + r] = (int8_t)(-4 - lower);
        weights[AXIS_SPREAD + r] = weights[AXIS_LACK + r];
    }
}

const struct ps_bounds lw_bounds = {
    .weigh = weigh,
    .device_key = lw_device_key,
    .by_device = true,
    .locate = locate,
    .begin = lw_list_changes,
    .memo_size = sizeof(struct change_ranges),
    .bound = bound,
    .weights = {[AXIS_FREE] = NEVER_SPLIT,
                [AXIS_IDLE] = 2,
                [AXIS_ORDINAL] = -10,
                [AXIS_KEY] = 1 - CELL_PART_BITS,
                [AXIS_TYPE] = 40,
                [AXIS_USABLE] = -10},
};
