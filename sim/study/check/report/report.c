#include "study/check/report/report.h"

#include "base/number.h"
#include "study/run/report/assumptions.h"

enum { BEFORE, AFTER, BOUND, FIGURES };

struct figures {
    struct human of[FIGURES];
};

static struct human figure(double value, enum metric_unit unit, int digits)
{
    if (isnan(value))
        return (struct human){"null"};
    if (digits == 0)
        return human_metric(value, unit);
    const char *symbol = unit == UNIT_RATIO ? "%" : unit == UNIT_SECONDS ? " s" : "";
    return human_format("%.*g%s", digits, unit == UNIT_RATIO ? 100 * value : value, symbol);
}

/* With as many digits as it takes for the result to look unlike the others if it is. */
static struct figures figures_of(const struct limit *limit)
{
    static const int precisions[] = {0, 6, 9, 12, 15};
    const double values[FIGURES] = {limit->before, limit->after, limit->bound};
    struct figures figures;
    for (size_t try = 0; try < COUNT_OF(precisions); try++) {
        bool distinct = true;
        for (size_t i = 0; i < FIGURES; i++)
            figures.of[i] = figure(values[i], limit->unit, precisions[try]);
        for (size_t i = 0; i < FIGURES; i++)
            if (fabs(values[i] - limit->after) > 1e-12 * fabs(limit->after) &&
                same_text(figures.of[i].text, figures.of[AFTER].text))
                distinct = false;
        if (distinct)
            break;
    }
    return figures;
}

static const char *verdict_word(const struct check *check, const struct limit *limit)
{
    if (limit->verdict == TARGET_MET)
        return limit->certain ? "pass" : "within noise";
    return check->updated && limit->target.relative ? "accepted" : "FAIL";
}

static bool is_part_of_zero(const struct limit *limit)
{
    return limit->target.relative && limit->target.written == WRITTEN_PERCENT && limit->before == 0;
}

void check_say_failure(const struct check *check, const struct limit *limit, struct buffer *out)
{
    const struct target *target = &limit->target;
    struct figures figures = figures_of(limit);
    if (limit->verdict == TARGET_NULL && limit->seeds) {
        buffer_format(out, "%s is null in %zu of the seeds, which meets no limit.", target->metric,
                      limit->lost);
    } else if (limit->verdict == TARGET_NULL) {
        buffer_format(out, "%s is null in this run, which meets no limit.", target->metric);
    } else if (limit->verdict == TARGET_NULL_BASELINE) {
        buffer_format(out,
                      "%s is %s in the baseline, so %s has nothing to be relative to; give an "
                      "absolute limit, or store this run with --update.",
                      target->metric,
                      metrics_find(&check->before.metrics, target->metric) ? "null" : "missing",
                      target->text);
    } else {
        buffer_format(out, "%s is %s and was %s; %s needs %s %s.", target->metric,
                      figures.of[AFTER].text, figures.of[BEFORE].text, target->text,
                      target_test_symbol(target->test), figures.of[BOUND].text);
        if (limit->margin > 0)
            buffer_format(out, " That is beyond the noise of %zu seeds, \u00b1%s.", limit->seeds,
                          check_amount(limit->margin, limit->unit).text);
        if (is_part_of_zero(limit))
            buffer_add(out, " Any percentage of a zero baseline is zero.");
    }
}

void check_say_divergence(const struct check *check, struct buffer *out)
{
    const struct divergence *divergence = &check->divergence;
    if (!divergence->job) {
        buffer_add(out, "Every job was placed alike.");
        return;
    }
    buffer_format(out,
                  "The first job placed differently is %s. Before: %s. After: %s. In all, %s "
                  "job%s differ%s.",
                  divergence->job, divergence->before, divergence->after,
                  human_count((double)divergence->jobs).text, plural((double)divergence->jobs),
                  divergence->jobs == 1 ? "s" : "");
}

static size_t count_in_doubt(const struct check *check)
{
    size_t count = 0;
    for (size_t i = 0; i < check->limit_count; i++)
        count += limit_is_in_doubt(&check->limits[i]);
    return count;
}

