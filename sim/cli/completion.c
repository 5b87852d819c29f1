/* Completion scripts. All that goes into them is our own text, and only help texts need quoting. */
#include "cli/help.h"

#include "session/scenario.h"

/* Adds the words of a leading "a|b|c", if that is what the text begins with. */
static void add_alternatives(struct buffer *out, const char *text)
{
    size_t length = strcspn(text, " ");
    for (size_t i = 0; strcspn(text, "|") < length && i < length; i++)
        buffer_add_n(out, text[i] == '|' ? " " : &text[i], 1);
}

static const char *option_words(const struct option_spec *option, struct buffer *words)
{
    buffer_clear(words);
    add_alternatives(words, option->value);
    for (size_t i = 0; option->choice && option->choice(i); i++)
        buffer_format(words, "%s%s", i ? " " : "", option->choice(i));
    return buffer_text(words);
}

static const char *operand_words(const struct command *command, struct buffer *words)
{
    buffer_clear(words);
    if (!command->takes_scenario)
        add_alternatives(words, help_operands(command));
    SCOPED(arena) arena = {0};
    for (size_t i = 0; command->takes_scenario && builtin_scenario_name(i, &arena); i++)
        buffer_format(words, "%s%s", i ? " " : "", builtin_scenario_name(i, &arena));
    return buffer_text(words);
}

static void add_bash_command(struct buffer *out, const struct command *command)
{
    SCOPED(buffer) words = {0}, names = {0};
    const struct option_spec *option;
    buffer_format(out, "    %s)\n        case $previous in\n", command->name);
    for (size_t i = 0; (option = option_set_at(command_options(command), i)); i++) {
        if (option->traits & OPTION_SCENARIO_ONLY)
            continue;
        buffer_format(&names, " --%s", option->name);
        if (option->value)
            buffer_format(out, "        --%s) words='%s' files=%d ;;\n", option->name,
                          option_words(option, &words), (option->traits & OPTION_PATH) != 0);
    }
    buffer_format(out, "        *) words='%s' files=%d\n", operand_words(command, &words),
                  command->takes_scenario);
    buffer_format(out, "            [[ $current == -* ]] && words='--help%s' files=0 ;;\n",
                  buffer_text(&names));
    buffer_add(out, "        esac ;;\n");
}

void help_bash_completion(struct buffer *out)
{
    buffer_add(out, "# bash completion for packsim, written by `packsim completion bash`\n"
                    "_packsim() {\n"
                    "    local current=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]}\n"
                    "    local previous=${COMP_WORDS[COMP_CWORD-1]} words= files=0 head= word\n"
                    "    ((COMP_CWORD == 1)) && command=help\n"
                    "    [[ $current == = ]] && current=\n"
                    "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}\n"
                    "    case $command in\n"
                    "    help) words='");
    for (size_t i = 0; i < command_count(); i++)
        buffer_format(out, "%s ", command_at(i)->name);
    buffer_add(out, "help --help --version' ;;\n");
    for (size_t i = 0; i < command_count(); i++)
        add_bash_command(out, command_at(i));
    buffer_add(out, "    esac\n"
                    "    [[ $current == *,* ]] && head=${current%,*},\n"
                    "    COMPREPLY=()\n"
                    "    for word in $words; do\n"
                    "        [[ $head$word == \"$current\"* ]] && COMPREPLY+=(\"$head$word\")\n"
                    "    done\n"
                    "    if ((files)); then\n"
                    "        compopt -o filenames 2>/dev/null\n"
                    "        while IFS= read -r word; do\n"
                    "            COMPREPLY+=(\"$word\")\n"
                    "        done < <(compgen -f -- \"$current\")\n"
                    "    fi\n"
                    "    return 0\n"
                    "}\n"
                    "complete -F _packsim packsim packsim-mpi\n");
}

/* Inside single quotes. The characters of `special` get a backslash. */
static void add_zsh_text(struct buffer *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            buffer_add(out, "'\\'");
        else if (strchr(special, *text))
            buffer_add(out, "\\");
        buffer_add_n(out, text, 1);
    }
}

static void add_zsh_option(struct buffer *out, const struct option_spec *option)
{
    buffer_format(out, " \\\n        '%s--%s%s[", option->traits & OPTION_MANY ? "*" : "",
                  option->name, option->value ? "=" : "");
    add_zsh_text(out, option->help, "[]\\");
    buffer_add(out, "]");
    SCOPED(buffer) words = {0};
    if (option->value && *option_words(option, &words))
        buffer_format(
            out, option->traits & OPTION_COMMAS ? ":value:_values -s , value %s" : ":value:(%s)",
            words.text);
    else if (option->value)
        buffer_add(out, option->traits & OPTION_PATH ? ":file:_files" : ":value: ");
    buffer_add(out, "'");
}

static void add_zsh_command(struct buffer *out, const struct command *command)
{
    buffer_format(out, "%s)\n    _arguments -S '--help[list the options]'", command->name);
    const struct option_spec *option;
    for (size_t i = 0; (option = option_set_at(command_options(command), i)); i++)
        if (!(option->traits & OPTION_SCENARIO_ONLY))
            add_zsh_option(out, option);
    SCOPED(buffer) words = {0};
    if (command->takes_scenario)
        buffer_format(out, " \\\n        '*:scenario:{compadd %s; _files}'",
                      operand_words(command, &words));
    else if (*operand_words(command, &words))
        buffer_format(out, " \\\n        '1:what:(%s)'", words.text);
    buffer_add(out, "\n    ;;\n");
}

void help_zsh_completion(struct buffer *out)
{
    buffer_add(out, "#compdef packsim packsim-mpi\n"
                    "# Written by `packsim completion zsh`; install it as _packsim.\n"
                    "local -a packsim_commands=(\n");
    for (size_t i = 0; i < command_count(); i++) {
        buffer_format(out, "    '%s:", command_at(i)->name);
        add_zsh_text(out, command_at(i)->summary, "\\");
        buffer_add(out, "'\n");
    }
    buffer_add(out, ")\n"
                    "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
                    "    _describe command packsim_commands\n"
                    "    return\n"
                    "fi\n"
                    "shift words\n"
                    "((CURRENT--))\n"
                    "case $words[1] in\n");
    for (size_t i = 0; i < command_count(); i++)
        add_zsh_command(out, command_at(i));
    buffer_add(out, "esac\n");
}
