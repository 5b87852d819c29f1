#include "support/policy_rig.h"
#include "support/test.h"

#include "base/random.h"
#include "cluster/cluster.h"

static struct rig rig;
static int64_t hour_ms = 3600000;
static uint32_t jobs;

static struct ps_node_spec *plain_node(int32_t gpus)
{
    return rig_node(&rig, &rig_a100, gpus, 40960, "fractional");
}

static int64_t hours(double count)
{
    return (int64_t)(count * (double)hour_ms);
}

/* The next job comes at this time, with this estimate. */
static void at(double now_hours, int64_t duration_ms)
{
    struct ps_job job = {.id = jobs++, .members = 1, .duration_ms = duration_ms};
    ps_set_moment(rig.fast, hours(now_hours), &job);
    ps_set_moment(rig.scan, hours(now_hours), &job);
}

static void start_on(uint32_t node, struct ps_request request)
{
    rig_put(&rig, request, node);
    ps_job_started(rig.fast, rig.booked[0]);
    ps_job_started(rig.scan, rig.booked[1]);
}

static void tenant(uint32_t node, struct ps_request request, double stay_hours)
{
    at(100, hours(stay_hours));
    start_on(node, request);
}

static uint32_t choice_for(struct ps_request request, double stay_hours)
{
    at(100, hours(stay_hours));
    return rig_choice(&rig, request);
}

/* Fails unless the job goes to node 1, and to node 0 once the term is left out. That must hold
 * whether an hour of the story lasts a second or a week. */
static void assert_term_decides(const char *left_out, uint32_t (*choose)(const char *))
{
    static const int64_t scales_ms[] = {1000, INT64_C(7) * 24 * 3600000, 3600000};
    for (size_t i = 0; i < sizeof scales_ms / sizeof *scales_ms; i++) {
        hour_ms = scales_ms[i];
        assert_int_equal(choose(NULL), 1);
        rig_stop(&rig);
        assert_int_equal(choose(left_out), 0);
        rig_stop(&rig);
    }
}

/* Beside the long tenant, the job lets the other device come free two hours sooner. */
static uint32_t halves(const char *argument)
{
    plain_node(1);
    plain_node(1);
    rig_expect(&rig, part_ppm(500000), 1);
    rig_start_as(&rig, "lifetime", argument);
    tenant(0, part_ppm(500000), 8);
    tenant(1, part_ppm(500000), 10);
    return choice_for(part_ppm(500000), 10);
}

static void jobs_that_end_together_share_a_device(void **state)
{
    assert_term_decides("no-sharing", halves);
}

static void a_short_job_leaves_the_lasting_gap_for_a_long_one(void **state)
{
    plain_node(1);
    plain_node(1);
    rig_expect(&rig, part_ppm(500000), 1);
    rig_start(&rig, "lifetime");
    tenant(0, part_ppm(500000), 10);
    tenant(1, part_ppm(500000), 2);
    assert_int_equal(choice_for(part_ppm(500000), 1), 1);
    assert_int_equal(choice_for(part_ppm(500000), 9), 0);
}

/* The first node is the fuller, but it will be free for a job of four GPUs sooner. */
static uint32_t draining_node(const char *argument)
{
    plain_node(4);
    plain_node(4);
    rig_expect(&rig, whole_gpus(1), 10);
    rig_expect(&rig, whole_gpus(4), 1);
    rig_start_as(&rig, "lifetime", argument);
    tenant(0, whole_gpus(1), 8);
    tenant(0, whole_gpus(1), 8);
    tenant(1, whole_gpus(1), 10);
    return choice_for(whole_gpus(1), 10);
}

static void a_long_job_lets_a_node_drain(void **state)
{
    assert_term_decides("no-room", draining_node);
}

/* Both nodes are short of CPU now, and the second will have plenty in an hour. */
static uint32_t cpu_comes_free(const char *argument)
{
    plain_node(2)->cpu_milli = 40000;
    plain_node(2)->cpu_milli = 40000;
    rig_expect(&rig, with_cores(part_ppm(500000), 8), 1);
    rig_start_as(&rig, "lifetime", argument);
    tenant(0, with_cores(whole_gpus(0), 20), 10);
    tenant(1, with_cores(whole_gpus(0), 20), 1);
    return choice_for(with_cores(whole_gpus(0), 8), 10);
}

