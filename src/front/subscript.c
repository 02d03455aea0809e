/* `x[index]`, for tuples, strings and tiles. Only a tile takes an index that is not a constant. */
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

/* A run-time index as an int64 that counts from the start, or NULL if the index is a constant. */
static tw_value *run_time_position(tw_front *f, tw_ref index, int length)
{
    tw_wide known = 0;
    if (index->kind != TW_OBJECT_TENSOR || tw_object_known_integer(index, &known))
        return NULL;
    tw_type type = index->value->type;
    if (type.rank || !tw_dtype_is_integer(type.dtype) || type.dtype == TW_BOOL)
        tw_front_fail(f,
                      "an index must be one integer but is %s; pick several elements with "
                      "tl.gather or tl.where",
                      tw_object_describe(f, index));
    tw_builder *b = &f->b;
    tw_value *at = index->value;
    if (type.dtype == TW_U64)
        at = tw_ir_binary(b, TW_OP_MIN, at, tw_ir_integer(b, type, length));
    at = tw_ir_cast(b, at, TW_I64);
    tw_value *is_negative = tw_ir_binary(b, TW_OP_LT, at, tw_ir_integer(b, at->type, 0));
    tw_value *from_end = tw_ir_binary(b, TW_OP_ADD, at, tw_ir_integer(b, at->type, length));
    return tw_ir_select(b, is_negative, from_end, at);
}

static tw_ref narrow_axis(tw_front *f, tw_ref x, tw_ref index, int axis)
{
    tw_type type = x->value->type;
    if (axis >= type.rank)
        tw_front_fail(f, "there are more indices than the tile has axes; remove one");
    if (index->kind == TW_OBJECT_BOOL)
        tw_front_fail(f, "an index must be one integer but is a bool; convert it with int()");
    tw_value *at = run_time_position(f, index, type.shape[axis]);
    if (at) {
        at = tw_ir_broadcast(&f->b, at, tw_type_with_length(f->c, type, axis, 1));
        x = tw_tensor_new(f, x->element, tw_ir_gather(&f->b, x->value, at, axis));
        return tw_tensor_reshape(f, x, tw_type_without_axis(f->c, type, axis));
    }
    span s = select_span(f, index, type.shape[axis]);
    if (!s.count)
        tw_front_fail(f, "this slice is empty, but a tile needs at least one element");
    x = tw_tensor_new(f, x->element, tw_ir_slice(&f->b, x->value, axis, s.start, s.step, s.count));
    if (index->kind == TW_OBJECT_SLICE)
        return x;
    return tw_tensor_reshape(f, x, tw_type_without_axis(f->c, type, axis));
}

/* How many axes an ellipsis stands for. */
static int spare_axes(tw_front *f, tw_ref x, const tw_ref *indices, int count)
{
    int spare = x->value->type.rank;
    tw_front_spend(f, count);
    for (int i = 0; i < count; i++)
        spare -= indices[i]->kind != TW_OBJECT_NONE && indices[i]->kind != TW_OBJECT_ELLIPSIS;
    return spare > 0 ? spare : 0;
}

