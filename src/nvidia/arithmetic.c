/* One element of an element-wise op. Floats name their rounding, so that ptxas fuses nothing. */
#include "nvidia/emit.h"

#include <math.h>
#include <string.h>

bool tw_gen_computes(const char *name)
{
    return strcmp(name, "exp") == 0 || strcmp(name, "exp2") == 0 || strcmp(name, "rsqrt") == 0 ||
           strcmp(name, "quick_div") == 0;
}

static tw_reg *approximate(tw_generator *g, const char *name, tw_reg *const *operands)
{
    tw_reg *x = operands[0];
    if (strcmp(name, "quick_div") == 0)
        return tw_code_value(g->code, TW_B32, "div.full.f32 %=, %r, %r", x, operands[1]);
    if (strcmp(name, "exp") == 0) {
        tw_reg *factor = tw_code_constant(g->code, TW_B32, tw_float_encode(TW_F32, M_LOG2E));
        x = tw_code_value(g->code, TW_B32, "mul.rn.f32 %=, %r, %r", x, factor);
    }
    return tw_code_value(g->code, TW_B32, "%s.approx.f32 %=, %r",
                         strcmp(name, "rsqrt") == 0 ? "rsqrt" : "ex2", x);
}

static const char *float_instruction(tw_generator *g, tw_opcode code, bool is_wide)
{
    switch (code) {
    case TW_OP_ADD:
        return "add.rn";
    case TW_OP_SUB:
        return "sub.rn";
    case TW_OP_MUL:
        return "mul.rn";
    case TW_OP_DIV:
        return "div.rn";
    case TW_OP_FMA:
        return "fma.rn";
    case TW_OP_SQRT:
        return "sqrt.rn";
    case TW_OP_NEG:
    case TW_OP_ABS:
    case TW_OP_MIN:
    case TW_OP_MAX:
        return tw_op_table[code].name;
    case TW_OP_MIN_NAN:
        return is_wide ? "min" : "min.NaN";
    case TW_OP_MAX_NAN:
        return is_wide ? "max" : "max.NaN";
    case TW_OP_FLOOR:
        return is_wide ? "cvt.rmi.f64" : "cvt.rmi.f32";
    case TW_OP_CEIL:
        return is_wide ? "cvt.rpi.f64" : "cvt.rpi.f32";
    case TW_OP_TRUNC:
        return is_wide ? "cvt.rzi.f64" : "cvt.rzi.f32";
    case TW_OP_RINT:
        return is_wide ? "cvt.rni.f64" : "cvt.rni.f32";
    case TW_OP_EQ:
        return "setp.eq";
    case TW_OP_NE:
        return "setp.neu";
    case TW_OP_LT:
        return "setp.lt";
    case TW_OP_LE:
        return "setp.le";
    default:
        TW_BUG(g->c, "an op on floats has no instruction");
    }
}

static tw_reg *float_op(tw_generator *g, const tw_op *op, tw_reg *const *x)
{
    static const char *const formats[] = {"%s.%s %=, %r", "%s.%s %=, %r, %r",
                                          "%s.%s %=, %r, %r, %r"};
    bool is_wide = x[0]->kind == TW_B64;
    tw_reg *result = tw_code_value(
        g->code, tw_kind_of(op->results[0]->type.dtype), formats[op->operand_count - 1],
        float_instruction(g, op->code, is_wide), is_wide ? "f64" : "f32", x[0], x[1], x[2]);
    if (!is_wide || (op->code != TW_OP_MIN_NAN && op->code != TW_OP_MAX_NAN))
        return result;
    tw_reg *has_nan = tw_code_value(g->code, TW_PREDICATE, "setp.nan.f64 %=, %r, %r", x[0], x[1]);
    tw_reg *nan = tw_code_constant(g->code, TW_B64, tw_float_encode(TW_F64, NAN));
    return tw_code_select(g->code, has_nan, nan, result);
}

static tw_reg *offset_pointer(tw_generator *g, const tw_op *op, tw_reg *pointer, tw_reg *count)
{
    int size = (int)tw_dtype_size(op->operands[0]->type.pointee);
    tw_dtype dtype = op->operands[1]->type.dtype;
    tw_reg *bytes = NULL;
    if (count->kind == TW_B32 && !count->is_constant)
        bytes = tw_code_value(g->code, TW_B64, "mul.wide.%s %=, %r, %d",
                              tw_integer_type(TW_B32, tw_dtype_is_signed(dtype)), count, size);
    else
        bytes = tw_code_multiply(g->code, tw_gen_cast(g, count, dtype, TW_I64),
                                 tw_code_constant(g->code, TW_B64, (uint64_t)size));
    return tw_code_add(g->code, pointer, bytes);
}

tw_reg *tw_gen_elementwise(tw_generator *g, const tw_op *op, tw_reg *const *operands)
{
    tw_dtype from = op->operands[0]->type.dtype;
    tw_dtype to = op->results[0]->type.dtype;
    switch (op->code) {
    case TW_OP_SELECT:
        return tw_code_select(g->code, operands[0], operands[1], operands[2]);
    case TW_OP_CAST:
        return tw_gen_cast(g, operands[0], from, to);
    case TW_OP_BITCAST:
        return tw_gen_bitcast(g, operands[0], from, to);
    case TW_OP_OFFSET:
        return offset_pointer(g, op, operands[0], operands[1]);
    case TW_OP_MATH:
        return approximate(g, op->text, operands);
    default:
        return tw_dtype_is_float(from)
                   ? float_op(g, op, operands)
                   : tw_gen_integer_op(g, op->code, from, operands[0], operands[1]);
    }
}
