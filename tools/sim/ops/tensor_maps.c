/* Tensor maps in a kernel. Copies read them through a cache of their own: one in global memory must
   be released after it is written, and then acquired by each block that uses it. */
#include "ops/bulk.h"
#include "ops/tables.h"
#include "run/order.h"

#include <inttypes.h>

/* What a block has done with the map at a global address. */
typedef struct sim_map_record {
    uint64_t address;
    bool is_unreleased;
    sim_stamp acquired[SIM_MAX_WARPS]; /* when each warp first did, with these contents */
    sim_tensor_map contents;
    sim_ticket last_use;
} sim_map_record;

static sim_map_record *record_of(const sim_warp *warp, uint64_t address)
{
    sim_async *async = sim_async_of(warp);
    for (int i = async->maps.count - 1; i >= 0; i--) {
        if (async->maps.items[i]->address == address)
            return async->maps.items[i];
    }
    sim_map_record *record = TW_NEW(&warp->launch->arena, sim_map_record);
    record->address = address;
    TW_PUSH(&warp->launch->arena, &async->maps, record);
    return record;
}

static void check_alignment(const sim_step *step, unsigned lane, uint64_t address)
{
    if (address % SIM_MAP_ALIGNMENT)
        sim_fault(step, lane, SIM_RULE_MISALIGNED,
                  "a tensor map cannot lie at 0x%" PRIx64 ", which is no multiple of 64", address);
}

/* Moves the map at a generic address with a lane's ordinary accesses. */
static void transfer(const sim_step *step, unsigned lane, uint64_t address, sim_access_kind kind,
                     sim_tensor_map *map)
{
    check_alignment(step, lane, address);
    for (int at = 0; at < SIM_MAP_BYTES; at += SIM_CHUNK) {
        sim_access access = {
            .step = step, .kind = kind, .lanes = sim_lane_bit(lane), .size = SIM_CHUNK};
        access.addresses[lane] = address + (uint64_t)at;
        memcpy(access.data[lane], (uint8_t *)map + at, SIM_CHUNK);
        sim_access_perform(&access);
        memcpy((uint8_t *)map + at, access.data[lane], SIM_CHUNK);
        if (access.doubtful)
            sim_object(step, lane, SIM_RULE_UNDEFINED_VALUE, "some of the tensor map is undefined");
    }
}

/* As the cache reads it, which is no thread's access. */
static sim_tensor_map peek(const sim_step *step, unsigned lane, uint64_t address)
{
    sim_tensor_map map = {0};
    const sim_request *request = step->warp->launch->request;
    uint64_t offset = address - SIM_PARAMETER_WINDOW;
    sim_access access = {.step = step, .kind = SIM_LOAD};
    access.addresses[lane] = address;
    sim_region region;
    check_alignment(step, lane, address);
    if (offset < SIM_PARAMETER_WINDOW && offset + sizeof map <= request->kernel->parameter_bytes)
        memcpy(&map, request->parameters + offset, sizeof map);
    else if (sim_region_find(&access, lane, sizeof map, &region))
        memcpy(&map, region.bytes + (address - region.address), sizeof map);
    return map;
}

static bool is_acquired(const sim_map_record *record, const sim_warp *warp, unsigned lane)
{
    for (int i = 0; i < warp->launch->warp_count; i++) {
        if (record->acquired[i] &&
            (i == warp->index || sim_stamp_precedes(record->acquired[i], warp, lane)))
            return true;
    }
    return false;
}

sim_tensor_map sim_bulk_read_map(const sim_bulk *bulk, uint64_t address)
{
    const sim_step *step = bulk->step;
    sim_tensor_map map = peek(step, bulk->lane, address);
    if (!(address & SIM_PARAMETER_WINDOW)) {
        sim_map_record *record = record_of(step->warp, address);
        if (!is_acquired(record, step->warp, bulk->lane) ||
            memcmp(&map, &record->contents, sizeof map) != 0)
            sim_object(step, bulk->lane, SIM_RULE_TENSOR_MAP,
                       "this uses the tensor map at 0x%" PRIx64
                       ", and no fence has acquired it since it was written",
                       address);
        record->last_use = bulk->reading;
    }
    if (map.flaws & SIM_MAP_MAY_FAULT)
        sim_object(step, bulk->lane, SIM_RULE_TENSOR_MAP,
                   "this may fault, since the driver sets bit 85 in the map of a small tensor that "
                   "is not dense, and the program has not cleared it");
    const char *fault = sim_tensor_map_fault(&map);
    if (fault)
        sim_fault(step, bulk->lane, SIM_RULE_BAD_OPERAND, "the tensor map is not valid: %s", fault);
    return map;
}

static void write_global(const sim_step *step, unsigned lane, uint64_t address, sim_tensor_map *map,
                         bool is_released)
{
    sim_map_record *record = record_of(step->warp, address);
    if (!sim_ticket_is_done(step->warp, record->last_use))
        sim_async_object(step, lane, "writes the tensor map at", SIM_GLOBAL, address,
                         record->last_use, "uses");
    *record = (sim_map_record){.address = address, .is_unreleased = !is_released};
    transfer(step, lane, address, SIM_STORE, map);
}

