/* What `kubectl drain` would do: nodes are closed, and their pods are placed again. */
#pragma once

#include "study/inspect/snapshot.h"

struct drained_job {
    uint32_t job;
    uint32_t pods;
    uint32_t to;           /* the node of its first member, or KEY_NONE if it is stuck */
    struct ps_nofit nofit; /* if it is stuck */
    const char *why;       /* the same in words, if they were asked for */
};

/* Counts are of pods. */
struct node_drain {
    uint32_t node;
    size_t moved, stuck;
    size_t staying;     /* a DaemonSet's, and static ones */
    size_t bare;        /* of the moved and the stuck, those that nothing would create again */
    size_t returning;   /* of the same, those that tolerate the cordon */
    size_t with_volume; /* of the same, those with a persistent volume, which is not read */
    bool order_matters; /* none is stuck, but one would be if the smallest came back first */
    struct drained_job *jobs;
    size_t job_count;
};

static inline bool drain_is_safe(const struct node_drain *drain)
{
    return !drain->stuck && !drain->bare && !drain->returning && !drain->order_matters;
}

/* Drains together the nodes that these zeroed results name, each once. The snapshot is left as it
 * was. */
void drain_nodes(struct snapshot *snapshot, struct node_drain *drains, size_t count, bool in_words,
                 struct arena *arena);
