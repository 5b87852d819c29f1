/* The two resource scores of the default Kubernetes scheduler, which take no notice of GPUs:
 * NodeResourcesFit (LeastAllocated) plus NodeResourcesBalancedAllocation, each from 0 to 100.
 * Where the fleet has score profiles, kube_default/ runs all of their plug-ins instead. */
#include "policy/kube_default/plugins.h"

enum { KEY_SHIFT = 16, FULL_KEY = 100 << KEY_SHIFT };
enum { AXIS_ALL_CPU = AXIS_OWN, AXIS_ALL_MEMORY };

struct part {
    int64_t left, total;
};

/* What would be free. A resource with no limit stays wholly free. */
static struct part after(int32_t free, int32_t asked, int32_t total)
{
    if (total <= 0 || free > total)
        return (struct part){1, 1};
    return (struct part){free > asked ? free - asked : 0, total};
}

static double fraction(struct part part)
{
    return (double)part.left / (double)part.total;
}

/* `gap` is between the fractions that are left. */
static int32_t score_of(struct part cpu, struct part memory, double gap)
{
    int64_t least_allocated = (100 * cpu.left / cpu.total + 100 * memory.left / memory.total) / 2;
    return (int32_t)least_allocated + (int32_t)((1 - gap / 2) * 100);
}

static int32_t score(const void *state UNUSED, struct ps_offer *offer)
{
    const struct ps_node *node = offer->node;
    const struct ps_node_spec *spec = node->type->spec;
    struct part cpu = after(node->free_cpu_milli, offer->request->cpu_milli, spec->cpu_milli);
    struct part memory = after(node->free_memory_mib, offer->request->memory_mib, spec->memory_mib);
    return score_of(cpu, memory, fabs(fraction(cpu) - fraction(memory)));
}

/* NVIDIA's device plugin gives a replica of the least used GPU; AMD's packs partitions. */
static int64_t rank_device(const void *context UNUSED, const struct ps_offer *offer,
                           const struct ps_option *option)
{
    struct ps_device_state device = ps_node_device(offer->node, option->device);
    bool replicas = device.kind->strategy == PS_TIME_SLICING || device.kind->strategy == PS_MPS;
    return replicas ? device.free_share : -device.free_share;
}

static void settle(const void *state UNUSED, struct ps_offer *offer, uint64_t draw UNUSED)
{
    if (offer->request->gpus)
        ps_offer_pick_by(offer, rank_device, NULL);
}

/* Before truncation, the two scores add up to 200 less the larger percentage in use. */
static int32_t key(const void *state UNUSED, const struct ps_node *node)
{
    struct part cpu = after(node->free_cpu_milli, 0, node->type->spec->cpu_milli);
    struct part memory = after(node->free_memory_mib, 0, node->type->spec->memory_mib);
    int64_t cpu_used = FULL_KEY * (cpu.total - cpu.left) / cpu.total;
    int64_t memory_used = FULL_KEY * (memory.total - memory.left) / memory.total;
    return (int32_t)MAX(cpu_used, memory_used);
}

static int64_t ceiling(const void *state UNUSED, const struct pool_query *query UNUSED)
{
    return 2 * FULL_KEY + 1;
}

static const struct ps_ranking ranking = {
    .key = key, .most_key = FULL_KEY, .ceiling = ceiling, .shift = KEY_SHIFT};

/* A total is not positive for a resource with no limit. */
static void locate(const void *state UNUSED, const struct ps_node *node, struct point *point)
{
    const struct ps_node_spec *spec = node->type->spec;
    point->at[AXIS_ALL_CPU] = node->free_cpu_milli > spec->cpu_milli ? 0 : spec->cpu_milli;
    point->at[AXIS_ALL_MEMORY] = node->free_memory_mib > spec->memory_mib ? 0 : spec->memory_mib;
}

struct part_range {
    struct part least, most;
};

static struct part_range range_after(const struct point *low, const struct point *high, int free,
                                     int total, int32_t asked)
{
    struct part_range range = {after(low->at[free], asked, high->at[total]),
                               after(high->at[free], asked, low->at[total])};
    if (low->at[total] <= 0 && high->at[total] > 0)
        range.least.left = 0;
    return range;
}

static int32_t bound(const void *state UNUSED, const struct pool_query *query,
                     const struct point *low, const struct point *high)
{
    const struct ps_request *request = query->request;
    struct part_range cpu = range_after(low, high, AXIS_CPU, AXIS_ALL_CPU, request->cpu_milli);
    struct part_range memory =
        range_after(low, high, AXIS_MEMORY, AXIS_ALL_MEMORY, request->memory_mib);
    double gap = MAX(fraction(cpu.least) - fraction(memory.most),
                     fraction(memory.least) - fraction(cpu.most));
    int32_t by_terms = score_of(cpu.most, memory.most, MAX(gap, 0));
    int32_t by_sum = (int32_t)(100 + 100 * MIN(fraction(cpu.most), fraction(memory.most)) + 1e-9);
    return MIN(by_terms, by_sum);
}

static const struct ps_bounds bounds = {
    .locate = locate,
    .bound = bound,
    .weights = {[AXIS_KEY] = NEVER_SPLIT, [AXIS_CPU] = 8, [AXIS_MEMORY] = 8}};

const struct ps_policy ps_policy_kube_default = {
    .abi = PS_POLICY_ABI,
    .name = "kube-default",
    .summary = "Kubernetes: the node left with the most, and the most even, CPU and memory",
    .score = score,
    .settle = settle,
    .shortcut = &(const struct ps_shortcut){.ranking = &ranking,
                                            .bounds = &bounds,
                                            .choose_by_profile = ps_kube_choose},
};
