/* What the job's queue could be given. */
#include "study/explain/parts.h"

#include "replay/core/run.h"

static bool is_within(const struct queue_tree *tree, uint32_t leaf, uint32_t queue)
{
    while (leaf != QUEUE_ROOT && leaf != queue)
        leaf = tree->queues[leaf].parent;
    return leaf == queue;
}

static int64_t guaranteed_in(const struct try_moment *moment, uint32_t queue, int resource)
{
    int64_t used = 0;
    for (uint32_t running_id = 0; running_id < run_running_id_count(moment->run); running_id++) {
        const struct running_job *running = run_running(moment->run, running_id);
        if (running && !(run_job(moment->run, running->job)->flags & JOB_PREEMPTIBLE) &&
            is_within(moment->inputs->queues, run_leaf(moment->run, running->job), queue))
            used += run_held_charge(moment->run, running).of[resource];
    }
    return used;
}

static void tighten(struct allowance *allowance, int resource, struct resource_bound bound,
                    int64_t used)
{
    int64_t left = MAX(bound.cap - used, 0);
    if (bound.cap != PS_UNLIMITED && left < allowance->left.of[resource]) {
        allowance->left.of[resource] = left;
        allowance->bounds[resource] = bound;
    }
}

struct allowance moment_allowance(const struct try_moment *moment, uint32_t leaf, bool when_idle)
{
    const struct queue_tree *tree = moment->inputs->queues;
    bool has_quota = moment->has_quotas && !(moment->job->flags & JOB_PREEMPTIBLE);
    struct allowance allowance = {
        .left = quantities_all(tree && tree->count && leaf == QUEUE_ROOT ? -1 : AMOUNT_UNLIMITED)};

    for (uint32_t queue = leaf; tree && queue != QUEUE_ROOT; queue = tree->queues[queue].parent) {
        const struct queue_spec *spec = &tree->queues[queue];
        for (int r = 0; r < queue_tree_resources(tree); r++) {
            tighten(&allowance, r, (struct resource_bound){spec->name, spec->limit[r], false},
                    when_idle ? 0 : run_queue_used(moment->run, queue).of[r]);
            if (has_quota)
                tighten(&allowance, r, (struct resource_bound){spec->name, spec->quota[r], true},
                        when_idle ? 0 : guaranteed_in(moment, queue, r));
        }
    }
    return allowance;
}

bool moment_allows(const struct try_moment *moment, const struct ps_gang *gang)
{
    struct quantities charge = run_charge(moment->run, gang);
    for (size_t row = 0; row < moment->gang.count; row++) {
        struct quantities other = run_charge(moment->run, &moment->gang.rows[row].gang);
        quantities_add(&charge, &other, row != moment->gang.subject);
    }
    return quantities_fit(charge, moment->allowance.left);
}

static const char *describe_kib(struct arena *arena, int64_t kib)
{
    return kib % KIB_PER_MIB
               ? arena_format(arena, "%s MB", human_count((double)kib * 1024 / 1e6).text)
               : describe_memory(arena, kib / KIB_PER_MIB);
}

const char *moment_miss_by_quota(const struct try_moment *moment, const struct ps_gang *gang)
{
    static const struct {
        const char *(*describe)(struct arena *arena, int64_t amount);
        const char *adjective;
    } words[QUEUE_RESOURCES] = {
        {describe_gpus, ""}, {describe_cores, "CPU "}, {describe_kib, "memory "}};
    struct arena *arena = moment->arena;
    struct quantities charge = run_charge(moment->run, gang);
    enum queue_resource r = quantities_short(charge, moment->allowance.left);
    r = r == QUEUE_RESOURCES ? QUEUE_GPUS : r;
    const struct resource_bound *bound = &moment->allowance.bounds[r];
    if (!bound->queue)
        return arena_format(arena, "Its queue, %s, is not a leaf of the queue tree.",
                            moment->inputs->workload->queues.items[moment->job->queue]);
    int64_t left = moment->allowance.left.of[r];
    const char *rest = left == bound->cap ? ""
                       : left
                           ? arena_format(arena, ", with %s left", words[r].describe(arena, left))
                           : ", all in use";
    return arena_format(arena, "It counts as %s, and the queue %s has a %s%s of %s%s%s.",
                        words[r].describe(arena, charge.of[r]), bound->queue, words[r].adjective,
                        bound->is_quota ? "quota" : "limit", words[r].describe(arena, bound->cap),
                        bound->is_quota ? " for jobs that cannot be preempted" : "", rest);
}
