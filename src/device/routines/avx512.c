/* The routines for AVX-512, with and without its instructions for narrow integers and for bf16. */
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

/* The instruction takes one signed operand and one unsigned. So the left one's bytes have their top
   bits flipped, which moves them by 128 into the other range. */
#define TOP_BITS 0x80808080U

INLINE words step_flipped_i8(words sums, words a, words b)
{
    return (words)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)(a ^ TOP_BITS), (__m512i)b);
}

INLINE words step_flipped_u8(words sums, words a, words b)
{
    return (words)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)b, (__m512i)(a ^ TOP_BITS));
}

#define NAME multiply_flipped_i8
#define WORD uint32_t
#define OPERANDS words
#define SUMS words
#define STEP step_flipped_i8
#include "device/routines/multiply.inc"

#define NAME multiply_flipped_u8
#define WORD uint32_t
#define OPERANDS words
#define SUMS words
#define STEP step_flipped_u8
#include "device/routines/multiply.inc"

/* Flipping adds the same to every row of results, and a row of zeros shows how much. */
INLINE void multiply_quads(const tw_block *block, tw_multiplier *multiply_flipped)
{
    static const uint32_t zero = 0;
    char excess[TW_BLOCK_ROW_BYTES];
    tw_block zeros = *block;
    zeros.left = (const char *)&zero;
    zeros.left_row_stride = zeros.left_step_stride = 0;
    zeros.addend = NULL;
    zeros.result = excess;
    zeros.rows = 1;
    multiply_flipped(&zeros);
    multiply_flipped(block);
    int64_t bytes = block->columns * (int64_t)sizeof(uint32_t);
    for (int64_t row = 0; row < block->rows; row++) {
        char *sums = block->result + row * block->result_stride;
        for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
            words exact = load_up_to(sums + at, bytes - at) - load_up_to(excess + at, bytes - at);
            store_up_to(sums + at, exact, bytes - at);
        }
    }
}

TARGET static void multiply_i8_quads(const tw_block *block)
{
    multiply_quads(block, multiply_flipped_i8);
}

TARGET static void multiply_u8_quads(const tw_block *block)
{
    multiply_quads(block, multiply_flipped_u8);
}

TARGET static void quad_lines(const tw_move *given)
{
    const tw_move move = *given;
    const int64_t width = VECTOR_BYTES / sizeof(uint32_t);
    for (int64_t line = 0; line < move.lines; line += 4) {
        const char *from = move.from + line * move.from_stride;
        int64_t lines = tw_least(4, move.lines - line);
        for (int64_t i = 0; i < lines; i++)
            prefetch_line(from + i * move.from_stride, move.from_stride, move.count);
        for (int64_t at = 0; at < move.count; at += width) {
            int64_t bytes = 4 * tw_least(width, move.count - at);
            words quads = {0};
            for (int64_t i = 0; i < lines; i++) {
                __m128i part =
                    _mm_maskz_loadu_epi8(first_words(bytes), from + i * move.from_stride + at);
                quads |= (words)_mm512_cvtepu8_epi32(part) << (uint32_t)(8 * i);
            }
            store_first(move.to + line / 4 * move.to_stride + 4 * at, quads, bytes);
        }
    }
}

#define QUAD_ROUTINES                                                               \
    .multiply_i8_quads = multiply_i8_quads, .multiply_u8_quads = multiply_u8_quads, \
    .quad_lines = quad_lines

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
    COMMON_ROUTINES,
};

const tw_routines tw_routines_avx512_vnni = {
    .row = "avx512",
    .needs = TW_HAS_AVX512 | TW_HAS_AVX512_VNNI,
    QUAD_ROUTINES,
    COMMON_ROUTINES,
};

const tw_routines tw_routines_avx512_bf16 = {
    .row = "avx512",
    .needs = TW_HAS_AVX512 | TW_HAS_AVX512_VNNI | TW_HAS_AVX512_BF16,
    QUAD_ROUTINES,
    .multiply_bf16_pairs = multiply_bf16_pairs,
    COMMON_ROUTINES,
};

#endif
