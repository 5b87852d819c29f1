/* Each family of jobs has one tree. A search visits the branches of all trees in order of their
 * lowest rank. Room only shrinks while it lasts, so a branch that fails once is done with, and so
 * is each node that has failed a branch above. */
#include "replay/queues/common/waiting.h"

#include "base/heap.h"
#include "base/prefetch.h"
#include "replay/queues/common/family.h"

#include <stdlib.h>
#include <string.h>

/* A leaf is scanned at least this far before other branches get their turn. */
enum { SCAN_STRETCH = 32, LEAF_ENTRIES = 1024 };

struct waiting {
    struct run *run;
    struct kd_forest forest;
    struct keys keys;
    struct family *families;
    size_t family_count, family_capacity;
    uint32_t last_family;
    uint32_t *listed; /* the families that may have jobs */
    size_t listed_count, listed_capacity;

    struct openings openings;
    uint32_t open_families;
    uint64_t steps;         /* not yet passed on to the run */
    struct heap frontier;   /* rank, branch and hint node */
    struct heap_item found; /* likewise, with the leaf of the job last given */
    uint32_t found_index;
};

struct waiting *waiting_new(struct run *run)
{
    struct waiting *waiting = allocate(1, sizeof *waiting);
    waiting->run = run;
    waiting->forest.leaf_entries = LEAF_ENTRIES;
    openings_init(&waiting->openings, run);
    return waiting;
}

void waiting_free(struct waiting *waiting)
{
    kd_forest_release(&waiting->forest);
    keys_release(&waiting->keys);
    heap_release(&waiting->frontier);
    free(waiting->openings.items);
    free(waiting->families);
    free(waiting->listed);
    free(waiting);
}

static struct family *family_of(struct waiting *waiting, uint32_t job)
{
    struct family_key key = family_key_of(waiting->run, job);
    uint32_t id = waiting->last_family;
    if (!waiting->family_count || memcmp(&key, &waiting->families[id].key, sizeof key) != 0)
        id = waiting->last_family = keys_add(&waiting->keys, &key, sizeof key);
    if (id == waiting->family_count) {
        APPEND(waiting->families, waiting->family_count, waiting->family_capacity,
               family_new(&waiting->openings, &key));
        waiting->families[id].root = kd_forest_add_tree(&waiting->forest, id);
    }
    if (!waiting->families[id].listed)
        APPEND(waiting->listed, waiting->listed_count, waiting->listed_capacity, id);
    waiting->families[id].listed = true;
    return &waiting->families[id];
}

void waiting_add(struct waiting *waiting, uint32_t job)
{
    const struct ps_request *request = &run_job(waiting->run, job)->request;
    struct kd_entry entry = {.needs = {{[NEED_AMOUNT] = request->amount,
                                        [NEED_CPU] = request->cpu_milli,
                                        [NEED_MEMORY] = request->memory_mib,
                                        [NEED_COMPUTE] = request->compute_ppm}},
                             .rank = run_rank(waiting->run, job)};
    waiting->frontier.count = 0;
    kd_forest_add(&waiting->forest, family_of(waiting, job)->root, &entry);
}

static inline bool has_failed(const struct family *family, const struct needs *needs)
{
    return family->has_failed && memcmp(&family->failed, needs, sizeof *needs) == 0;
}

static inline bool may_hold_a_start(struct waiting *waiting, const struct family *family,
                                    const struct kd_branch *branch, uint32_t *hint_node)
{
    waiting->steps++;
    return branch->rank != RANK_NONE && (branch->mixed || !has_failed(family, &branch->least)) &&
           family_may_start(&waiting->openings, family, &branch->least, hint_node);
}

static void visit_later(struct waiting *waiting, uint64_t rank, uint32_t branch, uint32_t hint_node)
{
    heap_push(&waiting->frontier,
              (struct heap_item){.key = rank, .id = branch, .extra = hint_node});
}

void waiting_begin(struct waiting *waiting, const uint32_t *nodes, uint32_t node_count)
{
    openings_set(&waiting->openings, nodes, node_count);
    waiting->frontier.count = 0;
    for (size_t i = waiting->listed_count; i-- > 0;) {
        struct family *family = &waiting->families[waiting->listed[i]];
        const struct kd_branch *root = &waiting->forest.branches[family->root];
        family->root_witness = 0;
        family->closed = family->has_failed = false;
        if (root->rank == RANK_NONE) {
            family->listed = false;
            waiting->listed[i] = waiting->listed[--waiting->listed_count];
        } else if (may_hold_a_start(waiting, family, root, &family->root_witness)) {
            visit_later(waiting, root->rank, family->root, family->root_witness);
        }
    }
    waiting->open_families = (uint32_t)waiting->frontier.count;
}

