/* Constraints, reasons and causes, gangs, containers, and the calls that ask "what if". */
#include "support/rig.h"
#include "support/test.h"

static struct rig rig;

static void assert_no_fit(struct ps_request request, const char *reason, const char *cause)
{
    assert_false(rig_place(&rig, request));
    assert_string_equal(ps_reason_name(rig.nofit.reason), reason);
    assert_string_equal(ps_cause_name(rig.nofit.cause), cause);
}

static bool admitted(struct ps_constraint constraint)
{
    struct ps_node_spec *node = rig_node(&rig, &rig_a100, 1, 40960, NULL);
    node->labels = "zone=a | cores=64|flag";
    node->taints = "gpu=true:NoSchedule|soft:PreferNoSchedule";
    node->accel_version = "12.10";
    constraint.tolerations = constraint.tolerations ? constraint.tolerations : "*";
    rig.constraints[1] = constraint;
    rig_start(&rig, "first-fit");
    bool placed = rig_place(&rig, (struct ps_request){.gpus = 1, .constraint = 1});
    rig_stop(&rig);
    return placed;
}

static void constraints_follow_their_grammar(void **state)
{
    (void)state;
    const struct ps_constraint met[] = {
        {.selector = "zone=a"},
        {.selector = "zone==b,a|flag"},
        {.selector = "rack!=1|!rack"},
        {.selector = "zone=b||cores>63"},
        {.selector = "cores<65|metadata.name=node"},
        {.tolerations = "gpu"},
        {.tolerations = "x|gpu=true:NoSchedule"},
        {.models = "T4|a100"},
        {.models = "nvidia a100_sxm4 40gb"},
        {.vendor = "NVIDIA"},
        {.min_accel_version = "12.9"},
        {.min_accel_version = "12.10.0"},
    };
    const struct ps_constraint unmet[] = {
        {.selector = "zone=b"},
        {.selector = "zone=a|rack"},
        {.selector = "zone!=a,b"},
        {.selector = "!flag||cores>64"},
        {.selector = "zone<5"},
        {.selector = "metadata.name=other"},
        {.tolerations = ""},
        {.tolerations = "gpu=false"},
        {.tolerations = "gpu:NoExecute"},
        {.models = "A10"},
        {.models = "A100-80GB"},
        {.vendor = "amd"},
        {.min_accel_version = "13"},
    };
    for (size_t i = 0; i < sizeof met / sizeof *met; i++)
        assert_true(admitted(met[i]));
    for (size_t i = 0; i < sizeof unmet / sizeof *unmet; i++)
        assert_false(admitted(unmet[i]));
    assert_false(ps_model_matches(&rig_l40s, "L4"));
    assert_true(ps_model_matches(&rig_l40s, "l40s"));
}

static void assert_fleet_refused(const char *message)
{
    struct ps_error error;
    struct ps_fleet_spec spec = rig_spec(&rig);
    assert_null(ps_fleet_new(&spec, &error));
    assert_contains(error.message, message);
    rig_stop(&rig);
}

static void bad_fleets_are_refused(void **state)
{
    (void)state;
    const char *selectors[] = {"=a", "a>b", "a=1,b=2", "a in (b)", "a=1|"};
    for (size_t i = 0; i < sizeof selectors / sizeof *selectors; i++) {
        rig.constraints[1].selector = selectors[i];
        assert_fleet_refused("is not a requirement");
    }
    rig.constraints[1].min_accel_version = "twelve";
    assert_fleet_refused("is not a version");
    rig_node(&rig, &rig_t4, 1025, 100, NULL);
    assert_fleet_refused("node node: a node has from 0 to 1024 devices");
    rig_node(&rig, &rig_t4, 1, 100, "mig");
    assert_fleet_refused("no MIG table");
    rig_node(&rig, &rig_t4, 1, 100, NULL)->cpu_milli = -2;
    assert_fleet_refused("negative");
    rig_node(&rig, &rig_gb10, 1, 131072, NULL);
    rig.devices[0][1] = (struct ps_device_spec){.count = 1};
    assert_fleet_refused("cannot share a node");
    rig.extras[1].part_count = PS_MAX_PARTS + 1;
    assert_fleet_refused("further GPU containers");
}

