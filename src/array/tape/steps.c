/* Carries out one step under a tape, and goes back through the recorded ones. */
#include "array/tape/tape.h"

#include "runtime/stream/thread.h"

#include <stdlib.h>

typedef struct recording {
    tw_tape_step step;
    tw_tape_step *kept;
} recording;

/* Whether it is up to the tape: the step reads a traced block into floats, or overwrites one. */
static tw_status examine(const tw_tape *tape, const tw_tape_step *step, bool *reads_traced,
                         bool *matters)
{
    bool writes_floats = false;
    for (tw_operand *at = step->operands; at < step->operands + step->count; at++) {
        at->traced = tw_traced_find(tape, at->block);
        writes_floats |= at->is_written && tw_dtype_kind_of(at->dtype) >= TW_KIND_REAL;
        if (!at->traced)
            continue;
        *reads_traced |= at->is_read;
        *matters |= at->is_written;
        if (tw_thread_is_capturing(at->block->info.device))
            return tw_fail(TW_ERROR_VALUE, "the stream is capturing, and a graph cannot use an "
                                           "array that is being differentiated");
        tw_status status = tw_traced_check(at->traced, at->dtype);
        if (status != TW_OK)
            return status;
    }
    *matters |= *reads_traced && writes_floats;
    return TW_OK;
}

static tw_status trace_outputs(tw_tape *tape, const tw_tape_step *step)
{
    for (tw_operand *at = step->operands; at < step->operands + step->count; at++) {
        tw_dtype_kind kind = tw_dtype_kind_of(at->dtype);
        if (at->traced || !at->is_written || kind < TW_KIND_REAL)
            continue;
        if (kind == TW_KIND_COMPLEX)
            return tw_tape_refuse_complex();
        if (kind == TW_KIND_NONE)
            return tw_fail(TW_ERROR_VALUE, "cannot differentiate a launch that writes to one block "
                                           "of memory as two dtypes; give each its own array");
        tw_status status = tw_traced_add(tape, at->block, at->dtype, &at->traced);
        if (status != TW_OK)
            return status;
        at->traced->first_step = tape->mode == TW_REVERSE_MODE ? step : NULL;
    }
    return TW_OK;
}

static tw_status push(tw_tape *tape, const tw_tape_step *step, bool reads_traced)
{
    tw_traced_drop_unused(tape);
    tw_status status = reads_traced ? trace_outputs(tape, step) : TW_OK;
    for (tw_operand *at = step->operands; at < step->operands + step->count; at++) {
        at->value = at->block;
        at->shadow = at->traced ? at->traced->tangent : NULL;
    }
    return status != TW_OK ? status : step->action->push(step->data, step->operands, step->count);
}

static void keep(tw_compiler *c, void *data)
{
    recording *job = data;
    const tw_tape_step *step = &job->step;
    job->kept = TW_COPY_ARRAY(c, tw_tape_step, step, 1);
    job->kept->operands = TW_COPY_ARRAY(c, tw_operand, step->operands, step->count);
    job->kept->data = step->action->keep(c, step->data);
}

static tw_status run_and_save(tw_tape *tape, const tw_tape_step *step, void *data)
{
    tw_status status = TW_OK;
    tw_operand *end = step->operands + step->count;
    for (tw_operand *at = step->operands; status == TW_OK && at < end; at++)
        status = at->saves_before ? tw_tape_save(tape, at) : TW_OK;
    for (tw_operand *at = step->operands; status == TW_OK && at < end; at++)
        status = at->is_written && at->traced ? tw_traced_detach(at->traced) : TW_OK;
    if (status == TW_OK)
        status = step->action->run(data);
    for (tw_operand *at = step->operands; status == TW_OK && at < end; at++)
        status = at->saves_after ? tw_tape_save(tape, at) : TW_OK;
    return status;
}

static tw_status record(tw_tape *tape, const tw_tape_step *step, bool reads_traced)
{
    recording job = {*step, NULL};
    tw_status status = tw_compiler_run(&tape->arena, keep, &job);
    if (status != TW_OK)
        return status;
    if (reads_traced)
        status = trace_outputs(tape, job.kept);
    if (status == TW_OK)
        status = run_and_save(tape, job.kept, step->data);
    if (status != TW_OK) {
        if (step->action->release)
            step->action->release(job.kept->data);
        return status;
    }
    for (tw_operand *at = job.kept->operands; at < job.kept->operands + step->count; at++) {
        if (!at->traced && !at->saved)
            tw_memory_retain(at->block);
    }
    job.kept->previous = tape->last_step;
    tape->last_step = job.kept;
    return TW_OK;
}

tw_status tw_tape_perform(tw_tape *tape, const tw_action *action, void *data, tw_operand *operands,
                          int count)
{
    tw_tape_step step = {NULL, action, data, operands, count};
    bool reads_traced = false;
    bool matters = false;
    tw_status status = examine(tape, &step, &reads_traced, &matters);
    if (status != TW_OK)
        return status;
    tape->watcher.is_at_work = true;
    if (!matters)
        status = action->run(data);
    else if (tape->mode == TW_FORWARD_MODE)
        status = push(tape, &step, reads_traced);
    else
        status = record(tape, &step, reads_traced);
    tape->watcher.is_at_work = false;
    return status;
}

static bool has_gradient(const tw_tape_step *step, tw_memory *const *shadows)
{
    for (const tw_operand *at = step->operands; at < step->operands + step->count; at++) {
        if (at->is_written && at->traced && shadows[at->traced->number])
            return true;
    }
    return false;
}

static tw_status bind(tw_operand *operand, tw_memory **shadows)
{
    operand->value = operand->saved ? operand->saved->contents : operand->block;
    const tw_traced *traced = operand->traced;
    if (!traced)
        return TW_OK;
    tw_memory **shadow = &shadows[traced->number];
    tw_status status = *shadow ? TW_OK : tw_shadow_create(traced->block, traced->dtype, shadow);
    operand->shadow = *shadow;
    return status;
}

static tw_status pull(const tw_tape_step *step, tw_memory **shadows)
{
    tw_operand *operands = malloc((size_t)step->count * sizeof *operands);
    if (!operands)
        return tw_fail_memory();
    tw_status status = TW_OK;
    for (int i = 0; status == TW_OK && i < step->count; i++) {
        operands[i] = step->operands[i];
        status = bind(&operands[i], shadows);
    }
    if (status == TW_OK)
        status = step->action->pull(step->data, operands, step->count);
    free(operands);
    for (const tw_operand *at = step->operands; at < step->operands + step->count; at++) {
        if (at->traced && at->traced->first_step == step) {
            tw_memory_release(shadows[at->traced->number]);
            shadows[at->traced->number] = NULL;
        }
    }
    return status;
}

tw_status tw_tape_unwind(const tw_tape *tape, tw_memory **shadows)
{
    tw_status status = TW_OK;
    for (const tw_tape_step *step = tape->last_step; status == TW_OK && step; step = step->previous)
        status = has_gradient(step, shadows) ? pull(step, shadows) : TW_OK;
    return status;
}
