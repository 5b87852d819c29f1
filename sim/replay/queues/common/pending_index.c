#include "replay/queues/common/pending_index.h"

#include "base/containers/heap.h"
#include "base/containers/id_list.h"
#include "base/containers/keys.h"
#include "replay/queues/common/kd_forest.h"

enum { LEAF_ENTRIES = 256, MAX_FAILURES = 12 };
enum age { OLD, FRESH, AGES };

struct request_class_key {
    struct ps_request member; /* without the needs that the trees hold */
    uint32_t count, rest_gpus, rest_count, lane, leaf, tags, layout;
    uint32_t grower; /* an elastic job's step is a class of its own, and this is 1 + the job */
};

/* What a search has ruled out: all that needs more than `most` of anything, or as much as a
 * failure of everything. */
struct failure_cache {
    struct needs most;
    uint32_t count;
    struct needs failures[MAX_FAILURES];
    struct needs alone; /* of a failure that says nothing of larger jobs; negative if none */
};

struct tree {
    uint32_t root;
    bool listed;
    struct failure_cache failures;
};

/* Its trees have the numbers AGES x its own, and the next. */
struct request_class {
    struct request_class_key key;
    uint32_t sort, hint_node;
    uint8_t last_try_failed; /* a bit for each purpose */
    bool held_back, monotone;
    struct tree trees[AGES];
};

struct tree_list {
    uint32_t *ids;
    size_t count, capacity;
};

struct lane {
    struct tree_list trees[AGES]; /* that may have jobs */
    struct pending_test test;
    struct heap frontier;   /* branches by the lowest rank not yet passed; `extra` if one passed */
    struct heap_item found; /* `extra` is the entry of the leaf */
};

struct pending_index {
    struct run *run;
    struct kd_forest forest;
    struct keys keys, sorts;
    struct request_class *classes;
    size_t class_count, class_capacity;
    struct lane *lanes;
    uint32_t lane_count;
    struct id_list fresh_lanes;
    enum index_needs needs; /* time takes the place of compute in the trees */
    uint32_t last_class;
};

struct pending_index *pending_new(struct run *run, uint32_t lanes, enum index_needs needs)
{
    struct pending_index index = {.run = run,
                                  .forest = {.leaf_entries = LEAF_ENTRIES},
                                  .lanes = allocate(lanes, sizeof(struct lane)),
                                  .lane_count = lanes,
                                  .needs = needs};
    return duplicate(&index, 1, sizeof index);
}

void pending_free(struct pending_index *index)
{
    for (uint32_t i = 0; i < index->lane_count; i++) {
        FREE_ALL(index->lanes[i].trees[OLD].ids, index->lanes[i].trees[FRESH].ids);
        heap_release(&index->lanes[i].frontier);
    }
    kd_forest_release(&index->forest);
    keys_release(&index->keys);
    keys_release(&index->sorts);
    FREE_ALL(index->classes, index->lanes, index->fresh_lanes.items, index);
}

static inline struct tree *tree_at(const struct pending_index *index, uint32_t id)
{
    return &index->classes[id / AGES].trees[id % AGES];
}

static struct needs needs_of(const struct pending_index *index, const struct ps_request *member,
                             int32_t time)
{
    return (struct needs){
        {[NEED_AMOUNT] = member->amount,
         [NEED_CPU] = member->cpu_milli,
         [NEED_MEMORY] = member->memory_mib,
         [NEED_COMPUTE] = index->needs == INDEX_ROOM_AND_TIME ? time : member->compute_ppm}};
}

static void add_entry(struct pending_index *index, struct lane *lane, uint32_t id,
                      struct kd_entry entry)
{
    struct tree *tree = tree_at(index, id);
    struct tree_list *list = &lane->trees[id % AGES];
    if (!tree->listed)
        APPEND(list->ids, list->count, list->capacity, id);
    tree->listed = true;
    lane->frontier.count = 0;
    kd_forest_add(&index->forest, tree->root, &entry);
}

/* A trial says something of larger gangs if the number of members that a node takes does not depend
 * on the policy's picks, and never rises with their needs. */
static bool is_monotone(const struct run *run, const struct request_class_key *key)
{
    const struct ps_request *member = &key->member;
    bool picks_matter =
        run_view(run)->prepared->has_on_demand_mig || (member->gpus > 1 && key->count > 1);
    struct ps_gang gang = {.member = *member, .key = PS_LAYOUT_KEY(key->layout)};
    size_t rows = rows_in(run_fleet(run), &gang);
    for (size_t row = 0; (key->count > 1 || rows > 1) && row < rows; row++)
        if (ps_fleet_rules_bind(run_fleet(run), &row_in(run_fleet(run), &gang, row)->member))
            return false;
    return !run_inputs(run)->workload->extras[member->extra].part_count && !key->rest_count &&
           (member->ask == PS_ASK_WHOLE || !picks_matter);
}

