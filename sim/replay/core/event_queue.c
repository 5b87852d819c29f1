#include "replay/core/event_queue.h"

#include "base/memory.h"
#include "base/prefetch.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_ENTRIES = 16 };

struct departure_chunk {
    uint64_t time[CHUNK_ENTRIES];
    uint32_t running_id[CHUNK_ENTRIES];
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

void departures_push(struct departures *queue, uint64_t time, uint32_t running_id)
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
    queue->chunks[bucket->chunk].running_id[at] = running_id;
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

/* A counting sort by the leading bits of the time, into about one class for every two entries. */
static void foresee(struct departures *queue, struct departure_bucket bucket, int level)
{
    uint16_t starts[MAX_FORESEEN + 1];
    uint16_t classes[MAX_FORESEEN];
    uint32_t slots[MAX_FORESEEN];
    int bits = 31 - __builtin_clz(bucket.count);
    int shift = level * DEPARTURE_DIGIT_BITS > bits ? level * DEPARTURE_DIGIT_BITS - bits : 0;
    uint32_t class_count = 1U << bits;
    memset(starts, 0, (class_count + 1) * sizeof *starts);
    for (uint32_t chunk = bucket.chunk, left = bucket.count; left;
         chunk = queue->chunks[chunk].next) {
        for (uint32_t i = (left - 1) % CHUNK_ENTRIES + 1; i-- > 0;) {
            slots[--left] = queue->chunks[chunk].running_id[i];
            classes[left] = (uint16_t)(queue->chunks[chunk].time[i] >> shift & (class_count - 1));
            starts[classes[left] + 1]++;
        }
    }
    for (uint32_t i = 1; i < class_count; i++)
        starts[i] += starts[i - 1];
    for (uint32_t i = 0; i < bucket.count; i++)
        queue->coming[starts[classes[i]]++] = slots[i];
    queue->coming_at = 0;
    queue->coming_count = bucket.count;
    queue->foreseen = bucket.earliest | ((UINT64_C(1) << level * DEPARTURE_DIGIT_BITS) - 1);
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
                            queue->chunks[bucket.chunk].running_id[i]);
        bucket.count -= filled;
        bucket.chunk = give_chunk(queue, bucket.chunk);
    }
}

/* A bucket of level 0 holds one time, and a bucket of one entry needs no sorting either. */
uint32_t departures_first(struct departures *queue)
{
    int level = __builtin_ctz(queue->levels_in_use);
    const struct departure_bucket *bucket = first_bucket(queue, level);
    if (bucket->earliest > queue->foreseen && queue->foresees && bucket->count <= MAX_FORESEEN)
        foresee(queue, *bucket, level);
    if (level > 0 && bucket->count > 1) {
        spread_first_bucket(queue, level);
        bucket = first_bucket(queue, 0);
    }
    return queue->chunks[bucket->chunk].running_id[(bucket->count - 1) % CHUNK_ENTRIES];
}

void departures_drop(struct departures *queue)
{
    int level = __builtin_ctz(queue->levels_in_use);
    struct departure_bucket *bucket = first_bucket(queue, level);
    queue->coming_at++;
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
