#include "support/world.h"

#include "base/random.h"

static void means_cover_the_arrivals_and_the_ledger_the_whole_run(void **state)
{
    (void)state;
    struct world *world = world_new();
    world_nodes(world, 1, &world_plain, 1, "fractional")->cpu_milli = 8000;
    world_nodes(world, 1, &world_plain, 1, "exclusive")->cpu_milli = 8000;
    world->settings.policy = ps_policy_find("first-fit");
    struct ps_request request = fraction(0.6);
    request.cpu_milli = 4000;
    world_job(world, 0, HOURS(4), request);
    world_job(world, HOURS(1), HOURS(2), request);
    world_job(world, HOURS(2), HOURS(3), request);
    world_run(world);

    /* The first GPU is 0.6 full from hour 0 to 4, and the second is held from 1 to 6. */
    assert_metric(world, "utilization.allocated", (0.6 * 2 + 1) / 4);
    assert_metric(world, "utilization.requested", (0.6 * 2 + 0.6) / 4);
    assert_metric(world, "utilization.peak", 0.8);
    assert_metric(world, "utilization.final", 0);
    assert_metric(world, "utilization.cpu", 0.375);
    assert_no_metric(world, "utilization.memory");
    assert_metric(world, "gpu_hours.capacity", 12);
    assert_metric(world, "gpu_hours.requested", 5.4);
    assert_metric(world, "gpu_hours.rounding", 2);
    assert_metric(world, "gpu_hours.fragmented", 1.6);
    assert_metric(world, "gpu_hours.idle", 3);
    assert_metric(world, "fragmentation.mean", 0.2);
    assert_metric(world, "wait_s.mean", 1200);
    assert_metric(world, "wait_s.p50", 0);
    assert_metric(world, "wait_s.p95", 3600);
    assert_metric(world, "turnaround_s.mean", 12000);
    assert_metric(world, "by_sharing.whole_gpu.gpu_hours", 5);
    assert_metric(world, "by_size.partial.wait_max_s", 3600);
    assert_metric(world, "energy.gpu_kwh", (9 * 70 + 3 * 10) / 1000.0);
    assert_near(world->result.device_mean[1], 0.5, 1e-7);
    assert_int_equal(world->result.samples[100].time_ms, HOURS(1));
    assert_near(world->result.queue_gpus[100], 1.6, 1e-6);
    assert_in_range(world->result.sample_count, 300, 350);
    assert_int_equal(world->result.samples[world->result.sample_count - 1].time_ms, HOURS(6));
    assert_null(world_notice(world, "Sampled"));

    world->settings.skip_fragmentation = true;
    assert_true(world_try(world));
    assert_no_metric(world, "fragmentation.mean");
    assert_no_metric(world, "gpu_hours.idle");
    assert_metric(world, "gpu_hours.rounding", 2);
    world->settings.skip_fragmentation = false;

    world->settings.warmup_ms = HOURS(0.5) + 1;
    world_run(world);
    assert_near(world_metric(world, "utilization.allocated"), (0.6 * 1.5 + 1) / 3, 1e-6);
    assert_metric(world, "gpu_hours.capacity", 12);
    world->settings.warmup_ms = HOURS(2);
    assert_true(!world_try(world));
    assert_contains(world->error.message, "--warmup: 7200 s leaves nothing");
    world_free(world);
}

static void means_of_a_batch_run_to_its_last_event(void **state)
{
    (void)state;
    struct world *world = world_new();
    world_nodes(world, 1, &world_split, 2, NULL);
    world_job(world, 5, HOURS(1), whole(1));
    world_job(world, 5, HOURS(4), whole(1));
    world_run(world);
    assert_metric(world, "utilization.allocated", 5.0 / 8);
    assert_no_metric(world, "energy.kwh");
    world->settings.warmup_ms = HOURS(2);
    world_run(world);
    assert_metric(world, "by_queue.default.allocated", 0.5);
    world->settings.warmup_ms = HOURS(5);
    world_run(world);
    assert_no_metric(world, "utilization.allocated");
    assert_non_null(world_notice(world, "WarmupTooLong"));
    world_free(world);
}

