/* The producer's code: a branch at the end of the kernel's start, which never comes back. */
#include "nvidia/roles.h"

/* All at once, where the last of them stands. A loop's loads are listed from last to first. */
static void issue_loads(tw_generator *g, const tw_feed *feed)
{
    const tw_channel *channel = feed->channel;
    int count = feed->ahead.loads.count;
    tw_cursor at = tw_cursor_read(g, channel->writer);
    tw_box_load *loads = TW_NEW_ARRAY(g->c, tw_box_load, count);
    for (int i = 0; i < count; i++) {
        const tw_early_load *load = &feed->ahead.loads.items[i];
        tw_staged slot = tw_staged_slot(g, channel->rings[i], &load->arrangement, at.slot);
        loads[count - 1 - i] = (tw_box_load){load->op, slot};
    }
    tw_mbarrier_wait(g, &channel->empty, at, tw_code_truth(g->code, true));
    tw_gen_start_loads(g, loads, count, &channel->full, at.slot);
    tw_cursor_write(g, channel->writer, tw_cursor_next(g, &channel->empty, at));
}

bool tw_producer_deals_with(tw_generator *g, const tw_op *op)
{
    if (!g->roles->slice.ops[op->id])
        return true;
    if (op->code != TW_OP_BLOCK_LOAD)
        return false;
    const tw_feed *feed = tw_feed_of(g, op->parent->owner);
    if (op == feed->ahead.loads.items[0].op)
        issue_loads(g, feed);
    return true;
}

/* Waits for the latest use of each slot. Those behind the cursor were filled in this round, and the
   others in the one before. */
static void wait_for_all(tw_generator *g, const tw_channel *channel, const tw_mbarriers *ring)
{
    tw_code *code = g->code;
    tw_cursor at = tw_cursor_read(g, channel->writer);
    tw_reg *this_round = tw_code_xor(code, at.parity, tw_code_word(code, 1));
    for (int i = 0; i < ring->count; i++) {
        tw_reg *slot = tw_code_word(code, (uint32_t)i);
        tw_reg *is_behind = tw_code_compare(code, TW_OP_LT, false, slot, at.slot);
        tw_cursor latest = {slot, tw_code_select(code, is_behind, this_round, at.parity)};
        tw_mbarrier_wait(g, ring, latest, tw_code_truth(code, true));
    }
}

void tw_producer_drain(tw_generator *g)
{
    for (int i = 0; i < g->roles->channels.count; i++) {
        const tw_channel *channel = g->roles->channels.items[i];
        wait_for_all(g, channel, &channel->full.mbarriers);
    }
}

/* No commit may arrive after the block has ended, and no load may use a map that was given up. */
static void wind_up(tw_generator *g)
{
    for (int i = 0; i < g->roles->channels.count; i++) {
        const tw_channel *channel = g->roles->channels.items[i];
        if (channel->takes_commits)
            wait_for_all(g, channel, &channel->empty);
        else if (g->tma->slot)
            wait_for_all(g, channel, &channel->full.mbarriers);
    }
    tw_gen_release_maps(g);
}

/* The generator becomes that of a program with one warp, and no tensor memory. */
static void emit_slice(tw_generator *g, const tw_function *kernel)
{
    tw_generator producer = *g;
    producer.is_producer = true;
    producer.thread_bits = TW_LANE_BITS;
    producer.tensor = NULL;
    producer.holdings = TW_NEW_ARRAY(g->c, tw_holding, kernel->value_count);
    const char *barrier = g->code->barrier;
    g->code->barrier = "bar.warp.sync -1;";
    tw_reg *consumers_slot = g->tma->slot;
    g->tma->slot = NULL;

    tw_gen_bind_parameters(&producer, kernel);
    tw_gen_emit_region(&producer, kernel->body);
    wind_up(&producer);
    if (!g->tma->slot)
        g->tma->slot = consumers_slot;
    g->code->barrier = barrier;
    tw_gen_use(g, producer.features_used);
    tw_gen_need_version(g, producer.ptx_version);
}

static tw_line *blank_line(tw_code *code)
{
    tw_code_line(code, TW_LINE_EFFECT, "%s", "");
    return code->block->last;
}

void tw_producer_emit(tw_generator *g, const tw_function *kernel)
{
    tw_code *code = g->code;
    code->block = code->start;
    code->loc = g->roles->feeds.items[0].loop->loc;
    /* The shuffle shows ptxas that a warp's lanes agree, so that it can use uniform registers. */
    tw_reg *thread = tw_code_value(code, TW_B32, "mov.u32 %=, %s", "%tid.x");
    tw_reg *lane_zero = tw_gen_shuffle(g, "idx", thread, tw_code_word(code, 0));
    tw_reg *first = tw_code_word(code, 1U << g->thread_bits);
    const char *consumers =
        tw_gen_begin_if(g, tw_code_compare(code, TW_OP_LE, false, first, lane_zero));
    g->roles->give_registers = blank_line(code);
    const char *idle = tw_gen_begin_if(g, tw_code_compare(code, TW_OP_EQ, false, first, lane_zero));
    emit_slice(g, kernel);
    tw_gen_end_if(g, idle);
    tw_code_line(code, TW_LINE_EFFECT, "ret");

    /* Only now have all the mbarriers been set up, which the whole block must see. */
    tw_block *branch = code->block;
    code->block = code->start;
    tw_code_line(code, TW_LINE_BARRIER, "bar.sync 0");
    code->block = branch;
    tw_gen_end_if(g, consumers);
    g->roles->take_registers = blank_line(code);
    code->block = code->body;
}
