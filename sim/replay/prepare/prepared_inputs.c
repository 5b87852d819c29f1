#include "replay/prepare/prepared_inputs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static enum isolation isolation_of(const struct ps_kind *kind)
{
    if (kind->hardware_class == PS_HARDWARE_ISOLATED)
        return strchr(kind->spec.sharing, '/') ? ISOLATION_INSTANCE : ISOLATION_FULL;
    if (kind->hardware_class == PS_UNIFIED_MEMORY)
        return ISOLATION_PROCESS;
    return kind->strategy == PS_FRACTIONAL ? ISOLATION_BY_MODE : ISOLATION_NONE;
}

static void survey_devices(struct stage *stage)
{
    const struct cluster *cluster = stage->inputs.cluster;
    stage->first_device = allocate(cluster->count + 1, sizeof *stage->first_device);
    for (size_t i = 0; i < cluster->count; i++)
        stage->first_device[i + 1] =
            stage->first_device[i] + (uint32_t)node_gpus(&cluster->nodes[i]);

    int64_t unknown = 0;
    stage->domain_count = stage->size->devices;
    stage->isolation = allocate(stage->size->kinds, sizeof *stage->isolation);
    for (uint32_t id = 0; id < stage->size->kinds; id++) {
        const struct ps_kind *kind = ps_fleet_kind(stage->fleet, id);
        stage->isolation[id] = (uint8_t)isolation_of(kind);
        if (stage->isolation[id] == ISOLATION_INSTANCE)
            stage->domain_count = stage->size->devices * (1 + PS_MAX_MIG_SLICES);
        stage->has_on_demand_mig |= kind->strategy == PS_MIG;
        stage->can_overcommit |= kind->slots > 0 || stage->isolation[id] == ISOLATION_INSTANCE;
        stage->has_unconfigured |= kind->strategy == PS_UNCONFIGURED;
        unknown += kind->spec.memory_mib ? 0 : kind->spec.count;
    }
    if (unknown &&
        (stage->has_memory_requests || !notices_find(&cluster->notices, "PartialDiscovery")))
        notices_add(&stage->notices, "PartialDiscovery",
                    "the memory of %lld of the GPUs is unknown, so they take no request for GPU "
                    "memory; give gpu_memory or a known model",
                    (long long)unknown);
}

/* Returns whether the file has the jobs in the order of their arrival. */
static bool survey_jobs(struct stage *stage)
{
    const struct workload *workload = stage->inputs.workload;
    int64_t first = INT64_MAX, last = INT64_MIN, first_in_place = INT64_MAX;
    bool in_order = true;
    stage->demand = reallocate(NULL, workload->count, sizeof *stage->demand);
    for (size_t i = 0; i < workload->count; i++) {
        const struct job *job = &workload->jobs[i];
        int64_t demand =
            capped_product(ps_fleet_demand(stage->fleet, &job->request), job->replicas);
        bool endless = job->duration_ms == TIME_ENDLESS;
        stage->demand[i] = demand;
        stage->can_overcommit |= job->request.limit || job->request.extra;
        stage->has_memory_requests |= job->request.ask == PS_ASK_MEMORY;
        if (!endless && job->duration_ms > stage->longest_ms)
            stage->longest_ms = job->duration_ms;
        if (job->flags & JOB_IN_PLACE) {
            stage->in_place_count++;
            first_in_place = job->arrival_ms < first_in_place ? job->arrival_ms : first_in_place;
            continue;
        }
        in_order &= job->arrival_ms >= last;
        first = job->arrival_ms < first ? job->arrival_ms : first;
        last = job->arrival_ms > last ? job->arrival_ms : last;
        stage->has_endless |= endless;
        stage->offered_ms += endless ? 0 : (double)demand * (double)job->duration_ms;
    }
    if (first > last)
        first = last = workload->count ? first_in_place : 0;
    stage->first_arrival_ms = first;
    stage->last_arrival_ms = last;
    return in_order && !stage->in_place_count;
}

static void order_jobs(struct stage *stage)
{
    const struct workload *workload = stage->inputs.workload;
    int64_t *keys = reallocate(NULL, workload->count, sizeof *keys);
    for (size_t i = 0; i < workload->count; i++) {
        const struct job *job = &workload->jobs[i];
        keys[i] = job->arrival_ms;
        if (job->flags & JOB_IN_PLACE)
            keys[i] = stage->first_arrival_ms - (job_detail(workload, job)->node ? 2 : 1);
    }
    stage->order = sorted_order(keys, workload->count);
    free(keys);
}

static void survey_details(struct stage *stage)
{
    const struct workload *workload = stage->inputs.workload;
    for (size_t i = 0; i < workload->detail_count; i++) {
        stage->has_refusals |= workload->details[i].refusal != NULL;
        stage->has_time_limits |= workload->details[i].time_limit_ms != 0;
    }
}

static struct spread recorded_waits(const struct workload *workload)
{
    int64_t *waits = NULL;
    size_t count = 0, capacity = 0, zeros = 0;
    for (size_t i = 0; workload->detail_count > 1 && i < workload->count; i++) {
        const struct job_detail *detail = job_detail(workload, &workload->jobs[i]);
        if (detail->has_recorded_wait && detail->recorded_wait_ms > 0)
            APPEND(waits, count, capacity, detail->recorded_wait_ms);
        else
            zeros += detail->has_recorded_wait;
    }
    struct spread spread = spread_of(waits, count, zeros);
    free(waits);
    return spread;
}

