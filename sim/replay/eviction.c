/* Victims are marked one by one, in the order in which they should go. Each time, the marked jobs
 * of the new one's nodes are lifted, and stay so if that makes room there for one more member. Once
 * the claimant fits, every victim whose place is still free is put back. */
#include "replay/eviction.h"

#include "replay/probe.h"

#include <stdlib.h>

enum { MOST_TO_CONSOLIDATE = 16 };

/* A leaf's victims that are not yet marked. */
struct cursor {
    uint32_t leaf;
    size_t left;
    int64_t holds; /* what the leaf would hold without those marked */
};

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
    struct cursor *cursors;
    size_t cursor_count;
    uint32_t movable[MOST_TO_CONSOLIDATE];
    size_t movable_count;
    bool movable_known;
    int64_t shield_ends_ms;

    uint64_t search;
    const struct claimant *claimant;
    int64_t member_share, gang_share; /* no more than the smallest member, and all, would block */
    struct slot_list lifted;
    struct ps_booking *booking;
    struct ps_booking *moved[MOST_TO_CONSOLIDATE]; /* the new places of those lifted */
};

struct evictor *evictor_new(struct run *run, struct shares *shares, struct victims *victims)
{
    struct evictor evictor = {.run = run,
                              .cluster = run_cluster(run),
                              .shares = shares,
                              .victims = victims,
                              .nodes = allocate(victims->nodes, sizeof(struct node_marks)),
                              .cursors = allocate(victims->leaves, sizeof(struct cursor)),
                              .shield_ends_ms = TIME_ENDLESS};
    return duplicate(&evictor, 1, sizeof evictor);
}

void evictor_free(struct evictor *evictor)
{
    free(evictor->nodes);
    free(evictor->cursors);
    free(evictor->lifted.slots);
    free(evictor);
}

void evictor_forget(struct evictor *evictor)
{
    evictor->movable_known = false;
}

bool evictor_shield_ended(struct evictor *evictor)
{
    bool ended = evictor->shield_ends_ms <= run_now(evictor->run);
    if (ended)
        evictor->shield_ends_ms = TIME_ENDLESS;
    return ended;
}

/* ---- The order of victims ---------------------------------------------------------------- */

static bool may_take_from(const struct evictor *evictor, const struct claimant *claimant,
                          uint32_t leaf)
{
    const struct victim_line *line = &evictor->victims->by_leaf[leaf];
    if (line->count == 0 || claimant->action == CONSOLIDATE)
        return line->count > 0;
    if (claimant->action == PREEMPT)
        return ranks_lower(line->items[line->count - 1].rank, claimant->rank);
    return leaf != claimant->leaf &&
           shares_may_reclaim(evictor->shares, claimant->leaf, claimant->charge, leaf);
}

static void open_cursors(struct evictor *evictor, const struct claimant *claimant)
{
    bool own = claimant->action == PREEMPT;
    evictor->cursor_count = 0;
    for (uint32_t leaf = own ? claimant->leaf : 0;
         leaf < (own ? claimant->leaf + 1 : evictor->victims->leaves); leaf++)
        if (may_take_from(evictor, claimant, leaf))
            evictor->cursors[evictor->cursor_count++] =
                (struct cursor){leaf, evictor->victims->by_leaf[leaf].count,
                                evictor->shares->queues[leaf].allocated};
}

/* From the leaf that is furthest above its fair share; JOB_NONE at the end. */
static uint32_t next_in_order(struct evictor *evictor)
{
    for (;;) {
        struct cursor *best = NULL;
        int64_t best_excess = INT64_MIN;
        for (size_t i = 0; i < evictor->cursor_count; i++) {
            struct cursor *cursor = &evictor->cursors[i];
            int64_t excess = cursor->holds - evictor->shares->queues[cursor->leaf].fair;
            if (cursor->left && excess >= best_excess) {
                best = cursor;
                best_excess = excess;
            }
        }
        if (!best)
            return JOB_NONE;
        uint32_t slot = evictor->victims->by_leaf[best->leaf].items[--best->left].slot;
        if (slot != JOB_NONE) {
            best->holds -= evictor->victims->by_slot[slot].charge;
            return slot;
        }
    }
}

static bool is_shielded(struct evictor *evictor, const struct victim *victim)
{
    const struct scheduler_rules *rules = &run_settings(evictor->run)->rules;
    int64_t ends_ms =
        victim->start_ms + (evictor->claimant->action == PREEMPT ? rules->preempt_min_runtime_ms
                                                                 : rules->reclaim_min_runtime_ms);
    if (ends_ms <= run_now(evictor->run))
        return false;
    if (ends_ms < evictor->shield_ends_ms)
        evictor->shield_ends_ms = ends_ms;
    run_wake_at(evictor->run, evictor->shield_ends_ms);
    return true;
}

