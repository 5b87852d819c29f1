#include "replay/queues/common/pending_index.h"

#include "base/heap.h"
#include "base/keys.h"
#include "replay/queues/common/kd_forest.h"

#include <stdlib.h>
#include <string.h>

enum { LEAF_ENTRIES = 256, MOST_FAILURES = 12 };
enum age { OLD, FRESH, AGES };

struct kind_key {
    struct ps_request member; /* without the needs that the trees hold */
    uint32_t count, rest_gpus, rest_count, lane, tag;
};

/* What a search has ruled out: all that needs more than `most` of anything, or as much as a
 * failure of everything. */
struct verdicts {
    struct needs most;
    uint32_t count;
    struct needs failures[MOST_FAILURES];
};

struct tree {
    uint32_t root;
    bool listed;
    struct verdicts verdicts;
};

/* Its trees have the numbers AGES x its own, and the next. */
struct kind {
    struct kind_key key;
    uint32_t witness;
    uint8_t doubted; /* a bit for each purpose */
    bool held;
    struct tree trees[AGES];
};

struct tree_list {
    uint32_t *ids;
    size_t count, capacity;
};

struct lane {
    struct tree_list trees[AGES]; /* that may have jobs */
    struct sieve_test test;
    struct heap frontier;   /* branches by the lowest rank not yet passed; `extra` if one passed */
    struct heap_item found; /* `extra` is the entry of the leaf */
};

struct sieve {
    struct run *run;
    struct grove grove;
    struct keys keys;
    struct kind *kinds;
    size_t kind_count, kind_capacity;
    struct lane *lanes;
    uint32_t lane_count;
    bool timed; /* time takes the place of compute among the needs */
};

struct sieve *sieve_new(struct run *run, uint32_t lanes, bool timed)
{
    struct sieve sieve = {.run = run,
                          .grove = {.leaf_entries = LEAF_ENTRIES},
                          .lanes = allocate(lanes, sizeof(struct lane)),
                          .lane_count = lanes,
                          .timed = timed};
    return duplicate(&sieve, 1, sizeof sieve);
}

void sieve_free(struct sieve *sieve)
{
    for (uint32_t i = 0; i < sieve->lane_count; i++) {
        free(sieve->lanes[i].trees[OLD].ids);
        free(sieve->lanes[i].trees[FRESH].ids);
        heap_release(&sieve->lanes[i].frontier);
    }
    grove_release(&sieve->grove);
    keys_release(&sieve->keys);
    free(sieve->kinds);
    free(sieve->lanes);
    free(sieve);
}

static inline struct tree *tree_at(const struct sieve *sieve, uint32_t id)
{
    return &sieve->kinds[id / AGES].trees[id % AGES];
}

static struct needs needs_of(const struct sieve *sieve, const struct ps_request *member,
                             int32_t time)
{
    return (struct needs){{[NEED_AMOUNT] = member->amount,
                           [NEED_CPU] = member->cpu_milli,
                           [NEED_MEMORY] = member->memory_mib,
                           [NEED_COMPUTE] = sieve->timed ? time : member->compute_ppm}};
}

static void add_entry(struct sieve *sieve, struct lane *lane, uint32_t id, struct entry entry)
{
    struct tree *tree = tree_at(sieve, id);
    struct tree_list *list = &lane->trees[id % AGES];
    if (!tree->listed)
        APPEND(list->ids, list->count, list->capacity, id);
    tree->listed = true;
    lane->frontier.count = 0;
    grove_add(&sieve->grove, tree->root, &entry);
}

void sieve_add(struct sieve *sieve, struct sieve_job job)
{
    struct ps_gang gang = run_gang(sieve->run, (uint32_t)job.rank);
    struct kind_key key = {gang.member,     gang.count, gang.rest_count ? gang.rest.gpus : 0,
                           gang.rest_count, job.lane,   job.tag};

    key.member.cpu_milli = key.member.memory_mib = key.member.limit = 0;
    key.member.amount = gang.member.ask == PS_ASK_PROFILE ? gang.member.amount : 0;
    key.member.compute_ppm = sieve->timed ? gang.member.compute_ppm : 0;
    uint32_t id = keys_add(&sieve->keys, &key, sizeof key);
    if (id == sieve->kind_count) {
        APPEND(sieve->kinds, sieve->kind_count, sieve->kind_capacity, (struct kind){.key = key});
        for (uint32_t tree = AGES * id; tree < AGES * (id + 1); tree++)
            tree_at(sieve, tree)->root = grove_plant(&sieve->grove, tree);
    }
    add_entry(sieve, &sieve->lanes[job.lane], AGES * id + FRESH,
              (struct entry){needs_of(sieve, &gang.member, job.time), job.rank});
}

