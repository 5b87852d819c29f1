/* The fleet, compiled: every question that does not depend on bookings is a table. */
#pragma once

#include "node/node.h"

/* Types that have the same kinds of device and pass the same constraints. */
struct node_pool {
    const struct type *type; /* its first */
    uint32_t node_count;
    uint32_t first_tally, tally_count;
};

struct extra {
    struct ps_extra spec;
    struct resource *resources; /* one for each name */
    uint32_t resource_count;
    bool cap_varies; /* its group has members with another max_per_node */
};

struct ps_fleet {
    struct ps_fleet_size size;
    struct kind *kinds;
    struct type *types;
    uint32_t *node_types;
    struct node_pool *pools;
    uint32_t pool_count;
    uint32_t *tally_kinds; /* a tally is one kind of one pool */
    uint32_t tally_count;
    uint32_t most_options;

    struct extra *extras;
    uint32_t extra_count;
    uint32_t constraint_count;
    uint8_t *gates;   /* [pool][constraint]: enum ps_reason */
    uint8_t *allowed; /* [kind][constraint]: may a device of the kind be used? */
};

static inline enum ps_reason pool_gate(const struct ps_fleet *fleet, uint32_t pool,
                                       const struct ps_request *request)
{
    return fleet->gates[(size_t)pool * fleet->constraint_count + request->constraint];
}

static inline bool kind_allowed(const struct ps_fleet *fleet, uint32_t kind,
                                const struct ps_request *request)
{
    return fleet->allowed[(size_t)kind * fleet->constraint_count + request->constraint];
}

static inline bool has_parts(const struct ps_fleet *fleet, const struct ps_request *request)
{
    return request->extra && fleet->extras[request->extra].spec.part_count > 0;
}

/* As a sum, lest the two counts be read in one load, which stalls if they were just written. */
static inline bool is_single(const struct ps_gang *gang)
{
    return gang->count + 2 * (uint64_t)gang->rest_count == 1;
}

/* Nodes without a GPU are left out for a job that needs one. */
static inline bool left_out(const struct type *type, const struct ps_request *request)
{
    return request->gpus > 0 && type->info.device_count == 0;
}

/* The reason of a member that no node was even checked for. */
static inline enum ps_reason reason_or_default(enum ps_reason latest,
                                               const struct ps_request *request)
{
    if (latest != PS_FITS)
        return latest;
    return request->gpus ? PS_INSUFFICIENT_GPU_COUNT : PS_INSUFFICIENT_CPU;
}

/* Sorts the nodes into types and their devices into kinds. */
bool ps_fleet_sort_nodes(struct ps_fleet *fleet, const struct ps_fleet_spec *spec,
                         struct ps_register *resource_names, struct ps_error *error);
