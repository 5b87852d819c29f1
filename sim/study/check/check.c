#include "study/check/check.h"

#include "base/number.h"
#include "input/values/scan.h"

bool check_add_limit(struct check *check, const char *text, struct error *err)
{
    struct limit limit = {0};
    if (!target_parse(text, true, &limit.target, err))
        return false;
    APPEND(check->limits, check->limit_count, check->limit_capacity, limit);
    return true;
}

static const struct metrics *metrics_with(const struct baseline *baseline, const char *name)
{
    for (size_t i = 0; i < baseline_runs(baseline); i++)
        if (metrics_find(&baseline_run(baseline, i)->metrics, name))
            return &baseline_run(baseline, i)->metrics;
    return NULL;
}

/* Nothing may get worse; what the baseline has no figure for is not asked. */
static bool add_default_limits(struct check *check, struct error *err)
{
    bool fill = same_text(baseline_fact(&check->after, "settings.mode"), "fill");
    /* A queue that suspends jobs has almost no waits, however long they then stand still. */
    bool suspends = metrics_value(&check->before.metrics, "evictions.suspensions") > 0 ||
                    metrics_value(&check->after.metrics, "evictions.suspensions") > 0;
    const char *const texts[] = {"jobs.rejected<=+0",
                                 fill ? "utilization.final>=-0" : "jobs.waiting<=+0",
                                 "serving.attainment>=-0",
                                 fill ? NULL : "wait_s.mean<=+0",
                                 fill ? NULL : "wait_s.p95<=+0",
                                 suspends ? "turnaround_s.mean<=+0" : NULL};
    check->default_limits = true;
    for (size_t i = 0; i < COUNT_OF(texts) && texts[i]; i++) {
        if (!check_add_limit(check, texts[i], err))
            return false;
        const char *metric = check->limits[check->limit_count - 1].target.metric;
        check->limit_count -= isnan(metrics_value(&check->before.metrics, metric)) != 0;
    }
    return check->limit_count > 0 || check->is_first ||
           fail(err,
                "%s: has none of the figures that are checked by default; give --limit, or "
                "store the baseline again",
                check->baseline_name);
}

static bool measure(const struct check *check, struct limit *limit, struct error *err)
{
    const char *name = limit->target.metric;
    const struct metrics *known = metrics_with(&check->after, name);
    known = known ? known : metrics_with(&check->before, name);
    if (known && metrics_find(known, name)->unit != UNIT_RATIO && !limit->target.relative &&
        limit->target.written == WRITTEN_PERCENT)
        return fail(err,
                    "'%s': %s is not a ratio; for a change from the baseline, give the percentage "
                    "a sign, as in '<=+5%%' or '>=-5%%'",
                    limit->target.text, name);
    if (!target_check(&limit->target, known ? known : &check->after.metrics, err))
        return false;
    limit->unit = metrics_find(known, name)->unit;
    limit_measure(limit, &check->before, &check->after);
    return true;
}

/* The limits that noise could move share the chance of a false alarm, as Bonferroni has it. */
static bool judge_limits(struct check *check, struct error *err)
{
    size_t noisy = 0;
    for (size_t i = 0; i < check->limit_count; i++) {
        if (!measure(check, &check->limits[i], err))
            return false;
        noisy += check->limits[i].standard_error > 0;
    }
    check->false_alarms = FALSE_ALARMS / (double)MAX(noisy, 1);
    for (size_t i = 0; i < check->limit_count; i++)
        limit_judge(&check->limits[i], check->false_alarms);
    return true;
}

/* As --seeds has them. */
static const char *seeds_text(const struct baseline *baseline, struct arena *arena)
{
    SCOPED(buffer) text = {0};
    for (size_t from = 0, to = 1; from < baseline_runs(baseline); from = to++) {
        uint64_t first = baseline_run(baseline, from)->seed;
        while (to < baseline_runs(baseline) &&
               baseline_run(baseline, to)->seed == first + to - from)
            to++;
        buffer_format(&text, "%s%" PRIu64, from ? "," : "", first);
        if (to - from > 1)
            buffer_format(&text, "..%" PRIu64, first + to - from - 1);
    }
    return arena_text(arena, text.text);
}

