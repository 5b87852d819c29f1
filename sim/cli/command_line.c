/* From the words of a command line to arguments. */
#include "cli/command.h"
#include "input/io/files_read.h"

static bool fail_option(struct option_set set, const char *word, const char *name,
                        struct error *err)
{
    struct suggestion suggestion = {.typed = name};
    const struct option_spec *option;
    for (size_t i = 0; (option = option_set_at(set, i)); i++) {
        if (!(option->traits & OPTION_SCENARIO_ONLY))
            suggestion_offer(&suggestion, option->name);
        else if (same_text(option->name, name))
            return fail(err, "--%s is not an option; write `%s:` in a scenario", name, name);
    }
    if (suggestion.best)
        return fail(err, "unknown option '%.80s' for `%s`; did you mean --%s?", word, set.name,
                    suggestion.best);
    return fail(err, "unknown option '%.80s'; see `packsim %s --help`", word, set.name);
}

static bool could_be_scenario(const char *path)
{
    return ends_with(path, ".yaml") || ends_with(path, ".yml");
}

/* Takes the option at words[*at] with its value, and leaves *at on the last word used. */
static bool take_option(struct arguments *arguments, const char *const *words, size_t count,
                        size_t *at, struct error *err)
{
    const char *word = words[*at];
    size_t length = strcspn(word, "=");
    const char *label = arena_text_n(arguments_arena(arguments), word, length);
    const char *name = label + strspn(label, "-");
    const struct option_spec *option = option_set_find(arguments_options(arguments), name);
    if (!option || name != label + 2 || option->traits & OPTION_SCENARIO_ONLY)
        return fail_option(arguments_options(arguments), label, name, err);

    struct argument value = {.label = label, .text = "true", .source = FROM_COMMAND_LINE};
    if (word[length])
        value.text = word + length + 1;
    else if (option->value && (*at + 1 == count || starts_with(words[*at + 1], "--")))
        return fail_argument(err, &value, "needs a value; write %s %s", label, option->value);
    else if (option->value)
        value.text = words[++*at];
    const char *extension = strrchr(base_name(value.text), '.');
    while (arguments_give(arguments, name, value, err)) {
        const char *next = *at + 1 < count ? words[*at + 1] : "-";
        if (!(option->traits & OPTION_GREEDY) || next[0] == '-' || !extension ||
            !ends_with(next, extension) || could_be_scenario(next))
            return true;
        value.text = words[++*at];
    }
    return false;
}

static bool take_words(struct arguments *arguments, const struct command *command,
                       const char *const *words, size_t count, struct error *err)
{
    size_t most = command->most_operands ? command->most_operands : command->takes_scenario;
    bool options_ended = false;

    for (size_t at = 0; at < count; at++) {
        const char *word = words[at];
        if (!options_ended && same_text(word, "--")) {
            options_ended = true;
        } else if (!options_ended && word[0] == '-' && word[1]) {
            if (!take_option(arguments, words, count, &at, err))
                return false;
        } else if (most > 0 && !arguments_operand(arguments, most - 1)) {
            arguments_add_operand(arguments, word);
        } else {
            return fail(err,
                        "unexpected argument '%.200s'; each file needs its own option: see "
                        "`packsim %s --help`",
                        word, command->name);
        }
    }
    return true;
}

struct arguments *command_line_read(const struct command *command, const char *const *words,
                                    size_t count, struct error *err)
{
    struct arguments *arguments = arguments_new(command_options(command));
    bool read = take_words(arguments, command, words, count, err);
    files_read_begin(argument_count(arguments, "out") || argument_count(arguments, "update"));
    read =
        read && arguments_complete(arguments, command_option_sets(arguments_arena(arguments)), err);
    if (!read)
        arguments_free(arguments);
    return read ? arguments : NULL;
}
