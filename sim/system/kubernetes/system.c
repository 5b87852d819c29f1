/* kube-scheduler: each pod is scored by its profile, and has the priority that its class gives. */
#include "input/kubernetes/pods/relations.h"
#include "input/kubernetes/rules/selectors.h"
#include "model/pods/link.h"
#include "system/common/jobs.h"
#include "system/definition.h"
#include "system/kubernetes/config.h"

enum { ALWAYS_ALL_SCORED = 100 }; /* nodes */

static const struct system_option options[] = {
    {"config", "FILE", "a KubeSchedulerConfiguration (default: the scheduler's own)"},
    {"priority-classes", "FILE", "the output of kubectl get priorityclasses -o json"},
    {0},
};

struct kube_setup {
    struct kube_config config;
    struct kube_objects classes;
};

struct class_reading {
    const char *file;
    struct kube_objects *classes;
    struct arena *arena;
};

static bool visit_class(void *context, const struct value *object, struct error *err)
{
    const struct class_reading *reading = context;
    const char *kind = value_text(object, "kind");
    /* The API leaves `kind` out of the items of a list. */
    return !(kind ? same_text(kind, "PriorityClass") : value_get(object, "value") != NULL) ||
           read_kube_object(object, reading->file, reading->classes, reading->arena, err);
}

static bool read_classes(const struct system_context *context, const char *path,
                         struct kube_objects *classes, struct error *err)
{
    struct class_reading reading = {path, classes, context->arena};
    size_t before = classes->count;
    struct stream *stream = stream_open(path, context->encoding, err);
    bool ok = stream && each_object(stream, visit_class, &reading, err);
    stream_close(stream);
    return ok && (classes->count > before ||
                  fail_at(err, (struct origin){path, 0}, NULL,
                          "there is no PriorityClass in this file; give the output of kubectl get "
                          "priorityclasses -o json"));
}

static bool adapt_defaults(const struct system_context *context, struct system_defaults *defaults,
                           struct error *err)
{
    struct kube_setup *setup = arena_allocate(context->arena, 1, sizeof *setup);
    const char *path = option_text(context, "config");
    defaults->loaded = setup;
    for (size_t i = 0; i < context->options.count; i++)
        if (same_option(context->options.items[i].name, "priority-classes") &&
            !read_classes(context, context->options.items[i].value, &setup->classes, err))
            return false;
    if (!path) {
        kube_config_default(&setup->config, context->arena);
        return true;
    }
    struct stream *stream = stream_open(path, context->encoding, err);
    bool ok = stream && kube_config_read(stream, context->arena, &setup->config, err);
    stream_close(stream);
    return ok;
}

static bool adapt_cluster(const struct system_context *context, struct cluster *cluster,
                          struct error *err UNUSED)
{
    const struct kube_config *config = &((const struct kube_setup *)context->loaded)->config;
    for (size_t i = 0; i < config->remark_count; i++)
        notices_add(&cluster->notices, "NotModelled", "%s", config->remarks[i]);
    for (size_t i = 0; cluster->count > ALWAYS_ALL_SCORED && i < config->count; i++)
        if (config->profiles[i].percentage_scored < 100)
            notices_add(
                &cluster->notices, "AllNodesScored",
                "above 100 nodes kube-scheduler scores only some of those that fit, and here "
                "all are scored, so the real one packs or spreads less well; it does the "
                "same with percentageOfNodesToScore: 100");
    return true;
}

/* ---- Pods -------------------------------------------------------------------------------- */

struct pod_adapter {
    const struct kube_setup *setup;
    const struct kube_objects *sources[3]; /* of classes; the first that has one wins */
    uint32_t *details;                     /* what each detail became; 0 until it is known */
    bool *used;                            /* by profile: does any job name it? */
};

/* A pod with no class has the default one, and of several the lowest. */
static const struct kube_object *find_class(const struct pod_adapter *adapter, const char *name)
{
    const struct kube_object *found = NULL;
    for (size_t s = 0; !found && s < COUNT_OF(adapter->sources); s++) {
        for (size_t i = 0; i < adapter->sources[s]->count; i++) {
            const struct kube_object *class = &adapter->sources[s]->items[i];
            if (class->is_class &&
                (*name ? same_text(class->name, name)
                       : class->is_default && (!found || class->priority < found->priority)))
                found = class;
        }
    }
    return found;
}

/* A priority other than the reader's default was set by the reader or by the user, and stands. */
static const struct kube_object *settle_priority(const struct pod_adapter *adapter,
                                                 struct visit *visit, const char *name)
{
    static const struct remark undefined = {
        "Assumption",
        "the priority class is not defined, so the priority is 0; give --system-option "
        "priority-classes=FILE",
        PS_FITS};
    const struct kube_object *class = name ? find_class(adapter, name) : NULL;
    if (!name || visit->job->priority != DEFAULT_PRIORITY)
        return class;
    visit->job->priority = class ? class->priority : 0;
    if (!class && *name)
        job_remark(visit, &undefined);
    return class;
}

