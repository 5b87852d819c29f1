/* Victims are marked one by one, in the order in which they should go. Each time, the marked jobs
 * of the new one's nodes are lifted, and stay so if that makes room there for one more member. Once
 * the claimant fits, every victim whose place is still free is put back. */
#include "replay/queues/fair/eviction.h"

#include "replay/queues/fair/consolidation.h"
#include "replay/queues/fair/device_owners.h"

#include <stdlib.h>

struct node_marks {
    uint64_t search;
    int64_t share; /* blocked by the marked jobs that are not lifted for good */
};

struct evictor {
    struct run *run;
    struct ps_cluster *cluster;
    struct shares *shares;
    struct victims *victims;
    struct node_marks *nodes;
    struct victim_order order;
    struct movables movables;
    struct owners *owners;

    uint64_t search;
    const struct claimant *claimant;
    int64_t member_share, gang_share; /* no more than the smallest member, and all, would block */
    const uint16_t
        *idle;     /* by node, were all victims gone; NULL unless whole devices are evicted for */
    bool had_room; /* on a victim's node, before it was lifted */
    struct slot_list lifted;
    struct ps_booking *booking;
};

struct evictor *evictor_new(struct run *run, struct shares *shares, struct victims *victims)
{
    struct evictor evictor = {.run = run,
                              .cluster = run_cluster(run),
                              .shares = shares,
                              .victims = victims,
                              .owners = owners_new(run, victims),
                              .nodes = allocate(victims->nodes, sizeof(struct node_marks))};
    victim_order_init(&evictor.order, run, shares, victims);
    return duplicate(&evictor, 1, sizeof evictor);
}

void evictor_free(struct evictor *evictor)
{
    victim_order_release(&evictor->order);
    movables_release(&evictor->movables);
    owners_free(evictor->owners);
    free(evictor->nodes);
    free(evictor->lifted.slots);
    free(evictor);
}

void evictor_touch(struct evictor *evictor, uint32_t slot)
{
    owners_touch(evictor->owners, slot);
    evictor_forget(evictor);
}

void evictor_forget(struct evictor *evictor)
{
    evictor->movables.known = evictor->order.donors_known = false;
}

bool evictor_shield_ended(struct evictor *evictor)
{
    return victim_order_shield_ended(&evictor->order);
}

bool evictor_has_victims(struct evictor *evictor, const struct claimant *claimant)
{
    if (claimant->action != CONSOLIDATE)
        return victim_order_any(&evictor->order, claimant);
    if (!evictor->movables.known)
        movables_list(&evictor->movables, &evictor->order, evictor->victims);
    return evictor->movables.count > 0;
}

/* `index` counts the victims given so far. */
static uint32_t next_victim(struct evictor *evictor, size_t index)
{
    if (evictor->claimant->action != CONSOLIDATE)
        return victim_order_next(&evictor->order, evictor->claimant);
    return index < evictor->movables.count ? evictor->movables.slots[index] : JOB_NONE;
}

/* ---- Lifting ----------------------------------------------------------------------------- */

/* A job that only moves is still charged. */
static void count_as_taken(struct evictor *evictor, const struct victim *victim, int sign)
{
    struct share *queues = evictor->shares->queues;
    if (evictor->claimant->action != CONSOLIDATE)
        for (uint32_t id = victim->leaf; id != QUEUE_ROOT; id = queues[id].parent)
            queues[id].taken += sign * victim->charge;
}

static bool lift(struct evictor *evictor, uint32_t slot)
{
    const struct claimant *claimant = evictor->claimant;
    struct victim *victim = &evictor->victims->by_slot[slot];
    struct slot_list *lifted = &evictor->lifted;

    if (victim->lifted || victim->marked_in != evictor->search ||
        (claimant->action == RECLAIM &&
         !shares_may_reclaim(evictor->shares, claimant->leaf, claimant->charge, victim->leaf)))
        return false;
    ps_lift(evictor->cluster, run_running(evictor->run, slot)->booking);
    victim->lifted = true;
    count_as_taken(evictor, victim, 1);
    APPEND(lifted->slots, lifted->count, lifted->capacity, slot);
    return true;
}

