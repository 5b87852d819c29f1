/* The tables of `sacctmgr -P show assoc`, `sacctmgr -P show qos` and `sshare -a -P -l`. They are
 * read as plain records, since the spaces before an account's name show its depth in the tree. */
#include "input/slurm/config/keys.h"

#include "input/slurm/layout.h"
#include "input/table/typography.h"
#include "input/values/scan.h"
#include "model/columns/columns.h"

enum { MAX_DEPTH = 256 };
enum column_of_name { NAME, USER, PARTITION, PARENT, CLUSTER, NAMING_COLUMNS };

struct account_table;

struct table_kind {
    const char *command;
    const char *naming, *also; /* headings that it must have, in lower case */
    const char *foreign;       /* headings that show it to be another table */
    const struct key_table *keys;
    const char *only; /* if set, the headings whose cells are read */
    bool (*take_row)(struct account_table *table, struct error *err);
};

struct account_table {
    const struct table_kind *kind;
    struct draft *draft;
    struct records records;
    size_t width; /* 0 until the header has been found */
    size_t rows;
    size_t columns[NAMING_COLUMNS]; /* SIZE_MAX if it lacks one */
    const struct slurm_key *keys[MAX_SLURM_COLUMNS];
    const char *cluster;
    size_t depth; /* of the current row */
    const char *accounts_above[MAX_DEPTH];
};

static const char *cell_of(const struct account_table *table, enum column_of_name column)
{
    size_t index = table->columns[column];
    const char *text = index == SIZE_MAX ? "" : cell_at(&table->records.cells, index);
    return *text ? text : NULL;
}

static void take_cells(struct account_table *table, struct draft_entry *entry, bool replace)
{
    for (size_t i = 0; i < table->width; i++) {
        struct setting setting = {table->keys[i], cell_at(&table->records.cells, i),
                                  .origin = table->records.origin};
        if (setting.key && *setting.value && (replace || !entry_get(entry, setting.key->name)))
            entry_set(table->draft, entry, setting);
    }
}

static bool take_qos(struct account_table *table, struct error *err)
{
    struct draft_entry *entry =
        draft_qos(table->draft, cell_of(table, NAME), table->records.origin, err);
    if (entry)
        take_cells(table, entry, true);
    return entry;
}

static struct draft_entry row_association(const struct account_table *table)
{
    const char *user = cell_of(table, USER);
    return (struct draft_entry){.name = cell_of(table, NAME),
                                .user = user,
                                .partition = user ? cell_of(table, PARTITION) : NULL,
                                .origin = table->records.origin};
}

static void place_in_tree(struct account_table *table, struct draft_entry *entry)
{
    if (entry->user)
        return;
    const char *parent = cell_of(table, PARENT);
    size_t depth = MIN(table->depth, MAX_DEPTH - 1);
    for (size_t above = depth; !parent && above > 0; above--)
        parent = table->accounts_above[above - 1];
    for (size_t below = depth; below < MAX_DEPTH; below++)
        table->accounts_above[below] = below == depth ? entry->name : NULL;
    if (parent && !entry->parent)
        entry->parent = arena_text(&table->draft->arena, parent);
    table->draft->has_tree |= parent != NULL;
}

static bool take_association(struct account_table *table, struct error *err)
{
    struct draft_entry *entry = draft_association(table->draft, row_association(table), err);
    if (entry && entry->partition && table->draft->user_partitions.count < MAX_PARTITIONS)
        keys_add_text(&table->draft->user_partitions, entry->partition);
    if (entry) {
        place_in_tree(table, entry);
        take_cells(table, entry, true);
    }
    return entry;
}

/* Without -m, sshare shows a user's associations for partitions as rows that look alike. */
static struct draft_entry *next_of_user(struct account_table *table, struct draft_entry like)
{
    struct entries *all = &table->draft->associations;
    uint32_t plain = association_number(table->draft, like);
    if (!like.user || table->columns[PARTITION] != SIZE_MAX ||
        (plain != KEY_NONE && !all->items[plain].has_usage))
        return NULL;
    const struct keys *partitions = &table->draft->user_partitions;
    for (size_t i = 0; i < partitions->count; i++) {
        like.partition = partitions->items[i];
        uint32_t number = association_number(table->draft, like);
        if (number != KEY_NONE && !all->items[number].has_usage)
            return &all->items[number];
    }
    return NULL;
}

