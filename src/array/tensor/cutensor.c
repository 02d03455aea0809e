#include "array/tensor/cutensor.h"

#include "array/library.h"
#include "array/routine.h"
#include "array/tape/tape.h"
#include "array/tensor/cutensor_plans.h"

typedef struct job {
    tw_ct_solution *solution;
    void *tensors[3];
    void *workspace;
} job;

/* -1 for a dtype that it lacks. */
static int type_of(tw_dtype dtype)
{
    switch (dtype) {
    case TW_F16:
        return TW_CT_F16;
    case TW_BF16:
        return TW_CT_BF16;
    case TW_F32:
        return TW_CT_F32;
    case TW_F64:
        return TW_CT_F64;
    case TW_C64:
        return TW_CT_C64;
    case TW_C128:
        return TW_CT_C128;
    default:
        return -1;
    }
}

tw_status tw_cutensor_open(int device, tw_dtype dtype, bool *is_open)
{
    *is_open = false;
    /* A tape can follow the products of matrices that take its place. */
    if (!tw_library_runs_on_gpu(device) || type_of(dtype) < 0 || tw_tape_waiting())
        return TW_OK;
    tw_status status = tw_vendor_open(&tw_cutensor_vendor);
    *is_open = status == TW_OK;
    return status == TW_ERROR_DEVICE ? TW_OK : status;
}

static uint32_t alignment_of(const tw_tensor *x)
{
    return 1u << __builtin_ctzll((uintptr_t)tw_array_data(x->array) | TW_CT_ALIGNMENT);
}

/* Each stride must be positive, and step over all of the axis inside it. */
bool tw_cutensor_takes(const tw_tensor *x)
{
    tw_label_list axes = tw_tensor_order(x, x->labels);
    int64_t least = 1;
    for (int axis = axes.count - 1; axis >= 0; axis--) {
        int label = axes.items[axis];
        if (x->strides[label] < least)
            return false;
        least = x->strides[label] * x->lengths[label];
    }
    return alignment_of(x) >= tw_dtype_size(x->array->dtype);
}

static void lay_out(const tw_tensor *x, tw_ct_layout *layout)
{
    tw_label_list axes = tw_tensor_order(x, x->labels);
    layout->rank = (uint32_t)axes.count;
    layout->alignment = alignment_of(x);
    for (int i = 0; i < axes.count; i++) {
        int label = axes.items[axes.count - 1 - i];
        layout->labels[i] = label;
        layout->lengths[i] = x->lengths[label];
        layout->strides[i] = x->strides[label];
    }
}

static tw_status run(const void *data, const tw_vendor_site *site)
{
    /* They have room for a complex number, and the zero serves for any type. */
    static const float single_one[2] = {1};
    static const double double_one[2] = {1};
    static const double zero[2];
    const job *j = data;
    const tw_ct_solution *s = j->solution;
    const void *one = tw_ct_is_double(s->problem.type) ? (const void *)double_one : single_one;
    void *const *t = j->tensors;
    if (s->problem.count == 2)
        return tw_ct_check(tw_cutensor.permute(s->handle, s->plan, one, t[0], t[1], site->stream),
                           "permute", site->device);
    return tw_ct_check(tw_cutensor.contract(s->handle, s->plan, one, t[0], t[1], zero, t[2], t[2],
                                            j->workspace, s->workspace_bytes, site->stream),
                       "contract", site->device);
}

static void retain(const void *data)
{
    tw_cached_retain(&((const job *)data)->solution->entry);
}

static void release(const void *data)
{
    tw_cached_release(&((const job *)data)->solution->entry);
}

static tw_status submit(tw_ct_solution *solution, int count, const tw_tensor *const *tensors)
{
    static const tw_routine routine = {run, &tw_cutensor_vendor};
    job j = {.solution = solution};
    tw_routine_call call = {
        .routine = &routine,
        .name = "cuTENSOR",
        .device = solution->problem.place.device,
        .data = &j,
        .size = sizeof j,
        .retain = retain,
        .release = release,
    };
    for (int i = 0; i < count; i++) {
        j.tensors[i] = tw_array_data(tensors[i]->array);
        *(i == count - 1 ? &call.writes[0] : &call.reads[i]) = tensors[i]->array;
    }
    tw_array *workspace = NULL;
    if (solution->workspace_bytes) {
        int64_t bytes = (int64_t)solution->workspace_bytes + TW_CT_ALIGNMENT;
        tw_status status = tw_array_empty(call.device, TW_U8, 1, &bytes, &workspace);
        if (status != TW_OK)
            return status;
        char *start = tw_array_data(workspace);
        j.workspace = start + -(uintptr_t)start % TW_CT_ALIGNMENT;
        call.writes[1] = workspace;
    }
    tw_status status = tw_routine_submit(&call);
    tw_array_release(workspace);
    return status;
}

/* The last is the output. */
static tw_status solve_and_submit(int count, const tw_tensor *const *tensors, bool *is_done)
{
    const tw_array *first = tensors[0]->array;
    tw_ct_problem problem = {
        .place = {first->device, tw_vendor_epoch(first->device)},
        .type = (unsigned)type_of(first->dtype),
        .count = count,
    };
    for (int i = 0; i < count; i++)
        lay_out(tensors[i], &problem.layouts[i]);
    tw_ct_solution *solution = NULL;
    tw_status status = tw_ct_solve(&problem, &solution);
    if (status != TW_OK)
        return status;
    *is_done = solution->plan != NULL;
    if (*is_done)
        status = submit(solution, count, tensors);
    tw_cached_release(&solution->entry);
    return status;
}

tw_status tw_cutensor_contract(const tw_tensor *a, const tw_tensor *b, const tw_tensor *out,
                               bool *is_done)
{
    return solve_and_submit(3, (const tw_tensor *[]){a, b, out}, is_done);
}

/* It multiplies by one, which would give a complex infinity a part that is NaN. A copy that keeps
   the innermost axis needs no plan. */
static bool is_worth_permuting(const tw_tensor *x, const tw_tensor *out)
{
    tw_label_list from = tw_tensor_order(x, x->labels);
    tw_label_list to = tw_tensor_order(out, x->labels);
    return tw_dtype_kind_of(x->array->dtype) == TW_KIND_REAL && from.count &&
           from.items[from.count - 1] != to.items[to.count - 1];
}

tw_status tw_cutensor_permute(const tw_tensor *x, const tw_tensor *out, bool *is_done)
{
    if (!is_worth_permuting(x, out) || !tw_cutensor_takes(x) || !tw_cutensor_takes(out))
        return TW_OK;
    bool is_open = false;
    tw_status status = tw_cutensor_open(x->array->device, x->array->dtype, &is_open);
    return is_open ? solve_and_submit(2, (const tw_tensor *[]){x, out}, is_done) : status;
}
