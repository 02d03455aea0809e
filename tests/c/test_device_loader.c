/* Images as blobs, and the loading of LLVM's objects. */
#include "base/map.h"
#include "device/routines/routines.h"
#include "device_support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const int32_t one_program[] = {1, 1, 1};

/* Uses a constant pool, a local function, a jump table, a table of addresses, writable data and a
   routine of the device. Program x writes word x of its output. */
static const char varied_text[] =
    "@text = private unnamed_addr constant [8 x i8] c\"abcdefg\\00\"\n"
    "@table = private constant [2 x ptr] [ptr @halve, ptr @text]\n"
    "@counter = global i64 40\n"
    "@zeroed = internal global i64 0\n"
    "declare void @tw_cpu_copy(ptr, ptr, i64)\n"
    "define internal void @halve(ptr %p) noinline nounwind {\n"
    "  %a = load <2 x float>, ptr %p\n"
    "  %b = fmul <2 x float> %a, <float 0.5, float 0.15625>\n"
    "  store <2 x float> %b, ptr %p\n"
    "  ret void\n"
    "}\n" ENTRY_SIGNATURE "{\n"
    "start:\n"
    "  %out = load ptr, ptr %arguments\n"
    "  br label %loop\n"
    "loop:\n"
    "  %x = phi i64 [%begin, %start], [%following, %next]\n"
    "  %p = getelementptr i64, ptr %out, i64 %x\n"
    "  switch i64 %x, label %next [i64 0, label %direct i64 1, label %indirect i64 2, label %copy\n"
    "                              i64 3, label %count i64 4, label %zero i64 5, label %address]\n"
    "direct:\n"
    "  call void @halve(ptr %p)\n"
    "  br label %next\n"
    "indirect:\n"
    "  %function = load volatile ptr, ptr @table\n"
    "  call void %function(ptr %p)\n"
    "  br label %next\n"
    "copy:\n"
    "  call void @tw_cpu_copy(ptr %p, ptr @text, i64 8)\n"
    "  br label %next\n"
    "count:\n"
    "  %old = load i64, ptr @counter\n"
    "  %new = add i64 %old, 2\n"
    "  store i64 %new, ptr @counter\n"
    "  store i64 %new, ptr %p\n"
    "  br label %next\n"
    "zero:\n"
    "  %nothing = load volatile i64, ptr @zeroed\n"
    "  store i64 %nothing, ptr %p\n"
    "  br label %next\n"
    "address:\n"
    "  store ptr @tw_cpu_copy, ptr %p\n"
    "  br label %next\n"
    "next:\n"
    "  %following = add i64 %x, 1\n"
    "  %more = icmp slt i64 %following, %end\n"
    "  br i1 %more, label %loop, label %done\n"
    "done:\n"
    "  ret void\n"
    "}\n";

static tw_status load_object(const void *object, size_t size, tw_program **program)
{
    tw_image image = {.name = "kernel", .work = 1, .code = object, .code_size = size};
    return tw_program_load(tw_cpu_device(), &image, program);
}

static tw_program *load_text(const char *row, const char *text)
{
    size_t size;
    void *object = object_from_text(row, text, &size);
    tw_program *program;
    if (load_object(object, size, &program) != TW_OK)
        fail_msg("%s", tw_last_error()->message);
    free(object);
    return program;
}

static void check_varied(tw_program *program)
{
    struct {
        float halved[4];
        char text[8];
        int64_t counter, zero;
        uintptr_t address;
    } out = {.halved = {2, 32, 4, 64}, .zero = -1};
    uint64_t argument = (uintptr_t)&out;
    assert_int_equal(tw_program_launch(program, (const int32_t[]){6, 1, 1}, &argument), TW_OK);
    assert_memory_equal(out.halved, ((const float[]){1, 5, 2, 10}), sizeof out.halved);
    assert_string_equal(out.text, "abcdefg");
    assert_int_equal(out.counter, 42);
    assert_int_equal(out.zero, 0);
    assert_true(out.address == (uintptr_t)tw_cpu_copy);
}

static void every_kind_of_reference_is_bound(void **state)
{
    (void)state;
    for (int table = 0; tw_routines_runnable(table); table++) {
        tw_program *program = load_text(tw_routines_runnable(table)->row, varied_text);
        check_varied(program);
        tw_program_release(program);
    }
}

static double call_intrinsic(const char *name, bool is_double, double value)
{
    const char *type = is_double ? "double" : "float";
    char operands[64];
    char text[1024];
    (void)snprintf(operands, sizeof operands,
                   strcmp(name, "fma") ? "%s %%a" : "%s %%a, %s %%b, %s %%c", type, type, type);
    (void)snprintf(text, sizeof text,
                   "declare %1$s @llvm.%2$s.f%3$d(%4$s)\n%5$s{\n"
                   "  %%p = load ptr, ptr %%arguments\n"
                   "  %%a = load %1$s, ptr %%p\n"
                   "  %%b = load %1$s, ptr %%p\n"
                   "  %%c = load %1$s, ptr %%p\n"
                   "  %%r = call %1$s @llvm.%2$s.f%3$d(%4$s)\n"
                   "  store %1$s %%r, ptr %%p\n"
                   "  ret void\n}\n",
                   type, name, is_double ? 64 : 32, operands, ENTRY_SIGNATURE);
    tw_program *program = load_text(tw_routines_runnable(0)->row, text);
    float single = (float)value;
    uint64_t argument = is_double ? (uintptr_t)&value : (uintptr_t)&single;
    assert_int_equal(tw_program_launch(program, one_program, &argument), TW_OK);
    tw_program_release(program);
    return is_double ? value : single;
}

