/* `gather` and `histogram`, which index shared memory by run-time values. */
#include "nvidia/emit.h"

enum {
    MOST_TABLE_BYTES = 32 << 10 /* a larger table is taken a part at a time */
};

/* The high index bits that choose a part of a table. */
static uint32_t part_bits(tw_type type)
{
    return tw_index_mask(type) & ~(MOST_TABLE_BYTES / (uint32_t)tw_dtype_size(type.dtype) - 1);
}

/* Row-major, so that each thread has elements of every part. */
static tw_layout table_layout(tw_generator *g, const tw_value *table)
{
    tw_layout layout = tw_layout_of(g->layouts, table);
    if (!(part_bits(table->type) & ~layout.registers))
        return layout;
    tw_bit_list order = {0};
    tw_bit_list_add(&order, tw_index_mask(table->type));
    return tw_layout_blocked(&order, 0, g->thread_bits);
}

typedef struct {
    tw_reg *address;
    tw_reg *is_in_part;
} table_place;

static table_place locate(tw_generator *g, const tw_staged *table, tw_reg *index, uint32_t parts,
                          uint32_t part)
{
    tw_code *code = g->code;
    tw_reg *own_part = tw_code_and(code, index, tw_code_word(code, parts));
    tw_reg *size = tw_code_word(code, (uint32_t)table->arrangement.element_bytes);
    tw_reg *bytes = tw_code_multiply(code, tw_code_xor(code, index, own_part), size);
    return (table_place){
        tw_code_add(code, table->base, bytes),
        tw_code_compare(code, TW_OP_EQ, false, own_part, tw_code_word(code, part))};
}

/* For each element of a `gather`, the row-major index of its source. */
static tw_tile source_indices(tw_generator *g, const tw_op *op, const tw_layout *layout)
{
    tw_code *code = g->code;
    tw_type from = op->operands[0]->type;
    tw_type to = op->results[0]->type;
    int axis = (int)op->attributes[0];
    tw_view others = {0};
    uint32_t free_bits = tw_index_mask(from) & ~tw_axis_mask(from, axis);
    TW_EACH_BIT (bit, tw_index_mask(to) & ~tw_axis_mask(to, axis)) {
        others.bits[tw_bit_position(bit)] = free_bits & -free_bits;
        free_bits &= free_bits - 1;
    }
    tw_layout rows = tw_view_pull(&others, layout);
    tw_reg *stride = tw_code_word(code, tw_axis_mask(from, axis) & -tw_axis_mask(from, axis));

    tw_tile given = tw_gen_get(g, op->operands[1], layout);
    tw_dtype dtype = op->operands[1]->type.dtype;
    tw_dtype wide =
        tw_dtype_integer(tw_dtype_bits(dtype) > 32 ? 64 : 32, tw_dtype_is_signed(dtype));
    tw_reg *last = tw_code_constant(code, tw_kind_of(wide), (uint64_t)from.shape[axis] - 1);
    tw_tile indices = tw_tile_new(g, layout);
    TW_EACH_INDEX (index, layout->registers) {
        tw_reg *along = tw_gen_cast(g, tw_tile_at(&given, index), dtype, wide);
        along = tw_gen_integer_op(g, TW_OP_MIN, wide, along, last);
        along = tw_gen_integer_op(g, TW_OP_MAX, wide, along, tw_code_constant(code, last->kind, 0));
        along = tw_code_multiply(code, tw_gen_cast(g, along, wide, TW_U32), stride);
        *tw_tile_slot(&indices, index) =
            tw_code_add(code, along, tw_gen_index(g, &rows, tw_view_apply(&others, index)));
    }
    return indices;
}

