/* Selectors that pin a job to one node, by its name or by a label that only it has. A dump of a
 * Kubernetes cluster has one for every node, from the pods of its DaemonSets. */
#pragma once

#include "fleet/fleet.h"

/* Which node has each label, and each name. A zeroed one is filled when it is first needed. */
struct sole_holders {
    struct ps_register labels;
    uint32_t *nodes; /* by label; PS_NONE if several have it */
    uint32_t capacity;
};

/* True if at most one node can pass the selector. That is `*node`, or PS_NONE if there is none. */
bool ps_selector_pins(struct sole_holders *holders, const struct ps_fleet *fleet,
                      const char *selector, uint32_t *node);
void ps_sole_holders_release(struct sole_holders *holders);
