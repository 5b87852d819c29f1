/* Release 1.0.0 wrote no record. Its runs and sweeps name their inputs, by base name, and most of
 * their settings, which is enough wherever the inputs are in one folder. */
#include "base/containers/keys.h"
#include "input/table/records.h"
#include "input/values/scan.h"
#include "report/charts/cdf.h"
#include "session/scenario.h"
#include "study/rerun/record.h"

#define NOT_ENOUGH "release 1.0.0 did not record "
#define BY_HAND "; give the command again with another --out, and compare the two"

static void add_input(struct rerun_record *record, const char *name)
{
    for (size_t i = 0; i < record->input_count; i++)
        if (same_text(record->inputs[i].path, name))
            return;
    APPEND(record->inputs, record->input_count, record->input_capacity,
           (struct file_read){.path = name});
}

/* Rows and generators go by the name of the scenario that held them. */
static bool add_source(struct rerun_record *record, const char *option, const struct value *source,
                       struct error *err)
{
    const char *file = value_text(source, "file"), *format = value_text(source, "format");
    if (!file || !format)
        return true;
    if (same_text(file, "stdin"))
        return fail(err, "%s: its %s came from standard input" BY_HAND, record->path, option);
    if (record->input_count == MAX_OBJECT_KEYS)
        return fail(err, "%s: names more than the limit of %d files", record->path,
                    MAX_OBJECT_KEYS);
    if (!text_among(format, "inline|generator")) {
        record_add_option(record, option, file);
        add_input(record, file);
        return true;
    }
    const char *stem = arena_text_n(&record->arena, file, strcspn(file, "."));
    record->scenario = builtin_scenario(stem) ? stem : file;
    if (record->scenario == file)
        add_input(record, file);
    return true;
}

/* What stood under `inputs.other` of a run, or `options` of a sweep, with ", " between values. */
static bool add_other(struct rerun_record *record, const struct value *entry, struct error *err)
{
    struct option_set run = {.groups = OPTIONS_INPUT | OPTIONS_SIMULATION};
    if (!entry->key || !entry->text)
        return true;
    const struct option_spec *option = option_set_find(run, entry->key);
    const char *text = entry->text;
    /* A file stands as its digest. If the scenario does not name it, that shows as a change. */
    bool is_digest = strspn(text, "0123456789abcdef") == 16 && strchr(",", text[16]);
    if (is_digest || same_text(text, "as in the scenario"))
        return (record->scenario && !same_text(entry->key, "plugin")) ||
               fail(err, "%s: " NOT_ENOUGH "where its %.80s came from" BY_HAND, record->path,
                    entry->key);
    if (!option) {
        record_add_option(record, "system-option",
                          arena_format(&record->arena, "%s=%s", entry->key, text));
        return true;
    }
    for (const char *end; option->traits & OPTION_MANY && (end = strstr(text, ", "));
         text = end + 2)
        record_add_option(record, entry->key,
                          arena_text_n(&record->arena, text, (size_t)(end - text)));
    record_add_option(record, entry->key, text);
    return true;
}

static bool add_others(struct rerun_record *record, const struct value *map, struct error *err)
{
    for (const struct value *entry = value_first(map); entry; entry = entry->next)
        if (!add_other(record, entry, err))
            return false;
    return true;
}

static void add_settings(struct rerun_record *record, const struct value *settings)
{
    static const struct field options[] = {{"mode", "mode"},
                                           {"queue", "queue"},
                                           {"sharing", "sharing"},
                                           {"system", "system"},
                                           {"seed", "seed"},
                                           {"load", "load"},
                                           {"warmup", "warmup_s"},
                                           {"mtbf", "mean_up_s"},
                                           {"mttr", "mean_repair_s"},
                                           {"checkpoint", "checkpoint_s"},
                                           {"slowdown", "slowdown"},
                                           {"mig-setup", "mig_setup_s"},
                                           {"preempt-min-runtime", "preempt_min_runtime_s"},
                                           {"reclaim-min-runtime", "reclaim_min_runtime_s"}};
    const struct value *rules = value_get(settings, "rules");
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *text = value_text(settings, options[i].value);
        text = text ? text : value_text(rules, options[i].value);
        if (text)
            record_add_option(record, options[i].name, text);
    }
    if (value_text(settings, "gap_scale") && !value_text(settings, "load"))
        record_add_option(record, "gap-scale", value_text(settings, "gap_scale"));
    record_add_option(record, "ties",
                      same_text(value_text(rules, "ties_by_name"), "true") ? "name" : "file");
    if (same_text(value_text(rules, "consolidation"), "false"))
        record_add_option(record, "no-consolidation", "true");
    const char *policy = value_text(settings, "policy");
    const char *argument = value_text(settings, "policy_argument");
    if (policy)
        record_add_option(record, "policy",
                          argument ? arena_format(&record->arena, "%s:%s", policy, argument)
                                   : policy);
}

