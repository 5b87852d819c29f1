#include "study/plan/tuning/pools.h"

#include "model/pods/link.h"

enum { MAX_NODE_GROUPS = 32 }; /* every pool adds to the trials */

/* However its devices were shared, would the node do for a member of the job? */
static bool suits(const struct ps_fleet *fleet, uint32_t type, struct ps_request request)
{
    uint16_t gpus = request.gpus;
    request = (struct ps_request){.cpu_milli = request.cpu_milli,
                                  .memory_mib = request.memory_mib,
                                  .constraint = request.constraint};
    return gpus <= ps_fleet_type(fleet, type)->device_count &&
           ps_type_check(fleet, type, &request) == PS_FITS;
}

/* Numbers the nodes so that those which suit the same jobs are alike. A layout goes to some of a
 * pool's devices, so it must not matter which. All are 0 if there would be too many numbers. */
static uint32_t *group_nodes(const struct cluster *today, const struct workload *workload)
{
    uint32_t *groups = allocate(today->count, sizeof *groups);
    struct ps_fleet_spec spec = workload_fleet_spec(workload, today->nodes, today->count);
    struct ps_error why;
    FREED bool *asks_no_gpu = constraints_without_gpu(workload, spec.constraint_count);
    struct ps_fleet *fleet =
        ps_fleet_new_for_pods(&spec, &(struct ps_pod_spec){.asks_no_gpu = asks_no_gpu}, &why);
    if (!fleet)
        return groups;
    SCOPED(keys) shapes = {0}, signatures = {0};
    for (size_t j = 0; j < workload->count; j++) {
        const struct job *job = &workload->jobs[j];
        struct ps_request shape = {.gpus = job->request.gpus,
                                   .cpu_milli = job->request.cpu_milli,
                                   .memory_mib = job->request.memory_mib,
                                   .constraint = job->request.constraint};
        if (job->flags & JOB_MULTI_NODE)
            shape = (struct ps_request){.gpus = 1, .constraint = shape.constraint};
        if (job->request.gpus && !(job->flags & JOB_IN_PLACE))
            keys_add(&shapes, &shape, sizeof shape);
    }
    uint32_t types = ps_fleet_size(fleet)->types;
    FREED uint32_t *of_type = allocate(types, sizeof *of_type);
    FREED bool *signature = allocate(shapes.count, sizeof *signature);
    for (uint32_t type = 0; type < types && signatures.count <= MAX_NODE_GROUPS; type++) {
        for (size_t s = 0; s < shapes.count; s++) {
            struct ps_request shape;
            memcpy(&shape, shapes.items[s], sizeof shape);
            signature[s] = suits(fleet, type, shape);
        }
        of_type[type] = keys_add(&signatures, signature, shapes.count * sizeof *signature);
    }
    for (uint32_t n = 0; n < today->count && signatures.count <= MAX_NODE_GROUPS; n++)
        groups[n] = of_type[ps_fleet_type_of(fleet, n)];
    ps_fleet_free(fleet);
    return groups;
}

static uint32_t pool_of(struct pools *pools, struct keys *known, size_t node, uint32_t group,
                        const struct ps_device_spec *device)
{
    const char *model = device->model ? device->model->name : "unknown model";
    const char *name = pools->today->nodes[node].name, *row = pools->today->facts[node].row_name;
    row = same_text(row, name) ? NULL : row;
    SCOPED(buffer) key = {0};
    buffer_format(&key, "%u %d %s\n%s", group, device->memory_mib, model, row ? row : "");
    uint32_t index = keys_add_text(known, key.text);
    if (index == pools->count)
        APPEND(pools->items, pools->count, pools->capacity,
               (struct device_pool){.name = row ? arena_format(&pools->arena, "%s (%s)", row, model)
                                                : model,
                                    .first_node = name,
                                    .sharing_today = ps_device_sharing(device).text,
                                    .device = *device});
    struct device_pool *pool = &pools->items[index];
    if (!same_text(pool->sharing_today, ps_device_sharing(device).text))
        pool->sharing_today = "mixed";
    pool->devices += (uint32_t)device->count;
    return index;
}

/* Pools of one name are told apart by a node of each. */
static void name_apart(struct pools *pools)
{
    SCOPED(keys) names = {0};
    FREED uint32_t *uses = allocate(pools->count, sizeof *uses);
    for (size_t p = 0; p < pools->count; p++)
        uses[keys_add_text(&names, pools->items[p].name)]++;
    for (size_t p = 0; p < pools->count; p++) {
        struct device_pool *pool = &pools->items[p];
        if (uses[keys_find_text(&names, pool->name)] > 1)
            pool->name =
                arena_format(&pools->arena, "%s (nodes like %s)", pool->name, pool->first_node);
    }
}

void pools_init(struct pools *pools, const struct cluster *today, const struct workload *workload,
                struct strategies strategies)
{
    SCOPED(keys) known = {0};
    FREED uint32_t *groups = group_nodes(today, workload);
    size_t specs = 0, capacity = 0;
    *pools = (struct pools){.today = today, .strategies = strategies};
    for (size_t n = 0; n < today->count; n++)
        for (size_t d = 0; d < today->nodes[n].device_spec_count; d++)
            APPEND(pools->of_specs, specs, capacity,
                   pool_of(pools, &known, n, groups[n], &today->nodes[n].devices[d]));
    name_apart(pools);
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
        cluster_reshare(cluster, n, arena_duplicate(&cluster->arena, specs, count, sizeof *specs),
                        count);
    }
}
