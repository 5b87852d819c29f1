/* Reads a generator from a scenario. A shape is a row of a workload table, so it is read as one. */
#include "input/generator/parts.h"

#include "input/native/inline_rows.h"
#include "input/values/units.h"

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && !same_text(*names, name))
        names++;
    return *names != NULL;
}

static bool may_be_range(const char *column)
{
    static const char *const columns[] = {
        "gpus",           "gpu_fraction", "gpu_memory", "gpu_compute", "cpu",
        "gpu_memory_mib", "memory",       "memory_mib", "replicas",    NULL};
    return is_one_of(column, columns);
}

/* Makes ends[0] the row of the shape's lowest values, and ends[1] that of its highest. */
static bool split_ranges(const struct value *shape, const char *file, struct arena *arena,
                         struct fields *ends, struct error *err)
{
    static const char *const own_keys[] = {"name", "weight", "duration", NULL};
    struct fields row;
    if (!inline_row(shape, file, arena, &row, err))
        return false;
    struct field *low = arena_allocate(arena, row.count + 1, sizeof *low);
    struct field *high = arena_allocate(arena, row.count + 1, sizeof *high);

    /* A shape may ask for nothing, but a row must have a cell. */
    low[0] = high[0] = (struct field){"job", "shape"};
    size_t count = 1;
    for (size_t i = 0; i < row.count; i++) {
        struct field cell = row.items[i];
        if (is_one_of(cell.name, own_keys))
            continue;
        if (same_text(cell.name, "arrival") || same_text(cell.name, "job"))
            return fail_at(err, row.origin, cell.name, "the generator sets this; remove it");
        low[count] = high[count] = cell;
        const char *dots = may_be_range(cell.name) ? strstr(cell.value, "..") : NULL;
        if (dots && (dots == cell.value || !dots[2]))
            return fail_at(err, row.origin, cell.name, "a range needs both ends; write LOW..HIGH");
        if (dots) {
            low[count].value = arena_text_n(arena, cell.value, (size_t)(dots - cell.value));
            high[count].value = dots + 2;
        }
        count++;
    }
    ends[0] = (struct fields){.items = low, .count = count, .origin = row.origin};
    ends[1] = (struct fields){.items = high, .count = count, .origin = row.origin};
    return true;
}

static bool check_bounds(const struct job *low, struct job *high, struct origin origin,
                         struct error *err)
{
    const struct ps_request *a = &low->request;
    struct ps_request *b = &high->request;
    if (a->ask == PS_ASK_FRACTION && b->ask == PS_ASK_WHOLE && a->gpus == b->gpus) {
        b->ask = PS_ASK_FRACTION;
        b->amount = PS_PPM - 1;
    }
    if (a->ask != b->ask)
        return fail_at(err, origin, NULL,
                       "the ends of a range are different kinds of request; make two shapes");
    if (a->gpus > b->gpus || a->amount > b->amount || a->compute_ppm > b->compute_ppm ||
        a->cpu_milli > b->cpu_milli || a->memory_mib > b->memory_mib ||
        low->replicas > high->replicas)
        return fail_at(err, origin, NULL, "a range falls; write it as LOW..HIGH");
    return true;
}

/* `shape` arrives with the workload's own duration, and the weight of the shapes before it. */
static bool read_shape(const struct value *map, const char *file, struct job_shape *shape,
                       struct error *err)
{
    const struct value *duration = value_get(map, "duration");
    double weight = 1;
    if (!read_number_key(map, file, (struct number_key){"weight", 0, 1e12}, &weight, err))
        return false;
    shape->weight_so_far += weight;
    shape->name = value_text(map, "name") ? value_text(map, "name") : "job";
    if (!duration)
        return true;
    shape->ends = !same_text(duration->text, "never");
    return !shape->ends || read_duration_distribution(duration, file, &shape->duration_ms, err);
}

static bool read_shapes(struct generator *generator, const struct value *tree,
                        const struct read_options *options, struct error *err)
{
    const char *file = generator->source.path;
    const struct value *list = value_get(tree, "shapes");
    if (!list || list->kind != VALUE_LIST || !list->first)
        return fail_at(err, (struct origin){file, tree->line}, "shapes",
                       "a generator needs a list of them, as in `shapes: [{gpus: 1}]`");
    size_t count = 0;
    for (const struct value *map = list->first; map; map = map->next)
        count++;
    struct fields *rows = arena_allocate(&generator->arena, 2 * count, sizeof *rows);
    generator->shapes = arena_allocate(&generator->arena, count, sizeof *generator->shapes);

    struct job_shape common = {0};
    if (!read_shape(tree, file, &common, err))
        return false;
    common.weight_so_far = 0;
    for (const struct value *map = list->first; map; map = map->next) {
        size_t at = generator->shape_count++;
        generator->shapes[at] = common;
        if (!read_shape(map, file, &generator->shapes[at], err) ||
            !split_ranges(map, file, &generator->arena, &rows[2 * at], err))
            return false;
        common.weight_so_far = generator->shapes[at].weight_so_far;
    }
    if (common.weight_so_far <= 0)
        return fail_at(err, (struct origin){file, list->line}, "shapes",
                       "every weight is 0; raise one");

    struct workload *bounds = &generator->bounds;
    if (!workload_from_rows(rows, 2 * count, options, bounds, err))
        return false;
    if (bounds->count != 2 * count)
        return fail_at(err, (struct origin){file, list->line}, "shapes",
                       "one of them makes no job; check that each has at least one replica");
    for (size_t i = 0; i < count; i++)
        if (!check_bounds(&bounds->jobs[2 * i], &bounds->jobs[2 * i + 1], rows[2 * i].origin, err))
            return false;
    return true;
}

static bool read_size(struct generator *generator, const struct value *tree, struct error *err)
{
    struct origin origin = {generator->source.path, tree->line};
    const struct value *jobs = value_get(tree, "jobs");
    int64_t count = 0;
    double span_ms = 0;
    if (jobs && (!jobs->text || parse_count(jobs->text, MAX_JOBS, &count) || !count))
        return fail_at(err, (struct origin){origin.file, jobs->line}, "jobs",
                       "needs a whole number from 1 to the limit of %d", MAX_JOBS);
    if (!read_time_key(tree, origin.file, "span", &span_ms, err))
        return false;
    generator->jobs = (size_t)count;
    generator->span_ms = (int64_t)span_ms;
    if (!generator->jobs && !generator->span_ms)
        return fail_at(err, origin, tree->key,
                       "the generator has no size; add `jobs: 1000` or `span: 7d`");
    return generator_check_size(generator, origin, err);
}

struct generator *generator_read(const struct value *tree, const char *file,
                                 const struct read_options *options, struct error *err)
{
    static const char *const keys[] = {"name",     "jobs",   "span", "arrivals",
                                       "duration", "shapes", NULL};
    struct generator *generator = generator_new();
    generator->source =
        (struct source){.path = file, .format = "generator", .digest = inline_digest(tree)};
    if (inline_check_keys(tree, keys, file, err) &&
        read_arrival_distribution(value_get(tree, "arrivals"), file, &generator->arrivals, err) &&
        read_size(generator, tree, err) && read_shapes(generator, tree, options, err))
        return generator;
    generator_free(generator);
    return NULL;
}