static void it_counts_on_cpu_that_will_come_free(void **state)
{
    assert_term_decides("no-later", cpu_comes_free);
}

static uint32_t fuller_node(const char *argument)
{
    plain_node(4);
    plain_node(4);
    rig_expect(&rig, whole_gpus(1), 1);
    rig_start_as(&rig, "lifetime", argument);
    tenant(1, whole_gpus(1), 10);
    return choice_for(whole_gpus(1), 1);
}

static void other_things_equal_it_takes_the_fuller_node(void **state)
{
    assert_term_decides("no-packing", fuller_node);
}

/* As many jobs are tied to each model, and the fleet has as much of each. */
static void start_two_models(const char *argument)
{
    rig_node(&rig, &rig_t4, 8, 15360, "fractional");
    plain_node(8);
    rig.constraints[1].models = rig_t4.name;
    rig.constraints[2].models = rig_a100.name;
    struct ps_request half = part_ppm(500000);
    for (half.constraint = 0; half.constraint < 3; half.constraint++)
        rig_expect(&rig, half, 1);
    rig_start_as(&rig, "lifetime", argument);
}

static uint32_t last_t4(const char *argument)
{
    start_two_models(argument);
    tenant(0, whole_gpus(7), 10);
    return choice_for(whole_gpus(1), 10);
}

static uint32_t last_t4_of_a_fill(const char *argument)
{
    start_two_models(argument);
    at(0, PS_ENDLESS_MS);
    start_on(0, whole_gpus(7));
    return rig_choice(&rig, whole_gpus(1));
}

static void the_last_of_a_model_is_kept_for_the_jobs_tied_to_it(void **state)
{
    assert_term_decides("no-scarcity", last_t4);
    assert_term_decides("no-scarcity", last_t4_of_a_fill);
}

static void a_closed_node_is_no_supply(void **state)
{
    rig_node(&rig, &rig_t4, 1, 15360, "fractional");
    plain_node(1);
    plain_node(1);
    rig_node(&rig, &rig_t4, 1, 15360, "fractional");
    rig.constraints[1].models = rig_t4.name;
    rig.constraints[2].models = rig_a100.name;
    for (uint32_t constraint = 0; constraint < 3; constraint++)
        rig_expect(&rig, (struct ps_request){.gpus = 1, .constraint = constraint}, 1);
    rig_start(&rig, "lifetime");
    assert_int_equal(choice_for(whole_gpus(1), 1), 0);
    ps_set_open(rig.fast, 3, false);
    ps_set_open(rig.scan, 3, false);
    assert_int_equal(choice_for(whole_gpus(1), 1), 1);
}

static void start_two_nodes_for_large_jobs(void)
{
    plain_node(4);
    plain_node(4);
    rig_expect(&rig, whole_gpus(1), 10);
    rig_expect(&rig, whole_gpus(4), 1);
    rig_start(&rig, "lifetime");
}

/* Durations have long tails, so the older tenant is the likelier to stay. */
static void with_no_estimates_it_joins_the_older_tenant(void **state)
{
    start_two_nodes_for_large_jobs();
    at(0, PS_UNKNOWN_MS);
    start_on(1, whole_gpus(1));
    start_on(0, whole_gpus(1));
    at(1, PS_UNKNOWN_MS);
    ps_job_leaving(rig.fast, rig.booked[0], true);
    ps_job_leaving(rig.scan, rig.booked[1], true);
    rig_release(&rig, rig.booked);
    at(10, PS_UNKNOWN_MS);
    start_on(0, whole_gpus(1));
    assert_int_equal(rig_choice(&rig, whole_gpus(1)), 1);
}

/* After jobs of one and two hours with these limits, each node gets a tenant with a limit of a
 * week. By the limits the younger one, on node 0, stays longer. */
static uint32_t choice_after(int finished, double short_limit, double long_limit)
{
    const double week = 168;
    start_two_nodes_for_large_jobs();
    for (int job = 0; job < finished; job++) {
        at(2 * job, hours(job % 2 ? long_limit : short_limit));
        start_on(0, whole_gpus(1));
        at(2 * job + 1 + job % 2, 0);
        ps_job_leaving(rig.fast, rig.booked[0], true);
        ps_job_leaving(rig.scan, rig.booked[1], true);
        rig_release(&rig, rig.booked);
    }
    at(200, hours(week));
    start_on(1, whole_gpus(1));
    at(300, hours(week));
    start_on(0, whole_gpus(1));
    uint32_t node = rig_choice(&rig, whole_gpus(1));
    rig_stop(&rig);
    return node;
}

