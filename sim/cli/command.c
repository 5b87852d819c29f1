#include "cli/command.h"

#define ENTRY(name) extern const struct command command_##name;
#include "commands.inc"
#undef ENTRY

static const struct command *const commands[] = {
#define ENTRY(name) &command_##name,
#include "commands.inc"
#undef ENTRY
    NULL,
};

size_t command_count(void)
{
    return COUNT_OF(commands) - 1;
}

const struct command *command_at(size_t index)
{
    /* As a newcomer needs them; any others follow by name. */
    static const char *const first[] = {"run",   "compare",  "plan",    "size",
                                        "check", "inspect",  "explain", "benchmark",
                                        "rerun", "generate", "list"};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        if (command_find(first[i]) && index-- == 0)
            return command_find(first[i]);
    for (size_t i = 0; commands[i]; i++) {
        bool listed = false;
        for (size_t j = 0; j < COUNT_OF(first); j++)
            listed |= same_text(first[j], commands[i]->name);
        if (!listed && index-- == 0)
            return commands[i];
    }
    return NULL;
}

const char *command_name_at(size_t index)
{
    return index < command_count() ? command_at(index)->name : NULL;
}

const struct command *command_find(const char *name)
{
    for (size_t i = 0; commands[i]; i++)
        if (same_text(commands[i]->name, name))
            return commands[i];
    return NULL;
}

struct option_set command_options(const struct command *command)
{
    return (struct option_set){command->name, command->takes_scenario, command->groups,
                               command->options};
}

const struct option_set *command_option_sets(struct arena *arena)
{
    struct option_set *sets = arena_allocate(arena, command_count() + 1, sizeof *sets);
    for (size_t i = 0; i < command_count(); i++)
        sets[i] = command_options(command_at(i));
    return sets;
}
