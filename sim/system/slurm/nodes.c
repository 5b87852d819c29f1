/* Puts nodes in partitions: by the files for a node that they name, and else by its own row. */
#include "system/slurm/parts.h"

#include "system/common/devices.h"
#include "system/common/jobs.h"

/* Steps through a node's "k=v|k=v". */
static bool next_label(const char **rest, const char **label, size_t *length)
{
    if (!*rest || !*(*rest += strspn(*rest, "| ")))
        return false;
    *label = *rest;
    *length = strcspn(*rest, "|");
    *rest += *length;
    return true;
}

void partitions_of_node(const struct cluster *cluster, size_t node, struct keys *names)
{
    const char *rest = cluster->nodes[node].labels, *label = NULL;
    for (size_t length = 0; next_label(&rest, &label, &length);) {
        if (!starts_with(label, SLURM_PARTITION_LABEL))
            continue;
        label += strlen(SLURM_PARTITION_LABEL);
        keys_add(names, label, strcspn(label, "|" NOT_IN_PARTITION_NAMES));
    }
    const struct kept_cell *cell = kept_cell(cluster->facts[node].kept, "partitions");
    for (const char *at = cell ? cell->text : "";
         *(at += strspn(at, "*;" NOT_IN_PARTITION_NAMES));) {
        size_t length = strcspn(at, "*;" NOT_IN_PARTITION_NAMES);
        keys_add(names, at, length);
        at += length;
    }
}

void partitions_of_cluster(const struct cluster *cluster, struct keys *names)
{
    for (size_t i = 0; i < cluster->count; i++)
        if (!i || cluster->nodes[i].labels != cluster->nodes[i - 1].labels ||
            cluster->facts[i].kept.items != cluster->facts[i - 1].kept.items)
            partitions_of_node(cluster, i, names);
}

struct labelling {
    const struct slurm_site *site;
    struct cluster *cluster;
    bool on_offer;
    bool from_slurm;    /* Slurm itself described these nodes */
    struct keys listed; /* the site's partitions, in their order */
    struct buffer labels;
};

static bool has_feature(const struct partition_details *partition, const struct ps_node_spec *node,
                        const struct site_node *known)
{
    SCOPED(buffer) feature = {0};
    for (const char *rest = known ? known->features : NULL;
         partition->features.count && next_item(&rest, &feature);)
        if (name_set_has(partition->features, feature.text))
            return true;
    for (size_t i = 0; i < partition->features.count; i++)
        if (label_value(node->labels, partition->features.items[i]))
            return true;
    return false;
}

static const struct site_node *known_node(const struct labelling *labelling, size_t index)
{
    return labelling->on_offer
               ? NULL
               : site_node_named(labelling->site, labelling->cluster->nodes[index].name);
}

/* Returns whether the node's own row names any. */
static bool find_partitions(const struct labelling *labelling, size_t index, struct keys *names)
{
    const struct slurm_site *site = labelling->site;
    const struct ps_node_spec *node = &labelling->cluster->nodes[index];
    const struct site_node *known = known_node(labelling, index);
    SCOPED(keys) own = {0};
    partitions_of_node(labelling->cluster, index, &own);
    for (size_t i = 0; i < own.count; i++) {
        uint32_t listed = keys_find_text(&labelling->listed, own.items[i]);
        const struct partition_details *partition =
            listed == KEY_NONE ? NULL : &site->partitions[listed];
        if (!partition || !partition->lists_nodes ||
            !(known || (partition->nodes_overridden && labelling->from_slurm)))
            keys_add_text(names, own.items[i]);
    }
    for (size_t i = 0; i < site->config.partition_count; i++) {
        const struct partition_details *partition = &site->partitions[i];
        if (partition->all_nodes || (known && name_set_has(partition->nodes, node->name)) ||
            has_feature(partition, node, known))
            keys_add_text(names, site->config.partitions[i].name);
    }
    return own.count > 0;
}

/* From here on the labels alone tell a node's partitions. */
static void drop_partitions_cell(struct cluster *cluster, size_t index)
{
    struct kept_cells *kept = &cluster->facts[index].kept;
    const struct kept_cell *cell = kept_cell(*kept, "partitions");
    if (!cell)
        return;
    struct kept_cell *items =
        arena_duplicate(&cluster->arena, kept->items, kept->count, sizeof *items);
    items[cell - kept->items] = items[--kept->count];
    kept->items = items;
}

