/* KAI Scheduler's test of a reclaim: with the victims back in line, it plays its next allocation.
 * A victim whose turn comes before the reclaimer's may take the room again, and one that finds a
 * place anywhere does not count as reclaimed. */
#pragma once

#include "replay/queues/fair/turns.h"
#include "replay/queues/preemption/victim_order.h"

struct reallocation {
    struct run *run;
    struct shares *shares;
    struct victims *victims;
    struct turns turns;
    bool overtaken; /* a victim has had its turn first, since this was last cleared */
};

/* With the `lifted` jobs gone, returns the reclaimer's booking, or NULL if the reclaim is refused.
 * Victims that stay are put back and leave the list. Each that moves gets its `place`, which the
 * caller must use or release in either case. */
struct ps_booking *reallocation_play(struct reallocation *reallocation,
                                     const struct preemptor *reclaimer,
                                     struct running_list *lifted);
