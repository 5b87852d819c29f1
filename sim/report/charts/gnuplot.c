#include "report/charts/gnuplot.h"

#include "base/assets.h"
#include "report/escape.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_FOUND_STATUS = 127 };

extern char **environ;

void gnuplot_number(struct gnuplot *plot, const char *name, double value)
{
    if (isfinite(value))
        buffer_format(&plot->input, "%s = %.15g\n", name, value);
    else
        buffer_format(&plot->input, "%s = NaN\n", name);
}

/* The stand-in is "~NUMBER~", with more tildes up to the text's width. */
void gnuplot_text(struct gnuplot *plot, const char *name, const char *text, size_t most_width)
{
    SCOPED(buffer) shown = {0};
    text_shorten(&shown, text, most_width);
    buffer_format(&plot->input, "%s = '", name);
    if (shown.length) {
        size_t end = plot->input.length + text_width(shown.text);
        buffer_format(&plot->input, "~%u~", keys_add_text(&plot->texts, shown.text));
        while (plot->input.length < end)
            buffer_add(&plot->input, "~");
    }
    buffer_add(&plot->input, "'\n");
}

void gnuplot_array(struct gnuplot *plot, const char *name, size_t count)
{
    buffer_format(&plot->input, "array %s[%zu]\n", name, count ? count : 1);
}

const char *gnuplot_element(struct arena *arena, const char *array, size_t index)
{
    return arena_format(arena, "%s[%zu]", array, index + 1);
}

void gnuplot_begin_data(struct gnuplot *plot, const char *name, size_t number)
{
    buffer_format(&plot->input, "$%s_%zu << END\n", name, number);
}

void gnuplot_row(struct gnuplot *plot, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (isfinite(values[i]))
            buffer_format(&plot->input, "%.12g ", values[i]);
        else
            buffer_add(&plot->input, "NaN ");
    }
    buffer_add(&plot->input, "\n");
}

void gnuplot_end_data(struct gnuplot *plot)
{
    buffer_add(&plot->input, "END\n");
}

void gnuplot_release(struct gnuplot *plot)
{
    buffer_release(&plot->input);
    keys_release(&plot->texts);
}

static void read_all(int descriptor, struct buffer *text)
{
    char piece[16384];
    for (ssize_t got; (got = read(descriptor, piece, sizeof piece)) != 0;) {
        if (got > 0)
            buffer_add_n(text, piece, (size_t)got);
        else if (errno != EINTR)
            break;
    }
}

/* Returns 0 or an errno. Only the SVG comes by pipe, so neither side can block the other. */
static int run_program(FILE *input, FILE *messages, struct buffer *output, int *status)
{
    int ends[2];
    if (pipe(ends) != 0)
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addclose(&actions, ends[0]);
    posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(messages), STDERR_FILENO);

    char program[] = "gnuplot", skip_user_settings[] = "-d";
    char *arguments[] = {program, skip_user_settings, NULL};
    pid_t child;
    int failure = posix_spawnp(&child, program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!failure)
        read_all(ends[0], output);
    close(ends[0]);
    while (!failure && waitpid(child, status, 0) < 0 && errno == EINTR)
        continue;
    return failure;
}

/* Also drops gnuplot's own titles, which browsers show as tooltips, and its version. */
static void put_texts_back(const struct gnuplot *plot, const char *raw, struct buffer *svg)
{
    while (*raw) {
        size_t plain = 1 + strcspn(raw + 1, "~<");
        const char *closing = starts_with(raw, "<title>")  ? strstr(raw, "</title>")
                              : starts_with(raw, "<desc>") ? strstr(raw, "</desc>")
                                                           : NULL;
        char *end = NULL;
        unsigned long number = *raw == '~' ? strtoul(raw + 1, &end, 10) : 0;
        if (closing) {
            raw = closing + strcspn(closing, ">") + 1;
        } else if (end && *end == '~' && number < plot->texts.count) {
            escape_xml(svg, plot->texts.items[number]);
            raw = end + strspn(end, "~");
        } else if (starts_with(raw, "<image ")) { /* a map's cells must not be blurred */
            buffer_add(svg, "<image image-rendering='pixelated' ");
            raw += strlen("<image ");
        } else {
            buffer_add_n(svg, raw, plain);
            raw += plain;
        }
    }
}

static void report_failure(FILE *messages, struct error *err)
{
    SCOPED(buffer) said = {0};
    lseek(fileno(messages), 0, SEEK_SET);
    read_all(fileno(messages), &said);
    while (said.length && strchr(" \n", said.text[said.length - 1]))
        said.text[--said.length] = '\0';
    const char *last = strrchr(buffer_text(&said), '\n');
    last = last ? last + 1 : buffer_text(&said);
    (void)fail_write(err, "%.160s", *last ? last + strspn(last, " ") : "it gave no reason");
}

static enum gnuplot_outcome draw(const struct gnuplot *plot, FILE *input, FILE *messages,
                                 struct buffer *svg, struct error *err)
{
    SCOPED(buffer) raw = {0};
    int status = 0;
    int failure = run_program(input, messages, &raw, &status);
    enum gnuplot_outcome outcome = GNUPLOT_FAILED;
    if (failure == ENOENT || (WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND_STATUS)) {
        outcome = GNUPLOT_MISSING;
    } else if (failure) {
        (void)fail_write(err, "%s", strerror(failure));
    } else if (status != 0 || !strstr(buffer_text(&raw), "</svg>")) {
        report_failure(messages, err);
    } else {
        put_texts_back(plot, buffer_text(&raw), svg);
        outcome = GNUPLOT_DREW;
    }
    return outcome;
}

enum gnuplot_outcome gnuplot_run(struct gnuplot *plot, const char *script, struct folder *folder,
                                 struct buffer *svg, struct error *err)
{
    /* As a stand-in, since gnuplot would take the first comma for the start of a size. */
    gnuplot_text(plot, "face", "Helvetica, Arial, sans-serif", SIZE_MAX);
    buffer_add(&plot->input, asset_find("plots/common.gp")->text);
    buffer_add(&plot->input, asset_find(script)->text);

    enum gnuplot_outcome outcome = GNUPLOT_UNWRITABLE;
    FILE *input = folder_scratch(folder, err);
    FILE *messages = input ? folder_scratch(folder, err) : NULL;
    if (messages) {
        if (fputs(plot->input.text, input) == EOF || fflush(input) != 0 ||
            lseek(fileno(input), 0, SEEK_SET) != 0)
            fail_to_write(err, folder_path(folder));
        else
            outcome = draw(plot, input, messages, svg, err);
        fclose(messages);
    }
    if (input)
        fclose(input);
    return outcome;
}