static void the_lowest_row_finds_its_library_functions(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        double given, expected;
    } cases[] = {{"fma", 3, 12},        {"floor", -2.5, -3}, {"ceil", 2.5, 3},
                 {"trunc", -2.5, -2},   {"rint", 2.5, 2},    {"nearbyint", 3.5, 4},
                 {"roundeven", 4.5, 4}, {"sqrt", 9, 3}};
    for (int i = 0; i < 2 * TW_COUNT_OF(cases); i++)
        assert_true(call_intrinsic(cases[i / 2].name, i % 2, cases[i / 2].given) ==
                    cases[i / 2].expected);
}

static void check_refused(const char *text, const char *reason)
{
    size_t size;
    void *object = object_from_text(NULL, text, &size);
    tw_program *program;
    assert_int_equal(load_object(object, size, &program), TW_ERROR_VALUE);
    assert_non_null(strstr(tw_last_error()->message, reason));
    free(object);
}

static void missing_symbols_are_named(void **state)
{
    (void)state;
    check_refused("declare void @puts()\n" ENTRY_SIGNATURE "{ call void @puts()\n ret void }",
                  "'puts'");
    check_refused("define void @other() { ret void }", TW_CPU_ENTRY_NAME);
}

static void thousands_of_programs_load_and_none_is_writable_code(void **state)
{
    (void)state;
    static tw_program *programs[5000];
    size_t size;
    void *object = object_from_text(NULL, varied_text, &size);
    for (int i = 0; i < TW_COUNT_OF(programs); i++)
        assert_int_equal(load_object(object, size, &programs[i]), TW_OK);
    free(object);

    FILE *maps = fopen("/proc/self/maps", "r");
    char line[1024];
    while (fgets(line, sizeof line, maps))
        assert_null(strstr(line, " rwx"));
    (void)fclose(maps);

    for (int i = 0; i < TW_COUNT_OF(programs); i++) {
        tw_program_release(tw_program_retain(programs[i]));
        check_varied(programs[i]);
        tw_program_release(programs[i]);
    }
}

static void damaged_objects_are_never_read_out_of_bounds(void **state)
{
    (void)state;
    size_t size;
    void *object = object_from_text(NULL, varied_text, &size);
    guarded copy = guarded_create(size, false);
    tw_program *program;
    for (size_t kept = 0; kept < size; kept++) {
        const void *start = memcpy(copy.data + size - kept, object, kept);
        assert_int_equal(load_object(start, kept, &program), TW_ERROR_VALUE);
    }
    for (size_t i = 0; i < 3 * size; i++) {
        memcpy(copy.data, object, size);
        copy.data[i / 3] = (char)(i % 3 == 0 ? 0xFF : i % 3 == 1 ? 0 : random_below(256));
        tw_status status = load_object(copy.data, size, &program);
        assert_true(status == TW_OK || status == TW_ERROR_VALUE);
        tw_program_release(program);
    }
    guarded_free(&copy);
    free(object);
}

static const tw_image_parameter parameters[] = {{true, false}, {false, false}, {true, true}};
static const tw_image sample = {"sample", parameters, 3, UINT64_C(5) << 32, 77, true, false,
                                false,    "code",     5};

static void an_image_survives_a_round_trip(void **state)
{
    (void)state;
    void *blob;
    size_t size;
    assert_int_equal(tw_image_serialise(&sample, &blob, &size), TW_OK);
    guarded copy = guarded_create(size, false);
    tw_image image;
    assert_int_equal(tw_image_deserialise(memcpy(copy.data, blob, size), size, &image), TW_OK);
    assert_string_equal(image.name, "sample");
    assert_int_equal(image.parameter_count, 3);
    assert_memory_equal(image.parameters, parameters, sizeof parameters);
    assert_int_equal(image.scratch_size, sample.scratch_size);
    assert_int_equal(image.work, 77);
    assert_true(image.work_varies && !image.waits);
    assert_int_equal(image.code_size, 5);
    assert_string_equal(image.code, "code");
    guarded_free(&copy);
    free(blob);
}

static void damaged_images_are_refused(void **state)
{
    (void)state;
    void *blob;
    size_t size;
    assert_int_equal(tw_image_serialise(&sample, &blob, &size), TW_OK);
    guarded copy = guarded_create(size, false);
    tw_image image;
    for (size_t kept = 0; kept < size; kept++) {
        const void *start = memcpy(copy.data + size - kept, blob, kept);
        assert_int_equal(tw_image_deserialise(start, kept, &image), TW_ERROR_VALUE);
    }
    for (size_t bit = 0; bit < 8 * size; bit++) {
        unsigned char *bytes = memcpy(copy.data, blob, size);
        bytes[bit / 8] ^= 1U << bit % 8;
        assert_int_equal(tw_image_deserialise(bytes, size, &image), TW_ERROR_VALUE);

        /* With a checksum to match, whatever is accepted still lies within the blob. */
        uint64_t checksum = tw_hash_bytes(bytes, size - sizeof checksum);
        memcpy(bytes + size - sizeof checksum, &checksum, sizeof checksum);
        if (tw_image_deserialise(bytes, size, &image) == TW_OK)
            assert_true(image.parameter_count == 3 && strlen(image.name) == 6 &&
                        image.code_size == 5);
    }
    guarded_free(&copy);
    free(blob);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_reference_is_bound),
        cmocka_unit_test(the_lowest_row_finds_its_library_functions),
        cmocka_unit_test(missing_symbols_are_named),
        cmocka_unit_test(thousands_of_programs_load_and_none_is_writable_code),
        cmocka_unit_test(damaged_objects_are_never_read_out_of_bounds),
        cmocka_unit_test(an_image_survives_a_round_trip),
        cmocka_unit_test(damaged_images_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
