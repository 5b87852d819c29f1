#include "replay/queues/slurm/nodes/occupancy.h"

#include "model/slurm/config.h"

#define UNLIMITED (INT64_C(1) << 60)

static void note_free_gpus(struct occupancy *occupancy, uint32_t node)
{
    const struct node_tenants *use = &occupancy->nodes[node];
    struct resources free = use->free;
    int64_t from_ms = INT64_MIN;
    for (size_t level = 0, ended = 0; level < GPU_LEVELS; level++) {
        int64_t wanted = level ? (int64_t)level * PS_GPU : INT64_MIN;
        for (; free.gpu < wanted && ended < use->count; ended++) {
            resources_add(&free, &use->tenants[ended].held, 1);
            from_ms = use->tenants[ended].end_ms;
        }
        size_t at = level * occupancy->node_count + node;
        occupancy->gpus_free_ms[at] = free.gpu < wanted ? TIME_ENDLESS : from_ms;
        occupancy->free_by_then[at] = free;
        bitmap_put(&occupancy->with_gpus[level * occupancy->words], node,
                   !occupancy->sums_decide || use->free.gpu >= wanted);
    }
}

static void note_change(struct occupancy *occupancy, uint32_t node)
{
    note_free_gpus(occupancy, node);
    for (uint32_t n = MAX(node, 1); n <= node + 1 && n < occupancy->node_count; n++) {
        const struct node_tenants *a = &occupancy->nodes[n - 1], *b = a + 1;
        bool alike =
            occupancy->sums_decide && a->count == b->count && a->weight == b->weight &&
            memcmp(&a->free, &b->free, sizeof a->free) == 0 &&
            (!a->count || memcmp(a->tenants, b->tenants, a->count * sizeof *a->tenants) == 0);
        bitmap_put(occupancy->unlike, n, !alike);
    }
}

static bool sums_decide(const struct run *run)
{
    const struct ps_fleet *fleet = run_fleet(run);
    const struct ps_fleet_size *size = ps_fleet_size(fleet);
    for (uint32_t kind = 0; kind < size->kinds; kind++) {
        enum ps_strategy strategy = ps_fleet_kind(fleet, kind)->strategy;
        if (strategy != PS_EXCLUSIVE && strategy != PS_FRACTIONAL && strategy != PS_UNCONFIGURED)
            return false;
    }
    for (uint32_t id = 0; id < size->types; id++) {
        const struct ps_node_type *type = ps_fleet_type(fleet, id);
        for (uint32_t device = 1; device < type->device_count; device++)
            if (type->device_kinds[device] != type->device_kinds[0])
                return false;
    }
    const struct workload *workload = run_inputs(run)->workload;
    for (const struct job *job = workload->jobs; job && job < workload->jobs + workload->count;
         job++)
        if (job->request.ask != PS_ASK_WHOLE || job->request.extra)
            return false;
    return true;
}

/* As in Slurm, a cloud node is used only where no node that is owned will do. */
static uint64_t weight_of(const struct cluster *cluster, uint32_t node)
{
    const char *weight = label_value(cluster->nodes[node].labels, SLURM_WEIGHT_LABEL);
    return (uint64_t)cluster->facts[node].per_use << 32 |
           (weight ? (uint32_t)strtoul(weight, NULL, 10) : 1);
}

void occupancy_init(struct occupancy *occupancy, struct run *run)
{
    uint32_t count = ps_fleet_size(run_fleet(run))->nodes, words = bitmap_words(count);
    *occupancy =
        (struct occupancy){.run = run,
                           .node_count = count,
                           .words = words,
                           .nodes = allocate(count, sizeof *occupancy->nodes),
                           .capacities = allocate(count, sizeof *occupancy->capacities),
                           .open = allocate(words, sizeof(uint64_t)),
                           .with_gpus = allocate(words, GPU_LEVELS * sizeof(uint64_t)),
                           .gpus_free_ms = allocate(count, GPU_LEVELS * sizeof(int64_t)),
                           .free_by_then = allocate(count, GPU_LEVELS * sizeof(struct resources)),
                           .unlike = allocate(words, sizeof(uint64_t)),
                           .sums_decide = sums_decide(run)};
    for (uint32_t node = 0; node < count; node++) {
        const struct ps_node *empty = ps_cluster_node(run_cluster(run), node);
        occupancy->nodes[node].free = occupancy->capacities[node] = (struct resources){
            empty->device_count * PS_GPU,
            empty->free_cpu_milli == INT32_MAX ? UNLIMITED : empty->free_cpu_milli,
            empty->free_memory_mib == INT32_MAX ? UNLIMITED : empty->free_memory_mib, NODE_SEATS};
        occupancy->nodes[node].weight = weight_of(run_inputs(run)->cluster, node);
        bitmap_put(occupancy->open, node, empty->open);
    }
    for (uint32_t node = 0; node < count; node++)
        note_change(occupancy, node);
}

