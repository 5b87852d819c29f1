#include "replay/forest.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { LEAF = -1, BUILT_ENTRIES = 8, PIVOT_SAMPLE = 9, FEWEST_ADDITIONS = 64 };

struct twin {
    uint64_t rank;
    uint32_t child, sibling;
};

/* The id of a spare item of the array, or of a new one. */
#define TAKE(spares, items, count_, capacity)                                                      \
    ((spares).count ? (spares).ids[--(spares).count]                                               \
                    : ((items) = grow_array(items, &(capacity), (count_) + 1, sizeof *(items)),    \
                       (uint32_t)(count_)++))

static uint32_t take_branch(struct forest *forest)
{
    return TAKE(forest->spare_branches, forest->branches, forest->branch_count,
                forest->branch_capacity);
}

static void give_back(struct spares *spares, uint32_t id)
{
    APPEND(spares->ids, spares->count, spares->capacity, id);
}

static uint32_t meld(struct twin *twins, uint32_t a, uint32_t b)
{
    if (a == FOREST_NONE || b == FOREST_NONE)
        return a == FOREST_NONE ? b : a;
    uint32_t top = twins[a].rank < twins[b].rank ? a : b, other = a ^ b ^ top;
    twins[other].sibling = twins[top].child;
    twins[top].child = other;
    return top;
}

static void add_twin(struct forest *forest, struct entry *entry, uint64_t rank)
{
    uint32_t id =
        TAKE(forest->spare_twins, forest->twins, forest->twin_count, forest->twin_capacity);
    forest->twins[id] =
        (struct twin){.rank = rank > entry->rank ? rank : entry->rank, .child = FOREST_NONE};
    entry->rank = rank < entry->rank ? rank : entry->rank;
    entry->twins = meld(forest->twins, entry->twins, id);
}

static void promote_twin(struct forest *forest, struct entry *entry)
{
    struct twin *twins = forest->twins;
    uint32_t pairs = FOREST_NONE, rest = twins[entry->twins].child;
    entry->rank = twins[entry->twins].rank;
    give_back(&forest->spare_twins, entry->twins);
    while (rest != FOREST_NONE) {
        uint32_t first = rest, second = twins[first].sibling;
        rest = second == FOREST_NONE ? second : twins[second].sibling;
        uint32_t pair = meld(twins, first, second);
        twins[pair].sibling = pairs;
        pairs = pair;
    }
    for (entry->twins = FOREST_NONE; pairs != FOREST_NONE; pairs = rest) {
        rest = twins[pairs].sibling;
        entry->twins = meld(twins, entry->twins, pairs);
    }
}

/* Moves one entry to its place among the others, which are in order of rank. */
static void resort(struct entry *entries, uint32_t count, uint32_t at)
{
    struct entry entry = entries[at];
    for (; at > 0 && entries[at - 1].rank > entry.rank; at--)
        entries[at] = entries[at - 1];
    for (; at + 1 < count && entries[at + 1].rank < entry.rank; at++)
        entries[at] = entries[at + 1];
    entries[at] = entry;
}

static inline void lower_needs(struct needs *least, const struct needs *needs)
{
    struct needs a = *least, b = *needs;
    for (int need = 0; need < NEEDS; need++)
        a.of[need] = b.of[need] < a.of[need] ? b.of[need] : a.of[need];
    *least = a;
}

/* Returns whether anything changed. */
static bool summarise(const struct forest *forest, struct branch *branch)
{
    struct needs least = {{INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX}};
    uint64_t rank = RANK_NONE;
    if (branch->split == LEAF) {
        const struct entry *entries = forest->buckets[branch->bucket].entries;
        for (uint32_t i = 0; i < branch->count; i++)
            lower_needs(&least, &entries[i].needs);
        rank = branch->count ? entries[0].rank : rank;
    } else {
        const struct branch *low = &forest->branches[branch->child[0]];
        const struct branch *high = &forest->branches[branch->child[1]];
        least = low->least;
        lower_needs(&least, &high->least);
        rank = low->rank < high->rank ? low->rank : high->rank;
    }
    bool changed = rank != branch->rank || memcmp(&least, &branch->least, sizeof least) != 0;
    branch->least = least;
    branch->rank = rank;
    return changed;
}

static int32_t sample_median(const struct entry *entries, size_t count, int need)
{
    int32_t sample[PIVOT_SAMPLE];
    for (size_t i = 0; i < PIVOT_SAMPLE; i++) {
        int32_t value = entries[(2 * i + 1) * count / 2 / PIVOT_SAMPLE].needs.of[need];
        size_t at = i;
        for (; at > 0 && sample[at - 1] > value; at--)
            sample[at] = sample[at - 1];
        sample[at] = value;
    }
    return sample[PIVOT_SAMPLE / 2];
}

/* Chooses the split that leaves one side with no job as old as possible. Entries all differ, so
 * there is one. */
