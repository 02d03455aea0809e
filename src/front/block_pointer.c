/* A block pointer is an aggregate of scalars, which each access expands to a tile of pointers and
   a mask. Its shape, strides and offsets are int64. */
#include "front/builtin.h"

#include <string.h>

/* Its items, which are also the first parameters of tl.make_block_ptr. */
enum {
    BASE,
    SHAPE,
    STRIDES,
    OFFSETS,
    BLOCK, /* the type of the tile that a load gives */
    ITEM_COUNT,
    ORDER = ITEM_COUNT
};

tw_ref tw_call_per_axis(tw_front *f, const tw_call *call, int index, int rank)
{
    tw_ref given = tw_call_sequence(f, call, index);
    tw_ref scalars[TW_MAX_RANK] = {0};
    if (given->count != rank)
        tw_call_reject(f, call, index, tw_format(f->c, "%d integers, one for each axis", rank));
    for (int i = 0; i < rank; i++) {
        tw_ref x = tw_to_tensor(f, given->items[i], call->name);
        if (!tw_dtype_is_integer(x->value->type.dtype) || tw_type_count(x->value->type) != 1)
            tw_call_reject(f, call, index, "integer scalars");
        scalars[i] = tw_tensor_as(f, tw_tensor_reshape(f, x, tw_type_scalar(TW_I64)), TW_I64);
    }
    return tw_object_tuple(f, scalars, rank);
}

static bool read_axes(tw_front *f, const tw_call *call, int index, int rank, bool *is_listed)
{
    int64_t axes[TW_MAX_RANK] = {0};
    int count = tw_call_integers(f, call, index, axes);
    for (int i = 0; i < count; i++) {
        if (axes[i] < 0 || axes[i] >= rank || is_listed[axes[i]])
            tw_call_reject(f, call, index, tw_format(f->c, "distinct axes from 0 to %d", rank - 1));
        is_listed[axes[i]] = true;
    }
    return count == rank;
}

tw_ref tw_block_pointer_make(tw_front *f, const tw_call *call)
{
    tw_ref items[ITEM_COUNT] = {tw_call_pointer(f, call, BASE)};
    if (items[BASE]->value->type.rank)
        tw_call_reject(f, call, BASE, "a single pointer");
    tw_type shaped = tw_call_shape(f, call, BLOCK);
    for (int i = SHAPE; i <= OFFSETS; i++)
        items[i] = tw_call_per_axis(f, call, i, shaped.rank);
    if (!read_axes(f, call, ORDER, shaped.rank, (bool[TW_MAX_RANK]){0}))
        tw_call_reject(f, call, ORDER, tw_format(f->c, "all %d axes", shaped.rank));
    tw_element element = {items[BASE]->element.dtype, items[BASE]->element.pointer_depth - 1,
                          false};
    items[BLOCK] = tw_object_type(f, element, shaped);
    return tw_object_aggregate(f, TW_OBJECT_BLOCK_POINTER, items, ITEM_COUNT);
}

tw_ref tw_block_pointer_advance(tw_front *f, const tw_call *call)
{
    tw_ref block = call->args[0];
    if (block->kind != TW_OBJECT_BLOCK_POINTER)
        tw_call_reject(f, call, 0, "a block pointer; move an ordinary pointer with `+`");
    int rank = block->items[BLOCK]->type.rank;
    tw_ref steps = tw_call_per_axis(f, call, 1, rank);
    tw_ref offsets[TW_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++)
        offsets[i] =
            tw_tensor_binary(f, TW_TOKEN_PLUS, block->items[OFFSETS]->items[i], steps->items[i]);
    tw_ref *items = TW_COPY_ARRAY(f->c, tw_ref, block->items, ITEM_COUNT);
    items[OFFSETS] = tw_object_tuple(f, offsets, rank);
    return tw_object_refill(f, block, items);
}

tw_ref tw_block_pointer_member(tw_front *f, tw_ref block, const char *name)
{
    static const char *const fields[] = {"base", "shape", "strides", "offsets"};
    for (int i = 0; i < TW_COUNT_OF(fields); i++) {
        if (strcmp(name, fields[i]) == 0)
            return block->items[i];
    }
    if (strcmp(name, "block_shape") == 0)
        return tw_member_find(f, block->items[BLOCK], "shape");
    if (strcmp(name, "dtype") == 0 || strcmp(name, "type") == 0)
        return tw_object_dtype(f, block->items[BASE]->element);
    return NULL;
}

/* Spreads a tile of rank 1 along one axis of `shaped`. */
static tw_ref spread(tw_front *f, tw_ref x, tw_type shaped, int axis)
{
    int64_t lengths[TW_MAX_RANK];
    for (int i = 0; i < shaped.rank; i++)
        lengths[i] = i == axis ? shaped.shape[i] : 1;
    x = tw_tensor_reshape(f, x, tw_shape_new(f, shaped.rank, lengths));
    return tw_tensor_broadcast(f, x, shaped);
}

tw_ref tw_block_pointer_expand(tw_front *f, const tw_call *call, int checked, tw_ref *mask)
{
    const tw_ref *items = call->args[0]->items;
    tw_type shaped = {.rank = items[BLOCK]->type.rank, .shape = items[BLOCK]->type.shape};
    bool is_checked[TW_MAX_RANK] = {0};
    if (tw_call_has(call, checked))
        read_axes(f, call, checked, shaped.rank, is_checked);
    tw_ref pointer = items[BASE];
    tw_ref inside = NULL;
    for (int axis = 0; axis < shaped.rank; axis++) {
        tw_ref ramp = tw_tensor_of(f, tw_ir_iota(&f->b, shaped.shape[axis]));
        tw_ref index = tw_tensor_binary(f, TW_TOKEN_PLUS, items[OFFSETS]->items[axis], ramp);
        tw_ref term = tw_tensor_binary(f, TW_TOKEN_STAR, index, items[STRIDES]->items[axis]);
        pointer = tw_tensor_binary(f, TW_TOKEN_PLUS, pointer, spread(f, term, shaped, axis));
        if (!is_checked[axis])
            continue;
        tw_ref above = tw_tensor_compare(f, TW_TOKEN_GREATER_EQUAL, index, tw_object_int(f, 0));
        tw_ref below = tw_tensor_compare(f, TW_TOKEN_LESS, index, items[SHAPE]->items[axis]);
        tw_ref both =
            spread(f, tw_tensor_binary(f, TW_TOKEN_AMPERSAND, above, below), shaped, axis);
        inside = inside ? tw_tensor_binary(f, TW_TOKEN_AMPERSAND, inside, both) : both;
    }
    *mask = inside ? inside : tw_to_tensor(f, &tw_true, call->name);
    return pointer;
}
