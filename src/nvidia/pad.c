#include "nvidia/layout.h"
#include "nvidia/prepare.h"
#include "nvidia/scaled.h"
#include "pass/lanewise.h"
#include "pass/rewrite.h"

#include <stdlib.h>

static int32_t padded_length(int32_t length)
{
    int32_t padded = 1;
    while (padded < length)
        padded *= 2;
    return padded;
}

static void pad_values(tw_compiler *c, tw_type *true_types, tw_value *const *values, int count,
                       const tw_loc *loc)
{
    for (int i = 0; i < count; i++) {
        tw_type *type = &values[i]->type;
        true_types[values[i]->id] = *type;
        for (int axis = 0; axis < type->rank; axis++)
            if (padded_length(type->shape[axis]) != type->shape[axis])
                *type = tw_type_with_length(c, *type, axis, padded_length(type->shape[axis]));
        if (tw_type_count(*type) > 1 << TW_INDEX_BITS)
            tw_status_raise(c, TW_ERROR_LIMIT, loc,
                            "with its lengths rounded up to powers of two, this tile has %lld "
                            "elements; on a GPU a tile may have at most %d",
                            (long long)tw_type_count(*type), 1 << TW_INDEX_BITS);
    }
}

static void pad_types(tw_compiler *c, tw_type *true_types, const tw_region *region)
{
    const tw_loc *loc = region->owner ? region->owner->loc : NULL;
    pad_values(c, true_types, region->arguments.items, region->arguments.count, loc);
    TW_EACH_OP (op, region) {
        pad_values(c, true_types, op->results, op->result_count, op->loc);
        for (int i = 0; i < tw_op_region_count(op); i++)
            pad_types(c, true_types, op->regions[i]);
    }
}

static tw_type true_type(const tw_rewriter *r, const tw_value *value)
{
    return ((const tw_type *)r->state)[value->id];
}

static bool is_padded(const tw_rewriter *r, const tw_value *value)
{
    return !tw_type_same_shape(true_type(r, value), value->type);
}

static tw_value *with_integer(tw_builder *b, tw_opcode code, tw_value *x, int64_t y)
{
    return tw_ir_binary(b, code, x, tw_ir_integer(b, x->type, y));
}

static tw_value *is_real_along(tw_rewriter *r, const tw_value *old, int axis)
{
    int32_t length = true_type(r, old).shape[axis];
    if (length == old->type.shape[axis])
        return tw_ir_integer(r->b, tw_type_with_dtype(old->type, TW_BOOL), 1);
    return with_integer(r->b, TW_OP_LT, tw_ir_positions(r->b, old->type, axis), length);
}

static tw_value *is_real(tw_rewriter *r, const tw_value *old)
{
    tw_value *real = tw_ir_integer(r->b, tw_type_with_dtype(old->type, TW_BOOL), 1);
    for (int axis = 0; axis < old->type.rank; axis++)
        real = tw_ir_binary(r->b, TW_OP_AND, real, is_real_along(r, old, axis));
    return real;
}

/* Copies an op that has no regions, on other operands. */
static void copy_with(tw_rewriter *r, const tw_op *op, tw_value *const *operands, int count)
{
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, operands);
    spec.operand_count = count;
    tw_rewrite_results(r, op, tw_ir_append(r->b, &spec)->results);
}

static void pad_masked(tw_rewriter *r, const tw_op *op)
{
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    tw_value *real = is_real(r, op->operands[0]);
    if (op->code == TW_OP_ASSERT)
        operands[0] = tw_ir_binary(r->b, TW_OP_OR, operands[0], tw_ir_not(r->b, real));
    else
        operands[TW_ACCESS_MASK] = tw_ir_binary(r->b, TW_OP_AND, operands[TW_ACCESS_MASK], real);
    copy_with(r, op, operands, op->operand_count);
}

static void pad_print(tw_rewriter *r, const tw_op *op)
{
    tw_values operands = {0};
    for (int i = 0; i < op->operand_count; i++) {
        tw_type type = true_type(r, op->operands[i]);
        TW_PUSH(r->b->c, &operands, tw_rewrite_operand(r, op, i));
        for (int axis = 0; axis < type.rank; axis++)
            TW_PUSH(r->b->c, &operands,
                    tw_ir_integer(r->b, tw_type_scalar(TW_I32), type.shape[axis]));
    }
    copy_with(r, op, operands.items, operands.count);
}

