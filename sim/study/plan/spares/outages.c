#include "study/plan/spares/outages.h"

#include "base/containers/sorting.h"

/* One of today's nodes by its index, or a new one by its place in its row. */
struct critical_node {
    const char *row; /* NULL for one of today's */
    uint32_t place;
};

struct critical_set {
    const struct critical_set *earlier;
    const struct critical_node *nodes;
    size_t count;
};

struct ranked_node {
    double size[3];
    uint32_t node;
};

static int larger_first(const void *left, const void *right)
{
    const struct ranked_node *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(a->size); i++)
        if (a->size[i] != b->size[i])
            return ORDER(b->size[i], a->size[i]);
    return ORDER(a->node, b->node);
}

static void add_size(const struct ps_node_spec *node, struct ranked_node *group)
{
    group->size[0] += (double)node_gpus(node);
    for (size_t d = 0; d < node->device_spec_count; d++)
        group->size[1] += (double)node->devices[d].count * node->devices[d].memory_mib;
    group->size[2] += node->cpu_milli == PS_UNLIMITED ? HUGE_VAL : node->cpu_milli;
}

/* The groups, the largest first. */
static struct ranked_node *by_size(const struct cluster *cluster, const struct spare_groups *groups,
                                   size_t *count)
{
    struct ranked_node *ranked = allocate(cluster->count, sizeof *ranked);
    *count = 0;
    for (uint32_t first = 0; first < cluster->count; first++) {
        if (groups->first[first] != first)
            continue;
        struct ranked_node *group = &ranked[(*count)++];
        group->node = first;
        for (uint32_t n = first; n != KEY_NONE; n = groups->next[n])
            add_size(&cluster->nodes[n], group);
    }
    qsort(ranked, *count, sizeof *ranked, larger_first);
    return ranked;
}

void take_largest_down(struct cluster *cluster, const struct plan_problem *problem)
{
    size_t up = 0;
    SCOPED(spare_groups) groups = spare_groups_of(problem, cluster);
    FREED struct ranked_node *ranked = by_size(cluster, &groups, &up);
    for (size_t i = 0; i < up && i < problem->spare; i++)
        for (uint32_t n = ranked[i].node; n != KEY_NONE; n = groups.next[n])
            cluster->facts[n].state = NODE_DOWN;
}

const uint32_t *outage_at(const struct outages *outages, size_t index, size_t *count)
{
    uint32_t start = index ? outages->ends.items[index - 1] : 0;
    *count = outages->ends.items[index] - start;
    return outages->nodes.items + start;
}

/* Of the groups that `nodes` stand for. Sorts them, and leaves out a repeat. */
static void add_outage(struct outages *outages, uint32_t *nodes)
{
    qsort(nodes, outages->size, sizeof *nodes, by_uint32);
    if (keys_add(&outages->seen, nodes, outages->size * sizeof *nodes) < outages->count)
        return;
    outages->count++;
    for (size_t i = 0; i < outages->size; i++)
        for (uint32_t n = nodes[i]; n != KEY_NONE; n = outages->groups.next[n])
            id_list_add(&outages->nodes, n);
    id_list_add(&outages->ends, (uint32_t)outages->nodes.count);
}

/* A row with fewer nodes than it had gives its last free one. KEY_NONE if there is none. */
static uint32_t find_critical(const struct plan_problem *problem, const struct cluster *cluster,
                              struct critical_node wanted, const bool *taken)
{
    if (!wanted.row)
        return wanted.place;
    uint32_t found = KEY_NONE, place = 0;
    for (size_t n = problem->inputs.cluster->count; n < cluster->count; n++) {
        if (!same_text(cluster->facts[n].row_name, wanted.row) || taken[n])
            continue;
        found = (uint32_t)n;
        if (place++ >= wanted.place)
            break;
    }
    return found;
}

void outages_likely(struct outages *outages, const struct plan_problem *problem,
                    const struct cluster *cluster)
{
    *outages = (struct outages){.complete = true};
    if (problem->spare == 0)
        return;
    size_t up = 0;
    const struct spare_groups *groups = &outages->groups;
    outages->groups = spare_groups_of(problem, cluster);
    FREED struct ranked_node *largest = by_size(cluster, groups, &up);
    outages->size = MIN(problem->spare, up);
    outages->complete = outages->size == up;
    FREED uint32_t *nodes = allocate(outages->size, sizeof *nodes);
    for (const struct critical_set *set = problem->critical; up > 0; set = set->earlier) {
        FREED bool *taken = allocate(cluster->count, sizeof *taken);
        size_t count = 0;
        for (size_t i = 0; set && i < set->count && count < outages->size; i++) {
            uint32_t node = find_critical(problem, cluster, set->nodes[i], taken);
            node = node == KEY_NONE ? node : groups->first[node];
            if (node == KEY_NONE || taken[node])
                continue;
            nodes[count++] = node;
            for (; node != KEY_NONE; node = groups->next[node])
                taken[node] = true;
        }
        for (size_t i = 0; count < outages->size; i++)
            if (!taken[largest[i].node])
                nodes[count++] = largest[i].node;
        add_outage(outages, nodes);
        if (!set)
            break;
    }
}

