#include "nvidia/combine.h"

enum {
    MOST_ROWS_FOR_LANES = 4
};

static tw_group new_group(tw_generator *g, const tw_op *op)
{
    return TW_NEW_ARRAY(g->c, tw_reg *, op->operand_count);
}

tw_group tw_group_at(tw_generator *g, const tw_op *op, const tw_tile *tiles, uint32_t index)
{
    tw_group group = new_group(g, op);
    for (int i = 0; i < op->operand_count; i++)
        group[i] = tw_tile_at(&tiles[i], index);
    return group;
}

void tw_group_put(const tw_op *op, const tw_tile *tiles, uint32_t index, tw_group group)
{
    for (int i = 0; i < op->operand_count; i++)
        *tw_tile_slot(&tiles[i], index) = group[i];
}

tw_group tw_group_combine(tw_generator *g, const tw_op *op, tw_group earlier, tw_group later)
{
    int count = op->operand_count;
    tw_reg **arguments = TW_NEW_ARRAY(g->c, tw_reg *, 2 * count);
    for (int i = 0; i < count; i++) {
        arguments[i] = earlier[i];
        arguments[count + i] = later[i];
    }
    tw_group both = new_group(g, op);
    tw_gen_apply(g, op->regions[0], arguments, both);
    return both;
}

tw_group tw_group_select(tw_generator *g, const tw_op *op, tw_reg *condition, tw_group yes,
                         tw_group no)
{
    tw_group chosen = new_group(g, op);
    for (int i = 0; i < op->operand_count; i++)
        chosen[i] = tw_code_select(g->code, condition, yes[i], no[i]);
    return chosen;
}

static bool commutes_exactly(const tw_op *op)
{
    const tw_op *simple = tw_op_simple_combiner(op);
    tw_opcode code = simple ? simple->code : TW_OP_SELECT;
    return code == TW_OP_ADD || code == TW_OP_MUL || code == TW_OP_MIN || code == TW_OP_MAX ||
           code == TW_OP_MIN_NAN || code == TW_OP_MAX_NAN || code == TW_OP_AND ||
           code == TW_OP_OR || code == TW_OP_XOR;
}

tw_group tw_group_join(tw_generator *g, const tw_op *op, tw_group own, tw_group other,
                       tw_reg *is_later)
{
    if (commutes_exactly(op))
        return tw_group_combine(g, op, own, other);
    tw_group earlier = tw_group_select(g, op, is_later, other, own);
    return tw_group_combine(g, op, earlier, tw_group_select(g, op, is_later, own, other));
}

tw_group tw_group_across(tw_generator *g, const tw_op *op, tw_group group, int lane_bit)
{
    tw_group other = new_group(g, op);
    for (int i = 0; i < op->operand_count; i++)
        other[i] = tw_gen_shuffle(g, "bfly", group[i], tw_code_word(g->code, 1U << lane_bit));
    return other;
}

tw_tile *tw_groups_new(tw_generator *g, const tw_op *op, const tw_layout *layout)
{
    tw_tile *tiles = TW_NEW_ARRAY(g->c, tw_tile, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        tiles[i] = tw_tile_new(g, layout);
    return tiles;
}

tw_layout tw_groups_gathered(const tw_layout *partial, uint32_t axis)
{
    uint32_t left = tw_layout_mask(partial) & axis;
    tw_layout layout = tw_layout_without(partial, axis);
    for (int i = 0; i < TW_LANE_BITS && tw_layout_size(partial) <= MOST_ROWS_FOR_LANES; i++) {
        if (!layout.thread[i]) {
            layout.thread[i] = left & -left;
            left &= left - 1;
        }
    }
    layout.registers |= left;
    return layout;
}

tw_tile *tw_groups_convert(tw_generator *g, const tw_op *op, const tw_tile *tiles,
                           const tw_layout *to)
{
    int count = op->operand_count;
    tw_tile *moved = TW_NEW_ARRAY(g->c, tw_tile, count);
    const tw_layout *from = &tiles[0].layout;
    if (count == 1 || tw_bit_count(tw_layout_mask(from)) > g->thread_bits + 1) {
        for (int i = 0; i < count; i++)
            moved[i] = tw_gen_convert(g, &tiles[i], to, op->operands[i]->type.dtype);
        return moved;
    }
    tw_staged *staged = TW_NEW_ARRAY(g->c, tw_staged, count);
    for (int i = 0; i < count; i++) {
        tw_dtype dtype = op->operands[i]->type.dtype;
        tw_arrangement arrangement =
            tw_arrangement_choose(from, to, (int)tw_dtype_size(dtype), NULL, false);
        staged[i] = tw_staged_new(g, &arrangement);
        tw_staged_store(g, &staged[i], &tiles[i], dtype);
    }
    for (int i = 0; i < count; i++)
        moved[i] = tw_staged_load(g, &staged[i], to, op->operands[i]->type.dtype);
    return moved;
}
