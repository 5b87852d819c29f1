#include "support/policy_rig.h"
#include "support/test.h"

static struct rig rig;
static int forced_start;
static int32_t forced_score;

/* mfi, shown only the option at `forced_start`. */
static int32_t score_forced(const void *state, struct ps_offer *offer)
{
    uint32_t index = 0;
    while (offer->options[index].slot != forced_start)
        index++;
    struct ps_offer one = *offer;
    one.options += index;
    one.option_count = 1;
    forced_score = ps_policy_find("mfi")->score(state, &one);
    offer->picks[0] = index;
    return 0;
}

static void start_forced(void)
{
    static struct ps_policy policy;
    policy = *ps_policy_find("mfi");
    policy.score = score_forced;
    rig_node(&rig, &rig_a100, 1, 40960, "mig");
    rig_start_with(&rig, &policy);
}

static int32_t rise_by(int32_t profile, int start)
{
    forced_start = start;
    assert_true(rig_place(&rig, part_profile(profile)));
    return (100 - forced_score) / 101;
}

static void the_papers_examples_score_8_and_16(void **state)
{
    start_forced();
    assert_int_equal(rise_by(RIG_2G10, 2), 8);
    assert_int_equal(8 + rise_by(RIG_1G5, 5), 16);
    rig_stop(&rig);
}

/* Slices 2 to 5 block 3g and 4g at 0 alike, but two 2g leave too little compute for a 4g. */
static void a_profile_counts_only_if_its_compute_is_free(void **state)
{
    start_forced();
    assert_int_equal(rise_by(RIG_2G10, 2) + rise_by(RIG_2G10, 4), 4);
    rig_stop(&rig);
    start_forced();
    assert_int_equal(rise_by(RIG_1G10, 2) + rise_by(RIG_1G10, 4), 8);
    rig_stop(&rig);
}

static void it_takes_the_device_and_start_that_rise_least(void **state)
{
    rig_node(&rig, &rig_a100, 1, 40960, "mig");
    rig_node(&rig, &rig_a100, 2, 40960, "mig");
    rig_start(&rig, "mfi");
    rig_put(&rig, part_profile(RIG_1G5), 1);
    /* Beside slice 0, slice 1 blocks nothing more; nor does slice 0 of the earlier node. */
    assert_int_equal(rig_choice(&rig, part_profile(RIG_1G5)), 0);
    rig_put(&rig, whole_gpus(1), 0);
    assert_true(rig_place(&rig, part_profile(RIG_3G20)));
    assert_int_equal(rig.holds[0].device, 0);
    assert_int_equal(rig.holds[0].slot, 4);
    /* At 2, the span of no profile that could still fit is cut. */
    assert_true(rig_place(&rig, part_profile(RIG_2G10)));
    assert_int_equal(rig.holds[0].device, 0);
    assert_int_equal(rig.holds[0].slot, 2);
    rig_stop(&rig);
}

static void elsewhere_it_is_best_fit(void **state)
{
    assert_places_like("mfi", NULL, "best-fit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_papers_examples_score_8_and_16),
        cmocka_unit_test(a_profile_counts_only_if_its_compute_is_free),
        cmocka_unit_test(it_takes_the_device_and_start_that_rise_least),
        cmocka_unit_test(elsewhere_it_is_best_fit),
    };
    return RUN_TESTS(tests);
}
