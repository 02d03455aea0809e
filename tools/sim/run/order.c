#include "run/order.h"

#include "run/mbarrier.h"

#include <inttypes.h>
#include <string.h>

static void forget_times(sim_knowledge *knowledge)
{
    memset(knowledge, 0, offsetof(sim_knowledge, groups));
}

static void restart_mbarrier(sim_mbarrier *mbarrier)
{
    forget_times(&mbarrier->gathered);
    forget_times(&mbarrier->released);
    memset(mbarrier->uses, 0, sizeof mbarrier->uses);
    mbarrier->lingering = 0;
    mbarrier->created = 0;
}

/* Time has run out of bits. Calling all that has happened ordered can hide a race, once in half a
   million barriers, but cannot invent one. */
static void restart_time(sim_launch *launch, sim_block *block)
{
    for (uint32_t i = 0; i < sim_shared_grains(launch); i++) {
        if (block->writers[i])
            block->writers[i] =
                (block->writers[i] & (SIM_STAMP_FLAGS | SIM_STAMP_THREAD)) | SIM_STAMP_TICK;
        block->readers[i] = block->other_readers[i] = 0;
    }
    for (int i = 0; i < launch->warp_count; i++)
        forget_times(&block->warps[i].knows);
    for (int i = 0; i < SIM_BARRIERS; i++)
        forget_times(&block->barriers[i].knows);
    for (int i = 0; block->async && i < block->async->all_mbarriers.count; i++)
        restart_mbarrier(block->async->all_mbarriers.items[i]);
    sim_witnesses_forget(block);
    block->now = block->settled = block->began = 2 * SIM_STAMP_TICK;
}

sim_stamp sim_order_tick(sim_launch *launch, sim_block *block)
{
    block->now += SIM_STAMP_TICK;
    if (block->now & SIM_STAMP_FLAGS)
        restart_time(launch, block);
    return block->now;
}

static void raise_to(uint32_t *known, const uint32_t *news, int count)
{
    for (int i = 0; i < count; i++)
        known[i] = news[i] > known[i] ? news[i] : known[i];
}

void sim_order_learn(const sim_warp *warp, sim_knowledge *knowledge, const sim_knowledge *news)
{
    int warp_count = warp->launch->warp_count;
    raise_to(knowledge->warps, news->warps, warp_count);
    raise_to(knowledge->passed, news->passed, warp_count);
    raise_to(knowledge->fenced_shared, news->fenced_shared, warp_count);
    raise_to(knowledge->fenced_global, news->fenced_global, warp_count);
    raise_to(knowledge->groups, news->groups, warp->block->queue_count);
}

void sim_order_release(const sim_warp *warp, sim_knowledge *knowledge)
{
    sim_stamp now = sim_order_tick(warp->launch, warp->block);
    sim_order_learn(warp, knowledge, &warp->knows);
    knowledge->warps[warp->index] = now;
}

void sim_order_pass_time(const sim_warp *warp, sim_knowledge *knowledge, const sim_knowledge *news)
{
    raise_to(knowledge->passed, news->passed, warp->launch->warp_count);
    raise_to(knowledge->passed, news->warps, warp->launch->warp_count);
}

void sim_order_fence(const sim_warp *warp, sim_stamp fenced[SIM_MAX_WARPS])
{
    sim_stamp now = sim_order_tick(warp->launch, warp->block);
    sim_stamp settled = warp->block->settled;
    raise_to(fenced, warp->knows.warps, warp->launch->warp_count);
    for (int i = 0; i < warp->launch->warp_count; i++)
        fenced[i] = settled > fenced[i] ? settled : fenced[i];
    fenced[warp->index] = now;
}

void sim_order_object(const sim_step *step, unsigned lane, sim_rule rule, const char *does,
                      uint64_t address, sim_stamp stamp, const char *did)
{
    if (!sim_enforces(step->warp->launch, rule))
        return;
    unsigned thread = stamp & SIM_STAMP_THREAD;
    bool is_same_warp = thread / SIM_LANES == (unsigned)step->warp->index;
    sim_object(step, lane, is_same_warp ? SIM_RULE_WARP_RACE : rule,
               "this %s %s address 0x%" PRIx64 ", which thread %u %s, and no %s lies between", does,
               rule == SIM_RULE_SHARED_RACE ? "shared" : "global", address, thread, did,
               is_same_warp ? "barrier or bar.warp.sync" : "barrier");
}
