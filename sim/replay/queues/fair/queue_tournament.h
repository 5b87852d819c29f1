/* Whose job comes next, when each leaf of the queue tree offers one. A parent offers the job of the
 * child that it would serve; its children play a knockout, so a new offer costs few comparisons. */
#ifndef SIM_REPLAY_QUEUES_FAIR_QUEUE_TOURNAMENT_H
#define SIM_REPLAY_QUEUES_FAIR_QUEUE_TOURNAMENT_H

#include "replay/queue.h"
#include "replay/queues/fair/fair_share.h"

struct offer {
    uint32_t job, leaf; /* the job is JOB_NONE if there is none */
    int64_t charge;
};

struct turns {
    const struct shares *shares;
    struct offer *offers; /* by queue */
    uint32_t *matches;    /* the winner of each. With n children, the nth on are the children */
    uint32_t *first_match, *seat; /* by queue: its children's matches, and its own */
};

void turns_init(struct turns *turns, const struct shares *shares);
void turns_release(struct turns *turns);

/* After every leaf's offer has been set; or one leaf's, whose share may have changed too. */
void turns_play_all(struct turns *turns);
void turns_play_from(struct turns *turns, uint32_t leaf);

static inline struct offer turns_next(const struct turns *turns)
{
    return turns->offers[turns->shares->root];
}

#endif