static void the_reason_is_the_latest_check_reached(void **state)
{
    (void)state;
    static const struct ps_resource link = {"rdma", 1000};
    struct ps_node_spec *node = rig_node(&rig, &rig_t4, 2, 15360, NULL);
    node->cpu_milli = 8000;
    node->memory_mib = 1000;
    rig_node(&rig, &rig_mi300x, 8, 196608, NULL)->taints = "reserved";
    rig_node(&rig, NULL, 0, 0, NULL)->labels = "cpu-only";
    rig.constraints[1].selector = "cpu-only";
    rig.constraints[2].vendor = "amd";
    rig.constraints[3].models = "H100";
    rig.constraints[4].min_accel_version = "1";
    rig.extras[1] = (struct ps_extra){.resources = &link, .resource_count = 1};
    rig_start(&rig, "best-fit");

    const char *early[] = {"selector_mismatch", "vendor_mismatch", "model_mismatch",
                           "accel_version_unmet"};
    for (uint32_t i = 0; i < 4; i++)
        assert_no_fit((struct ps_request){.gpus = 1, .constraint = i + 1}, early[i], "never");
    assert_no_fit(whole_gpus(3), "insufficient_gpu_count", "never");
    assert_no_fit(part_mib(20000), "insufficient_capacity", "never");
    assert_no_fit((struct ps_request){.gpus = 1, .cpu_milli = 8001, .memory_mib = 1001},
                  "insufficient_cpu", "never");
    assert_no_fit((struct ps_request){.gpus = 1, .memory_mib = 1001, .extra = 1},
                  "insufficient_host_memory", "never");
    assert_no_fit((struct ps_request){.gpus = 1, .extra = 1}, "insufficient_resource", "never");
}

static void causes_are_the_first_that_holds(void **state)
{
    (void)state;
    rig_node(&rig, &rig_t4, 2, 15360, NULL)->cpu_milli = 8000;
    rig_start(&rig, "best-fit");
    struct ps_request hungry = part_ppm(600000);
    hungry.cpu_milli = 5000;
    assert_true(rig_place(&rig, hungry));
    assert_no_fit(hungry, "insufficient_cpu", "stranded");
    assert_no_fit((struct ps_request){.cpu_milli = 5000}, "insufficient_cpu", "full");
    assert_true(rig_place(&rig, part_ppm(600000)));
    assert_no_fit(part_ppm(800000), "insufficient_capacity", "fragmented");
    assert_no_fit(part_ppm(800001), "insufficient_capacity", "full");
    assert_no_fit(whole_gpus(2), "insufficient_gpu_count", "full");
    ps_set_open(rig.fast, 0, false);
    ps_set_open(rig.scan, 0, false);
    assert_no_fit(part_ppm(1), "insufficient_capacity", "full");
    assert_int_equal(ps_cluster_totals(rig.fast)->offline, PS_GPU * 8 / 10);
}

static void step_five_prefers_capacity_then_system_memory_then_sharing(void **state)
{
    (void)state;
    const char *reasons[] = {"insufficient_gpu_count", "sharing_not_configured",
                             "insufficient_system_memory", "insufficient_capacity"};
    for (int nodes = 0; nodes < 4; nodes++) {
        rig_node(&rig, &rig_t4, nodes >= 3, 15360, "exclusive");
        rig_node(&rig, &rig_gb10, nodes >= 2, 131072, "unified");
        rig_node(&rig, &rig_t4, nodes >= 1, 15360, "unconfigured");
        rig_start(&rig, "best-fit");
        assert_int_equal(rig_fill(&rig, whole_gpus(1)), nodes);
        assert_no_fit(part_ppm(500000), reasons[nodes], nodes ? "full" : "never");
        rig_stop(&rig);
    }
}

