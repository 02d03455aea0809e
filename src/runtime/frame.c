#include "runtime/frame.h"

#include "base/dtype.h"
#include "device/fault.h"

#include <stdio.h>
#include <string.h>

tw_status tw_frame_fail(const tw_frame *frame, tw_status status, const char *format, ...)
{
    char reason[512];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    return tw_fail(status, "argument '%s' of %s() %s",
                   frame->kernel->parameters[frame->parameter].name, frame->kernel->name, reason);
}

const char *tw_arg_description(const tw_arg *arg)
{
    switch (arg->kind) {
    case TW_ARG_NONE:
        return "None";
    case TW_ARG_BOOL:
        return "a bool";
    case TW_ARG_INT:
        return "an integer";
    case TW_ARG_FLOAT:
        return "a float";
    case TW_ARG_STRING:
        return "a string";
    case TW_ARG_TYPE:
        return "a dtype";
    case TW_ARG_TUPLE:
        return "a tuple";
    case TW_ARG_BUFFER:
    case TW_ARG_MEMORY:
        return "an array";
    case TW_ARG_BUILTIN:
    case TW_ARG_FUNCTION:
        return "a function";
    case TW_ARG_OBJECT:
    case TW_ARG_TOKEN:
        break;
    }
    return "an object that cannot be passed at run time";
}

static tw_status add_slot(tw_frame *frame, uint64_t bits)
{
    if (frame->slot_count == TW_MAX_ARGUMENTS)
        return tw_frame_fail(frame, TW_ERROR_LIMIT, "passes the limit of %d run-time values",
                             TW_MAX_ARGUMENTS);
    frame->slots[frame->slot_count++] = bits;
    return TW_OK;
}

static bool integer_fits(tw_dtype dtype, const tw_arg *value)
{
    uint64_t low = value->as.integer.low;
    if (value->as.integer.high == 0)
        return low <= tw_integer_highest(dtype);
    return value->as.integer.high == -1 && tw_dtype_is_signed(dtype) &&
           low >= tw_integer_lowest(dtype);
}

static double real_of(const tw_arg *value)
{
    if (value->kind == TW_ARG_FLOAT)
        return value->as.real;
    if (value->kind == TW_ARG_BOOL)
        return value->as.boolean;
    uint64_t low = value->as.integer.low;
    if (value->as.integer.high == -1 && (int64_t)low < 0)
        return (double)(int64_t)low;
    return (double)value->as.integer.high * 0x1p64 + (double)low;
}

static uint64_t float_bits(tw_dtype dtype, double real)
{
    if (dtype != TW_F32)
        return tw_float_encode(dtype, real);
    float narrow = (float)real;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return bits;
}

tw_status tw_frame_add_scalar(tw_frame *frame, tw_dtype dtype, const tw_arg *value)
{
    if (!value)
        return add_slot(frame, 0);
    bool is_whole = value->kind == TW_ARG_INT || value->kind == TW_ARG_BOOL;
    if (tw_dtype_is_float(dtype) && (is_whole || value->kind == TW_ARG_FLOAT))
        return add_slot(frame, float_bits(dtype, real_of(value)));
    if (!is_whole)
        return tw_frame_fail(frame, TW_ERROR_TYPE, "is %s, but the kernel takes a scalar %s",
                             tw_arg_description(value), tw_dtype_name(dtype));
    if (value->kind == TW_ARG_BOOL)
        return add_slot(frame, value->as.boolean);
    if (dtype == TW_BOOL)
        return add_slot(frame, value->as.integer.low || value->as.integer.high);
    if (!integer_fits(dtype, value))
        return tw_frame_fail(frame, TW_ERROR_OVERFLOW, "is %.17g, which does not fit in %s",
                             real_of(value), tw_dtype_name(dtype));
    return add_slot(frame, value->as.integer.low);
}

static tw_status add_reach(tw_frame *frame, uintptr_t address, tw_reach reach)
{
    reach.slot = (uint16_t)frame->slot_count;
    reach.parameter = (uint16_t)frame->parameter;
    tw_status status = add_slot(frame, address);
    if (status == TW_OK)
        frame->pointers[frame->pointer_count++] = reach;
    return status;
}

