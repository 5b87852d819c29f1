#include "input/kubernetes/rules/facts.h"

#include "input/kubernetes/rules/selectors.h"
#include "input/kubernetes/rules/terms.h"
#include "input/values/units.h"

/* What NodeResourcesFit's score counts for a container that states no request. */
#define UNSTATED_CPU_MILLI 100
#define UNSTATED_MEMORY_MILLI (200 * MIB * 1000)

static int64_t capped_sum(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* The quantities have been checked with the pod's demand. */
static int64_t milli_or(const char *text, int64_t otherwise)
{
    int64_t milli = 0;
    return text && !parse_quantity_milli(text, &milli) ? milli : otherwise;
}

static int64_t container_milli(const struct value *container, const char *name, int64_t unstated)
{
    return milli_or(value_text(value_at(container, "resources.requests"), name),
                    milli_or(value_text(value_at(container, "resources.limits"), name), unstated));
}

/* The containers' peak, as in demand.c, were each with no request to ask for `unstated`. */
static int64_t peak_milli(const struct pod *pod, const char *name, int64_t unstated)
{
    int64_t steady = 0, peak = 0;
    for (const struct value *init = elements_of(value_get(pod->spec, "initContainers")); init;
         init = init->next) {
        int64_t step = capped_sum(steady, container_milli(init, name, unstated));
        peak = MAX(peak, step);
        if (same_text(value_text(init, "restartPolicy"), "Always"))
            steady = step;
    }
    for (const struct value *container = elements_of(value_get(pod->spec, "containers")); container;
         container = container->next)
        steady = capped_sum(steady, container_milli(container, name, unstated));
    return MAX(peak, steady);
}

/* As the members of ps_pod_scoring, for one resource. */
struct scored_milli {
    int64_t unstated, pod_level;
};

/* A pod with pod-level resources is padded only for a resource that it states nowhere. */
static struct scored_milli scored_milli(const struct pod *pod, const struct pod_needs *needs,
                                        const char *name, int64_t unstated)
{
    const struct value *own = value_get(pod->spec, "resources");
    int64_t padded = peak_milli(pod, name, unstated), total = 0;
    for (size_t i = 0; i < needs->total_count; i++)
        if (same_text(needs->totals[i].name, name))
            total = needs->totals[i].amount_milli;
    total -= milli_or(value_text(value_get(pod->spec, "overhead"), name), 0);
    if (total > 0 &&
        (members_of(value_get(own, "requests")) || members_of(value_get(own, "limits"))))
        return (struct scored_milli){.pod_level = total - padded};
    return (struct scored_milli){.unstated = padded - peak_milli(pod, name, 0)};
}

static size_t length_of(const struct value *list)
{
    size_t length = 0;
    for (const struct value *item = elements_of(list); item; item = item->next)
        length++;
    return length;
}

static void read_images(struct arena *scratch, const struct pod *pod,
                        struct ps_pod_scoring *scoring)
{
    const struct value *lists[] = {value_get(pod->spec, "initContainers"),
                                   value_get(pod->spec, "containers")};
    const char **images = (const char **)arena_allocate(
        scratch, length_of(lists[0]) + length_of(lists[1]), sizeof *images);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct value *item = elements_of(lists[i]); item; item = item->next) {
            const char *image = text_or_empty(value_get(item, "image"));
            const char *slash = strrchr(image, '/');
            images[scoring->image_count++] = strchr(slash ? slash : image, ':')
                                                 ? image
                                                 : arena_format(scratch, "%s:latest", image);
        }
    }
    scoring->images = images;
}

static void read_preferences(struct pod_reader *reader, const struct pod *pod,
                             struct ps_pod_scoring *scoring)
{
    const struct value *list = value_at(
        pod->spec, "affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution");
    struct ps_preference *kept = arena_allocate(&reader->scratch, length_of(list), sizeof *kept);
    for (const struct value *item = elements_of(list); item; item = item->next) {
        SCOPED(buffer) text = {0};
        int64_t weight = 0;
        if (parse_count(text_or_empty(value_get(item, "weight")), 100, &weight) ||
            !write_expressions(&text, value_at(item, "preference.matchExpressions")) ||
            !write_expressions(&text, value_at(item, "preference.matchFields")))
            remarks_add(
                &reader->remarks, "Ignored", pod->name,
                "a preferred node affinity is ignored, as Kubernetes would refuse it; check "
                "its weight and requirements");
        else if (text.length)
            kept[scoring->preference_count++] =
                (struct ps_preference){arena_text(&reader->scratch, text.text), weight};
    }
    scoring->preferences = kept;
}

