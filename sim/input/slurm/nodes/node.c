#include "input/slurm/nodes/node.h"

#include "input/build.h"
#include "input/slurm/nodes/devices.h"
#include "input/values/scan.h"
#include "input/values/units.h"
#include "model/slurm/config.h"

enum { MAX_LISTINGS = 5 * MAX_NODES };

#define DOWN_STATES                                                                                \
    "down|fail|failed|future|futr|inval|invalid_reg|not_responding|no_respond|unk|unknown"
#define DRAIN_STATES "drain|drained|draining|drng|failing|failg|maint|maintenance"
#define UP_STATES                                                                                  \
    "idle|alloc|allocated|mix|mixed|comp|completing|resv|reserved|plnd|planned|boot|reboot|cloud|" \
    "pow_dn|pow_up|powered_down|powering_down|powering_up|power_down|power_up|blocked|block|"      \
    "reboot_requested|reboot_issued|perfctrs|npc"

bool is_slurm_state(const char *text)
{
    return word_among(text, strcspn(text, "*~#!%$@^-+"),
                      DOWN_STATES "|" DRAIN_STATES "|" UP_STATES);
}

/* A "*" means that the node does not respond. */
enum node_state slurm_state_of(const char *text)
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

static const char *with_partitions(struct slurm_cluster *into, const char *had,
                                   const char *partitions)
{
    struct labels labels = {0};
    add_labels(&labels, "", had);
    add_labels(&labels, SLURM_PARTITION_LABEL, partitions);
    return keep_labels(into, &labels);
}

static void add_share_labels(struct buffer *labels, const struct slurm_resources *gres)
{
    const char *label = gres->shards ? SHARDS_LABEL : MPS_LABEL;
    bool first = true;
    for (size_t i = 0; i < gres->type_count; i++) {
        int64_t units = shared_units(gres, &gres->types[i]);
        if (units && first)
            buffer_format(labels, "|%s=%" PRId64, label, units);
        if (units && gres->type_count > 1 && gres->shared_type_count && !*gres->types[i].profile)
            buffer_format(labels, "|%s/%s=%" PRId64, label, gres->types[i].model, units);
        first &= !units;
    }
}

static const char *labels_of(struct slurm_cluster *into, const struct slurm_node *node,
                             const struct slurm_resources *gres)
{
    struct labels labels = {0};
    add_labels(&labels, "", node->features);
    add_share_labels(&labels.text, gres);
    int64_t weight = 1;
    if (node->weight && !parse_count(node->weight, UINT32_MAX, &weight) && weight != 1)
        buffer_format(&labels.text, "|" SLURM_WEIGHT_LABEL "=%" PRId64, weight);
    add_labels(&labels, SLURM_PARTITION_LABEL, node->partitions);
    return keep_labels(into, &labels);
}

static bool add_node(struct slurm_cluster *into, const char *name, const struct slurm_node *node,
                     const struct slurm_resources *gres, struct error *err)
{
    struct cluster *cluster = into->cluster;
    if (gres->gpus > PS_MAX_NODE_DEVICES || node->cpu_milli >= INT32_MAX ||
        node->memory_mib >= INT32_MAX)
        return fail_at(
            err, node->origin, NULL,
            "%.60s is over a node's limit of %d GPUs, 2,147,483 cores or 2 PiB; check the export",
            name, PS_MAX_NODE_DEVICES);

    struct discovery found = {.catalogue = into->catalogue, .cluster = cluster};
    find_slurm_devices(&found, node, gres);
    if (found.doubts.length)
        notices_add(&cluster->notices, "PartialDiscovery",
                    "%.100s: %s; a scenario's override can change it", node->gres,
                    found.doubts.text);
    buffer_release(&found.doubts);
    if (*gres->others)
        notices_add(&cluster->notices, "IgnoredResource",
                    "the nodes' Gres %s was left out, as only gpu, shard and mps are simulated",
                    gres->others);
    if (node->state && *node->state && !is_slurm_state(node->state))
        notices_add(&cluster->notices, "PartialDiscovery",
                    "\"%.40s\" is not a known state of a node; check that such nodes take jobs",
                    node->state);
    struct ps_node_spec spec = {
        .name = name,
        .cpu_milli = node->cpu_milli > 0 ? (int32_t)node->cpu_milli : PS_UNLIMITED,
        .memory_mib = node->memory_mib > 0 ? (int32_t)node->memory_mib : PS_UNLIMITED,
        .devices = found.groups,
        .device_spec_count = found.group_count,
        .labels = labels_of(into, node, gres)};
    return build_node(cluster, &spec, &(struct node_facts){.state = slurm_state_of(node->state)},
                      node->origin, err);
}

