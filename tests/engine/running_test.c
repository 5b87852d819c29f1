/* Members that are already running: on their recorded devices, and above capacity. The oracle is a
 * scheduler's own sum of requests against what the node offers. */
#include "support/rig.h"
#include "support/test.h"

enum { GPUS = 6, CPU_MILLI = 16000, MEMORY_MIB = 1000, NICS = 3, MEMBERS = 12 };

static struct rig rig;

static struct ps_booking *run_at(struct ps_request request, struct ps_site site, unsigned expected)
{
    struct ps_running running = {.request = request, .sites = &site, .site_count = 1};
    struct ps_booking *booking = NULL;
    unsigned excess = 0;
    assert_int_equal(ps_place_running(rig.fast, &running, &booking, &excess), PS_PLACED);
    assert_int_equal(excess, expected);
    ps_cluster_verify(rig.fast);
    return booking;
}

static struct ps_hold first_hold(const struct ps_booking *booking)
{
    size_t count = 0;
    return *ps_booking_holds(booking, &count);
}

static int32_t free_mib(uint32_t device)
{
    return ps_node_device(ps_cluster_node(rig.fast, 0), device).free_mib;
}

static void an_overbooked_card_frees_only_what_is_really_left(void **state)
{
    (void)state;
    rig_node(&rig, &rig_t4, 2, 16000, "sliced");
    rig_start(&rig, "best-fit");
    struct ps_booking *a = run_at(part_mib(10000), (struct ps_site){1, -1}, 0);
    struct ps_booking *b = run_at(part_mib(9000), (struct ps_site){1, -1}, PS_EXCESS_DEVICE_SHARE);
    assert_int_equal(free_mib(0), 16000);
    assert_int_equal(free_mib(1), 0);
    ps_lift(rig.fast, a);
    assert_int_equal(free_mib(1), 7000);

    struct ps_request small = part_mib(1000);
    struct ps_booking *newcomer = NULL;
    assert_int_equal(ps_place_on(rig.fast, &small, 0, &newcomer), PS_PLACED);
    assert_int_equal(first_hold(newcomer).device, 1);
    assert_false(ps_restore(rig.fast, a));
    ps_release(rig.fast, newcomer);
    assert_true(ps_restore(rig.fast, a));
    ps_release(rig.fast, b);
    assert_int_equal(free_mib(1), 6000);
}

static void an_instance_keeps_its_start(void **state)
{
    (void)state;
    rig_node(&rig, &rig_a100, 2, 40960, "mig");
    rig_start(&rig, "best-fit");
    struct ps_hold hold = first_hold(run_at(part_profile(RIG_1G5), (struct ps_site){1, 5}, 0));
    assert_true(hold.device == 1 && hold.slot == 5);
    hold =
        first_hold(run_at(part_profile(RIG_7G40), (struct ps_site){1, 0}, PS_EXCESS_OTHER_DEVICE));
    assert_int_equal(hold.device, 0);
    rig_stop(&rig);

    rig_node(&rig, &rig_a100, 1, 40960, "mig:7x1g.5gb");
    rig_start(&rig, "best-fit");
    assert_int_equal(first_hold(run_at(part_profile(RIG_1G5), (struct ps_site){0, 3}, 0)).slot, 3);
}

static void a_card_that_is_gone_costs_the_others_nothing(void **state)
{
    (void)state;
    rig_node(&rig, &rig_t4, 1, 16000, "sliced");
    rig_start(&rig, "best-fit");
    run_at(part_mib(9000), (struct ps_site){PS_DEVICE_GONE, -1}, PS_EXCESS_DEVICES);
    assert_int_equal(free_mib(0), 16000);
}

struct member {
    struct ps_request request;
    struct ps_booking *booking;
};

static uint32_t draw(uint64_t *seed, uint32_t below)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % below;
}

static struct ps_request draw_request(uint64_t *seed)
{
    struct ps_request request = whole_gpus((uint16_t)draw(seed, 4));
    request.cpu_milli = (int32_t)draw(seed, 4) * 2000;
    request.memory_mib = (int32_t)draw(seed, 4) * 120;
    request.extra = draw(seed, 2);
    return request;
}

