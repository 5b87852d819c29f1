/* What each queue of the tree is charged, and its limit, which binds under every discipline. */
#include "replay/run.h"

#include <stdlib.h>

uint32_t run_leaf(const struct run *run, uint32_t job)
{
    return run->stage->leaf ? run->stage->leaf[job_at(run, job)->queue] : QUEUE_ROOT;
}

static int64_t member_charge(const struct run *run, const struct ps_request *request)
{
    const int64_t hundredth = PS_GPU / 100;
    int64_t demand = ps_fleet_demand(run->stage->fleet, request);
    if (!run->settings->rules.quota_in_hundredths || !request->gpus || request->ask == PS_ASK_WHOLE)
        return demand;
    if (request->ask == PS_ASK_PROFILE) {
        long slices =
            strtol(run->stage->inputs.workload->profiles.items[request->amount], NULL, 10);
        return slices > 0 && slices <= PS_MAX_MIG_SLICES ? slices * PS_GPU * request->gpus : demand;
    }
    int64_t up = request->ask == PS_ASK_MEMORY ? hundredth - 1 : hundredth / 2;
    return (demand / request->gpus + up) / hundredth * hundredth * request->gpus;
}

int64_t run_charge(const struct run *run, const struct ps_gang *gang)
{
    int64_t charge = capped_product(member_charge(run, &gang->member), gang->count);
    if (gang->rest_count)
        charge += capped_product(member_charge(run, &gang->rest), gang->rest_count);
    return charge;
}

int64_t run_queue_used(const struct run *run, uint32_t queue)
{
    return run->queue_used[queue];
}

static int64_t headroom(const struct run *run, uint32_t queue, const int64_t *used)
{
    int64_t least = INT64_MAX;
    while (queue != QUEUE_ROOT) {
        const struct queue_spec *spec = &run->stage->inputs.queues->queues[queue];
        int64_t left = spec->limit - (used ? used[queue] : 0);
        if (spec->limit != PS_UNLIMITED && left < least)
            least = left;
        queue = spec->parent;
    }
    /* Jobs in place may be past the limit; a job that costs nothing can still start. */
    return least < 0 ? 0 : least;
}

int64_t run_headroom(const struct run *run, uint32_t queue)
{
    return headroom(run, queue, run->queue_used);
}

int64_t limits_ceiling(const struct run *run, uint32_t queue)
{
    return headroom(run, queue, NULL);
}

void limits_charge(struct run *run, uint32_t job, int sign)
{
    struct ps_gang gang = run_gang(run, job);
    int64_t charge = sign * run_charge(run, &gang);
    const struct queue_spec *queues = run->stage->inputs.queues->queues;
    for (uint32_t queue = run_leaf(run, job); queue != QUEUE_ROOT; queue = queues[queue].parent)
        run->queue_used[queue] += charge;
}
