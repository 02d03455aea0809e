/* The routines that every instruction set has, written over a few operations that the includer
   defines:
     step_f32, step_f64, step_i16_pairs   sums + a * b
     load_first, store_first              the first bytes of a vector, in whole words
     widen_16, widen_f16, widen_8         a vector from half a vector's worth of memory
     load_lanes                           a vector whose lanes come from places a stride apart
     zip                                  in each lane, alternate the elements of two half lanes */

#define NAME multiply_f32
#define WORD float
#define OPERANDS floats
#define SUMS floats
#define STEP step_f32
#include "device/routines/multiply.inc"

#define NAME multiply_f64
#define WORD double
#define OPERANDS doubles
#define SUMS doubles
#define STEP step_f64
#include "device/routines/multiply.inc"

#define NAME multiply_i16_pairs
#define WORD uint32_t
#define OPERANDS words
#define SUMS words
#define STEP step_i16_pairs
#include "device/routines/multiply.inc"

typedef enum {
    UNCHANGED,
    FROM_F16,
    FROM_BF16,
    FROM_I8,
    FROM_U8
} conversion;

INLINE words load_converted(const char *from, conversion kind)
{
    switch (kind) {
    case UNCHANGED:
        break;
    case FROM_F16:
        return widen_f16(from);
    case FROM_BF16:
        return widen_16(from) << 16;
    case FROM_I8:
    case FROM_U8:
        return widen_8(from, kind == FROM_I8);
    }
    return load(from);
}

/* Lines are often a page or more apart, where the processor's own prefetching gives up. */
INLINE void prefetch_line(const char *from, int64_t stride, int64_t bytes)
{
    const int64_t lines_ahead = 16;
    for (int64_t at = 0; at < bytes; at += TW_CACHE_LINE)
        __builtin_prefetch(from + lines_ahead * stride + at, 0, 2);
}

/* `size` is that of a converted element. A line's last vector overlaps the one before it. */
INLINE void convert(const tw_move *given, conversion kind, int64_t size)
{
    const tw_move move = *given;
    const int halved = kind != UNCHANGED;
    const int64_t bytes = move.count * size;
    for (int64_t line = 0; line < move.lines; line++) {
        const char *from = move.from + line * move.from_stride;
        char *to = move.to + line * move.to_stride;
        prefetch_line(from, move.from_stride, bytes >> halved);
        if (bytes >= VECTOR_BYTES) {
            int64_t last = bytes - VECTOR_BYTES;
            for (int64_t at = 0; at < last; at += VECTOR_BYTES)
                store(to + at, load_converted(from + (at >> halved), kind));
            store(to + last, load_converted(from + (last >> halved), kind));
        } else if (kind == UNCHANGED) {
            memcpy(to, from, (size_t)bytes);
        } else {
            char staged[VECTOR_BYTES] = {0};
            memcpy(staged, from, (size_t)bytes / 2);
            store(staged, load_converted(staged, kind));
            memcpy(to, staged, (size_t)bytes);
        }
    }
}

#define DEFINE_CONVERSION(name, kind, type)      \
    TARGET static void name(const tw_move *move) \
    {                                            \
        convert(move, kind, sizeof(type));       \
    }

DEFINE_CONVERSION(copy_8, UNCHANGED, uint8_t)
DEFINE_CONVERSION(copy_16, UNCHANGED, uint16_t)
DEFINE_CONVERSION(copy_32, UNCHANGED, uint32_t)
DEFINE_CONVERSION(copy_64, UNCHANGED, uint64_t)
DEFINE_CONVERSION(f16_to_f32, FROM_F16, float)
DEFINE_CONVERSION(bf16_to_f32, FROM_BF16, float)
DEFINE_CONVERSION(i8_to_i16, FROM_I8, int16_t)
DEFINE_CONVERSION(u8_to_i16, FROM_U8, int16_t)

INLINE void pair_line(char *to, const char *low, const char *high, int64_t count)
{
    const int64_t width = VECTOR_BYTES / sizeof(uint32_t);
    int64_t i = 0;
    for (; i + width <= count; i += width) {
        words upper = high ? widen_16(high + 2 * i) << 16 : (words){0};
        store(to + 4 * i, widen_16(low + 2 * i) | upper);
    }
    for (; i < count; i++) {
        uint16_t pair[2] = {0};
        memcpy(&pair[0], low + 2 * i, sizeof pair[0]);
        if (high)
            memcpy(&pair[1], high + 2 * i, sizeof pair[1]);
        memcpy(to + 4 * i, pair, sizeof pair);
    }
}

TARGET static void pair_lines(const tw_move *given)
{
    const tw_move move = *given;
    for (int64_t line = 0; line < move.lines; line += 2) {
        const char *low = move.from + line * move.from_stride;
        prefetch_line(low, move.from_stride, 2 * move.count);
        prefetch_line(low + move.from_stride, move.from_stride, 2 * move.count);
        pair_line(move.to + line / 2 * move.to_stride, low,
                  line + 1 < move.lines ? low + move.from_stride : NULL, move.count);
    }
}

