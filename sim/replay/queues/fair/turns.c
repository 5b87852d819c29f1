#include "replay/queues/fair/turns.h"

struct leaf_turn {
    struct ranked_charge chosen, offered;
    struct ranked_charge passed; /* the first rank to come, and the charge that has just won */
};

static const struct leaf_turn AT_HEAD = {.chosen.rank = NO_RANK, .passed.charge = {{-1, -1, -1}}};

void turns_init(struct turns *turns, const struct shares *shares,
                const struct waiting_charges *waiting)
{
    *turns = (struct turns){.waiting = waiting,
                            .leaves = allocate(shares->root, sizeof(struct leaf_turn)),
                            .named_below = allocate(shares->count, sizeof(uint32_t))};
    for (uint32_t leaf = 0; leaf < shares->root; leaf++)
        turns->leaves[leaf] = AT_HEAD;
    tournament_init(&turns->tournament, shares, shares_before_in_kai);
}

void turns_release(struct turns *turns)
{
    tournament_release(&turns->tournament);
    FREE_ALL(turns->leaves, turns->named.items, turns->named_below);
}

void turns_begin(struct turns *turns)
{
    const struct id_list *entrants = &turns->tournament.entrants;
    for (size_t i = 0; i < entrants->count; i++)
        turns->leaves[entrants->items[i]] = AT_HEAD;
    while (turns->named.count)
        turns->leaves[turns->named.items[--turns->named.count]] = AT_HEAD;
    tournament_clear(&turns->tournament);
    turns->chosen = 0;
    turns->playing = false;
}

static struct candidate candidate_of(uint32_t leaf, struct ranked_charge job)
{
    return (struct candidate){job.rank == NO_RANK ? JOB_NONE : job_of_rank(job.rank), leaf,
                              job.charge};
}

static struct candidate offer(struct turns *turns, uint32_t leaf)
{
    struct leaf_turn *turn = &turns->leaves[leaf];
    struct ranked_charge dearer = waiting_charges_next(turns->waiting, leaf, turn->passed);
    turn->offered = dearer.rank < turn->chosen.rank ? dearer : turn->chosen;
    return candidate_of(leaf, turn->offered);
}

void turns_choose(struct turns *turns, uint32_t leaf, struct ranked_charge job)
{
    struct leaf_turn *turn = &turns->leaves[leaf];
    if (turn->chosen.rank != NO_RANK) {
        turn->passed = (struct ranked_charge){turn->chosen.rank + 1, quantities_all(-1)};
        turns->chosen--;
    } else if (job.rank != NO_RANK) {
        id_list_add(&turns->named, leaf);
    }
    turn->chosen = job;
    turns->chosen += job.rank != NO_RANK;
    if (turns->playing)
        tournament_replay(&turns->tournament, offer(turns, leaf));
}

bool turns_has_chosen(const struct turns *turns, uint32_t leaf)
{
    return turns->leaves[leaf].chosen.rank != NO_RANK;
}

static struct candidate only_chosen(const struct turns *turns)
{
    for (size_t i = 0; turns->chosen && i < turns->named.count; i++) {
        uint32_t leaf = turns->named.items[i];
        if (turns_has_chosen(turns, leaf))
            return candidate_of(leaf, turns->leaves[leaf].chosen);
    }
    return (struct candidate){.job = JOB_NONE};
}

static void count_named(struct turns *turns, int times)
{
    const struct share *queues = turns->tournament.shares->queues;
    for (size_t i = 0; i < turns->named.count; i++)
        for (uint32_t id = turns->named.items[i]; id != QUEUE_ROOT; id = queues[id].parent)
            turns->named_below[id] += (uint32_t)times;
}

/* A leaf with no chosen job only takes turns. That matters where it holds up a queue which has some
 * of the chosen jobs but not all. With three resources it may matter anywhere, as which of two
 * queues goes first can then depend on a third. */
static bool may_hold_up(const struct turns *turns, uint32_t leaf)
{
    const struct shares *shares = turns->tournament.shares;
    uint32_t id = leaf;
    while (!turns->named_below[id])
        id = shares->queues[id].parent;
    return turns->named_below[id] < turns->named.count || shares->resources > 1;
}

static void begin_play(struct turns *turns)
{
    for (size_t i = 0; i < turns->named.count; i++)
        tournament_enter(&turns->tournament, offer(turns, turns->named.items[i]));
    count_named(turns, 1);
    EACH_MEMBER (leaf, turns->waiting->leaves, 0, turns->tournament.shares->root)
        if (!turns->named_below[leaf] && may_hold_up(turns, leaf))
            tournament_enter(&turns->tournament, offer(turns, leaf));
    count_named(turns, -1);
    tournament_play_all(&turns->tournament);
    turns->playing = true;
}

struct candidate turns_next(struct turns *turns)
{
    if (turns->chosen < 2)
        return only_chosen(turns);
    if (!turns->playing)
        begin_play(turns);
    for (;;) {
        struct candidate winner = tournament_next(&turns->tournament);
        struct leaf_turn *turn = &turns->leaves[winner.leaf];
        if (turn->offered.rank == turn->chosen.rank)
            return winner;
        turn->passed = (struct ranked_charge){turn->offered.rank + 1, turn->offered.charge};
        tournament_replay(&turns->tournament, offer(turns, winner.leaf));
    }
}
