#include "index/sieve.h"

#include <stddef.h>

static inline uint32_t sift_from(const struct entry *entries, uint32_t first, uint32_t count,
                                 struct entry need, uint32_t *kept)
{
    uint32_t found = 0;
    for (uint32_t i = first; i < count; i++) {
        kept[found] = i;
        found +=
            (uint32_t)((entries[i].reach >= need.reach) & (entries[i].cpu_milli >= need.cpu_milli) &
                       (entries[i].memory_mib >= need.memory_mib) &
                       (entries[i].order >= need.order));
    }
    return found;
}

static uint32_t sift_portable(const struct entry *entries, uint32_t count, const struct entry *need,
                              uint32_t *kept)
{
    return sift_from(entries, 0, count, *need, kept);
}

#if defined(__x86_64__)
#include <immintrin.h>

/* `short_of` has four bits for each entry, set where it has less than is needed. The result has the
 * lowest of the four set for each entry that passes. */
static inline uint64_t passing(uint64_t short_of)
{
    short_of |= short_of >> 1;
    return ~(short_of | short_of >> 2) & UINT64_C(0x1111111111111111);
}

__attribute__((target("avx2"))) static uint32_t
sift_avx2(const struct entry *entries, uint32_t count, const struct entry *need, uint32_t *kept)
{
    __m256i least = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)need));
    uint32_t found = 0;
    uint32_t i = 0;
    for (; i + 8 <= count; i += 8) {
        uint64_t short_of = 0;
#pragma GCC unroll 4
        for (uint32_t pair = 0; pair < 4; pair++) {
            __m256i two = _mm256_loadu_si256((const void *)&entries[i + 2 * pair]);
            int bits = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(least, two)));
            short_of |= (uint64_t)bits << 8 * pair;
        }
        for (uint32_t bits = (uint32_t)passing(short_of); bits; bits &= bits - 1)
            kept[found++] = i + (uint32_t)__builtin_ctz(bits) / 4;
    }
    return found + sift_from(entries, i, count, *need, kept + found);
}

__attribute__((target("avx512f,bmi2,popcnt"))) static uint32_t
sift_avx512(const struct entry *entries, uint32_t count, const struct entry *need, uint32_t *kept)
{
    __m512i least = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)need));
    __m512i indices = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i += 16) {
        uint64_t present = _bzhi_u64(UINT64_MAX, 4 * (count - i < 16 ? count - i : 16));
        uint64_t short_of = ~present;
#pragma GCC unroll 4
        for (uint32_t quad = 0; quad < 4; quad++) {
            /* A masked load does not touch the entries that are not there. */
            uint32_t first = i + 4 * quad < count ? i + 4 * quad : count - 1;
            __m512i four =
                _mm512_maskz_loadu_epi32((__mmask16)(present >> 16 * quad), &entries[first]);
            short_of |= (uint64_t)_mm512_cmpgt_epi32_mask(least, four) << 16 * quad;
        }
        __mmask16 passed = (__mmask16)_pext_u64(passing(short_of), UINT64_C(0x1111111111111111));
        _mm512_storeu_si512(kept + found, _mm512_maskz_compress_epi32(passed, indices));
        found += (uint32_t)__builtin_popcount(passed);
        indices = _mm512_add_epi32(indices, _mm512_set1_epi32(16));
    }
    return found;
}
#endif

sieve_t *ps_sieve(enum sieve_kind kind)
{
#if defined(__x86_64__)
    if (kind == SIEVE_AVX512 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("bmi2"))
        return sift_avx512;
    if (kind == SIEVE_AVX2 && __builtin_cpu_supports("avx2"))
        return sift_avx2;
#endif
    return kind == SIEVE_PORTABLE ? sift_portable : NULL;
}

sieve_t *ps_fastest_sieve(void)
{
    sieve_t *sieve = ps_sieve(SIEVE_AVX512);
    sieve = sieve ? sieve : ps_sieve(SIEVE_AVX2);
    return sieve ? sieve : sift_portable;
}
