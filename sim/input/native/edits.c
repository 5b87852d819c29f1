/* A scenario's `override` and `assume`. */
#include "input/input.h"

#include "input/build.h"
#include "input/native/job_rows.h"
#include "input/native/node_rows.h"
#include "input/values/scan.h"
#include "model/columns/cells.h"

#include <fnmatch.h>

struct edit {
    const struct fields *where, *set;
    int *where_columns; /* NO_COLUMN for res:NAME */
    struct row row;     /* of `set` */
    struct cells cells;
    struct buffer cell, pattern;
};

static bool edit_init(struct edit *edit, const struct schema *schema, const struct fields *where,
                      const struct fields *set, struct error *err)
{
    static const struct fields everything = {0};
    *edit = (struct edit){.where = where ? where : &everything, .set = set};
    edit->where_columns = allocate(edit->where->count, sizeof(int));
    row_init(&edit->row, schema);
    for (size_t i = 0; i < edit->where->count; i++) {
        const char *name = edit->where->items[i].name;
        edit->where_columns[i] = heading_match(schema, name).column;
        if (schema == &job_schema && same_heading(name, schema->columns[JOB_PARTITION].name))
            edit->where_columns[i] = JOB_PARTITION;
        if (edit->where_columns[i] == NO_COLUMN && !resource_in_heading(name))
            return refuse_column_name(schema, edit->where->origin, name, err);
    }
    if (!set->count)
        return fail_at(err, set->origin, "set", "is empty; name a column and its value");
    if (!row_load_fields(&edit->row, set, &edit->cells, err))
        return false;
    if (edit->row.bound & edit->row.of_role[ROLE_IDENTITY])
        return fail_at(err, set->origin, "set",
                       "cannot change names or the count of nodes; edit the file instead");
    for (size_t i = 0; i < schema->count; i++)
        if ((edit->row.bound & ~edit->row.present) >> i & 1)
            return fail_cell(err, &edit->row, (int)i, "has no value; give one");
    return true;
}

/* Reading a row may change it, so each use gets a fresh one. */
static bool edit_reload(struct edit *edit, struct error *err)
{
    cells_clear(&edit->cells);
    for (size_t i = 0; i < edit->set->count; i++) {
        const char *value = edit->set->items[i].value ? edit->set->items[i].value : "";
        cells_add_trimmed(&edit->cells, value, strlen(value));
    }
    return row_load(&edit->row, &edit->cells, err);
}

static void edit_release(struct edit *edit)
{
    free(edit->where_columns);
    row_release(&edit->row);
    cells_release(&edit->cells);
    buffer_release(&edit->cell);
    buffer_release(&edit->pattern);
}

static bool same_memory(const char *a, const char *b)
{
    int32_t a_mib = 0, b_mib = 0;
    return !parse_memory(a, 0, &a_mib) && !parse_memory(b, 0, &b_mib) && a_mib == b_mib;
}

/* Does one of the patterns "a|b" match one of the items "x|y" in `cell`? It cuts up the cell. */
static bool cell_matches(struct edit *edit, const char *patterns, const struct ps_model *model)
{
    buffer_add(&edit->cell, "|");
    buffer_clear(&edit->pattern);
    buffer_format(&edit->pattern, "%s|", patterns ? patterns : "");
    struct buffer *lists[] = {&edit->cell, &edit->pattern};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (char *bar = lists[i]->text; (bar = strchr(bar, '|')); bar++)
            *bar = '\0';

    const char *last_pattern = edit->pattern.text + edit->pattern.length;
    const char *last_item = edit->cell.text + edit->cell.length;
    for (const char *pattern = edit->pattern.text; pattern < last_pattern;
         pattern += strlen(pattern) + 1) {
        if (model && ps_model_matches(model, pattern))
            return true;
        for (const char *item = edit->cell.text; item < last_item; item += strlen(item) + 1)
            if (same_any_case(pattern, item) || !fnmatch(pattern, item, 0) ||
                same_memory(pattern, item))
                return true;
    }
    return false;
}

