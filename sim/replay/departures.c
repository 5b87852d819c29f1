#include "replay/departures.h"

#include "base/memory.h"
#include "replay/prefetch.h"

#include <stdlib.h>

enum { CHUNK_ENTRIES = 16, MOST_FORESEEN = 512 };

struct departure_chunk {
    uint64_t time[CHUNK_ENTRIES];
    uint32_t slot[CHUNK_ENTRIES];
    uint32_t next;
};

static uint32_t take_chunk(struct departures *queue)
{
    if (queue->free_count) {
        uint32_t chunk = queue->free_chunk;
        queue->free_chunk = queue->chunks[chunk].next;
        queue->free_count--;
        return chunk;
    }
    queue->chunks = grow_array(queue->chunks, &queue->chunk_capacity, queue->chunk_count + 1,
                               sizeof *queue->chunks);
    return (uint32_t)queue->chunk_count++;
}

/* Returns the chunk that followed it. */
static uint32_t give_chunk(struct departures *queue, uint32_t chunk)
{
    uint32_t next = queue->chunks[chunk].next;
    queue->chunks[chunk].next = queue->free_chunk;
    queue->free_chunk = chunk;
    queue->free_count++;
    return next;
}

void departures_push(struct departures *queue, uint64_t time, uint32_t slot)
{
    unsigned level =
        (63U - (unsigned)__builtin_clzll((time ^ queue->base) | 1)) / DEPARTURE_DIGIT_BITS;
    unsigned digit = (unsigned)(time >> level * DEPARTURE_DIGIT_BITS) % DEPARTURE_DIGITS;
    struct departure_bucket *bucket = &queue->buckets[level][digit];
    uint32_t at = bucket->count % CHUNK_ENTRIES;
    if (at == 0) {
        uint32_t chunk = take_chunk(queue);
        queue->chunks[chunk].next = bucket->chunk;
        bucket->chunk = chunk;
        if (!bucket->count)
            bucket->earliest = time;
        queue->digits_in_use[level] |= UINT64_C(1) << digit;
        queue->levels_in_use |= 1U << level;
    }
    bucket->earliest = time < bucket->earliest ? time : bucket->earliest;
    bucket->count++;
    queue->chunks[bucket->chunk].time[at] = time;
    queue->chunks[bucket->chunk].slot[at] = slot;
}

static struct departure_bucket *first_bucket(struct departures *queue, int level)
{
    return &queue->buckets[level][__builtin_ctzll(queue->digits_in_use[level])];
}

static void close_first_bucket(struct departures *queue, int level)
{
    first_bucket(queue, level)->count = 0;
    queue->digits_in_use[level] &= queue->digits_in_use[level] - 1;
    if (!queue->digits_in_use[level])
        queue->levels_in_use &= ~(1U << level);
}

static void foresee(struct departures *queue, struct departure_bucket bucket, int level)
{
    uint32_t slots[MOST_FORESEEN];
    size_t count = 0;
    for (uint32_t chunk = bucket.chunk; count < bucket.count; chunk = queue->chunks[chunk].next)
        for (size_t i = (bucket.count - count - 1) % CHUNK_ENTRIES + 1; i-- > 0;)
            slots[count++] = queue->chunks[chunk].slot[i];
    queue->foreseen = bucket.earliest | ((UINT64_C(1) << level * DEPARTURE_DIGIT_BITS) - 1);
    queue->foresee(queue->context, slots, count);
}

static void spread_first_bucket(struct departures *queue, int level)
{
    struct departure_bucket bucket = *first_bucket(queue, level);
    close_first_bucket(queue, level);
    queue->base = bucket.earliest;
    while (bucket.count) {
        uint32_t filled = (bucket.count - 1) % CHUNK_ENTRIES + 1;
        if (bucket.count > filled)
            prefetch(&queue->chunks[queue->chunks[bucket.chunk].next], sizeof *queue->chunks);
        for (uint32_t i = 0; i < filled; i++)
            departures_push(queue, queue->chunks[bucket.chunk].time[i],
                            queue->chunks[bucket.chunk].slot[i]);
        bucket.count -= filled;
        bucket.chunk = give_chunk(queue, bucket.chunk);
    }
}

/* A bucket of level 0 holds one time, and a bucket of one entry needs no sorting either. */
uint32_t departures_first(struct departures *queue)
{
    int level = __builtin_ctz(queue->levels_in_use);
    const struct departure_bucket *bucket = first_bucket(queue, level);
    if (bucket->earliest > queue->foreseen && queue->foresee && bucket->count <= MOST_FORESEEN)
        foresee(queue, *bucket, level);
    if (level > 0 && bucket->count > 1) {
        spread_first_bucket(queue, level);
        bucket = first_bucket(queue, 0);
    }
    return queue->chunks[bucket->chunk].slot[(bucket->count - 1) % CHUNK_ENTRIES];
}

void departures_drop(struct departures *queue)
{
    int level = __builtin_ctz(queue->levels_in_use);
    struct departure_bucket *bucket = first_bucket(queue, level);
    if (--bucket->count % CHUNK_ENTRIES == 0)
        bucket->chunk = give_chunk(queue, bucket->chunk);
    if (!bucket->count)
        close_first_bucket(queue, level);
}

void departures_release(struct departures *queue)
{
    free(queue->chunks);
    *queue = (struct departures){0};
}
