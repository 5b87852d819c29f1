/* A shell command that is sent lines, and answers each with one line. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

struct child {
    pid_t pid; /* 0 once it has been waited for */
    int to, from;
    int patience_ms;
    struct buffer answer;
};

/* These give the reason for a failure in `why`. The command runs in `folder`, and shares standard
 * error. Stop it even on failure. */
bool child_start(struct child *child, const char *command, const char *folder, struct buffer *why);
bool child_ask(struct child *child, const struct buffer *line, struct buffer *why);

/* Closes its input, and kills it if it does not then end. */
void child_stop(struct child *child);
