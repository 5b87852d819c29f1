/* Jobs that differ only in how much they need form a family, with one tree. A search visits the
 * branches of all trees in order of their lowest rank. Room only shrinks while it lasts, so a
 * branch that fails once is done with, and so is each node that has failed a branch above. */
#include "replay/waiting.h"

#include "replay/forest.h"
#include "replay/heap.h"

#include <stdlib.h>

struct family_key {
    struct ps_request request; /* with no needs */
    uint32_t member_gpus, count, rest_gpus, rest_count;
    uint32_t queue; /* QUEUE_ROOT unless a limit applies */
};

struct family {
    struct family_key key;
    uint32_t root;
    uint32_t root_witness;
    bool listed;
    bool trials_are_sound; /* if the least gang of a branch cannot be placed, none of it can */
    uint64_t closed_in, trials_in; /* numbers of searches */
};

struct waiting {
    struct run *run;
    struct ps_cluster *cluster;
    struct forest forest;
    struct keys keys;
    struct family *families;
    size_t family_count, family_capacity;
    uint32_t *listed; /* the families that may have jobs */
    size_t listed_count, listed_capacity;
    bool on_demand_mig;

    uint64_t search;
    uint64_t steps; /* not yet passed on to the run */
    const uint32_t *nodes;
    uint32_t node_count, open_families;
    struct heap frontier;   /* rank, branch, and its witness: the first node that may still do */
    struct heap_item found; /* likewise, with the leaf of the job last given */
    uint32_t found_index;
};

struct waiting *waiting_new(struct run *run)
{
    struct waiting *waiting = allocate(1, sizeof *waiting);
    waiting->run = run;
    waiting->cluster = run_cluster(run);
    for (uint32_t id = 0; id < ps_fleet_size(run_fleet(run))->kinds; id++)
        waiting->on_demand_mig |= ps_fleet_kind(run_fleet(run), id)->strategy == PS_MIG;
    return waiting;
}

void waiting_free(struct waiting *waiting)
{
    forest_release(&waiting->forest);
    keys_release(&waiting->keys);
    heap_release(&waiting->frontier);
    free(waiting->families);
    free(waiting->listed);
    free(waiting);
}

/* True where the number of members that a node takes does not depend on the policy's picks, and
 * never rises with their needs. */
static bool trials_are_sound(const struct waiting *waiting, const struct family_key *key)
{
    const struct ps_request *request = &key->request;
    if (run_inputs(waiting->run)->workload->extras[request->extra].part_count)
        return false;
    return request->ask == PS_ASK_WHOLE ||
           (!waiting->on_demand_mig && (key->member_gpus <= 1 || key->count == 1));
}

static struct family *family_of(struct waiting *waiting, uint32_t job)
{
    struct ps_gang gang = run_gang(waiting->run, job);
    const struct ps_request *request = &run_job(waiting->run, job)->request;
    uint32_t leaf = run_leaf(waiting->run, job);
    struct family_key key = {
        .request = {.gpus = request->gpus,
                    .ask = request->ask,
                    .flags = request->flags,
                    .amount = request->ask == PS_ASK_PROFILE ? request->amount : 0,
                    .constraint = request->constraint,
                    .extra = request->extra},
        .member_gpus = gang.member.gpus,
        .count = gang.count,
        .rest_gpus = gang.rest_count ? gang.rest.gpus : 0,
        .rest_count = gang.rest_count,
        .queue = run_headroom(waiting->run, leaf) == INT64_MAX ? QUEUE_ROOT : leaf};
    uint32_t id = keys_add(&waiting->keys, &key, sizeof key);
    if (id == waiting->family_count)
        APPEND(waiting->families, waiting->family_count, waiting->family_capacity,
               (struct family){.key = key,
                               .root = forest_plant(&waiting->forest, id),
                               .trials_are_sound = trials_are_sound(waiting, &key)});
    if (!waiting->families[id].listed)
        APPEND(waiting->listed, waiting->listed_count, waiting->listed_capacity, id);
    waiting->families[id].listed = true;
    return &waiting->families[id];
}

