#include "replay/core/event_queue.h"

#include "base/prefetch.h"

enum { CHUNK_EVENTS = 16 };

struct timed_event {
    uint64_t time;
    event_id id;
};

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

/* Notes that the event has been taken, and says whether it still counts. */
static inline bool is_live(struct event_queue *queue, event_id event)
{
    uint64_t sequence = sequence_of(event);
    queue->coming_at += event_kind_of(event) == EVENT_END;
    return sequence / 64 >= queue->cancelled_count ||
           !(queue->cancelled[sequence / 64] >> sequence % 64 & 1);
}

/* Lists the bucket's ends by a counting sort on the leading bits of their times. */
static void foresee(struct event_queue *queue, struct event_bucket bucket, int level)
{
    uint16_t starts[MAX_ENDS_FORESEEN + 1], classes[MAX_ENDS_FORESEEN];
    uint32_t subjects[MAX_ENDS_FORESEEN], count = 0;
    int bits = 31 - __builtin_clz(bucket.count);
    int shift = level * EVENT_DIGIT_BITS > bits ? level * EVENT_DIGIT_BITS - bits : 0;
    uint32_t class_count = 1U << bits;
    memset(starts, 0, (class_count + 1) * sizeof *starts);
    for (uint32_t chunk = bucket.chunk, left = bucket.count; left;
         chunk = queue->chunks[chunk].next) {
        for (uint32_t i = (left - 1) % CHUNK_EVENTS + 1; i-- > 0; left--) {
            const struct timed_event *event = &queue->chunks[chunk].events[i];
            if (event_kind_of(event->id) != EVENT_END)
                continue;
            subjects[count] = event_subject(event->id);
            classes[count] = (uint16_t)(event->time >> shift & (class_count - 1));
            starts[classes[count++] + 1]++;
        }
    }
    for (uint32_t i = 1; i < class_count; i++)
        starts[i] += starts[i - 1];
    for (uint32_t i = 0; i < count; i++)
        queue->coming[starts[classes[i]]++] = subjects[i];
    queue->coming_at = 0;
    queue->coming_count = count;
    queue->foreseen = bucket.earliest | ((UINT64_C(1) << level * EVENT_DIGIT_BITS) - 1);
}

/* Empties the first bucket, and moves `now` to its earliest time. An event that is alone at that
 * time is returned. Several become due, and the result is 0. The rest go to lower levels. */
static event_id open_first_bucket(struct event_queue *queue, struct event_bucket *first, int level)
{
    struct event_bucket bucket = *first;
    if (bucket.earliest > queue->foreseen && queue->foresees && bucket.count <= MAX_ENDS_FORESEEN)
        foresee(queue, bucket, level);
    first->count = 0;
    queue->digits_in_use[level] &= queue->digits_in_use[level] - 1;
    if (!queue->digits_in_use[level])
        queue->levels_in_use &= ~(1U << level);
    queue->base = queue->now = bucket.earliest;
    if (bucket.count == 1) {
        give_chunk(queue, bucket.chunk);
        return queue->chunks[bucket.chunk].events[0].id;
    }

    event_id one = 0;
    while (bucket.count) {
        uint32_t filled = (bucket.count - 1) % CHUNK_EVENTS + 1;
        if (bucket.count > filled)
            prefetch(&queue->chunks[queue->chunks[bucket.chunk].next], sizeof *queue->chunks);
        for (uint32_t i = 0; i < filled; i++) {
            struct timed_event event = queue->chunks[bucket.chunk].events[i];
            if (event.time == bucket.earliest && !one)
                one = event.id;
            else
                put(queue, event);
        }
        bucket.count -= filled;
        bucket.chunk = give_chunk(queue, bucket.chunk);
    }
    if (!queue->due.count)
        return one;
    heap_push(&queue->due, (struct heap_item){.key = one});
    return 0;
}

/* Moves `now` to the next time at which there are events. Its result is as open_first_bucket's. */
static inline event_id advance(struct event_queue *queue)
{
    ensure(queue->levels_in_use || queue->arrival);
    if (queue->levels_in_use) {
        int level = __builtin_ctz(queue->levels_in_use);
        struct event_bucket *first =
            &queue->buckets[level][__builtin_ctzll(queue->digits_in_use[level])];
        if (queue->arrival && queue->arrival_time == first->earliest) {
            put_in_bucket(queue, (struct timed_event){queue->arrival_time, queue->arrival});
            queue->arrival = 0;
        }
        if (!queue->arrival || queue->arrival_time > first->earliest)
            return open_first_bucket(queue, first, level);
    }
    event_id arrival = queue->arrival;
    queue->arrival = 0;
    queue->now = queue->arrival_time;
    return arrival;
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
    FREE_ALL(queue->cancelled, queue->chunks);
    *queue = (struct event_queue){0};
}
