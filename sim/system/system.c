#include "system/definition.h"

#include "model/daemons.h"
#include "model/pods/link.h"
#include "system/common/jobs.h"

#define ENTRY(name) extern const struct system system_##name;
#include "systems.inc"
#undef ENTRY

static const struct system *const systems[] = {
#define ENTRY(name) &system_##name,
#include "systems.inc"
#undef ENTRY
};

static const struct system plain_model = {
    .defaults = {.policy = "best-fit", .queue = DEFAULT_QUEUE}};

size_t system_count(void)
{
    return COUNT_OF(systems);
}

const struct system *system_at(size_t index)
{
    return systems[index];
}

const struct system *system_find(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(systems); i++)
        if (same_any_case(systems[i]->name, name))
            return systems[i];
    return NULL;
}

const char *system_name(const struct system *system)
{
    return system->name;
}

const char *system_summary(const struct system *system)
{
    return system->summary;
}

bool system_sizes_by_cluster(const struct system *system)
{
    return system && system->sizes_by_cluster;
}

const struct system_option *system_option_at(const struct system *system, size_t index)
{
    for (size_t i = 0; system && system->options && system->options[i].name; i++)
        if (i == index)
            return &system->options[i];
    return NULL;
}

bool system_defaults(const struct system *system, struct system_context *context,
                     struct system_defaults *defaults, struct error *err)
{
    system = system ? system : &plain_model;
    *defaults = system->defaults;
    if (!check_options(system, context, err) ||
        (system->adapt_defaults && !system->adapt_defaults(context, defaults, err)))
        return false;
    context->loaded = defaults->loaded;
    context->included_digest = defaults->included_digest;
    return true;
}

bool system_adapt_cluster(const struct system *system, const struct system_context *context,
                          struct cluster *cluster, struct error *err)
{
    note_ignored_options(system, &context->options, &cluster->notices);
    return !system || !system->adapt_cluster || system->adapt_cluster(context, cluster, err);
}

const char *system_topology(const struct system *system, const struct system_context *context,
                            const struct cluster *cluster)
{
    return system && system->topology ? system->topology(context, cluster) : NULL;
}

struct field_check {
    const struct system *system;
    struct keys ignored;
};

static void notice_ignored(struct workload *workload, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(systems); i++)
        if (one_of(name, systems[i]->job_fields))
            notices_add(&workload->notices, "SystemFieldIgnored",
                        "the column %s has no effect without --system %s%s", name, systems[i]->name,
                        one_of(name, MODEL_SIZE_FIELDS) ? " or `parameters`" : "");
    if (one_of(name, MODEL_SIZE_FIELDS) && !same_text(name, "precision"))
        notices_add(&workload->notices, "SystemFieldIgnored",
                    "the column %s has no effect on a job without `parameters`", name);
}

/* A template fixes a job's GPUs, so its size is not needed. */
static bool read_common_fields(void *context, struct visit *visit, struct error *err)
{
    struct field_check *check = context;
    const char *own = check->system->job_fields;
    bool sized = job_field(visit, "parameters");
    for (size_t i = 0; i < visit->fields.count; i++) {
        const char *name = visit->fields.items[i].name;
        size_t known = check->ignored.count;
        if (!one_of(name, own) && !(sized && one_of(name, MODEL_SIZE_FIELDS)) &&
            keys_add_text(&check->ignored, name) == known)
            notice_ignored(visit->workload, name);
    }
    bool templated = one_of("templates", own) &&
                     (job_field(visit, "templates") || job_field(visit, "aim_model"));
    return !sized || templated || size_job(visit, err);
}

bool system_adapt_workload(const struct system *system, const struct system_context *context,
                           const struct cluster *cluster, struct workload *workload,
                           struct error *err)
{
    system = system ? system : &plain_model;
    if (cluster->count)
        drop_daemons_without_node(workload, cluster);
    if (!system->counts_every_pod && !context->counts_every_pod)
        drop_pods_that_change_nothing(workload, cluster);
    for (size_t i = 0; i < COUNT_OF(systems); i++)
        if (systems[i] != system && systems[i]->note_unchosen)
            systems[i]->note_unchosen(cluster, workload);
    struct field_check check = {.system = system};
    bool ok = workload->detail_count <= 1 || visit_jobs(workload, read_common_fields, &check, err);
    keys_release(&check.ignored);
    ok = ok && (!system->adapt_workload || system->adapt_workload(context, cluster, workload, err));
    if (!ok)
        return false;
    note_cordons_tolerated(workload, cluster);
    link_pods(workload, cluster);
    return true;
}
