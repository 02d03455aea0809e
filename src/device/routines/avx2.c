/* The routines for AVX2 with FMA and F16C. */
#include "device/routines/routines.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma,f16c")))
#define VECTOR_BYTES 32
#define PANEL_VECTORS 2
#include "device/routines/vectors.inc"

INLINE floats step_f32(floats sums, floats a, floats b)
{
    return _mm256_fmadd_ps(a, b, sums);
}

INLINE doubles step_f64(doubles sums, doubles a, doubles b)
{
    return _mm256_fmadd_pd(a, b, sums);
}

INLINE words step_i16_pairs(words sums, words a, words b)
{
    return sums + (words)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

INLINE __m256i first_words(int64_t bytes)
{
    return (__m256i)((words){0, 4, 8, 12, 16, 20, 24, 28} < (uint32_t)bytes);
}

INLINE words load_first(const char *from, int64_t bytes)
{
    return (words)_mm256_maskload_epi32((const void *)from, first_words(bytes));
}

INLINE void store_first(char *to, words vector, int64_t bytes)
{
    _mm256_maskstore_epi32((void *)to, first_words(bytes), (__m256i)vector);
}

INLINE __m128i load_lane(const char *from)
{
    return _mm_loadu_si128((const void *)from);
}

INLINE words widen_16(const char *from)
{
    return (words)_mm256_cvtepu16_epi32(load_lane(from));
}

INLINE words widen_f16(const char *from)
{
    return (words)_mm256_cvtph_ps(load_lane(from));
}

INLINE words widen_8(const char *from, bool is_signed)
{
    __m128i bytes = load_lane(from);
    return (words)(is_signed ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes));
}

INLINE words load_lanes(const char *from, int64_t stride)
{
    __m256i lower = _mm256_castsi128_si256(load_lane(from));
    return (words)_mm256_inserti128_si256(lower, load_lane(from + stride), 1);
}

INLINE words zip(words first, words second, int size, bool upper)
{
    __m256i a = (__m256i)first;
    __m256i b = (__m256i)second;
    if (size == 1)
        return (words)(upper ? _mm256_unpackhi_epi8(a, b) : _mm256_unpacklo_epi8(a, b));
    if (size == 2)
        return (words)(upper ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b));
    if (size == 4)
        return (words)(upper ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b));
    return (words)(upper ? _mm256_unpackhi_epi64(a, b) : _mm256_unpacklo_epi64(a, b));
}

#include "device/routines/common.inc"

const tw_routines tw_routines_avx2 = {
    .row = "avx2",
    .needs = TW_HAS_AVX2,
    COMMON_ROUTINES,
};

#endif
