#include "support/policy_rig.h"
#include "support/test.h"

static struct rig rig;

static struct ps_node_spec *plain_node(int32_t gpus)
{
    return rig_node(&rig, &rig_a100, gpus, 40960, "fractional");
}

/* Fails unless the request goes to node 1, and to node 0 once the term is left out. */
static void assert_term_decides(const char *left_out, struct ps_request (*arrange)(const char *))
{
    assert_int_equal(rig_choice(&rig, arrange(NULL)), 1);
    rig_stop(&rig);
    assert_int_equal(rig_choice(&rig, arrange(left_out)), 0);
    rig_stop(&rig);
}

/* Two halves fill a device; half and 0.4 leave a tenth that no job can use. */
static struct ps_request gaps(const char *argument)
{
    plain_node(1);
    plain_node(1);
    rig_expect(&rig, part_ppm(500000), 1);
    rig_expect(&rig, part_ppm(400000), 1);
    rig_expect(&rig, part_ppm(600000), 1);
    rig_start_as(&rig, "least-waste", argument);
    rig_put(&rig, part_ppm(500000), 0);
    return part_ppm(400000);
}

static void it_opens_a_device_rather_than_spoil_a_gap(void **state)
{
    assert_term_decides("no-filling", gaps);
}

static struct ps_request cores(const char *argument)
{
    plain_node(4)->cpu_milli = 40000;
    plain_node(4)->cpu_milli = 80000;
    rig_expect(&rig, with_cores(whole_gpus(1), 10), 1);
    rig_start_as(&rig, "least-waste", argument);
    return with_cores(whole_gpus(0), 16);
}

static void it_leaves_gpus_the_cpu_that_they_need(void **state)
{
    assert_term_decides("no-shortfall", cores);
}

/* Either node falls two cores further short, but only the first is left unable to start a job. */
static struct ps_request last_cores(const char *argument)
{
    plain_node(4)->cpu_milli = 11000;
    plain_node(4)->cpu_milli = 25000;
    rig_expect(&rig, with_cores(whole_gpus(1), 10), 1);
    rig_start_as(&rig, "least-waste", argument);
    return with_cores(whole_gpus(0), 2);
}

static void it_does_not_lock_the_next_job_out(void **state)
{
    assert_term_decides("no-lockout", last_cores);
}

static struct ps_request models(const char *argument)
{
    rig_node(&rig, &rig_t4, 1, 15360, "fractional");
    plain_node(1);
    rig.constraints[1].models = "T4";
    rig_expect(&rig, whole_gpus(1), 3);
    rig_expect(&rig, (struct ps_request){.gpus = 1, .constraint = 1}, 1);
    rig_start_as(&rig, "least-waste", argument);
    return whole_gpus(1);
}

static void it_keeps_a_model_for_the_jobs_that_need_it(void **state)
{
    assert_term_decides("no-scarcity", models);
}

/* More large shapes than the policy keeps apart. */
static struct ps_request whole_nodes(const char *argument)
{
    plain_node(8);
    plain_node(8);
    rig_expect(&rig, whole_gpus(1), 100);
    for (int i = 0; i < 40; i++)
        rig_expect(&rig, (struct ps_request){.gpus = i % 2 ? 8 : 2, .memory_mib = 1000 + i}, 1);
    rig_start_as(&rig, "least-waste", argument);
    rig_put(&rig, whole_gpus(1), 1);
    return whole_gpus(1);
}

static void it_keeps_nodes_whole_for_large_jobs(void **state)
{
    assert_term_decides("no-large-jobs", whole_nodes);
}

/* The first device has more memory left than compute to use it with. */
static struct ps_request compute(const char *argument)
{
    struct ps_request light = part_ppm(300000);
    struct ps_request heavy = part_ppm(100000);
    light.compute_ppm = 100000;
    heavy.compute_ppm = 300000;
    rig_node(&rig, &rig_a100, 1, 40960, "sliced");
    rig_node(&rig, &rig_a100, 1, 40960, "sliced");
    rig_expect(&rig, light, 1);
    rig_expect(&rig, heavy, 1);
    rig_start_as(&rig, "least-waste", argument);
    rig_put(&rig, light, 1);
    light.compute_ppm = 600000;
    rig_put(&rig, light, 0);
    return heavy;
}

static void it_leaves_device_memory_the_compute_that_it_needs(void **state)
{
    assert_term_decides("no-shortfall", compute);
}

static void whole_jobs_get_the_devices_that_cannot_be_shared(void **state)
{
    plain_node(3);
    rig.devices[0][1] = rig.devices[0][0];
    rig.devices[0][1].sharing = "exclusive";
    rig_expect(&rig, whole_gpus(2), 1);
    rig_expect(&rig, part_ppm(250000), 4);
    rig_start(&rig, "least-waste");
    assert_true(rig_place(&rig, whole_gpus(2)));
    assert_true(rig.holds[0].device >= 3 && rig.holds[1].device >= 3);
    assert_true(rig_place(&rig, part_ppm(250000)));
    assert_int_equal(rig.holds[0].device, 0);
    rig_stop(&rig);
}

