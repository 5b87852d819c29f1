#include "replay/queues/preemption/device_owners.h"

/* The bit that no leaf has, for the jobs that cannot be preempted. */
#define GUARANTEED (UINT64_C(1) << LEAF_SET_BITS)

enum { MAX_IDLE_COUNTS = 16 };

/* The devices that would be idle without the victims of some leaves. The queues that are over
 * their shares change all the time, but mostly to a set that was seen lately. */
struct idle_count {
    leaf_set leaves;
    uint64_t asked;  /* when it last was */
    uint16_t *idle;  /* by node; 0 on a closed one */
    uint32_t *nodes; /* by their number of such devices */
};

struct device_owners {
    struct run *run;
    const struct victims *victims;
    leaf_set *by_device;
    uint32_t *first_device; /* by node, and one more */
    uint32_t *stale;        /* nodes, which are brought up to date only when it is asked */
    uint32_t stale_count;
    bool *is_stale;
    struct idle_count idle_counts[MAX_IDLE_COUNTS];
    size_t idle_count_total;
    uint64_t questions, node_changes;
};

struct device_owners *owners_new(struct run *run, const struct victims *victims)
{
    struct device_owners owners = {
        .run = run,
        .victims = victims,
        .by_device = allocate(ps_fleet_size(run_fleet(run))->devices, sizeof(leaf_set)),
        .first_device = allocate((size_t)victims->nodes + 1, sizeof(uint32_t)),
        .stale = allocate(victims->nodes, sizeof(uint32_t)),
        .is_stale = allocate(victims->nodes, sizeof(bool))};
    for (uint32_t node = 0; node < victims->nodes; node++)
        owners.first_device[node + 1] =
            owners.first_device[node] + ps_cluster_node(run_cluster(run), node)->device_count;
    return duplicate(&owners, 1, sizeof owners);
}

static void drop_idle_counts(struct device_owners *owners)
{
    while (owners->idle_count_total) {
        struct idle_count *idle_count = &owners->idle_counts[--owners->idle_count_total];
        FREE_ALL(idle_count->idle, idle_count->nodes);
    }
}

void owners_free(struct device_owners *owners)
{
    drop_idle_counts(owners);
    FREE_ALL(owners->by_device, owners->first_device, owners->stale, owners->is_stale, owners);
}

void owners_touch(struct device_owners *owners, uint32_t running_id)
{
    size_t count = 0;
    const struct ps_hold *holds =
        ps_booking_holds(run_running(owners->run, running_id)->booking, &count);
    for (size_t i = 0; i < count; i++) {
        if (!owners->is_stale[holds[i].node])
            owners->stale[owners->stale_count++] = holds[i].node;
        owners->is_stale[holds[i].node] = true;
    }
}

static void recount(const struct device_owners *owners, struct idle_count *idle_count,
                    uint32_t node)
{
    uint32_t idle = 0;
    for (uint32_t i = owners->first_device[node]; i < owners->first_device[node + 1]; i++)
        idle += !(owners->by_device[i] & ~idle_count->leaves);
    idle = idle && ps_cluster_node(run_cluster(owners->run), node)->open ? idle : 0;
    idle_count->nodes[idle_count->idle[node]]--;
    idle_count->idle[node] = (uint16_t)idle;
    idle_count->nodes[idle]++;
}

static void refresh(struct device_owners *owners, uint32_t id)
{
    const struct ps_node *node = ps_cluster_node(run_cluster(owners->run), id);
    const struct running_list *node_jobs = &owners->victims->by_node[id];
    leaf_set *sets = &owners->by_device[owners->first_device[id]];
    int64_t freeable[PS_MAX_NODE_DEVICES];

    for (uint32_t device = 0; device < node->device_count; device++) {
        sets[device] = 0;
        freeable[device] = node->device_free[device];
    }
    for (size_t i = 0; i < node_jobs->count; i++) {
        const struct victim *victim = &owners->victims->by_running_id[node_jobs->running_ids[i]];
        for (const struct ps_hold *hold = victim->holds; hold < victim->holds + victim->hold_count;
             hold++) {
            if (hold->node == id && hold->device >= 0) {
                sets[hold->device] |= leaf_bit(victim->leaf);
                freeable[hold->device] += most_freed(hold);
            }
        }
    }
    for (uint32_t device = 0; device < node->device_count; device++)
        sets[device] |= freeable[device] < PS_GPU ? GUARANTEED : 0;
    for (size_t i = 0; i < owners->idle_count_total; i++)
        recount(owners, &owners->idle_counts[i], id);
    owners->is_stale[id] = false;
}

static struct idle_count *idle_count_of(struct device_owners *owners, leaf_set leaves)
{
    struct idle_count *idle_count = owners->idle_counts;
    for (size_t i = 0; i < owners->idle_count_total; i++) {
        if (owners->idle_counts[i].leaves == leaves)
            return &owners->idle_counts[i];
        if (owners->idle_counts[i].asked < idle_count->asked)
            idle_count = &owners->idle_counts[i];
    }
    if (owners->idle_count_total < MAX_IDLE_COUNTS) {
        const struct ps_fleet_size *size = ps_fleet_size(run_fleet(owners->run));
        idle_count = &owners->idle_counts[owners->idle_count_total++];
        idle_count->idle = allocate(size->nodes, sizeof *idle_count->idle);
        idle_count->nodes = allocate((size_t)size->most_devices + 1, sizeof *idle_count->nodes);
        idle_count->nodes[0] = size->nodes;
    }
    idle_count->leaves = leaves;
    for (uint32_t node = 0; node < owners->victims->nodes; node++)
        recount(owners, idle_count, node);
    return idle_count;
}

static const struct idle_count *ask(struct device_owners *owners, leaf_set leaves)
{
    if (owners->node_changes != run_view(owners->run)->node_changes)
        drop_idle_counts(owners);
    owners->node_changes = run_view(owners->run)->node_changes;
    while (owners->stale_count)
        refresh(owners, owners->stale[--owners->stale_count]);

    struct idle_count *idle_count = idle_count_of(owners, leaves);
    idle_count->asked = ++owners->questions;
    return idle_count;
}

static uint32_t groups_in(const struct device_owners *owners, const struct idle_count *idle_count,
                          uint32_t size)
{
    uint32_t groups = 0;
    for (uint32_t idle = ps_fleet_size(run_fleet(owners->run))->most_devices; idle >= size; idle--)
        groups += idle / size * idle_count->nodes[idle];
    return groups;
}

const uint16_t *owners_idle_without(struct device_owners *owners, leaf_set leaves,
                                    const struct ps_gang *gang)
{
    const struct idle_count *idle_count = ask(owners, leaves);
    return groups_in(owners, idle_count, gang->member.gpus) >= gang->count ? idle_count->idle
                                                                           : NULL;
}

uint32_t owners_idle_groups(struct device_owners *owners, uint32_t size, const uint16_t **idle)
{
    const struct idle_count *idle_count = ask(owners, 0);
    *idle = idle_count->idle;
    return groups_in(owners, idle_count, size);
}
