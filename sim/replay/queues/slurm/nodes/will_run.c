/* Slurm does not look for the very first start. It takes the running jobs away in batches, by their
 * ends, and tests after each batch; each batch reaches twice as far as the last. The job is planned
 * for the end of the first batch that suffices, on the nodes that cons_tres likes best by then.
 * That leaves more room for backfill than an exact plan would. */
#include "replay/queues/slurm/nodes/will_run.h"

enum { FIRST_BATCH_MS = 30 * 1000, SOONEST_MS = 1000 };

struct start_search {
    struct will_run *test;
    const struct node_demand *demand;
    const struct eligible_nodes *eligible;
    int64_t now_ms;
};

void will_run_init(struct will_run *test, struct selection *selection,
                   const struct calendars *calendars, int64_t window_linear_ms)
{
    uint32_t nodes = selection->occupancy->node_count;
    *test = (struct will_run){.selection = selection,
                              .calendars = calendars,
                              .window_linear_ms = window_linear_ms,
                              .groups = allocate(nodes, sizeof *test->groups),
                              .clear = allocate(nodes, sizeof *test->clear)};
}

void will_run_release(struct will_run *test)
{
    heap_release(&test->earliest);
    FREE_ALL(test->groups, test->clear);
}

static void list_groups(const struct start_search *search)
{
    struct will_run *test = search->test;
    const struct occupancy *occupancy = test->selection->occupancy;
    uint64_t *usable = test->selection->usable;
    for (uint32_t word = 0; word < occupancy->words; word++)
        usable[word] = search->eligible->bitmap[word] & occupancy->open[word];
    test->group_count = 0;
    for (uint32_t node = 0, end = 0;
         (node = bitmap_next(usable, occupancy->words, end)) != NO_NODE;) {
        end = bitmap_run_end(usable, test->calendars->edges, node);
        test->groups[test->group_count++] = (struct alike_nodes){
            &occupancy->nodes[node], calendars_of(test->calendars, node), node, end - node};
    }
}

/* Where the sums leave room but the engine finds none, at least one job must end first. */
static bool waits_for_an_end(const struct start_search *search, const struct alike_nodes *group)
{
    const struct occupancy *occupancy = search->test->selection->occupancy;
    return !occupancy->sums_decide && group->use->count &&
           ps_node_check(run_cluster(occupancy->run), group->first, &search->demand->member) !=
               PS_FITS;
}

/* When the nodes have this much free, if that is by `bound_ms`; else TIME_ENDLESS. */
static inline int64_t ready_ms(const struct start_search *search, const struct alike_nodes *group,
                               const struct resources *need, int64_t bound_ms)
{
    const struct node_use *use = group->use;
    struct resources free = use->free;
    if (resources_hold(&free, need) && !waits_for_an_end(search, group))
        return search->now_ms;
    for (size_t i = 0; i < use->count && use->tenants[i].end_ms <= bound_ms; i++) {
        resources_add(&free, &use->tenants[i].held, 1);
        if (resources_hold(&free, need))
            return MAX(use->tenants[i].end_ms, search->now_ms);
    }
    return TIME_ENDLESS;
}

/* Each place for a member has a first moment from `from_ms` on at which it is free and, if asked,
 * unreserved. Returns the moment by which enough have had theirs, or TIME_ENDLESS past `bound_ms`.
 * The heap keeps the earliest places, the last of them on top. */
static int64_t enough_places_ms(const struct start_search *search, const struct alike_nodes *groups,
                                size_t count, struct interval range, bool unreserved)
{
    const struct node_demand *demand = search->demand;
    struct heap *earliest = &search->test->earliest;
    int64_t bound_ms = range.end_ms, found_ms = TIME_ENDLESS;
    uint64_t places = 0;
    earliest->count = 0;
    for (size_t i = 0; i < count && bound_ms >= range.begin_ms; i++) {
        for (uint32_t members = 1; members <= demand->most_per_node; members++) {
            struct resources need = node_demand_need(demand, search->eligible, members);
            int64_t time_ms = ready_ms(search, &groups[i], &need, bound_ms);
            time_ms = MAX(time_ms, range.begin_ms);
            if (unreserved && time_ms <= bound_ms)
                time_ms = calendar_gap_ms(groups[i].reserved, time_ms, demand->limit_ms);
            if (time_ms > bound_ms)
                break;
            heap_push(earliest, (struct heap_item){.key = (uint64_t)(range.end_ms - time_ms),
                                                   .extra = groups[i].count});
            places += groups[i].count;
            while (places - earliest->items[0].extra >= demand->members)
                places -= heap_pop(earliest).extra;
            if (places >= demand->members) {
                found_ms = range.end_ms - (int64_t)earliest->items[0].key;
                bound_ms = found_ms - 1;
            }
        }
    }
    return found_ms;
}

