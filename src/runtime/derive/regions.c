#include "base/dtype.h"
#include "runtime/derive/derivation.h"

#include <tilewright/args.h>

_Noreturn static void refuse(tw_derivation *job, const tw_leaf *leaf, tw_status status,
                             const char *why)
{
    tw_status_raise(&job->arena, status, NULL, "the shadow of argument '%s' of %s() %s",
                    job->kernel->parameters[leaf->parameter].name, job->kernel->name, why);
}

static tw_dtype dtype_of(const tw_arg *shadow)
{
    if (shadow->kind == TW_ARG_BUFFER)
        return shadow->as.buffer.dtype;
    return shadow->kind == TW_ARG_MEMORY && shadow->as.memory.block ? shadow->as.memory.dtype
                                                                    : TW_BOOL;
}

/* The region of one shadow by itself. Sets `*address` to where the shadow points. */
static tw_shadow_region region_of(tw_derivation *job, const tw_leaf *leaf, uintptr_t *address)
{
    tw_dtype dtype = dtype_of(leaf->shadow);
    if (dtype != TW_F16 && dtype != TW_BF16 && dtype != TW_F32 && dtype != TW_F64)
        refuse(job, leaf, TW_ERROR_TYPE, "must be a buffer of fp16, bf16, fp32 or fp64, or None");
    tw_frame *frame = &job->frame;
    tw_frame_start(frame, job->kernel);
    frame->parameter = job->kernel->derivative->original->parameter_count + leaf->parameter;
    tw_derivation_require(job, tw_frame_add_pointer(frame, dtype, leaf->shadow));
    const tw_reach *reach = &frame->pointers[0];
    bool is_output = leaf->is_written && job->kernel->derivative->mode == TW_REVERSE_MODE;
    bool is_input = !leaf->is_written && job->kernel->derivative->mode == TW_FORWARD_MODE;
    bool is_used = leaf->is_read || leaf->is_written || !leaf->is_pointer;
    if (reach->read_only && is_used && !is_input && !(is_output && tw_reach_is_known(reach)))
        refuse(job, leaf, TW_ERROR_VALUE, "is read-only; pass a writable one");
    *address = frame->slots[0];
    uintptr_t size = tw_dtype_size(dtype);
    return (tw_shadow_region){
        .begin = (reach->begin + size - 1) / size * size,
        .end = reach->end,
        .dtype = dtype,
        .group = leaf->group,
        .is_read_only = reach->read_only,
        .is_of_written = leaf->is_written,
    };
}

/* Separate outputs may have one read-only gradient, as the terms of a sum do. If they shared its
   marks and its copy, a store to one would seem to overwrite the other. */
static bool must_join(const tw_shadow_region *a, const tw_shadow_region *b)
{
    if (a->is_read_only && b->is_read_only && a->group != b->group)
        return false;
    return a->begin < a->end && b->begin < b->end && a->begin < b->end && b->begin < a->end;
}

/* Joins the earlier regions that the last one overlaps into it. They are left empty. */
static void absorb_overlaps(tw_derivation *job, int slot)
{
    int last = job->shadows[slot].region;
    tw_shadow_region *joined = &job->regions[last];
    for (int i = 0; i < last; i++) {
        tw_shadow_region *other = &job->regions[i];
        if (!must_join(other, joined))
            continue;
        if (other->dtype != joined->dtype || other->is_read_only != joined->is_read_only)
            refuse(job, &job->leaves.items[slot], TW_ERROR_VALUE,
                   "overlaps another that differs in dtype or in being read-only; make them alike");
        joined->begin = other->begin < joined->begin ? other->begin : joined->begin;
        joined->end = other->end > joined->end ? other->end : joined->end;
        joined->is_of_written |= other->is_of_written;
        other->end = other->begin;
        for (int j = 0; j < slot; j++) {
            if (job->shadows[j].region == i)
                job->shadows[j].region = last;
        }
    }
}

static void point_to_first(tw_shadow_region *region, int64_t offset)
{
    region->whole = tw_arg_moved(region->whole, -offset);
    if (region->whole.kind != TW_ARG_BUFFER || region->begin == region->end)
        return;
    tw_buffer *buffer = &region->whole.as.buffer;
    buffer->begin = buffer->data;
    buffer->end = (const char *)buffer->data + (region->end - region->begin);
}

void tw_derivation_find_regions(tw_derivation *job)
{
    int count = job->leaves.count;
    uintptr_t *addresses = TW_NEW_ARRAY(&job->arena, uintptr_t, count);
    job->shadows = TW_NEW_ARRAY(&job->arena, tw_shadow, count);
    job->regions = TW_NEW_ARRAY(&job->arena, tw_shadow_region, count);
    bool is_forward = job->kernel->derivative->mode == TW_FORWARD_MODE;
    for (int slot = 0; slot < count; slot++) {
        const tw_leaf *leaf = &job->leaves.items[slot];
        job->shadows[slot].region = -1;
        if (!leaf->shadow)
            continue;
        if (is_forward && !leaf->is_pointer) {
            if (leaf->shadow->kind != TW_ARG_FLOAT && leaf->shadow->kind != TW_ARG_INT)
                refuse(job, leaf, TW_ERROR_TYPE, "must be a number, or None");
            continue;
        }
        tw_shadow_region region = region_of(job, leaf, &addresses[slot]);
        if (is_forward || !leaf->is_pointer)
            continue;
        job->has_unknown_extent |= region.end == UINTPTR_MAX;
        if (region.end == UINTPTR_MAX)
            continue;
        region.end = region.end > region.begin ? region.end : region.begin;
        job->shadows[slot].region = job->region_count;
        job->regions[job->region_count++] = region;
        absorb_overlaps(job, slot);
    }
    for (int slot = 0; slot < count; slot++) {
        tw_shadow *shadow = &job->shadows[slot];
        if (shadow->region < 0)
            continue;
        tw_shadow_region *region = &job->regions[shadow->region];
        if (region->begin != region->end)
            shadow->offset =
                (int64_t)(addresses[slot] - region->begin) / (int64_t)tw_dtype_size(region->dtype);
        region->whole = *job->leaves.items[slot].shadow;
        point_to_first(region, shadow->offset);
    }
}
