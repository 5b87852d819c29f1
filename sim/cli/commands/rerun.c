#include "study/rerun/rerun.h"

#include "cli/command.h"
#include "cli/console.h"

#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

/* The command is given in another directory, so these are absolute. */
struct rerun_folders {
    const char *stored, *fresh;
    const char *scratch; /* ours alone, and removed at the end */
};

static const char *absolute(const char *path, struct arena *arena)
{
    FREED char *here = path[0] == '/' ? NULL : realpath(".", NULL);
    return here ? file_in(here, path, arena) : path;
}

static bool choose_folders(struct rerun_folders *folders, struct rerun *rerun, const char *out,
                           struct error *err)
{
    struct arena *arena = &rerun->arena;
    folders->stored = absolute(rerun->folder, arena);
    const char *temporary = getenv("TMPDIR");
    temporary = absolute(temporary && *temporary ? temporary : "/tmp", arena);
    folders->scratch = mkdtemp(arena_format(arena, "%s/packsim-rerun-XXXXXX", temporary));
    if (!folders->scratch)
        return fail_to_write(err, temporary);
    folders->fresh = out ? absolute(out, arena) : file_in(folders->scratch, "result", arena);

    /* A path such as new/../results leads anywhere only once it has been made. */
    struct stat stored, fresh;
    if (!make_folders(folders->fresh) || stat(folders->fresh, &fresh) != 0)
        return fail_to_write(err, folders->fresh);
    return stat(folders->stored, &stored) != 0 || stored.st_dev != fresh.st_dev ||
           stored.st_ino != fresh.st_ino ||
           fail(err, "--out: is the folder to repeat, which is never overwritten; give another");
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                        struct FTW *walk UNUSED)
{
    return remove(path);
}

static bool give(struct arguments *arguments, const char *name, const char *text, struct error *err)
{
    struct argument value = {.label = arena_format(arguments_arena(arguments), "--%s", name),
                             .text = text,
                             .source = FROM_COMMAND_LINE};
    return !text || !option_set_find(arguments_options(arguments), name) ||
           arguments_give(arguments, name, value, err);
}

static bool give_recorded(struct arguments *stored, struct rerun *rerun, struct error *err)
{
    const struct rerun_record *record = &rerun->record;
    for (size_t i = 0; i < record->option_count; i++) {
        const char *name = record->options[i].name;
        const struct option_spec *option = option_set_find(arguments_options(stored), name);
        if (!option || !option_is_recorded(option))
            return fail(err,
                        "%s: `%s` has no option '%.80s' that a result may record; if a later "
                        "packsim wrote it, upgrade",
                        record->path, record->command, name);
        if (!give(stored, name, rerun_expand(rerun, record->options[i].value), err))
            return false;
    }
    if (record->scenario)
        arguments_add_operand(stored, rerun_expand(rerun, record->scenario));
    return give(stored, "engine", record->engine, err);
}

/* A command that reads no file and starts none gets an empty directory, where no file can take the
 * place of what is built in. No input was a pipe. */
static bool enter_directory(struct rerun *rerun, const char *scratch, bool trusted,
                            struct error *err)
{
    const char *directory = rerun_expand(rerun, rerun->record.directory);
    if (!directory && (rerun->record.input_count || trusted))
        directory = rerun->project;
    return (freopen("/dev/null", "r", stdin) &&
            ((directory && chdir(directory) == 0) || chdir(scratch) == 0)) ||
           fail(err, "cannot enter %s: %s", scratch, strerror(errno));
}

/* A check may have taken its seeds and its rates of arrival from a baseline that has since been
 * replaced. Its own result has the same, and so stands in for that. */
