/* The element-wise `tl` functions, and `dot`. */
#include "front/builtin.h"

#include <string.h>

static tw_ref run_to_tensor(tw_front *f, const tw_call *call)
{
    return tw_call_tensor(f, call, 0);
}

static tw_ref run_cast(tw_front *f, const tw_call *call)
{
    static const char *const roundings[] = {"rtne", "rtz", NULL};
    tw_ref x = tw_call_tensor(f, call, 0);
    tw_element element = tw_call_dtype(f, call, 1);
    if (tw_call_flag(f, call, 3))
        return tw_tensor_bitcast(f, x, element);
    int rounding = tw_call_choice(f, call, 2, roundings);
    if (rounding < 0 || tw_element_equal(x->element, element))
        return tw_tensor_cast(f, x, element);
    tw_dtype from = x->value->type.dtype;
    tw_dtype to = tw_element_type(element).dtype;
    if (!tw_dtype_is_float(from) || !tw_dtype_is_float(to) ||
        tw_dtype_bits(to) >= tw_dtype_bits(from))
        tw_call_reject(f, call, 2, "None, unless the cast is from a float to a narrower float");
    return tw_tensor_of(f, tw_ir_cast_rounded(&f->b, x->value, to, (tw_rounding)rounding));
}

static tw_ref run_where(tw_front *f, const tw_call *call)
{
    tw_ref operands[] = {tw_tensor_as(f, tw_call_tensor(f, call, 0), TW_BOOL), call->args[1],
                         call->args[2]};
    bool are_pointers = tw_tensor_is_pointer(operands[1]) && tw_tensor_is_pointer(operands[2]);
    if (!are_pointers)
        tw_operands_unify(f, operands + 1, call->name, false);
    tw_element element = operands[1]->element;
    tw_element other = operands[2]->element;
    element.is_const = other.is_const = element.is_const || other.is_const;
    if (!tw_element_equal(element, other))
        tw_call_reject(f, call, 2, tw_format(f->c, "a %s, as `x` is", tw_element_name(f, element)));
    tw_tensors_broadcast(f, operands, TW_COUNT_OF(operands));
    return tw_tensor_new(
        f, element,
        tw_ir_select(&f->b, operands[0]->value, operands[1]->value, operands[2]->value));
}

static tw_ref run_operator(tw_front *f, const tw_call *call)
{
    return tw_tensor_binary(f, (tw_token_kind)call->variant, call->args[0], call->args[1]);
}

static tw_ref run_logical(tw_front *f, const tw_call *call)
{
    tw_ref x = tw_tensor_as(f, tw_call_tensor(f, call, 0), TW_BOOL);
    tw_ref y = tw_tensor_as(f, tw_call_tensor(f, call, 1), TW_BOOL);
    return tw_tensor_binary(f, (tw_token_kind)call->variant, x, y);
}

/* tl.PropagateNan.NONE is zero. */
tw_opcode tw_call_extremum(tw_front *f, const tw_call *call, int index, tw_opcode code)
{
    tw_ref mode = call->args[index];
    if (mode->kind == TW_OBJECT_FOREIGN)
        mode = tw_host_convert(f, "int", mode, TW_OBJECT_INT);
    tw_wide propagates = 0;
    if (!tw_object_known_integer(mode, &propagates))
        tw_call_reject(f, call, index, "tl.PropagateNan.NONE or tl.PropagateNan.ALL");
    return !propagates ? code : code == TW_OP_MIN ? TW_OP_MIN_NAN : TW_OP_MAX_NAN;
}

static tw_ref run_extremum(tw_front *f, const tw_call *call)
{
    tw_opcode code = tw_call_extremum(f, call, 2, (tw_opcode)call->variant);
    return tw_tensor_extremum(f, code, call->args[0], call->args[1], call->name);
}

static tw_ref run_clamp(tw_front *f, const tw_call *call)
{
    tw_ref raised = tw_tensor_extremum(f, tw_call_extremum(f, call, 3, TW_OP_MAX), call->args[0],
                                       call->args[1], call->name);
    return tw_tensor_extremum(f, tw_call_extremum(f, call, 3, TW_OP_MIN), raised, call->args[2],
                              call->name);
}

