#include "index/simd_filter.h"

static uint32_t filter_portable(const struct room_entry *entries, uint32_t count,
                                const struct room_entry *need, uint32_t *kept)
{
    struct room_entry least = *need;
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        kept[found] = i;
        found += (uint32_t)((entries[i].largest_free >= least.largest_free) &
                            (entries[i].cpu_milli >= least.cpu_milli) &
                            (entries[i].memory_mib >= least.memory_mib) &
                            (entries[i].order >= least.order));
    }
    return found;
}

static struct room_entry summarise_portable(const struct room_entry *entries, uint32_t count)
{
    struct room_entry summary = entries[0];
    for (uint32_t i = 1; i < count; i++)
        summary = best_of(summary, entries[i]);
    return summary;
}

static uint32_t peak_portable(const uint8_t *marks, uint32_t count)
{
    uint8_t top = 0;
    for (const uint8_t *grain = marks; grain < marks + count; grain += PEAK_GRAIN)
        for (int i = 0; i < PEAK_GRAIN; i++)
            top = MAX(grain[i], top);
    return (uint32_t)((const uint8_t *)memchr(marks, top, count) - marks);
}

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,popcnt")))

/* A bit for each of eight entries that passes. */
AVX2 static inline uint32_t passing_eight(const struct room_entry *entries, __m256i least)
{
    const __m256i *pairs = (const void *)entries;
    __m256i low = _mm256_packs_epi32(_mm256_cmpgt_epi32(least, _mm256_loadu_si256(pairs)),
                                     _mm256_cmpgt_epi32(least, _mm256_loadu_si256(pairs + 1)));
    __m256i high = _mm256_packs_epi32(_mm256_cmpgt_epi32(least, _mm256_loadu_si256(pairs + 2)),
                                      _mm256_cmpgt_epi32(least, _mm256_loadu_si256(pairs + 3)));
    __m256i passes = _mm256_cmpeq_epi32(_mm256_packs_epi16(low, high), _mm256_setzero_si256());
    /* Packing leaves the even entries in one half, and the odd ones in the other. */
    passes = _mm256_permutevar8x32_epi32(passes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    return (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(passes));
}

/* The positions of the set bits of each byte, one to a byte, the lowest first. */
#define BIT(byte, n) ((uint64_t)((byte) >> (n)&1))
#define AFTER(byte, n, later) (BIT(byte, n) * (n) | (later) << 8 * BIT(byte, n))
#define ROW(b)                                                                                     \
    AFTER(b, 0,                                                                                    \
          AFTER(b, 1,                                                                              \
                AFTER(b, 2, AFTER(b, 3, AFTER(b, 4, AFTER(b, 5, AFTER(b, 6, BIT(b, 7) * 7)))))))
#define ROWS_4(b) ROW(b), ROW((b) + 1), ROW((b) + 2), ROW((b) + 3)
#define ROWS_16(b) ROWS_4(b), ROWS_4((b) + 4), ROWS_4((b) + 8), ROWS_4((b) + 12)
#define ROWS_64(b) ROWS_16(b), ROWS_16((b) + 16), ROWS_16((b) + 32), ROWS_16((b) + 48)
static const uint64_t set_bits[256] = {ROWS_64(0), ROWS_64(64), ROWS_64(128), ROWS_64(192)};

AVX2 static inline uint32_t keep_eight(uint32_t bits, __m256i first, uint32_t *kept)
{
    __m256i positions = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&set_bits[bits]));
    _mm256_storeu_si256((void *)kept, _mm256_add_epi32(positions, first));
    return (uint32_t)__builtin_popcount(bits);
}

AVX2 static uint32_t filter_avx2(const struct room_entry *entries, uint32_t count,
                                 const struct room_entry *need, uint32_t *kept)
{
    __m256i least = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)need));
    __m256i first = _mm256_setzero_si256();
    uint32_t found = 0;
    if (count == 0)
        return 0;
    for (; count > 8; count -= 8, entries += 8) {
        found += keep_eight(passing_eight(entries, least), first, kept + found);
        first = _mm256_add_epi32(first, _mm256_set1_epi32(8));
    }
    return found +
           keep_eight(passing_eight(entries, least) & ((1U << count) - 1), first, kept + found);
}