static void add_fields(struct buffer *out, const struct fields *fields)
{
    for (size_t i = 0; i < fields->count; i++)
        buffer_format(out, "%s%.60s=%.100s", i ? ", " : "", fields->items[i].name,
                      fields->items[i].value ? fields->items[i].value : "");
}

static void note_edit(const struct edit *edit, struct notices *notices, size_t changed,
                      const char *noun, const char *remark)
{
    SCOPED(buffer) text = {0};
    doubts_report(&edit->row.doubts, notices);
    add_fields(&text, edit->set);
    buffer_format(&text, " was set on %zu %s%s", changed, noun, changed == 1 ? "" : "s");
    if (edit->where->count) {
        buffer_add(&text, " with ");
        add_fields(&text, edit->where);
    }
    notices_add(notices, "Assumption", "%s%s%s", text.text, remark,
                changed ? "" : "; check what it should match");
}

/* A blank cell matches as the value that it stands for. */
static void job_cell_in_full(const struct workload *workload, const struct job *job, int column,
                             struct buffer *out)
{
    job_cell(workload, job, (enum job_column)column, out);
    if (column == JOB_PARTITION && strchr(buffer_text(out), ',')) {
        /* A list matches as a whole, and by each of its names. */
        FREED char *names = duplicate(out->text, out->length + 1, 1);
        for (char *comma = names; (comma = strchr(comma, ','));)
            *comma = '|';
        buffer_format(out, "|%s", names);
    }
    if (out->length)
        return;
    if (column == JOB_QUEUE || column == JOB_PARTITION)
        buffer_add(out, workload->queues.items[job->queue]);
    else if (column == JOB_PRIORITY || column == JOB_REPLICAS)
        buffer_format(out, "%d", column == JOB_PRIORITY ? DEFAULT_PRIORITY : 1);
    else if (job_schema.columns[column].kind == CELL_BOOLEAN)
        buffer_add(out,
                   column == JOB_IS_PREEMPTIBLE && job->flags & JOB_PREEMPTIBLE ? "yes" : "no");
}

static bool job_matches(struct edit *edit, const struct workload *workload, const struct job *job)
{
    const struct ps_extra *extra = &workload->extras[job->request.extra];
    for (size_t i = 0; i < edit->where->count; i++) {
        const struct field *field = &edit->where->items[i];
        int column = edit->where_columns[i];
        const char *patterns = field->value;
        bool truth = false;
        buffer_clear(&edit->cell);
        if (column == NO_COLUMN) {
            resource_cell(extra->resources, extra->resource_count, resource_in_heading(field->name),
                          &edit->cell);
        } else {
            job_cell_in_full(workload, job, column, &edit->cell);
            if (job_schema.columns[column].kind == CELL_BOOLEAN && patterns &&
                !parse_boolean(patterns, &truth))
                patterns = truth ? "yes" : "no";
        }
        if (!cell_matches(edit, patterns, NULL))
            return false;
    }
    return true;
}

bool workload_assume(struct workload *workload, const struct fields *where,
                     const struct fields *set, const struct read_options *options,
                     struct error *err)
{
    struct edit edit;
    SCOPED(job_reader) reader = {.workload = workload, .catalogue = options->catalogue};
    bool ok = edit_init(&edit, &job_schema, where, set, err);
    /* "Jobs of this queue need 20 GiB" does not give its CPU jobs a GPU. */
    bool needs_gpu = row_has_role(&edit.row, ROLE_DEVICE) && !row_has(&edit.row, JOB_GPUS);
    size_t changed = 0, without_gpu = 0;
    for (size_t i = 0; ok && i < workload->count; i++) {
        struct job *job = &workload->jobs[i];
        if (job->flags & JOB_ASKS_NOTHING || !job_matches(&edit, workload, job))
            continue;
        if (needs_gpu && !job->request.gpus) {
            without_gpu++;
            continue;
        }
        ok = edit_reload(&edit, err) &&
             job_apply_row(&reader, &edit.row, job_name(workload, job), job, err) &&
             check_replicas(job, set->origin, err);
        changed++;
    }
    SCOPED(buffer) remark = {0};
    if (without_gpu)
        buffer_format(&remark, ", but not on %zu with no GPU", without_gpu);
    if (ok)
        note_edit(&edit, &workload->notices, changed, "job", buffer_text(&remark));
    edit_release(&edit);
    return ok;
}

