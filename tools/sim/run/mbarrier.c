#include "run/mbarrier.h"

#include "run/order.h"

#include <inttypes.h>

enum {
    MAX_COUNT = (1 << 20) - 1,
    MAX_TIME_OUTS = 1 << 10
};

static uint32_t address_of(const sim_step *step, unsigned lane, int input)
{
    uint32_t address = sim_shared_address(step, lane, input);
    if (address % 8)
        sim_fault(step, lane, SIM_RULE_MISALIGNED,
                  "an mbarrier cannot lie at 0x%x, which is no multiple of 8", address);
    return address;
}

static sim_mbarrier **place_of(const sim_warp *warp, uint32_t address)
{
    uint32_t offset = address - SIM_RESERVED_SHARED;
    return offset < warp->launch->shared_bytes ? &sim_async_of(warp)->mbarriers[offset / 8] : NULL;
}

/* An ordinary store, with its checks, of bytes that mean nothing. False if it was dropped. */
static bool overwrite(const sim_step *step, unsigned lane, uint32_t address)
{
    sim_lanes lanes = sim_lane_bit(lane);
    sim_access access = {.step = step, .kind = SIM_STORE, .lanes = lanes, .size = 8};
    access.addresses[lane] = address;
    access.doubtful = lanes;
    memset(access.undefined[lane], 0xFF, 8);
    sim_shared_access(&access, lanes);
    return access.lanes != 0;
}

static void check_count(const sim_step *step, unsigned lane, uint32_t count)
{
    if (!count || count > MAX_COUNT)
        sim_fault(step, lane, SIM_RULE_BAD_OPERAND, "an mbarrier counts from 1 to %d, not %u",
                  MAX_COUNT, count);
}

static sim_mbarrier *storage_for(const sim_warp *warp, uint32_t address)
{
    sim_async *async = warp->block->async;
    for (int i = 0; i < async->all_mbarriers.count; i++) {
        if (async->all_mbarriers.items[i]->address == address)
            return async->all_mbarriers.items[i];
    }
    sim_mbarrier *mbarrier = TW_NEW(&warp->launch->arena, sim_mbarrier);
    TW_PUSH(&warp->launch->arena, &async->all_mbarriers, mbarrier);
    return mbarrier;
}

void sim_mbarrier_create(const sim_step *step, unsigned lane, int input, uint32_t count)
{
    uint32_t address = address_of(step, lane, input);
    check_count(step, lane, count);
    if (!overwrite(step, lane, address))
        return;
    sim_queue *queue = sim_queue_find(step, SIM_QUEUE_MBARRIER, address);
    sim_mbarrier *mbarrier = storage_for(step->warp, address);
    *mbarrier = (sim_mbarrier){.address = address,
                               .queue = queue,
                               .first_phase = queue->closed,
                               .expected = count,
                               .pending = count,
                               .was_seen = true,
                               .created = sim_stamp_now(step->warp, lane)};
    *place_of(step->warp, address) = mbarrier;
}

sim_mbarrier *sim_mbarrier_find(const sim_step *step, unsigned lane, int input)
{
    const sim_warp *warp = step->warp;
    uint32_t address = address_of(step, lane, input);
    sim_mbarrier **place = place_of(warp, address);
    if (!place || !*place)
        sim_fault(step, lane, SIM_RULE_MBARRIER, "shared address 0x%x holds no valid mbarrier",
                  address);
    sim_mbarrier *mbarrier = *place;
    if (!sim_stamp_precedes(mbarrier->created, warp, lane))
        sim_order_object(step, lane, SIM_RULE_SHARED_RACE, "uses the mbarrier at", address,
                         mbarrier->created, "initialised");
    mbarrier->uses[warp->index] = sim_stamp_now(warp, lane);
    return mbarrier;
}

void sim_mbarrier_destroy(const sim_step *step, unsigned lane, sim_mbarrier *mbarrier)
{
    const sim_warp *warp = step->warp;
    for (int i = 0; i < warp->launch->warp_count; i++) {
        if (!sim_stamp_precedes(mbarrier->uses[i], warp, lane))
            sim_order_object(step, lane, SIM_RULE_SHARED_RACE, "invalidates the mbarrier at",
                             mbarrier->address, mbarrier->uses[i], "used");
    }
    if (!sim_ticket_is_done(warp, mbarrier->queue->latest))
        sim_async_object(step, lane, "invalidates the mbarrier at", SIM_SHARED, mbarrier->address,
                         mbarrier->queue->latest, "signals");
    *place_of(warp, mbarrier->address) = NULL;
    overwrite(step, lane, mbarrier->address);
}

static void complete_phase(const sim_step *step, unsigned lane, sim_mbarrier *mbarrier)
{
    sim_launch *launch = step->warp->launch;
    sim_block *block = step->warp->block;
    if (mbarrier->lingering)
        sim_object(step, lane, SIM_RULE_MBARRIER,
                   "this can end phase %u of the mbarrier at 0x%x while warp %u still waits for "
                   "the phase before, which it would then miss",
                   sim_mbarrier_phase(mbarrier), mbarrier->address,
                   sim_first_lane(mbarrier->lingering));
    mbarrier->gathered.groups[mbarrier->queue->index] = sim_queue_commit(mbarrier->queue).group;
    sim_order_learn(step->warp, &mbarrier->released, &mbarrier->gathered);
    mbarrier->pending = mbarrier->expected;
    mbarrier->was_seen = false;
    mbarrier->lingering = 0;
    block->time_outs = 0;
    for (int i = 0; i < launch->warp_count; i++) {
        if (block->warps[i].mbarrier == mbarrier)
            block->warps[i].mbarrier = NULL;
    }
}

