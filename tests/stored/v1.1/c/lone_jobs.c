/* A rescheduler of one's own: a job that has a node to itself, and leaves some of it free, moves in
 * with others if it can.
 *
 *   cc -O2 -shared -fPIC -Iengine -o lone_jobs.so docs/examples/lone_jobs.c
 *   build/packsim run demo --defragment 10m --rescheduler ./lone_jobs.so --move-cost 30s
 *
 * On macOS, add -undefined dynamic_lookup.
 */
#include <stdlib.h>

#include <packsim_queue.h>

struct mover {
    const struct ps_cluster *cluster;
    uint32_t node_count;
    uint32_t targets[]; /* room for every node */
};

static bool begin(const struct ps_run_setup *setup, void **state, struct ps_error *error)
{
    (void)error;
    uint32_t count = ps_fleet_size(setup->fleet)->nodes;
    struct mover *mover = malloc(sizeof *mover + count * sizeof *mover->targets);
    if (!mover)
        abort();
    mover->cluster = setup->cluster;
    mover->node_count = count;
    *state = mover;
    return true;
}

static void reschedule(void *state, const struct ps_round *round)
{
    struct mover *mover = state;
    for (size_t i = 0; i < round->running_count; i++) {
        const struct ps_round_job *job = &round->running[i];
        uint32_t home = job->holds[0].node;
        const struct ps_node *node = ps_cluster_node(mover->cluster, home);
        if (!job->movable || job->job.members > 1 || node->members > 1 || !node->free_share)
            continue;
        struct ps_node_set in_use = {.nodes = mover->targets};
        for (uint32_t other = 0; other < mover->node_count; other++)
            if (other != home && ps_cluster_node(mover->cluster, other)->members)
                mover->targets[in_use.count++] = other;
        round->move(round, i, &in_use);
    }
}

const struct ps_rescheduler packsim_rescheduler = {
    .abi = PS_QUEUE_ABI,
    .name = "lone-jobs",
    .begin = begin,
    .end = free,
    .reschedule = reschedule,
};
