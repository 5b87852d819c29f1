#include "policy/lifetime/future.h"

/* The part of the job's stay after which the node is looked at a second time. */
#define LATER_AT 0.6
/* A node that is nearly idle may yet come free for a job that needs all of it. Each busy device
 * multiplies that chance by DRAIN_CHANCE, and DRAINING is its weight against room that is sure. */
#define DRAIN_CHANCE 0.57
#define DRAINING 0.3
/* A job with no GPU keeps a node from draining this much, against one that takes a device. */
#define HOST_ONLY_DRAINING 0.5

/* What comes free at the start of a step. The last is for what outlasts the job. */
struct releases {
    uint32_t steps; /* a bit for each that has any */
    struct release {
        int64_t cpu_milli, memory_mib;
        uint32_t devices;
    } at[LT_STEPS + 1];
};

struct denial {
    double by_host, by_devices;
};

static uint8_t first_step_after(const struct lt_terms *terms, double ms)
{
    if (ms > terms->step_ms[LT_STEPS - 1])
        return LT_STEPS;
    unsigned step = 0;
    for (unsigned stride = LT_STEPS / 2; stride > 0; stride /= 2)
        step += ms > terms->step_ms[step + stride - 1] ? stride : 0;
    return (uint8_t)step;
}

static void begin_later(struct lt_future *future, const struct ps_node *node)
{
    future->changes = true;
    future->later = *node_of(node);
    future->later.devices = future->devices;
    future->later.view.device_free = future->device_free;
    for (uint32_t device = 0; device < node->device_count; device++) {
        future->devices[device] = node_of(node)->devices[device];
        future->device_free[device] = node->device_free[device];
    }
}

static int32_t with_more(int32_t amount, int32_t more)
{
    return (int32_t)MIN((int64_t)amount + more, INT32_MAX);
}

/* Gives back as much as least-waste reads of a node. */
static void leave_later(struct lt_future *future, const struct ps_tenant *tenant)
{
    struct ps_node *node = &future->later.view;
    node->free_cpu_milli = with_more(node->free_cpu_milli, tenant->cpu_milli);
    node->free_memory_mib = with_more(node->free_memory_mib, tenant->memory_mib);
    if (tenant->device < 0)
        return;
    struct device *device = &future->devices[tenant->device];
    int32_t *gap = &future->device_free[tenant->device];
    *gap = (int32_t)MIN((int64_t)*gap + tenant->share, PS_GPU);
    if (--device->tenants == 0) {
        *device = (struct device){0};
        *gap = PS_GPU;
    } else if (tenant->slot >= 0) {
        int64_t slices = run_of(&future->later, (uint32_t)tenant->device)->kind->info.slices;
        device->slices &=
            (uint8_t) ~(((1U << tenant->share * slices / PS_GPU) - 1) << tenant->slot);
    }
}

static void follow_tenants(struct lt_future *future, struct releases *releases,
                           const struct lt_terms *terms, const struct ps_moment *moment,
                           const struct ps_node *node)
{
    size_t count;
    const struct ps_tenant *tenants = ps_node_tenants(moment->cluster, node, &count);
    future->changes = false;
    for (uint32_t device = 0; device < node->device_count; device++) {
        future->busy_ms[device] = 0;
        future->idle_from[device] = 0;
    }
    for (size_t i = 0; i < count; i++) {
        const struct ps_tenant *tenant = &tenants[i];
        double left_ms = ps_lt_time_left_ms(terms, tenant, moment->now_ms);
        uint8_t step = first_step_after(terms, left_ms);
        releases->steps |= 1U << step;
        releases->at[step].cpu_milli += tenant->cpu_milli;
        releases->at[step].memory_mib += tenant->memory_mib;
        if (tenant->device >= 0 && left_ms > future->busy_ms[tenant->device]) {
            future->busy_ms[tenant->device] = left_ms;
            future->idle_from[tenant->device] = step;
        }
        if (left_ms < LATER_AT * terms->duration_ms) {
            if (!future->changes)
                begin_later(future, node);
            leave_later(future, tenant);
        }
    }
    for (uint32_t device = 0; device < node->device_count; device++)
        releases->at[future->idle_from[device]].devices++;
}

static double price_of(const struct lt_terms *terms, uint64_t classes)
{
    double price = 0;
    FOR_EACH_BIT (id, classes)
        price += terms->class_prices[id];
    return price;
}

/* The price of the room that the request takes away while this much is free. */
static struct denial denial_in(const struct lt_wants *wants, const struct lt_terms *terms,
                               const struct ps_offer *offer, const struct release *spare)
{
    const struct ps_request *request = offer->request;
    uint64_t fit = wants->types[offer->node->type->id].classes & wants->by_idle[spare->devices] &
                   lt_host_classes(wants, spare->cpu_milli, spare->memory_mib);
    uint64_t hosted = fit & lt_host_classes(wants, spare->cpu_milli - request->cpu_milli,
                                            spare->memory_mib - request->memory_mib);
    uint64_t kept =
        hosted & wants->by_idle[spare->devices - MIN(offer->pick_count, spare->devices)];
    return (struct denial){price_of(terms, fit & ~hosted), price_of(terms, hosted & ~kept)};
}

/* The price of the jobs that need all of the node, times a weight. */
static double draining_price(const struct lt_wants *wants, const struct lt_terms *terms,
                             const struct ps_node *node)
{
    if (node->device_count < 2)
        return 0;
    uint64_t classes = wants->types[node->type->id].classes;
    return DRAINING * price_of(terms, classes & ~wants->by_idle[node->device_count - 1]);
}

static double drain_chance(uint32_t busy_devices)
{
    return __builtin_powi(DRAIN_CHANCE, (int)busy_devices);
}

void ps_lt_future_of(struct lt_future *future, const struct lt_wants *wants,
                     const struct lt_terms *terms, const struct ps_moment *moment,
                     const struct ps_offer *offer)
{
    const struct ps_node *node = offer->node;
    struct releases releases = {.steps = 1U << LT_STEPS};
    follow_tenants(future, &releases, terms, moment, node);

    struct release spare = {node->free_cpu_milli, node->free_memory_mib, 0};
    double draining =
        draining_price(wants, terms, node) * (1 - drain_chance(MAX(offer->pick_count, 1)));
    future->host_cost = 0;
    for (int step = 0, next; step < LT_STEPS; step = next) {
        next = step + 1 + __builtin_ctz(releases.steps >> (step + 1));
        spare.cpu_milli += releases.at[step].cpu_milli;
        spare.memory_mib += releases.at[step].memory_mib;
        spare.devices += releases.at[step].devices;
        struct denial denial = denial_in(wants, terms, offer, &spare);
        double undrained = draining * drain_chance(node->device_count - spare.devices);
        denial.by_host += offer->pick_count ? 0 : HOST_ONLY_DRAINING * undrained;
        future->host_cost += denial.by_host * (next - step) / LT_STEPS;
        for (int each = step; each < next; each++)
            future->device_cost[each] = (denial.by_devices + undrained) / LT_STEPS;
    }
    future->device_cost[LT_STEPS] = 0;
    for (int step = LT_STEPS; step-- > 0;)
        future->device_cost[step] += future->device_cost[step + 1];
}
