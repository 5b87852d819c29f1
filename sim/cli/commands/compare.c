#include "base/number.h"
#include "cli/command.h"
#include "cli/console.h"
#include "session/load.h"
#include "study/compare/comparison.h"
#include "study/compare/report/report.h"
#include "study/compare/runner/runner.h"
#include "study/compare/sweep_setup.h"

struct compare {
    const struct arguments *arguments;
    struct mpi_world mpi;
    unsigned threads;
    struct sweep_setup setup;
    uint64_t fingerprint;
    bool resumable;
    struct comparison_request request;
    struct report_target target;
    struct journal journal;
    struct run_log records;
    size_t resumed;
    struct arena arena;
};

static bool read_arguments(struct compare *compare, struct error *err)
{
    const struct arguments *arguments = compare->arguments;
    if (!arguments_threads(arguments, &compare->threads, err))
        return false;
    /* A launcher places one rank on each core unless it is told otherwise. */
    if (!compare->mpi.threads_allowed ||
        (compare->mpi.count > 1 && !argument_given(arguments, "threads")))
        compare->threads = 1;

    size_t count = argument_count(arguments, "metric");
    const char **others = arena_allocate(&compare->arena, count + 1, sizeof *others);
    for (size_t i = 0; i < count; i++)
        others[i] = argument_at(arguments, "metric", i)->text;
    compare->request =
        (struct comparison_request){.main = argument_text(arguments, "rank-by"),
                                    .others = others,
                                    .other_count = count,
                                    .options = sweep_options(arguments, &compare->arena)};

    if (!sweep_setup_open(&compare->setup, arguments, compare->threads, err))
        return false;
    compare->resumable = sweep_fingerprint(&compare->setup, &compare->fingerprint);
    return true;
}

/* Each sweep has a journal of its own, so a mistyped attempt to resume does not wipe it. */
static bool open_journal(struct compare *compare, struct error *err)
{
    /* A rebuilt program may place jobs differently. Not every system can say where it is. */
    uint64_t fingerprint = compare->fingerprint;
    (void)digest_file("/proc/self/exe", &fingerprint);
    const char *name = arena_format(&compare->arena, "sweep-%016" PRIx64, fingerprint);
    compare->journal = (struct journal){.path = folder_journal(compare->target.folder, name),
                                        .fingerprint = fingerprint};
    if (!journal_open(&compare->journal, &compare->records, err))
        return false;
    compare->resumed = compare->records.done;
    if (compare->resumed)
        console_note(compare->arguments, "Resuming: %s of %s runs were already done",
                     human_count((double)compare->resumed).text,
                     human_count((double)compare->records.count).text);
    return true;
}

static bool prepare(struct compare *compare, struct error *err)
{
    uint64_t leaders = compare->fingerprint;
    mpi_broadcast(&compare->mpi, &leaders, sizeof leaders);
    if (compare->mpi.rank > 0)
        return leaders == compare->fingerprint ||
               fail(err, "rank %u has other inputs or options than rank 0; give all the same files",
                    compare->mpi.rank);

    run_log_init(&compare->records, sweep_run_count(&compare->setup.sweep));
    return open_report_target(compare->arguments, session_paths(&compare->setup.session),
                              &compare->target, err) &&
           (!compare->target.folder || !compare->resumable || open_journal(compare, err));
}

static bool on_run(void *context, struct error *err)
{
    struct compare *compare = context;
    const struct run_log *records = &compare->records;

    size_t done = records->done - compare->resumed;
    progress_update((double)done / (double)(records->count - compare->resumed),
                    human_format("%zu of %zu runs", records->done, records->count).text);
    return done > 1 || check_measures_early(&compare->request, records, err);
}

static bool run_sweep(struct compare *compare, struct error *err)
{
    struct sweep_runner runner = {.sweep = &compare->setup.sweep,
                                  .mpi = &compare->mpi,
                                  .threads = compare->threads,
                                  .records = &compare->records,
                                  .journal = compare->journal.file ? &compare->journal : NULL,
                                  .on_run = on_run,
                                  .context = compare};
    progress_stage("Comparing");
    return runner_run(&runner, err);
}

static bool report(struct compare *compare, const struct comparison *comparison, struct error *err)
{
    const struct arguments *arguments = compare->arguments;
    struct folder *folder = compare->target.folder;
    bool written =
        !folder || (comparison_files(comparison, compare->threads, &compare->target, err) &&
                    folder_commit(folder, err));
    console_notices(arguments, &comparison->notices);
    CONSOLE_ANSWER(arguments, comparison, comparison_json, comparison_report);
    if (folder && written)
        console_report_written(arguments, &compare->target);
    return written;
}

static bool judge(struct compare *compare, struct error *err)
{
    SCOPED(comparison) comparison = {0};
    run_log_finish(&compare->records);
    return comparison_init(&comparison, &compare->setup.sweep, &compare->records, &compare->request,
                           err) &&
           report(compare, &comparison, err);
}

