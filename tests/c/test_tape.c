/* Derivatives of array programs through the public C API. */
#include "stream_support.h"

static const char source[] = "@triton.jit\n"
                             "def square(x, out, count):\n"
                             "    at = tl.arange(0, 4)\n"
                             "    value = tl.load(x + at, at < count)\n"
                             "    tl.store(out + at, value * value, at < count)\n";

static tw_array *vector_of(float a, float b, float c)
{
    tw_array *array = NULL;
    assert_ok(tw_array_from_host(TW_CPU, TW_F32, 1, (int64_t[]){3}, (float[]){a, b, c}, &array));
    return array;
}

#define assert_holds(array, ...)                                       \
    do {                                                               \
        const float expected[] = {__VA_ARGS__};                        \
        float elements[sizeof expected / sizeof *expected];            \
        assert_ok(tw_array_to_host(array, elements, sizeof elements)); \
        assert_memory_equal(elements, expected, sizeof elements);      \
    } while (0)

/* The kernel is released long before the tape is. */
static tw_array *sum_squares(const tw_array *x)
{
    tw_module *module = NULL;
    tw_kernel *kernel = NULL;
    tw_array *squares = vector_of(0, 0, 0);
    tw_array *total = NULL;
    assert_ok(tw_module_create("square.py", source, sizeof source - 1, &module));
    assert_ok(tw_kernel_from_module(module, "square", &kernel));
    tw_arg args[] = {tw_arg_of_array(x), tw_arg_of_array(squares), tw_arg_int(3)};
    assert_ok(tw_kernel_launch(kernel, 1, 1, 1, args, 3));
    assert_ok(tw_array_sum(tw_of(squares), NULL, &total));
    tw_array_release(squares);
    tw_kernel_release(kernel);
    tw_module_release(module);
    return total;
}

static void reverse_mode_goes_through_a_kernel(void **state)
{
    (void)state;
    tw_tape *tape = NULL;
    tw_array *x = vector_of(1, 2, 3);
    tw_array *traced = NULL;
    tw_array *one = NULL;
    assert_ok(tw_array_ones(TW_CPU, TW_F32, 0, NULL, &one));
    assert_ok(tw_tape_start(TW_REVERSE_MODE, &tape));
    assert_ok(tw_tape_trace(tape, x, NULL, &traced));
    const tw_array *total = sum_squares(traced);
    const tw_array *cotangent = one;
    assert_ok(tw_tape_stop(tape));
    assert_holds(total, 14);
    for (int i = 0; i < 2; i++) {
        tw_array *gradient = NULL;
        assert_ok(tw_tape_pull_back(tape, 1, &total, &cotangent, 1, &gradient));
        assert_holds(gradient, 2, 4, 6);
        tw_array_release(gradient);
    }
    tw_tape_free(tape);
    tw_array_release(total);
    tw_array_release(one);
    tw_array_release(traced);
    tw_array_release(x);
}

static void forward_mode_goes_through_a_kernel(void **state)
{
    (void)state;
    tw_tape *tape = NULL;
    tw_array *x = vector_of(1, 2, 3);
    tw_array *ones = vector_of(1, 1, 1);
    tw_array *traced = NULL;
    tw_array *tangent = NULL;
    assert_ok(tw_tape_start(TW_FORWARD_MODE, &tape));
    assert_ok(tw_tape_trace(tape, x, ones, &traced));
    tw_array *total = sum_squares(traced);
    assert_ok(tw_tape_tangent(tape, total, &tangent));
    tw_tape_free(tape);
    assert_holds(total, 14);
    assert_holds(tangent, 12);
    tw_array_release(total);
    tw_array_release(tangent);
    tw_array_release(traced);
    tw_array_release(ones);
    tw_array_release(x);
}

static void escapes_and_misuse_are_refused(void **state)
{
    (void)state;
    tw_tape *tape = NULL;
    tw_tape *second = NULL;
    tw_array *x = vector_of(1, 2, 3);
    tw_array *traced = NULL;
    tw_array *result = NULL;
    float host[3] = {0};
    assert_ok(tw_tape_start(TW_REVERSE_MODE, &tape));
    assert_ok(tw_tape_trace(tape, x, NULL, &traced));
    tw_memory *block = tw_array_memory(traced);
    tw_status statuses[] = {
        tw_array_to_host(traced, host, sizeof host),
        tw_memory_write(block, 0, host, sizeof host),
        tw_memory_copy(tw_array_memory(x), 0, block, 1, 4),
        tw_memory_wait(block),
        tw_memory_hand_over(block, NULL),
        tw_memory_lend(block),
        tw_memory_lend(NULL),
        tw_tape_start(TW_FORWARD_MODE, &second),
        tw_tape_start(TW_FORWARD_MODE, NULL),
        tw_tape_stop(NULL),
        tw_tape_trace(tape, x, x, &result),
        tw_tape_trace(tape, NULL, NULL, &result),
        tw_tape_trace(NULL, x, NULL, &result),
        tw_tape_tangent(tape, traced, &result),
        tw_tape_pull_back(tape, 0, NULL, NULL, 1, &result),
        tw_tape_pull_back(NULL, 0, NULL, NULL, 1, &result),
        tw_array_stop_gradient(NULL, &result),
    };
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++)
        assert_int_equal(statuses[i], TW_ERROR_VALUE);
    assert_null(second);
    assert_null(result);
    assert_ok(tw_tape_stop(tape));
    assert_int_equal(tw_tape_pull_back(tape, 0, NULL, NULL, 0, NULL), TW_ERROR_VALUE);
    assert_holds(traced, 1, 2, 3);
    tw_tape_free(tape);
    tw_array_release(traced);
    tw_array_release(x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reverse_mode_goes_through_a_kernel),
        cmocka_unit_test(forward_mode_goes_through_a_kernel),
        cmocka_unit_test(escapes_and_misuse_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
