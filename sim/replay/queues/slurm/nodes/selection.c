#include "replay/queues/slurm/nodes/selection.h"

void selection_init(struct selection *selection, struct occupancy *occupancy)
{
    *selection = (struct selection){.occupancy = occupancy,
                                    .usable = allocate(occupancy->words, sizeof(uint64_t))};
    switches_init(&selection->switches, occupancy);
}

void selection_release(struct selection *selection)
{
    switches_release(&selection->switches);
    FREE_ALL(selection->usable, selection->spans.items, selection->chosen.items, selection->runs,
             selection->nodes);
}

/* ---- Room -------------------------------------------------------------------------------- */

static struct ps_request member_of(const struct node_demand *demand,
                                   const struct eligible_nodes *eligible)
{
    struct ps_request member = demand->member;
    member.constraint = eligible->constraint;
    return member;
}

static uint32_t room_by_engine(const struct occupancy *occupancy, const struct node_demand *demand,
                               const struct eligible_nodes *eligible, uint32_t node)
{
    const struct ps_cluster *cluster = run_cluster(occupancy->run);
    struct ps_request member = member_of(demand, eligible);
    if (occupancy->nodes[node].free.seats < node_demand_need(demand, eligible, 1).seats)
        return 0;
    return demand->most_per_node > 1 ? ps_node_room(cluster, node, &member, demand->most_per_node)
                                     : ps_node_check(cluster, node, &member) == PS_FITS;
}

/* Lists the nodes with room until that comes to `enough`. Says whether the job fits. */
static bool list_room(struct selection *selection, const struct node_demand *demand,
                      const struct eligible_nodes *eligible, struct node_filter filter,
                      uint64_t enough)
{
    const struct occupancy *occupancy = selection->occupancy;
    uint32_t words = occupancy->words;
    struct resources need = node_demand_need(demand, eligible, 1);
    const uint64_t *with_gpus = &occupancy->with_gpus[gpu_level(&need) * words];
    for (uint32_t word = 0; word < words; word++)
        selection->usable[word] = eligible->bitmap[word] & filter.allowed[word] & with_gpus[word];

    const uint64_t *edges = filter.calendars ? filter.calendars->edges : occupancy->unlike;
    int64_t until_ms = run_now(occupancy->run) + demand->limit_ms;
    struct node_spans *spans = &selection->spans;
    uint64_t total = 0;
    spans->count = 0;
    for (uint32_t node = 0, end = 0;
         total < enough && (node = bitmap_next(selection->usable, words, end)) != NO_NODE;) {
        end = bitmap_run_end(selection->usable, edges, node);
        if (filter.calendars && calendars_first_ms(filter.calendars, node) <= until_ms)
            continue;
        uint32_t room = occupancy->sums_decide
                            ? node_demand_room(demand, &need, &occupancy->nodes[node].free)
                            : room_by_engine(occupancy, demand, eligible, node);
        if (room)
            APPEND(spans->items, spans->count, spans->capacity,
                   (struct node_span){node, end - node, room});
        total += (uint64_t)room * (end - node);
    }
    return total >= demand->members &&
           (!demand->near.binds || switches_hold_on(&selection->switches, demand, spans));
}

bool selection_fits(struct selection *selection, const struct node_demand *demand,
                    struct node_filter filter)
{
    if (demand->has_rows) {
        struct ps_booking *trial = selection_book_by_engine(selection, demand, filter);
        ps_release(run_cluster(selection->occupancy->run), trial);
        return trial != NULL;
    }
    for (const struct eligible_nodes *eligible = demand->eligible; eligible;
         eligible = eligible->next)
        if (list_room(selection, demand, eligible, filter,
                      demand->near.binds ? UINT64_MAX : demand->members))
            return true;
    return false;
}