static tw_ref subscript_tensor(tw_front *f, tw_ref x, const tw_ref *indices, int count)
{
    int spare = spare_axes(f, x, indices, count);
    int axis = 0;
    for (int i = 0; i < count; i++) {
        tw_ref index = indices[i];
        int rank = x->value->type.rank;
        if (index->kind == TW_OBJECT_NONE) {
            x = tw_tensor_insert_axis(f, x, axis++);
        } else if (index->kind == TW_OBJECT_ELLIPSIS) {
            axis += spare;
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

tw_ref tw_subscript_read(tw_front *f, tw_ref x, tw_ref index)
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

/* A list is a tuple here, but NumPy would take its integers as several rows of one axis. */
void tw_subscript_refuse_list(tw_front *f, tw_ref x, const tw_node *node, tw_ref index)
{
    if (x->kind != TW_OBJECT_TENSOR || node->kind != TW_NODE_TUPLE || !node->detail)
        return;
    for (int i = 0; i < index->count; i++) {
        if (index->items[i]->kind == TW_OBJECT_TENSOR || tw_object_is_number(index->items[i]))
            tw_front_fail(f, "a tile cannot be indexed by a list; write x[i, j] for one element, "
                             "or pick several with tl.gather");
    }
}

static tw_value *replace_one(tw_builder *b, tw_value *x, int axis, tw_value *at, tw_value *piece)
{
    tw_value *ramp = tw_ir_cast(b, tw_ir_positions(b, x->type, axis), at->type.dtype);
    tw_value *is_hit = tw_ir_binary(b, TW_OP_EQ, ramp, tw_ir_broadcast(b, at, x->type));
    return tw_ir_select(b, is_hit, tw_ir_broadcast(b, piece, x->type), x);
}

static tw_value *replace_span(tw_builder *b, tw_value *x, int axis, span s, tw_value *piece)
{
    if (s.count == 1)
        return replace_one(b, x, axis, tw_ir_integer(b, tw_type_scalar(TW_I32), s.start), piece);
    int length = x->type.shape[axis];
    if (s.step == 1) {
        int end = s.start + s.count;
        if (s.start)
            piece = tw_ir_concat(b, tw_ir_slice(b, x, axis, 0, 1, s.start), piece, axis);
        if (end < length)
            piece = tw_ir_concat(b, piece, tw_ir_slice(b, x, axis, end, 1, length - end), axis);
        return piece;
    }
    /* An element is replaced if the nearest of the span's positions is its own. */
    tw_value *ramp = tw_ir_positions(b, x->type, axis);
    tw_value *distance = tw_ir_binary(b, TW_OP_SUB, ramp, tw_ir_integer(b, ramp->type, s.start));
    tw_value *step = tw_ir_integer(b, ramp->type, s.step);
    tw_value *nearest = tw_ir_binary(b, TW_OP_DIV, distance, step);
    nearest = tw_ir_binary(b, TW_OP_MAX, nearest, tw_ir_integer(b, ramp->type, 0));
    nearest = tw_ir_binary(b, TW_OP_MIN, nearest, tw_ir_integer(b, ramp->type, s.count - 1));
    tw_value *is_hit =
        tw_ir_binary(b, TW_OP_EQ, tw_ir_binary(b, TW_OP_MUL, nearest, step), distance);
    return tw_ir_select(b, is_hit, tw_ir_gather(b, piece, nearest, axis), x);
}

/* `by_axis` holds an index or NULL for each axis, and `value` the elements that they select. */
static tw_value *replace_from(tw_front *f, tw_value *x, const tw_ref *by_axis, int axis,
                              tw_value *value)
{
    tw_builder *b = &f->b;
    if (axis == x->type.rank)
        return tw_ir_reshape(b, value, x->type);
    if (!by_axis[axis])
        return replace_from(f, x, by_axis, axis + 1, value);
    tw_value *at = run_time_position(f, by_axis[axis], x->type.shape[axis]);
    if (at) {
        tw_value *index = tw_ir_broadcast(b, at, tw_type_with_length(f->c, x->type, axis, 1));
        tw_value *old = tw_ir_gather(b, x, index, axis);
        return replace_one(b, x, axis, at, replace_from(f, old, by_axis, axis + 1, value));
    }
    span s = select_span(f, by_axis[axis], x->type.shape[axis]);
    tw_value *old = tw_ir_slice(b, x, axis, s.start, s.step, s.count);
    return replace_span(b, x, axis, s, replace_from(f, old, by_axis, axis + 1, value));
}

static tw_ref replace_item(tw_front *f, tw_ref tuple, tw_ref index, tw_ref value)
{
    if (index->kind == TW_OBJECT_SLICE)
        tw_front_fail(f, "a slice of a tuple cannot be assigned; join slices with `+`");
    tw_ref *items = TW_COPY_ARRAY(f->c, tw_ref, tuple->items, tuple->count);
    items[position(f, index, tuple->count)] = value;
    return tw_object_refill(f, tuple, items);
}

tw_ref tw_subscript_replace(tw_front *f, tw_ref x, tw_ref index, tw_ref value)
{
    if (x->kind == TW_OBJECT_TUPLE)
        return replace_item(f, x, index, value);
    tw_type selected = tw_subscript_read(f, x, index)->value->type;
    if (tw_object_is_number(value))
        value = tw_tensor_constant(f, value, x->element);
    value = tw_tensor_cast(f, tw_to_tensor(f, value, "an assignment"), x->element);
    if (tw_type_same_lanes(value->value->type, selected) && value->value->type.rank > selected.rank)
        value = tw_tensor_reshape(f, value, selected);
    value = tw_tensor_broadcast(f, value, selected);

    const tw_ref *indices = index->kind == TW_OBJECT_TUPLE ? index->items : &index;
    int count = index->kind == TW_OBJECT_TUPLE ? index->count : 1;
    int spare = spare_axes(f, x, indices, count);
    tw_ref by_axis[TW_MAX_RANK] = {0};
    for (int i = 0, axis = 0; i < count && axis < x->value->type.rank; i++) {
        if (indices[i]->kind == TW_OBJECT_ELLIPSIS) {
            axis += spare;
            spare = 0;
        } else if (indices[i]->kind != TW_OBJECT_NONE) {
            by_axis[axis++] = is_whole(indices[i]) ? NULL : indices[i];
        }
    }
    return tw_tensor_new(f, x->element, replace_from(f, x->value, by_axis, 0, value->value));
}
