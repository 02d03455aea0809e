#include "derive/tiles.h"

#include "pass/atomics.h"

tw_type tw_change_type(tw_type type)
{
    return tw_type_with_dtype(type, type.dtype == TW_F64 ? TW_F64 : TW_F32);
}

tw_value *tw_change_zero(tw_builder *b, tw_type type)
{
    return tw_ir_constant(b, tw_change_type(type), 0);
}

tw_value *tw_change_add(tw_builder *b, tw_value *x, tw_value *y)
{
    if (!x || !y)
        return x ? x : y;
    return tw_ir_binary(b, TW_OP_ADD, x, y);
}

tw_value *tw_change_where(tw_builder *b, tw_value *condition, tw_value *change)
{
    return tw_ir_select(b, condition, change, tw_ir_constant(b, change->type, 0));
}

tw_value *tw_tile_index(tw_builder *b, int64_t value)
{
    return tw_ir_integer(b, tw_type_scalar(TW_I64), value);
}

tw_value *tw_tile_with(tw_builder *b, tw_opcode code, tw_value *x, int64_t constant)
{
    bool is_float = tw_dtype_is_float(x->type.dtype);
    return tw_ir_binary(b, code, x,
                        is_float ? tw_ir_float(b, x->type, (double)constant)
                                 : tw_ir_integer(b, x->type, constant));
}

static tw_region *combiner(tw_builder *b, tw_opcode code, tw_type type)
{
    tw_region *region = tw_ir_open(b, true);
    tw_value *x = tw_ir_argument(b, region, tw_type_element(type));
    tw_value *y = tw_ir_argument(b, region, tw_type_element(type));
    tw_value *both = tw_ir_binary(b, code, x, y);
    tw_ir_close(b, &both, 1);
    return region;
}

tw_value *tw_tile_reduce(tw_builder *b, tw_opcode code, tw_value *tile, int axis)
{
    if (axis == TW_EVERY_AXIS)
        return tw_tile_reduce_to(b, code, tile, tw_type_element(tile->type));
    if (tile->type.shape[axis] == 1)
        return tw_ir_reshape(b, tile, tw_type_without_axis(b->c, tile->type, axis));
    return tw_ir_reduce(b, &tile, 1, axis, combiner(b, code, tile->type))->results[0];
}

tw_value *tw_tile_scan(tw_builder *b, tw_opcode code, tw_value *tile, int axis, bool reverse)
{
    return tw_ir_scan(b, &tile, 1, axis, reverse, combiner(b, code, tile->type))->results[0];
}

tw_value *tw_tile_reduce_to(tw_builder *b, tw_opcode code, tw_value *tile, tw_type shaped)
{
    for (int axis = tile->type.rank - 1; axis >= 0; axis--) {
        if (shaped.rank == 0 || shaped.shape[axis] != tile->type.shape[axis])
            tile = tw_tile_reduce(b, code, tile, axis);
    }
    return tw_ir_reshape(b, tile, shaped);
}

tw_value *tw_tile_spread(tw_builder *b, tw_value *reduced, tw_type shaped, int axis)
{
    if (reduced->type.rank > 0)
        reduced = tw_ir_reshape(b, reduced, tw_type_with_length(b->c, shaped, axis, 1));
    return tw_ir_broadcast(b, reduced, shaped);
}

tw_value *tw_tile_flip(tw_builder *b, tw_value *tile, int axis)
{
    int32_t length = tile->type.shape[axis];
    return tw_ir_slice(b, tile, axis, length - 1, -1, length);
}

tw_value *tw_tile_atomic(tw_builder *b, tw_atomic_kind kind, tw_memory_scope scope,
                         tw_value *pointer, tw_value *mask, tw_value *value)
{
    tw_value *operands[] = {pointer, mask, value};
    return tw_atomic_append(b, operands, TW_COUNT_OF(operands),
                            (tw_atomic_form){kind, TW_ORDER_RELAXED, scope});
}
