#include "replay/sieve.h"

#include "replay/forest.h"
#include "replay/heap.h"

#include <stdlib.h>
#include <string.h>

struct kind_key {
    struct ps_request member; /* without the needs that the tree holds */
    uint32_t count, rest_gpus, rest_count, lane, tag;
};

struct kind {
    struct kind_key key;
    uint32_t root, witness;
    uint64_t added_in;  /* an age */
    uint64_t closed_in; /* a search of its lane */
    uint8_t doubted;    /* a bit for each purpose */
    bool listed, held;
};

struct lane {
    uint32_t *kinds; /* that may have jobs */
    size_t kind_count, kind_capacity;
    struct sieve_test test;
    uint64_t search;
    struct heap frontier;   /* branches, by the lowest rank not yet passed */
    struct heap_item found; /* `extra` is the entry of the leaf */
};

struct sieve {
    struct run *run;
    struct forest forest;
    struct keys keys;
    struct kind *kinds;
    size_t kind_count, kind_capacity;
    struct lane *lanes;
    uint32_t lane_count;
    uint64_t age;
    bool timed; /* time takes the place of compute among the needs */
};

struct sieve *sieve_new(struct run *run, uint32_t lanes, bool timed)
{
    struct sieve sieve = {.run = run,
                          .lanes = allocate(lanes, sizeof(struct lane)),
                          .lane_count = lanes,
                          .timed = timed};
    return duplicate(&sieve, 1, sizeof sieve);
}

void sieve_free(struct sieve *sieve)
{
    for (uint32_t i = 0; i < sieve->lane_count; i++) {
        free(sieve->lanes[i].kinds);
        heap_release(&sieve->lanes[i].frontier);
    }
    forest_release(&sieve->forest);
    keys_release(&sieve->keys);
    free(sieve->kinds);
    free(sieve->lanes);
    free(sieve);
}

void sieve_add(struct sieve *sieve, struct sieve_job job)
{
    struct ps_gang gang = run_gang(sieve->run, (uint32_t)job.rank);
    struct lane *lane = &sieve->lanes[job.lane];
    struct kind_key key = {gang.member,     gang.count, gang.rest_count ? gang.rest.gpus : 0,
                           gang.rest_count, job.lane,   job.tag};
    struct needs needs = {{[NEED_AMOUNT] = gang.member.amount,
                           [NEED_CPU] = gang.member.cpu_milli,
                           [NEED_MEMORY] = gang.member.memory_mib,
                           [NEED_COMPUTE] = sieve->timed ? job.time : gang.member.compute_ppm}};

    key.member.cpu_milli = key.member.memory_mib = key.member.limit = 0;
    key.member.amount = gang.member.ask == PS_ASK_PROFILE ? gang.member.amount : 0;
    key.member.compute_ppm = sieve->timed ? gang.member.compute_ppm : 0;
    uint32_t id = keys_add(&sieve->keys, &key, sizeof key);
    if (id == sieve->kind_count)
        APPEND(sieve->kinds, sieve->kind_count, sieve->kind_capacity,
               (struct kind){.key = key, .root = forest_plant(&sieve->forest, id)});
    struct kind *kind = &sieve->kinds[id];
    if (!kind->listed)
        APPEND(lane->kinds, lane->kind_count, lane->kind_capacity, id);
    kind->listed = true;
    kind->added_in = sieve->age;
    lane->frontier.count = 0;
    forest_add(&sieve->forest, kind->root, &needs, job.rank);
}

void sieve_age(struct sieve *sieve)
{
    sieve->age++;
}

