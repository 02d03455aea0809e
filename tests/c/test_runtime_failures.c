/* Fails each allocation, mapping and thread start in turn, both once and from then on, while
   memory, streams, graphs and arrays are in use. The linker sends the calls here (--wrap). The
   pool's accounts show a leaked block, and the sanitizer build any other leak. Kernels are compiled
   beforehand; test_allocation_failures.c covers that. */
#include "device/cuda/maps.h"
#include "device/cuda/memory.h"
#include "stream_support.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

static atomic_long attempts;
static atomic_long first_failure = -1;
static atomic_bool keeps_failing;

static bool should_fail(void)
{
    long index = attempts++;
    long first = first_failure;
    if (first < 0 || (keeps_failing ? index < first : index != first))
        return false;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
#define WRAP(type, name, failure, parameters, arguments)            \
    type __real_##name parameters;                                  \
    type __wrap_##name parameters;                                  \
    type __wrap_##name parameters                                   \
    {                                                               \
        return should_fail() ? (failure) : __real_##name arguments; \
    }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *block, size_t size), (block, size))
WRAP(void *, aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
WRAP(void *, mmap, MAP_FAILED, (void *at, size_t size, int mode, int flags, int file, off_t offset),
     (at, size, mode, flags, file, offset))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *how, void *(*run)(void *), void *data),
     (thread, how, run, data))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

enum {
    MOST_HELD = 16,
    MOST_HOARDED = 256,
    CRUMB = 1 << 20
};

/* What a scenario has made, for the sweep to release wherever it stopped. */
typedef struct {
    tw_memory *blocks[MOST_HELD];
    tw_stream *streams[2];
    tw_event *events[2];
    tw_graph *graph;
    tw_random *generator;
    tw_array *arrays[MOST_HELD];
    tw_sparse *sparse[MOST_HELD];
    int loans;
} holdings;

#define TRY(call)                 \
    do {                          \
        tw_status tried = (call); \
        if (tried != TW_OK)       \
            return tried;         \
    } while (0)

static void release_holdings(holdings *held)
{
    if (tw_stream_is_capturing(held->streams[0]))
        assert_ok(tw_stream_end_capture(held->streams[0], NULL));
    enter_default_stream();
    tw_graph_release(held->graph);
    tw_random_release(held->generator);
    for (int i = 0; i < 2; i++) {
        tw_event_release(held->events[i]);
        tw_stream_release(held->streams[i]);
    }
    for (int i = 0; i < MOST_HELD; i++) {
        tw_memory_release(held->blocks[i]);
        tw_array_release(held->arrays[i]);
        tw_sparse_release(held->sparse[i]);
    }
    /* A stream's own thread may have met the failure. */
    tw_status status = tw_device_finish(device);
    assert_true(status == TW_OK || status == TW_ERROR_MEMORY);
    assert_ok(tw_memory_reclaim(device));
    tw_memory_statistics left = statistics_now();
    assert_int_equal(left.used_bytes + left.pending_bytes + left.cached_bytes, 0);
    assert_int_equal(held->loans, 0);
}

/* Returns how many attempts it made. */
static long run_failing(tw_status (*scenario)(holdings *), long index)
{
    holdings held = {0};
    attempts = 0;
    first_failure = index;
    tw_status status = scenario(&held);
    first_failure = -1;
    long made = attempts;
    if (status != TW_OK && (status != TW_ERROR_MEMORY || index < 0 || made <= index))
        fail_msg("attempt %ld: %s", index, tw_last_error()->message);
    release_holdings(&held);
    return made;
}

static void sweep(tw_status (*scenario)(holdings *))
{
    assert_true(run_failing(scenario, -1) > 2);
    for (int round = 0; round < 2; round++) {
        keeps_failing = round;
        for (long index = 0; run_failing(scenario, index) > index; index++)
            continue;
    }
}

static tw_status expect_first(tw_memory *block, int expected)
{
    int32_t found = 0;
    TRY(tw_memory_read(block, 0, &found, sizeof found));
    assert_int_equal(found, expected);
    return TW_OK;
}

static void end_loan(void *held)
{
    ((holdings *)held)->loans--;
}

