#include "study/inspect/inspection.h"

enum { COMMON_SHAPES = 5 };

static struct holdings holdings_of(const struct cluster *cluster)
{
    struct holdings holdings = {.footprint = cluster_footprint(cluster, -MAX_TIME_MS)};
    for (size_t i = 0; i < cluster->count; i++) {
        const struct node_facts *facts = &cluster->facts[i];
        if (facts->per_use) {
            holdings.per_use_nodes++;
            holdings.per_use_gpus += node_gpus(&cluster->nodes[i]);
        } else {
            holdings.cost_per_hour += node_hourly_cost(facts);
            holdings.purchase_price += facts->has_price ? facts->price : (double)NAN;
        }
    }
    return holdings;
}

static void group_devices(struct inspection *inspection)
{
    const struct ps_fleet *fleet = prepared_fleet(inspection->now.prepared);
    SCOPED(keys) seen = {0};
    SCOPED(buffer) key = {0};
    for (uint32_t i = 0; i < ps_fleet_size(fleet)->kinds; i++) {
        const struct ps_kind *kind = ps_fleet_kind(fleet, i);
        const struct ps_device_spec *spec = &kind->spec;
        buffer_clear(&key);
        buffer_format(&key, "%d %s %s %s", spec->memory_mib, spec->sharing,
                      spec->vendor ? spec->vendor : "", spec->model ? spec->model->name : "");
        uint32_t group = keys_add_text(&seen, key.text);
        if (group < inspection->device_count)
            inspection->devices[group].spec.count += spec->count;
        else
            APPEND(inspection->devices, inspection->device_count, inspection->device_capacity,
                   (struct device_group){*spec, kind->hardware_class});
    }
    for (uint32_t i = 0; i < ps_fleet_size(fleet)->nodes; i++) {
        const struct ps_node *node = ps_cluster_node(inspection->now.state, i);
        inspection->closed_nodes += !node->open;
        inspection->closed_gpus += node->open ? 0 : node->device_count;
    }
    inspection->holdings = holdings_of(&inspection->now.cluster);
    note_footprint(&inspection->now.cluster, &inspection->notices);
    if (inspection->holdings.per_use_nodes)
        notices_add(&inspection->notices, "Renting",
                    "what fits counts the per-use nodes, as if all were rented");
}

static void count_room(struct inspection *inspection, size_t index, bool asked)
{
    const struct workload *workload = &inspection->now.workload;
    const struct job *job = &workload->jobs[index];
    SCOPED(buffer) shape = {0};
    if (asked)
        buffer_add(&shape, job_name(workload, job));
    else
        describe_shape(workload, job, &shape);
    inspection->rooms[inspection->room_count++] =
        (struct shape_room){.shape = arena_text(&inspection->arena, shape.text),
                            .refusal = job_detail(workload, job)->refusal,
                            .room = snapshot_room(&inspection->now, job)};
}

/* The shapes asked about come last. Without any, the workload's commonest stand in. */
static void count_rooms(struct inspection *inspection, size_t job_count)
{
    const struct workload *workload = &inspection->now.workload;
    size_t asked = workload->count - inspection->now.first_shape, common[COMMON_SHAPES];
    size_t common_count = asked ? 0 : commonest_shapes(workload, job_count, common, COMMON_SHAPES);
    inspection->rooms =
        arena_allocate(&inspection->arena, asked + common_count + 1, sizeof *inspection->rooms);
    for (size_t i = 0; i < asked; i++)
        count_room(inspection, inspection->now.first_shape + i, true);
    for (size_t i = 0; i < common_count; i++)
        count_room(inspection, common[i], false);
}

static void drain(struct inspection *inspection)
{
    const struct inspect_request *request = &inspection->request;
    size_t count = request->drain_each ? inspection->now.cluster.count : request->drained_count;
    inspection->drains = arena_allocate(&inspection->arena, count + 1, sizeof *inspection->drains);
    inspection->drain_count = count;
    for (uint32_t i = 0; i < count; i++) {
        inspection->drains[i].node = request->drain_each ? i : request->drained[i];
        if (request->drain_each)
            drain_nodes(&inspection->now, &inspection->drains[i], 1, false, &inspection->arena);
    }
    if (count && !request->drain_each)
        drain_nodes(&inspection->now, inspection->drains, count, true, &inspection->arena);
}

