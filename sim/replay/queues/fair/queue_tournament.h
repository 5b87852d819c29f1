/* Whose job comes next, when each leaf of the queue tree offers one. A parent offers the job of the
 * child that it would serve; its children play a knockout, so a new offer costs few comparisons. */
#pragma once

#include "base/containers/id_list.h"
#include "replay/queue.h"
#include "replay/queues/fair/fair_share.h"

struct candidate {
    uint32_t job, leaf; /* the job is JOB_NONE if there is none */
    struct quantities charge;
};

struct queue_tournament {
    const struct shares *shares;
    queue_order *before;
    struct candidate *candidates; /* by queue */
    struct match *matches;
    uint32_t *seats;         /* by queue: the match whose winner it is, among its siblings */
    struct id_list entrants; /* leaves */
};

void tournament_init(struct queue_tournament *tournament, const struct shares *shares,
                     queue_order *before);
void tournament_release(struct queue_tournament *tournament);

/* Withdraws every offer. Leaves then enter, once each, and all play. The cost is that of the
 * entrants, however many queues there are. */
void tournament_clear(struct queue_tournament *tournament);
void tournament_enter(struct queue_tournament *tournament, struct candidate offer);
void tournament_play_all(struct queue_tournament *tournament);

/* Replaces the offer of an entrant, whose share may have changed too. */
void tournament_replay(struct queue_tournament *tournament, struct candidate offer);

static inline struct candidate tournament_next(const struct queue_tournament *tournament)
{
    return tournament->candidates[tournament->shares->root];
}