static size_t find_profile(const struct kube_config *config, struct visit *visit, const char *name)
{
    static const struct remark foreign = {
        "OtherScheduler",
        "its schedulerName is no profile of the configuration, so it is placed by the default one",
        PS_FITS};
    for (size_t i = 0; i < config->count; i++)
        if (same_text(config->profiles[i].name, name && *name ? name : DEFAULT_SCHEDULER))
            return i;
    if (!(visit->job->flags & JOB_IN_PLACE))
        job_remark(visit, &foreign);
    return 0;
}

static void add_default_spread(const struct kube_profile *profile, struct pod_facts *facts,
                               struct arena *arena)
{
    size_t own = facts->pod.term_count, count = own + profile->default_spread_count;
    if (!facts->labels || !starts_with(facts->labels, LABEL_OWNER))
        return;
    for (size_t i = 0; i < own; i++)
        if (facts->pod.terms[i].rule == PS_TOPOLOGY_SPREAD)
            return;
    const char *siblings =
        arena_format(arena, "%.*s\n!" LABEL_TERMINATING "\n%cmetadata.name=%s",
                     (int)strcspn(facts->labels, "|"), facts->labels, OF_NAMESPACE, facts->space);
    struct ps_term *terms = arena_allocate(arena, count, sizeof *terms);
    const char **sets = (const char **)arena_allocate(arena, count, sizeof *sets);
    for (size_t i = 0; i < count; i++) {
        terms[i] = i < own ? facts->pod.terms[i] : profile->default_spread[i - own];
        sets[i] = i < own ? facts->sets[i] : siblings;
    }
    facts->pod.terms = terms;
    facts->pod.term_count = count;
    facts->sets = sets;
}

static bool adapt_job(void *context, struct visit *visit, struct error *err UNUSED)
{
    const struct pod_adapter *adapter = context;
    const struct kube_config *config = &adapter->setup->config;
    struct workload *workload = visit->workload;
    const struct pod_facts *read = job_pod(workload, visit->job);
    visit->job->flags |= JOB_PREEMPTIBLE;
    adapter->used[0] |= !read;
    if (!read)
        return true;
    struct pod_facts facts = *read;
    const struct kube_object *class = settle_priority(adapter, visit, facts.priority_class);
    facts.pod.profile = find_profile(config, visit, facts.scheduler);
    adapter->used[facts.pod.profile] = true;

    uint32_t *known = &adapter->details[visit->job->detail];
    if (!*known) {
        SCOPED(arena) arena = {0};
        const struct kube_profile *profile = &config->profiles[facts.pod.profile];
        struct job_detail detail = *job_detail(workload, visit->job);
        facts.never_preempts |= !profile->preempts || (class && class->never_preempts);
        add_default_spread(profile, &facts, &arena);
        detail.pod = pod_table_add(&workload->pods, &facts);
        *known = workload_detail(workload, &detail);
    }
    visit->job->detail = *known;
    return true;
}

/* The reader did not know of the classes that the option gives. */
static void withdraw_reader_notices(struct notices *notices)
{
    size_t kept = 0;
    for (size_t i = 0; i < notices->count; i++) {
        if (ends_with(notices->items[i].message, CLASS_NOT_DEFINED))
            free(notices->items[i].message);
        else
            notices->items[kept++] = notices->items[i];
    }
    notices->count = kept;
}

static bool adapt_workload(const struct system_context *context, const struct cluster *cluster,
                           struct workload *workload, struct error *err)
{
    const struct kube_setup *setup = context->loaded;
    FREED uint32_t *details = allocate(workload->detail_count, sizeof *details);
    FREED bool *used = allocate(setup->config.count, sizeof *used);
    struct pod_adapter adapter = {
        setup, {&setup->classes, &workload->pods.objects, &cluster->objects}, details, used};
    pod_table_set_profiles(&workload->pods, setup->config.scores, setup->config.count);
    workload->pods.tables_never_preempt = !setup->config.profiles[0].preempts;
    withdraw_reader_notices(&workload->notices);
    if (!visit_jobs(workload, adapt_job, &adapter, err))
        return false;
    /* The rows of --shape have no format, and are not the workload. */
    for (size_t i = 1; workload->source.format && i < setup->config.count; i++)
        if (!used[i])
            notices_add(&workload->notices, "ProfileUnused",
                        "no pod has schedulerName: %.60s, so that profile changes nothing; to try "
                        "it on every pod, make it the profile " DEFAULT_SCHEDULER,
                        setup->config.profiles[i].name);
    return true;
}

const struct system system_kubernetes = {
    .name = "kubernetes",
    .summary = "kube-scheduler 1.34: its score plug-ins and profiles, and preemption by priority",
    .defaults = {.policy = "kube-default", .queue = "kubernetes"},
    .options = options,
    .adding_options = "priority-classes",
    .counts_every_pod = true,
    .adapt_defaults = adapt_defaults,
    .adapt_cluster = adapt_cluster,
    .adapt_workload = adapt_workload,
};
