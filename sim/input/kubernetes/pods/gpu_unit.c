/* A pod asks for "1" whether its node advertises cards, time slices, MIG instances or partitions.
 * Only the nodes can tell which, and only if they come from Kubernetes too. */
#include "input/kubernetes/pods/pod.h"

static void combine_node(struct gpu_unit *unit, const struct ps_node_spec *node, const char *name,
                         const char *vendor)
{
    SCOPED(arena) scratch = {0};
    for (size_t i = 0; i < node->device_spec_count; i++) {
        const struct ps_device_spec *device = &node->devices[i];
        const char *names = device_offered_as(node, device, &scratch);
        /* A bare map of labels advertises nothing. */
        bool mixed = device_uses(device, USES_MIG) && node->labels &&
                     strstr(node->labels, "nvidia.com/mig.strategy=mixed");
        if (names ? is_among_names(name, names) : same_text(device->vendor, vendor) && !mixed) {
            bool divided = device_uses(device, USES_SLOTS | USES_PARTITION | 1 << PS_MIG_FIXED);
            unit->divided |= divided;
            unit->whole |= !divided;
            unit->mps |= device_uses(device, 1 << PS_MPS);
        }
    }
}

static bool is_selected(const struct ps_node_spec *node, const struct value *selector)
{
    SCOPED(arena) scratch = {0};
    while (selector &&
           same_text(label_in(node->labels, selector->key, &scratch), text_or_empty(selector)))
        selector = selector->next;
    return !selector;
}

/* The node that the pod is on or is tied to; or KEY_NONE. A workload's pods are placed anew. */
static uint32_t own_node(const struct pod_reader *reader, const struct pod *pod)
{
    const char *name =
        pod->live && !reader->options->running ? NULL : value_text(pod->spec, "nodeName");
    name = name ? name : value_text(value_get(pod->spec, "nodeSelector"), "kubernetes.io/hostname");
    return name ? keys_find_text(&reader->options->cluster->names, name) : KEY_NONE;
}

static struct gpu_unit unit_of_selected(struct pod_reader *reader, const struct pod *pod,
                                        const char *name, const char *vendor)
{
    const struct cluster *cluster = reader->options->cluster;
    const struct value *selector = members_of(value_get(pod->spec, "nodeSelector"));
    struct gpu_survey *survey = &reader->survey;
    struct gpu_unit unit = {0};

    buffer_clear(&reader->text);
    buffer_add(&reader->text, name);
    for (const struct value *need = selector; need; need = need->next)
        buffer_format(&reader->text, "|%s=%s", need->key, text_or_empty(need));
    uint32_t known = keys_add_text(&survey->selectors, buffer_text(&reader->text));
    if (known < survey->unit_count)
        return survey->units[known];
    for (size_t n = 0; n < cluster->count; n++)
        if (cluster->nodes[n].device_spec_count && is_selected(&cluster->nodes[n], selector))
            combine_node(&unit, &cluster->nodes[n], name, vendor);
    APPEND(survey->units, survey->unit_count, survey->unit_capacity, unit);
    return unit;
}

struct gpu_unit pod_gpu_unit(struct pod_reader *reader, const struct pod *pod, const char *name)
{
    const struct cluster *cluster = reader->options->cluster;
    const struct gpu_survey *survey = &reader->survey;
    const char *vendor = meaning_in_cluster(survey, name).vendor;
    struct gpu_unit unit = {0};

    /* A table that `inspect` wrote from a dump still names its resources. */
    if (!cluster || (!same_text(cluster->source.format, "kubernetes") && !survey->offer_count))
        return unit;
    uint32_t node = own_node(reader, pod);
    if (node == KEY_NONE)
        return unit_of_selected(reader, pod, name, vendor);
    combine_node(&unit, &cluster->nodes[node], name, vendor);
    if (reader->options->running && !unit.divided &&
        !value_get(value_get(pod->spec, "nodeSelector"), "kubernetes.io/hostname"))
        unit.divided_elsewhere = unit_of_selected(reader, pod, name, vendor).divided;
    return unit;
}

static bool shares_a_name(const char *names, const char *others, struct arena *scratch)
{
    char *rest = NULL;
    for (char *name = strtok_r(arena_text(scratch, names), NAME_SEPARATOR, &rest); name;
         name = strtok_r(NULL, NAME_SEPARATOR, &rest))
        if (is_among_names(name, others))
            return true;
    return false;
}

/* It lists what is barred, so that nodes from a table, which name no resource, stay open. */
const char *name_requirement(struct pod_reader *reader, const struct pod *pod,
                             const struct gpu_parts *parts)
{
    const struct gpu_survey *survey = &reader->survey;
    SCOPED(buffer) barred = {0};
    SCOPED(keys) listed = {0};
    bool only_mig = true, offered = false;
    bool several = parts->names && strstr(parts->names, NAME_SEPARATOR);
    for (size_t i = 0; i < parts->count; i++) {
        only_mig &= parts->items[i].ask == PS_ASK_PROFILE;
        if (several && parts->items[i].flags & PS_UNITS)
            remarks_add(&reader->remarks, "NotModelled", pod->name,
                        "it asks for GPUs under several names, and a unit may be of any of them");
    }
    for (size_t i = 0; parts->names && i < survey->offer_count; i++) {
        const struct gpu_offer *offer = &survey->offers[i];
        size_t before = listed.count;
        if ((parts->vendor && !same_text(offer->vendor, parts->vendor)) ||
            (only_mig && !offer->mig) || keys_add_text(&listed, offer->names) < before)
            continue;
        if (shares_a_name(parts->names, offer->names, &reader->scratch))
            offered = true;
        else
            buffer_format(&barred, "%s%s", barred.length ? "," : "", offer->names);
    }
    if (!barred.length)
        return NULL;
    if (!offered)
        remarks_add(&reader->remarks, "ResourceNotOffered", pod->name,
                    arena_format(&reader->scratch,
                                 "it asks for %.200s, but the nodes offer those GPUs as %.200s",
                                 parts->names, barred.text));
    return arena_format(&reader->scratch, PS_KEY_RESOURCE "!=%s", barred.text);
}

const char *join_requirements(struct arena *arena, const char *first, const char *second)
{
    return first && second ? arena_format(arena, "%s|%s", first, second) : first ? first : second;
}