static bool passes(struct sieve *sieve, struct kind *kind, const struct needs *needs, uint64_t rank)
{
    const struct kind_key *key = &kind->key;
    const struct sieve_test *test = &sieve->lanes[key->lane].test;
    if (!test->passes)
        return true;
    struct probe probe = {
        .gang = {.member = key->member, .count = key->count, .key = (uint32_t)rank},
        .job = {rank, key->lane, key->tag, sieve->timed ? needs->of[NEED_COMPUTE] : 0},
        .fresh = kind->added_in == sieve->age,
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
    return test->passes(test->context, &probe);
}

static bool any_passes(struct sieve *sieve, struct kind *kind)
{
    const struct branch *root = &sieve->forest.branches[kind->root];
    return root->rank != RANK_NONE && passes(sieve, kind, &root->least, root->rank);
}

/* `extra` says that the branch has just passed. */
static void visit_later(struct lane *lane, uint64_t rank, uint32_t branch, bool passed)
{
    if (rank != RANK_NONE)
        heap_push(&lane->frontier, (struct heap_item){.key = rank, .id = branch, .extra = passed});
}

void sieve_begin(struct sieve *sieve, uint32_t lane_id, struct sieve_test test)
{
    struct lane *lane = &sieve->lanes[lane_id];
    lane->test = test;
    lane->search++;
    lane->frontier.count = 0;
    for (size_t i = lane->kind_count; i-- > 0;) {
        struct kind *kind = &sieve->kinds[lane->kinds[i]];
        if (test.fresh_only && kind->added_in != sieve->age)
            continue;
        uint64_t rank = sieve->forest.branches[kind->root].rank;
        if (rank == RANK_NONE) {
            kind->listed = false;
            lane->kinds[i] = lane->kinds[--lane->kind_count];
        } else if (any_passes(sieve, kind)) {
            visit_later(lane, rank, kind->root, true);
        }
    }
}

/* Finds the leaf's first entry from the item's rank on that passes, if its turn has come. */
static bool search_leaf(struct sieve *sieve, struct lane *lane, struct heap_item item)
{
    const struct branch *leaf = &sieve->forest.branches[item.id];
    const struct entry *entries = sieve->forest.buckets[leaf->bucket].entries;
    for (uint32_t i = 0; i < leaf->count; i++) {
        uint64_t rank = entries[i].rank;
        if (rank < item.key)
            continue;
        if (lane->frontier.count && lane->frontier.items[0].key < rank) {
            visit_later(lane, rank, item.id, true);
            return false;
        }
        if (leaf->count == 1 || passes(sieve, &sieve->kinds[leaf->tree], &entries[i].needs, rank)) {
            lane->found = (struct heap_item){.key = rank, .id = item.id, .extra = i};
            return true;
        }
    }
    return false;
}

uint32_t sieve_next(struct sieve *sieve, uint32_t lane_id)
{
    struct lane *lane = &sieve->lanes[lane_id];
    const struct branch *branches = sieve->forest.branches;
    while (lane->frontier.count && !run_halted(sieve->run)) {
        struct heap_item item = heap_pop(&lane->frontier);
        const struct branch *branch = &branches[item.id];
        struct kind *kind = &sieve->kinds[branch->tree];
        if (kind->closed_in == lane->search)
            continue;
        bool passed = item.extra || passes(sieve, kind, &branch->least, item.key);
        while (passed && branch->split >= 0) {
            bool high_first = branches[branch->child[0]].rank != item.key;
            const struct needs *above = &branch->least;
            uint32_t other = branch->child[!high_first];
            visit_later(lane, branches[other].rank, other, false);
            item.id = branch->child[high_first];
            branch = &branches[item.id];
            passed = memcmp(above, &branch->least, sizeof *above) == 0 ||
                     passes(sieve, kind, &branch->least, item.key);
        }
        if (passed && search_leaf(sieve, lane, item))
            return (uint32_t)lane->found.key;
    }
    return JOB_NONE;
}

void sieve_settle(struct sieve *sieve, uint32_t lane_id, bool left)
{
    struct lane *lane = &sieve->lanes[lane_id];
    struct heap_item found = lane->found;
    struct kind *kind = &sieve->kinds[sieve->forest.branches[found.id].tree];
    unsigned bit = 1U << lane->test.purpose;

    kind->doubted = (uint8_t)(left ? kind->doubted & ~bit : kind->doubted | bit);
    if (left)
        forest_remove(&sieve->forest, found.id, found.extra);
    if (!any_passes(sieve, kind)) {
        kind->closed_in = lane->search;
        return;
    }
    const struct branch *leaf = &sieve->forest.branches[found.id];
    uint32_t next = found.extra + !left;
    if (next < leaf->count)
        visit_later(lane, sieve->forest.buckets[leaf->bucket].entries[next].rank, found.id, false);
}

bool probe_fits_freed(struct run *run, const struct probe *probe)
{
    const struct ps_gang *gang = &probe->gang;
    uint32_t count = 0;
    const uint32_t *freed = run_freed_nodes(run, &count);

    for (uint32_t i = 0; i < count; i++) {
        if (ps_node_may_fit(run_cluster(run), freed[i],
                            gang->rest_count ? &gang->rest : &gang->member)) {
            *probe->witness = freed[i];
            return true;
        }
    }
    return false;
}

bool probe_fits(struct run *run, const struct probe *probe)
{
    struct ps_cluster *cluster = run_cluster(run);
    const struct ps_gang *gang = &probe->gang;
    const struct ps_totals *totals = ps_cluster_totals(cluster);
    bool alone = gang->count == 1 && !gang->rest_count;
    int64_t gpus = (int64_t)gang->count * gang->member.gpus + gang->rest_count * gang->rest.gpus;

    if (gang->member.ask == PS_ASK_WHOLE && !(gang->member.flags & PS_MODE_SHARED) &&
        gpus * PS_GPU > totals->capacity - totals->allocated - totals->offline)
        return false;
    if (alone && ps_node_may_fit(cluster, *probe->witness, &gang->member))
        return true;
    struct ps_booking *booking = run_trial(run, cluster, gang);
    if (!booking)
        return false;
    size_t count = 0;
    *probe->witness = ps_booking_holds(booking, &count)[0].node;
    ps_release(cluster, booking);
    return true;
}