void tw_gen_gather(tw_generator *g, const tw_op *op)
{
    tw_type type = op->operands[0]->type;
    int size = (int)tw_dtype_size(type.dtype);
    tw_layout layout = tw_layout_of(g->layouts, op->results[0]);
    tw_tile indices = source_indices(g, op, &layout);
    tw_layout source_layout = table_layout(g, op->operands[0]);
    tw_tile source = tw_gen_get(g, op->operands[0], &source_layout);
    uint32_t parts = part_bits(type);
    tw_arrangement arrangement = tw_arrangement_plain(tw_index_mask(type) & ~parts, size);
    tw_staged table = tw_staged_new(g, &arrangement);

    tw_tile result = tw_gen_variables(g, &layout, size == 8 ? TW_U64 : TW_U32);
    source_layout.registers &= ~parts;
    TW_EACH_INDEX (part, parts) {
        tw_tile written = tw_tile_part(g, &source, &source_layout, part);
        tw_staged_store(g, &table, &written, type.dtype);
        tw_staged_touch(g, &table, false);
        for (int i = 0; i < tw_layout_size(&layout); i++) {
            table_place place = locate(g, &table, indices.regs[i], parts, part);
            tw_code_line(g->code, TW_LINE_REMOVABLE, "%gld.shared.%s %o, [%r]", place.is_in_part,
                         tw_transfer_type(type.dtype, size), result.regs[i], place.address);
        }
    }
    for (int i = 0; i < tw_layout_size(&layout); i++)
        result.regs[i] = tw_gen_from_word(g, result.regs[i], type.dtype);
    tw_gen_bind(g, op->results[0], &result);
}

static void count_part(tw_generator *g, const tw_op *op, const tw_staged *bins, uint32_t part)
{
    tw_code *code = g->code;
    tw_layout layout = tw_layout_of(g->layouts, op->operands[0]);
    const tw_tile *tiles = tw_gen_get_all(g, op->operands, op->operand_count, &layout);
    tw_dtype dtype = op->operands[0]->type.dtype;
    tw_dtype wide = tw_dtype_bits(dtype) > 32 ? TW_U64 : TW_U32;
    tw_type type = op->results[0]->type;
    tw_reg *count = tw_code_constant(code, tw_kind_of(wide), (uint64_t)tw_type_count(type));
    tw_staged_touch(g, bins, true);
    TW_EACH_INDEX (index, layout.registers) {
        tw_reg *bin = tw_gen_cast(g, tw_tile_at(&tiles[0], index), dtype, wide);
        table_place place =
            locate(g, bins, tw_gen_cast(g, bin, wide, TW_U32), part_bits(type), part);
        tw_reg *counts = tw_code_and(code, tw_tile_at(&tiles[1], index), place.is_in_part);
        counts = tw_code_and(code, counts, tw_code_compare(code, TW_OP_LT, false, bin, count));
        counts = tw_code_and(code, counts, tw_gen_is_owner(g, &layout));
        tw_code_line(code, TW_LINE_EFFECT, "%gred.shared.add.u32 [%r], 1", counts, place.address);
    }
}

void tw_gen_histogram(tw_generator *g, const tw_op *op)
{
    tw_type type = op->results[0]->type;
    uint32_t parts = part_bits(type);
    tw_arrangement arrangement = tw_arrangement_plain(tw_index_mask(type) & ~parts, TW_WORD_BYTES);
    tw_staged bins = tw_staged_new(g, &arrangement);
    tw_layout layout = table_layout(g, op->results[0]);
    tw_tile result = tw_tile_new(g, &layout);
    layout.registers &= ~parts;
    tw_reg *zero = tw_code_word(g->code, 0);
    tw_tile zeros = tw_tile_part(g, &(tw_tile){.regs = &zero}, &layout, 0);
    TW_EACH_INDEX (part, parts) {
        tw_staged_store(g, &bins, &zeros, TW_I32);
        count_part(g, op, &bins, part);
        tw_tile counts = tw_staged_load(g, &bins, &layout, TW_I32);
        TW_EACH_INDEX (index, layout.registers)
            *tw_tile_slot(&result, index | part) = tw_tile_at(&counts, index);
    }
    tw_gen_bind(g, op->results[0], &result);
}
