/* Picks the command, and turns what came of it into the exit status. */
#include "cli/console.h"
#include "cli/help.h"
#include "report/backends/terminal.h"
#include "report/escape.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum exit_status { EXIT_DONE, EXIT_UNMET, EXIT_BAD_INPUT, EXIT_NOT_WRITTEN };

static bool asks_for_help(const char *const *words, size_t count)
{
    for (size_t i = 0; i < count && !same_text(words[i], "--"); i++)
        if (same_text(words[i], "--help") || same_text(words[i], "-h"))
            return true;
    return false;
}

static enum command_status print_help(const struct command *command)
{
    struct buffer text = {0};
    if (command)
        help_command(command, &text);
    else
        help_overview(&text);
    console_result(&text);
    return COMMAND_DONE;
}

static enum command_status dispatch(const char *const *words, size_t count, struct error *err)
{
    if (same_text(words[0], "--version") || same_text(words[0], "version")) {
        puts("packsim " PS_VERSION);
        return COMMAND_DONE;
    }
    bool help = same_text(words[0], "help") || asks_for_help(words, 1);
    if (help && (count == 1 || words[1][0] == '-'))
        return print_help(NULL);

    const char *name = words[help];
    const struct command *command = command_find(name);
    if (!command) {
        if (name[0] == '-')
            (void)fail(err, "a command must come before '%.80s'; see `packsim --help`", name);
        else
            fail_unknown(&(struct argument){.text = name}, "command", command_name_at, err);
        return COMMAND_FAILED;
    }
    if (help || asks_for_help(words, count))
        return print_help(command);

    struct arguments *arguments = command_line_read(command, words + 1, count - 1, err);
    if (!arguments)
        return COMMAND_FAILED;
    console_start_progress(arguments);
    enum command_status status = command->run(arguments, err);
    progress_pause();
    arguments_free(arguments);
    return status;
}

/* Otherwise the next file opened would take a closed stream's place, and get its output. */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != stream)
            break;
}

static enum exit_status report_failure(const struct error *err)
{
    SCOPED(buffer) text = {0};
    escape_terminal(&text, err->message);
    bool colour = terminal_has_colour(stderr);
    if (text.length)
        fprintf(stderr, "%s%s%s\n", tone_code(TONE_BAD, colour), text.text,
                tone_code(TONE_PLAIN, colour));
    return err->kind == ERROR_WRITE ? EXIT_NOT_WRITTEN : EXIT_BAD_INPUT;
}

int main(int argc, char **argv)
{
    /* A closed pipe and a limit on file size become failed writes, which are cleaned up after. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    occupy_closed_streams();

    if (argc < 2) {
        SCOPED(buffer) text = {0};
        help_overview(&text);
        fputs(text.text, stderr);
        return EXIT_BAD_INPUT;
    }
    struct error err = {0};
    enum command_status status = dispatch((const char *const *)argv + 1, (size_t)argc - 1, &err);
    if (status == COMMAND_FAILED)
        return (int)report_failure(&err);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        /* A reader such as `head` left on purpose, and needs no message. */
        if (errno != EPIPE)
            fprintf(stderr, "cannot write to standard output: %s\n", strerror(errno));
        return EXIT_NOT_WRITTEN;
    }
    return status == COMMAND_UNMET ? EXIT_UNMET : EXIT_DONE;
}
