#include "input/slurm/nodes/conf_nodes.h"

#include "input/slurm/conf.h"
#include "input/slurm/nodes/keyed_node.h"
#include "input/values/host_list.h"
#include "input/values/scan.h"

#define KEYS_OF_NO_CAPACITY                                                                        \
    "bcastaddr|cpubind|gresconf|nodeaddr|nodehostname|parameters|port|reason|"                     \
    "restrictedcorespergpu|suspendtime|tmpdisk|topology|tresweights"
#define KEYS_OF_GRES_CONF "name|file|multiplefiles|autodetect"

enum line_kind { LINE_NODE_SET, LINE_PARTITION, LINE_DOWN_NODES, LINE_NODE, LINE_OTHER };

/* A line that refers to nodes, which may be defined after it. */
struct node_group {
    enum line_kind kind;
    const char *name, *nodes, *feature, *state;
    struct origin origin;
};

struct conf_nodes {
    struct slurm_cluster into;
    struct arena arena;
    enum line_kind open; /* what the keys that come next describe */
    struct keyed_node node, node_defaults;
    struct node_group group, partition_defaults;
    struct node_group *groups;
    size_t group_count, group_capacity;
};

#define note_line(conf, code, origin, format, ...)                                                 \
    notices_add(&(conf)->into.cluster->notices, code, "%s:%u: " format, base_name((origin).file),  \
                (origin).line, __VA_ARGS__)

static enum line_kind kind_of(const char *key)
{
    static const char *const keys[] = {[LINE_NODE_SET] = "nodeset",
                                       [LINE_PARTITION] = "partitionname",
                                       [LINE_DOWN_NODES] = "downnodes",
                                       [LINE_NODE] = "nodename"};
    enum line_kind kind = 0;
    while (kind < LINE_OTHER && !text_among(key, keys[kind]))
        kind++;
    return kind;
}

static bool close_line(struct conf_nodes *conf, struct error *err)
{
    enum line_kind kind = conf->open;
    conf->open = LINE_OTHER;
    if (kind == LINE_NODE && same_any_case(conf->node.values[NODE_KEY_NAME], "default")) {
        conf->node_defaults = conf->node;
    } else if (kind == LINE_NODE) {
        if (same_any_case(conf->node.values[NODE_KEY_STATE], "cloud"))
            notices_add(&conf->into.cluster->notices, "Assumption",
                        "nodes with State=CLOUD count as always there, and ready at once");
        return add_keyed_node(&conf->into, &conf->node, err);
    } else if (kind == LINE_PARTITION && same_any_case(conf->group.name, "default")) {
        conf->partition_defaults = conf->group;
    } else if (kind != LINE_OTHER) {
        APPEND(conf->groups, conf->group_count, conf->group_capacity, conf->group);
    }
    return true;
}

static void open_line(struct conf_nodes *conf, enum line_kind kind, const char *name,
                      struct origin origin)
{
    origin.file = arena_text(&conf->arena, origin.file);
    conf->open = kind;
    conf->node = conf->node_defaults;
    conf->node.values[NODE_KEY_NAME] = name;
    conf->node.origin = origin;
    conf->group = kind == LINE_PARTITION    ? conf->partition_defaults
                  : kind == LINE_DOWN_NODES ? (struct node_group){.nodes = name, .state = "down"}
                                            : (struct node_group){0};
    conf->group.kind = kind;
    conf->group.name = name;
    conf->group.origin = origin;
}

static bool take_node_pair(struct conf_nodes *conf, struct field pair, struct origin origin,
                           struct error *err)
{
    enum node_key key = node_key_of(pair.name, strlen(pair.name));
    if (text_among(pair.name, KEYS_OF_GRES_CONF))
        return fail_at(err, origin, pair.name,
                       "this is a line of gres.conf, which has no CPUs or memory; give slurm.conf, "
                       "or export with scontrol show nodes");
    if (key < NODE_KEYS)
        conf->node.values[key] = pair.value;
    else if (!text_among(pair.name, KEYS_OF_NO_CAPACITY) && !same_any_case(pair.name, "UpTime"))
        note_line(conf, "TextLeftOut", origin,
                  "%.40s is not a key of a node, and was left out; check its spelling", pair.name);
    return true;
}

