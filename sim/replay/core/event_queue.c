#include "replay/core/event_queue.h"

#include "base/prefetch.h"

enum { CHUNK_EVENTS = 16 };

/* Fewer are as quick to take one by one. More would last so long that many pushes came between. */
enum { FEWEST_SORTED = 16, MOST_SORTED = 2048 };

/* With fewer left, the next bucket is sorted in behind them, so that what is coming stays known. */
enum { FEWEST_KNOWN = 32 };

struct event_chunk {
    uint32_t next;
    struct timed_event events[CHUNK_EVENTS];
};

static uint32_t take_chunk(struct event_queue *queue)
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
static uint32_t give_chunk(struct event_queue *queue, uint32_t chunk)
{
    uint32_t next = queue->chunks[chunk].next;
    queue->chunks[chunk].next = queue->free_chunk;
    queue->free_chunk = chunk;
    queue->free_count++;
    return next;
}

static inline void put_in_bucket(struct event_queue *queue, struct timed_event event)
{
    unsigned level =
        (63U - (unsigned)__builtin_clzll((event.time ^ queue->base) | 1)) / EVENT_DIGIT_BITS;
    unsigned digit = (unsigned)(event.time >> level * EVENT_DIGIT_BITS) % EVENT_DIGITS;
    struct event_bucket *bucket = &queue->buckets[level][digit];
    uint32_t at = bucket->count % CHUNK_EVENTS;
    if (at == 0) {
        uint32_t chunk = take_chunk(queue);
        queue->chunks[chunk].next = bucket->chunk;
        bucket->chunk = chunk;
        if (!bucket->count)
            bucket->earliest = event.time;
        queue->digits_in_use[level] |= UINT64_C(1) << digit;
        queue->levels_in_use |= 1U << level;
    }
    bucket->earliest = MIN(event.time, bucket->earliest);
    bucket->count++;
    queue->chunks[bucket->chunk].events[at] = event;
}

static inline void put(struct event_queue *queue, struct timed_event event)
{
    if (event.time == queue->now)
        heap_push(&queue->due, (struct heap_item){.key = event.id});
    else
        put_in_bucket(queue, event);
}

event_id events_push(struct event_queue *queue, uint64_t time, enum event_kind kind,
                     uint32_t subject)
{
    uint64_t sequence = ++queue->pushed;
    ensure(time >= queue->now);
    ensure(!(sequence >> EVENT_SEQUENCE_BITS | subject >> EVENT_SUBJECT_BITS));
    event_id id =
        ((uint64_t)kind << EVENT_SEQUENCE_BITS | sequence) << EVENT_SUBJECT_BITS | subject;
    if (kind == EVENT_ARRIVAL && !queue->arrival && time > queue->now) {
        queue->arrival = id;
        queue->arrival_time = time;
    } else {
        put(queue, (struct timed_event){time, id});
    }
    return id;
}

static uint64_t sequence_of(event_id event)
{
    return event >> EVENT_SUBJECT_BITS & ((UINT64_C(1) << EVENT_SEQUENCE_BITS) - 1);
}

void events_cancel(struct event_queue *queue, event_id event)
{
    uint64_t sequence = sequence_of(event);
    EXTEND_TO(queue->cancelled, queue->cancelled_count, queue->cancelled_capacity, sequence / 64);
    queue->cancelled[sequence / 64] |= UINT64_C(1) << sequence % 64;
}

static inline bool is_live(const struct event_queue *queue, event_id event)
{
    uint64_t sequence = sequence_of(event);
    return sequence / 64 >= queue->cancelled_count ||
           !(queue->cancelled[sequence / 64] >> sequence % 64 & 1);
}

/* NULL if all are empty. */
static inline struct event_bucket *first_bucket(struct event_queue *queue)
{
    if (!queue->levels_in_use)
        return NULL;
    int level = __builtin_ctz(queue->levels_in_use);
    return &queue->buckets[level][__builtin_ctzll(queue->digits_in_use[level])];
}

static inline struct event_bucket take_first_bucket(struct event_queue *queue)
{
    struct event_bucket *first = first_bucket(queue), bucket = *first;
    int level = __builtin_ctz(queue->levels_in_use);
    first->count = 0;
    queue->digits_in_use[level] &= queue->digits_in_use[level] - 1;
    if (!queue->digits_in_use[level])
        queue->levels_in_use &= ~(1U << level);
    return bucket;
}

static void sort_by_digit(const struct timed_event *from, struct timed_event *to, size_t count,
                          int shift)
{
    uint32_t starts[EVENT_DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].time >> shift) % EVENT_DIGITS + 1]++;
    for (size_t digit = 1; digit < EVENT_DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].time >> shift) % EVENT_DIGITS]++] = from[i];
}

