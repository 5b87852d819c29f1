#include "index/simd_filter.h"

#include "base/random.h"
#include "support/test.h"

/* Each instruction set that this processor has, at every length, against the plain rule. */
static void every_filter_keeps_the_same_entries(void **state)
{
    (void)state;
    struct random random = random_stream(1, "sieve");
    const struct room_entry need = {
        .largest_free = 0, .cpu_milli = 1, .memory_mib = 1, .order = item_order(200)};
    assert_non_null(ps_vectors(VECTORS_PORTABLE));
    for (uint32_t count = 1; count <= FILTER_BATCH; count++) {
        struct room_entry *entries = calloc(count + FILTER_OVERREAD, sizeof *entries);
        for (uint32_t i = count; i < count + FILTER_OVERREAD; i++)
            entries[i] = need; /* they would pass */
        uint32_t expected[FILTER_BATCH];
        uint32_t kept = 0;
        for (uint32_t i = 0; i < count; i++) {
            entries[i] = (struct room_entry){
                (int32_t)random_below(&random, 4) - 1, (int32_t)random_below(&random, 4),
                random_below(&random, 4) ? INT32_MAX : 0, item_order(i)};
            if (entries[i].largest_free >= 0 && entries[i].cpu_milli >= 1 &&
                entries[i].memory_mib >= 1 && i <= 200)
                expected[kept++] = i;
        }
        for (enum vector_set kind = VECTORS_PORTABLE; kind <= VECTORS_AVX2; kind++) {
            uint32_t ranks[FILTER_BATCH];
            if (!ps_vectors(kind))
                continue;
            assert_int_equal(ps_vectors(kind)->filter(entries, count, &need, ranks), kept);
            assert_memory_equal(ranks, expected, kept * sizeof *ranks);
        }
        free(entries);
    }
}

static void every_summary_has_the_most_of_each(void **state)
{
    struct random random = random_stream(1, "summary");
    for (uint32_t trial = 0; trial < 200; trial++) {
        struct room_entry entries[20];
        uint32_t count = 1 + trial % 19;
        for (uint32_t i = 0; i < 20; i++)
            entries[i] =
                i < count ? (struct room_entry){-1, 0, 5, -9} : (struct room_entry){99, 99, 99, 99};
        entries[random_below(&random, count)].largest_free = 1;
        entries[random_below(&random, count)].cpu_milli = 2;
        entries[random_below(&random, count)].memory_mib = 6;
        entries[random_below(&random, count)].order = -4;
        for (enum vector_set set = VECTORS_PORTABLE; set <= VECTORS_AVX2; set++) {
            if (!ps_vectors(set))
                continue;
            struct room_entry summary = ps_vectors(set)->summarise(entries, count);
            assert_memory_equal(&summary, (&(struct room_entry){1, 2, 6, -4}), sizeof summary);
        }
    }
}

static void every_peak_is_the_first_of_the_highest(void **state)
{
    struct random random = random_stream(1, "peak");
    for (int trial = 0; trial < 2000; trial++) {
        uint8_t marks[5 * PEAK_GRAIN];
        uint32_t count = (1 + random_below(&random, 5)) * PEAK_GRAIN;
        uint32_t top = random_below(&random, 256);
        uint32_t first = random_below(&random, top ? count : 1);
        for (uint32_t i = 0; i < sizeof marks; i++)
            marks[i] = (uint8_t)(i >= count ? 255 : random_below(&random, top + (i >= first)));
        marks[first] = (uint8_t)top;
        for (enum vector_set set = VECTORS_PORTABLE; set <= VECTORS_AVX2; set++)
            if (ps_vectors(set))
                assert_int_equal(ps_vectors(set)->peak(marks, count), first);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_filter_keeps_the_same_entries),
                                       cmocka_unit_test(every_summary_has_the_most_of_each),
                                       cmocka_unit_test(every_peak_is_the_first_of_the_highest)};
    return RUN_TESTS(tests);
}
