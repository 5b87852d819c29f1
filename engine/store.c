/* The memory of bookings. */
#include "cluster.h"

#include <stdlib.h>

enum { BLOCK_BYTES = 32768 };

struct ps_booking *ps_booking_new(struct booking_store *store, uint32_t most_holds)
{
    uint8_t size = most_holds <= 1 ? 0 : (uint8_t)(32 - __builtin_clz(most_holds - 1));
    if (!store->free[size]) {
        size_t bytes = sizeof(struct ps_booking) + (sizeof(struct ps_hold) << size);
        size_t count = MOST(BLOCK_BYTES / bytes, 1);
        char *block = ps_realloc(NULL, count, bytes);
        PS_APPEND(store->blocks, store->block_count, store->block_capacity, block);
        while (count-- > 0) {
            struct ps_booking *spare = (struct ps_booking *)(void *)(block + count * bytes);
            spare->size = size;
            ps_booking_recycle(store, spare);
        }
    }
    struct ps_booking *booking = store->free[size];
    store->free[size] = booking->next_free;
    booking->hold_count = 0;
    booking->lifted = false;
    return booking;
}

void ps_booking_recycle(struct booking_store *store, struct ps_booking *booking)
{
    booking->next_free = store->free[booking->size];
    store->free[booking->size] = booking;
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
