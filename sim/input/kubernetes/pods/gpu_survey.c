#include "input/kubernetes/pods/gpu_survey.h"

#include "input/kubernetes/object.h"

const char *label_in(const char *labels, const char *key, struct arena *arena)
{
    const char *value = label_value(labels, key);
    return value ? arena_text_n(arena, value, strcspn(value, "|")) : NULL;
}

const char *device_offered_as(const struct ps_node_spec *node, const struct ps_device_spec *device,
                              struct arena *arena)
{
    const char *labels = node->labels ? strstr(node->labels, PS_KEY_RESOURCE) : NULL;
    if (!labels)
        return NULL;
    char *key = arena_format(arena, PS_KEY_RESOURCE ".%s", ps_device_sharing(device).text);
    const char *names = label_in(labels, key, arena);
    key[strcspn(key, ":")] = '\0';
    names = names ? names : label_in(labels, key, arena);
    return names || device_uses(device, USES_MIG) ? names
                                                  : label_in(labels, PS_KEY_RESOURCE, arena);
}

static void add_offer(struct gpu_survey *survey, struct gpu_offer offer, struct arena *scratch)
{
    const char *key =
        arena_format(scratch, "%d %d %s %s", offer.mig, offer.sliced, offer.vendor, offer.names);
    if (keys_add_text(&survey->offer_keys, key) < survey->offer_count)
        return;
    offer.names = arena_text(&survey->arena, offer.names);
    APPEND(survey->offers, survey->offer_count, survey->offer_capacity, offer);

    char *rest = NULL;
    for (char *name = strtok_r(arena_text(scratch, offer.names), NAME_SEPARATOR, &rest); name;
         name = strtok_r(NULL, NAME_SEPARATOR, &rest))
        if (resource_meaning(name).role == ROLE_NAMED && strchr(name, '/') &&
            keys_add_text(&survey->renamed, name) == survey->renamed_count)
            APPEND(survey->renamed_vendors, survey->renamed_count, survey->renamed_capacity,
                   offer.vendor);
}

static void survey_taints(struct gpu_survey *survey, const struct ps_node_spec *node)
{
    static const char *const managed[] = {"cloud.google.com/gke-", "eks.amazonaws.com/",
                                          "alpha.eksctl.io/", "kubernetes.azure.com/"};
    for (size_t i = 0; node->labels && i < COUNT_OF(managed); i++)
        survey->adds_tolerations |= strstr(node->labels, managed[i]) != NULL;
    for (const char *at = node->taints; at; at = strchr(at, '|')) {
        at += *at == '|';
        keys_add(&survey->taint_keys, at, strcspn(at, "=:|"));
    }
}

void gpu_survey_init(struct gpu_survey *survey, const struct cluster *cluster)
{
    *survey = (struct gpu_survey){0};
    for (size_t n = 0; cluster && n < cluster->count; n++) {
        const struct ps_node_spec *node = &cluster->nodes[n];
        SCOPED(arena) scratch = {0};
        survey_taints(survey, node);
        for (size_t i = 0; i < node->resource_count; i++)
            keys_add_text(&survey->named, node->resources[i].name);
        survey->gpushare_in_mib |= node->labels && strstr(node->labels, GPUSHARE_IN_MIB);
        for (size_t i = 0; i < node->device_spec_count; i++) {
            const struct ps_device_spec *device = &node->devices[i];
            struct gpu_offer offer = {device_offered_as(node, device, &scratch), device->vendor,
                                      device_uses(device, USES_MIG),
                                      device_uses(device, 1 << PS_SLICED)};
            if (!device->vendor && !survey->vendorless_node)
                survey->vendorless_node = node->name;
            survey->has_suffixed_mig |=
                sharing_is(device->sharing, USES_MIG) &&
                (strstr(device->sharing, "me") || strstr(device->sharing, "gfx"));
            if (offer.names && offer.vendor)
                add_offer(survey, offer, &scratch);
        }
    }
}

void gpu_survey_release(struct gpu_survey *survey)
{
    keys_release(&survey->taint_keys);
    keys_release(&survey->named);
    keys_release(&survey->offer_keys);
    keys_release(&survey->renamed);
    keys_release(&survey->selectors);
    FREE_ALL(survey->offers, (void *)survey->renamed_vendors, survey->units);
    arena_release(&survey->arena);
}

/* HAMi's names for a slice's size can be changed, and no node advertises them. They are known by
 * their endings, in the domain under which sliced cards are offered. */
static void guess_size(const struct gpu_survey *survey, const char *name,
                       struct resource_meaning *meaning)
{
    enum resource_role role =
        ends_with(name, "core") || ends_with(name, "cores")   ? ROLE_COMPUTE
        : ends_with(name, "mem") || ends_with(name, "memory") ? ROLE_MEMORY
        : ends_with(name, "mem-percentage") || ends_with(name, "memory-percentage")
            ? ROLE_MEMORY_PERCENT
            : ROLE_NAMED;
    if (role == ROLE_NAMED || keys_find_text(&survey->named, name) != KEY_NONE)
        return;
    for (size_t i = 0; i < survey->offer_count; i++) {
        const struct gpu_offer *offer = &survey->offers[i];
        if (offer->sliced && strncmp(offer->names, name, strcspn(name, "/") + 1) == 0)
            *meaning = (struct resource_meaning){role, offer->vendor,
                                                 usual_scale(offer->vendor, role), ""};
    }
}

struct resource_meaning meaning_in_cluster(const struct gpu_survey *survey, const char *name)
{
    struct resource_meaning meaning = resource_meaning(name);
    for (size_t i = 0; i < survey->renamed_count && meaning.role == ROLE_NAMED; i++)
        meaning_under(survey->renamed.items[i], survey->renamed_vendors[i], name, &meaning);
    if (meaning.role == ROLE_NAMED)
        guess_size(survey, name, &meaning);
    if (meaning.role == ROLE_NODE_MEMORY && survey->gpushare_in_mib)
        meaning.scale = 1;
    return meaning;
}
