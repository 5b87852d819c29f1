/* Slurm does not look for the very first start. It takes the running jobs away in batches, by their
 * ends, and tests after each batch; each batch reaches twice as far as the last. The job is planned
 * for the end of the first batch that suffices, on the nodes that cons_tres likes best by then.
 * That leaves more room for backfill than an exact plan would. */
#include "replay/queues/slurm/nodes/will_run.h"

enum { FIRST_BATCH_MS = 30 * 1000, SOONEST_MS = 1000 };

struct start_search {
    struct will_run *test;
    const struct occupancy *occupancy;
    const struct node_demand *demand;
    const struct eligible_nodes *eligible;
    struct resources need;       /* of one member */
    const int64_t *gpus_free_ms; /* by node; it rules most of them out at a glance */
    int64_t now_ms;
};

void will_run_init(struct will_run *test, struct selection *selection,
                   const struct calendars *calendars, int64_t window_linear_ms)
{
    *test = (struct will_run){.selection = selection,
                              .calendars = calendars,
                              .window_linear_ms = window_linear_ms,
                              .firsts = allocate(selection->occupancy->words, sizeof(uint64_t))};
}

void will_run_release(struct will_run *test)
{
    heap_release(&test->earliest);
    free(test->firsts);
}

/* ---- Groups of nodes --------------------------------------------------------------------- */

static void find_groups(const struct start_search *search)
{
    struct will_run *test = search->test;
    uint64_t *usable = test->selection->usable, carry = 0;
    for (uint32_t word = 0; word < search->occupancy->words; word++) {
        usable[word] = search->eligible->bitmap[word] & search->occupancy->open[word];
        test->firsts[word] =
            usable[word] & (test->calendars->edges[word] | ~(usable[word] << 1 | carry));
        carry = usable[word] >> 63;
    }
}

/* The groups that begin in this word and have the GPUs by then. It has no branch to mispredict. */
static inline uint64_t groups_by(const struct start_search *search, uint32_t word, int64_t time_ms)
{
    const int64_t *free_ms = &search->gpus_free_ms[(size_t)word * 64];
    uint64_t groups = 0;
    for (uint64_t bits = search->test->firsts[word]; bits; bits &= bits - 1)
        groups |= bits & -bits & -(uint64_t)(free_ms[__builtin_ctzll(bits)] <= time_ms);
    return groups;
}

static inline uint32_t take_node(uint64_t *groups, uint32_t word)
{
    uint32_t node = word * 64 + (uint32_t)__builtin_ctzll(*groups);
    *groups &= *groups - 1;
    return node;
}

static inline uint32_t group_size(const struct start_search *search, uint32_t node)
{
    const struct will_run *test = search->test;
    return bitmap_run_end(test->selection->usable, test->calendars->edges, node) - node;
}

static inline int64_t gap_ms(const struct start_search *search, uint32_t node, int64_t from_ms)
{
    return calendar_gap_ms(calendars_of(search->test->calendars, node), from_ms,
                           search->demand->limit_ms);
}

/* Could the job run from then on without touching a reservation of the node? */
static inline bool is_clear(const struct start_search *search, uint32_t node, int64_t start_ms)
{
    return gap_ms(search, node, start_ms) == start_ms;
}

/* Where the sums leave room but the engine finds none, at least one job must end first. */
static bool waits_for_an_end(const struct start_search *search, uint32_t node)
{
    const struct occupancy *occupancy = search->occupancy;
    return !occupancy->sums_decide && occupancy->nodes[node].count &&
           ps_node_check(run_cluster(occupancy->run), node, &search->demand->member) != PS_FITS;
}

/* When the node has this much free; or TIME_ENDLESS. */
static inline int64_t ready_ms(const struct start_search *search, uint32_t node,
                               const struct resources *need)
{
    const struct node_tenants *use = &search->occupancy->nodes[node];
    struct resources free = use->free;
    if (resources_hold(&free, need) && !waits_for_an_end(search, node))
        return search->now_ms;
    for (size_t i = 0; i < use->count; i++) {
        resources_add(&free, &use->tenants[i].held, 1);
        if (resources_hold(&free, need))
            return MAX(use->tenants[i].end_ms, search->now_ms);
    }
    return TIME_ENDLESS;
}

