#include "study/check/baseline.h"

#include "input/io/document.h"
#include "input/values/scan.h"
#include "study/run/report/report.h"

#include <sys/stat.h>

static const char *if_present(const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 ? path : NULL;
}

struct baseline_paths baseline_locate(const char *path, struct arena *arena)
{
    struct stat found;
    bool is_folder = ends_with(path, "/") || (stat(path, &found) == 0 && S_ISDIR(found.st_mode));
    struct baseline_paths paths = {.summary = path};
    if (!is_folder && !same_text(base_name(path), "summary.json"))
        return paths;

    const char *lead = is_folder
                           ? arena_format(arena, "%s%s", path, ends_with(path, "/") ? "" : "/")
                           : arena_text_n(arena, path, (size_t)(base_name(path) - path));
    const char *folder = *lead ? lead : ".";
    paths.summary = arena_format(arena, "%ssummary.json", lead);
    paths.work = if_present(arena_format(arena, "%swork.json", lead));
    paths.incomplete = if_present(arena_format(arena, "%s" FOLDER_INCOMPLETE, lead)) != NULL;
    if (is_folder)
        paths.placements = if_present(arena_format(arena, "%splacements.csv", lead));
    if (folder_lists(folder, "summary.json") || (is_folder && !if_present(paths.summary)))
        paths.folder = folder;
    return paths;
}

/* Passes over what is no figure, such as a key that a later release has added. */
static void add_metrics(struct baseline *baseline, const struct value *value, struct metric metric,
                        size_t depth)
{
    metric.path[depth] = value->key;
    if (value->kind == VALUE_MAP && depth + 1 < METRIC_DEPTH)
        for (const struct value *child = value->first; child; child = child->next)
            add_metrics(baseline, child, metric, depth + 1);

    char *end = NULL;
    metric.value = value->text ? strtod(value->text, &end) : (double)NAN;
    SCOPED(buffer) name = {0};
    metric_name(&metric, &name);
    metric.unit = metric_kind_of(name.text)->unit;
    if (value->kind == VALUE_NULL || (end && end != value->text && !*end && isfinite(metric.value)))
        metrics_add(&baseline->metrics, metric);
}

static void add_facts(struct baseline *baseline, const struct value *value, const char *name)
{
    if (value->text || value->kind == VALUE_NULL)
        APPEND(baseline->facts, baseline->fact_count, baseline->fact_capacity,
               (struct field){name, value->text});
    if (value->kind == VALUE_MAP)
        for (const struct value *child = value->first; child; child = child->next)
            add_facts(baseline, child, arena_format(&baseline->arena, "%s.%s", name, child->key));
}

static bool check_schema(const struct value *root, const char *path, const char *needed,
                         struct error *err)
{
    struct origin origin = {path, root->line};
    const char *schema = value_text(root, "schema");
    long version = schema ? strtol(schema, NULL, 10) : 0;
    if (version > RESULT_SCHEMA)
        return fail_at(err, origin, "schema",
                       "%ld is from a later packsim, and this one reads up to %d; upgrade packsim",
                       version, RESULT_SCHEMA);
    if (version < 1 || !value_first(value_get(root, needed)))
        return fail_at(err, origin, NULL,
                       "is not a result of `packsim run`; give the summary.json of --out, or what "
                       "--json printed");
    return true;
}

/* Closes the stream, which is NULL after a failure. `needed` is a key that the file must have. */
static bool add_document(struct baseline *baseline, struct stream *stream, const char *needed,
                         struct error *err)
{
    const struct value *root = NULL;
    bool read = stream && document_read(stream, &baseline->arena, &root, err) &&
                check_schema(root, stream_name(stream), needed, err);
    for (const struct value *entry = read ? root->first : NULL; entry; entry = entry->next) {
        if (text_among(entry->key, "inputs|settings|engine"))
            add_facts(baseline, entry, entry->key);
        else if (!same_text(entry->key, "schema"))
            add_metrics(baseline, entry, (struct metric){0}, 0);
        if (same_text(entry->key, "work"))
            baseline->work = same_text(needed, "work") ? WORK_BESIDE : WORK_INSIDE;
    }
    stream_close(stream);
    return read;
}

bool baseline_read(const struct baseline_paths *paths, struct baseline *baseline, struct error *err)
{
    struct origin origin = {paths->summary, 0};
    if (paths->incomplete)
        return fail_at(err, origin, NULL,
                       "its folder is incomplete (see " FOLDER_INCOMPLETE "); run it again");
    if (!same_text(paths->summary, "-") && !if_present(paths->summary))
        return fail_at(err, origin, NULL,
                       "there is no such result; store one with `packsim check --baseline FILE "
                       "--update` or `packsim run --out DIR`");
    return add_document(baseline, stream_open(paths->summary, NULL, err), "jobs", err) &&
           (!paths->work || baseline->work == WORK_INSIDE ||
            add_document(baseline, stream_open(paths->work, NULL, err), "work", err));
}

void baseline_json(const struct result *result, bool with_work, struct buffer *out)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    run_summary_keys(&json, result);
    if (with_work)
        run_work_keys(&json, result);
    json_end(&json);
}

bool baseline_of(const struct result *result, struct baseline *baseline, struct error *err)
{
    SCOPED(buffer) text = {0};
    baseline_json(result, true, &text);
    return add_document(baseline, stream_from_memory("summary.json", text.text, text.length, err),
                        "jobs", err);
}

void baseline_release(struct baseline *baseline)
{
    metrics_release(&baseline->metrics);
    free(baseline->facts);
    arena_release(&baseline->arena);
    *baseline = (struct baseline){0};
}