static tw_value *filled(tw_rewriter *r, const tw_value *old, int axis, double filling)
{
    tw_type type = old->type;
    tw_value *padding = tw_dtype_is_float(type.dtype) ? tw_ir_float(r->b, type, filling)
                                                      : tw_ir_integer(r->b, type, 0);
    return tw_ir_select(r->b, is_real_along(r, old, axis), r->copies[old->id], padding);
}

static tw_value *pad_dot(tw_rewriter *r, const tw_op *op)
{
    int rank = op->results[0]->type.rank;
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        if (i != TW_DOT_ADDEND)
            operands[i] = filled(r, op->operands[i], rank - 1 - tw_dot_side(i), 0);
    return tw_ir_dot_of(r->b, operands, op->operand_count, (tw_precision)op->attributes[0]);
}

/* A combiner that also takes a flag for each side, and passes over a side whose flag is false. */
static tw_region *flagged_combiner(tw_rewriter *r, const tw_op *op)
{
    int count = op->operand_count;
    const tw_region *old = op->regions[0];
    tw_region *combine = tw_ir_open(r->b, true);
    tw_value *flags[2];
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < count; i++) {
            const tw_value *argument = old->arguments.items[side * count + i];
            r->copies[argument->id] = tw_ir_argument(r->b, combine, argument->type);
        }
        flags[side] = tw_ir_argument(r->b, combine, tw_type_scalar(TW_BOOL));
    }
    tw_region *both = tw_ir_open(r->b, false);
    tw_ir_close(r->b, tw_rewrite_inline(r, old), count);
    tw_region *one = tw_ir_open(r->b, false);
    tw_value **yields = TW_NEW_ARRAY(r->b->c, tw_value *, count + 1);
    tw_value *const *sides = combine->arguments.items;
    for (int i = 0; i < count; i++)
        yields[i] = tw_ir_select(r->b, flags[0], sides[i], sides[count + 1 + i]);
    tw_ir_close(r->b, yields, count);

    tw_value *has_both = tw_ir_binary(r->b, TW_OP_AND, flags[0], flags[1]);
    const tw_op *branch = tw_ir_if(r->b, has_both, false, both, one);
    for (int i = 0; i < count; i++)
        yields[i] = branch->results[i];
    yields[count] = tw_ir_binary(r->b, TW_OP_OR, flags[0], flags[1]);
    tw_ir_close(r->b, yields, count + 1);
    return combine;
}

/* Whether a combiner could hang, fault or show itself if it ran on padding. */
static bool minds_its_operands(const tw_op *op)
{
    const tw_region *combine = op->regions[0];
    return tw_op_effects(op) || tw_region_has_op(combine, TW_OP_WHILE) ||
           tw_region_has_op(combine, TW_OP_FOR) || tw_region_has_op(combine, TW_OP_ASM);
}

/* A sum's padding becomes -0, which changes no sum. Other combiners have no known identity, so a
   flag goes with each element. */
static void pad_combining(tw_rewriter *r, const tw_op *op)
{
    const tw_value *first = op->operands[0];
    int axis = (int)op->attributes[0];
    const tw_op *simple = tw_op_simple_combiner(op);
    tw_value *unfilled = r->copies[first->id];
    bool is_picky = minds_its_operands(op);
    bool has_whole_axis = true_type(r, first).shape[axis] == first->type.shape[axis];
    if ((has_whole_axis && !is_picky) || (simple && simple->code == TW_OP_ADD)) {
        r->copies[first->id] = filled(r, first, axis, -0.0);
        tw_rewrite_copy(r, op);
        r->copies[first->id] = unfilled;
        return;
    }
    int count = op->operand_count + 1;
    tw_value **tiles = TW_NEW_ARRAY(r->b->c, tw_value *, count);
    for (int i = 0; i < op->operand_count; i++)
        tiles[i] = tw_rewrite_operand(r, op, i);
    tiles[count - 1] = is_picky ? is_real(r, first) : is_real_along(r, first, axis);
    tw_region *combine = flagged_combiner(r, op);
    const tw_op *copy = op->code == TW_OP_REDUCE
                            ? tw_ir_reduce(r->b, tiles, count, axis, combine)
                            : tw_ir_scan(r->b, tiles, count, axis, op->attributes[1], combine);
    tw_rewrite_results(r, op, copy->results);
}

