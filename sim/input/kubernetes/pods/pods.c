/* Pods and the objects that make them, as a workload. */
#include "input/kubernetes/operators/operators.h"

#include "input/build.h"
#include "input/kubernetes/dra/claims.h"
#include "input/kubernetes/gangs/asks.h"
#include "input/kubernetes/rules/selectors.h"
#include "input/topology/network.h"
#include "input/values/units.h"

const char *full_name(struct pods_reading *reader, const struct listed_object *object,
                      const char *role)
{
    bool plain = !object->space || same_text(object->space, "default");
    return arena_format(&reader->pods.scratch, "%.300s%s%.300s%s%.100s", plain ? "" : object->space,
                        plain ? "" : "/", object->name, role ? "-" : "", role ? role : "");
}

/* What has finished holds nothing now, but a workload may have been meant to include it. */
static bool skip_finished(struct pods_reading *reader, const struct listed_object *object)
{
    if (reader->pods.options->running)
        return skip_object(reader, "finished");
    return skip_object_aloud(reader, "finished", full_name(reader, object, NULL),
                             "left out, as it has finished");
}

/* The owner of a static pod is its node. */
static bool is_daemon(const struct listed_object *object)
{
    for (const struct value *owner = elements_of(value_get(object->metadata, "ownerReferences"));
         owner; owner = owner->next)
        if (same_text(value_text(owner, "kind"), "DaemonSet") ||
            same_text(value_text(owner, "kind"), "Node"))
            return true;
    return value_get(value_at(object->metadata, "annotations"), "kubernetes.io/config.mirror");
}

static bool read_pod(struct pods_reading *reader, const struct listed_object *object,
                     struct error *err)
{
    const char *phase = text_at(object->root, "status.phase");
    struct replicas one = {.pod = {.name = full_name(reader, object, NULL),
                                   .metadata = object->metadata,
                                   .spec = object->spec,
                                   .status = value_get(object->root, "status"),
                                   .line = object->root->line,
                                   .live = phase || value_text(object->metadata, "uid")},
                           .count = 1};

    reader->workloads++;
    if (same_text(phase, "Succeeded") || same_text(phase, "Failed"))
        return skip_finished(reader, object);
    /* These stand in for the fractional pods that are counted themselves. */
    if (same_text(object->space, "kai-resource-reservation") ||
        same_text(object->space, "runai-reservation") ||
        same_text(object->space, "kai-scale-adjust"))
        return skip_object(reader, "reservation_pod");
    const struct read_options *options = reader->pods.options;
    if (options->running_pods && one.pod.live &&
        keys_find_text(options->running_pods, one.pod.name) != KEY_NONE)
        return skip_object(reader, SKIPPED_RUNNING);
    bool pending = same_text(phase, "Pending") && object->spec &&
                   !*text_or_empty(value_get(object->spec, "nodeName"));
    if (options->running && pending && is_daemon(object))
        return skip_object(reader, "daemon_set");
    if (options->running && pending && !options->pending)
        return skip_object(reader, SKIPPED_PENDING);
    one.flags =
        (options->running && !pending ? JOB_IN_PLACE : 0) | (is_daemon(object) ? JOB_DAEMON : 0);
    if (one.flags == JOB_IN_PLACE && one.pod.live &&
        !elements_of(value_get(object->metadata, "ownerReferences")))
        one.flags |= JOB_BARE;
    if (!pending || !options->pending_optional)
        return add_replicas(reader, object, &one, err);
    struct error why = {0};
    return add_replicas(reader, object, &one, &why) ||
           skip_object_aloud(
               reader, SKIPPED_PENDING, one.pod.name,
               arena_format(&reader->pods.scratch, "pending, and not explained: %s", why.message));
}

bool read_pod_count(struct pods_reading *reader, const struct value *holder, const char *name,
                    int64_t *count, struct error *err)
{
    int64_t completions = INT32_MAX;
    if (!read_member_count(reader, holder, "replicas", 0, count, err) ||
        !read_member_count(reader, holder, "parallelism", 0, count, err) ||
        !read_bounded_member(reader, value_get(holder, "completions"), 0, INT32_MAX, &completions,
                             err))
        return false;
    if (completions < *count)
        *count = completions;
    else if (completions > *count && completions < INT32_MAX)
        remarks_add(&reader->pods.remarks, "NotModelled", name,
                    "only the pods that run at once are read, not later completions");
    return true;
}

/* `holder` has a pod's template and the number of its copies; `role` is set if there are more. */
static bool read_template(struct pods_reading *reader, const struct listed_object *object,
                          const struct value *holder, const char *role, struct error *err)
{
    const struct value *template = value_get(holder, "template");
    struct replicas replicas = {.pod = {.name = full_name(reader, object, role),
                                        .owner = object->metadata,
                                        .metadata = value_get(template, "metadata"),
                                        .spec = value_get(template, "spec"),
                                        .line = object->root->line},
                                .count = 1,
                                .flags = reader->pods.options->running ? JOB_IN_PLACE : 0};

    reader->workloads++;
    if (!read_pod_count(reader, holder, replicas.pod.name, &replicas.count, err))
        return false;
    read_maker_gang(reader, object, holder, &replicas);
    return add_replicas(reader, object, &replicas, err);
}

