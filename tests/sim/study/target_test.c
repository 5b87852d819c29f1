#include "support/test.h"

#include "study/target.h"

static struct target parsed(const char *text)
{
    struct target target;
    struct error err;
    if (!target_parse(text, true, &target, &err))
        fail_msg("%s", err.message);
    return target;
}

static enum target_verdict judged(const char *text, double value, double baseline)
{
    struct target target = parsed(text);
    return target_judge(&target, value, baseline);
}

static void amounts_are_read_in_their_units(void **state)
{
    (void)state;
    assert_near(parsed("wait_s.p95<=2h").amount, 7200, 0);
    assert_near(parsed(" wait_s.p95 <= 1h 30min ").amount, 5400, 0);
    assert_near(parsed("wait_s.p95<=250ms").amount, 0.25, 0);
    assert_near(parsed("a>=80%").amount, 0.8, 0);
    assert_near(parsed("a>=-.01").amount, -0.01, 0);
    assert_near(parsed("a=1e3").amount, 1000, 0);
    assert_string_equal(parsed(" wait_s.p95 <= 1").metric, "wait_s.p95");
    assert_string_equal(parsed("by_size.<1.jobs<=1").metric, "by_size.<1.jobs");
    assert_string_equal(target_test_symbol(parsed("a=1").test), "==");
}

static void malformed_text_is_refused(void **state)
{
    (void)state;
    const char *bad[] = {"",       "wait_s.p95", "<=1",     "a<=",      "a<=nan", "a<=0x10",
                         "a<=1h5", "a<=5%%",     "a=>1",    "a<=1e999", "a<=--1", "a<=2 hats",
                         "a<=.",   "a<=+1",      "a<=1 2h", "a<<1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct target target;
        struct error err;
        assert_false(target_parse(bad[i], false, &target, &err));
        assert_contains(err.message, bad[i]);
    }
}

static void each_comparison_holds_on_its_side(void **state)
{
    (void)state;
    const struct {
        const char *text;
        bool below, at, above;
    } cases[] = {{"a<=5", 1, 1, 0},
                 {"a<5", 1, 0, 0},
                 {"a>=5", 0, 1, 1},
                 {"a>5", 0, 0, 1},
                 {"a==5", 0, 1, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(judged(cases[i].text, 4.999, NAN) == TARGET_MET, cases[i].below);
        assert_int_equal(judged(cases[i].text, 5, NAN) == TARGET_MET, cases[i].at);
        assert_int_equal(judged(cases[i].text, 5.001, NAN) == TARGET_MET, cases[i].above);
        assert_int_equal(judged(cases[i].text, NAN, 5), TARGET_NULL);
    }
}

static void a_sign_is_relative_to_the_baseline(void **state)
{
    (void)state;
    assert_int_equal(judged("a<=+5%", 210, 200), TARGET_MET);
    assert_int_equal(judged("a<=+5%", 210.01, 200), TARGET_MISSED);
    assert_int_equal(judged("a>=-0.01", 0.06, 0.07), TARGET_MET); /* 0.07 - 0.01 > 0.06 in binary */
    assert_int_equal(judged("a>=-0.01", 0.059, 0.07), TARGET_MISSED);
    assert_int_equal(judged("a<=+1m", 61, 1), TARGET_MET);
    assert_int_equal(judged("a<=+5%", 0, 0), TARGET_MET);
    assert_int_equal(judged("a<=+5%", 0.001, 0), TARGET_MISSED);
    assert_int_equal(judged("a<=+5%", 1, NAN), TARGET_NULL_BASELINE);
}

static void names_and_units_are_checked(void **state)
{
    (void)state;
    struct metrics known = {0};
    metrics_add(&known, (struct metric){{"wait_s", "p95"}, NAN, UNIT_SECONDS});
    metrics_add(&known, (struct metric){{"nofit", "rate"}, 0, UNIT_RATIO});
    const char *cases[][2] = {
        {"wait_s.p95<=1h", NULL},          {"wait_s.p95<=+5%", NULL},
        {"nofit.rate<=1%", NULL},          {"wait.p95<=1h", "did you mean 'wait_s.p95'"},
        {"speed<=1", "no metric 'speed'"}, {"nofit.rate<=1h", "not a time"},
        {"wait_s.p95<=5%", "not a ratio"}, {"nofit.rate<=80", "write 80% or 0.8"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct target target = parsed(cases[i][0]);
        struct error err;
        assert_int_equal(target_check(&target, &known, &err), cases[i][1] == NULL);
        if (cases[i][1])
            assert_contains(err.message, cases[i][1]);
    }
    metrics_release(&known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(amounts_are_read_in_their_units),
        cmocka_unit_test(malformed_text_is_refused),
        cmocka_unit_test(each_comparison_holds_on_its_side),
        cmocka_unit_test(a_sign_is_relative_to_the_baseline),
        cmocka_unit_test(names_and_units_are_checked),
    };
    return RUN_TESTS(tests);
}
