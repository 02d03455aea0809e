#include "runtime/derive/derivation.h"

#include "runtime/launch.h"

#include <tilewright/args.h>

enum {
    CHORE_BLOCK = 4096,
    MAX_CHORE_ARGUMENTS = 6
};

void tw_derivation_require(tw_derivation *job, tw_status status)
{
    if (status != TW_OK)
        tw_status_rethrow(&job->arena, status);
}

tw_arg tw_arg_of_block(tw_memory *memory, tw_dtype dtype)
{
    tw_arg arg = tw_arg_of_kind(TW_ARG_MEMORY);
    arg.as.memory.block = memory;
    arg.as.memory.dtype = dtype;
    return arg;
}

tw_arg tw_derivation_allocate(tw_derivation *job, tw_memory **memory, tw_dtype dtype, int64_t count)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, tw_dtype_size(dtype), &bytes))
        tw_derivation_require(job, tw_fail_memory());
    tw_derivation_require(job, tw_memory_allocate(job->device, TW_MEMORY_DEVICE, bytes, memory));
    return tw_arg_of_block(*memory, dtype);
}

void tw_derivation_release_memory(tw_derivation *job)
{
    tw_memory_release(job->workspace);
    job->workspace = NULL;
    for (int i = 0; i < job->region_count; i++) {
        tw_memory_release(job->regions[i].stand_in);
        job->regions[i].stand_in = NULL;
    }
}

tw_arg tw_arg_moved(tw_arg buffer, int64_t elements)
{
    if (buffer.kind == TW_ARG_MEMORY) {
        buffer.as.memory.offset += elements * (int64_t)tw_dtype_size(buffer.as.memory.dtype);
        return buffer;
    }
    int64_t bytes = elements * (int64_t)tw_dtype_size(buffer.as.buffer.dtype);
    buffer.as.buffer.data = (char *)buffer.as.buffer.data + bytes;
    return buffer;
}

/* Returns the number of the kernel's parameter that it becomes. The lists are filled in order. */
static int append(tw_derivation *job, int list, tw_arg item)
{
    int number = job->leaves.count;
    for (int i = TW_HIDDEN_TANGENTS; i <= list; i++)
        number += (int)job->hidden[i].as.tuple.count;
    item.is_constexpr = false;
    job->lists[list][job->hidden[list].as.tuple.count++] = item;
    return number;
}

static const tw_shadow_region *region_with_stand_in(const tw_derivation *job, int slot)
{
    int region = job->shadows[slot].region;
    return region >= 0 && job->regions[region].stand_in ? &job->regions[region] : NULL;
}

static void append_shadow(tw_derivation *job, tw_derive_stage stage, int slot)
{
    tw_derive_parameter *parameter = &job->plan.parameters[slot];
    const tw_shadow_region *region = region_with_stand_in(job, slot);
    int64_t offset = job->shadows[slot].offset;
    tw_arg shadow = *job->leaves.items[slot].shadow;
    if (region && stage == TW_DERIVE_SURVEY)
        parameter->aide = append(job, TW_HIDDEN_BUFFERS,
                                 tw_arg_moved(tw_arg_of_block(region->stand_in, TW_U8), offset));
    else if (region)
        shadow = tw_arg_moved(tw_arg_of_block(region->stand_in, region->dtype),
                              offset - (region->spacing ? region->use.first : 0));
    parameter->shadow = append(job, TW_HIDDEN_BUFFERS, shadow);
}

static void append_settings(tw_derivation *job, tw_derive_stage stage)
{
    tw_dtype dtype = stage == TW_DERIVE_SURVEY ? TW_I64 : TW_U8;
    tw_arg workspace = tw_arg_pointer(NULL, dtype);
    /* With an extent, even an empty one, it is known to overlap nothing. */
    workspace.as.buffer.begin = workspace.as.buffer.end = job;
    if (job->workspace)
        workspace = tw_arg_of_block(job->workspace, dtype);
    job->plan.first_setting = append(job, TW_HIDDEN_BUFFERS, workspace);
    append(job, TW_HIDDEN_NUMBERS, tw_arg_int(job->tape_bytes));
    append(job, TW_HIDDEN_NUMBERS, tw_arg_int(job->workers));
    for (int axis = 0; axis < 3; axis++)
        append(job, TW_HIDDEN_NUMBERS, tw_arg_int(job->grid[axis]));
    for (int slot = 0; slot < job->leaves.count; slot++) {
        const tw_shadow_region *region = region_with_stand_in(job, slot);
        if (region && region->spacing)
            job->plan.parameters[slot].aide =
                append(job, TW_HIDDEN_NUMBERS, tw_arg_int(region->spacing));
    }
}

