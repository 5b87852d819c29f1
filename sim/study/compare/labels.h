/* Short names, in results, for the files of one axis. */
#pragma once

#include "base/base.h"

struct file_label {
    const char *path; /* NULL for what is no file */
    const char *label;
};

/* Files of one name in different folders get their folders, and if need be a number. */
void labels_tell_apart(struct file_label *files, size_t count, struct arena *arena);
