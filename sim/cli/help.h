/* Help, the man page and shell completion, all made from the commands' tables. Each appends. */
#pragma once

#include "cli/command.h"

#define PROGRAM_SUMMARY "simulate GPU clusters, compare schedulers and plan capacity"
#define EXIT_STATUSES                                                                              \
    "0 done, even if some jobs did not fit; 1 a check failed, or no plan meets the targets; 2 "    \
    "bad usage or input; 3 a result could not be written."

void help_overview(struct buffer *out);
void help_command(const struct command *command, struct buffer *out);

const char *help_operands(const struct command *command); /* "[SCENARIO]"; "" for none */
void help_option_name(const struct option_spec *option, struct buffer *out); /* "--load X" */
void help_option_text(const struct option_spec *option, struct buffer *out);

void help_man_page(struct buffer *out);
void help_bash_completion(struct buffer *out);
void help_zsh_completion(struct buffer *out);