static struct entry take_first(struct grove *grove, uint32_t id)
{
    const struct branch *branch = &grove->branches[id];
    while (branch->split != SPLIT_NONE) {
        id = branch->child[grove->branches[branch->child[0]].rank != branch->rank];
        branch = &grove->branches[id];
    }
    struct entry entry = branch->entries[branch->first];
    grove_remove(grove, id, branch->first);
    return entry;
}

void sieve_age(struct sieve *sieve)
{
    for (struct lane *lane = sieve->lanes; lane < sieve->lanes + sieve->lane_count; lane++) {
        struct tree_list *fresh = &lane->trees[FRESH];
        while (fresh->count) {
            uint32_t id = fresh->ids[--fresh->count];
            struct tree *tree = tree_at(sieve, id);
            tree->listed = false;
            while (sieve->grove.branches[tree->root].rank != RANK_NONE)
                add_entry(sieve, lane, id - FRESH, take_first(&sieve->grove, tree->root));
        }
    }
}

/* ---- Verdicts ---------------------------------------------------------------------------- */

static inline bool exceeds(const struct needs *needs, const struct needs *most)
{
    return (needs->of[0] > most->of[0]) | (needs->of[1] > most->of[1]) |
           (needs->of[2] > most->of[2]) | (needs->of[3] > most->of[3]);
}

static inline bool is_ruled_out(const struct verdicts *verdicts, const struct needs *needs)
{
    if (exceeds(needs, &verdicts->most))
        return true;
    for (uint32_t i = 0; i < verdicts->count; i++)
        if (!exceeds(&verdicts->failures[i], needs))
            return true;
    return false;
}

static void rule_out(struct verdicts *verdicts, const struct needs *needs)
{
    int blamed = 0, to_blame = 0;
    for (int need = 0; need < NEEDS; need++) {
        to_blame += needs->of[need] > 0;
        blamed = needs->of[need] > 0 ? need : blamed;
    }
    if (to_blame <= 1) {
        if (needs->of[blamed] <= verdicts->most.of[blamed])
            verdicts->most.of[blamed] = needs->of[blamed] - 1;
        return;
    }
    uint32_t kept = 0;
    for (uint32_t i = verdicts->count == MOST_FAILURES; i < verdicts->count; i++)
        if (exceeds(needs, &verdicts->failures[i]))
            verdicts->failures[kept++] = verdicts->failures[i];
    verdicts->failures[kept] = *needs;
    verdicts->count = kept + 1;
}

static bool passes(struct sieve *sieve, uint32_t id, const struct needs *needs, uint64_t rank)
{
    struct kind *kind = &sieve->kinds[id / AGES];
    struct verdicts *verdicts = &kind->trees[id % AGES].verdicts;
    const struct kind_key *key = &kind->key;
    const struct sieve_test *test = &sieve->lanes[key->lane].test;
    if (!test->passes)
        return true;
    if (is_ruled_out(verdicts, needs))
        return false;
    struct probe probe = {
        .gang = {.member = key->member, .count = key->count, .key = (uint32_t)rank},
        .job = {rank, key->lane, key->tag, sieve->timed ? needs->of[NEED_COMPUTE] : 0},
        .fresh = id % AGES == FRESH,
        .doubted = kind->doubted >> test->purpose & 1,
        .held = &kind->held,
        .witness = &kind->witness};

    probe.gang.member.amount = needs->of[NEED_AMOUNT];
    if (!sieve->timed)
        probe.gang.member.compute_ppm = needs->of[NEED_COMPUTE];
    if (key->rest_count) {
        probe.gang.rest = probe.gang.member;
        probe.gang.rest.gpus = (uint16_t)key->rest_gpus;
        probe.gang.rest_count = key->rest_count;
    }
    probe.gang.member.cpu_milli = needs->of[NEED_CPU];
    probe.gang.member.memory_mib = needs->of[NEED_MEMORY];
    run_count_steps(sieve->run, 1);
    if (test->passes(test->context, &probe))
        return true;
    struct needs failure = needs_of(sieve, &probe.gang.member, probe.job.time);
    rule_out(verdicts, &failure);
    return false;
}

/* ---- Searching --------------------------------------------------------------------------- */

static bool any_passes(struct sieve *sieve, uint32_t id)
{
    const struct branch *root = &sieve->grove.branches[tree_at(sieve, id)->root];
    return root->rank != RANK_NONE && passes(sieve, id, &root->least, root->rank);
}