static bool device_matches(struct edit *edit, const struct cluster *cluster, size_t index,
                           const struct ps_device_spec *device)
{
    const struct ps_node_spec *node = &cluster->nodes[index];
    const struct node_facts *facts = &cluster->facts[index];
    for (size_t i = 0; i < edit->where->count; i++) {
        const struct field *field = &edit->where->items[i];
        int column = edit->where_columns[i];
        buffer_clear(&edit->cell);
        if (column == NO_COLUMN)
            resource_cell(node->resources, node->resource_count, resource_in_heading(field->name),
                          &edit->cell);
        else
            node_cell(node, facts, device, (enum node_column)column, &edit->cell);
        if (column == NODE_NAME)
            buffer_format(&edit->cell, "|%s", facts->row_name);
        if (!edit->cell.length && (column == NODE_STATE ||
                                   (device && (column == NODE_MODEL || column == NODE_GPU_MEMORY ||
                                               column == NODE_SHARING || column == NODE_VENDOR))))
            buffer_add(&edit->cell, column == NODE_STATE ? "up" : "|unknown");
        if (!edit->cell.length && column == NODE_BILLING)
            buffer_add(&edit->cell, "always");
        if (!cell_matches(edit, field->value,
                          column == NODE_MODEL && device ? device->model : NULL))
            return false;
    }
    return true;
}

/* Fills the device cells that `set` lacks from the device, bar what came with a replaced model. */
static bool inherit_cells(struct edit *edit, const struct catalogue *catalogue,
                          const struct ps_device_spec *device, struct arena *arena,
                          struct error *err)
{
    struct row *row = &edit->row;
    bool new_model = row_has(row, NODE_MODEL);
    bool replaced = new_model && catalogue_entry_of(catalogue, device->model);
    int64_t count = 0;
    bool counted =
        new_model && split_counted_model(arena_text(arena, row->text[NODE_MODEL]), &count);
    for (column_set left = row->of_role[ROLE_DEVICE]; left; left &= left - 1) {
        int column = first_column(left);
        bool from_model = column == NODE_GPU_MEMORY || column == NODE_VENDOR ||
                          column == NODE_RESERVE ||
                          (column == NODE_SHARING && device->model && device->model->unified);
        if (row_has(row, column) || (replaced && from_model) || (counted && column == NODE_GPUS) ||
            (column == NODE_SHARING && !device->sharing))
            continue;
        buffer_clear(&edit->cell);
        node_cell(&(struct ps_node_spec){0}, &(struct node_facts){0}, device,
                  (enum node_column)column, &edit->cell);
        if (column == NODE_GPU_MEMORY && !device->memory_mib) {
            if (!new_model)
                row_put(row, column, CELL_WORD);
        } else if (edit->cell.length &&
                   !row_set(row, column, arena_text(arena, edit->cell.text), err)) {
            return false;
        }
    }
    return true;
}

static bool override_device(struct edit *edit, struct cluster *cluster,
                            const struct catalogue *catalogue, struct ps_device_spec *device,
                            struct error *err)
{
    SCOPED(arena) arena = {0};
    struct ps_device_spec changed[MAX_ROW_MODELS] = {{0}};
    struct ps_error error;
    size_t count = 0;
    bool ok = edit_reload(edit, err) &&
              (!device->count || inherit_cells(edit, catalogue, device, &arena, err)) &&
              devices_from_row(cluster, catalogue, &edit->row, changed, &count, err);
    if (ok && count > 1)
        ok = fail_cell(err, &edit->row, NODE_MODEL, "names several models; give one");
    if (ok && count && !ps_device_spec_check(changed, &error))
        ok = fail_cell(err, &edit->row, NODE_SHARING, "%s", error.message);
    *device = changed[0];
    return ok;
}

