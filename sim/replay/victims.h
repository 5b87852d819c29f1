/* The running jobs that can be preempted, by queue in the order in which they go, and by node. */
#ifndef SIM_REPLAY_VICTIMS_H
#define SIM_REPLAY_VICTIMS_H

#include "replay/queue.h"

struct victim {
    uint64_t rank;
    int64_t charge, start_ms;
    uint32_t leaf;
    uint32_t node;   /* the first that it holds */
    int64_t share;   /* what it blocks there */
    uint32_t refuge; /* a node that lately had room for it */
    bool more_nodes; /* it holds others too */
    bool lifted;
    uint64_t marked_in; /* a search */
};

struct ranked_slot {
    uint64_t rank;
    uint32_t slot; /* JOB_NONE once the job has stopped */
};

/* By rank, so the first to go is the last. */
struct victim_line {
    struct ranked_slot *items;
    size_t count, capacity, stopped;
};

struct slot_list {
    uint32_t *slots;
    size_t count, capacity;
};

struct victims {
    struct victim *by_slot;
    size_t slot_count, slot_capacity;
    struct victim_line *by_leaf;
    struct slot_list *by_node;
    uint32_t leaves, nodes;
};

void victims_init(struct victims *victims, uint32_t leaves, uint32_t nodes);
void victims_release(struct victims *victims);
void victims_add(struct victims *victims, struct run *run, uint32_t slot, uint32_t leaf,
                 int64_t charge);
void victims_remove(struct victims *victims, struct run *run, uint32_t slot);

/* What the job in `slot` blocks of the node's devices. */
int64_t victims_share_on(const struct victims *victims, struct run *run, uint32_t slot,
                         uint32_t node);

/* Has the job at `rank` a strictly lower priority than the one at `than`? */
static inline bool ranks_lower(uint64_t rank, uint64_t than)
{
    return rank >> 32 > than >> 32;
}

#endif
