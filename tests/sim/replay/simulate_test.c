/* Modes, queues and the order of events, on cases small enough to work out by hand. */
#include "support/world.h"

static struct world *one_node(int gpus)
{
    struct world *world = world_new();
    world_nodes(world, 1, &world_plain, gpus, "fractional");
    return world;
}

static void expect_error(struct world *world, const char *part)
{
    assert_true(!world_try(world));
    assert_contains(world->error.message, part);
}

static void expect_nofit(const struct world *world, size_t job, enum ps_reason reason,
                         enum ps_cause cause)
{
    assert_int_equal(world->result.outcomes[job].reason, reason);
    assert_int_equal(world->result.outcomes[job].cause, cause);
}

static void each_queue_orders_jobs_its_own_way(void **state)
{
    (void)state;
    static const struct {
        const char *queue;
        int64_t starts_s[5]; /* -1: rejected */
        double nofits;
    } cases[] = {{"none", {0, -1, 2, -1, -1}, 3},
                 {"greedy", {0, 140, 2, 52, 100}, 3},
                 {"fifo", {0, 100, 130, 130, 180}, 3},
                 {"sjf", {0, 100, 170, 3, 130}, 3}};
    struct world *world = one_node(2);
    world_job(world, 0, SECONDS(100), whole(1));
    world_job(world, SECONDS(1), SECONDS(30), whole(2));
    world_job(world, SECONDS(2), SECONDS(50), whole(1));
    world_job(world, SECONDS(3), SECONDS(10), whole(1));
    world_job(world, SECONDS(4), SECONDS(40), whole(2))->priority = 90;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        world->settings.queue = cases[i].queue;
        world_run(world);
        for (size_t job = 0; job < 5; job++)
            assert_start(world, job,
                         cases[i].starts_s[job] < 0 ? TIME_NONE : SECONDS(cases[i].starts_s[job]));
        assert_metric(world, "nofit.count", cases[i].nofits);
    }
    world->settings.queue = "lifo";
    expect_error(world, "there is no queue \"lifo\"; use one of");
    assert_true(strlen(queue_discipline_summary(0)) > 10);
    world_free(world);
}

static void departures_come_first_and_jobs_of_no_length_leave_at_once(void **state)
{
    (void)state;
    struct world *world = one_node(1);
    world_job(world, SECONDS(10), 0, whole(1));
    world_job(world, SECONDS(10), SECONDS(5), whole(1));
    world_job(world, SECONDS(-20), SECONDS(30), whole(1));
    world_job(world, SECONDS(10), 0, whole(1));
    world->settings.queue = "none";
    world_run(world);
    assert_end(world, 0, SECONDS(10));
    assert_start(world, 1, SECONDS(10));
    assert_start(world, 2, SECONDS(-20));
    expect_nofit(world, 3, PS_INSUFFICIENT_CAPACITY, PS_FULL);
    assert_int_equal(world->result.last_event_ms, SECONDS(15));
    world_free(world);
}

static void jobs_that_could_never_start_are_rejected_under_every_queue(void **state)
{
    (void)state;
    struct world *world = one_node(1);
    world_job(world, 0, TIME_ENDLESS, whole(1));
    world_job(world, 1, 5, whole(1));
    world_job(world, 2, 5, whole(2));
    uint32_t detail = workload_detail(
        &world->workload,
        &(struct job_detail){.refusal = "NoTemplate", .refusal_reason = PS_MODEL_MISMATCH});
    world_job(world, 3, 5, whole(0))->detail = detail;
    world->workload.jobs[0].flags &= ~(uint32_t)JOB_PREEMPTIBLE;
    for (size_t i = 0; i < queue_discipline_count(); i++) {
        world->settings.queue = queue_discipline_name(i);
        world_run(world);
        expect_nofit(world, 2, PS_INSUFFICIENT_GPU_COUNT, PS_NEVER);
        expect_nofit(world, 3, PS_MODEL_MISMATCH, PS_NEVER);
        assert_metric(world, "refusals.NoTemplate", 1);
        assert_metric(world, "jobs.waiting", !same_text(world->settings.queue, "none"));
        assert_end(world, 0, TIME_NONE);
        if (!queue_traits_of(&world->settings).holds_jobs)
            assert_int_equal(world->result.last_event_ms, 3);
    }
    world_free(world);
}

