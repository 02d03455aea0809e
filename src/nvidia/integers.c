/* Integer arithmetic, as ir/ops.h defines it. */
#include "nvidia/emit.h"

__extension__ typedef unsigned __int128 wide_unsigned;

static int width_of(const tw_reg *x)
{
    return x->kind == TW_B64 ? 64 : 32;
}

static tw_reg *like(tw_generator *g, const tw_reg *model, uint64_t bits)
{
    return tw_code_constant(g->code, model->kind, bits);
}

static tw_reg *binary(tw_generator *g, const char *name, bool is_signed, tw_reg *x, tw_reg *y)
{
    return tw_code_value(g->code, x->kind, "%s.%s %=, %r, %v", name,
                         tw_integer_type(x->kind, is_signed), x, y);
}

static tw_reg *subtract(tw_generator *g, tw_reg *x, tw_reg *y)
{
    return y->is_constant ? tw_code_add(g->code, x, like(g, y, -y->bits))
                          : binary(g, "sub", true, x, y);
}

static tw_reg *shift_right(tw_generator *g, bool is_signed, tw_reg *x, int count)
{
    return count ? binary(g, "shr", is_signed, x, tw_code_word(g->code, (uint32_t)count)) : x;
}

/* ptxas leaves a division by a constant as it is, so this multiplies by a reciprocal, as Granlund
   and Montgomery describe. */
static tw_reg *divide_by_constant(tw_generator *g, bool is_signed, tw_reg *x, uint64_t divisor)
{
    int width = width_of(x);
    bool is_negative = is_signed && (int64_t)divisor < 0;
    uint64_t size = is_negative ? -divisor : divisor;
    TW_INVARIANT(g->c, size > 0);
    int log = size > 1 ? 64 - __builtin_clzll(size - 1) : 0;
    bool is_power = !(size & (size - 1));
    tw_reg *quotient = x;
    if (!is_signed && is_power) {
        quotient = shift_right(g, false, x, log);
    } else if (!is_signed) {
        wide_unsigned excess = ((wide_unsigned)1 << log) - size;
        tw_reg *factor = like(g, x, (uint64_t)((excess << width) / size) + 1);
        tw_reg *high = binary(g, "mul.hi", false, x, factor);
        tw_reg *mean = tw_code_add(g->code, shift_right(g, false, subtract(g, x, high), 1), high);
        quotient = shift_right(g, false, mean, log - 1);
    } else if (is_power && log > 0) {
        tw_reg *bias = shift_right(g, false, shift_right(g, true, x, width - 1), width - log);
        quotient = shift_right(g, true, tw_code_add(g->code, x, bias), log);
    } else if (!is_power) {
        tw_reg *factor = like(g, x, (uint64_t)(((wide_unsigned)1 << (width + log - 1)) / size) + 1);
        tw_reg *high = tw_code_add(g->code, binary(g, "mul.hi", true, x, factor), x);
        quotient =
            subtract(g, shift_right(g, true, high, log - 1), shift_right(g, true, x, width - 1));
    }
    return is_negative ? subtract(g, like(g, x, 0), quotient) : quotient;
}

static tw_reg *divide(tw_generator *g, tw_opcode code, tw_dtype dtype, tw_reg *x, tw_reg *y)
{
    bool is_signed = tw_dtype_is_signed(dtype);
    tw_reg *zero = like(g, x, 0);
    if (tw_reg_is(y, 0))
        return zero;
    if (y->is_constant) {
        if (x->is_constant && !(x->bits >> (width_of(x) - 1)) && !(y->bits >> (width_of(y) - 1)))
            return like(g, x, code == TW_OP_DIV ? x->bits / y->bits : x->bits % y->bits);
        tw_reg *quotient = divide_by_constant(g, is_signed, x, tw_integer_wrap(dtype, y->bits));
        return code == TW_OP_DIV ? quotient
                                 : subtract(g, x, tw_code_multiply(g->code, quotient, y));
    }
    tw_reg *by_zero = tw_code_compare(g->code, TW_OP_EQ, false, y, zero);
    tw_reg *divisor = tw_code_select(g->code, by_zero, like(g, y, 1), y);
    tw_reg *quotient = binary(g, "div", is_signed, x, divisor);
    /* PTX leaves the sign of `rem` to the machine. */
    if (code == TW_OP_REM)
        return subtract(g, x, tw_code_multiply(g->code, quotient, divisor));
    return tw_code_select(g->code, by_zero, zero, quotient);
}

