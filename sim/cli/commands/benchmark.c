#include "cli/command.h"
#include "cli/console.h"
#include "session/plugins/exec.h"
#include "study/benchmark/report/report.h"

static double microseconds_each(const struct decision_cost *cost)
{
    return 1e6 * cost->elapsed_s / cost->decisions;
}

/* Times differ from run to run, so they go to standard error and into no result. */
static void note_times(const struct suite_run *benchmark, const struct arguments *arguments)
{
    for (size_t i = 0; i < benchmark->entrant_count; i++) {
        const struct entrant *entrant = benchmark->rank[i];
        console_note(
            arguments, "%s took %s µs a decision, the simulation included: %.1f times the baseline",
            entrant->label, human_number(microseconds_each(&entrant->cost)).text,
            microseconds_each(&entrant->cost) / microseconds_each(&benchmark->baseline.cost));
    }
}

static void warn_of_commands(const struct suite_run *benchmark, const struct arguments *arguments)
{
    enum { FEW_CASES = 3 };
    size_t commands = 0;
    for (size_t i = 0; i < benchmark->entrant_count; i++)
        commands += starts_with(benchmark->entrants[i].label, EXEC_POLICY ":");
    if (commands * benchmark->selection.count > FEW_CASES)
        console_note(arguments, "A command is far slower than a plug-in, so this may take minutes; "
                                "--cases picks fewer cases");
}

static bool run_cases(struct suite_run *benchmark, const struct arguments *arguments,
                      unsigned threads, struct error *err)
{
    warn_of_commands(benchmark, arguments);
    progress_stage("Benchmarking");
    return benchmark_run(benchmark, threads, &progress_observer, err);
}

static bool deliver(struct suite_run *benchmark, const struct arguments *arguments,
                    struct report_target *target, struct error *err)
{
    benchmark_score(benchmark);
    bool written = !target->folder ||
                   (benchmark_files(benchmark, target, err) && folder_commit(target->folder, err));
    console_notices(arguments, &benchmark->notices);
    CONSOLE_ANSWER(arguments, benchmark, benchmark_json, benchmark_report);
    note_times(benchmark, arguments);
    if (target->folder && written)
        console_report_written(arguments, target);
    return written;
}

static enum command_status score_policies(const struct arguments *arguments, struct error *err)
{
    SCOPED(suite_run) benchmark = {0};
    struct report_target target = {0};
    unsigned threads = 1;
    bool done = arguments_threads(arguments, &threads, err) &&
                suite_run_open(&benchmark, arguments, err) &&
                open_report_target(arguments, suite_paths(&benchmark.selection), &target, err) &&
                run_cases(&benchmark, arguments, threads, err) &&
                deliver(&benchmark, arguments, &target, err);
    folder_close(target.folder);
    return done ? COMMAND_DONE : COMMAND_FAILED;
}

static const struct option_spec options[] = {
    {"policy", "NAME",
     "the policies to score: NAME, NAME:ARGUMENT, a plug-in, ./mine.so, or exec:COMMAND",
     .fallback = "least-waste", .traits = OPTION_COMMAS, .choice = policy_name_at},
    {"cases", "NAME",
     "run only these: reporting, tuning, traces, a case's name, or a pattern such as "
     "'tuning/fill-*'",
     .traits = OPTION_COMMAS},
    {"traces", "DIR", "where `make traces` has put the public traces, which join if they are there",
     .fallback = "traces", .traits = OPTION_PATH},
    {"seeds", "A..B",
     "other seeds than the suite's own; the scores then do not compare with published ones",
     .traits = OPTION_COMMAS},
    {0},
};

static const struct example examples[] = {
    {"benchmark --policy ./mine.so:0,0.5..2 --cases tuning", "choose a policy's parameter"},
    {"benchmark --policy ./mine.so,fgd,least-waste --out results", "the score to publish"},
    {0},
};

const struct command command_benchmark = {
    .name = "benchmark",
    .summary = "How good is this placement policy, by a score that others can repeat?",
    .description =
        "Runs the suite " SUITE_NAME ": fills, and replays with and without a queue, on shared, "
        "isolated and unified devices, with gangs and constraints. Each case shows the share "
        "closed of the gap between " SUITE_BASELINE " and a proved bound. The score is their mean "
        "over the reporting cases, so tune a policy on the others.",
    .groups = OPTIONS_SEEDS | OPTIONS_FOLDER | OPTIONS_PRINT,
    .options = options,
    .examples = examples,
    .run = score_policies,
};
