/* tw_cpu_dot and its kin against plain loops, on every table of routines that this machine runs. */
#include "base/dtype.h"
#include "device/launch.h"
#include "device/routines/routines.h"
#include "device/system.h"
#include "device_support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const tw_dtype dtypes[] = {TW_F32, TW_F64, TW_F16, TW_BF16, TW_I8, TW_U8};

typedef enum {
    SMALL_INTEGERS, /* every sum is exact, so any order gives the same bits */
    WITH_SPECIALS,  /* those, and a few infinities, NaNs and negative zeros */
    FRACTIONS
} contents;

typedef struct {
    tw_product product;
    tw_dtype sum_dtype;
    size_t result_size;
    guarded left, right, addend, result;
} problem;

static tw_launch launch;
static tw_visit visit;

static void begin_launch(void)
{
    static const int32_t grid[] = {1, 1, 1};
    launch = (tw_launch){.grid = grid};
    assert_true(tw_visit_begin(&visit, &launch));
}

static double random_value(contents kind)
{
    static const double specials[] = {INFINITY, -INFINITY, NAN, -0.0};
    if (kind == FRACTIONS)
        return (double)(random_below(2000001) - 1000000) / 777777;
    if (kind == WITH_SPECIALS && random_below(300) == 0)
        return specials[random_below(TW_COUNT_OF(specials))];
    int64_t value = random_below(10) - 4;
    return value == 5 ? -0.0 : (double)value;
}

static void fill(char *data, int64_t count, tw_dtype dtype, contents kind)
{
    size_t size = tw_dtype_size(dtype);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = tw_dtype_is_float(dtype) ? tw_float_encode(dtype, random_value(kind))
                                                 : (uint64_t)random_below(INT64_C(1) << 32);
        memcpy(data + (size_t)i * size, &bits, size);
    }
}

static double read_value(const void *data, int64_t index, tw_dtype dtype)
{
    uint64_t bits = 0;
    size_t size = tw_dtype_size(dtype);
    memcpy(&bits, (const char *)data + index * (int64_t)size, size);
    if (tw_dtype_is_float(dtype))
        return tw_float_decode(dtype, bits);
    return (double)(int64_t)tw_integer_wrap(dtype, bits);
}

static int64_t random_live(int64_t size)
{
    int64_t choice = random_below(8);
    return choice == 0 ? random_below(size + 1) : choice == 1 ? random_below(size / 8 + 1) : size;
}

static void choose_strides(tw_matrix *m, int64_t rows, int64_t columns)
{
    static const int64_t inner_strides[] = {1, 1, 1, 1, 1, 1, 2, -1, 0};
    int64_t inner = inner_strides[random_below(TW_COUNT_OF(inner_strides))];
    bool by_rows = random_below(2);
    int64_t outer = (by_rows ? columns : rows) * llabs(inner) + random_below(2) * random_below(20);
    if (random_below(8) == 0)
        outer *= -random_below(2);
    m->row_stride = by_rows ? outer : inner;
    m->column_stride = by_rows ? inner : outer;
}

/* The memory holds the live box and nothing more. */
static guarded allocate_matrix(tw_matrix *m, contents kind)
{
    int64_t down = (m->live_rows - 1) * m->row_stride;
    int64_t across = (m->live_columns - 1) * m->column_stride;
    bool empty = m->live_rows == 0 || m->live_columns == 0;
    int64_t count = empty ? 0 : llabs(down) + llabs(across) + 1;
    int64_t size = (int64_t)tw_dtype_size((tw_dtype)m->dtype);
    guarded memory = guarded_create((size_t)(count * size), random_below(4) == 0);
    fill(memory.data, count, (tw_dtype)m->dtype, kind);
    m->data = empty ? NULL : memory.data - (tw_least(down, 0) + tw_least(across, 0)) * size;
    return memory;
}

static tw_matrix random_matrix(tw_dtype dtype, int64_t rows, int64_t columns)
{
    tw_matrix m = {.dtype = dtype, .lifetime = random_below(2)};
    m.live_rows = random_live(rows);
    m.live_columns = random_live(columns);
    choose_strides(&m, rows, columns);
    return m;
}

