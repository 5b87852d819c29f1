#include "policy/least_waste/types.h"

#include "util/support.h"

/* Each one is tried in every score, so more than this many are merged with their neighbours. */
#define LARGE_JOB_GROUPS 16
/* A type that is wanted more than this is kept for its own jobs already. */
#define MAX_PRESSURE 2

static bool differs_from_previous(const struct lw_demand *demand, size_t i)
{
    const struct ps_request *request = &demand->shapes[i].request;
    const struct ps_request *previous = &demand->shapes[i > 0 ? i - 1 : 0].request;
    return i == 0 || request->gpus != previous->gpus || request->cpu_milli != previous->cpu_milli ||
           request->memory_mib != previous->memory_mib;
}

/* Numbers the groups of large shapes from 1, leaving 0 for the others. Returns how many. */
static size_t group_large_shapes(const struct lw_demand *demand, size_t *groups)
{
    size_t distinct = 0;
    for (size_t i = 0; i < demand->count; i++)
        distinct += demand->shapes[i].request.gpus > 1 && differs_from_previous(demand, i);

    size_t group_size = (distinct + LARGE_JOB_GROUPS - 1) / LARGE_JOB_GROUPS;
    size_t count = 0, members = 0;
    uint16_t gpus = 1;
    for (size_t i = 0; i < demand->count; i++) {
        const struct ps_request *request = &demand->shapes[i].request;
        if (request->gpus > 1 && differs_from_previous(demand, i)) {
            if (request->gpus != gpus || members == group_size) {
                count++;
                members = 0;
            }
            gpus = request->gpus;
            members++;
        }
        groups[i] = count;
    }
    return count;
}

static void add_large_job(struct lw_large_job *job, const struct ps_request *request,
                          double pressure)
{
    job->gpus = request->gpus;
    job->pressure += pressure;
    job->cpu_milli = MAX(job->cpu_milli, request->cpu_milli);
    job->memory_mib = MAX(job->memory_mib, request->memory_mib);
}

static void spread_shape(const struct ps_fleet *fleet, const struct lw_shape *shape, size_t group,
                         struct lw_type *types, uint32_t *eligible)
{
    const struct ps_fleet_size *size = ps_fleet_size(fleet);
    size_t count = 0;
    double devices = 0;

    for (uint32_t id = 0; id < size->types; id++) {
        const struct ps_node_type *type = ps_fleet_type(fleet, id);
        if (ps_type_check(fleet, id, &shape->request) == PS_FITS) {
            eligible[count++] = id;
            devices += (double)type->node_count * type->device_count;
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct lw_type *type = &types[eligible[i]];
        double pressure = shape->weight * shape->gpus * size->devices / devices;
        type->pressure += pressure;
        if (group > 0)
            add_large_job(&type->large_jobs[group - 1], &shape->request, pressure);
    }
}

static void drop_absent_jobs(struct lw_type *type, size_t group_count)
{
    for (size_t i = 0; i < group_count; i++)
        if (type->large_jobs[i].gpus > 0)
            type->large_jobs[type->large_job_count++] = type->large_jobs[i];
}

static void average_idle_needs(const struct ps_node_type *node, const struct lw_kind *kinds,
                               struct lw_type *type)
{
    for (uint32_t device = 0; device < node->device_count; device++) {
        const struct lw_kind *kind = &kinds[node->device_kinds[device]];
        for (size_t idle = 1; idle <= LW_MAX_IDLE; idle++) {
            for (int r = 0; r < LW_RESOURCES; r++) {
                type->idle[idle].mean[r] += kind->idle[idle].mean[r] / node->device_count;
                type->idle[idle].variance[r] += kind->idle[idle].variance[r] / node->device_count;
            }
        }
    }
}

static void find_alike(struct lw_type *types, uint32_t count)
{
    struct ps_register known = {0};
    uint32_t *firsts = ps_alloc(count, sizeof *firsts);
    for (uint32_t id = 0; id < count; id++) {
        struct lw_type *type = &types[id];
        uint32_t known_before = known.count;
        ps_register_write(&known, &type->pressure, sizeof type->pressure);
        ps_register_write(&known, type->large_jobs,
                          type->large_job_count * sizeof *type->large_jobs);
        uint32_t number = ps_register_add(&known);
        firsts[number] = number == known_before ? id : firsts[number];
        type->first_alike = firsts[number];
    }
    ps_register_release(&known);
    free(firsts);
}

struct lw_type *lw_types_new(const struct lw_demand *demand, const struct lw_kind *kinds)
{
    uint32_t count = ps_fleet_size(demand->fleet)->types;
    struct lw_type *types = ps_alloc(count, sizeof *types);
    uint32_t *eligible = ps_alloc(count, sizeof *eligible);
    size_t *groups = ps_alloc(demand->count, sizeof *groups);
    size_t group_count = group_large_shapes(demand, groups);

    for (uint32_t id = 0; id < count; id++)
        types[id].large_jobs = ps_alloc(group_count, sizeof *types[id].large_jobs);
    for (size_t i = 0; i < demand->count; i++)
        spread_shape(demand->fleet, &demand->shapes[i], groups[i], types, eligible);

    double least = INFINITY;
    for (uint32_t id = 0; id < count; id++)
        if (types[id].pressure > 0)
            least = fmin(least, types[id].pressure);
    for (uint32_t id = 0; id < count; id++) {
        types[id].pressure = fmin(fmax(types[id].pressure - least, 0), MAX_PRESSURE);
        drop_absent_jobs(&types[id], group_count);
        average_idle_needs(ps_fleet_type(demand->fleet, id), kinds, &types[id]);
    }
    find_alike(types, count);
    PS_FREE_ALL(groups, eligible);
    return types;
}

void lw_types_free(struct lw_type *types, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(types[i].large_jobs);
    free(types);
}
