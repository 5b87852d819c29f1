#include "model/extension/extension.h"
#include "replay/simulate.h"
#include "study/compare/comparison.h"

#define TURNAROUND "turnaround_s.mean"
#define LEVELS_WAIT "topology.mean_wait_s"

enum { MAX_USUAL = 4 };

/* The main one first. */
static const char *const *usual_measures(const struct comparison *comparison,
                                         const struct comparison_case *one_case, size_t run)
{
    static const char *const inflation[MAX_USUAL] = {"fill.allocated_at_100", "utilization.final",
                                                     "fill.fgd_fragmentation_at_100"};
    static const char *const fill[MAX_USUAL] = {"utilization.final", "fragmentation.final"};
    static const char *const no_queue[MAX_USUAL] = {"utilization.allocated", "fragmentation.mean"};
    static const char *const slowed[MAX_USUAL] = {TURNAROUND, "wait_s.mean",
                                                  "utilization.allocated", "slowdown.mean"};
    static const char *const at_speed[MAX_USUAL] = {TURNAROUND, "wait_s.mean", "wait_s.p95",
                                                    "utilization.allocated"};
    static const char *const replay[MAX_USUAL] = {"wait_s.mean", "wait_s.p95",
                                                  "utilization.allocated", "fragmentation.mean"};
    const struct run_log *records = comparison->records;
    const struct sweep *sweep = comparison->sweep;
    if (sweep->shared.extension)
        return extension.measures;
    if (one_case->fill) {
        uint32_t column = keys_find_text(&records->columns, inflation[0]);
        return isnan(run_log_value(records, run, column)) ? fill : inflation;
    }
    for (size_t cell = 0; cell < sweep_cells_from(sweep, AXIS_CLUSTER); cell++) {
        struct settings settings = sweep_settings(sweep, cell * sweep->seed_count);
        if (queue_traits_of(&settings).keeps_jobs)
            return sweep_settings(sweep, run).slowdown ? slowed
                   : sweep->shared.speeds              ? at_speed
                                                       : replay;
    }
    return no_queue;
}

static const char *without_direction(const char *text, struct arena *arena)
{
    bool directed = ends_with(text, ":max") || ends_with(text, ":min");
    return arena_text_n(arena, text, strlen(text) - (directed ? strlen(":max") : 0));
}

static bool check_metric(const struct run_log *records, const char *name, struct error *err)
{
    struct suggestion suggestion = {.typed = name};
    if (same_text(name, NEVER_STARTED) || run_log_has_metric(records, &suggestion))
        return true;
    if (suggestion.best)
        return fail(err, "unknown metric '%.80s'; did you mean '%s'?", name, suggestion.best);
    return fail(err, "unknown metric '%.80s'; `packsim run --json` shows them all", name);
}

bool check_measures_early(const struct comparison_request *request, const struct run_log *records,
                          struct error *err)
{
    SCOPED(arena) arena = {0};
    bool known = true;
    for (size_t i = 0; known && i <= request->other_count; i++) {
        const char *text = i < request->other_count ? request->others[i] : request->main;
        const char *name = text ? without_direction(text, &arena) : NULL;
        if (name && !starts_with(name, "by_") && !same_text(metric_kind_of(name)->key, name))
            known = check_metric(records, name, err);
    }
    return known;
}

static const char *heading_of(struct comparison *comparison, const struct metric_kind *kind,
                              const char *name)
{
    const char *heading = kind->phrase ? kind->label : name;
    const char *currency = sweep_settings(comparison->sweep, 0).currency;
    return kind->unit == UNIT_MONEY && currency
               ? arena_format(&comparison->arena, "%s (%s)", heading, currency)
               : heading;
}

