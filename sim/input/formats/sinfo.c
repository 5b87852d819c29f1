/* Slurm's `sinfo`, by node or by partition, with or without its header. */
#include "input/format.h"
#include "input/slurm/gres.h"
#include "input/slurm/layout.h"
#include "input/slurm/nodes/node.h"
#include "input/slurm/nodes/unlabelled.h"
#include "input/table/table.h"
#include "input/values/host_list.h"
#include "input/values/scan.h"

#define HEADINGS "gres|nodelist|hostnames"
#define EXPORT "sinfo -N -o '%%N|%%P|%%G|%%c|%%m|%%f|%%T'"

enum { HOSTS, COUNT, GRES, STATE, CPUS, MEMORY, FEATURES, PARTITION, AVAILABLE, WEIGHT };

static const struct column columns[] = {
    [HOSTS] = {.name = "nodelist",
               .kind = CELL_TEXT,
               .synonyms = "hostnames|nodehost|nodename|hostname|node|host"},
    [COUNT] = {.name = "nodes", .kind = CELL_COUNT},
    [GRES] = {.name = "gres", .kind = CELL_TEXT},
    [STATE] = {.name = "state",
               .kind = CELL_TEXT,
               .synonyms = "statelong|statecompact|statecomplete"},
    [CPUS] = {.name = "cpus", .kind = CELL_COUNT, .words = "*", .synonyms = "cpusaiot|cpusstate"},
    [MEMORY] = {.name = "memory", .kind = CELL_COUNT, .words = "*", .synonyms = "realmemory"},
    [FEATURES] = {.name = "avail_features",
                  .kind = CELL_TEXT,
                  .synonyms = "features|availfe|activefeatures"},
    [PARTITION] = {.name = "partition", .kind = CELL_TEXT},
    [AVAILABLE] = {.name = "avail", .kind = CELL_TEXT},
    [WEIGHT] = {.name = "weight", .kind = CELL_TEXT}};
static const struct schema schema = {.columns = columns, .count = COUNT_OF(columns)};

static enum likeness recognise(const struct stream *stream, enum input_kind kind UNUSED,
                               const struct read_options *options)
{
    const char *head = stream_head(stream, NULL);
    if (slurm_layout_find(stream, options->columns, "jobid|jobidraw|alloctres", NULL) ||
        strchr("{[", head[strspn(head, " \r\n")]) || strstr(head, "NodeName="))
        return UNLIKE;
    struct slurm_layout layout;
    if (slurm_layout_find(stream, options->columns, HEADINGS, &layout) && layout.width > 1 &&
        (strstr(head, "gpu:") || strstr(head, "(null)") || strstr(head, "NODELIST")))
        return LIKELY;
    return !options->columns && is_unlabelled_sinfo(stream) ? LIKELY : UNLIKE;
}

/* "32+" is the least of several nodes; "8/24/0/32" ends with the total. */
static bool read_amount(const struct row *row, int column, int64_t *amount, struct notices *notices,
                        struct error *err)
{
    const char *text = row_text(row, column);
    const char *mark = text ? strpbrk(text, ".,") : NULL;
    if (mark && strspn(mark + 1, "0123456789") == 3)
        return fail_cell(err, row, column,
                         "\"%.60s\" seems to have a thousands mark; write the plain number", text);
    if (!text && row_binds(row, column))
        notices_add(notices, "PartialDiscovery",
                    "some rows have no %s, which is taken as unlimited; fill it in",
                    row_heading(row, column));
    if (!text || row->value[column] != CELL_WORD) {
        *amount = row_value(row, column, 0);
        return true;
    }
    const char *last = strrchr(text, '/') ? strrchr(text, '/') + 1 : text;
    size_t length = strcspn(last, "+");
    if (last[length])
        notices_add(
            notices, "PartialDiscovery",
            "some rows give only the least CPUs or memory of their nodes; export with " EXPORT);
    return value_ok(parse_slurm_amount(last, length, column == MEMORY ? MIB : 1, amount),
                    row->origin, row_heading(row, column), text, err);
}

