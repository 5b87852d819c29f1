#include "study/plan/tuning/strategies.h"

static bool system_keeps(const struct strategies *strategies, struct ps_device_spec *device)
{
    struct ps_node_spec node = {.name = "node",
                                .cpu_milli = PS_UNLIMITED,
                                .memory_mib = PS_UNLIMITED,
                                .devices = device,
                                .device_spec_count = 1};
    SCOPED(cluster) cluster = {0};
    struct error refusal;
    cluster_add(&cluster, &node, &(struct node_facts){0});
    bool kept = system_adapt_cluster(strategies->system, strategies->context, &cluster, &refusal) &&
                same_text(ps_device_sharing(cluster.nodes[0].devices).text, device->sharing);
    device->quirks = cluster.nodes[0].devices->quirks;
    return kept;
}

bool strategies_apply(const struct strategies *strategies, struct ps_device_spec *device,
                      const char *sharing)
{
    struct ps_device_spec changed = *device;
    struct ps_error why;
    changed.sharing = sharing;
    if (!ps_device_spec_check(&changed, &why) ||
        (strategies->system && !system_keeps(strategies, &changed)))
        return false;
    *device = changed;
    return true;
}
