#include "replay/queues/slurm/nodes/node_demand.h"

#include "model/gangs/gang_terms.h"
#include "model/slurm/config.h"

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

/* Under topology/block, a job spans the fewest blocks of the largest size that it exceeds. */
static void limit_blocks(struct nearness *near, const struct topology *topology, uint32_t nodes)
{
    uint32_t level = topology_block_level(topology, nodes), size = topology->block_sizes[level];
    near->block_level = size ? level + 1 : 0;
    near->most_blocks = size ? (nodes + size - 1) / size : 0;
}

/* `nodes` is the fewest that the job could have. Its segment counts those, or its own members. */
static struct nearness nearness_of(const struct topology *topology, const struct gang_terms *terms,
                                   const struct node_demand *demand, uint32_t nodes,
                                   uint32_t members_each, bool asks_for_switches)
{
    struct ps_locality own = topology_locality(topology, terms->within, terms->prefer_within);
    struct ps_locality all =
        topology_locality(topology, terms->gang_within, terms->gang_prefer_within);
    uint32_t own_most = MAX(own.within, own.prefer), all_most = MAX(all.within, all.prefer);
    struct nearness near = {.named = own_most || all_most,
                            .by_blocks = topology->plugin == PLUGIN_BLOCK,
                            .leaf_level =
                                MAX(topology_leaf_level(topology), MAX(own_most, all_most))};
    near.steers = near.named || topology->plugin >= PLUGIN_TREE ||
                  (topology->plugin == PLUGIN_TREE_IF_ASKED && asks_for_switches);
    if ((own_most || near.by_blocks) && (uint64_t)terms->segment * members_each < demand->members)
        near.segment = terms->segment * members_each;
    if (near.segment) {
        near.each = (struct level_range){own.within, own_most};
        near.all = (struct level_range){all.within,
                                        MAX(all_most, own.prefer < own.within ? own.prefer : 0)};
    } else {
        near.all = (struct level_range){MAX(own.within, all.within), MAX(own_most, all_most)};
    }
    if (near.by_blocks) {
        nodes = near.segment ? terms->segment : nodes;
        struct level_range *unit = near.segment ? &near.each : &near.all;
        unit->innermost = MAX(unit->innermost, topology_block_level(topology, nodes));
        if (topology->use <= LOCALITY_REQUIRED)
            limit_blocks(&near, topology, nodes);
    } else {
        near.all.innermost = near.each.innermost = near.leaf_level;
    }
    near.binds =
        demand->members > 1 && (near.all.outermost || near.each.outermost || near.block_level);
    return near;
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
                                 .job = job,
                                 .partition = partition_nodes,
                                 .limit_ms = run_has_estimate(run, job) ? run_expected_ms(run, job)
                                                                        : NO_LIMIT_MS};
    const struct topology *topology = &run_view(run)->prepared->topology;
    struct gang_terms terms = gang_terms_at(run_inputs(run)->workload, detail->gang_terms);
    /* Segments are of whole nodes, so they leave a total of GPUs no freedom. */
    bool has_segments = topology->count && terms.segment && terms.segment < demand.members;
    bool splits = gang.member.gpus &&
                  (gang.rest_count ||
                   (detail->min_nodes && !gang.member.extra && gang.member.ask == PS_ASK_WHOLE &&
                    !has_segments && !run_is_elastic(run, job)));
    uint32_t nodes = MAX(demand.members, detail->min_nodes);
    if (splits)
        split_into_gpus(&demand, &gang, detail->min_nodes ? detail->min_nodes : demand.least_nodes);
    if (topology->count && run_row_count(run, job) == 1)
        demand.near = nearness_of(topology, &terms, &demand, nodes, splits ? gang.member.gpus : 1,
                                  label_value(detail->system_fields, SWITCHES_FIELD) != NULL);
    /* Members that must share a node are as the tasks of `-N 1`. */
    if (!splits && MAX(demand.near.all.outermost, demand.near.each.outermost) >
                       topology_leaf_level(topology)) {
        demand.most_per_node = demand.members;
        demand.least_nodes = 1;
    }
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
