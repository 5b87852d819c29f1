/* Completes a sweep's records, on every rank and thread. */
#pragma once

#include "study/compare/runner/journal.h"
#include "study/compare/runner/mpi.h"
#include "study/compare/sweep.h"

struct sweep_runner {
    const struct sweep *sweep;
    struct mpi_world *mpi;
    unsigned threads;
    struct run_log *records; /* filled on the leader, where it may already hold some runs */
    struct journal *journal; /* open, or NULL */
    bool (*on_run)(void *context, struct error *err); /* on the leader; false stops the sweep */
    void *context;
};

/* Every rank calls it, and gets the same answer. */
bool runner_run(struct sweep_runner *runner, struct error *err);

/* Does a sweep's runs on this machine's threads. */
struct workers {
    unsigned threads;
    const bool *wanted; /* for each run */
    /* Gets each run as record_pack leaves it, in no fixed order, one call at a time. */
    bool (*deliver)(void *context, const struct buffer *packed, struct error *err);
    void *context;
};

bool workers_run(const struct workers *workers, const struct sweep *sweep, struct error *err);