static problem problem_for(tw_product product, contents kind)
{
    problem p = {.product = product};
    tw_dtype dtype = (tw_dtype)product.left.dtype;
    p.sum_dtype = dtype == TW_F64 ? TW_F64 : tw_dtype_is_float(dtype) ? TW_F32 : TW_I32;
    p.result_size = (size_t)(product.rows * product.columns) * tw_dtype_size(p.sum_dtype);
    p.left = allocate_matrix(&p.product.left, kind);
    p.right = allocate_matrix(&p.product.right, kind);
    p.addend = guarded_create(p.result_size, false);
    p.result = guarded_create(p.result_size, false);
    fill(p.addend.data, product.rows * product.columns, p.sum_dtype, kind);
    memset(p.result.data, 0x55, p.result_size);
    p.product.addend = p.addend.data;
    p.product.result = p.result.data;
    return p;
}

static problem random_problem(tw_dtype dtype, int64_t rows, int64_t columns, int64_t depth,
                              contents kind)
{
    tw_product product = {.rows = rows, .columns = columns, .depth = depth};
    product.left = random_matrix(dtype, rows, depth);
    product.right = random_matrix(dtype, depth, columns);
    return problem_for(product, kind);
}

static void problem_free(problem *p)
{
    guarded_free(&p->left);
    guarded_free(&p->right);
    guarded_free(&p->addend);
    guarded_free(&p->result);
}

static double *dense_copy(const tw_matrix *m, int64_t rows, int64_t columns)
{
    double *copy = calloc((size_t)(rows * columns) + 1, sizeof *copy);
    for (int64_t i = 0; i < m->live_rows; i++) {
        for (int64_t j = 0; j < m->live_columns; j++)
            copy[i * columns + j] =
                read_value(m->data, i * m->row_stride + j * m->column_stride, (tw_dtype)m->dtype);
    }
    return copy;
}

static void check_result(const problem *p)
{
    const tw_product *product = &p->product;
    int64_t columns = product->columns;
    double *left = dense_copy(&product->left, product->rows, product->depth);
    double *right = dense_copy(&product->right, product->depth, columns);
    /* A padded pair adds a zero, which is seen only in the sign of a zero. */
    bool padded = product->left.dtype == TW_BF16 && product->depth % 2;
    for (int64_t at = 0; at < product->rows * columns; at++) {
        const double *row = left + at / columns * product->depth;
        const double *column = right + at % columns;
        double sum = product->addend ? read_value(p->addend.data, at, p->sum_dtype) : 0;
        for (int64_t k = 0; k < product->depth; k++)
            sum += row[k] * column[k * columns];
        if (p->sum_dtype == TW_I32)
            sum = (double)(int64_t)tw_integer_wrap(TW_I32, (uint64_t)(int64_t)sum);
        double found = read_value(p->result.data, at, p->sum_dtype);
        if (isnan(sum) ? !isnan(found)
                       : found != sum || (!padded && !signbit(found) != !signbit(sum)))
            fail_msg("%s %s %dx%dx%d: element %d is %g, not %g", tw_routines_current()->row,
                     tw_dtype_name((tw_dtype)product->left.dtype), (int)product->rows, (int)columns,
                     (int)product->depth, (int)at, found, sum);
    }
    free(left);
    free(right);
}

static void check_random_product(tw_dtype dtype, int64_t rows, int64_t columns, int64_t depth)
{
    problem p = random_problem(dtype, rows, columns, depth, (contents)random_below(2));
    int64_t addend_kind = random_below(3);
    if (addend_kind == 0)
        p.product.addend = NULL;
    if (addend_kind == 1)
        p.product.addend = memcpy(p.result.data, p.addend.data, p.result_size);
    begin_launch();
    tw_cpu_dot(&visit.context, &p.product);
    check_result(&p);
    problem_free(&p);
}

static void for_each_table_and_dtype(void (*check)(tw_dtype dtype))
{
    for (int table = 0; tw_routines_runnable(table); table++) {
        tw_routines_choose(tw_routines_runnable(table));
        for (int i = 0; i < TW_COUNT_OF(dtypes); i++)
            check(dtypes[i]);
    }
    tw_routines_choose(NULL);
}

static int64_t random_size(void)
{
    return random_below(2) ? INT64_C(1) << random_below(7) : 1 + random_below(80);
}

static void check_small_shapes(tw_dtype dtype)
{
    for (int i = 0; i < 250; i++) {
        int64_t rows = random_size();
        int64_t columns = random_size();
        check_random_product(dtype, rows, columns, i == 0 ? 0 : random_size());
    }
}

static void small_products_match_plain_loops(void **state)
{
    (void)state;
    for_each_table_and_dtype(check_small_shapes);
}