static bool repeat(struct rerun *rerun, const struct arguments *arguments,
                   const struct rerun_folders *folders, struct error *err)
{
    const struct command *command = command_find(rerun->record.command);
    if (!command || !(command->groups & OPTIONS_FOLDER || command->writes_folder))
        return fail(err,
                    "%s: '%.80s' is no command that writes a result; if a later packsim wrote "
                    "it, upgrade",
                    rerun->record.path, rerun->record.command);
    struct arguments *stored = arguments_new(command_options(command));
    bool trusted = argument_flag(arguments, "allow-plugins");
    arguments_set_stored(stored, trusted);
    bool plots = argument_given(arguments, "out") && !argument_flag(arguments, "no-plots");
    files_read_begin(true);
    console_mute(true);
    bool done = give_recorded(stored, rerun, err) && give(stored, "out", folders->fresh, err) &&
                give(stored, "baseline", folders->stored, err) &&
                give(stored, "no-plots", plots ? NULL : "true", err) &&
                give(stored, "threads", argument_text(arguments, "threads"), err) &&
                give(stored, "quiet", argument_text(arguments, "quiet"), err) &&
                enter_directory(rerun, folders->scratch, trusted, err) &&
                arguments_complete(stored, command_option_sets(arguments_arena(stored)), err) &&
                command->run(stored, err) != COMMAND_FAILED;
    console_mute(false);
    arguments_free(stored);
    if (done) {
        rerun_note_other_inputs(rerun);
    } else if (rerun->changed.count) {
        struct error why = *err;
        error_set(err, why.kind, (struct origin){.file = rerun->changed.items[0]}, NULL,
                  "has changed since the result was made, and now: %.800s", why.message);
    }
    files_read_begin(false);
    return done;
}

static enum command_status run_again(const struct arguments *arguments, struct error *err)
{
    enum { OPEN_FOLDERS = 8 };
    SCOPED(rerun) rerun = {.folder = arguments_operand(arguments, 0)};
    struct rerun_folders folders = {0};
    bool done =
        (rerun.folder || fail(err, "give the result folder, as in `packsim rerun results`")) &&
        record_read(&rerun.record, rerun.folder, err) &&
        rerun_find_inputs(&rerun, argument_text(arguments, "project"), err) &&
        choose_folders(&folders, &rerun, argument_text(arguments, "out"), err) &&
        repeat(&rerun, arguments, &folders, err) &&
        rerun_compare(&rerun, folders.stored, folders.fresh, err);
    if (folders.scratch)
        nftw(folders.scratch, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    if (!done)
        return COMMAND_FAILED;
    CONSOLE_ANSWER(arguments, &rerun, rerun_json, rerun_report);
    return rerun.difference_count ? COMMAND_UNMET : COMMAND_DONE;
}

static const struct option_spec options[] = {
    {"project", "DIR",
     "the folder that held both the inputs and the result (default: the nearest above the result, "
     "or above here, that has the inputs)",
     .traits = OPTION_PATH | OPTION_COMMAND_LINE_ONLY},
    {"allow-plugins", NULL,
     "let the result load a plug-in or start a command, which can run any code",
     .traits = OPTION_COMMAND_LINE_ONLY},
    {"threads", "N", "how many runs at a time (default: one for each processor)", .traits = 0},
    {"out", "DIR", "keep the new result in this other folder",
     .traits = OPTION_PATH | OPTION_COMMAND_LINE_ONLY},
    {"no-plots", NULL, "keep it without plots", .traits = 0},
    {0},
};

static const struct example examples[] = {
    {"rerun results", "do the figures in results/ still come out?"},
    {"rerun results --project ~/study --out again", "a result that has moved away from its inputs"},
    {0},
};

const struct command command_rerun = {
    .name = "rerun",
    .summary = "Does this stored result come out the same again?",
    .description =
        "Gives the command that a result folder records again, and compares every value "
        "of its JSON and CSV files. It names the inputs that have changed, and never "
        "touches the folder. The exit status is 0 if the figures are equal, and 1 if not.",
    .operands = "DIR",
    .most_operands = 1,
    .groups = OPTIONS_PRINT,
    .options = options,
    .examples = examples,
    .run = run_again,
};
