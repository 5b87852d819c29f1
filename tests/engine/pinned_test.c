/* Requests that are pinned to one node, against the same selectors written so that none is seen to
 * pin: as two equal alternatives. */
#include "base/random.h"
#include "support/rig.h"
#include "support/test.h"

#include <stdio.h>

enum { NODES = 9, PINS = 11, STEPS = 150, TEXT = 96 };

struct twin {
    char selectors[PINS + 1][TEXT];
    struct ps_constraint constraints[PINS + 1];
    struct ps_fleet *fleet;
    struct ps_mix *mix;
    struct ps_placer *placer;
    struct ps_cluster *cluster;
};

/* The last names no node, and the one before it two. */
static const char *const selectors[PINS + 1] = {
    "zone=a",    "metadata.name=n0",        "metadata.name=n1",
    "host=h2",   "zone=a|metadata.name=n3", "zone=a|metadata.name=n4",
    "host = h5", "metadata.name=n6",        "metadata.name=n6|host",
    "host=h0",   "metadata.name=n7",        "metadata.name=n9"};
static const char *const names[NODES] = {"n0", "n1", "n2", "n3", "n4", "n5", "n6", "n7", "n7"};
static const char *const labels[NODES] = {"zone=a|host=h0", "zone=a", "zone=a|host=h2",
                                          "zone=b",         "zone=a", "host=h5|zone=a",
                                          "zone=a",         "zone=a", "zone=a"};

static void twin_start(struct twin *twin, const struct rig *rig, const char *policy,
                       const bool *asks_no_gpu, bool disguised)
{
    for (size_t c = 0; c <= PINS; c++) {
        snprintf(twin->selectors[c], TEXT, "%s%s%s", selectors[c], disguised ? "||" : "",
                 disguised ? selectors[c] : "");
        twin->constraints[c] = (struct ps_constraint){.selector = twin->selectors[c]};
    }
    struct ps_fleet_spec spec = rig_spec(rig);
    spec.constraints = twin->constraints;
    spec.constraint_count = PINS + 1;
    twin->fleet =
        ps_fleet_new_for_pods(&spec, &(struct ps_pod_spec){.asks_no_gpu = asks_no_gpu}, NULL);
    twin->mix = ps_mix_new(twin->fleet, rig->shapes, rig->shape_count);
    twin->placer = ps_placer_new(twin->mix, ps_policy_find(policy), NULL, NULL);
    twin->cluster = ps_cluster_new(&(struct ps_cluster_setup){
        .placer = twin->placer, .search = disguised ? PS_SEARCH_SCAN : PS_SEARCH_FAST});
}

static void twin_stop(struct twin *twin)
{
    ps_cluster_free(twin->cluster);
    ps_placer_free(twin->placer);
    ps_mix_free(twin->mix);
    ps_fleet_free(twin->fleet);
}

static struct ps_request draw_request(struct random *random, const bool *asks_no_gpu)
{
    uint32_t constraint = random_below(random, 3) ? random_below(random, PINS + 1) : 0;
    struct ps_request request = {0};
    if (!asks_no_gpu[constraint])
        request = random_below(random, 3) ? part_ppm(PICK(random, 250000, 400000))
                                          : whole_gpus((uint16_t)PICK(random, 1, 2, 4));
    request.cpu_milli = PICK(random, 500, 3000, 9000);
    request.constraint = constraint;
    return request;
}

static void place_on_both(struct twin twins[2], const struct ps_gang *gang)
{
    struct ps_nofit nofits[2] = {0};
    uint32_t nodes[2] = {NODES, NODES};
    bool may_fit[2];
    for (size_t t = 0; t < 2; t++) {
        struct ps_booking *booking = NULL;
        size_t holds = 0;
        uint32_t some = 0;
        may_fit[t] = ps_cluster_may_fit(twins[t].cluster, &gang->member, &some);
        if (ps_place(twins[t].cluster, gang, &booking, &nofits[t]) == PS_PLACED)
            nodes[t] = ps_booking_holds(booking, &holds)->node;
    }
    assert_int_equal(may_fit[0], may_fit[1]);
    assert_int_equal(nodes[0], nodes[1]);
    assert_int_equal(nofits[0].reason, nofits[1].reason);
    assert_int_equal(nofits[0].cause, nofits[1].cause);
    for (uint32_t node = 0; node < NODES; node++)
        assert_int_equal(ps_node_check(twins[0].cluster, node, &gang->member),
                         ps_node_check(twins[1].cluster, node, &gang->member));
}

static void a_pin_changes_no_answer(void **state)
{
    static const char *const policies[] = {"best-fit", "fgd", "least-waste", "random", "pwr-fgd"};
    static struct rig rig;
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct random random = random_stream(seed, "pins");
        bool asks_no_gpu[PINS + 1] = {false};
        memset(&rig, 0, sizeof rig);
        for (size_t c = 1; c <= PINS; c++)
            asks_no_gpu[c] = random_below(&random, 4) > 0;
        for (size_t n = 0; n < NODES; n++) {
            struct ps_node_spec *node =
                rig_node(&rig, &rig_t4, PICK(&random, 0, 2, 2, 2), 15360, "fractional");
            node->name = names[n];
            node->labels = labels[n];
            node->cpu_milli = PICK(&random, 8000, 32000);
        }
        for (; rig.shape_count < 20; rig.shape_count++)
            rig.shapes[rig.shape_count] = (struct ps_shape){draw_request(&random, asks_no_gpu), 1};

        struct twin twins[2];
        for (size_t t = 0; t < 2; t++)
            twin_start(&twins[t], &rig, policies[seed % 5], asks_no_gpu, t == 1);
        for (uint64_t step = 0; step < STEPS; step++) {
            uint32_t node = random_below(&random, NODES);
            for (size_t t = 0; t < 2; t++)
                ps_set_open(twins[t].cluster, node, step % 8 > 0);
            place_on_both(twins, &(struct ps_gang){.member = draw_request(&random, asks_no_gpu),
                                                   .count = (uint32_t)PICK(&random, 1, 1, 1, 2),
                                                   .key = step});
        }
        twin_stop(&twins[0]);
        twin_stop(&twins[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_pin_changes_no_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
