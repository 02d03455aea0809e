/* The public C API, as a program with no Python uses it. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>
#include <unistd.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static const char source[] = "@triton.jit\n"
                             "def combine(a, b, out, scale=3, *, N: tl.constexpr = 8):\n"
                             "    i = tl.arange(0, N)\n"
                             "    tl.store(out + i, tl.load(a + i) * scale + tl.load(b + i))\n"
                             "@triton.jit\n"
                             "def store_pair(out, pair):\n"
                             "    tl.store(out, pair[0] + pair[1][0])\n"
                             "@triton.jit\n"
                             "def misspelt(out):\n"
                             "    tl.store(out, tl.cidv(4, 2))\n";

typedef struct fixture {
    tw_module *module;
    tw_kernel *combine;
    int32_t a[16];
    int32_t b[16];
    int32_t out[16];
    tw_arg args[6];
    tw_call call;
} fixture;

static int set_up(void **state)
{
    fixture *f = test_calloc(1, sizeof *f);
    assert_int_equal(tw_module_create("api.py", source, sizeof source - 1, &f->module), TW_OK);
    assert_int_equal(tw_kernel_from_module(f->module, "combine", &f->combine), TW_OK);
    for (int i = 0; i < 16; i++) {
        f->a[i] = i;
        f->b[i] = 100;
        f->out[i] = -1;
    }
    f->args[0] = tw_arg_const_array(f->a, TW_I32, 16);
    f->args[1] = tw_arg_const_array(f->b, TW_I32, 16);
    f->args[2] = tw_arg_array(f->out, TW_I32, 16);
    f->call = (tw_call){.size = sizeof f->call, .grid = {1, 1, 1}, .args = f->args, .count = 3};
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    tw_module_release(f->module);
    tw_kernel_release(f->combine);
    test_free(f);
    return 0;
}

static tw_variant *launch(fixture *f)
{
    tw_variant *variant = NULL;
    if (tw_kernel_call(f->combine, &f->call, &variant) != TW_OK)
        fail_msg("%s", tw_last_error()->message);
    return variant;
}

static void expect_error(tw_status status, tw_status expected, const char *fragment)
{
    assert_int_equal(status, expected);
    if (!strstr(tw_last_error()->message, fragment))
        fail_msg("\"%s\" is not in \"%s\"", fragment, tw_last_error()->message);
}

static void expect_refusal(fixture *f, tw_status expected, const char *fragment)
{
    expect_error(tw_kernel_call(f->combine, &f->call, NULL), expected, fragment);
    assert_int_equal(f->out[0], -1);
}

static void defaults_fill_missing_arguments(void **state)
{
    fixture *f = *state;
    assert_int_equal(tw_kernel_launch(f->combine, 1, 1, 1, f->args, 3), TW_OK);
    assert_int_equal(f->out[7], 121);
    assert_int_equal(f->out[8], -1);
}

static void names_reach_parameters_and_options(void **state)
{
    fixture *f = *state;
    static const char *const names[] = {"N", "num_warps", "scale"};
    f->args[3] = tw_arg_int(16);
    f->args[4] = tw_arg_int(8);
    f->args[5] = tw_arg_int(-2);
    f->call.count = 6;
    f->call.names = names;
    f->call.name_count = 3;
    launch(f);
    assert_int_equal(f->out[15], 70);
    int parameters[3];
    assert_int_equal(tw_kernel_match(f->combine, &f->call, parameters), TW_OK);
    assert_memory_equal(parameters, ((int[]){4, -1, 3}), sizeof parameters);
}

static void tuples_are_passed_item_by_item(void **state)
{
    fixture *f = *state;
    tw_kernel *kernel = NULL;
    assert_int_equal(tw_kernel_from_module(f->module, "store_pair", &kernel), TW_OK);
    tw_arg inner[] = {tw_arg_int(40), tw_arg_string("unused")};
    tw_arg pair[] = {tw_arg_int(2), tw_arg_tuple(inner, 2)};
    tw_arg args[] = {f->args[2], tw_arg_tuple(pair, 2)};
    assert_int_equal(tw_kernel_launch(kernel, 1, 1, 1, args, 2), TW_OK);
    assert_int_equal(f->out[0], 42);
    inner[1] = args[1];
    expect_error(tw_kernel_launch(kernel, 1, 1, 1, args, 2), TW_ERROR_LIMIT, "nests tuples");
    tw_kernel_release(kernel);
}

static void only_overlap_with_a_written_buffer_makes_a_variant(void **state)
{
    fixture *f = *state;
    tw_variant *apart = launch(f);
    f->args[1] = f->args[0];
    assert_ptr_equal(launch(f), apart);
    assert_int_equal(f->out[7], 28);

    f->args[0] = tw_arg_array(f->a, TW_I32, 8);
    f->args[1] = tw_arg_array(f->b, TW_I32, 8);
    f->args[2] = tw_arg_array(f->a + 8, TW_I32, 8);
    assert_ptr_equal(launch(f), apart);
    f->args[2] = tw_arg_array(f->a + 7, TW_I32, 8);
    assert_ptr_not_equal(launch(f), apart);
    for (int i = 0; i < 8; i++)
        assert_int_equal(f->a[7 + i], 3 * i + 100);
    f->args[2] = tw_arg_pointer(f->out, TW_I32);
    assert_ptr_not_equal(launch(f), apart);
}

static void a_signature_compiles_what_a_launch_would(void **state)
{
    fixture *f = *state;
    tw_arg pointer = tw_arg_pointer_type(TW_I32);
    tw_arg types[] = {pointer, pointer, pointer, tw_arg_type(TW_I32)};
    tw_call signature = {.size = sizeof signature, .args = types, .count = COUNT_OF(types)};
    tw_variant *variant = NULL;
    assert_int_equal(tw_kernel_compile(f->combine, &signature, &variant), TW_OK);
    assert_string_equal(tw_variant_name(variant), "combine");
    assert_int_equal(strlen(tw_variant_hash(variant)), 64);
    assert_ptr_equal(launch(f), variant);

    f->args[3] = tw_arg_int(1);
    f->call.count = 4;
    assert_int_equal(tw_variant_call(variant, &f->call), TW_OK);
    assert_int_equal(f->out[7], 107);
    f->args[0] = tw_arg_array(f->a, TW_F32, 16);
    expect_error(tw_variant_call(variant, &f->call), TW_ERROR_TYPE, "compiled for i32");
}

static void every_stage_has_a_text(void **state)
{
    tw_variant *variant = launch(*state);
    char *text = NULL;
    size_t count = 0;
    for (; tw_stage_name(count); count++) {
        assert_int_equal(tw_variant_text(variant, tw_stage_name(count), &text), TW_OK);
        assert_true(strlen(text) > 0);
        free(text);
    }
    assert_int_equal(count, 6);
    expect_error(tw_variant_text(variant, "ptx", &text), TW_ERROR_VALUE, "no stage 'ptx'");
}

static void bad_calls_are_refused(void **state)
{
    fixture *f = *state;
    f->call.count = 2;
    expect_refusal(f, TW_ERROR_TYPE, "missing its argument 'out'");
    f->call.count = 5;
    expect_refusal(f, TW_ERROR_TYPE, "takes 4 positional arguments but 5");
    f->call.count = TW_MAX_ARGUMENTS + 1;
    expect_refusal(f, TW_ERROR_LIMIT, "the limit is");
    f->call.count = 3;
    f->call.grid[1] = -1;
    expect_refusal(f, TW_ERROR_VALUE, "-1 programs on axis 1");
    f->call.grid[0] = f->call.grid[1] = f->call.grid[2] = INT32_MAX;
    expect_refusal(f, TW_ERROR_VALUE, "in all");
    f->call.size = 0;
    expect_refusal(f, TW_ERROR_VALUE, "sizeof(tw_call)");
    expect_error(tw_kernel_call(f->combine, NULL, NULL), TW_ERROR_VALUE, "sizeof(tw_call)");
    expect_error(tw_kernel_launch(NULL, 1, 1, 1, f->args, 3), TW_ERROR_VALUE, "NULL");
    expect_error(tw_kernel_launch(f->combine, 1, 1, 1, NULL, 3), TW_ERROR_VALUE, "NULL");
}

static void bad_values_are_refused(void **state)
{
    fixture *f = *state;
    f->args[2] = tw_arg_const_array(f->out, TW_I32, 16);
    expect_refusal(f, TW_ERROR_VALUE, "'out' of combine() is read-only");
    f->args[2] = tw_arg_array((char *)f->out + 1, TW_I32, 8);
    expect_refusal(f, TW_ERROR_VALUE, "not aligned");
    f->args[2] = tw_arg_pointer(f->out, TW_POINTER);
    expect_refusal(f, TW_ERROR_TYPE, "invalid");
    f->args[2] = tw_arg_of_kind(TW_ARG_TOKEN);
    expect_refusal(f, TW_ERROR_TYPE, "invalid");
}

static void mistakes_in_source_have_positions(void **state)
{
    fixture *f = *state;
    tw_kernel *kernel = NULL;
    expect_error(tw_kernel_from_module(f->module, "absent", &kernel), TW_ERROR_VALUE, "combine");
    assert_null(kernel);
    assert_int_equal(tw_kernel_from_module(f->module, "misspelt", &kernel), TW_OK);
    expect_error(tw_kernel_launch(kernel, 1, 1, 1, &f->args[2], 1), TW_ERROR_COMPILE, "cidv");
    assert_string_equal(tw_last_error()->file, "api.py");
    assert_int_equal(tw_last_error()->line, 10);
    tw_kernel_release(kernel);
}

typedef struct racer {
    pthread_t thread;
    const fixture *shared;
    tw_variant *variants[4];
    int wrong;
} racer;

static void *race(void *data)
{
    racer *self = data;
    static const char *const names[] = {"N"};
    for (int round = 0; round < 200; round++) {
        int32_t out[16] = {0};
        int size = 2 << round % 4;
        tw_arg args[] = {self->shared->args[0], self->shared->args[1],
                         tw_arg_array(out, TW_I32, 16), tw_arg_int(size)};
        tw_call call = self->shared->call;
        call.args = args;
        call.count = 4;
        call.names = names;
        call.name_count = 1;
        tw_status status = tw_kernel_call(self->shared->combine, &call, &self->variants[round % 4]);
        self->wrong += status != TW_OK || out[size - 1] != 3 * (size - 1) + 100;
    }
    return NULL;
}

static void threads_agree_on_one_variant_for_each_key(void **state)
{
    racer racers[4] = {0};
    for (size_t i = 0; i < COUNT_OF(racers); i++) {
        racers[i].shared = *state;
        assert_int_equal(pthread_create(&racers[i].thread, NULL, race, &racers[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        assert_int_equal(pthread_join(racers[i].thread, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(racers); i++) {
        assert_int_equal(racers[i].wrong, 0);
        assert_memory_equal(racers[i].variants, racers[0].variants, sizeof racers[0].variants);
    }
}

static void check_specialisation(void *data, const tw_specialisation *found)
{
    ++*(int *)data;
    assert_int_equal(found->count, 5);
    assert_true(found->args[2].kind == TW_ARG_TYPE && found->args[2].as.type.pointer_depth == 1);
    assert_true(found->args[3].kind == TW_ARG_TYPE && !found->args[3].is_constexpr);
    assert_true(found->args[4].is_constexpr && found->args[4].as.integer.low == 8);
    assert_false(found->debug || found->enable_fp_fusion);
    assert_true(found->wide_addresses);
}

static void a_call_is_specialised_without_compiling(void **state)
{
    fixture *f = *state;
    int visits = 0;
    f->call.without_fp_fusion = true;
    f->call.wide_addresses = true;
    assert_int_equal(tw_kernel_specialise(f->combine, &f->call, check_specialisation, &visits),
                     TW_OK);
    f->call.count = 2;
    assert_int_equal(tw_kernel_specialise(f->combine, &f->call, check_specialisation, &visits),
                     TW_ERROR_TYPE);
    assert_int_equal(visits, 1);
}

static void a_recompile_is_explained_on_request(void **state)
{
    fixture *f = *state;
    launch(f);
    FILE *capture = tmpfile();
    assert_non_null(capture);
    int original = dup(STDERR_FILENO);
    dup2(fileno(capture), STDERR_FILENO);
    setenv("TILEWRIGHT_EXPLAIN", "1", 1);
    f->args[f->call.count++] = tw_arg_float(0.5);
    tw_status status = tw_kernel_call(f->combine, &f->call, NULL);
    unsetenv("TILEWRIGHT_EXPLAIN");
    dup2(original, STDERR_FILENO);
    close(original);
    char line[200] = "";
    assert_true(pread(fileno(capture), line, sizeof line - 1, 0) > 0);
    assert_int_equal(fclose(capture), 0);
    assert_int_equal(status, TW_OK);
    assert_string_equal(
        line, "tilewright: compiling combine(): argument 'scale' changed from i32 to fp32\n");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(defaults_fill_missing_arguments),
        TEST(names_reach_parameters_and_options),
        TEST(tuples_are_passed_item_by_item),
        TEST(only_overlap_with_a_written_buffer_makes_a_variant),
        TEST(a_signature_compiles_what_a_launch_would),
        TEST(a_call_is_specialised_without_compiling),
        TEST(a_recompile_is_explained_on_request),
        TEST(every_stage_has_a_text),
        TEST(bad_calls_are_refused),
        TEST(bad_values_are_refused),
        TEST(mistakes_in_source_have_positions),
        TEST(threads_agree_on_one_variant_for_each_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
