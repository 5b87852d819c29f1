/* The jobs that consolidation may move, and the most room that moving them could make. */
#pragma once

#include "replay/queues/common/probe.h"
#include "replay/queues/preemption/device_owners.h"
#include "replay/queues/preemption/victim_order.h"

enum { MAX_TO_CONSOLIDATE = 16 };

/* Upper bounds on what a node would have free without its movable jobs. */
struct freeable {
    int64_t cpu_milli, memory_mib;
    int64_t share, device_share; /* in all, and on one device */
    uint32_t node, idle_devices;
};

/* Zeroed, it is not yet `known`. */
struct consolidation {
    bool known;
    uint32_t running_ids[MAX_TO_CONSOLIDATE];
    size_t count;
    struct freeable *freeables;
    size_t freeable_count, freeable_capacity;
    struct id_list whole_members; /* of those jobs: how many whole devices each holds */
};

/* Lists those of the first victims that could move to another place now. */
void consolidation_list(struct consolidation *consolidation, struct victim_order *order,
                        struct victims *victims);
void consolidation_release(struct consolidation *consolidation);

/* Could moving them make room for a member that blocks at least `each` of every device that it
 * takes? If not, it lowers the probe to the smallest request known to fail, for the caller to
 * cache. */
bool consolidation_may_help(const struct consolidation *consolidation, struct probe *probe,
                            int64_t each);

/* Could moving them leave enough idle devices together for a gang of whole ones? */
bool consolidation_may_gather(const struct consolidation *consolidation,
                              struct device_owners *owners, const struct ps_gang *gang);

/* With the preemptor booked: sorts the lifted jobs, the largest first, and books their `places`.
 * False if one finds none, or a queue would pass its limit. */
bool consolidation_find_places(struct victims *victims, const struct shares *shares,
                               const struct preemptor *preemptor, struct running_list *lifted);
