#include "policy/least_waste/demand.h"

#include "support/policy_rig.h"
#include "support/test.h"

static struct rig rig;

static struct lw_demand demand_of(const struct ps_shape *shapes, size_t count)
{
    struct lw_demand demand;
    rig_node(&rig, &rig_a100, 8, 40000, "fractional");
    rig_start(&rig, "first-fit");
    lw_demand_init(&demand, &(struct ps_policy_setup){
                                .fleet = rig.fleet, .shapes = shapes, .shape_count = count});
    rig_stop(&rig);
    return demand;
}

static void host_resources_are_counted_in_gpus(void **state)
{
    const struct ps_shape shapes[] = {{with_cores(whole_gpus(2), 24), 1},
                                      {with_cores(part_ppm(500000), 4), 2},
                                      {with_cores(whole_gpus(0), 90), 5}};
    struct lw_demand demand = demand_of(shapes, 3);
    double core = 1000 * demand.host.scale[LW_CPU];

    assert_int_equal(demand.count, 2);
    assert_near(core, 3 / 32.0, 1e-12);
    assert_near(demand.host.scale[LW_MEMORY], 0, 0);
    assert_near(demand.host.too_large[LW_CPU][lw_host_bin(3 * core)], 1, 1e-12);
    assert_near(demand.host.too_large[LW_CPU][lw_host_bin(5 * core)], 0.5, 1e-12);
    assert_near(demand.host.too_large[LW_CPU][lw_host_bin(13 * core)], 0, 0);
    lw_demand_release(&demand);
}

static void thinning_keeps_the_mix_and_its_rare_large_jobs(void **state)
{
    enum { COUNT = 20000 };
    static struct ps_shape shapes[COUNT + 1];
    for (int i = 0; i < COUNT; i++)
        shapes[i] = (struct ps_shape){part_mib(1 + i * 7919 % COUNT), 1};
    shapes[COUNT] = (struct ps_shape){whole_gpus(8), 5};
    struct lw_demand demand = demand_of(shapes, COUNT + 1);

    double small = 0;
    for (size_t i = 0; i < demand.count; i++)
        if (demand.shapes[i].gpus <= 0.25)
            small += demand.shapes[i].weight * demand.shapes[i].gpus;
    assert_in_range(demand.count, 1000, 1024);
    assert_near(small, 1250 / 5040.0, 0.002);
    assert_near(demand.shapes[demand.count - 1].weight * 8, 40 / 5040.0, 0.002);
    lw_demand_release(&demand);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_resources_are_counted_in_gpus),
        cmocka_unit_test(thinning_keeps_the_mix_and_its_rare_large_jobs),
    };
    return RUN_TESTS(tests);
}
