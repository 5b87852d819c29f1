/* A result folder. Files are drafted out of sight, and take the place of the earlier result
 * together. A hidden list says which files are results; no other file is ever touched. */
#pragma once

#include "report/files/output.h"

/* Present only if the program was killed in the instant of moving its files into place. */
#define FOLDER_INCOMPLETE "PACKSIM-INCOMPLETE.txt"

struct folder;

/* Creates the folder if need be, and locks it against other runs. Call it before long work, so
 * that a bad path is refused at once. NULL on failure. Both arguments are borrowed. */
struct folder *folder_open(const char *path, struct input_paths inputs, struct error *err);

/* Drafts the file `name` (no "/"), one at a time. folder_end closes it and notices any failed
 * write. To overwrite an input is ERROR_INPUT; every other failure is ERROR_WRITE. */
FILE *folder_begin(struct folder *folder, const char *name, struct error *err);
bool folder_end(struct folder *folder, struct error *err);
bool folder_write(struct folder *folder, const char *name, const struct buffer *text,
                  struct error *err);

/* Makes `name` the result's first file, whose text folder_commit asks `write` for. */
void folder_defer(struct folder *folder, const char *name,
                  void (*write)(const void *context, const char *folder, struct buffer *out),
                  const void *context);

/* Puts the drafts in place, in the order written, and removes the rest of the earlier result.
 * Write last the file that scripts wait for: an earlier result that ends in another is of another
 * command, and loses only the files that are replaced. After a failure the earlier result stands.
 */
bool folder_commit(struct folder *folder, struct error *err);

/* Discards what was not committed, and unlocks. */
void folder_close(struct folder *folder);

const char *folder_path(const struct folder *folder);

/* Did a run write `name` as part of the result in the folder at `path`? */
bool folder_lists(const char *path, const char *name);

/* Adds the names of the files of the result that was last written there, in their order. */
struct keys;
void folder_latest(const char *path, struct keys *names);

/* The path for a journal of work done so far, which the caller opens and appends to. It outlives
 * a kill or a failure, and is removed by the next commit of a result that asked for one. */
const char *folder_journal(struct folder *folder, const char *name);

/* An empty file with no name, on the folder's disk, to write and read back. NULL on failure. */
FILE *folder_scratch(struct folder *folder, struct error *err);
