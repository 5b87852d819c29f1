#include "session/plugins/exec.h"

#include "input/io/paths.h"
#include "session/load.h"
#include "session/plugins/child.h"
#include "session/plugins/decision.h"
#include "session/scenario.h"

#include <limits.h>

/* Where commands run. All the values of --policy come from one place, so they share it. */
static char command_folder[PATH_MAX];

struct exec_run {
    const struct ps_policy_setup *setup;
    struct child child;
    struct buffer line;
    struct json json; /* between decisions, open in the next line's events */
    bool has_sent_setup;
};

static bool prepare(const struct ps_policy_setup *setup, void **state,
                    struct ps_error *error UNUSED)
{
    *state = duplicate(setup, 1, sizeof *setup);
    return true;
}

static bool fail_command(const struct exec_run *run, const struct buffer *why,
                         struct ps_error *error)
{
    snprintf(error->message, sizeof error->message, "`%.120s` %.270s", run->setup->argument,
             buffer_text(why));
    return false;
}

static void begin_line(struct exec_run *run)
{
    buffer_clear(&run->line);
    run->json = (struct json){.out = &run->line, .one_line = true};
    json_object(&run->json, NULL);
    json_array(&run->json, "events");
}

static void end(void *state)
{
    struct exec_run *run = state;
    child_stop(&run->child);
    buffer_release(&run->line);
    free(run);
}

static bool begin(const void *prepared, const struct ps_cluster *cluster UNUSED, void **state,
                  struct ps_error *error)
{
    struct exec_run *run = *state = allocate(1, sizeof *run);
    SCOPED(buffer) why = {0};
    run->setup = prepared;
    begin_line(run);
    if (child_start(&run->child, run->setup->argument, command_folder, &why))
        return true;
    (void)fail_command(run, &why, error);
    end(run);
    return false;
}

static void started(void *state, const struct ps_moment *moment, const struct ps_booking *booking)
{
    describe_event(&((struct exec_run *)state)->json, "started", moment, booking);
}

static void left(void *state, const struct ps_moment *moment, const struct ps_booking *booking,
                 bool finished)
{
    describe_event(&((struct exec_run *)state)->json, finished ? "finished" : "evicted", moment,
                   booking);
}

static bool decide(void *state, const struct ps_moment *moment, struct ps_offer *offers,
                   size_t count, size_t *chosen, struct ps_error *error)
{
    struct exec_run *run = state;
    FREED size_t *listed = reallocate(NULL, count, sizeof *listed);
    json_end(&run->json);
    if (!run->has_sent_setup)
        describe_setup(&run->json, run->setup);
    run->has_sent_setup = true;
    size_t candidates = describe_decision(&run->json, run->setup, moment, offers, count, listed);
    json_end(&run->json);

    SCOPED(buffer) why = {0};
    if (!child_ask(&run->child, &run->line, &why))
        return fail_command(run, &why, error);
    begin_line(run);
    char *answer = run->child.answer.text;
    if (read_answer(answer, offers, listed, candidates, chosen))
        return true;
    answer[strcspn(answer, "\r\n")] = '\0';
    buffer_format(&why,
                  "answered '%.60s'; give the index of a candidate, here from 0 to %zu, and after "
                  "it either nothing or %" PRIu32 " of the indices of its options",
                  answer, candidates - 1, offers->pick_count);
    return fail_command(run, &why, error);
}

static const struct ps_timed_policy policy = {
    .policy = {.abi = PS_TIMED_POLICY_ABI,
               .name = EXEC_POLICY,
               .prepare = prepare,
               .release = free},
    .begin = begin,
    .end = end,
    .decide = decide,
    .started = started,
    .left = left,
};

/* So that `check` and `rerun` see a script change. */
static uint64_t digest_of_named_files(const char *command, const char *beside, struct arena *arena)
{
    static const char separators[] = " \t\n'\"=;&|<>()";
    uint64_t all = hash_bytes(0, command, strlen(command));
    for (const char *word = command; *(word += strspn(word, separators));) {
        const char *name = arena_text_n(arena, word, strcspn(word, separators));
        uint64_t digest = 0;
        const char *path = beside ? path_beside(beside, name, arena) : name;
        if (digest_file(path, &digest)) {
            all = hash_bytes(all, &digest, sizeof digest);
            files_read_add_unless_written(path);
        }
        word += strlen(name);
    }
    return all;
}

const struct ps_policy *exec_policy(const struct arguments *arguments, const struct argument *value,
                                    const char *command, uint64_t *digest, struct error *err)
{
    SCOPED(arena) arena = {0};
    if (!command || !command[strspn(command, " \t")]) {
        (void)fail_argument(err, value, "exec needs a command, as in 'exec:python3 mine.py'");
        return NULL;
    }
    if (!may_run_code(arguments, value, arena_format(&arena, "`%.300s` is a command", command),
                      err))
        return NULL;
    const char *scenario = value->source == FROM_SCENARIO ? arguments_scenario(arguments) : NULL;
    snprintf(command_folder, sizeof command_folder, "%s",
             scenario ? path_beside(scenario, ".", &arena) : ".");
    *digest = digest_of_named_files(command, scenario, &arena);
    return &policy.policy;
}
