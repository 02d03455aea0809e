/* TRITON_INTERPRET and the comparing mode from C. */
#include "stream_support.h"

#include <stdlib.h>

enum {
    LENGTH = 4,
    SIDE = 16,
    MOST_STOPS = 8
};

static const char source[] = "import pdb\n"
                             "@triton.jit\n"
                             "def walk(x):\n"
                             "    at = tl.arange(0, 4)\n"
                             "    value = tl.load(x + at) + tl.program_id(0)\n"
                             "    pdb.set_trace()\n"
                             "    print(f'{value:3d}')\n"
                             "    tl.store(x + at, value + 1)\n"
                             "@triton.jit\n"
                             "def square(x):\n"
                             "    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]\n"
                             "    tile = tl.load(x + at)\n"
                             "    tl.store(x + at, tl.dot(tile, tile, input_precision='tf32'))\n";

/* What the callbacks saw. They assert nothing, as that would jump through the kernel. */
typedef struct {
    tw_resume answer;
    int stop_count;
    int lines[MOST_STOPS];
    int32_t values[MOST_STOPS];
    int32_t printed_sum;
} record;

static bool on_print(void *data, const tw_shown *const *pieces, size_t count)
{
    record *seen = data;
    for (size_t i = 0; i < count; i++) {
        if (pieces[i]->kind == TW_SHOWN_TILE && strcmp(pieces[i]->format, "3d") == 0)
            seen->printed_sum += ((const int32_t *)pieces[i]->data)[pieces[i]->count - 1];
    }
    return true;
}

static tw_resume on_stop(void *data, const tw_stop *stop)
{
    record *seen = data;
    const tw_stop_frame *frame = stop->frames[0];
    for (size_t i = 0; i < frame->variable_count; i++) {
        if (strcmp(frame->variables[i]->name, "value") == 0)
            seen->values[seen->stop_count] = *(const int32_t *)frame->variables[i]->data;
    }
    seen->lines[seen->stop_count++] = frame->line;
    return seen->stop_count < MOST_STOPS ? seen->answer : TW_RESUME_QUIT;
}

static tw_kernel *make_kernel(const char *name)
{
    tw_module *module = NULL;
    tw_kernel *kernel = NULL;
    assert_ok(tw_module_create("debugged.py", source, sizeof source - 1, &module));
    assert_ok(tw_kernel_from_module(module, name, &kernel));
    tw_module_release(module);
    return kernel;
}

static tw_status walk(tw_memory *block, record *seen)
{
    setenv("TRITON_INTERPRET", "1", 1);
    tw_kernel *kernel = make_kernel("walk");
    unsetenv("TRITON_INTERPRET");
    assert_ok(tw_debugger_set(&(tw_debugger){sizeof(tw_debugger), seen, on_print, on_stop}));
    tw_arg arg = whole_block(block);
    tw_status status = tw_kernel_launch(kernel, 2, 1, 1, &arg, 1);
    assert_ok(tw_debugger_set(NULL));
    tw_kernel_release(kernel);
    return status;
}

static void a_debugger_steps_through_one_program(void **state)
{
    (void)state;
    tw_memory *block = filled_block(LENGTH, 10);
    record seen = {.answer = TW_RESUME_STEP};
    assert_ok(walk(block, &seen));
    assert_memory_equal(seen.lines, ((int[MOST_STOPS]){6, 7, 8}), sizeof seen.lines);
    assert_int_equal(seen.values[0], 10);
    assert_int_equal(seen.printed_sum, 10 + 12);
    assert_filled(block, 13);
    tw_memory_release(block);
}

static void a_debugger_ends_the_launch(void **state)
{
    (void)state;
    tw_memory *block = filled_block(LENGTH, 10);
    record seen = {.answer = TW_RESUME_QUIT};
    assert_fails(walk(block, &seen), TW_ERROR_STOPPED, "walk: the debugger ended the launch");
    assert_int_equal(seen.stop_count, 1);
    assert_filled(block, 10);
    tw_memory_release(block);
    assert_fails(tw_debugger_set(&(tw_debugger){0}), TW_ERROR_VALUE, "size");
}

/* With a driver, the copy goes to its first GPU. */
static void host_arrays_are_compared_with_a_gpu(void **state)
{
    (void)state;
    float x[SIDE * SIDE] = {[SIDE + 1] = 1 + 0x1p-12F};
    tw_kernel *kernel = make_kernel("square");
    tw_arg args[] = {tw_arg_array(x, TW_F32, (size_t)SIDE * SIDE), tw_arg_bool(true),
                     tw_arg_none()};
    tw_call call = {.size = sizeof call, .grid = {1, 1, 1}, .args = args, .count = 3};
    call.names = (const char *[]){"compare", "compare_rtol"};
    call.name_count = 2;
    assert_ok(tw_kernel_call(kernel, &call, NULL));
    assert_true(x[SIDE + 1] == (1 + 0x1p-12F) * (1 + 0x1p-12F));

    x[SIDE + 1] = 1 + 0x1p-12F;
    args[2] = tw_arg_float(1e-6);
    assert_fails(tw_kernel_call(kernel, &call, NULL), TW_ERROR_FAULT,
                 "square: 'x' differs at element 17: 1.0004883 on the CPU, 1 on cuda:0");
    assert_non_null(strstr(tw_last_error()->message, "debugged.py:13"));
    tw_kernel_release(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_debugger_steps_through_one_program),
        ON_BOTH(a_debugger_ends_the_launch),
        ON_GPU(host_arrays_are_compared_with_a_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
