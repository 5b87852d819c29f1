#include "support/policy_rig.h"
#include "support/test.h"

static struct rig rig;

static void with_no_weight_it_is_fgd(void **state)
{
    assert_places_like("pwr-fgd", "0", "fgd");
}

static void it_wakes_the_device_that_draws_least_or_none(void **state)
{
    rig_node(&rig, &rig_a100, 1, 40960, "fractional");
    rig_node(&rig, &rig_t4, 1, 15360, "fractional");
    rig_start(&rig, "pwr-fgd");
    assert_int_equal(rig_choice(&rig, part_ppm(500000)), 1); /* 60 W against 350 */
    rig_put(&rig, part_ppm(500000), 0);
    assert_int_equal(rig_choice(&rig, part_ppm(500000)), 0);
    rig_stop(&rig);
}

/* A socket of 32 vCPUs adds 105 W when it wakes; an L40S of unknown power adds none. */
static void a_socket_counts_too(void **state)
{
    rig_node(&rig, &rig_l40s, 1, 46068, "fractional")->cpu_milli = 64000;
    rig_node(&rig, &rig_t4, 1, 15360, "fractional")->cpu_milli = 64000;
    rig_start(&rig, "pwr-fgd");
    rig_put(&rig, with_cores(whole_gpus(0), 2), 1);
    assert_int_equal(rig_choice(&rig, with_cores(whole_gpus(1), 30)), 1); /* 60 against 105 */
    assert_int_equal(rig_choice(&rig, with_cores(whole_gpus(1), 31)), 0); /* 165 against 105 */
    rig_stop(&rig);
}

/* Half of the A100 leaves a usable half: FGD gives 50, PWR 0. Half of the started T4 strands 0.4:
 * FGD gives trunc(100 / (1 + exp(0.4))) = 40, PWR 100. They are level at a = 10 / 110. */
static void the_weight_tips_the_choice_where_the_formula_says(void **state)
{
    static const struct {
        const char *weight;
        uint32_t node;
    } cases[] = {{"0.05", 0}, {"0.0909", 0}, {"0.091", 1}, {NULL, 1}, {"1", 1}};

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        rig_node(&rig, &rig_a100, 1, 40960, "fractional");
        rig_node(&rig, &rig_t4, 1, 15360, "fractional");
        rig_expect(&rig, part_ppm(500000), 1);
        rig_start_as(&rig, "pwr-fgd", cases[i].weight);
        rig_put(&rig, part_ppm(100000), 1);
        assert_int_equal(rig_choice(&rig, part_ppm(500000)), cases[i].node);
        rig_stop(&rig);
    }
}

static void a_bad_weight_is_refused(void **state)
{
    static const char *const weights[] = {"", "much", "0.1x", "-0.1", "1.5", "nan"};
    rig_node(&rig, &rig_t4, 1, 15360, "fractional");
    rig_start(&rig, "fgd");
    for (size_t i = 0; i < sizeof weights / sizeof *weights; i++) {
        struct ps_error error;
        assert_null(ps_placer_new(rig.mix, ps_policy_find("pwr-fgd"), weights[i], &error));
        assert_contains(error.message, "from 0 to 1");
    }
    rig_stop(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_weight_it_is_fgd),
        cmocka_unit_test(it_wakes_the_device_that_draws_least_or_none),
        cmocka_unit_test(a_socket_counts_too),
        cmocka_unit_test(the_weight_tips_the_choice_where_the_formula_says),
        cmocka_unit_test(a_bad_weight_is_refused),
    };
    return RUN_TESTS(tests);
}