static bool has_finished(const struct listed_object *object)
{
    for (const struct value *condition = elements_of(value_at(object->root, "status.conditions"));
         condition; condition = condition->next) {
        const char *type = value_text(condition, "type");
        if (is_true(value_text(condition, "status")) &&
            (same_text(type, "Complete") || same_text(type, "Succeeded") ||
             same_text(type, "Completed") || same_text(type, "Finished") ||
             same_text(type, "Failed")))
            return true;
    }
    return text_at(object->root, "status.completionTime");
}

/* Volcano's tasks, or Kubeflow's replica specs. */
static const struct value *first_role(const struct value *spec)
{
    for (const struct value *member = members_of(spec); member; member = member->next)
        if (same_text(member->key, "tasks") || ends_with(member->key, "ReplicaSpecs"))
            return value_get(member->first, "template") ? member->first : NULL;
    return NULL;
}

static bool read_maker(struct pods_reading *reader, const struct listed_object *object,
                       struct error *err)
{
    const struct value *role = first_role(object->spec);
    bool finished = has_finished(object), daemon = same_text(object->kind, "DaemonSet");
    if (finished || daemon || value_get(object->spec, "jobTemplate")) {
        reader->workloads++;
        if (finished)
            return skip_finished(reader, object);
        return skip_object_aloud(reader, daemon ? "daemon_set" : "cron_job",
                                 full_name(reader, object, NULL),
                                 daemon ? "a DaemonSet is left out; only its pods are read"
                                        : "a CronJob is left out; only its Jobs and pods are read");
    }
    if (!role)
        return read_template(reader, object, object->spec, NULL, err);
    for (; role; role = role->next)
        if (!read_template(reader, object, role,
                           role->key ? role->key : text_or_empty(value_get(role, "name")), err))
            return false;
    return true;
}

static bool read_service(struct pods_reading *reader, const struct listed_object *object,
                         struct error *err)
{
    struct workload *workload = reader->pods.workload;
    struct replicas replicas = {.pod = {.name = full_name(reader, object, NULL),
                                        .metadata = object->metadata,
                                        .spec = object->spec,
                                        .line = object->root->line},
                                .count = 1};
    const struct value *least = value_get(object->spec, "minReplicas");
    struct job job = job_default();
    struct job_detail detail = {0};
    struct pod_needs needs;

    reader->workloads++;
    if (!read_bounded_member(reader, least ? least : value_get(object->spec, "replicas"), 0,
                             MAX_GANG_MEMBERS, &replicas.count, err) ||
        !read_aim_service(&reader->pods, &replicas.pod, value_get(object->root, "status"), &needs,
                          &detail.system_fields, err))
        return false;
    if (replicas.count == 0)
        return skip_object(reader, "no_replicas");
    job.request = needs.request;
    job.request.extra = workload_extra(workload, &needs.extra);
    job.detail = detail.system_fields ? workload_detail(workload, &detail) : 0;
    struct job_relations own = {
        .source = relations_subject(&reader->relations, object->kind, object->space, object->name),
        .priority_class = KEY_NONE,
        .gang = KEY_NONE,
        .undated = true,
        .preemptibility = PREEMPTIBLE_BY_PRIORITY};
    return add_pod_jobs(reader, &replicas, &job, own, err);
}

static void define_classes(struct pods_reading *reader, const struct kube_objects *objects)
{
    struct relations *relations = &reader->relations;
    for (size_t i = 0; i < objects->count; i++) {
        const struct kube_object *class = &objects->items[i];
        if (!class->is_class)
            continue;
        uint32_t classless = relations_subject(relations, "PriorityClass", "", "");
        relations_set_value(&reader->relations,
                            relations_subject(relations, "PriorityClass", "", class->name),
                            class->priority);
        /* Among classes of Kubernetes' own scale, a pod with none has 0. */
        relations_set_value(&reader->relations, classless,
                            class->is_default ? class->priority
                                              : relations->subjects[classless].value);
    }
}

static bool has_namespaces(const struct kube_objects *objects)
{
    for (size_t i = 0; i < objects->count; i++)
        if (!objects->items[i].is_class)
            return true;
    return false;
}

/* Those of the pods' own file outrank those listed with the nodes. */
static void use_kube_objects(struct pods_reading *reader)
{
    const struct cluster *cluster = reader->pods.options->cluster;
    struct workload *workload = reader->pods.workload;
    if (cluster)
        define_classes(reader, &cluster->objects);
    define_classes(reader, &workload->pods.objects);
    if (reader->pods.selects_namespaces && !has_namespaces(&workload->pods.objects) &&
        !(cluster && has_namespaces(&cluster->objects)))
        notices_add(&workload->notices, "Assumption",
                    "%s: a namespaceSelector asks for labels, and a namespace is taken to have "
                    "only its name unless it is listed; add the Namespaces to the file",
                    base_name(reader->pods.file));
}