static void it_ignores_limits_that_say_nothing_of_durations(void **state)
{
    assert_int_equal(choice_after(100, 10, 20), 0);
    assert_int_equal(choice_after(100, 20, 20), 1);
    assert_int_equal(choice_after(100, 20, 10), 1);
    assert_int_equal(choice_after(10, 20, 20), 0);
}

static void a_tenant_long_past_its_estimate_is_not_about_to_leave(void **state)
{
    start_two_nodes_for_large_jobs();
    at(10, hours(1));
    start_on(1, whole_gpus(1));
    tenant(0, whole_gpus(1), 1);
    assert_int_equal(choice_for(whole_gpus(1), 10), 1);
}

static void a_job_that_never_ends_joins_another(void **state)
{
    start_two_nodes_for_large_jobs();
    tenant(0, whole_gpus(1), 10);
    at(100, PS_ENDLESS_MS);
    start_on(1, whole_gpus(1));
    assert_int_equal(rig_choice(&rig, whole_gpus(1)), 1);
}

static void it_shares_by_ends_under_every_strategy(void **state)
{
    static const struct {
        const struct ps_model *model;
        const char *sharing;
    } devices[] = {{&rig_a100, "sliced"},       {&rig_a100, "time-slicing:4"},
                   {&rig_a100, "mps:4"},        {&rig_a100, "mig"},
                   {&rig_a100, "mig:7x1g.5gb"}, {&rig_mi300x, "partition:CPX"},
                   {&rig_gb10, "unified"}};
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++) {
        for (int node = 0; node < 3; node++)
            rig_node(&rig, devices[i].model, 1, 40960, devices[i].sharing);
        rig_expect(&rig, part_mib(4000), 1);
        rig_start(&rig, "lifetime");
        tenant(1, part_mib(4000), 1);
        tenant(1, part_mib(4000), 2);
        tenant(2, part_mib(4000), 1);
        tenant(2, part_mib(4000), 10);
        assert_int_equal(choice_for(part_mib(4000), 10), 2);
        assert_int_equal(choice_for(part_mib(4000), 2), 1);
        rig_stop(&rig);
    }
}

/* A cluster too large to score whole, in which each node has one idle device and too little CPU,
 * but for one. */
static void on_a_large_cluster_it_finds_the_only_node_that_fits(void **state)
{
    enum { NODES = 9000, ROOMY = 8765 };
    static struct ps_node_spec nodes[NODES];
    const struct ps_device_spec device = {.count = 2};
    struct ps_error error;
    for (int i = 0; i < NODES; i++)
        nodes[i] = (struct ps_node_spec){"n", 8000, PS_UNLIMITED, &device, .device_spec_count = 1};
    struct ps_fleet *fleet =
        ps_fleet_new(&(struct ps_fleet_spec){.nodes = nodes, .node_count = NODES}, &error);
    struct ps_mix *mix = ps_mix_new(fleet, NULL, 0);
    struct ps_placer *placer = ps_placer_new(mix, ps_policy_find("lifetime"), NULL, &error);
    struct ps_cluster *cluster = ps_cluster_new(&(struct ps_cluster_setup){.placer = placer});
    struct ps_booking *booking;
    for (uint32_t i = 0; i < NODES; i++) {
        struct ps_request request = with_cores(whole_gpus(1), i == ROOMY ? 1 : 6);
        assert_int_equal(ps_place_on(cluster, &request, i, &booking), PS_PLACED);
    }

    struct ps_gang gang = {.member = with_cores(whole_gpus(1), 4), .count = 1};
    assert_int_equal(ps_place(cluster, &gang, &booking, NULL), PS_PLACED);
    assert_int_equal(booking->holds[0].node, ROOMY);
    assert_int_equal(ps_place(cluster, &gang, &booking, NULL), PS_NO_FIT);

    /* Now thousands fit, and a decision scores few of them. */
    gang.member.cpu_milli = 1000;
    for (uint32_t job = 0; job < 50; job++) {
        uint64_t before = ps_cluster_work(cluster)->scores;
        ps_set_moment(cluster, 0, &(struct ps_job){.id = job, .duration_ms = 1000});
        assert_int_equal(ps_place(cluster, &gang, &booking, NULL), PS_PLACED);
        assert_in_range(ps_cluster_work(cluster)->scores - before, 1, 200);
    }
    ps_cluster_free(cluster);
    ps_placer_free(placer);
    ps_mix_free(mix);
    ps_fleet_free(fleet);
}