static void check_large_shapes(tw_dtype dtype)
{
    static const int64_t shapes[][3] = {{530, 9, 7}, {5, 530, 40}, {14, 17, 1100}, {270, 270, 5}};
    for (int i = 0; i < 4 * TW_COUNT_OF(shapes); i++)
        check_random_product(dtype, shapes[i / 4][0], shapes[i / 4][1], shapes[i / 4][2]);
    check_random_product(dtype, 257, 257, 64);
    check_random_product(dtype, 3, 256, 513);
    check_random_product(dtype, 256, 3, 513);
}

static void products_of_several_blocks_match_plain_loops(void **state)
{
    (void)state;
    for_each_table_and_dtype(check_large_shapes);
}

static void check_rows_pages_apart(tw_dtype dtype)
{
    static const int64_t depths[] = {3, 8, 29, 256, 300};
    const int64_t rows = 15;
    const int64_t columns = 250;
    for (int i = 0; i < TW_COUNT_OF(depths); i++) {
        int64_t stride = (i % 2 ? -4096 : 4096) / (int64_t)tw_dtype_size(dtype);
        tw_product product = {.rows = rows, .columns = columns, .depth = depths[i]};
        product.left = (tw_matrix){NULL, dtype, stride, 1, rows, depths[i], TW_LIVES_FOR_LAUNCH};
        product.right = random_matrix(dtype, depths[i], columns);
        problem p = problem_for(product, SMALL_INTEGERS);
        begin_launch();
        tw_cpu_dot(&visit.context, &p.product);
        check_result(&p);
        problem_free(&p);
    }
}

static void rows_whole_pages_apart_match_plain_loops(void **state)
{
    (void)state;
    for_each_table_and_dtype(check_rows_pages_apart);
}

static tw_product step_of(const tw_product *whole, int64_t k, int64_t depth, int64_t lifetime)
{
    int64_t size = (int64_t)tw_dtype_size((tw_dtype)whole->left.dtype);
    tw_product step = *whole;
    step.depth = depth;
    step.addend = step.result;
    step.left.lifetime = step.right.lifetime = lifetime;
    step.left.live_columns =
        k < whole->left.live_columns ? tw_least(whole->left.live_columns - k, depth) : 0;
    step.right.live_rows =
        k < whole->right.live_rows ? tw_least(whole->right.live_rows - k, depth) : 0;
    if (step.left.data && step.left.live_columns > 0)
        step.left.data = (const char *)step.left.data + k * step.left.column_stride * size;
    if (step.right.data && step.right.live_rows > 0)
        step.right.data = (const char *)step.right.data + k * step.right.row_stride * size;
    return step;
}

enum {
    RESULTS_AT_ONCE = 10 /* more than can be pending */
};

/* Odd results take their steps backwards, so that none continues the one before. */
static void run_steps(const problem *p, char *results, int64_t depth, bool merge)
{
    int64_t steps = p->product.depth / depth;
    for (size_t r = 0; r < RESULTS_AT_ONCE; r++)
        memcpy(results + r * p->result_size, p->addend.data, p->result_size);
    for (int64_t i = 0; i < steps; i++) {
        for (size_t r = 0; r < RESULTS_AT_ONCE; r++) {
            tw_product whole = p->product;
            whole.result = results + r * p->result_size;
            bool lasts = merge && (r != 2 || random_below(2));
            tw_product step = step_of(&whole, (r % 2 ? steps - 1 - i : i) * depth, depth,
                                      lasts ? TW_LIVES_FOR_LAUNCH : TW_LIVES_FOR_CALL);
            (merge ? tw_cpu_dot_accumulate : tw_cpu_dot)(&visit.context, &step);
        }
    }
    for (size_t r = 0; merge && r < RESULTS_AT_ONCE; r++)
        tw_cpu_dot_finish(&visit.context, results + r * p->result_size);
}

static void check_merging(tw_dtype dtype)
{
    static const int64_t depths[] = {1, 2, 7, 16, 32, 64};
    for (int i = 0; i < 2 * TW_COUNT_OF(depths); i++) {
        int64_t depth = depths[i / 2];
        int64_t rows = random_size();
        problem p = random_problem(dtype, rows, random_size(), 10 * depth, FRACTIONS);
        size_t size = RESULTS_AT_ONCE * p.result_size;
        guarded plain = guarded_create(size, false);
        guarded merged = guarded_create(size, false);
        begin_launch();
        run_steps(&p, plain.data, depth, false);
        run_steps(&p, merged.data, depth, true);
        assert_true(memcmp(plain.data, merged.data, size) == 0);
        guarded_free(&plain);
        guarded_free(&merged);
        problem_free(&p);
    }
}

