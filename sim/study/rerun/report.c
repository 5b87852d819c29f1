/* What `rerun` prints. */
#include "study/run/report/report.h"
#include "base/number.h"
#include "report/escape.h"
#include "report/files/json.h"
#include "study/rerun/rerun.h"

static const char *stored_version(const struct rerun *rerun)
{
    return rerun->record.version ? rerun->record.version : "1.0.0";
}

/* What would explain a difference, the likeliest first; NULL if there is none to explain. */
static const char *cause_of(const struct rerun *rerun)
{
    return !rerun->difference_count        ? NULL
           : rerun->changed.count          ? "inputs"
           : !rerun_is_same_version(rerun) ? "version"
                                           : "unknown";
}

static void add_names(struct buffer *out, const struct keys *names)
{
    for (size_t i = 0; i < names->count; i++)
        buffer_format(out, "%s%s",
                      !i                     ? ""
                      : i + 1 < names->count ? ", "
                                             : " and ",
                      names->items[i]);
}

static void say_version(const struct rerun *rerun, struct buffer *out)
{
    bool differs = rerun->difference_count > 0;
    if (!rerun->record.version)
        buffer_add(out, " The result has no " RECORD_FILE ", as from release 1.0.0, so its command "
                        "was pieced together from its settings.");
    else if (!rerun_is_same_version(rerun))
        buffer_format(out, " The result is from another version, %s, and this is " PS_VERSION ".",
                      rerun->record.version);
    if (!differs || rerun->changed.count)
        return;
    if (!rerun_is_same_version(rerun))
        buffer_format(out,
                      " The inputs are the same, so a release may have corrected these figures; "
                      "to repeat them, use packsim %s.",
                      stored_version(rerun));
    else if (rerun->last_digits == rerun->difference_count)
        buffer_add(out, " Only last digits differ, as they may on another machine.");
    else
        buffer_add(out, " The inputs and the version are the same, so the result was edited, or a "
                        "plug-in or a command does not repeat, or packsim was built otherwise.");
}

static void say_answer(const struct rerun *rerun, struct buffer *out)
{
    struct human all = human_count((double)rerun->figures);
    if (rerun->difference_count)
        buffer_format(out, "The figures differ: %s of %s values.",
                      human_count((double)rerun->difference_count).text, all.text);
    else
        buffer_format(out, "The figures came out equal: all %s values%s.", all.text,
                      rerun->last_digits ? ", but for last digits" : "");
    if (rerun->changed.count) {
        buffer_format(
            out, " %s changed since: ", rerun->changed.count > 1 ? "Inputs have" : "An input has");
        add_names(out, &rerun->changed);
        buffer_add(
            out, rerun->record.version ? "." : "; or a scenario edited it, which went unrecorded.");
    }
    say_version(rerun, out);
    if (rerun->missing.count) {
        buffer_add(out, " Missing from the result, and so not compared: ");
        add_names(out, &rerun->missing);
        buffer_add(out, ".");
    }
}

void rerun_report(const struct rerun *rerun, struct report *report)
{
    SCOPED(buffer) text = {0};
    say_answer(rerun, &text);
    report_answer(report, rerun->difference_count ? TONE_BAD : TONE_GOOD, text.text);

    enum { ROWS = 10 };
    struct grid grid = {0};
    GRID_COLUMNS(&grid, LEFT("File"), LEFT("Figure"), RIGHT("Stored"), RIGHT("Now"));
    for (size_t i = 0; i < MIN(rerun->difference_count, ROWS); i++) {
        const struct difference *each = &rerun->differences[i];
        const char *const cells[] = {each->file, each->figure, each->stored, each->fresh};
        for (size_t j = 0; j < COUNT_OF(cells); j++) {
            buffer_clear(&text);
            text_shorten(&text, cells[j] ? cells[j] : "absent", j == 1 ? 36 : 22);
            grid_text(&grid, text.text);
        }
    }
    grid_keep_rows(&grid, ROWS, rerun->difference_count);
    report_table(report, NULL, &grid);

    buffer_clear(&text);
    buffer_format(&text, "Ran `packsim %s` again", rerun->record.command);
    if (rerun->record.input_count)
        buffer_format(&text, " on %zu file%s, from %s", rerun->record.input_count,
                      plural((double)rerun->record.input_count), rerun->project);
    buffer_add(&text, ", and compared ");
    add_names(&text, &rerun->files);
    buffer_add(&text, rerun_is_same_version(rerun)
                          ? "."
                          : ", less their notices, sentences and work counters, and the figures "
                            "that only this version has.");
    report_paragraph(report, TONE_FAINT, text.text);
}

static void add_list(struct json *json, const char *key, const struct keys *names)
{
    json_array(json, key);
    for (size_t i = 0; i < names->count; i++)
        json_text(json, NULL, names->items[i]);
    json_end(json);
}

void rerun_json(const struct rerun *rerun, struct buffer *out)
{
    struct json json = {.out = out};
    SCOPED(buffer) answer = {0};
    say_answer(rerun, &answer);
    json_object(&json, NULL);
    json_integer(&json, "schema", RESULT_SCHEMA);
    json_text(&json, "answer", answer.text);
    json_bool(&json, "equal", !rerun->difference_count);
    json_text(&json, "cause", cause_of(rerun));
    json_text(&json, "command", rerun->record.command);
    json_text(&json, "stored_version", stored_version(rerun));
    json_text(&json, "version", PS_VERSION);
    add_list(&json, "changed_inputs", &rerun->changed);
    add_list(&json, "files", &rerun->files);
    add_list(&json, "missing_files", &rerun->missing);
    json_unsigned(&json, "compared", rerun->figures);
    json_unsigned(&json, "different", rerun->difference_count);
    json_array(&json, "differences");
    for (size_t i = 0; i < MIN(rerun->difference_count, MAX_DIFFERENCES_KEPT); i++) {
        json_object(&json, NULL);
        json_text(&json, "file", rerun->differences[i].file);
        json_text(&json, "figure", rerun->differences[i].figure);
        json_text(&json, "stored", rerun->differences[i].stored);
        json_text(&json, "now", rerun->differences[i].fresh);
        json_end(&json);
    }
    json_end(&json);
    json_end(&json);
}

void rerun_release(struct rerun *rerun)
{
    record_release(&rerun->record);
    keys_release(&rerun->changed);
    keys_release(&rerun->files);
    keys_release(&rerun->missing);
    arena_release(&rerun->arena);
}
