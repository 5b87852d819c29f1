#include "replay/prepare/prepared_inputs.h"

#include "model/extension/extension.h"
#include "model/gangs/levels.h"
#include "model/pods/link.h"
#include "replay/speed/job_speeds.h"

static enum isolation isolation_of(const struct ps_kind *kind)
{
    if (kind->hardware_class == PS_HARDWARE_ISOLATED)
        return ps_device_sharing(&kind->spec).time_sliced ? ISOLATION_INSTANCE : ISOLATION_FULL;
    if (kind->hardware_class == PS_UNIFIED_MEMORY)
        return ISOLATION_PROCESS;
    return kind->strategy == PS_FRACTIONAL ? ISOLATION_BY_MODE : ISOLATION_NONE;
}

static void survey_devices(struct prepared_inputs *prepared)
{
    const struct cluster *cluster = prepared->inputs.cluster;
    prepared->first_device = allocate(cluster->count + 1, sizeof *prepared->first_device);
    for (size_t i = 0; i < cluster->count; i++)
        prepared->first_device[i + 1] =
            prepared->first_device[i] + (uint32_t)node_gpus(&cluster->nodes[i]);

    for (size_t i = 0; i < cluster->count; i++) {
        const struct node_facts *facts = &cluster->facts[i];
        prepared->has_per_use |= facts->per_use;
        prepared->has_spot |= facts->per_use && facts->interrupt_every_ms;
        prepared->owned_devices += facts->per_use ? 0 : (uint32_t)node_gpus(&cluster->nodes[i]);
    }

    int64_t unknown = 0;
    prepared->domain_count = prepared->size->devices;
    prepared->isolation = allocate(prepared->size->kinds, sizeof *prepared->isolation);
    for (uint32_t id = 0; id < prepared->size->kinds; id++) {
        const struct ps_kind *kind = ps_fleet_kind(prepared->fleet, id);
        prepared->isolation[id] = (uint8_t)isolation_of(kind);
        if (prepared->isolation[id] == ISOLATION_INSTANCE)
            prepared->domain_count = prepared->size->devices * (1 + PS_MAX_MIG_SLICES);
        prepared->has_on_demand_mig |= kind->strategy == PS_MIG;
        prepared->has_unified |= kind->strategy == PS_UNIFIED;
        prepared->can_overcommit |=
            kind->slots > 0 || prepared->isolation[id] == ISOLATION_INSTANCE;
        prepared->has_unconfigured |= kind->strategy == PS_UNCONFIGURED;
        unknown += kind->spec.memory_mib ? 0 : kind->spec.count;
    }
    if (unknown &&
        (prepared->has_memory_requests || !notices_find(&cluster->notices, "PartialDiscovery")))
        notices_add(&prepared->notices, "PartialDiscovery",
                    "the memory of %lld of the GPUs is unknown, so they take no request for GPU "
                    "memory; give gpu_memory or a known model",
                    (long long)unknown);
}

