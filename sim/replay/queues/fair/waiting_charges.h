/* What each waiting job would cost its queue, by leaf and in order of rank. It is a treap in which
 * every branch knows its largest charge. */
#pragma once

#include "replay/queue.h"

#define NO_RANK UINT64_MAX

struct ranked_charge {
    uint64_t rank; /* or NO_RANK */
    struct quantities charge;
};

struct waiting_charges {
    struct charge_node *nodes; /* by job */
    size_t count, capacity;
    uint32_t *roots;  /* by leaf */
    uint64_t *leaves; /* a bitmap of those with jobs */
};

void waiting_charges_init(struct waiting_charges *waiting, uint32_t leaves);
void waiting_charges_release(struct waiting_charges *waiting);
void waiting_charges_add(struct waiting_charges *waiting, uint32_t leaf, struct ranked_charge job);
void waiting_charges_remove(struct waiting_charges *waiting, uint32_t leaf, uint64_t rank);

/* The leaf's first job from `from.rank` on that costs more of something than `from.charge`. */
struct ranked_charge waiting_charges_next(const struct waiting_charges *waiting, uint32_t leaf,
                                          struct ranked_charge from);