AVX2 static struct room_entry summarise_avx2(const struct room_entry *entries, uint32_t count)
{
    __m256i most = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)&entries[count - 1]));
    for (const struct room_entry *last = &entries[count - 1]; entries < last; entries += 2)
        most = _mm256_max_epi32(most, _mm256_loadu_si256((const void *)entries));
    struct room_entry summary;
    _mm_storeu_si128((void *)&summary, _mm_max_epi32(_mm256_castsi256_si128(most),
                                                     _mm256_extracti128_si256(most, 1)));
    return summary;
}

AVX2 static inline uint8_t highest_byte(__m256i bytes)
{
    __m128i half = _mm_max_epu8(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
    __m128i inverted = _mm_xor_si128(half, _mm_set1_epi8(-1));
    return (uint8_t)~_mm_cvtsi128_si32(
        _mm_minpos_epu16(_mm_min_epu8(inverted, _mm_srli_epi16(inverted, 8))));
}

AVX2 static inline __m256i highest_of_grain(const uint8_t *marks)
{
    const __m256i *at = (const void *)marks;
    return _mm256_max_epu8(_mm256_max_epu8(_mm256_loadu_si256(at), _mm256_loadu_si256(at + 1)),
                           _mm256_max_epu8(_mm256_loadu_si256(at + 2), _mm256_loadu_si256(at + 3)));
}

AVX2 static inline uint64_t matching_64(const uint8_t *marks, __m256i wanted)
{
    const __m256i *at = (const void *)marks;
    uint64_t low =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(at), wanted));
    uint64_t high =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(at + 1), wanted));
    return low | high << 32;
}

/* Each byte lane keeps its highest mark and the first grain that had it, so no branch depends on
 * the marks. */
AVX2 static uint32_t peak_avx2(const uint8_t *marks, uint32_t count)
{
    __m256i top = highest_of_grain(marks);
    __m256i grain = _mm256_set1_epi8(-1); /* counts down, so that the first is the highest */
    __m256i first = grain;
    for (const uint8_t *at = marks + PEAK_GRAIN; at < marks + count; at += PEAK_GRAIN) {
        __m256i higher = _mm256_max_epu8(top, highest_of_grain(at));
        grain = _mm256_add_epi8(grain, _mm256_set1_epi8(-1));
        first = _mm256_blendv_epi8(grain, first, _mm256_cmpeq_epi8(higher, top));
        top = higher;
    }
    __m256i wanted = _mm256_set1_epi8((char)highest_byte(top));
    uint32_t start =
        (UINT8_MAX - highest_byte(_mm256_and_si256(first, _mm256_cmpeq_epi8(top, wanted)))) *
        (uint32_t)PEAK_GRAIN;
    start += matching_64(marks + start, wanted) ? 0 : 64;
    return start + (uint32_t)__builtin_ctzll(matching_64(marks + start, wanted));
}

#endif

const struct vectors *ps_vectors(enum vector_set set)
{
    static const struct vectors portable = {
        .filter = filter_portable, .summarise = summarise_portable, .peak = peak_portable};
#if defined(__x86_64__)
    static const struct vectors avx2 = {
        .filter = filter_avx2, .summarise = summarise_avx2, .peak = peak_avx2};
    if (set == VECTORS_AVX2 && __builtin_cpu_supports("avx2"))
        return &avx2;
#endif
    return set == VECTORS_PORTABLE ? &portable : NULL;
}

const struct vectors *ps_fastest_vectors(void)
{
    const struct vectors *vectors = ps_vectors(VECTORS_AVX2);
    return vectors ? vectors : ps_vectors(VECTORS_PORTABLE);
}
