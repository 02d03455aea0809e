/* A descriptor's gather and scatter. The engine takes four rows at a time, so each thread that
   holds four of the rows' numbers issues their copies. */
#include "nvidia/tma.h"

enum {
    ROW_GROUP_BITS = 2,
    SWIZZLED_BITS = 127 /* of an offset, which the engine works out for itself */
};

static const tw_value *rows_of(const tw_op *op)
{
    return tw_block_axis(op, 0, TW_AXIS_OFFSET);
}

/* Warps come before lanes, since the lanes of a warp issue one after another. */
static tw_layout layout_of_rows(const tw_generator *g, const tw_op *op)
{
    uint32_t left = tw_index_mask(rows_of(op)->type);
    tw_layout layout = {.registers = tw_bits_lowest(left, ROW_GROUP_BITS)};
    left &= ~layout.registers;
    for (int i = 0; i < g->thread_bits && left; i++) {
        layout.thread[(i + TW_LANE_BITS) % g->thread_bits] = left & -left;
        left &= left - 1;
    }
    layout.registers |= left;
    return layout;
}

tw_tile tw_gen_rows_of(tw_generator *g, const tw_op *op)
{
    tw_layout layout = layout_of_rows(g, op);
    tw_tile rows = tw_gen_get(g, rows_of(op), &layout);
    return tw_tile_part(g, &rows, &layout, 0);
}

/* A row that no coordinate can name lies outside the tensor, and so does the last that one can. */
static tw_reg *coordinate_of(tw_generator *g, tw_reg *row)
{
    tw_reg *last = tw_code_constant(g->code, TW_B64, INT32_MAX);
    return tw_gen_cast(g, tw_gen_integer_op(g, TW_OP_MIN, TW_U64, row, last), TW_I64, TW_I32);
}

void tw_gen_copy_rows(tw_generator *g, const tw_op *op, const tw_staged *staged, tw_reg *suits,
                      tw_reg *column, tw_reg *mbarrier)
{
    tw_code *code = g->code;
    uint32_t width = (uint32_t)tw_block_type(op).shape[1];
    tw_tile rows = tw_gen_rows_of(g, op);
    tw_reg *issues = tw_code_and(code, suits, tw_gen_is_owner(g, &rows.layout));
    tw_reg *map = tw_gen_map_of(g, op).address;
    tw_staged unswizzled = *staged;
    for (int i = 0; i < TW_INDEX_BITS; i++)
        unswizzled.arrangement.columns[i] &= ~(uint32_t)SWIZZLED_BITS;
    uint32_t thread[TW_THREAD_BITS];
    for (int i = 0; i < TW_THREAD_BITS; i++)
        thread[i] = rows.layout.thread[i] * width;
    tw_gen_use(g, TW_CHIP_TMA | (mbarrier ? TW_CHIP_TMA_GATHER : TW_CHIP_TMA_SCATTER));

    TW_EACH_INDEX (first, rows.layout.registers >> ROW_GROUP_BITS << ROW_GROUP_BITS) {
        tw_reg *corner[1 + (1 << ROW_GROUP_BITS)];
        for (uint32_t i = 0; i < 1 << ROW_GROUP_BITS; i++)
            corner[1 + i] = coordinate_of(g, tw_tile_at(&rows, first | i));
        TW_EACH_INDEX (cut, tw_box_plan_make(op).cuts) {
            corner[0] = tw_code_add(code, column, tw_code_word(code, cut));
            int offset = 0;
            tw_reg *shared =
                tw_staged_address(g, &unswizzled, thread, first * width | cut, &offset);
            if (mbarrier)
                tw_code_line(code, TW_LINE_EFFECT,
                             "%gcp.async.bulk.tensor.2d.tile::gather4.shared::cta.global"
                             ".mbarrier::complete_tx::bytes [%r+%d], [%r, %R], [%r]",
                             issues, shared, offset, map, corner, TW_COUNT_OF(corner), mbarrier);
            else
                tw_code_line(
                    code, TW_LINE_EFFECT,
                    "%gcp.async.bulk.tensor.2d.tile::scatter4.global.shared::cta.bulk_group"
                    " [%r, %R], [%r+%d]",
                    issues, map, corner, TW_COUNT_OF(corner), shared, offset);
        }
    }
}
