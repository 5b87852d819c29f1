#include "replay/queues/common/kd_forest.h"

enum { PIVOT_SAMPLE = 15, MIN_ADDITIONS = 256 };

static const struct needs no_needs = {{INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX}};

/* Entries in order of rank, and as much room to work in. */
struct kd_batch {
    struct kd_entry *entries, *spare;
    size_t count;
};

static uint32_t take_branch(struct kd_forest *forest, uint32_t parent, uint32_t tree)
{
    if (!forest->spare_count)
        APPEND(forest->branches, forest->branch_count, forest->branch_capacity,
               (struct kd_branch){0});
    uint32_t id = forest->spare_count ? forest->spares[--forest->spare_count]
                                      : (uint32_t)forest->branch_count - 1;
    forest->branches[id] = (struct kd_branch){.parent = parent, .tree = tree};
    return id;
}

static inline struct needs lesser(struct needs a, struct needs b)
{
    for (int need = 0; need < NEEDS; need++)
        a.of[need] = MIN(b.of[need], a.of[need]);
    return a;
}

static inline struct needs greater(struct needs a, struct needs b)
{
    for (int need = 0; need < NEEDS; need++)
        a.of[need] = MAX(b.of[need], a.of[need]);
    return a;
}

static inline bool same_needs(struct needs a, struct needs b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static inline bool goes_high(const struct kd_branch *branch, const struct kd_entry *entry)
{
    if (branch->split == SPLIT_BY_RANK)
        return entry->rank > branch->pivot;
    return (uint64_t)entry->needs.of[branch->split] > branch->pivot;
}

static int32_t sample_median(struct kd_batch batch, int need)
{
    int32_t sample[PIVOT_SAMPLE];
    for (size_t i = 0; i < PIVOT_SAMPLE; i++) {
        int32_t value = batch.entries[(2 * i + 1) * batch.count / 2 / PIVOT_SAMPLE].needs.of[need];
        size_t at = i;
        for (; at > 0 && sample[at - 1] > value; at--)
            sample[at] = sample[at - 1];
        sample[at] = value;
    }
    return sample[PIVOT_SAMPLE / 2];
}

/* Chooses the split that keeps the longest run of the oldest jobs on one side. */
static void choose_split(struct kd_branch *branch, struct kd_batch batch, struct needs most)
{
    branch->split = SPLIT_BY_RANK;
    branch->pivot = batch.entries[batch.count / 2].rank;
    size_t longest = 0;
    for (int need = 0; need < NEEDS; need++) {
        if (branch->least.of[need] == most.of[need])
            continue;
        int32_t pivot = sample_median(batch, need);
        pivot -= pivot == most.of[need];
        bool side = batch.entries[0].needs.of[need] > pivot;
        size_t run = 1;
        while ((batch.entries[run].needs.of[need] > pivot) == side)
            run++;
        if (run > longest) {
            longest = run;
            branch->split = (uint8_t)need;
            branch->pivot = (uint64_t)pivot;
        }
    }
}

/* Keeps the order on both sides, and returns how many are on the low one. */
static size_t partition(const struct kd_branch *branch, struct kd_batch batch)
{
    size_t low = 0, high = 0;
    for (size_t i = 0; i < batch.count; i++) {
        struct kd_entry entry = batch.entries[i];
        bool is_high = goes_high(branch, &entry);
        batch.entries[low] = batch.spare[high] = entry;
        low += !is_high;
        high += is_high;
    }
    memcpy(batch.entries + low, batch.spare, high * sizeof *batch.entries);
    return low;
}

/* The branch's parent and tree must be set. */
static void build(struct kd_forest *forest, uint32_t id, struct kd_batch batch)
{
    struct kd_branch branch = {.least = no_needs,
                               .rank = batch.count ? batch.entries[0].rank : RANK_NONE,
                               .parent = forest->branches[id].parent,
                               .tree = forest->branches[id].tree,
                               .split = SPLIT_NONE};
    struct needs most = {{0}};
    for (size_t i = 0; i < batch.count; i++) {
        branch.least = lesser(branch.least, batch.entries[i].needs);
        most = greater(most, batch.entries[i].needs);
    }
    branch.mixed = !same_needs(branch.least, most);
    /* The root falls due first, so that even growth does not rebuild each level in turn. */
    branch.additions_left =
        (uint32_t)batch.count * (branch.parent == KD_FOREST_NONE ? 2 : 6) + MIN_ADDITIONS;
    if (batch.count <= forest->leaf_entries) {
        branch.end = (uint16_t)batch.count;
        branch.capacity = (uint16_t)(2 * batch.count + 4);
        branch.entries = reallocate(NULL, branch.capacity, sizeof *branch.entries);
        for (size_t i = 0; i < batch.count; i++)
            branch.entries[i] = batch.entries[i];
        branch.latest = batch.count ? batch.entries[batch.count - 1].rank : 0;
    } else {
        choose_split(&branch, batch, most);
        size_t low = partition(&branch, batch);
        branch.child[0] = take_branch(forest, id, branch.tree);
        build(forest, branch.child[0], (struct kd_batch){batch.entries, batch.spare, low});
        branch.child[1] = take_branch(forest, id, branch.tree);
        build(forest, branch.child[1],
              (struct kd_batch){batch.entries + low, batch.spare, batch.count - low});
    }
    forest->branches[id] = branch;
}

static size_t count_entries(const struct kd_forest *forest, uint32_t id)
{
    const struct kd_branch *branch = &forest->branches[id];
    if (branch->split == SPLIT_NONE)
        return (size_t)(branch->end - branch->first);
    return count_entries(forest, branch->child[0]) + count_entries(forest, branch->child[1]);
}

/* Merges the first `low` entries with the others. */
static void merge(struct kd_batch batch, size_t low)
{
    memcpy(batch.spare, batch.entries, low * sizeof *batch.entries);
    const struct kd_entry *a = batch.spare, *b = batch.entries + low;
    struct kd_entry *out = batch.entries;
    while (a < batch.spare + low && b < batch.entries + batch.count) {
        bool takes_b = b->rank < a->rank;
        *out++ = *(takes_b ? b : a);
        a += !takes_b;
        b += takes_b;
    }
    memcpy(out, a, (size_t)(batch.spare + low - a) * sizeof *a);
}

/* Moves the entries out in order of rank, gives back all below the branch, and counts them. */
static size_t dismantle(struct kd_forest *forest, uint32_t id, struct kd_entry *out,
                        struct kd_entry *spare)
{
    struct kd_branch *branch = &forest->branches[id];
    if (branch->split == SPLIT_NONE) {
        size_t count = (size_t)(branch->end - branch->first);
        memcpy(out, branch->entries + branch->first, count * sizeof *out);
        free(branch->entries);
        branch->entries = NULL;
        return count;
    }
    size_t low = dismantle(forest, branch->child[0], out, spare);
    size_t count = low + dismantle(forest, branch->child[1], out + low, spare);
    merge((struct kd_batch){out, spare, count}, low);
    for (int side = 2; side-- > 0;)
        APPEND(forest->spares, forest->spare_count, forest->spare_capacity, branch->child[side]);
    return count;
}

static void rebuild(struct kd_forest *forest, uint32_t id)
{
    size_t count = count_entries(forest, id);
    FREED struct kd_entry *entries = reallocate(NULL, 2 * count, sizeof *entries);
    dismantle(forest, id, entries, entries + count);
    build(forest, id, (struct kd_batch){entries, entries + count, count});
}

uint32_t kd_forest_add_tree(struct kd_forest *forest, uint32_t tree)
{
    uint32_t root = take_branch(forest, KD_FOREST_NONE, tree);
    build(forest, root, (struct kd_batch){0});
    return root;
}

void kd_forest_add(struct kd_forest *forest, uint32_t root, const struct kd_entry *entry)
{
    uint32_t id = root, due = KD_FOREST_NONE;
    struct kd_branch *branch = &forest->branches[id];
    for (;; branch = &forest->branches[id]) {
        if (!branch->mixed || branch->rank == RANK_NONE)
            branch->mixed = branch->rank != RANK_NONE && !same_needs(branch->least, entry->needs);
        branch->least = lesser(branch->least, entry->needs);
        branch->rank = MIN(entry->rank, branch->rank);
        if (branch->split == SPLIT_NONE)
            break;
        if (--branch->additions_left == 0 && due == KD_FOREST_NONE)
            due = id;
        id = branch->child[goes_high(branch, entry)];
    }
    uint32_t at = branch->end++;
    if (entry->rank > branch->latest)
        branch->latest = entry->rank;
    else
        for (; at > branch->first && branch->entries[at - 1].rank > entry->rank; at--)
            branch->entries[at] = branch->entries[at - 1];
    branch->entries[at] = *entry;
    if (due != KD_FOREST_NONE || branch->end == branch->capacity)
        rebuild(forest, due != KD_FOREST_NONE ? due : id);
}

/* Looks no further than the first entry that needs as little as the one that left. */
static int32_t least_left(const struct kd_branch *leaf, int need)
{
    int32_t least = INT32_MAX;
    for (uint32_t i = leaf->first; i < leaf->end && least > leaf->least.of[need]; i++)
        least = MIN(leaf->entries[i].needs.of[need], least);
    return least;
}

void kd_forest_remove(struct kd_forest *forest, uint32_t leaf, uint32_t index)
{
    struct kd_branch *branch = &forest->branches[leaf];
    struct kd_entry *entries = branch->entries;
    struct needs gone = entries[index].needs;
    for (; index > branch->first; index--)
        entries[index] = entries[index - 1];
    branch->first++;
    branch->rank = branch->first < branch->end ? entries[branch->first].rank : RANK_NONE;
    for (int need = 0; need < NEEDS; need++)
        if (gone.of[need] == branch->least.of[need])
            branch->least.of[need] = least_left(branch, need);
    if (branch->first == branch->end)
        branch->first = branch->end = 0;

    while (branch->parent != KD_FOREST_NONE) {
        branch = &forest->branches[branch->parent];
        const struct kd_branch *low = &forest->branches[branch->child[0]];
        const struct kd_branch *high = &forest->branches[branch->child[1]];
        struct needs least = lesser(low->least, high->least);
        uint64_t rank = MIN(low->rank, high->rank);
        if (rank == branch->rank && same_needs(least, branch->least))
            break;
        branch->least = least;
        branch->rank = rank;
    }
}

void kd_forest_release(struct kd_forest *forest)
{
    for (size_t id = 0; id < forest->branch_count; id++)
        if (forest->branches[id].split == SPLIT_NONE)
            free(forest->branches[id].entries);
    FREE_ALL(forest->branches, forest->spares);
    *forest = (struct kd_forest){0};
}
