/* Allocates and releases columns of tensor memory. */
#include "run/tensor_memory.h"

sim_tensor_memory *sim_tensor_memory_of(const sim_warp *warp)
{
    if (!warp->block->tensor)
        warp->block->tensor = TW_NEW(&warp->launch->arena, sim_tensor_memory);
    return warp->block->tensor;
}

static bool is_free(const sim_tensor_memory *memory, uint32_t first, uint32_t count)
{
    for (uint32_t column = first; column < first + count; column += SIM_TENSOR_UNIT) {
        if (memory->allocations[column / SIM_TENSOR_UNIT].count)
            return false;
    }
    return true;
}

static void set_owner(sim_tensor_memory *memory, sim_tensor_area area, sim_tensor_area owner)
{
    for (uint32_t i = 0; i < area.count; i += SIM_TENSOR_UNIT)
        memory->allocations[(area.first + i) / SIM_TENSOR_UNIT] = owner;
}

static void check_request(const sim_step *step, const sim_tensor_memory *memory, uint32_t count)
{
    if (count < SIM_TENSOR_UNIT || count > SIM_TENSOR_COLUMNS || count & (count - 1))
        sim_fault(step, 0, SIM_RULE_TENSOR_ALLOCATION,
                  "columns come in powers of two from %d to %d, not %u", SIM_TENSOR_UNIT,
                  SIM_TENSOR_COLUMNS, count);
    if (memory->is_relinquished)
        sim_fault(step, 0, SIM_RULE_TENSOR_ALLOCATION,
                  "the block has relinquished its permit to allocate");
    if (memory->last_count && count > memory->last_count)
        sim_fault(step, 0, SIM_RULE_TENSOR_ALLOCATION,
                  "this asks for %u columns after %u, but a block's requests may not grow", count,
                  memory->last_count);
}

sim_tensor_address sim_tensor_allocate(const sim_step *step, uint32_t count)
{
    sim_tensor_memory *memory = sim_tensor_memory_of(step->warp);
    check_request(step, memory, count);
    /* From the top, so that code which takes the address to be 0 fails. */
    uint32_t end = SIM_TENSOR_COLUMNS;
    while (end && !is_free(memory, end - count, count))
        end -= count;
    if (!end)
        sim_fault(step, 0, SIM_RULE_TENSOR_ALLOCATION,
                  "this would wait for %u columns, but the block itself leaves too few", count);
    sim_tensor_area area = {SIM_ALL_BANDS, end - count, count};
    set_owner(memory, area, area);
    memory->last_count = count;
    for (int lane = 0; lane < SIM_TENSOR_LANES; lane++)
        memset(&memory->undefined[lane][area.first], 0xFF, count * sizeof(uint32_t));
    return area.first;
}

void sim_tensor_release(const sim_step *step, sim_tensor_address address, uint32_t count)
{
    sim_tensor_memory *memory = sim_tensor_memory_of(step->warp);
    sim_tensor_area area = {0};
    if (address < SIM_TENSOR_COLUMNS)
        area = memory->allocations[address / SIM_TENSOR_UNIT];
    if (!count || area.first != address || area.count != count)
        sim_fault(step, 0, SIM_RULE_TENSOR_ALLOCATION,
                  "the block holds no allocation of %u columns at 0x%x", count, address);
    sim_tensor_access(step, 0, SIM_TENSOR_RELEASE, area, (sim_ticket){0});
    set_owner(memory, area, (sim_tensor_area){0});
}

void sim_tensor_check_bounds(const sim_step *step, unsigned lane, sim_tensor_area area)
{
    const sim_tensor_memory *memory = sim_tensor_memory_of(step->warp);
    for (uint32_t column = area.first; column < area.first + area.count;
         column = (column | (SIM_TENSOR_UNIT - 1)) + 1) {
        if (column >= SIM_TENSOR_COLUMNS || is_free(memory, column, 1))
            sim_fault(step, lane, SIM_RULE_TENSOR_ALLOCATION,
                      "this uses column %u of tensor memory, which the block does not hold",
                      column);
    }
}

void sim_tensor_memory_leave(const sim_step *step)
{
    sim_tensor_memory *memory = step->warp->block->tensor;
    if (!is_free(memory, 0, SIM_TENSOR_COLUMNS))
        sim_fault(step, sim_first_lane(step->lanes), SIM_RULE_TENSOR_ALLOCATION,
                  "the block ends without having released its tensor memory");
    memory->last_count = 0;
    memory->is_relinquished = false;
    memory->records.count = 0;
    memset(memory->warps, 0, sizeof memory->warps);
}
