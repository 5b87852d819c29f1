/* Placing and releasing gangs: the only code that changes what is booked. */
#include "cluster/running.h"
#include "index/search.h"
#include "node/book.h"
#include "pods/state.h"
#include "topology/layout.h"

enum { RANDOM_PROBES = 32 };

/* These take (sign 1) or give back (sign -1), and keep the totals. The caller tells the search. */
ALWAYS_INLINE void book_device(struct ps_cluster *cluster, struct node *node,
                               const struct ps_request *member, struct ps_hold *hold, int sign)
{
    if (hold->device < 0)
        return;
    const struct device_run *run = run_of(node, (uint32_t)hold->device);
    const struct device *device = &node->devices[hold->device];
    struct ps_totals *totals = &cluster->totals;
    struct ps_request part;
    int64_t taken = node->view.free_share;

    totals->overcommitted_devices -= device_overcommitted(run->kind, device);
    node_book_device(node, hold_request(cluster->fleet, member, hold, &part), hold, sign);
    totals->overcommitted_devices += device_overcommitted(run->kind, device);

    /* By the device's change rather than the hold's share, so that a full device is exactly 1. */
    taken -= node->view.free_share;
    PS_ENSURE(node->view.free_share >= 0);
    int64_t woken = (int64_t)sign * (device->tenants == (sign > 0));
    totals->allocated += taken;
    totals->requested += taken - (int64_t)sign * (hold->allocated - hold->requested);
    totals->tenants += sign;
    totals->busy_devices += woken;
    totals->gpu_watts += woken * run->kind->waking_watts;
    *(node->view.open ? &cluster->tallies[run->tally] : &totals->offline) -= taken;
}

ALWAYS_INLINE void book_host(struct ps_cluster *cluster, struct node *node,
                             const struct ps_request *request, int sign)
{
    struct ps_totals *totals = &cluster->totals;
    int32_t all_milli = type_of(node)->empty.view.free_cpu_milli;
    int32_t cpu_milli = node->view.free_cpu_milli;
    int32_t memory_mib = node->view.free_memory_mib;
    node_book_host(node, request, sign);
    totals->cpu_watts += ((int64_t)busy_sockets(all_milli, node->view.free_cpu_milli) -
                          busy_sockets(all_milli, cpu_milli)) *
                         (SOCKET_BUSY_WATTS - SOCKET_IDLE_WATTS);
    totals->cpu_milli += cpu_milli - node->view.free_cpu_milli;
    totals->memory_mib += memory_mib - node->view.free_memory_mib;
    if (cluster->pods)
        ps_pods_count(cluster, cluster->ids[node - cluster->nodes], request, sign);
}

void ps_book_device(struct ps_cluster *cluster, struct node *node, const struct ps_request *member,
                    struct ps_hold *hold, int sign)
{
    book_device(cluster, node, member, hold, sign);
}

void ps_book_host(struct ps_cluster *cluster, struct node *node, const struct ps_request *member,
                  int sign)
{
    book_host(cluster, node, member, sign);
}

/* A member's CPU and memory go with its first hold. */
ALWAYS_INLINE void book_hold(struct ps_cluster *cluster, struct ps_booking *booking, uint32_t i,
                             int sign)
{
    struct node *node = &cluster->nodes[cluster->ordinals[booking->holds[i].node]];
    book_device(cluster, node, member_of(booking, i), &booking->holds[i], sign);
    if (begins_member(booking, i))
        book_host(cluster, node, member_of(booking, i), sign);
    note_tenants(cluster, booking, i, i + 1, sign);
}

static void give_back(struct ps_cluster *cluster, struct ps_booking *booking, uint32_t holds)
{
    while (holds-- > 0) {
        book_hold(cluster, booking, holds, -1);
        if (holds == 0 || booking->holds[holds].node != booking->holds[holds - 1].node)
            cluster->search->changed(cluster, cluster->ordinals[booking->holds[holds].node]);
    }
}

static bool picks_are_legal(const struct ps_offer *offer)
{
    for (uint32_t i = 0; i < offer->pick_count; i++) {
        if (offer->picks[i] >= offer->option_count)
            return false;
        for (uint32_t j = 0; j < i; j++)
            if (offer->options[offer->picks[j]].device == offer->options[offer->picks[i]].device)
                return false;
    }
    return true;
}

