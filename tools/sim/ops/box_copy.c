/* cp.async.bulk.tensor and cp.reduce.async.bulk.tensor: a box of a tensor, row by row. */
#include "ops/bulk.h"
#include "ops/tables.h"

enum {
    BOX_ALIGNMENT = 128,
    GATHERED_ROWS = 4
};

typedef struct {
    sim_bulk bulk;
    sim_tensor_map map;
    sim_map_element element;
    int64_t corner[SIM_MAX_RANK];
    uint32_t shared; /* of the next chunk, before swizzling */
    uint64_t bytes;
    uint8_t filling[SIM_CHUNK];
} box_copy;

static bool takes_four_rows(const sim_spelling *s)
{
    return s->has[SIM_GATHER_ROWS] || s->has[SIM_SCATTER_ROWS];
}

static int rank_of(const sim_spelling *s)
{
    int rank = 1;
    while (!s->has[SIM_1D + rank - 1])
        rank++;
    return rank;
}

static int coordinate_count(const sim_spelling *s)
{
    return takes_four_rows(s) ? 1 + GATHERED_ROWS : rank_of(s);
}

static void copy_chunk(box_copy *copy, uint64_t address, int size)
{
    sim_bulk *bulk = &copy->bulk;
    uint32_t shared = sim_tensor_map_swizzle(&copy->map, copy->shared);
    bool is_flipped = copy->map.atom == SIM_ATOM_32_FLIPPED && shared / 128 % 2;
    copy->shared += SIM_CHUNK;
    /* As on a GPU, a row that ends within a chunk is overrun. */
    if (!bulk->mbarrier) {
        sim_bulk_store(bulk, address, shared, size ? SIM_CHUNK : 0, is_flipped);
        return;
    }
    uint8_t data[SIM_CHUNK];
    memcpy(data, copy->filling, SIM_CHUNK);
    if (size)
        sim_bulk_load(bulk, address, data, size);
    if (is_flipped)
        sim_chunk_flip(data);
    sim_async_write(bulk->step, bulk->lane, bulk->writing, shared, data);
}

/* `at` has the row's coordinates from axis 1 on. */
static void copy_row(box_copy *copy, const int64_t at[SIM_MAX_RANK])
{
    const sim_tensor_map *map = &copy->map;
    uint64_t row = map->address;
    bool is_inside = true;
    for (uint32_t axis = 1; axis <= map->last_axis; axis++) {
        is_inside &= at[axis] >= 0 && at[axis] < map->extents[axis];
        row += (uint64_t)at[axis] * map->strides[axis - 1];
    }
    int per_chunk = copy->element.per_chunk;
    for (int64_t x = copy->corner[0]; x < copy->corner[0] + map->box[0]; x += per_chunk) {
        int64_t count = is_inside && x >= 0 && x < map->extents[0] ? map->extents[0] - x : 0;
        count = count < per_chunk ? count : per_chunk;
        copy_chunk(copy, row + (uint64_t)(x * copy->element.bits / 8),
                   (int)count * copy->element.bits / 8);
    }
    copy->bytes += (uint64_t)map->box[0] * (uint64_t)copy->element.bits / 8;
}

static void copy_rows(box_copy *copy)
{
    const sim_tensor_map *map = &copy->map;
    int64_t at[SIM_MAX_RANK];
    memcpy(at, copy->corner, sizeof at);
    if (takes_four_rows(copy->bulk.step->spelling)) {
        for (int i = 1; i <= GATHERED_ROWS; i++) {
            at[1] = copy->corner[i];
            copy_row(copy, at);
        }
        return;
    }
    for (uint32_t axis = 0; axis <= map->last_axis;) {
        copy_row(copy, at);
        for (axis = 1; axis <= map->last_axis; axis++) {
            at[axis] += map->steps[axis];
            if (at[axis] < copy->corner[axis] + map->box[axis])
                break;
            at[axis] = copy->corner[axis];
        }
    }
}

static bool can_reduce(sim_word mode, sim_type type)
{
    bool is_integer = type == SIM_U32 || type == SIM_S32 || type == SIM_U64 || type == SIM_S64;
    bool is_narrow_float = type == SIM_F16 || type == SIM_BF16;
    if (mode == SIM_ADD)
        return (is_integer && type != SIM_S64) || is_narrow_float || type == SIM_F32;
    if (mode == SIM_MIN || mode == SIM_MAX)
        return is_integer || is_narrow_float;
    return mode == SIM_INC || mode == SIM_DEC ? type == SIM_U32 : is_integer;
}

static uint64_t shared_bytes_of(const sim_tensor_map *map)
{
    uint64_t bytes = sim_tensor_map_row_bytes(map);
    for (uint32_t axis = 1; axis <= map->last_axis; axis++)
        bytes *= (map->box[axis] + map->steps[axis] - 1) / map->steps[axis];
    return bytes;
}