static tw_ref run_abs(tw_front *f, const tw_call *call)
{
    tw_ref x = tw_call_tensor(f, call, 0);
    if (tw_tensor_is_pointer(x))
        tw_call_reject(f, call, 0, "numbers");
    tw_dtype dtype = x->element.dtype;
    if (tw_dtype_is_integer(dtype) && !tw_dtype_is_signed(dtype))
        return x;
    return tw_tensor_of(f, tw_ir_unary(&f->b, TW_OP_ABS, x->value));
}

static tw_ref read_float(tw_front *f, const tw_call *call, int index)
{
    tw_ref x = tw_call_tensor(f, call, index);
    if (!tw_dtype_is_float(x->value->type.dtype))
        tw_call_reject(f, call, index, "floating point; convert it with .to(tl.float32)");
    return x;
}

/* Narrow floats are computed in fp32. `name` is given for a `math` op. */
static tw_ref apply_to_float(tw_front *f, const tw_call *call, tw_opcode code, const char *name)
{
    tw_ref x = read_float(f, call, 0);
    tw_dtype dtype = x->element.dtype;
    tw_dtype working = tw_dtype_is_narrow(dtype) ? TW_F32 : dtype;
    tw_value *value = tw_ir_cast(&f->b, x->value, working);
    value = name ? tw_ir_math(&f->b, name, &value, 1, working) : tw_ir_unary(&f->b, code, value);
    return tw_tensor_of(f, tw_ir_cast(&f->b, value, dtype));
}

static tw_ref run_float_op(tw_front *f, const tw_call *call)
{
    return apply_to_float(f, call, (tw_opcode)call->variant, NULL);
}

enum {
    EXP,
    EXP2,
    LOG,
    LOG2,
    SIN,
    COS,
    ERF,
    RSQRT
};

static tw_ref run_float_function(tw_front *f, const tw_call *call)
{
    static const char *const names[] = {
        [EXP] = "exp", [EXP2] = "exp2", [LOG] = "log", [LOG2] = "log2",
        [SIN] = "sin", [COS] = "cos",   [ERF] = "erf", [RSQRT] = "rsqrt",
    };
    return apply_to_float(f, call, TW_OP_MATH, names[call->variant]);
}

/* Unlike `/`, this keeps a narrow type that both operands have. */
static tw_ref run_divide(tw_front *f, const tw_call *call)
{
    tw_ref x = read_float(f, call, 0);
    tw_ref y = read_float(f, call, 1);
    tw_dtype dtype = tw_common_dtype(x->element.dtype, y->element.dtype);
    tw_ref quotient = tw_tensor_binary(f, TW_TOKEN_SLASH, x, y);
    /* A GPU's plain division is approximate. */
    const tw_op *plain = tw_value_defined_by(quotient->value, TW_OP_DIV);
    if (plain && (call->variant || tw_call_flag(f, call, 2)))
        quotient = tw_tensor_of(
            f, tw_ir_math(&f->b, "exact_div", plain->operands, 2, quotient->element.dtype));
    return tw_tensor_as(f, quotient, dtype);
}

/* Types each literal on its own, and then promotes all the operands together. */
static void read_promoted(tw_front *f, const tw_call *call, tw_ref *operands, int count)
{
    tw_dtype dtype = TW_BOOL;
    for (int i = 0; i < count; i++) {
        operands[i] = tw_call_tensor(f, call, i);
        if (tw_tensor_is_pointer(operands[i]))
            tw_call_reject(f, call, i, "numbers");
        dtype = i ? tw_common_dtype(dtype, operands[i]->element.dtype) : operands[i]->element.dtype;
    }
    for (int i = 0; i < count; i++)
        operands[i] = tw_tensor_as(f, operands[i], dtype);
    tw_tensors_broadcast(f, operands, count);
}

static tw_ref run_fma(tw_front *f, const tw_call *call)
{
    tw_ref x[3];
    read_promoted(f, call, x, TW_COUNT_OF(x));
    if (tw_dtype_is_float(x[0]->element.dtype))
        return tw_tensor_of(f, tw_ir_fma(&f->b, x[0]->value, x[1]->value, x[2]->value));
    return tw_tensor_binary(f, TW_TOKEN_PLUS, tw_tensor_binary(f, TW_TOKEN_STAR, x[0], x[1]), x[2]);
}

