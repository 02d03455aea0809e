#include "nvidia/tensor_memory.h"

#include "nvidia/mma.h"

enum {
    MOST_MOVED = 32, /* registers, in one instruction, all of which must be live at once */
    UPPER_HALF = TW_LANE_BITS - 1
};

/* The shuffle shows ptxas that a warp's lanes agree, so that it can use uniform registers. */
tw_reg *tw_gen_warp_term(tw_generator *g, const uint32_t columns[TW_THREAD_BITS])
{
    return tw_gen_shuffle(g, "idx", tw_gen_thread_term(g, columns), tw_code_word(g->code, 0));
}

void tw_tensor_memory_begin(tw_generator *g)
{
    tw_code *code = g->code;
    tw_gen_use(g, TW_CHIP_TCGEN05);
    tw_tensor_memory *m = g->tensor = TW_NEW(g->c, tw_tensor_memory);
    m->all_products = (tw_shared){.offset = TW_TENSOR_SPACE + TW_TENSOR_SPACE_SIZE};
    m->slot = tw_code_shared(code, TW_WORD_BYTES);
    m->slot->is_lasting = true;
    tw_code_touch(code, (tw_touch){.shared = m->slot, .writes = true});
    uint32_t warp_bits[TW_THREAD_BITS] = {0};
    for (int i = TW_LANE_BITS; i < g->thread_bits; i++)
        warp_bits[i] = 1U << i;
    m->is_first_warp = tw_code_compare(code, TW_OP_EQ, false, tw_gen_warp_term(g, warp_bits),
                                       tw_code_word(code, 0));
}

static tw_reg *read_address(tw_generator *g)
{
    tw_reg *address = tw_code_register(g->code, TW_B32);
    tw_code_touch(g->code, (tw_touch){.shared = g->tensor->slot});
    tw_code_line(g->code, TW_LINE_REMOVABLE, "ld.shared.b32 %o, [%r]", address,
                 g->tensor->slot->base);
    return address;
}

/* As late as can be, so that the first loads are under way during the allocation. */
void tw_tensor_memory_publish(tw_generator *g)
{
    if (g->tensor->address)
        return;
    tw_block *current = g->code->block;
    g->code->block = g->code->body;
    g->tensor->address = read_address(g);
    g->code->block = current;
}

tw_tensor_tile *tw_tensor_tile_new(tw_generator *g, tw_type type, const tw_layout *layout)
{
    tw_code *code = g->code;
    tw_shared *columns = TW_NEW(g->c, tw_shared);
    *columns = (tw_shared){.base = tw_code_register(code, TW_B32), .size = tw_tensor_columns(type)};
    columns->base->block = code->body;
    tw_tensor_tile tensor = {columns, type, *layout, .is_written = tw_code_truth(code, true)};
    tw_tensor_tile *made = TW_COPY_ARRAY(g->c, tw_tensor_tile, &tensor, 1);
    TW_PUSH(g->c, &g->tensor->tiles, made);
    return made;
}

tw_reg *tw_tensor_base(tw_generator *g, const tw_tensor_tile *tensor)
{
    tw_tensor_memory_publish(g);
    return tw_code_add(g->code, g->tensor->address, tensor->columns->base);
}

/* A warp's moves of one matrix keep to its own words. What the tensor cores do waits for the
   threads, but is waited for by other means than a barrier. */
void tw_tensor_touch(tw_generator *g, const tw_tensor_tile *tensor, tw_tensor_use use)
{
    if (use == TW_TENSOR_STORE)
        TW_PUSH(g->c, &g->tensor->stored, tensor->columns);
    bool is_move = use == TW_TENSOR_LOAD || use == TW_TENSOR_STORE;
    tw_code_touch(g->code, (tw_touch){.shared = tensor->columns,
                                      .writes = use == TW_TENSOR_STORE || use == TW_TENSOR_WRITE,
                                      .in_turn = is_move,
                                      .is_late = use == TW_TENSOR_KEEP,
                                      .claims = !is_move});
}

/* How a thread's registers go to or from a matrix, some consecutive words at a time. */
typedef struct {
    tw_reg *address;
    const char *shape;
    const char *halves; /* the operand for the distance between them, if there is one */
    tw_bit_list run;
    int count; /* of its words */
} move;

static move plan_move(tw_generator *g, const tw_tensor_tile *tensor)
{
    const tw_layout *layout = &tensor->layout;
    uint32_t of_warp[TW_THREAD_BITS] = {0};
    for (int i = TW_LANE_BITS; i < g->thread_bits; i++)
        of_warp[i] = tw_tensor_address(tensor->type, layout->thread[i]);
    move m = {tw_code_add(g->code, tw_tensor_base(g, tensor), tw_gen_warp_term(g, of_warp)),
              "32x32b", "", .count = 1};
    uint32_t distance = tw_tensor_address(tensor->type, layout->thread[UPPER_HALF]);
    if (distance < TW_TENSOR_LANE_STEP) {
        m.shape = "16x32bx2";
        m.halves = tw_format(g->c, ", %u", distance);
    }
    /* With room for only two such runs, ptxas may fail to place them. */
    int most = tw_thread_registers(g->request) < 3 * MOST_MOVED ? MOST_MOVED / 4 : MOST_MOVED;
    TW_EACH_BIT (bit, layout->registers) {
        uint32_t step = tw_tensor_address(tensor->type, bit);
        if (step && (step != (uint32_t)m.count || m.count == most))
            break;
        tw_bit_list_add(&m.run, bit);
        m.count += (int)step;
    }
    return m;
}

