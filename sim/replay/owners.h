/* Whose jobs are on each device. Under overload most searches for victims fail for want of enough
 * devices to empty on one node, and this tells so without a look at any job. */
#ifndef SIM_REPLAY_OWNERS_H
#define SIM_REPLAY_OWNERS_H

#include "replay/victims.h"

struct owners;

/* Borrows both. */
struct owners *owners_new(struct run *run, const struct victims *victims);
void owners_free(struct owners *owners);

/* It must hear of every start and stop. */
void owners_touch(struct owners *owners, uint32_t slot);

/* Would the gang find enough idle devices if all victims of these leaves were gone? It may say yes
 * in vain, and does for any but whole devices. No job may be lifted. */
bool owners_may_free(struct owners *owners, leaf_set leaves, const struct ps_gang *gang);

#endif
