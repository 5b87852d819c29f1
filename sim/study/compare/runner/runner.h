/* Completes a sweep's records, on every rank and thread. */
#ifndef SIM_STUDY_COMPARE_RUNNER_RUNNER_H
#define SIM_STUDY_COMPARE_RUNNER_RUNNER_H

#include "study/compare/runner/journal.h"
#include "study/compare/runner/mpi.h"
#include "study/compare/sweep.h"

struct campaign {
    const struct sweep *sweep;
    struct ranks *ranks;
    unsigned threads;
    struct run_log *records; /* filled on the leader, where it may already hold some runs */
    struct journal *journal; /* open, or NULL */
    bool (*on_run)(void *context, struct error *err); /* on the leader; false stops the sweep */
    void *context;
};

/* Every rank calls it, and gets the same answer. */
bool campaign_run(struct campaign *campaign, struct error *err);

#endif
