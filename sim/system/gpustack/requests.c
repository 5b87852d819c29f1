
#include "system/common/jobs.h"
#include "system/definition.h"
#include "system/gpustack/types.h"

enum { PERCENT_PPM = PS_PPM / 100 };

static const struct remark several_slices = {"InvalidSliceRequest",
                                             "a slice or a partition is of exactly one device",
                                             PS_INSUFFICIENT_GPU_COUNT};
static const struct remark several_claims = {
    "InvalidSliceRequest",
    "only one container may have a slice or a partition, and all must use one mode",
    PS_INSUFFICIENT_GPU_COUNT};
static const struct remark shards_whole = {
    .code = "Assumption",
    .text = "a slice is of one device, so a model on several takes whole ones that hold a shard"};
static const struct remark shard_too_large = {
    "ShardExceedsDevice", "no GPU that it may use is known to hold one shard of its model",
    PS_INSUFFICIENT_CAPACITY};
static const struct remark slice_too_thin = {
    "SliceBelowMinimumCompute", "an AMD slice with so little compute fails at its start",
    PS_INSUFFICIENT_CAPACITY};
static const struct remark type_absent = {"InstanceTypeNotAvailable",
                                          "its instance type has no hardware in this cluster",
                                          PS_MODEL_MISMATCH};
static const struct remark type_inactive = {
    "InstanceTypeInactive", "its instance type is Inactive, so it would be held for ever",
    PS_SELECTOR_MISMATCH};
static const struct remark held_for_ever = {
    .code = "WaitsIndefinitely",
    .text = "more whole devices than any node has, but within the pool's total: GPUStack would "
            "keep it waiting, and it counts as rejected here"};
static const struct remark rounded = {.code = "Assumption",
                                      .text = "a slice is rounded up to a whole percent"};
static const struct remark compute_copied = {
    .code = "Assumption", .text = "with no gpu_compute, a slice has its memory percentage of it"};
static const struct remark compute_whole = {
    .code = "Assumption", .text = "with no gpu_compute, a slice given in MiB asks for all of it"};
static const struct remark sized = {
    .code = "Assumption", .text = "host CPU and RAM are sized from the instance type's unit"};
static const struct remark capped = {.code = "Assumption",
                                     .text = "cpu and memory are cut to the instance type's unit"};
static const struct remark unbound = {
    .code = "Assumption",
    .text = "with no instance_type it may use any of several pools, and books only the cpu and "
            "memory that it states"};

#define POOL_UNKNOWN (NO_POOL - 1)
#define SEVERAL_POOLS (NO_POOL - 2)

struct webhook {
    struct instance_types types;
    bool overcommit, some_inactive;
    uint32_t *pool_of; /* each constraint's, worked out when first needed */
    size_t constraint_count, constraint_capacity;
    struct buffer scratch;
};

static bool pool_suits(const struct type_pool *pool, const struct ps_constraint *constraint,
                       struct buffer *item)
{
    if (!pool->group || (constraint->vendor && !one_of(pool->device.vendor, constraint->vendor)))
        return false;
    for (const char *list = constraint->models; next_item(&list, item);)
        if (ps_model_matches(pool->device.model, item->text))
            return true;
    return !constraint->models;
}

/* The one pool that could serve a GPU job, or NO_POOL, or SEVERAL_POOLS. */
static uint32_t implied_pool(struct webhook *webhook, const struct visit *visit)
{
    while (webhook->constraint_count < visit->workload->constraint_count)
        APPEND(webhook->pool_of, webhook->constraint_count, webhook->constraint_capacity,
               POOL_UNKNOWN);
    uint32_t *found = &webhook->pool_of[visit->job->request.constraint];
    if (*found == POOL_UNKNOWN) {
        const struct ps_constraint *constraint = job_constraint(visit);
        bool strays = webhook->types.unpooled_devices && !constraint->models && !constraint->vendor;
        *found = strays ? SEVERAL_POOLS : NO_POOL;
        for (uint32_t i = 0; i < webhook->types.pool_count; i++)
            if (pool_suits(&webhook->types.pools[i], constraint, &webhook->scratch))
                *found = *found == NO_POOL ? i : SEVERAL_POOLS;
    }
    return *found;
}