static bool sums_allow(const struct member *members, struct ps_request more)
{
    struct ps_request sum = more;
    for (const struct member *each = members; each < members + MEMBERS; each++) {
        if (!each->booking)
            continue;
        sum.gpus = (uint16_t)(sum.gpus + each->request.gpus);
        sum.cpu_milli += each->request.cpu_milli;
        sum.memory_mib += each->request.memory_mib;
        sum.extra += each->request.extra;
    }
    return (!more.gpus || sum.gpus <= GPUS) && (!more.cpu_milli || sum.cpu_milli <= CPU_MILLI) &&
           (!more.memory_mib || sum.memory_mib <= MEMORY_MIB) && (!more.extra || sum.extra <= NICS);
}

/* Lifts two members and restores them in the same order, and copies all to the other cluster. */
static void ask_what_if(const struct member *members, uint32_t a, uint32_t b)
{
    struct ps_totals before = *ps_cluster_totals(rig.fast);
    struct ps_booking *copies[MEMBERS] = {0};
    for (uint32_t i = 0; i < 4; i++) {
        struct ps_booking *booking = members[i % 2 ? b : a].booking;
        if (booking && i < 2)
            ps_lift(rig.fast, booking);
        else if (booking)
            assert_true(ps_restore(rig.fast, booking));
    }
    assert_memory_equal(&before, ps_cluster_totals(rig.fast), sizeof before);
    for (uint32_t i = 0; i < MEMBERS; i++)
        if (members[(a + i) % MEMBERS].booking)
            assert_non_null(copies[i] =
                                ps_place_copy(rig.scan, members[(a + i) % MEMBERS].booking));
    assert_memory_equal(&before, ps_cluster_totals(rig.scan), sizeof before);
    for (uint32_t i = 0; i < MEMBERS; i++)
        ps_release(rig.scan, copies[i]);
}

static void come_and_go(uint64_t seed)
{
    struct member members[MEMBERS] = {0};
    unsigned excess = 0;
    for (struct member *each = members; each < members + 7; each++) {
        struct ps_running running = {.request = each->request = draw_request(&seed)};
        bool fits = sums_allow(members, each->request);
        ps_place_running(rig.fast, &running, &each->booking, &excess);
        assert_int_equal(excess == 0, fits);
    }
    for (int step = 0; step < 60; step++) {
        struct member *each = &members[draw(&seed, MEMBERS)];
        if (each->booking) {
            ps_release(rig.fast, each->booking);
            each->booking = NULL;
        } else {
            struct ps_gang gang = {.member = each->request = draw_request(&seed), .count = 1};
            bool fits = sums_allow(members, each->request);
            assert_int_equal(ps_place(rig.fast, &gang, &each->booking, NULL) == PS_PLACED, fits);
        }
        ask_what_if(members, draw(&seed, MEMBERS), (uint32_t)step % MEMBERS);
        ps_cluster_verify(rig.fast);
    }
    for (struct member *each = members; each < members + MEMBERS; each++)
        ps_release(rig.fast, each->booking);
    const struct ps_totals *totals = ps_cluster_totals(rig.fast);
    assert_true(!totals->allocated && !totals->cpu_milli && !totals->memory_mib);
    assert_int_equal(ps_cluster_node(rig.fast, 0)->members, 0);
}

static void a_new_member_fits_exactly_when_the_sums_allow(void **state)
{
    (void)state;
    static const struct ps_resource all = {"nic", NICS * 1000}, one = {"nic", 1000};
    for (int shared = 0; shared < 2; shared++) {
        struct ps_node_spec *node =
            rig_node(&rig, &rig_t4, GPUS, 16000, shared ? NULL : "exclusive");
        node->cpu_milli = CPU_MILLI;
        node->memory_mib = MEMORY_MIB;
        node->resources = &all;
        node->resource_count = 1;
        rig.extras[1] = (struct ps_extra){.resources = &one, .resource_count = 1};
        rig_start(&rig, "best-fit");
        for (uint64_t seed = 1; seed <= 150; seed++)
            come_and_go(seed);
        rig_stop(&rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(an_overbooked_card_frees_only_what_is_really_left),
        RIG_TEST(an_instance_keeps_its_start),
        RIG_TEST(a_card_that_is_gone_costs_the_others_nothing),
        RIG_TEST(a_new_member_fits_exactly_when_the_sums_allow),
    };
    return RUN_TESTS(tests);
}
