#include "report/files/input_csv.h"

#include "model/columns/cells.h"
#include "report/files/csv_writer.h"

struct csv_table {
    struct csv_writer csv;
    const struct schema *schema;
    bool used[MAX_SCHEMA_COLUMNS];
    struct keys resources;
    struct buffer cell, guarded;
};

/* Writes the cell that has been built, and clears it. */
static void put_cell(struct csv_table *table, int column)
{
    const char *text = buffer_text(&table->cell);
    enum cell_kind kind = column < 0 ? CELL_QUANTITY : table->schema->columns[column].kind;
    if (kind > CELL_TEXT) {
        csv_headings(&table->csv, text); /* a number, whose minus sign needs no guard */
    } else if (!column && names_a_total(text + strspn(text, "'"))) {
        buffer_clear(&table->guarded);
        buffer_format(&table->guarded, "'%s", text);
        csv_text(&table->csv, table->guarded.text);
    } else {
        csv_text(&table->csv, text);
    }
    buffer_clear(&table->cell);
}

static void note_resources(struct csv_table *table, const struct ps_resource *resources,
                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        keys_add_text(&table->resources, resources[i].name);
}

static void end_row(struct csv_table *table, const struct ps_resource *resources, size_t count)
{
    for (size_t i = 0; i < table->resources.count; i++) {
        resource_cell(resources, count, table->resources.items[i], &table->cell);
        put_cell(table, -1);
    }
    csv_end_row(&table->csv);
}

static void put_header(struct csv_table *table)
{
    for (size_t i = 0; i < table->schema->count; i++)
        if (table->used[i])
            csv_text(&table->csv, table->schema->columns[i].name);
    for (size_t i = 0; i < table->resources.count; i++) {
        buffer_format(&table->cell, "res:%s", table->resources.items[i]);
        csv_text(&table->csv, table->cell.text);
        buffer_clear(&table->cell);
    }
    csv_end_row(&table->csv);
}

static void note_use(struct csv_table *table, int column)
{
    table->used[column] |= table->cell.length > 0;
    buffer_clear(&table->cell);
}

static void table_finish(struct csv_table *table)
{
    csv_finish(&table->csv);
    keys_release(&table->resources);
    buffer_release(&table->cell);
    buffer_release(&table->guarded);
}

/* A node has a row for each of its device specs, and one if it has none. */
static size_t row_count(const struct ps_node_spec *node)
{
    return node->device_spec_count ? node->device_spec_count : 1;
}

/* Could a reader take part of this name for a count, as in "2x3090" or "Z1 x4"? */
static bool may_seem_counted(const char *model)
{
    return (*model >= '0' && *model <= '9') || strpbrk(model, "*(") || strstr(model, " x") ||
           strstr(model, " X");
}

static void device_row_cell(const struct cluster *cluster, size_t index, size_t row, int column,
                            struct buffer *out)
{
    const struct ps_node_spec *node = &cluster->nodes[index];
    const struct ps_device_spec *device = node->device_spec_count ? &node->devices[row] : NULL;
    /* After the true count, the rest of the cell is read as the name. */
    if (column == NODE_MODEL && device && device->model && may_seem_counted(device->model->name))
        buffer_format(out, "%dx ", device->count);
    enum column_role role = node_schema.columns[column].role;
    if (!row || role == ROLE_IDENTITY || role == ROLE_DEVICE)
        node_cell(node, &cluster->facts[index], device, (enum node_column)column, out);
}

static void describe_node(const struct cluster *cluster, size_t index, struct buffer *out)
{
    const struct ps_node_spec *node = &cluster->nodes[index];
    buffer_clear(out);
    for (size_t row = 0; row < row_count(node); row++) {
        for (int column = 0; column < (int)node_schema.count; column++) {
            if (node_schema.columns[column].role != ROLE_IDENTITY)
                device_row_cell(cluster, index, row, column, out);
            buffer_add(out, "\n");
        }
    }
    for (size_t i = 0; i < node->resource_count; i++)
        buffer_format(out, "%s=%lld\n", node->resources[i].name,
                      (long long)node->resources[i].amount_milli);
}

