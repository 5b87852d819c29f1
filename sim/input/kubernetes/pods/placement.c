/* Where a pod may run: selectors, required affinity and tolerations, in the engine's syntax. */
#include "input/kubernetes/pods/pod.h"

#include "input/build.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

static const struct value *pod_metadata(const struct pod *pod, const char *section,
                                        const char *const *keys)
{
    const struct value *own = first_of(value_get(pod->metadata, section), keys);
    return own ? own : first_of(value_get(pod->owner, section), keys);
}

const struct value *pod_label(const struct pod *pod, const char *const *keys)
{
    return pod_metadata(pod, "labels", keys);
}

const struct value *pod_annotation(const struct pod *pod, const char *const *keys)
{
    return pod_metadata(pod, "annotations", keys);
}

static void separate(struct buffer *text)
{
    if (text->length && text->text[text->length - 1] != '|')
        buffer_add(text, "|");
}

static const char *take_text(struct pod_reader *reader)
{
    const char *text = reader->text.length ? arena_text(&reader->scratch, reader->text.text) : NULL;
    buffer_clear(&reader->text);
    return text;
}

static bool add_word(struct pod_reader *reader, const char *before, const char *word,
                     const struct value *where, struct error *err)
{
    buffer_add(&reader->text, before);
    buffer_add(&reader->text, word);
    if (reader->text.length > MAX_FIELD_BYTES)
        return fail_at(err, (struct origin){reader->file, where->line}, where->key,
                       "the pod's constraints pass the limit of %d bytes; use fewer",
                       MAX_FIELD_BYTES);
    return check_word(word, reader->file, where, err);
}

static bool add_expression(struct pod_reader *reader, const struct value *expression,
                           struct error *err)
{
    static const struct {
        const char *name, *before, *sign;
    } operators[] = {{"In", "", "="},      {"NotIn", "", "!="},
                     {"Exists", "", NULL}, {"DoesNotExist", "!", NULL},
                     {"Gt", "", ">"},      {"Lt", "", "<"}};
    const char *key = value_text(expression, "key");
    const struct value *value = elements_of(value_get(expression, "values"));
    size_t op = 0;

    while (op < COUNT_OF(operators) &&
           !same_text(operators[op].name, value_text(expression, "operator")))
        op++;
    if (op == COUNT_OF(operators) || !key || (operators[op].sign && !value))
        return fail_at(err, (struct origin){reader->file, expression->line}, "nodeAffinity",
                       "this requirement is incomplete; give a key, and Exists or DoesNotExist, or "
                       "values with In, NotIn, Gt or Lt");
    separate(&reader->text);
    if (!add_word(reader, operators[op].before, key, expression, err))
        return false;
    for (const char *sign = operators[op].sign; sign && value; value = value->next, sign = ",")
        if (!add_word(reader, sign, text_or_empty(value), value, err))
            return false;
    return true;
}

/* What every alternative of the affinity needs too. */
static bool add_node_selector(struct pod_reader *reader, const struct pod *pod,
                              const char *claimed_node, struct error *err)
{
    const struct value *pinned = pod->live ? NULL : value_get(pod->spec, "nodeName");
    for (const struct value *need = members_of(value_get(pod->spec, "nodeSelector")); need;
         need = need->next) {
        separate(&reader->text);
        if (!add_word(reader, "", need->key, need, err) ||
            !add_word(reader, "=", text_or_empty(need), need, err))
            return false;
    }
    if (claimed_node) {
        separate(&reader->text);
        if (!add_word(reader, "metadata.name=", claimed_node, pod->spec, err))
            return false;
    }
    if (!pinned || !*text_or_empty(pinned))
        return true;
    separate(&reader->text);
    return add_word(reader, "metadata.name=", pinned->text, pinned, err);
}

static bool add_selector(struct pod_reader *reader, const struct pod *pod, const char *claimed_node,
                         struct error *err)
{
    const struct value *term =
        elements_of(value_at(pod->spec, "affinity.nodeAffinity." REQUIRED ".nodeSelectorTerms"));
    if (!term)
        return add_node_selector(reader, pod, claimed_node, err);
    for (; term; term = term->next) {
        const struct value *lists[] = {elements_of(value_get(term, "matchExpressions")),
                                       elements_of(value_get(term, "matchFields"))};
        if (!lists[0] && !lists[1])
            continue; /* an empty term matches no node */
        buffer_add(&reader->text, reader->text.length ? "||" : "");
        if (!add_node_selector(reader, pod, claimed_node, err))
            return false;
        for (size_t i = 0; i < COUNT_OF(lists); i++)
            for (const struct value *expression = lists[i]; expression;
                 expression = expression->next)
                if (!add_expression(reader, expression, err))
                    return false;
    }
    if (reader->text.length == 0)
        buffer_add(&reader->text, "!metadata.name");
    return true;
}

static bool add_tolerations(struct pod_reader *reader, const struct pod *pod, struct error *err)
{
    for (const struct value *item = elements_of(value_get(pod->spec, "tolerations")); item;
         item = item->next) {
        const char *key = text_or_empty(value_get(item, "key"));
        const char *effect = text_or_empty(value_get(item, "effect"));
        bool any_value = !*key || same_text(value_text(item, "operator"), "Exists");

        separate(&reader->text);
        if (!add_word(reader, "", *key ? key : "*", item, err) ||
            (!any_value &&
             !add_word(reader, "=", text_or_empty(value_get(item, "value")), item, err)) ||
            (*effect && !add_word(reader, ":", effect, item, err)))
            return false;
    }
    return true;
}