static tw_status use_memory(holdings *held)
{
    tw_memory **blocks = held->blocks;
    for (tw_memory_kind kind = TW_MEMORY_DEVICE; kind <= TW_MEMORY_SHARED; kind++)
        TRY(tw_memory_allocate(device, kind, 64, &blocks[kind]));
    TRY(tw_memory_allocate(device, TW_MEMORY_DEVICE, 3 * MIB, &blocks[4]));
    TRY(tw_memory_allocate(device, TW_MEMORY_DEVICE, 3 * MIB, &blocks[5]));
    TRY(tw_memory_wrap(tw_memory_describe(blocks[0]), end_loan, held, &blocks[6]));
    held->loans++;
    tw_memory_handle handle;
    TRY(tw_memory_export(blocks[TW_MEMORY_SHARED], &handle));
    TRY(tw_memory_import(&handle, &blocks[7]));
    TRY(fill(blocks[6], 4));
    TRY(tw_memory_copy(blocks[4], 0, blocks[6], 0, 64));
    TRY(tw_memory_copy(blocks[5], 0, blocks[4], 0, 3 * MIB));
    return expect_first(blocks[5], 4);
}

static tw_status start_streams(holdings *held)
{
    for (int i = 0; i < 2; i++) {
        TRY(tw_stream_create(device, 0, &held->streams[i]));
        TRY(tw_memory_allocate(device, TW_MEMORY_DEVICE, 64, &held->blocks[i]));
    }
    TRY(tw_stream_select(held->streams[0]));
    return fill(held->blocks[0], 1);
}

/* A released stream is reused with all that it has allocated, so these are kept out of the way. */
static tw_stream *hoard[MOST_HOARDED];
static int hoard_count;

static tw_status use_streams(holdings *held)
{
    double seconds = 0;
    tw_status status = start_streams(held);
    for (int i = 0; i < 2; i++) {
        assert_true(hoard_count < MOST_HOARDED);
        tw_stream_retain(held->streams[i]);
        hoard[hoard_count++] = held->streams[i];
    }
    TRY(status);
    TRY(tw_stream_record(held->streams[0], &held->events[0]));
    TRY(tw_stream_select(held->streams[1]));
    TRY(add(held->blocks[1], held->blocks[0], 1));
    TRY(tw_stream_record(held->streams[1], &held->events[1]));
    TRY(tw_stream_follow(held->streams[0], held->events[1]));
    TRY(tw_event_elapsed(held->events[0], held->events[1], &seconds));
    return expect_first(held->blocks[1], 2);
}

static tw_status use_graphs(holdings *held)
{
    tw_memory **blocks = held->blocks;
    TRY(start_streams(held));
    TRY(tw_stream_begin_capture(held->streams[0]));
    TRY(add(blocks[0], blocks[0], 1));
    TRY(tw_stream_end_capture(held->streams[0], &held->graph));
    TRY(tw_graph_launch(held->graph));
    TRY(tw_stream_begin_capture(held->streams[0]));
    TRY(tw_graph_launch(held->graph));
    TRY(tw_memory_allocate(device, TW_MEMORY_DEVICE, 64, &blocks[2]));
    TRY(add(blocks[2], blocks[0], 10));
    TRY(tw_memory_copy(blocks[1], 0, blocks[2], 0, 64));
    TRY(tw_graph_update(held->graph, held->streams[0]));
    TRY(tw_stream_select(held->streams[1]));
    TRY(tw_graph_launch(held->graph));
    return expect_first(blocks[1], 13);
}

/* The first array is [[5, 3, 1], [0, 4, 2]]. */
static tw_status start_arrays(holdings *held)
{
    static const int64_t elements[] = {5, 3, 1, 0, 4, 2};
    TRY(tw_stream_create(device, 0, &held->streams[0]));
    TRY(tw_stream_select(held->streams[0]));
    return tw_array_from_host(device, TW_I64, 2, (int64_t[]){2, 3}, elements, &held->arrays[0]);
}

static tw_status expect_elements(const tw_array *array, const int64_t *expected, size_t bytes)
{
    int64_t found[MOST_HELD];
    TRY(tw_array_to_host(array, found, bytes));
    assert_memory_equal(found, expected, bytes);
    return TW_OK;
}

