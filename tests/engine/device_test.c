/* Each sharing strategy, with faults that other schedulers have shipped as cases. */
#include "support/rig.h"
#include "support/test.h"

static struct rig rig;

static void one_node(const struct ps_model *model, int32_t gpus, int32_t mib, const char *sharing)
{
    rig_stop(&rig);
    rig_node(&rig, model, gpus, mib, sharing);
    rig_start(&rig, "best-fit");
}

static void one_odd_device(int32_t mib, const char *sharing, struct ps_quirks quirks)
{
    rig_stop(&rig);
    rig_node(&rig, &rig_a100, 1, mib, sharing);
    rig.devices[0][0].quirks = quirks;
    rig_start(&rig, "best-fit");
}

static struct ps_device_state device(uint32_t index)
{
    return ps_node_device(ps_cluster_node(rig.fast, 0), index);
}

static struct ps_request with_compute(struct ps_request request, int32_t ppm)
{
    request.compute_ppm = ppm;
    return request;
}

static struct ps_request with_flag(struct ps_request request, uint8_t flag)
{
    request.flags = flag;
    return request;
}

static void assert_takes(struct ps_request request, const char *sharing_class, int64_t share,
                         int32_t mib)
{
    assert_true(rig_place(&rig, request));
    assert_string_equal(ps_sharing_class(rig.fleet, rig.holds), sharing_class);
    assert_int_equal(rig.holds->allocated, share);
    assert_int_equal(rig.holds->memory_mib, mib);
}

static void exact_fits_are_not_refused(void **state)
{
    (void)state;
    const int32_t sizes[] = {0, 15360, 46068, 81559};
    for (size_t i = 0; i < 4; i++) {
        struct ps_booking *booked[20][2];
        one_node(&rig_t4, 1, sizes[i], "fractional");
        for (int job = 0; job < 20; job++) {
            assert_true(rig_place(&rig, part_ppm(50000)));
            memcpy(booked[job], rig.booked, sizeof rig.booked);
        }
        assert_false(rig_place(&rig, part_ppm(1)));
        assert_int_equal(ps_cluster_totals(rig.fast)->allocated, PS_GPU);
        for (int job = 0; job < 20; job++)
            rig_release(&rig, booked[job]);
        assert_int_equal(ps_cluster_totals(rig.fast)->allocated, 0);
        assert_int_equal(rig_fill(&rig, part_ppm(100000)), 10);
        assert_int_equal(device(0).free_share, 0);
    }
}

static void memory_is_never_overbooked(void **state)
{
    (void)state;
    one_node(&rig_l40s, 1, 46068, "fractional");
    assert_int_equal(rig_fill(&rig, part_mib(2000)), 23);
    assert_int_equal(device(0).free_mib, 68);
    assert_false(rig_place(&rig, part_mib(69)));
    assert_true(rig_place(&rig, part_mib(68)));
    assert_int_equal(ps_cluster_totals(rig.fast)->requested, PS_GPU);

    one_node(&rig_t4, 1, 24576, "fractional");
    assert_takes(part_ppm(500000), "fractional", PS_GPU / 2, 12288);
    assert_takes(part_mib(12288), "fractional", PS_GPU / 2, 12288);
    assert_false(rig_place(&rig, part_mib(INT32_MAX)));
}

static void unknown_memory_is_no_placeholder(void **state)
{
    (void)state;
    rig_node(&rig, NULL, 1, 0, NULL);
    rig_node(&rig, &rig_a100, 1, 40960, NULL);
    rig_start(&rig, "first-fit");
    assert_takes(part_mib(2000), "fractional", 2000 * PS_GPU / 40960, 2000);
    assert_int_equal(rig.holds->node, 1);
    assert_takes(part_ppm(250000), "fractional", PS_GPU / 4, 0);
    assert_int_equal(rig.holds->node, 0);
}

static void exclusive_devices_round_up_to_whole(void **state)
{
    (void)state;
    one_node(&rig_t4, 2, 15360, "exclusive");
    assert_false(rig_place(&rig, part_mib(15361)));
    assert_false(rig_place(&rig, part_profile(RIG_1G5)));
    assert_takes(part_mib(3840), "whole_gpu", PS_GPU, 15360);
    assert_int_equal(ps_cluster_totals(rig.fast)->requested, PS_GPU / 4);
    assert_int_equal(rig_fill(&rig, part_ppm(1000)), 1);
}

