/* An action's search for victims. Once the preemptor fits, every victim whose place is still free
 * is put back, and the action's rules judge the loss of the others. */
#include "replay/queues/preemption/eviction.h"

#include "replay/queues/preemption/marking.h"

/* The likeliest victims come first. Where KAI's test refuses those, it nearly always refuses all,
 * and under overload playing it for each would be most of a run. */
enum { MAX_REFUSALS = 4 };

struct evictor *evictor_new(struct run *run, struct shares *shares, struct victims *victims,
                            const struct waiting_charges *waiting)
{
    struct evictor evictor = {.run = run,
                              .cluster = run_cluster(run),
                              .shares = shares,
                              .victims = victims,
                              .owners = owners_new(run, victims),
                              .nodes = allocate(victims->nodes, sizeof(struct node_marks)),
                              .domains = allocate(victims->nodes, sizeof(struct node_marks))};
    victim_order_init(&evictor.order, run, shares, victims);
    if (waiting) {
        evictor.reallocation =
            (struct reallocation){.run = run, .shares = shares, .victims = victims};
        turns_init(&evictor.reallocation.turns, shares, waiting);
    }
    return duplicate(&evictor, 1, sizeof evictor);
}

void evictor_free(struct evictor *evictor)
{
    victim_order_release(&evictor->order);
    consolidation_release(&evictor->consolidation);
    turns_release(&evictor->reallocation.turns);
    owners_free(evictor->owners);
    FREE_ALL(evictor->nodes, evictor->domains, evictor->marked.items, evictor->lifted.running_ids,
             evictor);
}

void evictor_touch(struct evictor *evictor, uint32_t running_id)
{
    owners_touch(evictor->owners, running_id);
    evictor_forget(evictor);
}

void evictor_forget(struct evictor *evictor)
{
    evictor->consolidation.known = evictor->order.donors_known = false;
}

bool evictor_min_runtime_ended(struct evictor *evictor)
{
    return victim_order_min_runtime_ended(&evictor->order);
}

bool evictor_was_overtaken(struct evictor *evictor)
{
    bool overtaken = evictor->reallocation.overtaken;
    evictor->reallocation.overtaken = false;
    return overtaken;
}

bool evictor_has_victims(struct evictor *evictor, const struct preemptor *preemptor)
{
    if (preemptor->action != CONSOLIDATE)
        return victim_order_any(&evictor->order, preemptor);
    if (!evictor->consolidation.known)
        consolidation_list(&evictor->consolidation, &evictor->order, evictor->victims);
    return evictor->consolidation.count > 0;
}

/* `index` counts the victims given so far. */
static uint32_t next_victim(struct evictor *evictor, size_t index)
{
    if (evictor->preemptor->action != CONSOLIDATE)
        return victim_order_next(&evictor->order, evictor->preemptor);
    return index < evictor->consolidation.count ? evictor->consolidation.running_ids[index]
                                                : JOB_NONE;
}

static bool within_limit(const struct evictor *evictor)
{
    const struct preemptor *preemptor = evictor->preemptor;
    return quantities_fit(preemptor->charge, shares_limit_room(evictor->shares, preemptor->leaf));
}

/* Would the victim, were it put back, break a rule between it and the preemptor? */
static bool clashes(struct evictor *evictor, uint32_t running_id)
{
    if (!run_view(evictor->run)->prepared->has_pod_rules ||
        !victim_restore(evictor->victims, running_id))
        return false;
    enum ps_rule broken = ps_booking_rule(evictor->cluster, evictor->booking);
    victim_lift(evictor->victims, running_id);
    return broken != PS_NO_RULE;
}

static void reprieve_victims(struct evictor *evictor)
{
    struct running_list *lifted = &evictor->lifted;
    for (size_t i = lifted->count; i-- > 0;) {
        struct victim *victim = &evictor->victims->by_running_id[lifted->running_ids[i]];
        bool taken = victim->taken;
        victim_set_taken(victim, evictor->shares, false);
        bool affordable = within_limit(evictor);
        victim_set_taken(victim, evictor->shares, taken);
        if (affordable && victim_may_stay(evictor->victims, lifted->running_ids[i]) &&
            !clashes(evictor, lifted->running_ids[i]) &&
            marking_put_back(evictor, lifted->running_ids[i]))
            lifted->running_ids[i] = lifted->running_ids[--lifted->count];
    }
}

static void release_bookings(struct evictor *evictor)
{
    for (size_t i = 0; i < evictor->lifted.count; i++)
        victim_give_up_place(evictor->victims, evictor->lifted.running_ids[i]);
    if (evictor->booking)
        ps_release(evictor->cluster, evictor->booking);
    evictor->booking = NULL;
}

