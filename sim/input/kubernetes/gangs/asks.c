#include "input/kubernetes/gangs/asks.h"

#include "input/kubernetes/operators/operators.h"
#include "input/values/units.h"
#include "model/gangs/topology.h"

#define KAI "kai.scheduler/"
#define KUEUE "kueue.x-k8s.io/"

static const struct value *annotation(const struct value *metadata, const char *key)
{
    return value_get(value_get(metadata, "annotations"), key);
}

static const char *filled(const struct value *member)
{
    return member && member->text && *member->text ? member->text : NULL;
}

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

uint32_t gang_count(struct pods_reading *reader, const struct listed_object *object,
                    const struct value *member)
{
    int64_t count = 0;
    if (!filled(member) || !parse_count(member->text, MAX_GANG_MEMBERS, &count))
        return (uint32_t)count;
    remark_on(reader, object, "Ignored",
              arena_format(&reader->pods.scratch, "%.80s is not a whole number from 0 to %d",
                           member->key, MAX_GANG_MEMBERS));
    return 0;
}

uint32_t gang_subject(struct pods_reading *reader, const struct listed_object *object)
{
    return relations_subject(&reader->relations,
                             arena_format(&reader->pods.scratch, "Gang%.80s", object->kind),
                             object->space, object->name);
}

/* ---- KAI --------------------------------------------------------------------------------- */

static void take_kai_levels(struct pods_reading *reader, const struct listed_object *object,
                            bool names_topology, const struct value *required,
                            const struct value *preferred, const char **levels[2])
{
    if (!names_topology && (filled(required) || filled(preferred))) {
        remark_on(reader, object, "TopologyNotEnforced",
                  "its levels are NOT enforced, as KAI ignores them unless a Topology is named; "
                  "add " KAI "topology");
        return;
    }
    *levels[0] = either(filled(required), *levels[0]);
    *levels[1] = either(filled(preferred), *levels[1]);
}

static bool names_topology(const struct listed_object *object, const struct value *metadata)
{
    return filled(annotation(metadata, KAI "topology")) ||
           filled(annotation(object->metadata, KAI "topology"));
}

void read_kai_levels(struct pods_reading *reader, const struct listed_object *object,
                     const struct value *metadata, const char **within, const char **prefer)
{
    take_kai_levels(reader, object, names_topology(object, metadata),
                    annotation(metadata, KAI "topology-required-placement"),
                    annotation(metadata, KAI "topology-preferred-placement"),
                    (const char **[]){within, prefer});
}

/* A row has one required level, so with segments the level of the whole row goes to the gang. */
static void set_segments(struct gang_ask *ask, uint32_t size, const char *within,
                         const char *prefer)
{
    struct gang_terms *terms = &ask->terms;
    if (terms->within && !terms->segment) {
        terms->gang_within = terms->within;
        ask->rows_bound = MAX(ask->rows_bound, 1);
    }
    terms->segment = size;
    terms->within = within;
    terms->prefer_within = either(prefer, terms->prefer_within);
}

static void read_kai(struct pods_reading *reader, const struct listed_object *object,
                     const struct pod *pod, struct gang_ask *ask)
{
    struct gang_terms *terms = &ask->terms;
    const char *within = NULL, *prefer = NULL;
    read_kai_levels(reader, object, object->metadata, &terms->gang_within,
                    &terms->gang_prefer_within);
    if (pod->owner)
        read_kai_levels(reader, object, pod->metadata, &within, &prefer);
    if ((within || prefer) && !starts_with(object->kind, "Ray"))
        remark_on(reader, object, "Assumption",
                  "a pod template's level binds its pods, though KAI reads it there only for Ray; "
                  "annotate the workload itself");
    terms->within = either(within, terms->within);
    terms->prefer_within = either(prefer, terms->prefer_within);

    within = prefer = NULL;
    take_kai_levels(
        reader, object, names_topology(object, pod->metadata),
        pod_annotation(pod, (const char *[]){KAI "segment-topology-required-placement", NULL}),
        pod_annotation(pod, (const char *[]){KAI "segment-topology-preferred-placement", NULL}),
        (const char **[]){&within, &prefer});
    uint32_t size =
        gang_count(reader, object, pod_annotation(pod, (const char *[]){KAI "segment-size", NULL}));
    if ((within || prefer) && (ask->subgroup_size || size))
        set_segments(ask, ask->subgroup_size ? ask->subgroup_size : size, within, prefer);
}