void waiting_add(struct waiting *waiting, uint32_t job)
{
    const struct ps_request *request = &run_job(waiting->run, job)->request;
    struct needs needs = {{[NEED_AMOUNT] = request->amount,
                           [NEED_CPU] = request->cpu_milli,
                           [NEED_MEMORY] = request->memory_mib,
                           [NEED_COMPUTE] = request->compute_ppm}};
    waiting->frontier.count = 0;
    forest_add(&waiting->forest, family_of(waiting, job)->root, &needs,
               run_rank(waiting->run, job));
}

/* A gang that needs no more than any job of the family with at least these needs. */
static struct ps_gang least_gang(const struct family_key *key, const struct ps_request *request)
{
    struct ps_gang gang = {.member = *request, .count = key->count};
    if (key->member_gpus == request->gpus)
        return gang;
    gang.member.gpus = (uint16_t)key->member_gpus;
    gang.member.cpu_milli =
        (int32_t)((int64_t)request->cpu_milli * key->member_gpus / request->gpus);
    gang.member.memory_mib =
        (int32_t)((int64_t)request->memory_mib * key->member_gpus / request->gpus);
    gang.rest = *request;
    gang.rest.gpus = (uint16_t)key->rest_gpus;
    gang.rest.cpu_milli = gang.rest.memory_mib = 0;
    gang.rest_count = key->rest_count;
    return gang;
}

static bool passes_trial(struct waiting *waiting, struct ps_gang gang)
{
    /* Unless members take whole nodes, the room for the rest depends on where they go. */
    if (gang.member.ask != PS_ASK_WHOLE ||
        gang.member.gpus < ps_fleet_size(run_fleet(waiting->run))->most_devices)
        gang.rest_count = 0;
    struct ps_booking *booking = run_trial(waiting->run, waiting->cluster, &gang);
    if (booking)
        ps_release(waiting->cluster, booking);
    return booking != NULL;
}

/* With `nodes` NULL, any node will do. */
static inline bool find_witness(const struct waiting *waiting, const uint32_t *nodes,
                                uint32_t count, const struct ps_request *request, uint32_t *witness)
{
    for (; *witness < count; ++*witness)
        if (ps_node_may_fit(waiting->cluster, nodes ? nodes[*witness] : *witness, request))
            return true;
    return false;
}

static bool gang_may_start(struct waiting *waiting, const struct family *family,
                           const struct ps_request *request, uint32_t *witness)
{
    struct run *run = waiting->run;
    struct ps_gang gang = least_gang(&family->key, request);
    const struct ps_request *smallest = gang.rest_count ? &gang.rest : &gang.member;
    if (family->key.queue == QUEUE_ROOT) {
        if (!find_witness(waiting, waiting->nodes, waiting->node_count, smallest, witness))
            return false;
    } else if (run_charge(run, &gang) > run_headroom(run, family->key.queue)) {
        return false;
    } else if (!family->trials_are_sound) {
        /* A job that only its limit held back may fit on any node. */
        return find_witness(waiting, NULL, ps_fleet_size(run_fleet(run))->nodes, smallest, witness);
    }
    return family->trials_in != waiting->search || passes_trial(waiting, gang);
}

static inline bool is_plain(const struct family_key *key)
{
    return key->count == 1 && !key->rest_count && key->queue == QUEUE_ROOT;
}

static inline bool may_start(struct waiting *waiting, const struct family *family,
                             const struct needs *needs, uint32_t *witness)
{
    struct ps_request request = family->key.request;
    request.amount = needs->of[NEED_AMOUNT];
    request.cpu_milli = needs->of[NEED_CPU];
    request.memory_mib = needs->of[NEED_MEMORY];
    request.compute_ppm = needs->of[NEED_COMPUTE];
    waiting->steps++;
    if (!is_plain(&family->key))
        return gang_may_start(waiting, family, &request, witness);
    return find_witness(waiting, waiting->nodes, waiting->node_count, &request, witness);
}

