/* Stacks of matrix products. One with a single row or column is a reduction, a complex one becomes
   a real one of twice the size, and the rest run a kernel for tiles or for small matrices. */
#include "array/matmul.h"

#include "array/blas/choice.h"
#include "array/library.h"
#include "array/tape/tape.h"
#include "base/compiler.h"
#include "base/dtype.h"

/* The last four axes of each view. */
enum {
    OUTER,
    INNER,
    ROWS,
    COLUMNS,
    KERNEL_RANK
};

enum {
    /* With fewer programs than this, a long K is shared out in stretches. */
    FEW_PROGRAMS = 32,
    MOST_STRETCHES = 1024,
    SHORTEST_STRETCH = 4096,
    SHORT_SIDE = 16,
    /* Up to this many multiplications cost less one by one than as a tile. */
    MOST_SMALL_TERMS = 256,
    /* How many such products a program makes. */
    SHARE = 128
};

/* The three have the same batch axes. */
typedef struct product {
    tw_array a;
    tw_array b;
    tw_array c;
} product;

static void drop_axis(product *p, int axis, int64_t position)
{
    tw_view_select(&p->a, axis, position);
    tw_view_select(&p->b, axis, position);
    tw_view_select(&p->c, axis, position);
}

static int64_t divide_up(int64_t x, int64_t y)
{
    return x / y + (x % y != 0);
}

static tw_dtype dtype_of_sums(tw_dtype dtype)
{
    return tw_dtype_kind_of(dtype) == TW_KIND_REAL && dtype != TW_F64 ? TW_F32 : dtype;
}

static tw_status sum_along(tw_expression terms, int axis, const tw_array *sums)
{
    tw_reduction how = {.size = sizeof how, .axes = &axis, .axis_count = 1};
    if (sums->dtype == TW_BOOL)
        return tw_array_any_into(terms, &how, sums);
    how.has_dtype = true;
    how.dtype = dtype_of_sums(sums->dtype);
    return tw_array_sum_into(terms, &how, sums);
}

tw_status tw_views_sum_products(tw_expression x, tw_expression y, int axis, const tw_array *sums)
{
    tw_dtype wide = dtype_of_sums(sums->dtype);
    return sum_along(TW_APPLY(TW_ARRAY_MULTIPLY, TW_CAST(x, wide), TW_CAST(y, wide)), axis, sums);
}

static tw_status multiply_by_reducing(const product *p)
{
    tw_array a = p->a;
    tw_array b = p->b;
    tw_view_insert_axis(&a, COLUMNS + 1, 1, 0);
    tw_view_insert_axis(&b, ROWS, 1, 0);
    return tw_views_sum_products(tw_of(&a), tw_of(&b), -2, &p->c);
}

/* ---- The tiled kernel ---- */

typedef struct tiling {
    bool uses_dot;
    int height;
    int width;
    int depth;
    int64_t programs; /* for each stretch */
} tiling;

static bool suits_dot(tw_dtype dtype)
{
    return !tw_dtype_is_integer(dtype) || tw_dtype_size(dtype) == 1;
}

/* A tile costs about as much however little of it is live. */
static int choose_side(int64_t length, int longest)
{
    return length <= INT64_C(3) * SHORT_SIDE ? SHORT_SIDE : longest;
}

static tiling choose_tiling(const tw_array *c)
{
    bool is_gpu = tw_library_runs_on_gpu(c->device);
    tiling t = {.uses_dot = suits_dot(c->dtype)};
    int longest = t.uses_dot && !is_gpu ? 128 : 64;
    t.height = choose_side(c->shape[ROWS], longest);
    t.width = choose_side(c->shape[COLUMNS], longest);
    t.depth = !t.uses_dot ? 4 : is_gpu && tw_dtype_size(c->dtype) >= 4 ? 16 : 32;
    t.programs = c->shape[OUTER] * c->shape[INNER] * divide_up(c->shape[ROWS], t.height) *
                 divide_up(c->shape[COLUMNS], t.width);
    return t;
}

