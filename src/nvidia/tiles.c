/* Gives a value's elements in whatever layout a user wants: computed anew if it is a formula or a
   view, and moved between threads if it is held. */
#include "nvidia/emit.h"

tw_tile tw_tile_new(tw_generator *g, const tw_layout *layout)
{
    return (tw_tile){*layout, TW_NEW_ARRAY(g->c, tw_reg *, tw_layout_size(layout))};
}

tw_reg **tw_tile_slot(const tw_tile *tile, uint32_t index)
{
    return &tile->regs[tw_bits_gather(index, tile->layout.registers)];
}

tw_reg *tw_tile_at(const tw_tile *tile, uint32_t index)
{
    return *tw_tile_slot(tile, index);
}

tw_tile tw_tile_part(tw_generator *g, const tw_tile *tile, const tw_layout *layout, uint32_t index)
{
    tw_tile part = tw_tile_new(g, layout);
    TW_EACH_INDEX (own, layout->registers)
        *tw_tile_slot(&part, own) = tw_tile_at(tile, own | (index & ~layout->registers));
    return part;
}

tw_holding *tw_gen_declare(tw_generator *g, const tw_value *value)
{
    g->holdings[value->id] = (tw_holding){.block = g->code->block};
    return &g->holdings[value->id];
}

void tw_gen_bind_scalar(tw_generator *g, const tw_value *value, tw_reg *scalar)
{
    tw_gen_declare(g, value)->scalar = scalar;
}

void tw_gen_bind(tw_generator *g, const tw_value *value, const tw_tile *tile)
{
    if (value->type.rank)
        tw_gen_declare(g, value)->home = TW_COPY_ARRAY(g->c, tw_tile, tile, 1);
    else
        tw_gen_bind_scalar(g, value, tile->regs[0]);
}

tw_reg *tw_gen_scalar(const tw_generator *g, const tw_value *value)
{
    return g->holdings[value->id].scalar;
}

static tw_tile through_view(tw_generator *g, const tw_op *op, int operand, const tw_layout *layout)
{
    tw_view view = tw_view_of(op);
    tw_layout needed = tw_view_pull(&view, layout);
    tw_tile source = tw_gen_get(g, op->operands[operand], &needed);
    tw_tile tile = tw_tile_new(g, layout);
    TW_EACH_INDEX (index, layout->registers)
        *tw_tile_slot(&tile, index) = tw_tile_at(&source, tw_view_apply(&view, index));
    return tile;
}

static tw_tile concatenate(tw_generator *g, const tw_op *op, const tw_layout *layout)
{
    uint32_t seam = tw_concat_seam(op);
    int first = (layout->origin & seam) != 0;
    if (!(tw_layout_mask(layout) & seam))
        return through_view(g, op, first, layout);
    tw_tile halves[] = {through_view(g, op, first, layout), through_view(g, op, !first, layout)};
    int thread_bit = tw_layout_thread_bit(layout, seam);
    tw_tile tile = tw_tile_new(g, layout);
    TW_EACH_INDEX (index, layout->registers) {
        tw_reg *is_second = thread_bit < 0 ? tw_code_truth(g->code, index & seam)
                                           : tw_gen_thread_has(g, thread_bit);
        *tw_tile_slot(&tile, index) = tw_code_select(
            g->code, is_second, tw_tile_at(&halves[1], index), tw_tile_at(&halves[0], index));
    }
    return tile;
}

/* Without the registers that would hold copies. Conditions are shared only within a vector: ptxas
 * branches around accesses that share a predicate, which costs more registers than it saves. */
static tw_layout needed_part(const tw_generator *g, const tw_value *value, const tw_layout *layout)
{
    tw_layout part = *layout;
    uint32_t copies = tw_facts_invariant(&g->facts.sure[value->id]);
    uint32_t threads = tw_layout_thread_mask(layout);
    if (value->type.dtype == TW_BOOL)
        copies &= (threads & -threads) - 1;
    part.registers &= ~copies;
    return part;
}

tw_tile tw_gen_compute(tw_generator *g, const tw_op *op, const tw_layout *layout)
{
    tw_layout part = needed_part(g, op->results[0], layout);
    if (op->code == TW_OP_CONCAT)
        return concatenate(g, op, &part);
    if (tw_op_is_view(op))
        return through_view(g, op, 0, &part);

    const tw_tile *operands = tw_gen_get_all(g, op->operands, op->operand_count, &part);
    tw_tile tile = tw_tile_new(g, &part);
    TW_EACH_INDEX (index, part.registers) {
        tw_reg *elements[3] = {0};
        for (int i = 0; i < op->operand_count; i++)
            elements[i] = tw_tile_at(&operands[i], index);
        *tw_tile_slot(&tile, index) = op->code == TW_OP_IOTA ? tw_gen_index(g, &part, index)
                                                             : tw_gen_elementwise(g, op, elements);
    }
    return tile;
}

static tw_tile make_form(tw_generator *g, const tw_value *value, const tw_layout *layout)
{
    const tw_holding *holding = &g->holdings[value->id];
    if (holding->home)
        return tw_gen_convert(g, holding->home, layout, value->type.dtype);
    if (holding->staged)
        return tw_staged_load(g, holding->staged, layout, value->type.dtype);
    TW_INVARIANT(g->c, value->op); /* a region's arguments are held */
    return tw_gen_compute(g, value->op, layout);
}

tw_tile tw_gen_get(tw_generator *g, const tw_value *value, const tw_layout *layout)
{
    tw_holding *holding = &g->holdings[value->id];
    if (!value->type.rank)
        return (tw_tile){.regs = TW_COPY_ARRAY(g->c, tw_reg *, &holding->scalar, 1)};
    tw_layout part = needed_part(g, value, layout);
    if (holding->home && tw_layout_equal(&holding->home->layout, &part))
        return *holding->home;
    for (const tw_form *form = holding->forms; form; form = form->next)
        if (tw_layout_equal(&form->tile.layout, &part) && tw_code_sees(g->code, form->block))
            return form->tile;

    tw_code user = *g->code;
    if (!g->stays_put)
        g->code->block = holding->block;
    if (value->op)
        g->code->loc = value->op->loc;
    tw_form *form = TW_NEW(g->c, tw_form);
    form->tile = make_form(g, value, &part);
    form->block = g->code->block;
    form->next = holding->forms;
    holding->forms = form;
    g->code->block = user.block;
    g->code->loc = user.loc;
    return form->tile;
}

tw_tile *tw_gen_get_all(tw_generator *g, tw_value *const *values, int count,
                        const tw_layout *layout)
{
    tw_tile *tiles = TW_NEW_ARRAY(g->c, tw_tile, count);
    for (int i = 0; i < count; i++)
        tiles[i] = tw_gen_get(g, values[i], layout);
    return tiles;
}

tw_layout tw_gen_own_layout(tw_generator *g, const tw_value *value)
{
    const tw_tile *home = g->holdings[value->id].home;
    tw_layout layout = home ? home->layout : tw_layout_of(g->layouts, value);
    layout.registers |= tw_index_mask(value->type) & ~tw_layout_mask(&layout);
    return layout;
}

bool tw_gen_is_outside_a_loop(const tw_generator *g, const tw_holding *holding)
{
    for (const tw_block *block = g->code->block; block != holding->block; block = block->outer)
        if (block->repeats)
            return true;
    return false;
}
