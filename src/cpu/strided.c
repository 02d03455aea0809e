/* Lanes a small constant step apart, as one wider access and a shuffle in place of a gather. */
#include "cpu/nest.h"

#include <stdlib.h>

static int span_of(tw_place at, int lanes)
{
    int span = lanes;
    while (span < lanes * llabs(at.step))
        span *= 2;
    return span;
}

static tw_value *lowest_address(tw_lowering *l, tw_place at, int lanes)
{
    return tw_emit_with(l, TW_OP_OFFSET, at.address, at.step < 0 ? (lanes - 1) * at.step : 0);
}

/* Where the first lane lies in the span. */
static int first_position(tw_place at, int lanes)
{
    return at.step < 0 ? (int)((1 - lanes) * at.step) : 0;
}

/* Lays the lanes out as they lie in memory, with zeros between them. */
static tw_value *spread(tw_lowering *l, tw_place at, tw_value *vector)
{
    if (at.step == 1)
        return vector;
    int lanes = vector->type.shape[0];
    int span = span_of(at, lanes);
    int64_t *picks = TW_NEW_ARRAY(l->b->c, int64_t, span);
    for (int i = 0; i < span; i++)
        picks[i] = lanes;
    for (int lane = 0; lane < lanes; lane++)
        picks[first_position(at, lanes) + lane * at.step] = lane;
    return tw_emit_pick(l, vector, tw_ir_constant(l->b, vector->type, 0), picks, span);
}

tw_value *tw_strided_read(tw_lowering *l, tw_place at, tw_value *mask, tw_value *other)
{
    int lanes = other->type.shape[0];
    if (at.step == 1 && mask)
        return tw_emit_access(l, TW_OP_READ, at.address, mask, other);
    tw_type wide = tw_type_with_length(l->b->c, other->type, 0, span_of(at, lanes));
    tw_value *address = lowest_address(l, at, lanes);
    tw_value *span = NULL;
    if (mask) {
        tw_value *operands[] = {address, spread(l, at, mask), tw_ir_constant(l->b, wide, 0)};
        span = tw_emit_op(l, TW_OP_READ, wide, operands);
    } else {
        span = tw_emit_read(l, address, wide);
    }
    if (at.step == 1)
        return span;
    tw_value *vector =
        tw_emit_shuffle(l, span, span, first_position(at, lanes), (int)at.step, lanes);
    return mask ? tw_ir_select(l->b, mask, vector, other) : vector;
}

void tw_strided_write(tw_lowering *l, tw_place at, tw_value *mask, tw_value *vector)
{
    tw_value *address = lowest_address(l, at, vector->type.shape[0]);
    if (at.step == 1)
        tw_emit_access(l, TW_OP_WRITE, address, mask, vector);
    else
        tw_emit_masked_write(l, address, spread(l, at, mask), spread(l, at, vector));
}

void tw_strided_blend(tw_lowering *l, tw_place at, tw_value *mask, tw_value *vector)
{
    /* Idle lanes may lie in another area, whose bytes would not survive being read as bools. */
    if (vector->type.dtype == TW_BOOL) {
        at.address = tw_ir_bitcast(l->b, at.address, tw_type_pointer(TW_U8));
        vector = tw_ir_cast(l->b, vector, TW_U8);
    }
    tw_value *address = lowest_address(l, at, vector->type.shape[0]);
    vector = spread(l, at, vector);
    tw_value *old = tw_emit_read(l, address, vector->type);
    tw_emit_write(l, address, tw_ir_select(l->b, spread(l, at, mask), vector, old));
}
