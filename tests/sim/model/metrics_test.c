#include "support/test.h"

#include "model/metrics/metrics.h"

static void traits_do_not_depend_on_a_users_name(void **state)
{
    (void)state;
    assert_int_equal(metric_kind_of("by_queue.waiters.allocated")->traits, HIGHER_IS_BETTER);
    assert_int_equal(metric_kind_of("by_queue.fragments.wait_p95_s")->traits, FALLS_WITH_HARDWARE);
    assert_int_equal(metric_kind_of("by_queue.rejected.started")->traits,
                     HIGHER_IS_BETTER | RISES_WITH_HARDWARE);
}

static void hardware_cannot_change_what_a_trace_recorded(void **state)
{
    (void)state;
    assert_true(metric_kind_of("wait_s.mean")->traits & FALLS_WITH_HARDWARE);
    assert_false(metric_kind_of("recorded_wait_s.mean")->traits & FALLS_WITH_HARDWARE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(traits_do_not_depend_on_a_users_name),
        cmocka_unit_test(hardware_cannot_change_what_a_trace_recorded),
    };
    return RUN_TESTS(tests);
}
