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
