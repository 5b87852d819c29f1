/* A site's partitions, and the nodes that they list. */
#include "input/slurm/config/parts.h"

#include "base/containers/sorting.h"
#include "input/values/scan.h"

bool name_set_has(struct name_set set, const char *name)
{
    return set.count && bsearch((const void *)&name, (const void *)set.items, set.count,
                                sizeof *set.items, by_text);
}

/* A node begins with its name, so that by_text orders nodes too. */
const struct site_node *site_node_named(const struct slurm_site *site, const char *name)
{
    return site->node_count ? bsearch((const void *)&name, site->nodes, site->node_count,
                                      sizeof *site->nodes, by_text)
                            : NULL;
}

static struct name_set sorted_names(const struct keys *names, struct arena *arena)
{
    struct name_set set = {
        (const char **)arena_allocate(arena, names->count + 1, sizeof *set.items), names->count};
    for (size_t i = 0; i < names->count; i++)
        set.items[i] = arena_text(arena, names->items[i]);
    qsort((void *)set.items, set.count, sizeof *set.items, by_text);
    return set;
}

struct members {
    struct keys nodes, features;
    bool all;
};

static void members_release(struct members *members)
{
    keys_release(&members->nodes);
    keys_release(&members->features);
}

static const struct node_set *node_set_named(const struct draft *draft, const char *name)
{
    for (size_t i = 0; i < draft->node_set_count; i++)
        if (same_text(draft->node_sets[i].name, name))
            return &draft->node_sets[i];
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): a node set holds no other
static bool add_members(struct draft *draft, const char *list, struct origin origin, bool in_set,
                        struct members *members, struct error *err)
{
    SCOPED(keys) words = {0};
    if (!draft_expand(draft, list, origin, &words, err))
        return false;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        const struct node_set *set = in_set ? NULL : node_set_named(draft, word);
        if (same_any_case(word, "ALL")) {
            members->all = true;
        } else if (starts_with(word, "feature{") && ends_with(word, "}")) {
            word += strlen("feature{");
            keys_add(&members->features, word, strlen(word) - 1);
        } else if (set) {
            if (set->feature)
                keys_add_text(&members->features, set->feature);
            if (set->nodes && !add_members(draft, set->nodes, set->origin, true, members, err))
                return false;
        } else {
            keys_add_text(&members->nodes, draft_node(draft, word)->name);
        }
    }
    return true;
}

static bool find_members(struct reading *reading, const struct draft_entry *entry,
                         struct partition_details *partition, struct error *err)
{
    const struct setting *nodes = entry_get(entry, "Nodes");
    SCOPED(members) members = {0};
    if (!nodes)
        return true;
    if (!add_members(reading->draft, nodes->value, nodes->origin, false, &members, err))
        return false;
    partition->lists_nodes = true;
    partition->nodes_overridden = nodes->override;
    partition->all_nodes = members.all;
    partition->nodes = sorted_names(&members.nodes, reading->arena);
    partition->features = sorted_names(&members.features, reading->arena);
    return true;
}

static void keep_nodes(struct reading *reading)
{
    const struct draft *draft = reading->draft;
    struct site_node *nodes = arena_allocate(reading->arena, draft->node_count + 1, sizeof *nodes);
    for (size_t i = 0; i < draft->node_count; i++) {
        nodes[i] = draft->nodes[i];
        nodes[i].name = arena_text(reading->arena, nodes[i].name);
        nodes[i].features = i && nodes[i].features == draft->nodes[i - 1].features
                                ? nodes[i - 1].features
                                : arena_text(reading->arena, nodes[i].features);
    }
    qsort(nodes, draft->node_count, sizeof *nodes, by_text);
    reading->site->nodes = nodes;
    reading->site->node_count = draft->node_count;
}

bool build_partitions(struct reading *reading, struct error *err)
{
    const struct entries *entries = &reading->draft->partitions;
    struct slurm_site *site = reading->site;
    struct slurm_partition *partitions =
        arena_allocate(reading->arena, entries->count + 1, sizeof *partitions);
    struct partition_details *more =
        arena_allocate(reading->arena, entries->count + 1, sizeof *more);
    for (size_t i = 0; i < entries->count; i++) {
        const struct draft_entry *entry = &entries->items[i];
        struct partition_target target = {
            slurm_default_partition(arena_text(reading->arena, entry->name)),
            {.over_time_limit_ms = site->config.over_time_limit_ms}};
        if (!read_entry(reading, entry, &target, &target.partition.limits, err) ||
            !find_members(reading, entry, &target.more, err))
            return false;
        int64_t *default_ms = &target.partition.default_time_ms, most_ms = target.more.max_time_ms;
        if (most_ms && (!*default_ms || *default_ms > most_ms))
            *default_ms = most_ms;
        if (target.partition.is_down)
            notices_add(&reading->draft->notices, "Assumption",
                        "the partition %.60s is not up, so it starts no job; if it was, add "
                        "--system-option partition/%.60s/State=UP",
                        entry->name, entry->name);
        partitions[i] = target.partition;
        more[i] = target.more;
    }
    site->config.partitions = partitions;
    site->config.partition_count = entries->count;
    site->partitions = more;
    keep_nodes(reading);
    return true;
}
