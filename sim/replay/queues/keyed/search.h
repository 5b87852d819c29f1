/* The search for victims by key, which preemption.c, room.c and chosen.c share. */
#pragma once

#include "replay/queues/keyed/standings.h"
#include "replay/queues/preemption/gang_victims.h"

/* What a search has come past on a node. It counts only if it has the search's number. */
struct node_yield {
    uint64_t search;
    int64_t share; /* that is free, or held by those victims */
};

struct ranked_part {
    uint64_t rank, order; /* of its job; and 0 for a core, else higher for a later member */
    uint32_t running_id;
};

struct part_list {
    struct ranked_part *items;
    size_t count, capacity;
};

struct key_preemption {
    struct scheduler *scheduler;
    struct run *run;
    struct standings *standings;
    struct victims victims;
    const struct queue_tree *tree; /* NULL if no queue has a limit */

    /* The search that is under way. */
    uint64_t search, bar;
    struct ps_gang gang;
    uint32_t leaf;
    struct quantities charge;
    int64_t least_share; /* that a member needs of a node */
    struct part_list chosen, candidates;
    struct quantities *relief; /* by queue: the charges of the chosen */
    struct node_yield *nodes;
    struct part_marks {
        uint64_t passed_in; /* a search */
        bool chosen;
    } * parts; /* by running id */
    size_t part_count, part_capacity;
};

static inline const struct victim *victim_at(const struct key_preemption *keyed,
                                             uint32_t running_id)
{
    return &keyed->victims.by_running_id[running_id];
}

static inline uint32_t leader_of(const struct key_preemption *keyed, uint32_t running_id)
{
    return run_leader(keyed->run, run_running(keyed->run, running_id)->job);
}

/* ---- chosen.c ------------------------------------------------------------------------------- */

void keyed_choose(struct key_preemption *keyed, uint32_t running_id); /* unless it is chosen */

/* As to the limits; the list of the chosen stays. */
void keyed_set_chosen(struct key_preemption *keyed, uint32_t running_id, bool chosen);
void keyed_sort(struct part_list *list); /* the last to go first */

/* The innermost queue whose limit the job would pass with the chosen gone; or QUEUE_ROOT. */
uint32_t keyed_full_queue(const struct key_preemption *keyed);

/* Chooses victims until there is no such queue, and lifts none. */
bool keyed_meet_limits(struct key_preemption *keyed);

/* ---- room.c --------------------------------------------------------------------------------- */

/* Lifts the chosen, and chooses and lifts more until the gang has this booking; or NULL. */
struct ps_booking *keyed_find_room(struct key_preemption *keyed);

/* Might a member fit on the node without the jobs there that yield? It chooses and lifts them. */
bool keyed_may_clear(struct key_preemption *keyed, uint32_t node);
