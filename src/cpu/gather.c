/* Loads whose lanes lie anywhere. */
#include "cpu/lower.h"

/* Gather instructions take whole words, so a narrower element comes out of a word around it. That
   word extends toward the middle of the element's page, and so never into another page. */
static tw_value *gather_through_words(tw_lowering *l, tw_value *pointers, tw_value *mask,
                                      tw_value *other)
{
    const int half_page_bit = 11;
    tw_builder *b = l->b;
    tw_type type = other->type;
    int size = (int)tw_dtype_size(type.dtype);
    tw_value *addresses = tw_ir_bitcast(b, pointers, tw_type_scalar(TW_U64));
    tw_value *is_late = tw_emit_with(
        l, TW_OP_NE, tw_emit_with(l, TW_OP_AND, addresses, INT64_C(1) << half_page_bit), 0);
    int before = (int)sizeof(uint32_t) - size;
    tw_value *starts =
        tw_ir_select(b, is_late, tw_emit_with(l, TW_OP_SUB, addresses, before), addresses);
    tw_value *words = tw_ir_load(b, tw_ir_bitcast(b, starts, tw_type_pointer(TW_U32)), mask,
                                 tw_ir_constant(b, tw_type_with_dtype(type, TW_U32), 0), false);
    words = tw_ir_select(b, is_late, tw_emit_with(l, TW_OP_SHR, words, (int64_t)8 * before), words);
    tw_value *bits = tw_ir_cast(b, words, tw_dtype_integer(8 * size, false));
    tw_value *elements = type.dtype == TW_BOOL ? tw_ir_cast(b, bits, TW_BOOL)
                                               : tw_ir_bitcast(b, bits, tw_type_element(type));
    return tw_ir_select(b, mask, elements, other);
}

tw_value *tw_emit_gather(tw_lowering *l, tw_value *pointers, tw_value *mask, tw_value *other)
{
    bool has_gathers = l->features->least_masked_bytes > 0;
    if (has_gathers && tw_dtype_size(other->type.dtype) < sizeof(uint32_t))
        return gather_through_words(l, pointers, mask, other);
    return tw_ir_load(l->b, pointers, mask, other, false);
}
