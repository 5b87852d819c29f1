#include "cli/command.h"
#include "cli/console.h"
#include "session/session.h"
#include "study/run/report/report.h"

struct run_command {
    struct session session;
    struct report_target target;
    struct prepared_inputs *prepared;
    struct result result;
};

static bool open_folder(struct run_command *run, const struct arguments *arguments,
                        struct error *err)
{
    const char *path = argument_text(arguments, "out");
    if (!path)
        return true;
    run->session.settings.keep = KEEP_ALL;
    run->target.title = arguments_title(arguments);
    run->target.no_plots = argument_flag(arguments, "no-plots");
    run->target.folder = folder_open(path, arguments_inputs(arguments), err);
    return run->target.folder != NULL;
}

static bool simulate_with_progress(struct run_command *run, const struct arguments *arguments,
                                   struct error *err)
{
    const struct settings *settings = &run->session.settings;
    run->prepared = prepare_inputs(&run->session.inputs, settings, err);
    if (!run->prepared)
        return false;
    struct progress *progress = progress_new(arguments, "Simulating");
    struct observer observer = progress_observer(progress);
    bool done = simulate(run->prepared, settings, &observer, &run->result, err);
    progress_free(progress);
    return done;
}

/* Those that the text report does not show itself. */
static void print_notices(const struct arguments *arguments, const struct notices *notices)
{
    for (size_t i = 0; i < notices->count; i++)
        if (argument_flag(arguments, "json") || !run_report_shows(&notices->items[i]))
            console_notices(arguments, &(struct notices){.items = &notices->items[i], .count = 1});
}

static bool deliver(struct run_command *run, const struct arguments *arguments, struct error *err)
{
    struct folder *folder = run->target.folder;
    bool written = !folder || (run_report_files(&run->result, &run->target, err) &&
                               folder_commit(folder, err));

    /* The answer is worth having even if its files could not be written. */
    struct report report = {0};
    struct buffer text = {0};
    print_notices(arguments, &run->result.notices);
    if (argument_flag(arguments, "json"))
        run_summary_json(&run->result, &text);
    else
        run_report(&run->result, &report);
    console_result(&text);
    console_report(&report);
    if (folder && written)
        console_report_written(arguments, &run->target);
    return written;
}

static enum command_status run_once(const struct arguments *arguments, struct error *err)
{
    struct run_command run = {0};
    bool done = session_open(&run.session, arguments, 0, err) &&
                open_folder(&run, arguments, err) && simulate_with_progress(&run, arguments, err) &&
                deliver(&run, arguments, err);
    result_release(&run.result);
    prepared_free(run.prepared);
    folder_close(run.target.folder);
    session_close(&run.session);
    return done ? COMMAND_DONE : COMMAND_FAILED;
}

static const struct example examples[] = {
    {"run demo --out results", "a mixed fleet; open results/report.html afterwards"},
    {"run --cluster nodes.csv --workload jobs.csv --queue easy", "your own files, with backfill"},
    {"run --cluster nodes.csv --workload jobs.csv --mode fill --load 1.3 --policy fgd",
     "how full the cluster gets when demand passes its capacity"},
    {0},
};

const struct command command_run = {
    .name = "run",
    .summary = "What happens when this workload meets this cluster?",
    .description = "Simulates once, and reports how full the cluster was, how long jobs waited "
                   "and why they did not fit.",
    .takes_scenario = true,
    .groups = OPTIONS_INPUT | OPTIONS_SIMULATION | OPTIONS_FOLDER | OPTIONS_PRINT,
    .examples = examples,
    .run = run_once,
};