/* Names the set of pods that `selector` picks, or returns NULL unless the pod is plainly in it. */
static const char *own_group(struct pod_reader *reader, const struct pod *pod,
                             const struct value *selector)
{
    const struct value *labels = value_get(pod->metadata, "labels");
    const char *space = value_text(pod->owner ? pod->owner : pod->metadata, "namespace");
    bool own = true, any = false;

    buffer_add(&reader->text, space ? space : "default");
    for (const struct value *need = members_of(value_get(selector, "matchLabels")); need && own;
         need = need->next, any = true) {
        own = same_text(value_text(labels, need->key), need->text);
        buffer_format(&reader->text, "/%s=%s", need->key, text_or_empty(need));
    }
    for (const struct value *need = elements_of(value_get(selector, "matchExpressions"));
         need && own; need = need->next, any = true) {
        const struct value *value = elements_of(value_get(need, "values"));
        const char *key = text_or_empty(value_get(need, "key"));
        own = same_text(value_text(need, "operator"), "In") && value && !value->next &&
              same_text(value_text(labels, key), value->text);
        buffer_format(&reader->text, "/%s=%s", key, text_or_empty(value));
    }
    const char *group = take_text(reader);
    return own && any ? group : NULL;
}

/* rules/ reads all the rules between pods. "One of my kind on a node" is also a max_per_node, which
 * tables can hold and `plan` can reason about. */
static void read_pod_rules(struct pod_reader *reader, const struct pod *pod, struct ps_extra *extra)
{
    for (const struct value *term =
             elements_of(value_at(pod->spec, "affinity.podAntiAffinity." REQUIRED));
         term && !extra->group; term = term->next) {
        bool plain = same_text(value_text(term, "topologyKey"), HOSTNAME_KEY);
        for (const struct value *part = members_of(term); part; part = part->next)
            plain &= same_text(part->key, "topologyKey") || same_text(part->key, "labelSelector");
        const char *group = plain ? own_group(reader, pod, value_get(term, "labelSelector")) : NULL;
        if (group) {
            extra->group = keys_add_text(&reader->workload->groups, group);
            extra->max_per_node = 1;
        }
    }
    if (elements_of(value_get(pod->spec, "schedulingGates")))
        remarks_add(&reader->remarks, "NotModelled", pod->name,
                    "schedulingGates are ignored, so it is placed at once");
}

/* ExtendedResourceToleration: a pod that asks for an extended resource tolerates the taint of that
 * name. A pod from a cluster has been admitted already. */
static void add_resource_tolerations(struct pod_reader *reader, const struct pod *pod)
{
    static const char *const lists[] = {"containers", "initContainers"};
    for (size_t i = 0; reader->survey.adds_tolerations && !pod->live && i < COUNT_OF(lists); i++) {
        for (const struct value *container = elements_of(value_get(pod->spec, lists[i])); container;
             container = container->next) {
            for (const struct value *item = container_resources(reader, container); item;
                 item = item->next) {
                if (!strchr(item->key, '/') || strstr(item->key, "kubernetes.io/") ||
                    keys_find_text(&reader->survey.taint_keys, item->key) == KEY_NONE)
                    continue;
                separate(&reader->text);
                buffer_format(&reader->text, "%s:NoSchedule", item->key);
                remarks_add(&reader->remarks, "Assumption", pod->name,
                            "as on GKE, EKS and AKS, it tolerates the taints that are named "
                            "after its resources");
            }
        }
    }
}

bool read_placement(struct pod_reader *reader, const struct pod *pod, struct pod_needs *needs,
                    struct error *err)
{
    struct ps_constraint constraint = {0};
    struct ps_error why;

    if (needs->request.gpus) {
        constraint.vendor = needs->vendor;
        constraint.models = needs->models ? needs->models : hami_models(reader, pod, needs->vendor);
        if (needs->vendor && reader->survey.vendorless_node)
            notices_add(&reader->workload->notices, "PartialDiscovery",
                        "pods ask for the GPUs of a vendor, and none is known for those of node "
                        "%.80s, so they do not fit there; give its model or vendor",
                        reader->survey.vendorless_node);
    }
    buffer_clear(&reader->text);
    if (!add_selector(reader, pod, needs->node, err))
        return false;
    if (needs->device_rules) {
        separate(&reader->text);
        buffer_add(&reader->text, needs->device_rules);
    }
    if (needs->request.gpus)
        hami_add_devices(reader, pod, &reader->text);
    constraint.selector = take_text(reader);
    if (!add_tolerations(reader, pod, err))
        return false;
    add_resource_tolerations(reader, pod);
    constraint.tolerations = take_text(reader);
    read_pod_rules(reader, pod, &needs->extra);
    return build_constraint(reader->workload, reader->options->catalogue, &constraint,
                            &needs->request.constraint, &why) ||
           fail_at(err, (struct origin){reader->file, pod->line}, "nodeAffinity", "%s",
                   why.message);
}