static void empty_inputs_give_no_figures(void **state)
{
    (void)state;
    struct world *world = world_new();
    world_run(world);
    assert_no_metric(world, "nofit.rate");
    world_job(world, 0, 5, whole(1));
    world_job(world, 7, 5, whole(0));
    for (enum run_mode mode = MODE_REPLAY; mode <= MODE_FILL; mode++) {
        world->settings.mode = mode;
        world_run(world);
        assert_metric(world, "jobs.rejected", 2);
        assert_no_metric(world, "utilization.allocated");
        assert_no_metric(world, "fragmentation.mean");
        assert_no_metric(world, "wait_s.p95");
        world->settings.load = 1;
        expect_error(world, "the cluster has no GPU");
        world->settings.load = 0;
    }
    world_free(world);
}

static void load_scales_the_gaps(void **state)
{
    (void)state;
    struct world *world = one_node(2);
    world_job(world, SECONDS(100), SECONDS(40), gpu_memory(8192));
    expect_error((world->settings.load = 0.5, world), "all jobs arrive at once");
    world_job(world, SECONDS(101), SECONDS(20), whole(2));
    world_job(world, SECONDS(104), SECONDS(20), whole(1));
    /* 80 GPU-seconds are half of what 2 GPUs have in 80 s. */
    world_run(world);
    assert_int_equal(world->result.outcomes[1].arrival_ms, SECONDS(120));
    assert_int_equal(world->result.last_arrival_ms, SECONDS(180));
    assert_near(world->result.settings.gap_scale, 20, 1e-12);
    world->settings.gap_scale = 2;
    world_run(world);
    assert_int_equal(world->result.last_arrival_ms, SECONDS(108));

    world->settings.gap_scale = 0;
    expect_error((world->settings.load = 1e-12, world), "more than 1,000 years");
    expect_error((world->settings.load = -1, world), "must be above 0");
    assert_true(!prepared_gap_scale(world->prepared, 0, &world->settings.gap_scale, &world->error));
    world->settings.load = 1;
    for (size_t i = 0; i < 3; i++)
        world->workload.jobs[i].request = whole(0);
    expect_error(world, "asks for no GPU time");
    world_job(world, 0, TIME_ENDLESS, whole(1));
    expect_error(world, "some jobs never end");
    world_free(world);
}

static void a_fill_keeps_file_order_and_nothing_leaves(void **state)
{
    (void)state;
    struct world *world = one_node(1);
    world_job(world, 9, 0, fraction(0.6));
    world_job(world, 1, 1, fraction(0.6));
    world_job(world, 5, 1, fraction(0.3));
    world->workload.has_times = false;
    world->settings.queue = "fifo";
    world->settings.slowdown = true;
    world_run(world);
    assert_int_equal(world->result.settings.mode, MODE_FILL);
    assert_non_null(world_notice(world, "DefaultMode"));
    assert_contains(world_notice(world, "UnusedInFill"), "the queue, the slowdown model;");
    assert_int_equal(world->result.outcomes[1].status, STATUS_REJECTED);
    assert_metric(world, "utilization.allocated", 0.9);
    assert_metric(world, "utilization.final", 0.9);
    assert_metric(world, "fragmentation.by_cause.device", 0.1);
    assert_metric(world, "by_model.Plain.allocated", 0.9);
    assert_no_metric(world, "fill.allocated_at_100");
    assert_int_equal(world->result.sample_count, 4);
    assert_near(world->result.samples[2].arrived, 1.2, 1e-12);
    world_free(world);
}

static void inflation_draws_or_drops_jobs_up_to_the_load(void **state)
{
    (void)state;
    struct world *world = world_new();
    world_nodes(world, 10, &world_plain, 1, NULL);
    for (int i = 0; i < 20; i++)
        world_job(world, 0, 1, fraction(0.4));
    world->settings.mode = MODE_FILL;
    world->settings.load = 1.3;
    world_run(world);
    assert_metric(world, "jobs.total", 32);
    assert_metric(world, "fill.allocated_at_50", 0.52);
    assert_metric(world, "fill.allocated_at_100", 0.8);
    assert_near(world_metric(world, "fill.fgd_fragmentation_at_100"), 0.2, 1e-6);
    uint32_t seen = 0;
    for (size_t i = 0; i < 32; i++) {
        assert_int_equal(world->result.outcomes[i].redrawn, i >= 20);
        seen |= i < 20 ? 1U << world->result.outcomes[i].job : 0;
    }
    assert_int_equal(seen, (1U << 20) - 1);
    uint64_t digest = world_digest(world);
    world->settings.seed = 2;
    world_run(world);
    assert_true(world_digest(world) != digest);

    world->settings.load = 0.28;
    world_run(world);
    assert_metric(world, "jobs.total", 7);
    assert_no_metric(world, "fill.allocated_at_50");
    world->settings.load = 0.5;
    world_run(world);
    assert_metric(world, "fill.allocated_at_50", 0.48);
    expect_error((world->settings.load = 1e9, world), "would take more than");
    world_free(world);
}

