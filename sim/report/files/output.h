/* One result file. It appears whole or not at all, and never takes the place of an input. */
#pragma once

#include "model/source.h"

struct output {
    FILE *file;       /* write here; output_finish notices any failure */
    const char *path; /* as given */
    char *target;     /* with links followed */
    char *draft;      /* NULL for a device or pipe, which is written directly */
};

/* Creates missing folders. Naming an input is ERROR_INPUT; any other failure is ERROR_WRITE. */
bool output_open(struct output *output, const char *path, struct input_paths inputs,
                 struct error *err);

/* Either of these ends an opened output. Unless it is finished, an earlier file stays as it is. */
bool output_finish(struct output *output, struct error *err);
void output_abandon(struct output *output);

/* Opens, writes and finishes. */
bool output_write(const char *path, const struct buffer *text, struct input_paths inputs,
                  struct error *err);

/* ---- Shared with result folders ---- */

bool is_input(const char *path, struct input_paths inputs); /* by identity, not by spelling */
bool check_not_input(const char *path, struct input_paths inputs, struct error *err);
bool make_folders(const char *path); /* as mkdir -p; false leaves errno set */
bool close_synced(FILE *file);       /* false, with errno set, if any write to it failed */
bool fail_to_write(struct error *err, const char *path); /* from errno; always false */
