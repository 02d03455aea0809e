/* cp.async.bulk and cp.reduce.async.bulk of plain ranges, their groups, and what they share with
   the copies of boxes. */
#include "ops/bulk.h"
#include "ops/tables.h"
#include "ops/transfer.h"

#include <inttypes.h>

enum {
    SECTOR_BYTES = 32
};

static sim_queue *own_queue(const sim_step *step, unsigned lane, sim_queue_kind kind)
{
    return sim_queue_find(step, kind, (uint32_t)step->warp->index * SIM_LANES + lane);
}

sim_bulk sim_bulk_begin(const sim_step *step, unsigned lane)
{
    sim_bulk bulk = {.step = step, .lane = lane};
    step->warp->launch->counts->global_requests++;
    if (step->spelling->space == SIM_SHARED) {
        bulk.mbarrier = sim_mbarrier_find(step, lane, step->instruction->input_count - 1);
        bulk.reading = bulk.writing = sim_queue_join(step, bulk.mbarrier->queue);
    } else {
        bulk.reading = sim_queue_join(step, own_queue(step, lane, SIM_QUEUE_BULK_READS));
        bulk.writing = sim_queue_join(step, own_queue(step, lane, SIM_QUEUE_BULK_WRITES));
    }
    return bulk;
}

/* NULL if the bytes are out of bounds, and that is waived. */
static uint8_t *locate(sim_bulk *bulk, uint64_t address, int size, sim_access_kind kind)
{
    uint64_t offset = address - bulk->region.address;
    if (offset >= bulk->region.size || (uint64_t)size > bulk->region.size - offset) {
        sim_access access = {.step = bulk->step, .kind = kind};
        access.addresses[bulk->lane] = address;
        sim_region found;
        if (!sim_region_find(&access, bulk->lane, (uint64_t)size, &found))
            return NULL;
        bulk->region = found;
    }
    sim_witnesses_check_async(bulk->step, bulk->lane, kind, address, size, bulk->writing);
    return bulk->region.bytes + (address - bulk->region.address);
}

static void count_sector(sim_bulk *bulk, uint64_t address, uint64_t *sectors)
{
    *sectors += address / SECTOR_BYTES != bulk->last_sector;
    bulk->last_sector = address / SECTOR_BYTES;
}

void sim_bulk_load(sim_bulk *bulk, uint64_t address, uint8_t data[SIM_CHUNK], int size)
{
    const uint8_t *place = locate(bulk, address, size, SIM_LOAD);
    if (place)
        sim_copy_bytes(data, place, size);
    count_sector(bulk, address, &bulk->step->warp->launch->counts->global_load_sectors);
}

static void reduce_chunk(const sim_bulk *bulk, uint8_t *place, const uint8_t *data, int size)
{
    const sim_type_facts *type = &sim_types[bulk->reduced];
    sim_spelling update = {.types = {bulk->reduced},
                           .bits = type->bits,
                           .is_signed = type->kind == SIM_SIGNED,
                           .mode = bulk->step->spelling->mode};
    for (int at = 0, each = type->bits / 8; at < size; at += each) {
        uint64_t old = 0;
        uint64_t operand = 0;
        sim_copy_element(&old, place + at, each);
        sim_copy_element(&operand, data + at, each);
        uint64_t next = sim_atomic_result(&update, old, operand, 0, true);
        sim_copy_element(place + at, &next, each);
    }
}

static void check_defined(const sim_bulk *bulk, const uint8_t *undefined, int size,
                          uint32_t shared_address)
{
    for (int i = 0; i < size; i++) {
        if (undefined[i])
            sim_object(bulk->step, bulk->lane, SIM_RULE_UNDEFINED_VALUE,
                       "this copies shared address 0x%x, which is undefined, to global memory",
                       shared_address + (uint32_t)i);
    }
}

void sim_bulk_store(sim_bulk *bulk, uint64_t address, uint32_t shared_address, int size,
                    bool is_flipped)
{
    tw_sim_counts *counts = bulk->step->warp->launch->counts;
    uint8_t data[SIM_CHUNK];
    uint8_t undefined[SIM_CHUNK];
    if (!sim_async_read(bulk->step, bulk->lane, bulk->reading, shared_address, data, undefined)) {
        if (is_flipped)
            sim_chunk_flip(undefined);
        check_defined(bulk, undefined, size, shared_address);
    }
    uint8_t *place =
        size ? locate(bulk, address, size, bulk->reduced ? SIM_UPDATE : SIM_STORE) : NULL;
    if (!place)
        return;
    if (is_flipped)
        sim_chunk_flip(data);
    if (bulk->reduced)
        reduce_chunk(bulk, place, data, size);
    else
        sim_copy_bytes(place, data, size);
    count_sector(bulk, address,
                 bulk->reduced ? &counts->global_atomic_sectors : &counts->global_store_sectors);
}