/* `sums` is c, behind an axis with a place for each stretch of K. */
static tw_status launch(const product *p, tiling t, int64_t stretch, const tw_array *sums)
{
    static tw_library_function kernel = {"matmul", "multiply", NULL};
    const tw_array *a = &p->a;
    const tw_array *b = &p->b;
    /* The CPU's `dot` takes any strides, so there one variant serves for all. */
    bool wants_density = !t.uses_dot || tw_library_runs_on_gpu(a->device);
    tw_arg args[] = {
        tw_arg_of_array(a),
        tw_arg_of_array(b),
        tw_arg_of_array(sums),
        tw_arg_int(a->shape[ROWS]),
        tw_arg_int(b->shape[COLUMNS]),
        tw_arg_int(a->shape[COLUMNS]),
        tw_arg_int(stretch),
        tw_arg_int(a->shape[OUTER]),
        tw_arg_int(a->shape[INNER]),
        tw_arg_int(a->strides[OUTER]),
        tw_arg_int(a->strides[INNER]),
        tw_arg_int(a->strides[ROWS]),
        tw_arg_int(a->strides[COLUMNS]),
        tw_arg_int(b->strides[OUTER]),
        tw_arg_int(b->strides[INNER]),
        tw_arg_int(b->strides[ROWS]),
        tw_arg_int(b->strides[COLUMNS]),
        tw_arg_int(sums->strides[1 + OUTER]),
        tw_arg_int(sums->strides[1 + INNER]),
        tw_arg_int(sums->strides[1 + ROWS]),
        tw_arg_int(sums->strides[0]),
        tw_arg_bool(wants_density && t.uses_dot && a->strides[COLUMNS] == 1),
        tw_arg_bool(wants_density && b->strides[COLUMNS] == 1),
        tw_arg_int(t.height),
        tw_arg_int(t.width),
        tw_arg_int(t.depth),
        tw_arg_bool(t.uses_dot),
    };
    return tw_library_launch(&kernel, t.programs * sums->shape[0], args, TW_COUNT_OF(args));
}

static tw_status multiply_by_tiles(const product *p)
{
    tiling t = choose_tiling(&p->c);
    int64_t depth = p->a.shape[COLUMNS];
    tw_array sums = p->c;
    tw_view_insert_axis(&sums, 0, 1, 0);
    if (t.programs >= FEW_PROGRAMS || depth < INT64_C(2) * SHORTEST_STRETCH)
        return launch(p, t, depth, &sums);

    /* Besides making work for every thread, this keeps the chains of additions short. */
    int64_t stretch = divide_up(divide_up(depth, MOST_STRETCHES), SHORTEST_STRETCH);
    stretch *= SHORTEST_STRETCH;
    sums.shape[0] = divide_up(depth, stretch);
    tw_array *parts = NULL;
    tw_status status =
        tw_array_empty(sums.device, dtype_of_sums(sums.dtype), sums.rank, sums.shape, &parts);
    if (status == TW_OK)
        status = launch(p, t, stretch, parts);
    if (status == TW_OK)
        status = sum_along(tw_of(parts), 0, &p->c);
    tw_array_release(parts);
    return status;
}

/* ---- Matrices that are too small for tiles ---- */

static bool is_small(const product *p)
{
    const int64_t *lengths = &p->c.shape[p->c.rank - 2];
    return lengths[0] * lengths[1] <= MOST_SMALL_TERMS / p->a.shape[p->a.rank - 1];
}

static tw_status multiply_small(const product *p)
{
    static tw_library_function kernel = {"matmul", "multiply_small", NULL};
    tw_arg strides[3][KERNEL_RANK];
    for (int axis = 0; axis < KERNEL_RANK; axis++) {
        strides[0][axis] = tw_arg_int(p->a.strides[axis]);
        strides[1][axis] = tw_arg_int(p->b.strides[axis]);
        strides[2][axis] = tw_arg_int(p->c.strides[axis]);
    }
    tw_arg args[] = {
        tw_arg_of_array(&p->a),
        tw_arg_of_array(&p->b),
        tw_arg_of_array(&p->c),
        tw_arg_int(p->c.shape[ROWS]),
        tw_arg_int(p->c.shape[COLUMNS]),
        tw_arg_int(p->a.shape[COLUMNS]),
        tw_arg_int(p->c.shape[INNER]),
        tw_arg_tuple(strides[0], KERNEL_RANK),
        tw_arg_tuple(strides[1], KERNEL_RANK),
        tw_arg_tuple(strides[2], COLUMNS),
        tw_arg_int(SHARE),
        tw_arg_int(tw_library_runs_on_gpu(p->c.device) ? SHARE : 1),
    };
    int64_t programs = p->c.shape[OUTER] * divide_up(p->c.shape[INNER], SHARE);
    return tw_library_launch(&kernel, programs, args, TW_COUNT_OF(args));
}

