/* Python's operators on tensors. */
#include "front/typing.h"

typedef struct {
    const char *user;
    tw_opcode code;
    bool divides;
    bool needs_integers;
    bool swaps;
} rule;

static const rule rules[] = {
    [TW_TOKEN_PLUS] = {.user = "`+`", .code = TW_OP_ADD},
    [TW_TOKEN_MINUS] = {.user = "`-`", .code = TW_OP_SUB},
    [TW_TOKEN_STAR] = {.user = "`*`", .code = TW_OP_MUL},
    [TW_TOKEN_SLASH] = {.user = "`/`", .code = TW_OP_DIV, .divides = true},
    [TW_TOKEN_FLOOR_DIVIDE] = {.user = "`//`", TW_OP_DIV, .divides = true, .needs_integers = true},
    [TW_TOKEN_PERCENT] = {.user = "`%`", .code = TW_OP_REM, .divides = true},
    [TW_TOKEN_AMPERSAND] = {.user = "`&`", .code = TW_OP_AND, .needs_integers = true},
    [TW_TOKEN_BAR] = {.user = "`|`", .code = TW_OP_OR, .needs_integers = true},
    [TW_TOKEN_CARET] = {.user = "`^`", .code = TW_OP_XOR, .needs_integers = true},
    [TW_TOKEN_SHIFT_LEFT] = {.user = "`<<`", .code = TW_OP_SHL, .needs_integers = true},
    [TW_TOKEN_SHIFT_RIGHT] = {.user = "`>>`", .code = TW_OP_SHR, .needs_integers = true},
    [TW_TOKEN_EQUAL] = {.user = "`==`", .code = TW_OP_EQ},
    [TW_TOKEN_NOT_EQUAL] = {.user = "`!=`", .code = TW_OP_NE},
    [TW_TOKEN_LESS] = {.user = "`<`", .code = TW_OP_LT},
    [TW_TOKEN_LESS_EQUAL] = {.user = "`<=`", .code = TW_OP_LE},
    [TW_TOKEN_GREATER] = {.user = "`>`", .code = TW_OP_LT, .swaps = true},
    [TW_TOKEN_GREATER_EQUAL] = {.user = "`>=`", .code = TW_OP_LE, .swaps = true},
};

tw_ref tw_tensor_unary(tw_front *f, tw_token_kind token, tw_ref x)
{
    if (token == TW_TOKEN_PLUS)
        return x;
    if (token == TW_TOKEN_NOT)
        return tw_tensor_of(f, tw_ir_not(&f->b, tw_tensor_as(f, x, TW_BOOL)->value));
    bool inverts = token == TW_TOKEN_TILDE;
    if (tw_tensor_is_pointer(x) || (inverts && tw_dtype_is_float(x->element.dtype)))
        tw_front_fail(f, "`%s` needs %s but found %s; cast it first", tw_token_spelling(token),
                      inverts ? "integers" : "numbers", tw_object_describe(f, x));
    return tw_tensor_of(f, inverts ? tw_ir_not(&f->b, x->value)
                                   : tw_ir_unary(&f->b, TW_OP_NEG, x->value));
}

static tw_ref offset_pointer(tw_front *f, tw_ref pointer, tw_ref count, bool backwards)
{
    tw_ref operands[] = {pointer, tw_to_tensor(f, count, "a pointer's offset")};
    tw_dtype dtype = operands[1]->value->type.dtype;
    if (!tw_dtype_is_integer(dtype))
        tw_front_fail(f, "a pointer's offset must be an integer but is %s; cast it to tl.int64",
                      tw_object_describe(f, count));
    /* Negating a narrow or unsigned count in its own type would wrap. */
    if (backwards && dtype != TW_I32)
        operands[1] = tw_tensor_as(f, operands[1], TW_I64);
    if (backwards)
        operands[1] = tw_tensor_unary(f, TW_TOKEN_MINUS, operands[1]);
    tw_tensors_broadcast(f, operands, 2);
    tw_value *value = tw_ir_binary(&f->b, TW_OP_OFFSET, operands[0]->value, operands[1]->value);
    return tw_tensor_new(f, pointer->element, value);
}

