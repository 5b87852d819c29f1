/* Finds which devices behave alike, and which nodes. Search costs grow with the number of types,
 * so a label, version or resource that no job looks at does not tell two nodes apart. */
#include "fleet/constraint.h"
#include "fleet/fleet.h"

enum { MAX_KINDS = 65536 };

struct sorter {
    struct ps_fleet *fleet;
    const struct ps_fleet_spec *spec;
    const struct ps_pod_node *pod_nodes; /* or NULL */
    struct ps_register kinds, types, label_keys;
    struct ps_register *resource_names;
    uint32_t kind_capacity, type_capacity;
    bool name_matters, version_matters;

    /* The node at hand. */
    uint32_t device_kinds[PS_MAX_NODE_DEVICES];
    uint32_t device_count;
    bool *verdicts; /* of the device at hand, on the fleet's device requirements */
    struct resource *resources;
    uint32_t resource_count, resource_capacity;
    char *labels;
    uint32_t label_capacity;
};

static bool find_kind(struct sorter *sorter, const struct ps_device_spec *device, uint32_t *id,
                      struct ps_error *error)
{
    const struct ps_quirks *quirks = &device->quirks;
    int64_t numbers[] = {(intptr_t)device->model, device->memory_mib,  device->reserve_mib,
                         quirks->budget_steps,    quirks->max_tenants, quirks->compute_oversold,
                         quirks->compute_strict,  quirks->profile_only};
    ps_register_write(&sorter->kinds, numbers, sizeof numbers);
    ps_register_write_text(&sorter->kinds, device->vendor);
    ps_register_write_text(&sorter->kinds, device->sharing);
    uint32_t verdict_count = sorter->fleet->device_requirements.count;
    if (verdict_count)
        ps_register_write(&sorter->kinds, sorter->verdicts, verdict_count);
    *id = ps_register_add(&sorter->kinds);

    struct ps_fleet *fleet = sorter->fleet;
    if (*id < fleet->size.kinds)
        return true;
    if (*id == MAX_KINDS)
        return ps_fail(error,
                       "there are more than %d different kinds of device; describe alike "
                       "devices alike",
                       MAX_KINDS);
    struct kind kind;
    if (!ps_kind_init(&kind, device, error))
        return false;
    kind.info.id = *id;
    kind.info.spec.count = 0;
    kind.verdicts = ps_clone(sorter->verdicts, verdict_count, sizeof *kind.verdicts);
    if (kind.profile_count) {
        kind.named_profiles =
            ps_alloc(sorter->spec->profile_name_count, sizeof *kind.named_profiles);
        for (size_t i = 0; i < sorter->spec->profile_name_count; i++)
            kind.named_profiles[i] =
                ps_mig_profile_named(&kind, span_of(sorter->spec->profile_names[i]));
    }
    PS_APPEND(fleet->kinds, fleet->size.kinds, sorter->kind_capacity, kind);
    return true;
}

static bool list_devices(struct sorter *sorter, const struct ps_node_spec *node,
                         struct ps_error *error)
{
    struct device_requirements *requirements = &sorter->fleet->device_requirements;
    uint32_t unified = 0;
    sorter->device_count = 0;
    for (size_t i = 0; i < node->device_spec_count; i++) {
        int32_t count = node->devices[i].count;
        uint32_t kind = 0;
        if (count < 0 || (uint32_t)count > PS_MAX_NODE_DEVICES - sorter->device_count)
            return ps_fail(error, "a node has from 0 to %d devices; split it", PS_MAX_NODE_DEVICES);
        for (int32_t n = 0; n < count; n++) {
            bool may_differ = n == 0 || requirements->by_position;
            if (may_differ && requirements->count)
                ps_device_requirements_test(requirements, node, &node->devices[i],
                                            sorter->device_count, sorter->verdicts);
            if (may_differ && !find_kind(sorter, &node->devices[i], &kind, error))
                return false;
            sorter->device_kinds[sorter->device_count++] = kind;
            unified += sorter->fleet->kinds[kind].info.strategy == PS_UNIFIED;
        }
    }
    if (unified > 0 && unified < sorter->device_count)
        return ps_fail(error, "unified and other devices cannot share a node, as the pool is its "
                              "only memory; list them as two nodes");
    return true;
}

static void list_resources(struct sorter *sorter, const struct ps_node_spec *node)
{
    sorter->resource_count = 0;
    for (size_t i = 0; sorter->resource_names->count && i < node->resource_count; i++) {
        ps_register_write_text(sorter->resource_names, node->resources[i].name);
        uint32_t name = ps_register_find(sorter->resource_names);
        if (name != PS_NONE)
            PS_APPEND(
                sorter->resources, sorter->resource_count, sorter->resource_capacity,
                (struct resource){.name = name, .amount_milli = node->resources[i].amount_milli});
    }
}

static void list_labels(struct sorter *sorter, const struct ps_node_spec *node)
{
    struct span rest = span_of(sorter->label_keys.count ? node->labels : NULL);
    sorter->labels = ps_grow(sorter->labels, &sorter->label_capacity, rest.length + 2, 1);
    size_t length = 0;
    while (rest.at) {
        struct span label = span_cut(&rest, "|");
        struct span value = label;
        struct span key = span_cut(&value, "=");
        ps_register_write(&sorter->label_keys, key.at, key.length);
        if (ps_register_find(&sorter->label_keys) != PS_NONE) {
            memcpy(sorter->labels + length, label.at, label.length);
            length += label.length;
            sorter->labels[length++] = '|';
        }
    }
    sorter->labels[length] = '\0';
}