static uint32_t class_of(struct pending_index *index, const struct request_class_key *key)
{
    if (index->class_count && memcmp(key, &index->classes[index->last_class].key, sizeof *key) == 0)
        return index->last_class;
    uint32_t id = index->last_class = keys_add(&index->keys, key, sizeof *key);
    if (id == index->class_count) {
        struct request_class_key anywhere = *key;
        anywhere.lane = anywhere.leaf = 0;
        uint32_t sort = keys_add(&index->sorts, &anywhere, sizeof anywhere);
        APPEND(index->classes, index->class_count, index->class_capacity,
               (struct request_class){
                   .key = *key, .sort = sort, .monotone = is_monotone(index->run, key)});
        for (uint32_t tree = AGES * id; tree < AGES * (id + 1); tree++)
            tree_at(index, tree)->root = kd_forest_add_tree(&index->forest, tree);
    }
    return id;
}

void pending_add(struct pending_index *index, struct pending_job job, bool fresh, bool held_back)
{
    struct request_class_key key = {.lane = job.lane};
    struct kd_entry entry = {.rank = job.rank};
    if (index->needs != INDEX_RANK_ONLY) {
        struct ps_gang gang = run_gang(index->run, job_of_rank(job.rank));
        key = (struct request_class_key){gang.member,
                                         gang.count,
                                         gang.rest_count ? gang.rest.gpus : 0,
                                         gang.rest_count,
                                         job.lane,
                                         job.leaf,
                                         job.tags,
                                         (uint32_t)(gang.key >> 32),
                                         gang.key & KEY_GROWS ? job_of_rank(job.rank) + 1 : 0};
        key.member.cpu_milli = key.member.memory_mib = key.member.limit = 0;
        key.member.amount = gang.member.ask == PS_ASK_PROFILE ? gang.member.amount : 0;
        key.member.compute_ppm = index->needs == INDEX_ROOM_AND_TIME ? gang.member.compute_ppm : 0;
        entry.needs = needs_of(index, &gang.member, job.time);
    }
    uint32_t id = class_of(index, &key);
    index->classes[id].held_back |= held_back;
    fresh &= index->needs != INDEX_RANK_ONLY;
    if (fresh && !pending_has_fresh(index, job.lane))
        id_list_add(&index->fresh_lanes, job.lane);
    add_entry(index, &index->lanes[job.lane], AGES * id + (fresh ? FRESH : OLD), entry);
}

static struct kd_entry take_first(struct kd_forest *forest, uint32_t id)
{
    const struct kd_branch *branch = &forest->branches[id];
    while (branch->split != SPLIT_NONE) {
        id = branch->child[forest->branches[branch->child[0]].rank != branch->rank];
        branch = &forest->branches[id];
    }
    struct kd_entry entry = branch->entries[branch->first];
    kd_forest_remove(forest, id, branch->first);
    return entry;
}

void pending_age(struct pending_index *index)
{
    while (index->fresh_lanes.count) {
        struct lane *lane = &index->lanes[index->fresh_lanes.items[--index->fresh_lanes.count]];
        struct tree_list *fresh = &lane->trees[FRESH];
        while (fresh->count) {
            uint32_t id = fresh->ids[--fresh->count];
            struct tree *tree = tree_at(index, id);
            tree->listed = false;
            while (index->forest.branches[tree->root].rank != RANK_NONE)
                add_entry(index, lane, id - FRESH, take_first(&index->forest, tree->root));
        }
    }
}

bool pending_has_fresh(const struct pending_index *index, uint32_t lane)
{
    return index->lanes[lane].trees[FRESH].count > 0;
}

static uint64_t remove_below(struct kd_forest *forest, uint32_t id, uint32_t job)
{
    const struct kd_branch *branch = &forest->branches[id];
    if (branch->rank == RANK_NONE)
        return RANK_NONE;
    if (branch->split != SPLIT_NONE) {
        uint64_t rank = remove_below(forest, branch->child[1], job);
        return rank != RANK_NONE ? rank : remove_below(forest, branch->child[0], job);
    }
    for (uint32_t at = branch->first; at < branch->end; at++) {
        uint64_t rank = branch->entries[at].rank;
        if (job_of_rank(rank) == job) {
            kd_forest_remove(forest, id, at);
            return rank;
        }
    }
    return RANK_NONE;
}

