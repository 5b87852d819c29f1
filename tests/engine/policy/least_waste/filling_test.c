/* The expected values are the dual prices of configuration LPs small enough to solve by hand: a
 * state's waste is its free part less the price of the best jobs that it can still take. */
#include "policy/least_waste/filling.h"

#include "support/test.h"

#define SMOOTHING_ERROR 0.025

static struct lw_filling filling;

static void solve_two_sizes(double small_jobs, double large_jobs)
{
    lw_filling_solve(&(struct lw_problem){.cells = 100,
                                          .size_count = 2,
                                          .sizes = {{.cells = 16, .weight = small_jobs},
                                                    {.cells = 81, .weight = large_jobs}}},
                     &filling);
}

static void three_jobs_to_a_device_cost_a_third_each(void **state)
{
    struct lw_size size = {.cells = 3, .weight = 9, .need = {.mean = {2, 0}, .square = {5, 0}}};
    lw_filling_solve(&(struct lw_problem){.cells = 10, .size_count = 1, .sizes = {size}}, &filling);
    for (unsigned cells = 0; cells <= 10; cells++) {
        unsigned jobs = cells / 3;
        assert_near(filling.states[cells].waste, cells / 10.0 - jobs / 3.0, 0.002);
    }
    /* Three independent needs of mean 2 and variance 1. */
    assert_near(filling.states[10].need.mean[LW_CPU], 6, 1e-6);
    assert_near(filling.states[10].need.square[LW_CPU], 6 * 6 + 3, 1e-6);
    assert_near(filling.shared_devices, 3, 1e-4);
}

static void a_gap_is_worthless_while_gaps_outnumber_the_jobs_for_them(void **state)
{
    solve_two_sizes(1, 4);
    assert_near(filling.states[19].waste, 0.19, SMOOTHING_ERROR);
    assert_near(filling.states[84].waste, 0.84 - 1, SMOOTHING_ERROR);
}

static void a_gap_is_worth_its_job_once_those_need_devices_of_their_own(void **state)
{
    solve_two_sizes(4, 1);
    assert_near(filling.states[19].waste, 0.19 - 1 / 6.0, SMOOTHING_ERROR);
    assert_near(filling.states[15].waste, 0.15, 1e-9);
}

static void on_mig_the_position_of_free_slices_matters(void **state)
{
    struct lw_problem problem = {.cells = 8,
                                 .positional = true,
                                 .size_count = 2,
                                 .sizes = {{.cells = 4, .starts = 0x11, .weight = 1},
                                           {.cells = 4, .starts = 1, .weight = 3}}};
    lw_filling_solve(&problem, &filling);
    assert_near(filling.states[0x0f].waste, 0.5 - 1, SMOOTHING_ERROR);
    assert_near(filling.states[0xf0].waste, 0.5, SMOOTHING_ERROR);
    assert_near(filling.states[0x3c].waste, 0.5, 1e-9);
}

static void extreme_mixes_stay_finite_and_more_room_is_never_worth_less(void **state)
{
    static struct lw_problem problem;
    uint32_t random = 1;
    for (int trial = 0; trial < 200; trial++) {
        problem = (struct lw_problem){.cells = 1 + (unsigned)trial * 37 % 256};
        for (unsigned cells = 1; cells <= problem.cells; cells++) {
            random = random * 1664525 + 1013904223;
            if ((random >> 8) % problem.cells < 3)
                problem.sizes[problem.size_count++] =
                    (struct lw_size){.cells = cells, .weight = pow(10, -(double)(random >> 28))};
        }
        lw_filling_solve(&problem, &filling);
        for (unsigned cells = 1; cells <= problem.cells; cells++) {
            double rise = filling.states[cells].waste - filling.states[cells - 1].waste;
            assert_true(isfinite(rise) && rise <= 1.0 / problem.cells + 1e-9);
            assert_near(filling.states[cells].waste, 0, 1.05);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_jobs_to_a_device_cost_a_third_each),
        cmocka_unit_test(a_gap_is_worthless_while_gaps_outnumber_the_jobs_for_them),
        cmocka_unit_test(a_gap_is_worth_its_job_once_those_need_devices_of_their_own),
        cmocka_unit_test(on_mig_the_position_of_free_slices_matters),
        cmocka_unit_test(extreme_mixes_stay_finite_and_more_room_is_never_worth_less),
    };
    return RUN_TESTS(tests);
}