static bool put_back(struct evictor *evictor, uint32_t slot)
{
    struct victim *victim = &evictor->victims->by_slot[slot];
    if (!ps_restore(evictor->cluster, run_running(evictor->run, slot)->booking))
        return false;
    victim->lifted = false;
    count_as_taken(evictor, victim, -1);
    return true;
}

static void put_back_after(struct evictor *evictor, size_t kept)
{
    while (evictor->lifted.count > kept)
        put_back(evictor, evictor->lifted.slots[--evictor->lifted.count]);
}

static uint32_t room_on(const struct evictor *evictor, uint32_t node)
{
    const struct ps_gang *gang = &evictor->claimant->gang;
    return ps_node_room(evictor->cluster, node, &gang->member, gang->count) +
           (gang->rest_count ? ps_node_room(evictor->cluster, node, &gang->rest, 1) : 0);
}

static bool has_devices_to_free(const struct evictor *evictor, uint32_t node)
{
    return !evictor->idle || evictor->idle[node] >= smallest_member(&evictor->claimant->gang)->gpus;
}

/* Lifts the newly marked `slot` and as many other marked jobs of the node as it takes to make room
 * for one more member, or else none. */
static bool gain_room(struct evictor *evictor, uint32_t slot, uint32_t node)
{
    if (!has_devices_to_free(evictor, node))
        return false;
    const struct slot_list *residents = &evictor->victims->by_node[node];
    struct node_marks *marks = &evictor->nodes[node];
    const struct ps_node *state = ps_cluster_node(evictor->cluster, node);

    if (marks->search != evictor->search)
        *marks = (struct node_marks){.search = evictor->search};
    marks->share += victims_share_on(evictor->victims, evictor->run, slot, node);
    if (!state->open || state->free_share + marks->share < evictor->member_share)
        return false;

    size_t kept = evictor->lifted.count;
    uint32_t room = room_on(evictor, node);
    evictor->had_room |= room > 0;
    if (lift(evictor, slot) && room_on(evictor, node) > room)
        return true;
    for (size_t i = 0; evictor->victims->by_slot[slot].lifted && i < residents->count; i++)
        if (lift(evictor, residents->slots[i]) && room_on(evictor, node) > room)
            return true;
    put_back_after(evictor, kept);
    return false;
}

/* ---- Concluding -------------------------------------------------------------------------- */

static bool within_limit(const struct evictor *evictor)
{
    const struct claimant *claimant = evictor->claimant;
    return claimant->charge <= shares_limit_room(evictor->shares, claimant->leaf);
}

static bool book_claimant(struct evictor *evictor)
{
    const struct ps_totals *totals = ps_cluster_totals(evictor->cluster);
    if (totals->capacity - totals->allocated - totals->offline >= evictor->gang_share)
        evictor->booking = run_trial(evictor->run, evictor->cluster, &evictor->claimant->gang);
    return evictor->booking != NULL;
}

static void spare_the_needless(struct evictor *evictor)
{
    struct slot_list *lifted = &evictor->lifted;
    for (size_t i = lifted->count; i-- > 0;) {
        const struct victim *victim = &evictor->victims->by_slot[lifted->slots[i]];
        count_as_taken(evictor, victim, -1);
        bool affordable = within_limit(evictor);
        count_as_taken(evictor, victim, 1);
        if (affordable && put_back(evictor, lifted->slots[i]))
            lifted->slots[i] = lifted->slots[--lifted->count];
    }
}

static void release_bookings(struct evictor *evictor)
{
    movables_give_up_places(&evictor->movables, evictor->cluster);
    if (evictor->booking)
        ps_release(evictor->cluster, evictor->booking);
    evictor->booking = NULL;
}

