#include "system/gpustack/types.h"

enum { SHARES_PER_DEVICE = 10 };

static void raise_to(int64_t *most, int64_t value)
{
    *most = MAX(value, *most);
}

/* The most instances of any one profile that could still be made. */
static int64_t free_instances(const struct ps_device_state *device)
{
    const struct ps_model *model = device->kind->spec.model;
    int64_t most = 0;
    for (size_t i = 0; i < model->profile_count; i++) {
        const struct ps_profile *profile = &model->profiles[i];
        uint32_t used = device->slices_used;
        int64_t count = 0;
        for (uint32_t start = 0; start < PS_MAX_MIG_SLICES; start++) {
            uint32_t span = ((1U << profile->memory_slices) - 1) << start;
            if (profile->starts >> start & 1 && !(used & span) &&
                (!profile->max_instances || count < profile->max_instances)) {
                used |= span;
                count++;
            }
        }
        raise_to(&most, count);
    }
    return most;
}

/* On one node, `once` of the exclusive and shared views is a sum. */
static void add_device(struct pool_views *node, const struct ps_device_state *device)
{
    bool idle = device->mode == PS_IDLE;
    if (device->kind->strategy == PS_MIG || device->kind->strategy == PS_MIG_FIXED) {
        node->partitioned.remaining += free_instances(device);
        return;
    }
    node->exclusive.remaining += idle;
    if ((idle || device->mode == PS_BY_SLOT) && device->tenants < SHARES_PER_DEVICE) {
        node->shared.once++;
        node->shared.remaining += SHARES_PER_DEVICE - device->tenants;
    }
    if (idle || device->mode == PS_BY_BUDGET) {
        int64_t percent = device->free_share / (PS_GPU / 100);
        raise_to(&node->sliced.once, percent);
        node->sliced.remaining += percent;
    }
}

static void add_view(struct view *pool, int64_t once, int64_t remaining)
{
    raise_to(&pool->once, once);
    pool->remaining += remaining;
}

static void add_node(struct pool_views *pool, const struct pool_views *node)
{
    add_view(&pool->exclusive, node->exclusive.remaining, node->exclusive.remaining);
    add_view(&pool->shared, node->shared.once, node->shared.remaining);
    add_view(&pool->shared_earlier, node->shared.remaining, node->shared.remaining);
    add_view(&pool->sliced, node->sliced.once, node->sliced.remaining);
    add_view(&pool->partitioned, node->partitioned.remaining > 0, node->partitioned.remaining);
    add_view(&pool->cpu, node->cpu.remaining, node->cpu.remaining);
}

static bool same_pool_and_node(const struct pool_member *a, const struct pool_member *b)
{
    return a->node == b->node && a->pool == b->pool;
}

/* A node's devices of one pool may be in several members; the first speaks for them all. */
static void add_member(struct pool_views *pool, const struct instance_types *types, size_t index,
                       const struct ps_node *node)
{
    const struct pool_member *members = types->members, *first = &members[index];
    for (size_t i = index; i > 0 && members[i - 1].node == first->node; i--)
        if (same_pool_and_node(&members[i - 1], first))
            return;

    struct pool_views here = {0};
    if (!types->pools[first->pool].group && node->type->spec->cpu_milli != PS_UNLIMITED)
        here.cpu.remaining = node->free_cpu_milli / 1000;
    for (size_t i = index; i < types->member_count && members[i].node == first->node; i++) {
        for (uint32_t k = 0; members[i].pool == first->pool && k < members[i].device_count; k++) {
            struct ps_device_state device = ps_node_device(node, members[i].first_device + k);
            add_device(&here, &device);
        }
    }
    add_node(pool, &here);
}

struct pool_views *gpustack_views(const struct instance_types *types,
                                  const struct ps_cluster *state)
{
    struct pool_views *views = allocate(types->pool_count, sizeof *views);
    for (size_t i = 0; i < types->member_count; i++) {
        const struct ps_node *node = ps_cluster_node(state, types->members[i].node);
        if (node->open)
            add_member(&views[types->members[i].pool], types, i, node);
    }
    return views;
}
