/* Turns views into BLAS's arguments. A row-major matrix is the transpose of a column-major one, so
   an operand is copied only if neither of its axes is dense, or its dtype must change. */
#include "array/blas/problem.h"

enum {
    BRIEF_TERMS = 1 << 19
};

static bool is_column_major_with(int64_t rows, int64_t columns, int64_t down, int64_t across)
{
    return (rows == 1 || down == 1) && (columns == 1 || across >= rows);
}

static bool is_column_major(const tw_array *x)
{
    const int64_t *strides = &x->strides[x->rank - 2];
    return is_column_major_with(tw_rows_of(x), tw_columns_of(x), strides[0], strides[1]);
}

static bool is_row_major(const tw_array *x)
{
    const int64_t *strides = &x->strides[x->rank - 2];
    return is_column_major_with(tw_columns_of(x), tw_rows_of(x), strides[1], strides[0]);
}

bool tw_blas_takes_layout(const tw_array *matrix)
{
    for (int axis = 0; axis < matrix->rank - 2; axis++) {
        if (matrix->strides[axis] < 0 && matrix->shape[axis] > 1)
            return false;
    }
    return is_row_major(matrix) || is_column_major(matrix);
}

static bool fits(const tw_blas_library *library, const tw_array *x)
{
    int64_t largest = tw_array_size(x) / (tw_rows_of(x) * tw_columns_of(x));
    for (int axis = x->rank - 2; axis < x->rank; axis++) {
        largest = x->shape[axis] > largest ? x->shape[axis] : largest;
        largest = x->strides[axis] > largest ? x->strides[axis] : largest;
    }
    return library->takes_size(largest);
}

tw_status tw_blas_find_library(const tw_blas_problem *p, const tw_blas_library **library)
{
    const tw_blas_library *wanted = p->terms.gpu_count      ? &tw_cublas_xt_library
                                    : p->c.device == TW_CPU ? &tw_openblas_library
                                                            : &tw_cublas_library;
    tw_status status = wanted->open();
    bool serves =
        status == TW_OK && fits(wanted, &p->a) && fits(wanted, &p->b) && fits(wanted, &p->c);
    *library = serves ? wanted : NULL;
    /* Our kernels can stand in for a library, but only on the arrays' own device. */
    return status == TW_ERROR_DEVICE && !p->terms.gpu_count ? TW_OK : status;
}

static bool works_in_place(tw_blas_kind kind)
{
    return kind == TW_TRMM || kind == TW_TRSM;
}

static tw_dtype dtype_of_operands(const tw_blas_problem *p)
{
    bool is_half = p->dtype == TW_F16 || p->dtype == TW_BF16;
    bool stays = is_half && p->terms.kind == TW_GEMM && p->c.device != TW_CPU;
    return stays ? p->dtype : tw_blas_widen(p->dtype);
}

bool tw_blas_is_direct(const tw_blas_problem *p)
{
    const tw_array *c = &p->c;
    if (c->dtype != dtype_of_operands(p) && c->dtype != tw_blas_widen(p->dtype))
        return false;
    if (!tw_blas_takes_layout(c) || tw_views_overlap(c, &p->a))
        return false;
    if (works_in_place(p->terms.kind))
        return tw_blas_equals(p->terms.beta, 0);
    return !tw_views_overlap(c, &p->b);
}

/* ---- Operands ---- */

typedef struct operand {
    tw_array view;
    bool is_conjugated;
    char use;
    tw_array *copy;
} operand;

/* The transposed use that the call has for `a`: 'T', 'C', both as '*', or none as 0. */
static char transposed_use(tw_blas_kind kind)
{
    if (kind == TW_HERK || kind == TW_HEMM)
        return 'C';
    return kind == TW_SYRK || kind == TW_SYMM ? 'T' : '*';
}

