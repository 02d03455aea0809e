#include "derive/slopes.h"

#include "base/text.h"
#include "derive/tiles.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *name;
    /* TW_OP_MATH if the prelude has a function for each slope, which takes the operands and then
       the result. Otherwise an op with the same slopes. */
    tw_opcode like;
    const char *slopes[2]; /* by operand; NULL if it is flat in that one */
} math_rule;

#define UNARY(name)       \
    {                     \
        name, TW_OP_MATH, \
        {                 \
            name "_slope" \
        }                 \
    }
#define BINARY(name)                            \
    {                                           \
        name, TW_OP_MATH,                       \
        {                                       \
            name "_slope", name "_second_slope" \
        }                                       \
    }

/* clang-format off */
static const math_rule math_rules[] = {
    UNARY("exp"), UNARY("exp2"), UNARY("exp10"), UNARY("expm1"),
    UNARY("log"), UNARY("log2"), UNARY("log10"), UNARY("log1p"),
    UNARY("sin"), UNARY("cos"), UNARY("tan"), UNARY("sinpi"), UNARY("cospi"),
    UNARY("asin"), UNARY("acos"), UNARY("atan"),
    UNARY("sinh"), UNARY("cosh"), UNARY("tanh"), UNARY("asinh"), UNARY("acosh"), UNARY("atanh"),
    UNARY("rsqrt"), UNARY("cbrt"), UNARY("rcbrt"), UNARY("integer_power"), UNARY("ldexp"),
    UNARY("erf"), UNARY("erfc"), UNARY("erfcx"), UNARY("erfinv"), UNARY("erfcinv"),
    UNARY("normcdf"), UNARY("normcdfinv"), UNARY("lgamma"), UNARY("tgamma"),
    UNARY("j0"), UNARY("j1"), UNARY("jn"), UNARY("y0"), UNARY("y1"), UNARY("yn"),
    UNARY("cyl_bessel_i0"), UNARY("cyl_bessel_i1"), UNARY("copysign"),
    BINARY("pow"), BINARY("atan2"), BINARY("fdim"),
    {"accurate_exp",    TW_OP_MATH,  {"exp_slope"}},
    {"hypot",           TW_OP_MATH,  {"norm_slope"}},
    {"norm4d",          TW_OP_MATH,  {"norm_slope"}},
    {"rhypot",          TW_OP_MATH,  {"rnorm_slope"}},
    {"rnorm4d",         TW_OP_MATH,  {"rnorm_slope"}},
    {"fmod",            TW_OP_REM,   {NULL}},
    {"remainder",       TW_OP_REM,   {NULL}},
    {"unfused_add",     TW_OP_ADD,   {NULL}},
    {"unfused_sub",     TW_OP_SUB,   {NULL}},
    {"unfused_mul",     TW_OP_MUL,   {NULL}},
    {"exact_div",       TW_OP_DIV,   {NULL}},
    {"directed_add",    TW_OP_ADD,   {NULL}},
    {"directed_sub",    TW_OP_SUB,   {NULL}},
    {"directed_mul",    TW_OP_MUL,   {NULL}},
    {"directed_div",    TW_OP_DIV,   {NULL}},
    {"directed_fma",    TW_OP_FMA,   {NULL}},
    {"directed_sqrt",   TW_OP_SQRT,  {NULL}},
    {"directed_narrow", TW_OP_CAST,  {NULL}},
    {"nextafter",       TW_OP_CAST,  {NULL}},
    {"round",           TW_OP_FLOOR, {NULL}},
    {"logb",            TW_OP_FLOOR, {NULL}},
    {"ilogb",           TW_OP_FLOOR, {NULL}},
    {"to_e2m1",         TW_OP_FLOOR, {NULL}},
};
/* clang-format on */

static const math_rule *rule_of(const tw_op *math)
{
    for (int i = 0; i < TW_COUNT_OF(math_rules); i++) {
        if (strcmp(math_rules[i].name, math->text) == 0)
            return &math_rules[i];
    }
    return NULL;
}

/* A norm has one slope for all its operands, which takes the one in question and the result. */
static bool is_norm(const math_rule *rule)
{
    return rule->slopes[0] && strstr(rule->slopes[0], "norm_slope");
}

static tw_opcode code_of(const tw_op *op)
{
    return op->code == TW_OP_MATH ? rule_of(op)->like : op->code;
}

bool tw_opcode_picks_extreme(tw_opcode code)
{
    return code == TW_OP_MIN || code == TW_OP_MAX || code == TW_OP_MIN_NAN || code == TW_OP_MAX_NAN;
}

bool tw_math_has_slopes(const tw_op *math)
{
    return rule_of(math) != NULL;
}

bool tw_op_is_flat_in(const tw_op *op, int operand)
{
    switch (code_of(op)) {
    case TW_OP_FLOOR:
    case TW_OP_CEIL:
    case TW_OP_TRUNC:
    case TW_OP_RINT:
    case TW_OP_HISTOGRAM:
        return true;
    case TW_OP_CAST:
    case TW_OP_GATHER:
        return operand > 0;
    case TW_OP_MATH:
        return !is_norm(rule_of(op)) && !rule_of(op)->slopes[operand];
    default:
        return false;
    }
}

typedef struct {
    const tw_primal *primal;
    const tw_op *op;
    tw_value *change;
} scaling;

static tw_value *widened(const scaling *s, tw_value *old)
{
    tw_value *value = tw_primal_get(s->primal, old);
    if (!tw_dtype_is_float(value->type.dtype))
        return value;
    return tw_ir_cast(s->primal->b, value, s->change->type.dtype);
}

