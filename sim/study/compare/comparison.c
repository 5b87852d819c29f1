#include "study/compare/comparison.h"

static double measure_value(const struct run_log *records, const struct measure *measure,
                            size_t run)
{
    if (measure->column != KEY_NONE)
        return run_log_value(records, run, measure->column);
    return run_log_value(records, run, keys_find_text(&records->columns, "jobs.rejected")) +
           run_log_value(records, run, keys_find_text(&records->columns, "jobs.waiting"));
}

static enum paired_verdict judge(struct estimate difference, bool higher_is_better)
{
    if (isnan(difference.mean))
        return VERDICT_UNKNOWN;
    if (difference.mean == 0 && !(difference.margin > 0))
        return VERDICT_SAME;
    if (fabs(difference.mean) <= difference.margin)
        return VERDICT_NOISE;
    return (difference.mean > 0) == higher_is_better ? VERDICT_BETTER : VERDICT_WORSE;
}

struct variant_figure comparison_figure(const struct comparison *comparison,
                                        const struct measure *measure, size_t cell,
                                        size_t against_cell)
{
    size_t seeds = comparison->sweep->seed_count;
    FREED double *values = allocate(seeds, sizeof *values);
    struct variant_figure figure;
    for (size_t i = 0; i < seeds; i++)
        values[i] = measure_value(comparison->records, measure, cell * seeds + i);
    figure.value = estimate_of(&comparison->estimator, values);
    for (size_t i = 0; i < seeds; i++)
        values[i] -= measure_value(comparison->records, measure, against_cell * seeds + i);
    figure.difference = estimate_of(&comparison->estimator, values);
    figure.verdict = judge(figure.difference, measure->higher_is_better);
    return figure;
}

double case_most(const struct comparison *comparison, struct case_cells cells, const char *metric)
{
    size_t seeds = comparison->sweep->seed_count;
    uint32_t column = keys_find_text(&comparison->records->columns, metric);
    double most = NAN;
    for (size_t variant = 0; variant < comparison->variant_count; variant++)
        for (size_t i = 0; i < seeds; i++)
            most = fmax(most,
                        run_log_value(comparison->records,
                                      (cells.first + variant * cells.stride) * seeds + i, column));
    return most;
}

const char *comparison_label(const struct comparison *comparison, size_t cell, enum sweep_axis axis)
{
    const struct sweep *sweep = comparison->sweep;
    if (axis == AXIS_QUEUE && !sweep_value(sweep, cell, axis)->label &&
        comparison->records->runs[cell * sweep->seed_count].fill)
        return "none";
    return sweep_label(sweep, cell, axis);
}

/* A figure that does not exist is worse than any that does. */
static int better_first(const struct variant *a, const struct variant *b)
{
    for (size_t place = 0; place < a->one_case->measure_count; place++) {
        size_t i = case_ranking_measure(a->one_case, place);
        double x = a->figures[i].value.mean;
        double y = b->figures[i].value.mean;
        if (!isnan(x) != !isnan(y))
            return isnan(x) ? 1 : -1;
        if (x < y || x > y)
            return (x > y) == a->one_case->measures[i].higher_is_better ? -1 : 1;
    }
    return 0;
}

static int by_rank(const void *first, const void *second)
{
    const struct variant *a = first, *b = second;
    int order = better_first(a, b);
    return order ? order : ORDER(a->index, b->index);
}

static bool loads_are_variants(const struct sweep *sweep)
{
    return sweep->sizes[AXIS_LOAD] > 1 &&
           sweep_cells_from(sweep, AXIS_CLUSTER) == sweep->sizes[AXIS_LOAD];
}