/* After any change to the counts. The phase cannot end before that change, so neither before the
   waits that are ordered before it. */
static void review(const sim_step *step, unsigned lane, sim_mbarrier *mbarrier)
{
    const sim_warp *warp = step->warp;
    sim_stamp now = sim_order_tick(warp->launch, warp->block);
    sim_order_pass_time(warp, &mbarrier->gathered, &warp->knows);
    mbarrier->gathered.passed[warp->index] = now;
    SIM_EACH_LANE (index, mbarrier->lingering) {
        if (mbarrier->waits[index] < mbarrier->gathered.passed[index])
            mbarrier->lingering &= ~sim_lane_bit(index);
    }
    if (!mbarrier->pending && !mbarrier->bytes)
        complete_phase(step, lane, mbarrier);
}

void sim_mbarrier_arrive(const sim_step *step, unsigned lane, sim_mbarrier *mbarrier,
                         uint32_t count)
{
    check_count(step, lane, count);
    if (count > mbarrier->pending)
        sim_fault(step, lane, SIM_RULE_MBARRIER,
                  "this arrives %u times at the mbarrier at 0x%x, whose phase %u lacks only %u "
                  "arrivals and %d bytes",
                  count, mbarrier->address, sim_mbarrier_phase(mbarrier), mbarrier->pending,
                  mbarrier->bytes);
    if (!mbarrier->was_seen)
        sim_object(step, lane, SIM_RULE_MBARRIER,
                   "this arrives in phase %u of the mbarrier at 0x%x, but no thread has waited "
                   "for the phase before",
                   sim_mbarrier_phase(mbarrier), mbarrier->address);
    if (!step->spelling->has[SIM_RELAXED])
        sim_order_release(step->warp, &mbarrier->gathered);
    mbarrier->pending -= count;
    review(step, lane, mbarrier);
}

void sim_mbarrier_arrive_after(const sim_step *step, unsigned lane, sim_mbarrier *mbarrier,
                               sim_ticket ticket)
{
    uint32_t *known = &mbarrier->gathered.groups[ticket.queue];
    *known = ticket.group > *known ? ticket.group : *known;
    sim_queue_join(step, mbarrier->queue);
    sim_mbarrier_arrive(step, lane, mbarrier, 1);
}

void sim_mbarrier_add_bytes(const sim_step *step, unsigned lane, sim_mbarrier *mbarrier,
                            int64_t bytes)
{
    int64_t total = mbarrier->bytes + bytes;
    if (total > MAX_COUNT || total < -MAX_COUNT)
        sim_fault(step, lane, SIM_RULE_BAD_OPERAND,
                  "an mbarrier counts up to %d bytes, not %" PRId64, MAX_COUNT, total);
    mbarrier->bytes = (int32_t)total;
    review(step, lane, mbarrier);
}

bool sim_mbarrier_test(const sim_step *step, unsigned lane, sim_mbarrier *mbarrier, uint32_t parity)
{
    sim_warp *warp = step->warp;
    if (sim_mbarrier_phase(mbarrier) % 2 == parity) {
        /* Lanes that run on may be the ones to arrive. */
        if (step->lanes == warp->live) {
            warp->mbarrier = mbarrier;
            warp->mbarrier_wait = step->instruction;
            warp->must_pause = true;
        } else {
            warp->has_polled = true;
        }
        return false;
    }
    if (!mbarrier->was_seen && mbarrier->bytes_in_flight) {
        sim_count_wait(warp);
        warp->block->bytes_in_flight -= mbarrier->bytes_in_flight;
        mbarrier->bytes_in_flight = 0;
    }
    mbarrier->was_seen = true;
    mbarrier->lingering |= 1U << warp->index;
    mbarrier->waits[warp->index] = sim_stamp_now(warp, lane);
    if (step->spelling->has[SIM_RELAXED])
        sim_order_pass_time(warp, &warp->knows, &mbarrier->released);
    else
        sim_order_learn(warp, &warp->knows, &mbarrier->released);
    return true;
}

bool sim_mbarriers_time_out(sim_launch *launch, sim_block *block)
{
    bool has_any = false;
    for (sim_warp *warp = block->warps; warp < block->warps + launch->warp_count; warp++) {
        const sim_mbarrier *mbarrier = warp->mbarrier;
        if (!mbarrier)
            continue;
        sim_step step = {warp, warp->mbarrier_wait, warp->mbarrier_wait->spelling, warp->live};
        if (block->time_outs == MAX_TIME_OUTS)
            sim_fault(&step, sim_first_lane(step.lanes), SIM_RULE_DEADLOCK,
                      "no warp can end phase %u of the mbarrier at 0x%x, which lacks %u arrivals "
                      "and %d bytes",
                      sim_mbarrier_phase(mbarrier), mbarrier->address, mbarrier->pending,
                      mbarrier->bytes);
        warp->mbarrier = NULL;
        has_any = true;
    }
    block->time_outs++;
    return has_any;
}
