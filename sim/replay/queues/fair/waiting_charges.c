#include "replay/queues/fair/waiting_charges.h"

#include "base/containers/bitmap.h"
#include "base/containers/keys.h"

struct charge_node {
    struct ranked_charge job;
    struct quantities most; /* here or below */
    uint32_t child[2];
    uint32_t height; /* random, and no less than any below it */
};

void waiting_charges_init(struct waiting_charges *waiting, uint32_t leaves)
{
    *waiting = (struct waiting_charges){.roots = allocate(leaves, sizeof(uint32_t)),
                                        .leaves = bitmap_new(leaves)};
    for (uint32_t leaf = 0; leaf < leaves; leaf++)
        waiting->roots[leaf] = JOB_NONE;
}

void waiting_charges_release(struct waiting_charges *waiting)
{
    FREE_ALL(waiting->nodes, waiting->roots, waiting->leaves);
}

static uint32_t recounted(struct charge_node *nodes, uint32_t id)
{
    struct charge_node *node = &nodes[id];
    node->most = node->job.charge;
    for (int side = 0; side < 2; side++)
        if (node->child[side] != JOB_NONE)
            for (int r = 0; r < QUEUE_RESOURCES; r++)
                node->most.of[r] = MAX(node->most.of[r], nodes[node->child[side]].most.of[r]);
    return id;
}

/* These three return the branch's new root. */
static uint32_t with_job(struct charge_node *nodes, uint32_t root, uint32_t job)
{
    if (root == JOB_NONE)
        return job;
    bool side = nodes[job].job.rank > nodes[root].job.rank;
    uint32_t below = nodes[root].child[side] = with_job(nodes, nodes[root].child[side], job);
    if (nodes[below].height <= nodes[root].height)
        return recounted(nodes, root);
    nodes[root].child[side] = nodes[below].child[!side];
    nodes[below].child[!side] = recounted(nodes, root);
    return recounted(nodes, below);
}

static uint32_t joined(struct charge_node *nodes, uint32_t low, uint32_t high)
{
    if (low == JOB_NONE || high == JOB_NONE)
        return low == JOB_NONE ? high : low;
    if (nodes[low].height > nodes[high].height) {
        nodes[low].child[1] = joined(nodes, nodes[low].child[1], high);
        return recounted(nodes, low);
    }
    nodes[high].child[0] = joined(nodes, low, nodes[high].child[0]);
    return recounted(nodes, high);
}

static uint32_t without_rank(struct charge_node *nodes, uint32_t root, uint64_t rank)
{
    ensure(root != JOB_NONE);
    struct charge_node *node = &nodes[root];
    if (node->job.rank == rank)
        return joined(nodes, node->child[0], node->child[1]);
    bool side = rank > node->job.rank;
    node->child[side] = without_rank(nodes, node->child[side], rank);
    return recounted(nodes, root);
}

void waiting_charges_add(struct waiting_charges *waiting, uint32_t leaf, struct ranked_charge job)
{
    uint32_t id = job_of_rank(job.rank);
    EXTEND_TO(waiting->nodes, waiting->count, waiting->capacity, id);
    waiting->nodes[id] = (struct charge_node){
        job, job.charge, {JOB_NONE, JOB_NONE}, (uint32_t)hash_bytes(0, &id, sizeof id)};
    waiting->roots[leaf] = with_job(waiting->nodes, waiting->roots[leaf], id);
    bitmap_put(waiting->leaves, leaf, true);
}

void waiting_charges_remove(struct waiting_charges *waiting, uint32_t leaf, uint64_t rank)
{
    waiting->roots[leaf] = without_rank(waiting->nodes, waiting->roots[leaf], rank);
    bitmap_put(waiting->leaves, leaf, waiting->roots[leaf] != JOB_NONE);
}

static struct ranked_charge next_below(const struct charge_node *nodes, uint32_t id,
                                       const struct ranked_charge *from)
{
    for (; id != JOB_NONE && !quantities_fit(nodes[id].most, from->charge);
         id = nodes[id].child[1]) {
        if (nodes[id].job.rank < from->rank)
            continue;
        struct ranked_charge earlier = next_below(nodes, nodes[id].child[0], from);
        if (earlier.rank != NO_RANK)
            return earlier;
        if (!quantities_fit(nodes[id].job.charge, from->charge))
            return nodes[id].job;
    }
    return (struct ranked_charge){.rank = NO_RANK};
}

struct ranked_charge waiting_charges_next(const struct waiting_charges *waiting, uint32_t leaf,
                                          struct ranked_charge from)
{
    return next_below(waiting->nodes, waiting->roots[leaf], &from);
}
