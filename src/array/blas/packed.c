/* A packed triangle times one vector, with OpenBLAS. It reads the triangle in order, where the
   reduction in compact.c has to gather half of it. */
#include "array/blas/openblas.h"
#include "array/blas/problem.h"
#include "base/compiler.h"

#include <string.h>

enum {
    BRIEF_ORDER = 512
};

typedef const char *letter;
typedef const int64_t *size;
typedef const void *input;

static struct functions {
    /* Symmetric for reals, and Hermitian for complex numbers. */
    void (*mirrored[TW_BLAS_TYPES])(letter, size, input, input, input, size, input, void *, size);
    void (*triangular[TW_BLAS_TYPES])(letter, letter, letter, size, input, void *, size);
} api;

/* clang-format off */
#define ROW(member, name) {name, offsetof(struct functions, member), false}
static const tw_vendor_symbol symbols[] = {
    ROW(mirrored[0], "sspmv_"),   ROW(mirrored[1], "dspmv_"),
    ROW(mirrored[2], "chpmv_"),   ROW(mirrored[3], "zhpmv_"),
    ROW(triangular[0], "stpmv_"), ROW(triangular[1], "dtpmv_"),
    ROW(triangular[2], "ctpmv_"), ROW(triangular[3], "ztpmv_"),
};
/* clang-format on */

static tw_status run(const void *data, const tw_vendor_site *site)
{
    (void)site;
    const tw_blas_call *x = data;
    const int64_t step = 1;
    int type = tw_blas_type_number(x->dtype);
    letter triangle = x->terms.is_lower ? "L" : "U";
    tw_blas_number one = tw_blas_number_of((double[]){1, 0}, x->dtype);
    size_t bytes = (size_t)x->n * tw_dtype_size(x->dtype);
    tw_openblas_enter();
    if (x->terms.kind == TW_TRMM) {
        memcpy(x->c.data, x->b.data, bytes);
        api.triangular[type](triangle, &x->a.use, x->terms.has_unit_diagonal ? "U" : "N", &x->n,
                             x->a.data, x->c.data, &step);
    } else {
        memset(x->c.data, 0, bytes);
        api.mirrored[type](triangle, &x->n, &one, x->a.data, x->b.data, &step, &one, x->c.data,
                           &step);
    }
    tw_openblas_leave();
    return TW_OK;
}

static bool suits(const tw_blas_problem *p, const tw_blas_compact *compact)
{
    tw_dtype dtype = p->c.dtype;
    if (compact->storage != TW_BLAS_PACKED || p->c.device != TW_CPU || p->a.dtype != dtype ||
        p->b.dtype != dtype || tw_array_size(&p->b) != compact->rows || p->conjugates_b ||
        !tw_array_is_contiguous(&p->a) || !tw_array_is_contiguous(&p->b))
        return false;
    if (p->terms.kind == TW_TRMM)
        return !p->conjugates_a || compact->is_transposed;
    return !tw_blas_is_complex(dtype) ||
           (p->terms.kind == TW_HEMM && p->conjugates_a == compact->is_transposed);
}

tw_status tw_blas_try_packed(const tw_blas_problem *p, const tw_blas_compact *compact,
                             bool *is_done)
{
    static tw_openblas_table table = {symbols, TW_COUNT_OF(symbols), &api, {false}};
    static const tw_routine routine = {run, NULL};
    *is_done = false;
    if (!suits(p, compact))
        return TW_OK;
    tw_status status = tw_openblas_open(&table);
    if (status != TW_OK || !tw_openblas_takes_size(tw_array_size(&p->a)))
        return status == TW_ERROR_DEVICE ? TW_OK : status;
    tw_blas_call call = {
        .terms = p->terms,
        .dtype = p->c.dtype,
        .n = compact->rows,
        .a = {.data = tw_array_data(&p->a), .use = 'N'},
        .b.data = tw_array_data(&p->b),
        .c.data = tw_array_data(&p->c),
    };
    if (compact->is_transposed)
        call.a.use = p->conjugates_a ? 'C' : 'T';
    *is_done = true;
    return tw_routine_submit(&(tw_routine_call){
        .routine = &routine,
        .name = "BLAS packed",
        .device = TW_CPU,
        .data = &call,
        .size = sizeof call,
        .reads = {&p->a, &p->b},
        .writes = {&p->c},
        .is_brief = call.n <= BRIEF_ORDER,
    });
}