/* Books the cluster's offer, whose picks are set, as the next member. */
ALWAYS_INLINE enum ps_status book_offer(struct ps_cluster *cluster, struct ps_booking *booking,
                                        uint32_t ordinal)
{
    const struct ps_offer *offered = &cluster->offer;
    struct node *node = &cluster->nodes[ordinal];
    struct ps_hold *holds = &booking->holds[booking->hold_count];
    uint32_t member = booking->hold_count ? holds[-1].member + 1 : 0;
    uint32_t count = 1;
    if (offered->pick_count == 1 && offered->picks[0] < offered->option_count &&
        !offered->request->extra && offered->request->gpus <= 1)
        holds[0] = hold_for(node, offered->request, &offered->options[offered->picks[0]]);
    else if (picks_are_legal(offered))
        count = member_holds(offered, holds);
    else
        return PS_ILLEGAL_CHOICE;
    booking->hold_count += count;
    for (struct ps_hold *hold = holds; hold < holds + count; hold++) {
        hold->member = member;
        hold->node = cluster->ids[ordinal];
        book_device(cluster, node, offered->request, hold, 1);
    }
    book_host(cluster, node, offered->request, 1);
    note_tenants(cluster, booking, booking->hold_count - count, booking->hold_count, 1);
    cluster->search->changed(cluster, ordinal);
    return PS_PLACED;
}

/* The same for an offer that has been scored, with the policy's last word on its devices. */
static enum ps_status add_member(struct ps_cluster *cluster, struct ps_booking *booking,
                                 uint32_t ordinal, uint64_t draw)
{
    const struct ps_placer *placer = cluster->placer;
    if (placer->policy->settle) {
        struct ps_request asked;
        struct ps_offer lent = lent_offer(cluster, &asked);
        placer->policy->settle(placer->state, &lent, draw);
    }
    return book_offer(cluster, booking, ordinal);
}

struct ps_booking *ps_book_choice(struct ps_cluster *cluster, const struct ps_request *request,
                                  uint32_t node, uint32_t choice)
{
    uint32_t ordinal = cluster->ordinals[node];
    cluster->work.node_checks++;
    if (!room_by_rules(cluster, node, request) ||
        ps_node_offer(&cluster->nodes[ordinal], request, &cluster->workspace, &cluster->offer) !=
            PS_FITS ||
        !ps_offer_pick_choice(&cluster->offer, choice))
        return NULL;
    struct ps_booking *booking = with_room(cluster, NULL, &(struct ps_gang){*request, .count = 1},
                                           most_holds(cluster->fleet, request));
    (void)book_offer(cluster, booking, ordinal);
    return booking;
}

static enum ps_status choose_among_all(struct ps_cluster *cluster, const struct ps_request *request,
                                       uint64_t draw, uint32_t *ordinal)
{
    const struct ps_policy *policy = cluster->placer->policy;
    uint32_t nodes = cluster->fleet->size.nodes;
    for (int i = 0; policy->shortcut && policy->shortcut->uniform && nodes && i < RANDOM_PROBES;
         i++) {
        *ordinal = (uint32_t)(draw % nodes);
        if ((!cluster->subset || ps_subset_has(cluster->subset, *ordinal)) &&
            search_check(cluster, *ordinal, request) == PS_FITS)
            return PS_PLACED;
        draw = ps_redraw(draw);
    }

    size_t count = search_for(cluster, request)->list(cluster, request);
    if (count == 0)
        return PS_NO_FIT;
    size_t chosen = policy->choose(cluster->placer->state, cluster->candidates, count, draw);
    if (chosen >= count)
        return PS_ILLEGAL_CHOICE;
    *ordinal = cluster->ordinals[cluster->candidates[chosen].node];
    return PS_PLACED;
}

static inline enum ps_status choose_by_policy(struct ps_cluster *cluster,
                                              const struct ps_request *request, uint64_t draw,
                                              uint32_t *ordinal)
{
    if (cluster->timing)
        return ps_choose_in_time(cluster, request, ordinal);
    if (cluster->placer->policy->choose)
        return choose_among_all(cluster, request, draw, ordinal);
    *ordinal = search_for(cluster, request)->best(cluster, request);
    return *ordinal == PS_NONE ? PS_NO_FIT : PS_PLACED;
}

ALWAYS_INLINE enum ps_status choose_node(struct ps_cluster *cluster,
                                         const struct ps_request *request, uint64_t draw,
                                         uint32_t *ordinal)
{
    cluster->work.decisions++;
    cluster->has_fitted = false;
    cluster->scored_ordinal = PS_NONE;
    return cluster->pods ? ps_pods_choose(cluster, request, draw, ordinal, choose_by_policy)
                         : choose_by_policy(cluster, request, draw, ordinal);
}

/* Saves placing most of a gang only to undo it. */
static bool lacks_whole_devices(const struct ps_cluster *cluster, const struct ps_gang *gang)
{
    const struct ps_totals *totals = &cluster->totals;
    int64_t wanted = (int64_t)gang->count * gang->member.gpus;
    return gang->count > 1 && needs_idle_devices(&gang->member) &&
           wanted > totals->capacity / PS_GPU - totals->busy_devices;
}

