#include "cli/console.h"
#include "cli/help.h"

static enum command_status print_script(const struct arguments *arguments, struct error *err)
{
    const char *shell = arguments_operand(arguments, 0);
    struct buffer script = {0};
    if (same_text(shell, "bash")) {
        help_bash_completion(&script);
    } else if (same_text(shell, "zsh")) {
        help_zsh_completion(&script);
    } else {
        (void)fail(err, "completion needs a shell; give bash or zsh");
        return COMMAND_FAILED;
    }
    console_result(&script);
    return COMMAND_DONE;
}

static const struct example examples[] = {
    {"completion bash >~/.local/share/bash-completion/completions/packsim", "for bash"},
    {"completion zsh >\"$fpath[1]/_packsim\"", "for zsh"},
    {0},
};

const struct command command_completion = {
    .name = "completion",
    .summary = "Print a shell's completion script",
    .operands = "bash|zsh",
    .most_operands = 1,
    .examples = examples,
    .run = print_script,
};
