/* The order in which KAI Scheduler comes to some chosen jobs. Every waiting job takes a turn,
 * whether or not it can start, and its queue is weighed by it until then.
 *
 * A queue that has won a turn also wins those of its next jobs that cost no more. So only a job
 * that costs more of some resource can hold its queue up, and the others need no look. */
#pragma once

#include "replay/queues/fair/queue_tournament.h"
#include "replay/queues/fair/waiting_charges.h"

struct turns {
    const struct waiting_charges *waiting;
    struct queue_tournament tournament;
    struct leaf_turn *leaves;
    struct id_list named;  /* the leaves that have had a chosen job */
    uint32_t chosen;       /* how many have one now */
    uint32_t *named_below; /* by queue; zero but while play begins */
    bool playing;
};

/* Borrows both. */
void turns_init(struct turns *turns, const struct shares *shares,
                const struct waiting_charges *waiting);
void turns_release(struct turns *turns);

/* Goes back to the head of every queue, with no job chosen. */
void turns_begin(struct turns *turns);

/* Names the leaf's next job of interest, which need not be waiting; NO_RANK if it has none. Call it
 * once before the first turns_next, or for the leaf whose job that has just given. */
void turns_choose(struct turns *turns, uint32_t leaf, struct ranked_charge job);

bool turns_has_chosen(const struct turns *turns, uint32_t leaf);

/* The first of the chosen jobs to have its turn. Its job is JOB_NONE if none is left. */
struct candidate turns_next(struct turns *turns);