/* Sets the pod's bytes, and returns what else only the scores read. */
static struct ps_pod_scoring read_scoring(struct pod_reader *reader, const struct pod *pod,
                                          const struct pod_needs *needs, int64_t *memory_bytes)
{
    struct ps_resource *requests =
        arena_allocate(&reader->scratch, needs->total_count, sizeof *requests);
    struct scored_milli cpu = scored_milli(pod, needs, "cpu", UNSTATED_CPU_MILLI);
    struct scored_milli memory = scored_milli(pod, needs, "memory", UNSTATED_MEMORY_MILLI);
    struct ps_pod_scoring scoring = {.requests = requests,
                                     .unstated_cpu_milli = cpu.unstated,
                                     .unstated_memory_bytes = memory.unstated / 1000,
                                     .pod_level_cpu_milli = cpu.pod_level,
                                     .pod_level_memory_bytes = memory.pod_level / 1000};
    for (size_t i = 0; i < needs->total_count; i++) {
        struct ps_resource total = needs->totals[i];
        if (same_text(total.name, "memory"))
            *memory_bytes = total.amount_milli / 1000 + (total.amount_milli % 1000 > 0);
        else if (!same_text(total.name, "cpu"))
            requests[scoring.request_count++] = total;
    }
    read_images(&reader->scratch, pod, &scoring);
    read_preferences(reader, pod, &scoring);
    return scoring;
}

static const struct value *controller_of(const struct pod *pod)
{
    const struct value *owner = elements_of(value_get(pod->metadata, "ownerReferences"));
    while (owner && owner->next && !is_true(value_text(owner, "controller")))
        owner = owner->next;
    return owner;
}

static bool claims_volume(const struct pod *pod)
{
    const struct value *volume = elements_of(value_get(pod->spec, "volumes"));
    while (volume && !members_of(value_get(volume, "persistentVolumeClaim")))
        volume = volume->next;
    return volume != NULL;
}

static void write_own_labels(struct buffer *labels, const struct pod *pod,
                             const struct value *object)
{
    static const char *const spreading[] = {"ReplicaSet", "Deployment", "StatefulSet",
                                            "ReplicationController"};
    const char *kind = value_text(pod->owner ? object : controller_of(pod), "kind");
    const char *name =
        text_or_empty(value_get(pod->owner ? pod->owner : controller_of(pod), "name"));
    for (size_t i = 0; i < COUNT_OF(spreading); i++) {
        if (same_text(kind, spreading[i])) {
            SCOPED(buffer) owner = {0};
            buffer_format(&owner, "%s/%s", kind, name);
            write_requirement(labels, LABEL_OWNER, "=", owner.text);
        }
    }
    if (value_text(pod->metadata, "deletionTimestamp"))
        write_requirement(labels, LABEL_TERMINATING, "=", "");
    write_labels(labels, value_get(pod->metadata, "labels"));
}

/* A node that lacks a required topology key can never take the pod. Adding the keys to the pod's
 * selector tells that to `plan`, which then does not buy such nodes for it. */
static void require_topology_keys(struct workload *workload, const struct ps_pod *pod,
                                  struct ps_request *request)
{
    SCOPED(buffer) keys = {0}, selector = {0};
    for (const struct ps_term *term = pod->terms; term && term < pod->terms + pod->term_count;
         term++)
        if (term->topology_key && !(term->flags & PS_TERM_PREFERRED) &&
            term->rule != PS_POD_ANTI_AFFINITY)
            write_requirement(&keys, term->topology_key, "", "");
    if (!keys.length)
        return;
    buffer_add(&selector, keys.text);
    for (const char *rest = pod->selector; rest;) {
        const char *next = strstr(rest, "||");
        buffer_add(&selector, "|");
        buffer_add_n(&selector, rest, next ? (size_t)(next - rest) + 2 : strlen(rest));
        buffer_add(&selector, next ? keys.text : "");
        rest = next ? next + 2 : NULL;
    }
    struct ps_constraint constraint = workload->constraints[request->constraint];
    constraint.selector = selector.text;
    request->constraint = workload_constraint(workload, &constraint);
}

bool read_pod_facts(struct pod_reader *reader, const struct pod *pod, const struct value *object,
                    struct pod_needs *needs, struct job_detail *detail, struct error *err)
{
    struct workload *workload = reader->workload;
    const struct ps_constraint *constraint = &workload->constraints[needs->request.constraint];
    const char *space = value_text(pod->owner ? pod->owner : pod->metadata, "namespace");
    struct pod_facts facts = {
        .pod = {.selector = constraint->selector, .tolerations = constraint->tolerations},
        .space = space && *space ? space : "default",
        .scheduler = value_text(pod->spec, "schedulerName"),
        .priority_class = *text_or_empty(value_get(pod->spec, "priority"))
                              ? NULL
                              : text_or_empty(value_get(pod->spec, "priorityClassName")),
        .never_preempts = same_text(value_text(pod->spec, "preemptionPolicy"), "Never"),
        .is_live = pod->live || reader->options->running,
        .is_bare = !pod->owner && !controller_of(pod),
        .claims_volume = claims_volume(pod)};
    struct ps_pod_scoring scoring = read_scoring(reader, pod, needs, &facts.pod.memory_bytes);
    SCOPED(buffer) labels = {0};

    write_own_labels(&labels, pod, object);
    if (!read_pod_terms(reader, pod, &facts, &labels, err))
        return false;
    facts.labels = labels.text;
    facts.pod.scoring = &scoring;
    require_topology_keys(workload, &facts.pod, &needs->request);
    detail->pod = pod_table_add(&workload->pods, &facts);
    const char *started = reader->options->running ? text_at(object, "status.startTime") : NULL;
    if (started && parse_date(started, DATE_ORDER_UNKNOWN, &detail->started_ms))
        detail->started_ms = 0;
    return true;
}
