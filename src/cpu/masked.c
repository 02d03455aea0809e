/* Masked accesses. One that the target has no instruction for takes a branch for each lane, so it
   is worth asking first whether every lane is wanted. */
#include "cpu/lower.h"

static bool is_slow(const tw_lowering *l, const tw_value *mask, const tw_value *vector)
{
    int least = l->features->least_masked_bytes;
    uint64_t constant = 0;
    return (least == 0 || (int)tw_dtype_size(vector->type.dtype) < least) &&
           !tw_value_constant(mask, &constant);
}

static tw_value *emit(tw_lowering *l, tw_opcode code, tw_value *address, tw_value *mask,
                      tw_value *vector)
{
    if (code == TW_OP_LOAD)
        return tw_ir_load(l->b, address, mask, vector, TW_LOAD_PLAIN);
    if (code == TW_OP_READ)
        return tw_emit_op(l, code, vector->type, (tw_value *[]){address, mask, vector});
    tw_emit_masked_write(l, address, mask, vector);
    return NULL;
}

tw_value *tw_emit_access(tw_lowering *l, tw_opcode code, tw_value *address, tw_value *mask,
                         tw_value *vector)
{
    if (!is_slow(l, mask, vector))
        return emit(l, code, address, mask, vector);
    tw_value *unwanted = tw_ir_not(l->b, mask);
    tw_value *is_partial = tw_emit_op(l, TW_OP_ANY, tw_type_scalar(TW_BOOL), &unwanted);
    tw_value *masks[] = {mask, tw_ir_integer(l->b, mask->type, 1)};
    tw_region *arms[TW_COUNT_OF(masks)];
    bool reads = code != TW_OP_WRITE;
    for (int i = 0; i < TW_COUNT_OF(arms); i++) {
        arms[i] = tw_ir_open(l->b, false);
        tw_value *result = emit(l, code, address, masks[i], vector);
        tw_ir_close(l->b, &result, reads);
    }
    const tw_op *choice = tw_ir_if(l->b, is_partial, false, arms[0], arms[1]);
    return reads ? choice->results[0] : NULL;
}