static bool read_operated(struct pods_reading *reader, const struct listed_object *object,
                          const struct operator_kind *kind, struct error *err)
{
    const char *state = text_at(object->root, "status.jobDeploymentStatus");
    state = state ? state : text_at(object->root, "status.phase");
    reader->workloads++;
    if (has_finished(object) || same_text(state, "Complete") || same_text(state, "Succeeded") ||
        same_text(state, "Failed"))
        return skip_finished(reader, object);
    if (is_true(value_text(value_get(object->metadata, "annotations"), "serving.kserve.io/stop")))
        return skip_object_aloud(reader, "inactive", full_name(reader, object, NULL),
                                 "left out, as serving.kserve.io/stop has stopped it");
    return kind->read(reader, object, err);
}

bool read_object(struct pods_reading *reader, const struct listed_object *object, struct error *err)
{
    const struct value *spec = object->spec;
    const struct value *least = first_role(spec) ? value_get(spec, "minAvailable") : NULL;
    int64_t members = MAX_GANG_MEMBERS;

    /* What runs is told by pods alone: these may be suspended, or wait in a queue. */
    const struct operator_kind *kind = operator_kind_of(object);
    if (kind && !reader->pods.options->running)
        return read_operated(reader, object, kind, err);
    if (!read_bounded_member(reader, least, 0, MAX_GANG_MEMBERS, &members, err))
        return false;
    if (least)
        relations_set_value(&reader->relations, gang_subject(reader, object), members);
    if (same_text(object->kind, "AIMService") && members_of(spec) && !reader->pods.options->running)
        return read_service(reader, object, err);
    if (is_kube_object(object->root))
        return read_kube_object(object->root, reader->pods.file,
                                &reader->pods.workload->pods.objects,
                                &reader->pods.workload->pods.arena, err);
    if (value_at(spec, "template.spec.containers") || value_get(spec, "jobTemplate") ||
        first_role(spec))
        return read_maker(reader, object, err);
    if (same_text(object->kind, "Pod") || value_get(spec, "containers") ||
        (!*object->kind && text_at(object->root, "status.phase")))
        return read_pod(reader, object, err);
    if (is_pod_group(object))
        return read_pod_group(reader, object, err);
    struct workload *workload = reader->pods.workload;
    if (is_topology_manifest(object->root))
        read_listed_topology(object->root, reader->pods.file, &workload->topology, &workload->arena,
                             &workload->notices);
    else
        notice_other_kind(&workload->notices, reader->pods.file, object->root);
    return skip_object(reader, "other_kind");
}

static bool visit_object(void *context, const struct value *root, struct error *err)
{
    static const char *const names[] = {"name", "generateName", NULL};
    struct pods_reading *reader = context;
    struct listed_object object = {.root = root,
                                   .metadata = value_get(root, "metadata"),
                                   .spec = value_get(root, "spec"),
                                   .kind = text_or_empty(value_get(root, "kind")),
                                   .space = text_at(root, "metadata.namespace")};
    const struct value *name = first_of(object.metadata, names);
    size_t workloads = reader->workloads;

    object.name = name ? name->text : arena_format(&reader->pods.scratch, "%zu", workloads + 1);
    bool ok = read_object(reader, &object, err);
    if (reader->workloads > workloads)
        relate_to_owners(reader, &object);
    arena_release(&reader->pods.scratch);
    return ok;
}

bool read_kubernetes_pods(struct stream *stream, const struct read_options *options,
                          struct workload *workload, struct error *err)
{
    struct pods_reading reader = {
        .pods = {.file = stream_name(stream), .options = options, .workload = workload},
        .relations = {.first_job = workload->count}};
    gpu_survey_init(&reader.pods.survey, options->cluster);
    struct dra_objects *claims = arena_allocate(&workload->arena, 1, sizeof *claims);
    reader.pods.claims = claim_reader_new(&reader.pods, claims);
    bool ok =
        each_object_after_claims(stream, claims, &workload->arena, visit_object, &reader, err);
    claim_reader_finish(&reader.pods);
    workload->claims = claims;

    use_kube_objects(&reader);
    relations_settle(&reader.relations, workload, &reader.pods.remarks);
    remarks_report(&reader.pods.remarks, reader.pods.file, "job", &workload->notices);
    buffer_release(&reader.pods.text);
    gpu_survey_release(&reader.pods.survey);
    keys_release(&reader.details);
    named_cards_release(&reader.cards);
    hami_choices_release(&reader.pods.hami);
    free(reader.detail_numbers);
    if (ok && reader.workloads == 0 && (!options->running || workload->skipped_count))
        return fail_at(err, (struct origin){reader.pods.file, 0}, NULL,
                       "there is no pod or workload in this file; give the output of kubectl get "
                       "pods -A -o json");
    return ok;
}
