/* What runs on each node and until when, as Slurm sees it: by time limits, and in plain sums. */
#pragma once

#include "replay/core/run.h"
#include "replay/queues/slurm/nodes/bitmap.h"

/* Each job takes one of a node's seats, and an exclusive job takes them all. */
#define NODE_SEATS (INT64_C(1) << 40)

enum { GPU_LEVELS = 9 };

struct resources {
    int64_t gpu; /* shares */
    int64_t cpu_milli, memory_mib, seats;
};

/* One job's part of one node. It has no padding, so that nodes can be compared whole. */
struct tenant {
    int64_t end_ms;
    struct resources held;
    uint64_t running_id;
};

struct node_tenants {
    struct resources free;
    struct tenant *tenants; /* the first to end is first */
    size_t count, capacity;
    uint64_t weight; /* the lowest is used first */
};

/* A job ends then, on these neighbouring nodes. */
struct ending {
    int64_t end_ms;
    uint32_t first, count;
};

struct occupancy {
    struct run *run;
    uint32_t node_count, words;
    struct node_tenants *nodes;
    struct resources *capacities;
    uint64_t *open;
    uint64_t *with_gpus;   /* a bitmap for each level: the nodes with that many GPUs free */
    int64_t *gpus_free_ms; /* by level, then node: from when it has that many free */
    struct resources *free_by_then; /* likewise: all that it then has free */
    struct ending *endings;         /* the first is first */
    size_t ending_count, ending_capacity;
    /* The nodes that differ from the one before. Those of a wide job do not, and are handled as
     * one, so a decision costs by the number of jobs rather than of nodes. */
    uint64_t *unlike;
    /* All jobs take whole GPUs and nothing else, so the sums decide. Otherwise they only rule out,
     * and the engine has the last word on what fits now. */
    bool sums_decide;
};

/* Neighbouring nodes, each with this much room, in members of a job. */
struct node_span {
    uint32_t first, count, room;
};

struct node_spans {
    struct node_span *items;
    size_t count, capacity;
};

void occupancy_init(struct occupancy *occupancy, struct run *run);
void occupancy_release(struct occupancy *occupancy);

void occupancy_add(struct occupancy *occupancy, uint32_t running_id, int64_t end_ms,
                   bool exclusive);
void occupancy_remove(struct occupancy *occupancy, uint32_t running_id, int64_t end_ms);

/* How many endings are at or before this time. */
size_t occupancy_endings_by(const struct occupancy *occupancy, int64_t time_ms);

static inline size_t gpu_level(const struct resources *need)
{
    return MIN((size_t)(need->gpu / PS_GPU), GPU_LEVELS - 1);
}

static inline void resources_add(struct resources *to, const struct resources *more, int64_t sign)
{
    to->gpu += sign * more->gpu;
    to->cpu_milli += sign * more->cpu_milli;
    to->memory_mib += sign * more->memory_mib;
    to->seats += sign * more->seats;
}

static inline bool resources_hold(const struct resources *free, const struct resources *need)
{
    return free->gpu >= need->gpu && free->cpu_milli >= need->cpu_milli &&
           free->memory_mib >= need->memory_mib && free->seats >= need->seats;
}
