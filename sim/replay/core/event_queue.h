/* The run's future events, in order of time, kind and sequence. It is a radix heap: a push is one
 * store, and an event moves a few times however many wait. It relies on time never going back.
 * The nearest bucket is sorted whole, which is quicker and shows what is coming. */
#pragma once

#include "base/base.h"
#include "base/containers/heap.h"

/* The order of events at one instant. Those of one kind come in the order in which they were
 * pushed. */
enum event_kind {
    EVENT_INITIAL_STATE, /* what happened before the run began */
    EVENT_IN_PLACE,      /* jobs that are running when it begins */
    EVENT_END,
    EVENT_NODE,
    EVENT_ARRIVAL,
    EVENT_TIMER
};

/* An event's kind, sequence and subject in one number, which is also its handle. It is never 0. */
typedef uint64_t event_id;

enum {
    EVENT_SUBJECT_BITS = 25,
    EVENT_SEQUENCE_BITS = 36,
    EVENT_DIGIT_BITS = 6,
    EVENT_DIGITS = 1 << EVENT_DIGIT_BITS,
    EVENT_LEVELS = (64 + EVENT_DIGIT_BITS - 1) / EVENT_DIGIT_BITS
};

static inline enum event_kind event_kind_of(event_id event)
{
    return (enum event_kind)(event >> (EVENT_SUBJECT_BITS + EVENT_SEQUENCE_BITS));
}

static inline uint32_t event_subject(event_id event)
{
    return (uint32_t)event & ((1U << EVENT_SUBJECT_BITS) - 1);
}

struct timed_event {
    uint64_t time;
    event_id id;
};

struct event_bucket {
    uint64_t earliest;
    uint32_t chunk; /* the newest, and the only one that may have room */
    uint32_t count;
};

/* A zeroed queue is empty, at time 0. */
struct event_queue {
    uint64_t now;     /* the time of the last event taken */
    struct heap due;  /* the events at `now` */
    event_id arrival; /* or 0. The next one is always near, and is quicker to keep apart */
    uint64_t arrival_time;
    uint64_t pushed;
    uint64_t *cancelled; /* a bit for each sequence number, as far as any has been cancelled */
    size_t cancelled_count, cancelled_capacity;

    uint64_t base; /* an event's level is the highest digit in which its time differs from this */
    uint32_t levels_in_use;
    uint64_t digits_in_use[EVENT_LEVELS];
    struct event_bucket buckets[EVENT_LEVELS][EVENT_DIGITS];
    struct event_chunk *chunks;
    size_t chunk_count, chunk_capacity;
    uint32_t free_chunk, free_count;

    /* Events taken out of a bucket, by time. Later pushes may still come before them. */
    struct timed_event *sorted;
    size_t sorted_at, sorted_count, sorted_capacity;
};

event_id events_push(struct event_queue *queue, uint64_t time, enum event_kind kind,
                     uint32_t subject);
void events_cancel(struct event_queue *queue, event_id event);

/* Takes the first event, and moves `now` to its time. There must be one that is not cancelled. */
event_id events_take(struct event_queue *queue);

/* Takes the next event at `now`, or gives 0. */
event_id events_take_due(struct event_queue *queue);
void events_release(struct event_queue *queue);

/* The event that is likely to come after this many others, if it is an end; or 0. */
static inline event_id events_coming_end(const struct event_queue *queue, uint32_t others)
{
    size_t at = queue->sorted_at + others;
    event_id event = at < queue->sorted_count ? queue->sorted[at].id : 0;
    return event_kind_of(event) == EVENT_END ? event : 0;
}
