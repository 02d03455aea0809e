/* Shared memory. Each grain remembers its last writer and two of its readers, chosen so that a
   writer who is not ordered after all the readers is not ordered after one of those two. So one
   run finds a race, in whatever order the warps happened to go. */
#include "run/async.h"
#include "run/order.h"

#include <inttypes.h>

static bool holds(sim_extent extent, uint64_t address, int size)
{
    uint64_t offset = address - extent.address;
    return offset < extent.size && offset + (uint64_t)size <= extent.size;
}

SIM_VECTORISED static sim_lanes lanes_outside(const sim_access *access, sim_extent extent)
{
    if (extent.size < (uint32_t)access->size)
        return UINT32_MAX;
    uint64_t last = extent.size - (uint32_t)access->size;
    sim_lanes outside = 0;
    SIM_ALL_LANES (l)
        outside |= sim_lane_bits[l] & (0U - (access->addresses[l] - extent.address > last));
    return outside;
}

void sim_shared_check_bounds(sim_access *access, sim_lanes lanes)
{
    const sim_request *request = access->step->warp->launch->request;
    const sim_function *kernel = request->kernel;
    sim_extent dynamic = {kernel->dynamic_shared_address, request->dynamic_shared_bytes};
    sim_extent extent = dynamic;
    SIM_EACH_LANE (lane, lanes & lanes_outside(access, dynamic)) {
        uint64_t address = access->addresses[lane];
        if (holds(extent, address, access->size))
            continue;
        extent = dynamic;
        for (int i = kernel->static_shared.count - 1; i >= 0 && address < extent.address; i--)
            extent = kernel->static_shared.items[i];
        if (holds(extent, address, access->size))
            continue;
        sim_object(access->step, lane, SIM_RULE_OUT_OF_BOUNDS,
                   "this %s %d bytes at offset %" PRId64 " of a shared array that has %u bytes",
                   sim_access_verb(access), access->size, (int64_t)(address - extent.address),
                   extent.size);
        sim_access_drop(access, lane);
    }
}

static void object(const sim_access *access, unsigned lane, sim_stamp stamp, const char *did)
{
    sim_order_object(access->step, lane, SIM_RULE_SHARED_RACE, sim_access_verb(access),
                     access->addresses[lane], stamp, did);
}

static void check_writer(const sim_access *access, unsigned lane, sim_stamp writer)
{
    if (writer & SIM_STAMP_PENDING)
        sim_object(access->step, lane, SIM_RULE_ASYNC_COPY,
                   "this %s shared address 0x%" PRIx64
                   ", but thread %u has not waited for its copy to there",
                   sim_access_verb(access), access->addresses[lane], writer & SIM_STAMP_THREAD);
    else if (!sim_stamp_precedes(writer, access->step->warp, lane) &&
             !(access->is_strong && writer & SIM_STAMP_STRONG))
        object(access, lane, writer, "wrote");
}

/* For a read of grains that are not all plainly written before the last barrier. */
static void check_read(sim_access *access, unsigned lane, uint32_t offset)
{
    const sim_warp *warp = access->step->warp;
    int shift = warp->launch->grain_shift;
    for (uint32_t i = 0; i < (uint32_t)access->size; i += 1U << shift) {
        sim_stamp writer = warp->block->writers[(offset + i) >> shift];
        check_writer(access, lane, writer);
        if (writer && !(writer & SIM_STAMP_UNDEFINED))
            continue;
        if (!(access->doubtful & sim_lane_bit(lane)))
            memset(access->undefined[lane], 0, SIM_MAX_ACCESS);
        access->doubtful |= sim_lane_bit(lane);
        for (uint32_t k = i; k < i + (1U << shift); k++)
            access->undefined[lane][k] = writer ? warp->block->shared_undefined[offset + k] : 0xFF;
    }
}