static bool action_allows(struct evictor *evictor)
{
    const struct preemptor *preemptor = evictor->preemptor;
    if (preemptor->action == RECLAIM && evictor->reallocation.run) {
        release_bookings(evictor);
        evictor->booking = reallocation_play(&evictor->reallocation, preemptor, &evictor->lifted);
        evictor->refusals += !evictor->booking;
        return evictor->booking != NULL;
    }
    reprieve_victims(evictor);
    if (preemptor->action == CONSOLIDATE)
        return consolidation_find_places(evictor->victims, evictor->shares, preemptor,
                                         &evictor->lifted);
    return preemptor->action == PREEMPT ||
           shares_stay_ordered(evictor->shares, preemptor->leaf, &preemptor->charge);
}

/* The preemptor is booked and within its limit. If the action's rules refuse, all is undone. */
static bool conclude(struct evictor *evictor)
{
    if (action_allows(evictor))
        return true;
    release_bookings(evictor);
    marking_put_back_after(evictor, 0);
    return false;
}

/* Has a victim given the preemptor more of something that it lacked in `room`? Where there was none
 * of that, its queue may be past the limit, and a gain would not show. */
static bool has_eased_limit(const struct evictor *evictor, struct quantities room)
{
    const struct preemptor *preemptor = evictor->preemptor;
    struct quantities now = shares_limit_room(evictor->shares, preemptor->leaf);
    for (int r = 0; r < QUEUE_RESOURCES; r++)
        if (preemptor->charge.of[r] > room.of[r] && (!room.of[r] || now.of[r] != room.of[r]))
            return true;
    return false;
}

/* Where a limit holds the preemptor back, victims help wherever they are. */
static bool get_within_limit(struct evictor *evictor)
{
    if (within_limit(evictor))
        return true;
    victim_order_begin(&evictor->order, evictor->preemptor);
    for (uint32_t running_id; (running_id = next_victim(evictor, 0)) != JOB_NONE;) {
        struct quantities room = shares_limit_room(evictor->shares, evictor->preemptor->leaf);
        size_t kept = evictor->lifted.count;
        evictor->victims->by_running_id[running_id].marked_in = evictor->search;
        run_count_steps(evictor->run, 1);
        if (marking_lift(evictor, running_id) && !has_eased_limit(evictor, room))
            marking_put_back_after(evictor, kept);
        if (within_limit(evictor))
            return true;
    }
    return false;
}

/* False if the search is bound to fail, as under overload most are. */
static bool list_victims(struct evictor *evictor)
{
    const struct preemptor *preemptor = evictor->preemptor;
    if (preemptor->action == CONSOLIDATE)
        return true;
    victim_order_begin(&evictor->order, preemptor);
    if (!takes_whole_devices(&evictor->largest.member))
        return true;
    evictor->idle = owners_idle_without(evictor->owners, evictor->order.leaves, &evictor->largest);
    if (!evictor->idle || preemptor->action == PREEMPT || evictor->serves_all_rows)
        return evictor->idle != NULL;
    for (uint32_t node = 0; node < evictor->victims->nodes; node++)
        if (marking_may_free_devices(evictor, node) &&
            victim_order_yield(&evictor->order, preemptor, node) + 1 >=
                (double)(evictor->largest_share -
                         (preemptor->may_move
                              ? evictor->free_share
                              : ps_cluster_node(evictor->cluster, node)->free_share)))
            return true;
    return false;
}

static bool search(struct evictor *evictor)
{
    bool capped = !within_limit(evictor);
    if (capped && marking_book_preemptor(evictor))
        return get_within_limit(evictor) && conclude(evictor);
    if (!evictor_has_victims(evictor, evictor->preemptor))
        return false;
    evictor->serves_all_rows = marking_has_rows(evictor) && marking_largest_fits(evictor);
    if (!list_victims(evictor))
        return false;
    evictor->serves_all_rows |= marking_has_rows(evictor) && evictor->level;
    uint32_t running_id;
    for (size_t index = 0; (running_id = next_victim(evictor, index)) != JOB_NONE; index++) {
        evictor->victims->by_running_id[running_id].marked_in = evictor->search;
        run_count_steps(evictor->run, 1);
        if (!marking_add(evictor, running_id))
            continue;
        if (capped)
            return get_within_limit(evictor) && conclude(evictor);
        if (conclude(evictor))
            return true;
        if (evictor->refusals == MAX_REFUSALS)
            break;
    }
    return false;
}

