/* Whose jobs are on each device. Under overload most searches for victims fail for want of enough
 * devices to empty on one node, and this tells so without a look at any job. */
#pragma once

#include "replay/queues/preemption/victims.h"

struct device_owners;

/* Borrows both. */
struct device_owners *owners_new(struct run *run, const struct victims *victims);
void owners_free(struct device_owners *owners);

/* It must hear of every start and stop. */
void owners_touch(struct device_owners *owners, uint32_t running_id);

/* Would a gang of whole devices find enough of them idle if all victims of these leaves were gone?
 * If not, NULL; else at least how many would be on each node, until the next call. No job may be
 * lifted. */
const uint16_t *owners_idle_without(struct device_owners *owners, leaf_set leaves,
                                    const struct ps_gang *gang);

/* How many groups of `size` idle devices the open nodes have now, with `idle` as above. */
uint32_t owners_idle_groups(struct device_owners *owners, uint32_t size, const uint16_t **idle);