/* The claimant is booked and within its limit. If the action's rules refuse, all is undone. */
static bool conclude(struct evictor *evictor)
{
    const struct claimant *claimant = evictor->claimant;
    spare_the_needless(evictor);
    if (claimant->action == PREEMPT ||
        (claimant->action == RECLAIM
             ? shares_stay_ordered(evictor->shares, claimant->leaf, claimant->charge)
             : movables_find_places(&evictor->movables, &evictor->order, claimant,
                                    &evictor->lifted)))
        return true;
    release_bookings(evictor);
    put_back_after(evictor, 0);
    return false;
}

static bool mark_and_book(struct evictor *evictor, uint32_t slot)
{
    const struct victim *victim = &evictor->victims->by_slot[slot];
    if (!victim->more_nodes)
        return gain_room(evictor, slot, victim->node) && book_claimant(evictor);

    size_t count = 0;
    const struct ps_hold *holds =
        ps_booking_holds(run_running(evictor->run, slot)->booking, &count);
    for (size_t i = 0; i < count; i++)
        if ((i == 0 || holds[i].node != holds[i - 1].node) &&
            gain_room(evictor, slot, holds[i].node) && book_claimant(evictor))
            return true;
    return false;
}

/* Where a limit holds the claimant back, victims help wherever they are. */
static bool get_within_limit(struct evictor *evictor)
{
    if (within_limit(evictor))
        return true;
    victim_order_begin(&evictor->order, evictor->claimant);
    for (uint32_t slot; (slot = next_victim(evictor, 0)) != JOB_NONE;) {
        int64_t room = shares_limit_room(evictor->shares, evictor->claimant->leaf);
        size_t kept = evictor->lifted.count;
        evictor->victims->by_slot[slot].marked_in = evictor->search;
        run_count_steps(evictor->run, 1);
        if (lift(evictor, slot) && room > 0 &&
            shares_limit_room(evictor->shares, evictor->claimant->leaf) == room)
            put_back_after(evictor, kept);
        if (within_limit(evictor))
            return true;
    }
    return false;
}

/* False if the search is bound to fail, as under overload most are. */
static bool list_victims(struct evictor *evictor)
{
    const struct claimant *claimant = evictor->claimant;
    if (claimant->action == CONSOLIDATE)
        return true;
    victim_order_begin(&evictor->order, claimant);
    if (!takes_whole_devices(&claimant->gang.member))
        return true;
    evictor->idle = owners_idle_without(evictor->owners, evictor->order.leaves, &claimant->gang);
    if (!evictor->idle || claimant->action == PREEMPT)
        return evictor->idle != NULL;
    for (uint32_t node = 0; node < evictor->victims->nodes; node++)
        if (has_devices_to_free(evictor, node) &&
            victim_order_yield(&evictor->order, claimant, node) + 1 >=
                (double)(evictor->member_share -
                         ps_cluster_node(evictor->cluster, node)->free_share))
            return true;
    return false;
}

static bool search(struct evictor *evictor)
{
    bool capped = !within_limit(evictor);
    if (capped && book_claimant(evictor))
        return get_within_limit(evictor) && conclude(evictor);
    if (!evictor_has_victims(evictor, evictor->claimant) || !list_victims(evictor))
        return false;
    uint32_t slot;
    for (size_t index = 0; (slot = next_victim(evictor, index)) != JOB_NONE; index++) {
        evictor->victims->by_slot[slot].marked_in = evictor->search;
        run_count_steps(evictor->run, 1);
        if (!mark_and_book(evictor, slot))
            continue;
        if (capped)
            return get_within_limit(evictor) && conclude(evictor);
        if (conclude(evictor))
            return true;
    }
    return false;
}

