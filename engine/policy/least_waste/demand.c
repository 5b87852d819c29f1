#include "policy/least_waste/demand.h"

#include "util/support.h"

#define MAX_SHAPES 1024
#define MIN_SHAPES 32
#define MAX_TYPE_CHECKS 1000000

static int compare_shapes(const void *left, const void *right)
{
    const struct lw_shape *a = left, *b = right;
    if (a->request.gpus != b->request.gpus)
        return a->request.gpus < b->request.gpus ? -1 : 1;
    if (a->gpus != b->gpus)
        return a->gpus < b->gpus ? -1 : 1;
    if (a->request.cpu_milli != b->request.cpu_milli)
        return a->request.cpu_milli < b->request.cpu_milli ? -1 : 1;
    if (a->request.memory_mib != b->request.memory_mib)
        return a->request.memory_mib < b->request.memory_mib ? -1 : 1;
    return memcmp(&a->request, &b->request, sizeof a->request);
}

/* Keeps at most `limit` shapes, at even steps through the sorted demand. Half of the steps go by
 * GPUs and half by jobs, so that neither rare large jobs nor small ones are missed. */
static void thin_out(struct lw_demand *demand, size_t limit)
{
    double jobs = 0, gpus = 0;
    for (size_t i = 0; i < demand->count; i++) {
        jobs += demand->shapes[i].weight;
        gpus += demand->shapes[i].weight * demand->shapes[i].gpus;
    }
    size_t kept = 0;
    double position = 0.5;
    for (size_t i = 0; i < demand->count; i++) {
        struct lw_shape shape = demand->shapes[i];
        double steps_per_job = (1 / jobs + shape.gpus / gpus) / 2 * (double)limit;
        position += shape.weight * steps_per_job;
        double steps = (double)(size_t)position;
        if (steps > 0) {
            position -= steps;
            shape.weight = steps / steps_per_job;
            demand->shapes[kept++] = shape;
        }
    }
    demand->count = kept;
}

struct lw_need lw_request_need(const struct lw_host *host, const struct ps_request *request,
                               double factor)
{
    const double amounts[LW_RESOURCES] = {request->cpu_milli, request->memory_mib};
    struct lw_need need;
    for (int r = 0; r < LW_RESOURCES; r++) {
        need.mean[r] = amounts[r] / request->gpus * host->scale[r] * factor;
        need.square[r] = need.mean[r] * need.mean[r];
    }
    return need;
}

static void measure_host(struct lw_demand *demand)
{
    struct lw_host *host = &demand->host;
    double totals[LW_RESOURCES] = {0};
    double devices = 0;

    for (size_t i = 0; i < demand->count; i++) {
        const struct lw_shape *shape = &demand->shapes[i];
        totals[LW_CPU] += shape->weight * shape->request.cpu_milli;
        totals[LW_MEMORY] += shape->weight * shape->request.memory_mib;
        devices += shape->weight * shape->request.gpus;
    }
    for (int r = 0; r < LW_RESOURCES; r++) {
        host->scale[r] = totals[r] > 0 ? 1 / totals[r] : 0;
        for (size_t i = 0; i < demand->count; i++) {
            const struct lw_shape *shape = &demand->shapes[i];
            size_t bin = lw_host_bin(lw_request_need(host, &shape->request, 1).mean[r]);
            if (bin > 0)
                host->too_large[r][bin - 1] += shape->weight * shape->request.gpus / devices;
        }
        for (size_t bin = LW_HOST_BINS - 1; bin > 0; bin--)
            host->too_large[r][bin - 1] += host->too_large[r][bin];
    }
}

void lw_demand_init(struct lw_demand *demand, const struct ps_policy_setup *setup)
{
    *demand = (struct lw_demand){.fleet = setup->fleet};
    demand->shapes = ps_alloc(setup->shape_count, sizeof *demand->shapes);
    for (size_t i = 0; i < setup->shape_count; i++) {
        const struct ps_shape *shape = &setup->shapes[i];
        int64_t share = ps_fleet_demand(setup->fleet, &shape->request);
        if (shape->request.gpus > 0 && shape->weight > 0 && share > 0)
            demand->shapes[demand->count++] = (struct lw_shape){
                shape->request, (double)shape->weight, (double)share / (double)PS_GPU};
    }
    qsort(demand->shapes, demand->count, sizeof *demand->shapes, compare_shapes);

    size_t limit = MAX_TYPE_CHECKS / ((size_t)ps_fleet_size(setup->fleet)->types + 1);
    limit = MIN(MAX(limit, MIN_SHAPES), MAX_SHAPES);
    if (demand->count > limit)
        thin_out(demand, limit);

    double gpus = 0;
    for (size_t i = 0; i < demand->count; i++)
        gpus += demand->shapes[i].weight * demand->shapes[i].gpus;
    for (size_t i = 0; i < demand->count; i++)
        demand->shapes[i].weight /= gpus;
    measure_host(demand);
}

void lw_demand_release(struct lw_demand *demand)
{
    free(demand->shapes);
}