/* Column-major, and not repeated along batch axes that are broadcast. */
static tw_status copy_operand(operand *x, tw_dtype dtype)
{
    tw_array distinct = x->view;
    for (int axis = 0; axis < distinct.rank - 2; axis++) {
        if (distinct.strides[axis] == 0)
            distinct.shape[axis] = 1;
    }
    tw_view_transpose(&distinct);
    tw_expression value = tw_of(&distinct);
    tw_status status =
        tw_array_empty(distinct.device, dtype, distinct.rank, distinct.shape, &x->copy);
    if (status == TW_OK)
        status = x->is_conjugated ? tw_array_conj_into(value, x->copy)
                                  : tw_array_evaluate_into(value, x->copy);
    if (status != TW_OK)
        return status;
    tw_array copied = *x->copy;
    tw_view_transpose(&copied);
    status = tw_view_broadcast(&copied, x->view.rank, x->view.shape);
    x->view = copied;
    x->use = 'N';
    return status;
}

/* Leaves the view column-major, as it is stored. */
static tw_status settle(operand *x, tw_dtype dtype, char allowed)
{
    x->is_conjugated &= tw_blas_is_complex(dtype);
    if (x->view.dtype != dtype || !tw_blas_takes_layout(&x->view))
        return copy_operand(x, dtype);
    x->use = 'N';
    if (is_column_major(&x->view) && !x->is_conjugated)
        return TW_OK;
    x->use = x->is_conjugated ? 'C' : 'T';
    if (!is_row_major(&x->view) || (allowed != '*' && allowed != x->use))
        return copy_operand(x, dtype);
    tw_view_transpose(&x->view);
    return TW_OK;
}

/* ---- Batches ---- */

typedef struct job {
    const tw_blas_library *library;
    tw_blas_call call;
    const tw_array *bias;
    bool *is_done;
} job;

/* The view has at most one batch axis. */
static void locate(tw_blas_matrix *matrix, const tw_array *x)
{
    matrix->data = tw_array_data(x);
    matrix->leading = tw_columns_of(x) == 1 ? tw_rows_of(x) : x->strides[x->rank - 1];
    matrix->step = x->rank > 2 && x->shape[0] > 1 ? x->strides[0] : 0;
}

/* A complex multiply-add takes four real ones. */
static double flops_of(const tw_blas_call *call)
{
    if (call->terms.kind != TW_GEMM || (call->terms.alpha[0] == 0 && call->terms.alpha[1] == 0))
        return 0;
    double terms = (double)call->count * (double)call->m * (double)call->n * (double)call->k;
    return terms * (tw_dtype_part(call->dtype) == call->dtype ? 2 : 8);
}

static tw_status submit(job *j, const tw_array *a, const tw_array *b, const tw_array *c)
{
    static const char *const names[] = {
        [TW_GEMM] = "BLAS gemm", [TW_SYMM] = "BLAS symm", [TW_HEMM] = "BLAS hemm",
        [TW_TRMM] = "BLAS trmm", [TW_TRSM] = "BLAS trsm", [TW_SYRK] = "BLAS syrk",
        [TW_HERK] = "BLAS herk",
    };
    tw_blas_call *call = &j->call;
    call->count = c->rank > 2 ? c->shape[0] : 1;
    locate(&call->a, a);
    locate(&call->b, b);
    locate(&call->c, c);
    tw_routine_call work = {
        .routine = &j->library->routine,
        .name = names[call->terms.kind],
        .flops = flops_of(call),
        .device = c->device,
        .data = call,
        .size = sizeof *call,
        .reads = {a, b},
        .writes = {c},
        .is_brief = tw_array_size(c) <= BRIEF_TERMS / call->k && !call->terms.gpu_count,
    };
    if (j->bias || call->terms.activation)
        return tw_cublas_lt_submit(work, j->bias, j->is_done);
    return tw_routine_submit(&work);
}

static bool flatten_batch(tw_array *x)
{
    int64_t shape[] = {1, tw_rows_of(x), tw_columns_of(x)};
    for (int axis = 0; axis < x->rank - 2; axis++)
        shape[0] *= x->shape[axis];
    return tw_view_reshape(x, 3, shape);
}