static bool take_share(struct account_table *table, struct error *err)
{
    struct draft_entry *entry = next_of_user(table, row_association(table));
    if (!entry && !(entry = draft_association(table->draft, row_association(table), err)))
        return false;
    if (entry->has_usage || (entry->partition && table->columns[PARTITION] == SIZE_MAX))
        notices_add(&table->draft->notices, "Assumption",
                    "%s does not say which partition a user's row is for, so usage may be given "
                    "to the wrong one or left out; export with sshare -a -P -l -m",
                    base_name(table->records.origin.file));
    entry->has_usage = true;
    place_in_tree(table, entry);
    take_cells(table, entry, false);
    return true;
}

static bool has_heading(const struct cells *cells, const char *names)
{
    for (size_t i = 0; i < cells->count; i++)
        if (text_among(cell_at(cells, i), names))
            return true;
    return false;
}

static bool refuse_table(const struct table_kind *kind, struct origin origin, struct error *err)
{
    return fail_at(err, origin, NULL, "is not the output of %s; export that, with its header",
                   kind->command);
}

static bool take_header(struct account_table *table, struct error *err)
{
    const struct table_kind *kind = table->kind;
    const char *const naming[] = {[NAME] = kind->naming,
                                  [USER] = "user",
                                  [PARTITION] = "partition",
                                  [PARENT] = "parentname|parent name|par name",
                                  [CLUSTER] = "cluster"};
    const struct cells *cells = &table->records.cells;
    struct origin origin = table->records.origin;
    if (cells->count > MAX_SLURM_COLUMNS || !has_heading(cells, kind->also) ||
        has_heading(cells, kind->foreign))
        return refuse_table(kind, origin, err);
    table->width = cells->count;
    memset(table->columns, -1, sizeof table->columns);
    for (size_t i = 0; i < cells->count; i++) {
        const char *heading = cell_at(cells, i);
        for (size_t column = 0; column < NAMING_COLUMNS; column++)
            if (text_among(heading, naming[column]))
                table->columns[column] = i;
        if (!*heading || (kind->only && !text_among(heading, kind->only)))
            continue;
        const struct slurm_key *key = key_find(kind->keys, heading, NULL);
        table->keys[i] = key == &irrelevant_key ? NULL : key;
        if (!key)
            notices_add(&table->draft->notices, "UnknownColumn",
                        "%s: the column \"%.60s\" is not known, and was left out",
                        base_name(origin.file), heading);
    }
    return true;
}

/* One database may serve several clusters. */
static bool is_of_cluster(struct account_table *table, bool *is, struct error *err)
{
    const char *wanted = entry_text(&table->draft->cluster, "ClusterName");
    const char *cluster = cell_of(table, CLUSTER);
    *is = !cluster || !wanted || same_any_case(cluster, wanted);
    if (cluster && !table->cluster)
        table->cluster = arena_text(&table->draft->arena, cluster);
    return !cluster || wanted || same_text(cluster, table->cluster) ||
           fail_at(err, table->records.origin, "Cluster",
                   "the rows are of several clusters; choose one with --system-option "
                   "ClusterName=%.60s",
                   table->cluster);
}

static size_t tidy_cells(struct cells *cells)
{
    size_t filled = 0;
    for (size_t i = 0; i < cells->count; i++) {
        char *cell = cell_at(cells, i);
        const char *text = trim_text(cell);
        memmove(cell, text, strlen(text) + 1);
        filled += *cell != '\0';
    }
    return filled;
}