static const char *fault_in_use(const box_copy *copy)
{
    const sim_tensor_map *map = &copy->map;
    const sim_spelling *s = copy->bulk.step->spelling;
    if ((int)map->last_axis + 1 != rank_of(s))
        return "it has another rank";
    if (takes_four_rows(s) && map->box[1] != 1)
        return "its box must have one row";
    if (shared_bytes_of(map) > copy->bulk.step->warp->launch->shared_bytes)
        return "its box is larger than the block's shared memory";
    if (s->mode && !can_reduce(s->mode, copy->element.type))
        return "its type has no such reduction";
    if (copy->element.type == SIM_TF32)
        return "rounding to tf32 is not simulated";
    if (map->swizzle && sim_tensor_map_row_bytes(map) < 16U << map->swizzle)
        return "rows that are shorter than their swizzle are not simulated";
    if (!copy->bulk.mbarrier && copy->element.per_chunk * copy->element.bits < 8 * SIM_CHUNK)
        return "stores of padded types are not simulated";
    return NULL;
}

static void check_place(const box_copy *copy)
{
    const sim_step *step = copy->bulk.step;
    unsigned lane = copy->bulk.lane;
    if (copy->shared % BOX_ALIGNMENT)
        sim_fault(step, lane, SIM_RULE_MISALIGNED,
                  "a box cannot lie at shared address 0x%x, which is no multiple of 128",
                  copy->shared);
    if (copy->corner[0] * copy->element.bits % (8 * (int64_t)SIM_CHUNK))
        sim_fault(step, lane, SIM_RULE_MISALIGNED,
                  "a box cannot start at column %d, which is no multiple of 16 bytes",
                  (int)copy->corner[0]);
    for (int i = 0; !copy->bulk.mbarrier && i < SIM_MAX_RANK; i++) {
        if (copy->corner[i] < 0)
            sim_fault(step, lane, SIM_RULE_BAD_OPERAND,
                      "a box that is stored cannot start at the negative coordinate %d",
                      (int)copy->corner[i]);
    }
}

static void fill_with_nan(box_copy *copy)
{
    int size = copy->element.bits / 8;
    uint64_t nan = sim_low_bits(copy->element.bits - 1);
    for (int at = 0; at < SIM_CHUNK; at += size)
        sim_copy_element(copy->filling + at, &nan, size);
}

static void copy_box_in_lane(const sim_step *step, unsigned lane)
{
    box_copy copy = {.bulk = sim_bulk_begin(step, lane)};
    int map_input = copy.bulk.mbarrier ? 1 : 0;
    int count = coordinate_count(step->spelling);
    copy.map = sim_bulk_read_map(&copy.bulk, sim_lane_address(step, lane, map_input));
    copy.element = sim_map_elements[copy.map.type];
    copy.shared = sim_shared_address(step, lane, copy.bulk.mbarrier ? 0 : 1 + count);
    for (int i = 0; i < count; i++) {
        sim_require_defined(step, &step->instruction->inputs[map_input + 1 + i], "a coordinate");
        copy.corner[i] = sim_input(step, map_input + 1 + i)->s32[lane];
    }
    const char *fault = fault_in_use(&copy);
    if (fault)
        sim_fault(step, lane, SIM_RULE_BAD_OPERAND, "this cannot use its tensor map: %s", fault);
    check_place(&copy);
    if (copy.map.fills_with_nan)
        fill_with_nan(&copy);
    copy.bulk.reduced = step->spelling->mode ? copy.element.type : SIM_NO_TYPE;
    copy_rows(&copy);
    sim_bulk_end(&copy.bulk, copy.bytes);
}

static void copy_box(const sim_step *step)
{
    SIM_EACH_LANE (lane, step->lanes)
        copy_box_in_lane(step, lane);
}

static const char *refuse_coordinates(const sim_instruction *instruction)
{
    int others = instruction->spelling->space == SIM_SHARED ? 3 : 2;
    if (instruction->input_count - others != coordinate_count(instruction->spelling))
        return "this has the wrong number of coordinates";
    return NULL;
}

#define TILE "1d|2d|3d|4d|5d ?tile"
#define LOAD(words)                                                                       \
    "cp async bulk tensor " words " global mbarrier::complete_tx::bytes ?L2::cache_hint", \
        "[shared] [box] [shared] policy", .execute = copy_box, .refuse = refuse_coordinates
#define STORE(words)                                                                \
    "cp async bulk tensor " words " global shared::cta bulk_group ?L2::cache_hint", \
        "[box] [shared] policy", .execute = copy_box, .refuse = refuse_coordinates

const sim_form sim_box_copy_forms[] = {
    {LOAD(TILE " shared::cluster"), .needs = {80, SIM_TMA}},
    {LOAD(TILE " shared::cta"), .needs = {86, SIM_TMA}},
    {LOAD(TILE " cta_group::1 shared::cta|shared::cluster"), .needs = {86, SIM_SCATTER4}},
    {LOAD("2d tile::gather4 shared::cta"), .needs = {86, SIM_GATHER4}},
    {LOAD("2d tile::gather4 ?cta_group::1 shared::cta|shared::cluster"),
     .needs = {86, SIM_SCATTER4}},
    {STORE(TILE), .needs = {80, SIM_TMA}},
    {STORE("2d tile::scatter4"), .needs = {86, SIM_SCATTER4}},
    {STORE(TILE " reduce add|min|max|inc|dec|and|or|xor"), .needs = {80, SIM_TMA}},
    {"cp async bulk prefetch tensor " TILE " L2 global ?L2::cache_hint", "[box] policy",
     .execute = sim_do_nothing, .needs = {80, SIM_TMA}},
    {0},
};
