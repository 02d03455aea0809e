/* Writes to the kernel's arguments. */
#include "cpu/nest.h"
#include "device/cpu_abi.h"

static bool may_stream(const tw_nest *n, const tw_value *pointers, tw_place to,
                       const tw_value *mask)
{
    tw_dtype dtype = pointers->type.pointee;
    return to.step == 1 && tw_value_equals(mask, 1) && dtype != TW_BOOL &&
           !tw_has_short_rows(pointers->type) &&
           (size_t)n->lanes * tw_dtype_size(dtype) % TW_CACHE_LINE == 0 &&
           !tw_aliases_may_be_read(n->l->plan->aliases, pointers);
}

/* Whether the row starts on a cache line, and the launch's output will outgrow the cache. */
static tw_value *should_stream(tw_nest *n, const tw_value *pointers, const tw_index *index)
{
    tw_lowering *l = n->l;
    tw_builder *b = l->b;
    double each =
        (double)tw_type_count(pointers->type) * (double)tw_dtype_size(pointers->type.pointee);
    tw_value *total = tw_ir_binary(b, TW_OP_MUL, l->runs, tw_ir_float(b, l->runs->type, each));
    tw_value *is_large =
        tw_ir_binary(b, TW_OP_LT, tw_ir_cast(b, l->streaming_bytes, TW_F32), total);
    tw_value *origin =
        tw_ir_bitcast(b, tw_site_get(&n->origins, pointers, index), tw_type_scalar(TW_U64));
    tw_value *misalignment = tw_emit_with(l, TW_OP_AND, origin, TW_CACHE_LINE - 1);
    return tw_ir_binary(b, TW_OP_AND, is_large, tw_emit_with(l, TW_OP_EQ, misalignment, 0));
}

/* A streaming store saves reading each line before it is overwritten. */
static void write_or_stream(tw_lowering *l, tw_value *streams, tw_value *address, tw_value *mask,
                            tw_value *vector)
{
    tw_region *arms[2];
    for (int i = 0; i < TW_COUNT_OF(arms); i++) {
        arms[i] = tw_ir_open(l->b, false);
        tw_op_spec spec = {
            .code = i == 0 ? TW_OP_STREAM : TW_OP_WRITE,
            .operands = (tw_value *[]){address, mask, vector},
            .operand_count = 3,
        };
        tw_ir_append(l->b, &spec);
        tw_ir_close(l->b, NULL, 0);
    }
    tw_ir_if(l->b, streams, false, arms[0], arms[1]);
}

static void add_in_place(tw_lowering *l, tw_place at, tw_value *mask, tw_value *addends)
{
    tw_value *old = tw_strided_read(l, at, mask, tw_ir_constant(l->b, addends->type, 0));
    tw_strided_write(l, at, mask, tw_ir_binary(l->b, TW_OP_ADD, old, addends));
}

void tw_lower_store(tw_nest *n, const tw_op *op)
{
    const tw_value *pointers = op->operands[TW_ACCESS_POINTER];
    tw_index index = tw_nest_index(n, pointers->type);
    tw_value *mask = tw_nest_mask(n, op, &index);
    if (tw_value_equals(mask, 0))
        return;
    tw_value *vector = tw_nest_vector(n, op->operands[TW_ACCESS_VALUE]);
    if (!tw_nest_is_dense(n, pointers, &index)) {
        TW_INVARIANT(n->l->b->c, op->code == TW_OP_STORE);
        tw_ir_store(n->l->b, tw_nest_vector(n, pointers), mask, vector);
        return;
    }
    tw_place to = tw_nest_place(n, pointers, &index);
    if (tw_op_is_private_sum(op))
        add_in_place(n->l, to, mask, vector);
    else if (op->code == TW_OP_ATOMIC)
        tw_lower_sum(n->l, to.address, mask, vector);
    else if (may_stream(n, pointers, to, mask))
        write_or_stream(n->l, should_stream(n, pointers, &index), to.address, mask, vector);
    else
        tw_strided_write(n->l, to, mask, vector);
}
