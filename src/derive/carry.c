#include "derive/carry.h"

tw_value *tw_loop_initial(const tw_op *loop, int result)
{
    return loop->operands[loop->operand_count - loop->result_count + result];
}

tw_value *tw_loop_carried(const tw_region *region, int result)
{
    return region->arguments.items[result + (region->owner->code == TW_OP_FOR)];
}

const tw_region *tw_loop_body(const tw_op *loop)
{
    return loop->regions[loop->code == TW_OP_WHILE];
}

static tw_region *copy_region(tw_rewriter *r, const tw_region *region, const tw_carrier *carrier,
                              tw_values initial)
{
    tw_compiler *c = r->b->c;
    const tw_op *op = region->owner;
    bool repeats = op->code != TW_OP_IF;
    tw_region *copy = tw_ir_open(r->b, repeats);
    for (int i = 0; i < region->arguments.count; i++) {
        const tw_value *argument = region->arguments.items[i];
        r->copies[argument->id] = tw_ir_argument(r->b, copy, argument->type);
    }
    tw_value **further = TW_COPY_ARRAY(c, tw_value *, initial.items, initial.count);
    for (int i = 0; repeats && i < initial.count; i++)
        further[i] = tw_ir_argument(r->b, copy, further[i]->type);
    carrier->enter(r, region, further);
    int count = region->yields.count;
    tw_values yields = {tw_rewrite_inline(r, region), count, count};
    if (!repeats || region == tw_loop_body(op))
        carrier->leave(r, region, further, &yields);
    tw_ir_close(r->b, yields.items, yields.count);
    return copy;
}

tw_value **tw_carry_further(tw_rewriter *r, const tw_op *op, const tw_carrier *carrier,
                            tw_values initial)
{
    tw_values operands = {tw_rewrite_values(r, op->operands, op->operand_count), op->operand_count,
                          op->operand_count};
    for (int i = 0; op->code != TW_OP_IF && i < initial.count; i++)
        TW_PUSH(r->b->c, &operands, initial.items[i]);
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, operands.items);
    spec.operand_count = operands.count;
    for (int i = 0; i < tw_op_region_count(op); i++)
        spec.regions[i] = copy_region(r, op->regions[i], carrier, initial);

    const tw_values *yields = &spec.regions[tw_op_region_count(op) - 1]->yields;
    tw_type *types = TW_NEW_ARRAY(r->b->c, tw_type, yields->count);
    for (int i = 0; i < yields->count; i++)
        types[i] = yields->items[i]->type;
    spec.types = types;
    spec.result_count = yields->count;
    const tw_op *copy = tw_ir_append(r->b, &spec);
    tw_rewrite_results(r, op, copy->results);
    return copy->results + op->result_count;
}
