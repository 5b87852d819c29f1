#include "policy/lifetime/wants.h"

#include "cluster/cluster.h"

/* Shapes are merged into ever broader classes, until those that are kept have this part of the
 * pressure. At the finest, a class spans a quarter of a doubling of CPU and of memory. */
#define COVERAGE 0.9
#define FINEST 4
/* In a fleet of no more types, each type is a family of its own. */
#define FEW_TYPES 64

/* Shapes that have been merged, for a set or for a class. */
struct merged {
    uint32_t shape; /* the first */
    double pressure;
    double host[LW_RESOURCES]; /* summed, times the pressure */
    struct lt_set set;
};

struct wants_builder {
    struct lt_wants *wants;
    const struct lw_demand *demand;
    uint32_t type_count;
    bool *takes;      /* [shape][type] */
    double *capacity; /* by shape */
    struct merged *merged;
};

uint32_t ps_lt_size_of(const struct ps_fleet *fleet, const struct ps_request *request)
{
    int64_t share = ps_fleet_demand(fleet, request);
    uint32_t size = share >= PS_GPU;
    while (size > 0 && size < LT_SIZES - 1 && share > PS_GPU << (size - 1))
        size++;
    return size;
}

static const bool *takers_of(const struct wants_builder *builder, size_t shape)
{
    return &builder->takes[shape * builder->type_count];
}

static void find_takers(struct wants_builder *builder)
{
    const struct lw_demand *demand = builder->demand;
    for (size_t i = 0; i < demand->count; i++) {
        int64_t devices = 0;
        for (uint32_t id = 0; id < builder->type_count; id++) {
            const struct ps_node_type *type = ps_fleet_type(demand->fleet, id);
            bool takes = ps_type_check(demand->fleet, id, &demand->shapes[i].request) == PS_FITS;
            builder->takes[i * builder->type_count + id] = takes;
            devices += (int64_t)takes * type->node_count * type->device_count;
        }
        builder->capacity[i] = (double)devices / MAX(demand->fleet->size.devices, 1);
    }
}

static int by_falling_pressure(const void *left, const void *right)
{
    const struct merged *a = left, *b = right;
    if (a->pressure != b->pressure)
        return a->pressure > b->pressure ? -1 : 1;
    return (a->shape > b->shape) - (a->shape < b->shape);
}

static void add_shape(const struct wants_builder *builder, uint32_t index, struct merged *merged)
{
    const struct lw_shape *shape = &builder->demand->shapes[index];
    double demand = shape->weight * shape->gpus, pressure = demand / builder->capacity[index];
    if (merged->pressure == 0)
        merged->shape = index;
    merged->pressure += pressure;
    merged->host[LW_CPU] += pressure * shape->request.cpu_milli;
    merged->host[LW_MEMORY] += pressure * shape->request.memory_mib;
    merged->set.demand[ps_lt_size_of(builder->demand->fleet, &shape->request)] += demand;
    merged->set.capacity = builder->capacity[index];
}

/* Merges the shapes that the same types take, and sorts the outcome. For classes it takes only
 * shapes of whole devices, and tells them apart by `fineness` steps to a doubling of their needs.
 */
static uint32_t merge_shapes(struct wants_builder *builder, bool for_classes, int fineness)
{
    struct ps_register known = {0};
    for (uint32_t i = 0; i < builder->demand->count; i++)
        builder->merged[i] = (struct merged){0};
    for (uint32_t i = 0; i < builder->demand->count; i++) {
        const struct ps_request *request = &builder->demand->shapes[i].request;
        if (builder->capacity[i] == 0 || (for_classes && !needs_idle_devices(request)))
            continue;
        const int32_t needs[] = {request->gpus,
                                 (int32_t)(fineness * log2(request->cpu_milli + 1.0)),
                                 (int32_t)(fineness * log2(request->memory_mib + 1.0) / 2)};
        ps_register_write(&known, takers_of(builder, i), builder->type_count);
        if (for_classes)
            ps_register_write(&known, needs, sizeof needs);
        add_shape(builder, i, &builder->merged[ps_register_add(&known)]);
    }
    uint32_t count = known.count;
    ps_register_release(&known);
    qsort(builder->merged, count, sizeof *builder->merged, by_falling_pressure);
    return count;
}

