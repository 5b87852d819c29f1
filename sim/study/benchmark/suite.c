#include "study/benchmark/suite.h"

#include <fnmatch.h>
#include <unistd.h>

const char *split_name(enum suite_split split)
{
    static const char *const names[SPLIT_COUNT] = {"reporting", "tuning", "traces"};
    return names[split];
}

static const char *full_name(const struct suite_case *listed, struct arena *arena)
{
    return arena_format(arena, "%s/%s", split_name(listed->split), listed->name);
}

static bool names_case(const char *pattern, const struct suite_case *listed)
{
    SCOPED(arena) arena = {0};
    return same_text(pattern, split_name(listed->split)) ||
           fnmatch(pattern, full_name(listed, &arena), 0) == 0;
}

static bool check_pattern(const struct argument *pattern, struct error *err)
{
    SCOPED(arena) arena = {0};
    struct suggestion suggestion = {.typed = pattern->text};
    for (const struct suite_case *listed = suite_cases; listed->name; listed++) {
        if (names_case(pattern->text, listed))
            return true;
        suggestion_offer(&suggestion, split_name(listed->split));
        suggestion_offer(&suggestion, full_name(listed, &arena));
    }
    if (suggestion.best)
        return fail_argument(err, pattern, "no case is named '%.200s'; did you mean '%s'?",
                             pattern->text, suggestion.best);
    return fail_argument(err, pattern,
                         "no case is named '%.200s'; give reporting, tuning, traces, a name such "
                         "as %s, or a pattern such as '*-shared'",
                         pattern->text, full_name(suite_cases, &arena));
}

static bool is_wanted(const struct suite_case *listed, const struct arguments *arguments)
{
    const struct argument *pattern;
    for (size_t i = 0; (pattern = argument_at(arguments, "cases", i)); i++)
        if (names_case(pattern->text, listed))
            return true;
    return !argument_count(arguments, "cases");
}

/* Did the user ask for this trace itself, and not for a pattern that suits other splits too? */
static bool is_required(const struct suite_case *listed, const struct arguments *arguments)
{
    const struct argument *pattern;
    for (size_t i = 0; (pattern = argument_at(arguments, "cases", i)); i++)
        if (starts_with(pattern->text, split_name(SPLIT_TRACES)) &&
            names_case(pattern->text, listed))
            return true;
    return argument_given(arguments, "traces");
}

/* NULL for no file. */
static const char *trace_path(const char *file, const struct arguments *arguments,
                              struct arena *arena)
{
    return file ? arena_format(arena, "%s/%s", argument_text(arguments, "traces"), file) : NULL;
}

static const char *missing_file(const struct suite_case *listed, const struct arguments *arguments,
                                struct arena *arena)
{
    const char *files[] = {listed->workload, listed->cluster};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = trace_path(files[i], arguments, arena);
        if (path && access(path, F_OK) != 0)
            return path;
    }
    return NULL;
}

static bool give_file(struct open_case *opened, const char *option, const char *path,
                      struct error *err)
{
    struct argument value = {.label = "--traces", .text = path, .source = FROM_COMMAND_LINE};
    return !path || arguments_give(opened->arguments, option, value, err);
}

static bool open_case(struct open_case *opened, const struct arguments *arguments,
                      struct arena *arena, struct error *err)
{
    static const struct option_set sets[] = {
        {"run", true, OPTIONS_INPUT | OPTIONS_SIMULATION | OPTIONS_SEEDS, NULL}, {0}};
    const struct suite_case *listed = opened->listed;
    opened->name = full_name(listed, arena);
    opened->arguments = arguments_new(sets[0]);
    arguments_add_operand(opened->arguments,
                          arena_format(arena, "builtin:scenarios/benchmark/%s.yaml", opened->name));
    return give_file(opened, "workload", trace_path(listed->workload, arguments, arena), err) &&
           give_file(opened, "cluster", trace_path(listed->cluster, arguments, arena), err) &&
           arguments_complete(opened->arguments, sets, err) &&
           arguments_seeds(argument_given(arguments, "seeds") ? arguments : opened->arguments,
                           &opened->seeds, err) &&
           session_open(&opened->session, opened->arguments, SESSION_WORKLOAD_UNADAPTED, err) &&
           session_begin_draws(&opened->session, err);
}

bool suite_select(struct suite_selection *selection, const struct arguments *arguments,
                  struct notices *notices, struct error *err)
{
    *selection = (struct suite_selection){.own_seeds = !argument_given(arguments, "seeds"),
                                          .whole = {true, true, true}};
    for (size_t i = 0; i < argument_count(arguments, "cases"); i++)
        if (!check_pattern(argument_at(arguments, "cases", i), err))
            return false;
    size_t total = 0;
    while (suite_cases[total].name)
        total++;
    struct arena *arena = &selection->arena;
    selection->cases = arena_allocate(arena, total, sizeof *selection->cases);

    size_t traces = 0, lacking = 0;
    for (const struct suite_case *listed = suite_cases; listed->name; listed++) {
        bool wanted = is_wanted(listed, arguments);
        const char *missing = wanted ? missing_file(listed, arguments, arena) : NULL;
        if (missing && is_required(listed, arguments))
            return fail(err, "%.300s is not there; run `make traces`, or give --traces its folder",
                        missing);
        lacking += missing != NULL;
        selection->whole[listed->split] &= wanted && !missing;
        if (!wanted || missing)
            continue;
        traces += listed->split == SPLIT_TRACES;
        struct open_case *opened = &selection->cases[selection->count++];
        opened->listed = listed;
        if (!open_case(opened, arguments, arena, err))
            return false;
    }
    if (traces && lacking)
        notices_add(notices, "TracesMissing",
                    "%zu of the public traces' cases lack a file, and were left out; run `make "
                    "traces`",
                    lacking);
    return selection->count || fail(err, "those cases need the public traces; run `make traces`");
}

void suite_selection_release(struct suite_selection *selection)
{
    for (size_t i = 0; i < selection->count; i++) {
        session_close(&selection->cases[i].session);
        arguments_free(selection->cases[i].arguments);
        free(selection->cases[i].seeds.values);
    }
    arena_release(&selection->arena);
}

struct input_paths suite_paths(struct suite_selection *selection)
{
    static const char *const options[] = {"workload", "cluster"};
    const char **paths = (const char **)arena_allocate(
        &selection->arena, selection->count * COUNT_OF(options), sizeof *paths);
    size_t count = 0;
    for (size_t i = 0; i < selection->count; i++)
        for (size_t j = 0; j < COUNT_OF(options); j++)
            if ((paths[count] = argument_text(selection->cases[i].arguments, options[j])))
                count++;
    return (struct input_paths){paths, count};
}
