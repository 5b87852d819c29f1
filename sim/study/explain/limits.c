/* What the job's queue could be given. */
#include "study/explain/parts.h"

#include "replay/queue.h"

static bool is_within(const struct queue_tree *tree, uint32_t leaf, uint32_t queue)
{
    while (leaf != QUEUE_ROOT && leaf != queue)
        leaf = tree->queues[leaf].parent;
    return leaf == queue;
}

static int64_t guaranteed_in(const struct scene *scene, uint32_t queue)
{
    int64_t used = 0;
    for (uint32_t slot = 0; slot < run_slot_count(scene->run); slot++) {
        const struct running *running = run_running(scene->run, slot);
        if (running && !(run_job(scene->run, running->job)->flags & JOB_PREEMPTIBLE) &&
            is_within(scene->inputs->queues, run_leaf(scene->run, running->job), queue))
            used += run_held_charge(scene->run, running);
    }
    return used;
}

static void tighten(struct allowance *allowance, struct allowance other, int64_t used)
{
    other.left = other.cap > used ? other.cap - used : 0;
    if (other.cap != PS_UNLIMITED && other.left < allowance->left)
        *allowance = other;
}

struct allowance scene_allowance(const struct scene *scene, uint32_t leaf, bool when_idle)
{
    const struct queue_tree *tree = scene->inputs->queues;
    bool has_quota = same_text(scene->queue, "fair") && !(scene->job->flags & JOB_PREEMPTIBLE);
    struct allowance allowance = {.left =
                                      tree && tree->count && leaf == QUEUE_ROOT ? -1 : INT64_MAX};

    for (uint32_t queue = leaf; tree && queue != QUEUE_ROOT; queue = tree->queues[queue].parent) {
        const struct queue_spec *spec = &tree->queues[queue];
        tighten(&allowance, (struct allowance){.queue = spec->name, .cap = spec->limit},
                when_idle ? 0 : run_queue_used(scene->run, queue));
        if (has_quota)
            tighten(&allowance,
                    (struct allowance){.queue = spec->name, .cap = spec->quota, .is_quota = true},
                    when_idle ? 0 : guaranteed_in(scene, queue));
    }
    return allowance;
}

bool scene_allows(const struct scene *scene, const struct ps_gang *gang)
{
    return run_charge(scene->run, gang) <= scene->allowance.left;
}

const char *scene_miss_by_quota(const struct scene *scene, const struct ps_gang *gang)
{
    struct arena *arena = scene->arena;
    const struct allowance *allowance = &scene->allowance;
    if (!allowance->queue)
        return arena_format(arena, "Its queue, %s, is not a leaf of the queue tree.",
                            scene->inputs->workload->queues.items[scene->job->queue]);
    const char *left = allowance->left == allowance->cap ? ""
                       : allowance->left                 ? arena_format(arena, ", with %s left",
                                                                        describe_gpus(arena, allowance->left))
                                                         : ", all in use";
    return arena_format(arena, "It counts as %s, and the queue %s has a %s of %s%s%s.",
                        describe_gpus(arena, run_charge(scene->run, gang)), allowance->queue,
                        allowance->is_quota ? "quota" : "limit",
                        describe_gpus(arena, allowance->cap),
                        allowance->is_quota ? " for jobs that cannot be preempted" : "", left);
}