static void carry_out(struct evictor *evictor, uint32_t job)
{
    for (size_t i = 0; i < evictor->lifted.count; i++)
        victim_set_taken(&evictor->victims->by_running_id[evictor->lifted.running_ids[i]],
                         evictor->shares, false);
    victims_go(evictor->victims, &evictor->lifted);
    run_start(evictor->run, job, evictor->booking);
    evictor->booking = NULL;
}

static bool may_help_row(const struct evictor *evictor, struct probe *probe)
{
    struct ps_request bare = probe->gang.member;
    bare.memory_mib = bare.compute_ppm = 0;
    return consolidation_may_help(&evictor->consolidation, probe,
                                  least_device_share(run_fleet(evictor->run), &bare));
}

bool evictor_may_consolidate(const struct evictor *evictor, struct probe *probe)
{
    const struct ps_fleet *fleet = run_fleet(evictor->run);
    if (rows_in(fleet, &probe->gang) == 1)
        return may_help_row(evictor, probe) &&
               (!takes_whole_devices(&probe->gang.member) ||
                consolidation_may_gather(&evictor->consolidation, evictor->owners, &probe->gang));
    for (size_t i = 0; i < rows_in(fleet, &probe->gang); i++) {
        struct probe row = {.gang = *row_in(fleet, &probe->gang, i), .hint_node = &(uint32_t){0}};
        row.gang.key = 0;
        if (!may_help_row(evictor, &(struct probe){.gang = row.gang}) &&
            !probe_fits(evictor->run, &row))
            return false;
    }
    return true;
}

static bool make_room(struct evictor *evictor, const struct preemptor *preemptor, uint32_t job)
{
    marking_begin(evictor, preemptor);
    if (preemptor->action == CONSOLIDATE &&
        (!within_limit(evictor) || evictor->free_share < evictor->gang_share))
        return false;

    bool found = search(evictor);
    if (found && job != JOB_NONE)
        carry_out(evictor, job);
    release_bookings(evictor);
    marking_put_back_after(evictor, 0);
    /* The least needs of several jobs may fit as things stand. No victim then makes room for them,
     * though one may for the jobs themselves. */
    if (!found && job == JOB_NONE && evictor->had_room && within_limit(evictor)) {
        found = marking_book_preemptor(evictor);
        release_bookings(evictor);
    }
    return found;
}

/* Moves cannot bring a queue within its limit, and alone they need the room to be free somewhere.
 */
bool evictor_make_room(struct evictor *evictor, const struct preemptor *preemptor, uint32_t job)
{
    if (!preemptor->may_move)
        return make_room(evictor, preemptor, job);
    struct preemptor evicting = *preemptor;
    evicting.may_move = false;
    if (make_room(evictor, &evicting, job))
        return true;
    return evictor->refusals < MAX_REFUSALS && within_limit(evictor) &&
           (evictor->free_share >= evictor->gang_share ||
            evictor_has_victims(evictor, &evicting)) &&
           make_room(evictor, preemptor, job);
}

static bool may_preempt_on(struct evictor *evictor, uint32_t node)
{
    const struct preemptor *preemptor = evictor->preemptor;
    const struct running_list *node_jobs = &evictor->victims->by_node[node];
    int64_t share = ps_cluster_node(evictor->cluster, node)->free_share;

    for (size_t i = 0; i < node_jobs->count; i++) {
        struct victim *victim = &evictor->victims->by_running_id[node_jobs->running_ids[i]];
        if (victim->leaf == preemptor->leaf && ranks_lower(victim->rank, preemptor->rank)) {
            victim->marked_in = evictor->search;
            share += victims_share_on(evictor->victims, node_jobs->running_ids[i], node);
        }
    }
    if (share < evictor->member_share)
        return false;
    for (size_t i = 0; i < node_jobs->count; i++)
        marking_lift(evictor, node_jobs->running_ids[i]);
    bool fits = some_member_may_fit(evictor->run, &preemptor->gang, node);
    marking_put_back_after(evictor, 0);
    return fits;
}

bool evictor_may_preempt_freed(struct evictor *evictor, const struct preemptor *preemptor)
{
    uint32_t count = 0;
    const uint32_t *freed = run_freed_nodes(evictor->run, &count);

    if (gang_is_unblocked(evictor->run, &preemptor->gang))
        return true;
    marking_begin(evictor, preemptor);
    while (count && !may_preempt_on(evictor, freed[count - 1]))
        count--;
    return count > 0;
}