static inline bool is_to_be_sorted(const struct event_queue *queue,
                                   const struct event_bucket *first)
{
    size_t left = queue->sorted_count - queue->sorted_at;
    return left < FEWEST_KNOWN && first->count >= FEWEST_SORTED && first->count <= MOST_SORTED &&
           (!left || queue->sorted[queue->sorted_count - 1].time <= first->earliest);
}

/* The times of a bucket differ only in the digits below its level. */
static void sort_first_bucket(struct event_queue *queue)
{
    int level = __builtin_ctz(queue->levels_in_use);
    struct event_bucket bucket = take_first_bucket(queue);
    size_t count = bucket.count, left = queue->sorted_count - queue->sorted_at;
    queue->sorted =
        grow_array(queue->sorted, &queue->sorted_capacity, left + 2 * count, sizeof *queue->sorted);
    memmove(queue->sorted, queue->sorted + queue->sorted_at, left * sizeof *queue->sorted);
    queue->sorted_at = 0;
    queue->sorted_count = left + count;

    /* The passes go to and fro between two halves, and end in the first. */
    struct timed_event *halves[2] = {queue->sorted + left, queue->sorted + left + count};
    while (bucket.count) {
        uint32_t filled = (bucket.count - 1) % CHUNK_EVENTS + 1;
        bucket.count -= filled;
        memcpy(halves[level % 2] + bucket.count, queue->chunks[bucket.chunk].events,
               filled * sizeof *queue->sorted);
        bucket.chunk = give_chunk(queue, bucket.chunk);
    }
    for (int digit = 0; digit < level; digit++)
        sort_by_digit(halves[(level - digit) % 2], halves[(level - digit - 1) % 2], count,
                      digit * EVENT_DIGIT_BITS);
}

/* Adds an event at `now` to `one`, which is the only other so far, or 0. While there is only one,
 * it is returned. Several become due, and the result is 0. */
static inline event_id add_due(struct event_queue *queue, event_id one, event_id event)
{
    if (!one && !queue->due.count)
        return event;
    if (one)
        heap_push(&queue->due, (struct heap_item){.key = one});
    heap_push(&queue->due, (struct heap_item){.key = event});
    return 0;
}

/* Its earliest time must be `now`. Later events go to lower levels. The result is as add_due's. */
static event_id open_first_bucket(struct event_queue *queue)
{
    struct event_bucket bucket = take_first_bucket(queue);
    event_id one = 0;
    queue->base = queue->now;
    while (bucket.count) {
        uint32_t filled = (bucket.count - 1) % CHUNK_EVENTS + 1;
        if (bucket.count > filled)
            prefetch(&queue->chunks[queue->chunks[bucket.chunk].next], sizeof *queue->chunks);
        for (uint32_t i = 0; i < filled; i++) {
            struct timed_event event = queue->chunks[bucket.chunk].events[i];
            if (event.time == bucket.earliest)
                one = add_due(queue, one, event.id);
            else
                put_in_bucket(queue, event);
        }
        bucket.count -= filled;
        bucket.chunk = give_chunk(queue, bucket.chunk);
    }
    return one;
}

static inline bool has_sorted(const struct event_queue *queue)
{
    return queue->sorted_at < queue->sorted_count;
}

/* Moves `now` to the next time at which there are events. The result is as add_due's. */
static inline event_id advance(struct event_queue *queue)
{
    const struct event_bucket *first = first_bucket(queue);
    ensure(first || has_sorted(queue) || queue->arrival);
    if (first && is_to_be_sorted(queue, first)) {
        sort_first_bucket(queue);
        first = first_bucket(queue);
    }
    uint64_t now = queue->arrival ? queue->arrival_time : UINT64_MAX;
    now = first ? MIN(now, first->earliest) : now;
    now = has_sorted(queue) ? MIN(now, queue->sorted[queue->sorted_at].time) : now;
    queue->now = now;

    event_id one = first && first->earliest == now ? open_first_bucket(queue) : 0;
    if (queue->arrival && queue->arrival_time == now) {
        one = add_due(queue, one, queue->arrival);
        queue->arrival = 0;
    }
    while (has_sorted(queue) && queue->sorted[queue->sorted_at].time == now)
        one = add_due(queue, one, queue->sorted[queue->sorted_at++].id);
    return one;
}

event_id events_take(struct event_queue *queue)
{
    for (;;) {
        event_id event = queue->due.count ? heap_pop(&queue->due).key : advance(queue);
        if (event && is_live(queue, event))
            return event;
    }
}

event_id events_take_due(struct event_queue *queue)
{
    while (queue->due.count) {
        event_id event = heap_pop(&queue->due).key;
        if (is_live(queue, event))
            return event;
    }
    return 0;
}

void events_release(struct event_queue *queue)
{
    heap_release(&queue->due);
    FREE_ALL(queue->cancelled, queue->chunks, queue->sorted);
    *queue = (struct event_queue){0};
}
