#include "input/slurm/config/draft.h"

#include "input/slurm/config/keys.h"
#include "input/values/host_list.h"
#include "input/values/units.h"

enum { MAX_LISTED_HOSTS = 5 * MAX_NODES };

void draft_release(struct draft *draft)
{
    struct entries *all[] = {&draft->partitions, &draft->qos, &draft->associations};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        keys_release(&all[i]->index);
        free(all[i]->items);
    }
    keys_release(&draft->node_names);
    keys_release(&draft->user_partitions);
    FREE_ALL(draft->nodes, draft->node_sets);
    notices_release(&draft->notices);
    arena_release(&draft->arena);
}

static struct draft_entry *find_or_add(struct draft *draft, struct entries *entries,
                                       const char *key, struct draft_entry like)
{
    uint32_t number = keys_add_text(&entries->index, key);
    struct arena *arena = &draft->arena;
    if (number == entries->count)
        APPEND(entries->items, entries->count, entries->capacity,
               (struct draft_entry){
                   .name = arena_text(arena, like.name),
                   .user = arena_text(arena, like.user),
                   .partition = arena_text(arena, like.partition),
                   .origin = {arena_text(arena, like.origin.file), like.origin.line}});
    return &entries->items[number];
}

static struct draft_entry *within_limit(struct draft_entry *entry, size_t count, size_t most,
                                        const char *what, struct error *err)
{
    if (count <= most)
        return entry;
    (void)fail_at(err, entry->origin, NULL, "there are more than %zu %s; export fewer", most, what);
    return NULL;
}

struct draft_entry *draft_partition(struct draft *draft, const char *name, struct origin origin,
                                    struct error *err)
{
    if (!*name || strpbrk(name, NOT_IN_PARTITION_NAMES)) {
        (void)fail_at(
            err, origin, "PartitionName",
            "\"%.60s\" cannot name a partition; use none of \"" NOT_IN_PARTITION_NAMES "\"", name);
        return NULL;
    }
    struct draft_entry *entry = find_or_add(draft, &draft->partitions, name,
                                            (struct draft_entry){.name = name, .origin = origin});
    return within_limit(entry, draft->partitions.count, MAX_PARTITIONS, "partitions", err);
}

struct draft_entry *draft_qos(struct draft *draft, const char *name, struct origin origin,
                              struct error *err)
{
    struct draft_entry *entry =
        find_or_add(draft, &draft->qos, name, (struct draft_entry){.name = name, .origin = origin});
    return within_limit(entry, draft->qos.count, MAX_QOS, "QOS", err);
}

static const char *association_key(struct buffer *key, struct draft_entry like)
{
    buffer_format(key, "%s\n%s\n%s", like.name, like.user ? like.user : "",
                  like.partition ? like.partition : "");
    return key->text;
}

struct draft_entry *draft_association(struct draft *draft, struct draft_entry like,
                                      struct error *err)
{
    SCOPED(buffer) key = {0};
    struct draft_entry *entry =
        find_or_add(draft, &draft->associations, association_key(&key, like), like);
    return within_limit(entry, draft->associations.count, MAX_ASSOCIATIONS, "associations", err);
}

uint32_t association_number(const struct draft *draft, struct draft_entry like)
{
    SCOPED(buffer) key = {0};
    return keys_find_text(&draft->associations.index, association_key(&key, like));
}

void entry_drop(struct draft_entry *entry, const char *key)
{
    for (struct setting **at = &entry->first; *at;) {
        if (same_text((*at)->key->name, key))
            *at = (*at)->next;
        else
            at = &(*at)->next;
    }
}

void entry_set(struct draft *draft, struct draft_entry *entry, struct setting setting)
{
    if (!setting.override || setting.key->read != read_tres_limits || is_unset(setting.value))
        entry_drop(entry, setting.key->name);
    setting.value = arena_text(&draft->arena, setting.value);
    setting.origin.file = same_text(setting.origin.file, entry->origin.file)
                              ? entry->origin.file
                              : arena_text(&draft->arena, setting.origin.file);
    setting.next = NULL;
    struct setting **end = &entry->first;
    while (*end)
        end = &(*end)->next;
    *end = arena_duplicate(&draft->arena, &setting, 1, sizeof setting);
}

const struct setting *entry_get(const struct draft_entry *entry, const char *key)
{
    const struct setting *found = NULL;
    for (const struct setting *setting = entry->first; setting; setting = setting->next)
        if (same_text(setting->key->name, key))
            found = setting;
    return found;
}

const char *entry_text(const struct draft_entry *entry, const char *key)
{
    const struct setting *setting = entry_get(entry, key);
    return setting ? setting->value : NULL;
}

bool draft_expand(struct draft *draft, const char *list, struct origin origin, struct keys *names,
                  struct error *err)
{
    size_t count = 0;
    if (is_unset(list))
        return true;
    if (!value_ok(count_hosts(list, &count), origin, "Nodes", list, err))
        return false;
    draft->listed += count;
    if (draft->listed > MAX_LISTED_HOSTS)
        return fail_at(err, origin, NULL,
                       "nodes are listed more than the limit of %d times; export fewer partitions",
                       MAX_LISTED_HOSTS);
    return value_ok(expand_hosts(list, names), origin, "Nodes", list, err);
}

struct site_node *draft_node(struct draft *draft, const char *name)
{
    uint32_t number = keys_add_text(&draft->node_names, name);
    if (number == draft->node_count)
        APPEND(draft->nodes, draft->node_count, draft->node_capacity,
               (struct site_node){.name = draft->node_names.items[number], .weight = -1});
    return &draft->nodes[number];
}