static int32_t whole_percent(int32_t ppm)
{
    return (ppm + PERCENT_PPM - 1) / PERCENT_PPM * PERCENT_PPM;
}

/* A model's shards are sized in memory, which is no request for a slice. `only` may be NULL. */
static void take_whole_devices(struct webhook *webhook, struct visit *visit,
                               const struct type_pool *only)
{
    const struct instance_types *types = &webhook->types;
    struct ps_request *request = &visit->job->request;
    SCOPED(buffer) models = {0};
    if (request->gpus < 2 || request->ask != PS_ASK_MEMORY || request->flags & PS_MODE_SHARED ||
        !job_field(visit, "parameters"))
        return;

    for (const struct type_pool *pool = types->pools;
         pool && pool < types->pools + types->pool_count; pool++)
        if ((!only || pool == only) && pool->real_mib >= request->amount &&
            pool_suits(pool, job_constraint(visit), &webhook->scratch))
            buffer_format(&models, "%s%s", models.length ? "|" : "", pool->device.model->name);
    job_remark(visit, models.length ? &shards_whole : &shard_too_large);
    job_constrain(visit, &(struct ps_constraint){.models = models.text});
    request->ask = PS_ASK_WHOLE;
    request->amount = request->limit = 0;
}

static bool is_slice(const struct ps_request *part)
{
    return part->ask != PS_ASK_WHOLE && !(part->flags & PS_MODE_SHARED);
}

static void check_containers(struct visit *visit)
{
    const struct ps_request *first = &visit->job->request;
    const struct ps_extra *extra = &visit->workload->extras[first->extra];
    bool allowed = true;
    for (size_t i = 0; i < extra->part_count; i++)
        allowed &= !is_slice(first) && !is_slice(&extra->parts[i]) &&
                   !((first->flags ^ extra->parts[i].flags) & PS_MODE_SHARED);
    if (!allowed)
        job_remark(visit, &several_claims);
}

static void adapt_mode(struct visit *visit)
{
    struct ps_request *request = &visit->job->request;
    check_containers(visit);
    if (!is_slice(request))
        return;
    if (request->gpus > 1)
        job_remark(visit, &several_slices);
    if (request->ask == PS_ASK_PROFILE)
        return;

    bool by_percent = request->ask == PS_ASK_FRACTION;
    if ((by_percent && request->amount % PERCENT_PPM) || request->compute_ppm % PERCENT_PPM)
        job_remark(visit, &rounded);
    if (by_percent)
        request->amount = whole_percent(request->amount);
    if (!request->compute_ppm) {
        request->compute_ppm = by_percent ? request->amount : PS_PPM;
        job_remark(visit, by_percent ? &compute_copied : &compute_whole);
    }
    request->compute_ppm = whole_percent(request->compute_ppm);
    if (by_percent && request->amount == PS_PPM) {
        request->ask = PS_ASK_WHOLE;
        request->amount = request->limit = 0;
    }
}

struct ratio {
    int64_t part, whole;
};

/* How many units the request is. */
static struct ratio units_of(const struct visit *visit, const struct ps_device_spec *device)
{
    const struct ps_request *request = &visit->job->request;
    if (request->flags & PS_MODE_SHARED || request->ask == PS_ASK_WHOLE)
        return (struct ratio){request->gpus, 1};
    if (request->ask == PS_ASK_FRACTION)
        return (struct ratio){request->amount, PS_PPM};
    if (request->ask == PS_ASK_MEMORY)
        return request->amount < device->memory_mib
                   ? (struct ratio){request->amount, device->memory_mib}
                   : (struct ratio){1, 1};

    struct ratio slices = {1, 1};
    for (size_t i = 0; i < device->model->profile_count; i++) {
        const struct ps_profile *profile = &device->model->profiles[i];
        if (same_any_case(profile->name, visit->workload->profiles.items[request->amount]))
            slices.part = profile->memory_slices;
        slices.whole = MAX(slices.whole, profile->memory_slices);
    }
    return slices;
}

