/* Sets up a block: its memory, and the slots that no instruction writes. */
#include "run/async.h"
#include "run/holds.h"
#include "run/order.h"
#include "run/registers.h"

#include <string.h>

enum {
    CACHE_LINE = 64
};

static uint8_t *allocate_aligned(sim_launch *launch, size_t size)
{
    uint8_t *bytes = tw_arena_alloc(&launch->arena, size + CACHE_LINE, 1);
    return bytes + -(uintptr_t)bytes % CACHE_LINE;
}

uint64_t sim_local_address(const sim_variable *variable)
{
    return variable->owner->local_base + variable->address;
}

static uint64_t address_of(const sim_function *kernel, const sim_variable *variable)
{
    if (variable->space == SIM_SHARED)
        return kernel->shared_addresses[variable->address];
    return variable->space == SIM_LOCAL ? sim_local_address(variable) : variable->address;
}

static uint64_t thread_index(const sim_warp *warp, unsigned lane, uint64_t axis)
{
    const uint32_t *extents = warp->launch->request->block;
    uint32_t thread = (uint32_t)warp->index * SIM_LANES + lane;
    for (uint64_t i = 0; i < axis; i++)
        thread /= extents[i];
    return thread % extents[axis];
}

static uint64_t special_value(const sim_warp *warp, const sim_preset *preset, unsigned lane)
{
    const sim_request *request = warp->launch->request;
    sim_lanes own = sim_lane_bit(lane);
    switch (preset->special) {
    case SIM_TID:
        return thread_index(warp, lane, preset->value);
    case SIM_NTID:
        return request->block[preset->value];
    case SIM_CTAID:
        return warp->block->id[preset->value];
    case SIM_NCTAID:
        return request->grid[preset->value];
    case SIM_LANEID:
        return lane;
    case SIM_WARPID:
        return (uint64_t)warp->index;
    case SIM_NWARPID:
        return (uint64_t)request->chip->resident_threads / SIM_LANES;
    case SIM_SMID:
        return (uint64_t)warp->block->multiprocessor;
    case SIM_NSMID:
        return (uint64_t)request->multiprocessors;
    case SIM_LANEMASK_EQ:
        return own;
    case SIM_LANEMASK_LT:
        return own - 1;
    case SIM_LANEMASK_LE:
        return own | (own - 1);
    case SIM_LANEMASK_GT:
        return ~(own | (own - 1));
    case SIM_LANEMASK_GE:
        return ~(own - 1);
    case SIM_DYNAMIC_SMEM_SIZE:
        return request->dynamic_shared_bytes;
    case SIM_CLOCK:
    case SIM_CLOCK64:
    case SIM_GLOBALTIMER:
        break;
    }
    return 0;
}

static void fill_preset(sim_warp *warp, const sim_preset *preset)
{
    sim_operand operand = {.slot = preset->slot, .bits = 64, .is_wide = preset->is_wide};
    if (preset->kind == SIM_SPECIAL) {
        for (unsigned lane = 0; lane < SIM_LANES; lane++)
            sim_row_set(sim_register(warp, &operand), &operand, lane,
                        special_value(warp, preset, lane));
        return;
    }
    uint64_t value = preset->value;
    if (preset->kind == SIM_ADDRESS)
        value += address_of(warp->launch->request->kernel, preset->variable);
    sim_register_fill(&(sim_step){.warp = warp, .lanes = UINT32_MAX}, &operand, value);
}

static bool differs_between_blocks(const sim_preset *preset)
{
    return preset->kind == SIM_SPECIAL &&
           (preset->special == SIM_CTAID || preset->special == SIM_SMID);
}

static void set_presets(sim_warp *warp, bool is_new)
{
    const sim_function *kernel = warp->launch->request->kernel;
    for (int f = 0; f < kernel->reached.count; f++) {
        const sim_function *function = kernel->reached.items[f];
        for (int i = 0; i < function->presets.count; i++) {
            const sim_preset *preset = &function->presets.items[i];
            if (differs_between_blocks(preset) != is_new)
                fill_preset(warp, preset);
            warp->undefined[preset->slot] = 0;
        }
    }
}

