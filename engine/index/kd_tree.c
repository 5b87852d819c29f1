#include "index/kd_tree.h"

#include "index/change_log.h"

/* A bit's rank has its axis in the low bits, so that no two are equal. */
enum { AXIS_BITS = 4, NO_BIT = -1, MOST_DEPTH = 32 * AXES };

static inline void widen(struct box *restrict box, const struct point *restrict low,
                         const struct point *restrict high)
{
    for (int axis = 0; axis < AXES; axis++) {
        box->low.at[axis] = MIN(box->low.at[axis], low->at[axis]);
        box->high.at[axis] = MAX(box->high.at[axis], high->at[axis]);
    }
}

/* The rank of the highest bit in which they differ. */
static int32_t critical_bit(const struct kd_trees *forest, const struct point *a,
                            const struct point *b)
{
    int32_t highest = NO_BIT;
    for (int axis = 0; axis < AXES; axis++) {
        uint32_t differing = (uint32_t)(a->at[axis] ^ b->at[axis]);
        int32_t bit = 31 - __builtin_clz(differing | 1);
        int32_t rank = differing ? (bit + forest->ranks[axis]) << AXIS_BITS | axis : NO_BIT;
        highest = MAX(highest, rank);
    }
    return highest;
}

static uint32_t side_of(const struct kd_trees *forest, int32_t split, const struct point *point)
{
    int32_t axis = split & ((1 << AXIS_BITS) - 1);
    return (uint32_t)point->at[axis] >> ((split >> AXIS_BITS) - forest->ranks[axis]) & 1;
}

static void add_to_leaf(struct subtree *leaf, const struct stamped_point *added)
{
    if (leaf->count == 0)
        leaf->box = (struct box){added->point, added->point};
    widen(&leaf->box, &added->point, &added->point);
    leaf->points[leaf->count++] = *added;
}

static struct subtree *new_subtree(size_t room)
{
    struct subtree *made = ps_realloc(NULL, 1, sizeof *made + room * sizeof *made->points);
    *made = (struct subtree){.split = NO_BIT};
    return made;
}

/* Puts a fork above `*link`, with an empty leaf on the given side, which is returned. */
static struct subtree *fork_at(struct subtree **link, int32_t split, uint32_t side)
{
    struct subtree *fork = new_subtree(0);
    fork->box = (*link)->box;
    fork->split = split;
    fork->halves[!side] = *link;
    *link = fork;
    return fork->halves[side] = new_subtree(LEAF_POINTS);
}

static void split_leaf(const struct kd_trees *forest, struct subtree **link)
{
    struct subtree *leaf = *link;
    int32_t split = critical_bit(forest, &leaf->box.low, &leaf->box.high);
    struct subtree *other = fork_at(link, split, 1);
    leaf->count = 0;
    for (uint32_t i = 0; i < LEAF_POINTS; i++) {
        struct stamped_point moved = leaf->points[i];
        add_to_leaf(side_of(forest, split, &moved.point) ? other : leaf, &moved);
    }
}

static bool holds(const struct box *box, const struct point *point)
{
    int outside = 0;
    for (int axis = 0; axis < AXES; axis++)
        outside |= (point->at[axis] < box->low.at[axis]) | (point->at[axis] > box->high.at[axis]);
    return !outside;
}

void ps_kd_insert(struct kd_trees *forest, uint32_t tree, const struct stamped_point *added)
{
    const struct point *point = &added->point;
    struct subtree **path[MOST_DEPTH], **link = &forest->roots[tree];
    size_t depth = 0;
    if (!*link)
        *link = new_subtree(LEAF_POINTS);
    for (; (*link)->halves[0]; link = &(*link)->halves[side_of(forest, (*link)->split, point)])
        path[depth++] = link;

    /* A fork's points agree in every bit above its split. If the new one does not, it forks off
     * above. */
    int32_t critical = critical_bit(forest, &(*link)->box.low, point);
    while (depth > 0 && (*path[depth - 1])->split < critical)
        link = path[--depth];
    struct subtree *leaf = *link;
    if (leaf->halves[0]) {
        leaf = fork_at(link, critical, side_of(forest, critical, point));
        path[depth++] = link;
    }
    add_to_leaf(leaf, added);
    forest->point_count++;
    while (depth > 0 && !holds(&(*path[depth - 1])->box, point))
        widen(&(*path[--depth])->box, point, point);
    if (leaf->count == LEAF_POINTS && !ps_kd_drop_stale(forest, link))
        split_leaf(forest, link);
}

static bool is_current(const struct kd_trees *forest, const struct stamped_point *held)
{
    return forest->records[held->point.at[AXIS_ORDINAL]].stamp == held->stamp;
}

bool ps_kd_drop_stale(struct kd_trees *forest, struct subtree **link)
{
    struct subtree *leaf = *link;
    uint32_t count = leaf->count, current = 0;
    for (uint32_t i = 0; i < count; i++)
        current |= (uint32_t)is_current(forest, &leaf->points[i]) << i;
    if (current == (1U << count) - 1)
        return false;
    for (leaf->count = 0; current; current &= current - 1)
        add_to_leaf(leaf, &leaf->points[__builtin_ctz(current)]);
    forest->point_count -= count - leaf->count;
    if (leaf->count == 0) {
        free(leaf);
        *link = NULL;
    }
    return true;
}

bool ps_kd_refit(struct subtree **link)
{
    struct subtree *fork = *link;
    if (!fork->halves[0] || !fork->halves[1]) {
        *link = fork->halves[0] ? fork->halves[0] : fork->halves[1];
        free(fork);
        return true;
    }
    struct box box = fork->halves[0]->box;
    widen(&box, &fork->halves[1]->box.low, &fork->halves[1]->box.high);
    bool shrinks = memcmp(&box, &fork->box, sizeof box) != 0;
    fork->box = box;
    return shrinks;
}

static void free_subtree(struct subtree *subtree)
{
    if (!subtree)
        return;
    free_subtree(subtree->halves[0]);
    free_subtree(subtree->halves[1]);
    free(subtree);
}

void ps_kd_clear(struct kd_trees *forest)
{
    for (uint32_t tree = 0; tree < forest->tree_count; tree++) {
        free_subtree(forest->roots[tree]);
        forest->roots[tree] = NULL;
    }
    forest->point_count = 0;
}