static void sharing_is_replaced_where_it_can_be(void **state)
{
    (void)state;
    struct world *world = one_node(2);
    world_nodes(world, 1, &world_mig, 1, "exclusive");
    world_job(world, 0, 9, gpu_memory(20000));
    world->settings.sharing = "mig";
    world_run(world);
    assert_contains(world_notice(world, "SharingNotApplied"), "2 Plain GPUs, left as fractional");
    assert_metric(world, "by_sharing.mig_3g_20gb.jobs", 1);
    assert_string_equal(prepared_cluster(world->prepared)->nodes[1].devices->sharing, "mig");
    assert_string_equal(world->cluster.nodes[1].devices->sharing, "exclusive");

    static const char *const fine[] = {"partition:CPX", "unified", "mps:2", "mig:7g.40gb"};
    for (size_t i = 0; i < COUNT_OF(fine); i++) {
        world->settings.sharing = fine[i];
        world_run(world);
    }
    static const char *const misspelt[] = {"fractionl", "time-slicing:0", "partition:ZPX", "mig:"};
    for (size_t i = 0; i < COUNT_OF(misspelt); i++)
        expect_error((world->settings.sharing = misspelt[i], world), "--sharing: ");
    world->settings.sharing = "unconfigured";
    world_nodes(world, 1, NULL, 3, NULL);
    world_run(world);
    assert_contains(world_notice(world, "SharingNotConfigured"), "1 took whole GPUs");
    assert_contains(world_notice(world, "PartialDiscovery"), "3 of the GPUs");
    world_free(world);
}

static void ties_can_go_by_name(void **state)
{
    (void)state;
    struct world *world = world_new();
    world_nodes(world, 11, &world_plain, 1, NULL);
    for (int i = 0; i < 3; i++)
        world_job(world, 0, 9, whole(1));
    world_run(world);
    assert_int_equal(world->result.placements[2].hold.node, 2);
    world->settings.rules.ties_by_name = true;
    world_run(world);
    assert_int_equal(world->result.placements[2].hold.node, 10);
    world_free(world);
}

static void put_in_place(struct world *world, int64_t duration_ms, const char *node)
{
    uint32_t detail = workload_detail(&world->workload, &(struct job_detail){.node = node});
    struct job *job = world_job(world, SECONDS(-999), duration_ms, whole(1));
    job->flags |= JOB_IN_PLACE;
    job->detail = detail;
}

static void jobs_in_place_are_there_first(void **state)
{
    (void)state;
    struct world *world = world_new();
    world_nodes(world, 4, &world_plain, 1, NULL);
    world->cluster.facts[2].state = NODE_CORDONED;
    world->cluster.nodes[2].taints = "maintenance:NoSchedule";
    world->cluster.facts[3].state = NODE_DOWN;
    world_job(world, SECONDS(50), SECONDS(1), whole(1));
    put_in_place(world, SECONDS(10), NULL);
    put_in_place(world, TIME_ENDLESS, "n0");
    put_in_place(world, TIME_ENDLESS, "n2");
    put_in_place(world, SECONDS(5), "n3");
    world->settings.queue = "fifo";
    world_run(world);
    static const uint32_t nodes[] = {1, 1, 0, 2, 1};
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(world->result.placements[i].hold.node, nodes[i]);
    assert_start(world, 1, SECONDS(50));
    assert_start(world, 4, SECONDS(60));
    assert_start(world, 0, SECONDS(65));
    assert_contains(world_notice(world, "NotInPlace"), "1 of the running jobs, the first being j4");
    assert_contains(world_notice(world, "NodesOffline"), "2 of the 4");

    world->settings.mode = MODE_FILL;
    world_run(world);
    assert_int_equal(world->result.outcomes[0].status, STATUS_REJECTED);
    world->settings.load = 2;
    world_run(world);
    assert_metric(world, "jobs.total", 8);
    assert_int_equal(world->result.outcomes[7].job, 0);
    world_free(world);
}