void note_critical(struct plan_problem *problem, const struct cluster *cluster,
                   const uint32_t *nodes, size_t count, struct arena *arena)
{
    struct critical_node *critical = arena_allocate(arena, count, sizeof *critical);
    SCOPED(spare_groups) groups = spare_groups_of(problem, cluster);
    FREED bool *taken = allocate(cluster->count, sizeof *taken);
    size_t today = problem->inputs.cluster->count, kept = 0;
    for (size_t i = 0; i < count; taken[nodes[i++]] = true) {
        if (groups.first[nodes[i]] != nodes[i])
            continue;
        const char *row = nodes[i] < today ? NULL : cluster->facts[nodes[i]].row_name;
        struct critical_node *own = &critical[kept++];
        *own = (struct critical_node){row, row ? 0 : nodes[i]};
        /* Those of the set that come before it will have been taken. */
        for (size_t n = today; n < nodes[i]; n++)
            own->place += !taken[n] && same_text(cluster->facts[n].row_name, row);
    }
    struct critical_set set = {problem->critical, critical, kept};
    problem->critical = arena_duplicate(arena, &set, 1, sizeof set);
}

/* A group, and the first of the neighbours that it is interchangeable with. */
struct candidate {
    uint32_t node, first, type;
    double busy; /* of the first */
    size_t next; /* the position of the next candidate with another `first` */
};

static int busier_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return THEN(ORDER(b->busy, a->busy), ORDER(a->node, b->node));
}

static struct candidate *list_candidates(const struct plan_problem *problem,
                                         const struct result *all_up, const struct outages *outages,
                                         size_t *count)
{
    const struct cluster *cluster = all_up->inputs.cluster;
    FREED bool *repeats = spare_groups_repeating(&outages->groups, problem, all_up);
    struct candidate *items = allocate(cluster->count, sizeof *items);
    *count = 0;
    for (uint32_t n = 0; n < cluster->count; n++) {
        if (outages->groups.first[n] != n)
            continue;
        struct candidate own = {n, n, ps_fleet_type_of(all_up->fleet, n), 0, 0};
        for (uint32_t each = n; each != KEY_NONE; each = outages->groups.next[each])
            own.busy += outages->busy[each];
        const struct candidate *last = *count ? &items[*count - 1] : NULL;
        if (last && repeats[n])
            own = (struct candidate){n, last->first, own.type, last->busy, 0};
        items[(*count)++] = own;
    }
    qsort(items, *count, sizeof *items, busier_first);
    for (size_t i = *count; i-- > 0;)
        items[i].next =
            i + 1 < *count && items[i + 1].first == items[i].first ? items[i + 1].next : i + 1;
    return items;
}

static double *gpu_time_by_node(const struct result *result)
{
    double *busy = allocate(result->inputs.cluster->count, sizeof *busy);
    for (size_t i = 0; i < result->placement_count; i++) {
        const struct placement *held = &result->placements[i];
        int64_t end_ms = held->end_ms == TIME_NONE ? result->last_event_ms : held->end_ms;
        busy[held->hold.node] +=
            (double)held->hold.allocated * (double)(end_ms - held->start_ms + 1);
    }
    return busy;
}

/* Losing nodes of one type is the likeliest to leave some jobs with nowhere to go. */
static void add_each_type(struct outages *outages, const struct candidate *items, size_t count,
                          size_t types, size_t most)
{
    FREED bool *done = allocate(types, sizeof *done);
    FREED uint32_t *nodes = allocate(outages->size, sizeof *nodes);
    for (size_t lead = 0; lead < count && outages->count < most; lead++) {
        uint32_t type = items[lead].type;
        size_t filled = 0;
        for (int others = 0; others < 2 && !done[type]; others++)
            for (size_t i = 0; i < count && filled < outages->size; i++)
                if ((items[i].type != type) == others)
                    nodes[filled++] = items[i].node;
        if (!done[type])
            add_outage(outages, nodes);
        done[type] = true;
    }
}

/* Every combination, but of interchangeable nodes only the first ones. False if it was cut off. */
static bool add_combinations(struct outages *outages, const struct candidate *items, size_t count,
                             size_t most)
{
    size_t size = outages->size;
    FREED size_t *at = allocate(size, sizeof *at);
    FREED uint32_t *nodes = allocate(size, sizeof *nodes);
    for (size_t moved = 0; outages->count < most;) {
        for (size_t i = moved + 1; i < size; i++)
            at[i] = at[i - 1] + 1;
        for (size_t i = 0; i < size; i++)
            nodes[i] = items[at[i]].node;
        add_outage(outages, nodes);
        for (moved = size; moved > 0 && items[at[moved - 1]].next + size - moved >= count;)
            moved--;
        if (moved-- == 0)
            return true;
        at[moved] = items[at[moved]].next;
    }
    return false;
}

void outages_add_others(struct outages *outages, const struct plan_problem *problem,
                        const struct result *all_up, size_t most)
{
    size_t count = 0;
    outages->busy = gpu_time_by_node(all_up);
    FREED struct candidate *items = list_candidates(problem, all_up, outages, &count);
    add_each_type(outages, items, count, ps_fleet_size(all_up->fleet)->types, most);
    outages->complete = add_combinations(outages, items, count, most);
}

void outages_release(struct outages *outages)
{
    FREE_ALL(outages->nodes.items, outages->ends.items, outages->busy);
    spare_groups_release(&outages->groups);
    keys_release(&outages->seen);
}