static bool take_record(struct account_table *table, struct error *err)
{
    struct cells *cells = &table->records.cells;
    for (size_t i = 0; i < cells->count; i++)
        tidy_text(cell_at(cells, i), false);
    if (table->width && table->columns[NAME] < cells->count)
        table->depth = strspn(cell_at(cells, table->columns[NAME]), " ");
    if (!tidy_cells(cells) || table->records.comment)
        return true;
    if (!table->width)
        return !has_heading(cells, table->kind->naming) || take_header(table, err);
    if (cells->count != table->width)
        return fail_at(err, table->records.origin, NULL,
                       "the row has %zu cells and the header %zu; export it again with %s",
                       cells->count, table->width, table->kind->command);
    const char *name = cell_of(table, NAME);
    if (!name)
        return fail_at(err, table->records.origin, NULL, "the row has no %s; fill it in",
                       table->kind->naming);
    bool wanted = false;
    if (text_among(name, table->kind->naming) && has_heading(cells, table->kind->also))
        return true; /* the header again */
    /* Slurm's own names are in lower case. */
    if (names_a_total(name) && lower_case(*name) != *name) {
        notices_add(&table->draft->notices, "TextLeftOut",
                    "%s:%u: the row \"%.40s\" seems to be a total, and was left out",
                    base_name(table->records.origin.file), table->records.origin.line, name);
        return true;
    }
    if (!is_of_cluster(table, &wanted, err))
        return false;
    table->rows += wanted;
    return !wanted || table->kind->take_row(table, err);
}

static bool check_rows(const struct account_table *table, struct origin file, struct error *err)
{
    if (!table->rows && table->cluster)
        return fail_at(err, file, "Cluster",
                       "no row is of the cluster %.60s; if these are meant, add --system-option "
                       "ClusterName=%.60s",
                       entry_text(&table->draft->cluster, "ClusterName"), table->cluster);
    if (table->width && !table->rows)
        return fail_at(err, file, NULL, "has a header but no rows; export it again with %s",
                       table->kind->command);
    return table->rows || refuse_table(table->kind, file, err);
}

static bool read_table(struct draft *draft, const char *path, const struct table_kind *kind,
                       struct error *err)
{
    struct stream *stream = path ? stream_open(path, draft->request->encoding, err) : NULL;
    if (!stream)
        return !path;
    struct origin file = {.file = stream_name(stream)};
    struct slurm_layout layout;
    /* Columns of fixed width cut names and limits short. */
    bool ok = (slurm_layout_find(stream, NULL, kind->naming, &layout) && *layout.delimiter) ||
              refuse_table(kind, file, err);
    if (ok) {
        struct account_table table = {.kind = kind, .draft = draft};
        struct lines lines;
        lines_init(&lines, stream);
        records_init(&table.records, lines, *layout.delimiter, slurm_splitter(&layout));
        while (ok && records_next(&table.records, err))
            ok = take_record(&table, err);
        ok = ok && !table.records.failed && check_rows(&table, file, err);
        records_release(&table.records);
    }
    stream_close(stream);
    return ok;
}

bool read_account_tables(struct draft *draft, struct error *err)
{
    static const struct table_kind qos = {.command = "sacctmgr -P show qos",
                                          .naming = "name",
                                          .also = "name",
                                          .foreign = "account|jobid",
                                          .keys = &qos_keys,
                                          .take_row = take_qos};
    static const struct table_kind assoc = {.command = "sacctmgr -P show assoc",
                                            .naming = "account",
                                            .also = "user",
                                            .foreign = "rawusage|normshares|jobid",
                                            .keys = &association_keys,
                                            .take_row = take_association};
    static const struct table_kind shares = {.command = "sshare -a -P -l",
                                             .naming = "account",
                                             .also = "rawusage",
                                             .foreign = "jobid",
                                             .keys = &association_keys,
                                             .only = "rawshares|rawusage",
                                             .take_row = take_share};
    const struct site_request *request = draft->request;
    return read_table(draft, request->qos, &qos, err) &&
           read_table(draft, request->assoc, &assoc, err) &&
           read_table(draft, request->shares, &shares, err);
}