void sim_bulk_end(const sim_bulk *bulk, uint64_t bytes)
{
    sim_warp *warp = bulk->step->warp;
    if (!bulk->mbarrier) {
        warp->launch->progress++;
        return;
    }
    warp->launch->counts->async_copy_bytes += bytes;
    warp->block->bytes_in_flight += bytes;
    bulk->mbarrier->bytes_in_flight += bytes;
    sim_mbarrier_add_bytes(bulk->step, bulk->lane, bulk->mbarrier, -(int64_t)bytes);
}

static void copy_range_in_lane(const sim_step *step, unsigned lane)
{
    sim_bulk bulk = sim_bulk_begin(step, lane);
    bulk.reduced = step->spelling->types[0];
    uint32_t shared = sim_shared_address(step, lane, bulk.mbarrier ? 0 : 1);
    uint64_t global = sim_lane_address(step, lane, bulk.mbarrier ? 1 : 0);
    uint64_t size = sim_input_get(step, 2, lane);
    if (size % SIM_CHUNK || size > step->warp->launch->shared_bytes)
        sim_fault(step, lane, SIM_RULE_BAD_OPERAND,
                  "a bulk copy has a multiple of 16 bytes that shared memory holds, not %" PRIu64,
                  size);
    if ((shared | global) % SIM_CHUNK)
        sim_fault(step, lane, SIM_RULE_MISALIGNED,
                  "a bulk copy needs addresses that are multiples of 16, not 0x%x and 0x%" PRIx64,
                  shared, global);
    for (uint32_t at = 0; at < size; at += SIM_CHUNK) {
        if (bulk.mbarrier) {
            uint8_t data[SIM_CHUNK] = {0};
            sim_bulk_load(&bulk, global + at, data, SIM_CHUNK);
            sim_async_write(step, lane, bulk.writing, shared + at, data);
        } else {
            sim_bulk_store(&bulk, global + at, shared + at, SIM_CHUNK, false);
        }
    }
    sim_bulk_end(&bulk, size);
}

static void copy_range(const sim_step *step)
{
    sim_require_defined(step, &step->instruction->inputs[2], "the size of a copy");
    SIM_EACH_LANE (lane, step->lanes)
        copy_range_in_lane(step, lane);
}

/* The bulk queues that the step's lanes have, which most threads do not. */
static bool is_own(const sim_step *step, const sim_queue *queue)
{
    return (queue->kind == SIM_QUEUE_BULK_READS || queue->kind == SIM_QUEUE_BULK_WRITES) &&
           queue->owner / SIM_LANES == (uint32_t)step->warp->index &&
           step->lanes & sim_lane_bit(queue->owner % SIM_LANES);
}

static void commit_group(const sim_step *step)
{
    const sim_block *block = step->warp->block;
    for (int i = 0; i < block->queue_count; i++) {
        if (is_own(step, &block->async->queues[i]))
            sim_queue_commit(&block->async->queues[i]);
    }
}

static void wait_for_groups(const sim_step *step)
{
    const sim_block *block = step->warp->block;
    for (int i = 0; i < block->queue_count; i++) {
        const sim_queue *queue = &block->async->queues[i];
        if (is_own(step, queue) &&
            (queue->kind == SIM_QUEUE_BULK_READS || !step->spelling->has[SIM_READ]))
            sim_queue_wait(step->warp, queue, sim_input(step, 0)->u32[0]);
    }
}

#define LOAD(space) "cp async bulk " space " global mbarrier::complete_tx::bytes ?L2::cache_hint"
#define LOADED "[shared] [global] u32 [shared] policy"
#define STORE "async bulk global shared::cta bulk_group ?L2::cache_hint"
#define STORED "[global] [shared] u32 policy"
#define BULK .needs = {80, SIM_TMA}

const sim_form sim_bulk_copy_forms[] = {
    {LOAD("shared::cluster"), LOADED, .execute = copy_range, BULK},
    {LOAD("shared::cta"), LOADED, .execute = copy_range, .needs = {86, SIM_TMA}},
    {"cp " STORE, STORED, .execute = copy_range, BULK},
    {"cp reduce " STORE " and|or|xor b32|b64", STORED, .execute = copy_range, BULK},
    {"cp reduce " STORE " add u32|s32|u64|f32|f64", STORED, .execute = copy_range, BULK},
    {"cp reduce " STORE " add noftz f16|bf16", STORED, .execute = copy_range, BULK},
    {"cp reduce " STORE " inc|dec u32", STORED, .execute = copy_range, BULK},
    {"cp reduce " STORE " min|max u32|s32|u64|s64|f16|bf16", STORED, .execute = copy_range, BULK},
    {"cp async bulk prefetch L2 global ?L2::cache_hint", "[global] u32 policy",
     .execute = sim_do_nothing, BULK},
    {"cp async bulk commit_group", "", .execute = commit_group, BULK},
    {"cp async bulk wait_group ?read", "#u32", .execute = wait_for_groups, BULK},
    {0},
};
