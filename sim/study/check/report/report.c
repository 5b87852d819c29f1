#include "study/check/check.h"

#include "base/number.h"
#include "report/escape.h"
#include "study/run/report/report.h"

#include <math.h>

enum { BEFORE, AFTER, BOUND, FIGURES };

struct figures {
    struct human of[FIGURES];
};

static struct human figure(double value, enum metric_unit unit, int digits)
{
    struct human text = {"null"};
    if (isnan(value))
        return text;
    if (digits == 0)
        return human_metric(value, unit);
    snprintf(text.text, sizeof text.text, "%.*g%s", digits,
             unit == UNIT_RATIO ? 100 * value : value,
             unit == UNIT_RATIO     ? "%"
             : unit == UNIT_SECONDS ? " s"
                                    : "");
    return text;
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
        return "pass";
    return check->updated && limit->target.relative ? "accepted" : "FAIL";
}

static bool is_part_of_zero(const struct limit *limit)
{
    return limit->target.relative && limit->target.written == WRITTEN_PERCENT && limit->before == 0;
}

/* One sentence on a limit that was not met. */
static void say_failure(const struct check *check, const struct limit *limit, struct buffer *out)
{
    const struct target *target = &limit->target;
    struct figures figures = figures_of(limit);
    if (limit->verdict == TARGET_NULL) {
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
        if (is_part_of_zero(limit))
            buffer_add(out, " Any percentage of a zero baseline is zero.");
    }
}

static void say_divergence(const struct check *check, struct buffer *out)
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

static void say_answer(const struct check *check, struct buffer *out)
{
    size_t failures = check_failures(check), count = check->limit_count;
    const char *limits = check->default_limits ? "default limit" : "limit";
    if (check->updated)
        buffer_format(out, "%s the baseline %s.", check->is_first ? "Created" : "Updated",
                      check->baseline_name);
    else if (failures)
        buffer_format(out, "Failed: %zu of %zu %s%s not met against %s.", failures, count, limits,
                      plural((double)count), check->baseline_name);
    else if (!check_passed(check))
        buffer_format(out, "Failed: jobs were placed otherwise than in %s.", check->baseline_name);
    else
        buffer_format(out, "Passed: %zu of %zu %s%s met against %s.", count, count, limits,
                      plural((double)count), check->baseline_name);
}

static void limits_grid(const struct check *check, struct grid *grid)
{
    static const char *const headings[] = {"Before", "After", "Change", "Limit"};
    grid_column(grid, "Metric", ALIGN_LEFT);
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        grid_column(grid, headings[i], ALIGN_RIGHT);
    grid_column(grid, "Verdict", ALIGN_LEFT);
    for (size_t i = 0; i < check->limit_count; i++) {
        const struct limit *limit = &check->limits[i];
        struct figures figures = figures_of(limit);
        double change = 100 * (limit->after - limit->before) / fabs(limit->before);
        const char *verdict = verdict_word(check, limit);
        grid_text(grid, limit->target.metric);
        grid_text(grid, figures.of[BEFORE].text);
        grid_text(grid, figures.of[AFTER].text);
        if (limit->after == limit->before)
            grid_text(grid, "none");
        else if (isfinite(change))
            grid_format(grid, "%s%s%%", change > 0 ? "+" : "", human_number(change).text);
        else
            grid_text(grid, "n/a");
        grid_format(grid, "%s %s", target_test_symbol(limit->target.test), figures.of[BOUND].text);
        grid_text(grid, verdict);
        grid_tone(grid, limit->verdict == TARGET_MET ? TONE_GOOD
                        : same_text(verdict, "FAIL") ? TONE_BAD
                                                     : TONE_WARNING);
    }
}

static void changes_grid(const struct check *check, struct grid *grid)
{
    grid_column(grid, "Differs from the baseline", ALIGN_LEFT);
    grid_column(grid, "Before", ALIGN_LEFT);
    grid_column(grid, "After", ALIGN_LEFT);
    for (size_t i = 0; i < check->change_count; i++) {
        const struct changed_fact *change = &check->changes[i];
        grid_text(grid, change->name);
        grid_text(grid, change->before ? change->before : "none");
        grid_text(grid, change->after ? change->after : "none");
    }
}

/* The terminal and Markdown show the same report. */
struct check_medium {
    struct buffer *out;
    bool markdown, colour;
    struct buffer sentence;
};

static void put_sentence(struct check_medium *medium, enum tone tone)
{
    if (medium->out->length)
        buffer_add(medium->out, "\n");
    if (medium->markdown) {
        const char *mark = tone == TONE_PLAIN ? "" : "**";
        buffer_add(medium->out, mark);
        escape_markdown(medium->out, medium->sentence.text);
        buffer_format(medium->out, "%s\n", mark);
    } else {
        terminal_paragraph(medium->out, medium->sentence.text, tone, medium->colour);
    }
    buffer_clear(&medium->sentence);
}

static void put_grid(struct check_medium *medium, const struct check *check,
                     void (*fill)(const struct check *, struct grid *))
{
    struct grid grid = {0};
    fill(check, &grid);
    if (grid_rows(&grid)) {
        buffer_add(medium->out, "\n");
        if (medium->markdown)
            grid_markdown(&grid, medium->out);
        else
            grid_terminal(&grid, medium->colour, medium->out);
    }
    grid_release(&grid);
}

