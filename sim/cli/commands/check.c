#include "cli/command.h"
#include "cli/console.h"
#include "input/io/files_read.h"
#include "session/session.h"
#include "study/check/report/report.h"
#include "study/check/seeds.h"
#include "study/run/report/assumptions.h"
#include "study/run/report/report.h"

#include <sys/stat.h>

struct checking {
    const struct arguments *arguments;
    struct check check;
    struct baseline_paths old, new;
    struct session session;
    struct report_target target; /* of --out */
    struct check_run run;        /* of the first seed */
};

/* The command's inputs with the stored results' files or, for --update, without the baseline. */
static struct input_paths guarded_paths(struct checking *checking, bool with_baseline)
{
    struct input_paths inputs = checking->session.arguments ? session_paths(&checking->session)
                                                            : arguments_inputs(checking->arguments);
    const char *const stored[] = {checking->old.summary,    checking->old.work,
                                  checking->old.placements, checking->new.summary,
                                  checking->new.work,       checking->new.placements,
                                  checking->old.seeds,      checking->new.seeds};
    const char **paths =
        arena_allocate(&checking->check.arena, inputs.count + COUNT_OF(stored), sizeof *paths);
    size_t count = 0;
    bool dropped = with_baseline;
    for (size_t i = 0; i < inputs.count; i++) {
        if (!dropped && same_text(inputs.items[i], checking->check.baseline_name))
            dropped = true;
        else
            paths[count++] = inputs.items[i];
    }
    for (size_t i = 0; with_baseline && i < COUNT_OF(stored); i++)
        paths[count++] = stored[i];
    return (struct input_paths){paths, count};
}

/* Closes `after`, which is NULL after a failure. */
static bool compare_placements(struct checking *checking, struct stream *after, struct error *err)
{
    struct check *check = &checking->check;
    struct stream *before = after ? stream_open(checking->old.placements, NULL, err) : NULL;
    check->compared_placements =
        before && divergence_find(before, after, &check->arena, &check->divergence, err);
    stream_close(before);
    stream_close(after);
    return check->compared_placements;
}

static bool compare_with_run(struct checking *checking, struct error *err)
{
    struct csv_writer csv = {0};
    run_placements_csv(&checking->run.result, &csv);
    bool compared = compare_placements(
        checking, stream_from_memory("placements.csv", csv.pending.text, csv.pending.length, err),
        err);
    buffer_release(&csv.pending);
    return compared;
}

static bool read_required(const struct arguments *arguments, struct error *err)
{
    const struct argument *input;
    for (size_t i = 0; (input = argument_at(arguments, "require-same", i)); i++) {
        size_t known = 0;
        while (check_input_name_at(known) && !same_text(check_input_name_at(known), input->text))
            known++;
        if (!check_input_name_at(known))
            return fail_unknown(input, "input", check_input_name_at, err);
    }
    return true;
}

/* --update is how other inputs are accepted, so it is never refused. */
static bool judge(struct checking *checking, struct error *err)
{
    const struct arguments *arguments = checking->arguments;
    struct check *check = &checking->check;
    const struct argument *input;
    if (!check_judge(check, err))
        return false;
    for (size_t i = 0; (input = argument_at(arguments, "require-same", i)); i++) {
        const struct changed_fact *change = check_input_change(check, input->text);
        if (change && !argument_flag(arguments, "update"))
            return fail_argument(
                err, input,
                "the %s input differs from that of %s: %s was %s, and is now %s; give the same, or "
                "%s",
                input->text, check->baseline_name, change->name,
                change->before ? change->before : "none", change->after ? change->after : "none",
                check->two_folders ? "do not require it" : "accept it with --update");
    }
    return true;
}

/* Release 1.0.0 took these, so they are no error. */
static void note_unused_options(const struct arguments *arguments, struct notices *notices)
{
    const unsigned groups = OPTIONS_INPUT | OPTIONS_SIMULATION;
    const struct option_spec *option;
    const char *topic;
    for (size_t i = 0; (option = shared_option_at(groups, i, &topic)); i++)
        if (argument_given(arguments, option->name))
            notices_add(notices, "Ignored",
                        "--%s changes nothing, as two stored results are not simulated again",
                        option->name);
    console_notices(arguments, notices);
}