/* The first entry from `at` on that needs no more than `most`, or `end`. No need is negative, so
 * two at a time can be compared by one subtraction. */
static inline uint32_t first_within(const struct kd_entry *entries, uint32_t at, uint32_t end,
                                    const struct needs *most)
{
    const uint64_t signs = UINT64_C(0x8000000080000000);
    uint64_t limits[2];
    memcpy(limits, most, sizeof limits);
    const struct kd_entry *entry = entries + at;
    for (const struct kd_entry *last = entries + end; entry < last; entry++) {
        uint64_t needs[2];
        memcpy(needs, &entry->needs, sizeof needs);
        if ((((limits[0] | signs) - needs[0]) & ((limits[1] | signs) - needs[1]) & signs) == signs)
            break;
    }
    return (uint32_t)(entry - entries);
}

/* Finds the leaf's first entry from the item's rank on that may start, if its turn has come. */
static bool search_leaf(struct waiting *waiting, const struct family *family, struct heap_item item,
                        uint64_t before)
{
    struct kd_branch *leaf = &waiting->forest.branches[item.id];
    if (waiting->frontier.count && waiting->frontier.items[0].key < before)
        before = waiting->frontier.items[0].key;
    const struct kd_entry *entries = leaf->entries;
    uint32_t first = item.key == leaf->rank ? leaf->first : leaf->resume, at = first,
             end = leaf->end;
    bool may_start = false;
    while (!may_start && at < end && (at == first || entries[at].rank < before)) {
        uint32_t stop = at + SCAN_STRETCH < end ? at + SCAN_STRETCH : end;
        for (; at < stop; at++) {
            struct needs most = family_ceiling(&waiting->openings, family, item.extra);
            at = first_within(entries, at, stop, &most);
            uint32_t hint_node = item.extra;
            may_start =
                at < stop && !has_failed(family, &entries[at].needs) &&
                family_may_start(&waiting->openings, family, &entries[at].needs, &hint_node);
            if (may_start || at == stop)
                break;
        }
    }
    leaf->resume = (uint16_t)at;
    waiting->steps += at - first;
    if (at == leaf->end)
        return false;
    item.key = entries[at].rank;

    if (!may_start || item.key >= before) {
        heap_push(&waiting->frontier, item);
        return false;
    }
    waiting->found = item;
    waiting->found_index = at;
    return true;
}

/* Follows the item's rank down to its leaf, leaving the other sides for later. */
static bool search_branch(struct waiting *waiting, struct heap_item item, uint64_t before)
{
    const struct kd_branch *branches = waiting->forest.branches, *branch = &branches[item.id];
    const struct family *family = &waiting->families[branch->tree];
    while (!family->closed && may_hold_a_start(waiting, family, branch, &item.extra)) {
        if (branch->split == SPLIT_NONE)
            return search_leaf(waiting, family, item, before);
        bool high_first = branches[branch->child[0]].rank != item.key;
        uint32_t other = branch->child[!high_first], hint_node = item.extra;
        if (branches[other].rank != RANK_NONE &&
            (!family->plain || may_hold_a_start(waiting, family, &branches[other], &hint_node))) {
            visit_later(waiting, branches[other].rank, other, hint_node);
            if (branches[other].split == SPLIT_NONE)
                prefetch(&branches[other].entries[branches[other].first], 1);
        }
        item.id = branch->child[high_first];
        branch = &branches[item.id];
    }
    return false;
}

uint32_t waiting_next(struct waiting *waiting, uint64_t before)
{
    while (waiting->frontier.count && waiting->frontier.items[0].key < before)
        if (search_branch(waiting, heap_pop(&waiting->frontier), before))
            return (uint32_t)waiting->found.key;
    run_count_steps(waiting->run, waiting->steps);
    waiting->steps = 0;
    return JOB_NONE;
}

void waiting_settle(struct waiting *waiting, bool left)
{
    struct heap_item found = waiting->found;
    struct kd_branch *leaf = &waiting->forest.branches[found.id];
    struct family *family = &waiting->families[leaf->tree];
    uint32_t next = waiting->found_index + 1;
    if (left) {
        kd_forest_remove(&waiting->forest, found.id, waiting->found_index);
    } else {
        family->has_failed = true;
        family->failed = leaf->entries[waiting->found_index].needs;
    }
    leaf->resume = (uint16_t)next;
    const struct kd_branch *root = &waiting->forest.branches[family->root];
    family->closed = !may_hold_a_start(waiting, family, root, &family->root_witness);
    if (family->closed && --waiting->open_families == 0)
        waiting->frontier.count = 0;
    if (!family->closed && next < leaf->end)
        visit_later(waiting, leaf->entries[next].rank, found.id, found.extra);
}