/* ---- Operands in the form that the kernel takes ---- */

/* Keeps one position of each batch axis that is broadcast, so that a copy does not repeat it. */
static tw_array without_repeats(tw_array view)
{
    for (int axis = 0; axis < view.rank - 2; axis++) {
        if (view.strides[axis] == 0)
            view.shape[axis] = 1;
    }
    return view;
}

/* Makes `*operand` a view of the copy, with the batch axes that it had. */
static void adopt_copy(tw_array *operand, const tw_array *copy)
{
    tw_array view = *copy;
    for (int axis = 0; axis < view.rank - 2; axis++) {
        if (view.shape[axis] != operand->shape[axis])
            view.strides[axis] = 0;
        view.shape[axis] = operand->shape[axis];
    }
    *operand = view;
}

/* The caller releases `*copy`, if one was needed, once it is done with the operand. */
static tw_status conform(tw_array *operand, tw_dtype dtype, bool needs_dense_rows, tw_array **copy)
{
    bool has_dense_rows = operand->strides[operand->rank - 1] == 1;
    if (operand->dtype == dtype && (has_dense_rows || !needs_dense_rows))
        return TW_OK;
    tw_array distinct = without_repeats(*operand);
    tw_status status = tw_array_empty(distinct.device, dtype, distinct.rank, distinct.shape, copy);
    if (status == TW_OK)
        status = tw_array_evaluate_into(tw_of(&distinct), *copy);
    if (status == TW_OK)
        adopt_copy(operand, *copy);
    return status;
}

/* The real parts, or with `which` 1 the imaginary. */
static tw_array parts_of(tw_array view, int which)
{
    view.dtype = tw_dtype_part(view.dtype);
    view.offset += which * (int64_t)tw_dtype_size(view.dtype);
    for (int axis = 0; axis < view.rank; axis++)
        view.strides[axis] *= 2;
    return view;
}

/* Dense complex rows, as real ones of twice the length. */
static tw_array interleaved(const tw_array *complex_view)
{
    tw_array view = parts_of(*complex_view, 0);
    view.shape[view.rank - 1] *= 2;
    view.strides[view.rank - 1] = 1;
    return view;
}

/* Follows each row of b with i times itself. The real and imaginary parts of a row of a then
   multiply those two, so that the complex product is one of interleaved views. */
static tw_status double_rows(tw_array *b, tw_dtype dtype, tw_array **copy)
{
    tw_array distinct = without_repeats(*b);
    tw_array doubled = distinct;
    int rows = b->rank - 2;
    doubled.shape[rows] *= 2;
    tw_status status = tw_array_empty(b->device, dtype, b->rank, doubled.shape, copy);
    if (status != TW_OK)
        return status;
    tw_array even = **copy;
    tw_array odd = **copy;
    tw_view_slice(&even, rows, 0, distinct.shape[rows], 2);
    tw_view_slice(&odd, rows, 1, distinct.shape[rows], 2);
    tw_array odd_real = parts_of(odd, 0);
    tw_array odd_imaginary = parts_of(odd, 1);
    tw_expression value = TW_CAST(tw_of(&distinct), dtype);
    status = tw_array_evaluate_into(value, &even);
    if (status == TW_OK)
        status = tw_array_negative_into(TW_APPLY(TW_ARRAY_IMAG, value), &odd_real);
    if (status == TW_OK)
        status = tw_array_real_into(value, &odd_imaginary);
    adopt_copy(b, *copy);
    return status;
}

/* ---- Batch axes ---- */

/* Whether the axis and the next one step as a single axis would. */
static bool can_merge(const tw_array *view, int axis)
{
    return view->shape[axis + 1] == 1 ||
           view->strides[axis] == view->strides[axis + 1] * view->shape[axis + 1];
}

