/* las and srtf against queueing theory, and against a plain twin. */
#include "support/world.h"

#include "base/random.h"
#include "replay/queues/common/scheduler.h"

/* ---- One server -------------------------------------------------------------------------- */

enum { JOBS = 60000, STEPS = 20000 };
#define MEAN_MS 1e6
#define LOAD 0.6

/* In units of the mean, a job's size is a mixture of two exponentials, which rewards both. */
static const double odds[] = {0.8, 0.2}, means[] = {0.5, 3};

static double moment_below(double x, int power, bool with_cut)
{
    double sum = 0;
    for (size_t i = 0; i < COUNT_OF(odds); i++) {
        double m = means[i], tail = exp(-x / m);
        double below =
            power == 1 ? m - tail * (x + m) : 2 * m * m - tail * (x * x + 2 * m * (x + m));
        sum += odds[i] * (below + (with_cut ? tail * pow(x, power) : 0));
    }
    return sum;
}

static double density(double x)
{
    return odds[0] / means[0] * exp(-x / means[0]) + odds[1] / means[1] * exp(-x / means[1]);
}

/* The mean time in the system of a job of size x, in a level of the line from `low` to `high`.
 * Kleinrock's multilevel formula, with arrival order in each level, is FB's where the two meet.
 * In the last level `las` lets a job that has just come down run on, which changes little. */
static double in_level(double x, double low, double high)
{
    double wait = LOAD * moment_below(high, 2, true) / 2 / (1 - LOAD * moment_below(high, 1, true));
    return (wait + x) / (1 - LOAD * moment_below(low, 1, true));
}

static double simulated(const char *queue, struct las_thresholds thresholds)
{
    struct world *world = world_new();
    struct random random = random_stream(1, "one server");
    world_nodes(world, 1, &world_plain, 1, "exclusive");
    double now_ms = 0;
    for (int i = 0; i < JOBS; i++) {
        now_ms -= log1p(-random_unit(&random)) * MEAN_MS / LOAD;
        double mean_ms = means[random_unit(&random) >= odds[0]] * MEAN_MS;
        world_job(world, llround(now_ms), llround(-log1p(-random_unit(&random)) * mean_ms),
                  whole(1));
    }
    world->settings.keep = 0;
    world->settings.queue = queue;
    world->settings.las_thresholds = thresholds;
    world_run(world);
    double mean = world_metric(world, "turnaround_s.mean") * 1000 / MEAN_MS;
    world_free(world);
    return mean;
}

/* In order of arrival the mean would be 4. The tolerances are some three standard errors. */
static void srtf_follows_schrage_and_miller(void **state)
{
    (void)state;
    double mean = 0, residence = 0, step = 60.0 / STEPS;
    for (int i = 0; i < STEPS; i++) {
        double x = (i + 0.5) * step, idle = 1 - LOAD * moment_below(x, 1, false);
        residence += step / idle;
        mean += step * density(x) *
                (LOAD * moment_below(x, 2, true) / 2 / (idle * idle) + residence - step / idle / 2);
    }
    assert_near(simulated("srtf", (struct las_thresholds){0}), mean, 0.04 * mean);
}

static void las_follows_kleinrock(void **state)
{
    (void)state;
    double two_levels = 0, feedback = 0, step = 60.0 / STEPS;
    for (int i = 0; i < STEPS; i++) {
        double x = (i + 0.5) * step;
        two_levels += step * density(x) * (x < 1.5 ? in_level(x, 0, 1.5) : in_level(x, 1.5, 200));
        feedback += step * density(x) * in_level(x, x, x);
    }
    assert_near(simulated("las", (struct las_thresholds){{(int64_t)(1.5 * MEAN_MS)}, 1}),
                two_levels, 0.05 * two_levels);
    struct las_thresholds fine = {.count = MAX_LAS_THRESHOLDS};
    for (size_t i = 0; i < fine.count; i++)
        fine.ms[i] = llround(0.1 * MEAN_MS * pow(1.2, (double)i));
    assert_near(simulated("las", fine), feedback, 0.05 * feedback);
}

/* ---- The twin ---------------------------------------------------------------------------- */

enum { TWIN_JOBS = 150 };

/* The rules as they are written. At every instant it works out every key afresh, and tries every
 * waiting job with every possible victim lifted. */
struct twin {
    struct run *run;
    double attained_ms[TWIN_JOBS], gpus[TWIN_JOBS];
    int64_t done_ms[TWIN_JOBS];
    uint32_t running_id[TWIN_JOBS];
    bool runs[TWIN_JOBS];
};

