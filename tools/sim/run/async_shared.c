/* Shared memory as asynchronous work sees it, and as ordinary accesses must leave it to that. */
#include "run/async.h"
#include "run/faulty.h"
#include "run/order.h"

#include <inttypes.h>

/* The writer's stamp for what went through the async proxy: older than any thread's. */
#define BY_ASYNC_PROXY SIM_STAMP_TICK

void sim_async_object(const sim_step *step, unsigned lane, const char *does, sim_space space,
                      uint64_t address, sim_ticket ticket, const char *uses)
{
    sim_object(step, lane, SIM_RULE_ASYNC_COPY,
               "this %s %s address 0x%" PRIx64
               ", which the work of PTX line %d %s, and no wait for that work lies between",
               does, sim_word_text(space), address, ticket.line, uses);
}

void sim_async_check_after(const sim_step *step, unsigned lane, const char *does, sim_space space,
                           uint64_t address, sim_stamp stamp, const char *did)
{
    const sim_warp *warp = step->warp;
    const sim_stamp *fenced =
        space == SIM_SHARED ? warp->knows.fenced_shared : warp->knows.fenced_global;
    unsigned thread = stamp & SIM_STAMP_THREAD;
    stamp &= ~SIM_STAMP_FLAGS;
    if (stamp < warp->block->began)
        return;
    if (!sim_stamp_precedes(stamp, warp, lane))
        sim_order_object(step, lane,
                         space == SIM_SHARED ? SIM_RULE_SHARED_RACE : SIM_RULE_GLOBAL_RACE, does,
                         address, stamp, did);
    if (stamp >= fenced[thread / SIM_LANES])
        sim_object(step, lane, SIM_RULE_PROXY_FENCE,
                   "this %s %s address 0x%" PRIx64 " through the async proxy after thread %u %s "
                   "it, and no fence.proxy.async lies between",
                   does, sim_word_text(space), address, thread, did);
}

static void check_unfinished(const sim_step *step, unsigned lane, const char *does,
                             uint32_t address, bool is_write)
{
    const sim_async *async = step->warp->block->async;
    uint32_t chunk = (address - SIM_RESERVED_SHARED) / SIM_CHUNK;
    if (!sim_ticket_is_done(step->warp, async->writes[chunk]))
        sim_async_object(step, lane, does, SIM_SHARED, address, async->writes[chunk], "writes");
    for (int i = 0; is_write && i < async->readers.count; i++) {
        const sim_queue *queue = async->readers.items[i];
        sim_ticket read = {queue->reads[chunk], queue->index, queue->latest.line};
        if (!sim_ticket_is_done(step->warp, read))
            sim_async_object(step, lane, does, SIM_SHARED, address, read, "reads");
    }
}

static void check_no_mbarrier(const sim_step *step, unsigned lane, const char *does,
                              uint32_t address, int size)
{
    struct sim_mbarrier *const *mbarriers = step->warp->block->async->mbarriers;
    uint32_t offset = address - SIM_RESERVED_SHARED;
    if (mbarriers[offset / 8] || mbarriers[(offset + (uint32_t)size - 1) / 8])
        sim_object(step, lane, SIM_RULE_MBARRIER,
                   "this %s shared address 0x%x, where an mbarrier is still valid", does, address);
}

void sim_async_check_access(const sim_access *access, sim_lanes lanes)
{
    const char *does = sim_access_verb(access);
    SIM_EACH_LANE (lane, lanes) {
        uint32_t address = (uint32_t)access->addresses[lane];
        check_unfinished(access->step, lane, does, address, access->kind != SIM_LOAD);
        check_no_mbarrier(access->step, lane, does, address, access->size);
    }
}

static bool is_in_bounds(const sim_step *step, unsigned lane, sim_access_kind kind,
                         uint32_t address)
{
    const sim_request *request = step->warp->launch->request;
    uint64_t offset = address - request->kernel->dynamic_shared_address;
    if (offset + SIM_CHUNK <= request->dynamic_shared_bytes)
        return true;
    sim_access access = {.step = step, .kind = kind, .size = SIM_CHUNK};
    access.lanes = sim_lane_bit(lane);
    access.addresses[lane] = address;
    sim_shared_check_bounds(&access, access.lanes);
    return access.lanes != 0;
}

