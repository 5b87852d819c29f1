/* slurm.conf, `scontrol show config` and `scontrol show partition`, which share a syntax. */
#include "input/slurm/config/keys.h"

#include "input/slurm/conf.h"
#include "input/values/scan.h"
#include "input/values/units.h"

struct conf_file {
    struct draft *draft;
    bool partitions_only;
    bool is_dump; /* scontrol wrote it, with keys and text that no slurm.conf has */
    size_t understood;
    struct draft_entry partition_defaults;
    struct site_node node_defaults;
    /* scontrol gives a partition a block of lines. */
    uint32_t open_partition;
};

static const char *pair_value(const struct fields *pairs, const char *keys)
{
    const char *value = NULL;
    for (size_t i = 0; i < pairs->count; i++)
        if (text_among(pairs->items[i].name, keys))
            value = pairs->items[i].value;
    return value;
}

static bool take_nodes(struct conf_file *file, const struct fields *pairs, struct error *err)
{
    struct draft *draft = file->draft;
    struct site_node node = file->node_defaults;
    const char *weight = pair_value(pairs, "weight");
    const char *features = pair_value(pairs, "feature|features|availablefeatures");
    if (features)
        node.features = arena_text(&draft->arena, features);
    if (weight && is_unset(weight))
        node.weight = UINT32_MAX;
    else if (weight && !value_ok(parse_count(weight, UINT32_MAX, &node.weight), pairs->origin,
                                 "Weight", weight, err))
        return false;
    if (same_any_case(pairs->items[0].value, "default")) {
        file->node_defaults = node;
        return true;
    }
    SCOPED(keys) names = {0};
    if (!draft_expand(draft, pairs->items[0].value, pairs->origin, &names, err))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        struct site_node *known = draft_node(draft, names.items[i]);
        known->features = node.features;
        known->weight = node.weight;
    }
    return true;
}

static void take_node_set(struct draft *draft, const struct fields *pairs)
{
    struct arena *arena = &draft->arena;
    APPEND(
        draft->node_sets, draft->node_set_count, draft->node_set_capacity,
        (struct node_set){.name = arena_text(arena, pairs->items[0].value),
                          .nodes = arena_text(arena, pair_value(pairs, "nodes")),
                          .feature = arena_text(arena, pair_value(pairs, "feature")),
                          .origin = {arena_text(arena, pairs->origin.file), pairs->origin.line}});
}

/* A key that is near none that matters may be a later Slurm's. */
static bool take_unknown(struct conf_file *file, const struct suggestion *nearest,
                         struct origin origin, struct error *err)
{
    if (file->is_dump)
        return true;
    if (nearest->best)
        return fail_at(err, origin, NULL, "'%.60s' is not a key here; did you mean '%s'?",
                       nearest->typed, nearest->best);
    notices_add(&file->draft->notices, "TextLeftOut",
                "%s:%u: %.60s is not a key that is known here, and was left out",
                base_name(origin.file), origin.line, nearest->typed);
    return true;
}

static bool take_settings(struct conf_file *file, const struct key_table *table,
                          struct draft_entry *entry, struct fields pairs, struct error *err)
{
    SCOPED(buffer) joined = {0};
    for (size_t i = 0; i < pairs.count; i++) {
        struct suggestion nearest = {.typed = pairs.items[i].name};
        struct setting setting = {.key = key_find(table, nearest.typed, &nearest),
                                  .value = pairs.items[i].value,
                                  .origin = pairs.origin};
        if (!setting.key && !take_unknown(file, &nearest, pairs.origin, err))
            return false;
        /* "SchedulerParameters = bf_window=60" has come as two pairs. */
        if (setting.key && setting.key->is_list && !*setting.value && i + 1 < pairs.count &&
            !key_find(table, pairs.items[i + 1].name, NULL)) {
            i++;
            buffer_clear(&joined);
            buffer_format(&joined, "%s=%s", pairs.items[i].name, pairs.items[i].value);
            setting.value = joined.text;
        }
        file->understood += setting.key != NULL;
        if (setting.key && setting.key != &irrelevant_key)
            entry_set(file->draft, entry, setting);
    }
    return true;
}

