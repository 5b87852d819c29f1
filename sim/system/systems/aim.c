#include "input/units.h"
#include "system/aim/selection.h"
#include "system/definition.h"
#include "system/devices.h"
#include "system/jobs.h"

#include <stdlib.h>

/* Marks a node that AIM Engine detects, but that a template's node affinity does not match. */
#define NO_AFFINITY_LABEL "aim.eai.amd.com/no-device-id"

enum { CPU_MILLI_PER_GPU = 4000, MEMORY_MIB_PER_GPU = 32768, MOST_VERDICTS_SHOWN = 12 };

static const struct system_option options[] = {
    {"templates", "FILE", "a table of templates, or template and profile manifests; may repeat"},
    {"minimum-type", AIM_TYPES, "the lowest type of profile to select (default general)"},
    {0},
};

static const struct remark template_not_found = {
    "TemplateNotFound", "no template is left after AIM Engine's filters", PS_MODEL_MISMATCH};
static const struct remark profile_not_found = {
    "ProfileNotFound", "no profile is left after AIM Engine's filters", PS_MODEL_MISMATCH};
static const struct remark none_ready = {
    "TemplateNotReady", "none of its templates is Ready, so it would wait for ever",
    PS_MODEL_MISMATCH};
static const struct remark template_tie = {"TemplateSelectionAmbiguous",
                                           "its best templates or GPU models tie; name one of them",
                                           PS_MODEL_MISMATCH};
static const struct remark gpu_absent = {"GPUNotAvailable", "its GPU model is on no node",
                                         PS_MODEL_MISMATCH};
static const struct remark vram_absent = {
    "VRAMNotAvailable", "no AMD GPU in the cluster has its minimum VRAM", PS_INSUFFICIENT_CAPACITY};
static const struct remark profile_tie = {.code = "ProfileSelectorAmbiguous",
                                          .text = "its best profiles tie, so the name decides"};
static const struct remark host_defaults = {
    .code = "Assumption", .text = "with none given, AIM Engine books 4 cores and 32 GiB a GPU"};

/* What becomes of all the jobs that ask alike. */
struct resolution {
    struct aim_candidate winner; /* with no item if there is none */
    const struct remark *remark;
};

struct resolver {
    struct aim_templates templates;
    struct aim_hardware hardware;
    const char *minimum_type;
    bool some_lack_affinity;

    struct aim_candidate *candidates;
    size_t candidate_count, candidate_capacity;
    struct keys asks;
    struct resolution *resolutions; /* of each ask */
    size_t resolution_count, resolution_capacity;
    struct buffer scratch;
    struct arena arena;
};

static void offer(struct resolver *resolver, const struct aim_template *item)
{
    for (size_t i = 0; i < resolver->candidate_count; i++)
        if (resolver->candidates[i].item == item)
            return;
    APPEND(resolver->candidates, resolver->candidate_count, resolver->candidate_capacity,
           (struct aim_candidate){.item = item,
                                  .match = aim_match(&resolver->hardware, item, &resolver->arena)});
}

static bool offer_named(struct resolver *resolver, const struct visit *visit, struct error *err)
{
    for (const char *list = job_field(visit, "templates"); next_item(&list, &resolver->scratch);) {
        struct suggestion nearest = {.typed = resolver->scratch.text};
        bool found = false;
        for (size_t i = 0; i < resolver->templates.count; i++) {
            const struct aim_template *item = &resolver->templates.items[i];
            suggestion_offer(&nearest, item->name);
            if (same_text(item->name, nearest.typed)) {
                offer(resolver, item);
                found = true;
            }
        }
        if (!found)
            return fail_at(err, visit->fields.origin, "templates",
                           "there is no template '%.80s'; %s%.80s", nearest.typed,
                           nearest.best ? "the nearest is " : "add it to the file of templates",
                           nearest.best ? nearest.best : "");
    }
    return true;
}

static void offer_for_model(struct resolver *resolver, const char *model)
{
    for (size_t i = 0; i < resolver->templates.count; i++) {
        const struct aim_template *item = &resolver->templates.items[i];
        /* A base profile has no model of its own, and cannot be deployed. */
        if (item->aim_model &&
            (one_of(item->aim_model, model) || one_of(item->source_model, model)))
            offer(resolver, item);
    }
}

