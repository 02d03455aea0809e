/* Derivatives of the work that need not be a kernel: copies, products of matrices and solves. Each
   writes all of a result that overlaps none of its one or two inputs. */
#include "array/tape/tape.h"

#include "array/linalg/job.h"
#include "array/matmul.h"

#include <tilewright/linalg.h>
#include <tilewright/products.h>

enum {
    RESULT,
    LEFT,
    RIGHT,
    ROLES
};

/* A step's views, and their shadows. One whose memory is NULL is a constant's. */
typedef struct views {
    tw_array values[ROLES];
    tw_array shadows[ROLES];
} views;

typedef struct rule {
    tw_status (*run)(const tw_array *values);
    tw_status (*push)(const views *v); /* adds to the result's shadow, which has been cleared */
    tw_status (*pull)(const views *v); /* adds to the inputs' shadows */
    int count;
    bool saves[ROLES];
} rule;

typedef struct application {
    const rule *rule;
    tw_array values[ROLES];
} application;

static views bind(const application *job, const tw_operand *operands, int count)
{
    views v = {0};
    for (int i = 0; i < count; i++) {
        v.values[i] = job->values[i];
        v.values[i].memory = operands[i].value;
        if (operands[i].shadow)
            v.shadows[i] = tw_shadow_view(&job->values[i], operands[i].shadow);
    }
    return v;
}

static tw_status run(void *data)
{
    application *job = data;
    return job->rule->run(job->values);
}

static tw_status push(void *data, const tw_operand *operands, int count)
{
    application *job = data;
    views v = bind(job, operands, count);
    tw_status status = run(job);
    if (status == TW_OK)
        status = tw_array_evaluate_into(tw_of_int(0), &v.shadows[RESULT]);
    return status != TW_OK ? status : job->rule->push(&v);
}

static tw_status pull(const void *data, const tw_operand *operands, int count)
{
    const application *job = data;
    views v = bind(job, operands, count);
    tw_status status = job->rule->pull(&v);
    return status != TW_OK ? status : tw_array_evaluate_into(tw_of_int(0), &v.shadows[RESULT]);
}

static void *keep(tw_compiler *c, const void *data)
{
    return TW_COPY_ARRAY(c, application, data, 1);
}

static tw_status apply(tw_tape *tape, application *job)
{
    static const tw_action action = {run, push, pull, keep, NULL};
    tw_operand operands[ROLES];
    for (int i = 0; i < job->rule->count; i++) {
        operands[i] = (tw_operand){
            .block = job->values[i].memory,
            .dtype = job->values[i].dtype,
            .is_read = i != RESULT,
            .is_written = i == RESULT,
            .saves_before = i != RESULT && job->rule->saves[i],
            .saves_after = i == RESULT && job->rule->saves[i],
        };
    }
    return tw_tape_perform(tape, &action, job, operands, job->rule->count);
}

bool tw_tape_traces(const tw_tape *tape, const tw_array *array)
{
    return array && tw_traced_find(tape, array->memory);
}

/* ---- Copies ---- */

static tw_status run_copy(const tw_array *values)
{
    return tw_views_transfer(&values[LEFT], &values[RESULT]);
}

static tw_status push_copy(const views *v)
{
    return v->shadows[LEFT].memory ? run_copy(v->shadows) : TW_OK;
}

static tw_status pull_copy(const views *v)
{
    const tw_array *source = &v->shadows[LEFT];
    if (!source->memory)
        return TW_OK;
    if (source->device == v->shadows[RESULT].device)
        return tw_shadow_add(source, &v->shadows[RESULT]);
    tw_array *moved = NULL;
    tw_status status = tw_array_copy(&v->shadows[RESULT], source->device, &moved);
    if (status == TW_OK)
        status = tw_shadow_add(source, moved);
    tw_array_release(moved);
    return status;
}

static tw_array vector_in(tw_memory *block, size_t offset, tw_dtype dtype, size_t bytes)
{
    return (tw_array){
        .memory = block,
        .offset = (int64_t)offset,
        .dtype = dtype,
        .device = block->info.device,
        .rank = 1,
        .shape = {(int64_t)(bytes / tw_dtype_size(dtype))},
        .strides = {1},
    };
}

