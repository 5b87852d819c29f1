#include "study/compare/runner/run_log.h"

#include "support/test.h"

static void pack(struct buffer *packed, size_t run, const char *queue, double value)
{
    struct result result = {0};
    metrics_add(&result.metrics, (struct metric){{"jobs", "total"}, 7, UNIT_COUNT});
    metrics_add(&result.metrics, (struct metric){{"by_queue", queue, "wait"}, value, UNIT_SECONDS});
    notices_add(&result.notices, "Seen", "in %s", queue);
    record_pack(packed, run, &result);
    result_release(&result);
}

static void columns_follow_the_runs_and_not_their_arrival(void **state)
{
    (void)state;
    struct run_log log;
    struct buffer packed = {0};
    run_log_init(&log, 2);
    pack(&packed, 1, "b", 2.5);
    assert_true(run_log_add(&log, packed.text, packed.length));
    pack(&packed, 0, "a", 1.5);
    assert_true(run_log_add(&log, packed.text, packed.length));
    run_log_finish(&log);

    assert_int_equal(log.columns.count, 3);
    assert_string_equal(log.columns.items[1], "by_queue.a.wait");
    assert_near(run_log_value(&log, 0, 1), 1.5, 0);
    assert_near(run_log_value(&log, 1, 2), 2.5, 0);
    assert_true(isnan(run_log_value(&log, 1, 1)));

    struct notices notices = {0};
    run_log_notices(&log, 0, false, &notices);
    run_log_notices(&log, 1, true, &notices);
    assert_int_equal(notices.count, 1);
    assert_string_equal(notices.items[0].message, "in a");
    notices_release(&notices);
    buffer_release(&packed);
    run_log_release(&log);
}

static void only_a_whole_missing_run_is_taken(void **state)
{
    (void)state;
    struct run_log log;
    struct buffer packed = {0};
    run_log_init(&log, 1);
    pack(&packed, 1, "a", 1);
    assert_false(run_log_add(&log, packed.text, packed.length));
    pack(&packed, 0, "a", 1);
    for (size_t length = 0; length < packed.length; length++)
        assert_false(run_log_add(&log, packed.text, length));
    packed.text[packed.length - 1] = 'x';
    assert_false(run_log_add(&log, packed.text, packed.length));
    packed.text[packed.length - 1] = '\0';
    assert_true(run_log_add(&log, packed.text, packed.length));
    assert_false(run_log_add(&log, packed.text, packed.length));
    assert_int_equal(log.done, 1);
    buffer_release(&packed);
    run_log_release(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_follow_the_runs_and_not_their_arrival),
        cmocka_unit_test(only_a_whole_missing_run_is_taken),
    };
    return RUN_TESTS(tests);
}
