/* The slow way of a block op, for a tensor or a place that the copy engine cannot take. It is a
   rolled loop, so that it adds few registers to the code around it. */
#include "nvidia/tma.h"

static tw_reg *bits_of(tw_generator *g, tw_reg *index, uint32_t mask)
{
    if (!mask)
        return tw_code_word(g->code, 0);
    return tw_code_value(g->code, TW_B32, "bfe.u32 %=, %r, %d, %d", index, tw_bit_position(mask),
                         tw_bit_count(mask));
}

static tw_reg *shared_address(tw_generator *g, const tw_staged *staged, tw_reg *index)
{
    /* The index bits that move by each distance go together. */
    uint32_t moved[TW_INDEX_BITS + 32] = {0};
    for (int i = 0; i < TW_INDEX_BITS; i++)
        TW_EACH_BIT (bit, staged->arrangement.columns[i])
            moved[tw_bit_position(bit) - i + TW_INDEX_BITS] |= 1U << i;
    tw_reg *offset = tw_code_word(g->code, 0);
    for (int i = 0; i < TW_COUNT_OF(moved); i++) {
        if (!moved[i])
            continue;
        int distance = i - TW_INDEX_BITS;
        tw_reg *part = tw_code_and(g->code, index, tw_code_word(g->code, moved[i]));
        part = tw_code_value(g->code, TW_B32, "%s.b32 %=, %r, %d", distance < 0 ? "shr" : "shl",
                             part, distance < 0 ? -distance : distance);
        offset = tw_code_xor(g->code, offset, part);
    }
    return tw_code_add(g->code, staged->base, offset);
}

/* `row` is NULL unless the op lists its rows. */
static tw_reg *global_address(tw_generator *g, const tw_op *op, tw_reg *index, tw_reg *row,
                              tw_reg **is_inside)
{
    tw_code *code = g->code;
    tw_type type = tw_block_type(op);
    tw_reg *zero = tw_code_constant(code, TW_B64, 0);
    tw_reg *elements = zero;
    *is_inside = tw_code_truth(code, true);
    for (int axis = 0; axis < type.rank; axis++) {
        tw_reg *own = tw_gen_cast(g, bits_of(g, index, tw_axis_mask(type, axis)), TW_U32, TW_I64);
        tw_reg *offset = tw_gen_scalar(g, tw_block_axis(op, axis, TW_AXIS_OFFSET));
        tw_reg *at = row && !axis ? row : tw_code_add(code, offset, own);
        tw_reg *length = tw_gen_scalar(g, tw_block_axis(op, axis, TW_AXIS_LENGTH));
        tw_reg *stride = tw_gen_scalar(g, tw_block_axis(op, axis, TW_AXIS_STRIDE));
        *is_inside = tw_code_and(code, *is_inside, tw_code_compare(code, TW_OP_LE, true, zero, at));
        *is_inside =
            tw_code_and(code, *is_inside, tw_code_compare(code, TW_OP_LT, true, at, length));
        elements = tw_code_add(code, elements, tw_code_multiply(code, at, stride));
    }
    tw_reg *size = tw_code_constant(code, TW_B64, tw_dtype_size(type.dtype));
    return tw_code_add(code, tw_gen_scalar(g, op->operands[TW_BLOCK_BASE]),
                       tw_code_multiply(code, elements, size));
}

static void reduce_element(tw_generator *g, const tw_op *op, tw_reg *guard, tw_reg *address,
                           tw_reg *word)
{
    tw_dtype dtype = tw_block_type(op).dtype;
    tw_code_line(g->code, TW_LINE_EFFECT, "%gred.relaxed.gpu.global.%s [%r], %r", guard,
                 tw_gen_atomic_operation(g, op, dtype), address, tw_gen_from_word(g, word, dtype));
}

