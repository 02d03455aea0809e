/* Each kind of report from C, and picking checks by name. */
#include "stream_support.h"

enum {
    LENGTH = 8
};

static const char source[] = "@triton.jit\n"
                             "def wrap(x, n):\n"
                             "    tl.store(x + n * n, 1)\n"
                             "@triton.jit\n"
                             "def insist(x, n):\n"
                             "    assert tl.arange(0, 4) != n, 'not that one'\n"
                             "@triton.jit\n"
                             "def collide(x, n):\n"
                             "    tl.store(x + n, tl.program_id(0) + 1)\n"
                             "@triton.jit\n"
                             "def take_root(x, n):\n"
                             "    root = tl.sqrt(n - tl.arange(0, 4).to(tl.float32))\n"
                             "    tl.store(x.to(tl.pointer_type(tl.float32)), tl.sum(root))\n"
                             "@triton.jit\n"
                             "def count_under_lock(x, n):\n"
                             "    while tl.atomic_cas(x, 0, 1) == 1:\n"
                             "        pass\n"
                             "    tl.store(x + n, tl.load(x + n) + 1)\n"
                             "    tl.atomic_xchg(x, 0)\n"
                             "@triton.jit\n"
                             "def meet(x, n):\n"
                             "    tl.store(x + 1 + tl.program_id(0), 1)\n"
                             "    tl.atomic_add(x, 1)\n"
                             "    while tl.atomic_add(x, 0) < tl.num_programs(0):\n"
                             "        pass\n"
                             "    tl.store(x + n, tl.load(x + 1 + (tl.program_id(0) + 1) % 4))\n";

static tw_kernel *new_kernel(const char *name)
{
    tw_module *module = NULL;
    tw_kernel *kernel = NULL;
    assert_ok(tw_module_create("faulty.py", source, sizeof source - 1, &module));
    assert_ok(tw_kernel_from_module(module, name, &kernel));
    tw_module_release(module);
    return kernel;
}

static tw_call call_with(const tw_arg args[3], int programs)
{
    static const char *const option[] = {"check"};
    return (tw_call){
        .size = sizeof(tw_call),
        .grid = {programs, 1, 1},
        .args = args,
        .count = 3,
        .names = option,
        .name_count = 1,
    };
}

/* On a block of zeros, on the test's device. */
static tw_status run(const char *name, int programs, int n, tw_arg check)
{
    tw_kernel *kernel = new_kernel(name);
    tw_memory *block = filled_block(LENGTH, 0);
    tw_stream *stream = enter_new_stream();
    tw_arg args[] = {whole_block(block), tw_arg_int(n), check};
    tw_call call = call_with(args, programs);
    tw_status status = tw_kernel_call(kernel, &call, NULL);
    if (status == TW_OK)
        status = tw_stream_wait(stream);
    enter_default_stream();
    tw_stream_release(stream);
    tw_memory_release(block);
    tw_kernel_release(kernel);
    return status;
}

static void a_wrapped_offset_is_reported(void **state)
{
    (void)state;
    assert_fails(run("wrap", 1, 65536, tw_arg_string("bounds")), TW_ERROR_FAULT,
                 "faulty.py:3:5: int32 wrapped on its way to a store through 'x': offset 0 in "
                 "place of 4294967296, extent [0, 8)");
}

static void a_failed_assertion_is_reported(void **state)
{
    (void)state;
    assert_fails(run("insist", 1, 2, tw_arg_int(1)), TW_ERROR_FAULT,
                 "faulty.py:6:5: assertion failed: not that one (in lane 2 of program (0, 0, 0)");
    assert_ok(run("insist", 1, 2, tw_arg_int(0)));
}

static void a_race_is_reported(void **state)
{
    (void)state;
    assert_fails(run("collide", 2, 3, tw_arg_bool(true)), TW_ERROR_FAULT,
                 "faulty.py:9:5: store to 'x' races with the store to 'x' at faulty.py:9:5 in "
                 "program (0, 0, 0): offset 3, extent [0, 8) (in program (1, 0, 0) of collide)");
    assert_int_equal(tw_last_error()->line, 9);
    assert_ok(run("collide", 2, 3, tw_arg_string("bounds")));
}

static void atomics_put_programs_in_order(void **state)
{
    (void)state;
    assert_ok(run("count_under_lock", 300, 2, tw_arg_string("races")));
    assert_ok(run("meet", 4, 7, tw_arg_string("races")));
    assert_fails(run("meet", 4, 2, tw_arg_string("races")), TW_ERROR_FAULT, "races with");
}

static void the_line_that_made_a_nan_is_reported(void **state)
{
    (void)state;
    assert_fails(run("take_root", 1, 2, tw_arg_string("races,nan")), TW_ERROR_FAULT,
                 "faulty.py:12:12: sqrt made a NaN, on its way to the store at faulty.py:13:5 "
                 "(in lane 3 of program (0, 0, 0) of take_root)");
    assert_ok(run("take_root", 1, 3, tw_arg_string("nan")));
}

static void expect_races_and_nan(void *data, const tw_specialisation *found)
{
    *(bool *)data = found->check && strcmp(found->checks, "bounds,races,nan") == 0;
}

static void checks_are_read_and_spelled(void **state)
{
    (void)state;
    assert_fails(run("collide", 1, 3, tw_arg_string("racing")), TW_ERROR_VALUE,
                 "names no check 'racing'");
    tw_kernel *kernel = new_kernel("collide");
    tw_arg args[] = {tw_arg_pointer_type(TW_I32), tw_arg_int(3), tw_arg_string("nan,1")};
    tw_call call = call_with(args, 1);
    bool is_right = false;
    assert_ok(tw_kernel_specialise(kernel, &call, expect_races_and_nan, &is_right));
    assert_true(is_right);
    tw_kernel_release(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_wrapped_offset_is_reported),
        ON_BOTH(a_failed_assertion_is_reported),
        ON_CPU(a_race_is_reported),
        ON_CPU(atomics_put_programs_in_order),
        ON_BOTH(the_line_that_made_a_nan_is_reported),
        ON_CPU(checks_are_read_and_spelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