static void say_answer(const struct check *check, struct buffer *out)
{
    size_t failures = check_failures(check), count = check->limit_count;
    const char *limits = check->default_limits ? "default limit" : "limit";
    double seed_count = (double)check->after.seed_count;
    struct human seeds =
        seed_count > 0
            ? human_format(", over %s seed%s", human_count(seed_count).text, plural(seed_count))
            : (struct human){""};
    if (check->updated)
        buffer_format(out, "%s the baseline %s%s.", check->is_first ? "Created" : "Updated",
                      check->baseline_name, seeds.text);
    else if (failures)
        buffer_format(out, "Failed: %zu of %zu %s%s not met against %s%s.", failures, count, limits,
                      plural((double)count), check->baseline_name, seeds.text);
    else if (!check_passed(check))
        buffer_format(out, "Failed: jobs were placed otherwise than in %s.", check->baseline_name);
    else if (count_in_doubt(check))
        buffer_format(
            out, "Passed, but noise is too wide to show that %zu of %zu %s%s hold%s against %s%s.",
            count_in_doubt(check), count, limits, plural((double)count),
            count_in_doubt(check) == 1 ? "s" : "", check->baseline_name, seeds.text);
    else
        buffer_format(out, "Passed: %zu of %zu %s%s met against %s%s.", count, count, limits,
                      plural((double)count), check->baseline_name, seeds.text);
}

/* A pass on other inputs says little of the change that was meant to be checked. */
static void say_other_inputs(const struct check *check, struct buffer *out)
{
    size_t count = 0;
    const char *input;
    for (size_t i = 0; !check->updated && (input = check_input_name_at(i)); i++)
        if (check_input_change(check, input))
            buffer_format(out, "%s%s",
                          count++ ? ", " : " These inputs are not the baseline's: ", input);
    double before = metrics_value(&check->before.metrics, "jobs.total");
    double after = metrics_value(&check->after.metrics, "jobs.total");
    /* The number of replicas is an outcome, and not an input. */
    if (count && (before < after || before > after) &&
        (!check_is_seeded(check) || check->before.only.seed == check->after.only.seed) &&
        !metrics_find(&check->after.metrics, "serving.requests"))
        buffer_format(out, " (%s job%s, where it had %s)", human_count(after).text, plural(after),
                      human_count(before).text);
    buffer_add(out, count ? "." : "");
    if (check->load == LOAD_RESCALED && !check->updated)
        buffer_add(out, " --load hides the change of capacity.");
}

static void limits_grid(const struct check *check, struct grid *grid)
{
    static const char *const headings[] = {"Before", "After", "Change", "Limit"};
    grid_column(grid, "Metric", ALIGN_LEFT);
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        grid_column(grid, headings[i], ALIGN_RIGHT);
    if (check_has_intervals(check))
        grid_column(grid, "Noise", ALIGN_RIGHT);
    grid_column(grid, "Verdict", ALIGN_LEFT);
    for (size_t i = 0; i < check->limit_count; i++) {
        const struct limit *limit = &check->limits[i];
        struct figures figures = figures_of(limit);
        double change = 100 * (limit->after - limit->before) / fabs(limit->before);
        const char *verdict = verdict_word(check, limit);
        GRID_TEXTS(grid, limit->target.metric, figures.of[BEFORE].text, figures.of[AFTER].text);
        if (limit->after == limit->before)
            grid_text(grid, "none");
        else if (isfinite(change))
            grid_format(grid, "%s%s%%", change > 0 ? "+" : "", human_number(change).text);
        else
            grid_text(grid, "n/a");
        grid_format(grid, "%s %s", target_test_symbol(limit->target.test), figures.of[BOUND].text);
        if (limit->margin > 0)
            grid_format(grid, "\u00b1%s", check_amount(limit->margin, limit->unit).text);
        else if (check_has_intervals(check))
            grid_text(grid, limit->freedom ? "none" : "n/a");
        grid_text(grid, verdict);
        grid_tone(grid, same_text(verdict, "pass")   ? TONE_GOOD
                        : same_text(verdict, "FAIL") ? TONE_BAD
                                                     : TONE_WARNING);
    }
}

static void changes_grid(const struct check *check, struct grid *grid)
{
    GRID_COLUMNS(grid, LEFT("Differs from the baseline"), LEFT("Before"), LEFT("After"));
    for (size_t i = 0; i < check->change_count; i++) {
        const struct changed_fact *change = &check->changes[i];
        GRID_TEXTS(grid, change->name, change->before ? change->before : "not given",
                   change->after ? change->after : "not given");
    }
}

static void add_sentence(struct report *report, enum tone tone, struct buffer *sentence)
{
    report_paragraph(report, tone, sentence->text);
    buffer_clear(sentence);
}

