/* The blocks that a tape traces, their shadows, and the values that it saves. */
#include "array/tape/tape.h"

#include <stdlib.h>
#include <string.h>
#include <tilewright/expression.h>

/* ---- Shadows ---- */

tw_dtype tw_shadow_dtype(tw_dtype dtype)
{
    return dtype == TW_F64 ? TW_F64 : TW_F32;
}

int64_t tw_shadow_offset(tw_dtype dtype, int64_t offset)
{
    return offset / (int64_t)tw_dtype_size(dtype) * (int64_t)tw_dtype_size(tw_shadow_dtype(dtype));
}

tw_status tw_shadow_create(const tw_memory *block, tw_dtype dtype, tw_memory **shadow)
{
    int64_t length = (int64_t)(block->info.bytes / tw_dtype_size(dtype));
    tw_array *zeros = NULL;
    tw_status status =
        tw_array_empty(block->info.device, tw_shadow_dtype(dtype), 1, &length, &zeros);
    if (status == TW_OK)
        status = tw_array_evaluate_into(tw_of_int(0), zeros);
    *shadow = status == TW_OK ? zeros->memory : NULL;
    tw_memory_retain(*shadow);
    tw_array_release(zeros);
    return status;
}

tw_array tw_shadow_view(const tw_array *view, tw_memory *shadow)
{
    tw_array mirrored = *view;
    mirrored.memory = shadow;
    mirrored.offset = tw_shadow_offset(view->dtype, view->offset);
    mirrored.dtype = tw_shadow_dtype(view->dtype);
    mirrored.read_only = false;
    return mirrored;
}

/* Each stride must clear all that the shorter ones span. */
static bool may_repeat_elements(const tw_array *view)
{
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t stride = llabs(view->strides[axis]);
        int64_t span = 0;
        for (int other = 0; other < view->rank; other++) {
            if (other != axis && llabs(view->strides[other]) <= stride)
                span += (view->shape[other] - 1) * llabs(view->strides[other]);
        }
        if (view->shape[axis] > 1 && span >= stride)
            return true;
    }
    return false;
}

tw_status tw_shadow_add(const tw_array *view, const tw_array *value)
{
    tw_array target = *view;
    tw_status status = tw_view_broadcast(&target, value->rank, value->shape);
    if (status != TW_OK || tw_array_size(value) == 0)
        return status;
    int axes[TW_MAX_RANK];
    tw_reduction how = {.size = sizeof how, .axes = axes, .keeps_axes = true};
    for (int axis = 0; axis < target.rank; axis++) {
        if (target.strides[axis] == 0 && target.shape[axis] > 1) {
            axes[how.axis_count++] = axis;
            target.shape[axis] = 1;
        }
    }
    target.read_only = false;
    if (may_repeat_elements(&target))
        return tw_fail(TW_ERROR_VALUE,
                       "cannot differentiate through a view of shape %s whose elements overlap; "
                       "copy it first",
                       TW_SHAPE_OF(view));
    tw_array *sums = NULL;
    if (how.axis_count)
        status = tw_array_sum(tw_of(value), &how, &sums);
    if (status == TW_OK)
        status = tw_array_add_into(tw_of(&target), tw_of(sums ? sums : value), &target);
    tw_array_release(sums);
    return status;
}

/* ---- Traced blocks ---- */

tw_traced *tw_traced_find(const tw_tape *tape, const tw_memory *block)
{
    return block && atomic_load(&block->claimant) == &tape->watcher ? block->claim : NULL;
}

static bool may_change_unseen(const tw_memory *block)
{
    return !block->capacity || atomic_load_explicit(&block->is_lent, memory_order_relaxed);
}

tw_status tw_traced_add(tw_tape *tape, tw_memory *block, tw_dtype dtype, tw_traced **traced)
{
    if (block->info.bytes && may_change_unseen(block))
        return tw_fail(TW_ERROR_VALUE,
                       "cannot write a value that is being differentiated to memory that the host "
                       "or another library has had the use of; write it to a new array");
    tw_traced *made = calloc(1, sizeof *made);
    if (!made)
        return tw_fail_memory();
    tw_status status =
        tape->mode == TW_FORWARD_MODE ? tw_shadow_create(block, dtype, &made->tangent) : TW_OK;
    const tw_watcher *nobody = NULL;
    if (status == TW_OK &&
        !atomic_compare_exchange_strong(&block->claimant, &nobody, &tape->watcher))
        status = tw_fail(TW_ERROR_VALUE, "an array is being differentiated by another thread");
    if (status != TW_OK) {
        tw_memory_release(made->tangent);
        free(made);
        return status;
    }
    tw_memory_retain(block);
    block->claim = made;
    made->block = block;
    made->dtype = dtype;
    made->number = tape->traced_count++;
    made->next = tape->traced;
    *traced = tape->traced = made;
    return TW_OK;
}