/* ---- Enough places ----------------------------------------------------------------------- */

/* The earliest places for members that have been found. The heap has the last of them on top. */
struct earliest_places {
    struct interval range;
    int64_t bound_ms; /* no later place is of use */
    uint64_t count;
};

static inline void add_places(const struct start_search *search, struct earliest_places *places,
                              uint32_t node, int64_t time_ms)
{
    struct heap *heap = &search->test->earliest;
    uint32_t wanted = search->demand->members;
    if (wanted == 1) {
        places->count = 1;
        places->bound_ms = time_ms - 1;
        return;
    }
    uint32_t size = group_size(search, node);
    heap_push(heap,
              (struct heap_item){.key = (uint64_t)(places->range.end_ms - time_ms), .extra = size});
    places->count += size;
    while (places->count - heap->items[0].extra >= wanted)
        places->count -= heap_pop(heap).extra;
    if (places->count >= wanted)
        places->bound_ms = places->range.end_ms - (int64_t)heap->items[0].key - 1;
}

/* With `clear_at_ms`, a place counts from when it is free, if its node is clear at that time.
 * With TIME_NONE, from when it is both free and clear. */
static inline void add_node(const struct start_search *search, struct earliest_places *places,
                            uint32_t node, int64_t clear_at_ms)
{
    int64_t least_ms = MAX(search->gpus_free_ms[node], places->range.begin_ms);
    if (least_ms > places->bound_ms ||
        (clear_at_ms == TIME_NONE ? gap_ms(search, node, least_ms) > places->bound_ms
                                  : !is_clear(search, node, clear_at_ms)))
        return;
    for (uint32_t members = 1; members <= search->demand->most_per_node; members++) {
        struct resources need = node_demand_need(search->demand, search->eligible, members);
        int64_t time_ms = ready_ms(search, node, &need);
        time_ms = MAX(time_ms, places->range.begin_ms);
        if (clear_at_ms == TIME_NONE && time_ms <= places->bound_ms)
            time_ms = gap_ms(search, node, time_ms);
        if (time_ms > places->bound_ms)
            return;
        add_places(search, places, node, time_ms);
    }
}

/* The moment in the range by which there have been places for all members; or TIME_ENDLESS. */
static int64_t enough_places_ms(const struct start_search *search, struct interval range,
                                int64_t clear_at_ms)
{
    struct earliest_places places = {range, range.end_ms, 0};
    search->test->earliest.count = 0;
    for (uint32_t word = 0; word < search->occupancy->words; word++)
        for (uint64_t groups = groups_by(search, word, places.bound_ms);
             groups && places.bound_ms >= range.begin_ms;)
            add_node(search, &places, take_node(&groups, word), clear_at_ms);
    return places.count >= search->demand->members ? places.bound_ms + 1 : TIME_ENDLESS;
}

/* The first moment in the range at which the job has room that it can keep for its whole limit. */
static int64_t first_start_ms(const struct start_search *search, struct interval range)
{
    for (;;) {
        int64_t time_ms = enough_places_ms(search, range, TIME_NONE);
        if (time_ms == range.begin_ms || time_ms == TIME_ENDLESS || search->demand->members == 1)
            return time_ms;
        range.begin_ms = time_ms;
    }
}

/* ---- Batches ----------------------------------------------------------------------------- */

static bool frees_a_clear_node(const struct start_search *search, const struct ending *ending,
                               int64_t start_ms)
{
    const uint64_t *usable = search->test->selection->usable;
    for (uint32_t node = ending->first;
         (node = bitmap_next(usable, search->occupancy->words, node)) - ending->first <
         ending->count;
         node += group_size(search, node))
        if (is_clear(search, node, start_ms))
            return true;
    return false;
}

