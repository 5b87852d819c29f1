/* k-d trees of waiting jobs by what they need. Each branch knows the least of every need below it
 * and the lowest rank, so a search for the first job that fits can pass over it whole.
 *
 * A branch splits on the need that best tells old jobs from new ones. Jobs stay behind because of
 * the needs that are scarce, so the trees come to be cut along those, and not along needs that
 * never bind. A subtree is built afresh after some times as many additions as it held.
 *
 * Leaves are lists by rank. Jobs mostly join at the back and leave near the front, so with long
 * leaves the branches and both ends of each leaf stay in the cache however long the queue is. */
#pragma once

#include "base/base.h"

#define KD_FOREST_NONE UINT32_MAX
#define RANK_NONE UINT64_MAX

enum { NEED_AMOUNT, NEED_CPU, NEED_MEMORY, NEED_COMPUTE, NEEDS };
enum { SPLIT_BY_RANK = NEEDS, SPLIT_NONE };

struct needs {
    int32_t of[NEEDS];
};

struct kd_entry {
    struct needs needs;
    uint64_t rank;
};

struct kd_branch {
    struct needs least;
    uint64_t rank; /* RANK_NONE if it is empty */
    uint32_t parent;
    uint32_t tree; /* the caller's number for it */
    uint32_t additions_left;
    uint8_t split; /* a need, SPLIT_BY_RANK where all are equal, or SPLIT_NONE for a leaf */
    bool mixed;    /* if not, every job below has exactly the least needs */
    union {
        struct {
            uint64_t pivot;
            uint32_t child[2]; /* the first has the values up to the pivot */
        };
        struct {
            struct kd_entry *entries;
            uint64_t latest; /* no entry has a higher rank */
            uint16_t first, end, capacity;
        };
    };
};

/* With only `leaf_entries` set, a forest is empty. */
struct kd_forest {
    uint16_t leaf_entries; /* the most that a leaf is built with; few if they are dear to test */
    struct kd_branch *branches;
    size_t branch_count, branch_capacity;
    uint32_t *spares; /* branches not in use */
    size_t spare_count, spare_capacity;
};

/* A new, empty tree. Its root never changes. */
uint32_t kd_forest_add_tree(struct kd_forest *forest, uint32_t tree);

/* May move and renumber every other branch of the tree. No need may be negative. */
void kd_forest_add(struct kd_forest *forest, uint32_t root, const struct kd_entry *entry);

/* Every branch, and every later entry of the leaf, stays where it is. */
void kd_forest_remove(struct kd_forest *forest, uint32_t leaf, uint32_t index);
void kd_forest_release(struct kd_forest *forest);