static uint32_t find_type(struct sorter *sorter, const struct ps_node_spec *node)
{
    struct ps_register *types = &sorter->types;
    int64_t numbers[] = {node->cpu_milli, node->memory_mib, sorter->device_count,
                         sorter->resource_count};
    struct ps_pod_node limits = {.max_pods = PS_UNLIMITED};
    if (sorter->pod_nodes) {
        limits = sorter->pod_nodes[node - sorter->spec->nodes];
        ps_register_write(types, (int32_t[]){limits.max_pods, limits.spare_bytes},
                          2 * sizeof(int32_t));
        sorter->fleet->has_pod_caps |= limits.max_pods >= 0;
    }
    ps_register_write(types, numbers, sizeof numbers);
    ps_register_write(types, sorter->device_kinds, sorter->device_count * sizeof(uint32_t));
    for (uint32_t i = 0; i < sorter->resource_count; i++) {
        int64_t pair[] = {sorter->resources[i].name, sorter->resources[i].amount_milli};
        ps_register_write(types, pair, sizeof pair);
    }
    ps_register_write_text(types, sorter->labels);
    ps_register_write_text(types, node->taints);
    ps_register_write_text(types, sorter->version_matters ? node->accel_version : NULL);
    ps_register_write_text(types, sorter->name_matters ? node->name : NULL);

    struct ps_fleet *fleet = sorter->fleet;
    uint32_t id = ps_register_add(types);
    if (id == fleet->size.types)
        PS_APPEND(fleet->types, fleet->size.types, sorter->type_capacity,
                  (struct type){
                      .info = {.id = id,
                               .spec = node,
                               .device_count = sorter->device_count,
                               .device_kinds = ps_clone(sorter->device_kinds, sorter->device_count,
                                                        sizeof(uint32_t))},
                      .fleet = fleet,
                      .resources = ps_clone(sorter->resources, sorter->resource_count,
                                            sizeof(struct resource)),
                      .resource_count = sorter->resource_count,
                      .max_members = limits.max_pods < 0 ? UINT32_MAX : (uint32_t)limits.max_pods,
                      .spare_bytes = (int32_t)(MAX(limits.spare_bytes, 0) % MIB_BYTES),
                      .labels = ps_clone(sorter->labels, strlen(sorter->labels) + 1, 1),
                  });
    return id;
}

/* The nodes of a counted row share their arrays and text, which makes them cheap to recognise. */
static bool is_twin(const struct ps_node_spec *a, const struct ps_node_spec *b)
{
    return a->cpu_milli == b->cpu_milli && a->memory_mib == b->memory_mib &&
           a->devices == b->devices && a->device_spec_count == b->device_spec_count &&
           a->labels == b->labels && a->taints == b->taints &&
           a->accel_version == b->accel_version && a->resources == b->resources &&
           a->resource_count == b->resource_count;
}

static bool sort_node(struct sorter *sorter, size_t index, struct ps_error *error)
{
    const struct ps_node_spec *node = &sorter->spec->nodes[index];
    uint32_t *node_types = sorter->fleet->node_types;
    if (index > 0 && !sorter->name_matters && !sorter->pod_nodes &&
        !sorter->fleet->device_requirements.by_position && is_twin(node, node - 1)) {
        node_types[index] = node_types[index - 1];
        return true;
    }
    if (node->cpu_milli < PS_UNLIMITED || node->memory_mib < PS_UNLIMITED)
        return ps_fail(error, "its CPU or memory is negative; give 0 or more, or PS_UNLIMITED");
    if (!list_devices(sorter, node, error))
        return false;
    list_resources(sorter, node);
    list_labels(sorter, node);
    node_types[index] = find_type(sorter, node);
    return true;
}

bool ps_fleet_sort_nodes(struct ps_fleet *fleet, const struct ps_fleet_spec *spec,
                         const struct ps_pod_node *pod_nodes, struct ps_register *resource_names,
                         struct ps_error *error)
{
    struct sorter sorter = {
        .fleet = fleet, .spec = spec, .pod_nodes = pod_nodes, .resource_names = resource_names};
    for (size_t i = 0; i < spec->constraint_count; i++) {
        ps_selector_keys(spec->constraints[i].selector, &sorter.label_keys);
        sorter.version_matters |= spec->constraints[i].min_accel_version != NULL;
    }
    ps_register_write(&sorter.label_keys, NODE_NAME_KEY, strlen(NODE_NAME_KEY));
    sorter.name_matters = ps_register_find(&sorter.label_keys) != PS_NONE;

    sorter.verdicts = ps_alloc(fleet->device_requirements.count, sizeof *sorter.verdicts);
    fleet->node_types = ps_alloc(spec->node_count, sizeof *fleet->node_types);
    bool sound = true;
    for (size_t i = 0; sound && i < spec->node_count; i++) {
        struct ps_error why;
        const char *name = spec->nodes[i].name;
        if (sort_node(&sorter, i, &why))
            fleet->types[fleet->node_types[i]].info.node_count++;
        else
            sound = ps_fail(error, "node %.60s: %.320s", name ? name : "with no name", why.message);
    }
    ps_register_release(&sorter.kinds);
    ps_register_release(&sorter.types);
    ps_register_release(&sorter.label_keys);
    PS_FREE_ALL(sorter.verdicts, sorter.resources, sorter.labels);
    return sound;
}