/* Adds one member to `*made`, which may be NULL. */
ALWAYS_INLINE enum ps_status place_member(struct ps_cluster *cluster, const struct ps_gang *gang,
                                          const struct ps_request *request, uint64_t draw,
                                          struct ps_booking **made)
{
    uint32_t ordinal = 0;
    enum ps_status status = choose_node(cluster, request, draw, &ordinal);
    if (status != PS_PLACED)
        return status;
    if (cluster->scored_ordinal != ordinal)
        search_packed_score(cluster, ordinal, request);
    *made = with_room(cluster, *made, gang, most_holds(cluster->fleet, request));
    return add_member(cluster, *made, ordinal, ~draw);
}

/* Leaves `*request` at the member that failed, if one did. */
static enum ps_status place_members(struct ps_cluster *cluster, const struct ps_gang *gang,
                                    const struct ps_request **request, struct ps_booking **made)
{
    enum ps_status status = PS_PLACED;
    uint64_t draw = ps_scramble(cluster->seed) ^ gang->key;
    for (uint64_t m = 0; status == PS_PLACED && m < (uint64_t)gang->count + gang->rest_count; m++) {
        *request = m < gang->count ? &gang->member : &gang->rest;
        draw = ps_scramble(ps_redraw(draw));
        status = place_member(cluster, gang, *request, draw, made);
    }
    if (status == PS_PLACED)
        *made = with_room(cluster, *made, gang, 0);
    return status;
}

enum ps_status ps_place_freely(struct ps_cluster *cluster, const struct ps_gang *gang,
                               struct ps_booking **booking, struct ps_nofit *nofit)
{
    const struct ps_policy *policy = cluster->placer->policy;
    const struct ps_request *request = &gang->member;
    enum ps_status status = PS_NO_FIT;
    *booking = NULL;
    if (is_single(gang) && !policy->choose && !policy->settle)
        status = place_member(cluster, gang, request, 0, booking);
    else if (nofit || !lacks_whole_devices(cluster, gang))
        status = place_members(cluster, gang, &request, booking);
    if (status == PS_PLACED)
        return status;

    bool explains = status == PS_NO_FIT && nofit;
    enum ps_reason reason = !explains ? PS_FITS
                            : cluster->pods
                                ? ps_pods_reason(cluster, request)
                                : search_for(cluster, request)->reason(cluster, request);
    ps_release(cluster, *booking);
    *booking = NULL;
    if (explains)
        *nofit = ps_explain(cluster, gang, reason);
    return status;
}

enum ps_status ps_place(struct ps_cluster *cluster, const struct ps_gang *gang,
                        struct ps_booking **booking, struct ps_nofit *nofit)
{
    if (layout_of(cluster->fleet, gang))
        return ps_place_laid_out(cluster, gang, booking, nofit);
    return may_mix(cluster->fleet, gang) ? ps_place_on_one_make(cluster, gang, booking, nofit)
                                         : ps_place_freely(cluster, gang, booking, nofit);
}

static enum ps_status place_member_on(struct ps_cluster *cluster, const struct ps_gang *gang,
                                      const struct ps_request *request, uint32_t node,
                                      struct ps_booking **made)
{
    PS_ENSURE(node < cluster->fleet->size.nodes);
    cluster->work.node_checks++;
    if (ps_node_offer(&cluster->nodes[cluster->ordinals[node]], request, &cluster->workspace,
                      &cluster->offer) != PS_FITS)
        return PS_NO_FIT;
    if (!cluster->timing)
        search_score(cluster);
    else if (!ps_pick_in_time(cluster))
        return PS_ILLEGAL_CHOICE;
    *made = with_room(cluster, *made, gang, most_holds(cluster->fleet, request));
    return add_member(cluster, *made, cluster->ordinals[node], ps_redraw(cluster->seed ^ node));
}

static enum ps_status place_row_on(struct ps_cluster *cluster, const struct ps_gang *gang,
                                   const uint32_t *nodes, struct ps_booking **booking)
{
    enum ps_status status = PS_PLACED;
    *booking = with_room(cluster, NULL, gang, 0);
    for (uint64_t m = 0; status == PS_PLACED && m < (uint64_t)gang->count + gang->rest_count; m++)
        status = place_member_on(cluster, gang, m < gang->count ? &gang->member : &gang->rest,
                                 nodes[m], booking);
    if (status != PS_PLACED) {
        ps_release(cluster, *booking);
        *booking = NULL;
    }
    return status;
}

