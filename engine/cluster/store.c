/* The memory of bookings. */
#include "cluster/cluster.h"

enum { BLOCK_BYTES = 32768 };

void ps_booking_store_stock(struct booking_store *store, uint8_t size)
{
    size_t own = sizeof(struct ps_booking) + (sizeof(struct ps_hold) << size);
    size_t bytes = own + (store->stay ? sizeof(struct stay) : 0);
    size_t count = MAX(BLOCK_BYTES / bytes, 1);
    char *block = ps_realloc(NULL, count, bytes);
    PS_APPEND(store->blocks, store->block_count, store->block_capacity, block);
    while (count-- > 0) {
        struct ps_booking *spare = (struct ps_booking *)(void *)(block + count * bytes);
        *spare = (struct ps_booking){.size = size};
        if (store->stay)
            spare->stay = (struct stay *)(void *)(block + count * bytes + own);
        booking_recycle(store, spare);
    }
}

void ps_booking_store_release(struct booking_store *store)
{
    for (uint32_t i = 0; i < store->block_count; i++)
        free(store->blocks[i]);
    free(store->blocks);
}

const struct ps_hold *ps_booking_holds(const struct ps_booking *booking, size_t *count)
{
    *count = booking->hold_count;
    return booking->holds;
}

const struct ps_request *ps_booking_member(const struct ps_booking *booking, uint32_t member)
{
    return booked_member(booking, member);
}