/* A job with no template is given one for its minimum VRAM, or one for each of its models. */
static void offer_plain(struct resolver *resolver, const struct visit *visit, int32_t min_vram_mib)
{
    const char *list = job_constraint(visit)->models;
    struct aim_template plain = {.ready = true, .min_vram_mib = min_vram_mib, .name = "minVram"};
    if (min_vram_mib)
        offer(resolver, arena_duplicate(&resolver->arena, &plain, 1, sizeof plain));
    while (next_item(&list, &resolver->scratch)) {
        plain.name = plain.accelerators = arena_text(&resolver->arena, resolver->scratch.text);
        offer(resolver, arena_duplicate(&resolver->arena, &plain, 1, sizeof plain));
        /* Two spellings of one model are no tie. */
        const char *models = resolver->candidates[resolver->candidate_count - 1].match.models;
        for (size_t i = 0; models && i + 1 < resolver->candidate_count; i++)
            if (same_text(resolver->candidates[i].match.models, models))
                resolver->candidate_count--;
    }
}

static const struct remark *remark_on(const struct resolver *resolver, bool won, bool by_name)
{
    enum aim_verdict furthest = AIM_NOT_READY;
    bool profiles = false;
    for (size_t i = 0; i < resolver->candidate_count; i++) {
        const struct aim_candidate *candidate = &resolver->candidates[i];
        if (candidate->verdict == AIM_TIED)
            return won ? &profile_tie : &template_tie;
        furthest = candidate->verdict > furthest ? candidate->verdict : furthest;
        profiles |= candidate->item->is_profile;
    }
    if (won)
        return NULL;
    if (by_name && furthest == AIM_GPU_NOT_IN_CLUSTER)
        return resolver->candidates[0].item->min_vram_mib ? &vram_absent : &gpu_absent;
    if (profiles)
        return &profile_not_found;
    return resolver->candidate_count && furthest == AIM_NOT_READY ? &none_ready
                                                                  : &template_not_found;
}

static void report_verdicts(struct resolver *resolver, const struct visit *visit)
{
    struct buffer *text = &resolver->scratch;
    size_t count = resolver->candidate_count;
    buffer_clear(text);
    for (size_t i = 0; i < count && i < MOST_VERDICTS_SHOWN; i++)
        buffer_format(text, "%s%.80s: %s", i ? "; " : "", resolver->candidates[i].item->name,
                      aim_verdict_name(resolver->candidates[i].verdict));
    if (count > MOST_VERDICTS_SHOWN)
        buffer_format(text, "; and %zu more", count - MOST_VERDICTS_SHOWN);
    if (count > 1 || (count && resolver->candidates[0].verdict != AIM_BEST_MATCH))
        notices_add(&visit->workload->notices, "TemplateSelection",
                    "job '%.80s' and any like it: %s", job_name(visit->workload, visit->job),
                    text->text);
}

static bool check_word(const struct visit *visit, const char *name, const char *choices,
                       struct error *err)
{
    const char *word = job_field(visit, name);
    return !word || one_of(word, choices) ||
           fail_at(err, visit->fields.origin, name, "'%.60s' is not a choice; use one of %s", word,
                   choices);
}

static bool offer_templates(struct resolver *resolver, const struct visit *visit,
                            struct aim_wishes *wishes, struct error *err)
{
    *wishes = (struct aim_wishes){.metric = job_field(visit, "metric"),
                                  .precision = job_field(visit, "precision"),
                                  .accelerators = job_constraint(visit)->models,
                                  .count = visit->job->request.gpus,
                                  .minimum_type = resolver->minimum_type};
    if (resolver->templates.count == 0)
        return fail_at(err, visit->fields.origin, "templates",
                       "no templates are defined; give them with --system-option templates=FILE");
    if (!check_word(visit, "metric", AIM_METRICS, err) ||
        !check_word(visit, "precision", AIM_PRECISIONS "|auto", err) ||
        !job_flag(visit, "allow_unoptimized", &wishes->allow_unoptimized, err))
        return false;
    if (!job_field(visit, "templates")) {
        offer_for_model(resolver, job_field(visit, "aim_model"));
        return true;
    }
    bool ok = offer_named(resolver, visit, err);
    wishes->by_name = resolver->candidate_count == 1;
    return ok;
}

static bool has_templates(const struct visit *visit)
{
    return job_field(visit, "templates") || job_field(visit, "aim_model");
}

static bool resolve(struct resolver *resolver, const struct visit *visit,
                    struct resolution *resolution, struct error *err)
{
    const char *vram = job_field(visit, "min_vram");
    struct origin origin = visit->fields.origin;
    struct aim_wishes wishes = {.by_name = true};
    int32_t vram_mib = 0;
    if (vram && !value_ok(parse_memory(vram, 0, &vram_mib), origin, "min_vram", vram, err))
        return false;
    if (vram && (has_templates(visit) || job_constraint(visit)->models))
        return fail_at(err, origin, "min_vram",
                       "it cannot be set together with models, templates or aim_model; keep one");