static bool name_nodes(const struct row *row, struct cluster *cluster, struct keys *names,
                       struct error *err)
{
    const char *hosts = row_text(row, HOSTS);
    if (row_binds(row, HOSTS)) {
        if (!hosts)
            return !row_value(row, COUNT, 1) || row_require(row, HOSTS, err);
        if (!value_ok(expand_hosts(hosts, names), row->origin, row_heading(row, HOSTS), hosts, err))
            return false;
        return row_value(row, COUNT, (int64_t)names->count) == (int64_t)names->count ||
               fail_cell(err, row, COUNT,
                         "is not the number of hosts in \"%.60s\"; export with " EXPORT, hosts);
    }
    if (!row_has(row, COUNT))
        return fail_at(err, row->origin, NULL,
                       "the row neither names nor counts nodes; export with " EXPORT);
    notices_add(
        &cluster->notices, "PartialDiscovery",
        "the rows name no hosts, so a node in two partitions counts twice; export with " EXPORT);
    SCOPED(buffer) range = {0};
    buffer_format(&range, "node[%zu-%" PRId64 "]", cluster->count + 1,
                  (int64_t)cluster->count + row->value[COUNT]);
    return !row->value[COUNT] || value_ok(expand_hosts(range.text, names), row->origin,
                                          row_heading(row, COUNT), row->text[COUNT], err);
}

static bool read_row(const struct row *row, struct slurm_cluster *into, struct error *err)
{
    struct cluster *cluster = into->cluster;
    struct slurm_node node = {.gres = row_text(row, GRES),
                              .state = row_text(row, STATE),
                              .features = row_text(row, FEATURES),
                              .partitions = row_text(row, PARTITION),
                              .weight = row_text(row, WEIGHT),
                              .origin = row->origin};
    if (row_has(row, AVAILABLE) && text_among(row->text[AVAILABLE], "down|drain|inact|inactive"))
        notices_add(&cluster->notices, "PartialDiscovery",
                    "the partition %.60s is %.20s, but its nodes count as they are; leave out any "
                    "that are in no other",
                    node.partitions ? node.partitions : "of a row", row->text[AVAILABLE]);
    SCOPED(keys) names = {0};
    bool ok = read_amount(row, CPUS, &node.cpu_milli, &cluster->notices, err) &&
              read_amount(row, MEMORY, &node.memory_mib, &cluster->notices, err) &&
              name_nodes(row, cluster, &names, err);
    node.cpu_milli *= 1000;
    return ok && slurm_add_nodes(into, &names, &node, err);
}

static bool read_nodes(struct stream *stream, const struct read_options *options,
                       struct cluster *cluster, struct error *err)
{
    struct slurm_layout layout;
    struct unlabelled_layout unlabelled;
    struct read_options own = *options;
    struct table_setup setup = {
        .schema = &schema, .options = &own, .notices = &cluster->notices, .quiet = true};
    if (slurm_layout_find(stream, options->columns, HEADINGS, &layout)) {
        setup.splitter = slurm_splitter(&layout);
    } else {
        if (!unlabelled_layout_find(stream, options->catalogue, &unlabelled, &cluster->notices,
                                    err))
            return false;
        own.columns = UNLABELLED_COLUMNS;
        setup.splitter = unlabelled_splitter(&unlabelled);
    }
    SCOPED(slurm_cluster) into = {.cluster = cluster, .catalogue = options->catalogue};
    const char *head = stream_head(stream, NULL);
    bool has_sockets = strstr(head, "S:C:T") || strstr(head, "SOCKETS");
    struct table table;
    bool ok = table_open(&table, stream, &setup, err);
    if (ok && !row_binds(&table.row, GRES))
        ok = fail_at(err, table.row.origin, "GRES",
                     "this column is missing, so no GPU shows; export with " EXPORT);
    if (ok && has_sockets && !row_binds(&table.row, CPUS))
        notices_add(&cluster->notices, "PartialDiscovery",
                    "sockets, cores and threads are not read, so CPUs are taken as unlimited; "
                    "export with " EXPORT);
    while (ok && table_next(&table, err))
        ok = read_row(&table.row, &into, err);
    return table_close(&table) && ok;
}

const struct format format_sinfo = {
    .name = "sinfo",
    .summary = "Slurm's `sinfo`, with a Gres column",
    .recognise = recognise,
    .read_cluster = read_nodes,
};
