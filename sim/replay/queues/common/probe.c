#include "replay/queues/common/probe.h"

int64_t least_device_share(const struct ps_fleet *fleet, const struct ps_request *member)
{
    int64_t least = PS_GPU;
    for (uint32_t kind = 0; member->gpus && kind < ps_fleet_size(fleet)->kinds; kind++) {
        int64_t share = ps_fleet_share(fleet, kind, member);
        least = share >= 0 ? MIN(share, least) : least;
    }
    return least;
}

void freed_nodes_add(struct freed_nodes *nodes, const struct run *run, uint32_t node)
{
    const struct ps_node *view = ps_cluster_node(run_cluster(run), node);
    if (view->open)
        APPEND(nodes->items, nodes->count, nodes->capacity,
               (struct freed_node){.view = view, .id = node});
}

int64_t whole_devices_of(const struct ps_fleet *fleet, const struct ps_gang *gang)
{
    int64_t gpus = 0;
    for (size_t i = 0; i < rows_in(fleet, gang); i++) {
        const struct ps_gang *row = row_in(fleet, gang, i);
        if (takes_whole_devices(&row->member))
            gpus +=
                (int64_t)row->count * row->member.gpus + (int64_t)row->rest_count * row->rest.gpus;
    }
    return MIN(gpus, INT32_MAX);
}

bool some_member_may_fit(const struct run *run, const struct ps_gang *gang, uint32_t node)
{
    for (size_t row = 0; row < rows_in(run_fleet(run), gang); row++)
        if (ps_node_may_fit(run_cluster(run), node,
                            smallest_member(row_in(run_fleet(run), gang, row))))
            return true;
    return false;
}

bool gang_is_unblocked(const struct run *run, const struct ps_gang *gang)
{
    for (size_t row = 0; row < rows_in(run_fleet(run), gang); row++)
        if (run_is_unblocked(run, &row_in(run_fleet(run), gang, row)->member))
            return true;
    return false;
}

void freed_nodes_set(struct freed_nodes *nodes, const struct run *run)
{
    uint32_t count = 0;
    const uint32_t *freed = run_freed_nodes(run, &count);
    nodes->count = 0;
    for (uint32_t i = 0; i < count; i++)
        freed_nodes_add(nodes, run, freed[i]);
}

/* Says no for any request of at least this much CPU and memory. */
static bool fail_on_host(struct probe *probe, int32_t cpu_milli, int32_t memory_mib)
{
    struct ps_request *member = &probe->gang.member;
    member->amount = member->compute_ppm = probe->job.time = 0;
    member->cpu_milli = cpu_milli;
    member->memory_mib = memory_mib;
    return false;
}

/* Have the node's devices room for the member, whatever its CPU and host memory? */
static inline bool devices_may_fit(struct run *run, const struct probe *probe,
                                   struct freed_node *node)
{
    const struct ps_request *member = smallest_member(&probe->gang);
    if (node->request_class != probe->hint_node || node->members != node->view->members) {
        struct ps_request any = *member;
        any.cpu_milli = any.memory_mib = any.compute_ppm = 0;
        node->amounts = ps_node_amounts(run_cluster(run), node->id, &any);
        node->request_class = probe->hint_node;
        node->members = node->view->members;
    }
    if (member->amount >= node->amounts.fails)
        return false;
    if (member->amount <= node->amounts.fits && !member->compute_ppm)
        return true;
    struct ps_request bare = *member;
    bare.cpu_milli = bare.memory_mib = 0;
    return ps_node_may_fit(run_cluster(run), node->id, &bare);
}

/* The first row may have had room all along. */
static bool further_row_fits_on(struct run *run, const struct ps_gang *gang,
                                const struct freed_nodes *nodes)
{
    for (size_t row = 1; row < rows_in(run_fleet(run), gang); row++) {
        const struct ps_request *member = smallest_member(row_in(run_fleet(run), gang, row));
        if (run_is_unblocked(run, member))
            return true;
        for (size_t i = 0; i < nodes->count; i++)
            if (ps_node_may_fit(run_cluster(run), nodes->items[i].id, member))
                return true;
    }
    return false;
}

