/* The public functions of tapes. */
#include "array/tape/tape.h"

#include <stdlib.h>
#include <tilewright/creation.h>

tw_status tw_tape_start(tw_derivative_mode mode, tw_tape **tape)
{
    if (!tape)
        return tw_fail(TW_ERROR_VALUE, "tw_tape_start needs a place for its result, not NULL");
    *tape = NULL;
    if (mode != TW_FORWARD_MODE && mode != TW_REVERSE_MODE)
        return tw_fail(TW_ERROR_VALUE, "%d is not a tw_derivative_mode", (int)mode);
    if (tw_watcher_of_thread())
        return tw_fail(TW_ERROR_VALUE, "cannot take a derivative inside a function that is being "
                                       "differentiated: derivatives do not nest");
    *tape = calloc(1, sizeof **tape);
    if (!*tape)
        return tw_fail_memory();
    (*tape)->watcher = (tw_watcher){.launch = tw_tape_launch, .copy = tw_tape_copy};
    (*tape)->mode = mode;
    (*tape)->is_running = true;
    tw_watch_begin(&(*tape)->watcher);
    return TW_OK;
}

static tw_status check_running(const char *function, const tw_tape *tape)
{
    if (tape && &tape->watcher == tw_watcher_of_thread())
        return TW_OK;
    return tw_fail(TW_ERROR_VALUE, "%s needs the tape that is running on this thread", function);
}

static void end_watch(tw_tape *tape)
{
    for (tw_traced *traced = tape->traced; traced; traced = traced->next)
        atomic_store(&traced->block->claimant, NULL);
    tape->is_running = false;
    tw_watch_end();
}

tw_status tw_tape_stop(tw_tape *tape)
{
    if (tape && !tape->is_running)
        return TW_OK;
    tw_status status = check_running(__func__, tape);
    if (!tape || status != TW_OK)
        return status;
    /* From now on, whoever else holds a block can write to it unseen. Two references are ours. */
    tape->watcher.is_at_work = true;
    for (tw_traced *traced = tape->traced; status == TW_OK && traced; traced = traced->next)
        status = atomic_load(&traced->block->references) > 2 ? tw_traced_detach(traced) : TW_OK;
    tape->watcher.is_at_work = false;
    if (status == TW_OK)
        end_watch(tape);
    return status;
}

void tw_tape_free(tw_tape *tape)
{
    if (!tape)
        return;
    if (tape->is_running)
        end_watch(tape);
    for (tw_tape_step *step = tape->last_step; step; step = step->previous) {
        if (step->action->release)
            step->action->release(step->data);
        for (const tw_operand *at = step->operands; at < step->operands + step->count; at++) {
            if (!at->traced && !at->saved)
                tw_memory_release(at->block);
        }
    }
    tw_tape_release_blocks(tape);
    tw_compiler_free(&tape->arena);
    free(tape);
}

static tw_status check_real(const char *role, const tw_array *array)
{
    if (!array)
        return tw_fail(TW_ERROR_VALUE, "%s is NULL", role);
    if (tw_dtype_kind_of(array->dtype) == TW_KIND_REAL)
        return TW_OK;
    return tw_fail(TW_ERROR_TYPE, "%s is of %s, but only real floats have derivatives", role,
                   tw_dtype_long_name(array->dtype));
}

static tw_status check_beside(const char *role, const tw_array *array, const tw_array *model)
{
    tw_status status = check_real(role, array);
    if (status != TW_OK)
        return status;
    if (!tw_shapes_equal(array->rank, array->shape, model->rank, model->shape))
        return tw_fail(TW_ERROR_VALUE, "%s has the shape %s, but its array has %s", role,
                       TW_SHAPE_OF(array), TW_SHAPE_OF(model));
    return array->device == model->device ? TW_OK : tw_devices_refuse(array->device, model->device);
}

typedef struct new_input {
    tw_tape *tape;
    const tw_array *array;
} new_input;

static void list_input(tw_compiler *c, void *data)
{
    new_input *input = data;
    TW_PUSH(c, &input->tape->inputs, *input->array);
}

static tw_status start_tracing(tw_tape *tape, const tw_array *array, const tw_array *tangent)
{
    tw_traced *traced = NULL;
    tw_status status = tw_traced_add(tape, array->memory, array->dtype, &traced);
    if (status != TW_OK)
        return status;
    if (!tangent)
        return tw_compiler_run(&tape->arena, list_input, &(new_input){tape, array});
    tw_array shadow = tw_shadow_view(array, traced->tangent);
    return tw_array_evaluate_into(tw_of(tangent), &shadow);
}

tw_status tw_tape_trace(tw_tape *tape, const tw_array *array, const tw_array *tangent,
                        tw_array **traced)
{
    tw_output output = {traced, NULL};
    tw_status status = tw_output_start(__func__, output);
    if (status == TW_OK)
        status = check_running(__func__, tape);
    if (status == TW_OK)
        status = check_real("an input", array);
    if (status != TW_OK)
        return status;
    if (tape->mode == TW_FORWARD_MODE)
        status = check_beside("a tangent", tangent, array);
    else if (tangent)
        status = tw_fail(TW_ERROR_VALUE, "in reverse mode, the tangent must be NULL");
    if (status != TW_OK)
        return status;
    tw_array *copy = NULL;
    tape->watcher.is_at_work = true;
    status = tw_array_copy(array, array->device, &copy);
    if (status == TW_OK)
        status = start_tracing(tape, copy, tangent);
    tape->watcher.is_at_work = false;
    return tw_output_deliver(output, status, copy);
}

