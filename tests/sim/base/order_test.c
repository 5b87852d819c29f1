/* The radix sort and selection, against qsort. */
#include "support/test.h"

#include "base/containers/order.h"
#include "base/random.h"

enum { MAX = 700 };

static int compare(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t of_any_size(struct random *random, uint32_t bits)
{
    return (int64_t)(random_next(random) >> (63 - random_below(random, bits)));
}

static void sorting_is_stable(void **state)
{
    (void)state;
    struct random random = random_stream(1, "sort");
    for (uint32_t bits = 1; bits < 62; bits++) {
        int64_t values[MAX], keys[MAX];
        for (size_t i = 0; i < MAX; i++)
            keys[i] = values[i] = of_any_size(&random, bits) - 9;
        uint32_t *order = sorted_order(keys, MAX);
        assert_non_null(order);
        for (size_t i = 1; i < MAX; i++)
            assert_true(values[order[i - 1]] < values[order[i]] ||
                        (values[order[i - 1]] == values[order[i]] && order[i - 1] < order[i]));
        free(order);
    }
    assert_null(sorted_order((int64_t[]){1, 1, 2}, 3));
}

static void percentiles_are_by_nearest_rank(void **state)
{
    (void)state;
    struct random random = random_stream(1, "select");
    for (uint32_t round = 0; round < 300; round++) {
        size_t all = 1 + random_below(&random, MAX), zeros = random_below(&random, (uint32_t)all);
        int64_t values[MAX] = {0};
        for (size_t i = zeros; i < all; i++)
            values[i] = of_any_size(&random, 1 + round % 52);
        struct spread spread = spread_of(values + zeros, all - zeros, zeros);
        qsort(values, all, sizeof *values, compare);
        assert_near(spread.p50, (double)values[(size_t)ceil((double)all * 50 / 100) - 1], 0);
        assert_near(spread.p95, (double)values[(size_t)ceil((double)all * 95 / 100) - 1], 0);
        assert_near(spread.p99, (double)values[(size_t)ceil((double)all * 99 / 100) - 1], 0);
        assert_near(spread.max, (double)values[all - 1], 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorting_is_stable),
        cmocka_unit_test(percentiles_are_by_nearest_rank),
    };
    return RUN_TESTS(tests);
}
