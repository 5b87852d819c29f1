/* The thorough tier of the engine's invariants: all that is kept up to date, counted afresh. */
#include "cluster/cluster.h"

static void add_node(const struct node *node, struct ps_totals *totals, int64_t *tallies)
{
    const struct type *type = type_of(node);
    const struct ps_node *view = &node->view, *empty = &type->empty.view;
    int64_t free_share = 0;
    uint32_t idle = 0;
    for (uint32_t at = 0; at < type->run_count; at++) {
        const struct device_run *run = &type->runs[at];
        for (uint32_t i = run->first; i < run->first + run->count; i++) {
            struct ps_device_state device = ps_node_device(view, i);
            PS_ENSURE(device.free_share >= 0 && device.free_share <= PS_GPU);
            PS_ENSURE(device.tenants || device.free_share == PS_GPU);
            free_share += device.free_share;
            idle += !device.tenants;
            tallies[run->tally] += view->open ? device.free_share : 0;
            totals->tenants += device.tenants;
            totals->overcommitted_devices += device.overcommitted;
        }
    }
    PS_ENSURE(free_share == view->free_share && idle == view->idle_devices);
    PS_ENSURE(view->free_cpu_milli >= 0 && view->free_memory_mib >= 0);
    totals->allocated += empty->free_share - free_share;
    totals->offline += view->open ? 0 : free_share;
    totals->busy_devices += view->device_count - idle;
    totals->cpu_milli += empty->free_cpu_milli - view->free_cpu_milli;
    totals->memory_mib += empty->free_memory_mib - view->free_memory_mib;
}

void ps_cluster_verify(const struct ps_cluster *cluster)
{
    const struct ps_fleet *fleet = cluster->fleet;
    const struct ps_totals *kept = &cluster->totals;
    struct ps_totals counted = {0};
    int64_t *tallies = ps_alloc(fleet->tally_count, sizeof *tallies);
    for (uint32_t ordinal = 0; ordinal < fleet->size.nodes; ordinal++)
        add_node(&cluster->nodes[ordinal], &counted, tallies);
    PS_ENSURE(memcmp(tallies, cluster->tallies, fleet->tally_count * sizeof *tallies) == 0);
    free(tallies);
    PS_ENSURE(counted.allocated == kept->allocated && counted.offline == kept->offline);
    PS_ENSURE(counted.tenants == kept->tenants && counted.busy_devices == kept->busy_devices);
    PS_ENSURE(counted.overcommitted_devices == kept->overcommitted_devices);
    PS_ENSURE(counted.cpu_milli == kept->cpu_milli && counted.memory_mib == kept->memory_mib);
}
