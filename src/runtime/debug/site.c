#include "runtime/debug/site.h"

#include <stdlib.h>
#include <string.h>

int tw_site_kind(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

tw_site_operand tw_site_keep_operand(tw_compiler *c, const tw_printed *printed)
{
    tw_dtype dtype = (tw_dtype)printed->dtype;
    return (tw_site_operand){
        .dtype = dtype,
        .rank = (int)printed->rank,
        .shape = TW_COPY_ARRAY(c, int64_t, printed->shape, printed->rank),
        .data = printed->rank ? printed->data
                              : tw_arena_copy(c, printed->data, 1, tw_dtype_size(dtype)),
    };
}

static int read_number(tw_site_reader *r)
{
    char *end = NULL;
    int number = (int)strtol(r->at, &end, 10);
    r->at = end + 1;
    return number;
}

static const char *read_string(tw_site_reader *r)
{
    size_t size = (size_t)read_number(r);
    r->at += size;
    return tw_arena_string(r->c, r->at - size, size);
}

static void take_operand(tw_site_reader *r, tw_shown *value)
{
    const tw_site_operand *operand = r->operand++;
    value->dtype = value->data_dtype = operand->dtype;
    value->data = operand->data;
    value->rank = operand->rank;
    value->shape = operand->shape;
    value->count = 1;
    for (int axis = 0; axis < value->rank; axis++)
        value->count *= (size_t)value->shape[axis];
}

static void read_tile(tw_site_reader *r, tw_shown *tile)
{
    take_operand(r, tile);
    const uint8_t *bytes = tile->data;
    if (tile->dtype == TW_BOOL) {
        bool *truths = TW_NEW_ARRAY(r->c, bool, tile->count);
        for (size_t i = 0; i < tile->count; i++)
            truths[i] = bytes[i] != 0;
        tile->data = truths;
    } else if (tw_dtype_is_narrow(tile->dtype) && tile->dtype != TW_F16) {
        float *wide = TW_NEW_ARRAY(r->c, float, tile->count);
        size_t size = tw_dtype_size(tile->dtype);
        for (size_t i = 0; i < tile->count; i++) {
            uint64_t bits = 0;
            memcpy(&bits, bytes + i * size, size);
            wide[i] = (float)tw_float_decode(tile->dtype, bits);
        }
        tile->data = wide;
        tile->data_dtype = TW_F32;
    }
}

static void read_pointers(tw_site_reader *r, tw_shown *pointers)
{
    take_operand(r, pointers);
    pointers->dtype = (tw_dtype)read_number(r);
    pointers->data_dtype = TW_I64;
    const uint64_t *addresses = pointers->data;
    int64_t size = (int64_t)tw_dtype_size(pointers->dtype);
    int slot = read_number(r);
    for (size_t i = 0; slot < 0 && i < pointers->count; i++) {
        const tw_reach *owner = tw_frame_find_owner(r->frame, addresses[i], NULL);
        if (owner && (int64_t)(addresses[i] - r->frame->slots[owner->slot]) % size == 0) {
            slot = owner->slot;
            pointers->text = r->frame->kernel->parameters[owner->parameter].name;
        }
    }
    if (slot < 0)
        return;
    int64_t *offsets = TW_NEW_ARRAY(r->c, int64_t, pointers->count);
    for (size_t i = 0; i < pointers->count; i++)
        offsets[i] = (int64_t)(addresses[i] - r->frame->slots[slot]) / size;
    pointers->data = offsets;
}

static const tw_shown *const *read_values(tw_site_reader *r, size_t *count)
{
    *count = (size_t)read_number(r);
    const tw_shown **values = TW_NEW_ARRAY(r->c, const tw_shown *, *count);
    for (size_t i = 0; i < *count; i++) {
        tw_shown *value = TW_NEW(r->c, tw_shown);
        value->kind = (tw_shown_kind)read_number(r);
        value->name = read_string(r);
        value->format = read_string(r);
        value->text = read_string(r);
        if (value->kind == TW_SHOWN_TILE)
            read_tile(r, value);
        else if (value->kind == TW_SHOWN_POINTERS)
            read_pointers(r, value);
        else if (value->kind == TW_SHOWN_GROUP)
            value->items = read_values(r, &value->count);
        values[i] = value;
    }
    return values;
}

const tw_shown *const *tw_site_read_print(tw_site_reader *reader, size_t *count)
{
    read_number(reader);
    return read_values(reader, count);
}

tw_stop tw_site_read_stop(tw_site_reader *reader)
{
    tw_stop stop = {.reason = (tw_stop_reason)read_number(reader)};
    stop.frame_count = (size_t)read_number(reader);
    const tw_stop_frame **frames = TW_NEW_ARRAY(reader->c, const tw_stop_frame *, stop.frame_count);
    for (size_t i = 0; i < stop.frame_count; i++) {
        tw_stop_frame *frame = TW_NEW(reader->c, tw_stop_frame);
        frame->file = read_string(reader);
        frame->function = read_string(reader);
        frame->first_line = read_number(reader);
        frame->line = read_number(reader);
        frame->variables = read_values(reader, &frame->variable_count);
        frames[i] = frame;
    }
    stop.frames = frames;
    return stop;
}
