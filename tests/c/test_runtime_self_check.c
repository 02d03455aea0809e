/* The self-check without Python, on a simulated GPU that gets mma.sync wrong. */
#include "device/cuda/memory.h"
#include "runtime/kernel.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>

#include <cmocka.h>

enum {
    SIDE = 32,
    COUNT = SIDE * SIDE,
    THREADS = 3,
    CRUMB = 64 * 1024
};

static const char source[] = "@triton.jit\n"
                             "def square(x, out):\n"
                             "    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]\n"
                             "    tl.store(out + at, tl.dot(tl.load(x + at), tl.load(x + at)))\n";

static atomic_int warnings;

static void count_warning(const char *message)
{
    warnings += strstr(message, "the path 'mma'") != NULL;
}

static tw_kernel *kernel_on(int device)
{
    tw_module *module = NULL;
    tw_kernel *kernel = NULL;
    assert_int_equal(tw_module_create("square.py", source, sizeof source - 1, &module), TW_OK);
    assert_int_equal(tw_kernel_from_module(module, "square", &kernel), TW_OK);
    tw_module_release(module);
    kernel->staging_device = device;
    return kernel;
}

/* Returns NULL unless the answer is right. */
static void *square_ones(void *kernel)
{
    float x[COUNT];
    float out[COUNT] = {0};
    for (int i = 0; i < COUNT; i++)
        x[i] = 1;
    tw_arg args[] = {tw_arg_array(x, TW_F32, COUNT), tw_arg_array(out, TW_F32, COUNT)};
    bool is_right = tw_kernel_launch(kernel, 1, 1, 1, args, 2) == TW_OK;
    for (int i = 0; i < COUNT; i++)
        is_right &= out[i] == SIDE;
    return is_right ? kernel : NULL;
}

static void threads_fall_back_together_and_one_warns(void **state)
{
    (void)state;
    warnings = 0;
    tw_kernel *kernel = kernel_on(TW_CUDA(0));
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, square_ones, kernel), 0);
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_int_equal(warnings, 1);
    tw_kernel_release(kernel);
}

static void a_check_without_memory_gives_no_verdict(void **state)
{
    (void)state;
    warnings = 0;
    tw_gpu *gpu = NULL;
    void *hoard = NULL;
    size_t left = 0;
    assert_int_equal(tw_gpu_get(TW_CUDA(1), &gpu), TW_OK);
    assert_true(tw_gpu_free_bytes(gpu, &left));
    assert_int_equal(tw_gpu_allocate(gpu, TW_MEMORY_DEVICE, left - CRUMB, &hoard), TW_OK);
    tw_kernel *kernel = kernel_on(TW_CUDA(1));
    assert_null(square_ones(kernel));
    assert_int_equal(tw_last_error()->status, TW_ERROR_MEMORY);
    assert_int_equal(warnings, 0);

    tw_gpu_free(gpu, TW_MEMORY_DEVICE, hoard);
    assert_non_null(square_ones(kernel));
    assert_int_equal(warnings, 1);
    size_t left_after = 0;
    assert_true(tw_gpu_free_bytes(gpu, &left_after));
    assert_int_equal(left_after, left);
    tw_kernel_release(kernel);
}

int main(void)
{
    setenv("TILEWRIGHT_SIM_FAULTY", "mma", 1);
    setenv("TILEWRIGHT_SIM_MEMORY_MB", "8", 1);
    setenv("TILEWRIGHT_CACHE_MB", "0", 1);
    tw_set_warning_handler(count_warning);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_fall_back_together_and_one_warns),
        cmocka_unit_test(a_check_without_memory_gives_no_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