tw_status tw_traced_check(const tw_traced *traced, tw_dtype dtype)
{
    if (dtype == traced->dtype)
        return TW_OK;
    return tw_fail(TW_ERROR_VALUE,
                   "an array of %s is being differentiated, and no derivative can follow its bits "
                   "into another dtype; convert it with astype(), or take stop_gradient() of it",
                   tw_dtype_long_name(traced->dtype));
}

static void release_traced(tw_traced *traced)
{
    tw_memory_release(traced->block);
    tw_memory_release(traced->tangent);
    free(traced);
}

void tw_traced_drop_unused(tw_tape *tape)
{
    for (tw_traced **link = &tape->traced; *link;) {
        tw_traced *traced = *link;
        if (atomic_load(&traced->block->references) > 1) {
            link = &traced->next;
            continue;
        }
        *link = traced->next;
        atomic_store(&traced->block->claimant, NULL);
        release_traced(traced);
    }
}

/* ---- Saved values ---- */

tw_status tw_block_duplicate(tw_memory *block, tw_memory **copy)
{
    size_t bytes = block->info.bytes;
    tw_status status = tw_memory_allocate(block->info.device, TW_MEMORY_DEVICE, bytes, copy);
    if (status == TW_OK)
        status = tw_memory_copy(*copy, 0, block, 0, bytes);
    if (status != TW_OK) {
        tw_memory_release(*copy);
        *copy = NULL;
    }
    return status;
}

tw_status tw_traced_detach(tw_traced *traced)
{
    if (!traced->saved)
        return TW_OK;
    tw_memory *copy = NULL;
    tw_status status = tw_block_duplicate(traced->block, &copy);
    if (status != TW_OK)
        return status;
    tw_memory_release(traced->saved->contents);
    traced->saved->contents = copy;
    traced->saved = NULL;
    return TW_OK;
}

/* Takes over the reference. */
static tw_status add_saved(tw_tape *tape, tw_memory *contents, tw_saved **saved)
{
    *saved = malloc(sizeof **saved);
    if (!*saved) {
        tw_memory_release(contents);
        return tw_fail_memory();
    }
    **saved = (tw_saved){tape->saved, contents};
    tape->saved = *saved;
    return TW_OK;
}

/* Comparing keeps a loop over one of NumPy's arrays from copying it on every trip. */
static bool is_unchanged(const tw_tape_constant *constant)
{
    const tw_memory *block = constant->block;
    const tw_memory *copy = constant->saved->contents;
    if (constant->writes != atomic_load(&block->watched_writes))
        return false;
    return !block->info.bytes || !may_change_unseen(block) ||
           (tw_block_is_idle(block) && tw_block_is_idle(copy) &&
            memcmp(block->info.data, copy->info.data, block->info.bytes) == 0);
}

/* A constant is copied at once, since anyone may write to it at any time. */
static tw_status save_constant(tw_tape *tape, tw_operand *operand)
{
    tw_memory *block = operand->block;
    tw_tape_constant *constant = &tape->constants[(uintptr_t)block % TW_TAPE_CONSTANTS];
    if (constant->block == block && is_unchanged(constant)) {
        operand->saved = constant->saved;
        return TW_OK;
    }
    unsigned writes = atomic_load(&block->watched_writes);
    tw_memory *copy = NULL;
    tw_status status = tw_block_duplicate(block, &copy);
    if (status == TW_OK)
        status = add_saved(tape, copy, &operand->saved);
    if (status != TW_OK)
        return status;
    tw_memory_retain(block);
    tw_memory_release(constant->block);
    *constant = (tw_tape_constant){block, writes, operand->saved};
    return TW_OK;
}

tw_status tw_tape_save(tw_tape *tape, tw_operand *operand)
{
    tw_traced *traced = operand->traced;
    if (!traced)
        return save_constant(tape, operand);
    tw_status status = TW_OK;
    if (!traced->saved) {
        tw_memory_retain(traced->block);
        status = add_saved(tape, traced->block, &traced->saved);
    }
    operand->saved = traced->saved;
    return status;
}

void tw_tape_release_blocks(tw_tape *tape)
{
    for (int i = 0; i < TW_TAPE_CONSTANTS; i++)
        tw_memory_release(tape->constants[i].block);
    while (tape->saved) {
        tw_saved *saved = tape->saved;
        tape->saved = saved->next;
        tw_memory_release(saved->contents);
        free(saved);
    }
    while (tape->traced) {
        tw_traced *traced = tape->traced;
        tape->traced = traced->next;
        release_traced(traced);
    }
}
