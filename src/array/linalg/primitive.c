/* Hands a primitive to its device's library. */
#include "array/linalg/primitive.h"

#include "array/linalg/small.h"

#include <tilewright/creation.h>

typedef struct operands {
    const tw_array *at[TW_OPERAND_COUNT];
} operands;

static bool is_written(tw_primitive primitive, tw_solver_operand operand)
{
    if (operand == TW_OPERAND_VALUES)
        return primitive != TW_FORM_Q && primitive != TW_APPLY_Q_ADJOINT;
    return operand != TW_OPERAND_A || (primitive != TW_SOLVE_LU && primitive != TW_SOLVE_CHOLESKY &&
                                       primitive != TW_SOLVE_UPPER);
}

static const char *const names[] = {
    [TW_FACTOR_LU] = "linalg LU factors",
    [TW_SOLVE] = "linalg solve",
    [TW_SOLVE_LU] = "linalg LU solve",
    [TW_FACTOR_CHOLESKY] = "linalg Cholesky factor",
    [TW_SOLVE_CHOLESKY] = "linalg Cholesky solve",
    [TW_SOLVE_UPPER] = "linalg triangular solve",
    [TW_FACTOR_QR] = "linalg QR factors",
    [TW_FORM_Q] = "linalg form Q",
    [TW_APPLY_Q_ADJOINT] = "linalg apply Q",
    [TW_FIND_SVD] = "linalg svd",
    [TW_FIND_EIGH] = "linalg eigh",
    [TW_FIND_EIG] = "linalg eig",
};

static tw_status submit(const tw_solver_request *request, const operands *given)
{
    const tw_array *a = given->at[TW_OPERAND_A];
    tw_solver_task task = {
        .primitive = request->primitive,
        .dtype = a->dtype,
        .is_upper = request->is_upper,
        .with = request->with,
        .rows = a->shape[a->rank - 2],
        .columns = a->shape[a->rank - 1],
    };
    task.count = tw_array_size(a) / (task.rows * task.columns);
    task.b_columns = request->b ? tw_array_size(request->b) / task.count / task.rows : 0;
    task.value_count = request->values ? tw_array_size(request->values) / task.count : 0;
    if (a->device != TW_CPU && tw_small_suits_gpu(&task))
        return tw_small_launch(&task, request);
    tw_routine_call call = {.name = names[task.primitive], .device = a->device};
    for (tw_solver_operand i = 0; i < TW_OPERAND_COUNT; i++) {
        const tw_array *operand = given->at[i];
        if (!operand)
            continue;
        task.operands[i] = tw_array_data(operand);
        task.steps[i] =
            tw_array_size(operand) / task.count * (int64_t)tw_dtype_size(operand->dtype);
        (is_written(task.primitive, i) ? call.writes : call.reads)[i] = operand;
    }
    return a->device == TW_CPU ? tw_lapack_submit(&task, &call) : tw_cusolver_submit(&task, &call);
}

/* For a primitive whose only input is A. */
static tw_status submit_on_host(const tw_solver_request *request, const operands *given)
{
    operands copies = {0};
    tw_status status = TW_OK;
    for (int i = 0; status == TW_OK && i < TW_OPERAND_COUNT; i++) {
        tw_array *copy = NULL;
        if (given->at[i])
            status = tw_array_empty_like(TW_CPU, given->at[i]->dtype, given->at[i], &copy);
        copies.at[i] = copy;
    }
    if (status == TW_OK)
        status = tw_views_transfer(request->a, copies.at[TW_OPERAND_A]);
    if (status == TW_OK)
        status = submit(request, &copies);
    for (int i = 0; i < TW_OPERAND_COUNT; i++) {
        if (status == TW_OK && given->at[i] && i != TW_OPERAND_A)
            status = tw_views_transfer(copies.at[i], given->at[i]);
        tw_array_release(copies.at[i]);
    }
    return status;
}

tw_status tw_primitive_submit(const tw_solver_request *request)
{
    operands given = {
        {request->a, request->b, request->vh, request->values, request->pivots, request->statuses}};
    bool has_eig = true;
    bool is_in_doubt = request->a->device != TW_CPU && request->primitive == TW_FIND_EIG;
    tw_status status = is_in_doubt ? tw_cusolver_offers_eig(&has_eig) : TW_OK;
    if (status != TW_OK)
        return status;
    return has_eig ? submit(request, &given) : submit_on_host(request, &given);
}