/* The new labels, then the old ones with other keys. */
static const char *merged_labels(struct arena *arena, const char *old, const char *fresh)
{
    SCOPED(buffer) all = {0};
    buffer_format(&all, "|%s", fresh);
    size_t fresh_length = all.length;
    for (size_t length = 0; old && *old; old += length + (old[length] == '|')) {
        length = strcspn(old, "|");
        size_t key = strcspn(old, "=|");
        bool replaced = false;
        for (const char *at = all.text; at < all.text + fresh_length;
             at += 1 + strcspn(at + 1, "|"))
            replaced |= strcspn(at + 1, "=|") == key && memcmp(at + 1, old, key) == 0;
        if (!replaced)
            buffer_format(&all, "|%.*s", (int)length, old);
    }
    return arena_text(arena, all.text + 1);
}

struct override {
    struct edit edit;
    struct cluster *cluster;
    const struct catalogue *catalogue;
    size_t changed;
};

/* A node with no GPU gains some only if `set` says how many. */
static bool override_devices(struct override *override, size_t index, bool *matched,
                             struct error *err)
{
    struct cluster *cluster = override->cluster;
    struct edit *edit = &override->edit;
    struct ps_node_spec *node = &cluster->nodes[index];
    size_t count = node->device_spec_count;
    bool edits_devices =
        edit->row.bound & (count ? edit->row.of_role[ROLE_DEVICE] : COLUMN_BIT(NODE_GPUS));
    FREED struct ps_device_spec *devices = allocate(count + 1, sizeof *devices);
    size_t kept = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < count + !count; i++) {
        devices[kept] = count ? node->devices[i] : (struct ps_device_spec){0};
        bool matches = device_matches(edit, cluster, index, count ? &node->devices[i] : NULL);
        *matched |=
            matches && (edits_devices || edit->row.bound & ~edit->row.of_role[ROLE_DEVICE] ||
                        edit->row.resource_binding_count);
        if (matches && edits_devices)
            ok = override_device(edit, cluster, override->catalogue, &devices[kept], err);
        kept += devices[kept].count > 0;
    }
    if (ok && *matched && edits_devices) {
        cluster->gpus -= node_gpus(node);
        node->devices = arena_duplicate(&cluster->arena, devices, kept, sizeof *devices);
        node->device_spec_count = kept;
        if (row_binds(&edit->row, NODE_MODEL))
            cluster->facts[index].product = NULL;
        forget_allocatable(&cluster->facts[index], &cluster->arena);
        ok = check_devices(cluster, node, edit->set->origin, err);
        cluster->gpus += node_gpus(node);
    }
    return ok;
}

static bool override_node(struct override *override, size_t index, struct error *err)
{
    struct cluster *cluster = override->cluster;
    struct ps_node_spec *node = &cluster->nodes[index];
    const char *labels = node->labels;
    bool matched = false;
    if (!override_devices(override, index, &matched, err))
        return false;
    if (!matched)
        return true;
    override->changed++;
    if (!edit_reload(&override->edit, err) ||
        !node_apply_row(cluster, &override->edit.row, node, &cluster->facts[index], err))
        return false;
    if (node->labels && node->labels != labels)
        node->labels = merged_labels(&cluster->arena, labels, node->labels);
    return true;
}

static void withdraw_advice(struct notices *notices)
{
    static const char instead[] = "That is as read, before the overrides";
    _Static_assert(sizeof instead <= sizeof OVERRIDE_ADVICE, "it is written in place");
    for (size_t i = 0; i < notices->count; i++) {
        char *advice = strstr(notices->items[i].message, OVERRIDE_ADVICE);
        if (advice)
            memcpy(advice, instead, sizeof instead);
    }
}

bool cluster_override(struct cluster *cluster, const struct fields *where, const struct fields *set,
                      const struct read_options *options, struct error *err)
{
    struct override override = {.cluster = cluster, .catalogue = options->catalogue};
    bool ok = edit_init(&override.edit, &node_schema, where, set, err);
    for (size_t i = 0; ok && i < cluster->count; i++)
        ok = override_node(&override, i, err);
    if (ok) {
        note_edit(&override.edit, &cluster->notices, override.changed, "node", "");
        build_device_notices(cluster, options->catalogue);
        if (override.changed && row_has_role(&override.edit.row, ROLE_DEVICE))
            withdraw_advice(&cluster->notices);
    }
    edit_release(&override.edit);
    return ok;
}
