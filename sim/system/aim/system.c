#include "system/aim/resolver.h"
#include "system/common/devices.h"
#include "system/definition.h"

/* Marks a node that AIM Engine detects, but that a template's node affinity does not match. */
#define NO_AFFINITY_LABEL "aim.eai.amd.com/no-device-id"
#define MIXED_LABEL "feature.node.kubernetes.io/aim-accelerator.mixed-models.GPU"
#define MODE_LABEL "aim.eai.amd.com/compute-mode." /* and CPX, or another of AIM_MODES */
#define PARTITIONED_LABEL MODE_LABEL "partitioned"

enum { CPU_MILLI_PER_GPU = 4000, MEMORY_MIB_PER_GPU = 32768 };

static const struct system_option options[] = {
    {"templates", "FILE", "a table of templates, or template and profile manifests; may repeat"},
    {"minimum-type", AIM_TYPES, "the lowest type of profile to select (default general)"},
    {0},
};

static const struct remark host_defaults = {
    .code = "Assumption", .text = "with none given, AIM Engine books 4 cores and 32 GiB a GPU"};

static const struct remark nothing_to_override = {
    .code = "SystemFieldIgnored",
    .text = "metric, precision and allow_unoptimized choose among templates, and none is offered"};
static const struct remark made_whole = {
    .code = "Assumption",
    .text = "the template's GPUs replace gpu_fraction, gpu_memory or profile"};

struct service_binder {
    struct aim_resolver resolver;
    bool some_lack_affinity, some_are_mixed;
};

struct compute_mode {
    const char *label;
    int32_t partitions;
};

/* The finest, for a profile that takes any. */
static const struct compute_mode *mode_of(const struct aim_template *item)
{
    static const struct compute_mode modes[] = {
        {MODE_LABEL "DPX", 2}, {MODE_LABEL "TPX", 3}, {MODE_LABEL "QPX", 4}, {MODE_LABEL "CPX", 8}};
    size_t mode = 0;
    while (mode + 1 < COUNT_OF(modes) && item->modes != 2U << mode)
        mode++;
    return &modes[mode];
}

/* Partitions may be of one GPU, so each is a part of its own. */
static void ask_for_partitions(struct visit *visit, const struct aim_template *item)
{
    struct ps_request *request = &visit->job->request;
    struct ps_request parts[PS_MAX_PARTS];
    const char *label = item->modes == AIM_PARTITIONED ? PARTITIONED_LABEL : mode_of(item)->label;
    job_constrain(visit, &(struct ps_constraint){.selector = label});

    request->gpus = 1;
    request->ask = PS_ASK_FRACTION;
    request->amount = PS_PPM / mode_of(item)->partitions;
    struct ps_extra extra = visit->workload->extras[request->extra];
    extra.parts = parts;
    extra.part_count = (size_t)item->count - 1;
    for (size_t i = 0; i < extra.part_count; i++)
        parts[i] = (struct ps_request){.gpus = 1, .ask = request->ask, .amount = request->amount};
    request->extra = workload_extra(visit->workload, &extra);
}

static void bind_job(const struct service_binder *binder, struct visit *visit,
                     const struct aim_candidate *winner)
{
    const struct aim_template *item = winner->item;
    struct ps_request *request = &visit->job->request;
    struct ps_constraint where = {.models = winner->match.models,
                                  .selector = winner->match.selector};
    if (binder->some_lack_affinity && !item->is_profile && where.models)
        where.selector = "!" NO_AFFINITY_LABEL;
    job_constrain(visit, &where);
    /* The device plugin could hand out either model of such a node. */
    if (binder->some_are_mixed && item->is_profile && !item->cpu_only)
        job_constrain(visit, &(struct ps_constraint){.selector = "!" MIXED_LABEL});
    job_choose(visit, has_templates(visit) ? item->name : winner->match.models);
    if (!has_templates(visit))
        return;

    if (request->ask != PS_ASK_WHOLE)
        job_remark(visit, &made_whole);
    request->gpus = item->cpu_only ? 0 : (uint16_t)item->count;
    request->ask = PS_ASK_WHOLE;
    request->amount = request->limit = 0;
    if (item->cpu_only)
        request->compute_ppm = 0;
    if (!request->cpu_milli)
        request->cpu_milli =
            item->cpu_milli ? item->cpu_milli : item->cpu_only * item->count * 1000;
    if (!request->memory_mib)
        request->memory_mib = item->memory_mib;
}

