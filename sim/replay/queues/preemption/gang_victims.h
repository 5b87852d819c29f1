/* Victims for a gang whose rows or levels bind its members to each other, so that the room on one
 * node says little. Only a trial of the whole gang tells whether a victim is needed. */
#pragma once

#include "replay/queues/preemption/victims.h"

/* The gang has this booking with the `lifted` victims gone. Puts back each that it can do without,
 * the last first, and returns its booking, which may be another. */
struct ps_booking *gang_spare_victims(struct victims *victims, const struct ps_gang *gang,
                                      struct ps_booking *booking, struct running_list *lifted);

/* The same for one of them. */
struct ps_booking *gang_spare_victim(struct victims *victims, const struct ps_gang *gang,
                                     struct ps_booking *booking, uint32_t running_id);

/* Of the victims of leaf 0 that have a lower priority than `rank`, lifts into `lifted` a set that
 * goes no higher in their order than it must, and has none to spare; where the gang needs one
 * domain, that of the domain with the fewest. NULL if none makes room. */
struct ps_booking *gang_find_victims(struct victims *victims, const struct ps_gang *gang,
                                     uint64_t rank, struct running_list *lifted);