tw_tile tw_tensor_load(tw_generator *g, const tw_tensor_tile *tensor)
{
    tw_code *code = g->code;
    move m = plan_move(g, tensor);
    tw_tile tile = tw_tile_new(g, &tensor->layout);
    tw_tensor_touch(g, tensor, TW_TENSOR_LOAD);
    TW_EACH_INDEX (first, tile.layout.registers & ~m.run.mask) {
        tw_reg **words = tw_tile_slot(&tile, first);
        tw_gen_new_words(g, tensor->type.dtype, m.count * TW_WORD_BYTES, words);
        tw_code_line(code, TW_LINE_EFFECT,
                     m.count > 1 ? "tcgen05.ld.sync.aligned.%s.x%d.b32 %O, [%r+%d]%s"
                                 : "tcgen05.ld.sync.aligned.%s.x%d.b32 {%O}, [%r+%d]%s",
                     m.shape, m.count, words, m.count, m.address,
                     (int)tw_tensor_address(tensor->type, first), m.halves);
    }
    tw_code_line(code, TW_LINE_EFFECT, "tcgen05.wait::ld.sync.aligned");
    for (int i = 0; i < tw_layout_size(&tile.layout); i++)
        tile.regs[i] =
            tw_code_select(code, tensor->is_written, tile.regs[i], tw_code_word(code, 0));
    return tile;
}

void tw_tensor_store(tw_generator *g, const tw_tensor_tile *tensor, const tw_tile *tile)
{
    move m = plan_move(g, tensor);
    tw_tensor_touch(g, tensor, TW_TENSOR_STORE);
    TW_EACH_INDEX (first, tensor->layout.registers & ~m.run.mask) {
        tw_reg *words[MOST_MOVED];
        tw_gen_pack(g, tile, tensor->type.dtype, first, &m.run, words);
        tw_code_line(g->code, TW_LINE_EFFECT,
                     m.count > 1 ? "tcgen05.st.sync.aligned.%s.x%d.b32 [%r+%d]%s, %R"
                                 : "tcgen05.st.sync.aligned.%s.x%d.b32 [%r+%d]%s, {%R}",
                     m.shape, m.count, m.address, (int)tw_tensor_address(tensor->type, first),
                     m.halves, words, m.count);
    }
}

void tw_tensor_wait_for_stores(tw_generator *g)
{
    tw_code_line(g->code, TW_LINE_EFFECT, "tcgen05.wait::st.sync.aligned");
    /* A barrier between two stores did not order the first, which ends only here. */
    tw_stretches *stored = &g->tensor->stored;
    for (int i = 0; i < stored->count; i++)
        tw_code_touch(g->code, (tw_touch){.shared = stored->items[i],
                                          .writes = true,
                                          .in_turn = true,
                                          .is_late = true});
    stored->count = 0;
}

void tw_tensor_memory_leave(tw_generator *g, tw_reg *condition)
{
    if (!g->tensor->way_out)
        g->tensor->way_out = tw_code_label(g->code);
    tw_code_line(g->code, TW_LINE_EFFECT, "%gbra.uni %s", condition, g->tensor->way_out);
}

static void write_prologue(tw_generator *g)
{
    tw_code *code = g->code;
    tw_tensor_memory *m = g->tensor;
    code->block = code->start;
    tw_tensor_place_columns(g);
    tw_reg *is_first_warp = tw_gen_is_first_warp(g);
    tw_code_line(code, TW_LINE_EFFECT,
                 "%gtcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%r], %d",
                 is_first_warp, m->slot->base, (int)m->column_count);
    tw_code_line(code, TW_LINE_EFFECT,
                 "%gtcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned", is_first_warp);
    code->block = code->body;
}

void tw_tensor_memory_end(tw_generator *g)
{
    tw_code *code = g->code;
    tw_tensor_memory *m = g->tensor;
    write_prologue(g);
    if (m->way_out) {
        tw_code_place(code, m->way_out);
        tw_code_line(code, TW_LINE_EFFECT, "tcgen05.fence::before_thread_sync");
        tw_code_barrier(code);
        tw_code_line(code, TW_LINE_EFFECT, "tcgen05.fence::after_thread_sync");
    } else {
        tw_tensor_tile all = {.columns = TW_NEW(g->c, tw_shared)};
        *all.columns = (tw_shared){.offset = TW_TENSOR_SPACE, .size = TW_TENSOR_SPACE_SIZE};
        tw_tensor_touch(g, &all, TW_TENSOR_WRITE);
    }
    tw_code_line(code, TW_LINE_EFFECT, "%gtcgen05.dealloc.cta_group::1.sync.aligned.b32 %r, %d",
                 m->is_first_warp, read_address(g), (int)m->column_count);
}