static void put_report(struct check_medium *medium, const struct check *check)
{
    struct buffer *sentence = &medium->sentence;
    say_answer(check, sentence);
    put_sentence(medium, check_passed(check) ? TONE_GOOD : TONE_BAD);
    if (check->compared_placements) {
        say_divergence(check, sentence);
        put_sentence(medium, TONE_PLAIN);
    }
    if (!check->is_first)
        put_grid(medium, check, limits_grid);
    for (size_t i = 0; i < check->limit_count; i++) {
        const struct limit *limit = &check->limits[i];
        bool table_says_it =
            limit->verdict == TARGET_MISSED && !is_part_of_zero(limit) && !check->updated;
        if (table_says_it || !same_text(verdict_word(check, limit), "FAIL"))
            continue;
        say_failure(check, limit, sentence);
        if (check->updated)
            buffer_add(sentence, " A new baseline does not move an absolute limit.");
        put_sentence(medium, TONE_PLAIN);
    }
    double drops = check_unguarded_drops(check);
    if (drops > 0) {
        buffer_format(sentence,
                      "Warning: %s more job%s never started, which no limit covers. Waits count "
                      "only the jobs that start; add 'jobs.rejected<=+0' and 'jobs.waiting<=+0'.",
                      human_count(drops).text, plural(drops));
        put_sentence(medium, TONE_WARNING);
    }
    put_grid(medium, check, changes_grid);
    if (!check->change_count && !check->is_first) {
        buffer_add(sentence, "Inputs and settings are the same as the baseline's.");
        put_sentence(medium, TONE_PLAIN);
    }
    if (!check_passed(check) && !check->two_folders) {
        buffer_add(sentence, "If the change is meant, accept it by adding --update.");
        put_sentence(medium, TONE_PLAIN);
    }
    buffer_release(sentence);
}

void check_text(const struct check *check, bool colour, struct buffer *out)
{
    put_report(&(struct check_medium){.out = out, .colour = colour}, check);
}

void check_markdown(const struct check *check, struct buffer *out)
{
    buffer_add(out, check->title ? "### packsim check: " : "### packsim check");
    escape_markdown(out, check->title);
    buffer_add(out, "\n");
    put_report(&(struct check_medium){.out = out, .markdown = true}, check);
}

/* An empty `failure` is a pass. */
static void add_test_case(const struct check *check, const char *name, struct buffer *failure,
                          struct buffer *out)
{
    buffer_add(out, "    <testcase classname=\"");
    escape_xml(out, check->title ? check->title : "packsim");
    buffer_add(out, "\" name=\"");
    escape_xml(out, name);
    if (failure->length) {
        buffer_add(out, "\">\n      <failure type=\"limit\" message=\"");
        escape_xml(out, failure->text);
        buffer_add(out, "\">");
        escape_xml(out, failure->text);
        buffer_add(out, "</failure>\n    </testcase>\n");
    } else {
        buffer_add(out, "\"/>\n");
    }
    buffer_clear(failure);
}

void check_junit(const struct check *check, struct buffer *out)
{
    struct buffer text = {0};
    bool diverged = check->must_place_alike && check->divergence.job;
    size_t tests = check->limit_count + check->must_place_alike;
    size_t failures = check->updated ? 0 : check_failures(check) + diverged;
    buffer_format(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<testsuites tests=\"%zu\" failures=\"%zu\">\n"
        "  <testsuite name=\"packsim check\" tests=\"%zu\" failures=\"%zu\" errors=\"0\">\n",
        tests, failures, tests, failures);
    for (size_t i = 0; i < check->limit_count; i++) {
        if (check->limits[i].verdict != TARGET_MET && !check->updated)
            say_failure(check, &check->limits[i], &text);
        add_test_case(check, check->limits[i].target.text, &text, out);
    }
    if (diverged)
        say_divergence(check, &text);
    if (check->must_place_alike)
        add_test_case(check, "every job is placed alike", &text, out);
    check_text(check, false, &text);
    buffer_add(out, "    <system-out>");
    escape_xml(out, text.text);
    buffer_add(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
    buffer_release(&text);
}

static void add_limits_json(struct json *json, const struct check *check)
{
    static const char *const verdicts[] = {[TARGET_MET] = "met",
                                           [TARGET_MISSED] = "missed",
                                           [TARGET_NULL] = "null",
                                           [TARGET_NULL_BASELINE] = "null_baseline"};
    json_array(json, "limits");
    for (size_t i = 0; i < check->limit_count; i++) {
        const struct limit *limit = &check->limits[i];
        json_object(json, NULL);
        json_text(json, "limit", limit->target.text);
        json_text(json, "metric", limit->target.metric);
        json_number(json, "before", limit->before);
        json_number(json, "after", limit->after);
        json_number(json, "bound", limit->bound);
        json_text(json, "verdict", verdicts[limit->verdict]);
        json_end(json);
    }
    json_end(json);
}

void check_json(const struct check *check, struct buffer *out)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_integer(&json, "schema", RESULT_SCHEMA);
    json_bool(&json, "passed", check_passed(check));
    json_bool(&json, "updated", check->updated);
    add_limits_json(&json, check);
    json_array(&json, "changed");
    for (size_t i = 0; i < check->change_count; i++) {
        json_object(&json, NULL);
        json_text(&json, "name", check->changes[i].name);
        json_text(&json, "before", check->changes[i].before);
        json_text(&json, "after", check->changes[i].after);
        json_end(&json);
    }
    json_end(&json);
    if (check->compared_placements) {
        json_object(&json, "placements");
        json_unsigned(&json, "jobs_differing", check->divergence.jobs);
        json_text(&json, "first_job", check->divergence.job);
        json_text(&json, "before", check->divergence.before);
        json_text(&json, "after", check->divergence.after);
        json_end(&json);
    } else {
        json_text(&json, "placements", NULL);
    }
    json_end(&json);
}
