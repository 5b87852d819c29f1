#include "model/gangs/topology.h"

#include "base/containers/sorting.h"

bool level_is_node(const char *level)
{
    return same_any_case(level, LEVEL_NODE) || same_text(level, LEVEL_HOSTNAME);
}

const struct topology *topology_copy(const struct topology *topology, struct arena *arena)
{
    const char **levels = arena_allocate(arena, topology->count, sizeof *levels);
    struct field *aliases = arena_allocate(arena, topology->count, sizeof *aliases);
    for (uint32_t i = 0; i < topology->count; i++)
        levels[i] = arena_text(arena, topology->levels[i]);
    for (size_t i = 0; i < topology->aliases.count; i++)
        aliases[i] = (struct field){arena_text(arena, topology->aliases.items[i].name),
                                    arena_text(arena, topology->aliases.items[i].value)};
    struct topology copy = {.levels = levels,
                            .count = topology->count,
                            .aliases = {.items = aliases, .count = topology->aliases.count}};
    return arena_duplicate(arena, &copy, 1, sizeof copy);
}

uint32_t topology_leaf_level(const struct topology *topology)
{
    return topology->count -
           (topology->count && level_is_node(topology->levels[topology->count - 1]));
}

uint32_t topology_tier(const struct topology *topology, const char *name)
{
    if (!topology->given || !starts_with(name, LEVEL_TIER))
        return 0;
    const char *digits = name + strlen(LEVEL_TIER);
    size_t length = strspn(digits, "0123456789");
    return length <= 2 && !digits[length] ? (uint32_t)strtoul(digits, NULL, 10) : 0;
}

static uint32_t level_named(const struct topology *topology, const char *name)
{
    for (uint32_t i = 0; i < topology->count; i++)
        if (same_any_case(topology->levels[i], name))
            return i + 1;
    return level_is_node(name) && topology_leaf_level(topology) < topology->count ? topology->count
                                                                                  : 0;
}

uint32_t topology_level(const struct topology *topology, const char *name)
{
    if (!name || !*name)
        return 0;
    uint32_t level = level_named(topology, name);
    for (size_t i = 0; !level && i < topology->aliases.count; i++)
        if (same_any_case(topology->aliases.items[i].name, name))
            level = level_named(topology, topology->aliases.items[i].value);
    if (level)
        return level;
    uint32_t tier = topology_tier(topology, name), leaf = topology_leaf_level(topology);
    return tier && tier <= leaf ? leaf + 1 - tier : 0;
}

uint32_t topology_rack_level(const struct topology *topology)
{
    uint32_t level = level_named(topology, LEVEL_RACK);
    return level ? level : topology_leaf_level(topology);
}

struct ps_locality topology_locality(const struct topology *topology, const char *within,
                                     const char *prefer)
{
    struct ps_locality named = {topology_level(topology, within), topology_level(topology, prefer)};
    uint32_t innermost = MAX(named.within, named.prefer);
    const struct ps_locality by_use[] = {[LOCALITY_AS_IS] = named,
                                         [LOCALITY_REQUIRED] = {innermost, named.prefer},
                                         [LOCALITY_PREFERRED] = {0, innermost},
                                         [LOCALITY_NONE] = {0, 0}};
    return by_use[topology->use];
}

const char *locality_use_name(enum locality_use use)
{
    return (const char *const[]){"as-is", "required", "preferred", "none"}[use];
}

enum locality_use locality_use_named(const char *name)
{
    enum locality_use use = LOCALITY_NONE;
    while (use && !same_text(name, locality_use_name(use)))
        use--;
    return use;
}

uint32_t topology_block_level(const struct topology *topology, uint32_t nodes)
{
    uint32_t level = 0;
    while (topology->block_sizes[level] >= MAX(nodes, 1))
        level++;
    return level;
}

const char *next_level_problem(const struct topology *topology, const char *name)
{
    _Static_assert(MAX_LEVELS == 16, "a message has the number");
    if (!*name || strpbrk(name, "=|"))
        return "is no name for a level; give a label's key or a column's heading";
    if (level_named(topology, name))
        return "is given twice; keep one";
    if (topology_leaf_level(topology) < topology->count)
        return "follows the level of the node; give the outermost level first";
    return topology->count == MAX_LEVELS ? "is past the limit of 16 levels; give fewer" : NULL;
}