static bool read_run(struct rerun_record *record, const struct value *summary, struct error *err)
{
    static const char *const sources[] = {"cluster", "workload", "running", "queues", "events"};
    const struct value *inputs = value_get(summary, "inputs");
    record->command = "run";
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (!add_source(record, sources[i], value_get(inputs, sources[i]), err))
            return false;
    add_settings(record, value_get(summary, "settings"));
    return add_others(record, value_get(inputs, "other"), err);
}

enum { WORKLOAD, SHARING = 2, POLICY, QUEUE, LOAD, SEED, SYSTEM, AXES };

/* The values of a sweep's axes, in the order of their first rows. */
struct stored_axes {
    struct keys values[AXES];
    uint32_t last[AXES];
    bool was_given[AXES]; /* it changes within one workload and system, as no default does */
};

static void stored_axes_release(struct stored_axes *axes)
{
    for (size_t i = 0; i < AXES; i++)
        keys_release(&axes->values[i]);
}

static void take_row(struct stored_axes *axes, const struct cells *cells, size_t columns)
{
    uint32_t now[AXES] = {0};
    for (size_t i = 0; i < MIN(columns, cells->count); i++)
        now[i] = keys_add_text(&axes->values[i], cell_at(cells, i));
    bool alike = now[WORKLOAD] == axes->last[WORKLOAD] && now[SYSTEM] == axes->last[SYSTEM];
    for (size_t i = 0; i < AXES; i++) {
        axes->was_given[i] |= alike && now[i] != axes->last[i];
        axes->last[i] = now[i];
    }
}

/* Only runs.csv has the values in the order in which they were given. */
static bool read_axes(struct rerun_record *record, const char *path, struct error *err)
{
    static const char *const options[AXES] = {
        [SHARING] = "sharing", [POLICY] = "policy", [QUEUE] = "queue",
        [LOAD] = "load",       [SEED] = "seeds",    [SYSTEM] = "system"};
    struct stream *stream = stream_open(path, NULL, err);
    if (!stream)
        return false;
    SCOPED(records) rows = {0};
    SCOPED(stored_axes) axes = {0};
    struct lines lines;
    lines_init(&lines, stream);
    records_init(&rows, lines, ',', (struct splitter){0});
    bool has_system = records_next(&rows, err) && rows.cells.count > SYSTEM &&
                      same_text(cell_at(&rows.cells, SYSTEM), "system");
    for (size_t row = 0; !rows.failed && row < MAX_SWEEP_RUNS && records_next(&rows, err); row++)
        take_row(&axes, &rows.cells, has_system ? AXES : SYSTEM);
    stream_close(stream);
    for (size_t i = SHARING; i < AXES; i++) {
        const struct keys *values = &axes.values[i];
        bool are_defaults = i != SYSTEM && values->count > 1 && !axes.was_given[i];
        for (size_t j = 0; !are_defaults && j < values->count; j++)
            if (*values->items[j])
                record_add_option(record, options[i], arena_text(&record->arena, values->items[j]));
    }
    return !rows.failed;
}

static bool read_sweep(struct rerun_record *record, const struct value *comparison,
                       const char *folder, struct error *err)
{
    static const struct field lists[] = {{"workload", "workloads"}, {"cluster", "clusters"}};
    record->command = "compare";
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const struct value *list = value_get(value_get(comparison, "inputs"), lists[i].value);
        for (const struct value *source = value_first(list); source; source = source->next)
            if (!add_source(record, lists[i].name, source, err))
                return false;
    }
    return add_others(record, value_get(comparison, "options"), err) &&
           read_axes(record, file_in(folder, "runs.csv", &record->arena), err);
}

static bool has(struct rerun_record *record, const char *folder, const char *name)
{
    record->path = file_in(folder, name, &record->arena);
    return is_file(record->path);
}

bool record_of_release_1(struct rerun_record *record, const char *folder, struct error *err)
{
    const struct value *root;
    if (is_file(file_in(folder, CDF_FILE, &record->arena))) /* which came with the record */
        return fail(err, "%s: is missing; restore it, or make the result again", record->path);
    if (has(record, folder, "summary.json"))
        return read_json(record->path, &record->arena, &root, err) && read_run(record, root, err);
    if (has(record, folder, "comparison.json"))
        return read_json(record->path, &record->arena, &root, err) &&
               read_sweep(record, root, folder, err);
    if (has(record, folder, "plan.json") || has(record, folder, "inspect.json"))
        return fail(err,
                    "%s: has no " RECORD_FILE " beside it, as " NOT_ENOUGH
                    "the options of this command" BY_HAND,
                    record->path);
    return fail(err, "%s: holds no result; give a folder that --out wrote", folder);
}