static void check_stamps(const sim_step *step, unsigned lane, const char *does, uint32_t address,
                         const sim_stamp *stamps, const char *did)
{
    int shift = step->warp->launch->grain_shift;
    stamps += (address - SIM_RESERVED_SHARED) >> shift;
    sim_stamp checked = BY_ASYNC_PROXY;
    for (int i = 0; i < SIM_CHUNK >> shift; i++) {
        if (stamps[i] == checked)
            continue;
        checked = stamps[i];
        if (checked & SIM_STAMP_PENDING)
            sim_object(step, lane, SIM_RULE_ASYNC_COPY,
                       "this %s shared address 0x%x, but thread %u has not waited for its copy "
                       "to there",
                       does, address, checked & SIM_STAMP_THREAD);
        sim_async_check_after(step, lane, does, SIM_SHARED, address, checked, did);
    }
}

static bool find_undefined(const sim_warp *warp, uint32_t offset, uint8_t undefined[SIM_CHUNK])
{
    int shift = warp->launch->grain_shift;
    const sim_stamp *writers = warp->block->writers + (offset >> shift);
    bool has_any = false;
    for (int i = 0; i < SIM_CHUNK >> shift; i++)
        has_any |= !writers[i] || writers[i] & SIM_STAMP_UNDEFINED;
    for (uint32_t k = 0; has_any && k < SIM_CHUNK; k++) {
        sim_stamp writer = writers[k >> shift];
        undefined[k] = writer & SIM_STAMP_UNDEFINED ? warp->block->shared_undefined[offset + k] : 0;
        undefined[k] |= writer ? 0 : 0xFF;
    }
    return has_any;
}

static void note_read(const sim_warp *warp, sim_ticket ticket, uint32_t offset)
{
    sim_async *async = warp->block->async;
    sim_queue *queue = &async->queues[ticket.queue];
    if (!queue->reads) {
        tw_compiler *arena = &warp->launch->arena;
        queue->reads = TW_NEW_ARRAY(arena, uint32_t, sim_shared_chunks(warp->launch));
        TW_PUSH(arena, &async->readers, queue);
    }
    queue->reads[offset / SIM_CHUNK] = ticket.group;
}

bool sim_async_read(const sim_step *step, unsigned lane, sim_ticket ticket, uint32_t address,
                    uint8_t data[SIM_CHUNK], uint8_t undefined[SIM_CHUNK])
{
    const sim_block *block = step->warp->block;
    uint32_t offset = address - SIM_RESERVED_SHARED;
    if (!is_in_bounds(step, lane, SIM_LOAD, address)) {
        memset(data, 0, SIM_CHUNK);
        return true;
    }
    check_unfinished(step, lane, "reads", address, false);
    check_no_mbarrier(step, lane, "reads", address, SIM_CHUNK);
    check_stamps(step, lane, "reads", address, block->writers, "wrote");
    note_read(step->warp, ticket, offset);
    memcpy(data, block->shared + offset, SIM_CHUNK);
    return !find_undefined(step->warp, offset, undefined);
}

void sim_async_write(const sim_step *step, unsigned lane, sim_ticket ticket, uint32_t address,
                     const uint8_t data[SIM_CHUNK])
{
    const sim_block *block = step->warp->block;
    uint32_t offset = address - SIM_RESERVED_SHARED;
    if (!is_in_bounds(step, lane, SIM_STORE, address))
        return;
    check_unfinished(step, lane, "writes", address, true);
    check_no_mbarrier(step, lane, "writes", address, SIM_CHUNK);
    check_stamps(step, lane, "writes", address, block->writers, "wrote");
    check_stamps(step, lane, "writes", address, block->readers, "read");
    check_stamps(step, lane, "writes", address, block->other_readers, "read");
    memcpy(block->shared + offset, data, SIM_CHUNK);
    if (sim_is_faulty(step))
        memset(block->shared + offset, 0, sizeof(uint32_t));
    block->async->writes[offset / SIM_CHUNK] = ticket;
    int shift = step->warp->launch->grain_shift;
    for (uint32_t grain = offset >> shift; grain < (offset + SIM_CHUNK) >> shift; grain++) {
        block->writers[grain] = BY_ASYNC_PROXY;
        block->readers[grain] = block->other_readers[grain] = 0;
    }
}