static void recorded_waits_stand_beside_simulated_ones(void **state)
{
    (void)state;
    struct world *world = world_new();
    world_nodes(world, 1, &world_plain, 8, NULL);
    static const int gpus[] = {0, 1, 2, 3, 4, 5, 8, 9, 64, 65};
    for (int i = 0; i < 10; i++) {
        struct job_detail detail = {.has_recorded_wait = i < 5,
                                    .recorded_wait_ms = SECONDS(10 * i)};
        world_job(world, i, 1, whole(gpus[i]))->detail = workload_detail(&world->workload, &detail);
    }
    world_run(world);
    assert_metric(world, "recorded_wait_s.jobs", 5);
    assert_metric(world, "recorded_wait_s.p50", 20);
    assert_metric(world, "recorded_wait_s.max", 40);
    assert_metric(world, "by_size.cpu_only.jobs", 1);
    assert_metric(world, "by_size.3-4.jobs", 2);
    assert_metric(world, "by_size.5-8.started", 2);
    assert_metric(world, "by_size.9-64.rejected", 2);
    assert_metric(world, "by_size.65+.jobs", 1);
    world_free(world);
}

/* With one GPU a node and fractions only, a shape loses the remainders that are smaller. */
static double remainders_too_small(const struct world *world, int64_t time_ms)
{
    const struct result *result = &world->result;
    size_t nodes = world->cluster.count, jobs = world->workload.count;
    int64_t *used = allocate(nodes, sizeof *used);
    size_t *larger = allocate(PS_PPM + 2, sizeof *larger);
    for (const struct placement *p = result->placements;
         p < result->placements + result->placement_count; p++)
        if (p->start_ms <= time_ms && (p->end_ms == TIME_NONE || p->end_ms > time_ms))
            used[p->hold.node] += p->hold.allocated / (PS_GPU / PS_PPM);
    for (size_t i = 0; i < jobs; i++)
        larger[world->workload.jobs[i].request.amount - 1]++;
    for (size_t ppm = PS_PPM; ppm-- > 0;)
        larger[ppm] += larger[ppm + 1];
    double lost = 0;
    for (size_t node = 0; node < nodes; node++)
        lost += (double)(PS_PPM - used[node]) * (double)larger[PS_PPM - used[node]];
    free(larger);
    free(used);
    return lost / PS_PPM / (double)jobs / (double)nodes;
}

static void sampled_fragmentation_is_near_the_exact_sum(void **state)
{
    (void)state;
    for (int distinct = 0; distinct < 2; distinct++) {
        struct world *world = world_new();
        struct random random = random_stream(1, "fractions");
        world_nodes(world, 2500, &world_plain, 1, "fractional");
        for (int i = 0; i < 9000; i++) {
            double part = distinct ? 0.1 + 0.8 * random_unit(&random)
                                   : (10 + random_below(&random, 80)) / 100.0;
            world_job(world, i, i < 6000 ? 1 : TIME_ENDLESS, fraction(part));
        }
        world->settings.policy = ps_policy_find("random");
        world_run(world);
        assert_contains(world_notice(world, "Sampled"),
                        distinct ? "over 8192 shapes" : "0.2 points");
        assert_near(world_metric(world, "fragmentation.final"), remainders_too_small(world, 9000),
                    0.002);
        const struct sample *sample = &world->result.samples[180];
        assert_near(sample->fragmented[PS_WASTE_DEVICE],
                    remainders_too_small(world, sample->time_ms), 0.02);
        world_free(world);
    }
}

static struct world *three_tenants(const struct ps_model *model, const char *sharing, uint8_t flags)
{
    struct world *world = world_new();
    world_nodes(world, 1, model, 1, sharing);
    struct ps_request request = gpu_memory(4000);
    request.flags = flags;
    for (int i = 1; i <= 3; i++)
        world_job(world, 0, HOURS(i), request);
    world->settings.policy = ps_policy_find("first-fit");
    world_run(world);
    return world;
}

