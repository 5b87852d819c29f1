/* The simulator against closed forms from queueing theory. Tolerances are some four standard
 * errors of runs of this length. */
#include "support/world.h"

#include "base/random.h"

enum { JOBS = 120000 };
#define SERVICE_MS 1e6

static int64_t exponential(struct random *random, double mean_ms)
{
    return llround(-log(1 - random_unit(random)) * mean_ms);
}

/* Poisson arrivals that offer `erlangs` jobs at a time, on one node. */
static struct world *poisson(int gpus, const char *sharing, double erlangs, bool fixed_service)
{
    struct world *world = world_new();
    struct random random = random_stream(1, "poisson");
    world_nodes(world, 1, &world_plain, gpus, sharing);
    int64_t now_ms = 0;
    for (int i = 0; i < JOBS; i++) {
        now_ms += exponential(&random, SERVICE_MS / erlangs);
        int64_t duration_ms =
            fixed_service ? (int64_t)SERVICE_MS : exponential(&random, SERVICE_MS);
        world_job(world, now_ms, duration_ms, whole(1));
    }
    world->settings.keep = 0;
    return world;
}

static double mean_wait_in_services(const struct world *world)
{
    return world_metric(world, "wait_s.mean") * 1000 / SERVICE_MS;
}

static void erlang_b_for_any_law_of_service(void **state)
{
    (void)state;
    for (int fixed = 0; fixed < 2; fixed++) {
        struct world *world = poisson(8, "exclusive", 6, fixed);
        world->settings.queue = "none";
        world_run(world);
        assert_near(world_metric(world, "nofit.rate"), 0.121876, 0.007);
        assert_near(world_metric(world, "utilization.allocated"), 6 * (1 - 0.121876) / 8, 0.007);
        world_free(world);
    }
}

static void erlang_c(void **state)
{
    (void)state;
    struct world *world = poisson(8, "exclusive", 6, false);
    world->settings.queue = "fifo";
    world_run(world);
    assert_near(world_metric(world, "jobs.waited") / JOBS, 0.356981, 0.02);
    assert_near(mean_wait_in_services(world), 0.178491, 0.025);
    world_free(world);
}

static void kaufman_roberts(void **state)
{
    (void)state;
    static const double blocked[] = {0.098534, 0.214595, 0.490053};
    static const char *const names[][2] = {{"by_size.1.rejected", "by_size.1.jobs"},
                                           {"by_size.2.rejected", "by_size.2.jobs"},
                                           {"by_size.3-4.rejected", "by_size.3-4.jobs"}};
    struct world *world = poisson(8, "exclusive", 3.5, false);
    struct random random = random_stream(1, "classes");
    for (int i = 0; i < JOBS; i++) {
        uint32_t draw = random_below(&random, 7);
        world->workload.jobs[i].request = whole(draw < 4 ? 1 : draw < 6 ? 2 : 4);
    }
    world->settings.queue = "none";
    world_run(world);
    for (size_t k = 0; k < COUNT_OF(blocked); k++)
        assert_near(world_metric(world, names[k][0]) / world_metric(world, names[k][1]), blocked[k],
                    0.007 * (double)(k + 1));
    world_free(world);
}

static void pollaczek_khinchine(void **state)
{
    (void)state;
    struct world *world = poisson(1, "exclusive", 0.8, true);
    world->settings.queue = "fifo";
    world_run(world);
    assert_near(mean_wait_in_services(world), 2, 0.2);
    world_free(world);
}

/* Its mean is the same for any law of service, which that of a queue is not. */
static void processor_sharing(void **state)
{
    (void)state;
    for (int fixed = 0; fixed < 2; fixed++) {
        struct world *world = poisson(1, "time-slicing:1000", 0.8, fixed);
        for (int i = 0; i < JOBS; i++)
            world->workload.jobs[i].request = fraction(0.001);
        world->settings.slowdown = true;
        world_run(world);
        assert_metric(world, "jobs.waited", 0);
        assert_near(world_metric(world, "turnaround_s.mean") * 1000 / SERVICE_MS, 5, 0.45);
        world_free(world);
    }
}

/* Kiefer and Wolfowitz's form of Lindley's recursion; then Little's law and the work done. */
static void lindley_little_and_work_conservation(void **state)
{
    (void)state;
    enum { GPUS = 3 };
    struct world *world = poisson(GPUS, "exclusive", 2.8, false);
    world->workload.count = 20000;
    /* A last arrival after the queue has drained makes the window cover every wait. */
    world_job(world, world->workload.jobs[19999].arrival_ms + HOURS(1000), 0, whole(1));
    world->settings.queue = "fifo";
    world->settings.keep = KEEP_OUTCOMES;
    world_run(world);

    int64_t free_ms[GPUS] = {0}, waits_ms = 0, work_ms = 0;
    for (size_t i = 0; i < world->workload.count; i++) {
        const struct job *job = &world->workload.jobs[i];
        size_t first = 0;
        for (size_t gpu = 1; gpu < GPUS; gpu++)
            first = free_ms[gpu] < free_ms[first] ? gpu : first;
        int64_t start_ms = job->arrival_ms > free_ms[first] ? job->arrival_ms : free_ms[first];
        assert_start(world, i, start_ms);
        free_ms[first] = start_ms + job->duration_ms;
        waits_ms += start_ms - job->arrival_ms;
        work_ms += job->duration_ms;
    }
    double area_s =
        world_metric(world, "queue_length.mean") * world_metric(world, "run_s.arrivals");
    assert_near(area_s * 1000, (double)waits_ms, 0.5);
    assert_near(world_metric(world, "gpu_hours.allocated") * 3.6e6, (double)work_ms, 0.5);
    world_free(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(erlang_b_for_any_law_of_service),
        cmocka_unit_test(erlang_c),
        cmocka_unit_test(kaufman_roberts),
        cmocka_unit_test(pollaczek_khinchine),
        cmocka_unit_test(processor_sharing),
        cmocka_unit_test(lindley_little_and_work_conservation),
    };
    return RUN_TESTS(tests);
}