/* How many nodes from `first` on are NAME-0, NAME-1, ... of one row, and alike. */
static size_t counted_run(const struct cluster *cluster, size_t first)
{
    const char *row_name = cluster->facts[first].row_name;
    SCOPED(buffer) name = {0}, model = {0}, other = {0};
    size_t count = 0;
    for (; first + count < cluster->count; count++) {
        buffer_clear(&name);
        buffer_format(&name, "%s-%zu", row_name, count);
        if (!same_text(name.text, cluster->nodes[first + count].name))
            break;
        describe_node(cluster, first + count, count ? &other : &model);
        if (count && !same_text(model.text, other.text))
            break;
    }
    return count > 1 && keys_find_text(&cluster->names, row_name) == KEY_NONE ? count : 1;
}

static void put_node(struct csv_table *table, const struct cluster *cluster, size_t index,
                     size_t count)
{
    const struct ps_node_spec *node = &cluster->nodes[index];
    for (size_t row = 0; row < row_count(node); row++) {
        for (int column = 0; column < (int)node_schema.count; column++) {
            if (!table->used[column])
                continue;
            if (column == NODE_NAME && count > 1)
                buffer_add(&table->cell, cluster->facts[index].row_name);
            else if (column == NODE_COUNT)
                buffer_format(&table->cell, "%zu", count);
            else
                device_row_cell(cluster, index, row, column, &table->cell);
            put_cell(table, column);
        }
        end_row(table, node->resources, row ? 0 : node->resource_count);
    }
}

void write_cluster_csv(FILE *file, const struct cluster *cluster)
{
    struct csv_table table = {
        .csv.file = file,
        .schema = &node_schema,
        .used = {[NODE_NAME] = true, [NODE_COUNT] = true, [NODE_MODEL] = true, [NODE_GPUS] = true}};
    FREED size_t *runs = allocate(cluster->count, sizeof *runs);
    for (size_t i = 0; i < cluster->count; i += runs[i]) {
        const struct ps_node_spec *node = &cluster->nodes[i];
        runs[i] = counted_run(cluster, i);
        note_resources(&table, node->resources, node->resource_count);
        for (size_t row = 0; row < row_count(node); row++) {
            for (int column = 0; column < (int)node_schema.count; column++) {
                device_row_cell(cluster, i, row, column, &table.cell);
                note_use(&table, column);
            }
        }
    }
    put_header(&table);
    for (size_t i = 0; i < cluster->count; i += runs[i])
        put_node(&table, cluster, i, runs[i]);
    table_finish(&table);
}

void write_workload_csv(FILE *file, const struct workload *workload)
{
    struct csv_table table = {
        .csv.file = file, .schema = &job_schema, .used = {[JOB_NAME] = true, [JOB_GPUS] = true}};
    table.used[JOB_ARRIVAL] = table.used[JOB_DURATION] = workload->has_times;
    for (size_t i = 0; i < workload->extra_count; i++)
        note_resources(&table, workload->extras[i].resources, workload->extras[i].resource_count);
    for (size_t i = 0; i < workload->count; i++) {
        const struct job *job = &workload->jobs[i];
        for (int column = 0; column < (int)job_schema.count; column++) {
            if (!table.used[column]) {
                job_cell(workload, job, (enum job_column)column, &table.cell);
                note_use(&table, column);
            }
        }
    }
    table.used[JOB_QUEUE] |= table.used[JOB_PARTITION]; /* or that would be read as the queue */
    put_header(&table);
    for (size_t i = 0; i < workload->count; i++) {
        const struct job *job = &workload->jobs[i];
        for (int column = 0; column < (int)job_schema.count; column++) {
            if (table.used[column]) {
                job_cell(workload, job, (enum job_column)column, &table.cell);
                put_cell(&table, column);
            }
        }
        const struct ps_extra *extra = &workload->extras[job->request.extra];
        end_row(&table, extra->resources, extra->resource_count);
    }
    table_finish(&table);
}

bool folder_write_cluster(struct folder *folder, const char *name, const struct cluster *cluster,
                          struct error *err)
{
    FILE *file = folder_begin(folder, name, err);
    if (file)
        write_cluster_csv(file, cluster);
    return file && folder_end(folder, err);
}

bool folder_write_workload(struct folder *folder, const struct workload *workload,
                           struct error *err)
{
    FILE *file = folder_begin(folder, "workload.csv", err);
    if (file)
        write_workload_csv(file, workload);
    return file && folder_end(folder, err);
}