static uint64_t twin_key(const struct twin *twin, uint32_t job)
{
    const struct las_thresholds *thresholds = &run_settings(twin->run)->las_thresholds;
    int64_t ran_ms = twin->runs[job] ? run_now(twin->run) -
                                           run_running(twin->run, twin->running_id[job])->start_ms
                                     : 0;
    if (!thresholds->count)
        return (uint64_t)(run_job(twin->run, job)->duration_ms - twin->done_ms[job] - ran_ms);
    uint64_t level = 0;
    for (size_t i = 0; i < thresholds->count; i++)
        level +=
            twin->attained_ms[job] + twin->gpus[job] * (double)ran_ms >= (double)thresholds->ms[i];
    return level;
}

static void twin_wake(void *state, uint32_t unused UNUSED)
{
    run_ask_for_schedule(((struct twin *)state)->run);
}

static void twin_started(void *state, const struct job_change *start)
{
    struct twin *twin = state;
    uint32_t job = start->running->job;
    int64_t share = 0;
    for (size_t i = 0; i < start->hold_count; i++)
        share += start->holds[i].allocated;
    twin->gpus[job] = share ? (double)share / (double)PS_GPU : 1;
    twin->runs[job] = true;
    twin->running_id[job] = start->running_id;
    const struct las_thresholds *thresholds = &run_settings(twin->run)->las_thresholds;
    for (size_t i = 0; i < thresholds->count; i++) {
        double wait_ms =
            ceil(((double)thresholds->ms[i] - twin->attained_ms[job]) / twin->gpus[job]);
        if (wait_ms > 0)
            run_set_timer(twin->run, run_now(twin->run) + (int64_t)wait_ms,
                          (struct timer){twin_wake, twin, 0, EVENT_TIMER, HOLDS_NEVER});
    }
}

static void twin_stopped(void *state, const struct job_change *stop)
{
    struct twin *twin = state;
    uint32_t job = stop->running->job;
    twin->attained_ms[job] +=
        twin->gpus[job] * (double)(run_now(twin->run) - stop->running->start_ms);
    twin->done_ms[job] += stop->saved_ms;
    twin->runs[job] = false;
}

