/* A DaemonSet's pod, or a static one, exists only while its node does. */
#pragma once

#include "model/cluster.h"
#include "model/workload.h"

bool workload_has_daemons(const struct workload *workload);

/* Is the node of one down, or not in the cluster? */
bool some_daemon_lacks_node(const struct workload *workload, const struct cluster *cluster);

/* Removes each such one, with a notice. */
void drop_daemons_without_node(struct workload *workload, const struct cluster *cluster);
