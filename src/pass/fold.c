/* Algebraic rules. Each keeps the result's type and every bit of its value, but for the payload of
   a NaN: integers wrap, and no rule reorders float arithmetic or drops a zero's sign. Rules move
   broadcasts outward, and gather uniform terms into one scalar on the right. */
#include "pass/fold.h"

#include "pass/evaluate.h"

enum {
    SHORT_FORMULA = 8 /* how many ops back a rule looks */
};

static tw_value *fold_permute(tw_builder *b, const tw_op_spec *spec)
{
    tw_value *source = spec->operands[0];
    const tw_op *inner = tw_value_defined_by(source, TW_OP_PERMUTE);
    if (inner) {
        int64_t order[TW_MAX_RANK];
        for (int i = 0; i < spec->attribute_count; i++)
            order[i] = inner->attributes[spec->attributes[i]];
        return tw_ir_permute(b, inner->operands[0], order);
    }
    int64_t previous = -1;
    for (int i = 0; i < spec->attribute_count; i++) {
        if (spec->types[0].shape[i] == 1)
            continue;
        if (spec->attributes[i] < previous)
            return NULL;
        previous = spec->attributes[i];
    }
    return tw_ir_reshape(b, source, spec->types[0]);
}

static tw_value *fold_slice(tw_builder *b, const tw_op_spec *spec)
{
    tw_value *source = spec->operands[0];
    int axis = (int)spec->attributes[0];
    int32_t start = (int32_t)spec->attributes[1];
    int32_t length = spec->types[0].shape[axis];
    if (spec->attributes[2] != 1 && length != 1)
        return NULL;
    /* A chain of concatenations may be too long to recurse through. */
    while (source->op && source->op->code == TW_OP_CONCAT && source->op->attributes[0] == axis) {
        int32_t seam = source->op->operands[0]->type.shape[axis];
        if (start < seam && start + length > seam)
            break;
        source = source->op->operands[start >= seam];
        start -= start >= seam ? seam : 0;
    }
    if (length == source->type.shape[axis])
        return source;
    return source == spec->operands[0] ? NULL : tw_ir_slice(b, source, axis, start, 1, length);
}

/* Each element's place in row-major order. */
static tw_value *row_major_positions(tw_builder *b, tw_type type)
{
    tw_value *sum = tw_ir_integer(b, type, 0);
    int32_t shape[TW_MAX_RANK];
    int64_t stride = tw_type_count(type);
    for (int axis = 0; axis < type.rank; axis++) {
        for (int i = 0; i < type.rank; i++)
            shape[i] = i == axis ? type.shape[i] : 1;
        stride /= type.shape[axis];
        tw_value *along = tw_ir_iota(b, type.shape[axis]);
        along = tw_ir_binary(b, TW_OP_MUL, along, tw_ir_integer(b, along->type, stride));
        along = tw_ir_reshape(b, along, tw_type_tile(b->c, type, type.rank, shape));
        sum = tw_ir_binary(b, TW_OP_ADD, sum, tw_ir_broadcast(b, along, type));
    }
    return sum;
}

/* The address analysis cannot follow indices through a reshape that splits their axis, so a short
   formula of one `iota` and scalars is built again in the new shape. */
static tw_value *split_indices(tw_builder *b, tw_value *source, tw_type shaped, int depth)
{
    const tw_op *op = source->op;
    if (op && op->code == TW_OP_IOTA)
        return row_major_positions(b, tw_type_with_dtype(shaped, TW_I32));
    if (!op || depth == 0 ||
        (op->code != TW_OP_ADD && op->code != TW_OP_MUL && op->code != TW_OP_OFFSET))
        return NULL;
    int varying = op->code == TW_OP_OFFSET;
    tw_value *scalar = tw_value_uniform(op->operands[!varying]);
    tw_value *operands[2];
    operands[varying] = scalar ? split_indices(b, op->operands[varying], shaped, depth - 1) : NULL;
    if (!operands[varying])
        return NULL;
    operands[!varying] = tw_ir_broadcast(b, scalar, shaped);
    return tw_ir_binary(b, op->code, operands[0], operands[1]);
}