/* Returns whether the file has the jobs in the order of their arrival. */
static bool survey_jobs(struct prepared_inputs *prepared)
{
    const struct workload *workload = prepared->inputs.workload;
    int64_t first = INT64_MAX, last = INT64_MIN, first_in_place = INT64_MAX;
    bool in_order = true;
    prepared->demand = reallocate(NULL, workload->count, sizeof *prepared->demand);
    for (size_t i = 0; i < workload->count; i++) {
        const struct job *job = &workload->jobs[i];
        int64_t demand =
            capped_product(ps_fleet_demand(prepared->fleet, &job->request), job->replicas);
        bool endless = job->duration_ms == TIME_ENDLESS;
        prepared->demand[i] = demand;
        prepared->can_overcommit |=
            job->request.limit ||
            (job->request.extra && workload->extras[job->request.extra].part_count);
        prepared->has_pod_rules |=
            job->request.extra && ps_fleet_rules_bind(prepared->fleet, &job->request);
        prepared->has_memory_requests |= job->request.ask == PS_ASK_MEMORY;
        int64_t longest_ms = prepared->stretches
                                 ? stretched_ms(job->duration_ms, prepared->stretches[i].longest)
                                 : job->duration_ms;
        if (!endless && longest_ms > prepared->longest_ms)
            prepared->longest_ms = longest_ms;
        if (job->flags & JOB_TEMPLATE) {
            prepared->template_count++;
            first = MIN(job->arrival_ms, first);
            /* With no job to arrive, means are over the time that the templates stand for. */
            last = last == INT64_MIN ? first + job->duration_ms : last;
            continue;
        }
        if (job->flags & JOB_IN_PLACE) {
            prepared->in_place_count++;
            first_in_place = MIN(job->arrival_ms, first_in_place);
            continue;
        }
        in_order &= job->arrival_ms >= last;
        first = MIN(job->arrival_ms, first);
        last = MAX(job->arrival_ms, last);
        prepared->has_endless |= endless;
        prepared->offered_ms +=
            endless ? 0 : (double)demand * (double)prepared_usual_ms(prepared, i);
    }
    if (first > last)
        first = last = workload->count ? first_in_place : 0;
    prepared->first_arrival_ms = first;
    prepared->last_arrival_ms = last;
    return in_order && !prepared->in_place_count;
}

static void order_jobs(struct prepared_inputs *prepared)
{
    const struct workload *workload = prepared->inputs.workload;
    size_t count = workload->count - prepared->template_count;
    FREED int64_t *keys = reallocate(NULL, count, sizeof *keys);
    for (size_t i = 0; i < count; i++) {
        const struct job *job = &workload->jobs[i];
        keys[i] = prepared->rows ? prepared->rows[i].ready_ms : job->arrival_ms;
        if (job->flags & JOB_IN_PLACE) {
            const struct job_detail *detail = job_detail(workload, job);
            struct ps_gang gang = ps_fleet_gang(prepared->fleet, &job->request, job->replicas,
                                                job->flags & JOB_MULTI_NODE);
            bool several = gang.count + gang.rest_count > 1;
            keys[i] = prepared->first_arrival_ms - (!detail->node     ? 1
                                                    : several         ? 2
                                                    : detail->devices ? 4
                                                                      : 3);
        }
    }
    prepared->order = sorted_order(keys, count);
    if (prepared->rows) {
        FREED uint32_t *by_row = prepared->order;
        prepared->order = prepared_whole_gangs(prepared, by_row, &count);
    }
}

static void survey_details(struct prepared_inputs *prepared)
{
    const struct workload *workload = prepared->inputs.workload;
    for (size_t i = 0; i < workload->detail_count; i++) {
        prepared->has_refusals |= workload->details[i].refusal != NULL;
        prepared->has_holds |=
            workload->details[i].eligible_after_ms > 0 || workload->details[i].array_limit;
        prepared->has_time_limits |= workload->details[i].time_limit_ms != 0;
    }
}

static struct spread recorded_waits(const struct workload *workload)
{
    int64_t *waits = NULL;
    size_t count = 0, capacity = 0, zeros = 0;
    for (size_t i = 0; workload->detail_count > 1 && i < workload->count; i++) {
        const struct job_detail *detail = job_detail(workload, &workload->jobs[i]);
        if (workload->jobs[i].flags & JOB_IN_PLACE)
            continue;
        if (detail->has_recorded_wait && detail->recorded_wait_ms > 0)
            APPEND(waits, count, capacity, detail->recorded_wait_ms);
        else
            zeros += detail->has_recorded_wait;
    }
    struct spread spread = spread_of(waits, count, zeros);
    free(waits);
    return spread;
}

static void find_leaves(struct prepared_inputs *prepared)
{
    const struct queue_tree *tree = prepared->inputs.queues;
    const struct keys *names = &prepared->inputs.workload->queues;
    FREED bool *has_child = allocate(tree->count, sizeof *has_child);
    for (size_t i = 0; i < tree->count; i++)
        if (tree->queues[i].parent != QUEUE_ROOT)
            has_child[tree->queues[i].parent] = true;
    prepared->leaf = allocate(names->count, sizeof *prepared->leaf);
    for (size_t i = 0; i < names->count; i++)
        prepared->leaf[i] = QUEUE_ROOT;
    for (uint32_t i = 0; i < tree->count; i++) {
        uint32_t queue = keys_find_text(names, tree->queues[i].name);
        if (queue != KEY_NONE && !has_child[i])
            prepared->leaf[queue] = i;
    }
}

