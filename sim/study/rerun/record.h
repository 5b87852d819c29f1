/* What a result folder says of how it was made: the command, its options and the files that it
 * read.
 *
 * The project is the innermost folder that holds both the result and its inputs. A path inside it
 * begins with PROJECT, or is relative. The record does not say where the project is, so that it may
 * move, and the machine's paths stay out. */
#pragma once

#include "input/io/files_read.h"
#include "packsim.h"
#include "session/arguments.h"

#define RECORD_FILE "rerun.json"
#define PROJECT "{project}/"

enum { MAX_RECORDED = 100000 }; /* files, and values of options */

/* A zeroed one is empty. */
struct rerun_record {
    const char *path;    /* of the file that it was read from */
    const char *version; /* NULL for release 1.0.0, whose results have no RECORD_FILE */
    const char *command;
    const char *scenario;  /* or NULL */
    const char *directory; /* in which the command was given; NULL for the project */
    const char *engine;    /* that work.json names; or NULL */
    struct field *options;
    size_t option_count, option_capacity;
    struct file_read *inputs; /* of release 1.0.0, with no digests */
    size_t input_count, input_capacity;
    struct arena arena;
};

/* The record of a command that is writing into `folder`. It is the same on any number of threads,
 * and for any name of the folder. */
void record_write(const struct arguments *arguments, const char *folder, struct buffer *out);

/* Release it even after a failure. */
bool record_read(struct rerun_record *record, const char *folder, struct error *err);
void record_release(struct rerun_record *record);

/* Could a record hold the option? None may name a place to write, or allow code to run. */
bool option_is_recorded(const struct option_spec *option);

/* ---- For the files of this folder ---- */

const char *file_in(const char *folder, const char *name, struct arena *arena);
void cut_last_folder(char *path); /* of one that ends in a slash, as it then does again */
bool is_file(const char *path);
bool read_json(const char *path, struct arena *arena, const struct value **root, struct error *err);
void record_add_option(struct rerun_record *record, const char *name, const char *value);

/* Makes the record from what the results of release 1.0.0 say of their inputs and settings. */
bool record_of_release_1(struct rerun_record *record, const char *folder, struct error *err);
