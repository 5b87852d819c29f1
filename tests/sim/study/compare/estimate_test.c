#include "study/compare/estimate.h"

#include "base/random.h"
#include "input/generator/draws.h"
#include "support/test.h"

static void matches_a_table_of_t(void **state)
{
    (void)state;
    struct estimator estimator = estimator_for(5);
    struct estimate estimate = estimate_of(&estimator, (double[]){1, 2, 3, 4, 5});
    assert_near(estimate.mean, 3, 0);
    assert_near(estimate.margin, 2.776445 * sqrt(2.5 / 5), 1e-6);
}

static void equal_values_have_no_spread(void **state)
{
    (void)state;
    struct estimator estimator = estimator_for(3);
    struct estimate estimate = estimate_of(&estimator, (double[]){0.1, 0.1, 0.1});
    assert_near(estimate.mean, 0.1, 0);
    assert_near(estimate.margin, 0, 0);
}

static void one_value_has_no_interval_and_a_missing_one_no_mean(void **state)
{
    (void)state;
    struct estimator one = estimator_for(1);
    struct estimator two = estimator_for(2);
    assert_true(isnan(estimate_of(&one, (double[]){4}).margin));
    assert_true(isnan(estimate_of(&two, (double[]){4, NAN}).mean));
}

static void intervals_cover_the_true_mean_19_times_in_20(void **state)
{
    (void)state;
    enum { TRIALS = 20000, SEEDS = 4 };
    struct distribution distribution = {
        .kind = DISTRIBUTION_LOGNORMAL, .scale = 1, .shape = 1, .most = INFINITY};
    struct random random = random_stream(1, "coverage");
    struct estimator estimator = estimator_for(SEEDS);
    double covered = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double normal[SEEDS];
        for (int i = 0; i < SEEDS; i++)
            normal[i] = log(draw_distribution(&random, &distribution));
        struct estimate estimate = estimate_of(&estimator, normal);
        covered += fabs(estimate.mean) <= estimate.margin;
    }
    assert_near(covered / TRIALS, 0.95, 0.005);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_a_table_of_t),
        cmocka_unit_test(equal_values_have_no_spread),
        cmocka_unit_test(one_value_has_no_interval_and_a_missing_one_no_mean),
        cmocka_unit_test(intervals_cover_the_true_mean_19_times_in_20),
    };
    return RUN_TESTS(tests);
}