/* The last end in the first batch that gives the job room on the nodes that are clear then. */
static int64_t batch_end_ms(const struct start_search *search, int64_t start_ms)
{
    int64_t needed_ms =
        enough_places_ms(search, (struct interval){search->now_ms, start_ms}, start_ms);
    if (needed_ms == search->now_ms)
        return needed_ms;
    const struct ending *endings = search->occupancy->endings, *first = endings;
    while (!frees_a_clear_node(search, first, start_ms))
        first++;
    int64_t base_ms = floor_to(MAX(first->end_ms, search->now_ms), FIRST_BATCH_MS) + FIRST_BATCH_MS;
    int64_t reach_ms = FIRST_BATCH_MS, step_ms = search->test->window_linear_ms;
    if (step_ms && base_ms + reach_ms < needed_ms)
        reach_ms += floor_to(needed_ms - base_ms - reach_ms + step_ms - 1, step_ms);
    while (base_ms + reach_ms < needed_ms)
        reach_ms *= 2;
    const struct ending *last =
        &endings[occupancy_endings_by(search->occupancy, base_ms + reach_ms) - 1];
    while (!frees_a_clear_node(search, last, start_ms))
        last--;
    return last->end_ms;
}

static uint32_t room_by(const struct start_search *search, uint32_t node, int64_t ended_ms)
{
    const struct node_tenants *use = &search->occupancy->nodes[node];
    struct resources free = use->free;
    size_t ended = 0;
    while (ended < use->count && use->tenants[ended].end_ms <= ended_ms)
        resources_add(&free, &use->tenants[ended++].held, 1);
    uint32_t room = node_demand_room(search->demand, &search->need, &free);
    return room && !ended && waits_for_an_end(search, node) ? 0 : room;
}

/* Lists the room that there is by `ended_ms` on the nodes that are clear at both starts. */
static bool list_room(const struct start_search *search, int64_t ended_ms, struct interval starts)
{
    struct node_spans *spans = &search->test->selection->spans;
    uint64_t total = 0;
    spans->count = 0;
    for (uint32_t word = 0; word < search->occupancy->words; word++) {
        for (uint64_t groups = groups_by(search, word, ended_ms); groups;) {
            uint32_t node = take_node(&groups, word);
            if (!is_clear(search, node, starts.end_ms) || !is_clear(search, node, starts.begin_ms))
                continue;
            struct node_span span = {node, group_size(search, node),
                                     room_by(search, node, ended_ms)};
            if (span.room)
                APPEND(spans->items, spans->count, spans->capacity, span);
            total += (uint64_t)span.room * span.count;
        }
    }
    return total >= search->demand->members;
}

/* On success the selection's spans are the nodes to choose from. */
static int64_t planned_start_ms(const struct start_search *search, int64_t horizon_ms)
{
    find_groups(search);
    for (int64_t start_ms = search->now_ms + SOONEST_MS; start_ms <= horizon_ms;) {
        int64_t first_ms = first_start_ms(search, (struct interval){start_ms, horizon_ms});
        if (first_ms == TIME_ENDLESS)
            break;
        int64_t ended_ms = batch_end_ms(search, first_ms);
        start_ms = MAX(first_ms, ended_ms);
        if (start_ms <= horizon_ms &&
            list_room(search, ended_ms, (struct interval){first_ms, start_ms}))
            return start_ms;
        ensure(start_ms > first_ms);
    }
    return TIME_ENDLESS;
}

int64_t will_run_ms(struct will_run *test, const struct node_demand *demand, int64_t horizon_ms)
{
    const struct occupancy *occupancy = test->selection->occupancy;
    int64_t best_ms = TIME_ENDLESS;
    for (const struct eligible_nodes *eligible = demand->eligible; eligible;
         eligible = eligible->next) {
        struct resources need = node_demand_need(demand, eligible, 1);
        struct start_search search = {
            test,
            occupancy,
            demand,
            eligible,
            need,
            &occupancy->gpus_free_ms[gpu_level(&need) * occupancy->node_count],
            run_now(occupancy->run)};
        int64_t start_ms = planned_start_ms(&search, MIN(horizon_ms, best_ms - 1));
        if (start_ms < best_ms)
            selection_choose_consecutive(test->selection, demand->members);
        best_ms = MIN(best_ms, start_ms);
    }
    return best_ms;
}