/* "inputs.cluster.digest" stands for the whole input, shown as "nodes.csv (digest 1a2b3c4d)". */
static void add_change(struct check *check, const char *name)
{
    struct changed_fact change = {name, baseline_fact(&check->before, name),
                                  baseline_fact(&check->after, name)};
    if (check_is_seeded(check) && same_text(name, "settings.seed"))
        change = (struct changed_fact){"settings.seeds", seeds_text(&check->before, &check->arena),
                                       seeds_text(&check->after, &check->arena)};
    if (same_text(change.before, change.after))
        return;
    /* What a load came to is of the first seed. */
    if (check_is_seeded(check) && check->before.only.seed != check->after.only.seed &&
        text_among(name, "settings.gap_scale|settings.steady_jobs") &&
        baseline_fact(&check->after, "settings.load"))
        return;
    /* A setting that only one release knows, or an engine that was not recorded, is no change. */
    if (!starts_with(name, "inputs.") &&
        !(baseline_find_fact(&check->before, name) && baseline_find_fact(&check->after, name)))
        return;
    bool other_format = ends_with(name, ".format") && change.before && change.after;
    if (starts_with(name, "inputs.") && !starts_with(name, "inputs.other.") && !other_format) {
        if (!ends_with(name, ".digest"))
            return;
        struct arena *arena = &check->arena;
        change.name = arena_text_n(arena, name, strlen(name) - strlen(".digest"));
        const char *file = arena_format(arena, "%s.file", change.name);
        const char **digests[] = {&change.before, &change.after};
        const char *files[] = {baseline_fact(&check->before, file),
                               baseline_fact(&check->after, file)};
        for (size_t side = 0; side < 2; side++)
            if (*digests[side])
                *digests[side] = arena_format(arena, "%s (%.8s)",
                                              files[side] ? files[side] : "inline", *digests[side]);
    }
    APPEND(check->changes, check->change_count, check->change_capacity, change);
}

bool check_judge(struct check *check, struct error *err)
{
    if (!check->limit_count && check->two_folders && check->compared_placements)
        check->must_place_alike = true;
    if (!check->limit_count && !add_default_limits(check, err))
        return false;
    if (!judge_limits(check, err))
        return false;

    for (size_t i = 0; !check->is_first && i < check->after.fact_count; i++)
        add_change(check, check->after.facts[i].name);
    for (size_t i = 0; i < check->before.fact_count; i++)
        if (!baseline_find_fact(&check->after, check->before.facts[i].name))
            add_change(check, check->before.facts[i].name);
    return true;
}

/* The options that say how every file is read, and then those of each input. */
#define READING_OPTIONS "encoding|date-order|decimal"

static const struct {
    const char *name, *options;
} required_inputs[] = {
    {"cluster", READING_OPTIONS "|cluster-columns|cluster-mapping|catalogue"},
    {"workload", READING_OPTIONS "|columns|mapping|steady|steady-jobs|cap-duration"},
    {"running", READING_OPTIONS},
    {"queues", READING_OPTIONS},
    {"events", READING_OPTIONS},
    {"services", READING_OPTIONS "|traffic-scale"},
};

const char *check_input_name_at(size_t index)
{
    return index < COUNT_OF(required_inputs) ? required_inputs[index].name : NULL;
}

/* One description draws other jobs under another seed. */
static bool decides_drawn_jobs(const struct check *check, const char *input, const char *fact)
{
    bool other_seeds =
        same_text(fact, "settings.seed") ||
        (same_text(fact, "settings.seeds") && !pair_seeds(&check->before, &check->after).paired);
    return same_text(input, "workload") && other_seeds &&
           (same_text(baseline_fact(&check->after, "inputs.workload.format"), "generator") ||
            baseline_fact(&check->after, "inputs.other.steady"));
}

