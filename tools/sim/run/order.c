#include "run/order.h"

#include "run/memory.h"

#include <inttypes.h>
#include <string.h>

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
        memset(block->warps[i].knows, 0, sizeof block->warps[i].knows);
    for (int i = 0; i < SIM_BARRIERS; i++)
        memset(block->barriers[i].knows, 0, sizeof block->barriers[i].knows);
    sim_witnesses_forget(block);
    block->now = block->settled = 2 * SIM_STAMP_TICK;
}

sim_stamp sim_order_tick(sim_launch *launch, sim_block *block)
{
    block->now += SIM_STAMP_TICK;
    if (block->now & SIM_STAMP_FLAGS)
        restart_time(launch, block);
    return block->now;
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
