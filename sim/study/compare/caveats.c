/* What could make a ranking mislead: the runs' notices, and what only a comparison can see. */
#include "base/number.h"
#include "input/values/scan.h"
#include "model/extension/extension.h"
#include "study/compare/comparison.h"
#include "study/compare/grid.h"
#include "study/run/report/assumptions.h"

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

static double gain_in(const struct comparison *comparison, const struct variant *variant,
                      const char *metric)
{
    struct measure measure = {.column = keys_find_text(&comparison->records->columns, metric)};
    return comparison_figure(comparison, &measure, variant->cell, variant->one_case->baseline->cell)
        .difference.mean;
}

/* Allocation counts all that a job blocks, so a variant can raise it by wasting more. */
static void note_rounding(struct comparison *comparison, const struct comparison_case *one_case)
{
    const double least_points = 0.005;
    if (!text_among(one_case->measures[MEASURE_MAIN].name,
                    "utilization.allocated|utilization.final|fill.allocated_at_100"))
        return;
    for (size_t i = 0; i < comparison->variant_count; i++) {
        const struct variant *variant = &one_case->variants[i];
        double gain = variant->figures[MEASURE_MAIN].difference.mean;
        double rounding = gain_in(comparison, variant, "utilization.allocated") -
                          gain_in(comparison, variant, "utilization.requested");
        if (fabs(rounding) >= least_points && rounding * gain > gain * gain / 2 &&
            !notices_find(&comparison->notices, "RoundingInAllocation"))
            notices_add(
                &comparison->notices, "RoundingInAllocation",
                "%s allocates %s than %s mainly because its jobs block %s GPU that they did "
                "not ask for; see --rank-by utilization.requested",
                variant->name, gain > 0 ? "more" : "less", one_case->baseline->name,
                gain > 0 ? "more" : "less");
    }
}

/* How many settings of its parameters were tried, for the policy, the queue and --defragment. */
static size_t variant_grid_size(const struct comparison *comparison, const struct variant *variant)
{
    const struct sweep *sweep = comparison->sweep;
    size_t cells = 1;
    for (enum sweep_axis axis = AXIS_POLICY; axis <= AXIS_DEFRAGMENT; axis++) {
        const char *label = sweep_label(sweep, variant->cell, axis);
        if (sweep->sizes[axis] == 1 || axis == AXIS_ESTIMATES)
            continue;
        size_t alike = 0;
        for (size_t i = 0; i < sweep->sizes[axis]; i++) {
            const struct sweep_value *other = &sweep->values[axis][i];
            alike +=
                axis_is_time(axis) ? other->time_ms > 0 : grid_cells_alike(label, other->label);
        }
        bool is_tuned =
            axis_is_time(axis) ? sweep_value(sweep, variant->cell, axis)->time_ms > 0 : alike > 0;
        cells *= is_tuned ? alike : 1;
    }
    return cells;
}

static void note_best_of_grid(struct comparison *comparison, const struct comparison_case *one_case)
{
    size_t cells = variant_grid_size(comparison, one_case->variants);
    if (cells > 1 && !notices_find(&comparison->notices, "BestOfGrid"))
        notices_add(&comparison->notices, "BestOfGrid",
                    "%s is the best of %zu settings on the very runs that measure it, so its "
                    "figures and its lead are likely too good; run it alone against its rivals on "
                    "other %s before you report them",
                    one_case->variants->name, cells,
                    one_case->seeds_matter ? "--seeds" : "jobs, as --steady or --vary draws them,");
}