static void visit_later(struct lane *lane, uint64_t rank, uint32_t branch, bool passed)
{
    heap_push(&lane->frontier, (struct heap_item){.key = rank, .id = branch, .extra = passed});
}

static void begin_trees(struct sieve *sieve, struct lane *lane, struct tree_list *list)
{
    for (size_t i = list->count; i-- > 0;) {
        struct tree *tree = tree_at(sieve, list->ids[i]);
        uint64_t rank = sieve->grove.branches[tree->root].rank;
        tree->verdicts.most = (struct needs){{INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX}};
        tree->verdicts.count = 0;
        if (rank == RANK_NONE) {
            tree->listed = false;
            list->ids[i] = list->ids[--list->count];
        } else if (any_passes(sieve, list->ids[i])) {
            visit_later(lane, rank, tree->root, true);
        }
    }
}

void sieve_begin(struct sieve *sieve, uint32_t lane_id, struct sieve_test test)
{
    struct lane *lane = &sieve->lanes[lane_id];
    lane->test = test;
    lane->frontier.count = 0;
    begin_trees(sieve, lane, &lane->trees[FRESH]);
    if (!test.fresh_only)
        begin_trees(sieve, lane, &lane->trees[OLD]);
}

/* Finds the leaf's first entry from the item's rank on that passes, if its turn has come. */
static bool search_leaf(struct sieve *sieve, struct lane *lane, struct heap_item item)
{
    const struct branch *leaf = &sieve->grove.branches[item.id];
    const struct verdicts *verdicts = &tree_at(sieve, leaf->tree)->verdicts;
    for (uint32_t at = leaf->first; at < leaf->end; at++) {
        const struct entry *entry = &leaf->entries[at];
        if (entry->rank < item.key || is_ruled_out(verdicts, &entry->needs))
            continue;
        if (lane->frontier.count && lane->frontier.items[0].key < entry->rank) {
            visit_later(lane, entry->rank, item.id, true);
            return false;
        }
        if (passes(sieve, leaf->tree, &entry->needs, entry->rank)) {
            lane->found = (struct heap_item){.key = entry->rank, .id = item.id, .extra = at};
            return true;
        }
        if (is_ruled_out(verdicts, &leaf->least))
            break;
    }
    return false;
}

/* Follows the item's rank down to its leaf, leaving the other sides for later. */
static bool search_branch(struct sieve *sieve, struct lane *lane, struct heap_item item)
{
    const struct branch *branches = sieve->grove.branches, *branch = &branches[item.id];
    const struct verdicts *verdicts = &tree_at(sieve, branch->tree)->verdicts;
    bool passed = item.extra ? !is_ruled_out(verdicts, &branch->least)
                             : passes(sieve, branch->tree, &branch->least, item.key);
    while (passed && branch->split != SPLIT_NONE) {
        bool high_first = branches[branch->child[0]].rank != item.key;
        const struct needs *above = &branch->least;
        uint32_t other = branch->child[!high_first];
        if (branches[other].rank != RANK_NONE && !is_ruled_out(verdicts, &branches[other].least))
            visit_later(lane, branches[other].rank, other, false);
        item.id = branch->child[high_first];
        branch = &branches[item.id];
        passed = memcmp(above, &branch->least, sizeof *above) == 0 ||
                 passes(sieve, branch->tree, &branch->least, item.key);
    }
    return passed && search_leaf(sieve, lane, item);
}

uint32_t sieve_next(struct sieve *sieve, uint32_t lane_id)
{
    struct lane *lane = &sieve->lanes[lane_id];
    while (lane->frontier.count && !run_halted(sieve->run))
        if (search_branch(sieve, lane, heap_pop(&lane->frontier)))
            return (uint32_t)lane->found.key;
    return JOB_NONE;
}

void sieve_settle(struct sieve *sieve, uint32_t lane_id, bool left)
{
    struct lane *lane = &sieve->lanes[lane_id];
    struct heap_item found = lane->found;
    const struct branch *leaf = &sieve->grove.branches[found.id];
    struct kind *kind = &sieve->kinds[leaf->tree / AGES];
    struct verdicts *verdicts = &tree_at(sieve, leaf->tree)->verdicts;
    uint32_t next = found.extra + 1, end = leaf->end;
    unsigned bit = 1U << lane->test.purpose;

    kind->doubted = (uint8_t)(left ? kind->doubted & ~bit : kind->doubted | bit);
    if (left)
        grove_remove(&sieve->grove, found.id, found.extra);
    else
        rule_out(verdicts, &leaf->entries[found.extra].needs);
    if (any_passes(sieve, leaf->tree) && next < end)
        visit_later(lane, leaf->entries[next].rank, found.id, false);
}
