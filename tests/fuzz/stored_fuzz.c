/* What packsim wrote earlier and reads back: baselines, result folders, their records and a sweep's
 * journal. The first word says which. */
#include "fuzz/rig.h"
#include "input/values/scan.h"
#include "report/files/folder.h"
#include "study/check/report/report.h"
#include "study/compare/runner/journal.h"
#include "study/rerun/rerun.h"

static void judge_baselines(struct fuzz_case *input)
{
    struct check check = {.baseline_name = "before"};
    struct baseline_paths before = {.summary = save("before", input->files[0])};
    struct baseline_paths after = {.summary = save("after", input->files[1])};
    struct error err = {0};
    bool ok = true;

    if (input->files[2].length)
        before.work = save("work", input->files[2]);
    for (size_t i = 1; ok && i < input->word_count; i++)
        ok = check_add_limit(&check, input->words[i], &err);
    if (outcome(ok && baseline_read(&before, &check.before, &err) &&
                    baseline_read(&after, &check.after, &err) && check_judge(&check, &err),
                &err)) {
        struct buffer text = {0};
        check_markdown(&check, &text);
        check_junit(&check, &text);
        check_json(&check, &text);
        buffer_release(&text);
    }
    check_release(&check);
}

static void compare_folders(struct fuzz_case *input)
{
    struct error err = {0};
    struct divergence divergence = {0};
    struct stream *before = stream_open(save("before", input->files[0]), NULL, &err);
    struct stream *after = stream_open(save("after", input->files[1]), NULL, &err);
    outcome(before && after && divergence_find(before, after, &input->arena, &divergence, &err),
            &err);
    stream_close(before);
    stream_close(after);

    const char *list = save(".packsim-files", input->files[2]);
    (void)folder_lists(arena_text_n(&input->arena, list, (size_t)(base_name(list) - list)),
                       "after");
}

/* A checksum hides the record from a fuzzer, so it is also given directly. */
static void resume_sweep(struct fuzz_case *input)
{
    struct run_log records;
    struct notices notices = {0};
    struct error err = {0};
    struct journal journal = {.path = save("journal", input->files[0])};

    run_log_init(&records, 1);
    outcome(journal_open(&journal, &records, &err), &err);
    journal_close(&journal);
    (void)run_log_add(&records, input->files[0].bytes, input->files[0].length);
    if (records.done) {
        (void)run_log_has_metric(&records, &(struct suggestion){.typed = "jobs.total"});
        run_log_finish(&records);
        for (uint32_t column = 0; column < records.columns.count; column++)
            (void)run_log_value(&records, 0, column);
        run_log_notices(&records, 0, true, &notices);
    }
    notices_release(&notices);
    run_log_release(&records);
}

/* The second word names the first file, which is read as a record and compared with the second. */
static void read_for_rerun(struct fuzz_case *input)
{
    const char *name = input->word_count > 1 ? input->words[1] : "";
    if (!text_among(name, RECORD_FILE "|summary.json|comparison.json|runs.csv") ||
        strchr(name, ' '))
        return;
    SCOPED(buffer) text = {0};
    SCOPED(report) report = {0};
    struct error err = {0};
    const char *paths[] = {save(name, input->files[0]), save("runs.csv", input->files[1]),
                           save("fresh", input->files[1])};
    SCOPED(rerun)
    rerun = {.folder =
                 arena_text_n(&input->arena, paths[0], (size_t)(base_name(paths[0]) - paths[0]))};
    outcome(record_read(&rerun.record, rerun.folder, &err), &err);
    (void)save(name, input->files[0]);
    if (outcome(rerun_compare_file(&rerun, name, paths[0], paths[2], &err), &err)) {
        rerun_json(&rerun, &text);
        rerun_report(&rerun, &report);
    }
    remove(paths[0]);
}

void fuzz_one(struct fuzz_case *input)
{
    const char *kind = input->word_count ? input->words[0] : "";
    if (same_text(kind, "baselines"))
        judge_baselines(input);
    else if (same_text(kind, "folders"))
        compare_folders(input);
    else if (same_text(kind, "rerun"))
        read_for_rerun(input);
    else
        resume_sweep(input);
}
