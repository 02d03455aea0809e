/* A block's barriers. They count warps, and one for the whole block does not wait for warps that
   have ended. */
#include "run/order.h"
#include "run/registers.h"

#include <string.h>

static void deliver_votes(sim_warp *warp, const sim_barrier *barrier)
{
    const sim_instruction *instruction = warp->barrier;
    sim_word mode = instruction->spelling->mode;
    uint32_t result = barrier->votes_for;
    if (mode != SIM_POPC)
        result = mode == SIM_AND ? result == barrier->votes : result != 0;
    sim_step step = {warp, instruction, instruction->spelling, warp->live};
    sim_register_fill(&step, instruction->outputs, result);
}

static void open_if_full(sim_launch *launch, sim_block *block, sim_barrier *barrier)
{
    bool has_all = !(block->live_warps & ~barrier->arrived);
    uint32_t threads = (uint32_t)__builtin_popcount(barrier->arrived) * SIM_LANES;
    if (!barrier->arrived || (barrier->threads ? threads != barrier->threads : !has_all))
        return;
    launch->counts->barriers++;
    if (has_all && barrier->waiting == barrier->arrived)
        block->settled = sim_order_tick(launch, block);
    SIM_EACH_LANE (index, barrier->waiting) {
        sim_warp *warp = &block->warps[index];
        sim_order_learn(warp, &warp->knows, &barrier->knows);
        if (warp->barrier->output_count)
            deliver_votes(warp, barrier);
        warp->barrier = NULL;
    }
    memset(barrier, 0,
           offsetof(sim_barrier, knows.groups) + (size_t)block->queue_count * sizeof(uint32_t));
}

void sim_barrier_arrive(const sim_step *step, uint32_t number, uint32_t threads, sim_lanes votes)
{
    sim_warp *warp = step->warp;
    sim_launch *launch = warp->launch;
    unsigned lane = sim_first_lane(step->lanes);
    if (number >= SIM_BARRIERS)
        sim_fault(step, lane, SIM_RULE_BAD_OPERAND, "barriers are numbered up to %d, not %u",
                  SIM_BARRIERS - 1, number);
    sim_barrier *barrier = &warp->block->barriers[number];
    uint32_t bit = 1U << warp->index;
    if (barrier->arrived & bit)
        sim_fault(step, lane, SIM_RULE_BAD_OPERAND,
                  "the warp arrives at barrier %u again before it has opened", number);
    if (barrier->arrived && barrier->threads != threads)
        sim_fault(step, lane, SIM_RULE_BAD_OPERAND,
                  "warps disagree on how many threads barrier %u waits for", number);
    barrier->threads = threads;
    barrier->arrived |= bit;
    barrier->votes += (uint32_t)__builtin_popcount(step->lanes);
    barrier->votes_for += (uint32_t)__builtin_popcount(votes & step->lanes);
    sim_order_release(warp, &barrier->knows);
    if (!step->spelling->has[SIM_ARRIVE]) {
        barrier->waiting |= bit;
        warp->barrier = step->instruction;
        warp->must_pause = true;
    }
    open_if_full(launch, warp->block, barrier);
}

void sim_barriers_review(sim_launch *launch, sim_block *block)
{
    for (int i = 0; i < SIM_BARRIERS; i++)
        open_if_full(launch, block, &block->barriers[i]);
}
