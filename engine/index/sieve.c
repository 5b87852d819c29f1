#include "index/sieve.h"

#include <stddef.h>

static uint32_t sift_portable(const struct entry *entries, uint32_t count, const struct entry *need,
                              uint32_t *ranks)
{
    struct entry least = *need;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        ranks[kept] = entries[i].rank;
        kept += (uint32_t)((entries[i].reach >= least.reach) &
                           (entries[i].cpu_milli >= least.cpu_milli) &
                           (entries[i].memory_mib >= least.memory_mib));
    }
    return kept;
}

#if defined(__x86_64__)
#include <immintrin.h>

/* `short_of` has four bits for each entry, set where it has less than is needed. */
static inline uint32_t keep_sufficient(const struct entry *entries, uint64_t short_of,
                                       uint64_t present, uint32_t *ranks)
{
    uint32_t kept = 0;
    uint64_t passing = ~(short_of | short_of >> 1 | short_of >> 2) & present;
    for (passing &= UINT64_C(0x1111111111111111); passing; passing &= passing - 1)
        ranks[kept++] = entries[__builtin_ctzll(passing) / 4].rank;
    return kept;
}

__attribute__((target("avx2"))) static uint32_t
sift_avx2(const struct entry *entries, uint32_t count, const struct entry *need, uint32_t *ranks)
{
    __m256i least = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)need));
    uint32_t kept = 0;
    uint32_t i = 0;
    for (; i + 8 <= count; i += 8) {
        uint64_t short_of = 0;
#pragma GCC unroll 4
        for (uint32_t pair = 0; pair < 4; pair++) {
            __m256i two = _mm256_loadu_si256((const void *)&entries[i + 2 * pair]);
            int bits = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(least, two)));
            short_of |= (uint64_t)bits << 8 * pair;
        }
        kept += keep_sufficient(entries + i, short_of, UINT32_MAX, ranks + kept);
    }
    return kept + sift_portable(entries + i, count - i, need, ranks + kept);
}

__attribute__((target("avx512f"))) static uint32_t
sift_avx512(const struct entry *entries, uint32_t count, const struct entry *need, uint32_t *ranks)
{
    __m512i least = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)need));
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i += 16) {
        uint64_t present = count - i < 16 ? (UINT64_C(1) << 4 * (count - i)) - 1 : UINT64_MAX;
        uint64_t short_of = 0;
#pragma GCC unroll 4
        for (uint32_t quad = 0; quad < 4; quad++) {
            /* A masked load does not touch the entries that are not there. */
            const struct entry *first = i + 4 * quad < count ? &entries[i + 4 * quad] : entries;
            __m512i four = _mm512_maskz_loadu_epi32((__mmask16)(present >> 16 * quad), first);
            short_of |= (uint64_t)_mm512_cmpgt_epi32_mask(least, four) << 16 * quad;
        }
        kept += keep_sufficient(entries + i, short_of, present, ranks + kept);
    }
    return kept;
}
#endif

sieve_t *ps_sieve(enum sieve_kind kind)
{
#if defined(__x86_64__)
    if (kind == SIEVE_AVX512 && __builtin_cpu_supports("avx512f"))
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
