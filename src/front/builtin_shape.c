/* The `tl` functions that make tiles and rearrange them. */
#include "front/builtin.h"

static tw_ref like(tw_front *f, tw_ref model, tw_value *value)
{
    return tw_tensor_new(f, model->element, value);
}

static tw_type with_length(tw_front *f, tw_type type, int axis, int64_t length)
{
    int64_t lengths[TW_MAX_RANK];
    for (int i = 0; i < type.rank; i++)
        lengths[i] = i == axis ? length : type.shape[i];
    return tw_shape_new(f, type.rank, lengths);
}

static bool agree_off_axis(tw_type a, tw_type b, int axis)
{
    for (int i = 0; i < a.rank && a.rank == b.rank; i++) {
        if (i != axis && a.shape[i] != b.shape[i])
            return false;
    }
    return a.rank == b.rank;
}

static tw_ref run_arange(tw_front *f, const tw_call *call)
{
    int64_t start = tw_call_integer(f, call, 0);
    int64_t end = tw_call_integer(f, call, 1);
    if (end <= start)
        tw_call_reject(f, call, 1,
                       tw_format(f->c, "greater than `start` (%lld)", (long long)start));
    tw_type shaped = tw_shape_new(f, 1, (int64_t[]){end - start});
    if (start < INT32_MIN || end - 1 > INT32_MAX)
        tw_front_fail(f, "%s: the values must fit in int32; add the start to tl.arange(0, n)",
                      call->name);
    tw_value *ramp = tw_ir_iota(&f->b, shaped.shape[0]);
    if (start)
        ramp = tw_ir_binary(&f->b, TW_OP_ADD, ramp, tw_ir_integer(&f->b, ramp->type, start));
    return tw_tensor_of(f, ramp);
}

static tw_ref run_full(tw_front *f, const tw_call *call)
{
    tw_type shaped = tw_call_shape(f, call, 0);
    tw_element element = tw_call_dtype(f, call, 2);
    if (tw_object_is_number(call->args[1]))
        return tw_tensor_broadcast(f, tw_tensor_constant(f, call->args[1], element), shaped);
    tw_ref value = tw_call_tensor(f, call, 1);
    if (tw_type_count(value->value->type) != 1)
        tw_call_reject(f, call, 1, "a single value; to repeat a tile use tl.broadcast_to");
    value = tw_tensor_reshape(f, value, tw_type_scalar(TW_BOOL));
    return tw_tensor_broadcast(f, tw_tensor_cast(f, value, element), shaped);
}

static tw_ref run_broadcast(tw_front *f, const tw_call *call)
{
    tw_ref pair[2];
    for (int i = 0; i < 2; i++)
        pair[i] = tw_call_tensor(f, call, i);
    tw_tensors_broadcast(f, pair, 2);
    return tw_object_tuple(f, pair, 2);
}

static tw_ref run_broadcast_to(tw_front *f, const tw_call *call)
{
    tw_ref x = tw_call_tensor(f, call, 0);
    return tw_tensor_broadcast(f, x, tw_call_shape(f, call, 1));
}

static tw_ref run_reshape(tw_front *f, const tw_call *call)
{
    tw_ref x = tw_call_tensor(f, call, 0);
    tw_type shaped = tw_call_shape(f, call, 1);
    if (tw_type_count(shaped) != tw_type_count(x->value->type))
        tw_front_fail(f, "%s: cannot reshape %s to %s; the number of elements must stay the same",
                      call->name, tw_shape_text(f, x->value->type), tw_shape_text(f, shaped));
    return tw_tensor_reshape(f, x, shaped);
}

static tw_ref run_item(tw_front *f, const tw_call *call)
{
    tw_ref x = tw_call_tensor(f, call, 0);
    if (tw_type_count(x->value->type) != 1)
        tw_call_reject(f, call, 0, "a tile of one element");
    return tw_tensor_reshape(f, x, tw_type_scalar(TW_BOOL));
}

static tw_ref run_expand_dims(tw_front *f, const tw_call *call)
{
    tw_ref x = tw_call_tensor(f, call, 0);
    int64_t axes[TW_MAX_RANK] = {0};
    int count = tw_call_integers(f, call, 1, axes);
    int rank = x->value->type.rank + count;
    bool is_new[2 * TW_MAX_RANK] = {0};
    for (int i = 0; i < count; i++) {
        int64_t axis = axes[i] < 0 ? axes[i] + rank : axes[i];
        if (axis < 0 || axis >= rank || is_new[axis])
            tw_call_reject(f, call, 1,
                           tw_format(f->c, "distinct axes from %d to %d", -rank, rank - 1));
        is_new[axis] = true;
    }
    for (int axis = 0; axis < rank; axis++)
        x = is_new[axis] ? tw_tensor_insert_axis(f, x, axis) : x;
    return x;
}