static bool check_folders(struct checking *checking, struct error *err)
{
    const struct arguments *arguments = checking->arguments;
    struct check *check = &checking->check;
    static const char *const needless[] = {"baseline", "update", "cluster",
                                           "workload", "out",    "seeds"};
    for (size_t i = 0; i < COUNT_OF(needless); i++)
        if (argument_given(arguments, needless[i]))
            return fail(err, "--%s has no use when two stored results are compared; leave it out",
                        needless[i]);
    note_unused_options(arguments, &check->notices);
    check->two_folders = true;
    check->baseline_name = arguments_operand(arguments, 0);
    checking->old = baseline_locate(check->baseline_name, &check->arena);
    checking->new = baseline_locate(arguments_operand(arguments, 1), &check->arena);
    return baseline_read(&checking->old, &check->before, err) &&
           baseline_read(&checking->new, &check->after, err) &&
           (!checking->old.placements || !checking->new.placements ||
            compare_placements(checking, stream_open(checking->new.placements, NULL, err), err)) &&
           judge(checking, err);
}

static bool read_baseline(struct checking *checking, struct error *err)
{
    struct check *check = &checking->check;
    check->baseline_name = argument_text(checking->arguments, "baseline");
    if (!check->baseline_name)
        return fail(err, "nothing to check against; give --baseline FILE (with --update to create "
                         "it), or two result folders");
    checking->old = baseline_locate(check->baseline_name, &check->arena);
    if (!argument_flag(checking->arguments, "update"))
        return baseline_read(&checking->old, &check->before, err);

    /* Only a baseline is ever replaced, so a wrong name costs no other file. */
    struct stat found;
    if (same_text(check->baseline_name, "-"))
        return fail(err, "--update cannot write to standard input; give --baseline a file");
    check->is_first =
        stat(checking->old.summary, &found) != 0 || found.st_size == 0 || checking->old.incomplete;
    struct error why;
    return check->is_first || baseline_read(&checking->old, &check->before, &why) ||
           fail(err,
                "%.800s. --update replaces only a baseline that it can read: if this is a damaged "
                "one, as after a merge, remove it first",
                why.message);
}

static bool simulate_seeds(struct checking *checking, struct error *err)
{
    const struct arguments *arguments = checking->arguments;
    struct settings *settings = &checking->session.settings;
    if (!open_report_target(arguments, guarded_paths(checking, true), &checking->target, err))
        return false;
    if (checking->target.folder || (checking->old.folder && argument_flag(arguments, "update")))
        settings->keep = KEEP_ALL;
    else if (checking->old.placements)
        settings->keep = KEEP_OUTCOMES | KEEP_PLACEMENTS;

    progress_stage("Simulating");
    struct check_request request = {.session = &checking->session,
                                    .accepts = argument_flag(arguments, "update"),
                                    .progress = progress_observer};
    request.stored = request.accepts || checking->target.folder;
    bool done = arguments_threads(arguments, &request.threads, err) &&
                check_choose_seeds(&request, &checking->check.before, err) &&
                check_simulate(&request, &checking->check, &checking->run, err);
    free(request.seeds.values);
    console_notices(arguments, &checking->check.notices);
    progress_stage("Checking");
    checking->check.assumptions = done ? run_assumptions(&checking->run.result) : 0;
    return done;
}

static bool write_folder(const struct checking *checking, struct report_target *target,
                         struct error *err)
{
    files_read_forget(checking->old.summary); /* `rerun` takes the result for the baseline */
    files_read_forget(checking->old.work);
    files_read_forget(checking->old.placements);
    files_read_forget(checking->old.seeds);
    SCOPED(buffer) seeds = {0};
    baseline_seeds_json(&checking->check.after, &seeds);
    if (!target->folder ||
        (checking->check.after.seed_count &&
         !folder_write(target->folder, SEEDS_FILE, &seeds, err)) ||
        !run_report_files(&checking->run.result, target, err) ||
        !folder_commit(target->folder, err))
        return false;
    console_report_written(checking->arguments, target);
    return true;
}

static bool update_files(struct checking *checking, struct input_paths inputs, struct error *err)
{
    const struct check *check = &checking->check;
    bool beside = check->before.work == WORK_BESIDE;
    SCOPED(buffer) summary = {0}, work = {0};
    baseline_json(&checking->run.result,
                  !beside && (check->before.work == WORK_INSIDE || check_needs_work(check)),
                  &check->after, &summary);
    run_work_json(&checking->run.result, &work);
    return (!beside || output_write(checking->old.work, &work, inputs, err)) &&
           output_write(checking->old.summary, &summary, inputs, err);
}

/* A summary that is part of a result folder is replaced with all of it, so that it stays whole. */
static bool update_baseline(struct checking *checking, struct error *err)
{
    struct input_paths inputs = guarded_paths(checking, false);
    if (checking->old.folder) {
        struct report_target target = {
            .folder = open_result_folder(checking->arguments, checking->old.folder, inputs, err),
            .title = checking->target.title,
            .no_plots = argument_flag(checking->arguments, "no-plots")};
        checking->check.updated = write_folder(checking, &target, err);
        folder_close(target.folder);
    } else {
        checking->check.updated = update_files(checking, inputs, err);
    }
    return checking->check.updated;
}