static void compute_modes_never_share_a_fractional_device(void **state)
{
    (void)state;
    one_node(&rig_t4, 2, 15360, "fractional");
    assert_true(rig_place(&rig, part_ppm(100000)));
    assert_int_equal(rig_fill(&rig, with_flag(part_ppm(250000), PS_SM_SHARING)), 4);
    assert_true(device(1).sm_sharing);
    assert_int_equal(device(0).tenants, 1);
}

static void limits_mark_overcommit_but_do_not_place(void **state)
{
    (void)state;
    struct ps_request bursty = part_mib(4000);
    one_node(&rig_t4, 1, 16000, "fractional");
    bursty.limit = 8000;
    assert_true(rig_place(&rig, bursty));
    bursty.limit = -500000;
    assert_true(rig_place(&rig, bursty));
    assert_false(device(0).overcommitted);
    assert_true(rig_place(&rig, part_mib(1)));
    assert_int_equal(ps_cluster_totals(rig.fast)->overcommitted_devices, 1);
    assert_int_equal(device(0).free_mib, 7999);
}

static void sliced_budgets_are_independent(void **state)
{
    (void)state;
    one_node(&rig_l40s, 1, 46068, "sliced");
    assert_int_equal(rig_fill(&rig, with_compute(part_ppm(100000), 400000)), 2);
    assert_int_equal(device(0).free_compute_ppm, 200000);
    assert_int_equal(rig_fill(&rig, part_ppm(100000)), 8);

    one_odd_device(40960, "sliced", (struct ps_quirks){.compute_oversold = true, .max_tenants = 4});
    assert_int_equal(rig_fill(&rig, with_compute(part_ppm(100000), PS_PPM)), 4);

    one_odd_device(40960, "sliced", (struct ps_quirks){.compute_strict = true});
    assert_true(rig_place(&rig, part_ppm(100000)));
    assert_false(rig_place(&rig, with_compute(part_ppm(100000), PS_PPM)));
    assert_int_equal(rig_fill(&rig, with_compute(part_ppm(100000), 500000)), 2);
    assert_false(rig_place(&rig, part_ppm(100000)));
}

static void a_stepped_budget_rounds_down(void **state)
{
    (void)state;
    one_odd_device(15300, "fractional", (struct ps_quirks){.budget_steps = 15300});
    assert_takes(part_mib(7680), "fractional", 7680 * PS_GPU / 15300, 7680);
    assert_false(rig_place(&rig, part_mib(7680)));
    one_odd_device(0, "fractional", (struct ps_quirks){.budget_steps = 100});
    assert_int_equal(rig_fill(&rig, part_ppm(255000)), 4);
}

static void time_slices_are_not_cards(void **state)
{
    (void)state;
    one_node(&rig_t4, 1, 15360, "time-slicing:4");
    struct ps_request two = part_ppm(250000);
    two.gpus = 2;
    assert_int_equal(ps_fleet_size(rig.fleet)->devices, 1);
    assert_false(rig_place(&rig, two));
    assert_false(rig_place(&rig, part_mib(15361)));
    assert_takes(part_mib(15000), "time_slicing", PS_GPU / 4, 15000);
    assert_false(rig_place(&rig, whole_gpus(1)));
    assert_false(device(0).overcommitted);
    assert_takes(with_flag(whole_gpus(1), PS_MODE_SHARED), "time_slicing", PS_GPU / 4, 15360);
    assert_int_equal(rig_fill(&rig, part_ppm(900000)), 2);
    assert_true(device(0).overcommitted);

    one_node(&rig_t4, 1, 15360, "time-slicing:4");
    assert_takes(whole_gpus(1), "whole_gpu", PS_GPU, 15360);
    assert_false(rig_place(&rig, part_ppm(1)));
}

static void mps_and_partitions_are_equal_parts(void **state)
{
    (void)state;
    one_node(&rig_l40s, 1, 46068, "mps:4");
    assert_false(rig_place(&rig, whole_gpus(1)));
    assert_false(rig_place(&rig, part_mib(11518)));
    assert_false(rig_place(&rig, with_compute(part_mib(100), 250001)));
    assert_takes(part_mib(11517), "mps", PS_GPU / 4, 11517);
    assert_int_equal(rig_fill(&rig, part_ppm(250000)), 3);

    one_node(&rig_mi300x, 1, 196608, "partition:CPX");
    assert_false(rig_place(&rig, whole_gpus(1)));
    assert_false(rig_place(&rig, part_mib(24577)));
    assert_takes(part_mib(24576), "amd_cpx", PS_GPU / 8, 24576);
    assert_int_equal(rig_fill(&rig, part_ppm(10000)), 7);
    one_node(&rig_mi300x, 1, 196608, "partition:spx");
    assert_takes(whole_gpus(1), "amd_spx", PS_GPU, 196608);
}