/* On padding, a user's scalar code might never end, and an effect would show. */
static void pad_lanewise(tw_rewriter *r, const tw_op *op)
{
    int count = op->operand_count;
    tw_value **tiles = tw_rewrite_values(r, op->operands, count);
    tw_lanewise open = tw_lanewise_open(r->b, is_real(r, op->operands[0]), tiles, count);
    tw_value **yields = NULL;
    if (op->code == TW_OP_MAP) {
        for (int i = 0; i < count; i++)
            r->copies[op->regions[0]->arguments.items[i]->id] = open.lanes[i];
        yields = tw_rewrite_inline(r, op->regions[0]);
    } else {
        tw_op_spec spec = tw_rewrite_spec(r->b->c, op, open.lanes);
        tw_type *types = TW_NEW_ARRAY(r->b->c, tw_type, op->result_count);
        for (int i = 0; i < op->result_count; i++)
            types[i] = tw_type_element(op->results[i]->type);
        spec.types = types;
        yields = tw_ir_append(r->b, &spec)->results;
    }
    tw_rewrite_results(r, op, tw_lanewise_close(r->b, &open, yields, op->result_count));
}

/* The tile with copies of its own elements for padding. */
static tw_value *repeated(tw_rewriter *r, const tw_value *old)
{
    tw_value *tile = r->copies[old->id];
    for (int axis = 0; axis < old->type.rank; axis++) {
        tw_value *first = tw_ir_broadcast(r->b, tw_ir_slice(r->b, tile, axis, 0, 1, 1), old->type);
        tile = tw_ir_select(r->b, is_real_along(r, old, axis), tile, first);
    }
    return tile;
}

