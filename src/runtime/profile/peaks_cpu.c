/* The CPU's limits, on the threads that kernels use. Each is the best of several short rounds,
   since whatever else the machine does can only slow one down. */
#include "base/status.h"
#include "device/cpu_abi.h"
#include "device/cpu_features.h"
#include "device/device.h"
#include "device/parallel.h"
#include "device/system.h"
#include "runtime/profile/peaks.h"

#include <math.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

enum {
    CHAINS = 12, /* enough to hide the latency, in 16 registers */
    STEPS = 50000,
    PIECES_PER_THREAD = 16,
    ARITHMETIC_ROUNDS = 10,
    MEMORY_ROUNDS = 4,
    PIECE_BYTES = 1 << 20,
    LEAST_BYTES = 64 << 20,
    MOST_BYTES = 512 << 20,
    READ_STREAMS = 4
};

/* The share of a round for which its threads must have been running. */
#define UNDISTURBED 0.8

typedef void piece_runner(void *data, int64_t piece, int seat);

/* The seed and the result are volatile, so that the work is neither folded nor dropped. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_ARITHMETIC(name, attributes, vector, splat, multiply_add)          \
    attributes static void name(void *data, int64_t piece, int seat)              \
    {                                                                             \
        (void)data;                                                               \
        (void)piece;                                                              \
        (void)seat;                                                               \
        volatile float seed = 0.5F;                                               \
        vector half = splat(seed);                                                \
        vector chains[CHAINS];                                                    \
        for (int i = 0; i < CHAINS; i++)                                          \
            chains[i] = splat(seed);                                              \
        for (int step = 0; step < STEPS; step++) {                                \
            _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) chains[i] = \
                multiply_add(chains[i], half, half);                              \
        }                                                                         \
        for (int i = 0; i < CHAINS; i++) {                                        \
            volatile vector result = chains[i];                                   \
            (void)result;                                                         \
        }                                                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef __x86_64__
#define UNFUSED(x, y, z) _mm_add_ps(_mm_mul_ps(x, y), z)
DEFINE_ARITHMETIC(compute_16, , __m128, _mm_set1_ps, UNFUSED)
DEFINE_ARITHMETIC(compute_32, __attribute__((target("avx2,fma"))), __m256, _mm256_set1_ps,
                  _mm256_fmadd_ps)
DEFINE_ARITHMETIC(compute_64, __attribute__((target("avx512f"))), __m512, _mm512_set1_ps,
                  _mm512_fmadd_ps)
#else
DEFINE_ARITHMETIC(compute_16, , float32x4_t, vdupq_n_f32, vfmaq_f32)
#endif

static piece_runner *arithmetic_for(size_t vector_bytes)
{
#ifdef __x86_64__
    if (vector_bytes > sizeof(__m128))
        return vector_bytes > sizeof(__m256) ? compute_64 : compute_32;
#endif
    (void)vector_bytes;
    return compute_16;
}

static void fill(void *data, int64_t piece, int seat)
{
    (void)seat;
    memset((char *)data + piece * PIECE_BYTES, 1, PIECE_BYTES);
}

/* One word brings in a whole line, and several streams keep more of them under way. */
static void read_piece(void *data, int64_t piece, int seat)
{
    (void)seat;
    const volatile char *bytes = (char *)data + piece * PIECE_BYTES;
    for (int at = 0; at < PIECE_BYTES / READ_STREAMS; at += TW_CACHE_LINE) {
        for (int stream = 0; stream < READ_STREAMS; stream++)
            (void)bytes[at + stream * (PIECE_BYTES / READ_STREAMS)];
    }
}

/* Some memories carry more in both directions at once than in one. */
static void update_piece(void *data, int64_t piece, int seat)
{
    (void)seat;
    volatile char *bytes = (char *)data + piece * PIECE_BYTES;
    for (int at = 0; at < PIECE_BYTES / READ_STREAMS; at += TW_CACHE_LINE) {
        for (int stream = 0; stream < READ_STREAMS; stream++)
            bytes[at + stream * (PIECE_BYTES / READ_STREAMS)]++;
    }
}

typedef struct {
    piece_runner *run;
    void *data;
    _Atomic int64_t busy; /* the nanoseconds for which threads were running */
} trial;

static void run_timed(void *data, int64_t piece, int seat)
{
    trial *t = data;
    int64_t start = tw_clock_thread();
    t->run(t->data, piece, seat);
    t->busy += tw_clock_thread() - start;
}

/* Pieces a second. If no round had all its threads to itself, their own clocks stand in. */
static double best_rate(piece_runner *run, void *data, int64_t pieces, int rounds, bool *is_rough)
{
    const double nanoseconds_per_second = 1e9;
    int threads = tw_cpu_thread_count();
    double least = INFINITY;
    double least_busy = INFINITY;
    for (int round = 0; round < rounds; round++) {
        trial t = {.run = run, .data = data};
        int64_t start = tw_clock_now();
        tw_parallel_for(pieces, threads, run_timed, &t);
        double taken = (double)(tw_clock_now() - start + 1);
        double busy = (double)(t.busy + 1) / threads;
        if (busy >= UNDISTURBED * taken)
            least = fmin(least, taken);
        least_busy = fmin(least_busy, busy);
    }
    *is_rough |= isinf(least);
    return (double)pieces * nanoseconds_per_second / (isinf(least) ? least_busy : least);
}

static size_t bytes_beyond_cache(void)
{
    uint64_t bytes = 4 * (uint64_t)tw_system_cache_size();
    uint64_t spare = tw_system_memory_bytes() / 8;
    bytes = bytes < MOST_BYTES ? bytes : MOST_BYTES;
    bytes = bytes < spare ? bytes : spare;
    return bytes > LEAST_BYTES ? bytes : LEAST_BYTES;
}

tw_status tw_peaks_measure_cpu(tw_peaks *peaks)
{
    const tw_cpu_features *features = NULL;
    tw_status status = tw_cpu_features_of_host(&features);
    if (status != TW_OK)
        return status;
    int64_t pieces = (int64_t)(bytes_beyond_cache() / PIECE_BYTES);
    void *memory = tw_pages_map_huge((size_t)pieces * PIECE_BYTES);
    if (!memory)
        return tw_fail_memory();
    tw_parallel_for(pieces, tw_cpu_thread_count(), fill, memory);
    double reading = best_rate(read_piece, memory, pieces, MEMORY_ROUNDS, &peaks->is_rough);
    double updating = 2 * best_rate(update_piece, memory, pieces, MEMORY_ROUNDS, &peaks->is_rough);
    tw_pages_unmap(memory, (size_t)pieces * PIECE_BYTES);
    peaks->bytes_per_second = PIECE_BYTES * (reading > updating ? reading : updating);

    size_t vector_bytes = (size_t)features->vector_bytes;
    double flops = 2.0 * CHAINS * STEPS * (double)vector_bytes / sizeof(float);
    pieces = (int64_t)PIECES_PER_THREAD * tw_cpu_thread_count();
    peaks->flops_per_second = flops * best_rate(arithmetic_for(vector_bytes), NULL, pieces,
                                                ARITHMETIC_ROUNDS, &peaks->is_rough);
    return TW_OK;
}