static void the_first_tenant_sets_the_mode_of_any(void **state)
{
    (void)state;
    struct ps_request shared = with_flag(part_ppm(500000), PS_MODE_SHARED);
    one_node(&rig_l40s, 1, 40000, "any");
    assert_takes(part_ppm(200000), "sliced", PS_GPU / 5, 8000);
    struct ps_booking *slice[] = {rig.booked[0], rig.booked[1]};
    assert_false(rig_place(&rig, shared));
    rig_release(&rig, slice);
    assert_takes(shared, "time_slicing", PS_GPU / 10, 20000);
    assert_false(rig_place(&rig, part_ppm(1000)));
    assert_int_equal(rig_fill(&rig, shared), 9);
}

static void a_fixed_layout_is_legal_in_any_order(void **state)
{
    (void)state;
    const char *layouts[] = {"mig:3g.20gb+2g.10gb+2x1g.5gb",
                             "mig:1g.5gb + 3g.20gb + 1g.5gb + 2g.10gb"};
    for (size_t i = 0; i < 2; i++) {
        const int starts[] = {2, 3, 0, 4};
        one_node(&rig_a100, 1, 40960, layouts[i]);
        assert_false(rig_place(&rig, whole_gpus(1)));
        for (size_t job = 0; job < 4; job++) {
            assert_true(rig_place(&rig, part_mib(1000)));
            assert_int_equal(rig.holds->slot, starts[job]);
        }
        assert_int_equal(device(0).free_share, 0);
    }
    one_node(&rig_a100, 1, 40960, "mig:7x1g.5gb/4");
    assert_int_equal(rig_fill(&rig, part_profile(RIG_1G5)), 28);
    assert_int_equal(device(0).free_share, PS_GPU / 8);
}

static void mig_takes_the_smallest_profile_that_holds(void **state)
{
    (void)state;
    const struct {
        struct ps_request request;
        const char *sharing_class;
        int32_t slices, mib;
    } cases[] = {
        {part_mib(4864), "mig_1g_5gb", 1, 4864},
        {part_mib(5120), "mig_1g_10gb", 2, 9856}, /* the name overstates */
        {part_ppm(250000), "mig_1g_10gb", 2, 9856},
        {part_ppm(250001), "mig_3g_20gb", 4, 19968},
        {with_compute(part_mib(100), 200000), "mig_2g_10gb", 2, 9856},
        {with_compute(part_mib(100), 500000), "mig_4g_20gb", 4, 19968},
        {whole_gpus(1), "mig_7g_40gb", 8, 40192},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        one_node(&rig_a100, 1, 40960, "mig");
        assert_takes(cases[i].request, cases[i].sharing_class, cases[i].slices * PS_GPU / 8,
                     cases[i].mib);
    }
    one_odd_device(40960, "mig", (struct ps_quirks){.profile_only = true});
    assert_false(rig_place(&rig, part_mib(100)));
    assert_false(rig_place(&rig, part_profile(6)));
    assert_int_equal(rig_fill(&rig, part_profile(RIG_1G5)), 7);
}

static void mig_is_positional(void **state)
{
    (void)state;
    one_node(&rig_a100, 1, 40960, "mig");
    assert_true(rig_place(&rig, part_profile(RIG_3G20)));
    assert_int_equal(device(0).slices_used, 0x0f);
    assert_false(rig_place(&rig, part_profile(RIG_4G20)));
    assert_int_equal(rig.nofit.cause, PS_FRAGMENTED);

    int64_t waste[PS_WASTE_KINDS] = {0};
    struct ps_request blocked = part_profile(RIG_4G20);
    ps_node_waste(rig.fast, 0, &blocked, waste);
    assert_int_equal(waste[PS_WASTE_GEOMETRY], PS_GPU / 2);
    assert_int_equal(rig_fill(&rig, part_profile(RIG_1G5)), 3);
}