#define EXPECT_ELEMENTS(array, ...) \
    expect_elements(array, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

static tw_status draw_at_random(holdings *held)
{
    tw_array **a = held->arrays;
    TRY(tw_random_create(1, &held->generator));
    TRY(tw_random_uniform(held->generator, 0, 1e-9, device, TW_F32, 1, &(int64_t){2}, &a[0]));
    TRY(tw_random_poisson(held->generator, tw_of(a[0]), device, 2, (int64_t[]){2, 2}, &a[1]));
    TRY(EXPECT_ELEMENTS(a[1], 0, 0, 0, 0));
    TRY(tw_array_transpose(a[1], &a[2]));
    TRY(tw_random_integers_into(held->generator, tw_of_int(7), tw_of_int(7), a[2]));
    return EXPECT_ELEMENTS(a[1], 7, 7, 7, 7);
}

static tw_status use_sparse(holdings *held)
{
    tw_array **a = held->arrays;
    tw_sparse **m = held->sparse;
    TRY(start_arrays(held));
    TRY(tw_sparse_from_dense(TW_SPARSE_CSC, a[0], &m[0]));
    TRY(tw_sparse_transpose(m[0], &m[1]));
    TRY(tw_sparse_matmul(m[0], m[1], &m[2]));
    TRY(tw_sparse_convert(m[2], TW_SPARSE_BSR, (int64_t[]){2, 1}, &m[3]));
    TRY(tw_sparse_matmul_dense(m[3], a[0], &a[1]));
    return EXPECT_ELEMENTS(a[1], 175, 161, 63, 70, 122, 54);
}

static tw_status compute(holdings *held)
{
    tw_array **a = held->arrays;
    tw_reduction along_rows = {.size = sizeof along_rows, .axes = &(int){1}, .axis_count = 1};
    TRY(start_arrays(held));
    TRY(tw_array_add(tw_of(a[0]), TW_APPLY(TW_ARRAY_SQUARE, tw_of(a[0])), &a[1]));
    TRY(tw_array_flip(a[1], 0, NULL, &a[2]));
    TRY(tw_array_subtract_into(tw_of(a[2]), tw_of_int(1), a[1]));
    TRY(EXPECT_ELEMENTS(a[1], 5, 19, -1, 1, 11, 29));
    TRY(tw_array_transpose(a[0], &a[3]));
    TRY(tw_array_reshape(a[3], 1, &(int64_t){-1}, TW_COPY_IF_NEEDED, &a[4]));
    TRY(tw_array_cumulative_sum(tw_of(a[4]), NULL, &a[5]));
    TRY(EXPECT_ELEMENTS(a[5], 5, 5, 8, 12, 13, 15));
    TRY(tw_array_argmax(tw_of(a[0]), &along_rows, &a[6]));
    TRY(EXPECT_ELEMENTS(a[6], 0, 1));
    TRY(tw_array_broadcast(a[0], 3, (int64_t[]){300, 2, 3}, &a[7]));
    TRY(tw_array_sum(tw_of(a[7]), NULL, &a[8]));
    return EXPECT_ELEMENTS(a[8], 4500);
}

static tw_status sort_and_search(holdings *held)
{
    tw_array **a = held->arrays;
    TRY(start_arrays(held));
    TRY(tw_array_sort(a[0], 1, 0, &a[1]));
    TRY(EXPECT_ELEMENTS(a[1], 1, 3, 5, 0, 2, 4));
    TRY(tw_array_partial_sort(a[0], 2, 1, TW_SORT_DESCENDING, &a[2], &a[3]));
    TRY(EXPECT_ELEMENTS(a[3], 0, 1, 1, 2));
    TRY(tw_array_unique(a[3], &a[4], &a[5], &a[6], &a[7]));
    TRY(EXPECT_ELEMENTS(a[7], 1, 2, 1));
    TRY(tw_array_searchsorted(a[4], tw_of(a[0]), TW_SIDE_LEFT, NULL, &a[8]));
    return EXPECT_ELEMENTS(a[8], 3, 3, 1, 0, 3, 2);
}

static tw_status index_and_join(holdings *held)
{
    tw_array **a = held->arrays;
    TRY(start_arrays(held));
    TRY(tw_array_greater(tw_of(a[0]), tw_of_int(2), &a[1]));
    tw_subscript mask = tw_subscript_array(a[1]);
    TRY(tw_array_index(a[0], 1, &mask, &a[2]));
    TRY(EXPECT_ELEMENTS(a[2], 5, 3, 4));
    TRY(tw_array_assign(a[0], 1, &mask, tw_of_int(-1)));
    TRY(tw_array_take(a[2], a[0], 0, &a[3]));
    TRY(EXPECT_ELEMENTS(a[3], 4, 4, 3, 5, 4, 4));
    TRY(tw_array_concat(2, (const tw_array *[]){a[2], a[2]}, 0, &a[4]));
    TRY(tw_array_roll(a[4], 1, &(int64_t){1}, &(int){0}, &a[5]));
    return EXPECT_ELEMENTS(a[5], 4, 5, 3, 4, 5, 3);
}

static tw_status scatter_and_repeat(holdings *held)
{
    tw_array **a = held->arrays;
    TRY(start_arrays(held));
    TRY(tw_array_nonzero(TW_APPLY(TW_ARRAY_GREATER, tw_of(a[0]), tw_of_int(3)), 2, &a[1]));
    tw_subscript corners[] = {tw_subscript_array(a[1]), tw_subscript_array(a[2])};
    TRY(tw_array_assign(a[0], 2, corners, TW_APPLY(TW_ARRAY_ADD, tw_of(a[1]), tw_of_int(1))));
    TRY(tw_array_unstack(a[0], 0, 2, &a[3]));
    TRY(tw_array_repeat_each(a[3], a[4], 0, &a[5]));
    TRY(EXPECT_ELEMENTS(a[5], 3, 3, 1, 1));
    TRY(tw_array_diff(a[5], 0, 2, a[1], NULL, &a[6]));
    return EXPECT_ELEMENTS(a[6], 1, -2, -2, 2);
}

static tw_status multiply(holdings *held)
{
    tw_array **a = held->arrays;
    TRY(start_arrays(held));
    TRY(tw_array_evaluate(TW_CAST(tw_of(a[0]), TW_F32), &a[1]));
    TRY(tw_array_transpose(a[1], &a[2]));
    TRY(tw_array_matmul(a[1], a[2], &a[3]));
    TRY(tw_array_evaluate(TW_CAST(tw_of(a[3]), TW_I64), &a[4]));
    TRY(EXPECT_ELEMENTS(a[4], 35, 14, 14, 20));
    TRY(tw_array_kron(a[4], a[4], &a[5]));
    TRY(tw_array_copy(a[5], TW_CPU, &a[6]));
    TRY(tw_array_sum(tw_of(a[6]), NULL, &a[7]));
    return EXPECT_ELEMENTS(a[7], 6889);
}

static tw_status contract(holdings *held)
{
    tw_array **a = held->arrays;
    TRY(start_arrays(held));
    TRY(tw_array_evaluate(TW_CAST(tw_of(a[0]), TW_F32), &a[1]));
    TRY(tw_array_flip(a[1], 0, NULL, &a[2]));
    TRY(tw_array_einsum("ij,kj,kl->ki", 3, (const tw_array *[]){a[1], a[2], a[1]}, &a[3]));
    TRY(tw_array_einsum_into("ik->ki", 1, (const tw_array *[]){a[3]}, a[3]));
    TRY(tw_array_evaluate(TW_CAST(tw_of(a[3]), TW_I64), &a[4]));
    return EXPECT_ELEMENTS(a[4], 198, 114, 144, 132);
}

/* The first array times its transpose is [[35, 14], [14, 20]]. Flipped, it must be copied. */
static tw_status use_blas(holdings *held)
{
    tw_array **a = held->arrays;
    TRY(start_arrays(held));
    TRY(tw_array_evaluate(TW_CAST(tw_of(a[0]), TW_F64), &a[1]));
    TRY(tw_array_flip(a[1], 1, &(int){1}, &a[2]));
    tw_blas_options how = {sizeof how, .structure = TW_BLAS_SYMMETRIC};
    TRY(tw_blas_gram(a[2], &how, &a[3]));
    how = (tw_blas_options){sizeof how, .activation = TW_BLAS_RELU};
    const tw_array *pair[] = {a[3], a[3]};
    TRY(tw_blas_multiply_groups(2, pair, pair, &how, &a[4]));
    how = (tw_blas_options){sizeof how, .structure = TW_BLAS_TRIANGULAR};
    TRY(tw_blas_solve(a[3], a[5], &how, &a[6]));
    TRY(tw_array_evaluate(TW_CAST(TW_APPLY(TW_ARRAY_ROUND, tw_of(a[6])), TW_I64), &a[7]));
    return EXPECT_ELEMENTS(a[7], 35, 14, 0, 20);
}

/* The complex product makes a copy of each operand. */
static tw_status create_and_convert(holdings *held)
{
    tw_array **a = held->arrays;
    TRY(start_arrays(held));
    TRY(tw_array_arange(device, TW_C128, tw_of_int(1), tw_of_int(3), tw_of_int(1), &a[1]));
    TRY(tw_array_meshgrid(2, (const tw_array *[]){a[1], a[1]}, TW_GRID_IJ, &a[2]));
    TRY(tw_array_transpose(a[0], &a[4]));
    TRY(tw_array_tensordot(a[4], a[3], 1, NULL, NULL, &a[5]));
    TRY(tw_array_evaluate(TW_CAST(TW_APPLY(TW_ARRAY_REAL, tw_of(a[5])), TW_I64), &a[6]));
    return EXPECT_ELEMENTS(a[6], 5, 10, 7, 14, 3, 6);
}

/* The first array times its transpose is [[35, 14], [14, 20]]. */
static tw_status solve(holdings *held)
{
    tw_array **a = held->arrays;
    TRY(start_arrays(held));
    TRY(tw_array_transpose(a[0], &a[1]));
    TRY(tw_array_matmul(a[0], a[1], &a[2]));
    TRY(tw_linalg_lu_factor(a[2], NULL, &a[3], &a[4]));
    TRY(tw_linalg_lu_solve(a[3], a[4], a[2], TW_SOLVE_TRANSPOSE, NULL, &a[5]));
    TRY(tw_linalg_lstsq(a[1], a[1], NULL, &a[6], &a[7], &a[8], &a[9]));
    TRY(EXPECT_ELEMENTS(a[8], 2));
    TRY(tw_array_add(tw_of(a[5]), tw_of(a[6]), &a[10]));
    TRY(tw_array_evaluate(TW_CAST(TW_APPLY(TW_ARRAY_ROUND, tw_of(a[10])), TW_I64), &a[11]));
    return EXPECT_ELEMENTS(a[11], 2, 0, 0, 2);
}

/* The first axis is short. The second is long, and has a large prime factor. */
static tw_status transform(holdings *held)
{
    tw_array **a = held->arrays;
    tw_fft_options options = {sizeof options, .lengths = (int64_t[]){2, 134}, .axis_count = 2};
    tw_fft_clear_cache();
    TRY(start_arrays(held));
    TRY(tw_array_fft(TW_RFFT, a[0], &options, &a[1]));
    TRY(tw_array_fft(TW_IRFFT, a[1], &options, &a[2]));
    TRY(tw_array_sum(TW_CAST(TW_APPLY(TW_ARRAY_ROUND, tw_of(a[2])), TW_I64), NULL, &a[3]));
    return EXPECT_ELEMENTS(a[3], 15);
}

/* The transposed input is copied, and then split by the convolution's stride. */
static tw_status apply_layers(holdings *held)
{
    tw_array **a = held->arrays;
    tw_convolution padded = {.size = sizeof padded, .stride = {2}, .padding = {1}};
    TRY(start_arrays(held));
    TRY(tw_array_evaluate(TW_CAST(tw_of(a[0]), TW_F32), &a[1]));
    TRY(tw_array_transpose(a[1], &a[2]));
    TRY(tw_array_expand_dims(a[2], 1, &(int){0}, &a[3]));
    TRY(tw_nn_conv(a[3], a[3], NULL, &padded, &a[4]));
    TRY(tw_nn_group_norm(a[4], 1, NULL, NULL, 1, &a[5]));
    TRY(tw_array_evaluate(TW_CAST(TW_APPLY(TW_ARRAY_ADD, tw_of(a[4]), tw_of(a[5])), TW_I64),
                          &a[6]));
    return EXPECT_ELEMENTS(a[6], 14, 14);
}

#define SWEEP_TEST(name, scenario) \
    static void name(void **state) \
    {                              \
        (void)state;               \
        sweep(scenario);           \
    }

SWEEP_TEST(memory_survives_failures, use_memory)
SWEEP_TEST(graphs_survive_failures, use_graphs)
SWEEP_TEST(computing_survives_failures, compute)
SWEEP_TEST(layers_survive_failures, apply_layers)
SWEEP_TEST(drawing_survives_failures, draw_at_random)
SWEEP_TEST(sorting_survives_failures, sort_and_search)
SWEEP_TEST(indexing_survives_failures, index_and_join)
SWEEP_TEST(scattering_survives_failures, scatter_and_repeat)
SWEEP_TEST(products_survive_failures, multiply)
SWEEP_TEST(blas_survives_failures, use_blas)
SWEEP_TEST(solvers_survive_failures, solve)
SWEEP_TEST(sparse_arrays_survive_failures, use_sparse)
SWEEP_TEST(einsum_survives_failures, contract)
SWEEP_TEST(transforms_survive_failures, transform)
SWEEP_TEST(creation_survives_failures, create_and_convert)

static void streams_survive_failures(void **state)
{
    (void)state;
    sweep(use_streams);
    while (hoard_count)
        tw_stream_release(hoard[--hoard_count]);
}

static void a_warm_operation_on_blocks_allocates_nothing(void **state)
{
    (void)state;
    tw_memory *x = filled_block(100, 1);
    for (int round = 0; round < 2; round++) {
        attempts = 0;
        tw_memory *y = NULL;
        assert_ok(tw_memory_allocate(device, TW_MEMORY_DEVICE, 400, &y));
        assert_ok(add(y, x, 1));
        tw_memory_release(y);
    }
    assert_int_equal(attempts, 0);
    tw_memory_release(x);
}

static tw_status run_profiled(holdings *held, tw_profile *profile)
{
    tw_profile_range *range = NULL;
    char *text = NULL;
    TRY(tw_memory_allocate(device, TW_MEMORY_DEVICE, 64, &held->blocks[0]));
    TRY(tw_profile_range_begin("step", &range));
    tw_status status = fill(held->blocks[0], 4);
    tw_profile_range_end(range);
    TRY(status);
    TRY(expect_first(held->blocks[0], 4));
    TRY(tw_profile_stop(profile));
    for (tw_profile_format format = TW_PROFILE_TABLE; format <= TW_PROFILE_REPORT; format++) {
        TRY(tw_profile_text(profile, format, &text));
        free(text);
    }
    return TW_OK;
}

static tw_status use_profile(holdings *held)
{
    tw_profile *profile = NULL;
    TRY(tw_profile_start(NULL, &profile));
    tw_status status = run_profiled(held, profile);
    tw_profile_free(profile);
    return status;
}

static void profiles_survive_failures(void **state)
{
    (void)state;
    sweep(use_profile);
}

static tw_status ask_for_workspace(tw_gpu *gpu, tw_launch_maps *maps)
{
    void *parameter = NULL;
    return tw_maps_prepare(gpu, &(tw_cuda_code){.builds_maps = true}, NULL, maps, &parameter);
}

static size_t free_bytes(tw_gpu *gpu)
{
    size_t left = 0;
    assert_true(tw_gpu_free_bytes(gpu, &left));
    return left;
}

/* First the GPU lacks the memory, and then the host. */
static void the_workspace_for_tensor_maps_survives_failures(void **state)
{
    (void)state;
    tw_gpu *gpu = NULL;
    void *most = NULL;
    tw_launch_maps maps;
    assert_ok(tw_gpu_get(TW_CUDA(1), &gpu));
    size_t left = free_bytes(gpu);
    assert_ok(tw_gpu_allocate(gpu, TW_MEMORY_DEVICE, left - CRUMB, &most));
    assert_int_equal(ask_for_workspace(gpu, &maps), TW_ERROR_MEMORY);
    tw_gpu_free(gpu, TW_MEMORY_DEVICE, most);

    keeps_failing = true;
    long index = 0;
    for (;; index++) {
        assert_int_equal(free_bytes(gpu), left);
        attempts = 0;
        first_failure = index;
        tw_status status = ask_for_workspace(gpu, &maps);
        first_failure = -1;
        if (status == TW_OK)
            break;
        assert_int_equal(status, TW_ERROR_MEMORY);
    }
    assert_true(index > 0);
    assert_true(maps.workspace);
    tw_launch_maps again;
    assert_ok(ask_for_workspace(gpu, &again));
    assert_int_equal(again.workspace, maps.workspace);
}

enum {
    PROGRAMS = 4,
    WIDTH = 64
};

/* Trips that are loaded need a tape and a new survey. Programs that share x get copies of its
   shadow. A read-only shadow is copied if an element is stored twice. */
static const char power_source[] = "@triton.jit\n"
                                   "def power(x, out, trips):\n"
                                   "    at = tl.arange(0, 64)\n"
                                   "    value = tl.load(x + at)\n"
                                   "    product = value\n"
                                   "    for _ in range(tl.load(trips)):\n"
                                   "        product *= value\n"
                                   "        tl.store(out + tl.program_id(0) * 64 + at, product)\n";
static tw_kernel *power;

enum {
    X,
    OUT,
    TRIPS,
    X_SHADOW,
    OUT_SHADOW,
    POWER_ARGUMENTS
};

/* Every float starts as 1, and there are two trips. */
static tw_status start_power(holdings *held, tw_arg *args)
{
    const int bits_of_one = 0x3f800000;
    for (int i = 0; i < POWER_ARGUMENTS; i++) {
        size_t count = i == OUT || i == OUT_SHADOW ? PROGRAMS * WIDTH : WIDTH;
        TRY(tw_memory_allocate(device, TW_MEMORY_DEVICE, count * sizeof(float), &held->blocks[i]));
        TRY(fill(held->blocks[i], i == TRIPS ? 2 : bits_of_one));
        args[i] = whole_block(held->blocks[i]);
        args[i].as.memory.dtype = i == TRIPS ? TW_I32 : TW_F32;
    }
    return TW_OK;
}

static tw_status expect_first_float(tw_memory *block, float expected)
{
    int32_t bits = 0;
    memcpy(&bits, &expected, sizeof bits);
    return expect_first(block, bits);
}

static tw_status launch_derivative(tw_derivative_mode mode, const tw_arg *args)
{
    tw_kernel *derived = NULL;
    TRY(tw_kernel_derive(power, mode, &derived));
    tw_status status = tw_kernel_launch(derived, PROGRAMS, 1, 1, args, POWER_ARGUMENTS);
    tw_kernel_release(derived);
    return status;
}

static tw_status differentiate(holdings *held)
{
    tw_arg args[POWER_ARGUMENTS];
    TRY(start_power(held, args));
    TRY(launch_derivative(TW_FORWARD_MODE, args));
    TRY(expect_first_float(held->blocks[OUT_SHADOW], 3));
    args[OUT_SHADOW].as.memory.read_only = true;
    TRY(launch_derivative(TW_REVERSE_MODE, args));
    TRY(expect_first_float(held->blocks[OUT_SHADOW], 3));
    return expect_first_float(held->blocks[X_SHADOW], 1 + PROGRAMS * 3 * 3);
}

static tw_status compare(holdings *held)
{
    tw_arg args[POWER_ARGUMENTS];
    TRY(start_power(held, args));
    args[TRIPS + 1] = tw_arg_bool(true);
    tw_call call = {.size = sizeof call, .grid = {PROGRAMS, 1, 1}, .args = args};
    call.count = TRIPS + 2;
    call.names = (const char *[]){"compare"};
    call.name_count = 1;
    TRY(tw_memory_write(held->blocks[X], 0, &(float){2}, sizeof(float)));
    TRY(tw_kernel_call(power, &call, NULL));
    return expect_first_float(held->blocks[OUT], 8);
}

static void sweep_power(tw_status (*scenario)(holdings *))
{
    tw_module *module = NULL;
    assert_ok(tw_module_create("power.py", power_source, sizeof power_source - 1, &module));
    assert_ok(tw_kernel_from_module(module, "power", &power));
    tw_module_release(module);
    sweep(scenario);
    tw_kernel_release(power);
}

static void derived_launches_survive_failures(void **state)
{
    (void)state;
    sweep_power(differentiate);
}

static void comparing_survives_failures(void **state)
{
    (void)state;
    sweep_power(compare);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(memory_survives_failures),
        ON_BOTH(streams_survive_failures),
        ON_BOTH(graphs_survive_failures),
        ON_BOTH(computing_survives_failures),
        ON_BOTH(layers_survive_failures),
        ON_BOTH(drawing_survives_failures),
        ON_BOTH(sorting_survives_failures),
        ON_BOTH(indexing_survives_failures),
        ON_BOTH(scattering_survives_failures),
        ON_BOTH(products_survive_failures),
        ON_BOTH(blas_survives_failures),
        ON_BOTH(solvers_survive_failures),
        ON_BOTH(sparse_arrays_survive_failures),
        ON_BOTH(einsum_survives_failures),
        ON_BOTH(transforms_survive_failures),
        ON_BOTH(creation_survives_failures),
        ON_BOTH(profiles_survive_failures),
        cmocka_unit_test(the_workspace_for_tensor_maps_survives_failures),
        ON_BOTH(derived_launches_survive_failures),
        ON_BOTH(comparing_survives_failures),
        ON_BOTH(a_warm_operation_on_blocks_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