/* As a new array like the view. A shadow that is NULL holds zeros. */
static tw_status read_shadow(const tw_array *view, tw_memory *shadow, tw_array **result)
{
    tw_array mirrored = tw_shadow_view(view, shadow);
    return tw_array_full(view->device, view->dtype, view->rank, view->shape,
                         shadow ? tw_of(&mirrored) : tw_of_int(0), result);
}

tw_status tw_tape_tangent(tw_tape *tape, const tw_array *array, tw_array **tangent)
{
    tw_status status = tw_output_start(__func__, (tw_output){tangent, NULL});
    if (status == TW_OK)
        status = check_running(__func__, tape);
    if (status == TW_OK)
        status = check_real("an output", array);
    if (status != TW_OK)
        return status;
    if (tape->mode != TW_FORWARD_MODE)
        return tw_fail(TW_ERROR_VALUE, "only a tape in forward mode has tangents");
    const tw_traced *traced = tw_traced_find(tape, array->memory);
    status = traced ? tw_traced_check(traced, array->dtype) : TW_OK;
    return status != TW_OK ? status : read_shadow(array, traced ? traced->tangent : NULL, tangent);
}

/* Blocks no longer point to a tape that has stopped. */
static const tw_traced *search_for(const tw_tape *tape, const tw_memory *block)
{
    const tw_traced *traced = tape->traced;
    while (traced && traced->block != block)
        traced = traced->next;
    return traced;
}

static tw_status seed(const tw_tape *tape, const tw_array *output, const tw_array *cotangent,
                      tw_memory **shadows)
{
    tw_status status = check_real("an output", output);
    if (status == TW_OK)
        status = check_beside("a cotangent", cotangent, output);
    const tw_traced *traced = status == TW_OK ? search_for(tape, output->memory) : NULL;
    if (!traced)
        return status;
    tw_memory **shadow = &shadows[traced->number];
    status = tw_traced_check(traced, output->dtype);
    if (status == TW_OK && !*shadow)
        status = tw_shadow_create(traced->block, traced->dtype, shadow);
    tw_array mirrored = tw_shadow_view(output, *shadow);
    return status != TW_OK ? status : tw_shadow_add(&mirrored, cotangent);
}

static tw_status check_pulling(const tw_tape *tape, size_t gradient_count)
{
    if (tw_watcher_of_thread())
        return tw_fail(TW_ERROR_VALUE, "cannot pull back while this thread is differentiating a "
                                       "function: derivatives do not nest");
    if (tape->mode != TW_REVERSE_MODE || tape->is_running)
        return tw_fail(TW_ERROR_VALUE, "pulling back needs a stopped tape in reverse mode");
    if (gradient_count != (size_t)tape->inputs.count)
        return tw_fail(TW_ERROR_VALUE,
                       "the tape has %d inputs, but there is room for %zu gradients",
                       tape->inputs.count, gradient_count);
    return TW_OK;
}

tw_status tw_tape_pull_back(const tw_tape *tape, size_t count, const tw_array *const *outputs,
                            const tw_array *const *cotangents, size_t gradient_count,
                            tw_array **gradients)
{
    for (size_t i = 0; gradients && i < gradient_count; i++)
        gradients[i] = NULL;
    if (!tape || (count && (!outputs || !cotangents)) || (gradient_count && !gradients))
        return tw_fail(TW_ERROR_VALUE, "tw_tape_pull_back: an argument is NULL");
    tw_status status = check_pulling(tape, gradient_count);
    if (status != TW_OK)
        return status;
    tw_memory **shadows = calloc(tape->traced_count + 1, sizeof(tw_memory *));
    if (!shadows)
        return tw_fail_memory();
    for (size_t i = 0; status == TW_OK && i < count; i++)
        status = seed(tape, outputs[i], cotangents[i], shadows);
    if (status == TW_OK)
        status = tw_tape_unwind(tape, shadows);
    for (size_t i = 0; status == TW_OK && i < gradient_count; i++) {
        const tw_array *input = &tape->inputs.items[i];
        status =
            read_shadow(input, shadows[search_for(tape, input->memory)->number], &gradients[i]);
    }
    for (size_t i = 0; status != TW_OK && i < gradient_count; i++) {
        tw_array_release(gradients[i]);
        gradients[i] = NULL;
    }
    for (size_t i = 0; i < tape->traced_count; i++)
        tw_memory_release(shadows[i]);
    free(shadows);
    return status;
}

tw_status tw_array_stop_gradient(const tw_array *array, tw_array **result)
{
    tw_watcher *watcher = tw_watcher_waiting();
    if (watcher)
        watcher->is_at_work = true;
    tw_status status = tw_array_copy(array, array ? array->device : TW_CPU, result);
    if (watcher)
        watcher->is_at_work = false;
    return status;
}

tw_status tw_memory_lend(tw_memory *memory)
{
    return memory ? tw_watch_lend(memory)
                  : tw_fail(TW_ERROR_VALUE, "tw_memory_lend: the memory is NULL");
}