static void a_multi_node_job_splits_at_the_largest_size_that_holds_it(void **state)
{
    (void)state;
    const int32_t sizes[] = {8, 8, 4, 4, 4};
    for (size_t i = 0; i < 5; i++)
        rig_node(&rig, &rig_t4, sizes[i], 15360, NULL);
    rig_start(&rig, "best-fit");

    struct ps_request job = {.gpus = 19, .cpu_milli = 38000, .memory_mib = 1900};
    assert_int_equal(ps_fleet_gang(rig.fleet, &job, 1, false).member.gpus, 19);
    struct ps_gang gang = ps_fleet_gang(rig.fleet, &job, 1, true);
    assert_true(gang.count == 2 && gang.member.gpus == 8 && gang.member.cpu_milli == 16000);
    assert_true(gang.rest_count == 1 && gang.rest.gpus == 3 && gang.rest.memory_mib == 300);

    job.gpus = 29;
    assert_false(rig_place_gang(&rig, ps_fleet_gang(rig.fleet, &job, 1, true)));
    assert_int_equal(rig.nofit.cause, PS_NEVER);
    assert_int_equal(ps_cluster_totals(rig.fast)->allocated, 0);

    job.gpus = 26;
    gang = ps_fleet_gang(rig.fleet, &job, 1, true);
    assert_true(gang.count == 6 && gang.member.gpus == 4 && gang.rest.gpus == 2);
    assert_true(rig_place_gang(&rig, gang));
    assert_int_equal(rig.hold_count, 26);
    assert_int_equal(rig.holds[25].member, 6);
}

static void a_gang_starts_whole_or_not_at_all(void **state)
{
    (void)state;
    rig_node(&rig, &rig_t4, 2, 15360, NULL);
    rig_node(&rig, &rig_t4, 2, 15360, NULL);
    rig.extras[1] = (struct ps_extra){.group = 1, .max_per_node = 1};
    rig_start(&rig, "best-fit");
    assert_false(
        rig_place_gang(&rig, (struct ps_gang){.member = {.gpus = 1, .extra = 1}, .count = 3}));
    assert_true(rig.nofit.reason == PS_INSUFFICIENT_RESOURCE && rig.nofit.cause == PS_NEVER);
    assert_true(rig_place(&rig, part_ppm(100000)));

    struct ps_gang four = {.member = whole_gpus(1), .count = 4};
    assert_false(rig_place_gang(&rig, four));
    assert_true(rig.nofit.reason == PS_INSUFFICIENT_CAPACITY && rig.nofit.cause == PS_FULL);
    assert_int_equal(ps_place(rig.fast, &four, rig.booked, NULL), PS_NO_FIT);
    assert_int_equal(ps_cluster_totals(rig.fast)->allocated, PS_GPU / 10);
    assert_int_equal(ps_node_room(rig.fast, 0, &(struct ps_request){0}, 1000000000), 1000000000);
    struct ps_request third = part_ppm(300000);
    assert_int_equal(ps_node_room(rig.fast, 0, &third, 100), 6);
}

static void each_container_is_charged_to_its_own_card(void **state)
{
    (void)state;
    const struct ps_request small = part_mib(1024);
    struct ps_request pod = part_mib(10240);
    pod.extra = 1;
    rig_node(&rig, &rig_t4, 2, 10240, NULL);
    rig.extras[1] = (struct ps_extra){.parts = &small, .part_count = 1};
    rig_start(&rig, "fgd");
    assert_true(rig_place(&rig, pod));
    assert_int_equal(ps_node_device(ps_cluster_node(rig.fast, 0), 0).free_mib, 0);
    assert_int_equal(ps_node_device(ps_cluster_node(rig.fast, 0), 1).free_mib, 9216);
    assert_int_equal(ps_fleet_demand(rig.fleet, &pod), PS_GPU * 11 / 10);
    rig_stop(&rig);

    rig_node(&rig, &rig_t4, 1, 15360, "time-slicing:2");
    rig.extras[1] = (struct ps_extra){.parts = &small, .part_count = 1};
    rig_start(&rig, "best-fit");
    assert_true(rig_place(&rig, pod));
    assert_no_fit(small, "insufficient_capacity", "full");
}

static void containers_fit_whenever_some_arrangement_does(void **state)
{
    (void)state;
    const struct ps_request others[] = {part_ppm(400000), part_ppm(600000), part_ppm(600000)};
    struct ps_request pod = part_ppm(400000);
    pod.extra = 1;
    rig_node(&rig, &rig_t4, 2, 10240, NULL);
    rig.extras[1] = (struct ps_extra){.parts = others, .part_count = 3};
    rig_start(&rig, "best-fit");
    assert_true(rig_place(&rig, pod));
    assert_int_equal(ps_cluster_totals(rig.fast)->allocated, 2 * PS_GPU);
}