static bool adapt_job(void *context, struct visit *visit, struct error *err)
{
    struct service_binder *binder = context;
    struct ps_request *request = &visit->job->request;
    const struct aim_template *item = NULL;
    if (visit->job->flags & JOB_IN_PLACE)
        return true;
    if (!has_templates(visit) &&
        (job_field(visit, "metric") || job_field(visit, "allow_unoptimized") ||
         (job_field(visit, "precision") && !job_field(visit, "parameters"))))
        job_remark(visit, &nothing_to_override);
    if (job_field(visit, "min_vram") && !request->gpus)
        request->gpus = 1;
    if (has_templates(visit) || job_field(visit, "min_vram") ||
        (request->gpus && job_constraint(visit)->models)) {
        const struct aim_resolution *resolution = aim_resolve(&binder->resolver, visit, err);
        if (!resolution)
            return false;
        if (resolution->remark)
            job_remark(visit, resolution->remark);
        item = resolution->winner.item;
        if (!item)
            return true;
        bind_job(binder, visit, &resolution->winner);
    }
    if (request->gpus && (!request->cpu_milli || !request->memory_mib)) {
        int32_t parts = item && item->modes != AIM_PARTITIONED && item->modes & AIM_PARTITIONED
                            ? mode_of(item)->partitions
                            : 1;
        request->cpu_milli += request->cpu_milli ? 0 : request->gpus * CPU_MILLI_PER_GPU / parts;
        request->memory_mib += request->memory_mib ? 0 : request->gpus * MEMORY_MIB_PER_GPU / parts;
        job_remark(visit, &host_defaults);
    }
    if (item && item->modes & AIM_PARTITIONED && request->gpus)
        ask_for_partitions(visit, item);
    return true;
}

static void label_modes(struct ps_node_spec *node, struct arena *arena)
{
    for (size_t i = 0; i < node->device_spec_count; i++) {
        const char *mode = aim_mode_of(&node->devices[i]);
        if (!one_of(mode, "SPX"))
            node->labels = list_with(
                arena, node->labels,
                arena_format(arena, MODE_LABEL "%.3s=true|" PARTITIONED_LABEL "=true", mode));
    }
}

static bool adapt_cluster(const struct system_context *context UNUSED, struct cluster *cluster,
                          struct error *err UNUSED)
{
    replace_sharing(cluster, SOFTWARE_STRATEGIES, "exclusive", "AIM Engine books whole GPUs");
    for (size_t i = 0; i < cluster->count; i++) {
        struct ps_node_spec *node = &cluster->nodes[i];
        label_modes(node, &cluster->arena);
        if (node_has_label(node, "amd.com/gpu.device-id=") ||
            (!node_has_label(node, "amd.com/gpu.device-id.") &&
             !node_has_label(node, "beta.amd.com/gpu.device-id")))
            continue;
        node->labels = list_with(&cluster->arena, node->labels, NO_AFFINITY_LABEL "=true");
        notices_add(&cluster->notices, "PartialDiscovery",
                    "'%.80s' lacks the plain label amd.com/gpu.device-id: it makes a template "
                    "look available, but cannot host its pod",
                    cluster->facts[i].row_name);
    }
    return true;
}

static bool adapt_workload(const struct system_context *context, const struct cluster *cluster,
                           struct workload *workload, struct error *err)
{
    struct service_binder binder = {0};
    for (size_t i = 0; i < cluster->count; i++) {
        binder.some_lack_affinity |= node_has_label(&cluster->nodes[i], NO_AFFINITY_LABEL);
        binder.some_are_mixed |= node_has_label(&cluster->nodes[i], MIXED_LABEL);
    }
    bool ok = aim_resolver_init(&binder.resolver, context, cluster, &workload->notices, err) &&
              visit_jobs(workload, adapt_job, &binder, err);
    aim_resolver_release(&binder.resolver);
    return ok;
}

const struct system system_aim = {
    .name = "aim",
    .summary = "AMD AIM Engine: picks a template by GPU preference, then books whole GPUs",
    .defaults = {.policy = "kube-default", .queue = "greedy"},
    .options = options,
    .adding_options = "templates",
    .job_fields = "templates|aim_model|min_vram|precision|metric|allow_unoptimized",
    .sizes_by_cluster = true,
    .adapt_cluster = adapt_cluster,
    .adapt_workload = adapt_workload,
};
