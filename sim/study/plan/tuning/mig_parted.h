/* A cluster's fixed MIG layouts, as a configuration for NVIDIA's mig-parted. */
#pragma once

#include "model/cluster.h"

/* One named configuration for each way that a node's devices are laid out, with a comment that
 * lists its nodes. Nodes with no fixed layout are left out; false if that is all of them. */
bool mig_parted_yaml(const struct cluster *cluster, struct buffer *out);