tw_status tw_tape_copy(tw_watcher *watcher, tw_copy_request *request)
{
    static const rule copy = {run_copy, push_copy, pull_copy, 2, {false}};
    tw_tape *tape = (tw_tape *)watcher;
    const tw_traced *traced = tw_traced_find(tape, request->source);
    if (!traced)
        traced = tw_traced_find(tape, request->target);
    tw_dtype dtype = traced ? traced->dtype : TW_U8;
    if ((request->target_offset | request->source_offset | request->bytes) % tw_dtype_size(dtype))
        return tw_traced_check(traced, TW_U8);
    application job = {.rule = &copy};
    job.values[RESULT] = vector_in(request->target, request->target_offset, dtype, request->bytes);
    job.values[LEFT] = vector_in(request->source, request->source_offset, dtype, request->bytes);
    return apply(tape, &job);
}

/* ---- Products ---- */

/* Adds or subtracts a @ b, unless that or the shadow is a constant's. */
static tw_status add_product(const tw_array *shadow, tw_array a, tw_array b, bool subtracts)
{
    if (!shadow->memory || !a.memory || !b.memory)
        return TW_OK;
    tw_array *product = NULL;
    tw_status status = tw_array_matmul(&a, &b, &product);
    if (status == TW_OK && subtracts)
        status = tw_array_negative_into(tw_of(product), product);
    if (status == TW_OK)
        status = tw_shadow_add(shadow, product);
    tw_array_release(product);
    return status;
}

static tw_status run_matmul(const tw_array *values)
{
    return tw_views_matmul(&values[LEFT], &values[RIGHT], &values[RESULT]);
}

static tw_status push_matmul(const views *v)
{
    const tw_array *tangent = &v->shadows[RESULT];
    tw_status status = add_product(tangent, v->shadows[LEFT], v->values[RIGHT], false);
    return status != TW_OK ? status
                           : add_product(tangent, v->values[LEFT], v->shadows[RIGHT], false);
}

static tw_status pull_matmul(const views *v)
{
    tw_array a = tw_view_transposed(&v->values[LEFT]);
    tw_array b = tw_view_transposed(&v->values[RIGHT]);
    tw_status status = add_product(&v->shadows[LEFT], v->shadows[RESULT], b, false);
    return status != TW_OK ? status : add_product(&v->shadows[RIGHT], a, v->shadows[RESULT], false);
}

tw_status tw_tape_matmul(tw_tape *tape, const tw_array *a, const tw_array *b, const tw_array *c)
{
    static const rule matmul = {run_matmul, push_matmul, pull_matmul, ROLES, {false, true, true}};
    return apply(tape, &(application){&matmul, {*c, *a, *b}});
}

/* ---- Solves, where x = a \ b has been found already ---- */

static tw_status run_nothing(const tw_array *values)
{
    (void)values;
    return TW_OK;
}

/* dx = a \ (db - da x) */
static tw_status push_solve(const views *v)
{
    const tw_array *tangent = &v->shadows[RESULT];
    tw_status status = v->shadows[RIGHT].memory
                           ? tw_array_evaluate_into(tw_of(&v->shadows[RIGHT]), tangent)
                           : TW_OK;
    if (status == TW_OK)
        status = add_product(tangent, v->shadows[LEFT], v->values[RESULT], true);
    return status != TW_OK ? status
                           : tw_linalg_solve_into(&v->values[LEFT], tangent, NULL, tangent);
}

/* With g = a' \ dx: db += g, and da -= g x' */
static tw_status pull_solve(const views *v)
{
    tw_array a = tw_view_transposed(&v->values[LEFT]);
    tw_array *g = NULL;
    tw_status status = tw_linalg_solve(&a, &v->shadows[RESULT], NULL, &g);
    if (status == TW_OK && v->shadows[RIGHT].memory)
        status = tw_shadow_add(&v->shadows[RIGHT], g);
    if (status == TW_OK)
        status = add_product(&v->shadows[LEFT], *g, tw_view_transposed(&v->values[RESULT]), true);
    tw_array_release(g);
    return status;
}

tw_status tw_tape_solve(tw_tape *tape, const tw_array *a, const tw_array *b,
                        const tw_array *statuses, tw_output output)
{
    static const rule solve = {run_nothing, push_solve, pull_solve, ROLES, {true, true, false}};
    tw_status status = tw_output_start("solve", output);
    if (status == TW_OK && tw_tape_traces(tape, statuses))
        status = tw_traced_check(tw_traced_find(tape, statuses->memory), statuses->dtype);
    if (status != TW_OK)
        return status;
    tw_array *x = NULL;
    tape->watcher.is_at_work = true;
    status = tw_linalg_solve(a, b, statuses, &x);
    tape->watcher.is_at_work = false;
    if (status == TW_OK) {
        int added = b->rank == 1;
        application job = {&solve, {tw_view_padded(x, added, 0), *a, tw_view_padded(b, added, 0)}};
        status = apply(tape, &job);
    }
    return tw_output_deliver(output, status, x);
}
