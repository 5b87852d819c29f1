#include "study/compare/comparison.h"

#include "base/number.h"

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
    for (size_t i = 0; i < a->one_case->measure_count; i++) {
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
            buffer_format(&name, "%s%s", name.length ? " / " : "", sweep_label(sweep, cell, axis));
    return arena_text(&comparison->arena,
                      name.length ? name.text : sweep_label(sweep, cell, AXIS_POLICY));
}

static void rank_variants(struct comparison *comparison, struct comparison_case *one_case,
                          size_t first_cell, size_t stride)
{
    struct arena *arena = &comparison->arena;
    size_t count = comparison->variant_count;
    struct variant *variants = arena_allocate(arena, count, sizeof *variants);
    for (size_t variant = 0; variant < count; variant++) {
        size_t cell = first_cell + variant * stride;
        struct variant_figure *figures =
            arena_allocate(arena, one_case->measure_count, sizeof *figures);
        for (size_t i = 0; i < one_case->measure_count; i++) {
            figures[i] = comparison_figure(comparison, &one_case->measures[i], cell, first_cell);
            comparison->seeds_matter |= figures[i].value.margin > 0;
        }
        variants[variant] = (struct variant){.one_case = one_case,
                                             .cell = cell,
                                             .index = variant,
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

/* Seeds mostly repeat one another's notices with other counts, so each variant's first speaks. */
static void gather_notices(struct comparison *comparison)
{
    const struct run_log *records = comparison->records;
    const struct sweep *sweep = comparison->sweep;
    FREED bool *seen = allocate(records->notice_lists.count, sizeof *seen);
    for (int later_seeds = 0; later_seeds < 2; later_seeds++) {
        for (size_t run = 0; run < records->count; run += later_seeds ? 1 : sweep->seed_count) {
            if (!seen[records->runs[run].notices])
                run_log_notices(records, run, later_seeds, &comparison->notices);
            seen[records->runs[run].notices] = true;
        }
    }

    const struct sweep_value *clusters = sweep->values[AXIS_CLUSTER];
    bool inflated = records->runs[0].fill && sweep->values[AXIS_LOAD][0].load > 0;
    for (size_t i = 1; inflated && i < sweep->sizes[AXIS_CLUSTER]; i++)
        if (clusters[i].cluster->gpus != clusters[0].cluster->gpus)
            notices_add(&comparison->notices, "DifferentDemand",
                        "in a fill, --load is of each cluster's own capacity, so a larger cluster "
                        "gets more jobs; leave it out to give them all the same");
}

/* Time-slicing books no memory, which flatters it in every other column. */
static void note_overcommit(struct comparison *comparison, const struct comparison_case *one_case)
{
    const struct run_log *records = comparison->records;
    struct measure exposed = {.column =
                                  keys_find_text(&records->columns, "sharing.overcommit_jobs")};
    const struct variant *winner = one_case->variants;
    double jobs = comparison_figure(comparison, &exposed, winner->cell, winner->cell).value.mean;
    if (jobs > 0 && comparison->sweep->sizes[AXIS_SHARING] > 1)
        notices_add(&comparison->notices, "OvercommitRisk",
                    "%s ranks first for %s, but %s of its jobs share a GPU whose memory is "
                    "overcommitted, and could fail; see --metric sharing.overcommit_jobs",
                    winner->name, one_case->title, human_count(ceil(jobs)).text);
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
        if (!choose_measures(comparison, one_case, cell * sweep->seed_count, request, err))
            return false;
        rank_variants(comparison, one_case, cell, loads);
        note_overcommit(comparison, one_case);
    }
    gather_notices(comparison);
    return true;
}

void comparison_release(struct comparison *comparison)
{
    notices_release(&comparison->notices);
    arena_release(&comparison->arena);
}
