/* The finished runs of a sweep, on disk, so that it can go on after a kill. Each run has a
 * checksum that begins from the sweep's fingerprint, so neither a torn run nor one of another
 * sweep is ever read back. */
#pragma once

#include "study/compare/runner/run_log.h"

struct journal {
    const char *path; /* set these two */
    uint64_t fingerprint;
    FILE *file;
};

/* Adds the runs that it holds, up to the first that is not sound, and cuts off the rest. */
bool journal_open(struct journal *journal, struct run_log *records, struct error *err);
bool journal_add(struct journal *journal, const char *packed, size_t length, struct error *err);
void journal_close(struct journal *journal); /* removes it if it is empty */
