#include "replay/queues/slurm/nodes/node_demand.h"

void eligibility_release(struct eligibility *eligibility)
{
    keys_release(&eligibility->requests);
    arena_release(&eligibility->arena);
    free((void *)eligibility->found);
}

static int64_t least_share(const struct ps_fleet *fleet, const struct ps_request *member)
{
    int64_t least = PS_GPU;
    for (uint32_t kind = 0; kind < ps_fleet_size(fleet)->kinds; kind++) {
        int64_t share = ps_fleet_share(fleet, kind, member);
        least = share >= 0 ? MIN(least, share) : least;
    }
    return least * member->gpus;
}

static const uint64_t *bitmap_of(struct eligibility *eligibility, const struct occupancy *occupancy,
                                 const struct ps_request *member, const uint64_t *partition_nodes)
{
    const struct ps_fleet *fleet = run_fleet(occupancy->run);
    FREED bool *suits = allocate(ps_fleet_size(fleet)->types, sizeof *suits);
    uint64_t *bitmap = arena_allocate(&eligibility->arena, occupancy->words, sizeof *bitmap);
    for (uint32_t type = 0; type < ps_fleet_size(fleet)->types; type++)
        suits[type] = ps_type_check(fleet, type, member) == PS_FITS;
    for (uint32_t node = 0; node < occupancy->node_count; node++)
        bitmap_put(bitmap, node,
                   bitmap_has(partition_nodes, node) && suits[ps_fleet_type_of(fleet, node)]);
    return bitmap;
}

static const struct eligible_nodes *eligible_nodes(struct eligibility *eligibility,
                                                   const struct occupancy *occupancy,
                                                   const struct node_demand *demand,
                                                   const uint64_t *partition_nodes)
{
    const struct ps_fleet *fleet = run_fleet(occupancy->run);
    struct ps_gang gang = {.member = demand->member, .count = demand->members};
    /* The sums deal with these, but know nothing of a unified pool. */
    gang.member.cpu_milli = 0;
    if (!run_view(occupancy->run)->prepared->has_unified)
        gang.member.memory_mib = 0;
    uint32_t makes = ps_gang_make_count(fleet, &gang);

    struct {
        struct ps_request member;
        uint64_t makes, partition;
    } key = {gang.member, makes, (uintptr_t)partition_nodes};
    _Static_assert(sizeof key == sizeof key.member + 2 * sizeof(uint64_t),
                   "the key is hashed whole, so it must have no padding");
    uint32_t id = keys_add(&eligibility->requests, &key, sizeof key);
    if (id < eligibility->count)
        return eligibility->found[id];

    struct eligible_nodes *list = arena_allocate(&eligibility->arena, MAX(makes, 1), sizeof *list);
    for (uint32_t make = 0; make < MAX(makes, 1); make++) {
        struct ps_request member = makes ? ps_gang_on_make(fleet, &gang, make).member : gang.member;
        list[make] = (struct eligible_nodes){
            bitmap_of(eligibility, occupancy, &member, partition_nodes), member.constraint,
            least_share(fleet, &member), make + 1 < makes ? &list[make + 1] : NULL};
    }
    APPEND(eligibility->found, eligibility->count, eligibility->capacity, list);
    return list;
}

/* Rounds down, so that the GPUs together never need more than the job asked for. */
static void split_into_gpus(struct node_demand *demand, const struct ps_gang *gang,
                            uint32_t min_nodes)
{
    uint64_t gpus =
        (uint64_t)gang->count * gang->member.gpus + (uint64_t)gang->rest_count * gang->rest.gpus;
    demand->member.cpu_milli /= gang->member.gpus;
    demand->member.memory_mib /= gang->member.gpus;
    demand->member.gpus = 1;
    demand->members = (uint32_t)MIN(gpus, UINT32_MAX);
    demand->least_nodes = MIN(MAX(min_nodes, 1), demand->members);
    demand->most_per_node = MIN(demand->members - demand->least_nodes + 1, PS_MAX_NODE_DEVICES);
}

struct node_demand node_demand_of(struct eligibility *eligibility,
                                  const struct occupancy *occupancy, uint32_t job,
                                  const uint64_t *partition_nodes, bool exclusive)
{
    const struct run *run = occupancy->run;
    const struct job_detail *detail = job_detail(run_inputs(run)->workload, run_job(run, job));
    struct ps_gang gang = run_gang(run, job);
    struct node_demand demand = {.member = gang.member,
                                 .members = gang.count + gang.rest_count,
                                 .most_per_node = 1,
                                 .least_nodes = gang.count + gang.rest_count,
                                 .exclusive = exclusive,
                                 .limit_ms = detail->time_limit_ms ? run_expected_ms(run, job)
                                                                   : NO_LIMIT_MS};
    if (gang.member.gpus && (gang.rest_count || (detail->min_nodes && !gang.member.extra &&
                                                 gang.member.ask == PS_ASK_WHOLE)))
        split_into_gpus(&demand, &gang, detail->min_nodes ? detail->min_nodes : demand.least_nodes);
    demand.eligible = eligible_nodes(eligibility, occupancy, &demand, partition_nodes);
    return demand;
}

bool node_demand_could_fit(const struct node_demand *demand, const struct occupancy *occupancy)
{
    for (const struct eligible_nodes *eligible = demand->eligible; eligible;
         eligible = eligible->next) {
        struct resources need = node_demand_need(demand, eligible, 1);
        uint64_t room = 0;
        for (uint32_t node = bitmap_next(eligible->bitmap, occupancy->words, 0); node != NO_NODE;
             node = bitmap_next(eligible->bitmap, occupancy->words, node + 1)) {
            room += node_demand_room(demand, &need, &occupancy->capacities[node]);
            if (room >= demand->members)
                return true;
        }
    }
    return false;
}