uint64_t pending_remove(struct pending_index *index, uint32_t lane_id, uint32_t job, bool grows)
{
    struct lane *lane = &index->lanes[lane_id];
    uint64_t rank = RANK_NONE;
    lane->frontier.count = 0;
    for (const struct tree_list *list = lane->trees; list < lane->trees + AGES; list++)
        for (size_t i = 0; i < list->count && rank == RANK_NONE; i++)
            if (index->classes[list->ids[i] / AGES].key.grower == (grows ? job + 1 : 0))
                rank = remove_below(&index->forest, tree_at(index, list->ids[i])->root, job);
    ensure(rank != RANK_NONE);
    return rank;
}

/* ---- Failures ---------------------------------------------------------------------------- */

static inline bool exceeds(const struct needs *needs, const struct needs *most)
{
    return (needs->of[0] > most->of[0]) | (needs->of[1] > most->of[1]) |
           (needs->of[2] > most->of[2]) | (needs->of[3] > most->of[3]);
}

static inline bool is_ruled_out(const struct failure_cache *failures, const struct needs *needs)
{
    if (exceeds(needs, &failures->most))
        return true;
    for (uint32_t i = 0; i < failures->count; i++)
        if (!exceeds(&failures->failures[i], needs))
            return true;
    return false;
}

static inline bool has_failed(const struct failure_cache *failures, const struct needs *needs)
{
    return memcmp(&failures->alone, needs, sizeof *needs) == 0;
}

static void rule_out(struct failure_cache *failures, const struct needs *needs)
{
    int last = 0, above_zero = 0;
    for (int need = 0; need < NEEDS; need++) {
        above_zero += needs->of[need] > 0;
        last = needs->of[need] > 0 ? need : last;
    }
    if (above_zero <= 1) {
        if (needs->of[last] <= failures->most.of[last])
            failures->most.of[last] = needs->of[last] - 1;
        return;
    }
    uint32_t kept = 0;
    for (uint32_t i = failures->count == MAX_FAILURES; i < failures->count; i++)
        if (exceeds(needs, &failures->failures[i]))
            failures->failures[kept++] = failures->failures[i];
    failures->failures[kept] = *needs;
    failures->count = kept + 1;
}

static bool passes(struct pending_index *index, uint32_t id, const struct needs *needs,
                   uint64_t rank)
{
    struct request_class *class = &index->classes[id / AGES];
    struct failure_cache *failures = &class->trees[id % AGES].failures;
    const struct request_class_key *key = &class->key;
    const struct pending_test *test = &index->lanes[key->lane].test;
    if (!test->passes)
        return true;
    if (is_ruled_out(failures, needs))
        return false;
    struct probe probe = {
        .gang = {.member = key->member,
                 .count = key->count,
                 .key = PS_LAYOUT_KEY(key->layout) | (key->grower ? KEY_GROWS : 0) |
                        job_of_rank(rank)},
        .job = {rank, key->lane, key->leaf, key->tags,
                index->needs == INDEX_ROOM_AND_TIME ? needs->of[NEED_COMPUTE] : 0},
        .sort = class->sort,
        .fresh = id % AGES == FRESH,
        .monotone = class->monotone,
        .last_try_failed = class->last_try_failed >> test->purpose & 1,
        .held_back = &class->held_back,
        .hint_node = &class->hint_node};

    probe.gang.member.amount = needs->of[NEED_AMOUNT];
    if (index->needs != INDEX_ROOM_AND_TIME)
        probe.gang.member.compute_ppm = needs->of[NEED_COMPUTE];
    if (key->rest_count) {
        probe.gang.rest = probe.gang.member;
        probe.gang.rest.gpus = (uint16_t)key->rest_gpus;
        probe.gang.rest_count = key->rest_count;
    }
    probe.gang.member.cpu_milli = needs->of[NEED_CPU];
    probe.gang.member.memory_mib = needs->of[NEED_MEMORY];
    run_count_steps(index->run, 1);
    if (test->passes(test->context, &probe))
        return true;
    struct needs failure = needs_of(index, &probe.gang.member, probe.job.time);
    rule_out(failures, &failure);
    return false;
}

/* ---- Searching --------------------------------------------------------------------------- */

static bool any_passes(struct pending_index *index, uint32_t id)
{
    const struct kd_branch *root = &index->forest.branches[tree_at(index, id)->root];
    return root->rank != RANK_NONE && passes(index, id, &root->least, root->rank);
}

static void visit_later(struct lane *lane, uint64_t rank, uint32_t branch, bool passed)
{
    heap_push(&lane->frontier, (struct heap_item){.key = rank, .id = branch, .extra = passed});
}

static void begin_trees(struct pending_index *index, struct lane *lane, struct tree_list *list)
{
    for (size_t i = list->count; i-- > 0;) {
        struct tree *tree = tree_at(index, list->ids[i]);
        uint64_t rank = index->forest.branches[tree->root].rank;
        tree->failures.most = (struct needs){{INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX}};
        tree->failures.count = 0;
        tree->failures.alone.of[0] = -1;
        if (rank == RANK_NONE) {
            tree->listed = false;
            list->ids[i] = list->ids[--list->count];
        } else if (any_passes(index, list->ids[i])) {
            visit_later(lane, rank, tree->root, true);
        }
    }
}

