#include "fleet/fleet.h"

#include "pods/rules.h"
#include "topology/domains.h"

enum { MAX_FLEET_NODES = 1 << 24, MAX_FLEET_DEVICES = 1 << 26 };

static void add_resource(struct extra *extra, uint32_t name, int64_t amount_milli)
{
    uint32_t i = 0;
    while (i < extra->resource_count && extra->resources[i].name != name)
        i++;
    extra->resource_count = MAX(extra->resource_count, i + 1);
    extra->resources[i].name = name;
    int64_t *sum = &extra->resources[i].amount_milli;
    *sum += MIN(amount_milli, INT64_MAX - *sum);
}

static void mark_varying_caps(struct ps_fleet *fleet)
{
    struct ps_register groups = {0};
    struct caps {
        int32_t first;
        bool vary;
    } *caps = ps_alloc(fleet->extra_count, sizeof *caps);
    for (int pass = 0; pass < 2; pass++) {
        for (struct extra *extra = fleet->extras; extra < fleet->extras + fleet->extra_count;
             extra++) {
            uint32_t known = groups.count;
            ps_register_write(&groups, &extra->spec.group, sizeof extra->spec.group);
            struct caps *group = &caps[ps_register_add(&groups)];
            group->first = groups.count > known ? extra->spec.max_per_node : group->first;
            group->vary |= group->first != extra->spec.max_per_node;
            extra->cap_varies = group->vary;
        }
    }
    ps_register_release(&groups);
    free(caps);
}

static bool compile_extras(struct ps_fleet *fleet, const struct ps_fleet_spec *spec,
                           struct ps_register *resource_names, struct ps_error *error)
{
    fleet->extra_count = (uint32_t)MAX(spec->extra_count, 1);
    fleet->extras = ps_alloc(fleet->extra_count, sizeof *fleet->extras);
    for (size_t i = 1; i < spec->extra_count; i++) {
        struct extra *extra = &fleet->extras[i];
        extra->spec = spec->extras[i];
        if (extra->spec.part_count > PS_MAX_PARTS)
            return ps_fail(error, "a member has more than %d further GPU containers; merge some",
                           PS_MAX_PARTS);
        extra->resources = ps_alloc(extra->spec.resource_count, sizeof *extra->resources);
        for (size_t r = 0; r < extra->spec.resource_count; r++) {
            if (extra->spec.resources[r].amount_milli <= 0)
                continue;
            ps_register_write_text(resource_names, extra->spec.resources[r].name);
            add_resource(extra, ps_register_add(resource_names),
                         extra->spec.resources[r].amount_milli);
        }
    }
    mark_varying_caps(fleet);
    return true;
}

static void lay_out_type(struct ps_fleet *fleet, struct type *type)
{
    uint32_t devices = type->info.device_count;
    uint32_t capacity = 0;
    type->most_options = 1; /* offers write one entry ahead */
    for (uint32_t i = 0; i < devices; i++) {
        struct kind *kind = &fleet->kinds[type->info.device_kinds[i]];
        if (i == 0 || type->runs[type->run_count - 1].kind != kind)
            PS_APPEND(type->runs, type->run_count, capacity,
                      (struct device_run){.kind = kind, .first = i});
        type->runs[type->run_count - 1].count++;
        type->unified |= kind->info.strategy == PS_UNIFIED;
        type->has_divided_devices |= kind->strategy == &ps_slot_strategy || kind->instance_count;
        type->has_room_rule |= kind->strategy->room != NULL;
        type->most_options += kind->info.strategy == PS_MIG ? PS_MAX_MIG_SLICES : 1;
        kind->info.spec.count += (int32_t)type->info.node_count;
    }
    fleet->most_options = MAX(fleet->most_options, type->most_options);
    ps_node_init(&type->empty, type, ps_alloc(devices, sizeof(struct device)),
                 ps_alloc(devices, sizeof(int32_t)));
}