/* ---- Kueue ------------------------------------------------------------------------------- */

enum { REQUIRED, PREFERRED, GROUP, SLICE_LEVEL, SLICE_SIZE, SLICE_LAYERS, KUEUE_FIELDS };

static const struct {
    const char *annotation, *field;
} kueue_fields[KUEUE_FIELDS] = {
    [REQUIRED] = {KUEUE "podset-required-topology", "required"},
    [PREFERRED] = {KUEUE "podset-preferred-topology", "preferred"},
    [GROUP] = {KUEUE "podset-group-name", "podSetGroupName"},
    [SLICE_LEVEL] = {KUEUE "podset-slice-required-topology", "podSetSliceRequiredTopology"},
    [SLICE_SIZE] = {KUEUE "podset-slice-size", "podSetSliceSize"},
    [SLICE_LAYERS] = {KUEUE "podset-slice-required-topology-constraints",
                      "podsetSliceRequiredTopologyConstraints"}};

/* A group is of two pod sets, a leader's and its workers', which share their domain. */
static void take_kueue(struct pods_reading *reader, const struct listed_object *object,
                       const struct value *const fields[KUEUE_FIELDS], struct gang_ask *ask)
{
    struct gang_terms *terms = &ask->terms;
    bool grouped = filled(fields[GROUP]);
    const char **within = grouped ? &terms->gang_within : &terms->within;
    const char **prefer = grouped ? &terms->gang_prefer_within : &terms->prefer_within;
    if (!grouped && terms->segment && (filled(fields[REQUIRED]) || filled(fields[PREFERRED]))) {
        within = &terms->gang_within;
        prefer = &terms->gang_prefer_within;
        ask->rows_bound = 1;
    }
    *within = either(filled(fields[REQUIRED]), *within);
    *prefer = either(filled(fields[PREFERRED]), *prefer);
    ask->rows_bound = grouped ? 2 : ask->rows_bound;
    uint32_t size = gang_count(reader, object, fields[SLICE_SIZE]);
    if (filled(fields[SLICE_LEVEL]) && (size || ask->subgroup_size))
        set_segments(ask, size ? size : ask->subgroup_size, fields[SLICE_LEVEL]->text, NULL);
    else if (filled(fields[SLICE_LEVEL]) || fields[SLICE_LAYERS])
        remark_on(reader, object, "TopologyNotEnforced",
                  "its slices are NOT enforced, as they have no size or are of several layers");
}

void read_topology_request(struct pods_reading *reader, const struct listed_object *object,
                           const struct value *request, struct gang_ask *ask)
{
    const struct value *fields[KUEUE_FIELDS];
    for (size_t i = 0; i < KUEUE_FIELDS; i++)
        fields[i] = value_get(request, kueue_fields[i].field);
    take_kueue(reader, object, fields, ask);
    ask->is_complete = request != NULL;
}

struct gang_ask read_gang_annotations(struct pods_reading *reader,
                                      const struct listed_object *object,
                                      const struct replicas *replicas)
{
    struct gang_ask ask = replicas->ask;
    if (ask.is_complete)
        return ask;
    const struct value *fields[KUEUE_FIELDS];
    for (size_t i = 0; i < KUEUE_FIELDS; i++)
        fields[i] = annotation(replicas->pod.metadata, kueue_fields[i].annotation);
    take_kueue(reader, object, fields, &ask);
    read_kai(reader, object, &replicas->pod, &ask);
    return ask;
}

/* ---- Volcano ----------------------------------------------------------------------------- */

