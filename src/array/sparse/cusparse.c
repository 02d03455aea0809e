/* Each job describes its operands twice: once to learn the size of its workspace, and again when
   the stream comes to it. Descriptors lie on the host, and may go once a call has returned. */
#include "array/sparse/cusparse.h"

#include "array/routine.h"
#include "array/sparse/cusparse_api.h"

#include <tilewright/sparse.h>

static tw_cusparse_api api;

static int create_handle(void **handle)
{
    tw_cusparse_handle made = NULL;
    int code = (int)api.create(&made);
    *handle = made;
    return code;
}

static int destroy_handle(void *handle)
{
    return (int)api.destroy(handle);
}

static int set_stream(void *handle, void *stream)
{
    return (int)api.set_stream(handle, stream);
}

#define SYMBOL(ours, theirs, parameters) {#theirs, offsetof(tw_cusparse_api, ours), false},
static const tw_vendor_symbol symbols[] = {TW_CUSPARSE_FUNCTIONS(SYMBOL)};

static tw_vendor vendor = {
    .library = TW_NVIDIA_CUSPARSE,
    .package = "nvidia-cusparse",
    .symbols = symbols,
    .symbol_count = TW_COUNT_OF(symbols),
    .api = &api,
    .create_handle = create_handle,
    .destroy_handle = destroy_handle,
    .set_stream = set_stream,
};

typedef struct job {
    bool is_solve;
    unsigned flags;
    tw_dtype dtype;
    tw_cusparse_enum index_type;
    int64_t height;
    int64_t width;
    int64_t count;
    int64_t columns;
    void *pointers;
    void *indices;
    void *values;
    void *x;
    void *out;
    void *workspace;
    size_t *bytes; /* unless it is NULL, the job only finds the workspace's size */
} job;

typedef union scalar {
    double wide[2];
    float narrow[2];
} scalar;

static _Alignas(16) const scalar zero;
static _Alignas(16) const scalar wide_one = {.wide = {1, 0}};
static _Alignas(16) const scalar narrow_one = {.narrow = {1, 0}};

static const scalar *one_for(const job *j)
{
    return tw_dtype_part(j->dtype) == TW_F64 ? &wide_one : &narrow_one;
}

static tw_cusparse_enum type_of(const job *j)
{
    if (tw_dtype_kind_of(j->dtype) == TW_KIND_COMPLEX)
        return j->dtype == TW_C64 ? TW_CUSPARSE_C64 : TW_CUSPARSE_C128;
    return j->dtype == TW_F32 ? TW_CUSPARSE_F32 : TW_CUSPARSE_F64;
}

static tw_cusparse_enum times_vector(const job *j, void *handle, const tw_cusparse_sparse *a)
{
    tw_cusparse_vector *x = NULL;
    tw_cusparse_vector *y = NULL;
    tw_cusparse_enum type = type_of(j);
    tw_cusparse_enum code = api.create_vector(&x, j->width, j->x, type);
    if (!code)
        code = api.create_vector(&y, j->height, j->out, type);
    if (!code && j->bytes)
        code = api.spmv_size(handle, TW_CUSPARSE_NON_TRANSPOSE, one_for(j), a, x, &zero, y, type,
                             TW_CUSPARSE_REPEATABLE_SPMV, j->bytes);
    else if (!code)
        code = api.spmv(handle, TW_CUSPARSE_NON_TRANSPOSE, one_for(j), a, x, &zero, y, type,
                        TW_CUSPARSE_REPEATABLE_SPMV, j->workspace);
    if (y)
        api.destroy_vector(y);
    if (x)
        api.destroy_vector(x);
    return code;
}

static tw_cusparse_enum times_matrix(const job *j, void *handle, const tw_cusparse_sparse *a,
                                     const tw_cusparse_matrix *b, tw_cusparse_matrix *c)
{
    const tw_cusparse_enum plain = TW_CUSPARSE_NON_TRANSPOSE;
    return j->bytes ? api.spmm_size(handle, plain, plain, one_for(j), a, b, &zero, c, type_of(j),
                                    TW_CUSPARSE_REPEATABLE_SPMM, j->bytes)
                    : api.spmm(handle, plain, plain, one_for(j), a, b, &zero, c, type_of(j),
                               TW_CUSPARSE_REPEATABLE_SPMM, j->workspace);
}

/* An analysis must go through all three stages, so the size is asked for again. */
static tw_cusparse_enum solve(const job *j, void *handle, tw_cusparse_sparse *a,
                              const tw_cusparse_matrix *b, tw_cusparse_matrix *c)
{
    const tw_cusparse_enum plain = TW_CUSPARSE_NON_TRANSPOSE;
    const tw_cusparse_enum algorithm = TW_CUSPARSE_DEFAULT_SPSM;
    tw_cusparse_enum fill = j->flags & TW_SPARSE_UPPER ? TW_CUSPARSE_UPPER : TW_CUSPARSE_LOWER;
    tw_cusparse_enum diagonal =
        j->flags & TW_SPARSE_UNIT_DIAGONAL ? TW_CUSPARSE_UNIT : TW_CUSPARSE_NON_UNIT;
    tw_cusparse_analysis *analysis = NULL;
    size_t known = 0;
    tw_cusparse_enum code = api.set_attribute(a, TW_CUSPARSE_FILL_MODE, &fill, sizeof fill);
    if (!code)
        code = api.set_attribute(a, TW_CUSPARSE_DIAGONAL_TYPE, &diagonal, sizeof diagonal);
    if (!code)
        code = api.create_analysis(&analysis);
    if (!code)
        code = api.spsm_size(handle, plain, plain, one_for(j), a, b, c, type_of(j), algorithm,
                             analysis, j->bytes ? j->bytes : &known);
    if (!code && !j->bytes)
        code = api.spsm_analyse(handle, plain, plain, one_for(j), a, b, c, type_of(j), algorithm,
                                analysis, j->workspace);
    if (!code && !j->bytes)
        code = api.spsm(handle, plain, plain, one_for(j), a, b, c, type_of(j), algorithm, analysis);
    if (analysis)
        api.destroy_analysis(analysis);
    return code;
}

