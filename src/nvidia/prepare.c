#include "nvidia/prepare.h"

#include "nvidia/mma.h"
#include "nvidia/scaled.h"
#include "pass/atomics.h"
#include "pass/lanewise.h"
#include "pass/rewrite.h"

#include <math.h>

enum {
    TF32_DROPPED = (1 << 13) - 1 /* the bits of an fp32 that tf32 lacks */
};

static bool chip_has(const tw_rewriter *r, tw_chip_feature feature)
{
    const tw_nvidia_request *request = r->state;
    return request->chip->features & feature;
}

static tw_value *is_finite(tw_builder *b, tw_value *x)
{
    return tw_ir_binary(b, TW_OP_LT, tw_ir_unary(b, TW_OP_ABS, x),
                        tw_ir_float(b, x->type, INFINITY));
}

typedef struct {
    tw_value *head;        /* the nearest tf32, or the value itself if that is not finite */
    tw_value *finite_head; /* zero in that case, so that no infinity meets a zero tail */
    tw_value *tail;
} tf32_parts;

static tf32_parts split_for_tf32(tw_builder *b, tw_value *x)
{
    tw_value *bits = tw_ir_bitcast(b, x, tw_type_scalar(TW_I32));
    tw_value *kept = tw_ir_integer(b, bits->type, ~TF32_DROPPED);
    tw_value *half = tw_ir_integer(b, bits->type, (TF32_DROPPED + 1) / 2);
    tw_value *raised = tw_ir_binary(b, TW_OP_ADD, bits, half);
    tw_value *nearest = tw_ir_bitcast(b, tw_ir_binary(b, TW_OP_AND, raised, kept), x->type);
    tw_value *tail = tw_ir_binary(b, TW_OP_SUB, x, nearest);
    tw_value *splits = is_finite(b, tail);
    tw_value *zero = tw_ir_float(b, x->type, 0);
    return (tf32_parts){tw_ir_select(b, splits, nearest, x), tw_ir_select(b, splits, nearest, zero),
                        tw_ir_select(b, splits, tail, zero)};
}

/* Operands that would not fit in shared memory together are taken half of the terms at a time. */
static tw_value *product_in_parts(tw_rewriter *r, tw_value *left, tw_value *right, tw_value *sum,
                                  tw_precision precision)
{
    const tw_nvidia_request *request = r->state;
    int axis = left->type.rank - 1;
    int32_t half = left->type.shape[axis] / 2;
    int64_t bytes = (tw_type_count(left->type) + tw_type_count(right->type)) *
                    (int64_t)tw_dtype_size(left->type.dtype);
    if (bytes <= request->shared_limit || half < tw_mma_depth(left->type.dtype))
        return tw_ir_dot(r->b, left, right, sum, precision);
    for (int32_t first = 0; first <= half; first += half)
        sum = product_in_parts(r, tw_ir_slice(r->b, left, axis, first, 1, half),
                               tw_ir_slice(r->b, right, axis - 1, first, 1, half), sum, precision);
    return sum;
}

static tw_value *three_tf32_products(tw_rewriter *r, tw_value *const *operands)
{
    tw_builder *b = r->b;
    tf32_parts left = split_for_tf32(b, operands[0]);
    tf32_parts right = split_for_tf32(b, operands[1]);
    tw_value *sum = tw_ir_float(b, operands[2]->type, 0);
    sum = product_in_parts(r, left.tail, right.finite_head, sum, TW_PRECISION_TF32);
    sum = product_in_parts(r, left.finite_head, right.tail, sum, TW_PRECISION_TF32);
    sum = product_in_parts(r, left.head, right.head, sum, TW_PRECISION_TF32);
    return tw_ir_binary(b, TW_OP_ADD, sum, operands[2]);
}

static bool is_standard_fp8(const tw_value *x)
{
    return x->type.dtype == TW_F8E4NV || x->type.dtype == TW_F8E5;
}