const char *labels_with_levels(struct arena *arena, const char *labels, const char *const *levels,
                               const char *const *values, size_t count)
{
    SCOPED(buffer) fresh = {0}, all = {0}, key = {0};
    for (size_t i = 0; i < count; i++)
        if (values[i] && !same_any_case(levels[i], LEVEL_RACK) && !level_is_node(levels[i]))
            buffer_format(&fresh, "%s%s=%s", fresh.length ? "|" : "", levels[i], values[i]);
    if (!fresh.length)
        return labels;
    for (const char *at = labels; at && *at; at += *at == '|') {
        int length = (int)strcspn(at, "|");
        buffer_clear(&key);
        buffer_add_n(&key, at, strcspn(at, "=|"));
        if (!label_value(fresh.text, buffer_text(&key)))
            buffer_format(&all, "%.*s|", length, at);
        at += length;
    }
    return arena_format(arena, "%s%s", buffer_text(&all), fresh.text);
}

static struct level_value whole(const char *text)
{
    return (struct level_value){text, text ? strlen(text) : 0};
}

struct level_value node_level_value(const struct cluster *cluster, size_t node, const char *level)
{
    if (same_any_case(level, LEVEL_RACK) && cluster->facts[node].rack)
        return whole(cluster->facts[node].rack);
    size_t key_length = strlen(level), length = 0;
    for (const char *at = cluster->nodes[node].labels; at && *at; at += length + !!at[length]) {
        length = strcspn(at, "|");
        if (length > key_length + 1 && starts_with(at, level) && at[key_length] == '=')
            return (struct level_value){at + key_length + 1, length - key_length - 1};
    }
    return whole(level_is_node(level) ? cluster->nodes[node].name : NULL);
}

/* A value may itself hold a slash, which is escaped so that two paths never read alike. */
static void add_to_path(struct buffer *path, struct level_value value)
{
    for (size_t i = 0; i < value.length; i++) {
        buffer_add(path, value.start[i] == '/' || value.start[i] == '\\' ? "\\" : "");
        buffer_add_n(path, value.start + i, 1);
    }
}

/* At a level whose label it lacks, a node is only known to be with those that share the next label
 * that it has, or else with none. */
static bool find_domains(struct domains *domains, const struct topology *topology,
                         const struct cluster *cluster, size_t node, struct buffer *path)
{
    uint32_t *found = &domains->of_node[node * domains->levels], known = 0;
    bool labelled = true;
    buffer_clear(path);
    for (uint32_t level = 0; level < domains->levels; level++) {
        struct level_value value = node_level_value(cluster, node, topology->levels[level]);
        labelled &= value.start != NULL;
        buffer_add(path, level ? "/" : "");
        if (!value.start && level + 1 < domains->levels)
            continue;
        buffer_add(path, value.start ? "" : "/");
        add_to_path(path, value.start ? value : whole(cluster->nodes[node].name));
        for (; known <= level; known++)
            found[known] = keys_add_text(&domains->paths[known], path->text);
    }
    return labelled;
}

static bool has_every_label(const struct topology *topology, const struct cluster *cluster,
                            size_t node)
{
    for (uint32_t level = 0; level < topology->count; level++)
        if (!node_level_value(cluster, node, topology->levels[level]).start)
            return false;
    return true;
}

static void number_by_name(struct domains *domains, uint32_t level, size_t nodes)
{
    SCOPED(keys) found = domains->paths[level];
    struct keys *sorted = &domains->paths[level];
    *sorted = (struct keys){0};
    if (!found.count)
        return;
    FREED const char **names = duplicate((const void *)found.items, found.count, sizeof *names);
    qsort((void *)names, found.count, sizeof *names, by_text);
    for (size_t i = 0; i < found.count; i++)
        keys_add_text(sorted, names[i]);
    for (size_t node = 0; node < nodes; node++) {
        uint32_t *domain = &domains->of_node[node * domains->levels + level];
        if (*domain != PS_NO_DOMAIN)
            *domain = keys_find_text(sorted, found.items[*domain]);
    }
}

void domains_init(struct domains *domains, const struct topology *topology,
                  const struct cluster *cluster)
{
    *domains = (struct domains){
        .levels = topology->count,
        .of_node = allocate(cluster->count * topology->count, sizeof *domains->of_node),
        .paths = allocate(topology->count, sizeof *domains->paths)};
    SCOPED(buffer) path = {0};
    for (size_t node = 0; topology->count && node < cluster->count; node++) {
        if (topology->needs_labels && !has_every_label(topology, cluster, node)) {
            for (uint32_t level = 0; level < topology->count; level++)
                domains->of_node[node * topology->count + level] = PS_NO_DOMAIN;
            domains->unlabelled++;
        } else {
            domains->unlabelled += !find_domains(domains, topology, cluster, node, &path);
        }
    }
    for (uint32_t level = 0; topology->rule == PS_DOMAIN_AS_KAI && level < topology->count; level++)
        number_by_name(domains, level, cluster->count);
}

void domains_release(struct domains *domains)
{
    for (uint32_t level = 0; level < domains->levels; level++)
        keys_release(&domains->paths[level]);
    FREE_ALL(domains->of_node, domains->paths);
    *domains = (struct domains){0};
}