static void add_warnings(const struct check *check, struct report *report)
{
    SCOPED(buffer) sentence = {0};
    double drops = check_unguarded_drops(check);
    if (drops > 0) {
        buffer_format(&sentence,
                      "Warning: %s more job%s never started, which no limit covers. Waits count "
                      "only the jobs that start; add 'jobs.rejected<=+0' and 'jobs.waiting<=+0'.",
                      human_count(drops).text, plural(drops));
        add_sentence(report, TONE_WARNING, &sentence);
    }
    struct limit turnaround;
    if (check_unguarded_delay(check, &turnaround)) {
        buffer_format(
            &sentence,
            "Warning: the mean turnaround rose from %s to %s, which no limit covers. Waits leave "
            "out the time after an eviction; add 'turnaround_s.mean<=+0'.",
            human_duration(turnaround.before).text, human_duration(turnaround.after).text);
        add_sentence(report, TONE_WARNING, &sentence);
    }
    for (size_t i = 0; i < check->limit_count; i++) {
        const struct limit *limit = &check->limits[i];
        if (!starts_with(limit->target.metric, "work.") || limit->after != 0)
            continue;
        buffer_format(&sentence,
                      "Warning: %s is 0, as this run does none of that work, so %s says nothing "
                      "of its cost; limit another counter of work.json.",
                      limit->target.metric, limit->target.text);
        add_sentence(report, TONE_WARNING, &sentence);
    }
    if (check_baseline_is_diluted(check) && !check->updated)
        report_paragraph(
            report, TONE_WARNING,
            "Warning: the baseline is from a release that counted running jobs in "
            "waits, turnaround and the no-fit rate, and so diluted them; store it again.");
}

/* Would a new baseline make the check pass? */
static bool update_would_pass(const struct check *check)
{
    for (size_t i = 0; i < check->limit_count; i++)
        if (check->limits[i].verdict != TARGET_MET &&
            (!check->limits[i].target.relative || check->limits[i].verdict == TARGET_NULL))
            return false;
    return true;
}

static void add_remedy(const struct check *check, struct report *report)
{
    if (!check_passed(check) && !check->two_folders)
        report_paragraph(report, TONE_PLAIN,
                         update_would_pass(check)
                             ? "If the change is meant, accept it by adding --update."
                             : "If the change is meant, change the limit: a new baseline would not "
                               "meet it either.");
    if (check_replays_once(check) && (check->is_first || !check_passed(check)))
        report_paragraph(report, TONE_PLAIN,
                         "Chance alone moves a replay's figures. To allow for it, store the "
                         "baseline with --seeds 1..10.");
}

static void fill_report(const struct check *check, bool in_terminal, struct report *report)
{
    struct buffer text = {0}, *sentence = &text;
    struct grid grid = {0};
    report->title = check->title ? arena_format(&report->arena, "packsim check: %s", check->title)
                                 : "packsim check";
    say_answer(check, sentence);
    say_other_inputs(check, sentence);
    report_answer(report,
                  !check_passed(check) ? TONE_BAD
                  : !check->updated && (count_in_doubt(check) || check->load == LOAD_RESCALED)
                      ? TONE_WARNING
                      : TONE_GOOD,
                  sentence->text);
    buffer_clear(sentence);
    (in_terminal ? report_caveats_briefly : report_caveats)(report, check->assumptions,
                                                            &check->notices);
    if (check->compared_placements) {
        check_say_divergence(check, sentence);
        add_sentence(report, TONE_PLAIN, sentence);
    }
    if (!check->is_first)
        limits_grid(check, &grid);
    report_table(report, NULL, &grid);
    for (size_t i = 0; i < check->limit_count; i++) {
        const struct limit *limit = &check->limits[i];
        bool table_says_it =
            limit->verdict == TARGET_MISSED && !is_part_of_zero(limit) && !check->updated;
        if (table_says_it || !same_text(verdict_word(check, limit), "FAIL"))
            continue;
        check_say_failure(check, limit, sentence);
        if (check->updated)
            buffer_add(sentence, " A new baseline does not move an absolute limit.");
        add_sentence(report, TONE_PLAIN, sentence);
    }
    report_seeds(check, report);
    add_warnings(check, report);
    changes_grid(check, &grid);
    report_table(report, NULL, &grid);
    if (!check->change_count && !check->is_first)
        report_paragraph(report, TONE_PLAIN, "Inputs and settings are the same as the baseline's.");
    add_remedy(check, report);
    buffer_release(sentence);
}

void check_report(const struct check *check, struct report *report)
{
    fill_report(check, true, report);
}

void check_full_report(const struct check *check, struct report *report)
{
    fill_report(check, false, report);
}

void check_markdown(const struct check *check, struct buffer *out)
{
    SCOPED(report) report = {0};
    check_full_report(check, &report);
    report_as_markdown(&report, out);
}