static void prepare_dot(tw_rewriter *r, const tw_op *op)
{
    const tw_nvidia_request *request = r->state;
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    tw_dtype result = op->results[0]->type.dtype;
    tw_dtype input = operands[0]->type.dtype;
    int32_t depth = operands[0]->type.shape[operands[0]->type.rank - 1];
    bool keeps_fp8 = chip_has(r, TW_CHIP_FP8_MMA) && is_standard_fp8(operands[0]) &&
                     is_standard_fp8(operands[1]) && depth >= tw_mma_depth(input);
    if (tw_dtype_is_float(input) && tw_dtype_bits(input) == 8 && !keeps_fp8)
        input = TW_F16;
    bool is_shallow = depth < tw_mma_depth(input) || !chip_has(r, TW_CHIP_MMA);
    if (is_shallow && tw_dtype_is_narrow(input))
        input = TW_F32;
    if (result == TW_I32 && !chip_has(r, TW_CHIP_MMA))
        input = TW_I32;
    for (int i = 0; i < 2 && !keeps_fp8; i++)
        operands[i] = tw_ir_cast(r->b, operands[i], input);
    operands[2] = tw_ir_cast(r->b, operands[2], result == TW_F16 ? TW_F32 : result);

    tw_precision precision = (tw_precision)op->attributes[0];
    if (precision == TW_PRECISION_DEFAULT && input == TW_F32)
        precision = request->precision;
    if (is_shallow || (input != TW_F32 && !keeps_fp8))
        precision = TW_PRECISION_IEEE;
    tw_value *sum = precision == TW_PRECISION_TF32X3 && !keeps_fp8
                        ? three_tf32_products(r, operands)
                        : product_in_parts(r, operands[0], operands[1], operands[2], precision);
    r->copies[op->results[0]->id] = tw_ir_cast(r->b, sum, result);
}

static tw_value *scaled_product(tw_rewriter *r, const tw_op *encoded)
{
    tw_value **operands = tw_rewrite_values(r, encoded->operands, encoded->operand_count);
    for (int side = 0; side < 2; side++)
        operands[side] = operands[TW_DOT_CODES + side];
    return tw_ir_dot_of(r->b, operands, TW_DOT_CODES, TW_PRECISION_DEFAULT);
}

static bool has_instruction(const tw_rewriter *r, const tw_op *op)
{
    tw_dtype dtype = op->results[0]->type.dtype;
    size_t size = tw_dtype_size(dtype);
    if (op->code == TW_OP_ATOMIC_CAS)
        return size >= 2;
    int64_t kind = op->attributes[0];
    if (kind == TW_ATOMIC_MIN || kind == TW_ATOMIC_MAX)
        return size >= 4 && !tw_dtype_is_float(dtype);
    if (kind == TW_ATOMIC_ADD && dtype == TW_BF16)
        return chip_has(r, TW_CHIP_BF16_ARITHMETIC);
    return size >= 4 || (kind == TW_ATOMIC_ADD && dtype == TW_F16);
}

static tw_value *choose_extreme(tw_builder *b, bool greatest, tw_value *old, tw_value *value)
{
    tw_dtype dtype = tw_dtype_integer(tw_dtype_bits(value->type.dtype), true);
    tw_value *keys[] = {tw_atomic_to_bits(b, old, dtype), tw_atomic_to_bits(b, value, dtype)};
    tw_value *zero = tw_ir_integer(b, keys[0]->type, 0);
    tw_value *signs = tw_ir_binary(b, TW_OP_AND, keys[0], keys[1]);
    tw_value *both_negative = tw_ir_binary(b, TW_OP_LT, signs, zero);
    tw_value *is_above =
        tw_ir_binary(b, TW_OP_NE, tw_ir_binary(b, TW_OP_LT, keys[0], keys[1]), both_negative);
    return tw_ir_select(b, is_above, greatest ? value : old, greatest ? old : value);
}

/* What the atomic leaves in memory that held `old`. */
static tw_value *updated(tw_builder *b, const tw_op *op, tw_value *const *operands, tw_value *old)
{
    static const tw_opcode codes[] = {
        [TW_ATOMIC_ADD] = TW_OP_ADD, [TW_ATOMIC_MIN] = TW_OP_MIN, [TW_ATOMIC_MAX] = TW_OP_MAX,
        [TW_ATOMIC_AND] = TW_OP_AND, [TW_ATOMIC_OR] = TW_OP_OR,   [TW_ATOMIC_XOR] = TW_OP_XOR,
    };
    tw_value *value = operands[TW_ACCESS_VALUE];
    if (op->code == TW_OP_ATOMIC_CAS) {
        tw_value *expected = tw_atomic_to_bits(b, operands[TW_ACCESS_EXPECTED], TW_U8);
        tw_value *matches = tw_ir_binary(b, TW_OP_EQ, tw_atomic_to_bits(b, old, TW_U8), expected);
        return tw_ir_select(b, matches, value, old);
    }
    int64_t kind = op->attributes[0];
    if (kind == TW_ATOMIC_EXCHANGE)
        return value;
    if (kind != TW_ATOMIC_ADD && tw_dtype_is_float(value->type.dtype))
        return choose_extreme(b, kind == TW_ATOMIC_MAX, old, value);
    return tw_ir_binary(b, codes[kind], old, value);
}