static void copy_element(tw_generator *g, const tw_op *op, const tw_staged *staged, tw_reg *index,
                         tw_reg *row)
{
    tw_code *code = g->code;
    tw_dtype dtype = tw_block_type(op).dtype;
    int size = (int)tw_dtype_size(dtype);
    const char *type = tw_transfer_type(dtype, size);
    tw_reg *is_inside = NULL;
    tw_reg *global = global_address(g, op, index, row, &is_inside);
    tw_reg *shared = shared_address(g, staged, index);
    tw_reg *word = tw_code_register(code, size == 8 ? TW_B64 : TW_B32);
    if (op->code == TW_OP_BLOCK_LOAD) {
        tw_reg *padding = tw_gen_scalar(g, op->operands[TW_BLOCK_VALUE]);
        tw_code_move(code, word, tw_gen_to_word(g, padding, dtype));
        tw_code_line(code, TW_LINE_EFFECT, "%gld.global.%s %o, [%r]", is_inside, type, word,
                     global);
        tw_code_line(code, TW_LINE_EFFECT, "st.shared.%s [%r], %r", type, shared, word);
        return;
    }
    tw_code_line(code, TW_LINE_EFFECT, "ld.shared.%s %o, [%r]", type, word, shared);
    if (op->code == TW_OP_BLOCK_ATOMIC)
        reduce_element(g, op, is_inside, global, word);
    else
        tw_code_line(code, TW_LINE_EFFECT, "%gst.global.%s [%r], %r", is_inside, type, global,
                     word);
}

/* Each thread goes along the rows whose numbers it has. */
static void copy_listed_rows(tw_generator *g, const tw_op *op, const tw_staged *staged)
{
    tw_code *code = g->code;
    tw_tile rows = tw_gen_rows_of(g, op);
    int width = tw_block_type(op).shape[1];
    const char *head = tw_code_label(code);
    const char *end = tw_code_label(code);
    tw_code_open(code, NULL);
    tw_code_line(code, TW_LINE_EFFECT, "@!%r bra %s", tw_gen_is_owner(g, &rows.layout), end);
    tw_reg *column = tw_code_variable(code, tw_code_word(code, 0));
    tw_code_place(code, head);
    tw_code_line(code, TW_LINE_EFFECT, ".pragma \"nounroll\"");
    TW_EACH_INDEX (own, rows.layout.registers) {
        tw_reg *start = tw_code_multiply(code, tw_gen_index(g, &rows.layout, own),
                                         tw_code_word(code, (uint32_t)width));
        copy_element(g, op, staged, tw_code_add(code, start, column), tw_tile_at(&rows, own));
    }
    tw_reg *goes_on = tw_code_register(code, TW_PREDICATE);
    tw_code_line(code, TW_LINE_EFFECT, "add.s32 %o, %r, 1", column, column);
    tw_code_line(code, TW_LINE_EFFECT, "setp.lt.u32 %o, %r, %d", goes_on, column, width);
    tw_code_line(code, TW_LINE_EFFECT, "%gbra %s", goes_on, head);
    tw_code_place(code, end);
    tw_code_close(code);
}

void tw_gen_copy_by_threads(tw_generator *g, const tw_op *op, const tw_staged *staged)
{
    if (tw_block_lists_rows(op)) {
        copy_listed_rows(g, op, staged);
        return;
    }
    tw_code *code = g->code;
    uint32_t count = (uint32_t)tw_type_count(tw_block_type(op));
    uint32_t threads = 1U << g->thread_bits;
    const char *head = tw_code_label(code);
    const char *end = tw_code_label(code);
    tw_code_open(code, NULL);
    tw_reg *index = tw_code_variable(code, tw_gen_number_in_role(g));
    tw_reg *goes_on = tw_code_register(code, TW_PREDICATE);
    if (count < threads) {
        tw_code_line(code, TW_LINE_EFFECT, "setp.lt.u32 %o, %r, %d", goes_on, index, (int)count);
        tw_code_line(code, TW_LINE_EFFECT, "@!%r bra %s", goes_on, end);
    }
    tw_code_place(code, head);
    tw_code_line(code, TW_LINE_EFFECT, ".pragma \"nounroll\"");
    copy_element(g, op, staged, index, NULL);
    tw_code_line(code, TW_LINE_EFFECT, "add.s32 %o, %r, %d", index, index, (int)threads);
    tw_code_line(code, TW_LINE_EFFECT, "setp.lt.u32 %o, %r, %d", goes_on, index, (int)count);
    tw_code_line(code, TW_LINE_EFFECT, "%gbra %s", goes_on, head);
    tw_code_place(code, end);
    tw_code_close(code);
}

/* The path is seldom taken, so nothing outside it may count on these. */
void tw_gen_finish_copies_by_threads(tw_generator *g)
{
    tw_code_line(g->code, TW_LINE_EFFECT, "fence.proxy.async");
    tw_code_annotate(g->code, "cold");
    tw_code_barrier(g->code);
    g->code->block->last->kind = TW_LINE_EFFECT;
    tw_code_annotate(g->code, "cold");
}
