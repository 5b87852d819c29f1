#include "system/gpustack/types.h"

#include "system/common/devices.h"
#include "system/definition.h"

#define GROUP_LABEL "acceleratable.feature.gpustack.ai/"
#define CPU_LABEL "general.feature.gpustack.ai/"

enum { DEFAULT_STORAGE_MIB = 100 * 1024, PERCENT_PPM = PS_PPM / 100 };

static const struct gpustack_unit cpu_unit = {1000, 2048};

bool node_is_unmanaged(const struct ps_node_spec *node)
{
    return node_has_label(node, "gpustack.ai/managed=false");
}

/* The X of the node's label PREFIX/X=true; NULL unless there is just one. */
static const char *only_feature(const struct ps_node_spec *node, const char *prefix,
                                struct arena *arena)
{
    const char *found = NULL;
    for (const char *at = node->labels; at && (at = strstr(at, prefix));) {
        at += strlen(prefix);
        size_t span = strcspn(at, ".=|");
        if (!starts_with(at + span, "=true") || !memchr(at, '-', span))
            continue;
        if (found)
            return NULL;
        found = arena_text_n(arena, at, span);
    }
    return found;
}

/* An AMD card's first alias is its PCI id, which is no product name. */
static const char *catalogue_product(const struct ps_model *model, struct arena *arena)
{
    size_t span = model->aliases ? strcspn(model->aliases, "|") : 0;
    if (span == 0 || (span == 4 && strspn(model->aliases, "0123456789abcdef") == span))
        return model->name;
    return arena_text_n(arena, model->aliases, span);
}

static const char *group_of(const struct cluster *cluster, size_t index,
                            const struct ps_device_spec *device, struct arena *arena)
{
    const struct ps_node_spec *node = &cluster->nodes[index];
    const struct gpustack_vendor *vendor = gpustack_vendor(device->vendor);
    if (!vendor || !device->model)
        return NULL;
    bool one_model = true;
    for (size_t i = 0; i < node->device_spec_count; i++)
        one_model &=
            node->devices[i].model && same_text(node->devices[i].model->name, device->model->name);

    const char *group = one_model ? only_feature(node, GROUP_LABEL, arena) : NULL;
    if (group)
        return group;
    const char *product = cluster->facts[index].product;
    product = product ? product : node_label(node, "nvidia.com/gpu.product", arena);
    product = product ? product : node_label(node, "amd.com/gpu.product-name", arena);
    if (!product || !one_model)
        product = catalogue_product(device->model, arena);
    return gpustack_group(arena, vendor->key, product);
}

/* Only these two sizes are published. */
static int32_t least_compute_ppm(const struct ps_node_spec *node, const struct type_pool *pool)
{
    if (!starts_with(pool->group, "amd-"))
        return 0;
    if (node_has_label(node, "amd.com/gpu.cu-count=304") ||
        one_of(pool->device.model->name, "MI300X|MI325X"))
        return 3 * PERCENT_PPM;
    return node_has_label(node, "amd.com/gpu.cu-count=60") ? 9 * PERCENT_PPM : 0;
}

static const char *pool_name(const struct type_pool *pool, struct arena *arena)
{
    const char *hardware = pool->group ? pool->group : pool->cpu_key ? pool->cpu_key : "generic";
    if (pool->group && pool->cpu_key)
        hardware = arena_format(arena, "%s--%s", pool->cpu_key, pool->group);
    return arena_format(arena, "gpustack--%s-%s-%s", hardware, pool->os, pool->arch);
}

/* The pool's text is the caller's until the pool proves new. */
static uint32_t find_pool(struct instance_types *types, struct type_pool pool)
{
    uint32_t index = keys_add_text(&types->names, pool.name);
    if (index < types->pool_count)
        return index;
    pool.name = types->names.items[index];
    pool.group = arena_text(&types->arena, pool.group);
    pool.cpu_key = arena_text(&types->arena, pool.cpu_key);
    pool.os = arena_text(&types->arena, pool.os);
    pool.arch = arena_text(&types->arena, pool.arch);
    APPEND(types->pools, types->pool_count, types->pool_capacity, pool);
    APPEND(types->items, types->count, types->capacity,
           (struct instance_type){.name = pool.name,
                                  .pool = index,
                                  .unit = pool.group ? gpustack_preset(pool.group) : cpu_unit,
                                  .storage_mib = DEFAULT_STORAGE_MIB,
                                  .accelerated = pool.group != NULL});
    return index;
}

static void add_member(struct instance_types *types, struct pool_member member)
{
    APPEND(types->members, types->member_count, types->member_capacity, member);
    struct type_pool *pool = &types->pools[member.pool];
    size_t here = 0;
    for (size_t i = types->member_count; i > 0 && types->members[i - 1].node == member.node; i--)
        if (types->members[i - 1].pool == member.pool)
            here += types->members[i - 1].device_count;
    pool->devices += member.device_count;
    pool->most_on_a_node = MAX(here, pool->most_on_a_node);
}

static void derive_node(struct instance_types *types, const struct cluster *cluster, uint32_t index,
                        bool by_cpu)
{
    const struct ps_node_spec *node = &cluster->nodes[index];
    SCOPED(arena) scratch = {0};
    const char *os = node_label(node, "kubernetes.io/os", &scratch);
    const char *arch = node_label(node, "kubernetes.io/arch", &scratch);
    struct type_pool pool = {.os = os ? os : "linux",
                             .arch = arch ? arch : "amd64",
                             .cpu_key = by_cpu ? only_feature(node, CPU_LABEL, &scratch) : NULL};
    pool.name = pool_name(&pool, &scratch);
    add_member(types, (struct pool_member){.pool = find_pool(types, pool), .node = index});

    uint32_t first = 0;
    for (size_t i = 0; i < node->device_spec_count; i++) {
        uint32_t count = (uint32_t)node->devices[i].count;
        pool.device = node->devices[i];
        pool.group = group_of(cluster, index, &pool.device, &scratch);
        if (pool.group) {
            pool.name = pool_name(&pool, &scratch);
            pool.least_compute_ppm = least_compute_ppm(node, &pool);
            pool.real_mib = pool.device.memory_mib - cluster->facts[index].rounded_up_mib;
            uint32_t found = find_pool(types, pool);
            types->pools[found].real_mib = MIN(pool.real_mib, types->pools[found].real_mib);
            add_member(types, (struct pool_member){found, index, first, count});
        } else {
            types->unpooled_devices += count;
        }
        first += count;
    }
}

void instance_types_derive(struct instance_types *types, const struct system_context *context,
                           const struct cluster *cluster)
{
    bool by_cpu = option_says(context, "cpu-aware", "on");
    for (uint32_t i = 0; i < cluster->count; i++)
        if (!node_is_unmanaged(&cluster->nodes[i]))
            derive_node(types, cluster, i, by_cpu);
}

void instance_types_release(struct instance_types *types)
{
    FREE_ALL(types->items, types->pools, types->members);
    keys_release(&types->names);
    notices_release(&types->notices);
    arena_release(&types->arena);
    *types = (struct instance_types){0};
}