/* Placing within a listed set scores each of its nodes, which makes it a plain twin. The mix has
 * more shapes than there are classes. */
static void on_a_small_cluster_the_shortlist_misses_nothing(void **state)
{
    enum { NODES = 24, JOBS = 1500 };
    static struct ps_booking *booked[JOBS][2];
    struct random random = {7};
    uint32_t all[NODES];
    for (uint32_t i = 0; i < NODES; i++) {
        all[i] = i;
        rig_node(&rig, &rig_a100, PICK(&random, 2, 8, 16), 40960, i % 5 ? "fractional" : "mig")
            ->cpu_milli = PICK(&random, 32000, 96000);
    }
    while (rig.shape_count < RIG_MOST) {
        struct ps_request shape = random_below(&random, 3)
                                      ? whole_gpus((uint16_t)PICK(&random, 0, 1, 1, 2, 3, 4, 8, 12))
                                      : part_mib(1 + (int32_t)random_below(&random, 30000));
        shape.cpu_milli = 1 << random_below(&random, 15);
        shape.memory_mib = 1 << random_below(&random, 15);
        rig_expect(&rig, shape, 1);
    }
    rig_start(&rig, "lifetime");

    uint32_t placed = 0;
    for (uint32_t job = 0; job < JOBS; job++) {
        struct ps_gang gang = {rig.shapes[random_below(&random, RIG_MOST)].request, .count = 1};
        at(job / 10.0, hours(random_below(&random, 100) / 10.0));
        enum ps_status status = ps_place(rig.fast, &gang, &booked[job][0], NULL);
        assert_int_equal(ps_place_within(rig.scan, &gang, &(struct ps_node_set){all, NODES, false},
                                         &booked[job][1]),
                         status);
        if (status == PS_PLACED) {
            assert_int_equal(booked[job][0]->holds[0].node, booked[job][1]->holds[0].node);
            assert_int_equal(booked[job][0]->holds[0].device, booked[job][1]->holds[0].device);
            placed++;
        }
        if (job >= 80)
            rig_release(&rig, booked[job - 80]);
    }
    assert_in_range(placed, JOBS / 2, JOBS - 1);
}

static void an_unknown_argument_is_refused(void **state)
{
    struct ps_error error;
    plain_node(1);
    rig_start(&rig, "lifetime");
    assert_null(ps_placer_new(rig.mix, ps_policy_find("lifetime"), "0.3", &error));
    assert_contains(error.message, "no-room");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(jobs_that_end_together_share_a_device),
        RIG_TEST(a_short_job_leaves_the_lasting_gap_for_a_long_one),
        RIG_TEST(a_long_job_lets_a_node_drain),
        RIG_TEST(it_counts_on_cpu_that_will_come_free),
        RIG_TEST(other_things_equal_it_takes_the_fuller_node),
        RIG_TEST(the_last_of_a_model_is_kept_for_the_jobs_tied_to_it),
        RIG_TEST(a_closed_node_is_no_supply),
        RIG_TEST(with_no_estimates_it_joins_the_older_tenant),
        RIG_TEST(it_ignores_limits_that_say_nothing_of_durations),
        RIG_TEST(a_tenant_long_past_its_estimate_is_not_about_to_leave),
        RIG_TEST(a_job_that_never_ends_joins_another),
        RIG_TEST(it_shares_by_ends_under_every_strategy),
        RIG_TEST(on_a_large_cluster_it_finds_the_only_node_that_fits),
        RIG_TEST(on_a_small_cluster_the_shortlist_misses_nothing),
        RIG_TEST(an_unknown_argument_is_refused),
    };
    return RUN_TESTS(tests);
}