/* A key outside any line about nodes. */
static void take_setting(struct conf_nodes *conf, struct field pair, struct origin origin)
{
    if (same_any_case(pair.name, "MaxNodeCount"))
        note_line(conf, "PartialDiscovery", origin,
                  "%s allows dynamic nodes, which this file does not list; if there are any, "
                  "export with scontrol show nodes",
                  pair.name);
    if (text_among(pair.name, "gres|cpus|realmemory"))
        note_line(conf, "TextLeftOut", origin,
                  "%s follows no NodeName, and was left out; check the start of the line",
                  pair.name);
}

/* A partition's setting that changes how much of a node its jobs can have. */
static bool changes_capacity(struct field pair)
{
    if (text_among(pair.name, "oversubscribe|shared"))
        return word_among(pair.value, strcspn(pair.value, ":"), "exclusive|force") &&
               !ends_with(pair.value, ":1");
    return text_among(pair.name,
                      "exclusive|exclusiveuser|exclusivetopo|maxcpuspernode|maxcpuspersocket") &&
           !text_among(pair.value, "no|unlimited|infinite");
}

static bool take_pair(struct conf_nodes *conf, struct field pair, struct origin origin,
                      struct error *err)
{
    enum line_kind kind = kind_of(pair.name);
    pair.value = arena_text(&conf->arena, pair.value);
    if (kind != LINE_OTHER) {
        if (!close_line(conf, err))
            return false;
        open_line(conf, kind, pair.value, origin);
    } else if (conf->open == LINE_NODE) {
        return take_node_pair(conf, pair, origin, err);
    } else if (conf->open == LINE_OTHER || text_among(pair.name, "gres|cpus|realmemory")) {
        take_setting(conf, pair, origin);
    } else if (same_any_case(pair.name, "Nodes")) {
        conf->group.nodes = pair.value;
    } else if (same_any_case(pair.name, "Feature")) {
        conf->group.feature = pair.value;
    } else if (same_any_case(pair.name, "State")) {
        conf->group.state = pair.value;
    } else if (text_among(pair.name, "oversubscribe|shared") &&
               text_among(pair.value, "exclusive")) {
        note_line(conf, "TextLeftOut", origin,
                  "%s=%.40s is not simulated unless this file is also the conf= of --system slurm",
                  pair.name, pair.value);
    } else if (changes_capacity(pair)) {
        note_line(conf, "TextLeftOut", origin,
                  "%s=%.40s is not simulated: jobs share a node up to its CPUs, memory and GPUs",
                  pair.name, pair.value);
    }
    return true;
}

/* A line that begins with a node's key goes on with the node above it, as in a filtered dump. */
static bool take_line(void *context, const struct fields *pairs, struct error *err)
{
    struct conf_nodes *conf = context;
    const char *first = pairs->items[0].name;
    bool goes_on = conf->open == LINE_NODE && (node_key_of(first, strlen(first)) < NODE_KEYS ||
                                               text_among(first, KEYS_OF_NO_CAPACITY));
    bool ok = goes_on || close_line(conf, err);
    for (size_t i = 0; ok && i < pairs->count; i++)
        ok = take_pair(conf, pairs->items[i], pairs->origin, err);
    return ok;
}

/* With NULL, all of them. */
static void add_featured(const struct cluster *cluster, const char *feature, struct keys *names)
{
    SCOPED(buffer) label = {0}, labels = {0};
    buffer_format(&label, "|%s=true|", feature ? feature : "");
    for (size_t i = 0; i < cluster->count; i++) {
        buffer_clear(&labels);
        buffer_format(&labels, "|%s|", cluster->nodes[i].labels ? cluster->nodes[i].labels : "");
        if (!feature || strstr(labels.text, label.text))
            keys_add_text(names, cluster->names.items[i]);
    }
}

static const struct node_group *node_set_named(const struct conf_nodes *conf, const char *name)
{
    for (size_t i = 0; i < conf->group_count; i++)
        if (conf->groups[i].kind == LINE_NODE_SET && same_text(conf->groups[i].name, name))
            return &conf->groups[i];
    return NULL;
}

