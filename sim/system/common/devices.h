/* Changing a cluster's devices and nodes to a system's view of them. */
#pragma once

#include "model/cluster.h"

/* The strategies that a scheduler's own device plugin would replace. */
#define SOFTWARE_STRATEGIES                                                                        \
    (USES_EXCLUSIVE | USES_UNCONFIGURED | USES_FRACTIONAL | USES_SLICED | USES_ANY | USES_SLOTS)

/* Gives each node an array of its own to change. */
struct ps_device_spec *own_devices(struct cluster *cluster, size_t node);

/* Puts `sharing` on the other devices that use one of `replaced`, and says so with `why`. */
void replace_sharing(struct cluster *cluster, unsigned replaced, const char *sharing,
                     const char *why);

/* Appends to a "|" list of a node or a job. */
const char *list_with(struct arena *arena, const char *list, const char *item);

/* The value, in `arena`; NULL if the node lacks the label. */
const char *node_label(const struct ps_node_spec *node, const char *key, struct arena *arena);
