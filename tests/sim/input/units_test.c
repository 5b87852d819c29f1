#include "support/test.h"

#include "base/memory.h"
#include "base/random.h"
#include "input/values/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* A value, or with `problem` a part of the message. */
struct example {
    const char *text;
    int64_t value;
    const char *problem;
};

static void check(const struct example *example, const char *problem, int64_t value)
{
    if (example->problem ? !problem || !strstr(problem, example->problem)
                         : problem || value != example->value)
        fail_msg("\"%s\" gave %" PRId64 " and \"%s\"", example->text, value,
                 problem ? problem : "");
}

#define CHECK_ALL(examples, type, call)                                                            \
    for (size_t i = 0; i < COUNT_OF(examples); i++) {                                              \
        const char *text = (examples)[i].text;                                                     \
        type value = 0;                                                                            \
        const char *problem = call;                                                                \
        check(&(examples)[i], problem, value);                                                     \
    }

static void integers_are_exact_or_refused(void **state)
{
    static const struct example examples[] = {{" 42 ", 42},
                                              {"-3", -3},
                                              {"+8.0", 8},
                                              {"1e6", 1000000},
                                              {"2.5E+01", 25},
                                              {"-0", 0},
                                              {"9223372036854775807", INT64_MAX},
                                              {"0e999999999999", 0},
                                              {"1.00000000000000000000000", 1},
                                              {"9223372036854775808", 0, "too large"},
                                              {"18446744073709551617", 0, "whole"},
                                              {"1e400", 0, "too large"},
                                              {"1.5", 0, "whole"},
                                              {"1e-400", 0, "whole"},
                                              {"", 0, "whole"},
                                              {"NaN", 0, "whole"},
                                              {"0x10", 0, "whole"},
                                              {"1e", 0, "whole"},
                                              {"4 4", 0, "whole"}};
    static const struct example counts[] = {
        {"10", 10}, {"11", 0, "too large"}, {"-1", 0, "negative"}};
    static const struct example scaled[] = {
        {"0.0005", 1}, {"0.00049", 0}, {"-1.25", -1250}, {".5", 500}, {"x", 0, "number"}};
    (void)state;
    CHECK_ALL(examples, int64_t, parse_integer(text, &value))
    CHECK_ALL(counts, int64_t, parse_count(text, 10, &value))
    CHECK_ALL(scaled, int64_t, parse_scaled(text, 1000, &value))
}

static void reals_and_booleans(void **state)
{
    static const struct example truths[] = {{"TRUE", 1}, {"Yes ", 1}, {"1", 1},
                                            {"off", 0},  {"n", 0},    {"maybe", 0, "neither"}};
    double real = 0;
    (void)state;
    CHECK_ALL(truths, bool, parse_boolean(text, &value))
    assert_null(parse_real("-1.5e2", &real));
    assert_near(real, -150, 0);
    assert_contains(parse_real("1e999", &real), "too large");
    assert_contains(parse_real("inf", &real), "not a number");
}

static void fractions_never_round_up_past_a_fit(void **state)
{
    static const struct example examples[] = {{"0.05", 50000},
                                              {"50%", 500000},
                                              {"12.5 %", 125000},
                                              {"1", 1000000},
                                              {"0", 0},
                                              {"1/6", 166666},
                                              {"0.1666667", 166666},
                                              {"0.29999999999999999", 300000},
                                              {"1e-30", 1},
                                              {"1.0001", 0, "more than 1"},
                                              {"50", 0, "percentage"},
                                              {"-0.1", 0, "negative"},
                                              {"NaN", 0, "not a fraction"},
                                              {"1/0", 0, "not a fraction"}};
    (void)state;
    CHECK_ALL(examples, int32_t, parse_fraction(text, &value))
}

