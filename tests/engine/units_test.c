/* Requests as Kubernetes makes them: units, lists of profiles, and choices of single devices. */
#include "support/rig.h"
#include "support/test.h"

static struct rig rig;

static struct ps_request units(uint16_t count)
{
    return (struct ps_request){.gpus = count, .flags = PS_MODE_SHARED | PS_UNITS};
}

static void a_unit_is_whatever_the_device_is_divided_into(void **state)
{
    (void)state;
    const struct {
        const struct ps_model *model;
        const char *sharing;
        uint32_t units; /* of one device */
    } cases[] = {{&rig_t4, "unconfigured", 1},
                 {&rig_t4, "fractional", 1},
                 {&rig_l40s, "any", 1},
                 {&rig_l40s, "sliced", 1},
                 {&rig_t4, "time-slicing:5", 5},
                 {&rig_l40s, "mps:4", 4},
                 {&rig_a100, "mig", 1},
                 {&rig_a100, "mig:7x1g.5gb", 7},
                 {&rig_a100, "mig:2x3g.20gb/3", 6},
                 {&rig_mi300x, "partition:CPX", 8},
                 {&rig_mi300x, "partition:SPX", 1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        for (uint16_t count = 1; count <= 26; count += 5) {
            rig_node(&rig, cases[i].model, 3, 40960, cases[i].sharing);
            rig_start(&rig, "best-fit");
            struct ps_gang gang = {.member = units(count), .count = 1};
            assert_int_equal(ps_fleet_check(rig.fleet, &gang) == PS_FITS,
                             count <= 3 * cases[i].units);
            assert_int_equal(rig_fill(&rig, units(count)), 3 * cases[i].units / count);
            rig_stop(&rig);
        }
    }
}

static void replicas_come_from_the_least_used_cards(void **state)
{
    (void)state;
    rig_node(&rig, &rig_t4, 2, 15360, "time-slicing:4");
    rig_start(&rig, "kube-default");
    assert_true(rig_place(&rig, units(3)));
    assert_int_equal(rig.hold_count, 3);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(rig.holds[i].device, i % 2);
}

static void a_list_of_profiles_takes_any_of_them(void **state)
{
    (void)state;
    rig_node(&rig, &rig_a100, 1, 40960, "mig:3g.20gb+2g.10gb+2x1g.5gb");
    rig_node(&rig, &rig_a100, 1, 40960, "mig");
    rig_start(&rig, "first-fit");
    assert_int_equal(rig_fill(&rig, part_profile(RIG_3G_OR_2G)), 2 + 3);
}

static void a_part_may_have_to_share_a_device(void **state)
{
    (void)state;
    struct ps_request second = part_profile(RIG_3G20);
    second.flags = PS_SAME_DEVICE;
    rig.extras[1] = (struct ps_extra){.parts = &second, .part_count = 1};
    rig_node(&rig, &rig_a100, 2, 40960, "mig:3g.20gb+2g.10gb");
    rig_node(&rig, &rig_a100, 2, 40960, "mig");
    rig_start(&rig, "first-fit");
    struct ps_request pair = part_profile(RIG_3G20);
    pair.extra = 1;
    assert_true(rig_place(&rig, pair));
    assert_int_equal(rig.holds[0].node, 1);
    assert_int_equal(rig.holds[0].device, rig.holds[1].device);
    assert_int_equal(rig_fill(&rig, pair), 1);
}

static void selectors_pick_devices(void **state)
{
    (void)state;
    const struct {
        const char *selector;
        uint32_t fit;
    } cases[] = {{"packsim/device=a/1,b/0,b/3", 3},
                 {"packsim/device!=a,b/2", 3},
                 {"packsim/sharing=exclusive", 2},
                 {"packsim/resource=x", 4},
                 {"packsim/resource!=y", 8},
                 {"zone=none||metadata.name=a|packsim/resource=y", 2},
                 {"packsim/device=c", 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct ps_node_spec *a = rig_node(&rig, &rig_t4, 4, 15360, "unconfigured");
        a->name = "a";
        a->labels = "packsim/resource=x|packsim/resource.exclusive=y";
        rig.devices[0][1] = rig.devices[0][0];
        rig.devices[0][1].sharing = "exclusive";
        rig.devices[0][1].count = 2;
        rig_node(&rig, &rig_t4, 4, 15360, "unconfigured")->name = "b";
        rig.constraints[1].selector = cases[i].selector;
        rig_start(&rig, "fgd");
        assert_int_equal(rig_fill(&rig, (struct ps_request){.gpus = 1, .constraint = 1}),
                         cases[i].fit);
        rig_stop(&rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_unit_is_whatever_the_device_is_divided_into),
        RIG_TEST(replicas_come_from_the_least_used_cards),
        RIG_TEST(a_list_of_profiles_takes_any_of_them),
        RIG_TEST(a_part_may_have_to_share_a_device),
        RIG_TEST(selectors_pick_devices),
    };
    return RUN_TESTS(tests);
}
