#include "input/kubernetes/pods/pod.h"

#include "input/values/scan.h"

#include <ctype.h>

#define NO_MODEL "no-such-type"

/* Each pair is what to use, and what not to. */
static const char *const type_keys[2][5] = {{"nvidia.com/use-gputype", "amd.com/use-gputype",
                                             "cambricon.com/use-mlutype", "hygon.com/use-dcutype"},
                                            {"nvidia.com/nouse-gputype", "amd.com/nouse-gputype",
                                             "cambricon.com/nouse-mlutype",
                                             "hygon.com/nouse-dcutype"}};
static const char *const id_keys[2][7] = {
    {"nvidia.com/use-gpuuuid", "amd.com/use-gpu-uuid", "cambricon.com/use-gpuuuid",
     "hygon.com/use-gpuuuid", "metax-tech.com/use-gpuuuid", "mthreads.ai/use-gpuuuid"},
    {"nvidia.com/nouse-gpuuuid", "amd.com/nouse-gpu-uuid", "cambricon.com/nouse-gpuuuid",
     "hygon.com/nouse-gpuuuid", "metax-tech.com/nouse-gpuuuid", "mthreads.ai/nouse-gpuuuid"}};

void hami_choices_release(struct hami_choices *choices)
{
    keys_release(&choices->types);
    keys_release(&choices->ids);
    arena_release(&choices->arena);
    FREE_ALL(choices->models, choices->places);
}

bool hami_caps_at_100(const char *resource)
{
    return !strstr(resource, ".sliced.") && !starts_with(resource, "volcano.sh/") &&
           !starts_with(resource, "amd.com/") && !starts_with(resource, "mthreads.com/");
}

/* NULL if it is blank. A vendor's devices heed only its own keys. */
static const char *annotation(const struct pod *pod, const char *const *keys, const char *vendor)
{
    for (; *keys; keys++) {
        const char *text = text_or_empty(pod_annotation(pod, (const char *const[]){*keys, NULL}));
        if (text[strspn(text, " ")] && (!vendor || starts_with(*keys, vendor)))
            return text;
    }
    return NULL;
}

/* Steps through "a, b". NULL at the end. */
static const char *next_word(struct pod_reader *reader, const char **list)
{
    const char *word = *list ? *list + strspn(*list, ", ") : "";
    size_t length = strcspn(word, ",");
    *list = word + length;
    while (length && word[length - 1] == ' ')
        length--;
    return length ? arena_text_n(&reader->scratch, word, length) : NULL;
}

/* ---- Policies ---------------------------------------------------------------------------- */

/* A policy that is stated replaces the scheduler's own, even if it names no order. */
static uint8_t device_policy(struct pod_reader *reader, const struct pod *pod, const char *list)
{
    uint8_t flags = 0;
    for (const char *word; (word = next_word(reader, &list));) {
        if (same_text(word, "mutex"))
            flags = PS_IDLE_DEVICE;
        else if (!text_among(word, "binpack|spread"))
            remarks_add(&reader->remarks, "NotModelled", pod->name,
                        "of HAMi's GPU policies, all but binpack, spread and mutex are ignored");
        else if (!flags)
            flags = same_text(word, "binpack") ? PS_HINT_DEVICE_PACK : PS_HINT_DEVICE_SPREAD;
    }
    return flags ? flags : PS_HINT_DEVICE_SPREAD;
}

uint8_t hami_policies(struct pod_reader *reader, const struct pod *pod)
{
    static const char *const node_keys[] = {"hami.io/node-scheduler-policy", NULL};
    static const char *const device_keys[] = {"hami.io/gpu-scheduler-policy", NULL};
    static const char *const others[] = {"nvidia.com/numa-bind", "nvidia.com/vgpu-mode", NULL};
    const char *node = annotation(pod, node_keys, NULL);
    const char *device = annotation(pod, device_keys, NULL);
    uint8_t flags = device ? device_policy(reader, pod, device) : 0;

    if (annotation(pod, others, NULL))
        remarks_add(&reader->remarks, "NotModelled", pod->name,
                    "HAMi's numa-bind and vgpu-mode are ignored");
    if (node)
        flags |= same_text(node, "spread") ? PS_HINT_NODE_SPREAD : PS_HINT_NODE_PACK;
    return flags;
}

/* ---- Types ------------------------------------------------------------------------------- */

/* Labels and the catalogue have hyphens where a driver has spaces. */
static const char *folded(struct pod_reader *reader, const char *text)
{
    char *copy = arena_text(&reader->scratch, text);
    for (char *at = copy; *at; at++)
        *at = (char)(*at == ' ' || *at == '_' ? '-' : toupper((unsigned char)*at));
    return copy;
}

static bool has_any(struct pod_reader *reader, const char *type, const char *list)
{
    type = folded(reader, type);
    for (const char *word; (word = next_word(reader, &list));)
        if (strstr(type, folded(reader, word)))
            return true;
    return false;
}

struct type_search {
    struct pod_reader *reader;
    const char *vendor, *wanted, *unwanted;
    struct keys seen, allowed; /* names of models */
    bool refused;
};

