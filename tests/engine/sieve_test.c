#include "index/sieve.h"

#include "base/random.h"
#include "support/test.h"

/* Each instruction set that this processor has, at every length, against the plain rule. */
static void every_sieve_keeps_the_same_entries(void **state)
{
    (void)state;
    struct random random = random_stream(1, "sieve");
    const struct entry need = {
        .reach = 0, .cpu_milli = 1, .memory_mib = 1, .order = item_order(200)};
    assert_non_null(ps_sieve(SIEVE_PORTABLE));
    for (uint32_t count = 1; count <= SIEVE_BATCH; count++) {
        struct entry *entries = calloc(count, sizeof *entries); /* exact, for the sanitizer */
        uint32_t expected[SIEVE_BATCH];
        uint32_t kept = 0;
        for (uint32_t i = 0; i < count; i++) {
            entries[i] = (struct entry){(int32_t)random_below(&random, 4) - 1,
                                        (int32_t)random_below(&random, 4),
                                        random_below(&random, 4) ? INT32_MAX : 0, item_order(i)};
            if (entries[i].reach >= 0 && entries[i].cpu_milli >= 1 && entries[i].memory_mib >= 1 &&
                i <= 200)
                expected[kept++] = i;
        }
        for (enum sieve_kind kind = SIEVE_PORTABLE; kind <= SIEVE_AVX512; kind++) {
            uint32_t ranks[SIEVE_BATCH];
            if (!ps_sieve(kind))
                continue;
            assert_int_equal(ps_sieve(kind)(entries, count, &need, ranks), kept);
            assert_memory_equal(ranks, expected, kept * sizeof *ranks);
        }
        free(entries);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_sieve_keeps_the_same_entries)};
    return RUN_TESTS(tests);
}
