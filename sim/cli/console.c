#include "cli/console.h"

#include "base/number.h"
#include "cli/command.h"
#include "report/backends/terminal.h"
#include "report/escape.h"
#include "study/rerun/record.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum { BAR_CELLS = 20 };
static const double FIRST_SHOWN_S = 0.5, REDRAWN_S = 0.1;

struct progress {
    const char *label;
    bool enabled, drawn;
    double began_s, next_s;
    pthread_mutex_t lock;
};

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
    fputs(buffer_text(&text), stderr);
}

void console_result(struct buffer *text)
{
    fwrite(buffer_text(text), 1, muted ? 0 : text->length, stdout);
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
    fflush(stdout); /* keeps the order where both go to one file; main checks for an error */
    fprintf(stderr, "%s\n", text.text);
}

static void write_record(const void *arguments, const char *folder, struct buffer *out)
{
    const struct command *command = command_find(arguments_options(arguments).name);
    record_write(arguments, command_result_options(command), folder, out);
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

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

struct progress *progress_new(const struct arguments *arguments, const char *label)
{
    struct progress *progress = allocate(1, sizeof *progress);
    progress->label = label;
    progress->enabled = isatty(STDERR_FILENO) && !argument_flag(arguments, "quiet") &&
                        !same_text(getenv("TERM"), "dumb");
    progress->began_s = now_s();
    progress->next_s = progress->began_s + FIRST_SHOWN_S;
    pthread_mutex_init(&progress->lock, NULL);
    return progress;
}

static void draw(const struct progress *progress, double done, double spent_s, const char *detail)
{
    SCOPED(buffer) line = {0};
    buffer_add(&line, progress->label);
    if (done >= 0) {
        buffer_add(&line, " [");
        for (int cell = 0; cell < BAR_CELLS; cell++)
            buffer_add(&line, cell < done * BAR_CELLS ? "#" : "-");
        buffer_format(&line, "] %3.0f%%", floor(100 * done));
    }
    if (detail)
        buffer_format(&line, "  %s", detail);
    if (done > 0.02)
        buffer_format(&line, "  %s left", human_duration(ceil(spent_s * (1 - done) / done)).text);
    else
        buffer_format(&line, "  %s", human_duration(ceil(spent_s)).text);

    /* A line that wraps cannot be erased. */
    SCOPED(buffer) shown = {0};
    text_shorten(&shown, line.text, TERMINAL_WIDTH - 1);
    fprintf(stderr, ERASE_LINE "%s", shown.text);
}

void progress_update(struct progress *progress, double done, const char *detail)
{
    if (!progress->enabled || pthread_mutex_trylock(&progress->lock) != 0)
        return;
    double now = now_s();
    if (now >= progress->next_s) {
        progress->next_s = now + REDRAWN_S;
        progress->drawn = true;
        draw(progress, fmin(done, 1), now - progress->began_s, detail);
    }
    pthread_mutex_unlock(&progress->lock);
}

void progress_free(struct progress *progress)
{
    if (!progress)
        return;
    if (progress->drawn)
        fputs(ERASE_LINE, stderr);
    pthread_mutex_destroy(&progress->lock);
    free(progress);
}

static bool on_progress(void *context, double done)
{
    progress_update(context, done, NULL);
    return true;
}

struct observer progress_observer(struct progress *progress)
{
    return (struct observer){.context = progress, .on_progress = on_progress};
}

bool simulate_with_progress(const struct session *session, struct prepared_inputs **prepared,
                            struct result *result, struct error *err)
{
    struct progress *progress = progress_new(session->arguments, "Simulating");
    struct observer observer = progress_observer(progress);
    *prepared = prepare_inputs(&session->inputs, &session->settings, err);
    bool done = *prepared && simulate(*prepared, &session->settings, &observer, result, err);
    progress_free(progress);
    return done;
}
