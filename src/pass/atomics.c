#include "pass/atomics.h"

tw_atomic_form tw_atomic_form_of(const tw_op *op)
{
    const int64_t *last = op->attributes + op->attribute_count - 1;
    return (tw_atomic_form){op->code == TW_OP_ATOMIC ? op->attributes[0] : TW_ATOMIC_EXCHANGE,
                            last[-1], last[0]};
}

tw_value *tw_atomic_to_bits(tw_builder *b, tw_value *x, tw_dtype dtype)
{
    return x->type.dtype == TW_BOOL ? tw_ir_cast(b, x, dtype)
                                    : tw_ir_bitcast(b, x, tw_type_scalar(dtype));
}

tw_value *tw_atomic_from_bits(tw_builder *b, tw_value *bits, tw_type element)
{
    return element.dtype == TW_BOOL ? tw_ir_cast(b, bits, TW_BOOL)
                                    : tw_ir_bitcast(b, bits, element);
}

tw_value *tw_atomic_append(tw_builder *b, tw_value *const *operands, int count, tw_atomic_form form)
{
    int64_t attributes[] = {form.kind, form.order, form.scope};
    bool compares = count > TW_ACCESS_EXPECTED;
    tw_op_spec spec = {
        .code = compares ? TW_OP_ATOMIC_CAS : TW_OP_ATOMIC,
        .operands = operands,
        .operand_count = count,
        .types = &operands[TW_ACCESS_VALUE]->type,
        .result_count = 1,
        .attributes = attributes + compares,
        .attribute_count = TW_COUNT_OF(attributes) - compares,
    };
    return tw_ir_append(b, &spec)->results[0];
}

tw_value *tw_atomic_on_bits(tw_builder *b, tw_value *const *operands, int count,
                            tw_atomic_form form, bool is_signed)
{
    tw_type type = operands[TW_ACCESS_VALUE]->type;
    tw_dtype dtype = tw_dtype_integer((int)tw_dtype_size(type.dtype) * 8, is_signed);
    tw_value *bits[4] = {tw_ir_bitcast(b, operands[TW_ACCESS_POINTER], tw_type_pointer(dtype)),
                         operands[TW_ACCESS_MASK]};
    for (int i = TW_ACCESS_VALUE; i < count; i++)
        bits[i] = tw_atomic_to_bits(b, operands[i], dtype);
    return tw_atomic_from_bits(b, tw_atomic_append(b, bits, count, form), type);
}

/* Floats order as signed integers while positive, and as unsigned ones in reverse otherwise. */
tw_value *tw_atomic_float_extreme(tw_builder *b, tw_value *const *operands, tw_atomic_form form)
{
    tw_value *mask = operands[TW_ACCESS_MASK];
    tw_value *value = operands[TW_ACCESS_VALUE];
    tw_dtype dtype = tw_dtype_integer(tw_dtype_bits(value->type.dtype), true);
    tw_value *bits = tw_atomic_to_bits(b, value, dtype);
    tw_value *negative = tw_ir_binary(b, TW_OP_LT, bits, tw_ir_integer(b, bits->type, 0));
    tw_value *masked[] = {operands[TW_ACCESS_POINTER],
                          tw_ir_binary(b, TW_OP_AND, mask, tw_ir_not(b, negative)), value};
    tw_value *if_positive = tw_atomic_on_bits(b, masked, 3, form, true);
    masked[TW_ACCESS_MASK] = tw_ir_binary(b, TW_OP_AND, mask, negative);
    form.kind = form.kind == TW_ATOMIC_MAX ? TW_ATOMIC_MIN : TW_ATOMIC_MAX;
    return tw_ir_select(b, negative, tw_atomic_on_bits(b, masked, 3, form, false), if_positive);
}
