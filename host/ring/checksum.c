/* Sums the checksums of an entry's records. */
#include "ring/checksum.h"

#include <devlog/detail/layout.h>

#include <string.h>

static const uint8_t *mix_column(uint32_t *checks, uint32_t count, const uint8_t *column, uint32_t width) {
    for (uint32_t rank = 0; rank < count; ++rank) {
        for (uint32_t i = 0, word; i < width; ++i, column += sizeof word) {
            memcpy(&word, column, sizeof word);
            checks[rank] = devlog_mix(checks[rank], word);
        }
    }
    return column;
}

static uint32_t sum_any(uint32_t fixed_words, uint32_t count, const uint8_t *body, const uint8_t *end) {
    uint32_t checks[32];
    for (uint32_t rank = 0; rank < count; ++rank)
        checks[rank] = devlog_lane_seed(rank);
    for (uint32_t i = 0; i < fixed_words / 4; ++i)
        body = mix_column(checks, count, body, 4);
    if (fixed_words % 4 >= 2)
        body = mix_column(checks, count, body, 2);
    while (body < end)
        body = mix_column(checks, count, body, 1);
    uint32_t sum = 0;
    for (uint32_t rank = 0; rank < count; ++rank)
        sum += checks[rank];
    return sum;
}

/* Checking the entries of whole warps is the drain thread's largest cost. The AVX2 is written by hand, because
 * compilers vectorise devlog_mix with three multiplications where two will do. */
#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

/* Does devlog_mix for eight records at once. */
AVX2 static inline __m256i mix(__m256i state, __m256i words) {
    const __m256i multiplier = _mm256_set1_epi64x(DEVLOG_MULTIPLIER);
    const __m256i even = _mm256_mul_epu32(state ^ words, multiplier);
    const __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64(state ^ words, 32), multiplier);
    return _mm256_blend_epi32(even ^ _mm256_srli_epi64(even, 32), odd ^ _mm256_slli_epi64(odd, 32), 0xaa);
}

AVX2 static inline __m256i load(const uint8_t *column, size_t index) {
    return _mm256_loadu_si256((const void *)(column + index * sizeof(__m256i)));
}

/* These two pick the even and the odd words out of sixteen. */
AVX2 static inline __m256i evens(__m256i low, __m256i high) {
    return _mm256_permute4x64_epi64((__m256i)_mm256_shuffle_ps((__m256)low, (__m256)high, 0x88), 0xd8);
}
AVX2 static inline __m256i odds(__m256i low, __m256i high) {
    return _mm256_permute4x64_epi64((__m256i)_mm256_shuffle_ps((__m256)low, (__m256)high, 0xdd), 0xd8);
}

/* Returns the checksums of the eight records in one quarter of a warp. */
AVX2 static inline __m256i mix_quarter(uint32_t fixed_words, size_t quarter, const uint8_t *column,
                                       const uint8_t *end) {
    const size_t word_bytes = 32 * sizeof(uint32_t);
    const __m256i ranks =
        _mm256_add_epi32(_mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8), _mm256_set1_epi32((int)quarter * 8));
    __m256i checks = _mm256_mullo_epi32(ranks, _mm256_set1_epi32((int)devlog_lane_seed(0)));
    for (uint32_t i = 0; i < fixed_words / 4; ++i, column += 4 * word_bytes) {
        const __m256i a = load(column, quarter * 4), b = load(column, quarter * 4 + 1);
        const __m256i c = load(column, quarter * 4 + 2), d = load(column, quarter * 4 + 3);
        checks = mix(mix(checks, evens(evens(a, b), evens(c, d))), evens(odds(a, b), odds(c, d)));
        checks = mix(mix(checks, odds(evens(a, b), evens(c, d))), odds(odds(a, b), odds(c, d)));
    }
    if (fixed_words % 4 >= 2) {
        const __m256i a = load(column, quarter * 2), b = load(column, quarter * 2 + 1);
        checks = mix(mix(checks, evens(a, b)), odds(a, b));
        column += 2 * word_bytes;
    }
    for (; column < end; column += word_bytes)
        checks = mix(checks, load(column, quarter));
    return checks;
}

AVX2 static uint32_t sum_warp(uint32_t fixed_words, const uint8_t *body, const uint8_t *end) {
    __m256i sums = _mm256_setzero_si256();
    for (size_t quarter = 0; quarter < 4; ++quarter)
        sums = _mm256_add_epi32(sums, mix_quarter(fixed_words, quarter, body, end));
    sums = _mm256_hadd_epi32(sums, sums);
    sums = _mm256_hadd_epi32(sums, sums);
    return (uint32_t)_mm256_extract_epi32(sums, 0) + (uint32_t)_mm256_extract_epi32(sums, 4);
}
#endif

uint32_t checksum_body(uint32_t fixed_words, uint32_t count, const uint8_t *body, uint32_t bytes) {
#ifdef __x86_64__
    if (count == 32 && __builtin_cpu_supports("avx2"))
        return sum_warp(fixed_words, body, body + bytes);
#endif
    return sum_any(fixed_words, count, body, body + bytes);
}
