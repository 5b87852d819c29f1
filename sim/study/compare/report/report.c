#include "study/compare/report/report.h"

#include "study/run/report/assumptions.h"

enum { MAX_CASES_DRAWN = 24 };

enum detail { DETAIL_BRIEF, DETAIL_ALL /* every measure, and the notices in full */ };

/* On a page or a terminal, the measures after the main one get a second table, for its width. */
static void add_case(const struct comparison *comparison, const struct comparison_case *one_case,
                     enum detail detail, bool on_page, struct report *report)
{
    bool all = detail != DETAIL_BRIEF || comparison->others_requested;
    size_t end = all ? one_case->measure_count : one_case->leading_count;
    size_t split = on_page || !all ? MEASURE_MAIN + 1 : end;
    struct grid grid = {0};
    report_heading(report, one_case->title);
    case_grid(comparison, one_case, 0, split, &grid);
    report_table(report, NULL, &grid);
    if (split < end)
        case_grid(comparison, one_case, split, end, &grid);
    report_table(report, NULL, &grid);
}

/* With a `target`, whose page the report is, plots too. */
static bool add_rankings(const struct comparison *comparison, enum detail detail,
                         struct report *report, struct report_target *target, struct error *err)
{
    SCOPED(buffer) answer = {0};
    struct grid grid = {0};
    comparison_answer(comparison, &answer);
    report_answer(report, TONE_STRONG, answer.text);
    (detail == DETAIL_ALL ? report_caveats : report_caveats_briefly)(
        report, comparison->assumptions, &comparison->notices);
    if (comparison->case_count > 1 && comparison->variant_count > 1) {
        overview_grid(comparison, &grid);
        report_heading(report, target ? "Over all cases: ranks, and verdicts against the baseline"
                                      : "Over all cases");
        report_table(report, NULL, &grid);
    }
    bool leads = comparison->case_count > 1; /* else the one table does */
    if (target && leads && !add_trends(comparison, target, err))
        return false;
    for (size_t i = 0; i < comparison->case_count; i++) {
        const struct comparison_case *one_case = &comparison->cases[i];
        add_case(comparison, one_case, detail, target != NULL, report);
        if (target && !leads && !add_trends(comparison, target, err))
            return false;
        if (target && i < MAX_CASES_DRAWN && !draw_case(comparison, one_case, target, err))
            return false;
        if (target && i == MAX_CASES_DRAWN)
            report_paragraph(
                report, TONE_FAINT,
                "From here on the cases have no plots; curves.csv and cdf.csv have their data.");
    }
    return true;
}

static void add_all(const struct comparison *comparison, enum detail detail, struct report *report)
{
    SCOPED(buffer) method = {0};
    add_rankings(comparison, detail, report, NULL, NULL);
    comparison_method(comparison, &method);
    report_paragraph(report, TONE_FAINT, method.text);
}

void comparison_report(const struct comparison *comparison, struct report *report)
{
    add_all(comparison, DETAIL_BRIEF, report);
}

static void add_design(struct report *page, const struct comparison *comparison)
{
    const struct sweep *sweep = comparison->sweep;
    SCOPED(buffer) text = {0};
    report_heading(page, "What was run");
    comparison_method(comparison, &text);
    report_paragraph(page, TONE_PLAIN, text.text);
    for (enum sweep_axis axis = 0; axis < AXIS_COUNT; axis++) {
        if (!sweep->values[axis][0].label || axis == AXIS_OPTIONS) /* those follow, whole */
            continue;
        buffer_clear(&text);
        buffer_format(&text, "%s: ", sweep_axis_name(axis));
        for (size_t i = 0; i < sweep->sizes[axis]; i++)
            buffer_format(&text, "%s%s", i ? ", " : "", sweep->values[axis][i].label);
        report_item(page, text.text);
    }
    for (size_t i = 0; i < comparison->options.count; i++) {
        const struct field *option = &comparison->options.items[i];
        report_item(page, arena_format(&page->arena, "%s: %s", option->name, option->value));
    }
    for (size_t i = 0; i < comparison->notices.count; i++) {
        const struct notice *notice = &comparison->notices.items[i];
        if (!notice_is_caveat(notice))
            report_item(page, arena_format(&page->arena, "%s: %s", notice->code, notice->message));
    }
}

static bool write_rankings(const struct comparison *comparison, struct folder *folder,
                           struct error *err)
{
    static const char *const names[] = {"comparison.json", "ranking.txt", "ranking.md",
                                        "ranking.tex"};
    struct buffer texts[COUNT_OF(names)] = {{0}};
    SCOPED(report) report = {0};
    add_all(comparison, DETAIL_ALL, &report);
    comparison_json(comparison, &texts[0]);
    report_as_text(&report, false, &texts[1]);
    report_as_markdown(&report, &texts[2]);
    report_as_latex(&report, &texts[3]);
    bool written = true;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        written = written && folder_write(folder, names[i], &texts[i], err);
        buffer_release(&texts[i]);
    }
    return written;
}

bool comparison_files(const struct comparison *comparison, unsigned threads,
                      struct report_target *target, struct error *err)
{
    report_title(&target->page, "Comparison", target->title);
    bool drawn = add_rankings(comparison, DETAIL_ALL, &target->page, target, err);
    add_design(&target->page, comparison);
    return target_write_page(target, drawn, err) &&
           write_rankings(comparison, target->folder, err) &&
           write_curves_csv(comparison, target->folder, err) &&
           write_cdf_csv(comparison, target->folder, err) &&
           write_runs_csv(comparison, threads, target->folder, err);
}
