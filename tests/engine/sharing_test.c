/* The text of a sharing strategy, parsed. */
#include "packsim.h"
#include "support/test.h"

static void a_strategy_and_its_argument_are_told_apart(void **state)
{
    (void)state;
    const struct {
        const char *text, *argument;
        enum ps_strategy strategy;
        bool time_sliced;
    } cases[] = {{"exclusive", NULL, PS_EXCLUSIVE, false},
                 {"mps:4", "4", PS_MPS, false},
                 {"mig", NULL, PS_MIG, false},
                 {"mig:7g.40gb", "7g.40gb", PS_MIG_FIXED, false},
                 {"mig:7g.40gb/2", "7g.40gb/2", PS_MIG_FIXED, true},
                 {"partition:CPX", "CPX", PS_PARTITION, false}};
    struct ps_sharing sharing;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_true(ps_sharing_parse(cases[i].text, &sharing));
        assert_int_equal(sharing.strategy, cases[i].strategy);
        assert_int_equal(sharing.time_sliced, cases[i].time_sliced);
        assert_string_equal(sharing.argument ? sharing.argument : "none",
                            cases[i].argument ? cases[i].argument : "none");
    }
    assert_false(ps_sharing_parse("migrate", &sharing));
}

static void a_layout_is_read_term_by_term(void **state)
{
    (void)state;
    const char *layout = "3g.20gb+2x1g.5gb/2";
    struct ps_layout_term term;
    assert_true(ps_layout_next(&layout, &term));
    assert_true(term.count == 1 && term.profile_length == 7);
    assert_memory_equal(term.profile, "3g.20gb", 7);
    assert_true(ps_layout_next(&layout, &term));
    assert_true(term.count == 2 && term.profile_length == 6);
    assert_memory_equal(term.profile, "1g.5gb", 6);
    assert_false(ps_layout_next(&layout, &term));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_strategy_and_its_argument_are_told_apart),
        cmocka_unit_test(a_layout_is_read_term_by_term),
    };
    return RUN_TESTS(tests);
}