static int32_t scaled(int64_t amount, struct ratio ratio)
{
    int64_t result = (amount * ratio.part + ratio.whole - 1) / ratio.whole;
    return result < INT32_MAX ? (int32_t)result : INT32_MAX;
}

static int32_t limit_for(struct visit *visit, int32_t stated, int32_t by_unit, int32_t cap)
{
    if (stated > cap)
        job_remark(visit, &capped);
    return stated == 0 ? by_unit : MIN(stated, cap);
}

static void size_host(const struct webhook *webhook, struct visit *visit,
                      const struct instance_type *type)
{
    struct ps_request *request = &visit->job->request;
    struct gpustack_unit unit = type->unit;
    struct ratio units = {request->cpu_milli ? request->cpu_milli : 1, 1}, most = units;
    if (type->accelerated) {
        units = units_of(visit, &webhook->types.pools[type->pool].device);
        most = (struct ratio){request->gpus, 1};
    } else if (request->cpu_milli) {
        units.whole = most.whole = unit.cpu_milli ? unit.cpu_milli : 1;
    }
    if (!request->cpu_milli || !request->memory_mib)
        job_remark(visit, &sized);

    int32_t cpu = limit_for(visit, request->cpu_milli, scaled(unit.cpu_milli, units),
                            scaled(unit.cpu_milli, most));
    int32_t ram = limit_for(visit, request->memory_mib, scaled(unit.ram_mib, units),
                            scaled(unit.ram_mib, most));
    if (webhook->overcommit) {
        cpu = scaled(cpu, (struct ratio){type->accelerated ? 100 : 800, 1000});
        ram = scaled(ram, (struct ratio){128, 1024});
    }
    request->cpu_milli = cpu;
    request->memory_mib = ram;
}

static void require_pool(struct webhook *webhook, struct visit *visit, const struct type_pool *pool,
                         bool inside)
{
    buffer_clear(&webhook->scratch);
    buffer_format(&webhook->scratch, "%s" POOL_LABEL "%s", inside ? "" : "!", pool->name);
    job_constrain(visit, &(struct ps_constraint){
                             .models = inside && pool->group ? pool->device.model->name : NULL,
                             .selector = webhook->scratch.text});
}

static void admit(const struct webhook *webhook, struct visit *visit,
                  const struct instance_type *type)
{
    const struct ps_request *request = &visit->job->request;
    const struct type_pool *pool = &webhook->types.pools[type->pool];
    job_choose(visit, type->name);
    if (type->inactive)
        job_remark(visit, &type_inactive);
    if (is_partial(request) && !(request->flags & PS_MODE_SHARED) &&
        request->compute_ppm < pool->least_compute_ppm)
        job_remark(visit, &slice_too_thin);
    if (request->ask == PS_ASK_WHOLE && !(visit->job->flags & JOB_MULTI_NODE) &&
        request->gpus > pool->most_on_a_node && request->gpus <= pool->devices)
        job_remark(visit, &held_for_ever);
}

static bool fail_unknown_type(const struct instance_types *types, const struct visit *visit,
                              const char *name, struct error *err)
{
    struct suggestion nearest = {.typed = name};
    for (size_t i = 0; i < types->count; i++)
        suggestion_offer(&nearest, types->items[i].name);
    return fail_at(err, visit->fields.origin, "instance_type",
                   "there is no instance type '%.80s'; %s%s", name,
                   nearest.best ? "the nearest is " : "'packsim inspect' lists them",
                   nearest.best ? nearest.best : "");
}

