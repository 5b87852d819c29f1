/* The fleet, compiled: every question that does not depend on bookings is a table. */
#pragma once

#include "fleet/device_selector.h"
#include "node/node.h"

/* Types that have the same kinds of device and pass the same constraints, but for those that pin a
 * request for no GPU to one node. */
struct node_pool {
    const struct type *type; /* its first */
    uint32_t node_count;
    uint32_t first_tally, tally_count;
};

struct extra {
    struct ps_extra spec;
    struct resource *resources; /* one for each name */
    uint32_t resource_count;
    bool cap_varies;      /* its group has members with another max_per_node */
    int64_t memory_bytes; /* of its pod; or 0 */
};

/* Who makes a kind of device, and which model it is, as numbers from 0. */
struct make {
    uint32_t vendor; /* PS_NONE if it is unknown */
    uint32_t model;
};

struct ps_fleet {
    struct ps_fleet_size size;
    struct kind *kinds;
    struct type *types;
    uint32_t *node_types;
    struct node_pool *pools;
    uint32_t pool_count;
    uint32_t *next_in_pool; /* of each type; PS_NONE after the last */
    uint32_t *tally_kinds;  /* a tally is one kind of one pool */
    uint32_t tally_count;
    uint32_t most_options;

    struct extra *extras;
    uint32_t extra_count;
    uint32_t constraint_count;
    uint8_t *gates;   /* [pool][constraint]: enum ps_reason */
    uint8_t *allowed; /* [kind][constraint]: may a device of the kind be used? */
    uint32_t
        *pins; /* of each constraint: the only node that may pass, or PS_NONE; NULL if none has */
    struct device_requirements device_requirements;

    struct make *makes; /* of each kind */
    uint32_t vendor_count, model_count;
    bool has_mixed_nodes; /* with several models, so that one member could mix them */
    bool has_pod_caps;
    struct pod_rules *pod_rules;  /* NULL without terms or profiles */
    struct domain_tree *topology; /* NULL without ps_fleet_set_topology */
};

/* By how much the request's MiB exceed what its pod asks for. */
static inline int64_t unused_bytes(const struct ps_fleet *fleet, const struct ps_request *request)
{
    int64_t bytes = fleet->extras[request->extra].memory_bytes;
    int64_t unused = request->memory_mib * MIB_BYTES - bytes;
    return bytes && unused > 0 && unused < MIB_BYTES ? unused : 0;
}

/* makes.c. A narrowed constraint is one of ps_gang_on_make, which has no entry in the tables. */
void ps_fleet_find_makes(struct ps_fleet *fleet);
__attribute__((pure, cold)) enum ps_reason ps_narrowed_gate(const struct ps_fleet *fleet,
                                                            uint32_t pool, uint32_t constraint);
__attribute__((pure, cold)) bool ps_narrowed_allows(const struct ps_fleet *fleet, uint32_t kind,
                                                    uint32_t constraint);

static inline bool is_narrowed(const struct ps_fleet *fleet, const struct ps_request *request)
{
    return request->constraint >= fleet->constraint_count;
}

static inline uint32_t pinned_node(const struct ps_fleet *fleet, const struct ps_request *request)
{
    if (!fleet->pins)
        return PS_NONE;
    uint32_t constraint = request->constraint;
    return fleet
        ->pins[is_narrowed(fleet, request) ? constraint % fleet->constraint_count : constraint];
}

/* A pinned request gets its node's answer from the whole pool; type_gate tells the nodes apart. */
static inline enum ps_reason pool_gate(const struct ps_fleet *fleet, uint32_t pool,
                                       const struct ps_request *request)
{
    if (is_narrowed(fleet, request))
        return ps_narrowed_gate(fleet, pool, request->constraint);
    return fleet->gates[(size_t)pool * fleet->constraint_count + request->constraint];
}

static inline enum ps_reason type_gate(const struct type *type, const struct ps_request *request)
{
    uint32_t pin = pinned_node(type->fleet, request);
    if (pin != PS_NONE && type->fleet->node_types[pin] != type->info.id)
        return PS_SELECTOR_MISMATCH;
    return pool_gate(type->fleet, type->pool, request);
}

static inline bool kind_allowed(const struct ps_fleet *fleet, uint32_t kind,
                                const struct ps_request *request)
{
    if (is_narrowed(fleet, request))
        return ps_narrowed_allows(fleet, kind, request->constraint);
    return fleet->allowed[(size_t)kind * fleet->constraint_count + request->constraint];
}

static inline bool has_parts(const struct ps_fleet *fleet, const struct ps_request *request)
{
    return request->extra && fleet->extras[request->extra].spec.part_count > 0;
}

/* May several of the request's units be on one device of such a node? */
static inline bool may_repeat_device(const struct type *type, const struct ps_request *request)
{
    return request->flags & PS_UNITS && request->gpus > 1 && type->has_divided_devices;
}

/* Does ps_parts_arrange choose the member's devices, rather than the policy? */
static inline bool is_arranged(const struct type *type, const struct ps_request *request)
{
    return has_parts(type->fleet, request) || may_repeat_device(type, request);
}

/* As a sum, lest the two counts be read in one load, which stalls if they were just written. */
static inline bool is_single(const struct ps_gang *gang)
{
    return gang->count + 2 * (uint64_t)gang->rest_count == 1;
}

static inline bool may_mix(const struct ps_fleet *fleet, const struct ps_gang *gang)
{
    if (fleet->model_count < 2)
        return false;
    if (is_single(gang) && !fleet->has_mixed_nodes)
        return false;
    return gang->member.flags & PS_SAME_MODEL || fleet->vendor_count > 1;
}

/* Of a gang that has room only across makes. */
static inline enum ps_reason mixing_reason(const struct ps_gang *gang)
{
    return gang->member.flags & PS_SAME_MODEL ? PS_MODEL_MISMATCH : PS_VENDOR_MISMATCH;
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
                         const struct ps_pod_node *pod_nodes, struct ps_register *resource_names,
                         struct ps_error *error);

/* Fills the tables of constraints, once the types are laid out. See struct ps_pod_spec. */
bool ps_fleet_form_pools(struct ps_fleet *fleet, const struct ps_fleet_spec *spec,
                         const bool *asks_no_gpu, struct ps_error *error);