static tw_ref run_umulhi(tw_front *f, const tw_call *call)
{
    tw_ref x[2];
    read_promoted(f, call, x, TW_COUNT_OF(x));
    tw_dtype dtype = x[0]->element.dtype;
    if (!tw_dtype_is_integer(dtype) || tw_dtype_bits(dtype) < 32)
        tw_front_fail(f, "%s needs integers of 32 or 64 bits but found %s; cast them", call->name,
                      tw_object_describe(f, x[0]));
    for (int i = 0; i < TW_COUNT_OF(x); i++)
        x[i] = tw_tensor_as(f, x[i], tw_dtype_integer(tw_dtype_bits(dtype), false));
    tw_value *high = tw_ir_binary(&f->b, TW_OP_MUL_HIGH, x[0]->value, x[1]->value);
    return tw_tensor_of(f, tw_ir_cast(&f->b, high, dtype));
}

static tw_precision read_precision(tw_front *f, const tw_call *call, int index)
{
    static const char *const names[] = {"ieee", "tf32", "tf32x3", "bf16x3", "bf16x6", NULL};
    static const tw_precision precisions[] = {TW_PRECISION_IEEE, TW_PRECISION_TF32,
                                              TW_PRECISION_TF32X3, TW_PRECISION_TF32X3,
                                              TW_PRECISION_TF32X3};
    int allow_tf32 = index + 1;
    int choice = tw_call_choice(f, call, index, names);
    if (!tw_call_has(call, allow_tf32))
        return choice < 0 ? TW_PRECISION_DEFAULT : precisions[choice];
    if (choice >= 0)
        tw_call_reject(f, call, allow_tf32, "left out when `input_precision` is given");
    return tw_call_flag(f, call, allow_tf32) ? TW_PRECISION_DEFAULT : TW_PRECISION_IEEE;
}

enum {
    DOT_LEFT,
    DOT_RIGHT,
    DOT_ACCUMULATOR,
    DOT_PRECISION,
    DOT_IMPRECISE_TERMS = 5,
    DOT_OUT_DTYPE
};

static tw_type product_shape(tw_front *f, const tw_call *call, tw_type left, tw_type right)
{
    int rank = left.rank;
    bool agree = rank >= 2 && right.rank == rank;
    for (int i = 0; agree && i < rank - 2; i++)
        agree = left.shape[i] == right.shape[i];
    if (!agree)
        tw_front_fail(f,
                      "%s: the shapes are %s and %s, but must be [M, K] and [K, N], after any "
                      "batch axes that both have",
                      call->name, tw_shape_text(f, left), tw_shape_text(f, right));
    if (left.shape[rank - 1] != right.shape[rank - 2])
        tw_front_fail(f,
                      "%s: the left tile has %d columns but the right has %d rows; they must match",
                      call->name, left.shape[rank - 1], right.shape[rank - 2]);
    int64_t lengths[TW_MAX_RANK];
    for (int i = 0; i < rank; i++)
        lengths[i] = (i < rank - 1 ? left : right).shape[i];
    return tw_shape_new(f, rank, lengths);
}

static tw_value *with_one_batch_axis(tw_front *f, tw_value *x)
{
    if (x->type.rank <= 3)
        return x;
    int64_t rows = x->type.shape[x->type.rank - 2];
    int64_t columns = x->type.shape[x->type.rank - 1];
    int64_t lengths[] = {tw_type_count(x->type) / (rows * columns), rows, columns};
    return tw_ir_reshape(&f->b, x, tw_shape_new(f, TW_COUNT_OF(lengths), lengths));
}

static tw_dtype product_dtype(tw_front *f, const tw_call *call, tw_dtype input)
{
    tw_ref accumulator = call->args[DOT_ACCUMULATOR];
    tw_dtype asked =
        accumulator->kind == TW_OBJECT_TENSOR ? accumulator->value->type.dtype : TW_F32;
    if (tw_call_has(call, DOT_OUT_DTYPE))
        asked = tw_element_type(tw_call_dtype(f, call, DOT_OUT_DTYPE)).dtype;
    if (tw_dtype_is_integer(input))
        return TW_I32;
    bool may_choose = tw_dtype_is_narrow(input) && input != TW_BF16;
    bool is_refused = asked == TW_BF16 || (may_choose && asked != TW_F16 && asked != TW_F32);
    if (is_refused && tw_call_has(call, DOT_OUT_DTYPE))
        tw_call_reject(f, call, DOT_OUT_DTYPE, "tl.float32 or tl.float16; cast the result instead");
    if (may_choose && asked == TW_F16)
        return TW_F16;
    return input == TW_F64 ? TW_F64 : TW_F32;
}