bool slurm_count_listings(struct slurm_cluster *into, size_t count, struct origin origin,
                          struct error *err)
{
    into->listed += count;
    return (into->listed <= MAX_LISTINGS && into->label_bytes <= MAX_NODE_TEXT_BYTES) ||
           fail_at(err, origin, NULL,
                   "partitions list nodes more than the limit of %d times, or with over %d MiB of "
                   "names; export fewer of them",
                   MAX_LISTINGS, MAX_NODE_TEXT_BYTES >> 20);
}

/* Nodes that shared their labels go on sharing them. */
struct joined_labels {
    const char *had, *joined;
};

/* Says whether the node was not in one of them yet. */
static bool join(struct slurm_cluster *into, uint32_t index, const char *partitions,
                 struct joined_labels *last)
{
    struct ps_node_spec *node = &into->cluster->nodes[index];
    if (node->labels != last->had)
        *last =
            (struct joined_labels){node->labels, with_partitions(into, node->labels, partitions)};
    node->labels = last->joined;
    return !same_text(last->had, last->joined);
}

bool slurm_join_partition(struct slurm_cluster *into, const struct keys *names,
                          const char *partition, struct origin origin, struct error *err)
{
    struct joined_labels last = {.had = ""};
    for (size_t i = 0; i < names->count; i++) {
        if (!slurm_count_listings(into, 1, origin, err))
            return false;
        join(into, keys_find_text(&into->cluster->names, names->items[i]), partition, &last);
    }
    return true;
}

static bool read_gres(const struct slurm_node *node, struct slurm_resources *gres,
                      struct notices *notices, struct error *err)
{
    const char *text = node->gres ? node->gres : "";
    const char *problem = parse_gres(text, true, gres);
    if (problem && node->configured && !(problem = parse_gres(text, false, gres)))
        notices_add(notices, "PartialDiscovery",
                    "%s:%u: an entry of Gres=%.100s ends in no count, so it counts as 1; add one",
                    base_name(node->origin.file), node->origin.line, text);
    return value_ok(problem, node->origin, "Gres", text, err);
}

bool slurm_add_nodes(struct slurm_cluster *into, const struct keys *names,
                     const struct slurm_node *node, struct error *err)
{
    struct cluster *cluster = into->cluster;
    struct slurm_resources gres;
    const char *repeated = NULL;
    size_t count_before = cluster->count;
    struct joined_labels last = {.had = ""};
    bool ok = read_gres(node, &gres, &cluster->notices, err);

    for (size_t i = 0; ok && i < names->count; i++) {
        uint32_t known = keys_find_text(&cluster->names, names->items[i]);
        size_t count = cluster->count;
        if (!slurm_count_listings(into, 1, node->origin, err))
            return false;
        if (known == KEY_NONE) {
            APPEND(into->listed_gpus, count, into->capacity, gres.gpus);
            ok = cluster->count > count_before
                     ? build_twin(cluster, names->items[i], node->origin, err)
                     : add_node(into, names->items[i], node, &gres, err);
        } else if ((!join(into, known, node->partitions, &last) &&
                    (node->partitions || node->listed_once)) ||
                   into->listed_gpus[known] != gres.gpus) {
            repeated = repeated ? repeated : names->items[i];
        }
    }
    if (repeated)
        notices_add(&cluster->notices, "RepeatedNode",
                    "%s:%u: %.60s is listed again, and only its first listing counts; if they are "
                    "different nodes, give each its own whole name",
                    base_name(node->origin.file), node->origin.line, repeated);
    return ok;
}

void slurm_cluster_release(struct slurm_cluster *into)
{
    free(into->listed_gpus);
}