static bool add_measure(struct comparison *comparison, struct comparison_case *one_case,
                        const char *text, struct error *err)
{
    const struct run_log *records = comparison->records;
    const char *name = without_direction(text, &comparison->arena);
    bool directed = text[strlen(name)] != '\0';
    for (size_t i = 0; i < one_case->measure_count; i++)
        if (same_text(one_case->measures[i].name, name))
            return true;
    uint32_t column = keys_find_text(&records->columns, name);
    if (column == KEY_NONE)
        return check_metric(records, name, err);
    const struct metric_kind *kind = metric_kind_of(name);
    one_case->measures[one_case->measure_count++] = (struct measure){
        .name = name,
        .heading = heading_of(comparison, kind, name),
        .phrase = kind->phrase ? kind->phrase : name,
        .unit = kind->unit,
        .higher_is_better = directed ? ends_with(text, ":max") : kind->traits & HIGHER_IS_BETTER,
        .column = column,
    };
    return true;
}

/* A wait ends at a job's first start, so a queue that evicts is judged by turnaround, and where
 * only faults evict, it is shown. */
static bool add_leading(struct comparison *comparison, struct comparison_case *one_case,
                        struct case_cells cells, const char *usual, struct error *err)
{
    bool by_queue = case_most(comparison, cells, "evictions.preemptions") > 0 ||
                    case_most(comparison, cells, "evictions.moves") > 0;
    one_case->evicts = by_queue || case_most(comparison, cells, "evictions.by_faults") > 0;
    bool turnaround = one_case->evicts && !isnan(case_most(comparison, cells, TURNAROUND));
    if (turnaround && by_queue && !add_measure(comparison, one_case, TURNAROUND, err))
        return false;
    if (!one_case->main_first && !add_measure(comparison, one_case, usual, err))
        return false;
    return !turnaround || add_measure(comparison, one_case, TURNAROUND, err);
}

/* Or NULL. With one cluster at a fixed rate, cost would only repeat the run's length, so it is
 * shown only if the user has asked about money. */
static const char *cost_to_show(const struct comparison *comparison, struct case_cells cells)
{
    const struct sweep *sweep = comparison->sweep;
    const struct cluster *cluster = sweep->values[AXIS_CLUSTER][0].cluster;
    struct settings settings = sweep_settings(sweep, 0);
    bool wanted = sweep->sizes[AXIS_CLUSTER] > 1 || settings.currency || settings.electricity > 0;
    for (size_t i = 0; !wanted && i < cluster->count; i++)
        wanted = cluster->facts[i].per_use || cluster->facts[i].life_ms;
    const char *cost =
        isnan(case_most(comparison, cells, "cost.total")) ? "cost.per_hour" : "cost.total";
    return wanted && !isnan(case_most(comparison, cells, cost)) ? cost : NULL;
}

bool choose_measures(struct comparison *comparison, struct comparison_case *one_case,
                     struct case_cells cells, const struct comparison_request *request,
                     struct error *err)
{
    const char *const *usual =
        usual_measures(comparison, one_case, cells.first * comparison->sweep->seed_count);
    one_case->measures = arena_allocate(&comparison->arena, 6 + MAX_USUAL + request->other_count,
                                        sizeof *one_case->measures);
    one_case->measures[one_case->measure_count++] = (struct measure){.name = NEVER_STARTED,
                                                                     .heading = "Never started",
                                                                     .phrase = "jobs never started",
                                                                     .unit = UNIT_COUNT,
                                                                     .column = KEY_NONE};
    one_case->measures[0].higher_is_better = same_text(request->main, NEVER_STARTED ":max");
    if (request->main && !add_measure(comparison, one_case, request->main, err))
        return false;
    one_case->main_first = one_case->measure_count > MEASURE_MAIN;
    if (!add_leading(comparison, one_case, cells, usual[0], err))
        return false;
    const char *cost = cost_to_show(comparison, cells);
    if (cost && !add_measure(comparison, one_case, cost, err))
        return false;
    /* The mean of all jobs hides what a level costs the few that name one. */
    if (comparison->sweep->sizes[AXIS_LOCALITY] > 1 && !request->other_count &&
        case_most(comparison, cells, LEVELS_WAIT) > 0 &&
        !add_measure(comparison, one_case, LEVELS_WAIT, err))
        return false;
    one_case->leading_count = one_case->measure_count;
    const char *const *others = request->other_count ? request->others : usual;
    size_t count = request->other_count ? request->other_count : MAX_USUAL;
    for (size_t i = 0; i < count && others[i]; i++)
        if (!add_measure(comparison, one_case, others[i], err))
            return false;
    return true;
}
