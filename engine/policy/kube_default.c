/* The two resource scores of the default Kubernetes scheduler, which take no notice of GPUs:
 * NodeResourcesFit (LeastAllocated) plus NodeResourcesBalancedAllocation, each from 0 to 100. */
#include "packsim.h"

struct part {
    int64_t left, total;
};

/* What would be free. A resource with no limit stays wholly free. */
static struct part after(int32_t free, int32_t asked, int32_t total)
{
    if (total <= 0 || free > total)
        return (struct part){1, 1};
    return (struct part){free > asked ? free - asked : 0, total};
}

static int32_t score(const void *state, struct ps_offer *offer)
{
    (void)state;
    const struct ps_node *node = offer->node;
    const struct ps_node_spec *spec = node->type->spec;
    struct part cpu = after(node->free_cpu_milli, offer->request->cpu_milli, spec->cpu_milli);
    struct part memory = after(node->free_memory_mib, offer->request->memory_mib, spec->memory_mib);

    int64_t least_allocated = (100 * cpu.left / cpu.total + 100 * memory.left / memory.total) / 2;
    double gap = (double)cpu.left / (double)cpu.total - (double)memory.left / (double)memory.total;
    int32_t balanced = (int32_t)((1 - (gap < 0 ? -gap : gap) / 2) * 100);
    return (int32_t)least_allocated + balanced;
}

const struct ps_policy ps_policy_kube_default = {
    .abi = PS_POLICY_ABI,
    .name = "kube-default",
    .summary = "Kubernetes: the node left with the most, and the most even, CPU and memory",
    .score = score,
};