static void bookings_can_be_lifted_copied_and_pinned(void **state)
{
    (void)state;
    rig_node(&rig, &rig_a100, 1, 40960, "mig");
    rig_node(&rig, &rig_a100, 1, 40960, "mig:2x3g.20gb");
    rig_start(&rig, "first-fit");
    struct ps_request half = part_profile(RIG_3G20);
    struct ps_booking *three = NULL;
    struct ps_booking *pinned = NULL;
    assert_int_equal(
        ps_place(rig.fast, &(struct ps_gang){.member = half, .count = 3}, &three, NULL), PS_PLACED);
    assert_non_null(ps_place_copy(rig.scan, three));
    assert_null(ps_place_copy(rig.scan, three));
    assert_int_equal(ps_place_on(rig.fast, &half, 0, &pinned), PS_NO_FIT);

    ps_lift(rig.fast, three);
    ps_set_open(rig.fast, 1, false);
    assert_int_equal(ps_place_on(rig.fast, &half, 1, &pinned), PS_PLACED);
    assert_false(ps_restore(rig.fast, three));
    assert_int_equal(ps_cluster_totals(rig.fast)->allocated, PS_GPU / 2);
    ps_release(rig.fast, pinned);
    assert_true(ps_restore(rig.fast, three));
    assert_int_equal(ps_cluster_totals(rig.fast)->allocated, 3 * PS_GPU / 2);
}

static void waste_is_split_by_cause(void **state)
{
    (void)state;
    rig_node(&rig, &rig_t4, 2, 15360, NULL)->cpu_milli = 4000;
    rig.devices[0][1] =
        (struct ps_device_spec){.model = &rig_l40s, .count = 1, .memory_mib = 46068};
    rig.constraints[1].models = "T4";
    rig.constraints[2].models = "H100";
    rig_start(&rig, "first-fit");
    assert_true(rig_place(&rig, part_ppm(700000)));

    const struct {
        struct ps_request shape;
        int64_t tenths[PS_WASTE_KINDS];
    } cases[] = {
        {part_ppm(300000), {0}},
        {whole_gpus(1), {[PS_WASTE_DEVICE] = 3}},
        {whole_gpus(3), {[PS_WASTE_DEVICE] = 3, [PS_WASTE_COUNT] = 20}},
        {{.gpus = 1, .cpu_milli = 5000}, {[PS_WASTE_DEVICE] = 3, [PS_WASTE_HOST] = 20}},
        {{.gpus = 1, .constraint = 1}, {[PS_WASTE_DEVICE] = 3, [PS_WASTE_CONSTRAINT] = 10}},
        {{.gpus = 1, .constraint = 2}, {[PS_WASTE_CONSTRAINT] = 23}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        int64_t waste[PS_WASTE_KINDS] = {0};
        ps_node_waste(rig.fast, 0, &cases[i].shape, waste);
        for (int cause = 0; cause < PS_WASTE_KINDS; cause++)
            assert_int_equal(waste[cause], cases[i].tenths[cause] * PS_GPU / 10);
    }
}

static void power_follows_busy_devices_and_sockets(void **state)
{
    (void)state;
    rig_node(&rig, &rig_t4, 2, 15360, NULL)->cpu_milli = 96000;
    rig_start(&rig, "best-fit");
    const struct ps_totals *totals = ps_cluster_totals(rig.fast);
    assert_true(totals->gpu_watts == 20 && totals->cpu_watts == 45);
    struct ps_request job = part_ppm(100000);
    job.cpu_milli = 33000;
    assert_true(rig_place(&rig, job));
    assert_true(totals->gpu_watts == 80 && totals->cpu_watts == 255);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(constraints_follow_their_grammar),
        RIG_TEST(bad_fleets_are_refused),
        RIG_TEST(the_reason_is_the_latest_check_reached),
        RIG_TEST(causes_are_the_first_that_holds),
        RIG_TEST(step_five_prefers_capacity_then_system_memory_then_sharing),
        RIG_TEST(a_multi_node_job_splits_at_the_largest_size_that_holds_it),
        RIG_TEST(a_gang_starts_whole_or_not_at_all),
        RIG_TEST(each_container_is_charged_to_its_own_card),
        RIG_TEST(containers_fit_whenever_some_arrangement_does),
        RIG_TEST(bookings_can_be_lifted_copied_and_pinned),
        RIG_TEST(waste_is_split_by_cause),
        RIG_TEST(power_follows_busy_devices_and_sockets),
    };
    return RUN_TESTS(tests);
}