static void choose_split(struct branch *branch, const struct entry *entries, size_t count)
{
    struct needs least = entries[0].needs, most = least;
    for (size_t i = 1; i < count; i++) {
        lower_needs(&least, &entries[i].needs);
        for (int need = 0; need < NEEDS; need++)
            most.of[need] = entries[i].needs.of[need] > most.of[need] ? entries[i].needs.of[need]
                                                                      : most.of[need];
    }
    uint64_t best = 0;
    for (int need = 0; need < NEEDS; need++) {
        if (least.of[need] == most.of[need])
            continue;
        int32_t pivot = sample_median(entries, count, need);
        pivot -= pivot == most.of[need];
        uint64_t low = RANK_NONE, high = RANK_NONE;
        for (size_t i = 0; i < count; i++) {
            uint64_t above = -(uint64_t)(entries[i].needs.of[need] > pivot), rank = entries[i].rank;
            low = (rank | above) < low ? rank | above : low;
            high = (rank | ~above) < high ? rank | ~above : high;
        }
        uint64_t younger = low > high ? low : high;
        if (younger >= best) {
            best = younger;
            branch->split = (int8_t)need;
            branch->pivot = pivot;
        }
    }
}

static size_t partition(struct entry *entries, size_t count, int need, int32_t pivot)
{
    size_t low = 0;
    for (size_t i = 0; i < count; i++) {
        struct entry entry = entries[i];
        entries[i] = entries[low];
        entries[low] = entry;
        low += entry.needs.of[need] <= pivot;
    }
    return low;
}

/* The branch's parent and tree must be set. */
static void build(struct forest *forest, uint32_t id, struct entry *entries, size_t count)
{
    struct branch branch = {.parent = forest->branches[id].parent,
                            .tree = forest->branches[id].tree};
    /* The root falls due first, so that even growth does not rebuild each level in turn. */
    branch.additions_left =
        (uint32_t)count * (branch.parent == FOREST_NONE ? 1 : 3) + FEWEST_ADDITIONS;
    if (count <= BUILT_ENTRIES) {
        branch.split = LEAF;
        branch.bucket = TAKE(forest->spare_buckets, forest->buckets, forest->bucket_count,
                             forest->bucket_capacity);
        struct entry *kept = forest->buckets[branch.bucket].entries;
        for (; branch.count < count; branch.count++) {
            kept[branch.count] = entries[branch.count];
            resort(kept, branch.count + 1, branch.count);
        }
    } else {
        choose_split(&branch, entries, count);
        size_t low = partition(entries, count, branch.split, branch.pivot);
        for (int side = 0; side < 2; side++) {
            uint32_t child = branch.child[side] = take_branch(forest);
            forest->branches[child] = (struct branch){.parent = id, .tree = branch.tree};
            build(forest, child, side ? entries + low : entries, side ? count - low : low);
        }
    }
    summarise(forest, &branch);
    forest->branches[id] = branch;
}

/* Moves the entries to the scratch list, and gives back all below the branch. */
static void dismantle(struct forest *forest, uint32_t id)
{
    const struct branch *branch = &forest->branches[id];
    if (branch->split == LEAF) {
        for (uint32_t i = 0; i < branch->count; i++)
            APPEND(forest->scratch, forest->scratch_count, forest->scratch_capacity,
                   forest->buckets[branch->bucket].entries[i]);
        give_back(&forest->spare_buckets, branch->bucket);
        return;
    }
    for (int side = 2; side-- > 0;) {
        dismantle(forest, branch->child[side]);
        give_back(&forest->spare_branches, branch->child[side]);
    }
}

uint32_t forest_plant(struct forest *forest, uint32_t tree)
{
    uint32_t root = take_branch(forest);
    forest->branches[root] = (struct branch){.parent = FOREST_NONE, .tree = tree};
    build(forest, root, NULL, 0);
    return root;
}

void forest_add(struct forest *forest, uint32_t root, const struct needs *needs, uint64_t rank)
{
    uint32_t id = root, due = FOREST_NONE;
    struct branch *branch = &forest->branches[id];
    for (;; branch = &forest->branches[id]) {
        lower_needs(&branch->least, needs);
        branch->rank = rank < branch->rank ? rank : branch->rank;
        if (branch->split == LEAF)
            break;
        if (--branch->additions_left == 0 && due == FOREST_NONE)
            due = id;
        id = branch->child[needs->of[branch->split] > branch->pivot];
    }
    struct entry *entries = forest->buckets[branch->bucket].entries;
    uint32_t at = 0;
    while (at < branch->count && memcmp(&entries[at].needs, needs, sizeof *needs) != 0)
        at++;
    if (at < branch->count)
        add_twin(forest, &entries[at], rank);
    else
        entries[branch->count++] =
            (struct entry){.needs = *needs, .rank = rank, .twins = FOREST_NONE};
    resort(entries, branch->count, at);

    if (due == FOREST_NONE && branch->count == BUCKET_ENTRIES)
        due = id;
    if (due != FOREST_NONE) {
        forest->scratch_count = 0;
        dismantle(forest, due);
        build(forest, due, forest->scratch, forest->scratch_count);
    }
}

void forest_remove(struct forest *forest, uint32_t leaf, uint32_t index)
{
    struct branch *branch = &forest->branches[leaf];
    struct entry *entries = forest->buckets[branch->bucket].entries;
    if (entries[index].twins != FOREST_NONE) {
        promote_twin(forest, &entries[index]);
        resort(entries, branch->count, index);
    } else {
        memmove(&entries[index], &entries[index + 1], (--branch->count - index) * sizeof *entries);
    }
    while (summarise(forest, branch) && branch->parent != FOREST_NONE)
        branch = &forest->branches[branch->parent];
}

void forest_release(struct forest *forest)
{
    free(forest->branches);
    free(forest->buckets);
    free(forest->twins);
    free(forest->spare_branches.ids);
    free(forest->spare_buckets.ids);
    free(forest->spare_twins.ids);
    free(forest->scratch);
    *forest = (struct forest){0};
}