bool selection_could_be_near(struct selection *selection, const struct node_demand *demand)
{
    const struct occupancy *occupancy = selection->occupancy;
    if (!demand->near.binds)
        return true;
    for (const struct eligible_nodes *eligible = demand->eligible; eligible;
         eligible = eligible->next) {
        struct resources need = node_demand_need(demand, eligible, 1);
        switches_clear(&selection->switches);
        for (uint32_t node = bitmap_next(eligible->bitmap, occupancy->words, 0); node != NO_NODE;
             node = bitmap_next(eligible->bitmap, occupancy->words, node + 1)) {
            uint32_t room = node_demand_room(demand, &need, &occupancy->capacities[node]);
            switches_count(&selection->switches, (struct node_span){node, 1, room}, 1);
        }
        if (switches_hold(&selection->switches, demand))
            return true;
    }
    return false;
}

/* ---- Choice ------------------------------------------------------------------------------ */

/* Chooses the span's nodes from its first, and returns how many members are left over. */
static uint32_t take(struct selection *selection, struct node_span span, uint32_t members)
{
    struct node_spans *chosen = &selection->chosen;
    uint32_t filled = MIN(span.count, members / span.room);
    if (filled)
        APPEND(chosen->items, chosen->count, chosen->capacity,
               (struct node_span){span.first, filled, span.room});
    members -= filled * span.room;
    if (!members || filled == span.count)
        return members;
    APPEND(chosen->items, chosen->count, chosen->capacity,
           (struct node_span){span.first + filled, 1, members});
    return 0;
}

static void list_runs(struct selection *selection)
{
    const struct node_span *spans = selection->spans.items;
    selection->run_count = 0;
    for (size_t i = 0; i < selection->spans.count; i++) {
        uint64_t weight = selection->occupancy->nodes[spans[i].first].weight;
        if (i == 0 || spans[i - 1].first + spans[i - 1].count != spans[i].first ||
            selection->runs[selection->run_count - 1].weight != weight)
            APPEND(selection->runs, selection->run_count, selection->run_capacity,
                   (struct consecutive_nodes){.first = i, .weight = weight});
        struct consecutive_nodes *run = &selection->runs[selection->run_count - 1];
        run->end = i + 1;
        run->room += (uint64_t)spans[i].room * spans[i].count;
    }
}

/* The lowest weight; then the smallest run that suffices; failing that, the largest. */
static bool is_better(const struct consecutive_nodes *run, const struct consecutive_nodes *best,
                      uint32_t members)
{
    if (!best->room || run->weight != best->weight)
        return !best->room || run->weight < best->weight;
    return best->room >= members ? run->room >= members && run->room < best->room
                                 : run->room > best->room;
}

static void choose_consecutive(struct selection *selection, uint32_t members)
{
    const struct node_span *spans = selection->spans.items;
    list_runs(selection);
    selection->chosen.count = 0;
    while (members) {
        struct consecutive_nodes *best = selection->runs;
        for (size_t i = 1; i < selection->run_count; i++)
            if (selection->runs[i].room && is_better(&selection->runs[i], best, members))
                best = &selection->runs[i];
        ensure(best->room);
        best->room = 0;
        /* One node that holds all the rest is preferred to the run's first nodes. */
        size_t from = best->first;
        while (from < best->end && spans[from].room < members)
            from++;
        for (size_t i = from < best->end ? from : best->first; members && i < best->end; i++)
            members = take(selection, spans[i], members);
    }
}

void selection_choose(struct selection *selection, const struct node_demand *demand)
{
    if (demand->near.steers)
        switches_choose(&selection->switches, demand, &selection->spans, &selection->chosen);
    else
        choose_consecutive(selection, demand->members);
}

static double load_of(const struct occupancy *occupancy, uint32_t node)
{
    const struct resources *all = &occupancy->capacities[node];
    return (double)(all->cpu_milli - occupancy->nodes[node].free.cpu_milli) /
           (double)MAX(all->cpu_milli, 1);
}

static void choose_least_loaded(struct selection *selection, uint32_t members)
{
    const struct occupancy *occupancy = selection->occupancy;
    struct node_spans *spans = &selection->spans;
    selection->chosen.count = 0;
    while (members) {
        struct node_span *best = NULL;
        for (struct node_span *span = spans->items; span < spans->items + spans->count; span++)
            if (span->room && (!best || THEN(ORDER(occupancy->nodes[span->first].weight,
                                                   occupancy->nodes[best->first].weight),
                                             ORDER(load_of(occupancy, span->first),
                                                   load_of(occupancy, best->first))) < 0))
                best = span;
        ensure(best);
        members = take(selection, *best, members);
        best->room = 0;
    }
}

