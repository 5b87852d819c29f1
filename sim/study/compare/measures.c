#include "study/compare/measures.h"

#include <math.h>
#include <string.h>

enum { MAX_USUAL = 4 };

static void name_measure(struct measure *measure)
{
    static const struct {
        const char *name, *heading, *phrase;
    } names[] = {
        {NEVER_STARTED, "Never started", "jobs never started"},
        {"fill.allocated_at_100", "Allocated at 100%", "allocation at 100% demand"},
        {"fill.fgd_fragmentation_at_100", "FGD's fragmentation", "fragmentation as FGD counts it"},
        {"utilization.final", "Allocated at end", "final allocation"},
        {"utilization.allocated", "Allocated", "mean allocation"},
        {"fragmentation.mean", "Fragmented", "mean fragmentation"},
        {"fragmentation.final", "Fragmented at end", "final fragmentation"},
        {"wait_s.mean", "Mean wait", "mean wait"},
        {"wait_s.p95", "p95 wait", "p95 wait"},
        {"turnaround_s.mean", "Mean turnaround", "mean time from arrival to end"},
    };
    measure->heading = measure->phrase = measure->name;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (same_text(names[i].name, measure->name)) {
            measure->heading = names[i].heading;
            measure->phrase = names[i].phrase;
        }
    }
}

/* Most metrics count something unwanted: waits, no-fits, waste, energy. */
static bool more_is_better(const char *name)
{
    return starts_with(name, "utilization.") || starts_with(name, "fill.allocated") ||
           ends_with(name, ".allocated") || ends_with(name, ".requested") ||
           ends_with(name, ".started") || ends_with(name, ".finished");
}

/* The main one first. */
static const char *const *usual_measures(const struct comparison *comparison,
                                         const struct comparison_case *one_case, size_t run)
{
    static const char *const inflation[MAX_USUAL] = {"fill.allocated_at_100", "utilization.final",
                                                     "fill.fgd_fragmentation_at_100"};
    static const char *const fill[MAX_USUAL] = {"utilization.final", "fragmentation.final"};
    static const char *const no_queue[MAX_USUAL] = {"utilization.allocated", "fragmentation.mean"};
    static const char *const slowed[MAX_USUAL] = {"turnaround_s.mean", "wait_s.mean",
                                                  "utilization.allocated", "slowdown.mean"};
    static const char *const replay[MAX_USUAL] = {"wait_s.mean", "wait_s.p95",
                                                  "utilization.allocated", "fragmentation.mean"};
    const struct run_log *records = comparison->records;
    const struct sweep *sweep = comparison->sweep;
    if (one_case->fill) {
        uint32_t column = keys_find_text(&records->columns, inflation[0]);
        return isnan(run_log_value(records, run, column)) ? fill : inflation;
    }
    for (size_t cell = 0; cell < sweep_cells_from(sweep, AXIS_CLUSTER); cell++)
        if (!same_text(sweep_label(sweep, cell, AXIS_QUEUE), "none"))
            return sweep_settings(sweep, run).slowdown ? slowed : replay;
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
    struct arena arena = {0};
    bool known = true;
    for (size_t i = 0; known && i <= request->other_count; i++) {
        const char *text = i < request->other_count ? request->others[i] : request->main;
        if (text && !starts_with(text, "by_"))
            known = check_metric(records, without_direction(text, &arena), err);
    }
    arena_release(&arena);
    return known;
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
    one_case->measures[one_case->measure_count++] = (struct measure){
        .name = name,

        .unit = records->units[column],
        .higher_is_better = directed ? ends_with(text, ":max") : more_is_better(name),
        .column = column,
    };
    return true;
}

bool choose_measures(struct comparison *comparison, struct comparison_case *one_case, size_t run,
                     const struct comparison_request *request, struct error *err)
{
    const char *const *usual = usual_measures(comparison, one_case, run);
    one_case->measures = arena_allocate(&comparison->arena, 2 + MAX_USUAL + request->other_count,
                                        sizeof *one_case->measures);
    one_case->measures[one_case->measure_count++] =
        (struct measure){.name = NEVER_STARTED, .unit = UNIT_COUNT, .column = KEY_NONE};
    if (request->main && !add_measure(comparison, one_case, request->main, err))
        return false;
    if (one_case->measure_count == MEASURE_MAIN &&
        !add_measure(comparison, one_case, usual[0], err))
        return false;
    const char *const *others = request->other_count ? request->others : usual;
    size_t count = request->other_count ? request->other_count : MAX_USUAL;
    for (size_t i = 0; i < count && others[i]; i++)
        if (!add_measure(comparison, one_case, others[i], err))
            return false;
    for (size_t i = 0; i < one_case->measure_count; i++)
        name_measure(&one_case->measures[i]);
    return true;
}
