/* Seeded random fleets of every strategy. */
#include "support/world.h"

#include "base/random.h"

/* The greedy queue as it is defined: at every instant, try every waiting job in order. */
struct naive {
    struct run *run;
    uint64_t *ranks;
    size_t count, capacity;
};

static void naive_release(void *state)
{
    free(((struct naive *)state)->ranks);
}

static void naive_enqueue(void *state, uint32_t job)
{
    struct naive *naive = state;
    uint64_t rank = priority_rank(naive->run, job);
    APPEND(naive->ranks, naive->count, naive->capacity, rank);
    for (size_t at = naive->count - 1; at > 0 && naive->ranks[at - 1] > rank; at--) {
        naive->ranks[at] = naive->ranks[at - 1];
        naive->ranks[at - 1] = rank;
    }
}

static void naive_schedule(void *state)
{
    struct naive *naive = state;
    size_t kept = 0;
    for (size_t i = 0; i < naive->count; i++)
        if (run_try(naive->run, job_of_rank(naive->ranks[i])) == ATTEMPT_WAITS)
            naive->ranks[kept++] = naive->ranks[i];
    naive->count = kept;
}

static bool naive_begin(void *state, struct run *run, struct error *err)
{
    static const struct listener listener = {.queued = naive_enqueue, .schedule = naive_schedule};
    ((struct naive *)state)->run = run;
    run_listen(run, &listener, state);
    return true;
}

static const struct model naive = {
    .state_size = sizeof(struct naive), .begin = naive_begin, .release = naive_release};

static uint64_t seed_count(uint64_t usual)
{
    const char *asked = getenv("PACKSIM_SEEDS");
    return asked ? strtoull(asked, NULL, 10) : usual;
}

static void expect_naive_result(struct world *world, uint64_t seed)
{
    world_run(world);
    assert_true(world_metric(world, "jobs.waited") > 0);
    uint64_t digest = world_digest(world);
    world->scheduler = &naive;
    world_run(world);
    if (world_digest(world) != digest)
        fail_msg("seed %llu differs", (unsigned long long)seed);
    world_free(world);
}

static void indexed_greedy_equals_naive(void **state)
{
    (void)state;
    static const char *const policies[] = {"best-fit", "first-fit", "spread", "fgd", "random"};
    for (uint64_t seed = 1; seed <= seed_count(30); seed++) {
        struct world *world = world_new();
        world_randomise(world, seed, 250, seed % 4 == 0);
        world->settings.policy = ps_policy_find(policies[seed % COUNT_OF(policies)]);
        expect_naive_result(world, seed);
    }
}

/* One family of jobs on a Pareto front of GPU memory and CPU, which makes a deep tree. */
static struct world *overloaded(uint64_t seed, int jobs, uint32_t replicas)
{
    struct world *world = world_new();
    struct random random = random_stream(seed, "overload");
    for (int i = 0; i < 4; i++)
        world_nodes(world, 1, &world_plain, 2, "fractional")->cpu_milli = 16000;
    for (int i = 0; i < jobs; i++) {
        int size = (int)random_below(&random, seed % 2 ? 12000 : 40) * (seed % 2 ? 1 : 300);
        struct ps_request request = gpu_memory(500 + size);
        request.cpu_milli = 6500 - size / 2 + (seed % 2 ? (int)random_below(&random, 500) : 0);
        struct job *job = world_job(world, SECONDS(i) * replicas,
                                    SECONDS(1 + random_below(&random, 50)), request);
        job->replicas = replicas;
        job->priority = seed % 3 ? DEFAULT_PRIORITY : (int32_t)random_below(&random, 9) - 4;
    }
    return world;
}

static void long_queues_equal_naive(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= seed_count(6); seed++)
        expect_naive_result(overloaded(seed, 1500, seed % 5 ? 1 : 3), seed);
}

