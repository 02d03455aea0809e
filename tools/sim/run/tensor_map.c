#include "run/tensor_map.h"

enum {
    MAX_BOX = 256,
    MAX_STEP = 8,
    STRIDE_BITS = 40,
    PADDED_BOX = 128
};

const sim_map_element sim_map_elements[SIM_MAP_TYPE_COUNT] = {
    [SIM_MAP_U8] = {SIM_U8, 8, 16},
    [SIM_MAP_U16] = {SIM_U16, 16, 8},
    [SIM_MAP_U32] = {SIM_U32, 32, 4},
    [SIM_MAP_S32] = {SIM_S32, 32, 4},
    [SIM_MAP_U64] = {SIM_U64, 64, 2},
    [SIM_MAP_S64] = {SIM_S64, 64, 2},
    [SIM_MAP_F16] = {SIM_F16, 16, 8},
    [SIM_MAP_F32] = {SIM_F32, 32, 4},
    [SIM_MAP_F32_FTZ] = {SIM_F32, 32, 4},
    [SIM_MAP_F64] = {SIM_F64, 64, 2},
    [SIM_MAP_BF16] = {SIM_BF16, 16, 8},
    [SIM_MAP_TF32] = {SIM_TF32, 32, 4},
    [SIM_MAP_TF32_FTZ] = {SIM_TF32, 32, 4},
    [SIM_MAP_B4] = {SIM_NO_TYPE, 4, 32},
    [SIM_MAP_B4_PADDED] = {SIM_NO_TYPE, 4, 16},
    [SIM_MAP_B6_PADDED] = {SIM_NO_TYPE, 6, 16},
};

static bool is_padded(const sim_tensor_map *map)
{
    return map->type == SIM_MAP_B4_PADDED || map->type == SIM_MAP_B6_PADDED;
}

static const char *fault_in_axes(const sim_tensor_map *map)
{
    uint64_t alignment = is_padded(map) ? 32 : 16;
    if (map->address % alignment)
        return "its address must be a multiple of 16, or of 32 for a padded type";
    for (uint32_t axis = 0; axis <= map->last_axis; axis++) {
        if (!map->extents[axis])
            return "no extent may be 0";
        if (!map->box[axis] || map->box[axis] > MAX_BOX)
            return "each side of its box must be from 1 to 256";
        if (!map->steps[axis] || map->steps[axis] > MAX_STEP)
            return "each step must be from 1 to 8";
        if (axis && (map->strides[axis - 1] % alignment || map->strides[axis - 1] >> STRIDE_BITS))
            return "each stride must be below 2^40 and a multiple of 16, or of 32 for a padded "
                   "type";
    }
    return NULL;
}

static const char *fault_in_rows(const sim_tensor_map *map)
{
    if (map->box[0] % (uint32_t)sim_map_elements[map->type].per_chunk)
        return "a row of its box must have a multiple of 16 bytes";
    if (map->swizzle && sim_tensor_map_row_bytes(map) > 16U << map->swizzle)
        return "a row of its box must be no longer than the swizzle";
    if (map->type == SIM_MAP_B4 && map->extents[0] % 2)
        return "its rows must have whole bytes";
    if (!is_padded(map))
        return NULL;
    if (map->box[0] != PADDED_BOX || map->extents[0] % PADDED_BOX)
        return "a padded type needs a box 128 wide, and rows of whole boxes";
    if ((map->swizzle && map->swizzle != SIM_SWIZZLE_128) || map->atom == SIM_ATOM_32_FLIPPED)
        return "a padded type cannot have this swizzle";
    return NULL;
}

const char *sim_tensor_map_fault(const sim_tensor_map *map)
{
    if (map->last_axis >= SIM_MAX_RANK)
        return "its rank must be from 1 to 5";
    if (map->type >= SIM_MAP_TYPE_COUNT)
        return "it has no known type";
    if (map->swizzle > SIM_SWIZZLE_128 || map->atom > SIM_ATOM_64 ||
        (map->atom && map->swizzle != SIM_SWIZZLE_128))
        return "it has no known swizzle";
    if (map->interleave)
        return "interleaving is not simulated";
    if (map->fills_with_nan > 1 ||
        (map->fills_with_nan && sim_types[sim_map_elements[map->type].type].kind != SIM_FLOAT))
        return "it must be filled with zeros, or if it holds floats with NaN";
    const char *fault = fault_in_axes(map);
    return fault ? fault : fault_in_rows(map);
}

uint32_t sim_tensor_map_swizzle(const sim_tensor_map *map, uint32_t address)
{
    uint32_t line = address / 128;
    if (map->atom == SIM_ATOM_16)
        return address ^ line % (1U << map->swizzle) * 16;
    return address ^ (map->atom == SIM_ATOM_64 ? line % 2 * 64 : line % 4 * 32);
}