static tw_ref run_permute(tw_front *f, const tw_call *call)
{
    tw_ref x = tw_call_tensor(f, call, 0);
    int rank = x->value->type.rank;
    int64_t order[TW_MAX_RANK] = {0};
    int count = tw_call_integers(f, call, 1, order);
    bool swaps_last_two = call->variant && !count;
    if (swaps_last_two && rank < 2)
        tw_call_reject(f, call, 0, "a tile of two axes or more");
    for (; swaps_last_two && count < rank; count++)
        order[count] = count < rank - 2 ? count : 2 * rank - 3 - count;
    bool is_used[TW_MAX_RANK] = {0};
    bool is_valid = count == rank;
    for (int i = 0; i < count && is_valid; i++) {
        order[i] += order[i] < 0 ? rank : 0;
        is_valid = order[i] >= 0 && order[i] < rank && !is_used[order[i]];
        is_used[is_valid ? order[i] : 0] = true;
    }
    if (!is_valid)
        tw_call_reject(f, call, 1, tw_format(f->c, "each of the tile's %d axes, once", rank));
    return rank ? like(f, x, tw_ir_permute(&f->b, x->value, order)) : x;
}

static tw_ref concatenate(tw_front *f, const tw_call *call, tw_ref first, tw_ref second, int axis)
{
    tw_type a = first->value->type;
    tw_type b = second->value->type;
    if (!tw_element_equal(first->element, second->element) || !agree_off_axis(a, b, axis))
        tw_front_fail(f, "%s: cannot join %s and %s; their dtypes and other axes must match",
                      call->name, tw_object_describe(f, call->args[0]),
                      tw_object_describe(f, call->args[1]));
    with_length(f, a, axis, (int64_t)a.shape[axis] + b.shape[axis]);
    return like(f, first, tw_ir_concat(&f->b, first->value, second->value, axis));
}

static tw_ref run_cat(tw_front *f, const tw_call *call)
{
    tw_ref first = tw_call_tensor(f, call, 0);
    tw_ref second = tw_call_tensor(f, call, 1);
    return concatenate(f, call, first, second, tw_call_axis(f, call, 3, first->value->type.rank));
}

static tw_ref run_join(tw_front *f, const tw_call *call)
{
    tw_ref pair = run_broadcast(f, call);
    int axis = pair->items[0]->value->type.rank;
    tw_ref first = tw_tensor_insert_axis(f, pair->items[0], axis);
    return concatenate(f, call, first, tw_tensor_insert_axis(f, pair->items[1], axis), axis);
}

static tw_ref run_split(tw_front *f, const tw_call *call)
{
    tw_ref x = tw_call_tensor(f, call, 0);
    tw_type type = x->value->type;
    int last = type.rank - 1;
    if (last < 0 || type.shape[last] != 2)
        tw_call_reject(f, call, 0, "a tile whose last axis has length 2");
    tw_ref halves[2];
    for (int i = 0; i < 2; i++) {
        tw_ref half = like(f, x, tw_ir_slice(&f->b, x->value, last, i, 1, 1));
        halves[i] = tw_tensor_reshape(f, half, tw_type_without_axis(f->c, type, last));
    }
    return tw_object_tuple(f, halves, 2);
}

static tw_ref run_flip(tw_front *f, const tw_call *call)
{
    tw_ref x = tw_call_tensor(f, call, 0);
    int rank = x->value->type.rank;
    int axis = tw_call_has(call, 1) ? tw_call_axis(f, call, 1, rank) : rank - 1;
    if (!rank)
        return x;
    int32_t length = x->value->type.shape[axis];
    return like(f, x, tw_ir_slice(&f->b, x->value, axis, length - 1, -1, length));
}

static tw_ref run_gather(tw_front *f, const tw_call *call)
{
    tw_ref source = tw_call_tensor(f, call, 0);
    tw_value *index = tw_call_tensor(f, call, 1)->value;
    int axis = tw_call_axis(f, call, 2, source->value->type.rank);
    if (!tw_dtype_is_integer(index->type.dtype) ||
        !agree_off_axis(source->value->type, index->type, axis))
        tw_call_reject(f, call, 1,
                       tw_format(f->c, "integers of shape %s, apart from axis %d",
                                 tw_shape_text(f, source->value->type), axis));
    return like(f, source, tw_ir_gather(&f->b, source->value, index, axis));
}

const tw_builtin tw_shape_builtins[] = {
    {"tl.arange", "start, end", run_arange, 0},
    {"tl.full", "shape, value, dtype", run_full, 0},
    {"tl.broadcast", "input, other", run_broadcast, 0},
    {"tl.broadcast_to", "input, *shape", run_broadcast_to, 0},
    {"tl.reshape", "input, *shape, can_reorder=False", run_reshape, 0},
    {"tl.view", "input, *shape", run_reshape, 0},
    {"tl.item", "input", run_item, 0},
    {"tl.expand_dims", "input, axis", run_expand_dims, 0},
    {"tl.permute", "input, *dims", run_permute, false},
    {"tl.trans", "input, *dims", run_permute, true},
    {"tl.cat", "input, other, can_reorder=False, dim=0", run_cat, 0},
    {"tl.join", "a, b", run_join, 0},
    {"tl.split", "a", run_split, 0},
    {"tl.flip", "x, dim=None", run_flip, 0},
    {"tl.gather", "src, index, axis", run_gather, 0},
    {0},
};
