#include "cli/console.h"

#include "report/backends/terminal.h"
#include "report/escape.h"
#include "study/rerun/record.h"

#include <unistd.h>

static bool muted;

void console_mute(bool mute)
{
    muted = mute;
}

void console_notices(const struct arguments *arguments, const struct notices *notices)
{
    if (muted || argument_flag(arguments, "quiet"))
        return;
    bool colour = terminal_has_colour(stderr);
    SCOPED(buffer) text = {0};
    for (size_t i = 0; i < notices->count; i++) {
        buffer_format(&text, "%snotice%s [%s] ", tone_code(TONE_WARNING, colour),
                      tone_code(TONE_PLAIN, colour), notices->items[i].code);
        escape_terminal(&text, notices->items[i].message);
        buffer_add(&text, "\n");
    }
    progress_pause();
    fputs(buffer_text(&text), stderr);
}

void console_result(struct buffer *text)
{
    if (!muted) {
        progress_pause();
        fwrite(buffer_text(text), 1, text->length, stdout);
    }
    buffer_release(text);
}

void console_report(struct report *report)
{
    struct buffer text = {0};
    report_as_text(report, terminal_has_colour(stdout), &text);
    report_release(report);
    console_result(&text);
}

void console_note(const struct arguments *arguments, const char *format, ...)
{
    if (muted || argument_flag(arguments, "quiet"))
        return;
    SCOPED(buffer) text = {0};
    BUFFER_FORMAT_REST(&text, format);
    blank_controls(text.text);
    progress_pause();
    fflush(stdout); /* keeps the order where both go to one file; main checks for an error */
    fprintf(stderr, "%s\n", text.text);
}

static void write_record(const void *arguments, const char *folder, struct buffer *out)
{
    record_write(arguments, folder, out);
}

struct folder *open_result_folder(const struct arguments *arguments, const char *path,
                                  struct input_paths inputs, struct error *err)
{
    struct folder *folder = folder_open(path, inputs, err);
    if (folder)
        folder_defer(folder, RECORD_FILE, write_record, arguments);
    return folder;
}

bool open_report_target(const struct arguments *arguments, struct input_paths inputs,
                        struct report_target *target, struct error *err)
{
    const char *path = argument_text(arguments, "out");
    target->title = arguments_title(arguments);
    target->no_plots = argument_flag(arguments, "no-plots");
    target->folder = path ? open_result_folder(arguments, path, inputs, err) : NULL;
    return !path || target->folder;
}

void console_report_written(const struct arguments *arguments, const struct report_target *target)
{
    const char *path = folder_path(target->folder);
    if (target->problem[0])
        console_note(arguments, "%s", target->problem);
    console_note(arguments, "Wrote %s%sreport.html", path, ends_with(path, "/") ? "" : "/");
}

void console_start_progress(const struct arguments *arguments)
{
    if (isatty(STDERR_FILENO) && !argument_flag(arguments, "quiet") &&
        !same_text(getenv("TERM"), "dumb"))
        progress_start();
}

static bool on_progress(void *context UNUSED, double done)
{
    progress_update(done, NULL);
    return true;
}

const struct observer progress_observer = {.on_progress = on_progress};

bool simulate_with_progress(const struct session *session, struct prepared_inputs **prepared,
                            struct result *result, struct error *err)
{
    *prepared = prepare_inputs(&session->inputs, &session->settings, err);
    progress_stage("Simulating");
    return *prepared && simulate(*prepared, &session->settings, &progress_observer, result, err);
}