void pending_begin(struct pending_index *index, uint32_t lane_id, struct pending_test test)
{
    struct lane *lane = &index->lanes[lane_id];
    lane->test = test;
    lane->frontier.count = 0;
    begin_trees(index, lane, &lane->trees[FRESH]);
    if (!test.fresh_only)
        begin_trees(index, lane, &lane->trees[OLD]);
}

/* Finds the leaf's first entry from the item's rank on that passes, if its turn has come. */
static bool search_leaf(struct pending_index *index, struct lane *lane, struct heap_item item,
                        uint64_t before)
{
    if (lane->frontier.count && lane->frontier.items[0].key < before)
        before = lane->frontier.items[0].key;
    const struct kd_branch *leaf = &index->forest.branches[item.id];
    const struct failure_cache *failures = &tree_at(index, leaf->tree)->failures;
    for (uint32_t at = leaf->first; at < leaf->end; at++) {
        const struct kd_entry *entry = &leaf->entries[at];
        if (is_ruled_out(failures, &entry->needs) || entry->rank < item.key ||
            has_failed(failures, &entry->needs))
            continue;
        if (entry->rank > before) {
            visit_later(lane, entry->rank, item.id, true);
            return false;
        }
        if (passes(index, leaf->tree, &entry->needs, entry->rank)) {
            lane->found = (struct heap_item){.key = entry->rank, .id = item.id, .extra = at};
            return true;
        }
        if (is_ruled_out(failures, &leaf->least))
            break;
    }
    return false;
}

/* Follows the item's rank down to its leaf, leaving the other sides for later. */
static bool search_branch(struct pending_index *index, struct lane *lane, struct heap_item item,
                          uint64_t before)
{
    const struct kd_branch *branches = index->forest.branches, *branch = &branches[item.id];
    const struct failure_cache *failures = &tree_at(index, branch->tree)->failures;
    bool passed = item.extra ? !is_ruled_out(failures, &branch->least)
                             : passes(index, branch->tree, &branch->least, item.key);
    while (passed && branch->split != SPLIT_NONE) {
        bool high_first = branches[branch->child[0]].rank != item.key;
        const struct needs *above = &branch->least;
        uint32_t other = branch->child[!high_first];
        if (branches[other].rank != RANK_NONE && !is_ruled_out(failures, &branches[other].least))
            visit_later(lane, branches[other].rank, other, false);
        item.id = branch->child[high_first];
        branch = &branches[item.id];
        passed = memcmp(above, &branch->least, sizeof *above) == 0 ||
                 passes(index, branch->tree, &branch->least, item.key);
    }
    return passed && (branch->mixed || !has_failed(failures, &branch->least)) &&
           search_leaf(index, lane, item, before);
}

uint32_t pending_next(struct pending_index *index, uint32_t lane_id, uint64_t before)
{
    struct lane *lane = &index->lanes[lane_id];
    while (lane->frontier.count && lane->frontier.items[0].key < before && !run_halted(index->run))
        if (search_branch(index, lane, heap_pop(&lane->frontier), before))
            return job_of_rank(lane->found.key);
    return JOB_NONE;
}

uint64_t pending_found_rank(const struct pending_index *index, uint32_t lane)
{
    return index->lanes[lane].found.key;
}

void pending_hold_back(struct pending_index *index, uint32_t lane)
{
    const struct kd_branch *leaf = &index->forest.branches[index->lanes[lane].found.id];
    index->classes[leaf->tree / AGES].held_back = true;
}

void pending_settle(struct pending_index *index, uint32_t lane_id, bool left)
{
    struct lane *lane = &index->lanes[lane_id];
    struct heap_item found = lane->found;
    const struct kd_branch *leaf = &index->forest.branches[found.id];
    struct request_class *class = &index->classes[leaf->tree / AGES];
    struct failure_cache *failures = &tree_at(index, leaf->tree)->failures;
    uint32_t next = found.extra + 1, end = leaf->end;
    unsigned bit = 1U << lane->test.purpose;

    class->last_try_failed =
        (uint8_t)(left ? class->last_try_failed & ~bit : class->last_try_failed | bit);
    if (left)
        kd_forest_remove(&index->forest, found.id, found.extra);
    else if (class->monotone || !lane->test.exact)
        rule_out(failures, &leaf->entries[found.extra].needs);
    else
        failures->alone = leaf->entries[found.extra].needs;
    if (any_passes(index, leaf->tree) && next < end)
        visit_later(lane, leaf->entries[next].rank, found.id, false);
}