static enum command_status compare_variants(const struct arguments *arguments, struct error *err)
{
    struct compare compare = {.arguments = arguments};
    struct mpi_world *mpi = &compare.mpi;
    mpi_join(mpi);
    bool done = mpi_agree(mpi, read_arguments(&compare, err), err) &&
                mpi_agree(mpi, prepare(&compare, err), err) && run_sweep(&compare, err);
    journal_close(&compare.journal);
    mpi_leave(mpi);
    done = done && (mpi->rank > 0 || judge(&compare, err));

    folder_close(compare.target.folder);
    run_log_release(&compare.records);
    sweep_setup_close(&compare.setup);
    arena_release(&compare.arena);
    return done ? COMMAND_DONE : COMMAND_FAILED;
}

#define FILES (OPTION_PATH | OPTION_INLINE | OPTION_REPEATED)

static const struct option_spec options[] = {
    {"workload", "FILE", "the jobs; each workload gets a ranking of its own",
     .traits = FILES | OPTION_GREEDY},
    {"cluster", "FILE", "the nodes", .traits = FILES | OPTION_GREEDY},
    {"system", "NAME", "real schedulers' defaults and quirks", .traits = OPTION_COMMAS,
     .choice = system_name_at},
    {"system-option", "NAME=VALUE",
     "a setting of a system; with several values, as in PriorityWeightAge=as-is,1000 or conf= "
     "given twice, each is a variant",
     .traits = OPTION_PAIRS},
    {"sharing", "STRATEGY",
     "ways to share every device that can, such as as-is, exclusive, fractional, time-slicing:4 "
     "or mig",
     .traits = OPTION_COMMAS},
    {"locality", LOCALITY_USES,
     "make every level that jobs name required or preferred, or ignore them all",
     .traits = OPTION_COMMAS},
    {"policy", "NAME",
     "how to place a job: NAME, NAME:ARGUMENT, a plug-in such as ./mine.so, or exec:COMMAND. An "
     "argument may be a grid, as in pwr-fgd:0,0.25..1 or ./mine.so:a=1,2:b=3,4",
     .fallback = "best-fit", .traits = OPTION_COMMAS, .choice = policy_name_at},
    {"queue", "NAME", "what becomes of a job that does not fit now: NAME or a plug-in, ./mine.so",
     .fallback = DEFAULT_QUEUE, .traits = OPTION_COMMAS, .choice = queue_name_at},
    {"estimates", "KIND",
     "what the queue and the policy know of a job's duration: time-limit, exact, noisy:SIGMA or "
     "none",
     .traits = OPTION_COMMAS},
    {"defragment", "EVERY", "how often to move running jobs together; 0 for never",
     .traits = OPTION_COMMAS},
    {"move-cost", "TIME", "how long a moved job holds its GPUs before it works again",
     .traits = OPTION_COMMAS},
    {"preempt-cost", "TIME", "the same for a job that is preempted", .traits = OPTION_COMMAS},
    {"load", "X",
     "scale the demand to X times the first cluster's capacity; 0.5,0.6..0.9 is a range",
     .traits = OPTION_COMMAS},
    {"rank-by", "METRIC",
     "what ranks the variants; :min or :max after it says which is better (default: jobs never "
     "started, then the mean wait, the turnaround where a queue evicts, or in a fill the "
     "allocation)",
     .traits = 0},
    {"metric", "METRIC", "further metrics for the table", .traits = OPTION_COMMAS},
    {0},
};

static const struct example examples[] = {
    {"compare demo --policy best-fit,spread,fgd --seeds 1..10", "which policy, and is it noise?"},
    {"compare --cluster nodes.csv --workload jobs.csv --sharing exclusive,fractional,mig",
     "which way of sharing suits my jobs?"},
    {"compare --cluster now.csv --cluster next.csv --workload jobs.csv --load 0.7,0.9 --out "
     "results",
     "two clusters, given the same arrivals at two loads"},
    {"compare demo --policy fgd,pwr-fgd:0,0.5..1 --load 0.7,0.9 --seeds 1..3 --out results",
     "plots against a parameter and against the load, with intervals"},
    {0},
};

const struct command command_compare = {
    .name = "compare",
    .summary = "Which policy, sharing strategy, queue or cluster does best, and is the difference "
               "real?",
    .description = "Runs every combination of the values given, for each seed, on all processors. "
                   "The first combination is the baseline. With --out, a sweep that was stopped "
                   "goes on from its finished runs when the command is given again.",
    .takes_scenario = true,
    .groups = OPTIONS_INPUT | OPTIONS_SIMULATION | OPTIONS_SEEDS | OPTIONS_FOLDER | OPTIONS_PRINT,
    .options = options,
    .examples = examples,
    .run = compare_variants,
};
