#include "replay/queues/common/probe.h"

static bool find_node(const struct ps_cluster *cluster, const struct ps_request *member,
                      const uint32_t *nodes, uint32_t count, uint32_t *node)
{
    for (uint32_t i = 0; i < count; i++) {
        if (ps_node_may_fit(cluster, nodes[i], member)) {
            *node = nodes[i];
            return true;
        }
    }
    return false;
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

/* Lowers a failed request's amount to the least that fits none of the nodes. */
static void lower_amount(const struct ps_cluster *cluster, struct ps_request *failed,
                         struct ps_request bare, const uint32_t *nodes, uint32_t count)
{
    if (bare.ask != PS_ASK_FRACTION && bare.ask != PS_ASK_MEMORY)
        return;
    int64_t fails = 0;
    bare.compute_ppm = 0;
    for (uint32_t i = 0; i < count && fails <= failed->amount; i++) {
        int64_t here = ps_node_amounts(cluster, nodes[i], &bare).fails;
        fails = here > fails ? here : fails;
    }
    if (fails <= failed->amount) {
        failed->amount = (int32_t)fails;
        failed->compute_ppm = 0;
    }
}

bool probe_fits_on(struct run *run, struct probe *probe, const uint32_t *nodes, uint32_t count)
{
    const struct ps_cluster *cluster = run_cluster(run);
    struct ps_request member = *smallest_member(&probe->gang);
    int32_t most_cpu = -1, most_memory = -1;

    if (find_node(cluster, &member, nodes, count, probe->hint_node))
        return true;
    for (uint32_t i = 0; i < count; i++) {
        const struct ps_node *node = ps_cluster_node(cluster, nodes[i]);
        most_cpu = node->free_cpu_milli > most_cpu ? node->free_cpu_milli : most_cpu;
        most_memory = node->free_memory_mib > most_memory ? node->free_memory_mib : most_memory;
    }
    if (member.cpu_milli > most_cpu)
        return fail_on_host(probe, most_cpu + 1, 0);
    if (member.memory_mib > most_memory)
        return fail_on_host(probe, 0, most_memory + 1);
    probe->job.time = member.cpu_milli = member.memory_mib = 0;
    if (find_node(cluster, &member, nodes, count, &(uint32_t){0}))
        return false;
    probe->gang.member.cpu_milli = probe->gang.member.memory_mib = 0;
    lower_amount(cluster, &probe->gang.member, member, nodes, count);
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
    const struct ps_totals *totals = ps_cluster_totals(cluster);
    int64_t gpus =
        (int64_t)gang->count * gang->member.gpus + (int64_t)gang->rest_count * gang->rest.gpus;

    if (takes_whole_devices(&gang->member) &&
        gpus * PS_GPU > totals->capacity - totals->allocated - totals->offline)
        return fail_on_host(probe, 0, 0);
    if (is_one_member(gang) && ps_node_may_fit(cluster, *probe->hint_node, &gang->member))
        return true;
    struct ps_booking *booking = run_trial(run, cluster, gang);
    if (!booking) {
        probe->job.time = 0;
        return false;
    }
    size_t count = 0;
    *probe->hint_node = ps_booking_holds(booking, &count)[0].node;
    ps_release(cluster, booking);
    return true;
}
