/* Derivatives of kernels through the C API. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    COUNT = 10
};

static const char source[] = "@triton.jit\n"
                             "def cube(x, out, scale, count, BLOCK: tl.constexpr = 4):\n"
                             "    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)\n"
                             "    value = tl.load(x + i, i < count)\n"
                             "    power = value\n"
                             "    for _ in range(count // 5):\n"
                             "        power *= value\n"
                             "    tl.store(out + i, scale * power, i < count)\n"
                             "@triton.jit\n"
                             "def flip_sign(x, out):\n"
                             "    bits = tl.load(x).to(tl.int64, bitcast=True) ^ -(2**63)\n"
                             "    tl.store(out, bits.to(tl.float64, bitcast=True))\n";

typedef struct {
    tw_kernel *kernel;
    double x[COUNT];
    double out[COUNT];
    double x_shadow[COUNT];
    double out_shadow[COUNT];
    tw_arg args[10];
} fixture;

static void expect_success(tw_status status)
{
    if (status != TW_OK)
        fail_msg("%s", tw_last_error()->message);
}

static void expect_error(tw_status status, tw_status expected, const char *fragment)
{
    assert_int_equal(status, expected);
    if (!strstr(tw_last_error()->message, fragment))
        fail_msg("%s", tw_last_error()->message);
}

static tw_kernel *kernel_named(const char *name)
{
    tw_module *module = NULL;
    tw_kernel *kernel = NULL;
    expect_success(tw_module_create("cube.py", source, sizeof source - 1, &module));
    expect_success(tw_kernel_from_module(module, name, &kernel));
    tw_module_release(module);
    return kernel;
}

static int set_up(void **state)
{
    fixture *f = test_calloc(1, sizeof *f);
    f->kernel = kernel_named("cube");
    for (int i = 0; i < COUNT; i++) {
        f->x[i] = i;
        f->x_shadow[i] = 100;
        f->out_shadow[i] = 1;
    }
    f->args[0] = tw_arg_const_array(f->x, TW_F64, COUNT);
    f->args[1] = tw_arg_array(f->out, TW_F64, COUNT);
    f->args[2] = tw_arg_float(2);
    f->args[3] = tw_arg_int(COUNT);
    f->args[4] = tw_arg_int(4);
    f->args[5] = tw_arg_array(f->x_shadow, TW_F64, COUNT);
    f->args[6] = tw_arg_array(f->out_shadow, TW_F64, COUNT);
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    tw_kernel_release(f->kernel);
    test_free(f);
    return 0;
}

static tw_status launch(const fixture *f, tw_derivative_mode mode)
{
    tw_kernel *derived = NULL;
    expect_success(tw_kernel_derive(f->kernel, mode, &derived));
    tw_status status = tw_kernel_launch(derived, 3, 1, 1, f->args, COUNT_OF(f->args));
    tw_kernel_release(derived);
    return status;
}

static void expect_gradient(const fixture *f, double left_in_output)
{
    for (int i = 0; i < COUNT; i++) {
        assert_true(f->x_shadow[i] == 100 + 6 * i * i);
        assert_true(f->out_shadow[i] == left_in_output);
        assert_true(f->out[i] == 0);
    }
}

static void forward_mode_gives_values_and_tangents(void **state)
{
    fixture *f = *state;
    f->args[7] = tw_arg_float(0.5);
    expect_success(launch(f, TW_FORWARD_MODE));
    for (int i = 0; i < COUNT; i++) {
        assert_true(f->out[i] == 2 * i * i * i);
        assert_true(f->out_shadow[i] == 600 * i * i + 0.5 * i * i * i);
    }
}

static void reverse_mode_adds_to_inputs_and_clears_outputs(void **state)
{
    fixture *f = *state;
    double scale_shadow = 1;
    f->args[7] = tw_arg_array(&scale_shadow, TW_F64, 1);
    expect_success(launch(f, TW_REVERSE_MODE));
    expect_gradient(f, 0);
    assert_true(scale_shadow == 1 + 45 * 45);
}

static void a_read_only_shadow_is_left_alone(void **state)
{
    fixture *f = *state;
    f->args[6].as.buffer.read_only = true;
    expect_success(launch(f, TW_REVERSE_MODE));
    expect_gradient(f, 1);
}

static void shadows_need_no_known_extent(void **state)
{
    fixture *f = *state;
    f->args[5] = tw_arg_pointer(f->x_shadow, TW_F64);
    f->args[6] = tw_arg_pointer(f->out_shadow, TW_F64);
    expect_success(launch(f, TW_REVERSE_MODE));
    expect_gradient(f, 0);
}

static void a_derivative_keeps_its_kernel_alive(void **state)
{
    fixture *f = *state;
    tw_kernel *original = f->kernel;
    expect_success(tw_kernel_derive(original, TW_REVERSE_MODE, &f->kernel));
    tw_kernel_release(original);
    tw_arg args[] = {f->args[0], f->args[1], f->args[2], f->args[3], f->args[6], f->args[5]};
    tw_call call = {
        .size = sizeof call,
        .grid = {3, 1, 1},
        .args = args,
        .count = COUNT_OF(args),
        .names = (const char *[]){"out.shadow", "x.shadow"},
        .name_count = 2,
    };
    expect_success(tw_kernel_call(f->kernel, &call, NULL));
    expect_gradient(f, 0);

    tw_kernel *second = NULL;
    expect_error(tw_kernel_derive(f->kernel, TW_FORWARD_MODE, &second), TW_ERROR_VALUE, "again");
    expect_error(tw_kernel_compile(f->kernel, &call, NULL), TW_ERROR_VALUE, "when it is launched");
}

static void unsuitable_shadows_are_refused(void **state)
{
    fixture *f = *state;
    f->args[5].as.buffer.read_only = true;
    expect_error(launch(f, TW_REVERSE_MODE), TW_ERROR_VALUE, "'x' of cube() is read-only");
    f->args[5] = tw_arg_array(f->x_shadow, TW_I64, COUNT);
    expect_error(launch(f, TW_REVERSE_MODE), TW_ERROR_TYPE, "'x' of cube() must be a buffer of");
    f->args[5] = tw_arg_none();
    f->args[8] = tw_arg_float(1);
    expect_error(launch(f, TW_FORWARD_MODE), TW_ERROR_TYPE, "'count' of cube() must be None");
    assert_true(f->out_shadow[1] == 1 && f->out[1] == 0);
}

static void work_on_bits_is_refused_with_its_line(void **state)
{
    fixture *f = *state;
    tw_kernel_release(f->kernel);
    f->kernel = kernel_named("flip_sign");
    tw_kernel *derived = NULL;
    expect_success(tw_kernel_derive(f->kernel, TW_REVERSE_MODE, &derived));
    tw_arg args[] = {f->args[0], f->args[1], f->args[5], f->args[6]};
    expect_error(tw_kernel_launch(derived, 1, 1, 1, args, COUNT_OF(args)), TW_ERROR_COMPILE,
                 "cannot differentiate work on a float's bits");
    assert_int_equal(tw_last_error()->line, 11);
    tw_kernel_release(derived);
}

static void note_use(void *data, size_t parameter, const tw_arg *buffer, bool is_read,
                     bool is_written)
{
    (void)buffer;
    ((int *)data)[parameter] = is_read + 2 * is_written;
}

static void overlapping_buffers_share_their_uses(void **state)
{
    fixture *f = *state;
    int uses[2] = {0};
    tw_call call = {.size = sizeof call, .args = f->args, .count = 4};
    expect_success(tw_kernel_uses(f->kernel, &call, note_use, uses));
    assert_true(uses[0] == 1 && uses[1] == 2);
    f->args[0] = f->args[1];
    expect_success(tw_kernel_uses(f->kernel, &call, note_use, uses));
    assert_true(uses[0] == 3 && uses[1] == 3);
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FIXTURE(forward_mode_gives_values_and_tangents),
        WITH_FIXTURE(reverse_mode_adds_to_inputs_and_clears_outputs),
        WITH_FIXTURE(a_read_only_shadow_is_left_alone),
        WITH_FIXTURE(shadows_need_no_known_extent),
        WITH_FIXTURE(a_derivative_keeps_its_kernel_alive),
        WITH_FIXTURE(unsuitable_shadows_are_refused),
        WITH_FIXTURE(work_on_bits_is_refused_with_its_line),
        WITH_FIXTURE(overlapping_buffers_share_their_uses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
