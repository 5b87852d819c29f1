#include "cluster/cluster.h"

#include "cluster/running.h"
#include "index/search.h"
#include "pods/state.h"
#include "time/timing.h"
#include "topology/domains.h"

static void tally_node(struct ps_cluster *cluster, const struct node *node, int sign)
{
    const struct type *type = type_of(node);
    for (uint32_t r = 0; r < type->run_count; r++)
        for (uint32_t i = 0; i < type->runs[r].count; i++)
            cluster->tallies[type->runs[r].tally] +=
                sign * node->view.device_free[type->runs[r].first + i];
}

static void start_totals(struct ps_cluster *cluster)
{
    const struct ps_fleet *fleet = cluster->fleet;
    cluster->totals.capacity = fleet->size.devices * PS_GPU;
    for (uint32_t t = 0; t < fleet->size.types; t++) {
        const struct type *type = &fleet->types[t];
        int64_t nodes = type->info.node_count;
        cluster->totals.cpu_watts += nodes * ps_node_cpu_watts(&type->empty.view, 0);
        for (uint32_t r = 0; r < type->run_count; r++) {
            const struct device_run *run = &type->runs[r];
            const struct ps_model *model = run->kind->info.spec.model;
            cluster->tallies[run->tally] += nodes * run->count * PS_GPU;
            cluster->totals.gpu_watts += model ? nodes * run->count * model->idle_watts : 0;
        }
    }
}

struct ps_cluster *ps_cluster_new(const struct ps_cluster_setup *setup)
{
    const struct ps_fleet *fleet = setup->placer->fleet;
    uint32_t count = fleet->size.nodes;
    struct ps_cluster *cluster = ps_alloc(1, sizeof *cluster);
    *cluster = (struct ps_cluster){
        .fleet = fleet,
        .placer = setup->placer,
        .search = setup->search == PS_SEARCH_SCAN ? &ps_scan_search : &ps_fast_search,
        .seed = setup->seed,
        .nodes = ps_realloc(NULL, count, sizeof *cluster->nodes),
        .ids = ps_realloc(NULL, count, sizeof *cluster->ids),
        .ordinals = ps_realloc(NULL, count, sizeof *cluster->ordinals),
        .first_devices = ps_realloc(NULL, count, sizeof *cluster->first_devices),
        .devices = ps_alloc_lines(fleet->size.devices, sizeof *cluster->devices),
        .device_free = ps_alloc_lines(fleet->size.devices, sizeof *cluster->device_free),
        .tallies = ps_alloc(fleet->tally_count, sizeof *cluster->tallies),
        .workspace = ps_workspace_new(fleet->most_options),
        .candidates = ps_realloc(NULL, setup->placer->policy->choose ? count : 0,
                                 sizeof *cluster->candidates),
        .pods = fleet->pod_rules ? ps_pod_state_new(fleet) : NULL,
    };
    for (uint32_t ordinal = 0, first = 0; ordinal < count; ordinal++) {
        uint32_t id = setup->node_order ? setup->node_order[ordinal] : ordinal;
        const struct type *type = &fleet->types[fleet->node_types[id]];
        cluster->ids[ordinal] = id;
        cluster->ordinals[id] = ordinal;
        cluster->first_devices[ordinal] = first;
        ps_node_init(&cluster->nodes[ordinal], type, cluster->devices + first,
                     cluster->device_free + first);
        first += type->info.device_count;
    }
    start_totals(cluster);
    if (setup->placer->timed)
        ps_timing_start(cluster);
    cluster->search->start(cluster);
    const struct ps_shortcut *shortcut = setup->placer->policy->shortcut;
    if (shortcut && shortcut->attach)
        shortcut->attach(setup->placer->state, cluster);
    return cluster;
}

void ps_cluster_free(struct ps_cluster *cluster)
{
    if (!cluster)
        return;
    cluster->search->finish(cluster);
    if (cluster->timing)
        ps_timing_finish(cluster);
    ps_empty_cluster_free(cluster->empty);
    if (cluster->residents)
        ps_residents_free(cluster);
    for (uint32_t ordinal = 0;
         cluster->fleet->extra_count > 1 && ordinal < cluster->fleet->size.nodes; ordinal++)
        ps_node_drop_extras(&cluster->nodes[ordinal]);
    ps_pod_state_free(cluster->pods);
    ps_booking_store_release(&cluster->store);
    ps_workspace_release(&cluster->workspace);
    PS_FREE_ALL(cluster->nodes, cluster->ids, cluster->ordinals, cluster->first_devices,
                cluster->devices, cluster->device_free, cluster->tallies, cluster->candidates,
                cluster);
}

const struct ps_totals *ps_cluster_totals(const struct ps_cluster *cluster)
{
    return &cluster->totals;
}

const struct ps_work *ps_cluster_work(const struct ps_cluster *cluster)
{
    return &cluster->work;
}

const struct ps_node *ps_cluster_node(const struct ps_cluster *cluster, uint32_t node)
{
    return &cluster->nodes[cluster->ordinals[node]].view;
}

uint32_t ps_node_id(const struct ps_cluster *cluster, const struct ps_node *node)
{
    return cluster->ids[node_of(node) - cluster->nodes];
}

void ps_set_open(struct ps_cluster *cluster, uint32_t node, bool open)
{
    struct node *changed = &cluster->nodes[cluster->ordinals[node]];
    if (changed->view.open == open)
        return;
    changed->view.open = open;
    if (cluster->pods)
        cluster->pods->judged = NULL;
    cluster->totals.offline += open ? -changed->view.free_share : changed->view.free_share;
    tally_node(cluster, changed, open ? 1 : -1);
    cluster->search->changed(cluster, cluster->ordinals[node]);
}
