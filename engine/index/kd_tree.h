/* A k-d tree in which every subtree knows its bounding box. It splits at the highest bit in which
 * its points differ, as a crit-bit tree does, so it needs no balancing whatever their order. */
#pragma once

#include "policy/common/bounds.h"

enum { LEAF_POINTS = 24 };

struct stamped_point {
    struct point point;
    uint64_t stamp; /* of the node then; the point is stale once the node has another */
};

struct subtree {
    struct subtree *halves[2]; /* NULL in a leaf */
    int32_t split;             /* the rank of the bit that tells the halves apart */
    uint32_t count;            /* of a leaf's points */
    struct box box;
    struct stamped_point points[];
};

struct log_record;

/* A change to a node costs nothing at the time. Its points go stale, and are dropped once their
 * leaf is searched or is full. */
struct kd_trees {
    struct subtree **roots; /* NULL for an empty tree */
    uint32_t tree_count;
    size_t point_count;               /* with the stale ones */
    int32_t ranks[AXES];              /* added to a bit's position, to compare bits across axes */
    const struct log_record *records; /* by ordinal */
};

/* No two current points may be equal. */
void ps_kd_insert(struct kd_trees *forest, uint32_t tree, const struct stamped_point *added);

/* These shrink the box to what is left, and set `*link` to NULL if nothing is. The first is for a
 * leaf, and the second for a subtree whose halves may have shrunk. Each returns whether it did. */
bool ps_kd_drop_stale(struct kd_trees *forest, struct subtree **link);
bool ps_kd_refit(struct subtree **link);

void ps_kd_clear(struct kd_trees *forest);
