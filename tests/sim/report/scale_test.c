#include "support/test.h"

#include "base/random.h"
#include "report/charts/scale.h"

static void expect_labels(struct axis axis, double least, double most, const char *expected)
{
    struct scale scale = scale_fit(&axis, least, most);
    struct buffer labels = {0};
    for (size_t i = 0; i < scale.tic_count; i++)
        buffer_format(&labels, "%s%s", i ? "|" : "", scale.labels[i].text);
    assert_string_equal(buffer_text(&labels), expected);
    buffer_release(&labels);
}

static void tics_are_round(void **state)
{
    (void)state;
    expect_labels((struct axis){.max = 1, .percent = true}, 0.3, 0.4, "0%|20%|40%|60%|80%|100%");
    expect_labels((struct axis){.from_zero = true}, 900, 2400, "0|500|1,000|1,500|2,000|2,500");
    expect_labels((struct axis){.whole = true}, 0, 2, "0|1|2");
    expect_labels((struct axis){.few_tics = true}, -0.1, 0.25, "-0.1|0|0.1|0.2|0.3");
    expect_labels((struct axis){.whole = true}, 0, 0, "0|1");
    expect_labels((struct axis){.log = true}, 3, 4000, "1|10|100|1,000|10,000");
    expect_labels((struct axis){.log = true, .min = 2, .max = 30}, 0, 0, "2|5|10|20");
    expect_labels((struct axis){.log = true, .duration = true}, 1, 900,
                  "1 s|10 s|1 min|10 min|1 h");
}

static void every_range_holds_its_data(void **state)
{
    (void)state;
    struct random random = random_stream(2, "ranges");
    for (int i = 0; i < 3000; i++) {
        double least = pow(10, 16 * random_unit(&random) - 6);
        double most = i % 7 ? least * pow(10, pow(random_unit(&random), 6) * 9) : least;
        struct axis axis = {.log = i % 3 > 0, .duration = i % 3 == 2};
        struct scale scale = scale_fit(&axis, least, most);
        assert_true(scale.min <= least * (1 + 1e-6) && scale.max >= most * (1 - 1e-6));
        assert_true(scale.min < scale.max && scale.tic_count >= 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tics_are_round),
        cmocka_unit_test(every_range_holds_its_data),
    };
    return RUN_TESTS(tests);
}