void occupancy_release(struct occupancy *occupancy)
{
    for (uint32_t node = 0; node < occupancy->node_count; node++)
        free(occupancy->nodes[node].tenants);
    FREE_ALL(occupancy->nodes, occupancy->capacities, occupancy->open, occupancy->with_gpus,
             occupancy->gpus_free_ms, occupancy->free_by_then, occupancy->endings,
             occupancy->unlike);
}

size_t occupancy_endings_by(const struct occupancy *occupancy, int64_t time_ms)
{
    size_t low = 0, high = occupancy->ending_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (occupancy->endings[middle].end_ms <= time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_ending(struct occupancy *occupancy, struct ending ending)
{
    size_t at = occupancy_endings_by(occupancy, ending.end_ms);
    APPEND(occupancy->endings, occupancy->ending_count, occupancy->ending_capacity, ending);
    memmove(&occupancy->endings[at + 1], &occupancy->endings[at],
            (occupancy->ending_count - 1 - at) * sizeof ending);
    occupancy->endings[at] = ending;
}

static void remove_ending(struct occupancy *occupancy, struct ending ending)
{
    size_t at = occupancy_endings_by(occupancy, ending.end_ms);
    do
        ensure(at-- > 0);
    while (memcmp(&occupancy->endings[at], &ending, sizeof ending) != 0);
    memmove(&occupancy->endings[at], &occupancy->endings[at + 1],
            (--occupancy->ending_count - at) * sizeof ending);
}

static void each_ending(struct occupancy *occupancy, const struct ps_hold *holds, size_t count,
                        int64_t end_ms, void (*change)(struct occupancy *, struct ending))
{
    for (size_t first = 0, i = 0; i < count; i++) {
        if (i + 1 == count || holds[i + 1].node - holds[i].node > 1) {
            change(occupancy, (struct ending){end_ms, holds[first].node,
                                              holds[i].node - holds[first].node + 1});
            first = i + 1;
        }
    }
}

static void add_tenant(struct occupancy *occupancy, uint32_t node, struct tenant tenant)
{
    struct node_tenants *use = &occupancy->nodes[node];
    APPEND(use->tenants, use->count, use->capacity, tenant);
    size_t at = use->count - 1;
    for (; at && use->tenants[at - 1].end_ms > tenant.end_ms; at--)
        use->tenants[at] = use->tenants[at - 1];
    use->tenants[at] = tenant;
    resources_add(&use->free, &tenant.held, -1);
    note_change(occupancy, node);
}

void occupancy_add(struct occupancy *occupancy, uint32_t running_id, int64_t end_ms, bool exclusive)
{
    const struct ps_booking *booking = run_running(occupancy->run, running_id)->booking;
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(booking, &count);
    struct resources held = {0};
    each_ending(occupancy, holds, count, end_ms, add_ending);
    for (size_t i = 0; i < count; i++) {
        held.gpu += holds[i].allocated;
        if (i == 0 || holds[i].member != holds[i - 1].member) {
            held.cpu_milli += ps_booking_member(booking, holds[i].member)->cpu_milli;
            held.memory_mib += ps_booking_member(booking, holds[i].member)->memory_mib;
        }
        if (i + 1 == count || holds[i + 1].node != holds[i].node) {
            held.seats = exclusive ? NODE_SEATS : 1;
            add_tenant(occupancy, holds[i].node, (struct tenant){end_ms, held, running_id});
            held = (struct resources){0};
        }
    }
}

void occupancy_remove(struct occupancy *occupancy, uint32_t running_id, int64_t end_ms)
{
    size_t count = 0;
    const struct ps_hold *holds =
        ps_booking_holds(run_running(occupancy->run, running_id)->booking, &count);
    each_ending(occupancy, holds, count, end_ms, remove_ending);
    for (size_t i = 0; i < count; i++) {
        if (i && holds[i].node == holds[i - 1].node)
            continue;
        struct node_tenants *use = &occupancy->nodes[holds[i].node];
        size_t kept = 0;
        for (size_t at = 0; at < use->count; at++) {
            if (use->tenants[at].running_id == running_id)
                resources_add(&use->free, &use->tenants[at].held, 1);
            else
                use->tenants[kept++] = use->tenants[at];
        }
        use->count = kept;
        note_change(occupancy, holds[i].node);
    }
}
