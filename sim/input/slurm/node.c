#include "input/slurm/node.h"

#include "input/build.h"
#include "input/kubernetes/nodes/discovery.h"
#include "input/slurm/gres.h"
#include "input/values/scan.h"
#include "input/values/units.h"

enum { LARGEST_GPU_MIB = 512 * 1024, MAX_LISTINGS = 5 * MAX_NODES };

#define DOWN_STATES                                                                                \
    "down|fail|failed|future|futr|inval|invalid_reg|not_responding|no_respond|unk|unknown"
#define DRAIN_STATES "drain|drained|draining|drng|failing|failg|maint|maintenance"
#define UP_STATES                                                                                  \
    "idle|alloc|allocated|mix|mixed|comp|completing|resv|reserved|plnd|planned|boot|reboot|cloud|" \
    "pow_dn|pow_up|powered_down|blocked|block"

bool is_slurm_state(const char *text)
{
    return word_among(text, strcspn(text, "*~#!%$@^-+"),
                      DOWN_STATES "|" DRAIN_STATES "|" UP_STATES);
}

/* A "*" means that the node does not respond. */
static enum node_state state_of(const char *text)
{
    enum node_state state = text && strchr(text, '*') ? NODE_DOWN : NODE_UP;
    bool down = false;
    for (size_t length = 0; text && *(text += strspn(text, "*~#!%$@^-+ ")); text += length) {
        length = strcspn(text, "*~#!%$@^-+ ");
        down |= word_among(text, length, DOWN_STATES);
        if (word_among(text, length, DRAIN_STATES))
            state = NODE_CORDONED;
    }
    return down ? NODE_DOWN : state;
}

/* "|a=true|b=true", with each label once. */
struct labels {
    struct buffer text;
    struct keys seen;
};

static void add_labels(struct labels *labels, const char *prefix, const char *list)
{
    for (size_t length = 0; list && *(list += strspn(list, ",*| ")); list += length) {
        size_t start = labels->text.length, known = labels->seen.count;
        length = strcspn(list, ",*| ");
        buffer_format(&labels->text, "|%s%.*s%s", prefix, (int)length, list,
                      memchr(list, '=', length) ? "" : "=true");
        if (word_among(list, length, "(null)|n/a") ||
            keys_add_text(&labels->seen, labels->text.text + start) < known)
            labels->text.length = start;
    }
}

/* Releases them. */
static const char *keep_labels(struct slurm_cluster *into, struct labels *labels)
{
    size_t length = labels->text.length;
    const char *text =
        length ? arena_text_n(&into->cluster->arena, labels->text.text + 1, length - 1) : NULL;
    into->label_bytes += length;
    buffer_release(&labels->text);
    keys_release(&labels->seen);
    return text;
}

/* Gres has no field for GPU memory, and may name no model; a site's features often do. */
struct hints {
    char model[GPU_TYPE_BYTES];
    int32_t memory_mib;
};

static struct hints read_features(const struct catalogue *catalogue, const struct slurm_node *node,
                                  bool needs_model)
{
    struct hints hints = {0};
    int sizes = 0;
    const char *list = node->features;
    for (size_t length = 0; list && *(list += strspn(list, ", ")); list += length) {
        char feature[GPU_TYPE_BYTES] = "";
        length = strcspn(list, ", ");
        memcpy(feature, list, length < sizeof feature ? length : 0);
        const char *size = feature + strcspn(feature, "0123456789");
        int32_t mib = 0;
        if (word_among(feature, (size_t)(size - feature),
                       "|gpu|gpu_|gpu-|vram|vram_|gpumem|gpu_mem:") &&
            strpbrk(size, "gG") && !parse_memory(size, 0, &mib)) {
            bool of_host = llabs(mib - node->memory_mib) < mib / 8 || mib > LARGEST_GPU_MIB;
            sizes += !of_host;
            hints.memory_mib = of_host ? hints.memory_mib : mib;
        } else if (needs_model && !*hints.model && *size && size > feature &&
                   catalogue_find(catalogue, feature, 0, NULL)) {
            memcpy(hints.model, feature, sizeof feature);
        }
    }
    hints.memory_mib = sizes == 1 ? hints.memory_mib : 0;
    return hints;
}

static struct ps_device_spec identify_type(struct discovery *found, const struct slurm_node *node,
                                           const char *type, bool alone)
{
    struct hints hints = read_features(found->catalogue, node, !*type);
    struct device_words words = {.model = *type ? type : hints.model};
    bool by_family = false;
    const struct catalogue_entry *entry =
        catalogue_find(found->catalogue, words.model, hints.memory_mib, &by_family);
    if (entry && by_family && hints.memory_mib &&
        abs(entry->memory_mib - hints.memory_mib) < hints.memory_mib / 10) {
        words.model = entry->model.name;
    } else if (!entry && alone && hints.memory_mib &&
               !catalogue_stated_memory(found->catalogue, words.model)) {
        words.memory_mib = hints.memory_mib;
        notices_add(&found->cluster->notices, "Assumption",
                    "the feature of %d GB was taken for the GPU memory of %.60s; a scenario's "
                    "override can change it",
                    hints.memory_mib / 1024, *type ? type : "untyped GPUs");
    }
    return build_device(found->cluster, found->catalogue, &words);
}

static bool has_profiles(const struct ps_model *model, const struct instances *instances)
{
    size_t known = 0;
    for (size_t i = 0; i < instances->count; i++)
        for (size_t j = 0; j < model->profile_count; j++)
            known += same_text(model->profiles[j].name, instances->items[i].profile);
    return known == instances->count;
}

