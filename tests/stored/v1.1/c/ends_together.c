/* An example of a policy that sees time: jobs that end together share a node. */
#include <math.h>
#include <packsim.h>

/* The GPUs left free on the node, and a price on keeping it busy for longer than it would be. */
static double cost(const struct ps_moment *moment, const struct ps_node *node)
{
    double free_gpus = (double)node->free_share / PS_GPU;
    int64_t duration_ms = moment->job->duration_ms, longest_ms = 0;
    if (duration_ms == PS_UNKNOWN_MS || duration_ms == PS_ENDLESS_MS)
        return free_gpus;
    size_t count = 0;
    const struct ps_tenant *tenants = ps_node_tenants(moment->cluster, node, &count);
    for (size_t i = 0; i < count; i++) {
        if (tenants[i].end_ms == PS_ENDLESS_MS)
            return free_gpus;
        if (tenants[i].end_ms - moment->now_ms > longest_ms)
            longest_ms = tenants[i].end_ms - moment->now_ms;
    }
    return free_gpus + fmax(0, log((6e4 + (double)duration_ms) / (6e4 + (double)longest_ms)));
}

static int32_t score(const void *state, const struct ps_moment *moment, struct ps_offer *offer)
{
    (void)state;
    return (int32_t)(-1e6 * cost(moment, offer->node));
}

const struct ps_timed_policy packsim_timed_policy = {
    .policy = {.abi = PS_TIMED_POLICY_ABI,
               .name = "ends-together",
               .summary = "the fullest node whose tenants outlast the job"},
    .score = score,
};
