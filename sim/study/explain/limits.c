/* What the job's queue could be given. */
#include "study/explain/parts.h"

#include "replay/core/run.h"

static bool is_within(const struct queue_tree *tree, uint32_t leaf, uint32_t queue)
{
    while (leaf != QUEUE_ROOT && leaf != queue)
        leaf = tree->queues[leaf].parent;
    return leaf == queue;
}

static int64_t guaranteed_in(const struct try_moment *moment, uint32_t queue)
{
    int64_t used = 0;
    for (uint32_t running_id = 0; running_id < run_running_id_count(moment->run); running_id++) {
        const struct running_job *running = run_running(moment->run, running_id);
        if (running && !(run_job(moment->run, running->job)->flags & JOB_PREEMPTIBLE) &&
            is_within(moment->inputs->queues, run_leaf(moment->run, running->job), queue))
            used += run_held_charge(moment->run, running);
    }
    return used;
}

static void tighten(struct allowance *allowance, struct allowance other, int64_t used)
{
    other.left = other.cap > used ? other.cap - used : 0;
    if (other.cap != PS_UNLIMITED && other.left < allowance->left)
        *allowance = other;
}

struct allowance moment_allowance(const struct try_moment *moment, uint32_t leaf, bool when_idle)
{
    const struct queue_tree *tree = moment->inputs->queues;
    bool has_quota =
        queue_traits_of(moment->queue).has_quotas && !(moment->job->flags & JOB_PREEMPTIBLE);
    struct allowance allowance = {.left =
                                      tree && tree->count && leaf == QUEUE_ROOT ? -1 : INT64_MAX};

    for (uint32_t queue = leaf; tree && queue != QUEUE_ROOT; queue = tree->queues[queue].parent) {
        const struct queue_spec *spec = &tree->queues[queue];
        tighten(&allowance, (struct allowance){.queue = spec->name, .cap = spec->limit},
                when_idle ? 0 : run_queue_used(moment->run, queue));
        if (has_quota)
            tighten(&allowance,
                    (struct allowance){.queue = spec->name, .cap = spec->quota, .is_quota = true},
                    when_idle ? 0 : guaranteed_in(moment, queue));
    }
    return allowance;
}

bool moment_allows(const struct try_moment *moment, const struct ps_gang *gang)
{
    return run_charge(moment->run, gang) <= moment->allowance.left;
}

const char *moment_miss_by_quota(const struct try_moment *moment, const struct ps_gang *gang)
{
    struct arena *arena = moment->arena;
    const struct allowance *allowance = &moment->allowance;
    if (!allowance->queue)
        return arena_format(arena, "Its queue, %s, is not a leaf of the queue tree.",
                            moment->inputs->workload->queues.items[moment->job->queue]);
    const char *left = allowance->left == allowance->cap ? ""
                       : allowance->left                 ? arena_format(arena, ", with %s left",
                                                                        describe_gpus(arena, allowance->left))
                                                         : ", all in use";
    return arena_format(arena, "It counts as %s, and the queue %s has a %s of %s%s%s.",
                        describe_gpus(arena, run_charge(moment->run, gang)), allowance->queue,
                        allowance->is_quota ? "quota" : "limit",
                        describe_gpus(arena, allowance->cap),
                        allowance->is_quota ? " for jobs that cannot be preempted" : "", left);
}
