/* Digests of files, and a list of the files that the process has read, for `packsim rerun`. Inputs
 * name further inputs, so only the place that opens them all can know them. */
#pragma once

#include "base/base.h"

/* Mixes a regular file's bytes into `digest`. False, with errno set, for anything else. */
bool digest_file(const char *path, uint64_t *digest);

struct file_read {
    const char *path;   /* as it was opened */
    const char *digest; /* of its bytes at that time, in hex; NULL for a pipe */
};

struct files_read {
    struct file_read *items;
    size_t count;
};

const char *file_digest_text(const char *path, struct arena *arena); /* or NULL */

/* Empties the list. It is added to only while `wanted`, as each file is read once more for it. */
void files_read_begin(bool wanted);
void files_read_add(const char *path); /* threads may call it at once */
/* For a file that a command names, which may be its log. It is listed until it changes. */
void files_read_add_unless_written(const char *path);
void files_read_forget(const char *path);

struct files_read files_read_list(struct arena *arena); /* a copy, in no fixed order */
void files_read_sort(struct files_read *files);         /* by path */
