/* The casts that tw_pass_expand leaves: a narrow float goes only to and from fp32. */
#include "nvidia/emit.h"

static const char *ptx_type(tw_dtype dtype)
{
    switch (dtype) {
    case TW_F16:
        return "f16";
    case TW_BF16:
        return "bf16";
    case TW_F32:
        return "f32";
    case TW_F64:
        return "f64";
    case TW_F8E4NV:
        return "e4m3x2";
    case TW_F8E5:
        return "e5m2x2";
    default:
        return tw_integer_type(tw_kind_of(dtype), tw_dtype_is_signed(dtype));
    }
}

tw_reg *tw_gen_wrap(tw_generator *g, tw_reg *x, tw_dtype dtype)
{
    int bits = tw_dtype_bits(dtype);
    if (bits >= 32 || dtype == TW_POINTER)
        return x;
    if (!tw_dtype_is_signed(dtype))
        return tw_code_and(g->code, x, tw_code_word(g->code, (1U << bits) - 1));
    if (x->is_constant)
        return tw_code_word(g->code, (uint32_t)tw_integer_wrap(dtype, x->bits));
    return tw_code_value(g->code, TW_B32, "bfe.s32 %=, %r, 0, %d", x, bits);
}

tw_reg *tw_gen_bitcast(tw_generator *g, tw_reg *x, tw_dtype from, tw_dtype to)
{
    tw_reg_kind kind = tw_kind_of(to);
    if (x->kind != kind && x->is_constant)
        x = tw_code_constant(g->code, kind, x->bits);
    else if (x->kind != kind)
        x = tw_code_value(g->code, kind, "cvt.%s %=, %r", kind == TW_B16 ? "u16.u32" : "u32.u16",
                          x);
    bool changes_sign = tw_dtype_is_signed(from) != tw_dtype_is_signed(to);
    return kind == TW_B32 && changes_sign ? tw_gen_wrap(g, x, to) : x;
}

static tw_reg *between_integers(tw_generator *g, tw_reg *x, tw_dtype from, tw_dtype to)
{
    tw_reg_kind kind = tw_kind_of(to);
    if (x->is_constant)
        return tw_code_constant(g->code, kind, tw_integer_wrap(to, tw_integer_wrap(from, x->bits)));
    if (x->kind != kind)
        x = tw_code_value(g->code, kind, "cvt.%s.%s %=, %r",
                          tw_integer_type(kind, tw_dtype_is_signed(from)), ptx_type(from), x);
    return tw_gen_wrap(g, x, to);
}

static tw_reg *float_to_integer(tw_generator *g, tw_reg *x, tw_dtype from, tw_dtype to)
{
    tw_code *code = g->code;
    tw_reg_kind kind = tw_kind_of(to);
    tw_reg *n = tw_code_value(code, kind, "cvt.rzi.%s.%s %=, %r", ptx_type(to), ptx_type(from), x);
    /* With 64 bits on either side, the instruction does not give 0 for NaN. */
    if (from == TW_F64 || kind == TW_B64) {
        tw_reg *is_nan =
            tw_code_value(code, TW_PREDICATE, "setp.nan.%s %=, %r, %r", ptx_type(from), x, x);
        n = tw_code_select(code, is_nan, tw_code_constant(code, kind, 0), n);
    }
    if (tw_dtype_bits(to) >= 32)
        return n;
    n = tw_gen_integer_op(g, TW_OP_MIN, to, n,
                          tw_code_constant(code, kind, tw_integer_highest(to)));
    return tw_gen_integer_op(g, TW_OP_MAX, to, n,
                             tw_code_constant(code, kind, tw_integer_lowest(to)));
}

static tw_reg *widen_float(tw_generator *g, tw_reg *x, tw_dtype from, tw_dtype to)
{
    tw_code *code = g->code;
    if (from == TW_BF16) {
        tw_reg *halves[] = {tw_code_constant(code, TW_B16, 0), x};
        return tw_code_value(code, TW_B32, "mov.b32 %=, %R", halves, 2);
    }
    if (tw_dtype_bits(from) == 8) {
        tw_gen_use(g, TW_CHIP_FP8_CASTS);
        tw_reg *pair = tw_code_value(code, TW_B32, "cvt.rn.f16x2.%s %=, %r", ptx_type(from),
                                     tw_gen_from_word(g, x, TW_F16));
        return widen_float(g, tw_gen_from_word(g, pair, TW_F16), TW_F16, to);
    }
    return tw_code_value(code, tw_kind_of(to), "cvt.%s.%s %=, %r", ptx_type(to), ptx_type(from), x);
}

static tw_reg *round_to_float(tw_generator *g, tw_reg *x, tw_dtype from, tw_dtype to)
{
    tw_code *code = g->code;
    if (tw_dtype_bits(to) == 8) {
        tw_gen_use(g, TW_CHIP_FP8_CASTS);
        tw_reg *pair = tw_code_value(code, TW_B16, "cvt.rn.satfinite.%s.f32 %=, %r, %r",
                                     ptx_type(to), tw_code_word(code, 0), x);
        tw_reg *byte = tw_gen_to_word(g, pair, TW_F16);
        byte->unrounded = x;
        byte->rounded_to = to;
        return byte;
    }
    tw_reg *rounded =
        tw_code_value(code, tw_kind_of(to), "cvt.rn.%s.%s %=, %r", ptx_type(to), ptx_type(from), x);
    if (rounded->kind == TW_B16) {
        rounded->unrounded = x;
        rounded->rounded_to = to;
    }
    return rounded;
}

tw_reg *tw_gen_cast(tw_generator *g, tw_reg *x, tw_dtype from, tw_dtype to)
{
    tw_code *code = g->code;
    bool from_float = tw_dtype_is_float(from);
    bool to_float = tw_dtype_is_float(to);
    if (from == to)
        return x;
    if (from == TW_BOOL) {
        tw_reg *one = tw_code_constant(code, tw_kind_of(to), to_float ? tw_float_encode(to, 1) : 1);
        return tw_code_select(code, x, one, tw_code_constant(code, one->kind, 0));
    }
    if (to == TW_BOOL) {
        tw_reg *zero = tw_code_constant(code, x->kind, 0);
        if (from_float)
            return tw_code_value(code, TW_PREDICATE, "setp.neu.%s %=, %r, %r", ptx_type(from), x,
                                 zero);
        return tw_code_compare(code, TW_OP_NE, false, x, zero);
    }
    if (!to_float)
        return from_float ? float_to_integer(g, x, from, to) : between_integers(g, x, from, to);
    if (from_float && tw_dtype_bits(from) < tw_dtype_bits(to))
        return widen_float(g, x, from, to);
    return round_to_float(g, x, from, to);
}
