/* A command. The build registers each `command_NAME` defined by sim/cli/commands/NAME.c. Help, the
 * man page and shell completion are made from these tables. */
#pragma once

#include "session/arguments.h"
#include "session/option.h"

enum command_status {
    COMMAND_FAILED, /* `err` is filled; main prints it, and exits with 2 or 3 by its kind */
    COMMAND_DONE,
    COMMAND_UNMET /* a check failed, or no plan meets the targets: exit status 1 */
};

struct example {
    const char *words; /* what follows "packsim " */
    const char *purpose;
};

struct command {
    const char *name;
    const char *summary;     /* the question that it answers, in one line */
    const char *description; /* a paragraph; help wraps it */
    bool takes_scenario;     /* as its one optional operand */
    const char *operands;    /* else how help shows its operands, such as "OLD NEW"; or NULL */
    size_t most_operands;    /* with takes_scenario, more than one operand means no scenario */
    unsigned groups;         /* enum option_group */
    const struct option_spec *options; /* its own; one replaces a shared option of its name */
    const struct example *examples;    /* ends with a zeroed one */
    bool writes_folder;                /* a result folder, although it has no OPTIONS_FOLDER */

    /* Prints its result on stdout, which main flushes and checks. */
    enum command_status (*run)(const struct arguments *arguments, struct error *err);
};

size_t command_count(void);
const struct command *command_at(size_t index);
const char *command_name_at(size_t index);            /* NULL past the last */
const struct command *command_find(const char *name); /* NULL if unknown */

struct option_set command_options(const struct command *command);

const struct option_set *command_option_sets(struct arena *arena); /* of all, then a zeroed one */

/* The arguments that the words after the command's name give, with their scenario read. The words
 * are borrowed. NULL on failure. */
struct arguments *command_line_read(const struct command *command, const char *const *words,
                                    size_t count, struct error *err);