static bool is_float8(tw_dtype dtype)
{
    return tw_dtype_is_float(dtype) && tw_dtype_bits(dtype) == 8;
}

/* Some tensor cores drop bits from sums of fp8 products. A limit on the terms of such a sum keeps
   the addend out of it, and if the product alone is too long it asks for exact sums. */
static tw_value *float8_product(tw_front *f, const tw_call *call, tw_value *left, tw_value *right,
                                tw_value *addend)
{
    if (!tw_call_has(call, DOT_IMPRECISE_TERMS) || addend->type.dtype != TW_F32)
        return tw_ir_dot(&f->b, left, right, addend, TW_PRECISION_DEFAULT);
    if (tw_call_integer(f, call, DOT_IMPRECISE_TERMS) < left->type.shape[left->type.rank - 1])
        return tw_ir_dot(&f->b, left, right, addend, TW_PRECISION_IEEE);
    tw_value *zero = tw_ir_constant(&f->b, addend->type, 0);
    tw_value *product = tw_ir_dot(&f->b, left, right, zero, TW_PRECISION_DEFAULT);
    return tw_call_has(call, DOT_ACCUMULATOR) ? tw_ir_binary(&f->b, TW_OP_ADD, addend, product)
                                              : product;
}

static tw_ref run_dot(tw_front *f, const tw_call *call)
{
    tw_value *left = tw_call_tensor(f, call, DOT_LEFT)->value;
    tw_value *right = tw_call_tensor(f, call, DOT_RIGHT)->value;
    tw_type shaped = product_shape(f, call, left->type, right->type);
    tw_dtype input = left->type.dtype;
    if (!tw_dtype_is_float(input) && input != TW_I8 && input != TW_U8)
        tw_call_reject(f, call, DOT_LEFT, "floats or 8-bit integers; cast it");
    if (right->type.dtype != input && !(is_float8(input) && is_float8(right->type.dtype)))
        tw_front_fail(f, "%s: the left tile is %s but the right is %s; cast them to one dtype",
                      call->name, tw_object_str(f, call->args[DOT_LEFT]),
                      tw_object_str(f, call->args[DOT_RIGHT]));
    tw_type type = tw_type_with_dtype(shaped, product_dtype(f, call, input));
    tw_value *addend = tw_call_has(call, DOT_ACCUMULATOR)
                           ? tw_call_tensor(f, call, DOT_ACCUMULATOR)->value
                           : tw_ir_constant(&f->b, type, 0);
    if (!tw_type_equal(addend->type, type))
        tw_call_reject(f, call, DOT_ACCUMULATOR,
                       tw_object_str(f, tw_object_type(f, tw_element_number(type.dtype), type)));
    tw_precision precision = read_precision(f, call, DOT_PRECISION);
    left = with_one_batch_axis(f, left);
    right = with_one_batch_axis(f, right);
    addend = with_one_batch_axis(f, addend);
    tw_value *product = is_float8(input) ? float8_product(f, call, left, right, addend)
                                         : tw_ir_dot(&f->b, left, right, addend, precision);
    return tw_tensor_of(f, tw_ir_reshape(&f->b, product, shaped));
}

/* Gives the `dot` that the prelude has just made its scales and codes. */
static tw_ref run_private_encode(tw_front *f, const tw_call *call)
{
    tw_op *dot = tw_value_defined_by(tw_call_tensor(f, call, 0)->value, TW_OP_DOT);
    TW_INVARIANT(f->c, dot);
    tw_value **operands = TW_NEW_ARRAY(f->c, tw_value *, TW_DOT_MOST_OPERANDS);
    for (int i = 0; i < TW_DOT_MOST_OPERANDS; i++)
        operands[i] = i < TW_DOT_SCALES ? dot->operands[i]
                                        : tw_call_tensor(f, call, 1 + i - TW_DOT_SCALES)->value;
    dot->operands = operands;
    dot->operand_count = TW_DOT_MOST_OPERANDS;
    return call->args[0];
}

static tw_ref run_private_math(tw_front *f, const tw_call *call)
{
    tw_ref given = call->args[2];
    TW_INVARIANT(f->c, given->count > 0);
    tw_ref *operands = TW_NEW_ARRAY(f->c, tw_ref, given->count);
    tw_value **values = TW_NEW_ARRAY(f->c, tw_value *, given->count);
    for (int i = 0; i < given->count; i++) {
        operands[i] = tw_to_tensor(f, given->items[i], call->name);
        if (tw_tensor_is_pointer(operands[i]))
            tw_call_reject(f, call, 2, "numbers");
    }
    tw_tensors_broadcast(f, operands, given->count);
    for (int i = 0; i < given->count; i++)
        values[i] = operands[i]->value;
    const char *name = tw_call_string(f, call, 0);
    return tw_tensor_of(
        f, tw_ir_math(&f->b, name, values, given->count, tw_call_dtype(f, call, 1).dtype));
}