static tw_value *fold_view(tw_builder *b, const tw_op_spec *spec)
{
    tw_value *source = spec->operands[0];
    tw_type type = spec->types[0];
    tw_value *scalar = tw_value_uniform(source);
    if (scalar)
        return scalar == source && spec->code == TW_OP_BROADCAST ? NULL
                                                                 : tw_ir_broadcast(b, scalar, type);
    if (spec->code == TW_OP_PERMUTE)
        return fold_permute(b, spec);
    if (spec->code == TW_OP_SLICE)
        return fold_slice(b, spec);
    if (spec->code != TW_OP_BROADCAST && spec->code != TW_OP_RESHAPE)
        return NULL;
    if (tw_type_same_shape(source->type, type))
        return source;
    const tw_op *inner = tw_value_defined_by(source, spec->code);
    if (!inner && spec->code == TW_OP_RESHAPE && !tw_type_same_lanes(source->type, type))
        return split_indices(b, source, type, SHORT_FORMULA);
    if (!inner)
        return NULL;
    return spec->code == TW_OP_BROADCAST ? tw_ir_broadcast(b, inner->operands[0], type)
                                         : tw_ir_reshape(b, inner->operands[0], type);
}

/* When every operand is a broadcast, works at the smallest shape that holds them all. */
static tw_value *sink_broadcasts(tw_builder *b, const tw_op_spec *spec)
{
    tw_type type = spec->types[0];
    int32_t shape[TW_MAX_RANK];
    for (int axis = 0; axis < TW_MAX_RANK; axis++)
        shape[axis] = 1;
    int rank = 0;
    for (int i = 0; i < spec->operand_count; i++) {
        const tw_op *broadcast = tw_value_defined_by(spec->operands[i], TW_OP_BROADCAST);
        if (!broadcast)
            return NULL;
        tw_type source = broadcast->operands[0]->type;
        rank = source.rank ? source.rank : rank;
        for (int axis = 0; axis < source.rank; axis++)
            shape[axis] = source.shape[axis] > 1 ? source.shape[axis] : shape[axis];
    }
    tw_type small = tw_type_tile(b->c, type, rank, shape);
    if (tw_type_same_shape(small, type))
        return NULL;
    tw_value **operands = TW_NEW_ARRAY(b->c, tw_value *, spec->operand_count);
    for (int i = 0; i < spec->operand_count; i++)
        operands[i] = tw_ir_broadcast(b, spec->operands[i]->op->operands[0], small);
    tw_op_spec sunk = *spec;
    sunk.operands = operands;
    sunk.types = &small;
    return tw_ir_broadcast(b, tw_ir_value(b, &sunk), type);
}

/* 2 for a constant, 1 for a tile of one run-time scalar, else 0. */
static int steadiness(tw_value *value)
{
    uint64_t bits = 0;
    if (tw_value_constant(value, &bits))
        return 2;
    return value->type.rank > 0 && tw_value_uniform(value);
}

static bool associates(tw_opcode code)
{
    return code == TW_OP_ADD || code == TW_OP_MUL || code == TW_OP_AND || code == TW_OP_OR ||
           code == TW_OP_XOR || code == TW_OP_MIN || code == TW_OP_MAX;
}

static bool commutes(tw_opcode code)
{
    return associates(code) || code == TW_OP_MUL_HIGH || code == TW_OP_EQ || code == TW_OP_NE ||
           code == TW_OP_MIN_NAN || code == TW_OP_MAX_NAN;
}

