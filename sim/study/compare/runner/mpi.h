/* The processes that share a sweep. Without MPI there is one. Rank 0 leads: it alone prints and
 * writes. Only one thread may be in these calls at a time. */
#pragma once

#include "base/base.h"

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