static bool lay_out(struct ps_fleet *fleet, struct ps_error *error)
{
    struct ps_fleet_size *size = &fleet->size;
    for (uint32_t i = 0; i < size->types; i++) {
        struct type *type = &fleet->types[i];
        int64_t nodes = type->info.node_count;
        if (size->devices + nodes * type->info.device_count > MAX_FLEET_DEVICES)
            return ps_fail(error, "the fleet has more than %d devices; model a part of it",
                           MAX_FLEET_DEVICES);
        lay_out_type(fleet, type);
        size->devices += type->info.node_count * type->info.device_count;
        size->most_devices = MAX(size->most_devices, type->info.device_count);
        size->most_cpu_milli = MAX(size->most_cpu_milli, type->info.spec->cpu_milli);
        size->cpu_milli += nodes * MAX(type->info.spec->cpu_milli, 0);
        size->memory_mib += type->unified ? 0 : nodes * MAX(type->info.spec->memory_mib, 0);
    }
    int64_t known = 0, known_mib = 0;
    for (uint32_t i = 0; i < size->kinds; i++) {
        known += fleet->kinds[i].usable_mib ? fleet->kinds[i].info.spec.count : 0;
        known_mib += (int64_t)fleet->kinds[i].usable_mib * fleet->kinds[i].info.spec.count;
    }
    size->mean_device_mib = known ? (known_mib + known / 2) / known : 0;
    return true;
}

struct ps_fleet *ps_fleet_new(const struct ps_fleet_spec *spec, struct ps_error *error)
{
    return ps_fleet_new_for_pods(spec, &(struct ps_pod_spec){0}, error);
}

struct ps_fleet *ps_fleet_new_for_pods(const struct ps_fleet_spec *spec,
                                       const struct ps_pod_spec *pods, struct ps_error *error)
{
    if (spec->node_count > MAX_FLEET_NODES) {
        ps_fail(error, "the fleet has more than %d nodes; model a part of it", MAX_FLEET_NODES);
        return NULL;
    }
    struct ps_fleet *fleet = ps_alloc(1, sizeof *fleet);
    struct ps_register resource_names = {0};
    fleet->size.nodes = (uint32_t)spec->node_count;
    ps_device_requirements_find(&fleet->device_requirements, spec);
    bool sound = compile_extras(fleet, spec, &resource_names, error) &&
                 ps_fleet_sort_nodes(fleet, spec, pods->nodes, &resource_names, error) &&
                 lay_out(fleet, error) &&
                 ps_fleet_form_pools(fleet, spec, pods->asks_no_gpu, error) &&
                 ps_pod_rules_compile(fleet, spec, pods, error);
    ps_register_release(&resource_names);
    if (sound)
        return fleet;
    ps_fleet_free(fleet);
    return NULL;
}

void ps_fleet_free(struct ps_fleet *fleet)
{
    if (!fleet)
        return;
    ps_pod_rules_free(fleet->pod_rules);
    ps_domain_tree_free(fleet->topology);
    for (uint32_t i = 0; i < fleet->size.kinds; i++)
        PS_FREE_ALL(fleet->kinds[i].named_profiles, fleet->kinds[i].verdicts);
    ps_device_requirements_release(&fleet->device_requirements);
    for (uint32_t i = 0; i < fleet->size.types; i++) {
        struct type *type = &fleet->types[i];
        ps_node_release_clone(&type->empty);
        PS_FREE_ALL((void *)type->info.device_kinds, type->runs, type->resources, type->labels);
    }
    for (uint32_t i = 0; i < fleet->extra_count; i++)
        free(fleet->extras[i].resources);
    PS_FREE_ALL(fleet->kinds, fleet->types, fleet->node_types, fleet->pools, fleet->tally_kinds,
                fleet->extras, fleet->gates, fleet->allowed, fleet->pins, fleet->next_in_pool,
                fleet->makes, fleet);
}

const struct ps_fleet_size *ps_fleet_size(const struct ps_fleet *fleet)
{
    return &fleet->size;
}

const struct ps_kind *ps_fleet_kind(const struct ps_fleet *fleet, uint32_t kind)
{
    return &fleet->kinds[kind].info;
}

const struct ps_node_type *ps_fleet_type(const struct ps_fleet *fleet, uint32_t type)
{
    return &fleet->types[type].info;
}

uint32_t ps_fleet_type_of(const struct ps_fleet *fleet, uint32_t node)
{
    return fleet->node_types[node];
}

const char *ps_sharing_class(const struct ps_fleet *fleet, const struct ps_hold *hold)
{
    if (hold->device < 0)
        return "";
    const struct kind *kind = &fleet->kinds[hold->kind];
    if (kind->info.hardware_class == PS_SOFTWARE_SHARED && hold->mode == PS_HELD_WHOLE)
        return "whole_gpu";
    if (kind->info.strategy == PS_ANY && hold->mode == PS_BY_SLOT)
        return "time_slicing";
    return kind->class_names[hold->profile];
}