static bool same_value(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

bool seeds_repeat(const struct comparison *comparison, size_t cell)
{
    const struct run_log *records = comparison->records;
    size_t seeds = comparison->sweep->seed_count, first = cell * seeds;
    SCOPED(notices) notices = {0};
    for (uint32_t column = 0; column < records->columns.count; column++) {
        size_t seed = 1;
        while (seed < seeds && same_value(run_log_value(records, first, column),
                                          run_log_value(records, first + seed, column)))
            seed++;
        if (seed == seeds)
            continue;
        if (!(metric_kind_of(records->columns.items[column])->traits & NEEDS_FRAGMENTATION))
            return false;
        run_log_notices(records, first + seed, true, &notices);
        if (!notices_find(&notices, "Sampled"))
            return false;
    }
    return true;
}

static double value_in(const struct run_log *records, size_t run, const char *metric)
{
    return run_log_value(records, run, keys_find_text(&records->columns, metric));
}

static double evictions_of(const struct run_log *records, size_t run)
{
    return value_in(records, run, "evictions.preemptions") +
           value_in(records, run, "evictions.moves") +
           value_in(records, run, "evictions.by_faults");
}

/* Turnaround is of the jobs that ended, so it is blind to the eviction of one that never does. */
static bool evicts_beside_unfinished(const struct comparison *comparison,
                                     const struct comparison_case *one_case)
{
    const struct run_log *records = comparison->records;
    size_t seeds = comparison->sweep->seed_count;
    for (size_t i = 0; i < comparison->variant_count * seeds; i++) {
        size_t run = one_case->variants[i / seeds].cell * seeds + i % seeds;
        if (evictions_of(records, run) > 0 &&
            value_in(records, run, "jobs.finished") < value_in(records, run, "jobs.started"))
            return true;
    }
    return false;
}

void add_case_caveats(struct comparison *comparison, const struct comparison_case *one_case)
{
    const struct measure *main = &one_case->measures[MEASURE_MAIN];
    note_overcommit(comparison, one_case);
    note_rounding(comparison, one_case);
    note_best_of_grid(comparison, one_case);
    if (one_case->evicts && !starts_with(main->name, "turnaround_s.") &&
        !starts_with(main->name, "bounded_slowdown."))
        notices_add(&comparison->notices, "EvictionsNotInWaits",
                    "jobs were evicted, and waits leave out the time after an eviction; the mean "
                    "turnaround, turnaround_s.mean, counts it for the jobs that ended");
    else if (evicts_beside_unfinished(comparison, one_case))
        notices_add(&comparison->notices, "EvictionsNotInWaits",
                    "jobs were evicted, and some jobs never end; the time that one of those loses "
                    "is in neither waits nor turnaround, so see --metric jobs.preempted");
    if (one_case->main_first && isnan(one_case->variants->figures[MEASURE_MAIN].value.mean))
        notices_add(&comparison->notices, "NothingToRankBy",
                    "--rank-by: no variant has a figure for %s, so the other columns decide",
                    main->name);
}

/* The models on which a run started jobs, as a digest of their columns. */
static uint64_t models_used(const struct run_log *records, size_t run, size_t *count)
{
    uint64_t digest = 0;
    for (uint32_t column = 0; column < records->columns.count; column++) {
        const char *name = records->columns.items[column];
        if (starts_with(name, "by_model.") && ends_with(name, ".jobs") &&
            run_log_value(records, run, column) > 0) {
            digest = hash_bytes(digest, &column, sizeof column);
            ++*count;
        }
    }
    return digest;
}

static void gather_assumptions(struct comparison *comparison)
{
    const struct run_log *records = comparison->records;
    const struct sweep *sweep = comparison->sweep;
    uint64_t first_models = 0;
    bool models_differ = false;
    for (size_t cell = 0; cell * sweep->seed_count < records->count; cell++) {
        size_t first = cell * sweep->seed_count;
        struct settings settings = sweep_settings(sweep, first);
        struct assumption_facts facts = {.settings = &settings,
                                         .workload =
                                             sweep_value(sweep, cell, AXIS_WORKLOAD)->workload,
                                         .speeds = sweep->shared.speeds};
        uint64_t models = models_used(records, first, &facts.models_used);
        if (cell % sweep_cells_from(sweep, AXIS_CLUSTER) == 0)
            first_models = models;
        /* An extension's jobs have their own speed on each model. Drawn jobs have no list yet. */
        bool has_jobs = !facts.workload ||
                        (facts.workload->count && !(facts.workload->jobs->flags & JOB_TEMPLATE));
        models_differ |=
            sweep->sizes[AXIS_CLUSTER] > 1 && has_jobs && models && models != first_models;
        if (records->runs[first].fill)
            continue;
        for (size_t run = first; run < first + sweep->seed_count; run++) {
            facts.most_tenants =
                fmax(facts.most_tenants, value_in(records, run, "sharing.most_tenants"));
            facts.waited += value_in(records, run, "jobs.waited");
            facts.evictions += evictions_of(records, run) -
                               fmax(value_in(records, run, "evictions.suspensions"), 0);
        }
        comparison->assumptions |= assumptions_of(facts);
    }
    if (!models_differ || sweep->shared.speeds)
        return;
    comparison->assumptions &= ~(unsigned)ASSUMES_SAME_SPEED;
    notices_add(
        &comparison->notices, "SameSpeed",
        "the clusters have different GPU models, and a job is taken to run as fast on "
        "each, so a faster model gets no credit for it; give --speeds FILE or --speeds typical");
}

static void ask_extension(struct comparison *comparison)
{
    const struct sweep *sweep = comparison->sweep;
    size_t count = sweep->sizes[AXIS_CLUSTER];
    FREED const struct cluster **clusters =
        (const struct cluster **)allocate(count, sizeof *clusters);
    for (size_t i = 0; i < count; i++)
        clusters[i] = sweep->values[AXIS_CLUSTER][i].cluster;
    extension.note_clusters(sweep->shared.extension, clusters, count, &comparison->notices);
}

void add_sweep_caveats(struct comparison *comparison)
{
    gather_notices(comparison);
    if (comparison->sweep->shared.extension)
        ask_extension(comparison);
    gather_assumptions(comparison);
}