static void read_network_topology(struct pods_reading *reader, const struct listed_object *object,
                                  const struct value *holder, const char **within,
                                  const char **prefer)
{
    const struct value *network = value_get(holder, "networkTopology");
    if (!members_of(network))
        return;
    uint32_t tier = gang_count(reader, object, value_get(network, "highestTierAllowed"));
    if (same_text(value_text(network, "mode"), "soft"))
        *prefer = LEVEL_TIER "1";
    else
        *within = either(filled(value_get(network, "highestTierName")),
                         arena_format(&reader->pods.scratch, LEVEL_TIER "%u", MAX(tier, 1)));
}

static void read_task(struct pods_reading *reader, const struct listed_object *object,
                      const struct value *task, struct replicas *replicas)
{
    const struct value *partitions = value_get(task, "partitionPolicy");
    struct gang_ask *ask = &replicas->ask;
    uint32_t size = gang_count(reader, object, value_get(partitions, "partitionSize"));
    uint64_t least = gang_count(reader, object, value_get(task, "minAvailable"));
    bool has_least = filled(value_get(task, "minAvailable"));
    read_network_topology(reader, object, partitions, &ask->terms.within,
                          &ask->terms.prefer_within);
    ask->terms.segment = ask->terms.within || ask->terms.prefer_within ? size : 0;
    if (!has_least)
        least = (uint64_t)size * gang_count(reader, object, value_get(partitions, "minPartitions"));
    if ((has_least || least) && (int64_t)least < replicas->count)
        ask->optional = replicas->count - (int64_t)least;
}

/* ---- Makers and groups ------------------------------------------------------------------- */

static bool has_kueue_level(const struct pod *pod)
{
    return annotation(pod->metadata, kueue_fields[REQUIRED].annotation) ||
           annotation(pod->metadata, kueue_fields[PREFERRED].annotation) ||
           annotation(pod->metadata, kueue_fields[SLICE_LEVEL].annotation);
}

static const struct value *minimum_of(struct pods_reading *reader,
                                      const struct listed_object *object, const struct pod *pod)
{
    const struct value *places[] = {
        value_at(object->spec, "runPolicy.schedulingPolicy.minAvailable"),
        is_kai_pod(pod) ? value_at(object->spec, "elasticPolicy.minReplicas") : NULL,
        same_text(object->kind, "Job") ? annotation(object->metadata, KAI "batch-min-member")
                                       : NULL,
        annotation(object->metadata, KUEUE "job-min-parallelism")};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (filled(places[i]) && i + 1 == COUNT_OF(places))
            remark_on(reader, object, "Assumption", GROWS_UNLIKE_KUEUE);
        if (filled(places[i]))
            return places[i];
    }
    if (filled(value_at(object->spec, "elasticPolicy.minReplicas")))
        remark_on(
            reader, object, "Assumption",
            "it needs all its replicas, as only KAI starts a gang at elasticPolicy's "
            "minReplicas; give schedulerName kai-scheduler, or schedulingPolicy.minAvailable");
    return NULL;
}

/* Both KAI and Kueue take each pod of a Deployment for a workload of its own. */
void read_maker_gang(struct pods_reading *reader, const struct listed_object *object,
                     const struct value *holder, struct replicas *replicas)
{
    const struct pod *pod = &replicas->pod;
    struct gang_terms *terms = &replicas->ask.terms;
    if (same_text(object->kind, "Deployment") || same_text(object->kind, "ReplicaSet"))
        return;
    const struct value *minimum = minimum_of(reader, object, pod);
    uint32_t least = gang_count(reader, object, minimum);
    bool whole = holder != object->spec || has_kueue_level(pod) ||
                 (same_text(object->kind, "Job") &&
                  pod_label(pod, (const char *const[]){KUEUE "queue-name", NULL}));
    /* KAI's group for any other kind needs only one of its pods. */
    bool near = pod_annotation(pod, (const char *[]){KAI "topology-required-placement",
                                                     KAI "topology-preferred-placement", NULL});
    replicas->gang = whole || near || least;
    if (least || (near && !whole))
        relations_set_value(&reader->relations, gang_subject(reader, object), MAX(least, 1));
    read_network_topology(reader, object, object->spec, &terms->gang_within,
                          &terms->gang_prefer_within);
    if (holder != object->spec)
        read_task(reader, object, holder, replicas);
}

