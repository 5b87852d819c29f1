#include "cli/command.h"
#include "cli/console.h"
#include "session/session.h"
#include "study/explain/report/report.h"

static bool explain_job(struct session *session, const struct arguments *arguments,
                        struct error *err)
{
    progress_stage("Simulating");
    struct explain_request request = {.inputs = &session->inputs,
                                      .workload = &session->workload,
                                      .settings = session->settings,
                                      .job = argument_text(arguments, "job"),
                                      .progress = &progress_observer};
    SCOPED(explanation) explanation = {0};
    bool done = explain(&request, &explanation, err);
    if (done) {
        console_notices(arguments, &explanation.notices);
        CONSOLE_ANSWER(arguments, &explanation, explanation_json, explanation_report);
    }
    return done;
}

static enum command_status run_explain(const struct arguments *arguments, struct error *err)
{
    struct session session = {0};
    /* Of a dump alone, only a pending pod has anything to explain. */
    unsigned flags = argument_count(arguments, "workload") ? 0 : SESSION_PENDING_PODS;
    bool done = (argument_text(arguments, "job") ||
                 fail(err, "no job to explain; name one with --job NAME")) &&
                session_open(&session, arguments, flags, err) &&
                explain_job(&session, arguments, err);
    session_close(&session);
    return done ? COMMAND_DONE : COMMAND_FAILED;
}

static const struct option_spec options[] = {
    {.name = "job", .value = "NAME", .help = "the job, as jobs.csv names it"},
    {0},
};

static const struct example examples[] = {
    {"explain --cluster nodes.csv --workload jobs.csv --job train-17",
     "why it waited, and what would have fitted"},
    {"explain scenario.yaml --job train-17 --queue fifo", "the same under another queue"},
    {"explain --cluster nodes.json --running pods.json --job team/train-0", "a pending pod"},
    {0},
};

const struct command command_explain = {
    .name = "explain",
    .summary = "Why did this job wait, or never start?",
    .description = "Shows the cluster at the moment that one job failed to fit: the check that "
                   "stopped each node, the nearest miss, and the smallest changes to the request "
                   "with which it would have fitted.",
    .takes_scenario = true,
    .groups = OPTIONS_INPUT | OPTIONS_SIMULATION | OPTIONS_PRINT,
    .options = options,
    .examples = examples,
    .run = run_explain,
};