static void a_crash_takes_down_its_fault_domain(void **state)
{
    (void)state;
    /* Three tenants have two neighbours each for an hour, and two have one: 8 over 6. */
    static const struct {
        const struct ps_model *model;
        const char *sharing, *metric;
        uint8_t flags;
        double neighbours;
    } cases[] = {
        {&world_plain, "time-slicing:4", "by_sharing.time_slicing", 0, 8.0 / 6},
        {&world_plain, "mps:4", "by_class.software_shared", 0, 8.0 / 6},
        {&world_plain, "fractional", "by_model.Plain", PS_SM_SHARING, 8.0 / 6},
        {&world_plain, "fractional", "by_model.Plain", 0, 0},
        {&world_mig, "mig", "by_class.hardware_isolated", 0, 0},
        {&world_mig, "mig:7g.40gb/3", "by_class.hardware_isolated", 0, 8.0 / 6},
        {&world_split, "partition:CPX", "by_class.hardware_isolated", 0, 0},
        {&world_pool, "unified", "by_class.unified_memory", 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct world *world = three_tenants(cases[i].model, cases[i].sharing, cases[i].flags);
        assert_metric(world, "sharing.crash_neighbours", cases[i].neighbours);
        assert_metric(world,
                      arena_format(&world->cluster.arena, "%s.crash_neighbours", cases[i].metric),
                      cases[i].neighbours);
        assert_metric(world, "sharing.tenants_per_device", 2);
        assert_metric(world, "sharing.most_tenants", 3);
        if (cases[i].flags) {
            assert_metric(world, "sharing.crash_neighbours_by_mode.sm-sharing", 8.0 / 6);
            assert_no_metric(world, "sharing.crash_neighbours_by_mode.time-slicing");
        }
        world_free(world);
    }
}

static void overcommit_is_counted_in_time_and_jobs(void **state)
{
    (void)state;
    struct world *world = world_new();
    world_nodes(world, 1, &world_plain, 1, "time-slicing:4");
    world_job(world, 0, HOURS(1), gpu_memory(1000));
    world_job(world, 0, TIME_ENDLESS, gpu_memory(10000));
    world_job(world, HOURS(2), HOURS(2), gpu_memory(10000));
    world_job(world, HOURS(3), HOURS(2), gpu_memory(1000));
    world_job(world, HOURS(8), HOURS(1), gpu_memory(6384));
    world_run(world);
    assert_metric(world, "sharing.overcommit_time", 0.25);
    assert_metric(world, "sharing.overcommit_gpu_hours", 2);
    assert_metric(world, "sharing.overcommit_jobs", 3);
    world->settings.mode = MODE_FILL;
    world_run(world);
    assert_metric(world, "sharing.overcommit_jobs", 4);

    world->settings.sharing = "fractional";
    world_run(world);
    assert_metric(world, "sharing.overcommit_jobs", 0);
    world->workload.jobs[3].request.limit = 6000;
    world_run(world);
    assert_metric(world, "sharing.overcommit_jobs", 3);
    world_free(world);
}

static void tenants_share_compute_by_their_demands(void **state)
{
    (void)state;
    struct world *world = three_tenants(&world_plain, "fractional", 0);
    assert_no_metric(world, "slowdown.mean");
    world->settings.slowdown = true;
    world_run(world);
    assert_end(world, 0, HOURS(3));
    assert_end(world, 1, HOURS(5));
    assert_end(world, 2, HOURS(6));
    assert_metric(world, "slowdown.mean", (3 + 2.5 + 2) / 3);
    assert_contains(world_notice(world, "Model"), "slowdown model is on");
    for (size_t i = 0; i < 3; i++)
        world->workload.jobs[i].request.compute_ppm = 500000;
    world_run(world);
    assert_end(world, 0, HOURS(1.5));
    assert_end(world, 2, HOURS(3.5));
    world_free(world);
}

static void mig_instances_take_time_to_set_up_and_do_not_slow_each_other(void **state)
{
    (void)state;
    struct world *world = three_tenants(&world_mig, "mig", 0);
    world->settings.slowdown = true;
    world->settings.mig_setup_ms = SECONDS(36);
    world_run(world);
    assert_start(world, 0, 0);
    assert_end(world, 0, HOURS(1) + SECONDS(36));
    assert_metric(world, "slowdown.mean", 1);
    assert_metric(world, "slowdown.mig_setup_gpu_hours", 3 * 0.01 / 8);
    world->settings.sharing = "mig:7x1g.5gb";
    world_run(world);
    assert_end(world, 0, HOURS(1));
    world_free(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(means_cover_the_arrivals_and_the_ledger_the_whole_run),
        cmocka_unit_test(means_of_a_batch_run_to_its_last_event),
        cmocka_unit_test(recorded_waits_stand_beside_simulated_ones),
        cmocka_unit_test(sampled_fragmentation_is_near_the_exact_sum),
        cmocka_unit_test(a_crash_takes_down_its_fault_domain),
        cmocka_unit_test(overcommit_is_counted_in_time_and_jobs),
        cmocka_unit_test(tenants_share_compute_by_their_demands),
        cmocka_unit_test(mig_instances_take_time_to_set_up_and_do_not_slow_each_other),
    };
    return RUN_TESTS(tests);
}
