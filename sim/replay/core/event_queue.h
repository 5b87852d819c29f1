/* The ends of running jobs, as a radix heap: a push is one store, and an entry moves a few times,
 * in sequence, however many jobs run. It relies on the clock never going back. */
#ifndef SIM_REPLAY_CORE_EVENT_QUEUE_H
#define SIM_REPLAY_CORE_EVENT_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_FORESEEN = 2048,
    DEPARTURE_DIGIT_BITS = 6,
    DEPARTURE_DIGITS = 1 << DEPARTURE_DIGIT_BITS,
    DEPARTURE_LEVELS = (64 + DEPARTURE_DIGIT_BITS - 1) / DEPARTURE_DIGIT_BITS
};

struct departure_bucket {
    uint64_t earliest;
    uint32_t chunk; /* the newest, and the only one that may have room */
    uint32_t count;
};

/* A zeroed queue is empty. */
struct departures {
    uint64_t base; /* an entry's level is the highest digit in which it differs from this */
    uint32_t levels_in_use;
    uint64_t digits_in_use[DEPARTURE_LEVELS];
    struct departure_bucket buckets[DEPARTURE_LEVELS][DEPARTURE_DIGITS];
    struct departure_chunk *chunks;
    size_t chunk_count, chunk_capacity;
    uint32_t free_chunk, free_count;

    /* With `foresees`, the slots that will soon be first, roughly in order, for prefetching. */
    bool foresees;
    uint64_t foreseen; /* up to this time */
    uint32_t coming_at, coming_count;
    uint32_t coming[MAX_FORESEEN];
};

/* `time` must not be before that of any entry seen by departures_first. */
void departures_push(struct departures *queue, uint64_t time, uint32_t running_id);

/* UINT64_MAX if the queue is empty. */
static inline uint64_t departures_earliest(const struct departures *queue)
{
    if (!queue->levels_in_use)
        return UINT64_MAX;
    int level = __builtin_ctz(queue->levels_in_use);
    return queue->buckets[level][__builtin_ctzll(queue->digits_in_use[level])].earliest;
}

/* The running id of an entry at the earliest time; there must be one. departures_drop then removes
 * it. */
uint32_t departures_first(struct departures *queue);
void departures_drop(struct departures *queue);
void departures_release(struct departures *queue);

/* A running id that is likely to be first after this many more drops, or NULL. */
static inline const uint32_t *departures_coming(const struct departures *queue, uint32_t drops)
{
    return queue->coming_at + drops < queue->coming_count ? &queue->coming[queue->coming_at + drops]
                                                          : NULL;
}

#endif