    resolver->candidate_count = 0;
    if (!has_templates(visit))
        offer_plain(resolver, visit, vram && !vram_mib ? 1 : vram_mib);
    else if (!offer_templates(resolver, visit, &wishes, err))
        return false;
    const struct aim_candidate *winner =
        aim_select(resolver->candidates, resolver->candidate_count, &wishes);
    *resolution = (struct resolution){.remark = remark_on(resolver, winner, wishes.by_name)};
    if (winner)
        resolution->winner = *winner;
    report_verdicts(resolver, visit);
    return true;
}

static const struct resolution *find_resolution(struct resolver *resolver,
                                                const struct visit *visit, struct error *err)
{
    const char *fields = job_detail(visit->workload, visit->job)->system_fields;
    buffer_clear(&resolver->scratch);
    buffer_format(&resolver->scratch, "%u %u %s", visit->job->request.constraint,
                  visit->job->request.gpus, fields ? fields : "");
    uint32_t ask = keys_add_text(&resolver->asks, resolver->scratch.text);
    if (ask == resolver->resolution_count) {
        struct resolution resolution;
        if (!resolve(resolver, visit, &resolution, err))
            return NULL;
        APPEND(resolver->resolutions, resolver->resolution_count, resolver->resolution_capacity,
               resolution);
    }
    return &resolver->resolutions[ask];
}

static void bind(const struct resolver *resolver, struct visit *visit,
                 const struct aim_candidate *winner)
{
    const struct aim_template *item = winner->item;
    struct ps_request *request = &visit->job->request;
    struct ps_constraint where = {.models = winner->match.models,
                                  .selector = winner->match.selector};
    if (resolver->some_lack_affinity && !item->is_profile && where.models)
        where.selector = "!" NO_AFFINITY_LABEL;
    job_constrain(visit, &where);
    job_choose(visit, has_templates(visit) ? item->name : winner->match.models);
    if (!has_templates(visit))
        return;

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
    struct resolver *resolver = context;
    struct ps_request *request = &visit->job->request;
    if (visit->job->flags & JOB_IN_PLACE)
        return true;
    if (job_field(visit, "min_vram") && !request->gpus)
        request->gpus = 1;
    if (has_templates(visit) || job_field(visit, "min_vram") ||
        (request->gpus && job_constraint(visit)->models)) {
        const struct resolution *resolution = find_resolution(resolver, visit, err);
        if (!resolution)
            return false;
        if (resolution->remark)
            job_remark(visit, resolution->remark);
        if (!resolution->winner.item)
            return true;
        bind(resolver, visit, &resolution->winner);
    }
    if (request->gpus && (!request->cpu_milli || !request->memory_mib)) {
        request->cpu_milli += request->cpu_milli ? 0 : request->gpus * CPU_MILLI_PER_GPU;
        request->memory_mib += request->memory_mib ? 0 : request->gpus * MEMORY_MIB_PER_GPU;
        job_remark(visit, &host_defaults);
    }
    return true;
}

static bool adapt_cluster(const struct system_context *context, struct cluster *cluster,
                          struct error *err)
{
    (void)context, (void)err;
    replace_sharing(cluster, SOFTWARE_STRATEGIES, "exclusive", "AIM Engine books whole GPUs");
    for (size_t i = 0; i < cluster->count; i++) {
        struct ps_node_spec *node = &cluster->nodes[i];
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
    const char *minimum_type = option_text(context, "minimum-type");
    struct resolver resolver = {.minimum_type = minimum_type ? minimum_type : "general"};
    aim_hardware_init(&resolver.hardware, cluster);
    for (size_t i = 0; i < cluster->count; i++)
        resolver.some_lack_affinity |= node_has_label(&cluster->nodes[i], NO_AFFINITY_LABEL);

    bool ok = aim_read_templates(context, &resolver.templates, &workload->notices, err) &&
              visit_jobs(workload, adapt_job, &resolver, err);

    aim_templates_release(&resolver.templates);
    aim_hardware_release(&resolver.hardware);
    keys_release(&resolver.asks);
    buffer_release(&resolver.scratch);
    arena_release(&resolver.arena);
    free(resolver.candidates);
    free(resolver.resolutions);
    return ok;
}

const struct system system_aim = {
    .name = "aim",
    .summary = "AMD AIM Engine: picks a template by GPU preference, then books whole GPUs",
    .defaults = {.policy = "kube-default", .queue = "greedy"},
    .options = options,
    .job_fields = "templates|aim_model|min_vram|precision|metric|allow_unoptimized",
    .adapt_cluster = adapt_cluster,
    .adapt_workload = adapt_workload,
};
