#include "system/common/devices.h"
#include "system/definition.h"
#include "system/gpustack/types.h"

enum { CREDITS_PER_DEVICE = 1600000 };

static const struct system_option options[] = {
    {"instance-types", "FILE", "custom types, as a table or InstanceType manifests; may repeat"},
    {"inactive", "NAMES", "the instance types that take no new work, joined by commas"},
    {"overcommit", "on|off", "book a tenth of a type's CPU and an eighth of its RAM (default on)"},
    {"cpu-aware", "on|off", "split the derived types by CPU model (default off)"},
    {0},
};

/* Unknown hardware is given the limits of the commonest. */
static const struct gpustack_vendor *limits_of(const struct ps_device_spec *device)
{
    const struct gpustack_vendor *vendor = gpustack_vendor(device->vendor);
    return vendor ? vendor : gpustack_vendor("nvidia");
}

static void round_memory(struct ps_device_spec *device, struct node_facts *facts)
{
    int32_t mib = gpustack_vram_mib(device->memory_mib);
    facts->rounded_up_mib = MAX(mib - device->memory_mib, facts->rounded_up_mib);
    device->memory_mib = mib;
}

static bool adapt_node(struct cluster *cluster, size_t index, struct error *err)
{
    struct ps_node_spec *node = &cluster->nodes[index];
    struct ps_device_spec *devices = own_devices(cluster, index);
    bool partitioned = false, unpartitioned = false;

    for (size_t i = 0; i < node->device_spec_count; i++) {
        struct ps_device_spec *device = &devices[i];
        const struct gpustack_vendor *vendor = limits_of(device);
        if (device_uses(device, USES_MIG) && vendor->partitions == NO_PARTITIONS) {
            device->sharing = "any";
            notices_add(&cluster->notices, "Assumption",
                        "GPUStack does not partition %s devices, so their sharing is 'any'",
                        vendor->key);
        }
        if (vendor->partitions == PARTITIONS_BY_NODE)
            *(device_uses(device, USES_MIG) ? &partitioned : &unpartitioned) = true;
        if (!device_uses(device, USES_UNIFIED))
            round_memory(device, &cluster->facts[index]);
        device->quirks = (struct ps_quirks){.budget_steps = CREDITS_PER_DEVICE,
                                            .max_tenants = vendor->most_slices,
                                            .compute_oversold = vendor->compute_oversold,
                                            .profile_only = true};
    }
    if (node_is_unmanaged(node))
        node->taints = list_with(&cluster->arena, node->taints, "gpustack.ai/unmanaged:NoSchedule");
    if (partitioned && unpartitioned)
        return fail_at(err, (struct origin){cluster->source.path, cluster->facts[index].line},
                       "sharing",
                       "GPUStack partitions all of a Hygon node or none of it; give every device "
                       "of '%.80s' the same sharing",
                       node->name);
    return true;
}

static void label_pools(const struct system_context *context, struct cluster *cluster)
{
    SCOPED(instance_types) types = {0};
    SCOPED(buffer) labels = {0};
    instance_types_derive(&types, context, cluster);
    for (size_t i = 0; i < types.member_count; i++) {
        const struct pool_member *member = &types.members[i];
        buffer_format(&labels, "%s" POOL_LABEL "%s=true", labels.length ? "|" : "",
                      types.pools[member->pool].name);
        if (i + 1 == types.member_count || member[1].node != member->node) {
            struct ps_node_spec *node = &cluster->nodes[member->node];
            node->labels = list_with(&cluster->arena, node->labels, labels.text);
            buffer_clear(&labels);
        }
    }
}

static bool adapt_cluster(const struct system_context *context, struct cluster *cluster,
                          struct error *err)
{
    replace_sharing(cluster, SOFTWARE_STRATEGIES | USES_PARTITION, "any",
                    "GPUStack lets the first tenant set a device's mode");
    replace_sharing(cluster, USES_MIG, "mig", "GPUStack makes partitions on demand");
    for (size_t i = 0; i < cluster->count; i++)
        if (!adapt_node(cluster, i, err))
            return false;
    label_pools(context, cluster);
    return true;
}

const struct system system_gpustack = {
    .name = "gpustack",
    .summary = "exclusive, shared, sliced and partitioned use, sized by instance type",
    .defaults = {.policy = "gpustack", .queue = "greedy"},
    .options = options,
    .adding_options = "instance-types",
    .job_fields = "instance_type",
    .sizes_by_cluster = true,
    .adapt_cluster = adapt_cluster,
    .adapt_workload = gpustack_adapt_workload,
};
