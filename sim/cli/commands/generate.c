#include "base/number.h"
#include "cli/command.h"
#include "cli/console.h"
#include "input/generator/generator.h"
#include "report/files/input_csv.h"
#include "session/load.h"

struct generate {
    struct session session;
    struct workload drawn;
    uint64_t seed;
};

static bool read_size(const struct arguments *arguments, struct generator_size *size,
                      struct error *err)
{
    int64_t jobs = 0;
    const struct argument *span = argument_at(arguments, "span", 0);
    if (!argument_integer(argument_at(arguments, "jobs", 0), 1, MAX_JOBS, &jobs, err) ||
        !argument_duration(span, &size->span_ms, err) ||
        !argument_positive(argument_at(arguments, "scale", 0), &size->scale, err))
        return false;
    size->jobs = (size_t)jobs;
    return !span || size->span_ms > 0 || fail_argument(err, span, "is 0; give a time such as 7d");
}

/* A scenario may hold these for other commands, but one that was typed must not be overlooked. */
static bool refuse_unused(const struct arguments *arguments, struct error *err)
{
    static const char *const unused[] = {"running", "system", "system-option", "sharing"};
    for (size_t i = 0; i < COUNT_OF(unused); i++) {
        const struct argument *value = argument_at(arguments, unused[i], 0);
        if (value && value->source == FROM_COMMAND_LINE)
            return fail_argument(err, value, "does not change the jobs; give it to `packsim run`");
    }
    return true;
}

static bool make_generator(struct session *session, struct error *err)
{
    const struct argument *cluster = argument_at(session->arguments, "cluster", 0);
    const struct argument *workload = argument_at(session->arguments, "workload", 0);
    if (!workload)
        return fail(err, "there is nothing to generate from; name a scenario such as demo, or "
                         "give a trace with --workload FILE");
    if (cluster && !load_cluster(session, cluster, &session->cluster, err))
        return false;
    session->has_cluster = cluster != NULL;
    if (!load_workload(session, workload, &session->workload, &session->generator, err))
        return false;
    if (!session->generator) {
        console_notices(session->arguments, &session->workload.notices);
        progress_stage("Generating");
        session->generator = generator_fit(&session->workload, err);
    }
    return session->generator != NULL;
}

static bool draw(struct generate *generate, const struct arguments *arguments, struct error *err)
{
    struct session *session = &generate->session;
    struct generator_size size = {0};
    int64_t seed = 1;
    if (!load_shared(session, arguments, err) || !refuse_unused(arguments, err) ||
        !read_size(arguments, &size, err) ||
        !argument_integer(argument_at(arguments, "seed", 0), 0, INT64_MAX, &seed, err) ||
        !make_generator(session, err) || !generator_resize(session->generator, size, err))
        return false;
    generate->seed = (uint64_t)seed;
    if (!session->workload.count)
        return load_draw(session, session->generator, generate->seed, &generate->drawn, err);

    /* The trace has already had its assumptions applied. */
    workload_init(&generate->drawn);
    return generator_draw(session->generator, generate->seed, &generate->drawn, err);
}

static bool write_file(const struct generate *generate, const char *path, struct error *err)
{
    struct output output;
    if (!output_open(&output, path, arguments_inputs(generate->session.arguments), err))
        return false;
    write_workload_csv(output.file, &generate->drawn);
    return output_finish(&output, err);
}

static bool deliver(struct generate *generate, const struct arguments *arguments, struct error *err)
{
    const struct workload *drawn = &generate->drawn;
    const char *path = argument_text(arguments, "out");
    console_notices(arguments, &drawn->notices);
    if (!path || same_text(path, "-")) {
        progress_pause();
        write_workload_csv(stdout, drawn);
        return true;
    }
    if (!ends_with(path, ".csv"))
        path = arena_format(&generate->session.arena, "%s%sworkload.csv", path,
                            ends_with(path, "/") ? "" : "/");
    if (!write_file(generate, path, err))
        return false;
    double jobs = (double)drawn->count;
    int64_t span_ms = drawn->jobs[drawn->count - 1].arrival_ms - drawn->jobs[0].arrival_ms;
    console_note(arguments, "Wrote %s: %s job%s, arriving over %s", path, human_count(jobs).text,
                 plural(jobs), human_duration((double)span_ms / 1000).text);
    return true;
}

static enum command_status generate_workload(const struct arguments *arguments, struct error *err)
{
    struct generate generate = {0};
    bool done = draw(&generate, arguments, err) && deliver(&generate, arguments, err);
    workload_release(&generate.drawn);
    session_close(&generate.session);
    return done ? COMMAND_DONE : COMMAND_FAILED;
}

static const struct option_spec options[] = {
    {"jobs", "N", "how many jobs (default: as the scenario or the trace has)",
     .traits = OPTION_COMMAND_LINE_ONLY},
    {"span", "TIME", "how long jobs keep arriving", .traits = OPTION_COMMAND_LINE_ONLY},
    {"scale", "X", "X times as many jobs in the same time", .fallback = "1",
     .traits = OPTION_COMMAND_LINE_ONLY},
    {"out", "PATH",
     "write here if it ends in .csv, else to PATH/workload.csv (default: standard output)",
     .traits = OPTION_PATH | OPTION_COMMAND_LINE_ONLY},
    {"quiet", NULL, "print no notices", .traits = 0},
    {0},
};

static const struct example examples[] = {
    {"generate demo --seed 7 >jobs.csv", "the jobs that `run demo --seed 7` simulates"},
    {"generate --workload trace.csv --scale 10 --out big.csv", "ten times the traffic of a trace"},
    {"generate --workload trace.csv --jobs 1000000 --out long.csv", "the same traffic, for longer"},
    {0},
};

const struct command command_generate = {
    .name = "generate",
    .summary = "Write a synthetic workload, or one fitted to my trace",
    .description = "Writes the jobs of a scenario's generator as CSV. Given a trace instead, it "
                   "keeps the trace's daily or weekly cycle, its bursts, and its shapes with their "
                   "durations.",
    .takes_scenario = true,
    .groups = OPTIONS_INPUT,
    .options = options,
    .examples = examples,
    .run = generate_workload,
};
