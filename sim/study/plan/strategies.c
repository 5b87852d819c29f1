#include "study/plan/strategies.h"

const char *device_sharing(const struct ps_device_spec *device)
{
    if (device->sharing)
        return device->sharing;
    return device->model && device->model->unified ? "unified" : "fractional";
}

bool strategies_allow(const struct strategies *strategies, struct ps_device_spec device,
                      const char *sharing)
{
    struct ps_error why;
    device.sharing = sharing;
    if (!ps_device_spec_check(&device, &why))
        return false;

    struct ps_node_spec node = {.name = "node",
                                .cpu_milli = PS_UNLIMITED,
                                .memory_mib = PS_UNLIMITED,
                                .devices = &device,
                                .device_spec_count = 1};
    struct cluster cluster = {0};
    struct error refusal;
    cluster_add(&cluster, &node, &(struct node_facts){0});
    bool allowed =
        !strategies->system ||
        (system_adapt_cluster(strategies->system, strategies->context, &cluster, &refusal) &&
         same_text(device_sharing(cluster.nodes[0].devices), sharing));
    cluster_release(&cluster);
    return allowed;
}
