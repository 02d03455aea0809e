/* The routines for the vectors that every processor of an architecture has: SSE2 or NEON. */
#define TARGET
#define VECTOR_BYTES 16
#include "device/routines/vectors.inc"

INLINE words load_first(const char *from, int64_t bytes)
{
    words vector = {0};
    UNROLLED
    for (int64_t i = 0; i < 3; i++) {
        uint32_t word = 0;
        if (4 * i < bytes)
            memcpy(&word, from + 4 * i, sizeof word);
        vector[i] = word;
    }
    return vector;
}

INLINE void store_first(char *to, words vector, int64_t bytes)
{
    UNROLLED
    for (int64_t i = 0; i < 3; i++) {
        uint32_t word = vector[i];
        if (4 * i < bytes)
            memcpy(to + 4 * i, &word, sizeof word);
    }
}

INLINE words load_lanes(const char *from, int64_t stride)
{
    (void)stride;
    return load(from);
}

#if defined(__x86_64__)
#include <emmintrin.h>

#define ROW "x86-64"
#define PANEL_VECTORS 2

/* There is no fused instruction here, so each product is rounded. */
INLINE floats step_f32(floats sums, floats a, floats b)
{
    return sums + a * b;
}

INLINE doubles step_f64(doubles sums, doubles a, doubles b)
{
    return sums + a * b;
}

INLINE words step_i16_pairs(words sums, words a, words b)
{
    return sums + (words)_mm_madd_epi16((__m128i)a, (__m128i)b);
}

INLINE __m128i load_half(const char *from)
{
    long long half;
    memcpy(&half, from, sizeof half);
    return _mm_cvtsi64_si128(half);
}

INLINE words widen_16(const char *from)
{
    return (words)_mm_unpacklo_epi16(load_half(from), _mm_setzero_si128());
}

/* Scaling by the difference between the formats' biases also normalises denormals. */
INLINE words widen_f16(const char *from)
{
    words half = widen_16(from);
    words magnitude = (words)((floats)((half & 0x7FFF) << 13) * 0x1p112F);
    words not_finite = (words)((half & 0x7C00) == 0x7C00);
    return (half & 0x8000) << 16 | magnitude | (not_finite & 0x7F800000);
}

INLINE words widen_8(const char *from, bool is_signed)
{
    __m128i doubled = _mm_unpacklo_epi8(load_half(from), load_half(from));
    return (words)(is_signed ? _mm_srai_epi16(doubled, 8) : _mm_srli_epi16(doubled, 8));
}

INLINE words zip(words first, words second, int size, bool upper)
{
    __m128i a = (__m128i)first;
    __m128i b = (__m128i)second;
    if (size == 1)
        return (words)(upper ? _mm_unpackhi_epi8(a, b) : _mm_unpacklo_epi8(a, b));
    if (size == 2)
        return (words)(upper ? _mm_unpackhi_epi16(a, b) : _mm_unpacklo_epi16(a, b));
    if (size == 4)
        return (words)(upper ? _mm_unpackhi_epi32(a, b) : _mm_unpacklo_epi32(a, b));
    return (words)(upper ? _mm_unpackhi_epi64(a, b) : _mm_unpacklo_epi64(a, b));
}

#else
#include <arm_neon.h>

#define ROW "neon"
#define PANEL_VECTORS 4

INLINE floats step_f32(floats sums, floats a, floats b)
{
    return vfmaq_f32(sums, a, b);
}

INLINE doubles step_f64(doubles sums, doubles a, doubles b)
{
    return vfmaq_f64(sums, a, b);
}

INLINE words step_i16_pairs(words sums, words a, words b)
{
    int32x4_t lower = vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b));
    return sums + (words)vpaddq_s32(lower, vmull_high_s16((int16x8_t)a, (int16x8_t)b));
}

INLINE uint8x8_t load_half(const char *from)
{
    return vld1_u8((const uint8_t *)from);
}

INLINE words widen_16(const char *from)
{
    return (words)vmovl_u16((uint16x4_t)load_half(from));
}

INLINE words widen_f16(const char *from)
{
    return (words)vcvt_f32_f16((float16x4_t)load_half(from));
}

INLINE words widen_8(const char *from, bool is_signed)
{
    return is_signed ? (words)vmovl_s8((int8x8_t)load_half(from))
                     : (words)vmovl_u8(load_half(from));
}

#define ZIP(suffix, type) \
    (words)(upper ? vzip2q_##suffix((type)a, (type)b) : vzip1q_##suffix((type)a, (type)b))

INLINE words zip(words a, words b, int size, bool upper)
{
    if (size == 1)
        return ZIP(u8, uint8x16_t);
    if (size == 2)
        return ZIP(u16, uint16x8_t);
    return size == 4 ? ZIP(u32, uint32x4_t) : ZIP(u64, uint64x2_t);
}

#endif

#include "device/routines/common.inc"

const tw_routines tw_routines_baseline = {
    .row = ROW,
    COMMON_ROUTINES,
};