static void cpu_and_memory(void **state)
{
    static const struct example cpus[] = {{"96", 96000},       {"500m", 500},
                                          {"0.25 cores", 250}, {"3000000", 0, "too large"},
                                          {"4Gi", 0, "CPU"},   {"-1", 0, "negative"}};
    static const struct example sizes[] = {
        {"40Gi", 40960},        {"40 GB", 40960},
        {"2000MiB", 2000},      {"1.5t", 1572864},
        {"2.4G", 2457},         {"0", 0},
        {"2048 KiB", 2},        {"1 byte", 1},
        {"16 Go", 16384},       {"474.99999999999994GiB", 486400},
        {"1PB", 1 << 30},       {"2 gigabytes", 2048},
        {"40", 0, "no unit"},   {"2PiB", 0, "too large"},
        {"4 GHz", 0, "memory"}, {"4x", 0, "memory"},
        {"-1Gi", 0, "negative"}};
    static const struct example bare[] = {{"40", 40960}, {"512Mi", 512}};
    (void)state;
    CHECK_ALL(cpus, int32_t, parse_cpu(text, &value))
    CHECK_ALL(sizes, int32_t, parse_memory(text, 0, &value))
    CHECK_ALL(bare, int32_t, parse_memory(text, GIB, &value))
}

static void kubernetes_quantities(void **state)
{
    static const struct example millis[] = {
        {"1900m", 1900}, {"6k", 6000000},         {"1Ki", 1024000},       {"1e3", 1000000},
        {"100n", 1},     {"8Ei", 0, "too large"}, {"1GB", 0, "quantity"}, {"-1", 0, "negative"}};
    static const struct example down[] = {
        {"16367668Ki", 15984}, {"75959683218", 72440}, {"1G", 953}, {"16Gi", 16384}};
    static const struct example up[] = {{"1G", 954}, {"16Gi", 16384}};
    static const struct example counts[] = {
        {"1k", 1000}, {"2000m", 2}, {"500m", 0, "whole"}, {"16Gi", 0, "too large"}};
    (void)state;
    CHECK_ALL(millis, int64_t, parse_quantity_milli(text, &value))
    CHECK_ALL(down, int32_t, parse_quantity_mib(text, ROUND_DOWN, &value))
    CHECK_ALL(up, int32_t, parse_quantity_mib(text, ROUND_UP, &value))
    CHECK_ALL(counts, int64_t, parse_quantity_count(text, 1000000, &value))
}

static void durations(void **state)
{
    static const struct example examples[] = {{"90", 90000},
                                              {"0.0015", 2},
                                              {"90m", 5400000},
                                              {"1.5 Hours", 5400000},
                                              {"1h 30m", 5400000},
                                              {"250ms", 250},
                                              {"04:00:01.5", 14401500},
                                              {"100:00:00", 360000000},
                                              {"1-04:00:00", 100800000},
                                              {"1-04", 100800000},
                                              {"1-04:30", 102600000},
                                              {"22:53.824", 1373824},
                                              {"PT1H30M", 5400000},
                                              {"P1DT1S", 86401000},
                                              {"1 day, 2:00:00", 93600000},
                                              {"1:30", 0, "hours:minutes"},
                                              {"0:61:00", 0, "not a duration"},
                                              {"1:2:3:4", 0, "not a duration"},
                                              {"1:00:00x", 0, "not a duration"},
                                              {"30m1h", 0, "not a duration"},
                                              {"P1M", 0, "not a duration"},
                                              {"1h and", 0, "not a duration"},
                                              {"-5", 0, "negative"},
                                              {"1e30", 0, "1,000 years"},
                                              {"1001y", 0, "1,000 years"},
                                              {"inf", 0, "not a duration"}};
    static const struct example offsets[] = {{"-90s", -90000}, {"2", 120000}, {"1:30", 90000}};
    (void)state;
    CHECK_ALL(examples, int64_t, parse_duration(text, SECOND_MS, &value))
    CHECK_ALL(offsets, int64_t, parse_offset(text, MINUTE_MS, &value))
    assert_int_equal(time_unit_ms("Days"), DAY_MS);
    assert_int_equal(time_unit_ms("moons"), 0);
}