static void note_moves(struct inspection *inspection)
{
    bool moves = false;
    for (size_t i = 0; i < inspection->pending.answer_count; i++)
        moves |= inspection->pending.answers[i].plan.found;
    if (moves)
        notices_add(&inspection->notices, "MovesAssume",
                    "a move restarts the pod, and the scheduler must be steered to the node named, "
                    "as by cordoning others; disruption budgets and volumes are not read");
    if (inspection->drain_count)
        notices_add(&inspection->notices, "DrainAssumes",
                    "drained pods go where the policy %s puts them, ahead of any pending pod, and "
                    "preempt none; disruption budgets, volumes and quotas are not applied",
                    inspection->request.now.settings->policy->name);
}

static void copy_running(struct workload *running, const struct workload *all)
{
    for (size_t i = 0; i < all->count; i++) {
        if (all->jobs[i].flags & JOB_IN_PLACE) {
            struct job job = workload_import(running, all, &all->jobs[i]);
            (void)workload_add(running, &job, job_name(all, &all->jobs[i])); /* fewer than before */
        }
    }
}

static bool snapshot_under_gpustack(struct inspection *inspection,
                                    const struct system_context *context, struct error *err)
{
    struct settings settings = {.sharing = inspection->request.now.settings->sharing,
                                .policy = ps_policy_find("gpustack")};
    struct snapshot_request request = {.system = system_find("gpustack"),
                                       .context = context,
                                       .cluster = inspection->request.now.cluster,
                                       .settings = &settings};
    if (!snapshot_take(&inspection->under_gpustack, &request, err))
        return false;
    if (inspection->under_gpustack.unplaced > inspection->now.unplaced)
        notices_add(&inspection->notices, "RunningNotPlaced",
                    "GPUStack's instance types alone leave out %zu running jobs that it would not "
                    "have placed",
                    inspection->under_gpustack.unplaced);
    return true;
}

/* The types are GPUStack's view of the hardware, whichever system was asked for. */
static bool derive_types(struct inspection *inspection, struct error *err)
{
    const struct snapshot_request *asked = &inspection->request.now;
    const struct snapshot *snapshot = &inspection->now;
    struct system_context context = *asked->context;
    if (asked->system != system_find("gpustack")) {
        struct error why = {0};
        context.options.count = 0;
        snapshot = &inspection->under_gpustack;
        if (!snapshot_under_gpustack(inspection, &context, &why)) {
            notices_add(&inspection->notices, "NoInstanceTypes",
                        "GPUStack could not run this cluster; --system gpustack says why");
            return true;
        }
    }
    if (!instance_types_load(&inspection->types, &context, &snapshot->cluster, err))
        return false;
    inspection->views = gpustack_views(&inspection->types, snapshot->state);
    return true;
}

bool inspect(struct inspection *inspection, const struct inspect_request *request,
             struct error *err)
{
    *inspection = (struct inspection){.request = *request};
    struct snapshot *now = &inspection->now;
    workload_init(&now->workload);
    workload_init(&inspection->under_gpustack.workload);
    if (request->workload) {
        if (request->now.cluster && request->now.system != system_find("gpustack"))
            copy_running(&inspection->under_gpustack.workload, request->workload);
        struct workload empty = now->workload;
        now->workload = *request->workload;
        *request->workload = empty;
        inspection->request.workload = &now->workload;
    }
    if (!snapshot_take(now, &request->now, err))
        return false;

    size_t job_count = now->first_pending;
    if (now->prepared)
        notices_add_all(&inspection->notices, &prepared_cluster(now->prepared)->notices);
    notices_add_all(&inspection->notices, &now->workload.notices);
    inspection->demand =
        demand_of(&now->workload, job_count, now->prepared ? prepared_fleet(now->prepared) : NULL);
    NOTICE_COUNT(&inspection->notices, "Assumption", inspection->demand.unmeasured,
                 "with no cluster, the %zu requests for GPU memory or a MIG profile count as "
                 "whole GPUs; add --cluster to measure them");
    if (!now->prepared)
        return true;
    group_devices(inspection);
    inspection->levels = level_stocks(now, &inspection->arena);
    count_rooms(inspection, job_count);
    inspection->pending = pending_explain(
        now, now->first_pending, now->first_shape - now->first_pending, &inspection->arena);
    drain(inspection);
    note_moves(inspection);
    return derive_types(inspection, err);
}

struct pool_views inspection_views(const struct inspection *inspection,
                                   const struct instance_type *type)
{
    return type->pool == NO_POOL ? (struct pool_views){0} : inspection->views[type->pool];
}

void inspection_release(struct inspection *inspection)
{
    FREE_ALL(inspection->devices, inspection->views);
    instance_types_release(&inspection->types);
    snapshot_release(&inspection->under_gpustack);
    snapshot_release(&inspection->now);
    notices_release(&inspection->notices);
    arena_release(&inspection->arena);
}