static void write_labels(struct labelling *labelling, size_t index, const struct keys *partitions)
{
    struct cluster *cluster = labelling->cluster;
    struct ps_node_spec *node = &cluster->nodes[index];
    const struct site_node *known = known_node(labelling, index);
    bool weighed = known && known->weight >= 0, has_weight = false;
    struct buffer *labels = &labelling->labels;
    buffer_clear(labels);
    const char *rest = node->labels, *label = NULL;
    for (size_t length = 0; next_label(&rest, &label, &length);) {
        bool is_weight = starts_with(label, SLURM_WEIGHT_LABEL "=");
        has_weight |= is_weight;
        if (!starts_with(label, SLURM_PARTITION_LABEL) && !(is_weight && weighed))
            buffer_format(labels, "|%.*s", (int)length, label);
    }
    for (size_t i = 0; i < partitions->count; i++)
        buffer_format(labels, "|" SLURM_PARTITION_LABEL "%s=true", partitions->items[i]);
    if (weighed || !has_weight)
        buffer_format(labels, "|" SLURM_WEIGHT_LABEL "=%" PRId64, weighed ? known->weight : 1);
    const char *text = labels->text + 1;
    node->labels = index && same_text(node[-1].labels, text) ? node[-1].labels
                                                             : arena_text(&cluster->arena, text);
    drop_partitions_cell(cluster, index);
}

static void add_all(struct keys *names, const struct keys *more)
{
    for (size_t i = 0; i < more->count; i++)
        keys_add_text(names, more->items[i]);
}

static void add_listed(const struct labelling *labelling, struct keys *names)
{
    if (labelling->site->has_partitions)
        add_all(names, &labelling->listed);
}

static const char *in_words(const struct keys *names, struct buffer *text)
{
    enum { MOST_NAMED = 8 };
    for (size_t i = 0; i < MIN(names->count, MOST_NAMED); i++)
        buffer_format(text, "%s%.40s", i ? ", " : "", names->items[i]);
    buffer_add(text, names->count > MOST_NAMED ? " and more" : "");
    return text->text;
}

static void label_offers(struct labelling *labelling, const struct cluster *owned)
{
    struct cluster *offers = labelling->cluster;
    SCOPED(keys) all = {0}, with_gpus = {0};
    partitions_of_cluster(owned, &all);
    for (size_t i = 0; i < owned->count; i++)
        if (node_gpus(&owned->nodes[i]))
            partitions_of_node(owned, i, &with_gpus);
    bool unbound = owned->count && !all.count;
    add_listed(labelling, &all);
    if (!owned->count && !all.count)
        partitions_of_cluster(offers, &all);

    for (size_t i = 0; i < offers->count; i++) {
        SCOPED(keys) names = {0};
        SCOPED(buffer) words = {0};
        if (!unbound && !find_partitions(labelling, i, &names) && all.count) {
            add_all(&names, node_gpus(&offers->nodes[i]) && with_gpus.count ? &with_gpus : &all);
            notices_add(&offers->notices, "Assumption",
                        "the node type %.60s names no partition, so it joins %s; to choose, give "
                        "its row the column partitions",
                        offers->nodes[i].name, in_words(&names, &words));
        }
        write_labels(labelling, i, &names);
    }
}

static void label_owned(struct labelling *labelling)
{
    struct cluster *cluster = labelling->cluster;
    size_t outside = 0, first = 0;
    for (size_t i = 0; i < cluster->count; i++) {
        SCOPED(keys) names = {0};
        (void)find_partitions(labelling, i, &names);
        write_labels(labelling, i, &names);
        if (!names.count && !outside++)
            first = i;
    }
    if (outside && outside < cluster->count)
        notices_add(&cluster->notices, "NoPartition",
                    "%zu of the nodes, the first %.60s, are in no partition, so they take no job; "
                    "list them in one, or give their rows the column partitions",
                    outside, cluster->nodes[first].name);
    if (!outside || outside < cluster->count || !labelling->site->has_partitions)
        return;
    for (size_t i = 0; i < cluster->count; i++)
        write_labels(labelling, i, &labelling->listed);
    notices_add(&cluster->notices, "NoPartition",
                "the partitions list none of these nodes, so each node is taken to be in all of "
                "them; use Slurm's names, or give the rows the column partitions");
}

void label_nodes(const struct slurm_site *site, const struct cluster *owned,
                 struct cluster *cluster)
{
    const char *format = cluster->source.format;
    struct labelling labelling = {
        .site = site,
        .cluster = cluster,
        .on_offer = owned,
        .from_slurm = !owned && (same_text(format, "scontrol") || same_text(format, "sinfo"))};
    for (size_t i = 0; i < site->config.partition_count; i++)
        keys_add_text(&labelling.listed, site->config.partitions[i].name);
    if (owned)
        label_offers(&labelling, owned);
    else
        label_owned(&labelling);
    keys_release(&labelling.listed);
    buffer_release(&labelling.labels);
}
