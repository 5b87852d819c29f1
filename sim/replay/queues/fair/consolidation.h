/* The jobs that consolidation may move, and the most room that moving them could make. */
#ifndef SIM_REPLAY_QUEUES_FAIR_CONSOLIDATION_H
#define SIM_REPLAY_QUEUES_FAIR_CONSOLIDATION_H

#include "replay/queues/common/probe.h"
#include "replay/queues/fair/victim_order.h"

enum { MOST_TO_CONSOLIDATE = 16 };

/* No less than a node would have free without its movable jobs. */
struct reach {
    int64_t cpu_milli, memory_mib;
    int64_t share, device_share; /* in all, and on one device */
};

/* Zeroed, it is not yet `known`. */
struct movables {
    bool known;
    uint32_t slots[MOST_TO_CONSOLIDATE];
    size_t count;
    struct reach *reaches;
    size_t reach_count, reach_capacity;
    struct ps_booking *places[MOST_TO_CONSOLIDATE]; /* of the jobs being moved, then NULL */
};

/* Of the first victims, those for which there is room somewhere as things stand. */
void movables_list(struct movables *movables, struct victim_order *order, struct victims *victims);
void movables_release(struct movables *movables);

/* Could moving them make room for a member that blocks at least `each` of every device that it
 * takes? A no lowers the needs that are not to blame. */
bool movables_may_help(const struct movables *movables, struct probe *probe, int64_t each);

/* With the claimant booked: sorts the lifted jobs, the largest first, and books their `places`.
 * False if one finds none, or a queue would pass its limit. */
bool movables_find_places(struct movables *movables, const struct victim_order *order,
                          const struct claimant *claimant, struct slot_list *lifted);
void movables_give_up_places(struct movables *movables, struct ps_cluster *cluster);

#endif