static int by_rank(const void *left, const void *right)
{
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

static size_t twin_rank(const struct twin *twin, bool running, uint64_t *ranks)
{
    size_t count = 0;
    for (uint32_t job = 0; job < run_view(twin->run)->jobs.count; job++)
        if (running ? twin->runs[job] && is_preemptible(twin->run, job)
                    : run_is_queued(twin->run, job))
            ranks[count++] = rank_of(twin_key(twin, job), job);
    qsort(ranks, count, sizeof *ranks, by_rank);
    return count;
}

static bool twin_fits(const struct twin *twin, uint32_t job)
{
    struct ps_gang gang = run_gang(twin->run, job);
    struct ps_booking *booking = run_trial(twin->run, run_cluster(twin->run), &gang);
    ps_release(run_cluster(twin->run), booking);
    return booking != NULL;
}

static bool twin_evict_for(struct twin *twin, uint32_t job)
{
    struct run *run = twin->run;
    uint64_t ranks[TWIN_JOBS];
    uint32_t victims[TWIN_JOBS];
    size_t count = 0, kept = 0;
    for (size_t i = 0, running = twin_rank(twin, true, ranks); i < running; i++)
        if (ranks[i] >> JOB_BITS > twin_key(twin, job))
            victims[count++] = twin->running_id[job_of_rank(ranks[i])];
    for (size_t i = 0; i < count; i++)
        ps_lift(run_cluster(run), run_running(run, victims[i])->booking);
    bool fits = twin_fits(twin, job);
    for (size_t i = 0; i < count; i++) {
        assert_true(ps_restore(run_cluster(run), run_running(run, victims[i])->booking));
        if (fits && !twin_fits(twin, job)) {
            ps_lift(run_cluster(run), run_running(run, victims[i])->booking);
            victims[kept++] = victims[i];
        }
    }
    while (kept--)
        run_suspend(run, victims[kept]);
    return fits && run_try(run, job) == ATTEMPT_FITS;
}

static void twin_schedule(void *state)
{
    struct twin *twin = state;
    for (bool evicted = true; evicted;) {
        uint64_t ranks[TWIN_JOBS];
        evicted = false;
        for (size_t i = 0, count = twin_rank(twin, false, ranks); i < count && !evicted; i++)
            evicted = run_try(twin->run, job_of_rank(ranks[i])) == ATTEMPT_WAITS &&
                      twin_evict_for(twin, job_of_rank(ranks[i]));
    }
}

static bool twin_begin(void *state, struct run *run, struct error *err UNUSED)
{
    static const struct listener listener = {
        .started = twin_started, .stopped = twin_stopped, .schedule = twin_schedule};
    ((struct twin *)state)->run = run;
    run_listen(run, &listener, state);
    return true;
}

static const struct model twin = {.state_size = sizeof(struct twin), .begin = twin_begin};

static uint64_t seed_count(uint64_t usual)
{
    const char *asked = getenv("PACKSIM_SEEDS");
    return asked ? strtoull(asked, NULL, 10) : usual;
}

static void use_queue(struct world *world, uint64_t seed)
{
    bool las = seed / 2 % 2;
    world->settings.queue = las ? "las" : "srtf";
    if (las)
        world->settings.las_thresholds =
            (struct las_thresholds){{SECONDS(7), SECONDS(30), SECONDS(100)}, 3};
}

static void every_start_and_end_is_the_twins(void **state)
{
    (void)state;
    double preemptions = 0;
    for (uint64_t seed = 1; seed <= seed_count(60); seed++) {
        if (seed % 3 == 0)
            continue; /* these have limits */
        struct world *world = world_new();
        world_randomise(world, seed, TWIN_JOBS, seed % 5 == 0);
        for (size_t i = 0; i < TWIN_JOBS; i += 7)
            world->workload.jobs[i].flags &= ~(uint32_t)JOB_PREEMPTIBLE;
        use_queue(world, seed);
        world_run(world);
        preemptions += world_metric(world, "evictions.preemptions");
        FREED struct outcome *own = duplicate(world->result.outcomes, TWIN_JOBS, sizeof *own);
        world->scheduler = &twin;
        world_run(world);
        for (size_t i = 0; i < TWIN_JOBS; i++)
            if (own[i].start_ms != world->result.outcomes[i].start_ms ||
                own[i].end_ms != world->result.outcomes[i].end_ms)
                fail_msg("seed %llu: job %zu differs", (unsigned long long)seed, i);
        world_free(world);
    }
    assert_true(preemptions > 1000);
}

/* ---- Properties -------------------------------------------------------------------------- */

/* A job's time on its devices is its work and what it has paid. */
static void no_work_is_lost_and_every_price_is_counted(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= seed_count(24); seed++) {
        struct world *world = world_new();
        world_randomise(world, seed, 200, false);
        use_queue(world, seed);
        world->settings.preempt_cost_ms = SECONDS(seed % 5);
        world->settings.rules.preempt_min_runtime_ms = seed % 7 ? 0 : SECONDS(10);
        world_run(world);
        assert_metric(world, "jobs.waiting", 0);
        assert_metric(world, "gpu_hours.lost", 0);
        int64_t ran_ms[200] = {0};
        double paid_ms = 0;
        /* A job's placements are in order of time, and those of one start are side by side. */
        int64_t last_ms = -1, owed_ms = 0;
        for (size_t i = 0; i < world->result.placement_count; i++) {
            const struct placement *at = &world->result.placements[i];
            bool first = !i || at[-1].outcome != at->outcome;
            if (first || at->start_ms != last_ms || at->end_ms != at[-1].end_ms) {
                owed_ms =
                    first ? 0 : MIN(world->settings.preempt_cost_ms, at->end_ms - at->start_ms);
                ran_ms[at->outcome] += at->end_ms - at->start_ms - owed_ms;
            }
            last_ms = at->start_ms;
            paid_ms += (double)at->hold.allocated * (double)owed_ms;
        }
        for (size_t job = 0; job < COUNT_OF(ran_ms); job++)
            if (world->result.outcomes[job].status == STATUS_STARTED)
                assert_int_equal(ran_ms[job], world->workload.jobs[job].duration_ms);
        assert_metric(world, "gpu_hours.preemptions", gpu_hours(paid_ms));
        world_free(world);
    }
}

static double effort_per_job(const char *queue, int jobs)
{
    struct world *world = world_new();
    struct random random = random_stream(1, "overload");
    world_nodes(world, 8, &world_plain, 8, "fractional");
    for (int i = 0; i < jobs; i++)
        world_job(world, SECONDS(2 * i), SECONDS(1 + random_below(&random, 1000)),
                  i % 2 ? whole(1 << random_below(&random, 4))
                        : fraction((1 + random_below(&random, 999)) / 1000.0));
    world->settings.keep = 0;
    world->settings.queue = queue;
    world_run(world);
    assert_true(world_metric(world, "queue_length.max") > jobs / 4.0);
    double effort = world_metric(world, "work.queue_steps") + world_metric(world, "work.decisions");
    world_free(world);
    return effort / jobs;
}

static void an_event_costs_no_more_behind_a_longer_queue(void **state)
{
    (void)state;
    assert_true(effort_per_job("las", 10000) < 2 * effort_per_job("las", 1000));
    assert_true(effort_per_job("srtf", 10000) < 2 * effort_per_job("srtf", 1000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(srtf_follows_schrage_and_miller),
        cmocka_unit_test(las_follows_kleinrock),
        cmocka_unit_test(every_start_and_end_is_the_twins),
        cmocka_unit_test(no_work_is_lost_and_every_price_is_counted),
        cmocka_unit_test(an_event_costs_no_more_behind_a_longer_queue),
    };
    return RUN_TESTS(tests);
}
