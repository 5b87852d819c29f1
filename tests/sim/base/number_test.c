#include "support/test.h"

#include "base/random.h"
#include "model/metrics/metrics.h"
#include "model/workload.h"

#define assert_human(human, expected) assert_string_equal((human).text, expected)

static void every_double_reads_back(void **state)
{
    (void)state;
    struct random random = random_stream(1, "doubles");
    struct buffer out = {0};
    for (int i = 0; i < 5000; i++) {
        uint64_t bits = random_next(&random);
        double value = random_unit(&random) * 1000;
        if (i % 2)
            memcpy(&value, &bits, sizeof value);
        buffer_clear(&out);
        number_exact(&out, value);
        assert_true(isfinite(value) ? strtod(out.text, NULL) == value : out.length == 0);
    }
    buffer_release(&out);
}

static void short_decimals_are_as_printf_writes_them(void **state)
{
    (void)state;
    struct random random = random_stream(1, "decimals");
    struct buffer out = {0};
    for (int i = 0; i < 5000; i++) {
        double digits = floor(random_unit(&random) * pow(10, 1 + i % 15));
        double value = (i % 2 ? digits : -digits) / pow(10, i % 11) + 0.0;
        buffer_clear(&out);
        number_exact(&out, value);
        assert_string_equal(out.text, human_format("%.15g", value).text);
    }
    buffer_release(&out);
}

static void files_get_the_shortest_form(void **state)
{
    (void)state;
    struct buffer out = {0};
    const int64_t times[] = {0, 10000, 12500, -1, 100010, TIME_NONE};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        number_seconds(&out, times[i]);
        buffer_add(&out, " ");
    }
    number_exact(&out, 0.1);
    buffer_add(&out, " ");
    number_exact(&out, -0.0);
    buffer_add(&out, " ");
    number_integer(&out, INT64_MIN);
    assert_string_equal(out.text, "0 10 12.5 -0.001 100.01  0.1 0 -9223372036854775808");
    buffer_release(&out);
}

static void people_get_few_digits(void **state)
{
    (void)state;
    assert_human(human_count(-1234567), "-1,234,567");
    assert_human(human_count(1e300), "1e+300");
    assert_human(human_number(0.012345), "0.0123");
    assert_human(human_hundredths(0.0003), "<0.01");
    assert_human(human_hundredths(0.126), "0.13");
    assert_human(human_number(99.96), "100");
    assert_human(human_number(NAN), "n/a");
    assert_human(human_memory(512), "512 MiB");
    assert_human(human_memory(40448), "39.5 GiB");
    assert_human(human_memory(NAN), "n/a");
    assert_human(human_date(-1), "1969-12-31 23:59:59");
    assert_human(human_metric(12.34, UNIT_GPU_HOURS), "12.3 GPU-h");
}

static void only_exact_ends_look_exact(void **state)
{
    (void)state;
    assert_human(human_percent(0), "0%");
    assert_human(human_percent(1e-6), "<0.1%");
    assert_human(human_percent(0.9539), "95.4%");
    assert_human(human_percent(0.99999), ">99.9%");
    assert_human(human_percent(1), "100%");
}

static void durations_carry(void **state)
{
    (void)state;
    assert_human(human_duration(1.5), "1.5 s");
    assert_human(human_duration(59.99), "1 min");
    assert_human(human_duration(725), "12 min 5 s");
    assert_human(human_duration(3599.6), "1 h");
    assert_human(human_duration(-12000), "-3 h 20 min");
    assert_human(human_duration(86399), "1 d");
    assert_human(human_duration(86400.0 * 1000 + 7200), "1,000 d 2 h");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_double_reads_back),
        cmocka_unit_test(short_decimals_are_as_printf_writes_them),
        cmocka_unit_test(files_get_the_shortest_form),
        cmocka_unit_test(people_get_few_digits),
        cmocka_unit_test(only_exact_ends_look_exact),
        cmocka_unit_test(durations_carry),
    };
    return RUN_TESTS(tests);
}
