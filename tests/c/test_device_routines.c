/* Transposes, atomic additions, printing, and the choice of an instruction set. */
#include "device/cpu_features.h"
#include "device/routines/routines.h"
#include "device_support.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void check_transpose(int64_t rows, int64_t columns, int64_t size)
{
    int64_t bytes = rows * columns * size;
    guarded from = guarded_create((size_t)bytes, random_below(2));
    guarded to = guarded_create((size_t)bytes, random_below(2));
    for (int64_t i = 0; i < bytes; i++)
        from.data[i] = (char)random_below(256);
    tw_cpu_transpose(to.data, from.data, rows, columns, size);
    for (int64_t i = 0; i < rows * columns; i++) {
        int64_t turned = i % columns * rows + i / columns;
        if (memcmp(to.data + turned * size, from.data + i * size, (size_t)size) != 0)
            fail_msg("%dx%d of %d bytes", (int)rows, (int)columns, (int)size);
    }
    guarded_free(&from);
    guarded_free(&to);
}

static void transposes_match_plain_loops(void **state)
{
    (void)state;
    static const int64_t sides[] = {1, 2, 3, 4, 7, 8, 16, 17, 33, 64, 100};
    const int count = TW_COUNT_OF(sides);
    for (int table = 0; tw_routines_runnable(table); table++) {
        tw_routines_choose(tw_routines_runnable(table));
        for (int64_t size = 1; size <= 8; size *= 2) {
            for (int i = 0; i < count * count; i++)
                check_transpose(sides[i / count], sides[i % count], size);
        }
    }
    tw_routines_choose(NULL);
}

enum {
    TOTALS = 37,
    ROUNDS = 100000
};

static bool is_added_to(int i)
{
    return i % 11 != 9;
}

static void *add_in_groups(void *totals)
{
    float values[TOTALS];
    uint8_t mask[TOTALS];
    for (int i = 0; i < TOTALS; i++) {
        values[i] = (float)(i + 1);
        mask[i] = is_added_to(i);
    }
    for (int round = 0; round < ROUNDS; round++)
        tw_cpu_atomic_add_f32(totals, values, mask, TOTALS);
    return NULL;
}

static void add_singly(float *totals)
{
    for (int i = 0; i < ROUNDS * TOTALS; i++) {
        float *total = totals + i % TOTALS;
        float seen = 0;
        float sum = 1;
        while (!__atomic_compare_exchange(total, &seen, &sum, true, __ATOMIC_SEQ_CST,
                                          __ATOMIC_SEQ_CST))
            sum = seen + 1;
    }
}

static void atomic_additions_lose_nothing_beside_narrow_ones(void **state)
{
    (void)state;
    for (int table = 0; table < 2 && tw_routines_runnable(table); table++) {
        tw_routines_choose(tw_routines_runnable(table));
        guarded memory = guarded_create(TOTALS * sizeof(float), false);
        float *totals = (float *)memory.data;
        pthread_t threads[2];
        for (int i = 0; i < 2; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, add_in_groups, totals), 0);
        add_singly(totals);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
        for (int i = 0; i < TOTALS; i++)
            assert_int_equal((int)totals[i], ROUNDS * (1 + (is_added_to(i) ? 2 * (i + 1) : 0)));
        guarded_free(&memory);
    }
    tw_routines_choose(NULL);
}

static void check_printed(const tw_printed *fields, const int64_t *shape, const char *expected)
{
    size_t shape_size = (size_t)fields->rank * sizeof *shape;
    tw_printed *printed = malloc(sizeof *printed + shape_size);
    *printed = *fields;
    if (shape)
        memcpy(printed->shape, shape, shape_size);

    FILE *capture = tmpfile();
    (void)fflush(stdout);
    int original = dup(STDOUT_FILENO);
    dup2(fileno(capture), STDOUT_FILENO);
    tw_cpu_print(printed);
    dup2(original, STDOUT_FILENO);
    close(original);

    char text[2048] = {0};
    assert_true(pread(fileno(capture), text, sizeof text - 1, 0) > 0);
    (void)fclose(capture);
    free(printed);
    if (!strstr(text, expected))
        fail_msg("printed:\n%s", text);
}

static void prints_have_tritons_format(void **state)
{
    (void)state;
    const int16_t numbers[22] = {[3] = -3, [21] = 0x3E00};
    check_printed(&(tw_printed){.prefix = "x: ", .data = numbers, .dtype = TW_I16, .rank = 1},
                  (const int64_t[]){22}, "\npid (0, 0, 0) idx ( 3) x: -3\n");
    check_printed(&(tw_printed){"", numbers, TW_F16, 0, 1, 2, {4, 5, 6}, 2},
                  (const int64_t[]){2, 11}, "\npid (4, 5, 6) idx (1, 10): (operand 1) 1.500000\n");
    check_printed(&(tw_printed){.prefix = "x", .data = numbers + 3, .dtype = TW_U16}, NULL,
                  "pid (0, 0, 0) idx () x: 65533\n");
    check_printed(
        &(tw_printed){.prefix = " %s: ", .data = numbers, .dtype = TW_I32, .hexadecimal = 1}, NULL,
        "pid (0, 0, 0) idx () %s: 0x00000000\n");
    check_printed(&(tw_printed){.prefix = "no arg"}, NULL, "pid (0, 0, 0) no arg\n");
}

static void the_environment_lowers_the_row(void **state)
{
    (void)state;
    const tw_cpu_features *features = NULL;
    const char *best = NULL;
    for (int table = 0; tw_routines_runnable(table); table++) {
        best = tw_routines_runnable(table)->row;
        setenv("TILEWRIGHT_CPU", best, 1);
        assert_int_equal(tw_cpu_features_of_host(&features), TW_OK);
        assert_ptr_equal(features, tw_cpu_features_named(best));
        tw_routines_choose(NULL);
        assert_string_equal(tw_routines_current()->row, best);
        assert_int_equal(tw_routines_current()->vector_bytes, features->vector_bytes);
    }
    setenv("TILEWRIGHT_CPU", "avx3", 1);
    assert_int_equal(tw_cpu_features_of_host(&features), TW_ERROR_VALUE);
    assert_non_null(strstr(tw_last_error()->message, "avx3"));
    unsetenv("TILEWRIGHT_CPU");
    assert_int_equal(tw_cpu_features_of_host(&features), TW_OK);
    assert_string_equal(features->name, best);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transposes_match_plain_loops),
        cmocka_unit_test(atomic_additions_lose_nothing_beside_narrow_ones),
        cmocka_unit_test(prints_have_tritons_format),
        cmocka_unit_test(the_environment_lowers_the_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