enum ps_status ps_place_each(struct ps_cluster *cluster, const struct ps_gang *gang,
                             const uint32_t *nodes, struct ps_booking **booking)
{
    const struct ps_layout *layout = layout_of(cluster->fleet, gang);
    enum ps_status status = place_row_on(cluster, gang, nodes, booking);
    for (size_t row = 1; status == PS_PLACED && layout && row < layout->row_count; row++) {
        struct ps_booking *more = NULL;
        nodes += member_count(gang);
        gang = &layout->rows[row].gang;
        status = place_row_on(cluster, gang, nodes, &more);
        if (status != PS_PLACED)
            ps_release(cluster, *booking);
        *booking = more ? ps_booking_add_row(cluster, *booking, layout, more) : NULL;
    }
    return status;
}

enum ps_status ps_place_on(struct ps_cluster *cluster, const struct ps_request *request,
                           uint32_t node, struct ps_booking **booking)
{
    return ps_place_each(cluster, &(struct ps_gang){.member = *request, .count = 1}, &node,
                         booking);
}

bool ps_hold_is_free(const struct ps_cluster *cluster, const struct ps_booking *booking, uint32_t i)
{
    const struct ps_hold *hold = &booking->holds[i];
    const struct node *node = &cluster->nodes[cluster->ordinals[hold->node]];
    if (begins_member(booking, i) && host_check(node, member_of(booking, i), true) != PS_FITS)
        return false;
    if (hold->device < 0)
        return true;
    const struct kind *kind = &cluster->fleet->kinds[hold->kind];
    const struct device *device = &node->devices[hold->device];
    struct ps_request part;
    const struct ps_request *own = hold_request(cluster->fleet, member_of(booking, i), hold, &part);
    return kind->strategy->admits ? kind->strategy->admits(kind, device, own, hold)
                                  : device_takes(kind, device, own);
}

bool ps_restore_plainly(struct ps_cluster *cluster, struct ps_booking *booking)
{
    for (uint32_t i = 0; booking->lifted && i < booking->hold_count; i++) {
        if (!ps_hold_is_free(cluster, booking, i)) {
            give_back(cluster, booking, i);
            return false;
        }
        book_hold(cluster, booking, i, 1);
        if (i + 1 == booking->hold_count || booking->holds[i + 1].node != booking->holds[i].node)
            cluster->search->changed(cluster, cluster->ordinals[booking->holds[i].node]);
    }
    booking->lifted = false;
    return true;
}

bool ps_restore(struct ps_cluster *cluster, struct ps_booking *booking)
{
    return cluster->residents && booking->lifted ? ps_restore_among_residents(cluster, booking)
                                                 : ps_restore_plainly(cluster, booking);
}

void ps_prefetch(const struct ps_cluster *cluster, const struct ps_booking *booking)
{
    if (booking->hold_count == 0)
        return;
    uint32_t ordinal = cluster->ordinals[booking->holds[0].node];
    uint32_t first = cluster->first_devices[ordinal];
    __builtin_prefetch(&cluster->nodes[ordinal]);
    __builtin_prefetch(&cluster->nodes[ordinal].constraining_holds);
    __builtin_prefetch(&cluster->device_free[first]);
    if (cluster->search->prefetch)
        cluster->search->prefetch(cluster, ordinal);
    if (booking->holds[0].device >= 0)
        __builtin_prefetch(cluster->devices + first + booking->holds[0].device);
}

void ps_lift(struct ps_cluster *cluster, struct ps_booking *booking)
{
    if (!booking->lifted)
        give_back(cluster, booking, booking->hold_count);
    booking->lifted = true;
    if (cluster->residents)
        ps_debts_after_lift(cluster, booking);
}

void ps_release(struct ps_cluster *cluster, struct ps_booking *booking)
{
    if (!booking)
        return;
    ps_lift(cluster, booking);
    if (booking->running)
        ps_resident_remove(cluster, booking);
    booking_recycle(&cluster->store, booking);
}

void ps_keep(struct ps_cluster *cluster, struct ps_booking *booking)
{
    if (!booking->running)
        booking_recycle(&cluster->store, booking);
}

struct ps_booking *ps_place_copy(struct ps_cluster *cluster, const struct ps_booking *original)
{
    struct ps_gang gang = {
        .member = original->member, .rest = original->rest, .count = original->count};
    struct ps_booking *copy = with_room(cluster, NULL, &gang, original->hold_count);
    memcpy(copy->holds, original->holds, original->hold_count * sizeof *copy->holds);
    copy->hold_count = original->hold_count;
    copy->lifted = true;
    copy_stay(copy, original);
    if ((copy->further_rows = original->further_rows))
        copy->layout = original->layout;
    if (original->running)
        ps_resident_add(cluster, copy, original->resident);
    if (ps_restore(cluster, copy))
        return copy;
    ps_release(cluster, copy);
    return NULL;
}