static tw_cusparse_enum describe_matrix(const job *j, int64_t rows, void *values,
                                        tw_cusparse_matrix **matrix)
{
    bool is_vector = j->columns == 1;
    return api.create_matrix(matrix, rows, j->columns, is_vector ? rows : j->columns, values,
                             type_of(j),
                             is_vector ? TW_CUSPARSE_COLUMN_MAJOR : TW_CUSPARSE_ROW_MAJOR);
}

static tw_cusparse_enum with_matrices(const job *j, void *handle, tw_cusparse_sparse *a)
{
    tw_cusparse_matrix *b = NULL;
    tw_cusparse_matrix *c = NULL;
    tw_cusparse_enum code = describe_matrix(j, j->width, j->x, &b);
    if (!code)
        code = describe_matrix(j, j->height, j->out, &c);
    if (!code)
        code = j->is_solve ? solve(j, handle, a, b, c) : times_matrix(j, handle, a, b, c);
    if (c)
        api.destroy_matrix(c);
    if (b)
        api.destroy_matrix(b);
    return code;
}

static tw_status run(const void *data, const tw_vendor_site *site)
{
    const job *j = data;
    tw_cusparse_sparse *a = NULL;
    tw_cusparse_enum code =
        api.create_csr(&a, j->height, j->width, j->count, j->pointers, j->indices, j->values,
                       j->index_type, j->index_type, TW_CUSPARSE_BASE_ZERO, type_of(j));
    if (!code)
        code = j->columns == 1 && !j->is_solve ? times_vector(j, site->handle, a)
                                               : with_matrices(j, site->handle, a);
    if (a)
        api.destroy_sparse(a);
    if (!code)
        return TW_OK;
    return tw_fail(code == TW_CUSPARSE_ALLOC_FAILED ? TW_ERROR_MEMORY : TW_ERROR_DEVICE,
                   "cuSPARSE failed in a %s on cuda:%d: its status is %u",
                   j->is_solve ? "triangular solve" : "product", site->device - TW_CUDA(0), code);
}

static void submit(tw_steps *s, job j, const tw_rows *rows, const tw_array *x, const tw_array *out)
{
    static const tw_routine routine = {run, &vendor};
    if (s->status != TW_OK)
        return;
    size_t bytes = 0;
    j.dtype = out->dtype;
    j.index_type = rows->indices->dtype == TW_I32 ? TW_CUSPARSE_INDEX_32 : TW_CUSPARSE_INDEX_64;
    j.height = rows->height;
    j.width = rows->width;
    j.count = rows->indices->shape[0];
    j.pointers = tw_array_data(rows->pointers);
    j.indices = tw_array_data(rows->indices);
    j.values = tw_array_data(rows->values);
    j.x = tw_array_data(x);
    j.out = tw_array_data(out);
    j.bytes = &bytes;
    s->status = tw_vendor_ask(&vendor, s->device, run, &j);
    const tw_array *workspace = tw_step_empty(s, TW_U8, bytes ? (int64_t)bytes : 1);
    if (s->status != TW_OK)
        return;
    j.bytes = NULL;
    j.workspace = tw_array_data(workspace);
    s->status = tw_routine_submit(&(tw_routine_call){
        .routine = &routine,
        .name = "cuSPARSE",
        .device = s->device,
        .data = &j,
        .size = sizeof j,
        .reads = {rows->pointers, rows->indices, rows->values, x},
        .writes = {out, workspace},
    });
}

/* A view of complex numbers may be aligned only to their parts. */
static bool is_aligned(const tw_array *array)
{
    return (uintptr_t)tw_array_data(array) % tw_dtype_size(array->dtype) == 0;
}

bool tw_cusparse_serves(tw_steps *s, const tw_rows *rows, const tw_array *x, const tw_array *out)
{
    if (s->status != TW_OK || !tw_library_runs_on_gpu(s->device) ||
        tw_dtype_kind_of(out->dtype) < TW_KIND_REAL || tw_array_size(rows->values) == 0 ||
        tw_array_size(out) == 0 || !is_aligned(x) || !is_aligned(out))
        return false;
    tw_status status = tw_vendor_open(&vendor);
    if (status != TW_ERROR_DEVICE)
        s->status = status;
    return status == TW_OK;
}

void tw_cusparse_multiply(tw_steps *s, const tw_rows *rows, const tw_array *x, int64_t columns,
                          const tw_array *out)
{
    submit(s, (job){.columns = columns}, rows, x, out);
}

void tw_cusparse_solve(tw_steps *s, const tw_rows *rows, const tw_array *b, int64_t columns,
                       unsigned flags, const tw_array *out)
{
    submit(s, (job){.is_solve = true, .flags = flags, .columns = columns}, rows, b, out);
}
