/* Types, constants and instructions as LLVM spells them. Narrow floats are integers here. */
#include "cpu/llvm_text.h"

#include <inttypes.h>
#include <string.h>

static const char *element_type(tw_dtype dtype)
{
    if (dtype == TW_POINTER)
        return "ptr";
    if (dtype == TW_F32 || dtype == TW_F64)
        return dtype == TW_F32 ? "float" : "double";
    static const char *const integers[] = {"i1", "", "", "i8", "i16", "i32", "i64"};
    return integers[__builtin_ctz((unsigned)tw_dtype_bits(dtype))];
}

const char *tw_llvm_shaped(tw_llvm_printer *p, const char *element, tw_type shaped)
{
    return shaped.rank ? tw_format(p->c, "<%d x %s>", shaped.shape[0], element) : element;
}

const char *tw_llvm_type(tw_llvm_printer *p, tw_type type)
{
    return tw_llvm_shaped(p, element_type(type.dtype), type);
}

const char *tw_llvm_suffix(tw_llvm_printer *p, tw_type type)
{
    const char *element = type.dtype == TW_POINTER ? "p0" : element_type(type.dtype);
    if (type.dtype == TW_F32 || type.dtype == TW_F64)
        element = type.dtype == TW_F32 ? "f32" : "f64";
    return type.rank ? tw_format(p->c, "v%d%s", type.shape[0], element) : element;
}

const char *tw_llvm_repeat(tw_llvm_printer *p, const char *element, const char *scalar,
                           tw_type shaped)
{
    if (shaped.rank == 0)
        return scalar;
    const char *lane = tw_format(p->c, ", %s %s", element, scalar);
    tw_text text = {.c = p->c};
    tw_text_printf(&text, "<%s %s", element, scalar);
    for (int i = 1; i < shaped.shape[0]; i++)
        tw_text_add(&text, lane);
    tw_text_add(&text, ">");
    return text.data;
}

/* LLVM writes a float as the double of the same value, with a NaN's payload at the top. */
static uint64_t as_double_bits(uint64_t single)
{
    const uint64_t exponent = 0x7F800000;
    const uint64_t mantissa = 0x007FFFFF;
    if ((single & exponent) != exponent)
        return tw_float_encode(TW_F64, tw_float_decode(TW_F32, single));
    return (single >> 31) << 63 | UINT64_C(0x7FF) << 52 | (single & mantissa) << 29;
}

static const char *scalar_literal(tw_llvm_printer *p, tw_dtype dtype, uint64_t bits)
{
    if (dtype == TW_POINTER)
        return tw_format(p->c, "inttoptr (i64 %" PRIu64 " to ptr)", bits);
    if (dtype == TW_F32 || dtype == TW_F64)
        return tw_format(p->c, "0x%016" PRIX64, dtype == TW_F32 ? as_double_bits(bits) : bits);
    if (dtype == TW_BOOL)
        return bits ? "true" : "false";
    uint64_t extended = tw_integer_wrap(tw_dtype_integer(tw_dtype_bits(dtype), true), bits);
    return tw_format(p->c, "%" PRId64, (int64_t)extended);
}

bool tw_llvm_is_literal(const tw_op *op)
{
    uint64_t bits = 0;
    return op->code == TW_OP_IOTA ||
           (op->result_count == 1 && tw_value_constant(op->results[0], &bits));
}

static const char *literal(tw_llvm_printer *p, const tw_value *value)
{
    tw_type type = value->type;
    uint64_t bits = 0;
    if (tw_value_constant(value, &bits)) {
        if (bits == 0)
            return "zeroinitializer";
        return tw_llvm_repeat(p, element_type(type.dtype), scalar_literal(p, type.dtype, bits),
                              type);
    }
    tw_text text = {.c = p->c};
    for (int lane = 0; lane < type.shape[0]; lane++)
        tw_text_printf(&text, "%si32 %d", lane ? ", " : "<", lane);
    tw_text_add(&text, ">");
    return text.data;
}

tw_llvm_value tw_llvm_operand(tw_llvm_printer *p, const tw_value *value)
{
    const char **name = &p->names[value->id];
    if (!*name)
        *name = value->op && tw_llvm_is_literal(value->op) ? literal(p, value)
                                                           : tw_format(p->c, "%%v%d", value->id);
    return (tw_llvm_value){tw_llvm_type(p, value->type), *name};
}

const char *tw_llvm_let(tw_llvm_printer *p, const char *format, ...)
{
    const char *name = tw_format(p->c, "%%t%d", p->temporary_count++);
    tw_text_printf(&p->code, "  %s = ", name);
    va_list args;
    va_start(args, format);
    tw_text_vprintf(&p->code, format, args);
    va_end(args);
    tw_text_add(&p->code, "\n");
    return name;
}

void tw_llvm_do(tw_llvm_printer *p, const char *format, ...)
{
    tw_text_add(&p->code, "  ");
    va_list args;
    va_start(args, format);
    tw_text_vprintf(&p->code, format, args);
    va_end(args);
    tw_text_add(&p->code, "\n");
}

const char *tw_llvm_call(tw_llvm_printer *p, const char *result_type, const char *function,
                         const tw_llvm_value *arguments, int count)
{
    tw_text types = {.c = p->c};
    tw_text values = {.c = p->c};
    for (int i = 0; i < count; i++) {
        tw_text_printf(&types, "%s%s", i ? ", " : "", arguments[i].type);
        tw_text_printf(&values, "%s%s %s", i ? ", " : "", arguments[i].type, arguments[i].name);
    }
    if (!tw_map_get(&p->declared, function, strlen(function))) {
        tw_map_put(p->c, &p->declared, function, strlen(function), p);
        tw_text_printf(&p->globals, "declare %s @%s(%s)\n", result_type, function,
                       tw_text_string(&types));
    }
    if (strcmp(result_type, "void") != 0)
        return tw_llvm_let(p, "call %s @%s(%s)", result_type, function, tw_text_string(&values));
    tw_llvm_do(p, "call void @%s(%s)", function, tw_text_string(&values));
    return NULL;
}
