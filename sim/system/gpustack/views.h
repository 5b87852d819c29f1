/* What `kubectl get instancetypes` would show of each pool's free capacity. */
#pragma once

#include "system/gpustack/types.h"

struct view {
    int64_t once; /* the most that one request can have */
    int64_t remaining;
};

struct pool_views {
    struct view exclusive, shared, sliced, partitioned;
    struct view shared_earlier; /* as earlier operators counted `once`: free shares on one node */
    struct view cpu;            /* whole cores, over the nodes that have a limit */
};

/* One for each pool; the caller frees them. `state` is of the nodes that the types came from. */
struct pool_views *gpustack_views(const struct instance_types *types,
                                  const struct ps_cluster *state);