static tw_value *fold_integer_identity(tw_builder *b, tw_opcode code, tw_value *x, tw_value *y)
{
    bool zero = tw_value_equals(y, 0);
    bool one = tw_value_equals(y, 1);
    bool all_bits = tw_value_equals(y, (int64_t)tw_integer_wrap(y->type.dtype, UINT64_MAX));
    switch (code) {
    case TW_OP_ADD:
    case TW_OP_XOR:
    case TW_OP_SHL:
    case TW_OP_SHR:
        return zero ? x : NULL;
    case TW_OP_SUB:
        if (x == y)
            return tw_ir_integer(b, x->type, 0);
        return steadiness(y) ? tw_ir_binary(b, TW_OP_ADD, x, tw_ir_unary(b, TW_OP_NEG, y)) : NULL;
    case TW_OP_MUL:
    case TW_OP_DIV:
        if (zero)
            return y;
        return one ? x : NULL;
    case TW_OP_REM:
        return zero || one ? tw_ir_integer(b, x->type, 0) : NULL;
    case TW_OP_MUL_HIGH:
        return zero ? y : NULL;
    case TW_OP_AND:
        if (zero)
            return y;
        return all_bits || x == y ? x : NULL;
    case TW_OP_OR:
        if (all_bits)
            return y;
        return zero || x == y ? x : NULL;
    case TW_OP_MIN:
    case TW_OP_MAX:
        return x == y ? x : NULL;
    default:
        return NULL;
    }
}

static tw_value *fold_binary(tw_builder *b, tw_opcode code, tw_value *x, tw_value *y)
{
    if (commutes(code) && steadiness(x) > steadiness(y))
        return tw_ir_binary(b, code, y, x);
    if (tw_dtype_is_float(x->type.dtype)) {
        uint64_t bits = 0;
        bool by_one = tw_value_constant(y, &bits) && bits == tw_float_encode(y->type.dtype, 1);
        bool saturates = tw_dtype_bits(x->type.dtype) == 8;
        return by_one && !saturates && (code == TW_OP_MUL || code == TW_OP_DIV) ? x : NULL;
    }
    tw_value *simpler = fold_integer_identity(b, code, x, y);
    if (simpler)
        return simpler;
    const tw_op *inner = tw_value_defined_by(x, code);
    if (inner && associates(code) && steadiness(y) && steadiness(inner->operands[1])) {
        tw_value *both = tw_ir_binary(b, code, inner->operands[1], y);
        return tw_ir_binary(b, code, inner->operands[0], both);
    }
    return NULL;
}

/* Uniform offsets move toward the scalar base. A long chain is left alone past its first links. */
static tw_value *fold_offset(tw_builder *b, tw_value *pointer, tw_value *count)
{
    if (tw_value_equals(count, 0))
        return pointer;
    const tw_op *inner = tw_value_defined_by(pointer, TW_OP_OFFSET);
    if (!inner || !steadiness(count))
        return NULL;
    if (steadiness(inner->operands[1])) {
        tw_value *both = tw_ir_binary(b, TW_OP_ADD, tw_ir_cast(b, inner->operands[1], TW_I64),
                                      tw_ir_cast(b, count, TW_I64));
        return tw_ir_binary(b, TW_OP_OFFSET, inner->operands[0], both);
    }
    const tw_value *base = pointer;
    for (int links = 0; links < SHORT_FORMULA && tw_value_defined_by(base, TW_OP_OFFSET); links++)
        base = base->op->operands[0];
    if (!tw_value_defined_by(base, TW_OP_BROADCAST))
        return NULL;
    tw_value *moved = tw_ir_binary(b, TW_OP_OFFSET, inner->operands[0], count);
    return tw_ir_binary(b, TW_OP_OFFSET, moved, inner->operands[1]);
}

static tw_value *fold_select(tw_builder *b, tw_value *condition, tw_value *yes, tw_value *no)
{
    if (yes == no || tw_value_equals(condition, 1))
        return yes;
    if (tw_value_equals(condition, 0))
        return no;
    if (yes->type.dtype == TW_BOOL && tw_value_equals(no, 0))
        return tw_ir_binary(b, TW_OP_AND, condition, yes);
    if (yes->type.dtype == TW_BOOL && tw_value_equals(yes, 1))
        return tw_ir_binary(b, TW_OP_OR, condition, no);
    return NULL;
}

