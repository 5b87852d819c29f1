/* Moving members between bookings, which changes nothing in the cluster. */
#include "cluster/cluster.h"
#include "time/timing.h"
#include "topology/domains.h"

static uint32_t members_in(const struct ps_booking *booking)
{
    return booking->hold_count ? booking->holds[booking->hold_count - 1].member + 1 : 0;
}

const struct ps_request *ps_further_member(const struct ps_booking *booking, uint32_t member)
{
    uint32_t first = members_in(booking);
    for (uint32_t row = booking->further_rows; row; row--) {
        const struct ps_gang *gang = &booking->layout->rows[row].gang;
        first -= member_count(gang);
        if (member >= first)
            return member - first < gang->count ? &gang->member : &gang->rest;
    }
    return &booking->rest;
}

static struct ps_gang first_row(const struct ps_booking *booking)
{
    return (struct ps_gang){booking->member, booking->rest, .count = booking->count};
}

struct ps_booking *ps_booking_append(struct ps_cluster *cluster, struct ps_booking *booking,
                                     const struct ps_gang *gang, struct ps_booking *more)
{
    booking = with_room(cluster, booking, gang, more ? more->hold_count : 0);
    if (!more)
        return booking;
    if (cluster->timing)
        ps_set_stay(cluster, more, *booking->stay);
    for (uint32_t i = 0, first = members_in(booking); i < more->hold_count; i++) {
        booking->holds[booking->hold_count] = more->holds[i];
        booking->holds[booking->hold_count++].member += first;
    }
    booking->lifted = more->lifted;
    booking_recycle(&cluster->store, more);
    return booking;
}

struct ps_booking *ps_booking_add_row(struct ps_cluster *cluster, struct ps_booking *booking,
                                      const struct ps_layout *layout, struct ps_booking *row)
{
    struct ps_gang gang = first_row(booking);
    uint32_t rows = booking->further_rows + 1;
    booking = ps_booking_append(cluster, booking, &gang, row);
    booking->further_rows = rows;
    booking->layout = layout;
    return booking;
}

struct ps_booking *ps_booking_join(struct ps_cluster *cluster, struct ps_booking *booking,
                                   struct ps_booking *more)
{
    PS_ENSURE(!booking->running && !more->running && booking->lifted == more->lifted &&
              !booking->further_rows && members_in(booking) <= booking->count);
    booking->count = members_in(booking) + members_in(more);
    struct ps_gang gang = first_row(booking);
    return ps_booking_append(cluster, booking, &gang, more);
}

struct ps_booking *ps_booking_split(struct ps_cluster *cluster, struct ps_booking *booking,
                                    uint32_t members)
{
    PS_ENSURE(!booking->running && members <= members_in(booking));
    struct ps_gang gang = first_row(booking);
    gang.count -= MIN(members, gang.count);
    if (booking->further_rows) {
        gang = booking->layout->rows[booking->further_rows--].gang;
        PS_ENSURE(members + member_count(&gang) == members_in(booking));
    }
    uint32_t kept = booking->hold_count;
    while (kept && booking->holds[kept - 1].member >= members)
        kept--;
    struct ps_booking *others = with_room(cluster, NULL, &gang, booking->hold_count - kept);
    for (uint32_t i = kept; i < booking->hold_count; i++) {
        others->holds[others->hold_count] = booking->holds[i];
        others->holds[others->hold_count++].member -= members;
    }
    others->lifted = booking->lifted;
    copy_stay(others, booking);
    booking->hold_count = kept;
    return others;
}
