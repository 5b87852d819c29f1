/* Completes a sweep's records, on every rank and thread. */
#pragma once

#include "study/compare/runner/journal.h"
#include "study/compare/sweep.h"

/* The processes that share a sweep. Without MPI there is one. Rank 0 leads: it alone prints and
 * writes. Only one thread may be in these calls at a time. */
struct mpi_world {
    unsigned rank, count;
    bool threads_allowed;
    struct mpi_outbox *post;
};

void mpi_join(struct mpi_world *mpi);
void mpi_leave(struct mpi_world *mpi);

/* Every rank calls these two. The first is true only if `fine` is on all of them; otherwise the
 * leader gets the first failing rank's error, and the others an empty message. */
bool mpi_agree(struct mpi_world *mpi, bool fine, struct error *err);
void mpi_broadcast(struct mpi_world *mpi, void *bytes, size_t length); /* from the leader */

/* To the leader, without waiting for it. */
void mpi_send(struct mpi_world *mpi, const struct buffer *message);
void mpi_end_sending(struct mpi_world *mpi);

/* On the leader. False if no message is there, or with `wait` if no more will come. */
bool mpi_receive(struct mpi_world *mpi, bool wait, struct buffer *message);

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
