/* What the fuzz targets share. An input is a file's bytes, perhaps below a line of words that
 * begins with "%%". A line that is only "%%" begins a further file. */
#pragma once

#include "input/format.h"

enum { MAX_WORDS = 24, MAX_FILES = 3 };

struct fuzz_case {
    const char *words[MAX_WORDS];
    size_t word_count;
    struct fuzz_file {
        const char *bytes; /* with a NUL after them */
        size_t length;
    } files[MAX_FILES];
    struct arena arena;
};

/* A target defines this. */
void fuzz_one(struct fuzz_case *input);

/* Aborts, which the fuzzer reports, unless it holds. */
void require(bool holds, const char *what, const char *detail);

/* Passes `ok` on, after checking that a failure has a message of one line. */
bool outcome(bool ok, const struct error *err);

/* Writes the file into a scratch folder, and returns its path. */
const char *save(const char *name, struct fuzz_file file);

/* The built-in catalogue, and the words format=, columns=, date-order=, decimal=, region= and
 * running. Any other NAME=HEADING is a mapping. */
struct read_options options_of(struct fuzz_case *input);

/* Reads the first file as each kind of input that it may be in one of `formats`, which ends with
 * NULL. A second file is the cluster that the workload will meet. */
void read_as_every_kind(struct fuzz_case *input, const char *const *formats);
