/* Sends each lane's access to its space. The spaces that belong to one thread are here too. */
#include "run/memory.h"

#include <inttypes.h>

#define WINDOW_SIZE ((uint64_t)1 << 32)

SIM_VECTORISED static void add_offset(uint64_t *restrict addresses, const sim_row *restrict bases,
                                      const sim_operand *operand)
{
    uint64_t offset = (uint64_t)operand->offset;
    if (operand->is_wide) {
        SIM_ALL_LANES (l)
            addresses[l] = bases->u64[l] + offset;
    } else {
        SIM_ALL_LANES (l)
            addresses[l] = (uint32_t)(bases->u32[l] + offset);
    }
}

void sim_access_begin(sim_access *access, const sim_step *step, int input, sim_space space,
                      sim_access_kind kind, int size)
{
    const sim_operand *operand = &step->instruction->inputs[input];
    const bool *has = step->spelling->has;
    sim_require_defined(step, operand, "an address");
    access->step = step;
    access->space = space;
    access->kind = kind;
    access->is_strong = kind == SIM_UPDATE || has[SIM_VOLATILE] || has[SIM_RELAXED] ||
                        has[SIM_ACQUIRE] || has[SIM_RELEASE];
    access->lanes = step->lanes;
    access->size = size;
    access->lengths = NULL;
    access->in_global = 0;
    access->doubtful = 0;
    add_offset(access->addresses, sim_input(step, input), operand);
}

uint64_t sim_lane_address(const sim_step *step, unsigned lane, int input)
{
    const sim_operand *operand = &step->instruction->inputs[input];
    sim_require_defined(step, operand, "an address");
    uint64_t address = sim_input_get(step, input, lane) + (uint64_t)operand->offset;
    return address & sim_low_bits(operand->bits);
}

uint32_t sim_shared_address(const sim_step *step, unsigned lane, int input)
{
    uint64_t address = sim_lane_address(step, lane, input);
    uint64_t window = step->instruction->space == SIM_GENERIC ? SIM_SHARED_WINDOW : 0;
    if (address - window >= WINDOW_SIZE)
        sim_fault(step, lane, SIM_RULE_OUT_OF_BOUNDS, "0x%" PRIx64 " is not in shared memory",
                  address);
    return (uint32_t)(address - window);
}

const char *sim_access_verb(const sim_access *access)
{
    if (access->kind == SIM_UPDATE)
        return "updates";
    return access->kind == SIM_LOAD ? "reads" : "writes";
}

void sim_access_drop(sim_access *access, unsigned lane)
{
    access->lanes &= ~sim_lane_bit(lane);
    memset(access->data[lane], 0, SIM_MAX_ACCESS);
}

SIM_VECTORISED static sim_lanes misaligned_lanes(const sim_access *access)
{
    uint32_t low = (uint32_t)access->size - 1;
    sim_lanes lanes = 0;
    SIM_ALL_LANES (l)
        lanes |= (uint32_t)access->addresses[l] & low ? sim_lane_bits[l] : 0;
    return lanes & access->lanes;
}

static bool is_within(sim_access *access, unsigned lane, uint64_t size, const char *what)
{
    uint64_t address = access->addresses[lane];
    if (address < size && (uint64_t)access->size <= size - address)
        return true;
    sim_object(access->step, lane, SIM_RULE_OUT_OF_BOUNDS,
               "this %s %d bytes at offset %" PRId64 " of %s, of which there are %" PRIu64 " bytes",
               sim_access_verb(access), access->size, (int64_t)address, what, size);
    sim_access_drop(access, lane);
    return false;
}

