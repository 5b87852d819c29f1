#include "support/policy_rig.h"

#include "support/test.h"

void rig_start_as(struct rig *rig, const char *policy, const char *argument)
{
    struct ps_error error;
    rig_start(rig, policy);
    ps_cluster_free(rig->fast);
    ps_cluster_free(rig->scan);
    ps_placer_free(rig->placer);
    rig->placer = ps_placer_new(rig->mix, ps_policy_find(policy), argument, &error);
    if (!rig->placer)
        fail_msg("%s", error.message);
    struct ps_cluster_setup setup = {.placer = rig->placer};
    rig->fast = ps_cluster_new(&setup);
    setup.search = PS_SEARCH_SCAN;
    rig->scan = ps_cluster_new(&setup);
}

void rig_expect(struct rig *rig, struct ps_request request, uint64_t weight)
{
    rig->shapes[rig->shape_count++] = (struct ps_shape){request, weight};
}

void rig_put(struct rig *rig, struct ps_request request, uint32_t node)
{
    assert_int_equal(ps_place_on(rig->fast, &request, node, &rig->booked[0]), PS_PLACED);
    assert_int_equal(ps_place_on(rig->scan, &request, node, &rig->booked[1]), PS_PLACED);
}

uint32_t rig_choice(struct rig *rig, struct ps_request request)
{
    assert_true(rig_place(rig, request));
    uint32_t node = rig->holds[0].node;
    rig_release(rig, rig->booked);
    return node;
}

static struct ps_request varied_job(int i)
{
    struct ps_request request = i % 7 == 0   ? whole_gpus((uint16_t)(i % 3))
                                : i % 2 == 0 ? part_ppm(50000 * (1 + i % 13))
                                             : part_mib(1000 * (1 + i % 19));
    return with_cores(request, i % 5);
}

void assert_places_like(const char *policy, const char *argument, const char *other)
{
    static const char *const strategies[] = {"fractional", "time-slicing:4", "mig:3g.20gb+4x1g.5gb",
                                             "exclusive",  "sliced",         "mps:2"};
    static struct rig rigs[2];
    for (int r = 0; r < 2; r++) {
        for (int i = 0; i < 12; i++)
            rig_node(&rigs[r], &rig_a100, 2 + i % 5, 40960, strategies[i % 6])->cpu_milli = 32000;
        for (int i = 0; i < 100; i++)
            rig_expect(&rigs[r], varied_job(i), 1);
    }
    rig_start_as(&rigs[0], policy, argument);
    rig_start(&rigs[1], other);
    for (int i = 0; i < 200; i++) {
        bool placed = rig_place(&rigs[0], varied_job(i));
        assert_int_equal(placed, rig_place(&rigs[1], varied_job(i)));
        for (size_t h = 0; placed && h < rigs[0].hold_count; h++) {
            assert_int_equal(rigs[0].holds[h].node, rigs[1].holds[h].node);
            assert_int_equal(rigs[0].holds[h].device, rigs[1].holds[h].device);
        }
    }
    rig_stop(&rigs[0]);
    rig_stop(&rigs[1]);
}