bool probe_fits_on(struct run *run, struct probe *probe, struct freed_nodes *nodes)
{
    const struct ps_request *member = smallest_member(&probe->gang);
    if (probe->gang.key >= PS_LAYOUT_KEY(1)) {
        if (whole_devices_of(run_fleet(run), &probe->gang) * PS_GPU > open_free_share(run))
            return fail_on_host(probe, 0, 0);
        if (further_row_fits_on(run, &probe->gang, nodes))
            return true;
    }
    if (member->extra && run_is_unblocked(run, member))
        return probe_fits_anywhere(run, probe);
    int32_t most_cpu = -1, most_memory = -1;
    int64_t amount_fails = 0;
    bool devices_fit = false;
    for (size_t i = 0; i < nodes->count; i++) {
        struct freed_node *node = &nodes->items[i];
        int32_t cpu_milli = node->view->free_cpu_milli, memory_mib = node->view->free_memory_mib;
        memory_mib += member->extra && memory_mib < INT32_MAX; /* a pod's bytes were rounded up */
        bool fits = devices_may_fit(run, probe, node);
        /* In a unified pool, host memory and the amount bind together. */
        if (fits && member->cpu_milli <= cpu_milli && member->memory_mib <= memory_mib &&
            (!run_view(run)->prepared->has_unified ||
             ps_node_may_fit(run_cluster(run), node->id, member))) {
            *probe->hint_node = node->id;
            return true;
        }
        devices_fit |= fits;
        most_cpu = MAX(cpu_milli, most_cpu);
        most_memory = MAX(memory_mib, most_memory);
        amount_fails = MAX(node->amounts.fails, amount_fails);
    }
    if (member->amount >= amount_fails) {
        fail_on_host(probe, 0, 0);
        probe->gang.member.amount = (int32_t)amount_fails;
        return false;
    }
    if (member->cpu_milli > most_cpu)
        return fail_on_host(probe, most_cpu + 1, 0);
    if (member->memory_mib > most_memory)
        return fail_on_host(probe, 0, most_memory + 1);
    probe->job.time = 0;
    if (!devices_fit)
        probe->gang.member.cpu_milli = probe->gang.member.memory_mib = 0;
    return false;
}

bool probe_fits_anywhere(struct run *run, struct probe *probe)
{
    const struct ps_request *member = smallest_member(&probe->gang);
    uint32_t node = *probe->hint_node;
    if (!ps_node_may_fit(run_cluster(run), node, member) &&
        !ps_cluster_may_fit(run_cluster(run), member, &node))
        return false;
    *probe->hint_node = node;
    return true;
}

bool probe_fits(struct run *run, struct probe *probe)
{
    struct ps_cluster *cluster = run_cluster(run);
    const struct ps_gang *gang = &probe->gang;
    int64_t gpus = whole_devices_of(run_fleet(run), gang);
    if (gpus && gpus * PS_GPU > open_free_share(run))
        return fail_on_host(probe, 0, 0);
    if (is_one_member(gang) && ps_node_may_fit(cluster, *probe->hint_node, &gang->member))
        return true;
    /* It stands for many jobs, so a policy that asks is told of none. */
    struct ps_gang unnamed = *gang;
    if (!(gang->key & KEY_GROWS) && ps_policy_sees_time(run_settings(run)->policy))
        unnamed.key |= KEY_NO_JOB;
    struct ps_booking *booking = run_trial(run, cluster, &unnamed);
    if (!booking) {
        probe->job.time = 0;
        return false;
    }
    size_t count = 0;
    *probe->hint_node = ps_booking_holds(booking, &count)[0].node;
    ps_release(cluster, booking);
    return true;
}