/* The narrowest exchange has 16 bits, so a byte goes with its neighbour. */
static tw_value *update_by_exchange(tw_builder *b, const tw_op *op, tw_value *const *operands)
{
    tw_type type = operands[TW_ACCESS_VALUE]->type;
    bool is_byte = tw_dtype_size(type.dtype) == 1;
    tw_dtype own = is_byte ? TW_U8 : TW_U16;
    tw_value *pointer = operands[TW_ACCESS_POINTER];
    tw_value *shift = tw_ir_integer(b, tw_type_scalar(TW_U16), 0);
    if (is_byte) {
        tw_value *address = tw_ir_bitcast(b, pointer, tw_type_scalar(TW_U64));
        tw_value *odd = tw_ir_binary(b, TW_OP_AND, address, tw_ir_integer(b, address->type, 1));
        pointer = tw_ir_binary(b, TW_OP_OFFSET, pointer, tw_ir_unary(b, TW_OP_NEG, odd));
        shift = tw_ir_binary(b, TW_OP_MUL, tw_ir_cast(b, odd, TW_U16),
                             tw_ir_integer(b, shift->type, 8));
    }
    tw_retry retry = tw_ir_retry(b, tw_ir_integer(b, shift->type, 0));
    tw_value *old = tw_ir_cast(b, tw_ir_binary(b, TW_OP_SHR, retry.guess, shift), own);
    tw_value *next = updated(b, op, operands, tw_atomic_from_bits(b, old, type));
    tw_value *change = tw_ir_binary(b, TW_OP_XOR, old, tw_atomic_to_bits(b, next, own));
    change = tw_ir_binary(b, TW_OP_SHL, tw_ir_cast(b, change, TW_U16), shift);
    tw_value *exchange[] = {pointer, operands[TW_ACCESS_MASK],
                            tw_ir_binary(b, TW_OP_XOR, retry.guess, change), retry.guess};
    tw_value *found = tw_atomic_on_bits(b, exchange, 4, tw_atomic_form_of(op), false);
    found = tw_ir_retry_end(b, &retry, tw_ir_binary(b, TW_OP_NE, found, retry.guess), found);
    return tw_atomic_from_bits(b, tw_ir_cast(b, tw_ir_binary(b, TW_OP_SHR, found, shift), own),
                               type);
}

static void emulate_atomic(tw_rewriter *r, const tw_op *op)
{
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    if (tw_dtype_size(op->results[0]->type.dtype) >= 4) {
        r->copies[op->results[0]->id] =
            tw_atomic_float_extreme(r->b, operands, tw_atomic_form_of(op));
        return;
    }
    /* Even a scalar goes through a map, whose loop one thread runs with no barriers. */
    int32_t one = 1;
    tw_type shaped = op->results[0]->type;
    bool in_scalar_code = false;
    for (const tw_region *region = op->parent; region->owner; region = region->outer)
        in_scalar_code |= !tw_op_is_control(region->owner);
    tw_value *guard = operands[TW_ACCESS_MASK];
    if (!shaped.rank && !in_scalar_code)
        guard = tw_ir_broadcast(r->b, guard, tw_type_tile(r->b->c, guard->type, 1, &one));
    operands[TW_ACCESS_MASK] = tw_ir_integer(r->b, guard->type, 1);
    tw_lanewise open = tw_lanewise_open(r->b, guard, operands, op->operand_count);
    tw_value *old = update_by_exchange(r->b, op, open.lanes);
    old = tw_lanewise_close(r->b, &open, &old, 1)[0];
    r->copies[op->results[0]->id] = tw_ir_reshape(r->b, old, shaped);
}

static void prepare_print(tw_rewriter *r, const tw_op *op)
{
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    bool is_hexadecimal = op->attributes[0];
    for (int i = 0; i < op->operand_count && !is_hexadecimal; i++)
        if (tw_dtype_is_float(operands[i]->type.dtype))
            operands[i] = tw_ir_cast(r->b, operands[i], TW_F64);
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, operands);
    tw_ir_append(r->b, &spec);
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    if (op->code == TW_OP_DOT && tw_scaled_suits(op, r->state))
        r->copies[op->results[0]->id] = scaled_product(r, op);
    else if (op->code == TW_OP_DOT)
        prepare_dot(r, op);
    else if ((op->code == TW_OP_ATOMIC || op->code == TW_OP_ATOMIC_CAS) && !has_instruction(r, op))
        emulate_atomic(r, op);
    else if (op->code == TW_OP_DIV && op->results[0]->type.dtype == TW_F32)
        r->copies[op->results[0]->id] =
            tw_ir_math(r->b, "quick_div", tw_rewrite_values(r, op->operands, 2), 2, TW_F32);
    else if (op->code == TW_OP_PRINT)
        prepare_print(r, op);
    else
        tw_rewrite_copy(r, op);
}

tw_function *tw_nvidia_prepare(tw_compiler *c, const tw_function *kernel,
                               const tw_nvidia_request *request)
{
    tw_nvidia_request copy = *request;
    return tw_rewrite(c, kernel, visit, &copy);
}