/* The first moment in the range at which the job has room that it can keep for its whole limit. */
static int64_t first_start_ms(const struct start_search *search, struct interval range)
{
    const struct will_run *test = search->test;
    for (;;) {
        int64_t time_ms = enough_places_ms(search, test->groups, test->group_count, range, true);
        if (time_ms == range.begin_ms || time_ms == TIME_ENDLESS || search->demand->members == 1)
            return time_ms;
        range.begin_ms = time_ms;
    }
}

static bool is_clear(const struct start_search *search, const struct alike_nodes *group,
                     int64_t start_ms)
{
    return calendar_gap_ms(group->reserved, start_ms, search->demand->limit_ms) == start_ms;
}

/* The last end in the first batch that gives the job room on the clear nodes. */
static int64_t batch_end_ms(const struct start_search *search, int64_t start_ms)
{
    const struct will_run *test = search->test;
    int64_t needed_ms = enough_places_ms(search, test->clear, test->clear_count,
                                         (struct interval){search->now_ms, start_ms}, false);
    if (needed_ms == search->now_ms)
        return needed_ms;
    int64_t base_ms = TIME_ENDLESS, reach_ms = FIRST_BATCH_MS, last_ms = needed_ms;
    for (size_t i = 0; i < test->clear_count; i++)
        if (test->clear[i].use->count)
            base_ms = MIN(base_ms, test->clear[i].use->tenants[0].end_ms);
    base_ms = MAX(base_ms, search->now_ms);
    base_ms = floor_to(base_ms, FIRST_BATCH_MS) + FIRST_BATCH_MS;
    while (base_ms + reach_ms < needed_ms)
        reach_ms += test->window_linear_ms ? test->window_linear_ms : reach_ms;
    for (size_t i = 0; i < test->clear_count; i++) {
        const struct node_use *use = test->clear[i].use;
        for (size_t at = 0; at < use->count && use->tenants[at].end_ms <= base_ms + reach_ms; at++)
            last_ms = MAX(last_ms, use->tenants[at].end_ms);
    }
    return last_ms;
}

/* Lists the room that the clear nodes have by `ended_ms` and can keep from `start_ms`. */
static bool list_room(const struct start_search *search, int64_t ended_ms, int64_t start_ms)
{
    const struct will_run *test = search->test;
    struct node_spans *spans = &test->selection->spans;
    struct resources need = node_demand_need(search->demand, search->eligible, 1);
    uint64_t total = 0;
    spans->count = 0;
    for (const struct alike_nodes *group = test->clear; group < test->clear + test->clear_count;
         group++) {
        const struct node_use *use = group->use;
        struct resources free = use->free;
        size_t ended = 0;
        while (ended < use->count && use->tenants[ended].end_ms <= ended_ms)
            resources_add(&free, &use->tenants[ended++].held, 1);
        uint32_t room = node_demand_room(search->demand, &need, &free);
        if (!room || !is_clear(search, group, start_ms) ||
            (!ended && waits_for_an_end(search, group)))
            continue;
        APPEND(spans->items, spans->count, spans->capacity,
               (struct node_span){group->first, group->count, room});
        total += (uint64_t)room * group->count;
    }
    return total >= search->demand->members;
}

/* On success the selection's spans are the nodes to choose from. */
static int64_t planned_start_ms(const struct start_search *search, int64_t horizon_ms)
{
    struct will_run *test = search->test;
    list_groups(search);
    for (int64_t start_ms = search->now_ms + SOONEST_MS; start_ms <= horizon_ms;) {
        start_ms = first_start_ms(search, (struct interval){start_ms, horizon_ms});
        if (start_ms == TIME_ENDLESS)
            break;
        test->clear_count = 0;
        for (size_t i = 0; i < test->group_count; i++)
            if (is_clear(search, &test->groups[i], start_ms))
                test->clear[test->clear_count++] = test->groups[i];
        int64_t ended_ms = batch_end_ms(search, start_ms), first_ms = start_ms;
        start_ms = MAX(start_ms, ended_ms);
        if (start_ms <= horizon_ms && list_room(search, ended_ms, start_ms))
            return start_ms;
        ensure(start_ms > first_ms);
    }
    return TIME_ENDLESS;
}

int64_t will_run_ms(struct will_run *test, const struct node_demand *demand, int64_t horizon_ms)
{
    struct start_search search = {test, demand, demand->eligible,
                                  run_now(test->selection->occupancy->run)};
    int64_t best_ms = TIME_ENDLESS;
    for (; search.eligible; search.eligible = search.eligible->next) {
        int64_t start_ms = planned_start_ms(&search, MIN(horizon_ms, best_ms - 1));
        if (start_ms < best_ms)
            selection_choose_consecutive(test->selection, demand->members);
        best_ms = MIN(best_ms, start_ms);
    }
    return best_ms;
}