/* `index` counts the victims given so far. */
static uint32_t next_victim(struct evictor *evictor, size_t index)
{
    const struct claimant *claimant = evictor->claimant;
    if (claimant->action == CONSOLIDATE)
        return index < evictor->movable_count ? evictor->movable[index] : JOB_NONE;
    for (uint32_t slot; (slot = next_in_order(evictor)) != JOB_NONE;) {
        const struct victim *victim = &evictor->victims->by_slot[slot];
        if (claimant->action == PREEMPT && !ranks_lower(victim->rank, claimant->rank))
            break;
        if (!is_shielded(evictor, victim))
            return slot;
    }
    return JOB_NONE;
}

/* Of the first victims, those for which there is room somewhere as things stand. */
static void list_movable(struct evictor *evictor, const struct claimant *claimant)
{
    if (evictor->movable_known)
        return;
    open_cursors(evictor, claimant);
    evictor->movable_known = true;
    evictor->movable_count = 0;
    uint32_t slot;
    for (int i = 0; i < MOST_TO_CONSOLIDATE && (slot = next_in_order(evictor)) != JOB_NONE; i++) {
        struct victim *victim = &evictor->victims->by_slot[slot];
        struct probe probe = {.gang = run_gang(evictor->run, (uint32_t)victim->rank),
                              .witness = &victim->refuge};
        probe.gang.count = 1;
        probe.gang.rest_count = 0;
        if (probe_fits(evictor->run, &probe))
            evictor->movable[evictor->movable_count++] = slot;
    }
}

bool evictor_has_victims(struct evictor *evictor, const struct claimant *claimant)
{
    if (claimant->action == CONSOLIDATE) {
        list_movable(evictor, claimant);
        return evictor->movable_count > 0;
    }
    open_cursors(evictor, claimant);
    return evictor->cursor_count > 0;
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

/* Lifts the newly marked `slot` and as many other marked jobs of the node as it takes to make room
 * for one more member, or else none. */
static bool gain_room(struct evictor *evictor, uint32_t slot, uint32_t node)
{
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
    for (size_t i = 0; i < MOST_TO_CONSOLIDATE && evictor->moved[i]; i++) {
        ps_release(evictor->cluster, evictor->moved[i]);
        evictor->moved[i] = NULL;
    }
    if (evictor->booking)
        ps_release(evictor->cluster, evictor->booking);
    evictor->booking = NULL;
}

static bool find_new_places(struct evictor *evictor)
{
    const struct victim *victims = evictor->victims->by_slot;
    uint32_t *slots = evictor->lifted.slots;
    for (size_t i = 0; i < evictor->lifted.count; i++) {
        for (size_t other = i + 1; other < evictor->lifted.count; other++) {
            uint32_t slot = slots[other];
            if (victims[slot].charge > victims[slots[i]].charge) { /* the largest first */
                slots[other] = slots[i];
                slots[i] = slot;
            }
        }
        struct ps_gang gang = run_gang(evictor->run, (uint32_t)victims[slots[i]].rank);
        evictor->moved[i] = run_trial(evictor->run, evictor->cluster, &gang);
        if (!evictor->moved[i])
            return false;
    }
    return true;
}

/* The claimant is booked and within its limit. If the action's rules refuse, all is undone. */
static bool conclude(struct evictor *evictor)
{
    const struct claimant *claimant = evictor->claimant;
    spare_the_needless(evictor);
    if (claimant->action == PREEMPT ||
        (claimant->action == RECLAIM
             ? shares_stay_ordered(evictor->shares, claimant->leaf, claimant->charge)
             : find_new_places(evictor)))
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
    open_cursors(evictor, evictor->claimant);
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

static bool search(struct evictor *evictor)
{
    bool capped = !within_limit(evictor);
    if (capped && book_claimant(evictor))
        return get_within_limit(evictor) && conclude(evictor);
    if (!evictor_has_victims(evictor, evictor->claimant))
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
            run_move(evictor->run, slot, evictor->moved[i]);
            evictor->moved[i] = NULL;
        } else {
            run_preempt(evictor->run, slot);
        }
    }
    evictor->lifted.count = 0;
    run_start(evictor->run, job, evictor->booking);
    evictor->booking = NULL;
}

static void begin(struct evictor *evictor, const struct claimant *claimant)
{
    const struct ps_gang *gang = &claimant->gang;
    const struct ps_fleet *fleet = run_fleet(evictor->run);
    int64_t each = PS_GPU;

    evictor->claimant = claimant;
    evictor->search++;
    for (uint32_t kind = 0; gang->member.gpus && kind < ps_fleet_size(fleet)->kinds; kind++) {
        int64_t share = ps_fleet_share(fleet, kind, &gang->member);
        each = share >= 0 && share < each ? share : each;
    }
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
    const struct ps_gang *gang = &claimant->gang;
    bool fits =
        ps_node_may_fit(evictor->cluster, node, gang->rest_count ? &gang->rest : &gang->member);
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