static bool take_partition(struct conf_file *file, const struct fields *pairs, struct error *err)
{
    struct draft *draft = file->draft;
    struct fields rest = {pairs->items + 1, pairs->count - 1, pairs->origin};
    if (same_any_case(pairs->items[0].value, "default"))
        return take_settings(file, &partition_keys, &file->partition_defaults, rest, err);
    struct draft_entry *entry = draft_partition(draft, pairs->items[0].value, pairs->origin, err);
    if (!entry)
        return false;
    for (struct setting *at = file->partition_defaults.first; at; at = at->next)
        entry_set(draft, entry, *at);
    draft->has_partitions = true;
    file->understood++;
    if (!rest.count)
        file->open_partition = (uint32_t)(entry - draft->partitions.items);
    return take_settings(file, &partition_keys, entry, rest, err);
}

static bool take_line(void *context, const struct fields *pairs, struct error *err)
{
    struct conf_file *file = context;
    struct draft *draft = file->draft;
    const char *first = pairs->items[0].name;
    if (file->open_partition != KEY_NONE && !text_among(first, "partitionname|nodename") &&
        (key_find(&partition_keys, first, NULL) || !key_find(&cluster_keys, first, NULL)))
        return take_settings(file, &partition_keys, &draft->partitions.items[file->open_partition],
                             *pairs, err);
    file->open_partition = KEY_NONE;
    if (text_among(first, "partitionname"))
        return take_partition(file, pairs, err);
    if (text_among(first, "nodename"))
        return take_nodes(file, pairs, err);
    if (text_among(first, "nodeset"))
        take_node_set(draft, pairs);
    if (file->partitions_only || text_among(first, "nodeset|downnodes|frontendname|poweraction"))
        return true;
    return take_settings(file, &cluster_keys, &draft->cluster, *pairs, err);
}

/* scontrol shows the cluster's PreemptMode for a partition that has none. Kept as the partition's
 * own, it would defeat an override of the cluster's. */
static void drop_inherited_modes(struct draft *draft, const char *path)
{
    const char *mode = entry_text(&draft->cluster, "PreemptMode");
    for (size_t i = 0; i < draft->partitions.count; i++) {
        struct draft_entry *entry = &draft->partitions.items[i];
        const struct setting *own = entry_get(entry, "PreemptMode");
        if (own && same_text(own->origin.file, path) &&
            same_any_case(own->value, mode ? mode : "OFF"))
            entry_drop(entry, "PreemptMode");
    }
}

bool read_conf_file(struct draft *draft, const char *path, bool partitions_only, struct error *err)
{
    struct stream *stream = stream_open(path, draft->request->encoding, err);
    if (!stream)
        return false;
    const char *head = stream_head(stream, NULL);
    struct conf_file file = {.draft = draft,
                             .partitions_only = partitions_only,
                             .is_dump = strstr(head, "Configuration data as of") ||
                                        strstr(head, "= (null)") || strstr(head, " TotalNodes="),
                             .node_defaults.weight = -1,
                             .open_partition = KEY_NONE};
    SCOPED(notices) notices = {0};
    struct conf_visitor visitor = {take_line, &file, draft->request->encoding, &notices};
    uint64_t digest = 0;
    bool ok = conf_each_line(stream, &visitor, &digest, err);
    if (digest)
        draft->included_digest = hash_bytes(draft->included_digest, &digest, sizeof digest);
    if (file.is_dump)
        drop_inherited_modes(draft, stream_name(stream));
    else
        notices_add_all(&draft->notices, &notices);
    stream_close(stream);
    if (!ok || file.understood)
        return ok;
    const struct notice *unread = notices_find(&notices, "IncludeNotRead");
    if (unread)
        return fail(err, "%s", unread->message);
    return fail_at(err, (struct origin){.file = path}, NULL, "%s",
                   partitions_only
                       ? "holds no PartitionName; give the output of scontrol show partition"
                       : "holds none of Slurm's settings; give slurm.conf, or the output of "
                         "scontrol show config");
}