static double effort_per_job(int jobs, uint32_t replicas)
{
    struct world *world = overloaded(1, jobs, replicas);
    world->settings.keep = 0;
    world_run(world);
    assert_true(world_metric(world, "queue_length.max") > jobs / 4.0);
    double effort = world_metric(world, "work.queue_steps") + world_metric(world, "work.decisions");
    world_free(world);
    return effort / jobs;
}

static void a_departure_does_not_rescan_the_queue(void **state)
{
    (void)state;
    for (uint32_t replicas = 1; replicas <= 3; replicas += 2)
        assert_true(effort_per_job(20000, replicas) < 2.5 * effort_per_job(2000, replicas));
}

static void fast_equals_scan_under_every_queue(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= seed_count(24); seed++) {
        struct world *world = world_new();
        world_randomise(world, seed, 200, seed % 2);
        world->settings.policy = ps_policy_at(seed % ps_policy_count());
        world->settings.slowdown = seed % 5 == 0;
        world->settings.mig_setup_ms = seed % 7 == 0 ? 2500 : 0;
        for (size_t queue = 0; queue <= queue_discipline_count(); queue++) {
            bool fill = queue == queue_discipline_count();
            world->settings.mode = fill ? MODE_FILL : MODE_REPLAY;
            world->settings.load = fill ? 1.3 : 0;
            world->settings.queue = fill ? NULL : queue_discipline_name(queue);
            world->settings.search = PS_SEARCH_FAST;
            world_run(world);
            uint64_t digest = world_digest(world);
            world->settings.search = PS_SEARCH_SCAN;
            world_run(world);
            if (world_digest(world) != digest)
                fail_msg("seed %llu differs under %s and %s", (unsigned long long)seed,
                         world->settings.policy->name, world->result.settings.queue);
        }
        world_free(world);
    }
}

static void metrics_do_not_depend_on_what_is_kept(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 8; seed++) {
        struct world *world = world_new();
        world_randomise(world, seed, 600, true);
        world->settings.mode = seed % 2 ? MODE_FILL : MODE_REPLAY;
        world_run(world);
        world->result.outcome_count = world->result.placement_count = 0;
        uint64_t digest = world_digest(world);
        world->settings.keep = 0;
        world_run(world);
        assert_int_equal(world_digest(world), digest);
        assert_true(!world->result.samples && !world->result.outcomes);
        world_free(world);
    }
}

static void breakdowns_add_up(void **state)
{
    (void)state;
    static const char *const sections[] = {"by_class", "by_sharing", "by_model", "by_queue",
                                           "by_size"};
    for (uint64_t seed = 1; seed <= 6; seed++) {
        struct world *world = world_new();
        world_randomise(world, seed, 300, true);
        world->settings.warmup_ms = SECONDS(40);
        world_run(world);
        for (size_t s = 0; s < COUNT_OF(sections); s++) {
            double hours = 0, allocated = 0;
            for (size_t i = 0; i < world->result.metrics.count; i++) {
                const struct metric *metric = &world->result.metrics.items[i];
                if (!same_text(metric->path[0], sections[s]))
                    continue;
                hours += same_text(metric->path[2], "gpu_hours") ? metric->value : 0;
                allocated += same_text(metric->path[2], "allocated") ? metric->value : 0;
            }
            assert_near(world_metric(world, "gpu_hours.allocated"), hours, 1e-7 * hours);
            if (s != 0 && s != 2)
                assert_near(world_metric(world, "utilization.allocated"), allocated, 1e-7);
        }
        double devices = 0;
        for (size_t i = 0; i < world->cluster.gpus; i++)
            devices += world->result.device_mean[i];
        assert_near(devices / (double)world->cluster.gpus,
                    world_metric(world, "utilization.allocated"), 1e-6);
        world_free(world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(indexed_greedy_equals_naive),
        cmocka_unit_test(long_queues_equal_naive),
        cmocka_unit_test(a_departure_does_not_rescan_the_queue),
        cmocka_unit_test(fast_equals_scan_under_every_queue),
        cmocka_unit_test(metrics_do_not_depend_on_what_is_kept),
        cmocka_unit_test(breakdowns_add_up),
    };
    return RUN_TESTS(tests);
}