static bool adapt_instance(struct webhook *webhook, struct visit *visit, const char *name,
                           struct error *err)
{
    struct ps_request *request = &visit->job->request;
    uint32_t index = keys_find_text(&webhook->types.names, name);
    /* A derived type exists only where its hardware does, which differs from cluster to cluster. */
    if (index == KEY_NONE && !starts_with(name, "gpustack--"))
        return fail_unknown_type(&webhook->types, visit, name, err);
    const struct instance_type *type = index == KEY_NONE ? NULL : &webhook->types.items[index];
    if (!type || type->pool == NO_POOL) {
        job_remark(visit, &type_absent);
        return true;
    }
    const struct type_pool *pool = &webhook->types.pools[type->pool];
    if (type->accelerated && !request->gpus)
        request->gpus = 1;
    if (request->gpus && !pool_suits(pool, job_constraint(visit), &webhook->scratch))
        return fail_at(err, visit->fields.origin, "instance_type",
                       "'%.80s' does not have the GPUs that the job asks for; change the type, or "
                       "the job's gpus, models or vendor",
                       name);
    take_whole_devices(webhook, visit, pool);
    if (request->gpus)
        adapt_mode(visit);
    admit(webhook, visit, type);
    require_pool(webhook, visit, pool, true);
    size_host(webhook, visit, type);
    return true;
}

/* A job that names no type is a plain pod, unless only one type suits it and it states no size. */
static void adapt_pod(struct webhook *webhook, struct visit *visit)
{
    const struct instance_types *types = &webhook->types;
    const struct ps_request *request = &visit->job->request;
    bool unsized = !request->cpu_milli && !request->memory_mib;
    take_whole_devices(webhook, visit, NULL);
    uint32_t pool = implied_pool(webhook, visit);
    adapt_mode(visit);

    if (pool == SEVERAL_POOLS) {
        job_remark(visit, &unbound);
        for (size_t i = 0; webhook->some_inactive && i < types->pool_count; i++)
            if (types->items[i].inactive && types->items[i].accelerated)
                require_pool(webhook, visit, &types->pools[i], false);
    } else if (pool != NO_POOL) {
        admit(webhook, visit, &types->items[pool]);
        if (unsized)
            size_host(webhook, visit, &types->items[pool]);
    }
}

static bool adapt_job(void *context, struct visit *visit, struct error *err)
{
    const char *type = job_field(visit, "instance_type");
    if (type)
        return adapt_instance(context, visit, type, err);
    if (visit->job->request.gpus && !(visit->job->flags & JOB_IN_PLACE))
        adapt_pod(context, visit);
    return true;
}

/* GPUStack books a slice against the rounded size, so it can promise more than the card has. */
static void notice_overcommit(struct webhook *webhook, struct workload *workload)
{
    FREED bool *asks_mib = allocate(workload->constraint_count, sizeof(bool));
    for (const struct job *job = workload->jobs; job && job < workload->jobs + workload->count;
         job++)
        asks_mib[job->request.constraint] |=
            job->request.ask == PS_ASK_MEMORY && is_slice(&job->request);
    for (size_t i = 0; i < webhook->types.pool_count; i++) {
        const struct type_pool *pool = &webhook->types.pools[i];
        bool at_risk = false;
        for (size_t c = 0;
             !at_risk && pool->real_mib < pool->device.memory_mib && c < workload->constraint_count;
             c++)
            at_risk = asks_mib[c] && pool_suits(pool, &workload->constraints[c], &webhook->scratch);
        if (at_risk)
            notices_add(
                &workload->notices, "Assumption",
                "GPUStack counts the %d MiB of each %.80s as %d, so slices given in MiB can "
                "overcommit it by %d MiB and run out of memory; no figure counts that",
                pool->real_mib, pool->device.model->name, pool->device.memory_mib,
                pool->device.memory_mib - pool->real_mib);
    }
}

bool gpustack_adapt_workload(const struct system_context *context, const struct cluster *cluster,
                             struct workload *workload, struct error *err)
{
    struct webhook webhook = {.overcommit = !option_says(context, "overcommit", "off")};
    bool ok = instance_types_load(&webhook.types, context, cluster, err);
    for (size_t i = 0; i < webhook.types.pool_count; i++)
        webhook.some_inactive |= webhook.types.items[i].inactive;
    notices_add_all(&workload->notices, &webhook.types.notices);
    ok = ok && visit_jobs(workload, adapt_job, &webhook, err);
    notice_overcommit(&webhook, workload);

    instance_types_release(&webhook.types);
    buffer_release(&webhook.scratch);
    free(webhook.pool_of);
    return ok;
}