SIM_INLINE void note_reader(sim_stamp *restrict readers, sim_stamp *restrict others, int count,
                            sim_stamp reader, sim_stamp settled)
{
    const sim_stamp warp_bits = SIM_STAMP_THREAD & ~(sim_stamp)(SIM_LANES - 1);
    for (int i = 0; i < count; i++) {
        sim_stamp last = readers[i];
        sim_stamp other = others[i];
        bool other_is_spare = (other < settled) | !((other ^ reader) & warp_bits);
        sim_stamp telling_bits = other_is_spare ? SIM_STAMP_THREAD : warp_bits;
        others[i] = (last ^ reader) & telling_bits ? last : other;
        readers[i] = reader;
    }
}

/* The lanes that have the address of the lane before them. */
SIM_INLINE sim_lanes lanes_repeating(const sim_access *access, sim_lanes lanes)
{
    sim_lanes repeating = 0;
    for (unsigned l = 1; l < SIM_LANES; l++)
        repeating |= sim_lane_bits[l] & (0U - (access->addresses[l] == access->addresses[l - 1]));
    return repeating & lanes & lanes << 1;
}

/* Of a run of lanes that read one settled address, the first two speak for all. */
SIM_INLINE void load_lanes(sim_access *access, sim_lanes lanes, int grains)
{
    const sim_warp *warp = access->step->warp;
    const uint8_t *bytes = warp->block->shared;
    const sim_stamp *writers = warp->block->writers;
    sim_stamp *readers = warp->block->readers;
    sim_stamp *others = warp->block->other_readers;
    sim_stamp settled = warp->block->settled;
    sim_stamp first = sim_stamp_now(warp, 0);
    int shift = warp->launch->grain_shift;
    int size = access->size;
    bool is_noted = !access->is_strong;
    sim_lanes repeating = lanes_repeating(access, lanes);
    sim_lanes covered = 0;
    SIM_EACH_LANE (lane, lanes) {
        uint32_t offset = (uint32_t)access->addresses[lane] - SIM_RESERVED_SHARED;
        sim_copy_bytes(access->data[lane], bytes + offset, size);
        if (covered & sim_lane_bit(lane))
            continue;
        size_t grain = offset >> shift;
        sim_stamp latest = 0;
        /* Subtracting one makes a grain that was never written the latest of all. */
        for (int i = 0; i < grains; i++)
            latest = writers[grain + i] - 1 > latest ? writers[grain + i] - 1 : latest;
        if (latest >= settled - 1)
            check_read(access, lane, offset);
        else if (repeating & sim_lane_bit(lane))
            covered = repeating & ~(repeating + sim_lane_bit(lane));
        if (is_noted)
            note_reader(readers + grain, others + grain, grains, first | lane, settled);
    }
}

SIM_VECTORISED static void load(sim_access *access, sim_lanes lanes, int grains)
{
    if (grains == 1)
        load_lanes(access, lanes, 1);
    else if (grains == 4)
        load_lanes(access, lanes, 4);
    else if (grains == 8)
        load_lanes(access, lanes, 8);
    else
        load_lanes(access, lanes, grains);
}

/* Threads may race to write the same value. An undefined one is as good as any. */
static bool writes_the_same(const sim_access *access, unsigned lane, uint32_t offset, uint32_t at,
                            sim_stamp writer)
{
    const sim_warp *warp = access->step->warp;
    if (access->kind == SIM_UPDATE ||
        (writer & SIM_STAMP_PENDING && access->kind != SIM_ASYNC_STORE))
        return false;
    for (uint32_t k = at; k < at + (1U << warp->launch->grain_shift); k++) {
        uint8_t own = access->doubtful & sim_lane_bit(lane) ? access->undefined[lane][k] : 0;
        uint8_t held = writer & SIM_STAMP_UNDEFINED ? warp->block->shared_undefined[offset + k] : 0;
        if (own != held || (access->data[lane][k] ^ warp->block->shared[offset + k]) & ~own)
            return false;
    }
    return true;
}

