#include "replay/queues/fair/queue_tournament.h"

#define NOBODY UINT32_MAX

/* A parent of n children has 2n of these, from an even number. Counted from there, the first is
 * unused, the mth is between the winners of 2m and 2m + 1, and the nth on are the children's seats.
 */
struct match {
    uint32_t winner;  /* a queue with an offer, or NOBODY */
    uint32_t next;    /* where the winner goes: a match or, from the final, the parent's seat */
    uint32_t parent;  /* of a final; else NOBODY */
    uint32_t awaited; /* how many of its sides are still to play */
};

void tournament_init(struct queue_tournament *tournament, const struct shares *shares,
                     queue_order *before)
{
    *tournament =
        (struct queue_tournament){.shares = shares,
                                  .before = before,
                                  .candidates = allocate(shares->count, sizeof(struct candidate)),
                                  .matches = allocate(shares->count, 2 * sizeof(struct match)),
                                  .seats = allocate(shares->count, sizeof(uint32_t))};
    tournament->seats[shares->root] = NOBODY;
    tournament->candidates[shares->root].job = JOB_NONE;
    for (uint32_t place = 0, first = 0; place < shares->count; place++) {
        uint32_t id = shares->order[place];
        const struct share *parent = &shares->queues[id];
        for (uint32_t i = 0; i < parent->child_count; i++)
            tournament->seats[parent->children[i]] = first + parent->child_count + i;
        for (uint32_t m = 1; m < 2 * parent->child_count; m++)
            tournament->matches[first + m] =
                (struct match){.winner = NOBODY,
                               .next = m > 1 ? first + m / 2 : tournament->seats[id],
                               .parent = m > 1 ? NOBODY : id};
        first += 2 * parent->child_count;
    }
}

void tournament_release(struct queue_tournament *tournament)
{
    FREE_ALL(tournament->candidates, tournament->matches, tournament->seats,
             tournament->entrants.items);
}

void tournament_clear(struct queue_tournament *tournament)
{
    struct match *matches = tournament->matches;
    while (tournament->entrants.count) {
        uint32_t at = tournament->seats[tournament->entrants.items[--tournament->entrants.count]];
        for (; at != NOBODY && matches[at].winner != NOBODY; at = matches[at].next)
            matches[at].winner = NOBODY;
    }
    tournament->candidates[tournament->shares->root].job = JOB_NONE;
}

static uint32_t seat(struct queue_tournament *tournament, uint32_t queue, struct candidate offer)
{
    uint32_t at = tournament->seats[queue];
    tournament->candidates[queue] = offer;
    if (at != NOBODY)
        tournament->matches[at].winner = offer.job == JOB_NONE ? NOBODY : queue;
    return at;
}

/* Plays what follows a match, and returns where that is. */
static inline uint32_t advance(struct queue_tournament *tournament, uint32_t at)
{
    struct match *matches = tournament->matches;
    const struct candidate *candidates = tournament->candidates;
    if (matches[at].parent != NOBODY)
        return seat(tournament, matches[at].parent,
                    matches[at].winner == NOBODY ? (struct candidate){.job = JOB_NONE}
                                                 : candidates[matches[at].winner]);
    uint32_t a = matches[at & ~1U].winner, b = matches[at | 1].winner;
    bool a_wins = b == NOBODY ||
                  (a != NOBODY && tournament->before(tournament->shares, a, &candidates[a].charge,
                                                     b, &candidates[b].charge));
    matches[matches[at].next].winner = a_wins ? a : b;
    return matches[at].next;
}

void tournament_enter(struct queue_tournament *tournament, struct candidate offer)
{
    struct match *matches = tournament->matches;
    if (offer.job == JOB_NONE)
        return;
    id_list_add(&tournament->entrants, offer.leaf);
    uint32_t at = seat(tournament, offer.leaf, offer);
    while (matches[at].next != NOBODY && !matches[matches[at].next].awaited++)
        at = matches[at].next;
}

void tournament_play_all(struct queue_tournament *tournament)
{
    struct match *matches = tournament->matches;
    for (size_t i = 0; i < tournament->entrants.count; i++) {
        uint32_t at = tournament->seats[tournament->entrants.items[i]];
        while (at != NOBODY && (matches[at].next == NOBODY || !--matches[matches[at].next].awaited))
            at = advance(tournament, at);
    }
}

void tournament_replay(struct queue_tournament *tournament, struct candidate offer)
{
    for (uint32_t at = seat(tournament, offer.leaf, offer); at != NOBODY;)
        at = advance(tournament, at);
}