static void find_leaves(struct stage *stage)
{
    const struct queue_tree *tree = stage->inputs.queues;
    const struct keys *names = &stage->inputs.workload->queues;
    bool *has_child = allocate(tree->count, sizeof *has_child);
    for (size_t i = 0; i < tree->count; i++)
        if (tree->queues[i].parent != QUEUE_ROOT)
            has_child[tree->queues[i].parent] = true;
    stage->leaf = allocate(names->count, sizeof *stage->leaf);
    for (size_t i = 0; i < names->count; i++)
        stage->leaf[i] = QUEUE_ROOT;
    for (uint32_t i = 0; i < tree->count; i++) {
        uint32_t queue = keys_find_text(names, tree->queues[i].name);
        if (queue != KEY_NONE && !has_child[i])
            stage->leaf[queue] = i;
    }
    free(has_child);
}

static void add_open_constraint(struct stage *stage, struct ps_fleet_spec *spec)
{
    const struct workload *workload = stage->inputs.workload;
    bool pinned = false;
    for (size_t i = 0; i < workload->detail_count; i++)
        pinned |= workload->details[i].node != NULL;
    if (!pinned)
        return;
    stage->constraints = allocate(spec->constraint_count + 1, sizeof *stage->constraints);
    memcpy(stage->constraints, spec->constraints,
           spec->constraint_count * sizeof *stage->constraints);
    stage->constraints[spec->constraint_count++].tolerations = "*";
    spec->constraints = stage->constraints;
}

static bool prepare(struct stage *stage, const struct settings *settings, struct error *err)
{
    if (settings->sharing) {
        if (!stage_override_sharing(stage, settings->sharing, err))
            return false;
        stage->inputs.cluster = &stage->overridden;
    }
    const struct cluster *cluster = stage->inputs.cluster;
    const struct workload *workload = stage->inputs.workload;
    struct ps_fleet_spec spec = workload_fleet_spec(workload, cluster->nodes, cluster->count);
    add_open_constraint(stage, &spec);
    struct ps_error why;
    stage->fleet = ps_fleet_new(&spec, &why);
    if (!stage->fleet)
        return fail_at(err, (struct origin){.file = cluster->source.path}, NULL, "%s", why.message);
    stage->size = ps_fleet_size(stage->fleet);

    if (!survey_jobs(stage))
        order_jobs(stage);
    survey_devices(stage);
    survey_details(stage);
    stage->recorded_waits = recorded_waits(workload);
    if (stage->inputs.queues && stage->inputs.queues->count)
        find_leaves(stage);
    stage_find_shapes(stage);
    stage->placer = ps_placer_new(stage->mix, settings->policy, settings->policy_argument, &why);
    return stage->placer || fail(err, "--policy: %s", why.message);
}

struct stage *stage_new(const struct run_inputs *inputs, const struct settings *settings,
                        struct error *err)
{
    struct stage *stage = allocate(1, sizeof *stage);
    stage->inputs = *inputs;
    if (prepare(stage, settings, err))
        return stage;
    stage_free(stage);
    return NULL;
}

void stage_free(struct stage *stage)
{
    if (!stage)
        return;
    if (stage->placer)
        ps_placer_free(stage->placer);
    if (stage->fleet) {
        ps_mix_free(stage->mix);
        ps_fleet_free(stage->fleet);
    }
    cluster_release(&stage->overridden);
    notices_release(&stage->notices);
    free(stage->constraints);
    free(stage->order);
    free(stage->demand);
    free(stage->probes);
    free(stage->first_device);
    free(stage->isolation);
    free(stage->leaf);
    free(stage);
}

const struct ps_fleet *stage_fleet(const struct stage *stage)
{
    return stage->fleet;
}

const struct ps_placer *stage_placer(const struct stage *stage)
{
    return stage->placer;
}

const struct cluster *stage_cluster(const struct stage *stage)
{
    return stage->inputs.cluster;
}

bool stage_gap_scale(const struct stage *stage, double load, double *gap_scale, struct error *err)
{
    double span_ms = (double)(stage->last_arrival_ms - stage->first_arrival_ms);
    const char *obstacle = NULL;
    if (!(load > 0) || !isfinite(load))
        return fail(err, "--load: must be above 0; 1 offers as many GPU-hours as the cluster has");
    if (stage->has_endless)
        obstacle = "some jobs never end; give every job a duration, or use --mode fill";
    else if (span_ms == 0)
        obstacle = "all jobs arrive at once; give them arrival times, or use --mode fill";
    else if (!stage->size->devices)
        obstacle = "the cluster has no GPU; leave --load out";
    else if (stage->offered_ms == 0)
        obstacle = "the workload asks for no GPU time; leave --load out";
    if (obstacle)
        return fail(err, "--load: has no meaning here, as %s", obstacle);
    *gap_scale = stage->offered_ms / (load * (double)(stage->size->devices * PS_GPU) * span_ms);
    return true;
}