/* With no `product` from a node, any of the model's names may be its type. */
static void judge(struct type_search *search, const struct ps_model *model, const char *vendor,
                  const char *product)
{
    struct pod_reader *reader = search->reader;
    if (search->vendor && !same_text(vendor, search->vendor))
        return;
    keys_add_text(&search->seen, model->name);
    const char *type = arena_format(&reader->scratch, "%s-%s|%s", vendor ? vendor : "",
                                    product ? product : model->name,
                                    !product && model->aliases ? model->aliases : "");
    if ((!search->wanted || has_any(reader, type, search->wanted)) &&
        !has_any(reader, type, search->unwanted))
        keys_add_text(&search->allowed, model->name);
    else
        search->refused = true;
}

static void judge_cluster(struct type_search *search, const struct cluster *cluster)
{
    for (size_t n = 0; n < cluster->count; n++) {
        const struct ps_device_spec *first = cluster->nodes[n].devices;
        size_t count = cluster->nodes[n].device_spec_count;
        const char *product = cluster->facts[n].product;
        for (size_t i = 0; i < count; i++)
            product = first[i].model == first->model ? product : NULL;
        for (size_t i = 0; i < count; i++)
            if (first[i].model)
                judge(search, first[i].model, first[i].vendor, product);
    }
}

/* The catalogue is searched too, since a plan may add its models to the cluster. */
static const char *models_of_types(struct type_search *search)
{
    const struct read_options *options = search->reader->options;
    SCOPED(buffer) models = {0};
    if (options->cluster)
        judge_cluster(search, options->cluster);
    for (size_t i = 0; options->catalogue && i < options->catalogue->count; i++) {
        const struct catalogue_entry *entry = &options->catalogue->entries[i];
        if (keys_find_text(&search->seen, entry->model.name) == KEY_NONE)
            judge(search, &entry->model, entry->vendor, NULL);
    }
    for (size_t i = 0; i < search->allowed.count; i++)
        buffer_format(&models, "%s%s", i ? "|" : "", search->allowed.items[i]);
    keys_release(&search->seen);
    keys_release(&search->allowed);
    if (!models.length)
        return NO_MODEL;
    return search->refused ? arena_text(&search->reader->hami.arena, models.text) : NULL;
}

const char *hami_models(struct pod_reader *reader, const struct pod *pod, const char *vendor)
{
    struct hami_choices *choices = &reader->hami;
    struct type_search search = {.reader = reader,
                                 .vendor = vendor,
                                 .wanted = annotation(pod, type_keys[0], vendor),
                                 .unwanted = annotation(pod, type_keys[1], vendor)};
    if (!search.wanted && !search.unwanted)
        return NULL;
    uint32_t known = keys_add_text(
        &choices->types,
        arena_format(&reader->scratch, "%s\n%s\n%s", vendor ? vendor : "",
                     search.wanted ? search.wanted : "", search.unwanted ? search.unwanted : ""));
    if (known == choices->model_count)
        APPEND(choices->models, choices->model_count, choices->model_capacity,
               models_of_types(&search));
    if (same_text(choices->models[known], NO_MODEL))
        remarks_add(&reader->remarks, "Assumption", pod->name,
                    "its HAMi annotations on the type of GPU leave no card of the cluster or the "
                    "catalogue, so it fits nowhere");
    return choices->models[known];
}

/* ---- UUIDs ------------------------------------------------------------------------------- */

static void list_ids(struct hami_choices *choices, const struct cluster *cluster)
{
    choices->ids_listed = true;
    for (size_t n = 0; cluster && n < cluster->count; n++) {
        const char *ids = cluster->facts[n].device_ids;
        for (unsigned position = 0; ids && *ids; position++) {
            size_t length = strcspn(ids, "|");
            if (keys_add_text(&choices->ids, arena_text_n(&choices->arena, ids, length)) ==
                choices->place_count)
                APPEND(choices->places, choices->place_count, choices->place_capacity,
                       arena_format(&choices->arena, "%s/%u", cluster->nodes[n].name, position));
            ids += length + (ids[length] == '|');
        }
    }
}

void hami_add_devices(struct pod_reader *reader, const struct pod *pod, struct buffer *selector)
{
    struct hami_choices *choices = &reader->hami;
    for (int unwanted = 0; unwanted < 2; unwanted++) {
        const char *list = annotation(pod, id_keys[unwanted], NULL);
        if (!list)
            continue;
        if (!choices->ids_listed)
            list_ids(choices, reader->options->cluster);
        if (!choices->place_count) {
            remarks_add(&reader->remarks, "NotModelled", pod->name,
                        "HAMi's choices by UUID are ignored, as no node registers its cards' ids");
            continue;
        }
        /* No card has the position -1, which keeps the list from being empty. */
        buffer_format(selector, "%s" PS_KEY_DEVICE "%s=none/-1", selector->length ? "|" : "",
                      unwanted ? "!" : "");
        for (const char *id; (id = next_word(reader, &list));) {
            uint32_t card = keys_find_text(&choices->ids, id);
            if (card != KEY_NONE)
                buffer_format(selector, ",%s", choices->places[card]);
        }
    }
}