static bool check_new_run(struct checking *checking, struct error *err)
{
    const struct arguments *arguments = checking->arguments;
    struct check *check = &checking->check;
    return read_baseline(checking, err) &&
           session_open(&checking->session, arguments,
                        check_session_flags(arguments, &check->before), err) &&
           simulate_seeds(checking, err) &&
           (!checking->old.placements || check->is_first || compare_with_run(checking, err)) &&
           judge(checking, err) &&
           (!checking->target.folder || write_folder(checking, &checking->target, err)) &&
           (!argument_flag(arguments, "update") || update_baseline(checking, err));
}

static bool write_report(struct checking *checking, const char *option,
                         void (*render)(const struct check *, struct buffer *), struct error *err)
{
    const char *path = argument_text(checking->arguments, option);
    if (!path)
        return true;
    SCOPED(buffer) text = {0};
    render(&checking->check, &text);
    return output_write(path, &text, guarded_paths(checking, true), err);
}

static bool deliver(struct checking *checking, struct error *err)
{
    CONSOLE_ANSWER(checking->arguments, &checking->check, check_json, check_report);
    return write_report(checking, "junit", check_junit, err) &&
           write_report(checking, "markdown", check_markdown, err);
}

static bool read_limits(struct checking *checking, struct error *err)
{
    const struct argument *limit;
    struct error why;
    for (size_t i = 0; (limit = argument_at(checking->arguments, "limit", i)); i++)
        if (!check_add_limit(&checking->check, limit->text, &why))
            return fail_argument(err, limit, "%s", why.message);
    return true;
}

static enum command_status run_check(const struct arguments *arguments, struct error *err)
{
    struct checking checking = {.arguments = arguments, .check.title = arguments_title(arguments)};
    bool done = read_limits(&checking, err) && read_required(arguments, err) &&
                (arguments_operand(arguments, 1) ? check_folders(&checking, err)
                                                 : check_new_run(&checking, err)) &&
                deliver(&checking, err);
    bool passed = check_passed(&checking.check);
    check_run_release(&checking.run);
    folder_close(checking.target.folder);
    session_close(&checking.session);
    check_release(&checking.check);
    return !done ? COMMAND_FAILED : passed ? COMMAND_DONE : COMMAND_UNMET;
}

static const struct option_spec options[] = {
    {"baseline", "FILE", "the stored summary.json, or result folder, to check against",
     .traits = OPTION_PATH},
    {"limit", "LIMIT",
     "such as 'wait_s.p95<=2h'; with a sign, as in '<=+5%', relative to the baseline",
     .traits = OPTION_REPEATED},
    {"require-same", "INPUT", "exit with 2 if one of these inputs differs from the baseline's",
     .traits = OPTION_COMMAS, .choice = check_input_name_at},
    {"junit", "FILE", "write the verdicts as JUnit XML",
     .traits = OPTION_PATH | OPTION_COMMAND_LINE_ONLY},
    {"markdown", "FILE", "write the report as Markdown",
     .traits = OPTION_PATH | OPTION_COMMAND_LINE_ONLY},
    {"update", NULL, "accept this run as the new baseline", .traits = OPTION_COMMAND_LINE_ONLY},
    {0},
};

static const struct example examples[] = {
    {"check demo --baseline baseline.json --update", "store a baseline"},
    {"check demo --baseline baseline.json --limit 'wait_s.p95<=+5%' --junit check.xml",
     "fail if waits grow by more than 5%"},
    {"check demo --baseline baseline.json --seeds 1..10 --update",
     "store ten seeds, so that a limit fails only beyond noise"},
    {"check before/ after/", "name the first job that two results place differently"},
    {0},
};

const struct command command_check = {
    .name = "check",
    .summary = "Did this change make things worse?",
    .description = "Simulates, judges the result against a stored one, and exits with 1 if a limit "
                   "is not met. With no --limit, waits and the number of jobs that never start may "
                   "not rise. With --seeds, a limit fails only if the confidence interval is past "
                   "it. Given two result folders in place of a scenario, it compares those.",
    .takes_scenario = true,
    .operands = "[SCENARIO | OLD NEW]",
    .most_operands = 2,
    .groups = OPTIONS_INPUT | OPTIONS_SIMULATION | OPTIONS_SEEDS | OPTIONS_FOLDER | OPTIONS_PRINT,
    .options = options,
    .examples = examples,
    .run = run_check,
};
