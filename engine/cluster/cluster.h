/* The state of a simulation. Inside, a node goes by its ordinal: its place in the order of ties. */
#pragma once

#include "policy/common/placer.h"

enum { BOOKING_SIZES = 32 };

/* Whose a booking is, and for how long. */
struct stay {
    int64_t start_ms, end_ms;
    uint32_t job;
};

struct ps_booking {
    struct ps_request member, rest;
    uint32_t count; /* members from here on are `rest` */
    uint32_t hold_count;
    uint8_t size; /* there is room for 2^size holds */
    bool lifted, recycled;
    bool running;          /* made by ps_place_running */
    uint32_t further_rows; /* of its layout, whose members come last */
    union {
        struct ps_booking *next_free;
        const struct ps_layout *layout; /* if it has further rows */
        struct resident *resident;      /* if it is running */
    };
    struct stay *stay; /* NULL unless the policy sees time */
    struct ps_hold holds[];
};

static inline bool begins_member(const struct ps_booking *booking, uint32_t i)
{
    return i == 0 || booking->holds[i].member != booking->holds[i - 1].member;
}

__attribute__((pure, cold)) const struct ps_request *
ps_further_member(const struct ps_booking *booking, uint32_t member);

static inline const struct ps_request *booked_member(const struct ps_booking *booking,
                                                     uint32_t member)
{
    if (member < booking->count)
        return &booking->member;
    return booking->further_rows ? ps_further_member(booking, member) : &booking->rest;
}

static inline const struct ps_request *member_of(const struct ps_booking *booking, uint32_t i)
{
    return booked_member(booking, booking->holds[i].member);
}

/* Bookings are recycled, so that a steady run allocates nothing. */
struct booking_store {
    struct ps_booking *free[BOOKING_SIZES];
    void **blocks;
    uint32_t block_count, block_capacity;
    const struct stay *stay; /* what a new booking gets, if bookings have one */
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
    void *index;                    /* the search's own */
    struct domain_sum *domain_sums; /* by domain, if the search keeps them; else NULL */
    uint64_t seed;

    struct node *nodes; /* by ordinal */
    uint32_t *ids, *ordinals;
    uint32_t *first_devices; /* by ordinal: where its entries begin in the next two */
    struct device *devices;
    int32_t *device_free;
    int64_t *tallies; /* free shares on open nodes, by pool and kind */

    struct ps_totals totals;
    struct ps_work work;
    uint64_t searches_cut;
    struct empty_cluster *empty; /* for ps_cluster_check, once it is needed */
    struct workspace workspace;
    struct ps_offer offer;   /* the search's latest, in the workspace */
    uint32_t scored_ordinal; /* whose it is, if the policy has set its picks; else PS_NONE */
    bool has_fitted;         /* the search remembers that its latest request once found a node */
    struct ps_candidate *candidates;
    struct booking_store store;
    struct residents *residents; /* by ordinal; NULL until a running member is booked */

    const struct node_subset *subset; /* during ps_place_within, the only nodes to use; else NULL */
    struct pod_state *pods;           /* NULL unless the fleet has pod_rules */
    struct timing *timing;            /* NULL unless the policy sees time */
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
    booking->further_rows = 0;
    if (store->stay)
        *booking->stay = *store->stay;
    return booking;
}

static inline void copy_stay(struct ps_booking *to, const struct ps_booking *from)
{
    if (to->stay && from->stay)
        *to->stay = *from->stay;
}

static inline void booking_recycle(struct booking_store *store, struct ps_booking *booking)
{
    PS_ENSURE(!booking->recycled);
    booking->recycled = true;
    booking->next_free = store->free[booking->size];
    store->free[booking->size] = booking;
}

void ps_booking_store_release(struct booking_store *store);

/* Makes room for `more` holds. A gang's booking grows as it goes, since one that is far too large
 * for the cluster must not cost memory in proportion. */
ALWAYS_INLINE struct ps_booking *with_room(struct ps_cluster *cluster, struct ps_booking *booking,
                                           const struct ps_gang *gang, uint32_t more)
{
    uint32_t held = booking ? booking->hold_count : 0;
    if (booking && held + more <= 1U << booking->size)
        return booking;
    struct ps_booking *larger = booking_new(&cluster->store, held + more);
    larger->member = gang->member;
    larger->rest = gang->rest;
    larger->count = gang->count;
    larger->hold_count = held;
    if (booking) {
        memcpy(larger->holds, booking->holds, held * sizeof *booking->holds);
        copy_stay(larger, booking);
        booking_recycle(&cluster->store, booking);
    }
    return larger;
}

/* Adds the members of `more`, if any, to a booking of `gang` that may be NULL, and discards `more`.
 */
struct ps_booking *ps_booking_append(struct ps_cluster *cluster, struct ps_booking *booking,
                                     const struct ps_gang *gang, struct ps_booking *more);

/* The same for the next row of a layout. */
struct ps_booking *ps_booking_add_row(struct ps_cluster *cluster, struct ps_booking *booking,
                                      const struct ps_layout *layout, struct ps_booking *row);

/* Books one member on a node where it may go, without the policy. The choices of devices that
 * leave the node in different states are numbered from 0; NULL past the last. */
struct ps_booking *ps_book_choice(struct ps_cluster *cluster, const struct ps_request *request,
                                  uint32_t node, uint32_t choice);

static inline bool needs_idle_devices(const struct ps_request *request)
{
    return wants_whole(request) && !(request->flags & PS_MODE_SHARED);
}

/* The two halves of ps_place: with no regard to makes, and for a gang that could mix them. */
enum ps_status ps_place_freely(struct ps_cluster *cluster, const struct ps_gang *gang,
                               struct ps_booking **booking, struct ps_nofit *nofit);
enum ps_status ps_place_on_one_make(struct ps_cluster *cluster, const struct ps_gang *gang,
                                    struct ps_booking **booking, struct ps_nofit *nofit);

/* If the gang's booking mixes makes, releases it and has `place` try each make alone. */
typedef enum ps_status gang_placer(struct ps_cluster *cluster, const struct ps_gang *gang,
                                   const void *context, struct ps_booking **booking);
enum ps_status ps_keep_to_one_make(struct ps_cluster *cluster, const struct ps_gang *gang,
                                   gang_placer *place, const void *context,
                                   struct ps_booking **booking);

/* Would these members of one job mix makes, between them or on their own? */
bool ps_makes_differ(const struct ps_fleet *fleet, const struct ps_booking *one,
                     const struct ps_booking *other);

/* The gang, kept to the make that a booking of the same job has. */
struct ps_gang ps_gang_on_make_of(const struct ps_fleet *fleet, const struct ps_gang *gang,
                                  const struct ps_booking *booking);

/* Why a gang that is not booked failed, given the reason of the member that did. */
struct ps_nofit ps_explain(const struct ps_cluster *cluster, const struct ps_gang *gang,
                           enum ps_reason reason);