static void merging_and_reuse_change_no_bit(void **state)
{
    (void)state;
    for_each_table_and_dtype(check_merging);
}

static problem lasting_problem(int64_t rows, int64_t columns, int64_t depth)
{
    tw_product product = {.rows = rows, .columns = columns, .depth = depth};
    product.left = (tw_matrix){NULL, TW_F16, depth, 1, rows, depth, TW_LIVES_FOR_LAUNCH};
    product.right = (tw_matrix){NULL, TW_F16, columns, 1, depth, columns, TW_LIVES_FOR_LAUNCH};
    return problem_for(product, SMALL_INTEGERS);
}

static void nothing_survives_into_the_next_launch(void **state)
{
    (void)state;
    problem p = lasting_problem(32, 32, 32);
    for (int i = 0; i < 3; i++) {
        begin_launch();
        fill(p.right.data, INT64_C(32) * 32, TW_F16, SMALL_INTEGERS);
        tw_cpu_dot(&visit.context, &p.product);
        tw_cpu_dot_finish(&visit.context, p.result.data);
        check_result(&p);
        tw_product abandoned = step_of(&p.product, 0, 32, TW_LIVES_FOR_LAUNCH);
        tw_cpu_dot_accumulate(&visit.context, &abandoned);
    }
    problem_free(&p);
}

static void operands_larger_than_the_cache_stay_right(void **state)
{
    (void)state;
    problem p = lasting_problem(2, 600, 4500);
    begin_launch();
    for (int i = 0; i < 3; i++) {
        tw_cpu_dot(&visit.context, &p.product);
        check_result(&p);
    }
    problem_free(&p);
}

static void every_fp16_value_converts_exactly(void **state)
{
    (void)state;
    problem p = lasting_problem(1, 1 << 16, 1);
    memcpy(p.left.data, &(uint16_t){0x3C00}, sizeof(uint16_t));
    for (size_t bits = 0; bits < 1 << 16; bits++)
        memcpy(p.right.data + 2 * bits, &bits, sizeof(uint16_t));
    p.product.addend = NULL;
    for (int table = 0; tw_routines_runnable(table); table++) {
        tw_routines_choose(tw_routines_runnable(table));
        begin_launch();
        tw_cpu_dot(&visit.context, &p.product);
        check_result(&p);
    }
    tw_routines_choose(NULL);
    problem_free(&p);
}

/* The linker sends the calls here (--wrap). A limit on the address space would do the same, but
   would also keep the stack from growing. */
static bool pages_are_refused;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(tw_pages_map) __real_tw_pages_map, __wrap_tw_pages_map;

void *__wrap_tw_pages_map(size_t size)
{
    return pages_are_refused ? NULL : __real_tw_pages_map(size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void dot_without_new_memory(tw_cpu_worker *worker, const tw_product *product)
{
    pages_are_refused = true;
    tw_cpu_dot(&(tw_cpu_context){.worker = worker}, product);
    pages_are_refused = false;
}

static void lack_of_memory_is_a_fault_or_only_slower(void **state)
{
    (void)state;
    problem p = lasting_problem(32, 32, 32);
    begin_launch();
    tw_cpu_dot(&visit.context, &p.product);
    memset(p.result.data, 0, p.result_size);

    tw_cpu_worker worker = {.launch = &launch, .launches_joined = UINT64_MAX};
    worker.dot_workspace = visit.context.worker->dot_workspace;
    dot_without_new_memory(&worker, &p.product);
    assert_null(worker.dot_panels.data);
    assert_false(tw_launch_has_failed(&launch));
    check_result(&p);

    worker.dot_workspace = (tw_worker_pages){0};
    dot_without_new_memory(&worker, &p.product);
    assert_int_equal(launch.fault.status, TW_ERROR_MEMORY);
    problem_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_products_match_plain_loops),
        cmocka_unit_test(products_of_several_blocks_match_plain_loops),
        cmocka_unit_test(rows_whole_pages_apart_match_plain_loops),
        cmocka_unit_test(merging_and_reuse_change_no_bit),
        cmocka_unit_test(nothing_survives_into_the_next_launch),
        cmocka_unit_test(operands_larger_than_the_cache_stay_right),
        cmocka_unit_test(every_fp16_value_converts_exactly),
        cmocka_unit_test(lack_of_memory_is_a_fault_or_only_slower),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
