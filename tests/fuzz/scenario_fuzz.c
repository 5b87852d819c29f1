/* Command lines and scenarios, with inline tables, edits, generators and each system's files. The
 * words are a command and its options. The files are the scenario, and "a" and "b" beside it. */
#include "cli/command.h"
#include "fuzz/rig.h"
#include "replay/simulate.h"
#include "study/compare/sweep_setup.h"

#include <stdlib.h>
#include <string.h>

/* A word must not name a plug-in, and nothing may be read from outside the scratch folder. */
static bool words_are_safe(const struct fuzz_case *input)
{
    for (size_t i = 0; i < input->word_count; i++)
        if (strstr(input->words[i], ".so") || strstr(input->words[i], "dylib") ||
            strchr(input->words[i], '/') || starts_with(input->words[i], "--al"))
            return false;
    return true;
}

static bool reads_only_beside(const struct arguments *arguments, const char *scenario)
{
    struct input_paths paths = arguments_inputs(arguments);
    size_t folder = (size_t)(base_name(scenario) - scenario);
    for (size_t i = 0; i < paths.count; i++)
        if (paths.items[i] && (strncmp(paths.items[i], scenario, folder) != 0 ||
                               strchr(paths.items[i] + folder, '/')))
            return false;
    return true;
}

/* Shows whether what the readers let through overflows later. */
static void simulate_briefly(const struct session *session)
{
    enum { MAX_MEMBERS = 60, MAX_GPUS = 64 };
    const struct settings *settings = &session->settings;
    size_t members = 0;
    for (size_t i = 0; i < session->workload.count; i++)
        members += session->workload.jobs[i].replicas;
    if (members > MAX_MEMBERS || session->cluster.gpus > MAX_GPUS || settings->mean_up_ms)
        return;

    struct error err = {0};
    struct result result = {0};
    struct prepared_inputs *prepared = prepare_inputs(&session->inputs, settings, &err);
    if (outcome(prepared != NULL, &err))
        outcome(simulate(prepared, settings, NULL, &result, &err), &err);
    result_release(&result);
    prepared_free(prepared);
}

static void open_inputs(const struct command *command, const struct arguments *arguments)
{
    struct error err = {0};
    if (same_text(command->name, "compare")) {
        struct sweep_setup setup = {0};
        outcome(sweep_setup_open(&setup, arguments, 1, &err), &err);
        sweep_setup_close(&setup);
        return;
    }
    struct session session = {0};
    if (outcome(session_open(&session, arguments, 0, &err), &err))
        simulate_briefly(&session);
    session_close(&session);
}

void fuzz_one(struct fuzz_case *input)
{
    const struct command *command = command_find(input->word_count ? input->words[0] : "run");
    if (!command || !command->takes_scenario || !words_are_safe(input))
        return;
    save("a", input->files[1]);
    save("b", input->files[2]);
    const char *scenario = input->words[0] = save("scenario.yaml", input->files[0]);

    struct error err = {0};
    struct arguments *arguments =
        command_line_read(command, input->words, input->word_count ? input->word_count : 1, &err);
    if (outcome(arguments != NULL, &err) && reads_only_beside(arguments, scenario))
        open_inputs(command, arguments);
    arguments_free(arguments);
}
