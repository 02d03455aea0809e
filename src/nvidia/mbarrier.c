#include "nvidia/mbarrier.h"

#include "device/cuda_abi.h"

enum {
    MBARRIER_BYTES = 8
};

tw_reg *tw_gen_is_first_warp(tw_generator *g)
{
    if (g->request->warps == 1)
        return tw_code_truth(g->code, true);
    return tw_code_compare(g->code, TW_OP_LT, false, tw_gen_number_in_role(g),
                           tw_code_word(g->code, TW_WARP_SIZE));
}

/* A fresh election shows ptxas that one lane runs what follows, so it needs no loop over lanes. */
tw_reg *tw_gen_is_elected(tw_generator *g)
{
    tw_reg *is_elected = tw_code_register(g->code, TW_PREDICATE);
    tw_code_line(g->code, TW_LINE_REMOVABLE, "elect.sync _|%o, -1", is_elected);
    return is_elected;
}

tw_reg *tw_gen_is_leader(tw_generator *g)
{
    tw_reg *is_elected = tw_gen_is_elected(g);
    return tw_code_and(g->code, is_elected, tw_gen_is_first_warp(g));
}

tw_reg *tw_gen_lasting_variable(tw_generator *g, tw_reg *first)
{
    tw_block *current = g->code->block;
    g->code->block = g->code->start;
    tw_reg *variable = tw_code_variable(g->code, first);
    g->code->block = current;
    return variable;
}

tw_mbarriers tw_mbarriers_new(tw_generator *g, int count, int arrivals)
{
    tw_code *code = g->code;
    tw_gen_use(g, TW_CHIP_MBARRIER);
    tw_mbarriers ring = {tw_code_shared(code, count * MBARRIER_BYTES), count};
    ring.shared->is_lasting = true;
    tw_block *current = code->block;
    code->block = code->start;
    tw_code_touch(code, (tw_touch){.shared = ring.shared, .writes = true});
    tw_reg *leads = tw_gen_is_leader(g);
    for (int i = 0; i < count; i++)
        tw_code_line(code, TW_LINE_EFFECT, "%gmbarrier.init.shared::cta.b64 [%r+%d], %d", leads,
                     ring.shared->base, i * MBARRIER_BYTES, arrivals);
    code->block = current;
    return ring;
}

void tw_mbarriers_publish(tw_generator *g, const tw_mbarriers *ring)
{
    tw_code_touch(g->code, (tw_touch){.shared = ring->shared, .claims = true});
}

tw_reg *tw_mbarrier_address(tw_generator *g, const tw_mbarriers *ring, tw_reg *slot)
{
    return tw_code_add(g->code, ring->shared->base,
                       tw_code_multiply(g->code, slot, tw_code_word(g->code, MBARRIER_BYTES)));
}

void tw_mbarrier_arrive(tw_generator *g, tw_reg *guard, tw_reg *address, int bytes)
{
    if (bytes)
        tw_code_line(g->code, TW_LINE_EFFECT,
                     "%gmbarrier.arrive.expect_tx.shared::cta.b64 _, [%r], %d", guard, address,
                     bytes);
    else
        tw_code_line(g->code, TW_LINE_EFFECT, "%gmbarrier.arrive.shared::cta.b64 _, [%r]", guard,
                     address);
}

/* The loop is one line, with a label in a scope of its own. */
void tw_mbarrier_wait(tw_generator *g, const tw_mbarriers *ring, tw_cursor at, tw_reg *guard)
{
    tw_code *code = g->code;
    tw_mbarriers_publish(g, ring);
    tw_reg *address = tw_mbarrier_address(g, ring, at.slot);
    const char *label = tw_reg_is(guard, 1) ? NULL : tw_gen_begin_if(g, guard);
    tw_reg *uses[] = {address, at.parity};
    const char *text =
        tw_format(g->c,
                  "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 "
                  "done, [%s], %s; @!done bra again; }",
                  address->name, at.parity->name);
    tw_code_verbatim(code, TW_LINE_EFFECT, text, uses, 0, at.parity->is_constant ? 1 : 2);
    if (label)
        tw_gen_end_if(g, label);
}

tw_cursor tw_cursor_new(tw_generator *g, const tw_mbarriers *ring, int parity)
{
    tw_reg *zero = tw_code_word(g->code, 0);
    return (tw_cursor){ring->count > 1 ? tw_gen_lasting_variable(g, zero) : zero,
                       tw_gen_lasting_variable(g, tw_code_word(g->code, (uint32_t)parity))};
}

tw_cursor tw_cursor_read(tw_generator *g, tw_cursor cursor)
{
    return (tw_cursor){
        cursor.slot->is_constant ? cursor.slot : tw_code_variable(g->code, cursor.slot),
        tw_code_variable(g->code, cursor.parity),
    };
}

tw_cursor tw_cursor_next(tw_generator *g, const tw_mbarriers *ring, tw_cursor at)
{
    tw_code *code = g->code;
    tw_reg *one = tw_code_word(code, 1);
    tw_reg *following = tw_code_add(code, at.slot, one);
    tw_reg *wraps = tw_code_compare(code, TW_OP_EQ, false, following,
                                    tw_code_word(code, (uint32_t)ring->count));
    return (tw_cursor){tw_code_select(code, wraps, tw_code_word(code, 0), following),
                       tw_code_select(code, wraps, tw_code_xor(code, at.parity, one), at.parity)};
}

void tw_cursor_write(tw_generator *g, tw_cursor cursor, tw_cursor at)
{
    if (!cursor.slot->is_constant)
        tw_code_move(g->code, cursor.slot, at.slot);
    tw_code_move(g->code, cursor.parity, at.parity);
}
