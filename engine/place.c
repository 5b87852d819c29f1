/* Placing and releasing gangs: the only code that changes what is booked. */
#include "cluster.h"
#include "index/search.h"

enum { RANDOM_PROBES = 32 };

static bool begins_member(const struct ps_booking *booking, uint32_t i)
{
    return i == 0 || booking->holds[i].member != booking->holds[i - 1].member;
}

static const struct ps_request *member_of(const struct ps_booking *booking, uint32_t i)
{
    return booking->holds[i].member < booking->count ? &booking->member : &booking->rest;
}

/* A member's CPU and memory go with its first hold. */
static void book_hold(struct ps_cluster *cluster, struct ps_booking *booking, uint32_t i, int sign)
{
    struct ps_hold *hold = &booking->holds[i];
    struct node *node = &cluster->nodes[cluster->ranks[hold->node]];
    const struct ps_request *member = member_of(booking, i);
    if (hold->device >= 0) {
        struct ps_request own = ps_hold_request(cluster->fleet, member, hold);
        ps_cluster_book_device(cluster, node, &own, hold, sign);
    }
    if (begins_member(booking, i))
        ps_cluster_book_host(cluster, node, member, sign);
}

static void give_back(struct ps_cluster *cluster, struct ps_booking *booking, uint32_t holds)
{
    while (holds-- > 0) {
        book_hold(cluster, booking, holds, -1);
        if (holds == 0 || booking->holds[holds].node != booking->holds[holds - 1].node)
            cluster->search->changed(cluster, cluster->ranks[booking->holds[holds].node]);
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

/* Books the cluster's offer, which has been scored, as the next member. */
static enum ps_status add_member(struct ps_cluster *cluster, struct ps_booking *booking,
                                 uint32_t rank, uint64_t draw)
{
    const struct ps_placer *placer = cluster->placer;
    const struct ps_offer *offered = &cluster->offer;
    if (placer->policy->settle) {
        struct ps_offer lent = *offered;
        placer->policy->settle(placer->state, &lent, draw);
    }
    if (!picks_are_legal(offered))
        return PS_ILLEGAL_CHOICE;

    uint32_t first = booking->hold_count;
    uint32_t member = first ? booking->holds[first - 1].member + 1 : 0;
    booking->hold_count += ps_member_holds(offered, &booking->holds[first]);
    for (uint32_t i = first; i < booking->hold_count; i++) {
        booking->holds[i].member = member;
        booking->holds[i].node = cluster->ids[rank];
        book_hold(cluster, booking, i, 1);
    }
    cluster->search->changed(cluster, rank);
    return PS_PLACED;
}

static enum ps_status choose_among_all(struct ps_cluster *cluster, const struct ps_request *request,
                                       uint64_t draw, uint32_t *rank)
{
    const struct ps_policy *policy = cluster->placer->policy;
    uint32_t nodes = cluster->fleet->size.nodes;
    for (int i = 0; policy->shortcut && policy->shortcut->uniform && nodes && i < RANDOM_PROBES;
         i++) {
        *rank = (uint32_t)(draw % nodes);
        if (search_check(cluster, *rank, request) == PS_FITS)
            return PS_PLACED;
        draw = ps_redraw(draw);
    }

    size_t count = cluster->search->list(cluster, request);
    if (count == 0)
        return PS_NO_FIT;
    size_t chosen = policy->choose(cluster->placer->state, cluster->candidates, count, draw);
    if (chosen >= count)
        return PS_ILLEGAL_CHOICE;
    *rank = cluster->ranks[cluster->candidates[chosen].node];
    return PS_PLACED;
}

static enum ps_status choose_node(struct ps_cluster *cluster, const struct ps_request *request,
                                  uint64_t draw, uint32_t *rank)
{
    cluster->work.decisions++;
    cluster->scored_rank = PS_NONE;
    if (cluster->placer->policy->choose)
        return choose_among_all(cluster, request, draw, rank);
    *rank = cluster->search->best(cluster, request);
    return *rank == PS_NONE ? PS_NO_FIT : PS_PLACED;
}

/* Makes room for `more` holds. A gang's booking grows as it goes, since one that is far too large
 * for the cluster must not cost memory in proportion. */
static struct ps_booking *with_room(struct ps_cluster *cluster, struct ps_booking *booking,
                                    const struct ps_gang *gang, uint32_t more)
{
    uint32_t held = booking ? booking->hold_count : 0;
    if (booking && held + more <= 1U << booking->size)
        return booking;
    struct ps_booking *larger = ps_booking_new(&cluster->store, held + more);
    larger->member = gang->member;
    larger->rest = gang->rest;
    larger->count = gang->count;
    larger->hold_count = held;
    if (booking) {
        memcpy(larger->holds, booking->holds, held * sizeof *booking->holds);
        ps_booking_recycle(&cluster->store, booking);
    }
    return larger;
}

/* Saves placing most of a gang only to undo it. */
static bool lacks_whole_devices(const struct ps_cluster *cluster, const struct ps_gang *gang)
{
    const struct ps_totals *totals = &cluster->totals;
    int64_t wanted = (int64_t)gang->count * gang->member.gpus;
    return gang->count > 1 && wants_whole(&gang->member) &&
           !(gang->member.flags & PS_MODE_SHARED) &&
           wanted > totals->capacity / PS_GPU - totals->busy_devices;
}

enum ps_status ps_place(struct ps_cluster *cluster, const struct ps_gang *gang,
                        struct ps_booking **booking, struct ps_nofit *nofit)
{
    *booking = NULL;
    if (!nofit && lacks_whole_devices(cluster, gang))
        return PS_NO_FIT;

    struct ps_booking *made = NULL;
    enum ps_status status = PS_PLACED;
    enum ps_reason reason = PS_FITS;
    uint64_t draw = ps_scramble(cluster->seed) ^ gang->key;
    for (uint64_t m = 0; status == PS_PLACED && m < (uint64_t)gang->count + gang->rest_count; m++) {
        const struct ps_request *request = m < gang->count ? &gang->member : &gang->rest;
        uint32_t rank = 0;
        draw = ps_scramble(ps_redraw(draw));
        status = choose_node(cluster, request, draw, &rank);
        if (status == PS_PLACED) {
            if (cluster->scored_rank != rank)
                search_merit(cluster, rank, request);
            made = with_room(cluster, made, gang, ps_most_holds(cluster->fleet, request));
            status = add_member(cluster, made, rank, ~draw);
        } else if (status == PS_NO_FIT && nofit) {
            reason = cluster->search->reason(cluster, request);
        }
    }
    if (status == PS_PLACED) {
        *booking = with_room(cluster, made, gang, 0);
        return status;
    }
    ps_release(cluster, made);
    if (status == PS_NO_FIT && nofit)
        *nofit = ps_explain(cluster, gang, reason);
    return status;
}

enum ps_status ps_place_on(struct ps_cluster *cluster, const struct ps_request *request,
                           uint32_t node, struct ps_booking **booking)
{
    *booking = NULL;
    cluster->work.node_checks++;
    if (ps_node_offer(&cluster->nodes[cluster->ranks[node]], request, &cluster->workspace,
                      &cluster->offer) != PS_FITS)
        return PS_NO_FIT;
    search_score(cluster);

    struct ps_booking *made =
        with_room(cluster, NULL, &(struct ps_gang){.member = *request, .count = 1},
                  ps_most_holds(cluster->fleet, request));
    enum ps_status status =
        add_member(cluster, made, cluster->ranks[node], ps_redraw(cluster->seed ^ node));
    if (status == PS_PLACED)
        *booking = made;
    else
        ps_release(cluster, made);
    return status;
}

static bool hold_is_free(const struct ps_cluster *cluster, const struct ps_booking *booking,
                         uint32_t i)
{
    const struct ps_hold *hold = &booking->holds[i];
    const struct node *node = &cluster->nodes[cluster->ranks[hold->node]];
    if (begins_member(booking, i) && host_check(node, member_of(booking, i), true) != PS_FITS)
        return false;
    if (hold->device < 0)
        return true;
    const struct kind *kind = &cluster->fleet->kinds[hold->kind];
    const struct device *device = &node->devices[hold->device];
    struct ps_request own = ps_hold_request(cluster->fleet, member_of(booking, i), hold);
    return kind->strategy->admits ? kind->strategy->admits(kind, device, &own, hold)
                                  : device_takes(kind, device, &own);
}

bool ps_restore(struct ps_cluster *cluster, struct ps_booking *booking)
{
    for (uint32_t i = 0; booking->lifted && i < booking->hold_count; i++) {
        if (!hold_is_free(cluster, booking, i)) {
            give_back(cluster, booking, i);
            return false;
        }
        book_hold(cluster, booking, i, 1);
        if (i + 1 == booking->hold_count || booking->holds[i + 1].node != booking->holds[i].node)
            cluster->search->changed(cluster, cluster->ranks[booking->holds[i].node]);
    }
    booking->lifted = false;
    return true;
}

void ps_prefetch(const struct ps_cluster *cluster, const struct ps_booking *booking)
{
    if (booking->hold_count == 0)
        return;
    uint32_t rank = cluster->ranks[booking->holds[0].node];
    uint32_t first = cluster->first_devices[rank];
    __builtin_prefetch(&cluster->nodes[rank]);
    __builtin_prefetch(&cluster->nodes[rank].odd_holds);
    __builtin_prefetch(&cluster->device_free[first]);
    if (booking->holds[0].device >= 0)
        __builtin_prefetch(cluster->devices + first + booking->holds[0].device);
}

void ps_lift(struct ps_cluster *cluster, struct ps_booking *booking)
{
    if (!booking->lifted)
        give_back(cluster, booking, booking->hold_count);
    booking->lifted = true;
}

void ps_release(struct ps_cluster *cluster, struct ps_booking *booking)
{
    if (!booking)
        return;
    ps_lift(cluster, booking);
    ps_booking_recycle(&cluster->store, booking);
}

struct ps_booking *ps_place_copy(struct ps_cluster *cluster, const struct ps_booking *original)
{
    struct ps_gang gang = {
        .member = original->member, .rest = original->rest, .count = original->count};
    struct ps_booking *copy = with_room(cluster, NULL, &gang, original->hold_count);
    memcpy(copy->holds, original->holds, original->hold_count * sizeof *copy->holds);
    copy->hold_count = original->hold_count;
    copy->lifted = true;
    if (ps_restore(cluster, copy))
        return copy;
    ps_release(cluster, copy);
    return NULL;
}
