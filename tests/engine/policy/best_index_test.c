#include "support/policy_rig.h"
#include "support/test.h"

static struct rig rig;

static void starts_follow_the_published_order_one_device_at_a_time(void **state)
{
    static const struct {
        int32_t profile;
        const char *starts;
    } orders[] = {{RIG_3G20, "40"}, {RIG_2G10, "402"}, {RIG_1G10, "6402"}, {RIG_1G5, "6450123"}};

    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        rig_node(&rig, &rig_a100, 2, 40960, "mig");
        rig_start(&rig, "best-index");
        for (int device = 0; device < 2; device++) {
            for (const char *start = orders[i].starts; *start; start++) {
                assert_true(rig_place(&rig, part_profile(orders[i].profile)));
                assert_int_equal(rig.holds[0].device, device);
                assert_int_equal(rig.holds[0].slot, *start - '0');
            }
        }
        assert_true(!rig_place(&rig, part_profile(orders[i].profile)));
        rig_stop(&rig);
    }
}

static void a_3g_leaves_room_for_a_4g(void **state)
{
    for (int ordered = 0; ordered < 2; ordered++) {
        rig_node(&rig, &rig_a100, 1, 40960, "mig");
        rig_start(&rig, ordered ? "best-index" : "best-fit");
        assert_true(rig_place(&rig, part_profile(RIG_3G20)));
        assert_int_equal(rig_place(&rig, part_profile(RIG_4G20)), ordered);
        rig_stop(&rig);
    }
}

static void elsewhere_it_is_best_fit(void **state)
{
    assert_places_like("best-index", NULL, "best-fit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(starts_follow_the_published_order_one_device_at_a_time),
        cmocka_unit_test(a_3g_leaves_room_for_a_4g),
        cmocka_unit_test(elsewhere_it_is_best_fit),
    };
    return RUN_TESTS(tests);
}