/* By the axes that tell the variants of a case apart. */
static const char *variant_name(struct comparison *comparison, size_t cell)
{
    const struct sweep *sweep = comparison->sweep;
    if (loads_are_variants(sweep))
        return arena_format(&comparison->arena, "load %s", sweep_label(sweep, cell, AXIS_LOAD));
    SCOPED(buffer) name = {0};
    for (enum sweep_axis axis = AXIS_CLUSTER; axis < AXIS_LOAD; axis++)
        if (sweep->sizes[axis] > 1)
            add_to_name(&name, axis, sweep_label(sweep, cell, axis));
    return arena_text(&comparison->arena,
                      name.length ? name.text : sweep_label(sweep, cell, AXIS_POLICY));
}

static void rank_variants(struct comparison *comparison, struct comparison_case *one_case,
                          struct case_cells cells)
{
    struct arena *arena = &comparison->arena;
    size_t count = comparison->variant_count;
    struct variant *variants = arena_allocate(arena, count, sizeof *variants);
    for (size_t variant = 0; variant < count; variant++) {
        size_t cell = cells.first + variant * cells.stride;
        struct variant_figure *figures =
            arena_allocate(arena, one_case->measure_count, sizeof *figures);
        for (size_t i = 0; i < one_case->measure_count; i++)
            figures[i] = comparison_figure(comparison, &one_case->measures[i], cell, cells.first);
        bool repeats = seeds_repeat(comparison, cell);
        for (size_t i = 0; !repeats && i < one_case->measure_count; i++)
            one_case->seeds_matter |= figures[i].value.margin > 0;
        variants[variant] = (struct variant){.one_case = one_case,
                                             .cell = cell,
                                             .index = variant,
                                             .repeats = repeats,
                                             .name = variant_name(comparison, cell),
                                             .figures = figures};
    }
    qsort(variants, count, sizeof *variants, by_rank);
    for (size_t i = 0; i < count; i++) {
        bool tied = i > 0 && better_first(&variants[i - 1], &variants[i]) == 0;
        variants[i].rank = tied ? variants[i - 1].rank : i + 1;
        if (variants[i].index == 0)
            one_case->baseline = &variants[i];
    }
    one_case->variants = variants;
}

bool comparison_init(struct comparison *comparison, const struct sweep *sweep,
                     const struct run_log *records, const struct comparison_request *request,
                     struct error *err)
{
    size_t loads = loads_are_variants(sweep) ? 1 : sweep->sizes[AXIS_LOAD];
    size_t workload_cells = sweep_cells_from(sweep, AXIS_CLUSTER);
    *comparison = (struct comparison){.sweep = sweep,
                                      .records = records,
                                      .estimator = estimator_for(sweep->seed_count),
                                      .case_count = sweep->sizes[AXIS_WORKLOAD] * loads,
                                      .variant_count = workload_cells / loads,
                                      .options = request->options,
                                      .others_requested = request->other_count > 0};
    struct arena *arena = &comparison->arena;
    comparison->cases =
        arena_allocate(arena, comparison->case_count, sizeof(struct comparison_case));
    for (size_t i = 0; i < comparison->case_count; i++) {
        struct comparison_case *one_case = &comparison->cases[i];
        size_t cell = i / loads * workload_cells + i % loads;
        const char *load = loads_are_variants(sweep) ? NULL : sweep_label(sweep, cell, AXIS_LOAD);
        one_case->title = arena_format(arena, "%s%s%s", sweep_label(sweep, cell, AXIS_WORKLOAD),
                                       load ? " at load " : "", load ? load : "");
        one_case->fill = records->runs[cell * sweep->seed_count].fill;
        struct case_cells cells = {cell, loads};
        if (!choose_measures(comparison, one_case, cells, request, err))
            return false;
        rank_variants(comparison, one_case, cells);
        comparison->seeds_matter |= one_case->seeds_matter;
        add_case_caveats(comparison, one_case);
    }
    add_sweep_caveats(comparison);
    return true;
}

void comparison_release(struct comparison *comparison)
{
    notices_release(&comparison->notices);
    arena_release(&comparison->arena);
}