static void access_local(sim_access *access, sim_lanes lanes)
{
    const sim_warp *warp = access->step->warp;
    size_t size = (size_t)access->size;
    if (access->kind == SIM_UPDATE)
        sim_fault(access->step, sim_first_lane(lanes), SIM_RULE_BAD_OPERAND,
                  "local memory has no atomic operations");
    SIM_EACH_LANE (lane, lanes) {
        if (!is_within(access, lane, warp->launch->local_bytes, "local memory"))
            continue;
        uint64_t at = lane * warp->launch->local_bytes + access->addresses[lane];
        if (access->kind == SIM_LOAD) {
            memcpy(access->data[lane], warp->local + at, size);
            memcpy(access->undefined[lane], warp->local_undefined + at, size);
            access->doubtful |= sim_lane_bit(lane);
            continue;
        }
        memcpy(warp->local + at, access->data[lane], size);
        if (access->doubtful & sim_lane_bit(lane))
            memcpy(warp->local_undefined + at, access->undefined[lane], size);
        else
            memset(warp->local_undefined + at, 0, size);
    }
}

static void access_parameters(sim_access *access, sim_lanes lanes)
{
    const sim_request *request = access->step->warp->launch->request;
    if (access->kind != SIM_LOAD) {
        sim_object(access->step, sim_first_lane(lanes), SIM_RULE_READ_ONLY,
                   "this writes a parameter of the kernel");
        return;
    }
    SIM_EACH_LANE (lane, lanes) {
        if (is_within(access, lane, request->kernel->parameter_bytes, "the parameters"))
            sim_copy_bytes(access->data[lane], request->parameters + access->addresses[lane],
                           access->size);
    }
}

/* The lanes whose generic addresses lie in a window, which become addresses of its space. */
static sim_lanes enter_window(sim_access *access, uint64_t window)
{
    sim_lanes lanes = 0;
    SIM_EACH_LANE (lane, access->lanes) {
        if (access->addresses[lane] - window < WINDOW_SIZE) {
            access->addresses[lane] -= window;
            lanes |= sim_lane_bit(lane);
        }
    }
    return lanes;
}

static void access_generic(sim_access *access)
{
    sim_lanes shared = enter_window(access, SIM_SHARED_WINDOW);
    sim_lanes local = enter_window(access, SIM_LOCAL_WINDOW);
    sim_lanes parameters = enter_window(access, SIM_PARAMETER_WINDOW);
    sim_lanes global = access->lanes & ~(shared | local | parameters);
    if (parameters)
        access_parameters(access, parameters);
    if (shared)
        sim_shared_access(access, shared);
    if (local)
        access_local(access, local);
    if (global)
        sim_global_access(access, global);
}

void sim_access_perform(sim_access *access)
{
    if (!access->lanes)
        return;
    SIM_EACH_LANE (lane, misaligned_lanes(access))
        sim_object(access->step, lane, SIM_RULE_MISALIGNED,
                   "this %s %d bytes at 0x%" PRIx64 ", which is no multiple of %d",
                   sim_access_verb(access), access->size, access->addresses[lane], access->size);
    if (access->is_strong && access->kind != SIM_STORE)
        access->step->warp->has_polled = true;
    if (access->space == SIM_SHARED)
        sim_shared_access(access, access->lanes);
    else if (access->space == SIM_LOCAL)
        access_local(access, access->lanes);
    else if (access->space == SIM_PARAM)
        access_parameters(access, access->lanes);
    else if (access->space == SIM_GENERIC)
        access_generic(access);
    else
        sim_global_access(access, access->lanes);
}

uint8_t sim_memory_peek(const sim_step *step, unsigned lane, uint64_t address)
{
    const sim_warp *warp = step->warp;
    uint64_t in_shared = address - SIM_SHARED_WINDOW - SIM_RESERVED_SHARED;
    uint64_t in_local = address - SIM_LOCAL_WINDOW;
    if (in_shared < warp->launch->shared_bytes)
        return warp->block->shared[in_shared];
    if (in_local < warp->launch->local_bytes)
        return warp->local[lane * warp->launch->local_bytes + in_local];
    sim_access access;
    access.step = step;
    access.kind = SIM_LOAD;
    access.addresses[lane] = address;
    sim_region region;
    return sim_region_find(&access, lane, 1, &region) ? region.bytes[address - region.address] : 0;
}
