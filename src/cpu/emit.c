#include "cpu/lower.h"
#include "pass/rewrite.h"

tw_value *tw_emit_index(tw_lowering *l, int64_t value)
{
    return tw_ir_integer(l->b, tw_type_scalar(TW_I64), value);
}

tw_value *tw_emit_truth(tw_lowering *l, bool value)
{
    return tw_ir_integer(l->b, tw_type_scalar(TW_BOOL), value);
}

tw_value *tw_emit_with(tw_lowering *l, tw_opcode code, tw_value *x, int64_t constant)
{
    tw_type type = code == TW_OP_OFFSET ? tw_type_with_dtype(x->type, TW_I64) : x->type;
    return tw_ir_binary(l->b, code, x, tw_ir_integer(l->b, type, constant));
}

tw_value *tw_emit_splat(tw_lowering *l, tw_value *value, int lanes)
{
    if (value->type.rank > 0)
        return value;
    return tw_ir_broadcast(l->b, value, tw_type_tile(l->b->c, value->type, 1, (int32_t[]){lanes}));
}

tw_value *tw_emit_op(tw_lowering *l, tw_opcode code, tw_type type, tw_value *const *operands)
{
    tw_op_spec spec = {
        .code = code,
        .operands = operands,
        .operand_count = tw_op_table[code].operand_count,
        .types = &type,
        .result_count = 1,
    };
    return tw_ir_value(l->b, &spec);
}

tw_value *tw_emit_pick(tw_lowering *l, tw_value *x, tw_value *y, const int64_t *picks, int lanes)
{
    tw_type type = tw_type_with_length(l->b->c, x->type, 0, lanes);
    tw_op_spec spec = {
        .code = TW_OP_SHUFFLE,
        .operands = (tw_value *[]){x, y},
        .operand_count = 2,
        .types = &type,
        .result_count = 1,
        .attributes = picks,
        .attribute_count = lanes,
    };
    return tw_ir_value(l->b, &spec);
}

tw_value *tw_emit_shuffle(tw_lowering *l, tw_value *x, tw_value *y, int first, int step, int lanes)
{
    int64_t *picks = TW_NEW_ARRAY(l->b->c, int64_t, lanes);
    for (int i = 0; i < lanes; i++)
        picks[i] = first + i * step;
    return tw_emit_pick(l, x, y, picks, lanes);
}

tw_value *tw_emit_extract(tw_lowering *l, tw_value *vector, int lane)
{
    tw_value *operands[] = {vector, tw_emit_index(l, lane)};
    return tw_emit_op(l, TW_OP_EXTRACT, tw_type_element(vector->type), operands);
}

tw_value *tw_emit_scratch(tw_lowering *l, int64_t offset, tw_dtype dtype)
{
    return tw_ir_bitcast(l->b, tw_emit_with(l, TW_OP_OFFSET, l->scratch, offset),
                         tw_type_pointer(dtype));
}

tw_value *tw_emit_area(tw_lowering *l, tw_area *area, tw_dtype dtype)
{
    TW_INVARIANT(l->b->c, area && area->needed);
    return tw_emit_scratch(l, tw_area_root(area)->offset, dtype);
}

tw_value *tw_emit_tile(tw_lowering *l, const tw_value *kept)
{
    return tw_emit_area(l, tw_plan_tile(l->plan, kept)->area, kept->type.dtype);
}

static tw_value *all_lanes(tw_lowering *l, tw_type type)
{
    return tw_ir_integer(l->b, tw_type_with_dtype(type, TW_BOOL), 1);
}

tw_value *tw_emit_read(tw_lowering *l, tw_value *pointer, tw_type type)
{
    tw_value *operands[] = {pointer, all_lanes(l, type), tw_ir_constant(l->b, type, 0)};
    return tw_emit_op(l, TW_OP_READ, type, operands);
}

void tw_emit_write(tw_lowering *l, tw_value *pointer, tw_value *value)
{
    tw_emit_masked_write(l, pointer, all_lanes(l, value->type), value);
}

void tw_emit_masked_write(tw_lowering *l, tw_value *pointer, tw_value *mask, tw_value *vector)
{
    tw_value *operands[] = {pointer, mask, vector};
    tw_ir_append(l->b,
                 &(tw_op_spec){.code = TW_OP_WRITE, .operands = operands, .operand_count = 3});
}

