/* The radix heap against a search of a plain list. */
#include "support/test.h"

#include "base/random.h"
#include "replay/core/event_queue.h"

enum { PUSHES = 1500 };

struct plain_event {
    uint64_t time;
    enum event_kind kind;
    event_id id;
    bool pending;
};

static struct plain_event *first_pending(struct plain_event *events, uint32_t count)
{
    struct plain_event *first = NULL;
    for (struct plain_event *event = events; event < events + count; event++)
        if (event->pending && (!first || event->time < first->time ||
                               (event->time == first->time && event->kind < first->kind)))
            first = event;
    return first;
}

static void events_come_by_time_kind_and_sequence_unless_cancelled(void **state)
{
    (void)state;
    static struct event_queue queue;
    static struct plain_event events[PUSHES];
    struct random random = random_stream(1, "events");
    for (uint32_t bits = 1; bits < 52; bits += 5) {
        for (uint32_t pushed = 0; pushed < PUSHES || first_pending(events, pushed);) {
            struct plain_event *first = first_pending(events, pushed);
            uint32_t roll = random_below(&random, 10);
            if (pushed < PUSHES && (!first || roll < 6)) {
                struct plain_event *event = &events[pushed];
                event->time =
                    queue.now + (random_next(&random) >> (63 - random_below(&random, bits)));
                event->kind = random_below(&random, EVENT_TIMER + 1);
                event->id = events_push(&queue, event->time, event->kind, pushed++);
                event->pending = true;
            } else if (roll == 6) {
                struct plain_event *event = &events[random_below(&random, pushed)];
                events_cancel(&queue, event->id);
                event->pending = false;
            } else {
                bool is_due = first->time == queue.now;
                event_id taken = events_take_due(&queue);
                assert_int_equal(taken != 0, is_due);
                taken = taken ? taken : events_take(&queue);
                assert_int_equal(event_subject(taken), first - events);
                assert_int_equal(event_kind_of(taken), first->kind);
                assert_int_equal(queue.now, first->time);
                first->pending = false;
            }
        }
        events_release(&queue);
    }
}

/* Each end is followed by a later one, as in a steady run. */
static void a_full_queue_knows_which_ends_are_coming(void **state)
{
    (void)state;
    enum { WAITING = 5000, TAKES = 20000 };
    static struct event_queue queue;
    static uint64_t times[WAITING];
    struct random random = random_stream(1, "steady");
    for (uint32_t subject = 0; subject < WAITING; subject++)
        events_push(&queue, times[subject] = 1 + random_below(&random, 1 << 22), EVENT_END,
                    subject);
    uint32_t foreseen = 0;
    for (uint32_t i = 0; i < TAKES; i++) {
        uint64_t before = queue.now;
        event_id coming = events_coming_end(&queue, 0), taken = events_take(&queue);
        uint32_t subject = event_subject(taken);
        assert_true(queue.now >= before);
        assert_int_equal(queue.now, times[subject]);
        foreseen += coming == taken;
        times[subject] += 1 + random_below(&random, 1 << 22);
        events_push(&queue, times[subject], EVENT_END, subject);
    }
    assert_true(foreseen > TAKES * 8 / 10);
    events_release(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_by_time_kind_and_sequence_unless_cancelled),
        cmocka_unit_test(a_full_queue_knows_which_ends_are_coming),
    };
    return RUN_TESTS(tests);
}