static tw_value *input(const scaling *s, int position)
{
    return widened(s, s->op->operands[position]);
}

static tw_value *output(const scaling *s)
{
    return widened(s, s->op->results[0]);
}

static tw_value *times(const scaling *s, tw_value *slope)
{
    tw_builder *b = s->primal->b;
    tw_value *product = tw_ir_binary(b, TW_OP_MUL, s->change, slope);
    uint64_t bits = 0;
    if (tw_value_constant(slope, &bits) && isnormal(tw_float_decode(slope->type.dtype, bits)))
        return product;
    tw_value *counts = tw_ir_binary(b, TW_OP_AND, tw_tile_with(b, TW_OP_NE, s->change, 0),
                                    tw_tile_with(b, TW_OP_NE, slope, 0));
    return tw_change_where(b, counts, product);
}

static tw_value *quotient(tw_builder *b, double dividend, tw_value *divisor)
{
    return tw_ir_binary(b, TW_OP_DIV, tw_ir_float(b, divisor->type, dividend), divisor);
}

static tw_value *divisor_slope(const scaling *s)
{
    tw_builder *b = s->primal->b;
    return tw_ir_binary(b, TW_OP_MUL, output(s), quotient(b, -1, input(s, 1)));
}

static tw_value *modulus_slope(const scaling *s)
{
    tw_builder *b = s->primal->b;
    tw_value *taken = tw_ir_binary(b, TW_OP_SUB, output(s), input(s, 0));
    return tw_ir_unary(b, TW_OP_RINT, tw_ir_binary(b, TW_OP_DIV, taken, input(s, 1)));
}

static tw_value *apply_sign(const scaling *s)
{
    tw_builder *b = s->primal->b;
    tw_value *x = input(s, 0);
    tw_value *turned = tw_ir_select(b, tw_tile_with(b, TW_OP_LT, x, 0),
                                    tw_ir_unary(b, TW_OP_NEG, s->change), s->change);
    return tw_change_where(b, tw_tile_with(b, TW_OP_NE, x, 0), turned);
}

static tw_value *apply_extreme(const scaling *s, int operand)
{
    tw_builder *b = s->primal->b;
    tw_value *own = input(s, operand);
    tw_value *half = tw_ir_binary(b, TW_OP_MUL, s->change, tw_ir_float(b, own->type, 0.5));
    tw_value *ties = tw_ir_binary(b, TW_OP_EQ, own, input(s, !operand));
    return tw_change_where(b, tw_ir_binary(b, TW_OP_EQ, own, output(s)),
                           tw_ir_select(b, ties, half, s->change));
}

static tw_value *math_slope(const scaling *s, int operand)
{
    tw_builder *b = s->primal->b;
    const math_rule *rule = rule_of(s->op);
    tw_values arguments = {0};
    for (int i = 0; i < s->op->operand_count; i++) {
        if (i == operand || !is_norm(rule))
            TW_PUSH(b->c, &arguments, input(s, i));
    }
    TW_PUSH(b->c, &arguments, output(s));
    return tw_ir_math(b, rule->slopes[is_norm(rule) ? 0 : operand], arguments.items,
                      arguments.count, s->change->type.dtype);
}

tw_value *tw_slope_apply(const tw_primal *primal, const tw_op *op, int operand, tw_value *change)
{
    tw_builder *b = primal->b;
    const scaling *s = &(scaling){primal, op, change};
    tw_opcode code = code_of(op);
    if (tw_opcode_picks_extreme(code))
        return apply_extreme(s, operand);
    switch (code) {
    case TW_OP_ADD:
    case TW_OP_CAST:
        return change;
    case TW_OP_SUB:
        return operand ? tw_ir_unary(b, TW_OP_NEG, change) : change;
    case TW_OP_NEG:
        return tw_ir_unary(b, TW_OP_NEG, change);
    case TW_OP_MUL:
    case TW_OP_FMA:
        return operand == 2 ? change : times(s, input(s, !operand));
    case TW_OP_DIV:
        return times(s, operand ? divisor_slope(s) : quotient(b, 1, input(s, 1)));
    case TW_OP_REM:
        return operand ? times(s, modulus_slope(s)) : change;
    case TW_OP_SQRT:
        return times(s, quotient(b, 0.5, output(s)));
    case TW_OP_ABS:
        return apply_sign(s);
    case TW_OP_SELECT:
        return tw_change_where(b, operand == 1 ? input(s, 0) : tw_ir_not(b, input(s, 0)), change);
    case TW_OP_MATH:
        return times(s, math_slope(s, operand));
    default:
        TW_BUG(b->c, tw_format(b->c, "`%s` has no slope", tw_op_table[code].name));
    }
}

tw_value *tw_extreme_shares(const tw_primal *primal, const tw_op *reduce, tw_value *change)
{
    tw_builder *b = primal->b;
    int axis = (int)reduce->attributes[0];
    tw_value *tile = tw_primal_get(primal, reduce->operands[0]);
    tw_value *extreme = tw_primal_get(primal, reduce->results[0]);
    tw_value *wins = tw_ir_binary(b, TW_OP_EQ, tile, tw_tile_spread(b, extreme, tile->type, axis));
    tw_value *ones = tw_change_where(b, wins, tw_ir_float(b, change->type, 1));
    tw_value *share = quotient(b, 1, tw_tile_reduce(b, TW_OP_ADD, ones, axis));
    share = tw_tile_spread(b, share, tile->type, axis);
    return tw_change_where(b, wins, tw_ir_binary(b, TW_OP_MUL, change, share));
}