/* Whether `to` holds every value of `from`. */
static bool widens(tw_dtype from, tw_dtype to)
{
    if (tw_dtype_is_float(from) || tw_dtype_is_float(to))
        return tw_dtype_is_float(from) && tw_dtype_bits(from) > 8 &&
               (to == TW_F64 || (to == TW_F32 && from != TW_F64));
    return tw_dtype_bits(to) > tw_dtype_bits(from) &&
           (tw_dtype_is_signed(to) || !tw_dtype_is_signed(from));
}

static tw_value *fold_cast(tw_builder *b, tw_value *x, tw_dtype to, int64_t rounding)
{
    if (x->type.dtype == to)
        return x;
    const tw_op *inner = tw_value_defined_by(x, TW_OP_CAST);
    if (!inner || rounding != TW_ROUND_NEAREST)
        return NULL;
    tw_dtype first = inner->operands[0]->type.dtype;
    bool all_integers = tw_dtype_is_integer(first) && tw_dtype_is_integer(to);
    if (widens(first, x->type.dtype) && (first == to || all_integers))
        return tw_ir_cast(b, inner->operands[0], to);
    return NULL;
}

static tw_value *fold_elementwise(tw_builder *b, const tw_op_spec *spec)
{
    tw_value *const *operands = spec->operands;
    uint64_t bits = 0;
    if (tw_fold_constants(spec, &bits))
        return tw_ir_constant(b, spec->types[0], bits);
    tw_value *sunk = spec->types[0].rank > 0 ? sink_broadcasts(b, spec) : NULL;
    if (sunk)
        return sunk;
    switch (spec->code) {
    case TW_OP_MATH:
        return NULL;
    case TW_OP_SELECT:
        return fold_select(b, operands[0], operands[1], operands[2]);
    case TW_OP_OFFSET:
        return fold_offset(b, operands[0], operands[1]);
    case TW_OP_CAST:
        return fold_cast(b, operands[0], spec->types[0].dtype, spec->attributes[0]);
    case TW_OP_BITCAST:
        if (tw_value_defined_by(operands[0], TW_OP_BITCAST))
            return tw_ir_bitcast(b, operands[0]->op->operands[0], spec->types[0]);
        return NULL;
    default:
        return spec->operand_count == 2 ? fold_binary(b, spec->code, operands[0], operands[1])
                                        : NULL;
    }
}

tw_value *tw_fold(tw_builder *b, const tw_op_spec *spec)
{
    if (tw_op_table[spec->code].traits & TW_ELEMENTWISE)
        return fold_elementwise(b, spec);
    tw_value *const *operands = spec->operands;
    switch (spec->code) {
    case TW_OP_IOTA:
        return spec->types[0].shape[0] == 1 ? tw_ir_integer(b, spec->types[0], 0) : NULL;
    case TW_OP_BROADCAST:
    case TW_OP_RESHAPE:
    case TW_OP_PERMUTE:
    case TW_OP_SLICE:
    case TW_OP_GATHER:
        return fold_view(b, spec);
    case TW_OP_CONCAT:
    case TW_OP_SHUFFLE:
        if (tw_value_uniform(operands[0]) &&
            tw_value_uniform(operands[0]) == tw_value_uniform(operands[1]))
            return tw_ir_broadcast(b, tw_value_uniform(operands[0]), spec->types[0]);
        return NULL;
    case TW_OP_EXTRACT:
    case TW_OP_ANY:
        return tw_value_uniform(operands[0]);
    case TW_OP_LOAD:
    case TW_OP_READ:
        return tw_value_equals(operands[TW_ACCESS_MASK], 0) ? operands[TW_ACCESS_VALUE] : NULL;
    default:
        return NULL;
    }
}