static void set_field(sim_tensor_map *map, const bool *has, uint64_t axis, uint64_t value)
{
    if (has[SIM_GLOBAL_ADDRESS])
        map->address = value;
    else if (has[SIM_RANK])
        map->last_axis = (uint32_t)value;
    else if (has[SIM_BOX_DIM])
        map->box[axis] = (uint32_t)value;
    else if (has[SIM_GLOBAL_DIM])
        map->extents[axis] = (uint32_t)value;
    else if (has[SIM_GLOBAL_STRIDE])
        map->strides[axis] = value;
    else if (has[SIM_ELEMENT_STRIDE])
        map->steps[axis] = (uint32_t)value;
    else if (has[SIM_ELEMTYPE])
        map->type = (uint32_t)value;
    else if (has[SIM_INTERLEAVE_LAYOUT])
        map->interleave = value != 0;
    else if (has[SIM_SWIZZLE_MODE])
        map->swizzle = (uint32_t)value;
    else if (has[SIM_SWIZZLE_ATOMICITY])
        map->atom = (uint8_t)value;
    else
        map->fills_with_nan = (uint16_t)value;
}

static void replace_field(const sim_step *step)
{
    int last = step->instruction->input_count - 1;
    sim_require_defined(step, &step->instruction->inputs[last], "a field of a tensor map");
    SIM_EACH_LANE (lane, step->lanes) {
        uint64_t address = sim_lane_address(step, lane, 0);
        address += step->instruction->space == SIM_SHARED ? SIM_SHARED_WINDOW : 0;
        uint64_t axis = last == 2 ? sim_input_get(step, 1, lane) : 0;
        if (axis >= SIM_MAX_RANK)
            sim_fault(step, lane, SIM_RULE_BAD_OPERAND, "a tensor map has no axis %" PRIu64, axis);
        sim_tensor_map map = {0};
        transfer(step, lane, address, SIM_LOAD, &map);
        set_field(&map, step->spelling->has, axis, sim_input_get(step, last, lane));
        if (address & SIM_SHARED_WINDOW)
            transfer(step, lane, address, SIM_STORE, &map);
        else
            write_global(step, lane, address, &map, false);
    }
}

static void check_size(const sim_step *step, int input)
{
    if (sim_input_uniform(step, input, "a size") != SIM_MAP_BYTES)
        sim_fault(step, sim_first_lane(step->lanes), SIM_RULE_BAD_OPERAND,
                  "a tensor map has 128 bytes");
}

/* The warp copies it together, so its last lane stands for those that did not build it. */
static void copy_and_release(const sim_step *step)
{
    unsigned lane = SIM_LANES - 1 - (unsigned)__builtin_clz(step->lanes);
    check_size(step, 2);
    sim_tensor_map map = {0};
    sim_warp *warp = step->warp;
    warp->knows.warps[warp->index] = sim_order_tick(warp->launch, warp->block);
    transfer(step, lane, SIM_SHARED_WINDOW + sim_shared_address(step, lane, 1), SIM_LOAD, &map);
    write_global(step, lane, sim_lane_address(step, lane, 0), &map, true);
}

static void release_maps(const sim_step *step)
{
    const sim_async *async = sim_async_of(step->warp);
    for (int i = 0; i < async->maps.count; i++)
        async->maps.items[i]->is_unreleased = false;
}

static void acquire_map(const sim_step *step)
{
    const sim_warp *warp = step->warp;
    check_size(step, 1);
    SIM_EACH_LANE (lane, step->lanes) {
        uint64_t address = sim_lane_address(step, lane, 0);
        sim_tensor_map map = peek(step, lane, address);
        sim_map_record *record = record_of(warp, address);
        if (record->is_unreleased)
            sim_object(step, lane, SIM_RULE_TENSOR_MAP,
                       "this acquires the tensor map at 0x%" PRIx64
                       ", and no fence has released it since it was written",
                       address);
        if (memcmp(&map, &record->contents, sizeof map) != 0)
            memset(record->acquired, 0, sizeof record->acquired);
        record->contents = map;
        if (!record->acquired[warp->index])
            record->acquired[warp->index] = sim_stamp_now(warp, lane);
    }
}

#define REPLACE(fields) "tensormap replace tile " fields " ?global|shared::cta b1024"
#define EDIT .execute = replace_field, .needs = {83, SIM_TENSOR_MAP_EDITS}
#define FENCE "fence proxy tensormap::generic "

const sim_form sim_tensor_map_forms[] = {
    {REPLACE("global_address") " b64", "[] 0", EDIT},
    {REPLACE("rank") " b32", "[] 0", EDIT},
    {REPLACE("global_stride") " b64", "[] #u32 0", EDIT},
    {REPLACE("box_dim|global_dim|element_stride") " b32", "[] #u32 0", EDIT},
    {REPLACE("elemtype|interleave_layout|swizzle_mode|fill_mode") " b32", "[] #0", EDIT},
    {REPLACE("swizzle_atomicity") " b32", "[] #0", .execute = replace_field,
     .needs = {86, SIM_TENSOR_MAP_EDITS | SIM_GATHER4}},
    {"tensormap cp_fenceproxy global shared::cta tensormap::generic release " SIM_SCOPES
     " sync aligned",
     "[global] [shared] #u32", .execute = copy_and_release, .gathering = SIM_WARP,
     .needs = {83, SIM_TMA}},
    {FENCE "release " SIM_SCOPES, "", .execute = release_maps, .needs = {83, SIM_TMA}},
    {FENCE "acquire " SIM_SCOPES, "[] #u32", .execute = acquire_map, .needs = {83, SIM_TMA}},
    {"prefetch ?const|param tensormap", "[]", .execute = sim_do_nothing, .needs = {80, SIM_TMA}},
    {0},
};