/* "a100" with 1g.5gb instances is the 40 GB card, whichever the family's commonest is. */
static const char *mig_model(const struct catalogue *catalogue, const char *name,
                             const struct instances *instances)
{
    const struct catalogue_entry *named = catalogue_find(catalogue, name, 0, NULL);
    if (!named || has_profiles(&named->model, instances))
        return named ? named->model.name : NULL;
    for (size_t i = 0; i < catalogue->count; i++) {
        const struct ps_model *model = &catalogue->entries[i].model;
        if (same_text(model->family, named->model.family) && has_profiles(model, instances))
            return model->name;
    }
    return named->model.name;
}

static void add_instances(struct discovery *found, const struct slurm_node *node,
                          const struct slurm_resources *gres)
{
    struct instances instances = {0};
    const char *name = "";
    for (size_t i = 0; i < gres->type_count; i++) {
        const struct gpu_type *type = &gres->types[i];
        if (*type->profile)
            instances.items[instances.count++] =
                (struct instance_count){type->profile, type->count};
        if (*type->model && (*type->profile || !*name))
            name = type->model;
    }
    if (!instances.count)
        return;
    struct hints hints = read_features(found->catalogue, node, true);
    const char *model = mig_model(found->catalogue, name, &instances);
    struct device_words words = {
        .model = model ? model : mig_model(found->catalogue, hints.model, &instances)};
    add_mig_cards(found, build_device(found->cluster, found->catalogue, &words), &instances,
                  ABSENT);
}

/* Slurm hands out whole GPUs, unless the node divides them into shards or for MPS. */
static void find_devices(struct discovery *found, const struct slurm_node *node,
                         const struct slurm_resources *gres)
{
    for (size_t i = 0; i < gres->type_count; i++) {
        const struct gpu_type *type = &gres->types[i];
        if (*type->profile)
            continue;
        struct ps_device_spec device =
            identify_type(found, node, type->model, gres->type_count == 1);
        device.count = (int32_t)type->count;
        if (!device.model || !device.model->unified)
            device.sharing = gres->shards || gres->mps ? "fractional" : "exclusive";
        found->groups[found->group_count++] = device;
    }
    add_instances(found, node, gres);
}

static const char *with_partitions(struct slurm_cluster *into, const char *had,
                                   const char *partitions)
{
    struct labels labels = {0};
    add_labels(&labels, "", had);
    add_labels(&labels, "partition/", partitions);
    return keep_labels(into, &labels);
}

static const char *labels_of(struct slurm_cluster *into, const struct slurm_node *node,
                             const struct slurm_resources *gres)
{
    struct labels labels = {0};
    add_labels(&labels, "", node->features);
    if (gres->shards && gres->gpus)
        buffer_format(&labels.text, "|" SHARDS_LABEL "=%" PRId64, gres->shards / gres->gpus);
    add_labels(&labels, "partition/", node->partitions);
    return keep_labels(into, &labels);
}

static bool add_node(struct slurm_cluster *into, const char *name, const struct slurm_node *node,
                     struct error *err)
{
    struct cluster *cluster = into->cluster;
    struct slurm_resources gres;
    const char *text = node->gres ? node->gres : "";
    if (!value_ok(parse_gres(text, true, &gres), node->origin, "Gres", text, err))
        return false;
    if (gres.gpus > PS_MAX_NODE_DEVICES || node->cpu_milli >= INT32_MAX ||
        node->memory_mib >= INT32_MAX)
        return fail_at(err, node->origin, NULL,
                       "%.60s has more GPUs, CPUs or memory than a node may; check the export",
                       name);

    struct discovery found = {.catalogue = into->catalogue, .cluster = cluster};
    find_devices(&found, node, &gres);
    if (found.doubts.length)
        notices_add(&cluster->notices, "PartialDiscovery",
                    "%.100s: %s; a scenario's override can change it", text, found.doubts.text);
    buffer_release(&found.doubts);
    struct ps_node_spec spec = {
        .name = name,
        .cpu_milli = node->cpu_milli > 0 ? (int32_t)node->cpu_milli : PS_UNLIMITED,
        .memory_mib = node->memory_mib > 0 ? (int32_t)node->memory_mib : PS_UNLIMITED,
        .devices = found.groups,
        .device_spec_count = found.group_count,
        .labels = labels_of(into, node, &gres)};
    return build_node(cluster, &spec, &(struct node_facts){.state = state_of(node->state)},
                      node->origin, err);
}

bool slurm_add_nodes(struct slurm_cluster *into, const struct keys *names,
                     const struct slurm_node *node, struct error *err)
{
    struct cluster *cluster = into->cluster;
    size_t count_before = cluster->count;
    const char *had = "", *joined = NULL; /* nodes that shared their labels go on sharing them */
    bool ok = true;

    into->listed += names->count;
    for (size_t i = 0; ok && i < names->count; i++) {
        uint32_t known = keys_find_text(&cluster->names, names->items[i]);
        if (into->listed > MAX_LISTINGS || into->label_bytes > MAX_NODE_TEXT_BYTES)
            return fail_at(err, node->origin, NULL,
                           "nodes are listed under too many partitions; export fewer of them");
        if (known == KEY_NONE) {
            ok = cluster->count > count_before
                     ? build_twin(cluster, names->items[i], node->origin, err)
                     : add_node(into, names->items[i], node, err);
            continue;
        }
        if (cluster->nodes[known].labels != had) {
            had = cluster->nodes[known].labels;
            joined = with_partitions(into, had, node->partitions);
        }
        cluster->nodes[known].labels = joined;
    }
    return ok;
}
