#include "cli/console.h"
#include "cli/help.h"

static enum command_status print_page(const struct arguments *arguments UNUSED,
                                      struct error *err UNUSED)
{
    struct buffer page = {0};
    help_man_page(&page);
    console_result(&page);
    return COMMAND_DONE;
}

static const struct example examples[] = {
    {"man | man -l -", "read it without installing it"},
    {0},
};

const struct command command_man = {
    .name = "man",
    .summary = "Print the man page",
    .examples = examples,
    .run = print_page,
};