static void limits_bind_up_the_tree(void **state)
{
    (void)state;
    struct world *world = world_new();
    world_nodes(world, 8, &world_plain, 1, NULL);
    uint32_t all = world_queue(world, "all", QUEUE_ROOT, 1.3);
    uint32_t a = world_queue(world, "a", 0, 0.3), b = world_queue(world, "b", 0, -1);
    world_job(world, 0, 50, fraction(0.1))->queue = a;
    world_job(world, 0, 50, fraction(0.2))->queue = a;
    world_job(world, 0, 90, whole(1))->queue = b;
    world_job(world, 0, 10, fraction(0.004))->queue = b;
    world_job(world, 0, 10, fraction(0.4))->queue = a;
    world_job(world, 0, 10, whole(1))->queue = all;
    world_job(world, 0, 10, gpu_memory(4900))->queue = a;
    world_job(world, 0, 10, gpu_memory(1))->queue = a;
    world_run(world);
    assert_start(world, 1, 0);
    assert_start(world, 3, 50);
    assert_start(world, 7, 50);
    expect_nofit(world, 3, PS_QUOTA_EXCEEDED, PS_FULL);
    expect_nofit(world, 4, PS_QUOTA_EXCEEDED, PS_NEVER);
    assert_metric(world, "refusals.QueueDoesNotExist", 1);
    assert_contains(world_notice(world, "QueueDoesNotExist"), "\"all\"");

    /* 0.004 rounds to nothing; 4,900 MiB rounds up to 0.30, which leaves no room for 1 MiB. */
    world->settings.rules.quota_in_hundredths = true;
    world_run(world);
    assert_start(world, 3, 0);
    assert_start(world, 6, 50);
    assert_start(world, 7, 60);
    world_free(world);
}

static int32_t pick_what_was_not_offered(const void *state, struct ps_offer *offer)
{
    (void)state;
    offer->picks[0] = offer->option_count;
    return 0;
}

static void an_illegal_choice_is_an_error(void **state)
{
    (void)state;
    static const struct ps_policy rogue = {
        .abi = PS_POLICY_ABI, .name = "rogue", .summary = "", .score = pick_what_was_not_offered};
    struct world *world = one_node(2);
    world_job(world, 0, 5, fraction(0.5));
    world->settings.policy = &rogue;
    expect_error(world, "rogue made an illegal choice");
    put_in_place(world, 5, NULL);
    expect_error(world, "rogue made an illegal choice");
    put_in_place(world, 5, "n0");
    expect_error(world, "rogue made an illegal choice");
    world_free(world);
}

static bool stop_at_nofit(void *context, const struct nofit_moment *moment)
{
    *(struct nofit_moment *)context = *moment;
    assert_int_equal(ps_cluster_totals(moment->cluster)->allocated, PS_GPU);
    return false;
}

static bool stop_past_half(void *context, double done)
{
    (void)context;
    return done < 0.5;
}

static void an_observer_can_end_the_run(void **state)
{
    (void)state;
    struct world *world = one_node(1);
    for (int i = 0; i < 40000; i++)
        world_job(world, 40000 - i, 2, whole(1));
    struct nofit_moment moment = {0};
    world->observer = &(struct observer){.context = &moment, .on_nofit = stop_at_nofit};
    world_run(world);
    assert_int_equal(moment.job, 39998);
    assert_int_equal(moment.time_ms, 2);
    assert_metric(world, "jobs.waiting", 39999);
    assert_contains(world_notice(world, "Incomplete"), "after 2 of 40000");

    world->observer = &(struct observer){.on_progress = stop_past_half};
    for (enum run_mode mode = MODE_REPLAY; mode <= MODE_FILL; mode++) {
        world->settings.mode = mode;
        world_run(world);
        assert_in_range(world_metric(world, "jobs.waiting"), 1, 20000);
    }
    world_free(world);
}

static void a_run_of_millions_of_years_is_refused(void **state)
{
    (void)state;
    struct world *world = one_node(1);
    for (int i = 0; i < 80000; i++)
        world_job(world, 0, HOURS(24 * 365 * 1000), whole(1));
    world->settings.keep = 0;
    expect_error(world, "millions of years");
    world_free(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_queue_orders_jobs_its_own_way),
        cmocka_unit_test(departures_come_first_and_jobs_of_no_length_leave_at_once),
        cmocka_unit_test(jobs_that_could_never_start_are_rejected_under_every_queue),
        cmocka_unit_test(empty_inputs_give_no_figures),
        cmocka_unit_test(load_scales_the_gaps),
        cmocka_unit_test(a_fill_keeps_file_order_and_nothing_leaves),
        cmocka_unit_test(inflation_draws_or_drops_jobs_up_to_the_load),
        cmocka_unit_test(sharing_is_replaced_where_it_can_be),
        cmocka_unit_test(ties_can_go_by_name),
        cmocka_unit_test(jobs_in_place_are_there_first),
        cmocka_unit_test(limits_bind_up_the_tree),
        cmocka_unit_test(an_illegal_choice_is_an_error),
        cmocka_unit_test(an_observer_can_end_the_run),
        cmocka_unit_test(a_run_of_millions_of_years_is_refused),
    };
    return RUN_TESTS(tests);
}
