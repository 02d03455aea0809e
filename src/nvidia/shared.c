/* Writes tiles to shared memory and reads them back. */
#include "nvidia/emit.h"

tw_staged tw_staged_new(tw_generator *g, const tw_arrangement *arrangement)
{
    tw_shared *shared = tw_code_shared(g->code, arrangement->size);
    shared->alignment = arrangement->alignment;
    return (tw_staged){.shared = shared, .arrangement = *arrangement, .base = shared->base};
}

tw_staged tw_staged_slot(tw_generator *g, tw_shared *ring, const tw_arrangement *arrangement,
                         tw_reg *slot)
{
    tw_reg *offset =
        tw_code_multiply(g->code, slot, tw_code_word(g->code, (uint32_t)arrangement->size));
    return (tw_staged){ring, *arrangement, tw_code_add(g->code, ring->base, offset),
                       .in_turn = true};
}

/* A copy into a slot ends before the barrier of the trip that reads it, so is never left pending.
 */
void tw_staged_touch(tw_generator *g, const tw_staged *staged, bool writes)
{
    tw_code_touch(g->code, (tw_touch){
                               .writes = writes,
                               .shared = staged->shared,
                               .in_turn = staged->in_turn,
                               .claims = staged->in_turn && writes,
                           });
}

tw_reg *tw_staged_address(tw_generator *g, const tw_staged *staged, const uint32_t *thread,
                          uint32_t index, int *offset)
{
    uint32_t columns[TW_THREAD_BITS];
    uint32_t varying = 0;
    for (int i = 0; i < TW_THREAD_BITS; i++) {
        columns[i] = tw_arrangement_offset(&staged->arrangement, thread[i]);
        varying |= columns[i];
    }
    uint32_t fixed = tw_arrangement_offset(&staged->arrangement, index);
    *offset = (int)(fixed & ~varying);
    tw_reg *own = tw_code_xor(g->code, tw_gen_thread_term(g, columns),
                              tw_code_word(g->code, fixed & varying));
    return tw_code_add(g->code, staged->base, own);
}

bool tw_gen_stores_matrices(const tw_generator *g, const tw_layout *layout)
{
    bool has_whole_warps = !(tw_gen_copy_bits(g, layout) & ((1U << TW_LANE_BITS) - 1));
    return g->request->chip->features & TW_CHIP_STMATRIX && has_whole_warps && !g->is_divergent;
}

static const char *transposition(const tw_transfer *t)
{
    return t->kind == TW_TRANSFER_TRANSPOSED ? ".trans" : "";
}

void tw_staged_store(tw_generator *g, const tw_staged *staged, const tw_tile *tile, tw_dtype dtype)
{
    const tw_layout *layout = &tile->layout;
    tw_transfer t =
        tw_transfer_plan(&staged->arrangement, layout, tw_gen_stores_matrices(g, layout));
    if (t.kind != TW_TRANSFER_PLAIN)
        tw_gen_use(g, TW_CHIP_STMATRIX);
    const char *type = tw_transfer_type(dtype, (int)tw_dtype_size(dtype) << t.elements.count);
    tw_reg *is_owner = tw_gen_is_owner(g, layout);
    tw_staged_touch(g, staged, true);
    TW_EACH_INDEX (first, layout->registers & ~t.elements.mask) {
        tw_reg *words[4];
        int count = tw_gen_pack(g, tile, dtype, first, &t.elements, words);
        int offset = 0;
        tw_reg *address = tw_staged_address(g, staged, t.thread, first ^ layout->origin, &offset);
        if (t.kind == TW_TRANSFER_PLAIN)
            tw_code_line(g->code, TW_LINE_EFFECT, "%gst.shared.%s [%r+%d], %R", is_owner, type,
                         address, offset, words, count);
        else
            tw_code_line(g->code, TW_LINE_EFFECT,
                         count > 1 ? "%gstmatrix.sync.aligned.m8n8.x%d%s.shared.b16 [%r+%d], %R"
                                   : "%gstmatrix.sync.aligned.m8n8.x%d%s.shared.b16 [%r+%d], {%R}",
                         is_owner, count, transposition(&t), address, offset, words, count);
    }
}

tw_tile tw_staged_load(tw_generator *g, const tw_staged *staged, const tw_layout *layout,
                       tw_dtype dtype)
{
    tw_transfer t = tw_transfer_plan(&staged->arrangement, layout, true);
    int bytes = (int)tw_dtype_size(dtype) << t.elements.count;
    tw_tile tile = tw_tile_new(g, layout);
    tw_staged_touch(g, staged, false);
    TW_EACH_INDEX (first, layout->registers & ~t.elements.mask) {
        tw_reg *words[4];
        int count = tw_gen_new_words(g, dtype, bytes, words);
        int offset = 0;
        tw_reg *address = tw_staged_address(g, staged, t.thread, first ^ layout->origin, &offset);
        if (t.kind == TW_TRANSFER_PLAIN)
            tw_code_line(g->code, TW_LINE_REMOVABLE, "ld.shared.%s %O, [%r+%d]",
                         tw_transfer_type(dtype, bytes), words, count, address, offset);
        else
            tw_code_line(g->code, TW_LINE_REMOVABLE,
                         count > 1 ? "ldmatrix.sync.aligned.m8n8.x%d%s.shared.b16 %O, [%r+%d]"
                                   : "ldmatrix.sync.aligned.m8n8.x%d%s.shared.b16 {%O}, [%r+%d]",
                         count, transposition(&t), words, count, address, offset);
        tw_gen_unpack(g, &tile, dtype, first, &t.elements, words);
    }
    return tile;
}

const tw_staged *tw_gen_stage(tw_generator *g, const tw_value *value, const tw_layout *writer,
                              const tw_arrangement *arrangement)
{
    tw_tile tile = tw_gen_get(g, value, writer);
    tile = tw_tile_part(g, &tile, writer, 0);
    tw_holding *holding = &g->holdings[value->id];
    tw_block *current = g->code->block;
    g->code->block = holding->block;
    tw_staged staged = tw_staged_new(g, arrangement);
    tw_staged_store(g, &staged, &tile, value->type.dtype);
    g->code->block = current;

    tw_staged **last = &holding->staged;
    while (*last)
        last = &(*last)->other;
    return *last = TW_COPY_ARRAY(g->c, tw_staged, &staged, 1);
}