static void check_write(const sim_access *access, unsigned lane, uint32_t offset)
{
    const sim_warp *warp = access->step->warp;
    const sim_block *block = warp->block;
    int shift = warp->launch->grain_shift;
    for (uint32_t i = 0; i < (uint32_t)access->size; i += 1U << shift) {
        uint32_t grain = (offset + i) >> shift;
        if (!writes_the_same(access, lane, offset, i, block->writers[grain]))
            check_writer(access, lane, block->writers[grain]);
        if (!sim_stamp_precedes(block->other_readers[grain], warp, lane))
            object(access, lane, block->other_readers[grain], "read");
        if (!sim_stamp_precedes(block->readers[grain], warp, lane))
            object(access, lane, block->readers[grain], "read");
    }
}

static void check_updated(const sim_access *access, unsigned lane, sim_stamp writer)
{
    if (!writer || writer & SIM_STAMP_UNDEFINED)
        sim_object(access->step, lane, SIM_RULE_UNDEFINED_VALUE,
                   "this updates shared address 0x%" PRIx64 ", which holds nothing yet",
                   access->addresses[lane]);
}

SIM_INLINE void store_lanes(sim_access *access, sim_lanes lanes, int grains)
{
    const sim_warp *warp = access->step->warp;
    const sim_block *block = warp->block;
    sim_stamp first = sim_stamp_now(warp, 0) | (access->is_strong ? SIM_STAMP_STRONG : 0) |
                      (access->kind == SIM_ASYNC_STORE ? SIM_STAMP_PENDING : 0);
    SIM_EACH_LANE (lane, lanes) {
        uint32_t offset = (uint32_t)access->addresses[lane] - SIM_RESERVED_SHARED;
        size_t grain = offset >> warp->launch->grain_shift;
        sim_stamp *writers = block->writers + grain;
        sim_stamp latest = 0;
        for (int i = 0; i < grains; i++) {
            latest = writers[i] > latest ? writers[i] : latest;
            latest = block->readers[grain + i] > latest ? block->readers[grain + i] : latest;
        }
        if (latest >= block->settled)
            check_write(access, lane, offset);
        sim_stamp stamp = first | lane;
        if (access->kind == SIM_UPDATE) {
            check_updated(access, lane, writers[0]);
            access->places[lane] = block->shared + offset;
        } else {
            sim_copy_bytes(block->shared + offset, access->data[lane], access->size);
        }
        if (access->doubtful & sim_lane_bit(lane)) {
            memcpy(block->shared_undefined + offset, access->undefined[lane], (size_t)access->size);
            stamp |= SIM_STAMP_UNDEFINED;
        }
        for (int i = 0; i < grains; i++)
            writers[i] = stamp;
    }
}

SIM_VECTORISED static void store(sim_access *access, sim_lanes lanes, int grains)
{
    if (grains == 1)
        store_lanes(access, lanes, 1);
    else if (grains == 4)
        store_lanes(access, lanes, 4);
    else
        store_lanes(access, lanes, grains);
}

void sim_shared_access(sim_access *access, sim_lanes lanes)
{
    int grains = access->size >> access->step->warp->launch->grain_shift;
    sim_shared_check_bounds(access, lanes);
    lanes &= access->lanes;
    if (access->step->warp->block->async)
        sim_async_check_access(access, lanes);
    sim_shared_count(access, lanes);
    if (access->kind == SIM_LOAD)
        load(access, lanes, grains);
    else
        store(access, lanes, grains);
}

void sim_shared_complete(const sim_warp *warp, const sim_copy *copy, sim_lanes lanes)
{
    int shift = warp->launch->grain_shift;
    int grains = copy->size >> shift;
    SIM_EACH_LANE (lane, lanes) {
        sim_stamp *writers =
            warp->block->writers + ((copy->addresses[lane] - SIM_RESERVED_SHARED) >> shift);
        sim_stamp now = sim_stamp_now(warp, lane);
        for (int i = 0; i < grains; i++) {
            bool is_own =
                writers[i] & SIM_STAMP_PENDING && !((writers[i] ^ now) & SIM_STAMP_THREAD);
            writers[i] = is_own ? now : writers[i];
        }
    }
}
