/* Fails each of the library's allocations in turn, both once and from then on, until a run meets no
   fault. The linker sends the calls here (--wrap); the sanitizer build finds any leak. */
#include "cpu/cpu.h"
#include "scratch_folder.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>

#include <cmocka.h>

static atomic_long allocations;
static atomic_long first_failure = -1;
static atomic_bool keeps_failing;
static atomic_bool is_in_llvm;

static bool should_fail(void)
{
    if (is_in_llvm)
        return false;
    long index = allocations++;
    return first_failure >= 0 && (keeps_failing ? index >= first_failure : index == first_failure);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
#define WRAP(name, parameters, arguments)                      \
    void *__real_##name parameters;                            \
    void *__wrap_##name parameters;                            \
    void *__wrap_##name parameters                             \
    {                                                          \
        return should_fail() ? NULL : __real_##name arguments; \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *block, size_t size), (block, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))

__typeof__(tw_llvm_emit) __real_tw_llvm_emit, __wrap_tw_llvm_emit;

/* LLVM aborts when it runs out of memory, so its step fails as a whole or not at all. */
tw_status __wrap_tw_llvm_emit(const tw_cpu_features *features, const char *text, size_t size,
                              bool assembly, bool must_verify, void **output, size_t *output_size)
{
    if (should_fail())
        return tw_fail_memory();
    is_in_llvm = true;
    tw_status status =
        __real_tw_llvm_emit(features, text, size, assembly, must_verify, output, output_size);
    is_in_llvm = false;
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const char source[] = "@triton.jit\n"
                             "def total(x, out, TAG: tl.constexpr):\n"
                             "    tl.store(out, tl.sum(tl.load(x + tl.arange(0, 4))) + TAG)\n";

static tw_status launch_total(tw_kernel *kernel, int tag, tw_variant **variant)
{
    int32_t x[] = {1, 2, 3, 4};
    int32_t out = -1;
    tw_arg args[] = {tw_arg_array(x, TW_I32, 4), tw_arg_array(&out, TW_I32, 1), tw_arg_int(tag)};
    tw_call call = {.size = sizeof call, .grid = {1, 1, 1}, .args = args, .count = 3};
    tw_status status = tw_kernel_call(kernel, &call, variant);
    assert_int_equal(out, status == TW_OK ? 10 + tag : -1);
    return status;
}

static tw_status compile_for_gpu(tw_kernel *kernel, int tag)
{
    tw_arg args[] = {tw_arg_pointer_type(TW_I32), tw_arg_pointer_type(TW_I32), tw_arg_int(tag)};
    tw_call call = {.size = sizeof call, .args = args, .count = 3, .target = "sm_80"};
    tw_variant *variant = NULL;
    char *ptx = NULL;
    tw_status status = tw_kernel_compile(kernel, &call, &variant);
    if (status == TW_OK)
        status = tw_variant_text(variant, "ptx", &ptx);
    assert_true(status == TW_OK ? strstr(ptx, ".target sm_80") != NULL : !ptx);
    free(ptx);
    return status;
}

static tw_status use_the_library(int tag)
{
    tw_module *module = NULL;
    tw_kernel *kernel = NULL;
    tw_variant *variant = NULL;
    char *text = NULL;
    tw_status status = tw_module_create("total.py", source, sizeof source - 1, &module);
    if (status == TW_OK)
        status = tw_kernel_from_module(module, "total", &kernel);
    if (status == TW_OK)
        status = launch_total(kernel, tag, &variant);
    if (status == TW_OK)
        status = tw_variant_text(variant, "optimised", &text);
    if (status == TW_OK)
        status = compile_for_gpu(kernel, tag);
    /* A kernel that met a failure still works once memory is back. */
    long reached = allocations;
    first_failure = -1;
    if (kernel)
        assert_int_equal(launch_total(kernel, tag, NULL), TW_OK);
    allocations = reached;
    free(text);
    tw_kernel_release(kernel);
    tw_module_release(module);
    return status;
}

/* A new tag is a new kernel, which the disk cache does not have. */
static void sweep(bool persistent, bool uses_new_tags)
{
    static int tag;
    keeps_failing = persistent;
    for (long index = 0;; index++) {
        allocations = 0;
        first_failure = index;
        tw_status status = use_the_library(uses_new_tags ? ++tag : tag);
        if (status != TW_OK && status != TW_ERROR_MEMORY)
            fail_msg("allocation %ld: %s", index, tw_last_error()->message);
        if (allocations <= index) {
            assert_int_equal(status, TW_OK);
            assert_true(index > 5);
            return;
        }
    }
}

static void compiling_survives_failures(void **state)
{
    (void)state;
    sweep(false, true);
    sweep(true, true);
}

static void reading_the_cache_survives_failures(void **state)
{
    (void)state;
    sweep(false, false);
    sweep(true, false);
}

static tw_status count_under_lock(tw_kernel *kernel)
{
    static const char *const option[] = {"check"};
    int32_t x[2] = {0};
    tw_arg args[] = {tw_arg_array(x, TW_I32, 2), tw_arg_string("races")};
    tw_call call = {.size = sizeof call, .grid = {40, 1, 1}, .args = args, .count = 2};
    call.names = option;
    call.name_count = 1;
    return tw_kernel_call(kernel, &call, NULL);
}

static void checking_races_survives_failures(void **state)
{
    (void)state;
    static const char locked[] = "@triton.jit\n"
                                 "def count(x):\n"
                                 "    while tl.atomic_cas(x, 0, 1) == 1:\n"
                                 "        pass\n"
                                 "    tl.store(x + 1, tl.load(x + 1) + 1)\n"
                                 "    tl.atomic_xchg(x, 0)\n";
    first_failure = -1;
    tw_module *module = NULL;
    tw_kernel *kernel = NULL;
    assert_int_equal(tw_module_create("count.py", locked, sizeof locked - 1, &module), TW_OK);
    assert_int_equal(tw_kernel_from_module(module, "count", &kernel), TW_OK);
    assert_int_equal(count_under_lock(kernel), TW_OK);
    keeps_failing = false;
    tw_status status = TW_ERROR_MEMORY;
    while (status == TW_ERROR_MEMORY) {
        allocations = 0;
        first_failure++;
        status = count_under_lock(kernel);
    }
    assert_int_equal(status, TW_OK);
    assert_int_equal(allocations, first_failure);
    first_failure = -1;
    tw_kernel_release(kernel);
    tw_module_release(module);
}

static void a_warm_launch_allocates_nothing(void **state)
{
    (void)state;
    tw_module *module = NULL;
    tw_kernel *kernel = NULL;
    assert_int_equal(tw_module_create("total.py", source, sizeof source - 1, &module), TW_OK);
    assert_int_equal(tw_kernel_from_module(module, "total", &kernel), TW_OK);
    assert_int_equal(launch_total(kernel, 0, NULL), TW_OK);
    allocations = 0;
    assert_int_equal(launch_total(kernel, 0, NULL), TW_OK);
    assert_int_equal(allocations, 0);
    tw_kernel_release(kernel);
    tw_module_release(module);
}

static void count_deletion(tw_dlpack *managed)
{
    ++*(int *)managed->manager;
}

/* Borrows misaligned memory, lends a copy, borrows that, and prints it. */
static tw_status exchange(void)
{
    int16_t storage[401] = {0};
    int64_t length = 400;
    int deletions = 0;
    tw_dlpack theirs = {.major = 1, .manager = &deletions, .deleter = count_deletion};
    theirs.tensor = (tw_dlpack_tensor){storage, TW_DLPACK_CPU, 0, 1, 0, 16, 1, &length, NULL, 1};
    tw_array *first = NULL;
    tw_array *second = NULL;
    tw_dlpack_legacy *lent = NULL;
    char *text = NULL;
    tw_status status = tw_array_from_dlpack(&theirs, TW_COPY_IF_NEEDED, NULL, &first);
    if (status == TW_OK)
        status = tw_array_to_legacy_dlpack(first, TW_CPU, TW_COPY_ALWAYS, NULL, &lent);
    if (status == TW_OK)
        status = tw_array_from_legacy_dlpack(lent, TW_COPY_NEVER, NULL, &second);
    if (status == TW_OK)
        status = tw_array_to_text(second, NULL, &text);
    assert_true(status == TW_OK ? strncmp(text, "[0 0 ", 5) == 0 : !text);
    free(text);
    tw_array_release(second);
    tw_array_release(first);
    assert_int_equal(deletions, 1);
    return status;
}

static void sweep_arrays(tw_status (*work)(void))
{
    first_failure = -1;
    assert_int_equal(work(), TW_OK);
    for (int persistent = 0; persistent < 2; persistent++) {
        keeps_failing = persistent;
        tw_status status = TW_OK;
        do {
            allocations = 0;
            first_failure++;
            status = work();
            assert_true(status == TW_OK || status == TW_ERROR_MEMORY);
        } while (allocations > first_failure);
        assert_int_equal(status, TW_OK);
        first_failure = -1;
    }
    tw_memory_statistics pool = {.size = sizeof pool};
    assert_int_equal(tw_memory_get_statistics(TW_CPU, &pool), TW_OK);
    assert_int_equal(pool.used_bytes, 0);
}

static void exchanging_arrays_survives_failures(void **state)
{
    (void)state;
    sweep_arrays(exchange);
}

/* y = x * constant, then y *= y, and y @ y. The caller releases the last. */
static tw_status run_traced(const tw_array *x, const tw_array *constant, tw_array **result)
{
    tw_array *y = NULL;
    tw_status status = tw_array_multiply(tw_of(x), tw_of(constant), &y);
    if (status == TW_OK)
        status = tw_array_multiply_into(tw_of(y), tw_of(y), y);
    if (status == TW_OK)
        status = tw_array_matmul(y, y, result);
    tw_array_release(y);
    return status;
}

static tw_status differentiate(tw_derivative_mode mode)
{
    enum {
        ONE,
        TRACED,
        RESULT,
        SLOPE,
        ARRAYS
    };
    tw_array *arrays[ARRAYS] = {NULL};
    const tw_array *const *given = (const tw_array *const *)arrays;
    tw_tape *tape = NULL;
    bool is_forward = mode == TW_FORWARD_MODE;
    float slope = 0;
    tw_status status = tw_array_ones(TW_CPU, TW_F32, 2, (int64_t[]){1, 1}, &arrays[ONE]);
    if (status == TW_OK)
        status = tw_tape_start(mode, &tape);
    if (status == TW_OK)
        status = tw_tape_trace(tape, arrays[ONE], is_forward ? arrays[ONE] : NULL, &arrays[TRACED]);
    if (status == TW_OK)
        status = run_traced(arrays[TRACED], arrays[ONE], &arrays[RESULT]);
    if (status == TW_OK)
        status =
            is_forward ? tw_tape_tangent(tape, arrays[RESULT], &arrays[SLOPE]) : tw_tape_stop(tape);
    if (status == TW_OK && !is_forward)
        status = tw_tape_pull_back(tape, 1, &given[RESULT], &given[ONE], 1, &arrays[SLOPE]);
    tw_tape_free(tape);
    if (status == TW_OK)
        status = tw_array_to_host(arrays[SLOPE], &slope, sizeof slope);
    assert_true(status != TW_OK || slope == 4);
    for (int i = 0; i < ARRAYS; i++)
        tw_array_release(arrays[i]);
    return status;
}

static tw_status differentiate_both_ways(void)
{
    tw_status status = differentiate(TW_FORWARD_MODE);
    return status != TW_OK ? status : differentiate(TW_REVERSE_MODE);
}

static void tapes_survive_failures(void **state)
{
    (void)state;
    sweep_arrays(differentiate_both_ways);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_SCRATCH_FOLDER(compiling_survives_failures),
        TEST_IN_SCRATCH_FOLDER(reading_the_cache_survives_failures),
        TEST_IN_SCRATCH_FOLDER(checking_races_survives_failures),
        TEST_IN_SCRATCH_FOLDER(a_warm_launch_allocates_nothing),
        TEST_IN_SCRATCH_FOLDER(exchanging_arrays_survives_failures),
        TEST_IN_SCRATCH_FOLDER(tapes_survive_failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
