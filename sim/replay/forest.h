/* k-d trees of waiting jobs by what they need. Each branch knows the least of every need below it
 * and the lowest rank, so a search for the first job that fits can pass over it whole.
 *
 * A branch splits on the need that best tells old jobs from new ones. Jobs stay behind because of
 * the needs that are scarce, so the trees come to be cut along those, and not along needs that
 * never bind. Subtrees are built afresh once they have had as many additions as they held. */
#ifndef SIM_REPLAY_FOREST_H
#define SIM_REPLAY_FOREST_H

#include <stddef.h>
#include <stdint.h>

#define FOREST_NONE UINT32_MAX
#define RANK_NONE UINT64_MAX

enum { NEED_AMOUNT, NEED_CPU, NEED_MEMORY, NEED_COMPUTE, NEEDS };
enum { BUCKET_ENTRIES = 12 };

struct needs {
    int32_t of[NEEDS];
};

/* The jobs with exactly these needs. */
struct entry {
    struct needs needs;
    uint64_t rank;  /* the lowest */
    uint32_t twins; /* the others, as a pairing heap; or FOREST_NONE */
};

struct bucket {
    struct entry entries[BUCKET_ENTRIES]; /* by rank */
};

struct branch {
    struct needs least;
    uint64_t rank; /* RANK_NONE if it is empty */
    uint32_t parent;
    uint32_t tree; /* the caller's number for it */
    uint32_t additions_left;
    int8_t split; /* the need that it splits on; -1 for a leaf */
    union {
        struct {
            uint32_t child[2]; /* the first has the needs up to the pivot */
            int32_t pivot;
        };
        struct {
            uint32_t bucket, count;
        };
    };
};

struct spares {
    uint32_t *ids;
    size_t count, capacity;
};

/* A zeroed forest is empty. */
struct forest {
    struct branch *branches;
    size_t branch_count, branch_capacity;
    struct bucket *buckets;
    size_t bucket_count, bucket_capacity;
    struct twin *twins;
    size_t twin_count, twin_capacity;
    struct spares spare_branches, spare_buckets, spare_twins;
    struct entry *scratch;
    size_t scratch_count, scratch_capacity;
};

/* A new, empty tree. Its root never changes. */
uint32_t forest_plant(struct forest *forest, uint32_t tree);

/* May move and renumber every other branch of the tree. */
void forest_add(struct forest *forest, uint32_t root, const struct needs *needs, uint64_t rank);

/* Removes the first job of a leaf's entry. Every branch stays where it is. */
void forest_remove(struct forest *forest, uint32_t leaf, uint32_t index);
void forest_release(struct forest *forest);

#endif