static void a_unified_pool_pays_for_host_memory_too(void **state)
{
    (void)state;
    struct ps_request model = part_mib(50 * 1024);
    model.memory_mib = 10 * 1024;
    rig_node(&rig, &rig_gb10, 1, 128 * 1024, NULL)->memory_mib = 1;
    rig_start(&rig, "fgd");
    assert_takes(model, "unified_memory", PS_GPU / 2, 60 * 1024);
    assert_true(rig_place(&rig, (struct ps_request){.memory_mib = 1024}));
    assert_true(rig.holds->host_only);
    assert_false(rig_place(&rig, model));
    assert_int_equal(rig.nofit.reason, PS_INSUFFICIENT_SYSTEM_MEMORY);
    assert_false(rig_place(&rig, (struct ps_request){.memory_mib = 59 * 1024 + 1}));
    assert_int_equal(rig.nofit.reason, PS_INSUFFICIENT_SYSTEM_MEMORY);
    assert_true(rig_place(&rig, (struct ps_request){.memory_mib = 59 * 1024}));

    rig_stop(&rig);
    rig_node(&rig, &rig_gb10, 1, 24576, "unified");
    rig.devices[0][0].vendor = "apple";
    rig_start(&rig, "best-fit");
    assert_takes(whole_gpus(1), "metal_spawner", PS_GPU, 16384);
}

static void impossible_strategies_are_explained(void **state)
{
    (void)state;
    static const struct ps_profile overhanging = {"2g", 2, 2, 100, 0, 0x2};
    static const struct ps_model broken = {
        .name = "X", .profiles = &overhanging, .profile_count = 1};
    static const struct ps_model crowded = {
        .name = "X", .profiles = &overhanging, .profile_count = 17};
    const struct {
        struct ps_device_spec spec;
        const char *message;
    } cases[] = {
        {{.model = &rig_t4, .sharing = "mig"}, "T4 has no MIG table"},
        {{.model = &broken, .sharing = "mig"}, "does not lie within"},
        {{.model = &crowded, .sharing = "mig"}, "more than 16"},
        {{.model = &rig_a100, .sharing = "mig:2x4g.20gb"}, "does not fit"},
        {{.model = &rig_a100, .sharing = "mig:2x3g.20gb+1g.5gb"}, "does not fit"},
        {{.model = &rig_a100, .sharing = "mig:8x1g.5gb"}, "does not fit"},
        {{.model = &rig_a100, .sharing = "mig:3g.40gb"}, "use one of 1g.5gb, 1g.10gb"},
        {{.model = &rig_a100, .sharing = "mig:1g.5gb/0"}, "1 to 255"},
        {{.model = &rig_t4, .sharing = "time-slicing:0"}, "number of slots"},
        {{.model = &rig_t4, .sharing = "time-slicing"}, "not a sharing strategy"},
        {{.model = &rig_mi300x, .vendor = "amd", .sharing = "mps:2"}, "cannot do MPS"},
        {{.model = &rig_mi300x, .sharing = "partition:TPX"}, "cannot do partition:TPX"},
        {{.model = &rig_mi300x, .sharing = "partition:X"}, "no partition mode"},
        {{.sharing = "partition:CPX"}, "cannot do"},
        {{.model = &rig_t4, .sharing = "unified"}, "its own memory"},
        {{.model = &rig_gb10, .sharing = "fractional"}, "use 'unified'"},
        {{.model = &rig_gb10, .memory_mib = 8192, .reserve_mib = 8192}, "leaves nothing"},
        {{.memory_mib = -1}, "out of range"},
        {{.quirks.budget_steps = -1}, "out of range"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct ps_error error;
        assert_false(ps_device_spec_check(&cases[i].spec, &error));
        assert_contains(error.message, cases[i].message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(exact_fits_are_not_refused),
        RIG_TEST(memory_is_never_overbooked),
        RIG_TEST(unknown_memory_is_no_placeholder),
        RIG_TEST(exclusive_devices_round_up_to_whole),
        RIG_TEST(compute_modes_never_share_a_fractional_device),
        RIG_TEST(limits_mark_overcommit_but_do_not_place),
        RIG_TEST(sliced_budgets_are_independent),
        RIG_TEST(a_stepped_budget_rounds_down),
        RIG_TEST(time_slices_are_not_cards),
        RIG_TEST(mps_and_partitions_are_equal_parts),
        RIG_TEST(the_first_tenant_sets_the_mode_of_any),
        RIG_TEST(a_fixed_layout_is_legal_in_any_order),
        RIG_TEST(mig_takes_the_smallest_profile_that_holds),
        RIG_TEST(mig_is_positional),
        RIG_TEST(a_unified_pool_pays_for_host_memory_too),
        cmocka_unit_test(impossible_strategies_are_explained),
    };
    return RUN_TESTS(tests);
}
