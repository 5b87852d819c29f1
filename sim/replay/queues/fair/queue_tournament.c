#include "replay/queues/fair/queue_tournament.h"

#include <stdlib.h>

void turns_init(struct turns *turns, const struct shares *shares)
{
    *turns = (struct turns){.shares = shares,
                            .offers = allocate(shares->count, sizeof(struct offer)),
                            .matches = allocate(shares->count, 2 * sizeof(uint32_t)),
                            .first_match = allocate(shares->count, sizeof(uint32_t)),
                            .seat = allocate(shares->count, sizeof(uint32_t))};
    for (uint32_t id = 0, first = 0; id < shares->count; id++) {
        const struct share *parent = &shares->queues[id];
        turns->offers[id].job = JOB_NONE;
        turns->first_match[id] = first;
        for (uint32_t i = 0; i < parent->child_count; i++) {
            turns->seat[parent->children[i]] = parent->child_count + i;
            turns->matches[first + parent->child_count + i] = parent->children[i];
        }
        first += 2 * parent->child_count;
    }
}

void turns_release(struct turns *turns)
{
    free(turns->offers);
    free(turns->matches);
    free(turns->first_match);
    free(turns->seat);
}

static void play(const struct turns *turns, uint32_t *matches, size_t match)
{
    uint32_t a = matches[2 * match], b = matches[2 * match + 1];
    const struct offer *offers = turns->offers;
    bool a_wins = offers[b].job == JOB_NONE ||
                  (offers[a].job != JOB_NONE &&
                   shares_before(turns->shares, a, offers[a].charge, b, offers[b].charge));
    matches[match] = a_wins ? a : b;
}

void turns_play_all(struct turns *turns)
{
    for (uint32_t i = turns->shares->count; i-- > 0;) {
        uint32_t id = turns->shares->order[i], children = turns->shares->queues[id].child_count;
        uint32_t *matches = &turns->matches[turns->first_match[id]];
        if (!children)
            continue;
        for (uint32_t match = children - 1; match > 0; match--)
            play(turns, matches, match);
        turns->offers[id] = turns->offers[matches[1]];
    }
}

void turns_play_from(struct turns *turns, uint32_t leaf)
{
    for (uint32_t id = leaf; id != turns->shares->root;) {
        uint32_t seat = turns->seat[id];
        id = turns->shares->queues[id].parent;
        uint32_t *matches = &turns->matches[turns->first_match[id]];
        for (uint32_t match = seat / 2; match > 0; match /= 2)
            play(turns, matches, match);
        turns->offers[id] = turns->offers[matches[1]];
    }
}
