#include "study/check/baseline.h"

#include "input/io/document.h"
#include "input/values/scan.h"
#include "input/values/units.h"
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
    if (folder_lists(folder, SEEDS_FILE))
        paths.seeds = arena_format(arena, "%s" SEEDS_FILE, lead);
    if (folder_lists(folder, "summary.json") || (is_folder && !if_present(paths.summary)))
        paths.folder = folder;
    return paths;
}

/* Passes over what is no figure, such as a key that a later release has added. */
static void add_metrics(struct metrics *metrics, const struct value *value, struct metric metric,
                        size_t depth)
{
    metric.path[depth] = value->key;
    if (value->kind == VALUE_MAP && depth + 1 < METRIC_DEPTH)
        for (const struct value *child = value->first; child; child = child->next)
            add_metrics(metrics, child, metric, depth + 1);

    char *end = NULL;
    metric.value = value->text ? strtod(value->text, &end) : (double)NAN;
    SCOPED(buffer) name = {0};
    metric_name(&metric, &name);
    metric.unit = metric_kind_of(name.text)->unit;
    if (value->kind == VALUE_NULL || (end && end != value->text && !*end && isfinite(metric.value)))
        metrics_add(metrics, metric);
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

const struct field *baseline_find_fact(const struct baseline *baseline, const char *name)
{
    for (size_t i = 0; i < baseline->fact_count; i++)
        if (same_text(baseline->facts[i].name, name))
            return &baseline->facts[i];
    return NULL;
}

const char *baseline_fact(const struct baseline *baseline, const char *name)
{
    const struct field *fact = baseline_find_fact(baseline, name);
    return fact ? fact->value : NULL;
}

const struct seed_run *baseline_find_seed(const struct baseline *baseline, uint64_t seed)
{
    for (size_t i = 0; i < baseline_runs(baseline); i++)
        if (baseline_run(baseline, i)->seed == seed)
            return baseline_run(baseline, i);
    return NULL;
}

/* All but its metrics, from a summary's settings or an item of `seeds`. */
static bool read_run(const struct value *map, struct seed_run *run)
{
    const char *seed = value_text(map, "seed"), *gaps = value_text(map, "gap_scale");
    const char *jobs = value_text(map, "steady_jobs");
    int64_t number = 0;
    if (!seed || parse_count(seed, INT64_MAX, &number))
        return false;
    run->seed = (uint64_t)number;
    return (!gaps || (!parse_real(gaps, &run->gap_scale) && run->gap_scale >= 0)) &&
           (!jobs || !parse_count(jobs, MAX_JOBS, &run->steady_jobs));
}

static bool add_seeds(struct baseline *baseline, const struct value *list, const char *path,
                      struct error *err)
{
    size_t capacity = baseline->seed_count;
    if (list->kind != VALUE_LIST || !list->first)
        return fail_at(err, (struct origin){path, list->line}, "seeds",
                       "is not a list of seeds; store the baseline again");
    for (const struct value *item = value_first(list); item; item = item->next) {
        struct seed_run run = {0};
        const struct value *figures = value_get(item, "figures");
        if (!read_run(item, &run) || !figures || figures->kind != VALUE_MAP || !figures->first ||
            baseline->seed_count == MAX_CHECK_SEEDS ||
            (baseline->seed_count && baseline_find_seed(baseline, run.seed)))
            return fail_at(err, (struct origin){path, item->line}, "seeds",
                           "is not a further seed with its figures, of at most %d; store the "
                           "baseline again",
                           MAX_CHECK_SEEDS);
        for (const struct value *entry = figures->first; entry; entry = entry->next)
            add_metrics(&run.metrics, entry, (struct metric){0}, 0);
        APPEND(baseline->seeds, baseline->seed_count, capacity, run);
    }
    return true;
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
        else if (same_text(entry->key, "seeds"))
            read = read && add_seeds(baseline, entry, stream_name(stream), err);
        else if (!same_text(entry->key, "schema"))
            add_metrics(&baseline->metrics, entry, (struct metric){0}, 0);
        if (same_text(entry->key, "work"))
            baseline->work = same_text(needed, "work") ? WORK_BESIDE : WORK_INSIDE;
    }
    stream_close(stream);
    (void)read_run(value_get(root, "settings"), &baseline->only); /* those of any release will do */
    baseline->only.metrics = baseline->metrics;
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
            add_document(baseline, stream_open(paths->work, NULL, err), "work", err)) &&
           (!paths->seeds || baseline->seed_count ||
            add_document(baseline, stream_open(paths->seeds, NULL, err), "seeds", err));
}

struct seed_run seed_run_of(const struct result *result)
{
    const struct settings *settings = &result->settings;
    struct seed_run run = {settings->seed, settings->gap_scale, settings->steady_jobs, {0}};
    const struct metrics *lists[] = {&result->metrics, &result->work};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            if (!lists[list]->items[i].word)
                metrics_add(&run.metrics, lists[list]->items[i]);
    return run;
}

static void add_seeds_json(struct json *json, const struct baseline *baseline, bool with_work)
{
    json_array(json, "seeds");
    for (size_t i = 0; i < baseline->seed_count; i++) {
        const struct seed_run *run = &baseline->seeds[i];
        struct metrics figures = run->metrics;
        while (!with_work && same_text(figures.items[figures.count - 1].path[0], "work"))
            figures.count--;
        json_object(json, NULL);
        json_unsigned(json, "seed", run->seed);
        if (run->gap_scale > 0)
            json_number(json, "gap_scale", run->gap_scale);
        if (run->steady_jobs)
            json_integer(json, "steady_jobs", run->steady_jobs);
        json_object(json, "figures");
        json_metrics(json, &figures);
        json_end(json);
        json_end(json);
    }
    json_end(json);
}

void baseline_seeds_json(const struct baseline *baseline, struct buffer *out)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_integer(&json, "schema", RESULT_SCHEMA);
    add_seeds_json(&json, baseline, true);
    json_end(&json);
}

void baseline_json(const struct result *result, bool with_work, const struct baseline *seeded,
                   struct buffer *out)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    run_summary_keys(&json, result);
    if (with_work)
        run_work_keys(&json, result);
    if (seeded->seed_count)
        add_seeds_json(&json, seeded, with_work);
    json_end(&json);
}

bool baseline_of(const struct result *result, struct baseline *baseline, struct error *err)
{
    SCOPED(buffer) text = {0};
    baseline_json(result, true, baseline, &text);
    return add_document(baseline, stream_from_memory("summary.json", text.text, text.length, err),
                        "jobs", err);
}

void baseline_release(struct baseline *baseline)
{
    metrics_release(&baseline->metrics);
    for (size_t i = 0; i < baseline->seed_count; i++)
        metrics_release(&baseline->seeds[i].metrics);
    FREE_ALL(baseline->facts, baseline->seeds);
    arena_release(&baseline->arena);
    *baseline = (struct baseline){0};
}