/* Turns a vector's worth of lines, each a lane long. Every lane holds its own square, and zipping
   vector i with vector i + side / 2 once for each bit of `side` transposes them all. */
INLINE void transpose_strip(const tw_move *move, int64_t line, int64_t element, int size)
{
    const int side = LANE_BYTES / size;
    const char *from = move->from + line * move->from_stride + element * size;
    char *to = move->to + element * move->to_stride + line * size;
    words vectors[LANE_BYTES];
    UNROLLED
    for (int i = 0; i < side; i++)
        vectors[i] = load_lanes(from + i * move->from_stride, side * move->from_stride);
    UNROLLED
    for (int round = 0; round < __builtin_ctz((unsigned)side); round++) {
        words zipped[LANE_BYTES];
        UNROLLED
        for (int i = 0; i < side; i++)
            zipped[i] = zip(vectors[i / 2], vectors[i / 2 + side / 2], size, i % 2);
        UNROLLED
        for (int i = 0; i < side; i++)
            vectors[i] = zipped[i];
    }
    UNROLLED
    for (int i = 0; i < side; i++)
        store(to + i * move->to_stride, vectors[i]);
}

/* Strips at the far edges overlap their neighbours. */
INLINE void transpose_sized(const tw_move *given, int size)
{
    const tw_move move = *given;
    const int64_t height = VECTOR_BYTES / size;
    const int64_t width = LANE_BYTES / size;
    if (move.lines >= height && move.count >= width) {
        for (int64_t line = 0; line < move.lines; line += height) {
            for (int64_t element = 0; element < move.count; element += width)
                transpose_strip(&move, tw_least(line, move.lines - height),
                                tw_least(element, move.count - width), size);
        }
    } else if (height > width && move.lines >= width && move.count >= width) {
        tw_routines_baseline.transpose(given, size);
    } else {
        for (int64_t line = 0; line < move.lines; line++) {
            for (int64_t element = 0; element < move.count; element++)
                memcpy(move.to + element * move.to_stride + line * size,
                       move.from + line * move.from_stride + element * size, (size_t)size);
        }
    }
}

TARGET static void transpose(const tw_move *move, int64_t size)
{
    if (size == 1)
        transpose_sized(move, 1);
    else if (size == 2)
        transpose_sized(move, 2);
    else if (size == 4)
        transpose_sized(move, 4);
    else
        transpose_sized(move, 8);
}

#if defined(__x86_64__) && VECTOR_BYTES > 16
#define ATOMIC_BYTES 16

/* A torn first read only costs a second try. */
TARGET static void add_atomically(float *to, const float *values)
{
    __m128 added = _mm_loadu_ps(values);
    volatile __m128i *group = (volatile __m128i *)to;
    /* Locked instructions cannot overlap their cache misses, so ask for later lines now. */
    __asm__("prefetchw 512(%0)" : : "r"(to));
    for (;;) {
        __m128i seen = *group;
        __m128i sum = _mm_castps_si128(_mm_castsi128_ps(seen) + added);
        long long low = seen[0];
        long long high = seen[1];
        bool swapped;
        __asm__ volatile("lock cmpxchg16b %1"
                         : "=@ccz"(swapped), "+m"(*group), "+a"(low), "+d"(high)
                         : "b"(sum[0]), "c"(sum[1])
                         : "memory");
        if (swapped)
            return;
    }
}

#else
#define ATOMIC_BYTES 8

TARGET static void add_atomically(float *to, const float *values)
{
    uint64_t *group = (uint64_t *)to;
    uint64_t seen = __atomic_load_n(group, __ATOMIC_RELAXED);
    uint64_t wanted;
    do {
        float sums[2];
        memcpy(sums, &seen, sizeof sums);
        sums[0] += values[0];
        sums[1] += values[1];
        memcpy(&wanted, sums, sizeof sums);
    } while (!__atomic_compare_exchange_n(group, &seen, wanted, true, __ATOMIC_SEQ_CST,
                                          __ATOMIC_RELAXED));
}

#endif

/* All of a table but its row, its needs and what is NULL without an instruction. */
#define COMMON_ROUTINES                                                                       \
    .vector_bytes = VECTOR_BYTES, .panel_bytes = PANEL_BYTES, .multiply_f32 = multiply_f32,   \
    .multiply_f64 = multiply_f64, .multiply_i16_pairs = multiply_i16_pairs, .copy_8 = copy_8, \
    .copy_16 = copy_16, .copy_32 = copy_32, .copy_64 = copy_64, .f16_to_f32 = f16_to_f32,     \
    .bf16_to_f32 = bf16_to_f32, .i8_to_i16 = i8_to_i16, .u8_to_i16 = u8_to_i16,               \
    .pair_lines = pair_lines, .transpose = transpose, .add_atomically = add_atomically,       \
    .atomic_bytes = ATOMIC_BYTES