/* Pure assembly may still load through its operands, so it gets only real ones. */
static void pad_assembly(tw_rewriter *r, const tw_op *op)
{
    if (op->code == TW_OP_IMPURE_ASM)
        tw_error_raise(r->b->c, op->loc,
                       "inline assembly: on a GPU, `is_pure=False` with a `pack` above 1 needs "
                       "lengths that are powers of two; use `pack=1`, or pad the tiles");
    tw_value **operands = TW_NEW_ARRAY(r->b->c, tw_value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = repeated(r, op->operands[i]);
    copy_with(r, op, operands, op->operand_count);
}

/* Whether the padding comes after all the elements in row-major order. */
static bool is_padded_at_end(tw_type type)
{
    bool has_long_axis = false;
    for (int axis = 0; axis < type.rank; axis++) {
        if (has_long_axis && padded_length(type.shape[axis]) != type.shape[axis])
            return false;
        has_long_axis |= type.shape[axis] > 1;
    }
    return true;
}

static tw_value *flattened(tw_builder *b, tw_value *x)
{
    int32_t count = (int32_t)tw_type_count(x->type);
    return tw_ir_reshape(b, x, tw_type_tile(b->c, x->type, 1, &count));
}

static tw_value *pad_reshape(tw_rewriter *r, const tw_op *op)
{
    tw_builder *b = r->b;
    tw_value *source = tw_rewrite_operand(r, op, 0);
    tw_type from = true_type(r, op->operands[0]);
    tw_type to = true_type(r, op->results[0]);
    tw_type padded = op->results[0]->type;
    if (tw_type_same_lanes(from, to) || (is_padded_at_end(from) && is_padded_at_end(to)))
        return tw_ir_reshape(b, source, padded);

    tw_value *place = tw_ir_integer(b, tw_type_with_dtype(padded, TW_I32), 0);
    tw_value *index = place;
    for (int axis = 0; axis < to.rank; axis++)
        place = tw_ir_binary(b, TW_OP_ADD, with_integer(b, TW_OP_MUL, place, to.shape[axis]),
                             tw_ir_positions(b, padded, axis));
    int64_t stride = 1;
    for (int axis = from.rank - 1; axis >= 0; axis--) {
        tw_value *along = with_integer(b, TW_OP_REM, place, from.shape[axis]);
        index = tw_ir_binary(b, TW_OP_ADD, index, with_integer(b, TW_OP_MUL, along, stride));
        place = with_integer(b, TW_OP_DIV, place, from.shape[axis]);
        stride *= source->type.shape[axis];
    }
    return tw_ir_reshape(b, tw_ir_gather(b, flattened(b, source), flattened(b, index), 0), padded);
}

static tw_value *pad_slice(tw_rewriter *r, const tw_op *op)
{
    tw_value *source = tw_rewrite_operand(r, op, 0);
    tw_type type = op->results[0]->type;
    int axis = (int)op->attributes[0];
    int64_t start = op->attributes[1];
    int64_t step = type.shape[axis] > 1 ? op->attributes[2] : 1;
    int64_t moving = (type.shape[axis] - 1) * llabs(step);
    bool only_flips_bits = !(llabs(step) & (llabs(step) - 1)) &&
                           (start & moving) == (step < 0 ? moving : 0) &&
                           moving < source->type.shape[axis];
    if (only_flips_bits)
        return tw_ir_slice(r->b, source, axis, (int32_t)start, (int32_t)step, type.shape[axis]);
    tw_value *index = with_integer(r->b, TW_OP_MUL, tw_ir_positions(r->b, type, axis), step);
    return tw_ir_gather(r->b, source, with_integer(r->b, TW_OP_ADD, index, start), axis);
}

static tw_value *pad_concat(tw_rewriter *r, const tw_op *op)
{
    tw_value **halves = tw_rewrite_values(r, op->operands, 2);
    int axis = (int)op->attributes[0];
    int32_t seam = true_type(r, op->operands[0]).shape[axis];
    if (seam == halves[0]->type.shape[axis] && seam == halves[1]->type.shape[axis])
        return tw_ir_concat(r->b, halves[0], halves[1], axis);
    tw_value *at = tw_ir_positions(r->b, op->results[0]->type, axis);
    tw_value *first = tw_ir_gather(r->b, halves[0], at, axis);
    tw_value *second = tw_ir_gather(r->b, halves[1], with_integer(r->b, TW_OP_SUB, at, seam), axis);
    return tw_ir_select(r->b, with_integer(r->b, TW_OP_LT, at, seam), first, second);
}

static tw_value *pad_gather(tw_rewriter *r, const tw_op *op)
{
    int axis = (int)op->attributes[0];
    tw_value *index = tw_rewrite_operand(r, op, 1);
    int64_t last = true_type(r, op->operands[0]).shape[axis] - 1;
    if (is_padded(r, op->operands[0]) && (uint64_t)last < tw_integer_highest(index->type.dtype))
        index = with_integer(r->b, TW_OP_MIN, index, last);
    return tw_ir_gather(r->b, tw_rewrite_operand(r, op, 0), index, axis);
}

/* The result of an op whose padded form is an expression, or NULL. */
static tw_value *pad_expression(tw_rewriter *r, const tw_op *op)
{
    switch (op->code) {
    case TW_OP_DOT:
        return pad_dot(r, op);
    case TW_OP_RESHAPE:
        return pad_reshape(r, op);
    case TW_OP_SLICE:
        return pad_slice(r, op);
    case TW_OP_CONCAT:
        return pad_concat(r, op);
    case TW_OP_GATHER:
        return pad_gather(r, op);
    default:
        return NULL;
    }
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    tw_value *result = pad_expression(r, op);
    bool has_padding = op->operand_count > 0 && is_padded(r, op->operands[0]);
    bool is_masked = op->code == TW_OP_LOAD || op->code == TW_OP_STORE ||
                     op->code == TW_OP_ATOMIC || op->code == TW_OP_ATOMIC_CAS ||
                     op->code == TW_OP_HISTOGRAM || op->code == TW_OP_ASSERT;
    bool is_lanewise =
        op->code == TW_OP_MAP || (op->code == TW_OP_IMPURE_ASM && op->attributes[0] == 1);
    if (result)
        tw_rewrite_results(r, op, &result);
    else if (op->code == TW_OP_PRINT)
        pad_print(r, op);
    else if (has_padding && is_masked)
        pad_masked(r, op);
    else if (has_padding && (op->code == TW_OP_REDUCE || op->code == TW_OP_SCAN))
        pad_combining(r, op);
    else if (has_padding && is_lanewise)
        pad_lanewise(r, op);
    else if (has_padding && (op->code == TW_OP_ASM || op->code == TW_OP_IMPURE_ASM))
        pad_assembly(r, op);
    else
        tw_rewrite_copy(r, op);
}

tw_function *tw_nvidia_pad(tw_compiler *c, tw_function *kernel)
{
    tw_type *true_types = TW_NEW_ARRAY(c, tw_type, kernel->value_count);
    pad_types(c, true_types, kernel->body);
    return tw_rewrite(c, kernel, visit, true_types);
}
