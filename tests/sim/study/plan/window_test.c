/* The work bound, against every schedule of a few small jobs. */
#include "support/test.h"

#include "base/random.h"
#include "study/plan/bound/window.h"

enum { JOBS = 6, SHAPES = 3, LAST_ARRIVAL = 12, LONGEST = 9, LONGEST_WAIT = 3, HORIZON = 32 };

static const double weights[SHAPES] = {1, 2.5, 8};

struct instance {
    struct demand_job jobs[JOBS];
    struct plan_demand demand;
    struct deadline deadline;
};

static void make_instance(struct instance *instance, struct random *random)
{
    for (size_t j = 0; j < JOBS; j++)
        instance->jobs[j] = (struct demand_job){.arrival_ms = random_below(random, LAST_ARRIVAL),
                                                .duration_ms = random_below(random, LONGEST + 1),
                                                .members = 1 + random_below(random, 2),
                                                .shape = random_below(random, SHAPES),
                                                .stays_put = true};
    instance->demand =
        (struct plan_demand){.shape_count = SHAPES, .jobs = instance->jobs, .job_count = JOBS};
    instance->deadline = (struct deadline){.wait_ms = random_below(random, LONGEST_WAIT + 1),
                                           .excused = random_below(random, 3)};
}

/* Of a schedule's load in each millisecond: the mean under `parts`, or without them the peak. */
static double measure(const double *load, const double *parts)
{
    double result = 0;
    for (size_t t = 0; t < HORIZON; t++)
        result = parts ? result + parts[t] * load[t] : fmax(result, load[t]);
    return result;
}

static double least_of_all(const struct instance *instance, const double *parts, size_t next,
                           size_t excused, double *load)
{
    if (next == JOBS)
        return measure(load, parts);
    const struct demand_job *job = &instance->jobs[next];
    double least = excused ? least_of_all(instance, parts, next + 1, excused - 1, load) : HUGE_VAL;
    for (int64_t wait = 0; wait <= instance->deadline.wait_ms; wait++) {
        double *running = &load[job->arrival_ms + wait];
        for (int64_t t = 0; t < job->duration_ms; t++)
            running[t] += job->members * weights[job->shape];
        least = fmin(least, least_of_all(instance, parts, next + 1, excused, load));
        for (int64_t t = 0; t < job->duration_ms; t++)
            running[t] -= job->members * weights[job->shape];
    }
    return least;
}

static double best_schedule(const struct instance *instance, const double *parts)
{
    double load[HORIZON] = {0};
    return least_of_all(instance, parts, 0, instance->deadline.excused, load);
}

static void a_windows_weight_is_the_least_over_all_schedules(void **state)
{
    struct random random = random_stream(1, "windows");
    for (int i = 0; i < 150; i++) {
        struct instance instance;
        make_instance(&instance, &random);
        size_t step_ms = 1 + random_below(&random, 3), from_ms = random_below(&random, 6);
        struct window window = {instance.deadline, (int64_t)from_ms, (double)step_ms, .steps = 8};
        double parts[HORIZON] = {0};
        for (size_t s = 0; s < window.steps; s++)
            window.before[s + 1] = window.before[s] + random_below(&random, 5) + (s == 0);
        for (size_t s = 1; s <= window.steps; s++)
            window.before[s] /= window.before[window.steps];
        for (size_t t = 0; t < window.steps * step_ms; t++)
            parts[from_ms + t] =
                (window.before[t / step_ms + 1] - window.before[t / step_ms]) / (double)step_ms;
        assert_near(window_weight(&instance.demand, &window, weights, NULL),
                    best_schedule(&instance, parts), 1e-8);
    }
}

static void no_schedule_peaks_below_the_window_that_is_found(void **state)
{
    struct random random = random_stream(2, "windows");
    double bounds = 0, peaks = 0;
    for (int i = 0; i < 150; i++) {
        struct instance instance;
        struct window window;
        make_instance(&instance, &random);
        window_find(&window, &instance.demand, instance.deadline, weights);
        double bound = window_weight(&instance.demand, &window, weights, NULL);
        double peak = best_schedule(&instance, NULL);
        assert_true(bound <= peak);
        bounds += bound;
        peaks += peak;
    }
    assert_true(bounds > 0.6 * peaks); /* a bound of 0 would be valid too */
}

/* Ten bursts of ten jobs, of which 20 may wait: the best is to spare two of each burst. Any one
 * burst alone could be excused whole, and the bursts are a twentieth of the run. */
static void the_jobs_that_may_wait_cannot_be_in_every_burst(void **state)
{
    struct demand_job jobs[100];
    for (int64_t j = 0; j < 100; j++)
        jobs[j] = (struct demand_job){j / 10 * 20000, 1000, .members = 1, .stays_put = true};
    struct plan_demand demand = {.shape_count = 1, .jobs = jobs, .job_count = 100};
    struct window window;
    window_find(&window, &demand, (struct deadline){.excused = 20}, weights);
    double bound = window_weight(&demand, &window, weights, NULL);
    assert_true(bound > 7 && bound <= 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_windows_weight_is_the_least_over_all_schedules),
        cmocka_unit_test(no_schedule_peaks_below_the_window_that_is_found),
        cmocka_unit_test(the_jobs_that_may_wait_cannot_be_in_every_burst),
    };
    return RUN_TESTS(tests);
}
