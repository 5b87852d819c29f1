#include "cli/help.h"

#include "packsim.h"
#include "report/backends/terminal.h"
#include "report/escape.h"

enum { COMMAND_COLUMN = 14, OPTION_COLUMN = 24 };

static void add_entry(struct buffer *out, const char *name, const char *text, int column)
{
    if (text_width(name) + 4 > (size_t)column)
        buffer_format(out, "  %s\n%*s", name, column, "");
    else
        buffer_format(out, "  %-*s", column - 2, name);
    text_wrap(out, text, (size_t)column, TERMINAL_WIDTH);
}

void help_overview(struct buffer *out)
{
    buffer_add(out, "packsim " PS_VERSION ": " PROGRAM_SUMMARY "\n\n"
                    "Usage: packsim COMMAND [SCENARIO] [OPTION]...\n\nCommands:\n");
    for (size_t i = 0; i < command_count(); i++)
        add_entry(out, command_at(i)->name, command_at(i)->summary, COMMAND_COLUMN);
    buffer_add(out, "\nExamples:\n"
                    "  packsim run demo --out results\n"
                    "  packsim run --cluster nodes.csv --workload jobs.csv\n"
                    "  packsim compare demo --policy best-fit,fgd --seeds 1..10\n\n"
                    "`packsim COMMAND --help` lists a command's options; see also --version.\n");
    text_wrap(out, "Exit status: " EXIT_STATUSES, 0, TERMINAL_WIDTH);
}

const char *help_operands(const struct command *command)
{
    if (command->operands)
        return command->operands;
    return command->takes_scenario ? "[SCENARIO]" : "";
}

void help_option_name(const struct option_spec *option, struct buffer *out)
{
    buffer_format(out, "--%s", option->name);
    if (option->value)
        buffer_format(out, " %s%s", option->value, option->traits & OPTION_COMMAS ? ",..." : "");
}

void help_option_text(const struct option_spec *option, struct buffer *out)
{
    buffer_add(out, option->help);
    for (size_t i = 0; option->choice && option->choice(i); i++)
        buffer_format(out, "%s%s", i ? ", " : "; known: ", option->choice(i));
    if (option->traits & (OPTION_REPEATED | OPTION_PAIRS))
        buffer_add(out, "; may be repeated");
    if (option->fallback)
        buffer_format(out, " (default: %s)", option->fallback);
}

static void add_option(const struct option_spec *option, struct buffer *out)
{
    if (option->traits & OPTION_SCENARIO_ONLY)
        return;
    SCOPED(buffer) name = {0}, text = {0};
    help_option_name(option, &name);
    help_option_text(option, &text);
    add_entry(out, name.text, text.text, OPTION_COLUMN);
}

static void add_options(const struct command *command, struct buffer *out)
{
    const struct option_spec *option = command->options;
    if (option)
        buffer_add(out, "\nOptions:\n");
    for (; option && option->name; option++)
        add_option(option, out);
    const char *topic, *heading = NULL;
    for (size_t i = 0; (option = shared_option_at(command->groups, i, &topic)); i++) {
        if (option_set_find(command_options(command), option->name) != option)
            continue;
        if (!same_text(topic, heading))
            buffer_format(out, "\n%s:\n", heading = topic);
        add_option(option, out);
    }
}

void help_command(const struct command *command, struct buffer *out)
{
    const char *operands = help_operands(command);
    buffer_format(out, "Usage: packsim %s%s%s%s\n\n", command->name, *operands ? " " : "", operands,
                  option_set_at(command_options(command), 0) ? " [OPTION]..." : "");
    text_wrap(out, command->summary, 0, TERMINAL_WIDTH);
    if (command->description) {
        buffer_add(out, "\n");
        text_wrap(out, command->description, 0, TERMINAL_WIDTH);
    }
    if (command->examples)
        buffer_add(out, "\nExamples:\n");
    for (const struct example *example = command->examples; example && example->words; example++) {
        buffer_format(out, "  packsim %s\n      ", example->words);
        text_wrap(out, example->purpose, 6, TERMINAL_WIDTH);
    }
    add_options(command, out);
    if (command->takes_scenario) {
        buffer_add(out, "\n");
        text_wrap(out,
                  "A scenario is a YAML file with these options as keys, or a name from `packsim "
                  "list scenarios`. Options override it.",
                  0, TERMINAL_WIDTH);
    }
}