static bool any_may_start(struct waiting *waiting, struct family *family)
{
    const struct branch *root = &waiting->forest.branches[family->root];
    return root->rank != RANK_NONE &&
           may_start(waiting, family, &root->least, &family->root_witness);
}

static void visit_later(struct waiting *waiting, uint64_t rank, uint32_t branch, uint32_t witness)
{
    if (rank != RANK_NONE)
        heap_push(&waiting->frontier,
                  (struct heap_item){.key = rank, .id = branch, .extra = witness});
}

void waiting_begin(struct waiting *waiting, const uint32_t *nodes, uint32_t node_count)
{
    waiting->search++;
    waiting->nodes = nodes;
    waiting->node_count = node_count;
    waiting->frontier.count = 0;
    for (size_t i = waiting->listed_count; i-- > 0;) {
        struct family *family = &waiting->families[waiting->listed[i]];
        uint64_t rank = waiting->forest.branches[family->root].rank;
        family->root_witness = 0;
        if (rank == RANK_NONE) {
            family->listed = false;
            waiting->listed[i] = waiting->listed[--waiting->listed_count];
        } else if (any_may_start(waiting, family)) {
            visit_later(waiting, rank, family->root, family->root_witness);
        }
    }
    waiting->open_families = (uint32_t)waiting->frontier.count;
}

/* Finds the leaf's first entry from the item's rank on that may start, if its turn has come. */
static bool search_leaf(struct waiting *waiting, const struct family *family, struct heap_item item,
                        uint64_t before)
{
    const struct branch *leaf = &waiting->forest.branches[item.id];
    const struct entry *entries = waiting->forest.buckets[leaf->bucket].entries;
    for (uint32_t i = 0; i < leaf->count; i++) {
        uint32_t witness = item.extra;
        uint64_t rank = entries[i].rank;
        if (rank < item.key || !may_start(waiting, family, &entries[i].needs, &witness))
            continue;
        if (rank >= before || (waiting->frontier.count && waiting->frontier.items[0].key < rank)) {
            visit_later(waiting, rank, item.id, item.extra);
            return false;
        }
        waiting->found = (struct heap_item){.key = rank, .id = item.id, .extra = item.extra};
        waiting->found_index = i;
        return true;
    }
    return false;
}

uint32_t waiting_next(struct waiting *waiting, uint64_t before)
{
    const struct branch *branches = waiting->forest.branches;
    while (waiting->frontier.count && waiting->frontier.items[0].key < before) {
        struct heap_item item = heap_pop(&waiting->frontier);
        const struct branch *branch = &branches[item.id];
        const struct family *family = &waiting->families[branch->tree];
        if (family->closed_in == waiting->search)
            continue;
        while (may_start(waiting, family, &branch->least, &item.extra)) {
            if (branch->split < 0) {
                if (search_leaf(waiting, family, item, before))
                    return (uint32_t)waiting->found.key;
                break;
            }
            bool high_first = branches[branch->child[0]].rank != item.key;
            uint32_t other = branch->child[!high_first];
            visit_later(waiting, branches[other].rank, other, item.extra);
            item.id = branch->child[high_first];
            branch = &branches[item.id];
        }
    }
    run_count_steps(waiting->run, waiting->steps);
    waiting->steps = 0;
    return JOB_NONE;
}

void waiting_settle(struct waiting *waiting, bool left)
{
    struct heap_item found = waiting->found;
    const struct branch *leaf = &waiting->forest.branches[found.id];
    struct family *family = &waiting->families[leaf->tree];
    if (left)
        forest_remove(&waiting->forest, found.id, waiting->found_index);
    else if (family->trials_are_sound)
        family->trials_in = waiting->search; /* they are dear, so not before they are needed */

    if (!any_may_start(waiting, family)) {
        family->closed_in = waiting->search;
        if (--waiting->open_families == 0)
            waiting->frontier.count = 0;
        return;
    }
    uint32_t next = waiting->found_index + !left;
    if (next < leaf->count)
        visit_later(waiting, waiting->forest.buckets[leaf->bucket].entries[next].rank, found.id,
                    found.extra);
}
