/* Scalar code becomes ops on tiles, whose derivatives are known: a reduction halves its axis until
   one element is left, and a scan doubles the distance over which it has combined. */
#include "derive/passes.h"
#include "derive/tiles.h"
#include "pass/rewrite.h"

static bool can_lift(const tw_region *region)
{
    TW_EACH_OP (op, region) {
        bool is_plain = op->operand_count == 0 ? !tw_op_effects(op) && !op->regions[0]
                                               : tw_op_has(op, TW_ELEMENTWISE);
        if (!is_plain &&
            !(op->code == TW_OP_IF && can_lift(op->regions[0]) && can_lift(op->regions[1])))
            return false;
    }
    return true;
}

static tw_value **lifted(tw_rewriter *r, tw_value *const *values, int count, tw_type shaped)
{
    tw_value **copies = tw_rewrite_values(r, values, count);
    for (int i = 0; i < count; i++)
        copies[i] = tw_ir_broadcast(r->b, copies[i], shaped);
    return copies;
}

static tw_value **lift(tw_rewriter *r, const tw_region *region, tw_type shaped);

static void lift_op(tw_rewriter *r, const tw_op *op, tw_type shaped)
{
    tw_value **operands = lifted(r, op->operands, op->operand_count, shaped);
    if (op->code == TW_OP_IF) {
        tw_value **yes = lift(r, op->regions[0], shaped);
        tw_value **no = lift(r, op->regions[1], shaped);
        for (int i = 0; i < op->result_count; i++)
            r->copies[op->results[i]->id] = tw_ir_select(r->b, operands[0], yes[i], no[i]);
        return;
    }
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, operands);
    tw_type type = tw_type_shaped_like(op->results[0]->type, shaped);
    if (op->operand_count > 0)
        spec.types = &type;
    r->copies[op->results[0]->id] = tw_ir_value(r->b, &spec);
}

static tw_value **lift(tw_rewriter *r, const tw_region *region, tw_type shaped)
{
    const tw_loc *outer = r->b->loc;
    TW_EACH_OP (op, region) {
        r->b->loc = op->loc ? op->loc : outer;
        lift_op(r, op, shaped);
    }
    r->b->loc = outer;
    return lifted(r, region->yields.items, region->yields.count, shaped);
}

/* Combines two stretches of the tiles, which start at 0 and at `distance`. */
static tw_value **combine(tw_rewriter *r, const tw_op *op, tw_value *const *tiles, int32_t distance,
                          int32_t length)
{
    int axis = (int)op->attributes[0];
    const tw_values *arguments = &op->regions[0]->arguments;
    for (int i = 0; i < arguments->count; i++)
        r->copies[arguments->items[i]->id] =
            tw_ir_slice(r->b, tiles[i % op->operand_count], axis,
                        i < op->operand_count ? 0 : distance, 1, length);
    return lift(r, op->regions[0], tw_type_with_length(r->b->c, tiles[0]->type, axis, length));
}

static void spell_reduction(tw_rewriter *r, const tw_op *op, tw_value **tiles)
{
    int axis = (int)op->attributes[0];
    for (int32_t length = tiles[0]->type.shape[axis]; length > 1; length -= length / 2) {
        tw_value **halved = combine(r, op, tiles, length / 2, length / 2);
        for (int i = 0; length % 2 && i < op->operand_count; i++) {
            tw_value *last = tw_ir_slice(r->b, tiles[i], axis, length - 1, 1, 1);
            halved[i] = tw_ir_concat(r->b, halved[i], last, axis);
        }
        tiles = halved;
    }
    for (int i = 0; i < op->result_count; i++)
        r->copies[op->results[i]->id] = tw_ir_reshape(r->b, tiles[i], op->results[i]->type);
}

static void flip_if_reversed(tw_builder *b, const tw_op *scan, tw_value **tiles)
{
    for (int i = 0; scan->attributes[1] && i < scan->operand_count; i++)
        tiles[i] = tw_tile_flip(b, tiles[i], (int)scan->attributes[0]);
}

static void spell_scan(tw_rewriter *r, const tw_op *op, tw_value **tiles)
{
    int axis = (int)op->attributes[0];
    int32_t length = tiles[0]->type.shape[axis];
    flip_if_reversed(r->b, op, tiles);
    for (int32_t distance = 1; distance < length; distance *= 2) {
        tw_value **tails = combine(r, op, tiles, distance, length - distance);
        for (int i = 0; i < op->operand_count; i++) {
            tw_value *head = tw_ir_slice(r->b, tiles[i], axis, 0, 1, distance);
            tiles[i] = tw_ir_concat(r->b, head, tails[i], axis);
        }
    }
    flip_if_reversed(r->b, op, tiles);
    tw_rewrite_results(r, op, tiles);
}

static bool has_float(tw_value *const *values, int count)
{
    for (int i = 0; i < count; i++) {
        if (tw_dtype_is_float(values[i]->type.dtype))
            return true;
    }
    return false;
}

static bool should_spell(const tw_op *op)
{
    if (!op->regions[0] || tw_op_is_control(op) || tw_combining_has_rule(op))
        return false;
    return (has_float(op->operands, op->operand_count) ||
            has_float(op->results, op->result_count)) &&
           can_lift(op->regions[0]);
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    if (!should_spell(op)) {
        tw_rewrite_copy(r, op);
        return;
    }
    tw_value **tiles = tw_rewrite_values(r, op->operands, op->operand_count);
    if (op->code == TW_OP_REDUCE) {
        spell_reduction(r, op, tiles);
    } else if (op->code == TW_OP_SCAN) {
        spell_scan(r, op, tiles);
    } else {
        for (int i = 0; i < op->operand_count; i++)
            r->copies[op->regions[0]->arguments.items[i]->id] = tiles[i];
        tw_rewrite_results(r, op, lift(r, op->regions[0], tiles[0]->type));
    }
}

tw_function *tw_derive_spell_lanes(tw_compiler *c, const tw_function *kernel)
{
    return tw_rewrite(c, kernel, visit, NULL);
}
