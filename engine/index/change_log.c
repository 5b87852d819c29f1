#include "index/change_log.h"

#include <stdlib.h>

ALWAYS_INLINE int32_t reach_of(const struct node *node)
{
    const struct ps_node *view = &node->view;
    if (view->idle_devices > 0)
        return (int32_t)(PS_GPU - 1 + view->idle_devices);
    int32_t reach = 0;
    if (view->free_share == 0)
        return 0;
    if (!type_of(node)->has_room_rule) {
        for (uint32_t i = 0; i < view->device_count; i++)
            reach = MOST(reach, view->device_free[i]);
        return reach;
    }
    for (uint32_t i = 0; i < view->device_count; i++) {
        int32_t room = device_room(run_of(node, i)->kind, &node->devices[i], view->device_free[i]);
        reach = MOST(reach, room);
    }
    return reach;
}

__attribute__((noinline)) static void squeeze(struct roster *roster)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < roster->count; i++) {
        struct entry entry = roster->entries[i];
        roster->entries[kept] = entry;
        kept += entry.reach >= 0;
    }
    for (uint32_t i = 0; i < kept; i++) {
        struct listing *listing = &roster->listings[entry_item(&roster->entries[i])];
        listing->position = i;
        roster->squeezed_stamps[i] = listing->stamp;
    }
    roster->count = roster->squeezed_count = kept;
}

static void strike(struct roster *roster, uint32_t rank)
{
    struct listing *listing = &roster->listings[rank];
    if (listing->stamp) {
        roster->entries[listing->position].reach = -1;
        roster->live_count--;
        listing->stamp = 0;
    }
}

ALWAYS_INLINE void enter(struct roster *roster, const struct ps_cluster *cluster, uint32_t rank)
{
    const struct node *node = &cluster->nodes[rank];
    if (roster->count >= 2 * roster->live_count + 256)
        squeeze(roster);
    roster->listings[rank].stamp = roster->clock++;
    roster->listings[rank].position = roster->count;
    roster->live_count++;
    roster->entries[roster->count++] = (struct entry){.reach = reach_of(node),
                                                      .cpu_milli = node->view.free_cpu_milli,
                                                      .memory_mib = node->view.free_memory_mib,
                                                      .order = item_order(rank)};
}

uint32_t ps_roster_next_empty(const struct roster *roster, uint32_t seat, uint32_t end)
{
    while (seat < end) {
        uint64_t ahead = roster->empty_seats[seat / 64] >> seat % 64;
        if (ahead) {
            seat += (uint32_t)__builtin_ctzll(ahead);
            return seat < end ? seat : PS_NONE;
        }
        seat += 64 - seat % 64;
    }
    return PS_NONE;
}

/* For a node that is empty and open, or was until now. */
static uint32_t reseat(struct roster *roster, const struct ps_cluster *cluster, uint32_t rank)
{
    const struct node *node = &cluster->nodes[rank];
    struct bench *bench = &roster->benches[node->view.type->id];
    uint32_t seat = roster->listings[rank].seat;
    uint64_t bit = UINT64_C(1) << seat % 64;
    bool empty = is_empty_and_open(node);
    uint32_t deposed = PS_NONE;

    if (empty != ((roster->empty_seats[seat / 64] & bit) != 0)) {
        roster->empty_seats[seat / 64] ^= bit;
        bench->empty_count += empty ? 1 : UINT32_MAX;
    }
    if (empty && seat < bench->delegate_seat) {
        if (bench->delegate_seat != PS_NONE) {
            deposed = roster->seat_ranks[bench->delegate_seat];
            strike(roster, deposed);
        }
        bench->delegate_seat = seat;
    } else if (!empty && seat == bench->delegate_seat) {
        bench->delegate_seat =
            bench->empty_count ? ps_roster_next_empty(roster, seat, bench->end_seat) : PS_NONE;
        if (bench->delegate_seat != PS_NONE)
            enter(roster, cluster, roster->seat_ranks[bench->delegate_seat]);
    }
    if (empty ? seat == bench->delegate_seat : node->view.open)
        enter(roster, cluster, rank);
    return deposed;
}

uint32_t ps_roster_update(struct roster *roster, const struct ps_cluster *cluster, uint32_t rank)
{
    const struct node *node = &cluster->nodes[rank];
    uint32_t seat = roster->listings[rank].seat;
    strike(roster, rank);
    if (node->view.members == 0 || roster->empty_seats[seat / 64] >> seat % 64 & 1)
        return reseat(roster, cluster, rank);
    if (node->view.open)
        enter(roster, cluster, rank);
    return PS_NONE;
}

uint32_t ps_roster_find_squeezed(const struct roster *roster, uint64_t stamp)
{
    uint32_t low = 0;
    for (uint32_t width = stamp ? roster->squeezed_count : 0; width > 0; width /= 2)
        low += (roster->squeezed_stamps[low + width / 2] < stamp) * ((width + 1) / 2);
    return low;
}

void ps_roster_init(struct roster *roster, const struct ps_cluster *cluster)
{
    const struct ps_fleet *fleet = cluster->fleet;
    uint32_t nodes = fleet->size.nodes;
    *roster = (struct roster){
        .entries = ps_alloc(2 * (size_t)nodes + 257 + SIEVE_OVERREAD, sizeof *roster->entries),
        .clock = 1,
        .squeezed_stamps = ps_realloc(NULL, nodes, sizeof *roster->squeezed_stamps),
        .listings = ps_alloc(nodes, sizeof *roster->listings),
        .benches = ps_alloc(fleet->size.types, sizeof *roster->benches),
        .seat_ranks = ps_realloc(NULL, nodes, sizeof *roster->seat_ranks),
        .empty_seats = ps_realloc(NULL, nodes / 64 + 1, sizeof *roster->empty_seats),
    };
    memset(roster->empty_seats, 0xff, (nodes / 64 + 1) * sizeof *roster->empty_seats);
    for (uint32_t t = 0, seat = 0; t < fleet->size.types; t++) {
        uint32_t count = fleet->types[t].info.node_count;
        roster->benches[t] = (struct bench){
            .first_seat = seat, .end_seat = seat, .empty_count = count, .delegate_seat = seat};
        seat += count;
    }
    for (uint32_t rank = 0; rank < nodes; rank++) {
        struct bench *bench = &roster->benches[cluster->nodes[rank].view.type->id];
        roster->listings[rank].seat = bench->end_seat;
        roster->seat_ranks[bench->end_seat] = rank;
        if (bench->end_seat++ == bench->first_seat)
            enter(roster, cluster, rank);
    }
}

void ps_roster_release(struct roster *roster)
{
    free(roster->entries);
    free(roster->squeezed_stamps);
    free(roster->listings);
    free(roster->benches);
    free(roster->seat_ranks);
    free(roster->empty_seats);
}