/* The next axis takes over its elements, and it is left with one position. */
static void merge(tw_array *view, int axis)
{
    if (view->shape[axis + 1] == 1)
        view->strides[axis + 1] = view->strides[axis];
    view->shape[axis + 1] *= view->shape[axis];
    view->shape[axis] = 1;
}

static void simplify_batch(product *p)
{
    for (int axis = p->c.rank - 3; axis >= 0; axis--) {
        bool merges = can_merge(&p->a, axis) && can_merge(&p->c, axis);
        /* A stack of matrices that all meet the same b is one tall matrix. */
        bool is_last = axis == p->c.rank - 3;
        merges &= is_last ? p->b.strides[axis] == 0 : can_merge(&p->b, axis);
        if (merges && p->c.shape[axis] > 1) {
            merge(&p->a, axis);
            merge(&p->c, axis);
            if (!is_last)
                merge(&p->b, axis);
        }
        if (p->c.shape[axis] == 1)
            drop_axis(p, axis, 0);
    }
    while (p->c.rank < KERNEL_RANK) {
        tw_view_insert_axis(&p->a, 0, 1, 0);
        tw_view_insert_axis(&p->b, 0, 1, 0);
        tw_view_insert_axis(&p->c, 0, 1, 0);
    }
}

static bool is_reduction(const product *p)
{
    const tw_array *c = &p->c;
    bool is_thin = c->shape[c->rank - 2] == 1 || c->shape[c->rank - 1] == 1;
    return c->dtype == TW_BOOL || (is_thin && !is_small(p));
}

typedef tw_status method(const product *p);

static tw_status multiply_reals(const product *p)
{
    return is_small(p) ? multiply_small(p) : multiply_by_tiles(p);
}

/* Batch axes beyond the kernel's two take a launch for each position. */
static tw_status multiply_each(method *multiply, const product *p)
{
    if (p->c.rank == KERNEL_RANK)
        return multiply(p);
    tw_status status = TW_OK;
    for (int64_t position = 0; status == TW_OK && position < p->c.shape[0]; position++) {
        product one = *p;
        drop_axis(&one, 0, position);
        status = multiply_each(multiply, &one);
    }
    return status;
}

static tw_status conform_and_multiply(product p)
{
    tw_dtype dtype = p.c.dtype;
    bool is_complex = tw_dtype_kind_of(dtype) == TW_KIND_COMPLEX;
    tw_array *a_copy = NULL;
    tw_array *b_copy = NULL;
    tw_status status = conform(&p.a, dtype, is_complex, &a_copy);
    if (status == TW_OK)
        status = is_complex ? double_rows(&p.b, dtype, &b_copy)
                            : conform(&p.b, dtype, !suits_dot(dtype) && !is_small(&p), &b_copy);
    if (status == TW_OK && is_complex)
        p = (product){interleaved(&p.a), interleaved(&p.b), interleaved(&p.c)};
    if (status == TW_OK)
        status = multiply_each(multiply_reals, &p);
    tw_array_release(a_copy);
    tw_array_release(b_copy);
    return status;
}

static tw_status broadcast_batch(tw_array *operand, const tw_array *c)
{
    tw_array whole = *c;
    whole.shape[c->rank - 2] = operand->shape[operand->rank - 2];
    whole.shape[c->rank - 1] = operand->shape[operand->rank - 1];
    return tw_view_broadcast(operand, whole.rank, whole.shape);
}

tw_status tw_views_matmul(const tw_array *a, const tw_array *b, const tw_array *c)
{
    if (tw_array_size(c) == 0 || tw_array_size(a) == 0)
        return tw_array_evaluate_into(tw_of_bool(false), c);
    tw_tape *tape = tw_tape_waiting();
    if (tape)
        return tw_tape_matmul(tape, a, b, c);
    product p = {*a, *b, *c};
    tw_status status = broadcast_batch(&p.a, c);
    if (status == TW_OK)
        status = broadcast_batch(&p.b, c);
    if (status != TW_OK)
        return status;
    simplify_batch(&p);
    bool is_done = false;
    status = tw_blas_try_matmul(&p.a, &p.b, &p.c, &is_done);
    if (status != TW_OK || is_done)
        return status;
    return is_reduction(&p) ? multiply_each(multiply_by_reducing, &p) : conform_and_multiply(p);
}