static void fill_hidden(tw_derivation *job, tw_derive_stage stage)
{
    const tw_leaves *leaves = &job->leaves;
    for (int list = TW_HIDDEN_TANGENTS; list < TW_HIDDEN_COUNT; list++) {
        job->lists[list] =
            TW_NEW_ARRAY(&job->arena, tw_arg, 2 * leaves->count + TW_DERIVE_SETTING_COUNT);
        job->hidden[list] = tw_arg_tuple(job->lists[list], 0);
    }
    job->plan.stage = stage;
    job->plan.first_setting = TW_NO_PARAMETER;
    job->plan.parameter_count = leaves->count;
    for (int slot = 0; slot < leaves->count; slot++) {
        const tw_leaf *leaf = &leaves->items[slot];
        tw_derive_parameter *parameter = &job->plan.parameters[slot];
        parameter->group = leaf->group;
        parameter->aide = TW_NO_PARAMETER;
        parameter->shadow = leaf->shadow && !leaf->is_pointer && stage == TW_DERIVE_FORWARD
                                ? append(job, TW_HIDDEN_TANGENTS, *leaf->shadow)
                                : TW_NO_PARAMETER;
    }
    for (int slot = 0; slot < leaves->count; slot++) {
        if (leaves->items[slot].shadow && job->plan.parameters[slot].shadow == TW_NO_PARAMETER)
            append_shadow(job, stage, slot);
    }
    if (stage != TW_DERIVE_FORWARD)
        append_settings(job, stage);
    tw_arg *plan = &job->hidden[TW_HIDDEN_PLAN];
    *plan = tw_arg_of_kind(TW_ARG_STRING);
    plan->as.string.text = (const char *)&job->plan;
    plan->as.string.size =
        offsetof(tw_derive_plan, parameters) + (size_t)leaves->count * sizeof(tw_derive_parameter);
}

void tw_derivation_prepare(tw_derivation *job, tw_derive_stage stage)
{
    fill_hidden(job, stage);
    int first_hidden = job->kernel->parameter_count - TW_HIDDEN_COUNT;
    for (int i = 0; i < TW_HIDDEN_COUNT; i++)
        job->matched.values[first_hidden + i] = &job->hidden[i];
    tw_derivation_require(job, tw_launch_find(job->kernel, job->call, &job->matched, &job->frame,
                                              &job->destination, &job->variant));
}

bool tw_derivation_writes_parameter(const tw_derivation *job, int parameter)
{
    return job->variant->compiled.program->image.parameters[parameter].may_write;
}

void tw_derivation_launch(tw_derivation *job, const int32_t grid[3])
{
    tw_derivation_require(
        job, tw_launch_run(job->variant, job->call, grid, &job->frame, &job->destination));
}

void tw_derivation_chore(tw_derivation *job, tw_chore chore, const tw_arg *args, int count,
                         int64_t elements)
{
    tw_arg all[MAX_CHORE_ARGUMENTS];
    memcpy(all, args, (size_t)count * sizeof *args);
    all[count++] = tw_arg_int(elements);
    all[count++] = tw_arg_int(CHORE_BLOCK);
    tw_call call = {
        .size = sizeof call,
        .grid = {(elements + CHORE_BLOCK - 1) / CHORE_BLOCK, 1, 1},
        .args = all,
        .count = (size_t)count,
        .before_wait = job->call->before_wait,
        .after_wait = job->call->after_wait,
        .wait_data = job->call->wait_data,
        .stream = job->call->stream,
    };
    tw_derivation_require(job, tw_kernel_call(job->kernel->derivative->chores[chore], &call, NULL));
}
