#include "study/plan/tuning/pools.h"

static uint32_t pool_of(struct pools *pools, struct keys *known, const char *row,
                        const struct ps_device_spec *device)
{
    const char *model = device->model ? device->model->name : "unknown model";
    SCOPED(buffer) key = {0};
    buffer_format(&key, "%d %s\n%s", device->memory_mib, model, row ? row : "");
    uint32_t index = keys_add_text(known, key.text);
    if (index == pools->count)
        APPEND(pools->items, pools->count, pools->capacity,
               (struct device_pool){.name = row ? arena_format(&pools->arena, "%s (%s)", row, model)
                                                : model,
                                    .sharing_today = ps_device_sharing(device).text,
                                    .device = *device});
    struct device_pool *pool = &pools->items[index];
    if (!same_text(pool->sharing_today, ps_device_sharing(device).text))
        pool->sharing_today = "mixed";
    pool->devices += (uint32_t)device->count;
    return index;
}

void pools_init(struct pools *pools, const struct cluster *today, struct strategies strategies)
{
    SCOPED(keys) known = {0};
    size_t specs = 0, capacity = 0;
    *pools = (struct pools){.today = today, .strategies = strategies};
    for (size_t n = 0; n < today->count; n++) {
        const struct ps_node_spec *node = &today->nodes[n];
        const char *row = today->facts[n].row_name;
        for (size_t d = 0; d < node->device_spec_count; d++)
            APPEND(
                pools->of_specs, specs, capacity,
                pool_of(pools, &known, same_text(row, node->name) ? NULL : row, &node->devices[d]));
    }
}

void pools_release(struct pools *pools)
{
    FREE_ALL(pools->items, pools->of_specs);
    arena_release(&pools->arena);
}

/* Cuts the spec into runs of one layout each, taken from those that `left` has yet to give out. */
static size_t lay_out(const struct strategies *strategies, const struct device_pool *pool,
                      struct pool_choice *left, struct ps_device_spec spec,
                      struct ps_device_spec *out)
{
    size_t count = 0;
    for (size_t l = 0; l < pool->layout_count && spec.count > 0; l++) {
        uint32_t devices = left->layout_devices[l];
        devices = devices < (uint32_t)spec.count ? devices : (uint32_t)spec.count;
        if (devices > 0) {
            out[count] = spec;
            strategies_apply(strategies, &out[count], pool->layouts[l]);
            out[count++].count = (int32_t)devices;
            left->layout_devices[l] -= devices;
            spec.count -= (int32_t)devices;
        }
    }
    if (spec.count > 0) {
        if (left->sharing)
            strategies_apply(strategies, &spec, left->sharing);
        out[count++] = spec;
    }
    return count;
}

void pools_cluster(const struct pools *pools, const struct pool_choice *choices,
                   struct cluster *cluster)
{
    FREED struct pool_choice *left = duplicate(choices, pools->count, sizeof *choices);
    FREED struct ps_device_spec *specs = allocate(PS_MAX_NODE_DEVICES, sizeof *specs);
    const uint32_t *pool = pools->of_specs;
    cluster_copy(cluster, pools->today);
    for (size_t n = 0; n < cluster->count; n++) {
        struct ps_node_spec *node = &cluster->nodes[n];
        size_t count = 0;
        for (size_t d = 0; d < node->device_spec_count; d++, pool++)
            count += lay_out(&pools->strategies, &pools->items[*pool], &left[*pool],
                             node->devices[d], &specs[count]);
        node->devices = arena_duplicate(&cluster->arena, specs, count, sizeof *specs);
        node->device_spec_count = count;
    }
}
