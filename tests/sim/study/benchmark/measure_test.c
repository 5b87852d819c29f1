/* A case's value and its bound, on worked examples and against every policy. */
#include "support/world.h"

#include "base/random.h"
#include "study/benchmark/measure.h"

static double value_of(struct world *world)
{
    double value = NAN;
    world_run(world);
    assert_true(measure_value(world->prepared, &world->result, &value, &world->error));
    return value;
}

static double bound_of(const struct world *world)
{
    return measure_bound(world->prepared, &world->result);
}

static struct world *world_of_gpus(int nodes, int gpus, enum run_mode mode, const char *queue)
{
    struct world *world = world_new();
    world_nodes(world, nodes, &world_plain, gpus, "fractional");
    world->settings.mode = mode;
    world->settings.queue = queue;
    return world;
}

/* In this order best-fit pairs the small jobs. The best is a small one beside each large one. */
static void a_fill_is_bounded_by_the_best_packing(void **state)
{
    struct world *world = world_of_gpus(2, 1, MODE_FILL, NULL);
    static const double sizes[] = {0.3, 0.3, 0.6, 0.6, 0.6};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        world_job(world, 0, TIME_ENDLESS, fraction(sizes[i]));
    assert_near(value_of(world), 0.6, 1e-9);
    assert_near(bound_of(world), 0.9, 1e-4);
    world_free(world);
}

static void a_job_counts_as_it_asks_whatever_it_blocks(void **state)
{
    struct world *world = world_new();
    world_nodes(world, 2, &world_plain, 1, "exclusive");
    world->settings.mode = MODE_FILL;
    world_job(world, 0, TIME_ENDLESS, fraction(0.25));
    assert_near(value_of(world), 0.125, 1e-9);
    assert_metric(world, "utilization.allocated", 0.5);
    world_free(world);
}

/* From 20 s to 100 s: the first job runs for 40 s, and with hindsight one or the other for 70. */
static void a_loss_case_is_a_mean_after_the_warm_up(void **state)
{
    struct world *world = world_of_gpus(1, 1, MODE_REPLAY, "none");
    world->settings.warmup_ms = SECONDS(20);
    world_job(world, 0, SECONDS(60), whole(1));
    world_job(world, SECONDS(10), SECONDS(80), whole(1));
    world_job(world, SECONDS(100), SECONDS(500), whole(1));
    assert_near(value_of(world), 40.0 / 80, 1e-9);
    assert_near(bound_of(world), 70.0 / 80, 1e-4);
    world_free(world);
}

/* The job of 4 GPUs waits 50 s. For those 50 s, 6 GPUs are asked of a node of 4. */
static void a_wait_is_at_least_the_excess(void **state)
{
    struct world *world = world_of_gpus(1, 4, MODE_REPLAY, "greedy");
    world_job(world, 0, SECONDS(60), whole(2));
    world_job(world, SECONDS(10), SECONDS(80), whole(4));
    assert_near(value_of(world), 4 * 50.0 / 6, 1e-9);
    assert_near(bound_of(world), 2 * 50.0 / 6, 1e-3);
    world_free(world);
}

static void a_job_that_never_starts_leaves_no_wait(void **state)
{
    struct world *world = world_of_gpus(1, 4, MODE_REPLAY, "greedy");
    world_job(world, 0, SECONDS(60), whole(2));
    world_job(world, 0, SECONDS(60), whole(8));
    world_run(world);
    double value = 0;
    assert_false(measure_value(world->prepared, &world->result, &value, &world->error));
    assert_contains(world->error.message, "never started");
    world_free(world);
}

static struct world *random_world(uint64_t seed)
{
    struct random random = random_stream(seed, "bound");
    struct world *world =
        world_of_gpus(2, 2, seed % 3 ? MODE_REPLAY : MODE_FILL, seed % 3 == 1 ? "none" : "greedy");
    world_nodes(world, 1, &world_mig, 1 + (int)random_below(&random, 2), "mig")->cpu_milli = 8000;
    world_nodes(world, 1, &world_split, 1, "partition:QPX");
    world_nodes(world, 1, &world_pool, 1, "unified");
    world_nodes(world, 1, &world_plain, 2, "sliced")->cpu_milli = 6000;
    for (int i = 0; i < 40; i++) {
        uint32_t kind = random_below(&random, 8);
        struct ps_request request = kind < 3   ? fraction(0.15 + 0.25 * kind)
                                    : kind < 6 ? gpu_memory(4500 << (kind - 3))
                                               : whole((int)kind - 5);
        request.cpu_milli = 1000 * (int32_t)random_below(&random, 4);
        request.memory_mib = 8192 * (int32_t)random_below(&random, 2);
        world_job(world, SECONDS(10 * i), SECONDS(1 + random_below(&random, 600)), request)
            ->replicas = 1 + (i % 9 == 0);
    }
    return world;
}

static void no_policy_passes_the_bound(void **state)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        struct world *world = random_world(seed);
        double sign = seed % 3 == 2 ? -1 : 1, best = sign * value_of(world);
        double bound = sign * bound_of(world);
        for (size_t i = 0; i < ps_policy_count(); i++) {
            world->settings.policy = ps_policy_at(i);
            best = fmax(best, sign * value_of(world));
        }
        assert_true(best <= bound);
        /* It also says something. */
        assert_true(sign > 0 ? bound < 1.6 * best : bound < 0);
        world_free(world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fill_is_bounded_by_the_best_packing),
        cmocka_unit_test(a_job_counts_as_it_asks_whatever_it_blocks),
        cmocka_unit_test(a_loss_case_is_a_mean_after_the_warm_up),
        cmocka_unit_test(a_wait_is_at_least_the_excess),
        cmocka_unit_test(a_job_that_never_starts_leaves_no_wait),
        cmocka_unit_test(no_policy_passes_the_bound),
    };
    return RUN_TESTS(tests);
}