/* Batch axes that do not step as one take a call for each position. */
static tw_status submit_each(job *j, const tw_array *a, const tw_array *b, const tw_array *c)
{
    if (c->rank <= 3)
        return submit(j, a, b, c);
    tw_array x[] = {*a, *b, *c};
    if (flatten_batch(&x[0]) && flatten_batch(&x[1]) && flatten_batch(&x[2]))
        return submit(j, &x[0], &x[1], &x[2]);
    tw_status status = TW_OK;
    for (int64_t position = 0; status == TW_OK && position < c->shape[0]; position++) {
        tw_array one[] = {*a, *b, *c};
        for (int i = 0; i < 3; i++)
            tw_view_select(&one[i], 0, position);
        status = submit_each(j, &one[0], &one[1], &one[2]);
    }
    return status;
}

/* ---- The whole ---- */

/* A row-major result is found as its transpose, which is b.T @ a.T. */
static void transpose_all(tw_blas_call *call, operand *a, operand *b, tw_array *c)
{
    tw_blas_kind kind = call->terms.kind;
    tw_view_transpose(c);
    tw_view_transpose(&a->view);
    tw_view_transpose(&b->view);
    call->terms.is_lower = !call->terms.is_lower;
    call->is_on_right = true;
    if (kind == TW_GEMM || kind == TW_SYRK || kind == TW_HERK) {
        operand first = *a;
        *a = *b;
        *b = first;
    }
}

/* cuBLASLt adds one vector to each column of a single matrix. */
static bool suits_epilogue(const tw_blas_problem *p)
{
    const tw_array *c = &p->c;
    const tw_array *bias = p->bias;
    if (c->device == TW_CPU || p->terms.kind != TW_GEMM || tw_blas_is_complex(c->dtype) ||
        c->dtype != dtype_of_operands(p) || !is_row_major(c) ||
        tw_array_size(c) != tw_rows_of(c) * tw_columns_of(c))
        return false;
    return !bias || (bias->dtype == c->dtype && !tw_views_overlap(bias, c) &&
                     (tw_rows_of(c) == 1 || bias->strides[c->rank - 2] == 0) &&
                     bias->strides[c->rank - 1] == 1);
}

static tw_status settle_b(tw_blas_kind kind, operand *b, tw_dtype dtype, const tw_array *c)
{
    if (kind == TW_SYRK || kind == TW_HERK)
        return TW_OK;
    if (!works_in_place(kind))
        return settle(b, dtype, kind == TW_GEMM ? '*' : 0);
    tw_status status = TW_OK;
    if (b->is_conjugated)
        status = tw_array_conj_into(tw_of(&b->view), c);
    else if (!tw_views_are_same(&b->view, c))
        status = tw_array_evaluate_into(tw_of(&b->view), c);
    b->view = *c;
    return status;
}

tw_status tw_blas_with_library(const tw_blas_library *library, const tw_blas_problem *p,
                               bool *is_done)
{
    *is_done = (!p->bias && !p->terms.activation) || suits_epilogue(p);
    if (!*is_done)
        return TW_OK;
    tw_blas_kind kind = p->terms.kind;
    operand a = {.view = p->a, .is_conjugated = p->conjugates_a};
    operand b = {.view = p->b, .is_conjugated = p->conjugates_b};
    tw_array c = p->c;
    job j = {library, {.terms = p->terms}, p->bias, is_done};
    tw_blas_call *call = &j.call;
    call->dtype = dtype_of_operands(p);
    call->c_dtype = c.dtype;
    call->k = tw_columns_of(&p->a);
    if (is_row_major(&c))
        transpose_all(call, &a, &b, &c);
    call->m = tw_rows_of(&c);
    call->n = tw_columns_of(&c);

    tw_status status = settle(&a, call->dtype, transposed_use(kind));
    if (status == TW_OK)
        status = settle_b(kind, &b, call->dtype, &c);
    /* BLAS names the triangle of what is stored. */
    if (a.use != 'N' && kind != TW_SYRK && kind != TW_HERK)
        call->terms.is_lower = !call->terms.is_lower;
    call->a.use = a.use;
    call->b.use = b.use;
    if (status == TW_OK)
        status = submit_each(&j, &a.view, &b.view, &c);
    tw_array_release(a.copy);
    tw_array_release(b.copy);
    return status;
}
