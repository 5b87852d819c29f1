#include "support/test.h"

#include "replay/queues/fair/fair_share.h"

#define GPUS(count) ((int64_t)((count) * (double)PS_GPU))
#define TOP QUEUE_ROOT

struct row {
    uint32_t parent;
    double quota, limit, weight; /* -1: unlimited */
    int32_t priority;
    double requested, allocated;
    double fair; /* expected */
};

#define CHARGE(gpus) (&(struct quantities){{GPUS(gpus)}})

static struct shares divided(double total, const struct row *rows, size_t count)
{
    struct queue_spec specs[8];
    struct shares shares;
    for (size_t i = 0; i < count; i++)
        specs[i] = (struct queue_spec){
            .parent = rows[i].parent,
            .quota[QUEUE_GPUS] = rows[i].quota < 0 ? PS_UNLIMITED : GPUS(rows[i].quota),
            .limit[QUEUE_GPUS] = rows[i].limit < 0 ? PS_UNLIMITED : GPUS(rows[i].limit),
            .weight_milli[QUEUE_GPUS] = (int64_t)(rows[i].weight * 1000),
            .priority = rows[i].priority};
    shares_init(&shares, &(struct queue_tree){.queues = specs, .count = count}, 0);
    for (size_t i = 0; i < count; i++) {
        shares.queues[i].of[QUEUE_GPUS].requested = GPUS(rows[i].requested);
        shares.queues[i].of[QUEUE_GPUS].allocated = GPUS(rows[i].allocated);
        shares_touch(&shares, (uint32_t)i);
    }
    shares_divide(&shares, *CHARGE(total));
    assert_false(shares_divide(&shares, *CHARGE(total)));
    for (size_t i = 0; i < count; i++)
        assert_near((double)shares.queues[i].of[QUEUE_GPUS].fair / PS_GPU, rows[i].fair, 0);
    return shares;
}

#define DIVIDED(total, ...)                                                                        \
    divided(total, (const struct row[]){__VA_ARGS__}, COUNT_OF(((const struct row[]){__VA_ARGS__})))
#define EXPECT(...)                                                                                \
    do {                                                                                           \
        struct shares checked = DIVIDED(__VA_ARGS__);                                              \
        shares_release(&checked);                                                                  \
    } while (0)

/* Each row: parent, quota, limit, weight, priority, requested, allocated, fair share. */
static void quota_comes_first_even_past_the_total(void **state)
{
    (void)state;
    EXPECT(8, {TOP, 6, -1, 1, 0, 9, 0, 6}, {TOP, 6, -1, 1, 0, 9, 0, 6});
    EXPECT(8, {TOP, 6, -1, 1, 0, 1, 0, 1}, {TOP, 6, 3, 1, 0, 9, 0, 3});
    EXPECT(8, {TOP, -1, -1, 1, 0, 20, 0, 8}, {TOP, 0, -1, 1, 0, 9, 0, 0});
}

static void the_rest_goes_by_priority_then_weight(void **state)
{
    (void)state;
    EXPECT(16, {TOP, 2, -1, 1, 0, 99, 0, 5}, {TOP, 2, -1, 3, 0, 99, 0, 11});
    EXPECT(16, {TOP, 2, -1, 9, 0, 99, 0, 6}, {TOP, 2, -1, 1, 1, 10, 0, 10});
    EXPECT(16, {TOP, 2, -1, 0, 0, 99, 0, 2}, {TOP, 2, -1, 1, 0, 3, 0, 3});
    /* Offers of 4 each; the first takes 1, and the 3 left go out as 1.5 each and a leftover. */
    EXPECT(12, {TOP, 0, -1, 1, 0, 1, 0, 1}, {TOP, 0, -1, 1, 0, 99, 0, 6},
           {TOP, 0, -1, 1, 0, 99, 0, 5});
}