static void carry_out(struct evictor *evictor, uint32_t job)
{
    for (size_t i = 0; i < evictor->lifted.count; i++) {
        uint32_t slot = evictor->lifted.slots[i];
        count_as_taken(evictor, &evictor->victims->by_slot[slot], -1);
        if (evictor->claimant->action == CONSOLIDATE) {
            run_move(evictor->run, slot, evictor->movables.places[i]);
            evictor->movables.places[i] = NULL;
        } else {
            run_preempt(evictor->run, slot);
        }
    }
    evictor->lifted.count = 0;
    run_start(evictor->run, job, evictor->booking);
    evictor->booking = NULL;
}

/* The least that the member would block of a device. */
static int64_t least_share(const struct ps_fleet *fleet, const struct ps_request *member)
{
    int64_t least = PS_GPU;
    for (uint32_t kind = 0; member->gpus && kind < ps_fleet_size(fleet)->kinds; kind++) {
        int64_t share = ps_fleet_share(fleet, kind, member);
        least = share >= 0 && share < least ? share : least;
    }
    return least;
}

bool evictor_may_consolidate(const struct evictor *evictor, struct probe *probe)
{
    struct ps_request bare = probe->gang.member;
    bare.memory_mib = bare.compute_ppm = 0;
    return movables_may_help(&evictor->movables, probe,
                             least_share(run_fleet(evictor->run), &bare));
}

static void begin(struct evictor *evictor, const struct claimant *claimant)
{
    const struct ps_gang *gang = &claimant->gang;
    int64_t each = least_share(run_fleet(evictor->run), &gang->member);

    evictor->claimant = claimant;
    evictor->search++;
    evictor->had_room = false;
    evictor->idle = NULL;
    evictor->member_share = each * (gang->rest_count ? gang->rest.gpus : gang->member.gpus);
    evictor->gang_share = each * ((int64_t)gang->count * gang->member.gpus +
                                  (int64_t)gang->rest_count * gang->rest.gpus);
}

bool evictor_make_room(struct evictor *evictor, const struct claimant *claimant, uint32_t job)
{
    const struct ps_totals *totals = ps_cluster_totals(evictor->cluster);
    begin(evictor, claimant);
    if (claimant->action == CONSOLIDATE &&
        (!within_limit(evictor) ||
         totals->capacity - totals->allocated - totals->offline < evictor->gang_share))
        return false;

    bool found = search(evictor);
    if (found && job != JOB_NONE)
        carry_out(evictor, job);
    release_bookings(evictor);
    put_back_after(evictor, 0);
    /* The least needs of several jobs may fit as things stand. No victim then makes room for them,
     * though one may for the jobs themselves. */
    if (!found && job == JOB_NONE && evictor->had_room && within_limit(evictor)) {
        found = book_claimant(evictor);
        release_bookings(evictor);
    }
    return found;
}

static bool may_preempt_on(struct evictor *evictor, uint32_t node)
{
    const struct claimant *claimant = evictor->claimant;
    const struct slot_list *residents = &evictor->victims->by_node[node];
    int64_t share = ps_cluster_node(evictor->cluster, node)->free_share;

    for (size_t i = 0; i < residents->count; i++) {
        struct victim *victim = &evictor->victims->by_slot[residents->slots[i]];
        if (victim->leaf == claimant->leaf && ranks_lower(victim->rank, claimant->rank)) {
            victim->marked_in = evictor->search;
            share += victims_share_on(evictor->victims, evictor->run, residents->slots[i], node);
        }
    }
    if (share < evictor->member_share)
        return false;
    for (size_t i = 0; i < residents->count; i++)
        lift(evictor, residents->slots[i]);
    bool fits = ps_node_may_fit(evictor->cluster, node, smallest_member(&claimant->gang));
    put_back_after(evictor, 0);
    return fits;
}

bool evictor_may_preempt_freed(struct evictor *evictor, const struct claimant *claimant)
{
    uint32_t count = 0;
    const uint32_t *freed = run_freed_nodes(evictor->run, &count);

    begin(evictor, claimant);
    while (count && !may_preempt_on(evictor, freed[count - 1]))
        count--;
    return count > 0;
}