static void mig_starts_follow_the_mix(void **state)
{
    rig_node(&rig, &rig_a100, 4, 40960, "mig");
    rig_expect(&rig, part_profile(RIG_3G20), 1);
    rig_expect(&rig, part_profile(RIG_4G20), 1);
    rig_start(&rig, "least-waste");
    for (int i = 0; i < 4; i++) {
        assert_true(rig_place(&rig, part_profile(RIG_3G20)));
        assert_int_equal(rig.holds[0].slot, 4);
    }
    assert_int_equal(rig_fill(&rig, part_profile(RIG_4G20)), 4);
    rig_stop(&rig);
}

static void it_finishes_one_device_first_on_every_strategy_even_with_no_mix(void **state)
{
    static const struct {
        const struct ps_model *model;
        const char *sharing;
        int jobs;
    } cases[] = {{&rig_a100, "fractional", 11}, {&rig_a100, "sliced", 11},
                 {&rig_a100, "any", 11},        {&rig_a100, "time-slicing:11", 11},
                 {&rig_a100, "mps:3", 3},       {&rig_a100, "mig", 7},
                 {&rig_a100, "exclusive", 1},   {&rig_a100, "mig:7x1g.5gb/2", 14},
                 {&rig_gb10, "unified", 11},    {&rig_mi300x, "partition:CPX", 8}};

    for (size_t i = 0; i < 2 * sizeof cases / sizeof *cases; i++) {
        for (int node = 0; node < 3; node++)
            rig_node(&rig, cases[i / 2].model, 1, 40960, cases[i / 2].sharing);
        if (i % 2) {
            rig_expect(&rig, part_ppm(90000), 10);
            rig_expect(&rig, whole_gpus(1), 1);
        }
        rig_start(&rig, "least-waste");
        rig_put(&rig, part_ppm(90000), 2);
        for (int job = 1; job <= cases[i / 2].jobs; job++) {
            assert_true(rig_place(&rig, part_ppm(90000)));
            if (rig.holds[0].node != (job < cases[i / 2].jobs ? 2 : 0))
                fail_msg("%s, case %zu: job %d went astray", cases[i / 2].sharing, i, job);
        }
        rig_stop(&rig);
    }
}

static void extreme_requests_and_a_fleet_without_gpus_are_placed(void **state)
{
    struct ps_request heavy = {
        .gpus = 1, .ask = PS_ASK_FRACTION, .amount = 1, .cpu_milli = INT32_MAX - 1};
    plain_node(1024)->cpu_milli = INT32_MAX - 1;
    rig_expect(&rig, heavy, 1);
    rig_expect(&rig, whole_gpus(1024), UINT32_MAX);
    rig_start(&rig, "least-waste");
    assert_int_equal(rig_fill(&rig, heavy), 1);
    assert_true(rig_place(&rig, whole_gpus(1023)));
    rig_stop(&rig);

    plain_node(0)->cpu_milli = 8000;
    rig_expect(&rig, whole_gpus(1), 1);
    rig_start(&rig, "least-waste");
    assert_int_equal(rig_fill(&rig, with_cores(whole_gpus(0), 2)), 4);
    rig_stop(&rig);
}

static void an_unknown_argument_is_refused(void **state)
{
    struct ps_error error;
    plain_node(1);
    rig_start(&rig, "least-waste");
    assert_null(ps_placer_new(rig.mix, ps_policy_find("least-waste"), "0.3", &error));
    assert_contains(error.message, "no-filling");
    rig_stop(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_opens_a_device_rather_than_spoil_a_gap),
        cmocka_unit_test(it_leaves_gpus_the_cpu_that_they_need),
        cmocka_unit_test(it_does_not_lock_the_next_job_out),
        cmocka_unit_test(it_keeps_a_model_for_the_jobs_that_need_it),
        cmocka_unit_test(it_keeps_nodes_whole_for_large_jobs),
        cmocka_unit_test(it_leaves_device_memory_the_compute_that_it_needs),
        cmocka_unit_test(whole_jobs_get_the_devices_that_cannot_be_shared),
        cmocka_unit_test(mig_starts_follow_the_mix),
        cmocka_unit_test(it_finishes_one_device_first_on_every_strategy_even_with_no_mix),
        cmocka_unit_test(extreme_requests_and_a_fleet_without_gpus_are_placed),
        cmocka_unit_test(an_unknown_argument_is_refused),
    };
    return RUN_TESTS(tests);
}
