/* What least-waste's score and the bound on it have in common. */
#pragma once

#include "policy/common/bounds.h"
#include "policy/least_waste/types.h"

enum term { FILLING, SHORTFALL, LOCKOUT, SCARCITY, LARGE_JOBS, TERM_COUNT };

/* The shortfall is smoothed over this many standard deviations of the need. */
#define SMOOTHING 0.3
/* A small job on an idle device may seem to lower the node's host need, if the jobs expected beside
 * it are light. Believed in full, that would open device after device on a node short of CPU. */
#define OPENING_CREDIT 0.2

#define POINTS_PER_GPU 1e4
#define MAX_POINTS 1000000000
/* Stands for an unlimited resource, and is small enough to leave sums their precision. */
#define PLENTY 1e5

struct tables {
    double weights[TERM_COUNT];
    struct lw_host host;
    struct lw_kind *kinds;
    struct lw_type *types;
    size_t type_count;
};

/* A node, as far as its value goes. */
struct lw_node {
    struct lw_value devices; /* without the host need of idle ones */
    uint32_t idle;
    int32_t cpu_milli, memory_mib;
};

/* Shares are rounded down, so what is left may fall short of a whole cell by two units. */
ALWAYS_INLINE unsigned cells_in(const struct lw_kind *kind, int32_t share)
{
    return (unsigned)((uint64_t)(share + 2) * kind->cells / PS_GPU);
}

ALWAYS_INLINE unsigned state_of(const struct lw_kind *kind, const struct ps_node *node,
                                uint32_t device)
{
    if (!kind->profiles || node->device_free[device] == 0)
        return cells_in(kind, node->device_free[device]);
    return ~(unsigned)node_of(node)->devices[device].slices & ((1U << kind->cells) - 1);
}

ALWAYS_INLINE void add_value(struct lw_value *total, double times, const struct lw_value *value)
{
    total->usable += times * value->usable;

#pragma GCC unroll 2
    for (int r = 0; r < LW_RESOURCES; r++) {
        total->mean[r] += times * value->mean[r];
        total->variance[r] += times * value->variance[r];
    }
}

static inline struct lw_node summarise(const struct tables *tables, const struct ps_node *node)
{
    struct lw_node summary = {.cpu_milli = node->free_cpu_milli,
                              .memory_mib = node->free_memory_mib};
    for (uint32_t device = 0; device < node->device_count; device++) {
        summary.idle += node->device_free[device] == PS_GPU;
        if (node->device_free[device] > 0 && node->device_free[device] < PS_GPU) {
            const struct lw_kind *kind = &tables->kinds[node->type->device_kinds[device]];
            add_value(&summary.devices, 1, &kind->states[state_of(kind, node, device)]);
        }
    }
    summary.devices.usable += summary.idle;
    return summary;
}

static inline void take_host(struct lw_node *node, const struct ps_request *request)
{
    if (node->cpu_milli != INT32_MAX)
        node->cpu_milli -= request->cpu_milli;
    if (node->memory_mib != INT32_MAX)
        node->memory_mib -= request->memory_mib;
}

ALWAYS_INLINE double large_job_pressure(const struct lw_type *type, const struct lw_node *node)
{
    double pressure = 0;
    for (size_t i = 0; i < type->large_job_count && type->large_jobs[i].gpus <= node->idle; i++) {
        const struct lw_large_job *job = &type->large_jobs[i];
        if (job->cpu_milli <= node->cpu_milli && job->memory_mib <= node->memory_mib)
            pressure += job->pressure;
    }
    return pressure;
}

static inline int32_t points_for(double loss)
{
    double points = MAX_POINTS + 0.5 - loss * POINTS_PER_GPU;
    return (int32_t)MIN(MAX(points, 0), 2 * MAX_POINTS) - MAX_POINTS;
}

extern const struct ps_bounds lw_bounds;
