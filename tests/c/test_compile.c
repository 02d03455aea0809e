/* The pipeline from IR text to a running program, and its use of the disk cache. */
#include "compile/compile.h"
#include "device/device.h"
#include "scratch_folder.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define KERNEL(name, line, addend)                           \
    "function \"" name "\"(%p: *fp32 \"p\") {\n"             \
    "  #0 = \"kernel.py\":" line ":5 in \"f\"\n"             \
    "  %yes: u1 = constant [1]\n"                            \
    "  %addend: fp32 = constant [" addend "]\n"              \
    "  %x: fp32 = load %p, %yes, %addend [volatile] at #0\n" \
    "  %sum: fp32 = add %x, %addend\n"                       \
    "  store %p, %yes, %sum\n"                               \
    "}\n"

static const char add_two[] = KERNEL("add_two", "3", "2.0");

static tw_compiled compile(const char *text, tw_compile_options options)
{
    tw_compiled compiled;
    if (tw_compile_ir(text, &options, &compiled) != TW_OK)
        fail_msg("%s", tw_last_error()->message);
    return compiled;
}

/* Runs `add_two`, and says whether its code came from the cache. */
static bool runs_from_cache(void)
{
    tw_compiled compiled = compile(add_two, (tw_compile_options){0});
    float value = 40;
    const uint64_t arguments[] = {(uintptr_t)&value};
    const int32_t grid[] = {1, 1, 1};
    assert_int_equal(tw_program_launch(compiled.program, grid, arguments), TW_OK);
    assert_true(value == 42);
    assert_string_equal(compiled.program->image.name, "add_two");
    assert_true(compiled.program->image.parameters[0].may_write);
    bool from_cache = compiled.from_cache;
    tw_compiled_free(&compiled);
    return from_cache;
}

static void compiles_once(void **state)
{
    (void)state;
    assert_false(runs_from_cache());
    assert_true(runs_from_cache());
    setenv("TRITON_ALWAYS_COMPILE", "1", 1);
    assert_false(runs_from_cache());
}

static void recompiles_a_damaged_entry(void **state)
{
    (void)state;
    assert_false(runs_from_cache());
    glob_t entries;
    assert_int_equal(glob(CACHE_ENTRIES "/*.twk", 0, NULL, &entries), 0);
    write_text_file(entries.gl_pathv[0], "damaged");
    globfree(&entries);
    assert_false(runs_from_cache());
    assert_true(runs_from_cache());
}

static void runs_without_a_cache(void **state)
{
    (void)state;
    write_text_file("cache", "a file where the folder should be");
    assert_false(runs_from_cache());
    assert_false(runs_from_cache());
}

static void keys_on_code_positions_options_and_features(void **state)
{
    (void)state;
    const tw_cpu_features *host = NULL;
    assert_int_equal(tw_cpu_features_of_host(&host), TW_OK);
    static tw_cpu_features renamed;
    renamed = *host;
    renamed.name = "another";
    tw_compiled variants[] = {
        compile(add_two, (tw_compile_options){0}),
        compile(KERNEL("add_two", "3", "2.5"), (tw_compile_options){0}),
        compile(KERNEL("add_two", "4", "2.0"), (tw_compile_options){0}),
        compile(add_two, (tw_compile_options){.form_fma = true}),
        compile(add_two, (tw_compile_options){.features = host}),
    };
    const int count = TW_COUNT_OF(variants);
    assert_string_equal(variants[0].hash, variants[count - 1].hash);
    assert_int_equal(strspn(variants[0].hash, "0123456789abcdef"), TW_HASH_DIGITS);
    assert_int_equal(count_paths(CACHE_ENTRIES "/*.twk"), count - 1);
    for (int i = 0; i < count; i++)
        tw_compiled_free(&variants[i]);

    tw_compiled elsewhere = compile(add_two, (tw_compile_options){.features = &renamed});
    assert_false(elsewhere.from_cache);
    tw_compiled_free(&elsewhere);
}

static void gives_every_stage_even_after_a_hit(void **state)
{
    (void)state;
    static const char *const landmarks[] = {"kernel.py", "store", "", "", "define", "tw_entry:"};
    assert_false(runs_from_cache());
    tw_compiled compiled = compile(add_two, (tw_compile_options){0});
    char *text = NULL;
    for (int stage = 0; stage < TW_COUNT_OF(landmarks); stage++) {
        assert_int_equal(tw_compiled_text(&compiled, (tw_compile_stage)stage, &text), TW_OK);
        assert_true(strlen(text) > 0);
        assert_non_null(strstr(text, landmarks[stage]));
        free(text);
    }
    tw_compile_stage beyond = (tw_compile_stage)TW_COUNT_OF(landmarks);
    assert_int_equal(tw_compiled_text(&compiled, beyond, &text), TW_ERROR_VALUE);
    tw_compiled_free(&compiled);
}

static void dumps_every_stage_inside_the_folder(void **state)
{
    (void)state;
    setenv("TILEWRIGHT_DUMP", "dumps/here", 1);
    tw_compiled compiled = compile(KERNEL("../odd", "3", "2.0"), (tw_compile_options){0});
    tw_compiled_free(&compiled);
    assert_int_equal(count_paths("dumps/here/___odd.*"), TW_COMPILE_ASSEMBLY + 1);

    write_text_file("file", "");
    setenv("TILEWRIGHT_DUMP", "file", 1);
    assert_int_equal(tw_compile_ir(add_two, &(tw_compile_options){0}, &compiled), TW_ERROR_VALUE);
    assert_non_null(strstr(tw_last_error()->message, "TILEWRIGHT_DUMP"));
}

static void verifies_the_front_ir_unasked(void **state)
{
    (void)state;
    unsetenv("TILEWRIGHT_VERIFY");
    tw_compiled compiled;
    const char *mistyped = "function \"f\"(%a: i32, %b: fp32) {\n  %c: i32 = add %a, %b\n}";
    assert_int_equal(tw_compile_ir(mistyped, &(tw_compile_options){0}, &compiled),
                     TW_ERROR_INTERNAL);
    assert_null(compiled.program);
    assert_int_equal(count_paths(CACHE_ENTRIES "/*"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_SCRATCH_FOLDER(compiles_once),
        TEST_IN_SCRATCH_FOLDER(recompiles_a_damaged_entry),
        TEST_IN_SCRATCH_FOLDER(runs_without_a_cache),
        TEST_IN_SCRATCH_FOLDER(keys_on_code_positions_options_and_features),
        TEST_IN_SCRATCH_FOLDER(gives_every_stage_even_after_a_hit),
        TEST_IN_SCRATCH_FOLDER(dumps_every_stage_inside_the_folder),
        TEST_IN_SCRATCH_FOLDER(verifies_the_front_ir_unasked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