/* x86 has no instruction for an atomic minimum or maximum, and LLVM 14 crashes on AArch64's. */
static tw_value *extreme_by_exchange(tw_builder *b, const tw_op_spec *atomic)
{
    tw_value *pointer = atomic->operands[TW_ACCESS_POINTER];
    tw_value *always = atomic->operands[TW_ACCESS_MASK];
    tw_value *value = atomic->operands[TW_ACCESS_VALUE];
    tw_opcode pick = atomic->attributes[0] == TW_ATOMIC_MIN ? TW_OP_MIN : TW_OP_MAX;
    tw_retry retry = tw_ir_retry(b, tw_ir_load(b, pointer, always, value, TW_LOAD_VOLATILE));
    tw_value *wanted = tw_ir_binary(b, pick, retry.guess, value);
    tw_op_spec exchange = {
        .code = TW_OP_ATOMIC_CAS,
        .operands = (tw_value *[]){pointer, always, wanted, retry.guess},
        .operand_count = 4,
        .types = &value->type,
        .result_count = 1,
        .attributes = atomic->attributes + 1,
        .attribute_count = 2,
    };
    tw_value *found = tw_ir_append(b, &exchange)->results[0];
    return tw_ir_retry_end(b, &retry, tw_ir_binary(b, TW_OP_NE, found, retry.guess), found);
}

/* NULL for a store. */
static tw_value *access_scalar(tw_builder *b, const tw_op_spec *access)
{
    if (access->code == TW_OP_ATOMIC &&
        (access->attributes[0] == TW_ATOMIC_MIN || access->attributes[0] == TW_ATOMIC_MAX))
        return extreme_by_exchange(b, access);
    const tw_op *op = tw_ir_append(b, access);
    return op->result_count ? op->results[0] : NULL;
}

tw_value *tw_emit_guarded(tw_lowering *l, const tw_op *access, tw_value *const *operands)
{
    tw_value *mask = operands[TW_ACCESS_MASK];
    tw_value **unmasked = TW_COPY_ARRAY(l->b->c, tw_value *, operands, access->operand_count);
    unmasked[TW_ACCESS_MASK] = tw_emit_truth(l, true);
    tw_op_spec spec = tw_rewrite_spec(l->b->c, access, unmasked);
    tw_type type = operands[TW_ACCESS_VALUE]->type;
    spec.types = &type;

    bool is_masked = !tw_value_equals(mask, 1);
    if (is_masked)
        tw_ir_open(l->b, false);
    tw_value *result = access_scalar(l->b, &spec);
    tw_value **results = &result;
    if (is_masked) {
        tw_value *otherwise =
            access->code == TW_OP_LOAD ? operands[TW_ACCESS_VALUE] : tw_ir_constant(l->b, type, 0);
        results = tw_emit_branch_end(l, mask, false, results, &otherwise, access->result_count);
    }
    return access->result_count ? results[0] : NULL;
}

tw_value *tw_emit_record(tw_lowering *l, tw_value *const *fields, int count)
{
    TW_INVARIANT(l->b->c, count * (int)sizeof(int64_t) <= TW_RECORD_BYTES);
    for (int i = 0; i < count; i++) {
        tw_value *field = fields[i];
        if (field->type.dtype != TW_POINTER)
            field = tw_ir_cast(l->b, field, TW_I64);
        tw_emit_write(l, tw_emit_scratch(l, i * (int64_t)sizeof(int64_t), field->type.dtype),
                      field);
    }
    return l->scratch;
}

tw_value *tw_emit_call(tw_lowering *l, const char *routine, tw_value *const *arguments, int count,
                       bool has_result)
{
    tw_type type = tw_type_scalar(TW_I64);
    tw_op_spec spec = {
        .code = TW_OP_CALL,
        .operands = arguments,
        .operand_count = count,
        .types = &type,
        .result_count = has_result,
        .text = routine,
    };
    const tw_op *call = tw_ir_append(l->b, &spec);
    return has_result ? call->results[0] : NULL;
}

tw_loop tw_emit_loop(tw_lowering *l, tw_value *start, tw_value *stop, int64_t step,
                     tw_value *const *initial, int count)
{
    tw_compiler *c = l->b->c;
    tw_loop loop = {.carried = TW_NEW_ARRAY(c, tw_value *, count)};
    TW_PUSH(c, &loop.operands, start);
    TW_PUSH(c, &loop.operands, stop);
    TW_PUSH(c, &loop.operands, tw_ir_integer(l->b, start->type, step));
    loop.body = tw_ir_open(l->b, true);
    loop.counter = tw_ir_argument(l->b, loop.body, start->type);
    for (int i = 0; i < count; i++) {
        TW_PUSH(c, &loop.operands, initial[i]);
        loop.carried[i] = tw_ir_argument(l->b, loop.body, initial[i]->type);
    }
    return loop;
}

tw_value **tw_emit_loop_end(tw_lowering *l, const tw_loop *loop, tw_value *const *next)
{
    tw_ir_close(l->b, next, loop->operands.count - TW_FOR_CARRIED);
    return tw_ir_for(l->b, loop->operands.items, 0, loop->body)->results;
}

tw_value **tw_emit_branch_end(tw_lowering *l, tw_value *condition, bool rare,
                              tw_value *const *yields, tw_value *const *otherwise, int count)
{
    tw_region *taken = l->b->region;
    tw_ir_close(l->b, yields, count);
    tw_region *skipped = tw_ir_open(l->b, false);
    tw_ir_close(l->b, otherwise, count);
    return tw_ir_if(l->b, condition, rare, taken, skipped)->results;
}
