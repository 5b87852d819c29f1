/* The resource names under which a node offers each of its devices. */
#include "input/kubernetes/nodes/discovery.h"

enum { OF_CARDS, OF_INSTANCES, OF_SLOTS, OF_PARTITIONS, SET_COUNT = OF_PARTITIONS + 9 };

static bool has_device(const struct discovery *node, unsigned strategies)
{
    for (size_t i = 0; i < node->group_count; i++)
        if (device_uses(&node->groups[i], strategies))
            return true;
    return false;
}

struct resource_meaning meaning_on_node(const struct discovery *node, const char *name)
{
    if (same_text(name, node->renamed))
        return (struct resource_meaning){ROLE_DEVICES, node->renamed_vendor, 1, ""};
    return resource_meaning(name);
}

/* NULL unless there is just one. */
static const char *only_unknown(const struct discovery *node, const char *prefix, int64_t amount,
                                bool any_name)
{
    const char *found = NULL;
    for (const struct value *item = members_of(node->allocatable); item; item = item->next) {
        bool likely = any_name ? strchr(item->key, '/') && !strstr(item->key, "rdma")
                               : seems_an_accelerator(item->key);
        if (!starts_with(item->key, prefix) || resource_meaning(item->key).role != ROLE_NAMED ||
            !likely || amount_of(item) == 0 || (amount != ABSENT && amount_of(item) != amount))
            continue;
        if (found)
            return NULL;
        found = item->key;
    }
    return found;
}

bool find_renamed(struct discovery *node, const char *vendor, const char *prefix, int64_t amount)
{
    if (node->renamed || advertised_as(node, vendor, ROLE_DEVICES) ||
        advertised_as(node, vendor, ROLE_SHARES))
        return false;
    const char *found = only_unknown(node, prefix, amount, false);
    if (!found && amount != ABSENT) {
        found = only_unknown(node, prefix, amount, true);
        if (found)
            doubt(node, "%.80s is taken to count the registered slots, as it has their number",
                  found);
    }
    node->renamed = found;
    node->renamed_vendor = vendor;
    return found != NULL;
}

/* Which of the node's devices the resource counts; ABSENT for none. */
static int set_of(const struct discovery *node, struct resource_meaning meaning)
{
    switch (meaning.role) {
    case ROLE_INSTANCES:
        return OF_INSTANCES;
    case ROLE_SHARES:
        return has_device(node, USES_SLOTS) && has_device(node, USES_UNCONFIGURED) ? OF_SLOTS
                                                                                   : OF_CARDS;
    case ROLE_PARTITIONS:
        return partitions_of_mode(meaning.detail) > 1
                   ? OF_PARTITIONS + partitions_of_mode(meaning.detail)
                   : OF_CARDS;
    case ROLE_DEVICES:
    case ROLE_SLICES:
    case ROLE_DEVICE_MEMORY:
    case ROLE_NODE_MEMORY:
        return OF_CARDS;
    default:
        return ABSENT;
    }
}

static void add_label(struct buffer *labels, const char *ending, const struct buffer *names)
{
    SCOPED(buffer) label = {0};
    buffer_format(&label, "|" PS_KEY_RESOURCE "%s%s=", *ending ? "." : "", ending);
    if (names->length && !strstr(buffer_text(labels), label.text))
        buffer_format(labels, "%s%s", label.text, names->text);
}

static void add_labels(const struct discovery *node, const struct buffer *sets,
                       struct buffer *labels)
{
    /* A --system may turn partitioned cards into plain ones, which then keep their names. */
    add_label(labels, "", &sets[OF_CARDS]);
    for (size_t i = OF_PARTITIONS; i < SET_COUNT; i++)
        add_label(labels, "", &sets[i]);
    for (size_t i = 0; i < node->group_count; i++) {
        struct ps_sharing sharing = ps_device_sharing(&node->groups[i]);
        if (sharing.strategy == PS_MIG_FIXED)
            add_label(labels, "mig", &sets[sets[OF_INSTANCES].length ? OF_INSTANCES : OF_CARDS]);
        else if (sharing.strategy == PS_PARTITION)
            add_label(labels, sharing.text,
                      &sets[OF_PARTITIONS + partitions_of_mode(sharing.argument)]);
        else if (device_uses(&node->groups[i], USES_SLOTS))
            add_label(labels, sharing.strategy == PS_MPS ? "mps" : "time-slicing", &sets[OF_SLOTS]);
    }
}

const char *labels_with_resources(const struct discovery *node, const char *own)
{
    struct buffer sets[SET_COUNT] = {0};
    SCOPED(buffer) labels = {0};
    for (const struct value *item = members_of(node->allocatable); item && node->group_count;
         item = item->next) {
        struct resource_meaning meaning = meaning_on_node(node, item->key);
        int set = amount_of(item) > 0 ? set_of(node, meaning) : ABSENT;
        const char *name = offered_name(item->key, meaning);
        if (set != ABSENT && !is_among_names(name, buffer_text(&sets[set])))
            buffer_format(&sets[set], "%s%s", sets[set].length ? NAME_SEPARATOR : "", name);
    }
    add_labels(node, sets, &labels);
    for (size_t i = 0; i < SET_COUNT; i++)
        buffer_release(&sets[i]);
    /* Pods count this resource in the unit of the node's plug-in. */
    if (advertised(node, GPUSHARE_MEMORY) && gpushare_unit_mib(node) == 1)
        buffer_add(&labels, "|" GPUSHARE_IN_MIB);
    if (!labels.length)
        return own;
    return arena_format(&node->cluster->arena, "%s%s", own ? own : "", labels.text + !own);
}