static void make_sets(struct wants_builder *builder)
{
    struct lt_wants *wants = builder->wants;
    uint32_t count = merge_shapes(builder, false, 0);
    wants->set_count = MIN(count, LT_MOST);
    for (uint32_t set = 0; set < wants->set_count; set++) {
        const struct merged *merged = &builder->merged[set];
        wants->sets[set] = merged->set;
        for (uint32_t size = 0; size < LT_SIZES; size++)
            wants->size_demand[size] += merged->set.demand[size];
        for (uint32_t type = 0; type < builder->type_count; type++)
            wants->types[type].sets |= (uint64_t)takers_of(builder, merged->shape)[type] << set;
    }
}

static bool first_cover_enough(const struct merged *merged, uint32_t count)
{
    double kept = 0, all = 0;
    for (uint32_t i = 0; i < count; i++) {
        all += merged[i].pressure;
        kept += i < LT_MOST ? merged[i].pressure : 0;
    }
    return kept >= COVERAGE * all;
}

static void bin_host_needs(struct lt_wants *wants, const struct merged *merged, int resource)
{
    int64_t needs[LT_MOST];
    for (uint32_t i = 0; i < wants->class_count; i++) {
        needs[i] = (int64_t)(merged[i].host[resource] / merged[i].pressure + 0.5);
        while (needs[i] >> wants->host_shift[resource] >= LT_HOST_BINS)
            wants->host_shift[resource]++;
    }
    for (uint32_t i = 0; i < wants->class_count; i++)
        for (int64_t bin = needs[i] >> wants->host_shift[resource]; bin < LT_HOST_BINS; bin++)
            wants->by_host[resource][bin] |= UINT64_C(1) << i;
}

static void make_classes(struct wants_builder *builder)
{
    struct lt_wants *wants = builder->wants;
    uint32_t count = merge_shapes(builder, true, FINEST);
    for (int fineness = FINEST; fineness > 0 && !first_cover_enough(builder->merged, count);)
        count = merge_shapes(builder, true, fineness /= 2);

    wants->class_count = MIN(count, LT_MOST);
    for (uint32_t i = 0; i < wants->class_count; i++) {
        const struct merged *merged = &builder->merged[i];
        const struct ps_request *request = &builder->demand->shapes[merged->shape].request;
        wants->classes[i] = (struct lt_class){
            request->gpus, ps_lt_size_of(builder->demand->fleet, request), merged->pressure};
        for (uint32_t idle = request->gpus; idle <= PS_MAX_NODE_DEVICES; idle++)
            wants->by_idle[idle] |= UINT64_C(1) << i;
        for (uint32_t type = 0; type < builder->type_count; type++)
            wants->types[type].classes |= (uint64_t)takers_of(builder, merged->shape)[type] << i;
    }
    for (int resource = 0; resource < LW_RESOURCES; resource++)
        bin_host_needs(wants, builder->merged, resource);
}

static void make_families(struct lt_wants *wants, const struct ps_fleet *fleet)
{
    struct ps_register known = {0};
    for (uint32_t id = 0; id < fleet->size.types; id++) {
        const struct type *type = &fleet->types[id];
        const uint64_t traits[] = {type->pool, type->info.device_count, wants->types[id].sets,
                                   fleet->size.types <= FEW_TYPES ? id : 0};
        ps_register_write(&known, traits, sizeof traits);
        wants->types[id].family = ps_register_add(&known);
    }
    wants->family_count = known.count;
    ps_register_release(&known);
}

void ps_lt_wants_init(struct lt_wants *wants, const struct ps_policy_setup *setup)
{
    struct lw_demand demand;
    lw_demand_init(&demand, setup);
    uint32_t type_count = setup->fleet->size.types;
    *wants = (struct lt_wants){.types = ps_alloc(type_count, sizeof *wants->types),
                               .gpus_per_cpu_milli = demand.host.scale[LW_CPU]};
    struct wants_builder builder = {.wants = wants,
                                    .demand = &demand,
                                    .type_count = type_count,
                                    .takes = ps_alloc(demand.count * type_count, sizeof(bool)),
                                    .capacity = ps_alloc(demand.count, sizeof(double)),
                                    .merged = ps_alloc(demand.count, sizeof(struct merged))};
    find_takers(&builder);
    make_sets(&builder);
    make_classes(&builder);
    make_families(wants, setup->fleet);
    PS_FREE_ALL(builder.takes, builder.capacity, builder.merged);
    lw_demand_release(&demand);
}

void ps_lt_wants_release(struct lt_wants *wants)
{
    free(wants->types);
}