/* The nodes of a list of hosts, ALL, feature{NAME} and, outside a node set, node sets. */
// NOLINTNEXTLINE(misc-no-recursion): a node set holds no other
static bool find_members(struct conf_nodes *conf, const struct node_group *group,
                         struct keys *members, struct error *err)
{
    const struct cluster *cluster = conf->into.cluster;
    SCOPED(keys) words = {0};
    const char *list = group->nodes ? group->nodes : "", *unknown = NULL;
    if (group->feature)
        add_featured(cluster, group->feature, members);
    if (expand_hosts(list, &words))
        unknown = list;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        const struct node_group *set = NULL;
        if (keys_find_text(&cluster->names, word) != KEY_NONE) {
            keys_add_text(members, word);
        } else if (same_any_case(word, "ALL")) {
            add_featured(cluster, NULL, members);
        } else if (starts_with(word, "feature{") && ends_with(word, "}")) {
            word += strlen("feature{");
            add_featured(cluster, arena_text_n(&conf->arena, word, strlen(word) - 1), members);
        } else if (group->kind != LINE_NODE_SET && (set = node_set_named(conf, word))) {
            if (!find_members(conf, set, members, err))
                return false;
        } else if (!unknown) {
            unknown = word;
        }
    }
    if (unknown)
        note_line(conf, "PartialDiscovery", group->origin,
                  "%.60s is named here, but no NodeName line defines it, so it is not counted",
                  unknown);
    return slurm_count_listings(&conf->into, words.count, group->origin, err);
}

static void note_unscheduled(struct cluster *cluster, const bool *scheduled)
{
    size_t count = 0, first = 0;
    for (size_t i = 0; i < cluster->count; i++)
        if (!scheduled[i] && node_gpus(&cluster->nodes[i]) && cluster->facts[i].state == NODE_UP &&
            !count++)
            first = i;
    if (count)
        notices_add(&cluster->notices, "NoPartition",
                    "%zu of the GPU nodes, the first %.60s, are in no partition that is up, so "
                    "Slurm starts no new job there, yet they count as up; a scenario's override "
                    "can set their state",
                    count, cluster->names.items[first]);
}

static bool apply_groups(struct conf_nodes *conf, struct error *err)
{
    struct cluster *cluster = conf->into.cluster;
    FREED bool *scheduled = allocate(cluster->count, sizeof *scheduled);
    bool partitioned = false;
    for (size_t i = 0; i < conf->group_count; i++) {
        const struct node_group *group = &conf->groups[i];
        bool is_partition = group->kind == LINE_PARTITION;
        SCOPED(keys) members = {0};
        if (group->kind == LINE_NODE_SET)
            continue;
        if (!find_members(conf, group, &members, err) ||
            (is_partition &&
             !slurm_join_partition(&conf->into, &members, group->name, group->origin, err)))
            return false;
        partitioned |= is_partition;
        for (size_t j = 0; j < members.count; j++) {
            uint32_t node = keys_find_text(&cluster->names, members.items[j]);
            if (is_partition)
                scheduled[node] |= !group->state || same_any_case(group->state, "up");
            else
                cluster->facts[node].state =
                    MAX(cluster->facts[node].state,
                        slurm_state_of(group->state) == NODE_CORDONED ? NODE_CORDONED : NODE_DOWN);
        }
    }
    if (partitioned)
        note_unscheduled(cluster, scheduled);
    return true;
}

static bool refuse_nodeless(const struct cluster *cluster, const char *file, struct error *err)
{
    const struct notice *unread = notices_find(&cluster->notices, "IncludeNotRead");
    if (unread)
        return fail(err, "%s", unread->message);
    return fail_at(err, (struct origin){.file = file}, NULL,
                   "holds Slurm's settings or partitions, but no NodeName line; give the whole of "
                   "slurm.conf, or export with scontrol show nodes");
}

bool read_conf_nodes(struct stream *stream, const struct read_options *options,
                     struct cluster *cluster, struct error *err)
{
    struct conf_nodes conf = {.into = {.cluster = cluster, .catalogue = options->catalogue},
                              .open = LINE_OTHER,
                              .node_defaults.configured = true};
    struct conf_visitor visitor = {.visit = take_line,
                                   .context = &conf,
                                   .encoding = options->encoding,
                                   .notices = &cluster->notices};
    bool ok = conf_each_line(stream, &visitor, &cluster->source.digest, err) &&
              close_line(&conf, err) &&
              (cluster->count || refuse_nodeless(cluster, stream_name(stream), err)) &&
              apply_groups(&conf, err);
    slurm_cluster_release(&conf.into);
    arena_release(&conf.arena);
    free(conf.groups);
    return ok;
}