/* Returns the pointer. */
static uintptr_t add_block(tw_frame *frame, const tw_arg *value, tw_reach *reach)
{
    tw_memory *block = value->as.memory.block;
    reach->begin = (uintptr_t)block->info.data;
    reach->end = reach->begin + block->info.bytes;
    reach->read_only = value->as.memory.read_only || block->info.read_only;
    reach->device = (uint16_t)block->info.device;
    frame->devices |= block->info.device;
    if (frame->slot_count < TW_MAX_ARGUMENTS)
        frame->blocks[frame->block_count++] =
            (tw_access){.block = block, .slot = (uint16_t)frame->slot_count};
    return reach->begin + (uintptr_t)value->as.memory.offset;
}

tw_status tw_frame_add_pointer(tw_frame *frame, tw_dtype element, const tw_arg *value)
{
    tw_reach reach = {0};
    if (!value)
        return add_reach(frame, 0, reach);
    uintptr_t address = 0;
    reach.end = UINTPTR_MAX;
    if (value->kind == TW_ARG_BUFFER) {
        const tw_buffer *buffer = &value->as.buffer;
        address = (uintptr_t)buffer->data;
        reach.read_only = buffer->read_only;
        reach.device = buffer->device;
        frame->devices |= buffer->device;
        if (buffer->begin || buffer->end) {
            reach.begin = (uintptr_t)buffer->begin;
            reach.end = (uintptr_t)buffer->end;
        }
        if (reach.begin > reach.end)
            return tw_frame_fail(frame, TW_ERROR_VALUE, "ends before it begins");
    } else if (value->kind == TW_ARG_MEMORY) {
        address = add_block(frame, value, &reach);
    } else if (value->kind == TW_ARG_INT && value->as.integer.high == 0) {
        address = (uintptr_t)value->as.integer.low;
    } else {
        return tw_frame_fail(frame, TW_ERROR_TYPE, "is %s, but the kernel takes a pointer to %s",
                             tw_arg_description(value), tw_dtype_name(element));
    }
    if (address & (tw_dtype_size(element) - 1))
        return tw_frame_fail(frame, TW_ERROR_VALUE,
                             "is not aligned to its %zu-byte elements; pass an aligned copy",
                             tw_dtype_size(element));
    return add_reach(frame, address, reach);
}

static uint64_t distance_to(uintptr_t end, uint64_t address)
{
    int64_t distance = (int64_t)(end - address);
    if (distance < -TW_UNBOUNDED)
        return (uint64_t)-TW_UNBOUNDED;
    return (uint64_t)(distance < TW_UNBOUNDED ? distance : TW_UNBOUNDED);
}

/* They count from the pointer, and so still hold if the launch moves or maps its memory. */
tw_status tw_frame_add_extents(tw_frame *frame)
{
    if (frame->slot_count + 2 * frame->pointer_count > TW_MAX_ARGUMENTS)
        return tw_fail(TW_ERROR_LIMIT,
                       "%s() passes the limit of %d run-time values in checked mode, where each "
                       "of its %d pointers counts as three",
                       frame->kernel->name, TW_MAX_ARGUMENTS, frame->pointer_count);
    for (int i = 0; i < frame->pointer_count; i++) {
        const tw_reach *reach = &frame->pointers[i];
        uint64_t address = reach->begin == reach->end ? reach->begin : frame->slots[reach->slot];
        bool is_known = tw_reach_is_known(reach);
        frame->slots[frame->slot_count++] =
            is_known ? distance_to(reach->begin, address) : (uint64_t)-TW_UNBOUNDED;
        frame->slots[frame->slot_count++] =
            is_known ? distance_to(reach->end, address) : (uint64_t)TW_UNBOUNDED;
    }
    return TW_OK;
}

const tw_reach *tw_frame_find_owner(const tw_frame *frame, uintptr_t address, const tw_image *image)
{
    const tw_reach *owner = NULL;
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < frame->pointer_count; i++) {
        const tw_reach *reach = &frame->pointers[i];
        if (address < reach->begin || address >= reach->end ||
            (image && !image->parameters[reach->slot].may_write))
            continue;
        uint64_t pointer = frame->slots[reach->slot];
        uint64_t distance =
            pointer <= address ? address - pointer : INT64_MAX + (pointer - address);
        if (distance < least) {
            least = distance;
            owner = reach;
        }
    }
    return owner;
}
