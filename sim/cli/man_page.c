#include "cli/help.h"

#include "packsim.h"

/* One line of roff, on which nothing in the text is markup. */
static void add_line(struct buffer *out, const char *request, const char *text)
{
    buffer_format(out, "%s\\&", request);
    for (; *text; text++) {
        switch (*text) {
        case '\\':
            buffer_add(out, "\\e");
            break;
        case '-':
            buffer_add(out, "\\-");
            break;
        case '\'':
            buffer_add(out, "\\(aq");
            break;
        case '"':
            buffer_add(out, "\\(dq");
            break;
        case '`':
            buffer_add(out, "\\(ga");
            break;
        default:
            buffer_add_n(out, *text == '\n' ? " " : text, 1);
        }
    }
    buffer_add(out, "\n");
}

static void add_option(struct buffer *out, const struct option_spec *option)
{
    if (option->traits & OPTION_SCENARIO_ONLY)
        return;
    SCOPED(buffer) text = {0};
    help_option_name(option, &text);
    add_line(out, ".TP\n.B ", text.text);
    buffer_clear(&text);
    help_option_text(option, &text);
    add_line(out, "", text.text);
}

static void add_command(struct buffer *out, const struct command *command)
{
    buffer_format(out, ".SS packsim %s", command->name);
    add_line(out, " ", help_operands(command));
    add_line(out, "", command->summary);
    if (command->description)
        add_line(out, ".PP\n", command->description);
    for (const struct option_spec *option = command->options; option && option->name; option++)
        add_option(out, option);
    for (const struct example *example = command->examples; example && example->words; example++) {
        add_line(out, ".TP\n.B $ packsim ", example->words);
        add_line(out, "", example->purpose);
    }
}

static void add_group(struct buffer *out, const char *heading, enum option_group group)
{
    buffer_format(out, ".SS %s\nFor", heading);
    const char *separator = " ";
    for (size_t i = 0; i < command_count(); i++) {
        if (command_at(i)->groups & group) {
            buffer_format(out, "%s\\fB%s\\fR", separator, command_at(i)->name);
            separator = ", ";
        }
    }
    buffer_add(out, ".\n");
    const struct option_spec *option;
    const char *topic;
    for (size_t i = 0; (option = shared_option_at(group, i, &topic)); i++)
        add_option(out, option);
}

void help_man_page(struct buffer *out)
{
    buffer_add(out, ".TH PACKSIM 1 \"\" \"packsim " PS_VERSION "\" \"User Commands\"\n"
                    ".nh\n.ad l\n"
                    ".SH NAME\npacksim \\- " PROGRAM_SUMMARY "\n"
                    ".SH SYNOPSIS\n.B packsim\n.I COMMAND\n.RI [ SCENARIO ]\n.RI [ OPTION ]...\n"
                    ".SH DESCRIPTION\n"
                    ".B packsim\nreplays a workload on a model of a GPU cluster, offline.\n"
                    "Results go to standard output; notices and progress go to standard error.\n"
                    "Files are written only where an option says.\n"
                    "An input may be gzipped, or \\- for standard input.\n"
                    ".PP\nA\n.I SCENARIO\nis a YAML file with the options as keys, or a name from\n"
                    ".BR \"packsim list scenarios\" .\n"
                    "Paths in it are relative to it, and options override it.\n"
                    ".SH COMMANDS\n");
    for (size_t i = 0; i < command_count(); i++)
        add_command(out, command_at(i));
    buffer_add(out, ".SH SHARED OPTIONS\n");
    add_group(out, "Inputs", OPTIONS_INPUT);
    add_group(out, "Simulation", OPTIONS_SIMULATION);
    add_group(out, "Seeds", OPTIONS_SEEDS);
    add_group(out, "Result folder", OPTIONS_FOLDER);
    add_group(out, "Printing", OPTIONS_PRINT);
    buffer_add(
        out,
        ".SH EXIT STATUS\n" EXIT_STATUSES "\n"
        ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nIf set, nothing is coloured.\n"
        ".TP\n.B PACKSIM_EXEC_TIMEOUT\nThe seconds that a policy's command may take to answer.\n"
        ".SH SEE ALSO\n.BR gnuplot (1),\nwhich draws the plots.\n");
}