static void dates(void **state)
{
    const int64_t moment = INT64_C(1706711400000); /* date -u -d '2024-01-31 14:30' +%s */
    const struct example examples[] = {{"2024-01-31T14:30:00Z", moment},
                                       {"2024-01-31 14:30", moment},
                                       {"2024/1/31 2:30 PM", moment},
                                       {"2024-01-31T15:30:00+01:00", moment},
                                       {"2024-01-31 09:30:00 -0500 EST", moment},
                                       {"2024-01-31 15:30 CET", moment},
                                       {"20240131T143000Z", moment},
                                       {"31.01.2024 14:30", moment},
                                       {"1/31/24 2:30 p.m.", moment},
                                       {"31/01/2024 14:30:00,25", moment + 250},
                                       {"31-Jan-24 14:30", moment},
                                       {"Wed Jan 31 14:30:00 UTC 2024", moment},
                                       {"January 31st, 2024 at 14:30", moment},
                                       {"2024-Jan-31 14:29:59.9996", moment},
                                       {"1970-01-01 12:00 AM", 0},
                                       {"01.02.1970", 31 * DAY_MS},
                                       {"1/1/1970", 0},
                                       {"1969-12-31", -DAY_MS},
                                       {"01/02/2024", 0, "--date-order"},
                                       {"24-01-31", 0, "four digits"},
                                       {"2023-02-29", 0, "calendar"},
                                       {"2024-13-01", 0, "calendar"},
                                       {"2024-01-31 25:00", 0, "time of day"},
                                       {"2024-01-31 14:30 IST", 0, "not a date"},
                                       {"9999-01-01", 0, "1,000 years"},
                                       {"2024-01", 0, "not a date"},
                                       {"2024-01-31 14:3", 0, "not a date"},
                                       {"1 2 3", 0, "not a date"}};
    static const struct example month_first[] = {{"02/01/1970", 31 * DAY_MS},
                                                 {"13/01/1970", 0, "calendar"}};
    (void)state;
    CHECK_ALL(examples, int64_t, parse_date(text, DATE_ORDER_UNKNOWN, &value))
    CHECK_ALL(month_first, int64_t, parse_date(text, DATE_MONTH_FIRST, &value))
    assert_int_equal(date_order_shown("13/01/2024"), DATE_DAY_FIRST);
    assert_int_equal(date_order_shown("01/13/2024"), DATE_MONTH_FIRST);
    assert_int_equal(date_order_shown("2024-01-13"), DATE_ORDER_UNKNOWN);
    assert_false(looks_like_date("1-04:00:00"));
}

static void random_values_agree_with_the_c_library(void **state)
{
    struct random random = random_stream(1, "units");
    (void)state;
    for (int i = 0; i < 20000; i++) {
        char text[64];
        int64_t value = 0;
        time_t seconds = (time_t)random_below(&random, UINT32_MAX) * 4 - INT32_MAX;
        struct tm utc;
        strftime(text, sizeof text, i % 2 ? "%Y-%m-%d %H:%M:%S" : "%d %b %Y %I:%M:%S %p",
                 gmtime_r(&seconds, &utc));
        assert_null(parse_date(text, DATE_ORDER_UNKNOWN, &value));
        assert_int_equal(value, seconds * 1000);

        int64_t thousandths = random_below(&random, UINT32_MAX);
        snprintf(text, sizeof text, i % 2 ? "%.3f" : "%.15g", (double)thousandths / 1000);
        assert_null(parse_scaled(text, 1000, &value));
        assert_int_equal(value, thousandths);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(integers_are_exact_or_refused),
                                       cmocka_unit_test(reals_and_booleans),
                                       cmocka_unit_test(fractions_never_round_up_past_a_fit),
                                       cmocka_unit_test(cpu_and_memory),
                                       cmocka_unit_test(kubernetes_quantities),
                                       cmocka_unit_test(durations),
                                       cmocka_unit_test(dates),
                                       cmocka_unit_test(random_values_agree_with_the_c_library)};
    return RUN_TESTS(tests);
}