static void add_open_constraint(struct prepared_inputs *prepared, struct ps_fleet_spec *spec)
{
    const struct workload *workload = prepared->inputs.workload;
    bool needed = false;
    for (size_t i = 0; i < workload->detail_count; i++)
        needed |= workload->details[i].node != NULL;
    for (size_t i = 0; i < spec->node_count; i++)
        needed |= spec->nodes[i].taints != NULL;
    if (!needed)
        return;
    prepared->open_constraint = (uint32_t)spec->constraint_count;
    prepared->constraints = allocate(spec->constraint_count + 1, sizeof *prepared->constraints);
    memcpy(prepared->constraints, spec->constraints,
           spec->constraint_count * sizeof *prepared->constraints);
    prepared->constraints[spec->constraint_count++].tolerations = "*";
    spec->constraints = prepared->constraints;
}

static void repeat_constraints_by_type(struct prepared_inputs *prepared, struct ps_fleet_spec *spec)
{
    size_t stride = spec->constraint_count, types = job_speeds_type_count(prepared->speeds);
    if (types < 2)
        return;
    struct ps_constraint *repeated = allocate(types * stride, sizeof *repeated);
    for (size_t type = 0; type < types; type++)
        memcpy(repeated + type * stride, spec->constraints, stride * sizeof *repeated);
    free(prepared->constraints);
    spec->constraints = prepared->constraints = repeated;
    spec->constraint_count = types * stride;
    prepared->type_stride = (uint32_t)stride;
}

static bool prepare(struct prepared_inputs *prepared, const struct settings *settings,
                    struct error *err)
{
    if (settings->sharing) {
        if (!prepare_sharing(prepared, settings->sharing, err))
            return false;
        prepared->inputs.cluster = &prepared->overridden;
    }
    if (prepared->inputs.extension) {
        if (!extension.prepare(&prepared->inputs, settings, &prepared->extended,
                               &prepared->extension, err))
            return false;
        if (prepared->extended.count)
            prepared->inputs.workload = &prepared->extended;
    }
    prepare_gang_rows(prepared);
    const struct cluster *cluster = prepared->inputs.cluster;
    const struct workload *workload = prepared->inputs.workload;
    struct ps_fleet_spec spec = workload_fleet_spec(workload, cluster->nodes, cluster->count);
    add_open_constraint(prepared, &spec);
    bool weighs_speed = settings_policy_traits(settings) & PS_POLICY_WEIGHS_SPEED;
    prepared->speeds = prepared->inputs.speeds ? job_speeds_new(&prepared->inputs) : NULL;
    if (weighs_speed && prepared->speeds)
        repeat_constraints_by_type(prepared, &spec);
    else if (weighs_speed)
        notices_add(&prepared->notices, "NoSpeeds",
                    "the policy %s takes every GPU as equally fast; give --speeds",
                    settings->policy->name);
    struct ps_error why;
    prepared->fleet = fleet_with_pods(&spec, cluster, workload, &why);
    if (!prepared->fleet)
        return fail_at(err, (struct origin){.file = cluster->source.path}, NULL, "%s", why.message);
    prepared->size = ps_fleet_size(prepared->fleet);
    prepared->topology = settings->topology;
    struct level_inputs levels = {
        cluster, NULL, workload, prepared->inputs.speeds, &prepared->notices, &prepared->arena};
    if (!topology_settle(&prepared->topology, &levels, err))
        return false;
    prepare_layouts(prepared);
    if (prepared->speeds && !job_speeds_prepare(prepared->speeds, prepared, err))
        return false;