static void leftovers_go_to_the_largest_dropped_fraction(void **state)
{
    (void)state;
    /* Offers of 1.43, 2.86 and 5.71. */
    EXPECT(10, {TOP, 0, -1, 1, 0, 99, 0, 1}, {TOP, 0, -1, 2, 0, 99, 0, 3},
           {TOP, 0, -1, 4, 0, 99, 0, 6});
    EXPECT(4, {TOP, 0, -1, 1, 0, 0.5, 0, 0.5}, {TOP, 0, -1, 1, 0, 9, 0, 2},
           {TOP, 0, -1, 1, 0, 9, 0, 1.5});
}

static void children_divide_their_parents_share(void **state)
{
    (void)state;
    EXPECT(16, {2, 1, -1, 1, 0, 9, 0, 3}, {2, 1, -1, 3, 0, 9, 0, 7}, {TOP, 10, -1, 1, 0, 18, 0, 10},
           {TOP, 6, -1, 1, 0, 9, 0, 6});
}

/* The second queue is served first, though it is the younger. */
#define SECOND_FIRST(total, first_next, second_next, ...)                                          \
    do {                                                                                           \
        struct shares pair = DIVIDED(total, __VA_ARGS__);                                          \
        assert_true(shares_before(&pair, 1, CHARGE(second_next), 0, CHARGE(first_next)));          \
        assert_false(shares_before(&pair, 0, CHARGE(first_next), 1, CHARGE(second_next)));         \
        shares_release(&pair);                                                                     \
    } while (0)

static void each_rule_of_the_order_decides_in_turn(void **state)
{
    (void)state;
    SECOND_FIRST(8, 1, 9, {TOP, 4, -1, 1, 9, 9, 5, 4},
                 {TOP, 4, -1, 1, 0, 9, 0, 4}); /* fair share */
    SECOND_FIRST(8, 1, 1, {TOP, 0, -1, 1, 9, 9, 0, 7}, {TOP, 1, -1, 1, 0, 9, 0, 1}); /* quota */
    SECOND_FIRST(8, 1, 1, {TOP, 4, -1, 1, 0, 9, 0, 4}, {TOP, 4, -1, 1, 1, 9, 3, 4}); /* priority */
    SECOND_FIRST(8, 1, 9, {TOP, 0, -1, 0, 0, 9, 0, 0}, {TOP, 0, -1, 1, 0, 9, 0, 8}); /* no share */
    SECOND_FIRST(8, 1, 1, {TOP, 2, -1, 1, 0, 9, 1, 2}, {TOP, 6, -1, 1, 0, 9, 4, 6}); /* with job */
    SECOND_FIRST(8, 1, 2, {TOP, 4, -1, 1, 0, 9, 2, 4}, {TOP, 4, -1, 1, 0, 9, 1, 4}); /* without */
    SECOND_FIRST(9, 2, 1, {TOP, 6, -1, 1, 0, 9, 0, 6}, {TOP, 3, -1, 1, 0, 9, 0, 3}); /* smaller */
}

static void reclaim_may_not_turn_the_order_over(void **state)
{
    (void)state;
    struct shares shares = DIVIDED(8, {2, 4, -1, 1, 0, 2, 0, 2}, {2, 0, -1, 1, 0, 3, 3, 2},
                                   {TOP, 4, -1, 1, 0, 5, 3, 4}, {TOP, 4, -1, 1, 0, 5, 5, 4});
    assert_true(shares_may_reclaim(&shares, 0, CHARGE(2), 3));
    shares.queues[3].of[QUEUE_GPUS].taken = GPUS(1);
    assert_false(shares_may_reclaim(&shares, 0, CHARGE(2), 3));
    assert_true(shares_stay_ordered(&shares, 0, CHARGE(1)));
    assert_false(shares_stay_ordered(&shares, 0, CHARGE(2))); /* 5 of 4 against 4 of 4 */
    shares_release(&shares);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quota_comes_first_even_past_the_total),
        cmocka_unit_test(the_rest_goes_by_priority_then_weight),
        cmocka_unit_test(leftovers_go_to_the_largest_dropped_fraction),
        cmocka_unit_test(children_divide_their_parents_share),
        cmocka_unit_test(each_rule_of_the_order_decides_in_turn),
        cmocka_unit_test(reclaim_may_not_turn_the_order_over),
    };
    return RUN_TESTS(tests);
}
