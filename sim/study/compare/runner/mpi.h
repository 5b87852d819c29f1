/* The processes that share a sweep. Without MPI there is one. Rank 0 leads: it alone prints and
 * writes. Only one thread may be in these calls at a time. */
#ifndef SIM_STUDY_COMPARE_RUNNER_MPI_H
#define SIM_STUDY_COMPARE_RUNNER_MPI_H

#include "base/error.h"
#include "base/text.h"

struct ranks {
    unsigned rank, count;
    bool threads_allowed;
    struct ranks_post *post;
};

void ranks_join(struct ranks *ranks);
void ranks_leave(struct ranks *ranks);

/* Every rank calls these two. The first is true only if `fine` is on all of them; otherwise the
 * leader gets the first failing rank's error, and the others an empty message. */
bool ranks_agree(struct ranks *ranks, bool fine, struct error *err);
void ranks_broadcast(struct ranks *ranks, void *bytes, size_t length); /* from the leader */

/* To the leader, without waiting for it. */
void ranks_send(struct ranks *ranks, const struct buffer *message);
void ranks_end_sending(struct ranks *ranks);

/* On the leader. False if no message is there, or with `wait` if no more will come. */
bool ranks_receive(struct ranks *ranks, bool wait, struct buffer *message);

#endif
