/* The routines for AVX-512, with and without its instructions for pairs of integers and of bf16. */
#include "device/routines/routines.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define FEATURES "avx512f,avx512bw,avx512dq,avx512vl,fma,f16c,bmi2"
#define TARGET __attribute__((target(FEATURES)))
#define VECTOR_BYTES 64
#define PANEL_VECTORS 4
#include "device/routines/vectors.inc"

INLINE floats step_f32(floats sums, floats a, floats b)
{
    return _mm512_fmadd_ps(a, b, sums);
}

INLINE doubles step_f64(doubles sums, doubles a, doubles b)
{
    return _mm512_fmadd_pd(a, b, sums);
}

INLINE words step_i16_pairs(words sums, words a, words b)
{
    return sums + (words)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

INLINE __mmask16 first_words(int64_t bytes)
{
    return (__mmask16)((1U << (bytes >> 2)) - 1);
}

INLINE words load_first(const char *from, int64_t bytes)
{
    return (words)_mm512_maskz_loadu_epi32(first_words(bytes), from);
}

INLINE void store_first(char *to, words vector, int64_t bytes)
{
    _mm512_mask_storeu_epi32(to, first_words(bytes), (__m512i)vector);
}

INLINE __m256i load_half(const char *from)
{
    return _mm256_loadu_si256((const void *)from);
}

INLINE words widen_16(const char *from)
{
    return (words)_mm512_cvtepu16_epi32(load_half(from));
}

INLINE words widen_f16(const char *from)
{
    return (words)_mm512_cvtph_ps(load_half(from));
}

INLINE words widen_8(const char *from, bool is_signed)
{
    __m256i bytes = load_half(from);
    return (words)(is_signed ? _mm512_cvtepi8_epi16(bytes) : _mm512_cvtepu8_epi16(bytes));
}

INLINE __m128i load_lane(const char *from)
{
    return _mm_loadu_si128((const void *)from);
}

INLINE words load_lanes(const char *from, int64_t stride)
{
    __m512i vector = _mm512_castsi128_si512(load_lane(from));
    vector = _mm512_inserti32x4(vector, load_lane(from + stride), 1);
    vector = _mm512_inserti32x4(vector, load_lane(from + 2 * stride), 2);
    return (words)_mm512_inserti32x4(vector, load_lane(from + 3 * stride), 3);
}

INLINE words zip(words first, words second, int size, bool upper)
{
    __m512i a = (__m512i)first;
    __m512i b = (__m512i)second;
    if (size == 1)
        return (words)(upper ? _mm512_unpackhi_epi8(a, b) : _mm512_unpacklo_epi8(a, b));
    if (size == 2)
        return (words)(upper ? _mm512_unpackhi_epi16(a, b) : _mm512_unpacklo_epi16(a, b));
    if (size == 4)
        return (words)(upper ? _mm512_unpackhi_epi32(a, b) : _mm512_unpacklo_epi32(a, b));
    return (words)(upper ? _mm512_unpackhi_epi64(a, b) : _mm512_unpacklo_epi64(a, b));
}

#include "device/routines/common.inc"

#undef TARGET
#define TARGET __attribute__((target(FEATURES ",avx512vnni")))

INLINE words step_vnni(words sums, words a, words b)
{
    return (words)_mm512_dpwssd_epi32((__m512i)sums, (__m512i)a, (__m512i)b);
}

#define NAME multiply_vnni
#define WORD uint32_t
#define OPERANDS words
#define SUMS words
#define STEP step_vnni
#include "device/routines/multiply.inc"

#undef TARGET
#define TARGET __attribute__((target(FEATURES ",avx512bf16")))

INLINE floats step_bf16_pairs(floats sums, words a, words b)
{
    return _mm512_dpbf16_ps(sums, (__m512bh)a, (__m512bh)b);
}

#define NAME multiply_bf16_pairs
#define WORD uint32_t
#define OPERANDS words
#define SUMS floats
#define STEP step_bf16_pairs
#include "device/routines/multiply.inc"

const tw_routines tw_routines_avx512 = {
    .row = "avx512",
    .needs = TW_HAS_AVX512,
    .multiply_i16_pairs = multiply_i16_pairs,
    COMMON_ROUTINES,
};

const tw_routines tw_routines_avx512_vnni = {
    .row = "avx512",
    .needs = TW_HAS_AVX512 | TW_HAS_AVX512_VNNI,
    .multiply_i16_pairs = multiply_vnni,
    COMMON_ROUTINES,
};

const tw_routines tw_routines_avx512_bf16 = {
    .row = "avx512",
    .needs = TW_HAS_AVX512 | TW_HAS_AVX512_VNNI | TW_HAS_AVX512_BF16,
    .multiply_i16_pairs = multiply_vnni,
    .multiply_bf16_pairs = multiply_bf16_pairs,
    COMMON_ROUTINES,
};

#endif
