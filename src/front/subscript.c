/* `x[index]`, for tuples, strings and tiles. Every index is a constant. */
#include "front/typing.h"

typedef struct {
    int start;
    int step;
    int count;
} span;

static tw_wide read_index(tw_front *f, tw_ref index)
{
    tw_wide integer = 0;
    if (!tw_object_known_integer(index, &integer))
        tw_front_fail(f,
                      "an index must be a compile-time integer but is %s; loop with "
                      "tl.static_range, or pick from a tile with tl.gather",
                      tw_object_describe(f, index));
    return integer;
}

static int position(tw_front *f, tw_ref index, int length)
{
    tw_wide at = read_index(f, index);
    if (at < -length || at >= length)
        tw_front_fail(f, "index %s is out of range for a length of %d; it must be less than that",
                      tw_object_str(f, tw_object_int(f, at)), length);
    return (int)(at < 0 ? at + length : at);
}

static int clamp(tw_wide x, int low, int high)
{
    return x < low ? low : x > high ? high : (int)x;
}

static int slice_bound(tw_front *f, tw_ref bound, int length, int step, int absent)
{
    if (bound->kind == TW_OBJECT_NONE)
        return absent;
    tw_wide at = read_index(f, bound);
    return clamp(at < 0 ? at + length : at, -(step < 0), length - (step < 0));
}

static span select_span(tw_front *f, tw_ref index, int length)
{
    if (index->kind != TW_OBJECT_SLICE)
        return (span){position(f, index, length), 1, 1};
    const tw_ref *parts = index->items;
    int step = parts[2]->kind == TW_OBJECT_NONE
                   ? 1
                   : clamp(read_index(f, parts[2]), -length - 1, length + 1);
    if (!step)
        tw_front_fail(f, "the step of a slice is zero; it must be positive or negative");
    int start = slice_bound(f, parts[0], length, step, step < 0 ? length - 1 : 0);
    int stop = slice_bound(f, parts[1], length, step, step < 0 ? -1 : length);
    int count = (stop - start + step + (step < 0 ? 1 : -1)) / step;
    return (span){start, step, count > 0 ? count : 0};
}

static tw_ref subscript_tuple(tw_front *f, tw_ref x, tw_ref index)
{
    span s = select_span(f, index, x->count);
    if (index->kind != TW_OBJECT_SLICE)
        return x->items[s.start];
    tw_ref *items = TW_NEW_ARRAY(f->c, tw_ref, s.count);
    for (int i = 0; i < s.count; i++)
        items[i] = x->items[s.start + i * s.step];
    return tw_object_tuple(f, items, s.count);
}

static tw_ref subscript_string(tw_front *f, tw_ref x, tw_ref index)
{
    TW_LIST(size_t) starts = {0};
    tw_front_spend(f, (int64_t)x->size);
    for (size_t i = 0; i < x->size; i++) {
        if ((x->text[i] & 0xC0) != 0x80)
            TW_PUSH(f->c, &starts, i);
    }
    TW_PUSH(f->c, &starts, x->size);
    span s = select_span(f, index, starts.count - 1);
    tw_text text = {.c = f->c};
    for (int i = 0; i < s.count; i++) {
        const size_t *start = &starts.items[s.start + i * s.step];
        tw_text_append(&text, x->text + start[0], start[1] - start[0]);
    }
    return tw_object_string(f, tw_text_string(&text), text.size);
}

static bool is_whole(tw_ref index)
{
    return index->kind == TW_OBJECT_SLICE && index->items[0]->kind == TW_OBJECT_NONE &&
           index->items[1]->kind == TW_OBJECT_NONE && index->items[2]->kind == TW_OBJECT_NONE;
}

static tw_ref narrow_axis(tw_front *f, tw_ref x, tw_ref index, int axis)
{
    tw_type type = x->value->type;
    if (axis >= type.rank)
        tw_front_fail(f, "there are more indices than the tile has axes; remove one");
    span s = select_span(f, index, type.shape[axis]);
    if (!s.count)
        tw_front_fail(f, "this slice is empty, but a tile needs at least one element");
    x = tw_tensor_new(f, x->element, tw_ir_slice(&f->b, x->value, axis, s.start, s.step, s.count));
    if (index->kind == TW_OBJECT_SLICE)
        return x;
    return tw_tensor_reshape(f, x, tw_type_without_axis(f->c, type, axis));
}

static tw_ref subscript_tensor(tw_front *f, tw_ref x, const tw_ref *indices, int count)
{
    int spare = x->value->type.rank;
    tw_front_spend(f, count);
    for (int i = 0; i < count; i++)
        spare -= indices[i]->kind != TW_OBJECT_NONE && indices[i]->kind != TW_OBJECT_ELLIPSIS;
    int axis = 0;
    for (int i = 0; i < count; i++) {
        tw_ref index = indices[i];
        int rank = x->value->type.rank;
        if (index->kind == TW_OBJECT_NONE) {
            x = tw_tensor_insert_axis(f, x, axis++);
        } else if (index->kind == TW_OBJECT_ELLIPSIS) {
            axis += spare > 0 ? spare : 0;
            spare = 0;
        } else if (is_whole(index)) {
            axis += axis < rank; /* Triton lets a scalar be indexed as `x[:, None]` */
        } else {
            x = narrow_axis(f, x, index, axis);
            axis += index->kind == TW_OBJECT_SLICE;
        }
    }
    return x;
}

tw_ref tw_subscript(tw_front *f, tw_ref x, tw_ref index)
{
    if (x->kind == TW_OBJECT_TUPLE)
        return subscript_tuple(f, x, index);
    if (x->kind == TW_OBJECT_STRING)
        return subscript_string(f, x, index);
    if (x->kind == TW_OBJECT_FOREIGN)
        return tw_host_operate(f, "getitem", x, index);
    if (x->kind == TW_OBJECT_RECORD)
        return tw_call_positional(f, tw_member(f, x, "__getitem__"), &index, 1);
    if (x->kind != TW_OBJECT_TENSOR && !tw_object_is_number(x))
        tw_front_fail(f, "%s cannot be indexed; only tiles, tuples and strings can",
                      tw_object_describe(f, x));
    bool is_tuple = index->kind == TW_OBJECT_TUPLE;
    if (tw_tensor_is_pointer(x) && !x->value->type.rank && !is_tuple &&
        (index->kind == TW_OBJECT_TENSOR || tw_object_is_number(index)))
        tw_front_fail(f, "a pointer cannot be indexed; read through it with tl.load(pointer + i)");
    return subscript_tensor(f, tw_to_tensor(f, x, "indexing"), is_tuple ? index->items : &index,
                            is_tuple ? index->count : 1);
}