static void list_nodes(struct selection *selection, const struct node_spans *spans, bool by_member)
{
    selection->node_count = 0;
    for (const struct node_span *span = spans->items; span < spans->items + spans->count; span++)
        for (uint32_t node = span->first; node < span->first + span->count; node++)
            for (uint32_t i = 0; i < (by_member ? span->room : 1); i++)
                APPEND(selection->nodes, selection->node_count, selection->node_capacity, node);
}

/* The policy is asked for one node at a time, among those that are left. */
static bool choose_by_policy(struct selection *selection, struct ps_gang one, uint32_t members)
{
    struct run *run = selection->occupancy->run;
    list_nodes(selection, &selection->spans, false);
    selection->chosen.count = 0;
    while (members) {
        struct ps_booking *trial = run_trial_within(
            run, &one, &(struct ps_node_set){selection->nodes, selection->node_count, false});
        if (!trial)
            return false;
        uint32_t node = ps_booking_holds(trial, &(size_t){0})->node;
        ps_release(run_cluster(run), trial);
        const struct node_span *span = selection->spans.items;
        while (node >= span->first + span->count)
            span++;
        members = take(selection, (struct node_span){node, 1, span->room}, members);
        size_t at = 0;
        while (selection->nodes[at] != node)
            at++;
        selection->nodes[at] = selection->nodes[--selection->node_count];
    }
    return true;
}

/* ---- Booking ----------------------------------------------------------------------------- */

/* GPUs that go evenly over their nodes are booked as one member a node, as the job was given. */
static struct ps_booking *book_chosen(struct selection *selection, struct ps_gang gang)
{
    struct run *run = selection->occupancy->run;
    const struct node_spans *chosen = &selection->chosen;
    struct ps_gang given = run_gang(run, (uint32_t)gang.key);
    bool as_given = !given.rest_count;
    for (size_t i = 0; i < chosen->count; i++)
        as_given &= chosen->items[i].room * MAX(gang.member.gpus, 1U) == MAX(given.member.gpus, 1U);
    given.member.constraint = gang.member.constraint;
    list_nodes(selection, chosen, !as_given);
    struct ps_booking *booking = run_trial_on(run, as_given ? &given : &gang, selection->nodes);
    if (!booking && as_given && given.member.gpus != gang.member.gpus) {
        /* The GPUs' shares of CPU and memory were rounded down, and only those fit. */
        list_nodes(selection, chosen, true);
        booking = run_trial_on(run, &gang, selection->nodes);
    }
    /* Each node was judged alone, and a rule between pods may bar two of them together. */
    if (booking && ps_booking_rule(run_cluster(run), booking) != PS_NO_RULE) {
        ps_release(run_cluster(run), booking);
        return NULL;
    }
    return booking;
}

struct ps_booking *selection_book(struct selection *selection, uint32_t job,
                                  const struct node_demand *demand, struct node_filter filter,
                                  bool least_loaded)
{
    if (demand->has_rows)
        return selection_book_by_engine(selection, demand, filter);
    uint32_t traits = settings_policy_traits(run_settings(selection->occupancy->run));
    for (const struct eligible_nodes *eligible = demand->eligible; eligible;
         eligible = eligible->next) {
        if (!list_room(selection, demand, eligible, filter, UINT64_MAX))
            continue;
        struct ps_gang gang = {.member = member_of(demand, eligible), .count = 1, .key = job};
        bool is_free = !demand->near.binds && !(demand->near.named && demand->members > 1);
        if (is_free && !(traits & PS_POLICY_CONSECUTIVE)) {
            if (!choose_by_policy(selection, gang, demand->members))
                continue;
        } else if (is_free && least_loaded && !demand->near.by_blocks) {
            choose_least_loaded(selection, demand->members);
        } else {
            selection_choose(selection, demand);
        }
        gang.count = demand->members;
        struct ps_booking *booking = book_chosen(selection, gang);
        if (booking)
            return booking;
    }
    return NULL;
}
