/* GPUStack's instance types: those that it derives from the nodes, and the administrator's. */
#pragma once

#include "system/gpustack/products.h"
#include "system/system.h"

#define NO_POOL UINT32_MAX

/* The hardware of one derived type. Any number of types may be views of it. */
struct type_pool {
    const char *name;
    const char *group;   /* "nvidia-a10g"; NULL for CPUs */
    const char *cpu_key; /* NULL unless pools are split by CPU */
    const char *os, *arch;
    struct ps_device_spec device; /* the first seen */
    int32_t real_mib;             /* the least that one has, before GPUStack rounds it up */
    int32_t least_compute_ppm;    /* of a slice */
    size_t devices, most_on_a_node;
};

struct pool_member {
    uint32_t pool, node;
    uint32_t first_device, device_count; /* within the node; none for its CPUs */
};

struct instance_type {
    const char *name;
    uint32_t pool; /* NO_POOL: a custom type whose hardware is absent */
    struct gpustack_unit unit;
    int32_t storage_mib;
    bool accelerated, custom, inactive;
};

struct instance_types {
    struct instance_type *items; /* the derived ones first, each at the index of its pool */
    size_t count, capacity;
    struct keys names;
    struct type_pool *pools;
    size_t pool_count, pool_capacity;
    struct pool_member *members; /* in order of node */
    size_t member_count, member_capacity;
    size_t unpooled_devices; /* of no model or vendor that GPUStack knows */
    struct notices notices;
    struct arena arena;
};

/* Both start from a zeroed list, which borrows from the cluster. Release it even after a failure.
 * The second derives, then applies the options `instance-types` and `inactive`. */
void instance_types_derive(struct instance_types *types, const struct system_context *context,
                           const struct cluster *cluster);
bool instance_types_load(struct instance_types *types, const struct system_context *context,
                         const struct cluster *cluster, struct error *err);
void instance_types_release(struct instance_types *types);

bool node_is_unmanaged(const struct ps_node_spec *node);

/* What GPUStack's webhooks make of each job: its mode, its instance type, its CPU and RAM. With a
 * pool's name, the key of a label on each of its nodes. */
#define POOL_LABEL "pool.gpustack.ai/"

bool gpustack_adapt_workload(const struct system_context *context, const struct cluster *cluster,
                             struct workload *workload, struct error *err);

/* What `kubectl get instancetypes` would show of each pool's free capacity. */
struct view {
    int64_t once; /* the most that one request can have */
    int64_t remaining;
};

struct pool_views {
    struct view exclusive, shared, sliced, partitioned;
    struct view shared_earlier; /* as earlier operators counted `once`: free shares on one node */
    struct view cpu;            /* whole cores, over the nodes that have a limit */
};

/* One for each pool; the caller frees them. `state` is of the nodes that the types came from. */
struct pool_views *gpustack_views(const struct instance_types *types,
                                  const struct ps_cluster *state);