    if (!survey_jobs(prepared) || prepared->rows)
        order_jobs(prepared);
    survey_devices(prepared);
    survey_details(prepared);
    prepared->recorded_waits =
        settings->steady_ms ? spread_of(NULL, 0, 0) : recorded_waits(workload);
    if (prepared->inputs.queues && prepared->inputs.queues->count)
        find_leaves(prepared);
    prepare_shapes(prepared);
    if (prepared->speeds)
        ps_mix_set_speeds(prepared->mix, job_speeds_for_policy(prepared->speeds));
    prepared->placer =
        ps_placer_new(prepared->mix, settings->policy, settings->policy_argument, &why);
    return prepared->placer || fail(err, "--policy: %s", why.message);
}

struct prepared_inputs *prepare_inputs(const struct run_inputs *inputs,
                                       const struct settings *settings, struct error *err)
{
    struct prepared_inputs *prepared = allocate(1, sizeof *prepared);
    prepared->inputs = *inputs;
    if (prepare(prepared, settings, err))
        return prepared;
    prepared_free(prepared);
    return NULL;
}

void prepared_free(struct prepared_inputs *prepared)
{
    if (!prepared)
        return;
    if (prepared->placer)
        ps_placer_free(prepared->placer);
    if (prepared->fleet) {
        ps_mix_free(prepared->mix);
        ps_fleet_free(prepared->fleet);
    }
    cluster_release(&prepared->overridden);
    if (prepared->extension)
        extension.discard(prepared->extension);
    workload_release(&prepared->extended);
    notices_release(&prepared->notices);
    job_speeds_free(prepared->speeds);
    domains_release(&prepared->domains);
    arena_release(&prepared->arena);
    layouts_free(prepared->layouts);
    FREE_ALL(prepared->constraints, prepared->order, prepared->demand, prepared->gpu_shapes,
             prepared->first_device, prepared->isolation, prepared->leaf, prepared->stretches,
             prepared->layout_of, prepared->rows, prepared->agreed.jobs, prepared);
}

const struct ps_fleet *prepared_fleet(const struct prepared_inputs *prepared)
{
    return prepared->fleet;
}

const struct ps_placer *prepared_placer(const struct prepared_inputs *prepared)
{
    return prepared->placer;
}

struct workload *prepared_extended(struct prepared_inputs *prepared)
{
    return prepared->extended.count ? &prepared->extended : NULL;
}

const struct cluster *prepared_cluster(const struct prepared_inputs *prepared)
{
    return prepared->inputs.cluster;
}

double prepared_least_stretch(const struct prepared_inputs *prepared, size_t job)
{
    return prepared->stretches ? prepared->stretches[job].least : 1;
}

struct job prepared_job_in_line(const struct prepared_inputs *prepared, size_t job)
{
    struct job seen = prepared->inputs.workload->jobs[job];
    seen.duration_ms = stretched_ms(seen.duration_ms, prepared_least_stretch(prepared, job));
    return seen;
}

struct ps_request prepared_typed_request(const struct prepared_inputs *prepared,
                                         const struct job *job)
{
    struct ps_request request = job->request;
    if (prepared->type_stride)
        request.constraint += prepared->type_stride * job_speeds_type(prepared->speeds, job);
    return request;
}

bool prepared_gap_scale(const struct prepared_inputs *prepared, double load, double *gap_scale,
                        struct error *err)
{
    double span_ms = (double)(prepared->last_arrival_ms - prepared->first_arrival_ms);
    const char *obstacle = NULL;
    if (!(load > 0) || !isfinite(load))
        return fail(err, "--load: must be above 0; 1 offers as many GPU-hours as the cluster has");
    if (prepared->has_endless)
        obstacle = "some jobs never end; give every job a duration, or use --mode fill";
    else if (span_ms == 0)
        obstacle = "all jobs arrive at once; give them arrival times, or use --mode fill";
    else if (!prepared->size->devices)
        obstacle = "the cluster has no GPU; leave --load out";
    else if (prepared->offered_ms == 0)
        obstacle = "the workload asks for no GPU time; leave --load out";
    if (obstacle)
        return fail(err, "--load: has no meaning here, as %s", obstacle);
    *gap_scale = prepared->offered_ms / (load * (double)prepared_load_capacity(prepared) * span_ms);
    return true;
}