static tw_ref run_private_op(tw_front *f, const tw_call *call)
{
    static const tw_opcode codes[] = {TW_OP_RINT, TW_OP_TRUNC, TW_OP_SCALE, TW_OP_LEADING_ZEROS,
                                      TW_OP_POPCOUNT};
    const char *name = tw_call_string(f, call, 0);
    tw_value *x = tw_call_tensor(f, call, 1)->value;
    for (int i = 0; i < TW_COUNT_OF(codes); i++) {
        if (strcmp(name, tw_op_table[codes[i]].name) != 0)
            continue;
        bool counts_bits = codes[i] == TW_OP_LEADING_ZEROS || codes[i] == TW_OP_POPCOUNT;
        if (!(counts_bits ? tw_dtype_is_integer : tw_dtype_is_float)(x->type.dtype))
            tw_call_reject(f, call, 1, counts_bits ? "integers" : "floats");
        if (tw_op_table[codes[i]].operand_count == 1)
            return tw_tensor_of(f, tw_ir_unary(&f->b, codes[i], x));
        return tw_tensor_of(f, tw_ir_binary(&f->b, codes[i], x, tw_call_tensor(f, call, 2)->value));
    }
    TW_BUG(f->c, "the prelude names an unknown op");
}

const tw_builtin tw_math_builtins[] = {
    {"tl.to_tensor", "x", run_to_tensor, 0},
    {"tl.cast", "input, dtype, fp_downcast_rounding=None, bitcast=False", run_cast, 0},
    {"tl.where", "condition, x, y", run_where, 0},
    {"tl.add", "x, y, sanitize_overflow=True", run_operator, TW_TOKEN_PLUS},
    {"tl.sub", "x, y, sanitize_overflow=True", run_operator, TW_TOKEN_MINUS},
    {"tl.mul", "x, y, sanitize_overflow=True", run_operator, TW_TOKEN_STAR},
    {"tensor.logical_and", "self, other", run_logical, TW_TOKEN_AMPERSAND},
    {"tensor.logical_or", "self, other", run_logical, TW_TOKEN_BAR},
    {"tl.minimum", "x, y, propagate_nan=0", run_extremum, TW_OP_MIN},
    {"tl.maximum", "x, y, propagate_nan=0", run_extremum, TW_OP_MAX},
    {"tl.clamp", "x, min, max, propagate_nan=0", run_clamp, 0},
    {"tl.abs", "x", run_abs, 0},
    {"tl.sqrt", "x", run_float_op, TW_OP_SQRT},
    {"tl.sqrt_rn", "x", run_float_op, TW_OP_SQRT},
    {"tl.floor", "x", run_float_op, TW_OP_FLOOR},
    {"tl.ceil", "x", run_float_op, TW_OP_CEIL},
    {"tl.exp", "x", run_float_function, EXP},
    {"tl.exp2", "x", run_float_function, EXP2},
    {"tl.log", "x", run_float_function, LOG},
    {"tl.log2", "x", run_float_function, LOG2},
    {"tl.sin", "x", run_float_function, SIN},
    {"tl.cos", "x", run_float_function, COS},
    {"tl.erf", "x", run_float_function, ERF},
    {"tl.rsqrt", "x", run_float_function, RSQRT},
    {"tl.fdiv", "x, y, ieee_rounding=False, approx=False", run_divide, false},
    {"tl.div_rn", "x, y", run_divide, true},
    {"tl.fma", "x, y, z", run_fma, 0},
    {"tl.umulhi", "x, y", run_umulhi, 0},
    {"tl.dot",
     "input, other, acc=None, input_precision=None, allow_tf32=None, max_num_imprecise_acc=None, "
     "out_dtype=None",
     run_dot, 0},
    {"tl._encode", "product, left_scales, right_scales, left_codes, right_codes",
     run_private_encode, 0},
    {"tl._math", "name, dtype, *operands", run_private_math, 0},
    {"tl._op", "name, x, y=None", run_private_op, 0},
    {0},
};
