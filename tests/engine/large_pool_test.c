/* The two searches on what the rig cannot hold: a pool of very many nodes, and speeds. */
#include "base/random.h"
#include "support/rig.h"
#include "support/test.h"

enum { OPEN_NODES = 60, JOBS = 900, RUNNING = 200 };

/* It differs by kind and profile, and the request's size changes which is the fastest. */
static double made_up_speed(const void *context, const struct ps_request *request, uint32_t kind,
                            uint32_t profile)
{
    (void)context;
    return 1 + (kind + profile + (uint32_t)request->amount) % 3;
}

/* Only some of the nodes are open, from all over the fleet, so that the scan is quick. */
static void assert_searches_agree(const char *policy, uint32_t count, const char *const sharings[3])
{
    struct ps_device_spec devices[3];
    struct ps_node_spec *nodes = calloc(count, sizeof *nodes);
    for (size_t i = 0; i < 3; i++)
        devices[i] = (struct ps_device_spec){
            .model = &rig_a100, .sharing = sharings[i], .count = 2, .memory_mib = 40960};
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = (struct ps_node_spec){.name = "n",
                                         .devices = &devices[i * 3 / count],
                                         .device_spec_count = 1,
                                         .cpu_milli = 24000,
                                         .memory_mib = PS_UNLIMITED};
    struct random random = random_stream(1, policy);
    struct ps_shape shapes[JOBS];
    for (size_t i = 0; i < JOBS; i++) {
        shapes[i] = (struct ps_shape){part_mib(1 + (int32_t)random_below(&random, 30000)), 1};
        shapes[i].request.cpu_milli = (int32_t)random_below(&random, 8000);
    }

    struct ps_error error;
    struct ps_fleet *fleet =
        ps_fleet_new(&(struct ps_fleet_spec){.nodes = nodes, .node_count = count}, &error);
    assert_non_null(fleet);
    struct ps_mix *mix = ps_mix_new(fleet, shapes, JOBS);
    ps_mix_set_speeds(mix, (struct ps_speeds){.of = made_up_speed});
    struct ps_placer *placer = ps_placer_new(mix, ps_policy_find(policy), NULL, &error);
    struct ps_cluster *clusters[2];
    for (int side = 0; side < 2; side++) {
        clusters[side] = ps_cluster_new(&(struct ps_cluster_setup){
            .placer = placer, .search = side ? PS_SEARCH_SCAN : PS_SEARCH_FAST});
        for (uint32_t node = 0; node < count; node++)
            ps_set_open(clusters[side], node, node % (count / OPEN_NODES) == 0);
    }

    struct ps_booking *running[RUNNING][2] = {0};
    uint32_t latest = 0;
    for (size_t i = 0; i < JOBS; i++) {
        uint32_t chosen[2];
        for (int side = 0; side < 2; side++) {
            struct ps_booking **booking = &running[i % RUNNING][side];
            struct ps_gang gang = {shapes[i].request, .count = 1};
            ps_release(clusters[side], *booking);
            chosen[side] = ps_place(clusters[side], &gang, booking, NULL) == PS_PLACED
                               ? ps_booking_holds(*booking, &(size_t){0})->node + 1
                               : 0;
        }
        assert_int_equal(chosen[0], chosen[1]);
        latest = chosen[0] > latest ? chosen[0] : latest;
    }
    assert_true(latest > count / 2);

    ps_cluster_free(clusters[0]);
    ps_cluster_free(clusters[1]);
    ps_placer_free(placer);
    ps_mix_free(mix);
    ps_fleet_free(fleet);
    free(nodes);
}

static void fgd_finds_the_best_node_in_any_range_of_a_pool(void **state)
{
    (void)state;
    assert_searches_agree("fgd", 17000, (const char *[]){"fractional", "fractional", "fractional"});
}

static void fastest_is_bounded_by_each_pools_top_speed(void **state)
{
    (void)state;
    assert_searches_agree("fastest", OPEN_NODES,
                          (const char *[]){"fractional", "mig", "mig:3g.20gb+2g.10gb+2x1g.5gb"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fgd_finds_the_best_node_in_any_range_of_a_pool),
        cmocka_unit_test(fastest_is_bounded_by_each_pools_top_speed),
    };
    return RUN_TESTS(tests);
}
