/* Reductions: within each thread, then across lanes, then across warps. Every thread that had part
   of a row ends with the same bits for it. */
#include "nvidia/combine.h"

static tw_group reduce_registers(tw_generator *g, const tw_op *op, const tw_tile *tiles,
                                 uint32_t index, uint32_t bits)
{
    if (!bits)
        return tw_group_at(g, op, tiles, index);
    uint32_t lower = tw_bits_lowest(bits, tw_bit_count(bits) - 1);
    tw_group first = reduce_registers(g, op, tiles, index, lower);
    tw_group second = reduce_registers(g, op, tiles, index | (bits ^ lower), lower);
    return tw_group_combine(g, op, first, second);
}

/* NULL if the chip cannot reduce a whole warp so. */
static const char *warp_instruction(tw_generator *g, const tw_op *op)
{
    const tw_op *simple = tw_op_simple_combiner(op);
    tw_dtype dtype = op->operands[0]->type.dtype;
    if (!simple || (dtype != TW_I32 && dtype != TW_U32))
        return NULL;
    const char *name = tw_op_table[simple->code].name;
    if (simple->code == TW_OP_ADD || simple->code == TW_OP_MIN || simple->code == TW_OP_MAX)
        return tw_format(g->c, "%s.%s", name, tw_integer_type(TW_B32, dtype == TW_I32));
    if (simple->code == TW_OP_AND || simple->code == TW_OP_OR || simple->code == TW_OP_XOR)
        return tw_format(g->c, "%s.b32", name);
    return NULL;
}

static tw_group reduce_lanes(tw_generator *g, const tw_op *op, tw_group group, uint32_t lane_bits)
{
    const char *whole = tw_bit_count(lane_bits) == TW_LANE_BITS ? warp_instruction(g, op) : NULL;
    if (whole) {
        group[0] = tw_code_value(g->code, TW_B32, "redux.sync.%s %=, %r, -1", whole, group[0]);
        return group;
    }
    TW_EACH_BIT (bit, lane_bits) {
        tw_group other = tw_group_across(g, op, group, tw_bit_position(bit));
        group = tw_group_join(g, op, group, other, tw_gen_thread_has(g, tw_bit_position(bit)));
    }
    return group;
}

/* Combines along the bits of `axis` that are in registers or lanes. */
static tw_tile *reduce_within_warps(tw_generator *g, const tw_op *op, const tw_tile *tiles,
                                    const tw_layout *layout, uint32_t axis)
{
    uint32_t lane_bits = 0;
    uint32_t done = axis & layout->registers;
    for (int i = 0; i < TW_LANE_BITS; i++) {
        lane_bits |= layout->thread[i] & axis ? 1U << i : 0;
        done |= layout->thread[i] & axis;
    }
    tw_layout rest = tw_layout_without(layout, done);
    tw_tile *reduced = tw_groups_new(g, op, &rest);
    TW_EACH_INDEX (index, rest.registers) {
        tw_group group = reduce_registers(g, op, tiles, index, axis & layout->registers);
        tw_group_put(op, reduced, index, reduce_lanes(g, op, group, lane_bits));
    }
    return reduced;
}

void tw_gen_reduce(tw_generator *g, const tw_op *op)
{
    uint32_t axis = tw_axis_mask(op->operands[0]->type, (int)op->attributes[0]);
    tw_layout layout = tw_layout_of_operands(g->layouts, op);
    tw_tile *tiles = tw_gen_get_all(g, op->operands, op->operand_count, &layout);
    tiles = reduce_within_warps(g, op, tiles, &layout, axis);
    if (tw_layout_mask(&tiles[0].layout) & axis) {
        layout = tw_groups_gathered(&tiles[0].layout, axis);
        tiles = reduce_within_warps(g, op, tw_groups_convert(g, op, tiles, &layout), &layout, axis);
    }
    tw_view to_result = tw_view_dropping(axis);
    for (int i = 0; i < op->result_count; i++) {
        tiles[i].layout = tw_view_pull(&to_result, &tiles[i].layout);
        tw_gen_bind(g, op->results[i], &tiles[i]);
    }
}