const struct changed_fact *check_input_change(const struct check *check, const char *input)
{
    size_t known = 0;
    while (!same_text(required_inputs[known].name, input))
        known++;
    struct human file = human_format("inputs.%s", input);
    struct human format = human_format("inputs.%s.format", input);
    struct human other = human_format("inputs.other.%s", input);
    bool given = baseline_fact(&check->after, human_format("%s.digest", file.text).text) ||
                 baseline_fact(&check->after, other.text);
    for (size_t i = 0; i < check->change_count; i++) {
        const char *fact = check->changes[i].name;
        bool read_otherwise =
            given && starts_with(fact, "inputs.other.") &&
            text_among(fact + strlen("inputs.other."), required_inputs[known].options);
        if (same_text(fact, file.text) || same_text(fact, format.text) ||
            same_text(fact, other.text) || read_otherwise || decides_drawn_jobs(check, input, fact))
            return &check->changes[i];
    }
    return NULL;
}

static bool is_limited(const struct check *check, const char *metric)
{
    for (size_t i = 0; i < check->limit_count; i++)
        if (same_text(check->limits[i].target.metric, metric))
            return true;
    return false;
}

bool check_has_intervals(const struct check *check)
{
    for (size_t i = 0; i < check->limit_count; i++)
        if (check->limits[i].freedom)
            return true;
    return false;
}

size_t check_failures(const struct check *check)
{
    size_t failures = 0;
    for (size_t i = 0; i < check->limit_count; i++)
        failures += check->limits[i].verdict != TARGET_MET;
    return failures;
}

bool check_passed(const struct check *check)
{
    return check->updated ||
           (!check_failures(check) && !(check->must_place_alike && check->divergence.job));
}

/* A limit that the user did not give: the figure may not rise by more than rounding or noise. */
static struct limit limit_on_rise(const struct check *check, const char *metric)
{
    struct limit limit = {.target = {.written = WRITTEN_PERCENT, .relative = true, .amount = 1e-9}};
    snprintf(limit.target.metric, sizeof limit.target.metric, "%s", metric);
    limit_measure(&limit, &check->before, &check->after);
    limit_judge(&limit, FALSE_ALARMS);
    return limit;
}

double check_unguarded_drops(const struct check *check)
{
    static const char *const counts[] = {"jobs.rejected", "jobs.waiting"};
    double more = 0;
    bool rose = false;
    for (size_t c = 0; c < COUNT_OF(counts); c++) {
        if (is_limited(check, counts[c]) || is_limited(check, "jobs.started"))
            continue;
        struct limit count = limit_on_rise(check, counts[c]);
        more += count.after - count.before;
        rose |= count.verdict == TARGET_MISSED;
    }
    return rose && more > 0 ? ceil(more) : 0;
}

bool check_unguarded_delay(const struct check *check, struct limit *turnaround)
{
    *turnaround = limit_on_rise(check, "turnaround_s.mean");
    return evictions_in(&check->after.metrics) > 0 &&
           !is_limited(check, turnaround->target.metric) && turnaround->verdict == TARGET_MISSED;
}

bool check_baseline_is_diluted(const struct check *check)
{
    return !check->is_first && !metrics_find(&check->before.metrics, "jobs.in_place") &&
           metrics_value(&check->after.metrics, "jobs.in_place") > 0 &&
           (metrics_value(&check->after.metrics, "nofit.count") > 0 ||
            is_limited(check, "turnaround_s.mean") || is_limited(check, "slowdown.mean"));
}

bool check_needs_work(const struct check *check)
{
    for (size_t i = 0; i < check->limit_count; i++)
        if (starts_with(check->limits[i].target.metric, "work."))
            return true;
    return false;
}

void check_release(struct check *check)
{
    baseline_release(&check->before);
    baseline_release(&check->after);
    notices_release(&check->notices);
    FREE_ALL(check->limits, check->changes);
    arena_release(&check->arena);
}
