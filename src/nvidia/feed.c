/* The consumers' side of a fed loop. A trip waits until its slot is full, and then each reader says
   when it has done with it: a warp by arriving, and tcgen05 by a commit. A slot is refilled only
   after all of them have, so none can miss a phase, and the warps need not meet at a barrier. */
#include "nvidia/roles.h"
#include "nvidia/tensor_memory.h"

/* Makes the slots last until here. */
static void keep_rings(tw_generator *g, const tw_feed *feed)
{
    for (int i = 0; i < feed->ahead.loads.count; i++)
        tw_code_touch(g->code, (tw_touch){.shared = feed->channel->rings[i],
                                          .is_async = true,
                                          .is_late = true,
                                          .claims = true});
}

static void open_channel(tw_generator *g, const tw_feed *feed)
{
    tw_channel *channel = feed->channel;
    channel->rings = TW_NEW_ARRAY(g->c, tw_shared *, feed->ahead.loads.count);
    for (int i = 0; i < feed->ahead.loads.count; i++) {
        const tw_arrangement *arrangement = &feed->ahead.loads.items[i].arrangement;
        channel->rings[i] = tw_code_shared(g->code, arrangement->size * feed->slots);
        channel->rings[i]->alignment = arrangement->alignment;
    }
    int readers = feed->ends_with_commit + (feed->is_read_by_warps ? g->request->warps : 0);
    channel->full.mbarriers = tw_mbarriers_new(g, feed->slots, 1);
    channel->empty = tw_mbarriers_new(g, feed->slots, readers);
    channel->reader = tw_cursor_new(g, &channel->full.mbarriers, 0);
    channel->writer = tw_cursor_new(g, &channel->empty, 1);
    channel->takes_commits = feed->ends_with_commit;
    TW_PUSH(g->c, &g->roles->channels, channel);
    keep_rings(g, feed);
}

void tw_feeds_open(tw_generator *g)
{
    tw_gen_use(g, TW_CHIP_SETMAXNREG);
    g->code->barrier = tw_format(g->c, "bar.sync 0, %d;", 1 << g->thread_bits);
    for (int i = 0; i < g->roles->feeds.count; i++)
        if (!g->roles->feeds.items[i].channel->rings)
            open_channel(g, &g->roles->feeds.items[i]);
}

void tw_feed_begin_loop(tw_generator *g, tw_feed *feed)
{
    feed->held_slot = tw_code_variable(g->code, tw_code_word(g->code, 0));
    feed->holds = tw_code_variable(g->code, tw_code_truth(g->code, false));
}

void tw_feed_begin_trip(tw_generator *g, tw_feed *feed)
{
    const tw_channel *channel = feed->channel;
    tw_cursor at = tw_cursor_read(g, channel->reader);
    tw_reg *reads =
        feed->is_read_by_warps ? tw_code_truth(g->code, true) : g->tensor->is_first_warp;
    tw_mbarrier_wait(g, &channel->full.mbarriers, at, reads);
    tw_cursor_write(g, channel->reader, tw_cursor_next(g, &channel->empty, at));
    feed->slot = at.slot;
    if (feed->ends_with_commit)
        g->tensor->is_fed = true;
}

/* One lane arrives for its warp. */
static void release(tw_generator *g, tw_feed *feed, tw_reg *slot, tw_reg *guard)
{
    tw_code *code = g->code;
    tw_code_line(code, TW_LINE_EFFECT, TW_PROXY_FENCE);
    TW_PUSH(g->c, &feed->for_threads, code->block->last);
    tw_code_line(code, TW_LINE_EFFECT, "bar.warp.sync -1");
    TW_PUSH(g->c, &feed->for_threads, code->block->last);
    tw_mbarrier_arrive(g, tw_code_and(code, guard, tw_gen_is_elected(g)),
                       tw_mbarrier_address(g, &feed->channel->empty, slot), 0);
}

static void release_held_slot(tw_generator *g, tw_feed *feed)
{
    release(g, feed, tw_code_variable(g->code, feed->held_slot),
            tw_code_variable(g->code, feed->holds));
}

static bool holds_slots_over(const tw_feed *feed, const tw_flights *flights)
{
    return flights->outlasting && !feed->ends_with_commit;
}

/* The first wgmma that is waited for ends those of the trip before, too. */
void tw_feed_before_op(tw_generator *g, tw_feed *feed, const tw_flights *flights, const tw_op *op)
{
    if (holds_slots_over(feed, flights) && op->previous && op->previous == flights->first_wait)
        release_held_slot(g, feed);
}

void tw_feed_end_trip(tw_generator *g, tw_feed *feed, const tw_flights *flights)
{
    tw_code *code = g->code;
    keep_rings(g, feed);
    if (feed->ends_with_commit) {
        tw_products_commit(g, tw_mbarrier_address(g, &feed->channel->empty, feed->slot));
        g->tensor->is_fed = false;
    }
    if (!holds_slots_over(feed, flights)) {
        if (feed->is_read_by_warps)
            release(g, feed, feed->slot, tw_code_truth(code, true));
        return;
    }
    if (!flights->first_wait) {
        tw_gen_wait_for_wgmma(g, flights->outlasting);
        release_held_slot(g, feed);
    }
    tw_code_move(code, feed->held_slot, feed->slot);
    tw_code_move(code, feed->holds, tw_code_truth(code, true));
}

void tw_feed_end_loop(tw_generator *g, tw_feed *feed, const tw_flights *flights)
{
    if (holds_slots_over(feed, flights) && !feed->is_last_user)
        release(g, feed, feed->slot, tw_code_truth(g->code, true));
    bool is_touched = false;
    for (int i = 0; i < feed->ahead.loads.count; i++)
        is_touched |= feed->channel->rings[i]->is_touched_by_threads;
    for (int i = 0; i < feed->for_threads.count && !is_touched; i++)
        feed->for_threads.items[i]->kind = TW_LINE_REMOVABLE;
    g->roles->has_misjudged |= is_touched && !feed->is_read_by_warps;
}