uint32_t subgroup_subject(struct pods_reading *reader, uint32_t group, const char *name)
{
    return relations_subject(&reader->relations, "SubGroup",
                             arena_format(&reader->pods.scratch, "%u", group), name);
}

static void read_constraint(struct pods_reading *reader, const struct listed_object *object,
                            const struct value *holder, const char **within, const char **prefer)
{
    const struct value *constraint = value_get(holder, "topologyConstraint");
    take_kai_levels(reader, object, filled(value_get(constraint, "topology")),
                    value_get(constraint, "requiredTopologyLevel"),
                    value_get(constraint, "preferredTopologyLevel"),
                    (const char **[]){within, prefer});
}

static void read_subgroups(struct pods_reading *reader, const struct listed_object *object,
                           uint32_t group)
{
    const struct value *first = elements_of(value_get(object->spec, "subGroups"));
    SCOPED(keys) parents = {0};
    FREED uint32_t *children = NULL; /* of each parent; the group's own is "" */
    size_t count = 0, capacity = 0;
    for (const struct value *sub = first; sub; sub = sub->next) {
        uint32_t parent = keys_add_text(&parents, text_or_empty(value_get(sub, "parent")));
        EXTEND_TO(children, count, capacity, parent);
        children[parent]++;
    }
    for (const struct value *sub = object->spec; sub;
         sub = sub == object->spec ? first : sub->next) {
        const char *name = sub == object->spec ? "" : text_or_empty(value_get(sub, "name"));
        const struct value *some = value_get(sub, "minSubGroup");
        uint32_t parent = keys_find_text(&parents, name);
        if (parent < count && filled(some) && gang_count(reader, object, some) < children[parent])
            remark_on(reader, object, "NotModelled",
                      "minSubGroup lets it start with some of its subGroups, and all are needed");
        if (!*name)
            continue;
        struct gang_terms terms = {0};
        read_constraint(reader, object, sub, &terms.within, &terms.prefer_within);
        if (parent != KEY_NONE && (terms.within || terms.prefer_within))
            remark_on(reader, object, "TopologyNotEnforced",
                      "the level of a subGroup that has others under it is NOT enforced");
        uint32_t subject = subgroup_subject(reader, group, name);
        reader->relations.subjects[subject].terms =
            workload_gang_terms(reader->pods.workload, &terms);
        if (filled(value_get(sub, "minMember")))
            relations_set_value(&reader->relations, subject,
                                gang_count(reader, object, value_get(sub, "minMember")));
    }
}

bool is_pod_group(const struct listed_object *object)
{
    return same_text(object->kind, "PodGroup") || value_get(object->spec, "minMember");
}

/* With subGroups, KAI goes by their minima alone. */
bool read_pod_group(struct pods_reading *reader, const struct listed_object *object,
                    struct error *err)
{
    uint32_t group = relations_subject(&reader->relations, "PodGroup", object->space, object->name);
    struct gang_terms terms = {0};
    int64_t least = -1;
    if (!read_member_count(reader, object->spec, "minMember", 0, &least, err))
        return false;
    if (elements_of(value_get(object->spec, "subGroups")))
        read_subgroups(reader, object, group);
    else if (least >= 0)
        relations_set_value(&reader->relations, group, (uint32_t)least);
    read_constraint(reader, object, object->spec, &terms.gang_within, &terms.gang_prefer_within);
    read_network_topology(reader, object, object->spec, &terms.gang_within,
                          &terms.gang_prefer_within);
    if (elements_of(value_get(object->spec, "subGroupPolicy")))
        remark_on(reader, object, "TopologyNotEnforced",
                  "a PodGroup's subGroupPolicy is NOT enforced; give its Volcano job instead");
    reader->relations.subjects[group].terms = workload_gang_terms(reader->pods.workload, &terms);
    return true;
}