static tw_ref build(tw_front *f, tw_opcode code, tw_ref x, tw_ref y)
{
    return tw_tensor_of(f, tw_ir_binary(&f->b, code, x->value, y->value));
}

tw_ref tw_tensor_binary(tw_front *f, tw_token_kind token, tw_ref x, tw_ref y)
{
    if (token == TW_TOKEN_POWER)
        tw_front_fail(f, "tensors have no `**`; multiply, or use libdevice.pow");
    if (token == TW_TOKEN_AT)
        tw_front_fail(f, "tensors have no `@`; use tl.dot");
    if (token == TW_TOKEN_PLUS && tw_tensor_is_pointer(y) && !tw_tensor_is_pointer(x))
        return offset_pointer(f, y, x, false);
    if ((token == TW_TOKEN_PLUS || token == TW_TOKEN_MINUS) && tw_tensor_is_pointer(x))
        return offset_pointer(f, x, y, token == TW_TOKEN_MINUS);

    const rule *r = &rules[token];
    tw_ref operands[] = {x, y};
    tw_operands_unify(f, operands, r->user, r->divides);
    tw_dtype dtype = operands[0]->element.dtype;
    if (r->needs_integers && !tw_dtype_is_integer(dtype))
        tw_front_fail(f, "%s has invalid operands of type %s and %s; cast them to integers",
                      r->user, tw_object_str(f, tw_to_tensor(f, x, r->user)),
                      tw_object_str(f, tw_to_tensor(f, y, r->user)));
    tw_dtype working = token == TW_TOKEN_SLASH && tw_dtype_is_integer(dtype) ? TW_F32 : dtype;
    /* A signed value shifts in its sign even when the count makes the result unsigned. */
    if (token == TW_TOKEN_SHIFT_RIGHT && x->kind == TW_OBJECT_TENSOR &&
        tw_dtype_is_signed(x->element.dtype))
        working = tw_dtype_integer(tw_dtype_bits(dtype), true);
    tw_ref left = tw_tensor_as(f, operands[0], working);
    tw_ref result = build(f, r->code, left, tw_tensor_as(f, operands[1], working));
    return token == TW_TOKEN_SLASH ? result : tw_tensor_as(f, result, dtype);
}

tw_ref tw_tensor_compare(tw_front *f, tw_token_kind token, tw_ref x, tw_ref y)
{
    const rule *r = &rules[token];
    tw_ref operands[2];
    operands[0] = tw_to_tensor(f, x, r->user);
    operands[1] = tw_to_tensor(f, y, r->user);
    for (int i = 0; i < 2 && tw_tensor_is_pointer(x) && tw_tensor_is_pointer(y); i++)
        operands[i] = tw_tensor_as(f, operands[i], TW_U64);
    tw_operands_unify(f, operands, r->user, false);
    return build(f, r->code, operands[r->swaps], operands[!r->swaps]);
}

tw_ref tw_tensor_extremum(tw_front *f, tw_opcode code, tw_ref x, tw_ref y, const char *user)
{
    tw_ref operands[] = {x, y};
    for (int i = 0; i < 2; i++) {
        operands[i] = tw_to_tensor(f, operands[i], user);
        if (operands[i]->value->type.dtype == TW_BF16)
            operands[i] = tw_tensor_as(f, operands[i], TW_F32);
    }
    tw_operands_unify(f, operands, user, false);
    if (tw_dtype_is_integer(operands[0]->element.dtype))
        code = code == TW_OP_MIN || code == TW_OP_MIN_NAN ? TW_OP_MIN : TW_OP_MAX;
    return build(f, code, operands[0], operands[1]);
}
