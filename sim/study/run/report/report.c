#include "study/run/report/report.h"

#include "model/extension/extension.h"
#include "report/charts/cdf.h"
#include "study/run/report/assumptions.h"
#include "study/run/report/parts.h"

bool run_report_shows(const struct notice *notice)
{
    return same_text(notice->code, "Assumption");
}

static void add_topic(struct grid *grid, const char *topic, const char *text)
{
    grid_text(grid, topic);
    grid_tone(grid, TONE_FAINT);
    grid_text(grid, text);
}

void run_report(const struct result *result, struct report *report)
{
    SCOPED(buffer) text = {0};
    run_answer(result, &text);
    report_answer(report, TONE_STRONG, text.text);

    if (result->extension)
        extension.tables(result, report);

    struct grid grid = {.wraps = true};
    run_findings(result, &grid);
    buffer_clear(&text);
    run_subject(result, &text);
    buffer_add(&text, ": ");
    run_method(result, &text);
    add_topic(&grid, "Run", text.text);
    for (size_t i = 0; i < result->notices.count; i++)
        if (run_report_shows(&result->notices.items[i]))
            add_topic(&grid, "Assumed", result->notices.items[i].message);
    unsigned assumptions = run_assumptions(result);
    for (unsigned each = 1; each < ASSUMPTIONS_END; each *= 2)
        if (assumptions & each)
            add_topic(&grid, "Assumed", assumption_text((enum assumption)each));
    buffer_clear(&text);
    caveat_codes(&result->notices, "Assumption", &text);
    if (text.length)
        add_topic(&grid, "Notices", text.text);
    report_table(report, NULL, &grid);
    add_tag_tables(result, report, false);
    report_paragraph(report, TONE_FAINT, BOOKINGS_NOTE);
}

bool write_result_csv(const struct result *result, struct folder *folder, const char *name,
                      void (*rows)(const struct result *, struct csv_writer *), struct error *err)
{
    struct csv_writer csv = {.file = folder_begin(folder, name, err)};
    if (!csv.file)
        return false;
    rows(result, &csv);
    csv_finish(&csv);
    return folder_end(folder, err);
}

static bool write_json(const struct result *result, struct folder *folder, const char *name,
                       void (*keys)(const struct result *, struct buffer *), struct error *err)
{
    SCOPED(buffer) text = {0};
    keys(result, &text);
    return folder_write(folder, name, &text, err);
}

bool run_report_files(const struct result *result, struct report_target *target, struct error *err)
{
    struct folder *folder = target->folder;
    return write_result_csv(result, folder, "jobs.csv", run_jobs_csv, err) &&
           write_result_csv(result, folder, "placements.csv", run_placements_csv, err) &&
           (!result->priority_count ||
            write_result_csv(result, folder, "priorities.csv", run_priorities_csv, err)) &&
           write_result_csv(result, folder, "series.csv", run_series_csv, err) &&
           write_result_csv(result, folder, CDF_FILE, run_cdf_csv, err) &&
           (!result->extension || extension.files(result, target, err)) &&
           run_page_write(result, target, err) &&
           write_json(result, folder, "work.json", run_work_json, err) &&
           write_json(result, folder, "summary.json", run_summary_json, err);
}