sim_block *sim_block_create(sim_launch *launch)
{
    tw_compiler *arena = &launch->arena;
    size_t slots = launch->request->kernel->slot_count + 2;
    sim_block *block = TW_NEW(arena, sim_block);
    block->now = SIM_STAMP_TICK;
    block->shared = allocate_aligned(launch, launch->shared_bytes);
    block->shared_undefined = allocate_aligned(launch, launch->shared_bytes);
    block->writers = TW_NEW_ARRAY(arena, sim_stamp, sim_shared_grains(launch));
    block->readers = TW_NEW_ARRAY(arena, sim_stamp, sim_shared_grains(launch));
    block->other_readers = TW_NEW_ARRAY(arena, sim_stamp, sim_shared_grains(launch));
    block->witnesses = sim_witnesses_create(launch);
    block->warps = TW_NEW_ARRAY(arena, sim_warp, launch->warp_count);
    for (int i = 0; i < launch->warp_count; i++) {
        sim_warp *warp = &block->warps[i];
        warp->launch = launch;
        warp->block = block;
        warp->index = i;
        warp->registers = allocate_aligned(launch, slots * SIM_SLOT_BYTES);
        warp->undefined = TW_NEW_ARRAY(arena, sim_lanes, slots);
        warp->doubts = TW_NEW_ARRAY(arena, sim_doubt, slots);
        warp->local = TW_NEW_ARRAY(arena, uint8_t, SIM_LANES * launch->local_bytes);
        warp->local_undefined = TW_NEW_ARRAY(arena, uint8_t, SIM_LANES * launch->local_bytes);
        set_presets(warp, true);
    }
    return block;
}

static void start_warp(sim_warp *warp)
{
    const sim_request *request = warp->launch->request;
    size_t slots = request->kernel->slot_count;
    uint32_t threads = request->block[0] * request->block[1] * request->block[2];
    uint32_t left = threads - (uint32_t)warp->index * SIM_LANES;
    warp->live = left >= SIM_LANES ? UINT32_MAX : sim_lane_bit(left) - 1;
    warp->paths[0] = (sim_path){.next = request->kernel->begin, .lanes = warp->live};
    warp->path_count = 1;
    warp->has_polled = false;
    warp->register_limit = 0;
    warp->mbarrier = NULL;
    warp->copies.count = 0;
    warp->bytes_in_flight = warp->most_bytes_in_flight = 0;
    sim_holds_forget(warp);
    memset(warp->undefined, 0xFF, slots * sizeof *warp->undefined);
    memset(warp->doubts, 0, slots * sizeof *warp->doubts);
    memset(warp->local_undefined, 0xFF, SIM_LANES * warp->launch->local_bytes);
    set_presets(warp, false);
}

void sim_block_start(sim_launch *launch, sim_block *block, uint64_t number)
{
    const sim_request *request = launch->request;
    block->multiprocessor = (int)(number % (uint64_t)request->multiprocessors);
    for (int axis = 0; axis < 3; axis++) {
        block->id[axis] = (uint32_t)(number % request->grid[axis]);
        number /= request->grid[axis];
    }
    block->live_warps = (uint32_t)sim_low_bits(launch->warp_count);
    /* What an earlier block read is now in the past, but what it wrote must be forgotten. */
    block->began = block->settled = sim_order_tick(launch, block);
    block->time_outs = 0;
    block->spare_registers = 0;
    block->bytes_in_flight = 0;
    if (block->async)
        sim_async_forget(launch, block);
    memset(block->writers, 0, sim_shared_grains(launch) * sizeof *block->writers);
    for (int i = 0; i < SIM_BARRIERS; i++) {
        if (block->barriers[i].arrived)
            block->barriers[i] = (sim_barrier){0};
    }
    for (int i = 0; i < launch->warp_count; i++)
        start_warp(&block->warps[i]);
}
