/* The state of a simulation. Inside, a node goes by its ordinal: its place in the order of ties. */
#pragma once

#include "policy/common/placer.h"

enum { BOOKING_SIZES = 32 };

struct ps_booking {
    struct ps_request member, rest;
    uint32_t count; /* members from here on are `rest` */
    uint32_t hold_count;
    uint8_t size; /* there is room for 2^size holds */
    bool lifted, recycled;
    bool running; /* made by ps_place_running */
    union {
        struct ps_booking *next_free;
        struct resident *resident; /* if it is running */
    };
    struct ps_hold holds[];
};

static inline bool begins_member(const struct ps_booking *booking, uint32_t i)
{
    return i == 0 || booking->holds[i].member != booking->holds[i - 1].member;
}

static inline const struct ps_request *member_of(const struct ps_booking *booking, uint32_t i)
{
    return booking->holds[i].member < booking->count ? &booking->member : &booking->rest;
}

/* Bookings are recycled, so that a steady run allocates nothing. */
struct booking_store {
    struct ps_booking *free[BOOKING_SIZES];
    void **blocks;
    uint32_t block_count, block_capacity;
};

struct node_subset {
    const uint32_t *ordinals; /* rising */
    uint32_t count;
    const struct search *whole; /* the cluster's own search, which must still hear of changes */
};

bool ps_subset_has(const struct node_subset *subset, uint32_t ordinal);

struct ps_cluster {
    const struct ps_fleet *fleet;
    const struct ps_placer *placer;
    const struct search *search;
    void *index; /* the search's own */
    uint64_t seed;

    struct node *nodes; /* by ordinal */
    uint32_t *ids, *ordinals;
    uint32_t *first_devices; /* by ordinal: where its entries begin in the next two */
    struct device *devices;
    int32_t *device_free;
    int64_t *tallies; /* free shares on open nodes, by pool and kind */

    struct ps_totals totals;
    struct ps_work work;
    struct workspace workspace;
    struct ps_offer offer;   /* the search's latest, in the workspace */
    uint32_t scored_ordinal; /* whose it is, if the policy has set its picks; else PS_NONE */
    bool has_fitted;         /* the search remembers that its latest request once found a node */
    struct ps_candidate *candidates;
    struct booking_store store;
    struct residents *residents; /* by ordinal; NULL until a running member is booked */

    const struct node_subset *subset; /* during ps_place_within, the only nodes to use; else NULL */
    struct pod_state *pods;           /* NULL unless the fleet has pod_rules */
};

void ps_booking_store_stock(struct booking_store *store, uint8_t size);

static inline struct ps_booking *booking_new(struct booking_store *store, uint32_t holds)
{
    uint8_t size = holds <= 1 ? 0 : (uint8_t)(32 - __builtin_clz(holds - 1));
    if (!store->free[size])
        ps_booking_store_stock(store, size);
    struct ps_booking *booking = store->free[size];
    store->free[size] = booking->next_free;
    booking->lifted = booking->recycled = booking->running = false;
    return booking;
}

static inline void booking_recycle(struct booking_store *store, struct ps_booking *booking)
{
    PS_ENSURE(!booking->recycled);
    booking->recycled = true;
    booking->next_free = store->free[booking->size];
    store->free[booking->size] = booking;
}

void ps_booking_store_release(struct booking_store *store);

/* The two halves of ps_place: with no regard to makes, and for a gang that could mix them. */
enum ps_status ps_place_freely(struct ps_cluster *cluster, const struct ps_gang *gang,
                               struct ps_booking **booking, struct ps_nofit *nofit);
enum ps_status ps_place_on_one_make(struct ps_cluster *cluster, const struct ps_gang *gang,
                                    struct ps_booking **booking, struct ps_nofit *nofit);

/* Why a gang that is not booked failed, given the reason of the member that did. */
struct ps_nofit ps_explain(const struct ps_cluster *cluster, const struct ps_gang *gang,
                           enum ps_reason reason);