/* The instructions clamp a count of 32 bits. */
static tw_reg *shift(tw_generator *g, tw_opcode code, bool is_signed, tw_reg *x, tw_reg *count)
{
    if (count->is_constant)
        count = tw_code_word(g->code, count->bits < 64 ? (uint32_t)count->bits : 64);
    else if (count->kind == TW_B64)
        count = tw_gen_cast(g, binary(g, "min", false, count, like(g, count, 64)), TW_U64, TW_U32);
    if (code == TW_OP_SHR)
        return binary(g, "shr", is_signed, x, count);
    return tw_code_value(g->code, x->kind, "shl.%s %=, %r, %v", tw_reg_type(x->kind), x, count);
}

static tw_reg *count_bits(tw_generator *g, tw_opcode code, tw_dtype dtype, tw_reg *x)
{
    int bits = tw_dtype_bits(dtype);
    x = tw_gen_wrap(g, x, dtype == TW_BOOL ? dtype : tw_dtype_integer(bits, false));
    tw_reg *count = tw_code_value(g->code, TW_B32, "%s.%s %=, %r",
                                  code == TW_OP_POPCOUNT ? "popc" : "clz", tw_reg_type(x->kind), x);
    if (code == TW_OP_LEADING_ZEROS)
        count = subtract(g, count, tw_code_word(g->code, (uint32_t)(width_of(x) - bits)));
    return x->kind == TW_B64 ? tw_gen_cast(g, count, TW_U32, TW_U64) : count;
}

/* In the register's whole width. */
static tw_reg *unwrapped(tw_generator *g, tw_opcode code, tw_dtype dtype, tw_reg *x, tw_reg *y)
{
    bool is_signed = tw_dtype_is_signed(dtype);
    switch (code) {
    case TW_OP_ADD:
        return tw_code_add(g->code, x, y);
    case TW_OP_SUB:
        return subtract(g, x, y);
    case TW_OP_MUL:
        return tw_code_multiply(g->code, x, y);
    case TW_OP_DIV:
    case TW_OP_REM:
        return divide(g, code, dtype, x, y);
    case TW_OP_NEG:
        return subtract(g, like(g, x, 0), x);
    case TW_OP_ABS:
        if (!is_signed)
            return x;
        return tw_code_value(g->code, x->kind, "abs.%s %=, %r", tw_integer_type(x->kind, true), x);
    case TW_OP_SHL:
    case TW_OP_SHR:
        return shift(g, code, is_signed, x, y);
    case TW_OP_MUL_HIGH:
        if (tw_dtype_bits(dtype) >= 32)
            return binary(g, "mul.hi", is_signed, x, y);
        return shift_right(g, is_signed, tw_code_multiply(g->code, x, y), tw_dtype_bits(dtype));
    case TW_OP_LEADING_ZEROS:
    case TW_OP_POPCOUNT:
        return count_bits(g, code, dtype, x);
    default:
        TW_BUG(g->c, "an op on integers has no instruction");
    }
}

tw_reg *tw_gen_integer_op(tw_generator *g, tw_opcode code, tw_dtype dtype, tw_reg *x, tw_reg *y)
{
    bool is_signed = tw_dtype_is_signed(dtype);
    y = y ? y : x; /* an op with one operand ignores it */
    if (code == TW_OP_AND)
        return tw_code_and(g->code, x, y);
    if (code == TW_OP_OR)
        return tw_code_or(g->code, x, y);
    if (code == TW_OP_XOR)
        return tw_code_xor(g->code, x, y);
    if (dtype == TW_BOOL) {
        x = tw_gen_to_word(g, x, TW_BOOL);
        y = tw_gen_to_word(g, y, TW_BOOL);
    }
    if (tw_opcode_compares(code))
        return tw_code_compare(g->code, code, is_signed, x, y);
    tw_reg *result = code == TW_OP_MIN || code == TW_OP_MAX
                         ? binary(g, tw_op_table[code].name, is_signed, x, y)
                         : tw_gen_wrap(g, unwrapped(g, code, dtype, x, y), dtype);
    return dtype == TW_BOOL ? tw_gen_cast(g, result, TW_U8, TW_BOOL) : result;
}
